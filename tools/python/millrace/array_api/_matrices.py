"""Views and copies that lay out arrays as the matrices and vectors that the library takes."""

import math
import operator
from collections.abc import Sequence

from .._dtypes import real_of
from .._host import one_axis
from .._operation import formula
from ._common import Array, new, permuted, standard


def matrices(name: str, x: Array) -> Array:
    x = standard(x)
    if x.ndim < 2:
        raise ValueError(f"{name} needs a matrix, or a stack of them, not shape {x.shape}")
    return x


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Returns the view of each matrix's diagonal that is `offset` above the main one."""
    offset = operator.index(offset)
    corner = matrices("diagonal", x)[..., max(-offset, 0) :, max(offset, 0) :]
    shape, strides = corner.shape, corner.strides
    return corner._view((*shape[:-2], min(shape[-2:])), (*strides[:-2], sum(strides[-2:])))


def with_last(x: Array, axis: int) -> Array:
    """Returns the view in which an axis has become the last."""
    axis = one_axis(axis, x.ndim)
    if axis == x.ndim - 1:
        return x
    return permuted(x, [*range(axis), *range(axis + 1, x.ndim), axis])


def grouped(x: Array, *groups: Sequence[int]) -> Array:
    """Merges each group of axes into one axis. The result is a view where one exists."""
    shape = x.shape
    lengths = [math.prod(shape[axis] for axis in group) for group in groups]
    return permuted(x, [axis for group in groups for axis in group]).reshape(lengths)


def row_major(x: Array) -> Array:
    return x if x._is_packed else x.copy()


def interleaved(x: Array) -> Array:
    """Returns real rows of twice the length, with each element's two parts side by side."""
    x = row_major(x)
    return x._view((*x.shape[:-1], 2 * x.shape[-1]), None, 0, real_of(x.dtype))


def embedded(x: Array) -> Array:
    """Returns the real matrices in which each a + bi has become the block [[a, b], [-b, a]].

    An interleaved row times such a matrix is the interleaved complex product.
    """
    out = new(x.device, (*x.shape[:-2], 2 * x.shape[-2], x.shape[-1]), x.dtype)
    out[..., ::2, :]._assign(x)
    formula("times_i", "complex(-imag({0}), real({0}))", x.dtype)(x, out=out[..., 1::2, :])
    return interleaved(out)
