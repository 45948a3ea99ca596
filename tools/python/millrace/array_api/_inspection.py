"""The standard's inspection calls: the devices, and the dtypes that each can compute with."""

from .. import _abi
from .._device import Device, default_device, open_devices
from .._dtypes import DTYPES, DType, real_of
from ._data_types import DTypeKind, isdtype

__all__ = ["__array_namespace_info__"]

STANDARD_NAMES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64
    complex128""".split()


def feature_for(dtype: DType) -> str | None:
    size = real_of(dtype).itemsize
    if size == 8:
        return "shaderInt64" if dtype.kind in "iu" else "shaderFloat64"
    return None if size == 4 else f"storageBuffer{8 * size}BitAccess"


class Info:
    """What __array_namespace_info__() returns."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _abi.MAX_RANK,
        }

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        """Returns the default device, and the others that are open."""
        default = default_device()
        return (default, *(device for device in open_devices() if device is not default))

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        integer, real, complex = (device or default_device())._defaults
        return {
            "real floating": real,
            "complex floating": complex,
            "integral": integer,
            "indexing": integer,
        }

    def dtypes(self, *, device: Device | None = None, kind: DTypeKind = None) -> dict[str, DType]:
        """Returns those of the standard's dtypes that the device has the features for."""
        features = (None, *(device or default_device()).adapter.features)
        usable = {str(dtype): dtype for dtype in DTYPES.values() if feature_for(dtype) in features}
        return {
            name: usable[name]
            for name in STANDARD_NAMES
            if name in usable and (kind is None or isdtype(usable[name], kind))
        }


def __array_namespace_info__() -> Info:
    return Info()
