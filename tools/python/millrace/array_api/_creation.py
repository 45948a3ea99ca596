"""The standard's functions that create arrays."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _array, _native
from .._device import Device
from .._dtypes import DType, inexact_of, kind_of, name_of, real_of
from .._host import Shape
from .._operation import Deferred, Number, Operation, Term, formula, plain, spelled
from ._arguments import SCALARS, chosen, dtype_on, host_data, is_fused, require_fit
from ._common import Array, array_or_stand_in, copied, new, promoted, standard
from ._data_types import astype
from ._matrices import diagonal, matrices
from ._moves import uploaded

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


def first_array_in(obj: object) -> _array.Array | None:
    """Returns an array on a device, or the first one in nested lists."""
    if isinstance(obj, list | tuple):
        # Asking for the classes first keeps a long list of numbers out of Python's loops.
        if any(issubclass(kind, list | tuple | _array.Array) for kind in set(map(type, obj))):
            return next((x for x in map(first_array_in, obj) if x is not None), None)
    return obj if isinstance(obj, _array.Array) else None


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike = None,
    *,
    device: Device | None = None,
    copy: bool | None = None,
) -> Array:
    """Queues a copy of host data to the device, or returns an array that is there already.

    Python's numbers get the device's default dtypes, and NumPy's arrays keep their own.
    """
    if type(obj) is Array and dtype is None and device is None and not copy:
        return obj
    if isinstance(obj, _array.Array | Deferred):
        x, wanted, device = like(obj, dtype, device)
        if copy is False and (wanted != x.dtype or device is not x.device):
            raise ValueError("another dtype or device needs a copy, but copy is False")
        return astype(x, wanted, copy=bool(copy), device=device)
    if copy is False:
        raise ValueError("host data reaches a device only by a copy, but copy is False")
    if (first := first_array_in(obj)) is not None:
        from ._manipulation import stack

        return stack([asarray(each, dtype, device=device or first.device) for each in obj])
    device = chosen(device)
    return uploaded(device, host_data(obj, dtype, device))


def like(x: Any, dtype: DTypeLike, device: Device | None) -> tuple[Array, DType, Device]:
    """Returns x, and the dtype and the device, which by default are its own."""
    x = array_or_stand_in(x)
    device = x.device if device is None else chosen(device)
    return x, dtype_on(device, dtype, x.dtype), device


def empty(shape: Shape, dtype: DTypeLike = None, *, device: Device | None = None) -> Array:
    """Returns an array whose elements are not set."""
    device = chosen(device)
    return new(device, shape, dtype_on(device, dtype, device._defaults.real))


def full(
    shape: Shape,
    fill_value: Number | Array,
    dtype: DTypeLike = None,
    *,
    device: Device | None = None,
) -> Array:
    """Returns an array of one value, by default of the dtype that asarray() gives that value."""
    if isinstance(fill_value, SCALARS):
        device = chosen(device)
        host = host_data(fill_value, dtype, device)
        return _native.run("fill", None, new(device, shape, host.dtype), host.tobytes())
    value = standard(asarray(fill_value, dtype, device=device))
    return copied(value, shape, value.dtype)


def zeros(shape: Shape, dtype: DTypeLike = None, *, device: Device | None = None) -> Array:
    """Returns an array of zeros."""
    return _native.run("fill", None, empty(shape, dtype, device=device), bytes(4))


def ones(shape: Shape, dtype: DTypeLike = None, *, device: Device | None = None) -> Array:
    """Returns an array of ones."""
    return full(shape, True, float if dtype is None else dtype, device=device)


@functools.cache
def constant(dtype: DType) -> Operation:
    """Returns the operation that gives a value the shape of an array, inside a fused function."""

    def rule(x: Term, value: Term) -> Term:
        return x.result(value.to(dtype), dtype)

    return Operation("full_like", rule)


def full_like(
    x: Array,
    /,
    fill_value: Number | Array,
    dtype: DTypeLike = None,
    *,
    device: Device | None = None,
) -> Array:
    """Returns an array of one value, with the shape of x and by default its dtype and device."""
    x, dtype, device = like(x, dtype, device)
    if is_fused(x) and device is x.device:
        return constant(dtype)(x, fill_value)
    return full(x.shape, fill_value, dtype, device=device)


def empty_like(x: Array, /, dtype: DTypeLike = None, *, device: Device | None = None) -> Array:
    """Returns an array like x, whose elements are not set."""
    if is_fused(x):
        return full_like(x, 0, dtype, device=device)
    x, dtype, device = like(x, dtype, device)
    return new(device, x.shape, dtype)


def zeros_like(x: Array, /, dtype: DTypeLike = None, *, device: Device | None = None) -> Array:
    """Returns an array like x, of zeros."""
    if is_fused(x):
        return full_like(x, 0, dtype, device=device)
    return _native.run("fill", None, empty_like(x, dtype, device=device), bytes(4))


def ones_like(x: Array, /, dtype: DTypeLike = None, *, device: Device | None = None) -> Array:
    """Returns an array like x, of ones."""
    return full_like(x, True, dtype, device=device)


def real_number(given: Any) -> float:
    """Returns an argument of arange. The result's length depends on it, so an array is read."""
    number = given.item() if isinstance(given, _array.Array) else plain(given)
    if not isinstance(number, int | float):
        raise TypeError(f"arange takes real numbers, not {given!r}")
    return number


