"""Moves elements of any dtype by indices or by a mask, for indexing and for `repeat`."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from .. import _abi, _native
from .._array import as_words
from .._device import Device
from .._dtypes import BOOL, DType, is_struct, kind_of
from .._errors import OutOfRangeError
from .._operation import Operation, Term, formula
from ._common import INT32, UINT32, Array, converted, new

# The library indexes only shorter axes, so this is out of range on each.
NOWHERE = (1 << 32) - 1
# With its length and its step, an index is three of a formula's 16 inputs and one of its buffers.
INDICES_PER_KERNEL = 3


def uploaded(device: Device, host: NDArray[Any]) -> Array:
    """Queues a copy of row-major host data."""
    return _native.run("upload", None, new(device, host.shape, host.dtype), host.ctypes.data)


def counting(device: Device, length: int) -> Array:
    """Returns the u32 vector 0, 1, 2 and so on."""
    return formula("count", "u32(index(0))", UINT32)(out=new(device, (length,), UINT32))


def computable(x: Array) -> Array:
    """Returns integers as they are, or clamped to 32 bits on a device that computes no more."""
    if x.dtype.itemsize <= x.device._defaults.integer.itemsize:
        return x
    dtype = INT32 if x.dtype.kind == "i" else UINT32
    low, high = (x._view(x.shape, x.strides, offset, dtype) for offset in (0, 4))
    signed = "{1} == {0} >> 31 ? {0} : {1} >> 31 ^ 2147483647"
    text = signed if dtype == INT32 else f"{{1}} == 0 ? {{0}} : u32({NOWHERE})"
    return formula("narrow", text, dtype)(low, high)


class Placing(Operation):
    """Adds index * step to a place, for each index that follows it with its length and its step."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _write(self, *terms: Term) -> tuple[str, Sequence[Term]]:
        place, statements = terms[0], ""
        checks = [f"{place} != {NOWHERE}"] if place.number is None else []
        total = f"{place:u32}"
        for nth in range(1, len(terms), 3):
            index, length, step = terms[nth : nth + 3]
            wide = "u64" if index.dtype.itemsize == 8 else "u32"
            # An index that is still negative wraps round to a number that is too large.
            from_end = f" + {wide}({index} < 0) * {length:{wide}}" if index.kind == "i" else ""
            statements += f"i{nth} = {index:{wide}}{from_end}; "
            checks.append(f"i{nth} < {length:{wide}}")
            total += f" + u32(i{nth}) * {step:u32}"
        return statements, [place.result(f"{' && '.join(checks)} ? {total} : {NOWHERE}", UINT32)]


PLACING = Placing("places")


