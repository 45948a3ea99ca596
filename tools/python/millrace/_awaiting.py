"""Lets an asyncio task wait for a stream or an event, while its loop goes on.

Each loop with a waiting task has an inbox, and watches that inbox's descriptor. So completions run
on the loop's own thread, and no thread of the library's ever enters Python.
"""

from __future__ import annotations

import asyncio
import ctypes
import itertools
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import _abi
from ._calls import call, create
from ._errors import BY_STATUS, Error, SubmitError

if TYPE_CHECKING:
    from ._stream import Event, Stream

# Both are weak, so that a loop that is closed in the middle of a wait leaves nothing behind.
INBOXES: weakref.WeakValueDictionary[int, Inbox] = weakref.WeakValueDictionary()
FUTURES: weakref.WeakValueDictionary[int, asyncio.Future[None]] = weakref.WeakValueDictionary()
TICKETS = itertools.count(1)


def complete(completion: Any, ticket: int) -> None:
    future, found = FUTURES.get(ticket), completion.contents
    if future is None or future.done():
        return  # its task was cancelled
    if found.status:
        message = found.message.decode(errors="replace")
        future.set_exception(BY_STATUS.get(found.status, Error)(message))
    else:
        future.set_result(None)


CALLBACK = ctypes.CFUNCTYPE(None, ctypes.POINTER(_abi.Completion), ctypes.c_void_p)(complete)


class Inbox:
    """While a task waits, the loop holds this, which holds the task by its future."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.futures: set[asyncio.Future[None]] = set()
        self.handle = create("inbox_create")
        weakref.finalize(self, _abi.functions["inbox_destroy"], self.handle).atexit = False
        info = _abi.sized(_abi.InboxInfo)
        call("inbox_describe", self.handle, info)
        self.descriptor: int = info.descriptor

    def drain(self) -> None:
        call("inbox_drain", self.handle)

    def watch(self, stream: Stream) -> asyncio.Future[None]:
        """Returns a future that ends with the stream's work so far."""
        ticket = next(TICKETS)
        future = FUTURES[ticket] = self.loop.create_future()
        call("stream_notify_inbox", stream._handle, self.handle, CALLBACK, ticket)
        if not self.futures:
            self.loop.add_reader(self.descriptor, self.drain)
        self.futures.add(future)
        future.add_done_callback(self.forget)
        return future

    def forget(self, future: asyncio.Future[None]) -> None:
        self.futures.remove(future)
        if not self.futures:
            self.loop.remove_reader(self.descriptor)


def completion_of(stream: Stream) -> asyncio.Future[None]:
    loop = asyncio.get_running_loop()
    inbox = INBOXES.get(id(loop))
    if inbox is None:
        inbox = INBOXES[id(loop)] = Inbox(loop)
    return inbox.watch(stream)


async def wait_for_stream(stream: Stream) -> None:
    try:
        await completion_of(stream)
    except SubmitError:
        # The failure has now been reported, so it is cleared, as synchronize() would clear it.
        with suppress(Error):
            stream.wait(0)
        raise


async def wait_for_event(event: Event) -> None:
    if not event.wait(0):
        # Only a stream has callbacks. They still come once it is closed.
        with event.device.stream(label="await") as helper:
            helper.wait_event(event)
            completion = completion_of(helper)
        await completion
