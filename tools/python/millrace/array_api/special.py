"""Special functions with the names and the meanings of scipy.special's, which looks for them here.

Each runs as one kernel, and may be part of a fused function. Integers become the default float.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

from .._arithmetic import ALL, OPERATIONS, REAL, inexact, templated
from .._dtypes import FLOAT32, FLOAT64, inexact_of
from .._fuse import fuse
from .._operation import Number
from . import _elementwise as xp
from ._arguments import SCALARS
from ._common import Array, array_or_stand_in
from ._creation import asarray
from ._data_types import astype
from ._wrappers import Binary, Unary, binary, unary

# fmt: off
__all__ = [
    "boxcox", "boxcox1p", "cbrt", "cosm1", "entr", "erf", "erfc", "erfinv", "exp2", "exp10",
    "expit", "exprel", "gamma", "gammaln", "gammasgn", "huber", "kl_div", "log_expit", "log_ndtr",
    "logit", "ndtr", "ndtri", "pseudo_huber", "rel_entr", "rgamma", "sinc", "xlog1py", "xlogy",
]
# fmt: on


def of_one(name: str, template: str) -> Unary:
    return unary(name, templated(name, template, REAL, inexact), __name__)


def of_two(name: str, template: str, kinds: str = REAL) -> Binary:
    return binary(name, templated(name, template, kinds, inexact), __name__)


def box_cox(logarithm: str) -> str:
    """Returns the template of (e^(y * logarithm) - 1) / y, in which only the result overflows."""
    power = f"{{1}} * {logarithm}"
    large = f"copysign(exp({power} - log(abs({{1}}))), {{1}})"
    return (
        f"{{1}} == 0 || abs({power}) < 1e-19 ? {logarithm}"
        f" : {power} < 80 ? expm1({power}) / {{1}} : {large}"
    )


def divergence(if_positive: str, if_zero: str) -> str:
    """Returns the template of a function of x log(x / y), which is infinite outside its domain."""
    logarithm = (
        "{0} < 2 * {1} && {1} < 2 * {0} ? log1p(({0} - {1}) / {1})"
        " : {0} / {1} > 1e-37 && {0} / {1} < inf ? log({0} / {1}) : log({0}) - log({1})"
    )
    return (
        f"isnan({{0}}) || isnan({{1}}) ? nan"
        f" : {{0}} > 0 && {{1}} > 0 ? {{0}} * ({logarithm}){if_positive}"
        f" : {{0}} == 0 && {{1}} >= 0 ? {if_zero} : inf"
    )


cbrt = of_one("cbrt", "cbrt({})")
cosm1 = of_one("cosm1", "-2 * sin(0.5 * {}) ** 2")
entr = of_one("entr", "{0} < 0 ? -inf : {0} == 0 ? 0 : -{0} * log({0})")
erf = of_one("erf", "erf({})")
erfc = of_one("erfc", "erfc({})")
exp2 = of_one("exp2", "exp2({})")
exp10 = of_one("exp10", "pow(10, {})")
expit = of_one("expit", "sigmoid({})")
exprel = of_one("exprel", "{0} == 0 ? 1 : {0} == inf ? inf : expm1({0}) / {0}")
gamma = of_one("gamma", "tgamma({})")
gammaln = of_one("gammaln", "lgamma({})")
gammasgn = of_one(
    "gammasgn",
    "{0} >= 0 ? copysign(1, {0}) : {0} == floor({0}) ? nan : 1 - 2 * (floor({0}) % 2)",
)
log_expit = of_one("log_expit", "min({0}, 0) - log1p(exp(-abs({0})))")
# Near a half the quotient is near 1, and its logarithm would have few digits.
logit = of_one("logit", "{0} < 0.25 ? log({0} / (1 - {0})) : 2 * atanh(2 * {0} - 1)")
ndtr = of_one("ndtr", f"0.5 * erfc({-math.sqrt(0.5)} * {{}})")
rgamma = of_one("rgamma", "{0} < 0 && {0} == floor({0}) ? 0 : 1 / tgamma({0})")
# Whole turns are taken off exactly, before the product with pi is rounded.
sinc = of_one(
    "sinc", "{0} == 0 ? 1 : (1 - 2 * (round({0}) % 2)) * sin(pi * ({0} - round({0}))) / pi / {0}"
)

boxcox = of_two("boxcox", box_cox("log({0})"))
boxcox1p = of_two("boxcox1p", box_cox("log1p({0})"))
huber = of_two(
    "huber", "{0} < 0 ? inf : abs({1}) <= {0} ? 0.5 * {1} * {1} : {0} * (abs({1}) - 0.5 * {0})"
)
kl_div = of_two("kl_div", divergence(" + ({1} - {0})", "{1}"))
pseudo_huber = of_two(
    "pseudo_huber",
    "{0} < 0 ? inf : {0} == 0 || {1} == 0 ? 0 : isinf({1}) ? {0} * inf"
    " : {0} * ({1} / (0.25 * {0} + hypot(0.25 * {0}, 0.25 * {1})) * 0.25) * {1}",
)
rel_entr = of_two("rel_entr", divergence("", "0"))
xlog1py = of_two("xlog1py", "{0} == 0 && !isnan({1}) ? 0 : {0} * log1p({1})", ALL)
xlogy = of_two("xlogy", "{0} == 0 && !isnan({1}) ? 0 : {0} * log({1})", ALL)

# The rest need values with names, which a template lacks, so they are fused functions.
where = OPERATIONS["where"]


def fused_on_floats(function: Callable[[Array], Array]) -> Callable[[Array | Number], Array]:
    """Makes a function of float32 and float64 take any real array or number, as one kernel."""

    @fuse
    @functools.wraps(function)
    def kernel(x: Array) -> Array:
        if x.dtype.kind == "c":
            raise TypeError(f"{function.__name__} does not take {x.dtype}; convert with astype()")
        dtype = inexact_of(x.dtype, x.device._defaults)
        wide = astype(x, FLOAT64 if dtype == FLOAT64 else FLOAT32, copy=False)
        return astype(function(wide), dtype, copy=False)

    @functools.wraps(function)
    def checked(x: Any, /) -> Array:
        x = asarray(x) if isinstance(x, SCALARS) else x
        return kernel(array_or_stand_in(x))

    return checked


def inverse_of_erf(value: Array, complement: Array) -> Array:
    """Returns the z >= 0 with erf(z) = value = 1 - complement. The smaller one must be exact."""
    slope = math.sqrt(math.pi) / 2
    # Hastings's approximation is within 0.003, and each step of Halley's method cubes the error.
    t = xp.sqrt(2 * (math.log(2) - xp.log(complement)))
    far = (t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t))) * math.sqrt(0.5)
    z = where(value < 0.1, value * slope, far)
    for _ in range(2):
        # e^(z^2) comes as two factors, so that it cannot overflow, nor the residual underflow.
        root = xp.exp(0.5 * z * z)
        residual = where(value < 0.5, (erf(z) - value) * root, complement * root - erfc(z) * root)
        step = residual * root * slope
        z = z - step / (1 + z * step)
    return where(complement == 0, math.inf, z)


@fused_on_floats
def erfinv(x: Array, /) -> Array:
    """Computes the inverse of erf for each element."""
    return xp.copysign(inverse_of_erf(abs(x), 1 - abs(x)), x)


@fused_on_floats
def ndtri(p: Array, /) -> Array:
    """Computes the inverse of ndtr, the normal distribution's quantile, for each element."""
    centered = 2 * p - 1
    z = inverse_of_erf(abs(centered), 2 * xp.minimum(p, 1 - p))
    return xp.copysign(math.sqrt(2) * z, centered)


@fused_on_floats
def log_ndtr(x: Array, /) -> Array:
    """Computes the logarithm of ndtr for each element, even where ndtr underflows."""
    tail, u = ndtr(-abs(x)), 1 / (x * x)
    # The asymptotic series takes over just before the tail underflows.
    is_far = x < (-37 if x.dtype == FLOAT64 else -12)
    series = 1 - u * (1 - u * (3 - u * (15 - u * 105)))
    rest = where(is_far, 0.5 * x * x + math.log(2 * math.pi) / 2, 0)
    return where(x > 0, xp.log1p(-tail), xp.log(where(is_far, series / -x, tail)) - rest)
