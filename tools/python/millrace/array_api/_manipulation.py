"""The standard's functions that rearrange arrays. Each returns a view where NumPy's does."""

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _abi, _array, _native
from .._dtypes import BOOL, name_of, promote
from .._errors import OutOfRangeError
from .._host import Axes, Shape, as_tuple, device_shape, one_axis, some_axes
from .._operation import formula
from ._common import UINT32, Array, along, new, permuted, standard
from ._moves import computable, counting, gather, uploaded

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]

# A gather picks fewer elements than this.
TOO_MANY = 1 << 31


def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """Returns the shape that arrays of these shapes broadcast to."""
    return _native.broadcast_shapes(*map(as_tuple, shapes))


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """Returns a view that repeats the elements to fill a shape."""
    x, shape = standard(x), device_shape(shape)
    added = len(shape) - x.ndim
    if added < 0 or any(old not in (1, n) for old, n in zip(x.shape, shape[added:], strict=True)):
        raise ValueError(f"shape {x.shape} does not broadcast to {shape}")
    strides = [stride * (length != 1) for length, stride in zip(x.shape, x.strides, strict=True)]
    return x._view(shape, [0] * added + strides)


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Returns a view of each array, in the shape that they all broadcast to."""
    shape = _native.broadcast_shapes(*map(standard, arrays))
    return tuple(broadcast_to(x, shape) for x in arrays)


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """Gives the elements, in row-major order, a shape in which one length may be -1."""
    x = standard(x)
    view = None if copy else x._reshaped(as_tuple(shape))
    if view is None and copy is False:
        raise ValueError(f"no view of this array has shape {shape}, but copy is False")
    return x.copy().reshape(shape) if view is None else view


def expand_dims(x: Array, /, axis: int | Sequence[int] = 0) -> Array:
    """Returns a view with new axes of length 1, which `axis` names by their places in it."""
    x, given = standard(x), as_tuple(axis)
    rank = x.ndim + len(given)
    added = some_axes(given, rank)
    return x[tuple(None if nth in added else slice(None) for nth in range(rank))]


def squeeze(x: Array, /, axis: Axes = None) -> Array:
    """Returns a view without some axes of length 1, or by default without any."""
    x = standard(x)
    ones = [nth for nth, length in enumerate(x.shape) if length == 1]
    dropped = ones if axis is None else some_axes(axis, x.ndim)
    for nth in dropped:
        if nth not in ones:
            raise ValueError(f"cannot squeeze axis {nth} of shape {x.shape}; its length is not 1")
    return permuted(x, [nth for nth in range(x.ndim) if nth not in dropped])


def flip(x: Array, /, axis: Axes = None) -> Array:
    """Returns a view with the order reversed on some axes, or by default on all."""
    x = standard(x)
    flipped = some_axes(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if nth in flipped else 1) for nth in range(x.ndim))]


def permute_dims(x: Array, /, axes: Sequence[int] | None = None) -> Array:
    """Returns the view whose axis i is the axis axes[i] of x. By default they are reversed."""
    x = standard(x)
    if axes is None:
        return x.T
    order = some_axes(as_tuple(axes), x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"the axes {axes} do not name each axis of shape {x.shape}")
    return permuted(x, order)


def moveaxis(x: Array, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """Returns a view with some axes in new places, and the others in their old order."""
    x = standard(x)
    moved, places = (some_axes(as_tuple(axes), x.ndim) for axes in (source, destination))
    if len(moved) != len(places):
        raise ValueError(f"the source {source} and the destination {destination} differ in length")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permuted(x, order)


def unstack(x: Array, /, axis: int = 0) -> tuple[Array, ...]:
    """Returns a view for each index on an axis."""
    return tuple(moveaxis(x, axis, 0))


def to_join(name: str, arrays: Iterable[Array]) -> list[Array]:
    parts = list(map(standard, arrays))
    if not parts:
        raise ValueError(f"{name} needs at least one array")
    return parts


def new_for(parts: list[Array], shape: tuple[int, ...]) -> Array:
    """Returns an array of the parts' common dtype. A struct has one only with itself."""
    device, dtypes = parts[0].device, tuple(dict.fromkeys(x.dtype for x in parts))
    return new(device, shape, promote(dtypes, "", device._defaults) if dtypes[1:] else dtypes[0])


def concat(arrays: Iterable[Array], /, axis: int | None = 0) -> Array:
    """Joins arrays along an axis that they have, or with None as flat vectors."""
    parts = to_join("concat", arrays)
    if axis is None:
        out, start = new_for(parts, (sum(x.size for x in parts),)), 0
        for x in parts:
            out._view(x.shape, None, start)._assign(x)
            start += x.size * out.dtype.itemsize
        return out
    first = parts[0].shape
    if not first:
        raise ValueError("concat cannot join arrays that have no axes; use stack()")
    axis = one_axis(axis, len(first))
    before, after = first[:axis], first[axis + 1 :]
    shapes = [x.shape for x in parts]
    for shape in shapes:
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(f"the shapes {first} and {shape} may differ only on axis {axis}")
    out = new_for(parts, (*before, sum(shape[axis] for shape in shapes), *after))
    strides, start = out.strides, 0
    for x, shape in zip(parts, shapes, strict=True):
        out._view(shape, strides, start)._assign(x)
        start += shape[axis] * strides[axis]
    return out


