"""Reads the arguments that name a device or a dtype, and those that are data on the host."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _host
from .._device import Device, default_device
from .._dtypes import WIDEST, DType, device_dtype, real_of
from .._operation import Deferred, fits

PYTHON_KINDS: dict[object, str] = {int: "i", float: "f", complex: "c"}
SCALARS = (int, float, complex, np.generic)
# A NumPy scalar is often the chance result of a call such as np.sqrt(2), so it counts among these.
PYTHON_DATA = (bool, int, float, complex, list, tuple, range, np.number)


def is_fused(x: object) -> bool:
    """Tells whether x stands for an array inside a fused function."""
    return isinstance(x, Deferred)


def chosen(device: Device | None) -> Device:
    if device is None:
        return default_device()
    if not isinstance(device, Device):
        raise TypeError(f"the device must be a millrace Device, not {type(device).__name__}")
    return device


def dtype_on(device: Device | None, given: DTypeLike, default: DType | None = None) -> DType:
    """Returns a dtype. Python's int, float and complex stand for the device's default ones."""
    if given is None:
        if default is None:  # NumPy would take it for float64.
            raise TypeError("None is no dtype")
        return default
    if type(given) is type and given in PYTHON_KINDS:
        return chosen(device)._defaults.of_kind(PYTHON_KINDS[given])
    return device_dtype(given)


def is_usable(device: Device, dtype: DType) -> bool:
    """Tells whether a device has the feature that computing with a dtype needs."""
    size = real_of(dtype).itemsize
    if size == 8:
        return device._defaults.of_kind(dtype.kind) in WIDEST
    return size == 4 or f"storageBuffer{8 * size}BitAccess" in device.adapter.features


def require_fit(dtype: DType, *numbers: int) -> None:
    for number in numbers:
        if not fits(number, dtype):
            raise OverflowError(f"the Python integer {number} does not fit in {dtype}")


def integers_of(data: Any, dtype: DType) -> NDArray[Any]:
    """Refuses numbers that are out of range, which NumPy 1 would wrap around."""
    host = np.asarray(data)
    if host.dtype.kind not in "biu":
        # NumPy takes some mixtures of long integers for floats, and rounds them.
        host = np.asarray(np.frompyfunc(int, 1, 1)(np.asarray(data, object)), object)
    if host.size:
        require_fit(dtype, int(host.min()), int(host.max()))
    return np.asarray(host, dtype, order="C")


def host_data(data: Any, dtype: DTypeLike, device: Device) -> NDArray[Any]:
    """Returns row-major elements for a device. Only Python's numbers get its default dtypes."""
    is_python = isinstance(data, PYTHON_DATA)
    if isinstance(data, bytes):  # which NumPy would take for one string
        data = memoryview(data)
    if dtype is None:
        data = np.asanyarray(data)
        if data.dtype.kind in "OSU":
            if is_python and all(isinstance(each, int) for each in data.flat):
                require_fit(device._defaults.integer, *data.flat)
            raise TypeError(f"a device holds only numbers, not data of NumPy's dtype {data.dtype}")
        if not (is_python and data.dtype in WIDEST):
            return _host.packed(data)
        wanted = device._defaults.of_kind(data.dtype.kind)
        if wanted == data.dtype:
            return _host.packed(data)
    else:
        wanted = dtype_on(device, dtype)
    if is_python and wanted.kind in "iu":
        return integers_of(data, wanted)
    return _host.packed(data, wanted)
