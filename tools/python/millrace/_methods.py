"""The methods that NumPy's arrays have beyond the standard, with NumPy's parameters.

Each calls a function of millrace.array_api. NumPy's own functions call some of them, as
numpy.sum(x) does, and pass `dtype` and `out` by name.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

from numpy.typing import DTypeLike

from . import _native
from ._array import module
from ._dtypes import DType, name_of, real_of
from ._host import Axes, as_tuple
from ._operation import Number, check_storable

if TYPE_CHECKING:
    from ._standard_array import StandardArray as Array


def xp() -> Any:
    """Returns the namespace, which is itself built on the class that has these methods."""
    return module(".array_api")


def stored(result: Array, out: Array | None) -> Array:
    """Returns a result, or copies it to `out` and returns that."""
    if out is None:
        return result
    if not isinstance(out, _native.ArrayBase):
        raise TypeError(f"out must be a millrace array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}; the result has shape {result.shape}")
    check_storable(result.dtype, out.dtype)
    out._assign(result)
    return out


class NumPyMethods:
    """A base of the standard's array. With millrace.Array, NumPy's functions must copy instead."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def dtype(self) -> DType: ...
        @property
        def ndim(self) -> int: ...

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """Adds up the elements."""
        return stored(xp().sum(self, axis, dtype, keepdims=keepdims), out)

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """Multiplies the elements."""
        return stored(xp().prod(self, axis, dtype, keepdims=keepdims), out)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """Returns the arithmetic mean."""
        return stored(xp().mean(self, axis, dtype, keepdims=keepdims), out)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array | None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        """Returns the variance, whose divisor is the count less `ddof`."""
        return stored(xp().var(self, axis, dtype, correction=ddof, keepdims=keepdims), out)

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array | None = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        """Returns the square root of var()."""
        return stored(xp().std(self, axis, dtype, correction=ddof, keepdims=keepdims), out)

    def min(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """Returns the least element."""
        return stored(xp().min(self, axis, keepdims=keepdims), out)

    def max(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """Returns the greatest element."""
        return stored(xp().max(self, axis, keepdims=keepdims), out)

    def all(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """Tells whether every element is other than zero."""
        return stored(xp().all(self, axis, keepdims=keepdims), out)

    def any(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """Tells whether some element is other than zero."""
        return stored(xp().any(self, axis, keepdims=keepdims), out)

    def argmin(
        self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Array:
        """Returns the index of the first least element."""
        return stored(xp().argmin(self, axis, keepdims=keepdims), out)

    def argmax(
        self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Array:
        """Returns the index of the first greatest element."""
        return stored(xp().argmax(self, axis, keepdims=keepdims), out)

    def _lines(self, axis: int | None) -> Any:
        return xp().reshape(self, -1) if axis is None else self

    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None
    ) -> Array:
        """Returns the running sums along an axis, or of all the elements in row-major order."""
        return stored(xp().cumulative_sum(self._lines(axis), axis, dtype), out)

    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None
    ) -> Array:
        """Returns the running products along an axis, or of all the elements in row-major order."""
        return stored(xp().cumulative_prod(self._lines(axis), axis, dtype), out)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        """Converts the elements."""
        return cast("Array", xp().astype(self, dtype, copy=copy))

    def clip(
        self,
        min: Array | Number | None = None,
        max: Array | Number | None = None,
        out: Array | None = None,
    ) -> Array:
        """Brings each element within the bounds."""
        return stored(xp().clip(self, min=min, max=max), out)

    def round(self, decimals: int = 0, out: Array | None = None) -> Array:
        """Rounds to a number of decimal places, with ties to even."""
        return stored(xp().round(self, decimals), out)

    def conj(self) -> Array:
        """Returns the complex conjugates."""
        return cast("Array", xp().conj(self))

    conjugate = conj

    def dot(self, b: Array | Number, out: Array | None = None) -> Array:
        """Sums the products over this array's last axis and the last but one of b, or its only."""
        rank = getattr(b, "ndim", 0)
        if not rank or not self.ndim:
            return stored(xp().multiply(self, b), out)
        if rank <= 2:
            return stored(xp().matmul(self, b), out)
        return stored(xp().tensordot(self, b, axes=((-1,), (-2,))), out)

    def _flat(self, order: str, copy: bool) -> Array:
        if order not in ("C", "F"):
            raise ValueError(f"the order is {order!r}; the choices are C and F")
        x = self.transpose(None if order == "F" else range(self.ndim))
        return (x.copy() if copy or not x._is_packed else x).reshape(-1)

    def ravel(self, order: Literal["C", "F"] = "C") -> Array:
        """Returns the elements as a vector, which is a view only if they lie in that order."""
        return self._flat(order, False)

    def flatten(self, order: Literal["C", "F"] = "C") -> Array:
        """Returns a copy of the elements as a vector."""
        return self._flat(order, True)

    def squeeze(self, axis: Axes = None) -> Array:
        """Returns the view without the given axes of length 1, or without all such axes."""
        return cast("Array", xp().squeeze(self, axis))

    def transpose(self, axes: int | Sequence[int] | None = None, /, *more: int) -> Array:
        """Returns the view with the axes in the given order, or else reversed."""
        order = None if axes is None else as_tuple(axes) + more
        return cast("Array", xp().permute_dims(self, order))

    def tolist(self: Any) -> Any:
        """Waits for the elements, and returns them as nested lists of Python's numbers."""
        return self.numpy().tolist()

    def _part(self: Any, name: str, nth: int) -> Array:
        if self.dtype.kind != "c" or not isinstance(self, _native.ArrayBase):
            return cast("Array", getattr(xp(), name)(self))
        part = real_of(self.dtype)
        return cast("Array", self._view(self.shape, self.strides, nth * part.itemsize, part))

    @property
    def real(self: Any) -> Array:
        """The view of the real parts."""
        return cast("Array", self._part("real", 0) if self.dtype.kind == "c" else self)

    @real.setter
    def real(self: Any, values: Any) -> None:
        self.real[...] = values

    @property
    def imag(self) -> Array:
        """The view of the imaginary parts, or zeros if the dtype is not complex."""
        return self._part("imag", 1)

    @imag.setter
    def imag(self, values: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {name_of(self.dtype)} has no imaginary parts to set")
        self.imag[...] = values

    @property
    def itemsize(self) -> int:
        """The size of one element, in bytes."""
        return self.dtype.itemsize
