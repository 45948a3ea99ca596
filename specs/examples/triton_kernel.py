"""Triton compiles a softmax, and Millrace launches it between two of its own kernels."""

import millrace
import numpy
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

ROWS, COLUMNS = 500, 1000


@triton.jit
def softmax(out: tl.tensor, x: tl.tensor, columns: tl.int32, BLOCK: tl.constexpr) -> None:
    across = tl.arange(0, BLOCK)
    places = tl.program_id(0) * columns + across
    row = tl.load(x + places, mask=across < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + places, powers / tl.sum(powers), mask=across < columns)


with millrace.Device() as device:
    if not device.adapter.cuda_architecture:
        raise SystemExit(f"{device.adapter.name} lacks cudaKernels, or its architecture is unknown")
    signature = {"out": "*fp32", "x": "*fp32", "columns": "i32", "BLOCK": "constexpr"}
    compiled = triton.compile(
        triton.compiler.ASTSource(softmax, signature, {"BLOCK": 1024}),
        target=GPUTarget("cuda", device.adapter.cuda_architecture, 32),
    )
    facts = compiled.metadata
    parameters = {"out": "write", "x": "read", "columns": "int32"}
    # Triton appends a pointer for each kind of scratch memory that its version knows.
    for scratch in ("global_scratch", "profile_scratch"):
        if hasattr(facts, f"{scratch}_size"):
            parameters[scratch] = "read-write" if getattr(facts, f"{scratch}_size") else "null"
    code = millrace.CudaCode(
        compiled.asm["cubin"], parameters, block_size=32 * facts.num_warps, shared_size=facts.shared
    )
    kernel = device.kernel(cuda=code, label="softmax")

    host = numpy.random.default_rng(1).normal(size=(ROWS, COLUMNS))
    x = millrace.map("2 * x", x=device.array(host, numpy.float32))
    out = device.empty((ROWS, COLUMNS))
    kernel.launch(ROWS, out=out, x=x, columns=COLUMNS)
    print(f"the rows sum to {millrace.sum(out).item():.0f}")
    expected = numpy.exp(2 * host) / numpy.exp(2 * host).sum(axis=1, keepdims=True)
    numpy.testing.assert_allclose(out.numpy(), expected, rtol=1e-4)
    print("and match NumPy's")
