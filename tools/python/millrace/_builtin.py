"""What the built-in kernels' functions share: scalars, axes and the call itself."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _abi
from ._array import Array, require_arrays
from ._calls import call, encoded
from ._errors import InvalidArgumentError
from ._stream import Stream, queue

# A number, or an array of one element that is read when the work runs.
Factor = float | Array


class Scalar:
    def __init__(self, name: str, factor: Factor) -> None:
        self.factor = factor
        if not isinstance(factor, Array):
            self._operand = _abi.Scalar(factor)
        elif factor.size == 1:
            element = factor._operand
            self._operand = _abi.Scalar(1, element.buffer, element.offset, element.dtype)
        else:
            raise InvalidArgumentError(f"{name} has shape {factor.shape}; it must be one element")


def named_inputs(inputs: Mapping[str, Factor]) -> tuple[Any, list[Array]]:
    """Returns an expression's inputs as the library takes them, and the arrays among them."""
    named = (_abi.MapInput * len(inputs))()
    arrays = []
    for entry, (name, value) in zip(named, inputs.items(), strict=True):
        entry.name = encoded("an input's name", name)
        if not isinstance(value, Array) and np.ndim(value) == 0:
            entry.value = value
            continue
        require_arrays(**{name: value})
        assert isinstance(value, Array)
        entry.array = value._operand
        arrays.append(value)
    return named, arrays


def run(name: str, stream: Stream | None, out: Array, *arguments: Any, keep: object = ()) -> Array:
    """`keep` holds the arrays that the arguments name only by their handles."""
    operands = [getattr(argument, "_operand", argument) for argument in arguments]
    call(name, queue(out.device, stream, [out, arguments, keep]), out._operand, *operands)
    return out


def axis_of(x: Array, axis: int | None) -> int:
    if axis is None:
        return _abi.ALL_AXES
    if not -x.ndim <= operator.index(axis) < x.ndim:
        raise InvalidArgumentError(f"shape {x.shape} has no axis {axis}")
    return axis % x.ndim
