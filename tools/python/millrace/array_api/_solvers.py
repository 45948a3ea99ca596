"""The functions of `linalg` that factor square matrices.

The library's solvers are real, so a complex matrix goes to them as a real one of twice the order.
"""

import math
import operator
from typing import NamedTuple

import numpy as np

from .. import _abi
from .._dtypes import FLOAT32, DType, inexact_of, promote, real_of
from .._native import broadcast_shapes, run
from .._operation import formula
from ._common import INT32, Array, converted, copied, new, standard
from ._creation import eye
from ._matrices import diagonal, embedded, interleaved, row_major
from ._products import matmul
from ._statistics import widened

__all__ = ["cholesky", "det", "inv", "matrix_power", "slogdet", "solve"]

# These reduce the factors of a determinant. What follows a zero among them does not count.
SIGN = "any({0} == 0) ? 0 : sign(product(sign({0})))"
LOGARITHM = "any({0} == 0) ? -inf : sum(log(abs({0})))"
# The plain product is the more accurate, and is used if no part of it can leave the dtype's range.
DETERMINANT = (
    "any({0} == 0) ? 0 : sum(abs(log(abs({0})))) < {1:f32} ? product({0}) : "
    "sign(product(sign({0}))) * exp(sum(log(abs({0}))))"
)


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def square(name: str, x: Array) -> Array:
    x = standard(x)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise np.linalg.LinAlgError(
            f"{name} needs a square matrix, or a stack of them, not shape {x.shape}"
        )
    return x


def dtypes_for(*arrays: Array) -> tuple[DType, DType]:
    """Returns the dtype of a result, and the one in which to compute it."""
    defaults = arrays[0].device._defaults
    dtype = promote(tuple(inexact_of(x.dtype, defaults) for x in arrays), "", defaults)
    return dtype, widened(dtype)


def real_cholesky(a: Array, flags: int) -> Array:
    return run("cholesky", None, new(a.device, a.shape, a.dtype), None, a, flags)


def complex_cholesky(a: Array) -> Array:
    """Returns the lower factor. That of the real matrix has the same blocks of 2 by 2."""
    real = embedded(a.mT).mT
    # Only the real parts of the diagonal count.
    diagonal(real[..., 1::2, ::2]).fill(0)
    factor = real_cholesky(real, 0)
    # Each block holds both parts twice. Where the two copies differ by rounding, their mean is the
    # one that keeps the real factor's small backward error.
    blocks = (factor[..., row::2, column::2] for row in (0, 1) for column in (0, 1))
    mean = formula("cholesky", "complex(({0} + {3}) / 2, ({2} - {1}) / 2)", a.dtype)(*blocks)
    # Turning a whole column leaves the product as it is, and makes the diagonal real.
    turn = "index(-1) == index(-2) ? abs({1}) : {0} * conj(sign({1}))"
    return formula("cholesky", turn, a.dtype)(mean, diagonal(mean)[..., None, :])


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """Returns a triangular factor, from that triangle. It is NaN unless x is positive definite."""
    x = square("cholesky", x)
    dtype, working = dtypes_for(x)
    a = converted(x, working)
    if dtype.kind != "c":
        return converted(real_cholesky(a, _abi.TRIANGLE_UPPER if upper else 0), dtype)
    return row_major(complex_cholesky(a.mT).mT) if upper else complex_cholesky(a)


def solve(x1: Array, x2: Array, /) -> Array:
    """Solves x1 @ out = x2, where x2 is one vector or has columns. A singular matrix gives NaN."""
    a, b = square("solve", x1), standard(x2)
    if not b.ndim or b.shape[-2:][0] != a.shape[-1]:
        raise ValueError(f"matrices of shape {a.shape} have no right-hand side of shape {b.shape}")
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    dtype, working = dtypes_for(a, b)
    a, b = converted(a, working), converted(b, working)
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if dtype.kind != "c":
        out = new(a.device, batch + b.shape[-2:], working)
        return converted(run("solve", None, out, None, a, b), dtype)
    columns = new(a.device, batch + b.shape[:-3:-1], dtype)
    run("solve", None, interleaved(columns).mT, None, embedded(a.mT).mT, interleaved(b.mT).mT)
    return row_major(columns.mT)


