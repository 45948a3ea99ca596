"""The class of the Array API's arrays, which adds the standard's rules to millrace.Array."""

from __future__ import annotations

import operator
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _abi, _native
from ._array import Array, module
from ._calls import call
from ._methods import NumPyMethods
from ._operation import Operation, is_operand, plain
from ._stream import Stream

if TYPE_CHECKING:
    from ._device import Device


class StandardArray(Array, NumPyMethods):
    """The array of millrace.array_api, and of every operator's result.

    It answers `==` and `!=` on the device, and NumPy's arithmetic refuses it.
    """

    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]
    __eq__ = _native.ArrayBase.__eq__
    __ne__ = _native.ArrayBase.__ne__

    def _combine(self, operation: Operation, a: object, b: object, out: Array | None) -> Any:
        # Python would answer `==` on a list with False, so those go on to get the error.
        if all(is_operand(plain(x)) or isinstance(x, np.ndarray | list | tuple) for x in (a, b)):
            return operation(a, b, out=out)
        return NotImplemented

    def __matmul__(self, other: Array) -> StandardArray:
        return module(".array_api").matmul(self, other)  # type: ignore[no-any-return]

    def __rmatmul__(self, other: Array) -> StandardArray:
        return module(".array_api").matmul(other, self)  # type: ignore[no-any-return]

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def to_device(self, device: Device, /, *, stream: Stream | None = None) -> StandardArray:
        """Returns the array if it is on that device, and otherwise a copy that is."""
        if device is self.device:
            return self
        out = _native.empty(StandardArray, device, self.shape, self.dtype, stream)
        source = self if self._is_packed else self.copy()
        source._wait(_abi.ACCESS_READ)
        places = out._buffer._handle, 0, source._buffer._handle, source._start
        call("copy_between_devices", _native.queue(device, stream, [out]), *places, self.nbytes)
        return out

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"{self._describe()} is no index; that is one integer with no axes")
        return operator.index(self.item())

    def __contains__(self, value: object) -> bool:
        return bool(module(".array_api").any(self == value))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        namespace = module(".array_api")
        if api_version is not None and api_version not in namespace._VERSIONS:
            raise ValueError(
                f"the standard's version {api_version!r} is not one of {namespace._VERSIONS}"
            )
        return namespace


_native.configure(result_class=StandardArray)
