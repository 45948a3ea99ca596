"""The types of the C extension, whose source is in tools/python/native."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ._array import Array
from ._device import Device
from ._host import Shape
from ._standard_array import StandardArray
from ._stream import Stream

_View = TypeVar("_View", bound=ArrayBase)
_Made = TypeVar("_Made", bound=Array)

def configure(
    *,
    last_error: Callable[[int], Exception] = ...,
    errors: dict[int, Any] = ...,
    dtypes: dict[int, np.dtype[Any]] = ...,
    numbers: dict[np.dtype[Any], int] = ...,
    device_dtype: Callable[[DTypeLike], np.dtype[Any]] = ...,
    device_shape: Callable[[Shape], tuple[int, ...]] = ...,
    get_current_streams: Callable[[], tuple[Stream, ...]] = ...,
    recordings: dict[Stream, int] = ...,
    warn_if_recording: Callable[[Device], None] = ...,
    result_class: type[StandardArray] = ...,
    operations: Mapping[str, OperationBase] = ...,
    traces: list[Any] = ...,
    save_inputs: Callable[..., None] = ...,
) -> None:
    """Gives the extension those objects of the package that it needs."""

class DeviceBase:
    _handle: int
    _default_stream: int
    _owned: bool
    _defaults_key: int  # devices with the same default dtypes have the same

class StreamBase:
    _handle: int
    device: Device
    _recorded: list[object] | None  # while it records: what the graph must keep alive

class Buffer:
    """Owns a millrace_buffer, which its last reference destroys."""

    _handle: int
    device: Device
    def __init__(self, device: Device, handle: int, /) -> None: ...
    def close(self) -> None: ...

def queue(device: Device, stream: Stream | None, used: Iterable[object] = (), /) -> int:
    """Returns the handle of the stream for work on the objects in `used`.

    With no `stream`, that is the device's current stream, or else its default one.
    """

def empty(
    kind: type[_Made],
    device: Device,
    shape: Shape,
    dtype: DTypeLike,
    stream: Stream | None = None,
    /,
) -> _Made:
    """Returns a new row-major array."""

def wrap(kind: type[_Made], buffer: Buffer, shape: Shape, dtype: DTypeLike, /) -> _Made:
    """Returns the row-major array at the start of a buffer."""

def before_write(*objects: object) -> None:
    """Calls save_inputs if there are traces. The extension's own calls do this for themselves."""

def broadcast_shapes(*arrays_or_shapes: ArrayBase | tuple[int, ...]) -> tuple[int, ...]: ...
def run(name: str, stream: Stream | None, out: _Made, /, *arguments: Any) -> _Made:
    """Calls millrace_NAME and returns `out`. native/library.c lists the arguments of each."""

class ArrayBase:
    @property
    def device(self) -> Device: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def _buffer(self) -> Buffer: ...
    @property
    def _start(self) -> int:
        """The place of element [0, 0, ...] in the buffer, in bytes."""
    @property
    def _is_packed(self) -> bool:
        """Whether the elements are row-major, with no gaps."""
    def _view(
        self: _View,
        shape: Shape,
        strides: Sequence[int] | None = None,
        offset: int = 0,
        dtype: DTypeLike = None,
        /,
    ) -> _View:
        """Returns a view that starts `offset` bytes further on. With no strides it is packed."""
    def _as(self, kind: type[_Made], /) -> _Made:
        """Returns a view of the same elements, of another class."""
    def _reshaped(self: _View, shape: Sequence[int], /) -> _View | None:
        """Returns a view with a shape in which one length may be -1, or None if none exists."""
    def _sliced(self: _View, index: object, /) -> _View | None:
        """Returns the view for integers, slices, None and `...`, or None for any other index."""
    def _read(self, address: int, /) -> None:
        """Waits for the writers of a packed array, and copies its bytes to the host."""
    def _write(self, address: int, /) -> None:
        """Waits for the users of a packed array, and copies its bytes from the host."""
    def _wait(self, access: int, /) -> None:
        """Waits until the host may access the bytes from the lowest element to the highest."""
    def item(self) -> Any: ...
    def __getitem__(self: _View, index: object, /) -> _View: ...
    def __len__(self) -> int: ...
    def __float__(self) -> float: ...
    def __neg__(self) -> StandardArray: ...
    def __pos__(self) -> StandardArray: ...
    def __abs__(self) -> StandardArray: ...
    def __invert__(self) -> StandardArray: ...
    def __lt__(self, other: Any, /) -> StandardArray: ...
    def __le__(self, other: Any, /) -> StandardArray: ...
    def __gt__(self, other: Any, /) -> StandardArray: ...
    def __ge__(self, other: Any, /) -> StandardArray: ...
    def __add__(self, other: Any, /) -> StandardArray: ...
    def __radd__(self, other: Any, /) -> StandardArray: ...
    def __sub__(self, other: Any, /) -> StandardArray: ...
    def __rsub__(self, other: Any, /) -> StandardArray: ...
    def __mul__(self, other: Any, /) -> StandardArray: ...
    def __rmul__(self, other: Any, /) -> StandardArray: ...
    def __truediv__(self, other: Any, /) -> StandardArray: ...
    def __rtruediv__(self, other: Any, /) -> StandardArray: ...
    def __floordiv__(self, other: Any, /) -> StandardArray: ...
    def __rfloordiv__(self, other: Any, /) -> StandardArray: ...
    def __mod__(self, other: Any, /) -> StandardArray: ...
    def __rmod__(self, other: Any, /) -> StandardArray: ...
    def __pow__(self, other: Any, /) -> StandardArray: ...
    def __rpow__(self, other: Any, /) -> StandardArray: ...
    def __and__(self, other: Any, /) -> StandardArray: ...
    def __rand__(self, other: Any, /) -> StandardArray: ...
    def __or__(self, other: Any, /) -> StandardArray: ...
    def __ror__(self, other: Any, /) -> StandardArray: ...
    def __xor__(self, other: Any, /) -> StandardArray: ...
    def __rxor__(self, other: Any, /) -> StandardArray: ...
    def __lshift__(self, other: Any, /) -> StandardArray: ...
    def __rlshift__(self, other: Any, /) -> StandardArray: ...
    def __rshift__(self, other: Any, /) -> StandardArray: ...
    def __rrshift__(self, other: Any, /) -> StandardArray: ...

class OperationBase:
    def __call__(
        self,
        *operands: Any,
        out: Array | None = None,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
    ) -> StandardArray:
        """Queues the operation. One with several outputs returns them as a tuple."""

class KernelBase:
    _handle: int
    device: Device
    def launch(
        self, groups: Shape | None = None, /, stream: Stream | None = None, **arguments: Any
    ) -> None: ...
    def _set_parameters(
        self,
        group_size: tuple[int, ...],
        push_size: int,
        places: dict[str, int],
        parameters: list[tuple[bool, bool, int, int, int, set[np.dtype[Any]]]],
        /,
    ) -> None:
        """Describes the parameters for which a launch needs no Python; see native/kernel.c."""
    def _launch_packed(
        self, stream: int, grid: Sequence[int], args: bytes, push: bytes, /
    ) -> None: ...
