"""Reads and assigns the elements that an index picks, and has the standard's indexing functions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _array, _host, _native
from .._dtypes import DType, is_struct, name_of
from .._operation import fits
from ._common import Array, converted, standard
from ._creation import asarray
from ._moves import assign_where, gather, gather_along, has_nested_axes, scatter, uploaded
from ._selection import (
    Selection,
    check_mask,
    field,
    holds_arrays,
    index_array,
    on_device,
    resolve,
    select,
)

__all__ = ["take", "take_along_axis"]


def to_take(
    x: Array, indices: Array | ArrayLike, axis: int | None, refusal: type[Exception]
) -> tuple[Array, Array, int]:
    """Checks the arguments of the two functions. With no axis, the array counts as flat."""
    x, given = standard(x), index_array(indices)
    if given.dtype.kind not in "iu":
        raise refusal(f"the indices must be integers, not {name_of(given.dtype)}")
    if axis is None:
        x, axis = x.reshape(-1), 0
    axis = _host.one_axis(axis, x.ndim)
    return x, on_device(x.device, given, x.shape[axis]), axis


def take(x: Array, indices: Array | ArrayLike, /, axis: int | None = None) -> Array:
    """Picks a slice along an axis for each index. With no axis, the array counts as flat."""
    x, indices, axis = to_take(x, indices, axis, TypeError)
    return gather(x, axis, [indices], x.shape[:axis] + indices.shape + x.shape[axis + 1 :])


def take_along_axis(x: Array, indices: Array | ArrayLike, /, axis: int | None = -1) -> Array:
    """Picks one element along an axis for each index. On the other axes the two broadcast."""
    x, indices, axis = to_take(x, indices, axis, IndexError)
    if indices.ndim != x.ndim:
        raise ValueError(f"indices of shape {indices.shape} need as many axes as shape {x.shape}")
    try:
        shape = _native.broadcast_shapes((*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices)
    except ValueError:
        raise IndexError(
            f"indices of shape {indices.shape} do not broadcast with shape {x.shape} on the axes "
            f"other than {axis}"
        ) from None
    return gather_along(x, axis, indices, shape)


def get_item(x: _array.Array, index: object) -> _array.Array:
    """Returns x[index] for an index that is not basic."""
    if isinstance(index, str):
        return field(x, index)
    if type(index) is Array and index.dtype.kind in "iu" and x.ndim:
        return gather(standard(x), 0, [index], index.shape + x.shape[1:])
    selection = select(standard(x), index)
    if not selection.arrays:
        # The index has a NumPy integer array with no axes. NumPy copies, but release 1.0 did not.
        return selection.view.copy() if isinstance(x, Array) else selection.view._as(type(x))
    view, indices, shape = resolve(selection)
    return gather(view, selection.axis, indices, shape)


def check_convertible(source: DType, dtype: DType) -> None:
    if source.kind == "c" and dtype.kind not in "cb" and not is_struct(dtype):
        raise TypeError(
            f"cannot assign complex numbers to an array of {name_of(dtype)}; use real() or abs()"
        )


def host_values(value: Any, dtype: DType) -> NDArray[Any]:
    """Converts as NumPy 2 does: an array's integers wrap round, but other numbers must fit."""
    if isinstance(value, complex | np.ndarray | np.generic):
        check_convertible(np.asarray(value).dtype, dtype)
    if dtype.kind in "iu" and (isinstance(value, np.generic) or not hasattr(value, "__array__")):
        numbers = np.asarray(value, object).ravel().tolist()
        for number in (min(numbers), max(numbers)) if numbers else ():
            if not fits(int(number), dtype):
                raise OverflowError(f"the number {number} does not fit in {dtype}")
    return _host.packed(value, dtype)


def read_values(x: Array, value: Any) -> Array | NDArray[Any]:
    """Returns an array on the device, of any dtype, or one on the host that has the dtype of x."""
    if not holds_arrays(value):
        return host_values(value, x.dtype)
    is_list = isinstance(value, list | tuple)
    values = asarray(value, dtype=x.dtype, device=x.device) if is_list else standard(value)
    check_convertible(values.dtype, x.dtype)
    return values


def aligned(values: Array, shape: tuple[int, ...]) -> Array:
    """Returns a view with the rank of a shape that it must broadcast to."""
    own = values.shape
    if own == shape:
        return values
    extra = len(own) - len(shape)
    lengths = (1,) * -extra + own[max(extra, 0) :]
    pairs = zip(own[: max(extra, 0)] + lengths, (1,) * extra + shape, strict=True)
    if any(length not in (1, needed) for length, needed in pairs):
        raise ValueError(f"values of shape {own} do not broadcast to the indexed shape {shape}")
    return values.reshape(lengths)


def stored_like(x: Array, values: Array | NDArray[Any]) -> Array:
    """Returns the values on the device of x, and in its dtype."""
    if isinstance(values, np.ndarray):
        return uploaded(x.device, values)
    return converted(values, x.dtype)


def layout_of(x: Array) -> tuple[object, ...]:
    return x._start, x.shape, x.strides, x.dtype


def assign(view: Array, values: Array | NDArray[Any]) -> None:
    if not isinstance(values, np.ndarray):
        # Python ends `x[i] += y` by assigning those elements to themselves.
        if values._buffer is not view._buffer or layout_of(values) != layout_of(view):
            view._assign(aligned(values, view.shape))
    elif not values.ndim and not is_struct(view.dtype):
        view.fill(values)  # type: ignore[arg-type]
    elif values.shape == view.shape and view._is_packed:
        _native.run("upload", None, view, values.ctypes.data)
    else:
        view._assign(aligned(uploaded(view.device, values), view.shape))


def assign_by_mask(selection: Selection, values: Array) -> bool:
    """Assigns without waiting, if one mask picks and the values do not vary with its count."""
    view, axis, (mask, *others) = selection
    if others or isinstance(mask, np.ndarray) or mask.dtype.kind != "b" or not mask.size:
        return False
    end = axis + mask.ndim
    check_mask(mask, view.shape[axis:end])
    before, after = view.shape[:axis], view.shape[end:]
    if values.ndim > len(after) and values.shape[-1 - len(after)] != 1:
        return False
    values = aligned(values, (*before, 1, *after))
    values = values[(*[slice(None)] * axis, *[None] * (mask.ndim - 1))]
    assign_where(view, mask[(..., *[None] * len(after))], values)
    return True


def set_item(target: _array.Array, index: object, value: Any) -> None:
    """Queues target[index] = value."""
    x = standard(target)
    if 0 in x.strides and x.size and not has_nested_axes(x):
        raise ValueError(
            "cannot assign to a broadcast view, whose elements share their memory; use copy()"
        )
    view = field(x, index) if isinstance(index, str) else x._sliced(index)
    if view is not None:
        return assign(view, read_values(view, value))
    selection = select(x, index)
    if not selection.arrays:
        return assign(selection.view, read_values(x, value))
    values = stored_like(x, read_values(x, value))
    if not assign_by_mask(selection, values):
        view, indices, shape = resolve(selection)
        values = aligned(values, shape)
        if 0 not in shape:
            scatter(view, selection.axis, indices, values)
