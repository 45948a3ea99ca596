"""A kernel's reflection as Python parameters, and how named values become a launch's bytes."""

from __future__ import annotations

import ctypes
import keyword
import struct
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _abi, _records
from ._array import Array
from ._calls import call, unsigned
from ._dtypes import DTYPES, NUMBERS, DType, bfloat16, is_struct, name_of
from ._errors import InvalidArgumentError, MisfitWarning, last_error, warn
from ._image import Image, SampledImage, Sampler
from ._printing import brief

ANY_ARRAY, IMAGE, SAMPLER = "any dtype", "an Image", "a Sampler"
UNBOUND = bytes(_abi.Arg())
# struct's codes by millrace_dtype. A bf16 is given as its bits.
CODES = "fdeHbBhHiIqQI"
# As `parameter` in native/kernel.c.
Parameter = tuple[bool, bool, int, int, int, set[DType]]


class Layout(NamedTuple):
    """A copy of a millrace_type. `parts` has each member's, or element's, name and offset."""

    kind: int
    dtype: int
    parts: list[tuple[str, int, Layout]]
    type: _records.Type


@dataclass
class Binding:
    names: list[str]
    wanted: str  # the name of a dtype, ANY_ARRAY, IMAGE or SAMPLER
    length: int
    used: bool
    resource: Any  # its millrace_resource
    checks_fit: bool  # until it has warned once
    structs: set[DType] = field(default_factory=set)  # those that are known to fit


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
    return Layout(found.kind, found.dtype, parts, found)


def dtypes_in(layout: Layout) -> Iterator[str]:
    if layout.kind in (_abi.TYPE_SCALAR, _abi.TYPE_POINTER):
        known = layout.kind == _abi.TYPE_SCALAR and DTYPES.get(layout.dtype, bfloat16) != bfloat16
        yield str(DTYPES[layout.dtype]) if known else ANY_ARRAY
    for _, _, part in layout.parts:
        yield from dtypes_in(part)


def has_pointer(layout: Layout) -> bool:
    return layout.kind == _abi.TYPE_POINTER or any(has_pointer(part[2]) for part in layout.parts)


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


def check_struct(name: str, binding: Binding, dtype: DType) -> None:
    blocks = binding.resource.blocks[: binding.resource.block_count]
    reasons = [_records.misfit(dtype, _records.type_at(block)) for block in blocks]
    if reasons and all(reasons):
        raise InvalidArgumentError(
            f'the dtype of "{name}" is not laid out as the shader\'s: {reasons[0]}; use '
            f'dtype_of("{name}")'
        )
    binding.structs.add(dtype)


def misfit(binding: Binding, array: Array) -> str | None:
    """Returns the reason why the kernel would misread a bound array, if it would."""
    data = _abi.sized(_abi.DataDesc, size=array.nbytes)
    if array.dtype in NUMBERS:
        data.shape, data.rank = (ctypes.c_uint64 * array.ndim)(*array.shape), array.ndim
        data.dtype = NUMBERS[array.dtype]
    status = _abi.functions["resource_check"](binding.resource, data)
    return str(last_error(status)) if status else None


