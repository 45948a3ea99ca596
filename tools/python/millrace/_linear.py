"""The built-in linear algebra. Shapes decide which of the library's products is called."""

import math

from . import _abi
from ._array import Array, output, require_arrays
from ._builtin import Factor, Scalar, run
from ._errors import InvalidArgumentError
from ._stream import Stream


def matrix_transpose(x: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Exchanges the last two axes."""
    require_arrays(x=x)
    return run("transpose", stream, output(x, out, stream, stored_as(x, True)), x)


def stored_as(x: Array, transposed: bool) -> tuple[int, ...]:
    return x.shape[:-2] + x.shape[-2:][::-1] if transposed else x.shape


def factors(alpha: Factor, beta: Factor, out: Array | None) -> tuple[Scalar, Scalar]:
    if out is None and (isinstance(beta, Array) or beta != 0):
        raise InvalidArgumentError("beta multiplies the old values of `out`, which is not given")
    return Scalar("alpha", alpha), Scalar("beta", beta)


def matmul(
    a: Array,
    b: Array,
    *,
    alpha: Factor = 1,
    beta: Factor = 0,
    transpose_a: bool = False,
    transpose_b: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """alpha * a @ b + beta * out. Two batches have the same shape, or one is a single matrix."""
    require_arrays(a=a, b=b)
    times, plus = factors(alpha, beta, out)
    left, right = stored_as(a, transpose_a), stored_as(b, transpose_b)
    batches = [shape[:-2] for shape in (left, right) if math.prod(shape[:-2]) != 1]
    if not left or not right or left[-1] != right[-2:][0] or len(set(batches)) > 1:
        raise InvalidArgumentError(f"cannot multiply shape {left} by shape {right}")
    batch = batches[0] if batches else ()
    batch = (1,) * (max(a.ndim, b.ndim) - 2 - len(batch)) + batch
    rows, columns = left[-2:-1], right[-1:] if b.ndim > 1 else ()
    out = output(a, out, stream, batch + rows + columns)
    if (a.ndim, b.ndim) in ((2, 1), (1, 2)):
        matrix, vector, turned = (a, b, transpose_a) if b.ndim == 1 else (b, a, not transpose_b)
        desc = _abi.sized(_abi.GemvDesc, transpose_a=bool(turned))
        return run("gemv", stream, out, times, matrix, vector, plus, desc)
    desc = _abi.sized(
        _abi.GemmDesc,
        transpose_a=bool(transpose_a and rows),
        transpose_b=bool(transpose_b and columns),
    )
    a, b = a if rows else a.reshape(1, a.size), b if columns else b.reshape(b.size, 1)
    target = out if rows and columns else out.reshape(batch + (rows or (1,)) + (columns or (1,)))
    run("gemm", stream, target, times, a, b, plus, desc)
    return out


def spmv(
    row_starts: Array,
    columns: Array,
    values: Array,
    x: Array,
    *,
    alpha: Factor = 1,
    beta: Factor = 0,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """alpha * a @ x + beta * out, where `a` is SciPy's indptr, indices and data, in that order."""
    require_arrays(row_starts=row_starts, columns=columns, values=values, x=x)
    times, plus = factors(alpha, beta, out)
    matrix = _abi.Csr(row_starts._operand, columns._operand, values._operand)
    out = output(x, out, stream, (max(row_starts.size - 1, 0),))
    return run("spmv", stream, out, times, matrix, x, plus, keep=(row_starts, columns, values))
