"""An array is a dtype and a shape over a stretch of a buffer, which its views share."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _abi, _host
from ._calls import call, create, encoded, unsigned, wait
from ._errors import InvalidArgumentError, UnsupportedError
from ._owner import Closable, DeviceObject
from ._stream import Stream, queue

if TYPE_CHECKING:
    from ._device import Device


class Buffer(DeviceObject):
    _destroy = "buffer_destroy"


class ExportedMemory(NamedTuple):
    """As millrace_buffer_export_info, with the offset and size of one array."""

    fd: int
    dedicated: bool
    allocation_size: int
    offset: int
    size: int


class Array(Closable):
    """Row-major elements on a device, from Device.array(), empty(), zeros() or full()."""

    def __init__(
        self, buffer: Buffer, start: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._buffer = buffer
        self._start = start  # in bytes
        self._shape = shape
        self._dtype = dtype
        self._operand = _abi.Array(
            buffer._handle, start // dtype.itemsize, _host.NUMBERS[dtype], len(shape), shape
        )
        # Its millrace_arg, under each kind of parameter that it has been found to suit.
        self._arguments: dict[str, bytes] = {}

    @property
    def device(self) -> Device:
        return self._buffer.device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    def numpy(self) -> NDArray[Any]:
        """Waits for the work that writes these elements, and returns a copy of them."""
        host = np.empty(self.shape, self.dtype)
        self._transfer("buffer_read", _abi.ACCESS_READ, host)
        return host

    def item(self) -> Any:
        """The same for a single element, as a Python number."""
        return self.numpy().item()

    def write(self, data: ArrayLike) -> None:
        """Waits for the work that uses these elements, and replaces them."""
        host = _host.packed_like(data, self.shape, self.dtype)
        self._transfer("buffer_write", _abi.ACCESS_WRITE, host)

    def _transfer(self, name: str, access: int, host: NDArray[Any]) -> None:
        wait("buffer_wait", self._buffer._handle, self._start, host.nbytes, access)
        call(name, self._buffer._handle, self._start, host.ctypes.data, host.nbytes)

    def export(self) -> ExportedMemory:
        """Returns a new descriptor of memory from Device.empty(exportable=True)."""
        info = _abi.sized(_abi.BufferExportInfo)
        call("buffer_export", self._buffer._handle, info)
        offset = info.offset + self._start
        return ExportedMemory(
            info.fd, bool(info.dedicated), info.allocation_size, offset, self.nbytes
        )

    def fill(self, value: float, *, stream: Stream | None = None) -> None:
        """Queues setting every element to `value`."""
        pattern = _host.packed_like(value, (), self.dtype).tobytes()
        on = queue(self.device, stream, [self])
        call("fill", on, self._buffer._handle, self._start, self.nbytes, pattern, len(pattern))

    def copy(self, *, out: Array | None = None, stream: Stream | None = None) -> Array:
        """Queues a copy on the device."""
        out = output(self, out, stream)
        if out.dtype != self.dtype:
            raise InvalidArgumentError(f"cannot copy {self.dtype} to {out.dtype}; use cast()")
        on = queue(self.device, stream, [self, out])
        source = self._buffer._handle, self._start
        call("copy", on, out._buffer._handle, out._start, *source, self.nbytes)
        return out

    def reshape(self, shape: _host.Shape, *more: int) -> Array:
        """Returns a view with another shape, in which one length may be -1."""
        stand_in = np.broadcast_to(np.uint8(0), self.size).reshape(_host.as_tuple(shape) + more)
        return Array(self._buffer, self._start, _host.device_shape(stand_in.shape), self.dtype)

    def view(self, dtype: DTypeLike) -> Array:
        """Returns the same bytes as another dtype. The last axis grows or shrinks to fit."""
        new = _host.device_dtype(dtype)
        *outer, last = self.shape or (1,)
        length, rest = divmod(last * self.dtype.itemsize, new.itemsize)
        if rest or self._start % new.itemsize or not np.dtype(dtype).isnative:
            raise InvalidArgumentError(f"{self!r} cannot be viewed as {np.dtype(dtype)}")
        shape = self.shape if length == last else (*outer, length)
        return Array(self._buffer, self._start, shape, new)

    def __getitem__(self, index: int | slice) -> Array:
        """Returns a view of one row, or of neighbouring rows."""
        if isinstance(index, tuple | bool) or getattr(index, "step", None) not in (None, 1):
            raise UnsupportedError(
                f"the index {index} is not an integer or a slice of step 1 on the first axis"
            )
        shape = self.shape[1:]
        row_size = math.prod(shape) * self.dtype.itemsize
        if isinstance(index, slice):
            rows = range(len(self))[index]
            first, shape = rows.start, (len(rows), *shape)
        else:
            first = range(len(self))[operator.index(index)]
        return Array(self._buffer, self._start + first * row_size, shape, self.dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.numpy())

    # Python's own answer, by identity, would make `sum(x) == 0` always false.
    def __eq__(self, other: object) -> Any:
        return self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other

    __hash__ = object.__hash__

    def __contains__(self, value: object) -> bool:
        return value in self.numpy()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError("NumPy cannot have a device's array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"millrace.Array(shape={self.shape}, dtype={self.dtype})"

    def close(self) -> None:
        """Frees the memory, for all views of it, without waiting: queued work still runs."""
        self._buffer.close()


def allocate(
    device: Device,
    shape: _host.Shape,
    dtype: DTypeLike,
    stream: Stream | None = None,
    label: str | None = None,
    data: NDArray[Any] | None = None,
    exportable: bool = False,
) -> Array:
    shape, native = _host.device_shape(shape), _host.device_dtype(dtype)
    desc = _abi.sized(
        _abi.BufferDesc,
        flags=_abi.BUFFER_EXPORTABLE if exportable else 0,
        label=encoded("the label", label),
        size=unsigned(f"the size of shape {shape}", math.prod(shape) * native.itemsize),
    )
    if data is None:
        # Taking memory is no work, so a recording loses nothing if this names no stream.
        desc.stream = device._default_stream if stream is None else queue(device, stream)
    else:
        desc.data = data.ctypes.data
    return Array(Buffer(device, create("buffer_create", device._handle, desc)), 0, shape, native)


def require_arrays(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, Array):
            raise TypeError(
                f"{name} must be a millrace Array, not {type(value).__name__}; use Device.array()"
            )


def output(
    like: Array,
    out: Array | None,
    stream: Stream | None,
    shape: tuple[int, ...] | None = None,
    dtype: DTypeLike = None,
) -> Array:
    """Returns `out`, or a new array with the shape and dtype of `like` unless those are given."""
    require_arrays(x=like)
    shape = like.shape if shape is None else shape
    if out is None:
        return allocate(like.device, shape, like.dtype if dtype is None else dtype, stream)
    require_arrays(out=out)
    if out.shape != shape:
        raise InvalidArgumentError(f"out has shape {out.shape}; the result has shape {shape}")
    return out
