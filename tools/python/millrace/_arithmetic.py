"""The rules of the element-wise operations, by the names that the Array API standard gives them."""

import functools
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from . import _native
from ._dtypes import BOOL, FLOAT16, DType, bfloat16, inexact_of, kind_of, name_of, real_of
from ._operation import Operation, Term, common_dtype, fits, spelled

ALL, REAL, BITS, NOT_BOOL = "biufc", "biuf", "biu", "iufc"
OPERATIONS: dict[str, Operation] = {}
# Each gives the dtype that an operation computes in, from the common one of its operands.
Widening = Callable[[DType, Term], DType]
# The significant bits, the least positive value and the largest finite one.
SHORT_FLOATS = {FLOAT16: (11, 2.0**-24, 65504.0), bfloat16: (8, 2.0**-133, 255 * 2.0**120)}


def unchanged(dtype: DType, _: Term) -> DType:
    return dtype


def inexact(dtype: DType, term: Term) -> DType:
    return inexact_of(dtype, term.defaults)


def numeric(dtype: DType, _: Term) -> DType:
    return np.dtype(np.int8) if dtype == BOOL else dtype


def truth(*_: object) -> DType:
    return BOOL


def checked_dtype(name: str, kinds: str, *terms: Term) -> DType:
    dtype = common_dtype(*terms)
    if kind_of(dtype) not in kinds:
        raise TypeError(f"{name} does not take {name_of(dtype)}; convert with astype()")
    return dtype


def templated(
    name: str,
    template: str,
    kinds: str = ALL,
    widen: Widening = unchanged,
    gives: Callable[[DType], DType] = lambda dtype: dtype,
    for_integers: str | None = None,
) -> Operation:
    """Returns the operation that fills in a template with its operands, in their common dtype."""

    def rule(*terms: Term) -> Term:
        dtype = widen(checked_dtype(name, kinds, *terms), terms[0])
        chosen = for_integers if for_integers and dtype.kind in BITS else template
        text = chosen.format(*(term.to(dtype) for term in terms))
        # A formula's arithmetic on bools gives numbers.
        return terms[0].result(f"bool({text})" if dtype == BOOL else text, gives(dtype))

    return Operation(name, rule)


def define(name: str, *arguments: Any, **options: Any) -> None:
    OPERATIONS[name] = templated(name, *arguments, **options)


def define_comparison(name: str, symbol: str, holds: Callable[[int, int], bool]) -> None:
    """Integers compare exactly, even where no dtype holds both."""

    def rule(a: Term, b: Term) -> Term:
        dtype = checked_dtype(name, ALL if symbol in ("==", "!=") else REAL, a, b)
        for one, other, side in (a, b, 1), (b, a, -1):
            if dtype.kind in "iu" and isinstance(one.number, int) and not fits(one.number, dtype):
                return a.result(f"bool({holds(side * one.number, 0):d})", BOOL)
            if (one.kind, other.kind) == ("i", "u") and one.number is None:
                wide = np.dtype(f"u{max(one.dtype.itemsize, other.dtype.itemsize)}")
                unsigned = f"{a.to(wide)} {symbol} {b.to(wide)}"
                return a.result(f"{one} < 0 ? bool({holds(-side, 0):d}) : {unsigned}", BOOL)
        return a.result(f"{a.to(dtype)} {symbol} {b.to(dtype)}", BOOL)

    OPERATIONS[name] = Operation(name, rule)


def power(base: Term, exponent: Term) -> Term:
    dtype = numeric(common_dtype(base, exponent), base)
    if isinstance(exponent.number, int) and exponent.number < 0 and dtype.kind in "iu":
        raise ValueError("an integer has no negative power; convert it to a float with astype()")
    x = base.to(dtype)
    return base.result(
        f"{x} * {x}" if exponent.number == 2 else f"pow({x}, {exponent.to(dtype)})", dtype
    )


def nextafter(start: Term, goal: Term) -> Term:
    dtype = inexact(checked_dtype("nextafter", REAL, start, goal), start)
    if dtype not in SHORT_FLOATS:
        return start.result(f"nextafter({start.to(dtype)}, {goal.to(dtype)})", dtype)
    # A formula computes these in f32, whose own step would be rounded away. This step is from 5/8
    # to 5/4 of the gap to the neighbor, and so is rounded to exactly that gap.
    digits, least, largest = SHORT_FLOATS[dtype]
    name, step = spelled(dtype), 1.25 * 2.0**-digits
    x, y = (f"f32({name}({term.to(dtype)}))" for term in (start, goal))
    grown = f"max(abs({x}) * {1 + step}, abs({x}) + {least})"
    shrunk = f"min(min(abs({x}) * {1 - step}, abs({x}) - {least}), {largest})"
    moved = f"copysign(({x} < {y}) == ({x} > 0) ? {grown} : {shrunk}, {x})"
    value = f"isnan({y}) || {x} == {y} ? {y} : {x} == 0 ? copysign({least}, {y}) : {moved}"
    return start.result(f"{name}({value})", dtype)


