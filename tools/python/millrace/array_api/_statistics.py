"""The standard's reductions and running totals."""

from .._dtypes import BOOL
from .._host import Axes
from .._operation import formula
from ._common import Array

__all__ = ["all", "any"]

ALL, ANY = (formula(name, name + "({0:bool})", BOOL, True) for name in ("all", "any"))


def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Tells whether every element is other than zero."""
    return ALL(x, axis=axis, keepdims=keepdims)


def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Tells whether some element is other than zero."""
    return ANY(x, axis=axis, keepdims=keepdims)
