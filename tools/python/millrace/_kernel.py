"""Kernels. The extension launches with plain arrays and numbers; every other launch comes here."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _abi, _host, _native
from ._calls import create, encoded, unsigned
from ._errors import InvalidArgumentError
from ._owner import DeviceObject
from ._signature import Signature
from ._stream import Stream

if TYPE_CHECKING:
    from ._device import Device

Source = str | bytes | os.PathLike[str]


def grid_of(what: str, given: _host.Shape, per_group: tuple[int, ...]) -> list[int]:
    """Returns the three counts of workgroups that hold the given counts."""
    counts = _host.as_tuple(given)
    if not 1 <= len(counts) <= 3:
        raise InvalidArgumentError(f"{what} is {given}; give one, two or three counts")
    return [
        unsigned("a count of groups", -(-unsigned(f"a count of {what}", count) // size), 32)
        for count, size in zip((*counts, 1, 1), per_group, strict=False)
    ]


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


class Kernel(_native.KernelBase, DeviceObject):
    """A compiled shader or CUDA code, from Device.kernel()."""

    _destroy = "kernel_destroy"

    def __init__(self, device: Device, desc: Any, label: str | None) -> None:
        desc.label = encoded("the label", label)
        DeviceObject.__init__(self, device, create("kernel_create", device._handle, desc))
        self._signature = Signature(self._handle, f'kernel "{label}"' if label else "kernel")
        self._describe_parameters()

    def _describe_parameters(self) -> None:
        signature = self._signature
        if plain := signature.plain_parameters():
            self._set_parameters(signature.group_size, signature.push_size, *plain)

    @property
    def group_size(self) -> tuple[int, ...]:
        """The threads of a workgroup, in x, y and z."""
        return self._signature.group_size

    @property
    def parameters(self) -> tuple[str, ...]:
        """A name for each resource, and then each push value."""
        return tuple(self._signature.names)

    def _launch_checked(
        self, groups: _host.Shape | None = None, /, stream: Stream | None = None, **arguments: Any
    ) -> None:
        signature = self._signature
        if groups is not None:
            grid = grid_of("groups", groups, (1, 1, 1))
        elif "threads" in arguments:
            grid = grid_of("threads", arguments.pop("threads"), signature.group_size)
        else:
            raise TypeError("launch needs a count of workgroups first, or threads=")
        misfits = signature.misfits
        try:
            bound, push = signature.pack(arguments)
        except (InvalidArgumentError, TypeError) as error:
            raise type(error)(f"{signature.title}: {error}") from None
        if signature.misfits != misfits:
            self._describe_parameters()
        on = _native.queue(self.device, stream, arguments.values())
        self._launch_packed(on, grid, b"".join(bound), push)
