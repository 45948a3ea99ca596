"""One exception for each status, with the runtime's sentence as its message."""

from typing import ClassVar

from . import _abi


class Error(Exception):
    """The base of Millrace's exceptions. `status` is the number of the millrace_status."""

    status: ClassVar[int]


class InvalidArgumentError(Error, ValueError):
    status = 2


class OutOfRangeError(Error, ValueError):
    status = 3


class DestroyedError(Error):
    status = 4


class OutOfMemoryError(Error, MemoryError):
    status = 5


class NoDeviceError(Error):
    status = 6


class UnsupportedError(Error):
    status = 7


class CompileError(Error):
    status = 8


class SubmitError(Error):
    status = 9


class DeviceLostError(Error):
    status = 10


class FileError(Error, OSError):
    status = 11


BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}


def last_error(status: int) -> Error:
    """For the thread whose call has just failed."""
    message = _abi.functions["last_error"]().decode(errors="replace")
    return BY_STATUS.get(status, Error)(message)
