"""When a native object is destroyed: by close(), by `with`, or with its last reference."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ._calls import call
from ._errors import Error

if TYPE_CHECKING:
    from ._device import Device

Self = TypeVar("Self", bound="Closable")


class Closable:
    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(f"a millrace {type(self).__name__} cannot be pickled or duplicated")


class Owner(Closable):
    """A closed object keeps its handle, which the library then refuses with its own message."""

    _handle: int
    _owned = False
    _closes_itself = True

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # At exit modules may be gone, and the library needs no closing.
        if self._owned and self._closes_itself and not is_finalizing():
            with suppress(Error):
                self.close()


class DeviceObject(Owner):
    """It keeps its device alive. In a cycle, the collector may still take the device first."""

    _destroy: ClassVar[str]
    _was_closed = False

    def __init__(
        self, device: Device, handle: int, owned: bool = True, label: str | None = None
    ) -> None:
        self.device = device
        self.label = label
        self._handle = handle
        self._owned = owned

    @property
    def _is_closed(self) -> bool:
        return self._was_closed or not self.device._owned

    def _details(self) -> list[str]:
        """Returns what the repr says of it, besides its label and its device."""
        return []

    def __repr__(self) -> str:
        name = f"millrace.{type(self).__name__}" + (f' "{self.label}"' if self.label else "")
        details = ", ".join(self._details() + ["closed"] * self._is_closed)
        return f"<{name} on device {self.device.adapter.index}{details and ': '}{details}>"

    def close(self) -> None:
        """Destroys it without waiting: queued work still runs. A second close does nothing."""
        owned, self._owned = self._owned, False
        self._was_closed |= owned
        if owned and self.device._owned:
            call(self._destroy, self._handle)
