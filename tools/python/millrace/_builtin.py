"""What the built-in kernels' functions share: scalars, axes and the call itself."""

import operator
from typing import Any

from . import _abi
from ._array import Array
from ._calls import call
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
