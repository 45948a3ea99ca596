"""The standard's functions that create arrays."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _array, _host, _native
from .._device import Device, default_device
from .._dtypes import WIDEST, device_dtype, kind_of
from .._host import Shape
from .._operation import Deferred, Number, formula, kind_of_number, plain, spelled
from ._common import Array, new, standard
from ._data_types import astype

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def chosen(device: Device | None) -> Device:
    if device is not None and not isinstance(device, Device):
        raise TypeError(f"the device must be a millrace Device, not {device!r}")
    return device or default_device()


def first_array_in(obj: object) -> _array.Array | None:
    if isinstance(obj, list | tuple):
        # Asking for the classes first keeps a long list of numbers out of Python's loops.
        if any(issubclass(kind, list | tuple | _array.Array) for kind in set(map(type, obj))):
            return next((x for x in map(first_array_in, obj) if x is not None), None)
    return obj if isinstance(obj, _array.Array) else None


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike = None,
    device: Device | None = None,
    copy: bool | None = None,
) -> Array:
    """Queues a copy of host data to the device, or returns an array that is there already.

    Python's numbers get the device's default dtypes, and NumPy's data keeps its own.
    """
    if isinstance(obj, _array.Array | Deferred):
        x: Any = obj if isinstance(obj, Deferred) else standard(obj)
        wanted = x.dtype if dtype is None else device_dtype(dtype)
        if copy is False and (wanted != x.dtype or chosen(device or x.device) is not x.device):
            raise ValueError("another dtype or device needs a copy, but copy is False")
        return astype(x, wanted, copy=bool(copy), device=device)
    if copy is False:
        raise ValueError("host data reaches a device only by a copy, but copy is False")
    if (like := first_array_in(obj)) is not None:
        from ._manipulation import stack

        return stack([asarray(each, dtype=dtype, device=device or like.device) for each in obj])
    device = chosen(device)
    host = _host.packed(obj, dtype)
    if dtype is None and not hasattr(obj, "__array__") and host.dtype in WIDEST:
        host = _host.packed(host, device._defaults.of_kind(host.dtype.kind))
    return _native.run("upload", None, new(device, host.shape, host.dtype), host.ctypes.data)


def empty(shape: Shape, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    """Returns an array whose elements are not set."""
    device = chosen(device)
    return new(device, shape, device._defaults.real if dtype is None else dtype)


def full(
    shape: Shape,
    fill_value: Number | Array,
    *,
    dtype: DTypeLike = None,
    device: Device | None = None,
) -> Array:
    """Returns an array of one value, by default of the device's dtype for that kind of number."""
    if isinstance(fill_value, _array.Array):
        value = asarray(fill_value, dtype=dtype, device=device)
        out = new(value.device, shape, value.dtype)
        out._assign(value)
        return out
    device = chosen(device)
    if dtype is None:
        dtype = getattr(
            fill_value, "dtype", device._defaults.of_kind(kind_of_number(plain(fill_value)))
        )
    out = new(device, shape, dtype)
    out.fill(plain(fill_value))
    return out


def zeros(shape: Shape, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return _native.run("fill", None, empty(shape, dtype=dtype, device=device), bytes(4))


def ones(shape: Shape, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return full(shape, 1.0, dtype=dtype, device=device)


def empty_like(x: Array, /, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return empty(x.shape, dtype=x.dtype if dtype is None else dtype, device=device or x.device)


def full_like(
    x: Array, /, fill_value: Number, *, dtype: DTypeLike = None, device: Device | None = None
) -> Array:
    dtype = x.dtype if dtype is None else dtype
    return full(x.shape, fill_value, dtype=dtype, device=device or x.device)


def zeros_like(x: Array, /, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return zeros(x.shape, dtype=x.dtype if dtype is None else dtype, device=device or x.device)


def ones_like(x: Array, /, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return full_like(x, 1, dtype=dtype, device=device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike = None,
    device: Device | None = None,
) -> Array:
    """Returns the values from `start` up to, but not including, `stop`."""
    device = chosen(device)
    start, stop, step = map(plain, (0, start, step) if stop is None else (start, stop, step))
    assert stop is not None
    if all(isinstance(each, int) for each in (start, stop, step)):
        count, wide = -((start - stop) // step), device._defaults.integer
    else:
        count, wide = math.ceil((stop - start) / step), device._defaults.real
    out = new(device, (max(int(count), 0),), wide if dtype is None else dtype)
    if not out.size:
        return out
    if wide.kind == "i" and out.dtype.kind in "iu":
        _host.require_in_range([start, start + (count - 1) * step], out.dtype)
        wide = np.dtype(f"u{max(out.dtype.itemsize, 4)}")
        start, step = (each % (1 << 8 * wide.itemsize) for each in (start, step))
    else:
        wide = device._defaults.real
    w = spelled(wide)
    return formula("arange", f"{{0:{w}}} + {w}(index(0)) * {{1:{w}}}", out.dtype)(
        start, step, out=out
    )


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DTypeLike = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Array:
    """Returns `num` evenly spaced values from `start` to `stop`."""
    device, start, stop = chosen(device), plain(start), plain(stop)
    wide = device._defaults.of_kind("c" if isinstance(start + stop, complex) else "f")
    out = new(device, (operator.index(num),), wide if dtype is None else dtype)
    steps = max(num - 1 if endpoint else num, 1)
    w, real = spelled(wide), spelled(device._defaults.real)
    value = f"index(0) == {{3}} ? {{1:{w}}} : {{0:{w}}} + {real}(index(0)) * {{2:{w}}}"
    value = f"floor({value})" if kind_of(out.dtype) in "iu" else value
    step = (stop - start) / steps
    return formula("linspace", value, out.dtype)(start, stop, step, steps, out=out)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike = None,
    device: Device | None = None,
) -> Array:
    """Returns a matrix with ones on the diagonal that is `k` above the main one."""
    out = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype=dtype, device=device)
    corner = out[max(-k, 0) :, max(k, 0) :]
    corner._view((min(corner.shape),), (sum(out.strides),)).fill(1)
    return out


def triangle(name: str, comparison: str, x: Array, k: int) -> Array:
    x = standard(x)
    if x.ndim < 2:
        raise ValueError(f"{name} needs a matrix, or a stack of them, not shape {x.shape}")
    k = max(min(operator.index(k), x.shape[-1]), -x.shape[-2])
    zero = f"{spelled(x.dtype)}(0)"
    return formula(name, f"index(-1) - index(-2) {comparison} {{1}} ? {{0}} : {zero}", x.dtype)(
        x, k
    )


def tril(x: Array, /, *, k: int = 0) -> Array:
    """Returns each matrix with zeros above its diagonal `k`."""
    return triangle("tril", "<=", x, k)


def triu(x: Array, /, *, k: int = 0) -> Array:
    """Returns each matrix with zeros below its diagonal `k`."""
    return triangle("triu", ">=", x, k)


def meshgrid(*arrays: Array, indexing: str = "xy") -> tuple[Array, ...]:
    """Returns a grid of coordinates for each vector."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is {indexing!r}; the choices are xy and ij")
    vectors = [standard(x).reshape(-1) for x in arrays]
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = [vectors[axis].size for axis in axes]
    return tuple(
        x._view(shape, [x.strides[0] * (axis == nth) for axis in axes]).copy()
        for nth, x in enumerate(vectors)
    )
