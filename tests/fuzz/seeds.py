"""Writes the fuzzers' seeds, and the files that the batches among them name.

Usage: seeds.py FOLDER GLSLC MILLRACE
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "specs/examples"
RICH_SHADER = """#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int N = 3;
layout(constant_id = 2) const float SCALE = 0.5;
struct Cell { vec3 at; mat2 turn; uint tags[2]; };
layout(buffer_reference) buffer Far { float far[]; };
layout(binding = 0) buffer Cells { uint count; Cell cells[]; };
layout(binding = 1) uniform Settings { Cell first; ivec2 size; };
layout(set = 1, binding = 0) uniform sampler2D pictures[2];
layout(push_constant) uniform Push { Far p; Cell cell; bool on; double wide; };
shared float tile[N * 2 + 1];
float twice(float x) { return 2 * x; }
void main() {
    tile[1] = subgroupAdd(twice(SCALE)) + textureLod(pictures[1], vec2(size), 0).x;
    cells[atomicAdd(count, 1)] = on ? cell : first;
    p.far[0] = tile[N] + float(wide);
}
"""
TABLES = [
    b"1,2,3\n4,5,6\n",
    b'\xef\xbb\xbfa;"b ""c""";d\r\n1,5;-2e3;nan\r\n4;inf;"6"\r\n',
    b"# note\n1\t0x10\n18446744073709551615\t-0\n",
    "sep=;\n1 2\n3 4\n".encode("utf-16"),
]
EXPRESSIONS = [
    "x * y + 2",
    "x > 0 && !(y == 1) ? -x : max(y, rate) / 3",
    "clamp(exp(-x * 1.5e-3), .5, pow(y, 2))",
    "(x << 3 | y & 0xff) ^ ~rate % 7",
    "k = 2j * pi; t = abs(x * k) + index(-1); out = sqrt(sum(t)) / max(u8(y));",
]
PTX = b""".version 8.0 // a comment
.target sm_90a, debug
.address_size 64
.file 1 "a.cu"
.shared .align 16 .v4 .f32 tile[2][0x10], other;
.func (.param .b32 r) helper(.param .b32 x) { ld.shared.u32 r, [tile]; }
.entry go(.param .u64 .ptr .global .align 16 p, /* a struct */ .param .align 8 .b8 s[24])
.reqntid 128, 1 .maxntid 256 .maxnreg 64 .reqnctapercluster 2 .pragma "nounroll";
{ .shared .u16 own[8]; { call helper; } }
"""
FILE_BATCH = {
    "version": 1,
    "buffers": {
        "a": {"file": "0.npy"},
        "b": {"file": "0.csv", "dtype": "f32", "shape": [2, 3]},
        "c": {"data": [[1, 2], [3, 4]], "dtype": "i32"},
        "z": {"data": [1, [2, -3]], "dtype": "c64"},
    },
    "kernels": {
        "go": {
            "cuda": {
                "file": "0.ptx",
                "block_size": [128, 1],
                "parameters": [{"name": "p", "pointer": "read"}, {"dtype": "u32", "count": 6}],
            }
        }
    },
    "steps": [{"print": "c"}],
}
OP_BATCH = {
    "buffers": {"m": {"file": "0.npy"}, "i": {"dtype": "i32", "data": [1, -1]}},
    "steps": [
        {"op": "assign", "x": {"buffer": "m", "slice": "..., None, ::-2"}, "out": "a"},
        {"op": "cast", "x": {"buffer": "m", "transpose": [1, 0]}, "dtype": "c64", "out": "z"},
        {"op": "fft", "x": "z", "axes": [1, 0], "real": True, "inverse": True, "out": "f"},
        {"op": "gather", "x": "m", "indices": "i", "axis": 1, "out": "g"},
        {"op": "scatter_add", "values": 1, "indices": "i", "x": "m", "out": "s"},
        {"op": "select", "x": "m", "mask": "s", "count": "n", "out": "kept"},
        {"op": "solve", "a": "g", "b": {"buffer": "m", "shape": [2], "strides": [3]}, "out": "x"},
        {"op": "map", "expr": "t = any(index() > 1)", "shape": [2, 3], "outputs": {"t": "t"}},
        {"if": "n", "steps": [{"op": "random_normal", "counter": "c", "out": "m"}]},
    ],
}


def arrays():
    table = np.arange(6, dtype="<f4").reshape(2, 3)
    for array, version in [
        (table, (1, 0)),
        (np.asfortranarray(table.astype(">i8")), (2, 0)),
        (np.array(True), (3, 0)),
        (np.asfortranarray((table * 1j).astype(">c16")), (1, 0)),
        (np.zeros((0, 2, 1), "<f2"), (1, 0)),
    ]:
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version)
        yield file.getvalue()


def batches():
    """The examples, with SPIR-V in place of GLSL: the compiler is slow, and not the project's."""
    yield from (json.dumps(batch).encode() for batch in (FILE_BATCH, OP_BATCH))
    for example in sorted(EXAMPLES.glob("*.json")):
        yield example.read_bytes().replace(b'.comp"', b'.spv"')


def cache_entries(millrace):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "main.glsl").write_text("void main() {}\n")
        (folder / "a.comp").write_text('#version 450\n#include "main.glsl"\n')
        variables = os.environ | {"MILLRACE_CACHE": str(folder / "cache")}
        command = [millrace, "inspect", folder / "a.comp"]
        subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
        return [path.read_bytes() for path in (folder / "cache").rglob("*") if path.is_file()]


def cuda_code(files):
    """PTX, and a cubin where there is an nvcc."""
    yield PTX
    if nvcc := shutil.which("nvcc"):
        cubin = files / "0.cubin"
        subprocess.run([nvcc, "-cubin", EXAMPLES / "cuda_kernel.cu", "-o", cubin], check=True)
        yield cubin.read_bytes()


def write_seeds(folder, glslc, millrace):
    files = folder / "files"
    for stale in (files, folder / "seeds"):
        shutil.rmtree(stale, ignore_errors=True)
    files.mkdir(parents=True)
    (files / "0.npy").write_bytes(next(arrays()))
    (files / "0.csv").write_bytes(TABLES[0])
    (files / "0.ptx").write_bytes(PTX)
    shaders = {path.stem: path.read_text() for path in EXAMPLES.glob("*.comp")}
    for name, text in (shaders | {"rich": RICH_SHADER}).items():
        command = [glslc, "--target-env=vulkan1.2", "-fshader-stage=compute", "-"]
        subprocess.run([*command, "-o", files / f"{name}.spv"], input=text.encode(), check=True)

    for target, seeds in {
        "batch": batches(),
        "npy": arrays(),
        "csv": [bytes([choice]) + table for table in TABLES for choice in (0, 15)],
        "spirv": [path.read_bytes() for path in sorted(files.glob("*.spv"))],
        "cuda": cuda_code(files),
        "cache": cache_entries(millrace),
        "expression": [
            bytes([pair, 0]) + each.encode() for each in EXPRESSIONS for pair in (0, 0x95, 0xE1)
        ],
    }.items():
        (folder / "seeds" / target).mkdir(parents=True)
        for number, seed in enumerate(seeds):
            (folder / "seeds" / target / str(number)).write_bytes(seed)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]), *sys.argv[2:])
