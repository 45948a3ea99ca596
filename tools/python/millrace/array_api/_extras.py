"""Functions of NumPy's that the standard lacks, and that other libraries look for in a namespace.

Without them, those libraries copy the data to the host, or fail.
"""

import math
import operator

from .. import _native
from .._dtypes import inexact_of, name_of
from .._host import Axes, some_axes
from .._operation import formula, spelled
from ._common import INT32, Array, converted, index_dtype, standard
from ._creation import full, zeros
from ._manipulation import stack
from ._matrices import diagonal, grouped
from ._moves import on_one_axis
from ._sorting import sort
from ._statistics import MAX, MIN

__all__ = ["bincount", "diag", "median"]


def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """Counts each integer from 0 up, or adds up its weights. It waits for the largest one."""
    x, minlength = standard(x), operator.index(minlength)
    if x.dtype.kind not in "biu":
        raise TypeError(f"bincount counts integers, not {name_of(x.dtype)}")
    if x.ndim != 1:
        raise ValueError(f"bincount needs a vector, not shape {x.shape}")
    if minlength < 0:
        raise ValueError(f"minlength is {minlength}, but cannot be negative")
    if weights is None:
        # The library takes fewer than 2^31 indices, so every count fits in 32 bits.
        values = full((), 1, INT32, device=x.device)
    else:
        weights = standard(weights)
        if weights.dtype.kind == "c":
            raise TypeError(f"the weights must be real, not {weights.dtype}")
        if weights.shape != x.shape:
            raise ValueError(f"the weights have shape {weights.shape}, but the vector {x.shape}")
        values = converted(weights, x.device._defaults.real)
    least, largest = stack([MIN(x, axis=0), MAX(x, axis=0)]).tolist() if x.size else (0, -1)
    if least < 0:
        raise ValueError(f"bincount has no bin for the negative integer {least}")
    totals = zeros(max(largest + 1, minlength), values.dtype, device=x.device)
    _, indices = on_one_axis(totals, 0, [x])
    _native.run("scatter_add", None, totals, values, indices, 0, 0)
    return converted(totals, index_dtype(x)) if weights is None else totals


def diag(v: Array, /, k: int = 0) -> Array:
    """Returns the view of a matrix's diagonal `k`, or a new matrix with a vector there."""
    v, k = standard(v), operator.index(k)
    if v.ndim == 2:
        return diagonal(v, offset=k)
    if v.ndim != 1:
        raise ValueError(f"diag needs a vector or a matrix, not shape {v.shape}")
    out = zeros((v.size + abs(k),) * 2, v.dtype, device=v.device)
    diagonal(out, offset=k)._assign(v)
    return out


def median(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the middle element, or the mean of the middle two, or NaN if there is one."""
    x = standard(x)
    reduced, dtype = some_axes(axis, x.ndim), inexact_of(x.dtype, x.device._defaults)
    kept = [nth for nth in range(x.ndim) if nth not in reduced]
    shape = [n if nth in kept else 1 for nth, n in enumerate(x.shape) if keepdims or nth in kept]
    lines = sort(grouped(x, kept, reduced))
    length = lines.shape[1]
    if not length:
        return full(shape, math.nan, dtype, device=x.device)
    low, high, last = (f"{{{nth}:{spelled(dtype)}}}" for nth in range(3))
    # A NaN sorts last. Halving first keeps the sum of two large numbers finite.
    text = f"isnan({last}) ? {last} : {low} == {high} ? {low} : 0.5 * {low} + 0.5 * {high}"
    picked = (lines[:, nth] for nth in ((length - 1) // 2, length // 2, -1))
    return formula("median", text, dtype)(*picked).reshape(shape)