def clip(x: Term, low: Term | None, high: Term | None) -> Term:
    """Floats keep their dtype. Integers are promoted, so that a bound never wraps around."""
    bounds = {name: bound for name, bound in (("max", low), ("min", high)) if bound is not None}
    common = checked_dtype("clip", REAL, x, *bounds.values())
    dtype = x.dtype if x.kind == "f" and x.number is None else common
    text = x.to(dtype)
    for function, bound in bounds.items():
        number = bound.number
        is_beyond = dtype.kind in "iu" and isinstance(number, int) and not fits(number, dtype)
        # An integer beyond the dtype's range on its own side limits nothing.
        if not (is_beyond and (cast(int, number) < 0) == (function == "max")):
            text = f"{function}({text}, {bound.to(dtype)})"
    return x.result(text, dtype)


def where(condition: Term, a: Term, b: Term) -> Term:
    dtype = common_dtype(a, b)
    return a.result(f"where({condition.to(BOOL)}, {a.to(dtype)}, {b.to(dtype)})", dtype)


@functools.cache
def conversion(dtype: DType) -> Operation:
    def rule(x: Term) -> Term:
        return x.result(x.to(dtype), dtype)

    return Operation("astype", rule)


OPERATIONS["pow"] = Operation("pow", power)
OPERATIONS["nextafter"] = Operation("nextafter", nextafter)
OPERATIONS["where"] = Operation("where", where)

define("add", "{} + {}")
define("subtract", "{} - {}", NOT_BOOL)
define("multiply", "{} * {}")
define("divide", "{} / {}", widen=inexact)
# A formula's `//` is Python's. With an infinity the standard prefers the floor of the quotient.
define(
    "floor_divide",
    "isinf({0}) || isinf({1}) ? {0} / {1} : {0} // {1}",
    REAL,
    numeric,
    for_integers="{} // {}",
)
define("remainder", "{} % {}", REAL, numeric)
define("negative", "-{}", NOT_BOOL)
define("positive", "{}", NOT_BOOL)
define("square", "{0} * {0}", widen=numeric)
define("reciprocal", "1 / {}", widen=inexact)
define("sign", "sign({})", NOT_BOOL)
define("conj", "conj({})")
define("maximum", "max({}, {})", REAL)
define("minimum", "min({}, {})", REAL)
define("bitwise_and", "{} & {}", BITS)
define("bitwise_or", "{} | {}", BITS)
define("bitwise_xor", "{} ^ {}", BITS)
define("bitwise_invert", "~{}", BITS)
define("bitwise_left_shift", "{} << {}", BITS, numeric)
define("bitwise_right_shift", "{} >> {}", BITS, numeric)
define("logical_and", "{} && {}", widen=truth)
define("logical_or", "{} || {}", widen=truth)
define("logical_xor", "{} != {}", widen=truth)
define("logical_not", "!{}", widen=truth)
define("isnan", "isnan({})", gives=truth, for_integers="bool(0)")
define("isinf", "isinf({})", gives=truth, for_integers="bool(0)")
define("isfinite", "isfinite({})", gives=truth, for_integers="bool(1)")
define("signbit", "signbit({})", REAL, inexact, truth)
define("round", "round({})", for_integers="{}")
for each in "floor ceil trunc".split():
    define(each, each + "({})", REAL, for_integers="{}")
for each in "abs real imag".split():
    define(each, each + "({})", gives=real_of)
for each in "sqrt exp expm1 log log1p log2 log10".split():
    define(each, each + "({})", widen=inexact)
for each in "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh".split():
    define(each, each + "({})", widen=inexact)
for each in "atan2 hypot logaddexp copysign".split():
    define(each, each + "({}, {})", REAL, inexact)

define_comparison("equal", "==", operator.eq)
define_comparison("not_equal", "!=", operator.ne)
define_comparison("less", "<", operator.lt)
define_comparison("less_equal", "<=", operator.le)
define_comparison("greater", ">", operator.gt)
define_comparison("greater_equal", ">=", operator.ge)

_native.configure(operations=OPERATIONS)
