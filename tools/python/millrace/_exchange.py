"""Passes arrays to other libraries by DLPack, and to other processes by pickle. Both copy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._array import Array, allocate, module
from ._device import Device, default_device
from ._dtypes import DType, is_struct
from ._host import packed

if TYPE_CHECKING:
    from ._standard_array import StandardArray

# No consumer takes Vulkan's memory, so a capsule holds a copy on the host, and says so.
HOST = (1, 0)


class CopyNeededError(BufferError, ValueError):
    """The standard asks for each of these two classes."""


def to_dlpack(
    x: Array,
    stream: object,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    if copy is not None and not copy:
        raise CopyNeededError("a device's array is exported only by a copy, but copy is False")
    if dl_device is not None and tuple(dl_device) != HOST:
        raise BufferError(f"an array is exported to the CPU, {HOST}, and not to {dl_device}")
    if stream is not None:
        raise BufferError("an array is exported to the CPU, so the stream must be None")
    if is_struct(x.dtype):
        raise BufferError("DLPack has no structs; export a field, as in x['name']")
    host: Any = x.numpy()
    if max_version is None or max_version[0] < 1 or np.lib.NumpyVersion(np.__version__) < "2.1.0":
        return host.__dlpack__()
    # NumPy marks a capsule as a copy only if it has made one itself.
    return host.__dlpack__(max_version=max_version, copy=True)


class OnHost:
    """Asks a producer on another device for a copy on the host, under any version of NumPy."""

    def __init__(self, producer: Any) -> None:
        self.producer = producer

    def __dlpack__(self, **options: Any) -> Any:
        try:
            return self.producer.__dlpack__(**options | {"dl_device": HOST})
        except TypeError as error:
            raise BufferError(
                f"this {type(self.producer).__name__} cannot export itself to the CPU; move it "
                "there first"
            ) from error


def from_dlpack(
    x: Any, /, *, device: Device | None = None, copy: bool | None = None
) -> StandardArray:
    """Copies another library's array to a device. A millrace array is copied only if it must be."""
    if isinstance(x, Array):
        needs_copy = device is not None and device is not x.device
    else:
        needs_copy = True
        source = x if x.__dlpack_device__()[0] == HOST[0] else OnHost(x)
    if needs_copy and copy is not None and not copy:
        raise CopyNeededError("this array reaches the device only by a copy, but copy is False")
    if not isinstance(x, Array):
        # The function got its public name in NumPy 1.23.
        x = (getattr(np, "from_dlpack", None) or vars(np)["_from_dlpack"])(source)
    return module(".array_api").asarray(x, device=device, copy=copy)  # type: ignore[no-any-return]


def pickled(x: Array) -> tuple[Any, ...]:
    # Plain bytes keep a struct's padding, and any version of NumPy can load them.
    data = x._to_host().reshape(-1).view(np.uint8).tobytes()
    return unpickled, (type(x), x.shape, x.dtype, data)


def unpickled(kind: type[Array], shape: tuple[int, ...], dtype: DType, data: bytes) -> Array:
    """Pickles name this function, so it must keep its name, its module and its parameters."""
    host = packed(np.frombuffer(data, dtype).reshape(shape))
    return allocate(default_device(), shape, host.dtype, data=host)._as(kind)
