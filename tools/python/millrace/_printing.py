"""Shows an array's values as NumPy would, and reads back only those that are shown."""

from __future__ import annotations

import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _abi, _native
from ._dtypes import is_struct, name_of
from ._errors import DestroyedError, Error
from ._stream import recording_of

if TYPE_CHECKING:
    from ._array import Array


def read_edges(x: Array, edge: int) -> NDArray[Any]:
    """Returns the elements that are within `edge` of either end of every axis."""
    long_axes = [axis for axis, length in enumerate(x.shape) if length > 2 * edge]
    # A struct is copied with one more axis, for its words.
    if long_axes and x.ndim + len(long_axes) + is_struct(x.dtype) > _abi.MAX_RANK:
        before = (slice(None),) * long_axes[0]
        ends = [x[(*before, end)] for end in (slice(edge), slice(-edge, None))]
        return np.concatenate([read_edges(end, edge) for end in ends], long_axes[0])
    # A long axis becomes two, of which the first chooses the end. So one copy takes every corner.
    shape, strides = [], []
    for length, stride in zip(x.shape, x.strides, strict=True):
        shape += [2, edge] if length > 2 * edge else [length]
        strides += [(length - edge) * stride, stride] if length > 2 * edge else [stride]
    return x._view(shape, strides).numpy().reshape([min(n, 2 * edge) for n in x.shape])


def is_abridged(x: Array) -> bool:
    return bool(x.size > np.get_printoptions()["threshold"] and x.ndim)


def values_of(x: Array, **options: Any) -> str:
    """Returns what numpy.array2string would for all of x."""
    if not is_abridged(x):
        return np.array2string(x.numpy(), **options)
    edge = max(1, np.get_printoptions()["edgeitems"])
    host = read_edges(x, edge)
    # NumPy leaves out the middle only of an axis that has one.
    for axis, length in enumerate(x.shape):
        if length > 2 * edge:
            host = host.take([*range(edge + 1), *range(edge, 2 * edge)], axis)
    return np.array2string(host, threshold=0, **options)


def without_values(x: Array) -> str | None:
    """Waits for the array's values. If there are none to be had, returns a text that says why."""
    try:
        if not recording_of(x.device):
            x._wait(_abi.ACCESS_READ)
            return None
        reason = "not read while recording"
    except DestroyedError:
        reason = "closed"
    except Error as error:
        reason = f"not read: {error}"
    return f"<{x._describe()}, {reason}>"


def to_str(x: Array) -> str:
    return without_values(x) or (values_of(x) if x.ndim else str(x.numpy()))


def to_repr(x: Array) -> str:
    if text := without_values(x):
        return text
    prefix = "Array(" if hasattr(x, "__array_namespace__") else "millrace.Array("
    text = prefix + values_of(x, separator=", ", prefix=prefix, suffix=",") + ","
    hides_shape = is_abridged(x) or (x.size == 0 and x.ndim > 1)
    rest = (f"shape={x.shape}, " if hides_shape else "") + f"dtype={name_of(x.dtype)})"
    fits = len(text.rpartition("\n")[2]) + 1 + len(rest) <= np.get_printoptions()["linewidth"]
    return text + (" " if fits else "\n" + " " * len(prefix)) + rest


def formatted(x: Array, spec: str) -> str:
    if not spec:
        return to_str(x)
    if x.size != 1:
        raise TypeError(f'the format "{spec}" is for one element, not for {x._describe()}')
    return format(x.item(), spec)


class Brief(reprlib.Repr):
    def repr1(self, x: Any, level: int) -> str:
        is_array = isinstance(x, _native.ArrayBase)
        return str(x._describe()) if is_array else super().repr1(x, level)


def brief(value: object) -> str:
    """Returns a short repr for an error's message, which reads no array."""
    return Brief().repr(value)
