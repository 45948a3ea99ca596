"""Millrace's side of the Python row. It takes the requests that PyTorch's side takes."""

import importlib.util
import os
import sys
import time
from pathlib import Path

SYSTEM_PYTHON = "/usr/bin/python3"
ELEMENTS = 256
ADD = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { float alpha; };
void main() { uint i = gl_GlobalInvocationID.x; y[i] += alpha * x[i]; }
"""


def serve(adapter: str) -> None:
    import millrace

    device = millrace.Device(adapter)
    add = device.kernel(ADD)
    x = device.array(range(ELEMENTS), "float32")
    print("ready", flush=True)
    for line in sys.stdin:
        request, *words = line.split()
        answer: float = 0
        if request == "prepare":
            y = device.zeros(ELEMENTS)
        elif request == "run":
            start = time.perf_counter()
            for _ in range(int(words[0])):
                add.launch(1, x=x, y=y, alpha=1.0)
            device.default_stream.synchronize()
            answer = (time.perf_counter() - start) * 1e6
        else:
            answer = y.view("uint32")[int(words[0])].item()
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
