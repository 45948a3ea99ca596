"""The norms of `linalg`. None overflows or underflows unless its result does."""

import math
from typing import Literal

from .. import _abi
from .._dtypes import DType, inexact_of, real_of
from .._host import Axes, some_axes
from .._native import run
from .._operation import formula, plain, spelled
from ._common import Array, converted, new, standard
from ._decompositions import lack
from ._matrices import grouped, interleaved, matrices
from ._statistics import widened

__all__ = ["matrix_norm", "vector_norm"]


def euclidean(x: Array, axes: tuple[int, ...], keepdims: bool) -> Array:
    """Lays out x for the library's norm, which scales as it goes, along one axis of three."""
    shape, summed = x.shape, sorted(axes)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    # Adjacent axes merge where they are, which needs no copy.
    is_adjacent = summed and summed[-1] - summed[0] < len(summed)
    place = summed[0] if is_adjacent and x.dtype.kind != "c" else len(kept)
    lines = grouped(x, kept[:place], summed, kept[place:])
    if x.dtype.kind == "c":
        lines = interleaved(lines[..., 0])[..., None]
    out = run(
        "reduce", None, new(x.device, lines.shape[::2], lines.dtype), _abi.REDUCE_NORM, lines, 1
    )
    if keepdims:
        return out._view([1 if axis in axes else length for axis, length in enumerate(shape)])
    return out._view([shape[axis] for axis in kept])


def power_norm(x: Array, dtype: DType, axes: tuple[int, ...], keepdims: bool, p: float) -> Array:
    size, real = f"abs({{0:{spelled(dtype)}}})", real_of(dtype)
    wide = widened(real)
    power, root = (f"{{{nth}:{spelled(wide)}}}" for nth in (1, 2))
    is_empty = not math.prod(x.shape[axis] for axis in axes)
    extreme = f"{'max' if p > 0 else 'min'}({size})"
    operands: tuple[Array | float, ...] = ()
    if p == 0:
        text = f"sum({spelled(wide)}({{0}} != 0))"
    elif p == 1 or (is_empty and p > 0):
        text = f"sum({size})"
    elif math.isinf(p):
        if is_empty:
            raise ValueError(f"the axes {axes} of shape {x.shape} have no least element")
        text = extreme
    elif abs(p) < 1 or is_empty:
        # Such a power brings every number nearer to 1.
        text, operands = f"pow(sum(pow({size}, {power})), {root})", (p, 1 / p)
    else:
        # The largest term becomes 1. A scale of 0 or infinity is itself the norm.
        scale = formula("norm", extreme, wide, True)(x, axis=axes, keepdims=True)
        scaled = f"{{3}} * pow(sum(pow({size} / {{3}}, {power})), {root})"
        text, operands = f"{{3}} == 0 || isinf({{3}}) ? {{3}} : {scaled}", (p, 1 / p, scale)
    return formula("norm", text, real, True)(x, *operands, axis=axes, keepdims=keepdims)


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """Returns sum(abs(x) ** ord) ** (1 / ord), or for 0 the count of elements other than zero."""
    x, p = standard(x), plain(ord)
    if not isinstance(p, int | float):
        raise ValueError(f"the order of a vector's norm is a real number, not {ord!r}")
    axes, dtype = some_axes(axis, x.ndim), inexact_of(x.dtype, x.device._defaults)
    if p == 2:
        return euclidean(converted(x, dtype), axes, keepdims)
    return power_norm(x, dtype, axes, keepdims, float(p))


def matrix_norm(
    x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """Returns the Frobenius norm, or the extreme sum of a column (1, -1) or a row (inf, -inf)."""
    x = matrices("matrix_norm", x)
    if ord is None or ord == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord == "nuc" or ord in (2, -2):
        raise lack("norm", "SVD", f", ord={ord!r}, axis=(-2, -1)")
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"ord is {ord!r}; a matrix's norm takes 'fro', 1, -1, inf or -inf")
    sums = vector_norm(x, axis=-2 if abs(ord) == 1 else -1, keepdims=True, ord=1)
    return vector_norm(sums, axis=(-2, -1), keepdims=keepdims, ord=math.copysign(math.inf, ord))
