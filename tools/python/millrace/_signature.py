"""A kernel's reflection as Python parameters, and how named values become a launch's bytes."""

from __future__ import annotations

import ctypes
import keyword
import struct
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _abi
from ._array import Array
from ._calls import call
from ._dtypes import DTYPES, NUMBERS, bfloat16, is_struct, name_of
from ._errors import InvalidArgumentError, MisfitWarning, last_error, warn
from ._image import Image, SampledImage, Sampler

ANY_ARRAY, IMAGE, SAMPLER = "any dtype", "an Image", "a Sampler"
UNBOUND = bytes(_abi.Arg())
# struct's codes by millrace_dtype. A bf16 is given as its bits.
CODES = "fdeHbBhHiIqQI"


class Layout(NamedTuple):
    """A copy of a millrace_type. `parts` has each member's, or element's, name and offset."""

    kind: int
    dtype: int
    parts: list[tuple[str, int, Layout]]


@dataclass
class Binding:
    names: list[str]
    wanted: str  # the name of a dtype, ANY_ARRAY, IMAGE or SAMPLER
    length: int
    used: bool
    resource: Any  # its millrace_resource
    checks_fit: bool  # until it has warned once


def python_name(name: bytes) -> str:
    text = name.decode(errors="replace")
    return f"{text}_" if keyword.iskeyword(text) or text == "stream" else text


def read_layout(address: int, every_element: bool) -> Layout:
    found = _abi.Type.from_address(address)
    parts = []
    if found.kind == _abi.TYPE_STRUCT:
        for index in range(found.member_count):
            member = found.members[index].contents
            name = python_name(member.name) or f"member{index}"
            parts.append((name, member.offset, read_layout(member.type, every_element)))
    elif found.kind not in (_abi.TYPE_SCALAR, _abi.TYPE_POINTER):
        element = read_layout(found.element, every_element)
        count = found.count if every_element else 1
        parts = [(f"[{index}]", index * found.stride, element) for index in range(count)]
    return Layout(found.kind, found.dtype, parts)


def dtypes_in(layout: Layout) -> Iterator[str]:
    if layout.kind in (_abi.TYPE_SCALAR, _abi.TYPE_POINTER):
        known = layout.kind == _abi.TYPE_SCALAR and DTYPES.get(layout.dtype, bfloat16) != bfloat16
        yield str(DTYPES[layout.dtype]) if known else ANY_ARRAY
    for _, _, part in layout.parts:
        yield from dtypes_in(part)


def read_binding(resource: Any) -> Binding:
    names = [python_name(name) for name in resource.names[: resource.name_count]]
    if resource.kind > _abi.RESOURCE_UNIFORM_TEXEL_BUFFER:
        wanted = SAMPLER if resource.kind == _abi.RESOURCE_SAMPLER else IMAGE
    else:
        dtypes = set(dtypes_in(read_layout(resource.type, False))) if resource.type else set()
        wanted = dtypes.pop() if len(dtypes) == 1 else ANY_ARRAY
    names.append(f"set{resource.set}_binding{resource.binding}")
    checks_fit = resource.block_count > 0
    return Binding(names, wanted, resource.count, bool(resource.access), resource, checks_fit)


def bind(name: str, wanted: str, value: object) -> bytes:
    """Returns the millrace_arg for a value."""
    if wanted == SAMPLER and isinstance(value, Sampler):
        return bytes(_abi.Arg(sampler=value._handle))
    if wanted == IMAGE and isinstance(value, Image):
        return bytes(_abi.Arg(image=value._handle))
    if wanted == IMAGE and isinstance(value, SampledImage):
        return bytes(_abi.Arg(image=value.image._handle, sampler=value.sampler._handle))
    if wanted in (IMAGE, SAMPLER):
        raise TypeError(f'"{name}" must be {wanted}, not {type(value).__name__}')
    if not isinstance(value, Array):
        raise TypeError(
            f'"{name}" must be an Array, from Device.array(), not {type(value).__name__}'
        )
    if wanted not in (ANY_ARRAY, str(value.dtype)) and not is_struct(value.dtype):
        raise InvalidArgumentError(
            f'"{name}" is {name_of(value.dtype)}, but the shader declares {wanted}; use cast() or '
            "view()"
        )
    value._require_packed(f'"{name}"')
    return bytes(_abi.Arg(value._buffer._handle, value._start, value.nbytes))


