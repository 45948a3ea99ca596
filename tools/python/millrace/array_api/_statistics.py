"""The standard's reductions. All but var and std are one operation, which can be fused."""

import functools
import math

import numpy as np
from numpy.typing import DTypeLike

from .._arithmetic import REAL, checked_dtype
from .._dtypes import BOOL, FLOAT32, Defaults, DType, check_convertible, kind_of, real_of
from .._host import Axes, some_axes
from .._operation import Operation, Term, formula, spelled
from ._arguments import dtype_on
from ._common import Array, array_or_stand_in

__all__ = ["all", "any", "max", "mean", "min", "prod", "std", "sum", "var"]


def total_dtype(dtype: DType, wanted: DType | None, defaults: Defaults) -> DType:
    """Returns the dtype of a sum or a product. Integers widen, unless a dtype is wanted."""
    kind = kind_of(dtype)
    if wanted is not None:
        check_convertible(dtype, wanted)
        return wanted
    if kind in "fc" or dtype.itemsize >= defaults.integer.itemsize:
        return dtype
    return np.dtype(f"u{defaults.integer.itemsize}") if kind == "u" else defaults.integer


def mean_dtype(x: Term, wanted: DType | None) -> DType:
    if wanted is None:
        return x.dtype if x.kind in "fc" else x.defaults.real
    if kind_of(wanted) not in "fc":
        raise TypeError(f"a mean or a variance cannot be computed in {wanted}; use a float dtype")
    return total_dtype(x.dtype, wanted, x.defaults)


def widened(dtype: DType) -> DType:
    """Returns f32 for the floats of 16 bits, which could hold neither a sum nor a count."""
    return FLOAT32 if kind_of(dtype) == "f" and dtype.itemsize == 2 else dtype


def reduced(x: Term, text: str, dtype: DType) -> Term:
    """A formula adds up short dtypes in 32 bits, so their results are converted back."""
    return x.result(f"{spelled(dtype)}({text})" if dtype.itemsize < 4 else text, dtype, True)


@functools.cache
def total(name: str, wanted: DType | None) -> Operation:
    def rule(x: Term) -> Term:
        dtype = total_dtype(x.dtype, wanted, x.defaults)
        return reduced(x, f"{name}({x.to(dtype)})", dtype)

    return Operation(name, rule)


def extreme(name: str) -> Operation:
    def rule(x: Term) -> Term:
        return x.result(f"{name}({x})", checked_dtype(name, REAL, x), True)

    return Operation(name, rule)


@functools.cache
def average(wanted: DType | None, is_rounded: bool = True) -> Operation:
    def rule(x: Term, count: Term) -> Term:
        dtype = mean_dtype(x, wanted)
        wide = widened(dtype)
        text = f"sum({x.to(wide)}) / {count.to(real_of(wide))}"
        return reduced(x, text, dtype if is_rounded else wide)

    return Operation("mean", rule)


@functools.cache
def spread(name: str, wanted: DType | None) -> Operation:
    def rule(x: Term, centre: Term, count: Term) -> Term:
        offset = f"({x.to(centre.dtype)} - {centre})"
        parts = [f"real{offset}", f"imag{offset}"] if centre.kind == "c" else [offset]
        squares = " + ".join(f"{part} * {part}" for part in parts)
        text = f"sum({squares}) / {count.to(real_of(centre.dtype))}"
        root = "sqrt" if name == "std" else ""
        return reduced(x, f"{root}({text})", real_of(mean_dtype(x, wanted)))

    return Operation(name, rule)


ALL, ANY = (formula(name, name + "({0:bool})", BOOL, True) for name in ("all", "any"))
MIN, MAX = extreme("min"), extreme("max")
SUM, PRODUCT, MEAN = total("sum", None), total("product", None), average(None)


def wanted_for(x: Array, dtype: DTypeLike) -> DType | None:
    return None if dtype is None else dtype_on(array_or_stand_in(x).device, dtype)


def count_along(x: Array, axis: Axes) -> float:
    """Returns how many elements each result of a reduction comes from."""
    x = array_or_stand_in(x)
    if axis is None:
        return float(x.size)
    shape = x.shape
    return float(math.prod([shape[each] for each in some_axes(axis, len(shape))]))


def all(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Tells whether every element is other than zero."""
    return ALL(x, axis=axis, keepdims=keepdims)


def any(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Tells whether some element is other than zero."""
    return ANY(x, axis=axis, keepdims=keepdims)


def min(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the least element, or NaN if there is one."""
    return MIN(x, axis=axis, keepdims=keepdims)


def max(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the greatest element, or NaN if there is one."""
    return MAX(x, axis=axis, keepdims=keepdims)


def sum(
    x: Array, /, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    """Adds up the elements. Bools and short integers widen to the default integer's size."""
    operation = SUM if dtype is None else total("sum", wanted_for(x, dtype))
    return operation(x, axis=axis, keepdims=keepdims)


def prod(
    x: Array, /, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    """Multiplies the elements, in the dtype that sum() would give."""
    operation = PRODUCT if dtype is None else total("product", wanted_for(x, dtype))
    return operation(x, axis=axis, keepdims=keepdims)


def mean(
    x: Array, /, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    """Returns the arithmetic mean. That of bools or integers has the default float dtype."""
    operation = MEAN if dtype is None else average(wanted_for(x, dtype))
    return operation(x, count_along(x, axis), axis=axis, keepdims=keepdims)


def deviation(
    name: str,
    x: Array,
    axis: Axes,
    dtype: DTypeLike,
    keepdims: bool,
    correction: float,
    ddof: float,
) -> Array:
    """Takes the mean first, because a sum of squares loses the digits of a small variance."""
    if correction and ddof:
        raise ValueError("correction and ddof are two names for one number; give only one")
    wanted, count = wanted_for(x, dtype), count_along(x, axis)
    centre = average(wanted, False)(x, count, axis=axis, keepdims=True)
    freedom = count - float(correction or ddof)
    divisor = freedom if count and freedom > 0 else math.nan
    return spread(name, wanted)(x, centre, divisor, axis=axis, keepdims=keepdims)


def var(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    ddof: float = 0,
) -> Array:
    """Returns the variance, whose divisor is the count less `correction`, or NumPy's `ddof`."""
    return deviation("var", x, axis, dtype, keepdims, correction, ddof)


def std(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    ddof: float = 0,
) -> Array:
    """Returns the square root of var()."""
    return deviation("std", x, axis, dtype, keepdims, correction, ddof)
