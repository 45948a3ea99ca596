"""The built-in linear algebra. Shapes decide which of the library's products is called."""

import ctypes
import math
from collections.abc import Mapping
from typing import Any

from . import _abi
from ._array import Array, output, require_arrays
from ._builtin import Factor, Scalar, named_inputs, run
from ._calls import encoded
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


def epilogue_of(
    expression: str | None, inputs: Mapping[str, Factor] | None
) -> tuple[Any, list[Array]]:
    """Returns a product's epilogue as the library takes it, and the arrays that it names."""
    named, arrays = named_inputs(inputs or {})
    text = None if expression is None else encoded("the epilogue", expression)
    return _abi.Epilogue(text, named, len(named)), arrays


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
    desc = _abi.sized(
        _abi.GemvDesc,
        transpose_a=bool(transpose_a),
        flags=_abi.GEMV_RMS_NORM if rms_norm else 0,
        norm_epsilon=float(norm_epsilon),
        **{name: ctypes.pointer(array._operand) for name, array in given.items()},
    )
    desc.epilogue, arrays = epilogue_of(epilogue, inputs)
    out = output(x, out, stream, shape[:1])
    return run("gemv", stream, out, times, a, x, plus, desc, keep=[*given.values(), *arrays])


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
    desc = _abi.sized(
        _abi.GemmDesc,
        transpose_a=bool(transpose_a and rows),
        transpose_b=bool(transpose_b and columns),
        flags=_abi.GEMM_TF32 if tf32 else 0,
    )
    # A vector becomes a matrix of one column or row, so the output and its like gain that axis.
    inputs = inputs or {}
    if not columns:
        b, inputs = b.reshape(b.size, 1), {name: with_unit_axis(x, 0) for name, x in inputs.items()}
    if not rows:
        a, inputs = a.reshape(1, a.size), {name: with_unit_axis(x, 1) for name, x in inputs.items()}
    target = out if rows and columns else out.reshape(batch + (rows or (1,)) + (columns or (1,)))
    arrays: list[Array] = []
    if epilogue is not None or inputs:
        desc.epilogue, arrays = epilogue_of(epilogue, inputs)
    run("gemm", stream, target, times, a, b, plus, desc, keep=arrays)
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
