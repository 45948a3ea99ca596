"""The built-in reductions, scans and sorts."""

import numpy as np

from . import _abi
from ._array import Array, output, require_arrays
from ._builtin import axis_of
from ._native import run
from ._stream import Stream


def reduced_shape(x: Array, axis: int | None, keepdims: bool) -> tuple[int, ...]:
    require_arrays(x=x)
    kept = (1,) if keepdims else ()
    if axis is None:
        return kept * x.ndim
    index = axis_of(x, axis)
    return x.shape[:index] + kept + x.shape[index + 1 :]


def reduce(
    reduction: int,
    x: Array,
    axis: int | None,
    keepdims: bool,
    out: Array | None,
    stream: Stream | None,
) -> Array:
    dtype = np.uint32 if reduction in (_abi.REDUCE_ARGMIN, _abi.REDUCE_ARGMAX) else None
    out = output(x, out, stream, reduced_shape(x, axis, keepdims), dtype)
    target = out.reshape(()) if axis is None and keepdims else out
    run("reduce", stream, target, reduction, x, axis_of(x, axis))
    return out


def sum(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """In the dtype of x, so integers wrap."""
    return reduce(_abi.REDUCE_SUM, x, axis, keepdims, out, stream)


def min(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """A NaN is the least."""
    return reduce(_abi.REDUCE_MIN, x, axis, keepdims, out, stream)


def max(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """A NaN is the greatest."""
    return reduce(_abi.REDUCE_MAX, x, axis, keepdims, out, stream)


def argmin(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """The first least element's index, as uint32."""
    return reduce(_abi.REDUCE_ARGMIN, x, axis, keepdims, out, stream)


def argmax(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """The first greatest element's index, as uint32."""
    return reduce(_abi.REDUCE_ARGMAX, x, axis, keepdims, out, stream)


def norm(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """The Euclidean norm."""
    return reduce(_abi.REDUCE_NORM, x, axis, keepdims, out, stream)


def vecdot(
    x: Array,
    y: Array,
    axis: int | None = -1,
    *,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """The sum of x * y along an axis, or with None along all."""
    require_arrays(y=y)
    out = output(x, out, stream, reduced_shape(x, axis, False))
    return run("dot", stream, out, x, y, axis_of(x, axis))


def cumsum(
    x: Array,
    axis: int | None = None,
    *,
    exclusive: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """Running sums, in the dtype of x. An exclusive one leaves out its own element."""
    require_arrays(x=x)
    out = output(x, out, stream, (x.size,) if axis is None else x.shape)
    return run("scan", stream, out, x, axis_of(x, axis), _abi.SCAN_EXCLUSIVE if exclusive else 0)


def sort(
    x: Array, *, descending: bool = False, out: Array | None = None, stream: Stream | None = None
) -> Array:
    """Sorts a vector, stably, with NaN as the largest."""
    return run("sort", stream, output(x, out, stream), x, _abi.SORT_DESCENDING if descending else 0)


def sort_pairs(
    keys: Array, values: Array, *, descending: bool = False, stream: Stream | None = None
) -> tuple[Array, Array]:
    """Returns the sorted keys, and the values in the same order."""
    require_arrays(keys=keys, values=values)
    moved = output(values, None, stream)
    flags = _abi.SORT_DESCENDING if descending else 0
    return run("sort_pairs", stream, output(keys, None, stream), moved, keys, values, flags), moved


def histogram(
    x: Array,
    bins: int,
    range: tuple[float, float],
    *,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """The counts of numpy.histogram, as uint32."""
    low, high = range
    out = output(x, out, stream, (bins,), np.uint32)
    return run("histogram", stream, out, x, float(low), float(high))
