"""Reads an index as NumPy does, into a view and the arrays that pick from it."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _array, _native
from .._device import Device
from .._dtypes import is_struct, name_of
from ._arguments import is_fused
from ._common import UINT32, Array, permuted, standard
from ._creation import asarray, first_array_in
from ._moves import flat_nonzero, unravelled, uploaded

AnyArray = TypeVar("AnyArray", bound=_array.Array)
# It holds integers or is a mask.
IndexArray = Array | NDArray[Any]


class IndexTypeError(IndexError, TypeError):
    """For an index of the wrong type, NumPy raises the one and release 1.0 raised the other."""


class Selection(NamedTuple):
    """The arrays index neighbouring axes of the view, from `axis` on, and a mask as many as it has.

    The axes of what they pick replace those. With no arrays, the view is the whole result.
    """

    view: Array
    axis: int
    arrays: list[IndexArray]


def field(x: AnyArray, name: str) -> AnyArray:
    """Returns the view of one field of a struct. A field that is an array adds its axes."""
    fields = x.dtype.fields
    if fields is None or not is_struct(x.dtype):
        raise IndexTypeError(
            f"the index {name!r} is a field's name, but {name_of(x.dtype)} has none"
        )
    if name not in fields:
        raise ValueError(f"there is no field {name!r}; the fields are {x.dtype.names}")
    dtype, offset = fields[name][:2]
    one = np.empty((), dtype)
    return x._view(x.shape + one.shape, x.strides + one.strides, offset, one.dtype)


def holds_arrays(data: object) -> bool:
    """Tells whether this is an array on a device, or nested lists that have one."""
    return is_fused(data) or first_array_in(data) is not None


def index_array(given: Any) -> IndexArray:
    """Returns an array on the side that the data is on. An empty list counts as integers."""
    if holds_arrays(given):
        return standard(asarray(given) if isinstance(given, list | tuple) else given)
    host = np.asarray(given)
    return host if host.size or isinstance(given, np.ndarray) else host.astype(np.intp)


def on_device(device: Device, indices: IndexArray, length: int) -> Array:
    """Returns integer indices for an axis, and checks their range if the host has them."""
    if not isinstance(indices, np.ndarray):
        return indices
    for index in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of range for an axis of length {length}")
    return uploaded(device, np.asarray(indices, np.int32 if length < 1 << 31 else np.int64, "C"))


def read_part(part: Any) -> Any:
    """Returns a part of an index as None, `...`, a slice, an int or an IndexArray."""
    if part is None or part is Ellipsis or type(part) in (slice, int):
        return part
    array = index_array(part)
    if isinstance(array, np.ndarray) and not array.ndim and array.dtype.kind != "b":
        if hasattr(part, "__index__") and array.dtype.kind in "iuO":
            return operator.index(part)
    if array.dtype.kind not in "biu":
        what = f"an array of {name_of(array.dtype)}" if array.ndim else repr(part)
        raise IndexTypeError(
            f"{what} is no index; use integers, slices, None, `...`, arrays of integers or of "
            "bools, or one field's name by itself"
        )
    return array


def is_array(part: object) -> bool:
    return isinstance(part, Array | np.ndarray)


def axes_taken(part: Any) -> int:
    if is_array(part) and part.dtype.kind == "b":
        return int(part.ndim)
    return int(part is not None and part is not Ellipsis)


def check_mask(mask: IndexArray, lengths: Sequence[int]) -> None:
    # As in NumPy, an empty axis of a mask suits any axis.
    if any(own not in (0, length) for own, length in zip(mask.shape, lengths, strict=True)):
        raise IndexError(f"a mask of shape {mask.shape} does not match axes of lengths {lengths}")


def select(x: Array, index: object) -> Selection:
    """Applies the basic parts of an index, and gathers the axes of the others. It never waits."""
    parts = [read_part(part) for part in (index if isinstance(index, tuple) else (index,))]
    spare = x.ndim - sum(map(axes_taken, parts))
    if spare < 0:
        raise IndexError(f"too many indices: {x.ndim - spare} for an array of {x.ndim} axes")
    basic: list[Any] = []
    arrays: list[IndexArray] = []
    indexed: list[int] = []
    rank = 0  # of the view so far
    for part in parts:
        if not is_array(part):
            basic.append(part)
            rank += spare if part is Ellipsis else not isinstance(part, int)
            continue
        # A mask with no axes is one of length 1, on a new axis.
        basic += [slice(None)] * axes_taken(part) or [None]
        arrays.append(part if axes_taken(part) else part[None])
        count = axes_taken(arrays[-1])
        indexed += range(rank, rank + count)
        rank += count
    view = x[tuple(basic)]
    if not arrays:
        return Selection(view, 0, [])
    # Beside an array, an integer counts as one. If anything stands between two of them, then the
    # axes of what they pick come first.
    places = [nth for nth, part in enumerate(parts) if is_array(part) or isinstance(part, int)]
    axis = indexed[0] if places[-1] - places[0] < len(places) else 0
    others = [nth for nth in range(view.ndim) if nth not in indexed]
    return Selection(permuted(view, others[:axis] + indexed + others[axis:]), axis, arrays)


def resolve(selection: Selection) -> tuple[Array, list[Array], tuple[int, ...]]:
    """Returns a view, integers on the device for its axes from `axis` on, and the picked shape.

    It waits for the count of each mask that is on the device.
    """
    view, axis, arrays = selection
    device = view.device
    found: list[IndexArray] = []
    for array in arrays:
        if array.dtype.kind != "b":
            found.append(array)
            continue
        first, shape = axis + len(found), view.shape
        lengths = shape[first : first + array.ndim]
        check_mask(array, lengths)
        if isinstance(array, np.ndarray):
            found += np.nonzero(array)
            continue
        places = flat_nonzero(array, UINT32)
        joined = view._reshaped((*shape[:first], math.prod(lengths), *shape[first + array.ndim :]))
        found += unravelled(places, lengths) if joined is None else [places]
        view = view if joined is None else joined
    try:
        common = _native.broadcast_shapes(*(array.shape for array in found))
    except ValueError as error:
        raise IndexError(f"the index arrays do not fit: {error}") from None
    before, after = view.shape[:axis], view.shape[axis + len(found) :]
    # Indices that broadcast to no elements pick none, so none is out of range.
    pairs = zip(found, view.shape[axis:], strict=False) if 0 not in common else ()
    return view, [on_device(device, *pair) for pair in pairs], before + common + after
