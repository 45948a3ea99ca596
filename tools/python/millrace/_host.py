"""Which NumPy data a device can hold, and how it is brought into the device's form."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _abi
from ._errors import InvalidArgumentError, OutOfRangeError, UnsupportedError

Shape = int | Sequence[int] | NDArray[Any]

# By millrace_dtype. NumPy has no bf16, and a shader's bool is a word.
DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(code)
    for number, code in enumerate("f4 f8 f2 - i1 u1 i2 u2 i4 u4 i8 u8".split())
    if code != "-"
}
NUMBERS = {dtype: number for number, dtype in DTYPES.items()}


def device_dtype(given: DTypeLike) -> np.dtype[Any]:
    dtype = np.dtype(given)
    native = dtype if dtype.isnative else dtype.newbyteorder("=")
    if native not in NUMBERS:
        raise UnsupportedError(
            f"a device cannot hold dtype {dtype}; use astype() or view() to get one of "
            + ", ".join(map(str, NUMBERS))
        )
    return native


def as_tuple(shape: Shape) -> tuple[int, ...]:
    given = shape.tolist() if isinstance(shape, np.ndarray) else shape
    return tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))


def device_shape(given: Shape) -> tuple[int, ...]:
    shape = as_tuple(given)
    if len(shape) > _abi.MAX_RANK:
        raise OutOfRangeError(f"shape {shape} has over {_abi.MAX_RANK} axes")
    if not all(0 <= length < 1 << 63 for length in shape):
        raise OutOfRangeError(f"shape {shape} has a length that is negative or too large")
    return shape


def packed(data: ArrayLike, dtype: DTypeLike = None) -> NDArray[Any]:
    """Returns row-major elements in the host's byte order, copying only if it must."""
    if hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray):
        raise UnsupportedError("a device cannot hold a masked array's mask; use filled()")
    if dtype is None:
        data = np.asarray(data)
        dtype = data.dtype
    return np.asarray(data, device_dtype(dtype), order="C")


def require_in_range(numbers: ArrayLike, dtype: np.dtype[Any]) -> None:
    """NumPy would wrap some of these round, depending on its version and their class."""
    limits = np.iinfo(dtype)
    for number in np.asarray(numbers, object).flat:
        exact = number.item() if isinstance(number, np.generic) else number
        if not limits.min <= exact <= limits.max:
            raise OutOfRangeError(f"{number} does not fit in {dtype}")


def packed_like(data: ArrayLike, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The same for new contents. Python's numbers are converted; an array's dtype must be right."""
    is_array = hasattr(data, "__array__") and not isinstance(data, np.generic)
    if not is_array and dtype.kind in "iu":
        require_in_range(data, dtype)
    host = packed(data, None if is_array else dtype)
    if (host.shape, host.dtype) != (shape, dtype):
        raise InvalidArgumentError(
            f"cannot write {host.dtype} of shape {host.shape} to {dtype} of shape {shape}"
        )
    return host