def range_length(start: float, stop: float, step: float) -> int:
    if not step:
        raise ZeroDivisionError("the step of arange is 0")
    if all(isinstance(each, int) for each in (start, stop, step)):
        return max(-int((start - stop) // step), 0)
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"the range from {start} to {stop} by {step} has no finite length")
    # The quotient may have underflowed to 0.
    return max(math.ceil(steps), int(start < stop if step > 0 else start > stop))


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike = None,
    *,
    device: Device | None = None,
) -> Array:
    """Returns the values from `start` up to, but not including, `stop`."""
    device = chosen(device)
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = numbers = tuple(map(real_number, given))
    is_whole = all(isinstance(each, int) for each in numbers)
    dtype = dtype_on(device, dtype, device._defaults.of_kind("i" if is_whole else "f"))
    count, wide = range_length(start, stop, step), device._defaults.real
    if count and dtype.kind in "iu":
        require_fit(dtype, int(start), int(start + (count - 1) * step if count > 1 else start))
    if is_whole and dtype.kind in "iu":
        # Every value fits, so arithmetic that wraps around on the way to it is still exact.
        wide = np.dtype(f"i{max(dtype.itemsize, 4)}")
        half = 1 << (8 * wide.itemsize - 1)
        start, step = ((each + half) % (2 * half) - half for each in (start, step))
    w = spelled(wide)
    values = formula("arange", f"{{0:{w}}} + {w}(index(0)) * {{1:{w}}}", dtype)
    return values(start, step if count > 1 else 0, out=new(device, (count,), dtype))


def linspace(
    start: complex | Array,
    stop: complex | Array,
    /,
    num: int = 50,
    *,
    dtype: DTypeLike = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Array:
    """Returns `num` evenly spaced values from `start` to `stop`, along a new first axis."""
    ends, num = [plain(start), plain(stop)], operator.index(num)
    if not all(isinstance(end, int | float | complex | _array.Array) for end in ends):
        raise TypeError("the ends of linspace must be numbers or millrace arrays")
    arrays = [end for end in ends if isinstance(end, _array.Array)]
    device = chosen(arrays[0].device if arrays and device is None else device)
    wide = device._defaults.of_kind("c" if any(type(end) is complex for end in ends) else "f")
    natural = inexact_of(promoted(*ends), device._defaults) if arrays else wide
    wide = device._defaults.complex if natural.kind == "c" else wide
    dtype = dtype_on(device, dtype, natural)
    if wide.kind == "c" and dtype.kind != "c":
        raise TypeError(f"complex values do not fit in {name_of(dtype)}")
    first, last = (
        asarray(end, wide, device=device) if isinstance(end, _array.Array) else end for end in ends
    )
    steps = max(num - 1 if endpoint else num, 1)
    # Halving changes no rounding, and keeps the distance between any two floats finite.
    half_step = (last / 2 - first / 2) / steps
    w, real = spelled(wide), spelled(real_of(wide))
    between = f"2 * (0.5 * {{0:{w}}} + {real}(index(0)) * {{2:{w}}})"
    value = f"index(0) == 0 ? {{0:{w}}} : index(0) == {{3}} ? {{1:{w}}} : {between}"
    value = f"floor({value})" if kind_of(dtype) in "iu" else value
    out = new(device, (num, *_native.broadcast_shapes(*arrays)), dtype)
    return formula("linspace", value, dtype)(first, last, half_step, steps, out=out)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: Device | None = None,
) -> Array:
    """Returns a matrix with ones on the diagonal that is `k` above the main one."""
    out = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype, device=device)
    diagonal(out, offset=k).fill(1)
    return out


def triangle(name: str, comparison: str, x: Array, k: int) -> Array:
    x = matrices(name, x)
    k = max(min(operator.index(k), x.shape[-1]), -x.shape[-2])
    zero = f"{spelled(x.dtype)}(0)"
    return formula(name, f"index(-1) - index(-2) {comparison} {{1}} ? {{0}} : {zero}", x.dtype)(
        x, k
    )


def tril(x: Array, /, k: int = 0) -> Array:
    """Returns each matrix with zeros above its diagonal `k`."""
    return triangle("tril", "<=", x, k)


def triu(x: Array, /, k: int = 0) -> Array:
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
