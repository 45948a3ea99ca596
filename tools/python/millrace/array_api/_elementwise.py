"""The standard's element-wise functions. _arithmetic.py has the rule of each."""

from typing import Protocol

from .._arithmetic import OPERATIONS
from .._operation import Number, Operation, Term, common_dtype, fits
from ._common import Array


class Unary(Protocol):
    def __call__(self, x: Array | Number, /, *, out: Array | None = None) -> Array: ...


class Binary(Protocol):
    def __call__(
        self, x1: Array | Number, x2: Array | Number, /, *, out: Array | None = None
    ) -> Array: ...


def unary(name: str, operation: Operation | None = None) -> Unary:
    run = operation or OPERATIONS[name]

    def function(x: Array | Number, /, *, out: Array | None = None) -> Array:
        return run(x) if out is None else run(x, out=out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Computes {name} for each element."
    return function


def binary(name: str, operation: Operation | None = None) -> Binary:
    run = operation or OPERATIONS[name]

    def function(x1: Array | Number, x2: Array | Number, /, *, out: Array | None = None) -> Array:
        return run(x1, x2) if out is None else run(x1, x2, out=out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Computes {name} for each pair of elements, with broadcasting."
    return function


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
round = unary("round")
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


def limit(function: str) -> Operation:
    def rule(x: Term, bound: Term) -> Term:
        # An integer beyond the dtype's range on the open side limits nothing.
        number = bound.number
        if x.kind in "iu" and isinstance(number, int) and not fits(number, x.dtype):
            if (number < 0) == (function == "max"):
                return x.result(x.text, x.dtype)
        dtype = common_dtype(x, bound)
        return x.result(f"{function}({x.to(dtype)}, {bound.to(dtype)})", dtype)

    return Operation("clip", rule)


AT_LEAST, AT_MOST = limit("max"), limit("min")


def clip_rule(x: Term, low: Term, high: Term) -> Term:
    return AT_MOST.rule(AT_LEAST.rule(x, low), high)


CLIP = Operation("clip", clip_rule)


def clip(
    x: Array, /, min: Array | Number | None = None, max: Array | Number | None = None
) -> Array:
    """Limits each element to the range from `min` to `max`. None leaves that side open."""
    if min is None:
        return positive(x) if max is None else AT_MOST(x, max)
    return AT_LEAST(x, min) if max is None else CLIP(x, min, max)


__all__ = [*(name for name in OPERATIONS if name != "where"), "clip"]
