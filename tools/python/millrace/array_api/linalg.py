"""The standard's linear algebra extension.

No function waits for the device, so a matrix that cannot be factored gives NaN, and not an error.
"""

from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike

from .._dtypes import BOOL
from .._host import one_axis
from .._native import broadcast_shapes
from .._operation import Operation, Term, common_dtype
from . import _statistics
from ._common import Array, new, promoted, standard
from ._decompositions import (
    MissingDecompositionError,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    matrix_rank,
    pinv,
    qr,
    svd,
    svdvals,
)
from ._matrices import diagonal, matrices, with_last
from ._norms import matrix_norm, vector_norm
from ._products import matmul, matrix_transpose, tensordot, vecdot
from ._solvers import cholesky, det, inv, matrix_power, slogdet, solve

__all__ = [
    "LinAlgError",
    "MissingDecompositionError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def _cross_rule(*terms: Term) -> Term:
    dtype = common_dtype(*terms)
    if dtype == BOOL:
        raise TypeError("cross does not take bool; convert with astype()")
    a, b = ([term.to(dtype) for term in part] for part in (terms[:3], terms[3:]))
    x, y, z = (f"{a[i]} * {b[j]} - {a[j]} * {b[i]}" for i, j in ((1, 2), (2, 0), (0, 1)))
    return terms[0].result(f"index(-1) == 0 ? {x} : index(-1) == 1 ? {y} : {z}", dtype)


_CROSS = Operation("cross", _cross_rule)


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Returns the cross products of the vectors of 3 elements along an axis."""
    a, b = with_last(standard(x1), axis), with_last(standard(x2), axis)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(f"cross needs 3 elements on axis {axis} of {x1.shape} and of {x2.shape}")
    *shape, _ = broadcast_shapes(a, b)
    shape.insert(one_axis(axis, len(shape) + 1), 3)
    out = new(a.device, shape, promoted(a, b))
    _CROSS(*(x[..., i : i + 1] for x in (a, b) for i in range(3)), out=with_last(out, axis))
    return out


def outer(x1: Array, x2: Array, /) -> Array:
    """Returns the matrix of the products of the elements of two vectors."""
    a, b = standard(x1), standard(x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer needs two vectors, not the shapes {a.shape} and {b.shape}")
    return a[:, None] * b


def trace(x: Array, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """Sums each matrix's diagonal that is `offset` above the main one, in the dtype of sum()."""
    return _statistics.sum(diagonal(matrices("trace", x), offset=offset), axis=-1, dtype=dtype)
