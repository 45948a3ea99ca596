"""The rules of the element-wise operations, by the names that the Array API standard gives them."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from . import _native
from ._dtypes import BOOL, DType, inexact_of, kind_of, name_of, real_of
from ._operation import Operation, Term, common_dtype, fits

ALL, REAL, BITS, NOT_BOOL = "biufc", "biuf", "biu", "iufc"
OPERATIONS: dict[str, Operation] = {}
# Each gives the dtype that an operation computes in, from the common one of its operands.
Widening = Callable[[DType, Term], DType]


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


def define(
    name: str,
    template: str,
    kinds: str = ALL,
    widen: Widening = unchanged,
    gives: Callable[[DType], DType] = lambda dtype: dtype,
    for_integers: str | None = None,
) -> None:
    def rule(*terms: Term) -> Term:
        dtype = widen(checked_dtype(name, kinds, *terms), terms[0])
        chosen = for_integers if for_integers and dtype.kind in BITS else template
        text = chosen.format(*(term.to(dtype) for term in terms))
        # A formula's arithmetic on bools gives numbers.
        return terms[0].result(f"bool({text})" if dtype == BOOL else text, gives(dtype))

    OPERATIONS[name] = Operation(name, rule)


def define_comparison(name: str, symbol: str, holds: Callable[[int, int], bool]) -> None:
    """Integers compare exactly, even where no dtype holds both."""

    def rule(a: Term, b: Term) -> Term:
        dtype = checked_dtype(name, ALL if symbol in ("==", "!=") else REAL, a, b)
        for one, other, side in (a, b, 1), (b, a, -1):
            if dtype.kind in "iu" and isinstance(one.number, int) and not fits(one.number, dtype):
                return a.result(f"bool({holds(side * one.number, 0):d})", BOOL)
            if dtype.kind == "f" and (one.kind, other.kind) == ("i", "u"):
                unsigned = f"{a:u64} {symbol} {b:u64}"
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


def where(condition: Term, a: Term, b: Term) -> Term:
    dtype = common_dtype(a, b)
    return a.result(f"where({condition.to(BOOL)}, {a.to(dtype)}, {b.to(dtype)})", dtype)


@functools.cache
def conversion(dtype: DType) -> Operation:
    return Operation("astype", lambda x: x.result(x.to(dtype), dtype))


OPERATIONS["pow"] = Operation("pow", power)
OPERATIONS["where"] = Operation("where", where)

define("add", "{} + {}")
define("subtract", "{} - {}", NOT_BOOL)
define("multiply", "{} * {}")
define("divide", "{} / {}", widen=inexact)
define("floor_divide", "{} // {}", REAL, numeric)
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
for each in "atan2 hypot logaddexp copysign nextafter".split():
    define(each, each + "({}, {})", REAL, inexact)

define_comparison("equal", "==", operator.eq)
define_comparison("not_equal", "!=", operator.ne)
define_comparison("less", "<", operator.lt)
define_comparison("less_equal", "<=", operator.le)
define_comparison("greater", ">", operator.gt)
define_comparison("greater_equal", ">=", operator.ge)

_native.configure(operations=OPERATIONS)
