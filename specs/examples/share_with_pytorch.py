"""Millrace and PyTorch take turns on the same bytes. PyTorch has no import, so libcuda does it."""

import ctypes
import struct
from types import SimpleNamespace

import millrace
import torch

COUNT, TURNS = 1 << 26, 100
OPAQUE_FD, TIMELINE_FD = 1, 9
driver = ctypes.CDLL("libcuda.so.1")


def cuda(name: str, *arguments: object) -> None:
    if error := driver[name](*arguments):
        raise RuntimeError(f"{name} failed with CUDA error {error}")


def make(name: str, *arguments: object) -> ctypes.c_void_p:
    made = ctypes.c_void_p()
    cuda(name, ctypes.byref(made), *arguments)
    return made


def described(layout: str, *members: int) -> bytes:
    """One of the driver's structs: its first members, then zeros."""
    return struct.pack(layout, *members).ljust(256, b"\0")


def as_tensor(array: millrace.Array) -> torch.Tensor:
    info = array.export()
    what = described("i4xi12xQI", OPAQUE_FD, info.fd, info.allocation_size, info.dedicated)
    memory = make("cuImportExternalMemory", what)
    at = make("cuExternalMemoryGetMappedBuffer", memory, described("QQ", info.offset, info.size))
    view = dict(shape=array.shape, typestr=array.dtype.str, data=(at.value, False), version=2)
    return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=view), device="cuda")


def queue_on_pytorch(name: str, timeline: ctypes.c_void_p, value: int) -> None:
    on = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    cuda(name, ctypes.byref(timeline), described("Q", value), 1, on)


torch.zeros(1, device="cuda")  # makes PyTorch's context the current one
with millrace.Device(torch.cuda.get_device_name()) as device:
    stream = device.stream(exportable=True)
    progress, signal = (
        make("cuImportExternalSemaphore", described("i4xi", TIMELINE_FD, fd))
        for fd in stream.export()
    )
    array = device.empty(COUNT, "float32", exportable=True)
    tensor = as_tensor(array)
    array.fill(0)
    for turn in range(1, TURNS + 1):
        millrace.map("-x", x=array, out=array, stream=stream)
        queue_on_pytorch("cuWaitExternalSemaphoresAsync", progress, stream.release(array))
        tensor.neg_().add_(1)
        queue_on_pytorch("cuSignalExternalSemaphoresAsync", signal, turn)
        stream.acquire(array, signal=turn)
    print((array.numpy() != TURNS).sum(), f"wrong elements after {TURNS} turns each")
