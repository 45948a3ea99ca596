"""The standard's Fourier transforms. Integers are transformed as the device's default float."""

import operator
from collections.abc import Sequence
from typing import Literal

from numpy.typing import DTypeLike

from .. import _abi
from .._device import Device
from .._dtypes import FLOAT32, FLOAT64, DType, complex_of, inexact_of, kind_of, name_of, real_of
from .._host import Axes, as_tuple, some_axes
from .._native import run
from .._operation import formula, plain, spelled
from . import _manipulation
from ._common import Array, converted, new, standard
from ._creation import empty, zeros

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

_Norm = Literal["backward", "ortho", "forward"] | None
_Lengths = Sequence[int] | None
# Which side of a transform is real. The other side then has only half of the last axis.
_RealSide = Literal["input", "output"] | None
_NORMS = {None: 0, "backward": 0, "ortho": 1, "forward": 2}  # millrace_fft_norm
_FORWARD, _INVERSE = 0, _abi.FFT_INVERSE


def _fitted(x: Array, shape: tuple[int, ...], dtype: DType) -> Array:
    """Cuts each axis at its end, or pads it there with zeros."""
    if x.shape != shape:
        x = x[tuple(map(slice, shape))]
    if x.shape == shape:
        return converted(x, dtype)
    padded = zeros(shape, dtype=dtype, device=x.device)
    padded[tuple(map(slice, x.shape))]._assign(x)
    return padded


def _transform(
    x: Array, s: _Lengths, axes: Axes, norm: _Norm, flags: int, real: _RealSide = None
) -> Array:
    x = standard(x)
    if norm not in _NORMS:
        raise ValueError(f"norm is {norm!r}; the choices are backward, ortho and forward")
    if real == "input" and x.dtype.kind == "c":
        raise TypeError(f"this transform takes real points, not {x.dtype}; use fft() or real()")
    lengths = None if s is None else as_tuple(s)
    axes = some_axes(
        range(-len(lengths), 0) if axes is None and lengths is not None else axes, x.ndim
    )
    if lengths is not None and len(lengths) != len(axes):
        raise ValueError(f"s has {len(lengths)} lengths for {len(axes)} axes")
    if real and not axes:
        raise ValueError("a transform of real points needs at least one axis")

    points = list(x.shape)
    if lengths is not None:
        for axis, length in zip(axes, lengths, strict=True):
            points[axis] = points[axis] if length == -1 else length
    elif real == "output":
        points[axes[-1]] = 2 * (points[axes[-1]] - 1)
    for axis in axes:
        if points[axis] < 1:
            raise ValueError(f"cannot transform {points[axis]} points on axis {axis} of {x.shape}")
    terms = points.copy()
    if real:
        terms[axes[-1]] = points[axes[-1]] // 2 + 1

    dtype = complex_of(inexact_of(x.dtype, x.device._defaults))
    if real == "output":
        x, out = _fitted(x, tuple(terms), dtype), new(x.device, points, real_of(dtype))
    else:
        given = dtype if x.dtype.kind == "c" or not axes else real_of(dtype)
        x, out = _fitted(x, tuple(points), given), new(x.device, terms, dtype)
    return run("fft", None, out, x, flags, _NORMS[norm], axes)


def _along(
    x: Array, n: int | None, axis: int, norm: _Norm, flags: int, real: _RealSide = None
) -> Array:
    if n is not None and n < 1:
        raise ValueError(f"n is {n}, but a transform has at least one point")
    return _transform(x, None if n is None else [n], [axis], norm, flags, real)


def fft(x: Array, /, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """Transforms along an axis, which is first cut or padded with zeros to `n` points."""
    return _along(x, n, axis, norm, _FORWARD)


def ifft(x: Array, /, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """Inverts fft()."""
    return _along(x, n, axis, norm, _INVERSE)


def rfft(x: Array, /, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """Returns the first n // 2 + 1 terms of the transform of real points."""
    return _along(x, n, axis, norm, _FORWARD, "input")


def irfft(x: Array, /, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """Inverts rfft(). It gives `n` real points, by default 2 * (terms - 1)."""
    return _along(x, n, axis, norm, _INVERSE, "output")


def hfft(x: Array, /, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """Returns the `n` real terms of the transform of a Hermitian signal, from its first half."""
    return _along(x, n, axis, norm, _FORWARD, "output")


def ihfft(x: Array, /, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Array:
    """Inverts hfft()."""
    return _along(x, n, axis, norm, _INVERSE, "input")


def fftn(x: Array, /, s: _Lengths = None, axes: Axes = None, norm: _Norm = "backward") -> Array:
    """Transforms along some axes, which are first cut or padded with zeros to the lengths `s`."""
    return _transform(x, s, axes, norm, _FORWARD)


def ifftn(x: Array, /, s: _Lengths = None, axes: Axes = None, norm: _Norm = "backward") -> Array:
    """Inverts fftn()."""
    return _transform(x, s, axes, norm, _INVERSE)


def rfftn(x: Array, /, s: _Lengths = None, axes: Axes = None, norm: _Norm = "backward") -> Array:
    """Transforms real points as fftn() does, and keeps half of the last of `axes`."""
    return _transform(x, s, axes, norm, _FORWARD, "input")


def irfftn(x: Array, /, s: _Lengths = None, axes: Axes = None, norm: _Norm = "backward") -> Array:
    """Inverts rfftn(). `s` has the lengths of the real result."""
    return _transform(x, s, axes, norm, _INVERSE, "output")


def _frequencies(n: int, d: float, dtype: DTypeLike, device: Device | None, is_half: bool) -> Array:
    if operator.index(n) < 1:
        raise ValueError(f"n is {n}, but a transform has at least one point")
    out = empty(n // 2 + 1 if is_half else n, dtype=dtype, device=device)
    if kind_of(out.dtype) != "f":
        raise ValueError(f"frequencies have a real floating dtype, not {name_of(out.dtype)}")
    real = spelled(FLOAT64 if out.dtype == FLOAT64 else FLOAT32)
    text = f"{real}(index(0) < {{0:i32}} ? index(0) : index(0) - {{1:i32}}) * {{2:{real}}}"
    first_negative = out.size if is_half else (n + 1) // 2
    return formula("fftfreq", text, out.dtype)(first_negative, n, 1 / (n * plain(d)), out=out)


def fftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike = None, device: Device | None = None
) -> Array:
    """Returns the frequency of each term of fft(), for `n` points that are `d` apart."""
    return _frequencies(n, d, dtype, device, is_half=False)


def rfftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike = None, device: Device | None = None
) -> Array:
    """Returns the frequency of each term of rfft(), for `n` points that are `d` apart."""
    return _frequencies(n, d, dtype, device, is_half=True)


def _shifted(x: Array, axes: Axes, direction: int) -> Array:
    x = standard(x)
    axes = some_axes(axes, x.ndim)
    shifts = tuple(direction * (x.shape[axis] // 2) for axis in axes)
    return _manipulation.roll(x, shifts, axis=axes)


def fftshift(x: Array, /, axes: Axes = None) -> Array:
    """Moves the term of frequency 0 to the middle of each axis."""
    return _shifted(x, axes, 1)


def ifftshift(x: Array, /, axes: Axes = None) -> Array:
    """Inverts fftshift()."""
    return _shifted(x, axes, -1)
