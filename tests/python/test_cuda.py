"""CUDA code from Python. Without an NVIDIA GPU, twins run their shaders."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from package import SAXPY, Case, mr

PTX = """.version 6.0
.target sm_50
.address_size 64
.entry saxpy(.param .u64 x, .param .f32 a, .param .u64 y, .param .u64 scratch) {
    .reg .u32 i; .reg .u64 from, to; .reg .f32 scale, u, v;
    mov.u32 i, %tid.x;
    ld.param.u64 from, [x]; mad.wide.u32 from, i, 4, from; ld.global.f32 u, [from];
    ld.param.u64 to, [y]; mad.wide.u32 to, i, 4, to; ld.global.f32 v, [to];
    ld.param.f32 scale, [a]; fma.rn.f32 v, scale, u, v; st.global.f32 [to], v;
}
"""
PARAMETERS = {"x": "read", "a": np.float32, "y": "read-write", "scratch": "null"}
CODE = mr.CudaCode(PTX, PARAMETERS, block_size=4)


class Cuda(Case):
    def assert_is_saxpy(self, kernel):
        (host_x, x), (host_y, y) = self.pair(4), self.pair(4)
        for a in (2, 3):
            kernel.launch(1, x=x, y=y, a=a)
        self.same(y, host_y + 5 * host_x)

    def test_a_twin_runs_on_any_device(self):
        self.assert_is_saxpy(self.device.kernel(SAXPY, cuda=replace(CODE, code=PTX.encode())))

    def test_cuda_code_alone_runs_or_names_the_missing_feature(self):
        if "cudaKernels" in self.device.adapter.features:
            self.assert_is_saxpy(self.device.kernel(cuda=CODE))
        else:
            self.refused(
                (mr.UnsupportedError, "cudaKernels", lambda: self.device.kernel(cuda=CODE))
            )

    def test_mistakes_are_named(self):
        def making(**changes):
            return lambda: self.device.kernel(cuda=replace(CODE, **changes))

        def with_a(kind):
            return making(parameters=PARAMETERS | {"a": kind})

        self.refused(
            (TypeError, "give a shader", self.device.kernel),
            (TypeError, "as cuda=", lambda: self.device.kernel(CODE)),
            (TypeError, "not str", lambda: self.device.kernel(cuda=PTX)),
            (TypeError, "must be a dict", making(parameters=list(PARAMETERS.values()))),
            (mr.FileError, "none.ptx", making(code=Path("none.ptx"))),
            (mr.CompileError, "neither a cubin nor PTX", making(code="")),
            (mr.InvalidArgumentError, 'it has "saxpy"', making(entry="axpy")),
            (mr.InvalidArgumentError, "one, two or three", making(block_size=())),
            (mr.OutOfRangeError, "64 x 32 x 1", making(block_size=(64, 32))),
            (mr.OutOfRangeError, "shared_size", making(shared_size=-1)),
            (mr.InvalidArgumentError, "give a dtype", with_a("in")),
            (mr.InvalidArgumentError, "give a dtype", with_a(None)),
            (mr.InvalidArgumentError, '"a" is .*a bool is uint8', with_a(bool)),
            (mr.InvalidArgumentError, "12 bytes, but has 4", with_a((np.uint32, 3))),
        )
