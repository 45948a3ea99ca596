"""The standard's function that takes another library's array."""

from .._exchange import from_dlpack

__all__ = ["from_dlpack"]
