"""Gives a graph's later replays other arrays, images and push values."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _abi
from ._array import Array
from ._calls import call
from ._errors import InvalidArgumentError
from ._image import Image
from ._signature import PushBlock, Signature

if TYPE_CHECKING:
    from ._stream import Graph

Resource: TypeAlias = "Array | Image"


@dataclass
class RecordedLaunch:
    """A launch of one of the user's kernels. The graph's other launches are the library's."""

    kernel: int
    signature: Signature
    position: int | None  # among all the launches; unknown if another thread recorded meanwhile
    push: bytes
    addresses: list[tuple[int, Array]]  # as PushBlock's


def resources_in(values: Iterable[object]) -> Iterator[Resource]:
    for value in values:
        if isinstance(value, Array | Image):
            yield value
        elif isinstance(value, Mapping | list | tuple):
            yield from resources_in(value.values() if isinstance(value, Mapping) else value)


def handle_of(resource: Resource) -> int:
    return resource._buffer._handle if isinstance(resource, Array) else resource._handle


def layout_of(x: Array) -> tuple[object, ...]:
    return x._start, [step for step, n in zip(x.strides, x.shape, strict=True) if n > 1]


def covers(x: Array, view: Array) -> bool:
    """Tells whether a view of the same buffer has only elements of x."""
    if view.size == 0 or (view.shape, view.dtype, layout_of(view)) == (
        x.shape,
        x.dtype,
        layout_of(x),
    ):
        return True
    reaches = [(n - 1) * step for n, step in zip(view.shape, view.strides, strict=True)]
    start = view._start + sum(reach for reach in reaches if reach < 0)
    end = view._start + sum(reach for reach in reaches if reach > 0) + view.dtype.itemsize
    return x._is_packed and x._start <= start and end <= x._start + x.nbytes


def check_arrays(old: Array, new: Array, recorded: Iterable[Resource]) -> None:
    """The library exchanges whole buffers, and keeps each offset."""
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        raise InvalidArgumentError(f"{new._describe()} cannot replace {old._describe()}")
    if layout_of(old) != layout_of(new):
        raise InvalidArgumentError(
            f"the new array starts at byte {new._start} of its memory with strides {new.strides}, "
            f"but the recorded one at byte {old._start} with strides {old.strides}"
        )
    if not all(covers(old, view) for view in recorded if isinstance(view, Array)):
        raise InvalidArgumentError(
            f"the graph also uses other parts of the array that {old._describe()} is a view of; "
            "replace that whole array"
        )


def read_replacements(graph: Graph, given: Any) -> dict[int, Resource]:
    """Returns each replacement under the handle that was recorded."""
    recorded: dict[int, list[Resource]] = {}
    for resource in resources_in(graph._kept):
        recorded.setdefault(handle_of(resource), []).append(resource)
    found: dict[int, Resource] = {}
    for pair in given.items() if isinstance(given, Mapping) else given:
        old, new = pair if isinstance(pair, tuple | list) and len(pair) == 2 else (None, None)
        if not any(isinstance(old, kind) and isinstance(new, kind) for kind in (Array, Image)):
            raise TypeError("replace takes pairs of two arrays or two images, as in [(old, new)]")
        assert old is not None and new is not None
        handle, name = handle_of(old), old._describe() if isinstance(old, Array) else repr(old)
        if handle not in recorded:
            raise InvalidArgumentError(
                f"the recorded calls did not use this {name}; name the one that they used, even "
                "if it has been replaced since"
            )
        if handle in found:
            raise InvalidArgumentError(f"{name} is replaced twice")
        if handle in graph._addressed:
            raise InvalidArgumentError(
                f"{name} cannot be replaced, because a graph within this one has its address"
            )
        if isinstance(old, Array):
            check_arrays(old, new, recorded[handle])
        found[handle] = new
    # Each call has chosen its kernels and its copies by which of its arrays overlapped.
    current = graph._replacements | found
    if len({handle_of(current[h]) if h in current else h for h in recorded}) < len(recorded):
        raise InvalidArgumentError(
            "a replacement is already in the graph in another place; replace it there too"
        )
    return found


