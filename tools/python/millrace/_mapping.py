"""NumPy views of upload and readback memory.

NumPy cannot take a view back. So while one is alive, closing its array or its device is put off.
A closer marks the object closed and then looks for leases, and a mapper takes its lease and then
looks at the marks. So of two threads, at least one sees the other.
"""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _abi, _native
from ._calls import call, choice, create
from ._errors import DestroyedError, InvalidArgumentError
from ._owner import Owner

if TYPE_CHECKING:
    from ._array import Array
    from ._device import Device

MEMORY_KINDS = ["device", "upload", "readback"]
# In the order of their MILLRACE_ACCESS_ bits, from 1.
ACCESSES = ["read", "write", "read-write"]
# A weak reference to each lease. Copying a set is atomic, which walking a WeakSet is not.
LEASES: set[weakref.ref[Lease]] = set()


class Closing(Owner):
    """A close that takes place when the last lease lets go of this."""

    def __init__(self, action: Callable[[], None]) -> None:
        self.action = action
        self._owned = True

    def close(self) -> None:
        self._owned = False
        self.action()


class Lease:
    """The base of a NumPy view, which keeps the buffer and its device."""

    __array_interface__: dict[str, Any]

    def __init__(self, buffer: MappableBuffer) -> None:
        self.buffer = buffer
        self.closings: list[Closing] = []
        LEASES.add(weakref.ref(self, LEASES.discard))


def close_once_unmapped(owner: Device | MappableBuffer, action: Callable[[], None]) -> None:
    leases = [
        lease
        for reference in LEASES.copy()
        if (lease := reference()) and owner in (lease.buffer, lease.buffer.device)
    ]
    if not leases:
        return action()
    closing = Closing(action)
    for lease in leases:
        lease.closings.append(closing)


class MappableBuffer(_native.Buffer):
    is_closed = False

    def close(self) -> None:
        was_closed, self.is_closed = self.is_closed, True
        if not was_closed:
            close_once_unmapped(self, super().close)


def mapped(x: Array, access: str) -> NDArray[Any]:
    bits, buffer = 1 + choice("access", access, ACCESSES), x._buffer
    if not isinstance(buffer, MappableBuffer):
        raise InvalidArgumentError(
            'an array in the device\'s own memory cannot be mapped; make one with memory="upload" '
            'or memory="readback", or copy it with numpy()'
        )
    lease = Lease(buffer)
    try:
        if buffer.is_closed or not x.device._owned:
            raise DestroyedError("the array or its device has been closed")
        x._wait(bits)
        if x.size == 0:
            return np.empty(x.shape, x.dtype)
        address = ctypes.c_void_p()
        call("buffer_map", buffer._handle, address)
        size = create("buffer_size", buffer._handle)
        data = address.value, bits == _abi.ACCESS_READ
        lease.__array_interface__ = dict(version=3, shape=(size,), typestr="|u1", data=data)
        return np.ndarray(x.shape, x.dtype, np.asarray(lease).data, x._start, x.strides)
    finally:
        del lease  # or else an exception's traceback would hold up a close
