"""What the standard's functions share: checking, making, converting and viewing arrays."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from .. import _array, _native
from .._device import Device
from .._dtypes import FLOAT16, FLOAT32, FLOAT64, DType, bfloat16, promote
from .._host import Shape
from .._operation import Deferred, Number, kind_of_number, plain
from .._standard_array import StandardArray as Array

__all__ = ["Array"]

INT32, UINT32 = np.dtype(np.int32), np.dtype(np.uint32)
# These are the dtypes that the library's reductions, scans and products take.
ARITHMETIC_DTYPES = frozenset([FLOAT32, FLOAT64, FLOAT16, bfloat16, INT32, UINT32])


def standard(x: object) -> Array:
    """Returns a function's array argument as the standard's class, or refuses anything else."""
    if type(x) is Array:
        return x
    if isinstance(x, _array.Array):
        return x._as(Array)
    if isinstance(x, Deferred):
        raise TypeError(
            "a fused function may use only element-wise functions and reductions; make this call "
            "outside it"
        )
    raise TypeError(
        f"expected a millrace array, not {type(x).__name__}; copy it to the device with asarray()"
    )


def array_or_stand_in(x: object) -> Array:
    """The same for a function that may be fused, and so also takes what stands for an array."""
    return cast(Array, x) if isinstance(x, Deferred) else standard(x)


def new(device: Device, shape: Shape, dtype: DTypeLike) -> Array:
    """Returns a row-major array whose elements are not set."""
    return _native.empty(Array, device, shape, dtype)


def copied(x: Array, shape: Shape, dtype: DType) -> Array:
    """Returns a row-major copy of x, broadcast to `shape` and converted to `dtype`."""
    out = new(x.device, shape, dtype)
    out._assign(x)
    return out


def converted(x: Array, dtype: DType) -> Array:
    """Returns x if it has the dtype, and otherwise a row-major copy that has."""
    return x if x.dtype == dtype else copied(x, x.shape, dtype)


def promoted(*operands: Array | Number) -> DType:
    """Returns the common dtype of some arrays and numbers. At least one is an array."""
    arrays: list[Any] = [x for x in operands if isinstance(x, _array.Array | Deferred)]
    kinds = [
        kind_of_number(plain(x)) for x in operands if not isinstance(x, _array.Array | Deferred)
    ]
    return promote(tuple(x.dtype for x in arrays), "".join(kinds), arrays[0].device._defaults)


def index_dtype(x: Array) -> DType:
    return x.device._defaults.integer


def permuted(x: Array, order: Sequence[int]) -> Array:
    """Returns the view whose axis i is the axis order[i] of x."""
    shape, strides = x.shape, x.strides
    return x._view([shape[axis] for axis in order], [strides[axis] for axis in order])


def along(x: Array, axis: int, index: int | slice) -> Array:
    """Returns the view for an index on one axis, which is counted from 0."""
    return x[(slice(None),) * axis + (index,)]
