"""Millrace's side of the Python rows. It takes the requests that PyTorch's side takes."""

import importlib
import importlib.util
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

SYSTEM_PYTHON = "/usr/bin/python3"
ADD = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { float alpha; };
void main() { uint i = gl_GlobalInvocationID.x; y[i] += alpha * x[i]; }
"""


def serve(adapter: str) -> None:
    import millrace
    import millrace.array_api as xp
    import numpy as np

    workloads = importlib.import_module("millrace_bench_workloads")
    device = millrace.Device(adapter)
    add = device.kernel(ADD)

    def prepare(work: str, count: int) -> Callable[[], Any]:
        if work != "add":
            return workloads.prepare(xp, device, millrace.fuse, work, count)  # type: ignore[no-any-return]
        x, y = device.array(range(count), "float32"), device.zeros(count)

        def launch() -> millrace.Array:
            add.launch(1, x=x, y=y, alpha=1.0)
            return y

        return launch

    print("ready", flush=True)
    output: Any = None
    for line in sys.stdin:
        request, *words = line.split()
        answer: float = 0
        if request == "prepare":
            one_pass = prepare(words[0], int(words[2]))
        elif request == "run":
            del output
            start = time.perf_counter()
            for _ in range(int(words[0]) - 1):
                one_pass()
            output = one_pass()
            device.default_stream.synchronize()
            answer = (time.perf_counter() - start) * 1e6
        else:
            value = (
                output if isinstance(output, float) else output.reshape(-1)[int(words[0])].item()
            )
            answer = int(np.float32(value).view(np.uint32))
        print(answer, flush=True)


def main() -> None:
    # A distribution's NumPy serves only its own Python, which need not be the first on the PATH.
    if not importlib.util.find_spec("numpy") and sys.executable != SYSTEM_PYTHON:
        if os.path.exists(SYSTEM_PYTHON):
            os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, *sys.argv])
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).with_name("python")))
    try:
        serve(sys.stdin.readline().strip())
    except Exception as error:
        print(*str(error).split(), flush=True)


if __name__ == "__main__":
    main()
