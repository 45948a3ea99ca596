"""Describes a kernel in NVIDIA's own code, as millrace_cuda_desc does."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _abi, _host
from ._calls import encoded, unsigned
from ._dtypes import NUMBERS
from ._errors import FileError, InvalidArgumentError

POINTERS = {
    "read": {"access": _abi.ACCESS_READ},
    "write": {"access": _abi.ACCESS_WRITE},
    "read-write": {"access": _abi.ACCESS_READ | _abi.ACCESS_WRITE},
    "null": {"is_null": 1},
}


@dataclass(frozen=True)
class CudaCode:
    """PTX (a str), PTX or a cubin (bytes), or a file of either (a Path), for Device.kernel().

    `parameters` names all of the entry's, in order. A pointer is "read", "write", "read-write", or
    "null" if it takes no array. A value is its dtype, or (dtype, count) for an array or a struct.
    """

    code: str | bytes | os.PathLike[str]
    parameters: Mapping[str, DTypeLike]
    block_size: _host.Shape
    entry: str | None = None
    shared_size: int = 0


def read_code(code: str | bytes | os.PathLike[str]) -> bytes:
    if isinstance(code, str):
        return encoded("the PTX", code) or b""
    try:
        return code if isinstance(code, bytes) else Path(code).read_bytes()
    except OSError as error:
        raise FileError(f"cannot read {error.filename}: {error.strerror}") from None


def describe_parameter(name: str, kind: DTypeLike) -> Any:
    c_name = encoded("a parameter's name", name)
    if isinstance(kind, str) and kind in POINTERS:
        return _abi.CudaParameter(c_name, **POINTERS[kind])
    try:
        dtype = None if kind is None else np.dtype(kind)  # NumPy would take None for float64
    except (TypeError, ValueError):
        dtype = None
    if dtype is None or dtype.itemsize == 0:
        raise InvalidArgumentError(
            f'parameter "{name}" is {kind!r}; give a dtype, or one of {", ".join(POINTERS)}'
        )
    if dtype.base not in NUMBERS or dtype.base.kind in "bc":
        raise InvalidArgumentError(
            f'parameter "{name}" is {dtype}; a value is made of numbers, so a bool is uint8, and a '
            "struct is (dtype, count)"
        )
    number = NUMBERS[dtype.base]
    count = math.prod(dtype.shape) if dtype.shape else 0
    return _abi.CudaParameter(c_name, is_value=1, dtype=number, count=count)


def describe_cuda(cuda: CudaCode) -> Any:
    """Returns a millrace_cuda_desc, which keeps all that it points to."""
    if not isinstance(cuda, CudaCode):
        raise TypeError(f"cuda must be a CudaCode, not {type(cuda).__name__}")
    if not isinstance(cuda.parameters, Mapping):
        raise TypeError('parameters must be a dict, such as {"x": "read", "n": "uint32"}')
    block = _host.as_tuple(cuda.block_size)
    if not 1 <= len(block) <= 3:
        raise InvalidArgumentError(f"block_size is {block}; give one, two or three counts")
    code = read_code(cuda.code)
    parameters = [describe_parameter(name, kind) for name, kind in cuda.parameters.items()]
    return _abi.sized(
        _abi.CudaDesc,
        code=code,
        code_size=len(code),
        entry=encoded("the entry", cuda.entry),
        parameters=(_abi.CudaParameter * len(parameters))(*parameters),
        parameter_count=len(parameters),
        block_size=tuple(unsigned("a block's size", count, 32) for count in block),
        shared_size=unsigned("shared_size", cuda.shared_size, 32),
    )
