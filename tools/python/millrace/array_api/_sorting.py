"""The standard's sorts. They are stable, NaN is the largest, and -0 equals 0."""

from .. import _abi, _native
from .._arithmetic import OPERATIONS
from .._dtypes import kind_of
from .._host import one_axis
from ._common import Array, index_dtype, new, standard

__all__ = ["argsort", "sort"]


def parts_of(x: Array) -> list[Array]:
    """Returns views of the real and the imaginary parts, or only x if it is not complex."""
    return [x.real, x.imag] if kind_of(x.dtype) == "c" else [x]


def picked(x: Array, indices: Array, axis: int = 0) -> Array:
    out = new(x.device, indices.shape, x.dtype)
    return _native.run("gather", None, out, x, indices, axis, _abi.INDEX_ALONG_AXIS)


def lines_of(x: Array, axis: int | None) -> tuple[Array, int]:
    x = standard(x)
    return (x.reshape(x.size), 0) if axis is None else (x, one_axis(axis, x.ndim))


def argsort(
    x: Array, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> Array:
    """Returns the indices that would sort each line along an axis."""
    x, axis = lines_of(x, axis)
    flags = _abi.SORT_DESCENDING if descending else 0

    def order_of(keys: Array) -> Array:
        out = new(x.device, x.shape, index_dtype(x))
        return _native.run("argsort", None, out, keys, axis, flags)

    if kind_of(x.dtype) != "c":
        return order_of(x)
    # As in NumPy, complex numbers with a NaN come last, and the real part decides before the other.
    real, imaginary = parts_of(x)
    order = order_of(imaginary)
    for keys in real, OPERATIONS["isnan"](x):
        order = picked(order, order_of(picked(keys, order, axis)), axis)
    return order


def sort(
    x: Array, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> Array:
    """Returns a copy in which each line along an axis is sorted."""
    x, axis = lines_of(x, axis)
    if kind_of(x.dtype) == "c":
        return picked(x, argsort(x, axis, descending=descending), axis)
    flags = _abi.SORT_DESCENDING if descending else 0
    return _native.run("sort_axis", None, new(x.device, x.shape, x.dtype), x, axis, flags)
