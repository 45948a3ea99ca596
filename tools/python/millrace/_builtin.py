"""What the built-in kernels' functions share: factors, expressions and axes."""

import operator
from collections.abc import Mapping

import numpy as np

from . import _abi
from ._array import Array, require_arrays
from ._errors import InvalidArgumentError

# A number, or an array of one element that is read when the work runs.
Factor = float | Array


def factor(name: str, given: Factor) -> Factor:
    if isinstance(given, Array) and given.size != 1:
        raise InvalidArgumentError(f"{name} has shape {given.shape}; it must be one element")
    return given


def expression_of(
    text: str | None, inputs: Mapping[str, Factor] | None
) -> tuple[str | None, dict[str, Factor]]:
    """Returns an expression and its inputs as the extension takes them."""
    named = dict(inputs or {})
    for name, value in named.items():
        if not isinstance(value, Array | float | int) and np.ndim(value):
            require_arrays(**{name: value})
    return text, named


def axis_of(x: Array, axis: int | None) -> int:
    if axis is None:
        return _abi.ALL_AXES
    if not -x.ndim <= operator.index(axis) < x.ndim:
        raise InvalidArgumentError(f"shape {x.shape} has no axis {axis}")
    return axis % x.ndim
