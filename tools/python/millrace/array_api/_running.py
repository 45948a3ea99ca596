"""The standard's running sums and products, and the differences that undo the sums."""

import math
import operator

from numpy.typing import DTypeLike

from .. import _native
from .._arithmetic import OPERATIONS
from .._dtypes import BOOL, DType, real_of
from .._host import one_axis
from .._operation import Number, Operation, formula, spelled
from ._common import (
    ARITHMETIC_DTYPES,
    INT32,
    UINT32,
    Array,
    along,
    converted,
    copied,
    index_dtype,
    new,
    promoted,
    standard,
)
from ._creation import full
from ._manipulation import concat
from ._searching import array_or_number
from ._statistics import total_dtype, wanted_for, widened

__all__ = ["cumulative_prod", "cumulative_sum", "diff"]


def scan_pairwise(operation: Operation, lines: Array) -> None:
    """Scans the middle of three axes in place, in 2 n operations and 2 log2(n) steps.

    Each odd element takes in the one before it. A scan of the odd elements then finishes those, and
    each even element takes in the finished one before it.
    """
    length = lines.shape[1]
    if length < 2:
        return
    odd, even = lines[:, 1::2], lines[:, 2::2]
    operation(lines[:, :-1:2], odd, out=odd)
    scan_pairwise(operation, odd)
    if length > 2:
        operation(lines[:, 1:-1:2], even, out=even)


def as_lines(x: Array, axis: int) -> Array:
    """Returns the view of a packed array that has three axes, with `axis` in the middle."""
    shape = x.shape
    return x.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def scan_halves(x: Array, axis: int) -> Array:
    """Returns the running sums of 64-bit integers, from two of the library's 32-bit scans."""
    low = converted(x, UINT32)
    _native.run("scan", None, low, low, axis, 0)
    # A low sum has just wrapped round if it is less than the last term that went into it.
    high = formula("carry", "u32({0} >> 32) + u32({1} < u32({0}))", UINT32)(x, low)
    _native.run("scan", None, high, high, axis, 0)
    name = spelled(x.dtype)
    return formula("join", f"{{0:{name}}} << 32 | {{1:{name}}}", x.dtype)(high, low)


def running_totals(name: str, x: Array, axis: int, dtype: DType) -> Array:
    """Returns the totals in `dtype`, or in another dtype from which they convert to it."""
    if name == "add" and dtype in ARITHMETIC_DTYPES:
        return _native.run(
            "scan", None, new(x.device, x.shape, dtype), converted(x, dtype), axis, 0
        )
    working = widened(dtype)
    if x.dtype == BOOL and x.shape[axis] < 1 << 31 and dtype.kind in "iu":
        working = INT32  # which holds any count
    elif dtype.kind in "iu" and dtype.itemsize < 4:
        x, working = converted(x, dtype), INT32
    elif name == "add" and dtype.kind in "iu":
        return scan_halves(converted(x, dtype), axis)
    totals = copied(x, x.shape, working)
    lines = as_lines(totals, axis)
    if name == "add" and real_of(working) in ARITHMETIC_DTYPES:
        parts = lines.view(real_of(working))
        _native.run("scan", None, parts, parts, 1, 0)
    else:
        scan_pairwise(OPERATIONS[name], lines)
    return totals


def cumulative(
    name: str, identity: int, x: Array, axis: int | None, dtype: DTypeLike, include_initial: bool
) -> Array:
    x = standard(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"running totals of shape {x.shape} need an axis")
    x = x if x.ndim else x.reshape(1)
    axis = one_axis(0 if axis is None else axis, x.ndim)
    result = total_dtype(x.dtype, wanted_for(x, dtype), x.device._defaults)
    totals = running_totals(name, x, axis, result)
    if not include_initial:
        return converted(totals, result)
    out = new(x.device, [n + (each == axis) for each, n in enumerate(x.shape)], result)
    along(out, axis, 0).fill(identity)
    along(out, axis, slice(1, None))._assign(totals)
    return out


def cumulative_sum(
    x: Array, /, axis: int | None = None, dtype: DTypeLike = None, *, include_initial: bool = False
) -> Array:
    """Returns the running sums along an axis, in the dtype that sum() would give."""
    return cumulative("add", 0, x, axis, dtype, include_initial)


def cumulative_prod(
    x: Array, /, axis: int | None = None, dtype: DTypeLike = None, *, include_initial: bool = False
) -> Array:
    """Returns the running products along an axis, in the dtype that prod() would give."""
    return cumulative("multiply", 1, x, axis, dtype, include_initial)


def extended(
    x: Array, axis: int, before: Array | Number | None, after: Array | Number | None
) -> Array:
    """Joins x with its two ends along an axis. An end with no axes fills one slice."""
    pieces = [array_or_number(each) for each in (before, x, after) if each is not None]
    one_slice, dtype = (*x.shape[:axis], 1, *x.shape[axis + 1 :]), promoted(*pieces)
    if dtype.kind in "iu" and int in (type(before), type(after)):
        # As in NumPy, a Python integer widens x, so unsigned differences can be negative.
        integer = index_dtype(x)
        dtype = integer if dtype.itemsize < integer.itemsize else dtype
    return concat(
        [
            each
            if isinstance(each, Array) and each.ndim
            else full(one_slice, each, dtype=dtype, device=x.device)
            for each in pieces
        ],
        axis,
    )


def diff(
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Array | Number | None = None,
    append: Array | Number | None = None,
) -> Array:
    """Subtracts each element from the next along an axis, n times. Bools are compared instead."""
    x = standard(x)
    axis = one_axis(axis, x.ndim)
    if operator.index(n) < 0:
        raise ValueError(f"the order of a difference cannot be negative, but n is {n}")
    if prepend is not None or append is not None:
        x = extended(x, axis, prepend, append)
    operation = OPERATIONS["not_equal" if x.dtype == BOOL else "subtract"]
    for _ in range(min(n, x.shape[axis])):
        x = operation(along(x, axis, slice(1, None)), along(x, axis, slice(-1)))
    return x
