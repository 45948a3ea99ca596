"""PyTorch's side of the numeric rows. It answers on_pytorch.c, and makes the data of data.h."""

import importlib
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

SEED_A = 0x243F6A88
SEED_B = 0x85A308D3
SEED_BIAS = 0x13198A2E
# For each DATA_... of numbers, the dtype and the binary digits of the data.
KINDS = [("float32", 24), ("float16", 11), ("bfloat16", 8), ("float64", 24)]
ALPHA = 0.5
SIGN = 1 << 31

# PyTorch is optional, so its types are not known where this file is checked.
Tensor = Any
torch: Any = None


def signed(word: int) -> int:
    return (word ^ SIGN) - SIGN


def shifted(words: Tensor, places: int) -> Tensor:
    """Shifts as for unsigned words, which PyTorch has little arithmetic for."""
    return (words >> places) & ((1 << (32 - places)) - 1)


def keys(seed: int, count: int) -> Tensor:
    bits = torch.arange(count, dtype=torch.int32, device="cuda") + signed(seed)
    bits *= signed(0x9E3779B1)
    bits = (bits ^ shifted(bits, 15)) * signed(0x85EBCA6B)
    bits = (bits ^ shifted(bits, 13)) * signed(0xC2B2AE35)
    return bits ^ shifted(bits, 16)


def numbers(kind: int, seed: int, *shape: int) -> Tensor:
    dtype, digits = KINDS[kind]
    values = shifted(keys(seed, math.prod(shape)), 32 - digits).float() * 2.0 ** (1 - digits) - 1
    return values.to(getattr(torch, dtype)).view(shape)


def prepare_dense(a: Tensor, solves: bool) -> Callable[[], Tensor]:
    """Adds the large entries that job.h describes. The calls leave their status on the device."""
    m = a.shape[-1]
    rows = torch.arange(m, device="cuda")
    if not solves:
        a[:, rows, rows] += m
        return lambda: torch.linalg.cholesky_ex(a).L
    a[:, rows, (5 * rows + 1) % m] += m
    b = a[0] @ numbers(0, SEED_B, m)
    return lambda: torch.linalg.solve_ex(a[0], b).result


def prepare(
    work: str, kind: int, m: int, n: int, k: int, batch: int = 1, tf32: int = 0
) -> Callable[[], Tensor]:
    """Returns a function that queues one pass and returns its output."""
    torch.set_float32_matmul_precision("high" if tf32 else "highest")
    if work == "add":
        x = torch.arange(m, dtype=torch.float32, device="cuda")
        return partial(torch.zeros_like(x).add_, x)
    if work in ("plus", "item", "kmeans", "options"):
        workloads = importlib.import_module("millrace_bench_workloads")
        return workloads.prepare(torch, "cuda", lambda eager: eager, work, m)  # type: ignore[no-any-return]
    if work == "sort":
        # With the sign flipped, signed order is the keys' order.
        unsorted = keys(SEED_A, m) ^ signed(SIGN)
        return lambda: torch.sort(unsorted).values
    if work in ("cholesky", "lu_solve"):
        return prepare_dense(numbers(kind, SEED_A, batch, m, m), work == "lu_solve")
    if work in ("gather", "scatter_add"):
        a, indices = numbers(kind, SEED_A, m), (keys(SEED_B, m).long() % (1 << 32) % m).int()
        if work == "gather":
            return partial(torch.index_select, a, 0, indices)
        return partial(torch.zeros_like(a).index_add_, 0, indices, a)
    if batch > 1:
        a, b = numbers(kind, SEED_A, batch, m, k), numbers(kind, SEED_B, batch, k, n)
        return partial(torch.bmm, a, b)
    if work in ("gemm", "gemv", "layer"):
        a, b = numbers(kind, SEED_A, m, k), numbers(kind, SEED_B, k, n)
        if work == "layer":
            bias = numbers(kind, SEED_BIAS, n)
            return lambda: torch.nn.functional.gelu(torch.addmm(bias, a, b))
        return partial(torch.mm, a, b) if work == "gemm" else partial(torch.mv, a, b.view(k))
    a = numbers(kind, SEED_A, m, n)
    if work in ("add_turned", "squared_error"):
        b = numbers(kind, SEED_B, m, n)
        return (lambda: a + b.t()) if work == "add_turned" else lambda: (a - b).square_().sum()
    if work in ("axpy", "dot"):
        a, b = a.view(m), numbers(kind, SEED_B, m, n).view(m)
        return partial(b.add_, a, alpha=ALPHA) if work == "axpy" else partial(torch.dot, a, b)
    passes: dict[str, Callable[[], Tensor]] = {
        "sum": a.sum,
        "gelu": partial(torch.nn.functional.gelu, a),
        "scan": partial(torch.cumsum, a.view(-1), 0),
        "softmax": partial(torch.softmax, a, 1),
        "transpose": a.t().contiguous,
    }
    return passes[work]


def run(one_pass: Callable[[], Tensor], passes: int) -> tuple[Tensor, float]:
    """Returns the output and the microseconds. Dropping each output lets the next reuse it."""
    start = time.perf_counter()
    for _ in range(passes - 1):
        one_pass()
    output = one_pass()
    torch.cuda.synchronize()
    return output, (time.perf_counter() - start) * 1e6


def bits_of(output: Tensor, index: int) -> int:
    if isinstance(output, float):
        output = torch.tensor(output, dtype=torch.float32)
    width: int = 8 * output.element_size()
    words = output.reshape(-1).view(getattr(torch, f"int{width}"))
    return (int(words[index]) ^ (SIGN if output.dtype == torch.int32 else 0)) % (1 << width)


def select_card(uuid: str) -> str:
    """Returns "ready", or why PyTorch cannot run."""
    for card in range(torch.cuda.device_count()):
        if (
            str(getattr(torch.cuda.get_device_properties(card), "uuid", "")).replace("-", "")
            == uuid
        ):
            torch.cuda.set_device(card)
            torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
            torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
            return "ready"
    return "it has no CUDA card with the adapter's UUID"


def serve() -> None:
    output: Tensor = None
    for line in sys.stdin:
        request, *words = line.split()
        answer: float = 0
        if request == "prepare":
            one_pass = prepare(words[0], *map(int, words[1:]))
        elif request == "decode":
            answer = importlib.import_module("millrace_bench_decoder").answer(*words)
        elif request == "run":
            del output
            output, answer = run(one_pass, int(words[0]))
        else:
            answer = bits_of(output, int(words[0]))
        print(answer, flush=True)


def main() -> None:
    global torch
    fault = ""
    try:
        torch = importlib.import_module("torch")
    except (ImportError, OSError) as error:
        fault = " ".join(f"python3 cannot import torch: {error}".split())
    if uuid := sys.stdin.readline().strip():
        print(fault or select_card(uuid), flush=True)
        serve()


if __name__ == "__main__":
    main()
