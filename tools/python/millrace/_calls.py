"""How Python calls the library: with values that C cannot cut short, and waits that Ctrl-C ends.

ctypes releases the GIL in every call, but Python runs signal handlers only between calls.
"""

import _thread
import operator
import time
from collections.abc import Sequence
from typing import Any

from . import _abi
from ._errors import Error, InvalidArgumentError, OutOfRangeError, last_error

# Short enough that Ctrl-C seems immediate, and long enough that a wait mostly sleeps.
SLICE_SECONDS = 0.05


def call(name: str, *arguments: Any) -> None:
    if status := _abi.functions[name](*arguments):
        raise last_error(status)


def create(name: str, *arguments: Any) -> int:
    made = _abi.handle()
    call(name, *arguments, made)
    return made.value


def wait(name: str, *arguments: Any, timeout: float | None = None) -> bool:
    """Calls a function whose last parameter is a timeout. Returns False if time ran out."""
    if timeout is not None and not timeout >= 0:
        raise InvalidArgumentError(f"the timeout is {timeout}; give seconds from 0 up, or None")
    left = float("inf") if timeout is None else timeout
    deadline = time.monotonic() + left
    while status := _abi.functions[name](*arguments, int(min(left, SLICE_SECONDS) * 1e9)):
        if status != _abi.NOT_READY:
            raise last_error(status)
        left = deadline - time.monotonic()
        if left <= 0:
            return False
    return True


def call_aside(name: str, *arguments: Any) -> None:
    """For a call that blocks and has no timeout. After Ctrl-C it goes on by itself.

    A finalizer may come here at any moment, so this avoids the threading module's locks.
    """
    failures: list[Error] = []
    finished = _thread.allocate_lock()
    finished.acquire()

    def work() -> None:
        try:
            call(name, *arguments)
        except Error as error:
            failures.append(error)
        finally:
            finished.release()

    try:
        _thread.start_new_thread(work, ())
    except RuntimeError:  # the interpreter is exiting, or is out of threads
        work()
    while not finished.acquire(timeout=SLICE_SECONDS):
        pass
    if failures:
        raise failures.pop()


def unsigned(what: str, value: int, bits: int = 64) -> int:
    number = operator.index(value)
    if not 0 <= number < 1 << bits:
        raise OutOfRangeError(f"{what} is {number}; it must be from 0 to {(1 << bits) - 1}")
    return number


def encoded(what: str, value: str | None) -> bytes | None:
    if value is not None and "\0" in value:
        raise InvalidArgumentError(f"{what} holds a NUL character")
    return None if value is None else value.encode(errors="surrogateescape")


def choice(what: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise InvalidArgumentError(f"{what} is {value!r}; the choices are {', '.join(choices)}")
    return choices.index(value)
