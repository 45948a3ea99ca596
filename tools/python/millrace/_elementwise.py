"""The built-in kernels that work by element or by row, and random numbers."""

import numpy as np
from numpy.typing import DTypeLike

from ._array import Array, output, require_arrays
from ._builtin import Factor, expression_of, factor
from ._calls import unsigned
from ._device import Device
from ._dtypes import bfloat16, device_dtype, name_of
from ._errors import InvalidArgumentError
from ._host import Shape
from ._native import broadcast_shapes, empty, run
from ._stream import Stream


def axpy(alpha: Factor, x: Array, y: Array, *, stream: Stream | None = None) -> Array:
    """y += alpha * x. Returns y."""
    require_arrays(x=x, y=y)
    return run("axpy", stream, y, factor("alpha", alpha), x)


def scale(
    alpha: Factor, x: Array, *, out: Array | None = None, stream: Stream | None = None
) -> Array:
    """alpha * x."""
    return run("scale", stream, output(x, out, stream), factor("alpha", alpha), x)


def output_as(x: Array, dtype: DTypeLike, out: Array | None, stream: Stream | None) -> Array:
    """Returns `out` or a new array like x. A `dtype` that is not None is the result's."""
    out = output(x, out, stream, dtype=dtype)
    if dtype is not None and out.dtype != (wanted := device_dtype(dtype)):
        raise InvalidArgumentError(f"out is {name_of(out.dtype)}; the result is {name_of(wanted)}")
    return out


def cast(
    x: Array, dtype: DTypeLike, *, out: Array | None = None, stream: Stream | None = None
) -> Array:
    """As NumPy's astype."""
    return run("cast", stream, output_as(x, device_dtype(dtype), out, stream), x)


def map(
    expression: str, /, *, out: Array | None = None, stream: Stream | None = None, **inputs: Factor
) -> Array:
    """Computes an expression such as "a * x + max(y, 0)" in one kernel, with broadcasting."""
    named = expression_of(expression, inputs)
    if out is None:
        arrays = [value for value in inputs.values() if isinstance(value, Array)]
        if not arrays:
            raise InvalidArgumentError("an expression with no array among its inputs needs `out`")
        shape = broadcast_shapes(*arrays)
        like = arrays[0]
        if any(array.dtype is not like.dtype for array in arrays):
            like = min(arrays, key=lambda array: (array.size == 1, array.dtype.itemsize))
        for array in arrays:
            # A single f32 element may stand beside arrays of 16-bit floats.
            if array.dtype != like.dtype and not (
                array.size == 1
                and array.dtype == np.float32
                and like.dtype in (np.float16, bfloat16)
            ):
                raise InvalidArgumentError(
                    f"the arrays are {like.dtype} and {array.dtype}; without `out` they need the "
                    "same dtype"
                )
        out = output(like, None, stream, shape)
    require_arrays(out=out)
    return run("map", stream, out, named)


def softmax(
    x: Array, *, dtype: DTypeLike = None, out: Array | None = None, stream: Stream | None = None
) -> Array:
    """Along the last axis. Here and in the norms, float32 may give a `dtype` of 16 bits."""
    return run("softmax", stream, output_as(x, dtype, out, stream), x)


def layer_norm(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    epsilon: float = 1e-5,
    *,
    dtype: DTypeLike = None,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """(x - mean) / sqrt(variance + epsilon) * weight + bias, along the last axis."""
    require_arrays(weight=x if weight is None else weight, bias=x if bias is None else bias)
    out = output_as(x, dtype, out, stream)
    return run("layer_norm", stream, out, x, weight, bias, float(epsilon))


def rms_norm(
    x: Array,
    weight: Array | None = None,
    epsilon: float = 1e-5,
    *,
    dtype: DTypeLike = None,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """x / sqrt(mean(x * x) + epsilon) * weight, along the last axis."""
    require_arrays(weight=x if weight is None else weight)
    return run("rms_norm", stream, output_as(x, dtype, out, stream), x, weight, float(epsilon))


def random_uniform(
    device: Device,
    shape: Shape,
    low: float = 0,
    high: float = 1,
    *,
    seed: int,
    counter: int = 0,
    dtype: DTypeLike = np.float32,
    stream: Stream | None = None,
) -> Array:
    """From `low` up to, but not including, `high`. Element i depends on `seed`, `counter` + i."""
    out = empty(Array, device, shape, dtype, stream)
    return run("random_uniform", stream, out, *position(seed, counter), float(low), float(high))


def random_normal(
    device: Device,
    shape: Shape,
    mean: float = 0,
    deviation: float = 1,
    *,
    seed: int,
    counter: int = 0,
    dtype: DTypeLike = np.float32,
    stream: Stream | None = None,
) -> Array:
    """Element i depends only on `seed` and `counter` + i."""
    out = empty(Array, device, shape, dtype, stream)
    return run(
        "random_normal", stream, out, *position(seed, counter), float(mean), float(deviation)
    )


def position(seed: int, counter: int) -> tuple[int, int]:
    return unsigned("the seed", seed), unsigned("the counter", counter)
