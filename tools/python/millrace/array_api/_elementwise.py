"""The standard's element-wise functions. _arithmetic.py has the rule of each."""

import operator

from .._arithmetic import OPERATIONS, templated
from .._arithmetic import clip as clip_rule
from .._operation import Number, Operation, fits
from ._common import Array, array_or_stand_in
from ._wrappers import binary, unary

# fmt: off
__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "ceil", "clip", "conj", "copysign", "cos", "cosh", "divide", "equal", "exp", "expm1", "floor",
    "floor_divide", "greater", "greater_equal", "hypot", "imag", "isfinite", "isinf", "isnan",
    "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative",
    "nextafter", "not_equal", "positive", "pow", "real", "reciprocal", "remainder", "round", "sign",
    "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc",
]
# fmt: on

abs = unary("abs")
acos = unary("acos")
acosh = unary("acosh")
asin = unary("asin")
asinh = unary("asinh")
atan = unary("atan")
atanh = unary("atanh")
bitwise_invert = unary("bitwise_invert")
ceil = unary("ceil")
conj = unary("conj")
cos = unary("cos")
cosh = unary("cosh")
exp = unary("exp")
expm1 = unary("expm1")
floor = unary("floor")
imag = unary("imag")
isfinite = unary("isfinite")
isinf = unary("isinf")
isnan = unary("isnan")
log = unary("log")
log10 = unary("log10")
log1p = unary("log1p")
log2 = unary("log2")
logical_not = unary("logical_not")
negative = unary("negative")
positive = unary("positive")
real = unary("real")
reciprocal = unary("reciprocal")
sign = unary("sign")
signbit = unary("signbit")
sin = unary("sin")
sinh = unary("sinh")
sqrt = unary("sqrt")
square = unary("square")
tan = unary("tan")
tanh = unary("tanh")
trunc = unary("trunc")

add = binary("add")
atan2 = binary("atan2")
bitwise_and = binary("bitwise_and")
bitwise_left_shift = binary("bitwise_left_shift")
bitwise_or = binary("bitwise_or")
bitwise_right_shift = binary("bitwise_right_shift")
bitwise_xor = binary("bitwise_xor")
copysign = binary("copysign")
divide = binary("divide")
equal = binary("equal")
floor_divide = binary("floor_divide")
greater = binary("greater")
greater_equal = binary("greater_equal")
hypot = binary("hypot")
less = binary("less")
less_equal = binary("less_equal")
logaddexp = binary("logaddexp")
logical_and = binary("logical_and")
logical_or = binary("logical_or")
logical_xor = binary("logical_xor")
maximum = binary("maximum")
minimum = binary("minimum")
multiply = binary("multiply")
nextafter = binary("nextafter")
not_equal = binary("not_equal")
pow = binary("pow")
remainder = binary("remainder")
subtract = binary("subtract")


TO_FRACTION = templated("round", "round({0} * {1}) / {1}")
TO_MULTIPLE = templated(
    "round",
    "round({0} / {1}) * {1}",
    # Adding 1 to the remainder of an odd quotient sends a tie to the even one.
    for_integers="({0} // {1} + ({0} % {1} + {0} // {1} % 2 > {1} // 2)) * {1}",
)


def round(x: Array | Number, /, decimals: int = 0, *, out: Array | None = None) -> Array:
    """Rounds each element to a number of decimal places, with ties to even."""
    decimals = operator.index(decimals)
    if decimals and (dtype := array_or_stand_in(x).dtype).kind not in "biu":
        scale = float(f"1e{max(decimals, -decimals)}")
        return (TO_FRACTION if decimals > 0 else TO_MULTIPLE)(x, scale, out=out)
    if decimals >= 0:
        return OPERATIONS["round"](x, out=out)
    step = 10**-decimals
    if dtype.kind == "b" or not fits(step, dtype):
        return multiply(x, False, out=out)
    return TO_MULTIPLE(x, step, out=out)


CLIP = Operation("clip", clip_rule)
AT_LEAST = Operation("clip", lambda x, low: clip_rule(x, low, None))
AT_MOST = Operation("clip", lambda x, high: clip_rule(x, None, high))
UNLIMITED = Operation("clip", lambda x: clip_rule(x, None, None))


def clip(
    x: Array,
    /,
    min: Array | Number | None = None,
    max: Array | Number | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """Limits each element to the range from `min` to `max`. None leaves that side open."""
    if min is None:
        return UNLIMITED(x, out=out) if max is None else AT_MOST(x, max, out=out)
    return AT_LEAST(x, min, out=out) if max is None else CLIP(x, min, max, out=out)
