"""Wraps element-wise operations as Python functions, which have signatures and can be pickled."""

from typing import Protocol

from .._arithmetic import OPERATIONS
from .._operation import Number, Operation
from ._common import Array


class Unary(Protocol):
    def __call__(self, x: Array | Number, /, *, out: Array | None = None) -> Array: ...


class Binary(Protocol):
    def __call__(
        self, x1: Array | Number, x2: Array | Number, /, *, out: Array | None = None
    ) -> Array: ...


def unary(name: str, operation: Operation | None = None, module: str = __package__) -> Unary:
    """Returns the function for an operation, which by default is the standard's of that name."""
    run = operation or OPERATIONS[name]

    def function(x: Array | Number, /, *, out: Array | None = None) -> Array:
        return run(x) if out is None else run(x, out=out)

    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    function.__doc__ = f"Computes {name} for each element."
    return function


def binary(name: str, operation: Operation | None = None, module: str = __package__) -> Binary:
    """The same for an operation with two operands."""
    run = operation or OPERATIONS[name]

    def function(x1: Array | Number, x2: Array | Number, /, *, out: Array | None = None) -> Array:
        return run(x1, x2) if out is None else run(x1, x2, out=out)

    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    function.__doc__ = f"Computes {name} for each pair of elements, with broadcasting."
    return function
