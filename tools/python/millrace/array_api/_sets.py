"""The standard's set functions, which are built on sorting. NaNs are distinct, and -0 equals 0."""

from typing import NamedTuple

import numpy as np

from .. import _abi, _native
from .._arithmetic import OPERATIONS
from .._dtypes import BOOL, FLOAT32, bfloat16, kind_of, real_of
from .._operation import Number, formula
from ._common import INT32, Array, converted, index_dtype, new, promoted, standard
from ._creation import full
from ._moves import flat_nonzero
from ._searching import SEARCH_FLAGS, array_or_number
from ._sorting import argsort, parts_of, picked, sort
from ._statistics import ALL, ANY

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]

# A device may compare these dtypes' subnormal numbers as 0, so their bits are compared instead.
# Each has the mask of its magnitude, and the bits of its infinity.
FLUSHED = {FLOAT32: ("0x7fffffff", "0x7f800000"), bfloat16: ("0x7fff", "0x7f80")}


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def run_edges(ordered: Array) -> Array:
    """Marks where each run of equal elements starts in a sorted vector, and one past its end."""
    parts, differs = parts_of(ordered), "A != B"
    if (dtype := real_of(ordered.dtype)) in FLUSHED:
        magnitude, infinity = FLUSHED[dtype]
        parts = [part.view(f"u{dtype.itemsize}") for part in parts]
        differs = f"A != B && ((A | B) & {magnitude}) != 0 || (A & {magnitude}) > {infinity}"
    tests = [differs.replace("A", a).replace("B", b) for a, b in [("{0}", "{1}"), ("{2}", "{3}")]]
    edges = full((ordered.size + 1,), True, device=ordered.device)
    neighbours = [side for part in parts for side in (part[:-1], part[1:])]
    formula("unique", " || ".join(tests[: len(parts)]), BOOL)(*neighbours, out=edges[1:-1])
    return edges


def run_numbers(edges: Array, order: Array) -> Array:
    """Gives each element the number of its run, at the place that it had before the sort."""
    numbers = converted(edges[1:], INT32)
    _native.run("scan", None, numbers, numbers, 0, _abi.SCAN_EXCLUSIVE)
    out = new(order.device, order.shape, order.dtype)
    return _native.run("scatter", None, out, converted(numbers, order.dtype), order, 0, 0)


def unique_values(x: Array, /) -> Array:
    """Returns the distinct elements in ascending order. It waits for x."""
    ordered = sort(x, None)
    return picked(ordered, flat_nonzero(run_edges(ordered)[:-1], index_dtype(x)))


def unique_counts(x: Array, /) -> UniqueCounts:
    """Returns unique_values(), and how often each occurs."""
    ordered = sort(x, None)
    bounds = flat_nonzero(run_edges(ordered), index_dtype(x))
    return UniqueCounts(picked(ordered, bounds[:-1]), bounds[1:] - bounds[:-1])


def unique_inverse(x: Array, /) -> UniqueInverse:
    """Returns unique_values(), and for each element of x its index among those."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def sorted_runs(vector: Array) -> tuple[Array, Array]:
    """Returns the indices that sort a vector, and the edges of its runs in that order."""
    order = argsort(vector)
    return order, run_edges(picked(vector, order))


def unique_all(x: Array, /) -> UniqueAll:
    """Returns unique_values(), their first row-major places, the inverse and the counts."""
    x = standard(x)
    vector = x.reshape(x.size)
    order, edges = sorted_runs(vector)
    inverse = run_numbers(edges, order).reshape(x.shape)
    bounds = flat_nonzero(edges, index_dtype(x))
    firsts = picked(order, bounds[:-1])
    return UniqueAll(picked(vector, firsts), firsts, inverse, bounds[1:] - bounds[:-1])


def numbered(x1: Array, x2: Array) -> tuple[Array, Array]:
    """Replaces the elements of two arrays by integers that are equal where the elements are."""
    both = new(x1.device, (x1.size + x2.size,), promoted(x1, x2))
    both[: x1.size].reshape(x1.shape)._assign(x1)
    both[x1.size :].reshape(x2.shape)._assign(x2)
    order, edges = sorted_runs(both)
    numbers = run_numbers(edges, order)
    return numbers[: x1.size].reshape(x1.shape), numbers[x1.size :]


def isin(x1: Array | Number, x2: Array | Number, /, *, invert: bool = False) -> Array:
    """Tells for each element of x1 whether it equals some element of x2."""
    x1, x2 = array_or_number(x1), array_or_number(x2)
    compare = OPERATIONS["not_equal" if invert else "equal"]
    if not isinstance(x2, Array):
        return compare(standard(x1), x2)
    if not isinstance(x1, Array):
        return (ALL if invert else ANY)(compare(x2, x1), axis=None)
    if promoted(x1, x2).kind == "c":
        x1, x2 = numbered(x1, x2)
    dtype = promoted(x1, x2)
    may_match = "!isnan({2})" if kind_of(dtype) == "f" else "bool(1)"
    by_kind = {each.kind: each.itemsize for each in (x1.dtype, x2.dtype)}
    if by_kind.keys() == {"i", "u"} and by_kind["u"] >= by_kind["i"]:
        # There may be no dtype that holds both. In the signed one of the same size, the values that
        # only one of them holds are the negative ones.
        dtype, may_match = np.dtype(f"i{by_kind['u']}"), "{2} >= 0"
    values, ordered = converted(x1, dtype), sort(converted(x2, dtype), None)
    left, right = (
        _native.run("search_sorted", None, new(x1.device, x1.shape, "i4"), ordered, values, flags)
        for flags in SEARCH_FLAGS.values()
    )
    text = f"({{0}} < {{1}} && {may_match}) != {{3:bool}}"
    return formula("isin", text, BOOL)(left, right, values, bool(invert))
