"""Makes NumPy dtypes from a kernel's reflection, and tells whether a structured dtype fits a block.

A `Type` here is a millrace_type, which lasts as long as its kernel's signature.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _abi
from ._dtypes import DTYPES, DType, is_struct, name_of, real_of

Type = Any
# An array's elements are all alike, so only those in this many bytes, and its last, are compared.
COMPARED_BYTES = 1024


class Member(NamedTuple):
    name: str
    offset: int
    type: Type


def type_at(address: int) -> Type:
    return _abi.Type.from_address(address)


def members_of(struct: Type) -> list[Member]:
    found = (each.contents for each in struct.members[: struct.member_count])
    return [
        Member(each.name.decode(errors="replace") or f"member{i}", each.offset, type_at(each.type))
        for i, each in enumerate(found)
    ]


def is_unsized(found: Type) -> bool:
    return bool(found.kind == _abi.TYPE_ARRAY and found.count == 0)


def block_named(resource: Any, name: str) -> Type:
    """Of the blocks on one binding, returns the one with that name or member, or else the first."""
    for block in map(type_at, resource.blocks[: resource.block_count]):
        if name in (block.name.decode(errors="replace"), *(m.name for m in members_of(block))):
            return block
    return type_at(resource.type)


def type_name(found: Type) -> str:
    """Returns a type as a repr shows it."""
    lengths = ""
    while found.kind in (_abi.TYPE_VECTOR, _abi.TYPE_MATRIX, _abi.TYPE_ARRAY):
        lengths, found = f"{lengths}[{found.count or ''}]", type_at(found.element)
    if found.kind == _abi.TYPE_SCALAR:
        return ("bool" if found.dtype == _abi.BOOL32 else name_of(dtype_of(found))) + lengths
    name = found.name.decode(errors="replace") or "struct"
    return (name if found.kind == _abi.TYPE_STRUCT else "Array") + lengths


# ---- Dtypes from types ----


def struct_of(fields: list[tuple[str, int, DType]], least_size: int = 0) -> DType:
    names, offsets, formats = ([field[i] for field in fields] for i in range(3))
    size = max([least_size, *(offset + dtype.itemsize for _, offset, dtype in fields)])
    spec: Any = {"names": names, "formats": formats, "offsets": offsets, "itemsize": size}
    return np.dtype(spec)


def fields_of(dtype: DType) -> list[tuple[str, int, DType]]:
    fields: Any = dtype.fields
    return [(name, fields[name][1], fields[name][0]) for name in dtype.names or ()]


def repeated(element: DType, count: int, stride: int) -> DType:
    """Returns a sub-array. Its elements get more bytes, or more numbers, to fill the stride."""
    base, shape = element.base, element.shape
    if element.itemsize < stride and is_struct(element):
        base = struct_of(fields_of(element), stride)
    elif element.itemsize < stride:
        rows, *rest = shape or (1,)
        row_count, spare = divmod(stride, element.itemsize // rows)
        padded = struct_of([("value", 0, element)], stride)
        base, shape = (padded, ()) if spare else (base, (row_count, *rest))
    return np.dtype((base, (count, *shape)))


def dtype_of(found: Type, length: int = 0) -> DType:
    """Returns the dtype of a type, in which a runtime array has `length` elements."""
    if found.kind == _abi.TYPE_POINTER:
        return np.dtype(np.uint64)
    if found.kind == _abi.TYPE_SCALAR:
        return np.dtype(np.uint32) if found.dtype == _abi.BOOL32 else DTYPES[found.dtype]
    if found.kind == _abi.TYPE_STRUCT:
        return struct_of([(m.name, m.offset, dtype_of(m.type, length)) for m in members_of(found)])
    element = type_at(found.element)
    if found.kind == _abi.TYPE_MATRIX and element.stride > found.stride:
        # A sub-array has no strides of its own, so a row-major matrix appears as its rows.
        row = repeated(dtype_of(type_at(element.element)), found.count, found.stride)
        return repeated(row, element.count, element.stride)
    return repeated(dtype_of(element), found.count or length, found.stride)


def item_dtype(member: Member) -> DType:
    """Returns the dtype of a member or, if it is an array, that of one element with its padding."""
    is_array = member.type.kind == _abi.TYPE_ARRAY
    item = dtype_of(type_at(member.type.element) if is_array else member.type)
    size = member.type.stride if is_array else item.itemsize
    if is_struct(item):
        return struct_of(fields_of(item), size)
    # No array can have a sub-array as its dtype, so a vector becomes a struct's only field.
    is_number = item.itemsize == size and not item.shape
    return item if is_number else struct_of([(member.name, 0, item)], size)


# ---- Whether a dtype fits ----


def numbers_in(found: Type, path: str, start: int, end: int) -> Iterator[tuple[str, int, DType]]:
    """Yields the name, offset and dtype of a type's numbers that start before `end`."""
    if found.kind == _abi.TYPE_STRUCT:
        for name, offset, member in members_of(found):
            yield from numbers_in(member, f"{path}.{name}".lstrip("."), start + offset, end)
    elif found.element:
        count = found.count or -((start - end) // found.stride)
        first = range(min(count, 2 + COMPARED_BYTES // found.stride))
        for i in [*first, count - 1] if count > len(first) else first:
            at = start + i * found.stride
            yield from numbers_in(type_at(found.element), f"{path}[{i}]", at, end)
    elif start < end:
        yield path, start, dtype_of(found)


def number_at(dtype: DType, offset: int) -> DType | None:
    """Returns the dtype of the number that starts at a byte of `dtype`, if one does."""
    if not 0 <= offset < dtype.itemsize:
        return None
    if dtype.shape:
        return number_at(dtype.base, offset % dtype.base.itemsize)
    if is_struct(dtype):
        found = (number_at(field, offset - start) for _, start, field in fields_of(dtype))
        return next((number for number in found if number is not None), None)
    return None if offset % real_of(dtype).itemsize else real_of(dtype)


def misplaced_field(given: DType, declared: DType) -> str | None:
    """Numbers of one dtype can change places unnoticed, unless their names are compared."""
    places = {name: (offset, dtype) for name, offset, dtype in fields_of(declared)}
    for name, offset, dtype in fields_of(given):
        wanted_offset, wanted = places.get(name, (offset, dtype))
        if offset != wanted_offset:
            return f'"{name}" is at byte {offset}, but the shader has it at byte {wanted_offset}'
        if dtype.ndim == wanted.ndim and dtype.shape[1:] != wanted.shape[1:]:
            return f'"{name}" has shape {dtype.shape}, but the shader pads it to {wanted.shape}'
        if reason := misplaced_field(dtype.base, wanted.base):
            return reason
    return None


def misfit(given: DType, block: Type) -> str | None:
    """Returns the reason why a kernel would misread an array of a structured dtype, if it would."""
    members, size, whole = members_of(block), given.itemsize, dtype_of(block)
    last = members[-1]
    is_list = last.type.kind == _abi.TYPE_ARRAY and last.offset == 0
    names, item = set(given.names or ()), item_dtype(last)
    is_item = not names.isdisjoint(item.names or ()) and (
        last.name not in names or (last.offset == 0 and size == item.itemsize and len(names) > 1)
    )
    if is_list and size % last.type.stride:
        return f"its records have {size} bytes, but the shader's lie {last.type.stride} apart"
    if is_item and last.offset and is_unsized(last.type) and names.isdisjoint(whole.names or ()):
        return f'the block has other members before "{last.name}", so its dtype needs length='
    fixed = members[:-1] if is_unsized(last.type) else members
    needed = 0 if is_list else max((m.offset + m.type.size for m in fixed), default=0)
    # A record stands for the whole block, or for the block's only member, or for its element.
    if reason := misplaced_field(given, item if is_item and not last.offset else whole):
        return reason
    if size < needed:
        return f"its records have {size} bytes, but the shader's block needs {needed}"
    for path, offset, wanted in numbers_in(block, "", 0, size):
        number = number_at(given, offset)
        if number is None or number != wanted:
            there = "no number" if number is None else name_of(number)
            return f'it has {there} at byte {offset}, where "{path}" is {name_of(wanted)}'
    return None
