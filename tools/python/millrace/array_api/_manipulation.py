"""The standard's functions that rearrange arrays. Each returns a view where one exists."""

from .._host import Shape, as_tuple
from ._common import Array, standard

__all__ = ["reshape"]


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """Gives the elements, in row-major order, a shape in which one length may be -1."""
    x = standard(x)
    view = None if copy else x._reshaped(as_tuple(shape))
    if view is None and copy is False:
        raise ValueError(f"no view of this array has shape {shape}, but copy is False")
    return x.copy().reshape(shape) if view is None else view