def stack(arrays: Iterable[Array], /, axis: int = 0) -> Array:
    """Joins arrays of one shape along a new axis."""
    parts = to_join("stack", arrays)
    shape = parts[0].shape
    for x in parts:
        if x.shape != shape:
            raise ValueError(f"stack needs arrays of one shape, not {shape} and {x.shape}")
    axis = one_axis(axis, len(shape) + 1)
    out = new_for(parts, (*shape[:axis], len(parts), *shape[axis:]))
    for nth, x in enumerate(parts):
        along(out, axis, nth)._assign(x)
    return out


def roll(x: Array, /, shift: int | Sequence[int], axis: Axes = None) -> Array:
    """Shifts the elements along some axes, or in row-major order, and wraps them round."""
    x, shifts = standard(x), as_tuple(shift)
    if axis is None:
        return roll(x.reshape(-1), shifts, 0).reshape(x.shape)
    axes = [one_axis(each, x.ndim) for each in as_tuple(axis)]
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"the shifts {shift} and the axes {axis} differ in length")
    totals = [0] * x.ndim
    for each, nth in np.broadcast(np.array(shifts, object), axes):
        totals[nth] += each
    # For each axis, this has the pairs of a slice of the result and the slice of x that fills it.
    moves = []
    for total, length in zip(totals, x.shape, strict=True):
        k = total % (length or 1)
        halves = [(slice(k, None), slice(-k)), (slice(k), slice(-k, None))]
        moves.append(halves if k else [(slice(None), slice(None))])
    out = new(x.device, x.shape, x.dtype)
    for block in itertools.product(*moves):
        out[tuple(to for to, _ in block)]._assign(x[tuple(source for _, source in block)])
    return out


def stretched(x: Array, axis: int, of_axis: int, of_each: int) -> Array:
    """Returns a copy with some repeats of a whole axis, and some of each element on it."""
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    out = new(x.device, (*before, of_axis * length * of_each, *after), x.dtype)
    if out.size:
        outer, inner = math.prod(before), math.prod(after)
        copies = out._view((outer, of_axis, length, of_each, inner))
        copies._assign(x.reshape(outer, 1, length, 1, inner))
    return out


def tile(x: Array, repetitions: Shape, /) -> Array:
    """Repeats the whole array some number of times along each of the last axes."""
    x, counts = standard(x), as_tuple(repetitions)
    if any(count < 0 for count in counts):
        raise ValueError(f"the repetitions {repetitions} cannot be negative")
    x = out = x[(None,) * (len(counts) - x.ndim)]
    counts = (1,) * (x.ndim - len(counts)) + counts
    if 0 in counts:
        return new(x.device, tuple(map(operator.mul, counts, x.shape)), x.dtype)
    # Each step at least doubles the size, so all of them write at most twice the result.
    for axis in reversed(range(x.ndim)):
        if counts[axis] > 1:
            out = stretched(out, axis, counts[axis], 1)
    return x.copy() if out is x else out


def repeat(x: Array, repeats: Array | ArrayLike, /, axis: int | None = None) -> Array:
    """Repeats each element, on an axis or of the flat array. It waits for counts on the device."""
    x = standard(x)
    if axis is None or not x.ndim:
        x = x.reshape(-1)
    axis = one_axis(0 if axis is None else axis, x.ndim)
    counts: Array | NDArray[Any]
    counts = standard(repeats) if isinstance(repeats, _array.Array) else np.asarray(repeats)
    if counts.dtype.kind not in "biu" and counts.size:
        raise TypeError(f"repeats must be integers, not {name_of(counts.dtype)}")
    if counts.shape not in ((), (1,), (x.shape[axis],)):
        raise ValueError(
            f"repeats has shape {counts.shape}, but the axis has length {x.shape[axis]}"
        )
    if counts.size <= 1:
        count = int(counts.item()) if counts.size else 0
        refuse_negative(count < 0)
        return stretched(x, axis, 1, count)
    ends, total = running_totals(x, counts)
    if total >= TOO_MANY:
        raise OutOfRangeError("the repeats add up to 2^31 or more")
    # The source of each place in the result is the count of runs that end at it or before it.
    sources = new(x.device, (total,), UINT32)
    _native.run("search_sorted", None, sources, ends, counting(x.device, total), _abi.SEARCH_RIGHT)
    return gather(x, axis, [sources], (*x.shape[:axis], total, *x.shape[axis + 1 :]))


def refuse_negative(is_negative: object) -> None:
    if is_negative:
        raise ValueError("repeats cannot be negative")


def running_totals(x: Array, counts: Array | NDArray[Any]) -> tuple[Array, int]:
    """Returns the running totals of some counts, as u32, and the last one or at least TOO_MANY."""
    if isinstance(counts, np.ndarray):
        refuse_negative(counts.min() < 0)
        ends, total = uploaded(x.device, counts.astype(UINT32)), int(counts.sum(dtype=float))
        return _native.run("scan", None, ends, ends, 0, 0), total
    # No step is longer than TOO_MANY, so the totals reach that before they can wrap round. One read
    # of the largest therefore tells both the length of the result and whether the counts are right.
    counts = computable(counts)
    wide = "u64" if counts.dtype.itemsize == 8 else "u32"
    ends = formula("counts", f"u32(min({{0:{wide}}}, {wide}({TOO_MANY})))", UINT32)(counts)
    _native.run("scan", None, ends, ends, 0, 0)
    total = _native.run("reduce", None, new(x.device, (), UINT32), _abi.REDUCE_MAX, ends, 0).item()
    if total >= TOO_MANY and counts.dtype.kind == "i":
        refuse_negative(formula("any_negative", "any({0} < 0)", BOOL, True)(counts, axis=0))
    return ends, total