def misfit(binding: Binding, array: Array) -> str | None:
    """Returns the reason why the kernel would misread a bound array, if it would."""
    data = _abi.sized(_abi.DataDesc, size=array.nbytes)
    if array.dtype in NUMBERS:
        data.shape, data.rank = (_abi.u64 * array.ndim)(*array.shape), array.ndim
        data.dtype = NUMBERS[array.dtype]
    status = _abi.functions["resource_check"](binding.resource, data)
    return str(last_error(status)) if status else None


class PushBlock:
    """A launch's push values, and the arrays whose addresses are among them."""

    def __init__(self, size: int) -> None:
        self.data = bytearray(size)
        self.tracked: list[bytes] = []

    def put(self, path: str, layout: Layout, offset: int, value: Any) -> None:
        if layout.kind == _abi.TYPE_SCALAR:
            self.put_number(path, layout.dtype, offset, value)
        elif layout.kind == _abi.TYPE_POINTER:
            self.put_address(path, offset, value)
        elif layout.kind == _abi.TYPE_STRUCT:
            names = [name for name, _, _ in layout.parts]
            if not isinstance(value, Mapping) or set(value) != set(names):
                raise InvalidArgumentError(f'"{path}" must be a dict of {", ".join(names)}')
            for name, start, part in layout.parts:
                self.put(f"{path}.{name}", part, offset + start, value[name])
        else:
            is_list = hasattr(value, "__len__") and not isinstance(value, Mapping | set)
            if not is_list or len(value) != len(layout.parts):
                raise InvalidArgumentError(f'"{path}" must be {len(layout.parts)} values')
            for (index, start, part), element in zip(layout.parts, value, strict=True):
                self.put(path + index, part, offset + start, element)

    def put_number(self, path: str, dtype: int, offset: int, value: Any) -> None:
        try:
            if isinstance(value, Array):  # which would be read back in silence
                raise TypeError
            number = (False, True).index(value) if dtype == _abi.BOOL32 else value
            struct.pack_into("=" + CODES[dtype], self.data, offset, number)
        except (struct.error, OverflowError, TypeError, ValueError):
            kind = "bool" if dtype == _abi.BOOL32 else np.dtype(CODES[dtype])
            raise InvalidArgumentError(f'"{path}" is {value!r}, which is no {kind}') from None

    def put_address(self, path: str, offset: int, value: Any) -> None:
        argument = _abi.Arg.from_buffer_copy(bind(path, ANY_ARRAY, value))
        argument.flags = _abi.ARG_TRACKED
        address = ctypes.c_uint64()
        call("buffer_address", argument.buffer, address)
        struct.pack_into("=Q", self.data, offset, address.value + argument.offset)
        self.tracked.append(bytes(argument))