def chosen_launches(graph: Graph, launch: Any) -> list[int]:
    launches = graph._launches
    if launch is None:
        return list(range(len(launches)))
    if hasattr(launch, "_signature"):
        if chosen := [i for i, each in enumerate(launches) if each.kernel == launch._handle]:
            return chosen
        raise InvalidArgumentError(f"the graph has no launch of {launch._signature.title}")
    if not hasattr(launch, "__index__"):
        raise TypeError(f"launch must be a Kernel, an index or None, not {type(launch).__name__}")
    if not -len(launches) <= launch < len(launches):
        raise IndexError(f"launch is {launch}, but the graph has {len(launches)} of your kernels'")
    return [int(launch) % len(launches)]


def new_pushes(
    graph: Graph, replacements: Mapping[int, Resource], values: Mapping[str, Any], launch: Any
) -> dict[int, bytes]:
    """Returns the push block of each launch that changes, by its index in graph._launches."""
    pushes, known, chosen = {}, set(), set(chosen_launches(graph, launch))
    for index, each in enumerate(graph._launches):
        block = PushBlock(each.push)
        for name, offset, layout in each.signature.push if index in chosen else ():
            known.add(name)
            if name in values:
                block.put(name, layout, offset, values[name])
                if block.addresses:
                    raise InvalidArgumentError(f'"{name}" holds an array; use replace= for that')
        for offset, array in each.addresses:
            if (new := replacements.get(handle_of(array))) is not None:
                block.put_place(offset, handle_of(new), array._start)
        if block.data != each.push:
            if each.position is None:
                raise InvalidArgumentError(
                    "two threads recorded at once, so launches have no order"
                )
            pushes[index] = bytes(block.data)
    for name in values:
        if name not in known:
            raise InvalidArgumentError(
                f'no such launch has a push value "{name}"; they have '
                + (", ".join(sorted(known)) or "none")
            )
    return pushes


def listed(kind: Any, rows: Sequence[tuple[Any, ...]]) -> tuple[Any, int]:
    return (kind * len(rows))(*rows), len(rows)


def update(graph: Graph, replace: Any, values: Mapping[str, Any], launch: Any) -> None:
    if not graph._handle:
        raise InvalidArgumentError("the graph's recording has not ended, or was abandoned")
    if graph._is_closed:
        call("graph_update", graph._handle, _abi.sized(_abi.GraphUpdateDesc))  # which refuses it
    replacements = read_replacements(graph, replace)
    pushes = new_pushes(graph, replacements, values, launch)
    buffers, images = (
        [(old, handle_of(new)) for old, new in replacements.items() if isinstance(new, kind)]
        for kind in (Array, Image)
    )
    desc = _abi.sized(_abi.GraphUpdateDesc)
    desc.buffers, desc.buffer_count = listed(_abi.BufferUpdate, buffers)
    desc.images, desc.image_count = listed(_abi.ImageUpdate, images)
    desc.pushes, desc.push_count = listed(
        _abi.PushUpdate, [(graph._launches[i].position, p, len(p)) for i, p in pushes.items()]
    )
    call("graph_update", graph._handle, desc)
    graph._replacements |= replacements
    for index, push in pushes.items():
        graph._launches[index].push = push


def note_replay(outer: Graph, inner: Graph) -> None:
    """Has a graph that is being recorded keep what a replay within it uses now."""

    def current(resource: Resource) -> Resource:
        return inner._replacements.get(handle_of(resource), resource)

    outer._kept += map(current, resources_in(inner._kept))
    addressed = [array for each in inner._launches for _, array in each.addresses]
    outer._addressed |= inner._addressed | {handle_of(current(array)) for array in addressed}


def position_of(stream: int) -> int:
    position = ctypes.c_size_t()
    call("graph_position", stream, position)
    return position.value