class PushBlock:
    """A launch's push values, and the arrays whose addresses are among them."""

    def __init__(self, data: bytes) -> None:
        self.data = bytearray(data)
        self.addresses: list[tuple[int, Array]] = []  # each with its offset in the block
        self.tracked: list[bytes] = []

    def put(self, path: str, layout: Layout, offset: int, value: Any) -> None:
        if layout.kind == _abi.TYPE_SCALAR:
            self.put_number(path, layout.dtype, offset, value)
        elif layout.kind == _abi.TYPE_POINTER:
            self.put_address(path, offset, value)
        elif layout.kind == _abi.TYPE_STRUCT and isinstance(value, np.void | np.ndarray):
            self.put_record(path, layout, offset, value)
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

    def put_record(self, path: str, layout: Layout, offset: int, value: Any) -> None:
        """Takes the bytes of a record from dtype_of(), and the fields of any other by name."""
        if not value.dtype.names or value.size != 1:
            raise InvalidArgumentError(f'"{path}" must be a dict or one record')
        record, size = value.reshape(())[()], layout.type.size
        if value.dtype.fields == _records.dtype_of(layout.type).fields and not has_pointer(layout):
            self.data[offset : offset + size] = record.tobytes()[:size]
        else:
            fields = {python_name(name.encode()): record[name] for name in value.dtype.names}
            self.put(path, layout, offset, fields)

    def put_number(self, path: str, dtype: int, offset: int, value: Any) -> None:
        try:
            if isinstance(value, Array):  # which would be read back in silence
                raise TypeError
            number = (False, True).index(value) if dtype == _abi.BOOL32 else value
            struct.pack_into("=" + CODES[dtype], self.data, offset, number)
        except (struct.error, OverflowError, TypeError, ValueError):
            kind = "bool" if dtype == _abi.BOOL32 else np.dtype(CODES[dtype])
            raise InvalidArgumentError(f'"{path}" is {brief(value)}, which is no {kind}') from None

    def put_address(self, path: str, offset: int, value: Any) -> None:
        argument = _abi.Arg.from_buffer_copy(bind(path, ANY_ARRAY, value))
        argument.flags = _abi.ARG_TRACKED
        self.put_place(offset, argument.buffer, argument.offset)
        self.tracked.append(bytes(argument))
        self.addresses.append((offset, value))

    def put_place(self, offset: int, buffer: int, start: int) -> None:
        address = ctypes.c_uint64()
        call("buffer_address", buffer, address)
        struct.pack_into("=Q", self.data, offset, address.value + start)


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

    def declarations(self) -> Iterator[str]:
        """Yields each parameter's name, with the kind of value that it takes."""
        kinds = {ANY_ARRAY: "Array", IMAGE: "Image", SAMPLER: "Sampler"}
        for binding in self.bindings:
            kind = kinds.get(binding.wanted, f"{binding.wanted}[]")
            if binding.resource.type:
                block = _records.type_at(binding.resource.type)
                members = _records.members_of(block)
                kind = _records.type_name(members[0].type if len(members) == 1 else block)
            count = f"{binding.length} x " if binding.length != 1 else ""
            yield f"{binding.names[0]}: {count}{kind}"
        for name, _, layout in self.push:
            yield f"{name}: {_records.type_name(layout.type)}"

    def dtype_of(self, name: str, length: int | None) -> DType:
        block, members = None, [_records.Member(n, 0, layout.type) for n, _, layout in self.push]
        for binding in self.bindings:
            if name in binding.names:
                if not binding.resource.type:
                    raise InvalidArgumentError(f'{self.title}: "{name}" is no block of a buffer')
                block = _records.block_named(binding.resource, name.removesuffix("_"))
                members = _records.members_of(block)[-1:]
        if block is None:
            members = [member for member in members if member.name == name]
        if not members:
            raise self.mismatch(f'{self.title}: there is no parameter "{name}"')
        is_unsized = _records.is_unsized(members[0].type)
        if length is not None and not is_unsized:
            raise InvalidArgumentError(f'{self.title}: "{name}" has no runtime array for a length')
        if length is None and (is_unsized or python_name(members[0].name.encode()) == name):
            return _records.item_dtype(members[0])
        return _records.dtype_of(block, unsigned("length", length or 0, 31))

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

    def pack(self, arguments: Mapping[str, Any]) -> tuple[list[bytes], PushBlock]:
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
                if not isinstance(value, Array):
                    continue
                if is_struct(value.dtype) and value.dtype not in binding.structs:
                    check_struct(name, binding, value.dtype)
                if binding.checks_fit:
                    self.check_fit(name, binding, value)
        block = PushBlock(bytes(self.push_size))
        for name, offset, layout in self.push:
            block.put(name, layout, offset, arguments[name])
        return bound, block

    def check_fit(self, name: str, binding: Binding, array: Array) -> None:
        if reason := misfit(binding, array):
            given = f"a {name_of(array.dtype)} array of shape {array.shape}"
            warn(MisfitWarning(f'{self.title}: {given} does not fit "{name}": {reason}'))
            binding.checks_fit = False
            self.misfits += 1

    def plain_parameters(self) -> tuple[dict[str, int], list[Parameter]] | None:
        """Describes the parameters to the extension, if they are all single arrays and numbers."""
        numbers = {str(dtype): number for number, dtype in DTYPES.items()} | {ANY_ARRAY: -1}
        places: dict[str, int] = {}
        parameters: list[Parameter] = []
        for index, binding in enumerate(self.bindings):
            if binding.length != 1 or binding.wanted not in numbers:
                return None
            resource = ctypes.addressof(binding.resource) if binding.checks_fit else 0
            places.update(dict.fromkeys(binding.names, index))
            wanted = numbers[binding.wanted]
            parameters.append((True, binding.used, index, wanted, resource, binding.structs))
        for name, offset, layout in self.push:
            if layout.kind != _abi.TYPE_SCALAR or CODES[layout.dtype] not in "fdiIqQ":
                return None
            places[name] = len(parameters)
            parameters.append((False, True, offset, layout.dtype, 0, set()))
        if "threads" in places:
            places.setdefault("threads_", places["threads"])
        return places, parameters