class Signature:
    def __init__(self, kernel: int, title: str) -> None:
        pointer = ctypes.POINTER(_abi.Reflection)()
        call("kernel_reflect", kernel, pointer)
        # The bindings point into the reflection, and an exit handler may still launch.
        weakref.finalize(self, _abi.functions["reflection_free"], pointer).atexit = False
        found = pointer.contents
        resources = found.resources[: found.resource_count]
        self.title = title
        self.misfits = 0  # how many bindings have warned
        self.bindings = [read_binding(resource.contents) for resource in resources]
        self.push = read_layout(found.push, True).parts if found.push else []
        self.push_size: int = found.push_size
        self.group_size: tuple[int, ...] = tuple(found.group_size)
        # A name that two things share goes to a push value, or else to neither.
        push_names = [name for name, _, _ in self.push]
        taken = push_names + [name for binding in self.bindings for name in set(binding.names)]
        for binding in self.bindings:
            binding.names[:] = [name for name in binding.names if taken.count(name) == 1]
        self.names = [binding.names[0] for binding in self.bindings] + push_names
        self.known = {name for binding in self.bindings for name in binding.names}.union(self.names)

    def mismatch(self, fault: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"{fault}; it takes {', '.join(self.names) or 'nothing'}")

    def spelling(self, arguments: Mapping[str, object]) -> list[str | None]:
        """Returns the name that `arguments` has for each binding. An unused one may have none."""
        for name in arguments:
            if name not in self.known:
                raise self.mismatch(f'there is no parameter "{name}"')
        for name, _, _ in self.push:
            if name not in arguments:
                raise self.mismatch(f'"{name}" is missing')
        chosen = []
        for binding in self.bindings:
            given = [name for name in binding.names if name in arguments]
            if len(set(given)) > 1:
                raise self.mismatch(f"{' and '.join(given)} are one parameter")
            if not given and binding.used:
                raise self.mismatch(f'"{binding.names[0]}" is missing')
            chosen.append(given[0] if given else None)
        return chosen

    def pack(self, arguments: Mapping[str, Any]) -> tuple[list[bytes], bytes]:
        """Checks everything, and returns each millrace_arg and the push block."""
        # With no count of workgroups, `threads` is the launch's own word.
        if "threads_" in arguments and "threads" not in arguments and "threads_" not in self.known:
            arguments = {"threads" if k == "threads_" else k: v for k, v in arguments.items()}
        bound = []
        for binding, name in zip(self.bindings, self.spelling(arguments), strict=True):
            if name is None:
                bound += [UNBOUND] * binding.length
                continue
            values = (
                arguments[name] if type(arguments[name]) in (list, tuple) else [arguments[name]]
            )
            bound += [bind(name, binding.wanted, value) for value in values]
            if len(values) != binding.length:
                raise InvalidArgumentError(f'"{name}" needs {binding.length}, not {len(values)}')
            for value in values:
                if isinstance(value, Array) and binding.checks_fit:
                    self.check_fit(name, binding, value)
        block = PushBlock(self.push_size)
        for name, offset, layout in self.push:
            block.put(name, layout, offset, arguments[name])
        return bound + block.tracked, bytes(block.data)

    def check_fit(self, name: str, binding: Binding, array: Array) -> None:
        if reason := misfit(binding, array):
            given = f"a {name_of(array.dtype)} array of shape {array.shape}"
            warn(MisfitWarning(f'{self.title}: {given} does not fit "{name}": {reason}'))
            binding.checks_fit = False
            self.misfits += 1

    def plain_parameters(
        self,
    ) -> tuple[dict[str, int], list[tuple[bool, bool, int, int, int]]] | None:
        """Describes the parameters to the extension, if they are all single arrays and numbers."""
        numbers = {str(dtype): number for number, dtype in DTYPES.items()} | {ANY_ARRAY: -1}
        places, parameters = {}, []
        for index, binding in enumerate(self.bindings):
            if binding.length != 1 or binding.wanted not in numbers:
                return None
            resource = ctypes.addressof(binding.resource) if binding.checks_fit else 0
            places.update(dict.fromkeys(binding.names, index))
            parameters.append((True, binding.used, index, numbers[binding.wanted], resource, set()))
        for name, offset, layout in self.push:
            if layout.kind != _abi.TYPE_SCALAR or CODES[layout.dtype] not in "fdiIqQ":
                return None
            places[name] = len(parameters)
            parameters.append((False, True, offset, layout.dtype, 0, set()))
        if "threads" in places:
            places.setdefault("threads_", places["threads"])
        return places, parameters
