"""The built-in linear algebra. Shapes decide which of the library's products is called."""

import math
from collections.abc import Mapping

from . import _abi
from ._array import Array, output, require_arrays
from ._builtin import Factor, expression_of, factor
from ._errors import InvalidArgumentError
from ._native import run
from ._stream import Stream


def matrix_transpose(x: Array, *, out: Array | None = None, stream: Stream | None = None) -> Array:
    """Exchanges the last two axes."""
    require_arrays(x=x)
    return run("transpose", stream, output(x, out, stream, stored_as(x, True)), x)


def stored_as(x: Array, transposed: bool) -> tuple[int, ...]:
    return x.shape[:-2] + x.shape[-2:][::-1] if transposed else x.shape


def factors(alpha: Factor, beta: Factor, out: Array | None) -> tuple[Factor, Factor]:
    if out is None and (isinstance(beta, Array) or beta != 0):
        raise InvalidArgumentError("beta multiplies the old values of `out`, which is not given")
    return factor("alpha", alpha), factor("beta", beta)


def gemv(
    a: Array,
    x: Array,
    *,
    alpha: Factor = 1,
    beta: Factor = 0,
    transpose_a: bool = False,
    rms_norm: bool = False,
    norm_weight: Array | None = None,
    norm_epsilon: float = 1e-5,
    gate: Array | None = None,
    epilogue: str | None = None,
    inputs: Mapping[str, Factor] | None = None,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """alpha * a @ x + beta * out, for a matrix and a vector. A new result has the dtype of x.

    With `rms_norm`, x is normalised first. `epilogue` is an expression of that `product`, of the
    product `gate` of a second matrix with x, and of `inputs`. Its value is what is stored.
    """
    extras = {"norm_weight": norm_weight, "gate": gate}
    given = {name: array for name, array in extras.items() if array is not None}
    require_arrays(a=a, x=x, **given)
    times, plus = factors(alpha, beta, out)
    shape = stored_as(a, transpose_a)
    if a.ndim != 2 or shape[1:] != x.shape:
        raise InvalidArgumentError(f"cannot multiply shape {shape} by the vector {x.shape}")
    out = output(x, out, stream, shape[:1])
    flags = _abi.GEMV_RMS_NORM if rms_norm else 0
    options = expression_of(epilogue, inputs), norm_weight, float(norm_epsilon), gate
    return run("gemv", stream, out, times, a, x, plus, bool(transpose_a), flags, *options)


def with_unit_axis(value: Factor, back: int) -> Factor:
    """Gives an array another axis of length 1, which has `back` axes after it."""
    if not isinstance(value, Array) or value.ndim < back:
        return value
    place = value.ndim - back
    return value.reshape((*value.shape[:place], 1, *value.shape[place:]))


def matmul(
    a: Array,
    b: Array,
    *,
    alpha: Factor = 1,
    beta: Factor = 0,
    transpose_a: bool = False,
    transpose_b: bool = False,
    tf32: bool = False,
    epilogue: str | None = None,
    inputs: Mapping[str, Factor] | None = None,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """alpha * a @ b + beta * out. Two batches have the same shape, or one is a single matrix.

    One input may be float32 where the other has 16 bits, and a new result is then float32. `tf32`
    lets tensor cores multiply float32 with 10 bits of fraction. `epilogue` is an expression of that
    `product` and of `inputs`. Its value is what is stored.
    """
    require_arrays(a=a, b=b)
    times, plus = factors(alpha, beta, out)
    left, right = stored_as(a, transpose_a), stored_as(b, transpose_b)
    batches = [shape[:-2] for shape in (left, right) if math.prod(shape[:-2]) != 1]
    if not left or not right or left[-1] != right[-2:][0] or len(set(batches)) > 1:
        raise InvalidArgumentError(f"cannot multiply shape {left} by shape {right}")
    batch = batches[0] if batches else ()
    batch = (1,) * (max(a.ndim, b.ndim) - 2 - len(batch)) + batch
    if isinstance(out, Array):
        out._require_packed("out")
    rows, columns = left[-2:-1], right[-1:] if b.ndim > 1 else ()
    out = output(b if b.dtype == "float32" else a, out, stream, batch + rows + columns)
    if (a.ndim, b.ndim) in ((2, 1), (1, 2)):
        matrix, vector, turned = (a, b, transpose_a) if b.ndim == 1 else (b, a, not transpose_b)
        if matrix.dtype.itemsize <= vector.dtype.itemsize:
            return gemv(
                matrix,
                vector,
                alpha=alpha,
                beta=beta,
                transpose_a=turned,
                epilogue=epilogue,
                inputs=inputs,
                out=out,
                stream=stream,
            )
    options = bool(transpose_a and rows), bool(transpose_b and columns), _abi.GEMM_TF32 * bool(tf32)
    # A vector becomes a matrix of one column or row, so the output and its like gain that axis.
    inputs = inputs or {}
    if not columns:
        b, inputs = b.reshape(b.size, 1), {name: with_unit_axis(x, 0) for name, x in inputs.items()}
    if not rows:
        a, inputs = a.reshape(1, a.size), {name: with_unit_axis(x, 1) for name, x in inputs.items()}
    target = out if rows and columns else out.reshape(batch + (rows or (1,)) + (columns or (1,)))
    run("gemm", stream, target, times, a, b, plus, *options, expression_of(epilogue, inputs))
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
    out = output(x, out, stream, (max(row_starts.size - 1, 0),))
    return run("spmv", stream, out, times, row_starts, columns, values, x, plus)
