"""The dtypes that a device holds, and the promotion that combines them, which is NumPy 2's."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._errors import UnsupportedError

DType = np.dtype[Any]

# NumPy has no such dtype, so a struct of its bits stands for it.
bfloat16: DType = np.dtype([("bfloat16", np.uint16)])

# By millrace_dtype. A shader's bool is a word, which no NumPy dtype matches.
DTYPES: dict[int, DType] = {
    number: bfloat16 if code == "bf" else np.dtype(code)
    for number, code in enumerate("f4 f8 f2 bf i1 u1 i2 u2 i4 u4 i8 u8 - ? c8 c16".split())
    if code != "-"
}
NUMBERS = {dtype: number for number, dtype in DTYPES.items()}
FLOAT32, FLOAT64, FLOAT16, COMPLEX64, COMPLEX128, BOOL = map(np.dtype, "f4 f8 f2 c8 c16 ?".split())
# Kinds of number in the order of promotion. A Python number has one of "bifc".
RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


class Defaults(NamedTuple):
    """The dtypes that a device gives to Python's numbers."""

    integer: DType
    real: DType
    complex: DType

    def of_kind(self, kind: str) -> DType:
        return (BOOL, self.integer, self.real, self.complex)[RANKS[kind]]


WIDEST = Defaults(np.dtype(np.int64), FLOAT64, COMPLEX128)


def defaults_for(features: Iterable[str]) -> Defaults:
    integer = WIDEST.integer if "shaderInt64" in features else np.dtype(np.int32)
    floats = (FLOAT64, COMPLEX128) if "shaderFloat64" in features else (FLOAT32, COMPLEX64)
    return Defaults(integer, *floats)


def name_of(dtype: DType) -> str:
    return "bfloat16" if dtype == bfloat16 else str(dtype)


def kind_of(dtype: DType) -> str:
    """Returns one of "biufc". A struct has no kind of number, and is refused."""
    if dtype.kind != "V":
        return dtype.kind
    if dtype != bfloat16:
        raise TypeError(f"dtype {dtype} is no number; take one of its fields, as in x['name']")
    return "f"


def is_struct(dtype: DType) -> bool:
    return dtype.names is not None and dtype != bfloat16


def device_dtype(given: DTypeLike) -> DType:
    """Returns the dtype in the host's byte order, or refuses one that no device can hold."""
    dtype = bfloat16 if isinstance(given, str) and given == "bfloat16" else np.dtype(given)
    native = dtype.newbyteorder("=")
    if native in NUMBERS:
        return DTYPES[NUMBERS[native]]
    if not native.names or not native.itemsize:
        raise UnsupportedError(
            f"a device cannot hold dtype {dtype}; use astype() or view() to get one of "
            + ", ".join(map(name_of, NUMBERS))
        )
    for field in (native.fields or {}).values():
        device_dtype(field[0].base)
    return native


def check_convertible(dtype: DType, wanted: DType) -> None:
    """Refuses a conversion that would drop the imaginary parts."""
    if dtype.kind == "c" and kind_of(wanted) in "iuf":
        raise TypeError(f"{dtype} does not fit in {name_of(wanted)}; take real() or abs() first")


def real_of(dtype: DType) -> DType:
    """Returns the dtype of a complex dtype's parts, or any other dtype as it is."""
    return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(dtype, dtype)


def complex_of(dtype: DType) -> DType:
    return COMPLEX128 if real_of(dtype) == FLOAT64 else COMPLEX64


def inexact_of(dtype: DType, defaults: Defaults) -> DType:
    """Returns the dtype in which a function of floats takes `dtype`."""
    return dtype if kind_of(dtype) in "fc" else defaults.real


@functools.cache
def promote(dtypes: tuple[DType, ...], number_kinds: str, defaults: Defaults) -> DType:
    """Returns the common dtype of some arrays and of Python numbers of the given kinds."""
    widest_number = max(number_kinds, key=RANKS.__getitem__, default="b")
    if not dtypes:
        return defaults.of_kind(widest_number)
    rank = max(RANKS[kind_of(dtype)] for dtype in dtypes)
    common: DType = np.result_type(*(FLOAT16 if each == bfloat16 else each for each in dtypes))
    if common == FLOAT16 and bfloat16 in dtypes:
        common = FLOAT32 if FLOAT16 in dtypes else bfloat16
    # Long integers ask for f64, but must not bring it to a device that lacks it.
    if real_of(common) == FLOAT64 and FLOAT64 not in map(real_of, dtypes):
        common = defaults.of_kind(common.kind)
    if RANKS[widest_number] <= rank:
        return common
    return complex_of(common) if kind_of(common) == "f" else defaults.of_kind(widest_number)


_native.configure(dtypes=DTYPES, numbers=NUMBERS, device_dtype=device_dtype)