def inv(x: Array, /) -> Array:
    """Returns the inverse of each matrix. That of a singular one is NaN."""
    x = square("inv", x)
    return solve(x, eye(x.shape[-1], dtype=dtypes_for(x)[0], device=x.device))


def matrix_power(x: Array, n: int, /) -> Array:
    """Multiplies n copies of each matrix, or for a negative n, of its inverse."""
    x, n = square("matrix_power", x), operator.index(n)
    if n in (0, 1):
        power = x if n else eye(x.shape[-1], dtype=x.dtype, device=x.device)
        return copied(power, x.shape, x.dtype)
    power = base = x if n > 0 else inv(x)
    for bit in f"{abs(n):b}"[1:]:
        power = matmul(power, power)
        if bit == "1":
            power = matmul(power, base)
    return power


def real_factors(a: Array) -> Array:
    lu, pivots = new(a.device, a.shape, a.dtype).mT, new(a.device, a.shape[:-1], INT32)
    run("lu", None, lu, pivots, None, a)
    return formula("det", "{1} == index(-1) ? {0} : -{0}", a.dtype)(diagonal(lu), pivots)


def complex_factors(a: Array) -> Array:
    """Eliminates one column at a time, since the real matrix has lost the determinant's phase."""
    *batch, order, _ = a.shape
    count, device, dtype = math.prod(batch), a.device, a.dtype
    upper, places = new(device, (count, order, order), dtype), new(device, (order, count), INT32)
    magnitude = formula("det", "abs({0})", real_of(dtype))
    # The first row takes the place of the pivot's, which is {0} rows below it.
    exchanged = "(index(1) + 1 == {0} ? {1} : {2})"
    multiplier = formula("det", exchanged + " / {3}", dtype)
    eliminate = formula("det", exchanged + " - {3} * {4}", dtype)
    rest = a.reshape((count, order, order))
    for step in range(order):
        run("reduce", None, places[step], _abi.REDUCE_ARGMAX, magnitude(rest[..., 0]), 1)
        place, row = places[step, :, None, None], upper[:, step : step + 1, step:]
        run("gather", None, row, rest, place, 1, _abi.INDEX_ALONG_AXIS)
        column = multiplier(place, rest[:, :1, :1], rest[:, 1:, :1], row[..., :1])
        rest = eliminate(place, rest[:, :1, 1:], rest[:, 1:, 1:], column, row[..., 1:])
    factors = formula("det", "{1} == 0 ? {0} : -{0}", dtype)(diagonal(upper), places.T)
    return factors.reshape((*batch, order))


def factors_of(name: str, x: Array) -> tuple[Array, DType]:
    """Returns vectors whose products are the determinants, and the dtype to give those."""
    x = square(name, x)
    dtype, working = dtypes_for(x)
    return (complex_factors if dtype.kind == "c" else real_factors)(converted(x, working)), dtype


def det(x: Array, /) -> Array:
    """Returns the determinant of each matrix."""
    factors, dtype = factors_of("det", x)
    limit = 87 if real_of(factors.dtype) == FLOAT32 else 708  # -log of the least normal number
    return formula("det", DETERMINANT, dtype, True)(factors, limit, axis=-1)


def slogdet(x: Array, /) -> SlogdetResult:
    """Returns each determinant's sign and the logarithm of its size, or if it is 0, 0 and -inf."""
    factors, dtype = factors_of("slogdet", x)
    return SlogdetResult(
        formula("slogdet", SIGN, dtype, True)(factors, axis=-1),
        formula("slogdet", LOGARITHM, real_of(dtype), True)(factors, axis=-1),
    )
