"""Kernels. A launch that is spelled like the one before reuses its checks and its bytes.

Those bytes are immutable, so threads can launch one kernel while the GIL is released.
"""

from __future__ import annotations

import ctypes
import functools
import os
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _abi, _host
from ._abi import bare_launch
from ._calls import create, encoded, unsigned
from ._errors import InvalidArgumentError, last_error
from ._owner import DeviceObject
from ._signature import Signature
from ._stream import RECORDINGS, Stream, queue

if TYPE_CHECKING:
    from ._device import Device

Source = str | bytes | os.PathLike[str]


class Shortcut(NamedTuple):
    """How to pack arguments that are all arrays and numbers."""

    name_count: int
    arrays: list[tuple[str, str]]  # each one's name, and its binding's key
    numbers: list[str]
    pack: Callable[..., bytes]
    arg_count: ctypes.c_size_t


NO_SHORTCUT = Shortcut(-1, [], [], bytes, ctypes.c_size_t())


@functools.lru_cache(maxsize=1024, typed=True)
def grid_of(groups: int | tuple[int, ...]) -> Any:
    counts = _host.as_tuple(groups)
    if not 1 <= len(counts) <= 3:
        raise InvalidArgumentError(f"groups is {groups}; give one, two or three counts")
    return _abi.Grid(*(unsigned("a count of groups", count, 32) for count in (*counts, 1, 1)[:3]))


def constant(key: str | int, value: float) -> Any:
    made = _abi.Constant(value=value)
    if isinstance(key, str):
        made.name = encoded("a constant's name", key)
    else:
        made.id = unsigned("a constant's id", key, 32)
    if hasattr(value, "__index__") and made.value != int(value):
        raise InvalidArgumentError(f"constant {key} is {value}, which a double cannot carry")
    return made


def describe(
    source: Source | None,
    defines: Mapping[str, object],
    constants: Mapping[Any, float],
    include_folders: Sequence[str | os.PathLike[str]],
) -> Any:
    """Returns a millrace_kernel_desc, which keeps all that it points to."""
    desc = _abi.sized(_abi.KernelDesc)
    if isinstance(source, str):
        desc.glsl = encoded("the GLSL", source)
    elif isinstance(source, bytes):
        desc.spirv, desc.spirv_size = source, len(source)
    elif source is not None:
        desc.file = encoded("the path", os.fspath(source))
    macros = []
    for name, value in defines.items():
        is_truth = isinstance(value, bool | np.bool_)
        text = str(value).lower() if is_truth else str("" if value is None else value)
        macros.append(_abi.Define(encoded("a define's name", name), encoded("a define", text)))
    desc.defines, desc.define_count = (_abi.Define * len(macros))(*macros), len(macros)
    values = [constant(key, value) for key, value in constants.items()]
    desc.constants, desc.constant_count = (_abi.Constant * len(values))(*values), len(values)
    if isinstance(include_folders, str):
        raise TypeError("include_folders must be a list of folders, not one string")
    folders = [encoded("a folder", os.fspath(folder)) for folder in include_folders]
    desc.include_folders = (ctypes.c_char_p * len(folders))(*folders)
    desc.include_folder_count = len(folders)
    return desc


class Kernel(DeviceObject):
    """A compiled shader or CUDA code, from Device.kernel()."""

    _destroy = "kernel_destroy"

    def __init__(self, device: Device, desc: Any, label: str | None) -> None:
        desc.label = encoded("the label", label)
        super().__init__(device, create("kernel_create", device._handle, desc))
        self._signature = Signature(self._handle, f'kernel "{label}"' if label else "kernel")
        self._push_size = ctypes.c_size_t(self._signature.push_size)
        self._plain_push = self._signature.plain_push()
        self._shortcut = tuple[Any, ...](NO_SHORTCUT)

    @property
    def group_size(self) -> tuple[int, ...]:
        """The threads of a workgroup, in x, y and z."""
        return self._signature.group_size

    @property
    def parameters(self) -> tuple[str, ...]:
        """A name for each resource, and then each push value."""
        return tuple(self._signature.names)

    def launch(
        self, groups: _host.Shape, /, stream: Stream | None = None, **arguments: Any
    ) -> None:
        """Queues `groups` workgroups, with resources and push values by name."""
        name_count, arrays, numbers, pack, arg_count = self._shortcut
        try:
            bound = b""
            for name, key in arrays:
                bound += arguments[name]._arguments[key]
            values = []
            for name in numbers:
                values.append(arguments[name])
            push = pack(*values)
            grid = grid_of(groups)  # type: ignore[arg-type]  # unhashable: the slow way
        except (LookupError, AttributeError, TypeError, OverflowError, struct.error):
            name_count = -1
        if name_count != len(arguments):
            grid = grid_of(_host.as_tuple(groups))
            bound, arg_count, push = self._check(arguments)
        if stream is None and not RECORDINGS:
            on = self.device._default_stream
        else:
            on = queue(self.device, stream, arguments.values())
        if status := bare_launch(on, self._handle, grid, bound, arg_count, push, self._push_size):
            raise last_error(status)

    def _check(self, arguments: dict[str, Any]) -> tuple[bytes, ctypes.c_size_t, bytes]:
        signature = self._signature
        try:
            bound, push = signature.pack(arguments)
        except (InvalidArgumentError, TypeError) as error:
            raise type(error)(f"{signature.title}: {error}") from None
        arg_count = ctypes.c_size_t(len(bound))
        if self._plain_push and len(bound) == len(signature.bindings):
            names = zip(signature.spelling(arguments), signature.bindings, strict=True)
            arrays = [(name, binding.key) for name, binding in names if name]
            if len(arrays) == len(bound):
                numbers = [name for name, _, _ in signature.push]
                pack = self._plain_push.pack
                self._shortcut = tuple(Shortcut(len(arguments), arrays, numbers, pack, arg_count))
        return b"".join(bound), arg_count, push