def on_one_axis(x: Array, axis: int, indices: Sequence[Array]) -> tuple[Array, Array]:
    """Turns indices on the axes from `axis` on into a view and indices on one axis of it.

    That axis runs through the memory from the lowest of those elements to the highest, so nothing
    is copied. If any of an element's indices is out of range, so is the one that replaces them.
    """
    if len(indices) == 1:
        return x, indices[0] if indices[0].dtype.itemsize >= 4 else converted(indices[0], INT32)
    end = axis + len(indices)
    lengths = x.shape[axis:end]
    strides = [stride * (n > 1) for n, stride in zip(lengths, x.strides[axis:end], strict=True)]
    unit = math.gcd(*strides) or x.dtype.itemsize
    steps = [stride // unit for stride in strides]
    reaches = [(length - 1) * step for length, step in zip(lengths, steps, strict=True)]
    span = 0 if 0 in lengths else 1 + sum(abs(reach) for reach in reaches)
    if span > NOWHERE:
        raise OutOfRangeError(f"the indexed axes of shape {x.shape} span 2^32 elements or more")
    origin = -sum(reach for reach in reaches if reach < 0)
    places: Any = origin
    # The sums wrap round, so a negative step can be unsigned.
    unsigned_steps = [step % (1 << 32) for step in steps]
    triples = zip(map(computable, indices), lengths, unsigned_steps, strict=True)
    operands = list(itertools.chain(*triples))
    for first in range(0, len(operands), 3 * INDICES_PER_KERNEL):
        places = PLACING(places, *operands[first : first + 3 * INDICES_PER_KERNEL])
    shape = (*x.shape[:axis], span, *x.shape[end:])
    return x._view(shape, (*x.strides[:axis], unit, *x.strides[end:]), -origin * unit), places


def gather(x: Array, axis: int, indices: Sequence[Array], shape: tuple[int, ...]) -> Array:
    """Returns what indices on the axes from `axis` on pick. The caller has worked out its shape."""
    out = to = new(x.device, shape, x.dtype)
    if out.size:
        if is_struct(x.dtype):
            to, x = as_words(out, x)
        _native.run("gather", None, to, *on_one_axis(x, axis, indices), axis, 0)
    return out


def gather_along(x: Array, axis: int, indices: Array, shape: tuple[int, ...]) -> Array:
    """The same, for indices that have the rank of x and pick one element each."""
    out = to = new(x.device, shape, x.dtype)
    if is_struct(x.dtype):
        to, x = as_words(out, x)
        indices = indices[..., None] if x.ndim > indices.ndim else indices
    _native.run("gather", None, to, *on_one_axis(x, axis, [indices]), axis, _abi.INDEX_ALONG_AXIS)
    return out


def has_nested_axes(x: Array) -> bool:
    """Tells whether each stride steps over all that the shorter ones reach, as an output's must."""
    reach = 0
    for stride, length in sorted((abs(s), n) for s, n in zip(x.strides, x.shape, strict=True)):
        if length > 1 and stride <= reach:
            return False
        reach += (length - 1) * stride
    return True


def scatter(x: Array, axis: int, indices: Sequence[Array], values: Array) -> None:
    """Replaces what indices on the axes from `axis` on pick. `values` has the dtype of x."""
    if not x.size:
        return
    if is_struct(x.dtype):
        x, values = as_words(x, values)
    x, places = on_one_axis(x, axis, indices)
    if len(indices) > 1 and not has_nested_axes(x):
        # An axis lies between the indexed ones in memory, so all the others get indices too.
        every: list[Array] = []
        later_axes = 0
        for nth in reversed(range(x.ndim)):
            index = places if nth == axis else counting(x.device, x.shape[nth])
            every.insert(0, index[(..., *[None] * later_axes)])
            later_axes += index.ndim
        axis, (x, places) = 0, on_one_axis(x, 0, every)
    _native.run("scatter", None, x, values, places, axis, 0)


def assign_where(x: Array, mask: Array, values: Array) -> None:
    """Replaces the elements whose mask is true, without waiting. `values` has the dtype of x."""
    # Integers keep every bit of the other elements, but a wide element needs an axis to spare.
    widest, words = x.device._defaults.integer.itemsize, x
    if x.ndim < _abi.MAX_RANK or x.dtype.itemsize <= widest:
        words, values = as_words(x, values, widest=widest)
    mask = mask[..., None] if words.ndim > x.ndim else mask
    formula("assign_where", "{0} ? {1} : {2}", words.dtype)(mask, values, words, out=words)


def flat_nonzero(x: Array, dtype: DType) -> Array:
    """Waits for the count of the elements that are not zero, and returns their row-major places."""
    none = new(x.device, (0,), dtype)
    if not x.size:
        return none
    mask, count = converted(x, BOOL) if kind_of(x.dtype) == "c" else x, new(x.device, (), UINT32)
    # Counting first saves a temporary with room for the place of every element.
    _native.run("nonzero", None, none, count, mask)
    return _native.run("nonzero", None, new(x.device, (count.item(),), dtype), count, mask)


def unravelled(places: Array, shape: tuple[int, ...]) -> list[Array]:
    """Returns the index on each axis of a shape, for row-major places in it."""
    if not places.size:
        return [places.copy() for _ in shape]
    # The library finds fewer than 2^31 places, and 32-bit division is much the faster.
    digit = formula("unravel", "{0:u32} // {1:u32} % {2:u32}", places.dtype)
    return [digit(places, math.prod(shape[axis + 1 :]), n) for axis, n in enumerate(shape)]
