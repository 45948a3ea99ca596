"""The standard's products of matrices, vectors and tensors."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from .._abi import ALL_AXES
from .._dtypes import BOOL
from .._host import some_axes
from .._native import broadcast_shapes, empty, run
from .._operation import Operation, Term, common_dtype
from ._common import ARITHMETIC_DTYPES, Array, converted, new, permuted, promoted, standard
from ._matrices import embedded, grouped, interleaved, with_last

__all__ = ["matmul", "matrix_transpose", "tensordot", "vecdot"]

NO_EPILOGUE: tuple[None, dict[str, Any]] = None, {}


def sum_of_products(name: str, first: str) -> Operation:
    def rule(a: Term, b: Term) -> Term:
        dtype = common_dtype(a, b)
        x, y = a.to(dtype), b.to(dtype)
        text = f"any({x} && {y})" if dtype == BOOL else f"sum({first}({x}) * {y})"
        return a.result(text, dtype, is_reduced=True)

    return Operation(name, rule)


MATMUL, VECDOT = sum_of_products("matmul", ""), sum_of_products("vecdot", "conj")


def as_stored(x: Array) -> tuple[Array, bool]:
    """Returns matrices for the library, and whether it is to transpose them, which saves a copy."""
    if not x._is_packed and (turned := x.mT)._is_packed:
        return turned, True
    return x, False


def gemm(out: Array, a: Array, b: Array) -> Array:
    a, turns_a = as_stored(a)
    b, turns_b = as_stored(b)
    return run("gemm", None, out, 1.0, a, b, 0.0, turns_a, turns_b, 0, NO_EPILOGUE)


def gemv(matrix: Array, vector: Array) -> Array:
    out = new(matrix.device, matrix.shape[:1], matrix.dtype)
    if out.size == 1:
        return run("dot", None, out, matrix[0], vector, ALL_AXES)
    matrix, turns = as_stored(matrix)
    return run("gemv", None, out, 1.0, matrix, vector, 0.0, turns, 0, NO_EPILOGUE, None, 0.0, None)


def multiply_stacks(a: Array, b: Array) -> Array:
    """Multiplies arrays of three axes, whose first axes broadcast. The result is row-major."""
    dtype = promoted(a, b)
    count = len(b) if len(a) == 1 else len(a)
    shape = count, a.shape[1], b.shape[2]
    if dtype in ARITHMETIC_DTYPES:
        a, b = converted(a, dtype), converted(b, dtype)
        if count == 1 and shape[2] == 1:
            return gemv(a[0], b[0, :, 0])._view(shape)
        if count == 1 and shape[1] == 1:
            return gemv(b[0].mT, a[0, 0])._view(shape)
        return gemm(new(a.device, shape, dtype), a, b)
    # A product with a vector reads each element once, so embedding would cost more than it saves.
    if dtype.kind == "c" and min(shape[1:]) > 1:
        out = new(a.device, shape, dtype)
        gemm(interleaved(out), interleaved(converted(a, dtype)), embedded(converted(b, dtype)))
        return out
    return MATMUL(a[..., None], b[:, None], axis=2)


def multiply_batches(a: Array, b: Array) -> Array:
    """Multiplies matrices whose batches broadcast, and never repeats an operand in memory."""
    (*left, m, k), (*right, _, n) = a.shape, b.shape
    batch = broadcast_shapes(tuple(left), tuple(right))
    count, counts = math.prod(batch), (math.prod(left), math.prod(right))
    if not count:
        return new(a.device, (*batch, m, n), promoted(a, b))
    if {*counts} <= {1, count}:
        # One tall matrix fills the tiles of a product better than many short ones.
        rows = (1, counts[0] * m, k) if counts[1] == 1 and a._is_packed else (counts[0], m, k)
        return multiply_stacks(a.reshape(rows), b.reshape((counts[1], k, n)))._view((*batch, m, n))
    # An axis that only `a` has joins its rows, and one that only `b` has joins its columns.
    rank = len(batch)
    a, b = (x[(None,) * (rank + 2 - x.ndim)] for x in (a, b))
    both = [axis for axis in range(rank) if a.shape[axis] == b.shape[axis]]
    of_a = [axis for axis in range(rank) if a.shape[axis] > b.shape[axis]]
    of_b = [axis for axis in range(rank) if a.shape[axis] < b.shape[axis]]
    product = multiply_stacks(
        grouped(a, both + of_b, [*of_a, rank], [rank + 1]),
        grouped(b, both + of_a, [rank], [*of_b, rank + 1]),
    )
    out = new(a.device, (*batch, m, n), product.dtype)
    target = permuted(out, [*both, *of_a, rank, *of_b, rank + 1])
    target._assign(product._view(target.shape))
    return out


def matmul(x1: Array, x2: Array, /) -> Array:
    """Multiplies matrices, whose batches broadcast. A vector counts as one row or one column."""
    a, b = standard(x1), standard(x2)
    left, right, dtype = a.shape, b.shape, a.dtype
    if not left or not right or left[-1] != right[-2 if len(right) > 1 else 0]:
        raise ValueError(f"cannot multiply shape {left} by shape {right}")
    if dtype is b.dtype and dtype in ARITHMETIC_DTYPES:
        ranks = len(left), len(right)
        if ranks == (2, 2) and left[0] != 1 != right[1]:
            return gemm(empty(Array, a.device, (left[0], right[1]), dtype), a, b)
        if ranks == (2, 1):
            return gemv(a, b)
    out = multiply_batches(a if a.ndim > 1 else a[None], b if b.ndim > 1 else b[:, None])
    return out._view(out.shape[:-2] + left[-2:-1] + right[1:][-1:])


def matrix_transpose(x: Array, /) -> Array:
    """Returns the view with the last two axes exchanged."""
    return standard(x).mT


def tensordot(
    x1: Array, x2: Array, /, axes: int | tuple[int | Sequence[int], int | Sequence[int]] = 2
) -> Array:
    """Sums products over pairs of axes. A number pairs that many last axes with first ones."""
    a, b = standard(x1), standard(x2)
    if not isinstance(axes, Sequence):
        count = operator.index(axes)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise ValueError(f"cannot pair {count} axes of the shapes {a.shape} and {b.shape}")
        axes = range(-count, 0), range(count)
    if len(axes) != 2:
        raise ValueError(f"axes must be a number, or one sequence for each array, not {axes}")
    summed_a, summed_b = some_axes(axes[0], a.ndim), some_axes(axes[1], b.ndim)
    if [a.shape[axis] for axis in summed_a] != [b.shape[axis] for axis in summed_b]:
        raise ValueError(
            f"the axes {summed_a} of shape {a.shape} do not match the axes {summed_b} of {b.shape}"
        )
    kept_a = [axis for axis in range(a.ndim) if axis not in summed_a]
    kept_b = [axis for axis in range(b.ndim) if axis not in summed_b]
    shape = [a.shape[axis] for axis in kept_a] + [b.shape[axis] for axis in kept_b]
    return matmul(grouped(a, kept_a, summed_a), grouped(b, summed_b, kept_b))._view(shape)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Sums conj(x1) * x2 along an axis of each array. The other axes broadcast."""
    a, b = with_last(standard(x1), axis), with_last(standard(x2), axis)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the shapes {x1.shape} and {x2.shape} differ in length on axis {axis}")
    return VECDOT(a, b, axis=-1)
