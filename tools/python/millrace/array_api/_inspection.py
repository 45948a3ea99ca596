"""The standard's inspection calls: the devices, and the dtypes that each can compute with."""

import numpy as np

from .. import _abi
from .._device import Device, default_device, open_devices
from .._dtypes import DType
from ._arguments import chosen, is_usable
from ._data_types import DTypeKind, isdtype

__all__ = ["__array_namespace_info__"]

STANDARD_DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()]


class Info:
    """What __array_namespace_info__() returns."""

    def capabilities(self) -> dict[str, bool | int]:
        """Tells which of the standard's optional abilities there are."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _abi.MAX_RANK,
        }

    def default_device(self) -> Device:
        """Returns the device that takes an array for which none is named."""
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        """Returns the default device, and the others that are open."""
        default = default_device()
        return (default, *(device for device in open_devices() if device is not default))

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        """Returns the widest dtype of each kind that the device has."""
        integer, real, complex = chosen(device)._defaults
        return {
            "real floating": real,
            "complex floating": complex,
            "integral": integer,
            "indexing": integer,
        }

    def dtypes(self, *, device: Device | None = None, kind: DTypeKind = None) -> dict[str, DType]:
        """Returns those of the standard's dtypes that the device has the features for."""
        device = chosen(device)
        return {
            dtype.name: dtype
            for dtype in STANDARD_DTYPES
            if is_usable(device, dtype) and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    """Returns the object that describes the devices and their dtypes."""
    return Info()
