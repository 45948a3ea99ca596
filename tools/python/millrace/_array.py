"""An array is a dtype, a shape and strides over a buffer, which its views share.

The extension has the members, the operators and basic indexing. The rest is here.
"""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _abi, _host, _mapping, _native, _printing
from ._calls import call, choice, create, encoded, unsigned
from ._dtypes import bfloat16, device_dtype, is_struct, name_of
from ._errors import InvalidArgumentError
from ._operation import Deferred, Operation, check_storable
from ._owner import Closable
from ._stream import Stream

if TYPE_CHECKING:
    from ._device import Device
    from ._standard_array import StandardArray

Self = TypeVar("Self", bound="Array")


@functools.cache
def module(name: str) -> ModuleType:
    """Imports a module that is built on arrays, for a method that is written there."""
    return importlib.import_module(name, __package__)


def as_words(*arrays: Self, widest: int = 4) -> list[Self]:
    """Views arrays of one dtype as unsigned integers, with a last axis if one is not enough."""
    whole = arrays[0].dtype.itemsize
    size = math.gcd(widest, whole, *(place for x in arrays for place in (x._start, *x.strides)))
    length, stride = ((whole // size,), (size,)) if size < whole else ((), ())
    return [x._view(x.shape + length, x.strides + stride, 0, f"u{size}") for x in arrays]


class ExportedMemory(NamedTuple):
    """As millrace_buffer_export_info, with the offset and size of one array."""

    fd: int
    dedicated: bool
    allocation_size: int
    offset: int
    size: int


class Array(_native.ArrayBase, Closable):
    """Elements on a device, from Device.array(), empty(), zeros() or full().

    It answers `==` and `!=` with a NumPy array, and NumPy's functions take it by copying it.
    """

    def numpy(self) -> NDArray[Any]:
        """Waits for the work that writes these elements, and returns a copy of them."""
        host = self._to_host()
        return _host.from_bfloat16(host) if self.dtype == bfloat16 else host

    def _to_host(self) -> NDArray[Any]:
        source = self if self._is_packed else self.copy(stream=self.device.default_stream)
        host = np.empty(self.shape, self.dtype)
        source._read(host.ctypes.data)
        return host

    def write(self, data: ArrayLike) -> None:
        """Waits for the work that uses these elements, and replaces them."""
        host = _host.packed_like(data, self.shape, self.dtype)
        if self._is_packed:
            self._write(host.ctypes.data)
        else:
            self._wait(_abi.ACCESS_WRITE)
            self._assign(self.device.array(host), self.device.default_stream)
            self._wait(_abi.ACCESS_READ)

    def mapped(self, access: Literal["read", "write", "read-write"] = "read-write") -> NDArray[Any]:
        """Waits until the host may have that access, and returns a view of the very same bytes.

        The array is in upload or readback memory. Call this again after each use on the device.
        """
        return _mapping.mapped(self, access)

    def export(self) -> ExportedMemory:
        """Returns a new descriptor of memory from Device.empty(exportable=True)."""
        self._require_packed("the exported array")
        info = _abi.sized(_abi.BufferExportInfo)
        call("buffer_export", self._buffer._handle, info)
        offset = info.offset + self._start
        return ExportedMemory(
            info.fd, bool(info.dedicated), info.allocation_size, offset, self.nbytes
        )

    def _require_packed(self, what: str) -> None:
        if not self._is_packed:
            raise InvalidArgumentError(
                f"{what} has shape {self.shape} and strides {self.strides}, but must be row-major "
                "with no gaps; use copy()"
            )

    def fill(self, value: complex | Array, *, stream: Stream | None = None) -> None:
        """Queues setting every element to `value`."""
        if isinstance(value, Array) and (value.device, value.dtype, value.ndim) == (
            self.device,
            self.dtype,
            0,
        ):
            return self._assign(value, stream)
        pattern = _host.packed_like(value, (), self.dtype).tobytes()
        if self._is_packed:
            _native.run("fill", stream, self, pattern)
        else:
            element = _native.empty(Array, self.device, (), self.dtype, stream)
            self._assign(_native.run("fill", stream, element, pattern), stream)

    def _assign(self, x: Array, stream: Stream | None = None) -> None:
        """Queues a copy of x, which broadcasts, is converted, and may overlap these elements."""
        if self.dtype.kind != "V" or not (is_struct(self.dtype) or is_struct(x.dtype)):
            _native.run("assign", stream, self, x)
        elif self.dtype != x.dtype:
            raise TypeError(f"cannot convert {name_of(x.dtype)} to {name_of(self.dtype)}")
        else:
            _native.run("assign", stream, *as_words(self, x))

    def copy(self: Self, *, out: Self | None = None, stream: Stream | None = None) -> Self:
        """Queues a copy on the device. A new one is row-major."""
        out = output(self, out, stream)
        if out.dtype != self.dtype:
            raise InvalidArgumentError(
                f"cannot copy {name_of(self.dtype)} to {name_of(out.dtype)}; use cast()"
            )
        if self._is_packed and out._is_packed:
            _native.run("copy", stream, out, self)
        else:
            out._assign(self, stream)
        return out

    def reshape(self: Self, shape: _host.Shape, *more: int) -> Self:
        """Returns a view with another shape, in which one length may be -1, or else a copy."""
        lengths = _host.as_tuple(shape) + more
        view = self._reshaped(lengths)
        return self.copy().reshape(lengths) if view is None else view

    def view(self: Self, dtype: DTypeLike) -> Self:
        """Returns the same bytes as another dtype. The last axis grows or shrinks to fit."""
        new, size = device_dtype(dtype), self.dtype.itemsize
        *outer, last = self.shape or (1,)
        *steps, step = self.strides or (size,)
        length, rest = divmod(last * size, new.itemsize)
        has_gaps = new.itemsize != size and last > 1 and step != size
        is_native = new == bfloat16 or new == np.dtype(dtype)
        places = math.gcd(self._start, *steps)
        if rest or has_gaps or not is_native or (places % new.itemsize and not is_struct(new)):
            name = name_of(new) if is_native else np.dtype(dtype)
            raise InvalidArgumentError(f"{self._describe()} cannot be viewed as {name}")
        if new.itemsize == size:
            return self._view(self.shape, self.strides, 0, new)
        return self._view((*outer, length), (*steps, new.itemsize), 0, new)

    @property
    def T(self: Self) -> Self:
        """The view with the axes reversed."""
        return self._view(self.shape[::-1], self.strides[::-1])

    @property
    def mT(self: Self) -> Self:
        """The view with the last two axes exchanged."""
        shape, strides = self.shape, self.strides
        if len(shape) < 2:
            raise InvalidArgumentError(f"shape {shape} has no two axes to exchange")
        return self._view(shape[:-2] + shape[:-3:-1], strides[:-2] + strides[:-3:-1])

    def _index(self, index: object) -> Array:
        """The extension calls this for an index that is not basic."""
        return module(".array_api._indexing").get_item(self, index)  # type: ignore[no-any-return]

    def __setitem__(self, index: object, value: Any) -> None:
        module(".array_api._indexing").set_item(self, index, value)

    def __iter__(self: Self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def _combine(self, operation: Operation, a: object, b: object, out: Array | None) -> Any:
        """The extension calls this for an operator whose other operand it does not know."""
        if isinstance(a, Deferred) or isinstance(b, Deferred):
            return operation(a, b, out=out)
        return NotImplemented

    def __matmul__(self, other: Array) -> StandardArray:
        if not isinstance(other, Array):
            return NotImplemented
        return module(".array_api").matmul(self, other)  # type: ignore[no-any-return]

    def __imatmul__(self: Self, other: Array) -> Self:
        if not isinstance(other, Array):
            return NotImplemented
        product = self @ other
        if product.shape != self.shape:
            raise InvalidArgumentError(
                f"a product of shape {product.shape} cannot replace {self.shape}"
            )
        check_storable(product.dtype, self.dtype)
        self._assign(product)
        return self

    def __bool__(self) -> bool:
        return bool(self.item() if self.size == 1 else self.numpy())

    def __int__(self) -> int:
        return int(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    # Python's own answer, by identity, would make `sum(x) == 0` always false.
    def __eq__(self, other: object) -> Any:
        return NotImplemented if isinstance(other, Deferred) else self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return NotImplemented if isinstance(other, Deferred) else self.numpy() != other

    __hash__ = object.__hash__

    def __contains__(self, value: object) -> bool:
        return value in self.numpy()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError("NumPy cannot have a device's array without a copy")
        return np.asarray(self.numpy(), dtype)

    def _describe(self) -> str:
        return f"millrace.Array(shape={self.shape}, dtype={name_of(self.dtype)})"

    def __repr__(self) -> str:
        return _printing.to_repr(self)

    def __str__(self) -> str:
        return _printing.to_str(self)

    def __format__(self, spec: str) -> str:
        return _printing.formatted(self, spec)

    def __dlpack__(
        self,
        /,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return module("._exchange").to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return module("._exchange").HOST  # type: ignore[no-any-return]

    def __reduce__(self) -> Any:
        return module("._exchange").pickled(self)

    def __copy__(self: Self) -> Self:
        return self.copy()

    def __deepcopy__(self: Self, memo: object) -> Self:
        return self.copy()

    def close(self) -> None:
        """Frees the memory, for all views of it, without waiting: queued work still runs."""
        self._buffer.close()


def allocate(
    device: Device,
    shape: _host.Shape,
    dtype: DTypeLike,
    label: str | None = None,
    data: NDArray[Any] | None = None,
    exportable: bool = False,
    memory: str = "device",
) -> Array:
    shape, native = _host.device_shape(shape), device_dtype(dtype)
    desc = _abi.sized(
        _abi.BufferDesc,
        flags=_abi.BUFFER_EXPORTABLE if exportable else 0,
        label=encoded("the label", label),
        memory=choice("memory", memory, _mapping.MEMORY_KINDS),
        size=unsigned(f"the size of shape {shape}", math.prod(shape) * native.itemsize),
    )
    if data is None:
        desc.stream = device._default_stream
    else:
        desc.data = data.ctypes.data
    kind = _native.Buffer if memory == "device" else _mapping.MappableBuffer
    buffer = kind(device, create("buffer_create", device._handle, desc))
    return _native.wrap(Array, buffer, shape, native)


def require_arrays(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, Array):
            raise TypeError(
                f"{name} must be a millrace Array, not {type(value).__name__}; use Device.array()"
            )


def output(
    like: Self,
    out: Self | None,
    stream: Stream | None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike = None,
) -> Self:
    """Returns `out`, or a new array with the shape and dtype of `like` unless those are given."""
    if not isinstance(like, Array):
        require_arrays(x=like)
    shape = like.shape if shape is None else shape
    if out is None:
        dtype = like.dtype if dtype is None else dtype
        return _native.empty(type(like), like.device, shape, dtype, stream)
    require_arrays(out=out)
    if out.shape != shape:
        raise InvalidArgumentError(f"out has shape {out.shape}; the result has shape {shape}")
    return out
