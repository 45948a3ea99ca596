"""Times a function, profiles a block's kernels, and traces a block."""

from __future__ import annotations

import ctypes
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._array import Array
from ._calls import call, call_aside, encoded, unsigned
from ._device import Device, default_device, open_devices
from ._errors import InvalidArgumentError
from ._stream import CURRENT, Stream


def summary(seconds: NDArray[np.float64]) -> str:
    median = np.median(seconds)
    unit, scale = ("s", 1.0) if median >= 1 else ("ms", 1e3) if median >= 1e-3 else ("us", 1e6)
    low, high = seconds.min() * scale, seconds.max() * scale
    return f"{median * scale:.2f} {unit} ({low:.2f} to {high:.2f})"


@dataclass(frozen=True, repr=False, eq=False)
class Timing:
    """The seconds of each run of a benchmark(): in the call itself, and on the device."""

    name: str
    cpu_times: NDArray[np.float64]
    gpu_times: NDArray[np.float64]

    def __repr__(self) -> str:
        return (
            f"{self.name}: GPU {summary(self.gpu_times)}, CPU {summary(self.cpu_times)}, "
            f"medians of {len(self.gpu_times)} runs"
        )


def device_of(values: Sequence[object]) -> Device:
    """Returns the device that a function with these arguments and result works on."""
    for value in values:
        if isinstance(value, Array):
            return value.device
    devices = open_devices()
    if CURRENT.get() or not devices:
        return default_device()
    if len(devices) > 1:
        raise InvalidArgumentError("several devices are open; say which to time with device=")
    return devices[0]


def benchmark(
    func: Callable[..., object],
    args: Sequence[object] = (),
    kwargs: Mapping[str, object] | None = None,
    n_repeat: int = 100,
    *,
    name: str | None = None,
    n_warmup: int = 3,
    max_duration: float = math.inf,
    device: Device | None = None,
    stream: Stream | None = None,
) -> Timing:
    """Times `func(*args, **kwargs)` on one stream, until `n_repeat` runs or `max_duration` seconds.

    The stream is `stream`, which is made current, or else the current one of the device.
    """
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple, such as (x,), not {type(args).__name__}")
    if unsigned("n_repeat", n_repeat) == 0:
        raise InvalidArgumentError("n_repeat is 0; at least one run is needed")
    keywords, result = kwargs or {}, None
    with stream.current() if stream else nullcontext():
        for _ in range(unsigned("n_warmup", n_warmup)):
            result = func(*args, **keywords)
        if device is None:
            device = stream.device if stream else device_of([*args, *keywords.values(), result])
        del result
        device.synchronize()
        cpu_times, gpu_times = [], []
        deadline = time.perf_counter() + max_duration
        with device.event(timed=True) as start, device.event(timed=True) as end:
            for _ in range(n_repeat):
                start.record(stream)
                before = time.perf_counter()
                func(*args, **keywords)
                cpu_times.append(time.perf_counter() - before)
                end.record(stream)
                gpu_times.append(start.elapsed(end))
                if time.perf_counter() >= deadline:
                    break
    title = name or getattr(func, "__name__", type(func).__name__)
    return Timing(str(title), np.array(cpu_times), np.array(gpu_times))


class ProfileRow(NamedTuple):
    """The launches of the kernels that have one label, and their total time on the device."""

    kernel: str
    launches: int
    seconds: float


class Profile:
    """What profile() has measured, once its block has ended. It prints as a table."""

    def __init__(self) -> None:
        self.rows: list[ProfileRow] = []

    @property
    def seconds(self) -> float:
        """The total of all the rows."""
        return math.fsum(row.seconds for row in self.rows)

    def __repr__(self) -> str:
        total = self.seconds or 1.0
        lines = [f"{'launches':>10} {'total ms':>12} {'mean us':>12} {'share':>7}  kernel"]
        for kernel, launches, seconds in self.rows:
            times = f"{seconds * 1e3:12.3f} {seconds / launches * 1e6:12.3f}"
            lines.append(f"{launches:10} {times} {seconds / total:7.1%}  {kernel}")
        return "\n".join(lines)


@contextmanager
def profile() -> Iterator[Profile]:
    """Times each launch in the block, on every thread and device. Its end waits for their work."""
    result, pointer = Profile(), ctypes.POINTER(_abi.Profile)()
    call("profile_begin")
    try:
        yield result
    finally:
        call_aside("profile_end", pointer)
        found = pointer.contents
        result.rows = [
            ProfileRow(row.kernel.decode(errors="replace"), row.count, row.total_ns / 1e9)
            for row in (each.contents for each in found.rows[: found.row_count])
        ]
        _abi.functions["profile_free"](pointer)


@contextmanager
def trace(path: str | os.PathLike[str]) -> Iterator[None]:
    """Writes the block's timeline to a file for Perfetto. Its end waits for every device's work."""
    call("trace_begin", encoded("the path", os.fspath(path)))
    try:
        yield
    finally:
        call_aside("trace_end")
