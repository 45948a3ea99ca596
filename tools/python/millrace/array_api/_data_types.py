"""The standard's dtypes, its constants, and the functions that inspect and convert dtypes."""

import builtins
import functools
import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from .. import _array
from .._arithmetic import conversion
from .._device import Device
from .._dtypes import (
    WIDEST,
    DType,
    bfloat16,
    check_convertible,
    device_dtype,
    promote,
    real_of,
)
from .._operation import Deferred, Number, kind_of_number, plain
from ._arguments import SCALARS, chosen, dtype_on, is_fused, is_usable
from ._common import Array, array_or_stand_in, copied, standard

__all__ = [
    "astype",
    "bfloat16",
    "bool",
    "can_cast",
    "complex64",
    "complex128",
    "e",
    "finfo",
    "float16",
    "float32",
    "float64",
    "iinfo",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "nan",
    "newaxis",
    "pi",
    "result_type",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

e, inf, nan, newaxis, pi = math.e, math.inf, math.nan, None, math.pi
bool, complex64, complex128 = map(np.dtype, "? c8 c16".split())
float16, float32, float64 = map(np.dtype, "f2 f4 f8".split())
int8, int16, int32, int64 = map(np.dtype, "i1 i2 i4 i8".split())
uint8, uint16, uint32, uint64 = map(np.dtype, "u1 u2 u4 u8".split())

KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
DTypeKind = DTypeLike | tuple[DTypeLike, ...]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's other name for smallest_normal."""
        return self.smallest_normal

    @property
    def resolution(self) -> float:
        """As in NumPy, the least power of ten that is not below eps."""
        return 10.0 ** math.ceil(math.log10(self.eps))


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def dtype_of(given: Any, device: Device | None = None) -> DType:
    if isinstance(given, _array.Array | Deferred):
        return given.dtype
    if isinstance(given, np.ndarray | np.generic):
        return device_dtype(given.dtype)
    return dtype_on(device, given)


def device_among(*given: object) -> Device | None:
    arrays = (cast(Array, x) for x in given if isinstance(x, _array.Array | Deferred))
    return next((x.device for x in arrays), None)


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: Device | None = None
) -> Array:
    """Converts the elements. A float beyond an integer dtype's range becomes the nearest end."""
    x = array_or_stand_in(x)
    device = x.device if device is None else chosen(device)
    wanted = dtype_on(device, dtype)
    check_convertible(x.dtype, wanted)
    if device is not x.device:
        x, copy = standard(x).to_device(device), False
    if x.dtype == wanted and not copy:
        return x
    if is_fused(x):
        return conversion(wanted)(x)
    return copied(x, x.shape, wanted)


def can_cast(from_: DTypeLike | Array, to: DTypeLike, /) -> builtins.bool:
    """Tells whether the promotion of the two dtypes is `to`, which an array's device must have."""
    device = device_among(from_)
    wanted = dtype_of(to, device)
    if device is not None and not is_usable(device, wanted):
        return False
    return promote((dtype_of(from_), wanted), "", WIDEST) == wanted


def finfo(type: DTypeLike | Array, /) -> FloatInfo:
    """Describes a float dtype, or the parts of a complex one."""
    return float_info(real_of(dtype_of(type)))


@functools.cache
def float_info(dtype: DType) -> FloatInfo:
    if dtype == bfloat16:
        largest = (2 - 2.0**-7) * 2.0**127
        return FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, dtype)
    info = np.finfo(dtype)
    eps, largest, least_normal = map(float, (info.eps, info.max, info.tiny))
    return FloatInfo(info.bits, eps, largest, -largest, least_normal, dtype)


def iinfo(type: DTypeLike | Array, /) -> IntegerInfo:
    """Describes an integer dtype."""
    dtype = dtype_of(type)
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, int(info.max), int(info.min), dtype)


def isdtype(dtype: DTypeLike, kind: DTypeKind) -> builtins.bool:
    """Tells whether a dtype is the given one or of the named kind, or of any in a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if dtype is None or kind is None:
        raise TypeError("None is no dtype")
    given = np.dtype(dtype)
    if not isinstance(kind, str):
        return given == np.dtype(kind)
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is no kind of dtype; the kinds are {', '.join(KINDS)}")
    return ("f" if given == bfloat16 else given.kind) in KINDS[kind]


def result_type(*arrays_and_dtypes: Array | Number | DTypeLike) -> DType:
    """Returns the dtype that the promotion of arrays, dtypes and Python numbers gives."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one array or dtype")
    # Beside an array or a dtype, NumPy's scalars count as Python's, as they do for an operator.
    has_dtype = not all(isinstance(each, SCALARS) for each in arrays_and_dtypes)
    dtypes, kinds, device = [], "", device_among(*arrays_and_dtypes)
    for each in arrays_and_dtypes:
        if has_dtype if isinstance(each, np.generic) else isinstance(each, SCALARS):
            kinds += kind_of_number(plain(each))
        else:
            dtypes.append(dtype_of(each, device))
    if len(set(dtypes)) == 1 and not kinds:
        return dtypes[0]
    return promote(tuple(dtypes), kinds, chosen(device)._defaults)
