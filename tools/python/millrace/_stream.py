"""Streams, events and graphs."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from . import _abi, _native
from ._calls import call, create, unsigned, wait
from ._errors import RecordingWarning, warn
from ._native import queue
from ._owner import DeviceObject

if TYPE_CHECKING:
    from ._array import Array
    from ._device import Device

# The streams that are recording and have not yet caused a warning, each with its block's thread.
RECORDINGS: dict[Stream, int] = {}
# The streams whose current() blocks this thread or task is in, the innermost last.
CURRENT: ContextVar[tuple[Stream, ...]] = ContextVar("millrace_streams", default=())


class Stream(_native.StreamBase, DeviceObject):
    """A line of work, from Device.stream(). Leaving its `with` block closes it without waiting."""

    _destroy = "stream_destroy"

    def synchronize(self) -> None:
        """Waits for the stream's earlier work."""
        self.wait()

    def wait(self, timeout: float | None = None) -> bool:
        """The same for at most `timeout` seconds. Tells whether the work is complete."""
        return wait("stream_wait", self._handle, timeout=timeout)

    def flush(self) -> None:
        """Sends the work so far to the device now. It is never needed for progress."""
        call("stream_flush", self._handle)

    def wait_event(self, event: Event) -> None:
        """Makes later work wait for the point that `event` marks now."""
        call("stream_wait_event", self._handle, event._handle)

    def export(self) -> tuple[int, int]:
        """Returns new descriptors of an exportable stream's progress and of its signal."""
        info = _abi.sized(_abi.StreamExportInfo)
        call("stream_export", self._handle, info)
        return info.progress_fd, info.signal_fd

    def release(self, *arrays: Array) -> int:
        """Hands the arrays' whole buffers to CUDA. Returns the progress that it must wait for."""
        progress = ctypes.c_uint64()
        call("stream_release", self._handle, buffers_of(arrays), len(arrays), progress)
        return progress.value

    def acquire(self, *arrays: Array, signal: int) -> None:
        """Takes them back. Later work waits on the device until CUDA has signalled `signal`."""
        value = unsigned("signal", signal)
        call("stream_acquire", self._handle, buffers_of(arrays), len(arrays), value)

    def wait_signal(self, signal: int, timeout: float | None = None) -> bool:
        """Waits on the host for CUDA's signal. Tells whether it has come."""
        return wait("stream_wait_signal", self._handle, unsigned("signal", signal), timeout=timeout)

    def signal(self, signal: int) -> None:
        """Gives the signal from the host, to end an acquire that CUDA will never answer."""
        call("stream_signal", self._handle, unsigned("signal", signal))

    @contextmanager
    def current(self) -> Iterator[Stream]:
        """Sends the block's work that names no stream to this one, in this thread or task.

        In the block, the stream's device is also the default one.
        """
        token = CURRENT.set((*CURRENT.get(), self))
        try:
            yield self
        finally:
            CURRENT.reset(token)

    @contextmanager
    def record(self) -> Iterator[Graph]:
        """Keeps the block's work on this stream in a graph. An exception abandons it."""
        graph = Graph(self.device, 0, owned=False)
        call("graph_begin", self._handle)
        try:
            self._recorded = graph._kept = []
            RECORDINGS[self] = threading.get_ident()
            yield graph
        except BaseException:
            _abi.functions["graph_end"](self._handle, None)
            raise
        finally:
            self._recorded = None
            RECORDINGS.pop(self, None)
        graph._handle = create("graph_end", self._handle)
        graph._owned = True


def buffers_of(arrays: tuple[Array, ...]) -> ctypes.Array[_abi.handle]:
    return (_abi.handle * len(arrays))(*(array._buffer._handle for array in arrays))


def warn_if_recording(device: Device) -> None:
    """Warns, once for each recording, of work that this thread sends to the default stream."""
    for stream, thread in RECORDINGS.copy().items():
        if stream.device is device and thread == threading.get_ident():
            message = (
                "this call names no stream, so it runs now on the default stream, and the graph "
                "that is being recorded will not have it; pass the recording stream as `stream` or "
                "enter its current(), or pass device.default_stream if that is meant"
            )
            warn(RecordingWarning(message))
            del RECORDINGS[stream]


_native.configure(
    get_current_streams=CURRENT.get, recordings=RECORDINGS, warn_if_recording=warn_if_recording
)


class Event(DeviceObject):
    """A point in a stream, from Device.event()."""

    _destroy = "event_destroy"

    def record(self, stream: Stream | None = None) -> None:
        """Marks the end of the stream's work so far."""
        call("event_record", self._handle, queue(self.device, stream))

    def synchronize(self) -> None:
        """Waits for the marked point."""
        self.wait()

    def wait(self, timeout: float | None = None) -> bool:
        """The same for at most `timeout` seconds. Tells whether the point was reached."""
        return wait("event_wait", self._handle, timeout=timeout)

    def elapsed(self, end: Event) -> float:
        """Waits for two timed events, and returns the device's seconds from this one to `end`."""
        self.wait()
        end.wait()
        nanoseconds = ctypes.c_int64()
        call("event_elapsed", self._handle, end._handle, nanoseconds)
        return nanoseconds.value / 1e9


class Graph(DeviceObject):
    """Recorded work, from Stream.record(). It keeps the arrays that it uses alive."""

    _destroy = "graph_destroy"
    _kept: list[object]

    def launch(self, stream: Stream | None = None) -> None:
        """Queues the work, as if the recorded calls were made again."""
        call("graph_launch", queue(self.device, stream, self._kept), self._handle)

    def close(self) -> None:
        super().close()
        self._kept = []
