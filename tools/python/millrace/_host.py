"""How shapes and NumPy data are brought into the device's form."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _abi, _native
from ._dtypes import DType, bfloat16, device_dtype, name_of
from ._errors import InvalidArgumentError, OutOfRangeError, UnsupportedError

Shape = int | Sequence[int] | NDArray[Any]
Axes = int | Sequence[int] | None
# It is both a ValueError and an IndexError.
AxisError: type[Exception] = getattr(np, "exceptions", np).AxisError


def as_tuple(shape: Shape) -> tuple[int, ...]:
    given = shape.tolist() if isinstance(shape, np.ndarray) else shape
    return tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))


def device_shape(given: Shape) -> tuple[int, ...]:
    shape = as_tuple(given)
    if len(shape) > _abi.MAX_RANK:
        raise OutOfRangeError(f"shape {shape} has over {_abi.MAX_RANK} axes")
    if not all(0 <= length < 1 << 63 for length in shape):
        raise OutOfRangeError(f"shape {shape} has a length that is negative or too large")
    return shape


def one_axis(axis: int, rank: int) -> int:
    """Returns an axis as counted from 0."""
    number = operator.index(axis)
    if not -rank <= number < rank:
        raise AxisError(number, rank)
    return number % rank


def some_axes(axes: Axes, rank: int) -> tuple[int, ...]:
    """Returns distinct axes as counted from 0, in the order given. None stands for all."""
    if axes is None:
        return tuple(range(rank))
    found = tuple(one_axis(axis, rank) for axis in (axes if isinstance(axes, Sequence) else [axes]))
    if len(set(found)) != len(found):
        raise ValueError(f"the axes {axes} name one axis twice")
    return found


def to_bfloat16(data: ArrayLike) -> NDArray[Any]:
    """Rounds once, to the nearest and with ties to even."""
    fraction, exponent = np.frexp(np.asarray(data, np.float64))
    # It has 8 significant bits, and fewer below the least normal float32.
    bits = np.minimum(8, exponent + 133)
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.ldexp(np.rint(np.ldexp(fraction, bits)), exponent - bits).astype(np.float32)
    return np.asarray(rounded.view(np.uint32) >> 16, np.uint16, order="C").view(bfloat16)


def from_bfloat16(host: NDArray[Any]) -> NDArray[np.float32]:
    words = host.view(np.uint16).astype(np.uint32)
    words <<= np.uint32(16)
    return words.view(np.float32)


def packed(data: ArrayLike, dtype: DTypeLike = None) -> NDArray[Any]:
    """Returns row-major elements in the host's byte order, copying only if it must."""
    if hasattr(data, "mask") and isinstance(data, np.ma.MaskedArray):
        raise UnsupportedError("a device cannot hold a masked array's mask; use filled()")
    if dtype is None:
        data = np.asarray(data)
        dtype = data.dtype
    native = device_dtype(dtype)
    has_bits = isinstance(data, np.ndarray) and data.dtype == bfloat16
    if has_bits != (native == bfloat16):
        data = from_bfloat16(np.asarray(data)) if has_bits else to_bfloat16(data)
    return np.asarray(data, native, order="C")


def require_in_range(numbers: ArrayLike, dtype: DType) -> None:
    """NumPy would wrap some of these round, depending on its version and their class."""
    limits = np.iinfo(dtype)
    for number in np.asarray(numbers, object).flat:
        exact = number.item() if isinstance(number, np.generic) else number
        if not limits.min <= exact <= limits.max:
            raise OutOfRangeError(f"{number} does not fit in {dtype}")


def packed_like(data: ArrayLike, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
    """The same for new contents. Python's numbers are converted; an array's dtype must be right.

    NumPy has no bfloat16, so that takes any real dtype.
    """
    is_array = hasattr(data, "__array__") and not isinstance(data, np.generic)
    if not is_array and dtype.kind in "iu":
        require_in_range(data, dtype)
    host = packed(data, None if is_array and dtype != bfloat16 else dtype)
    if (host.shape, host.dtype) != (shape, dtype):
        raise InvalidArgumentError(
            f"cannot write {name_of(host.dtype)} of shape {host.shape} to {name_of(dtype)} of "
            f"shape {shape}"
        )
    return host


_native.configure(device_shape=device_shape)
