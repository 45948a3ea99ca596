"""CUDA code in batches, captures and examples. Without an NVIDIA GPU, twins run their shaders."""

import json
import shutil
import subprocess
import sys

from cli_case import BUILD, NO_DEVICE, ROOT, SAXPY, CliCase, saxpy_batch, saxpy_launch
from jsonschema import Draft7Validator

EXAMPLES = ROOT / "specs/examples"
NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
VALIDATOR = Draft7Validator(json.loads((ROOT / "specs/batch.schema.json").read_text()))
PTX = """.version 6.0
.target sm_50
.address_size 64
.entry saxpy(.param .u64 x, .param .u64 y, .param .f32 a, .param .u32 n) {
    .reg .pred past; .reg .u32 i, count; .reg .u64 from, to; .reg .f32 scale, u, v;
    mov.u32 i, %tid.x; ld.param.u32 count, [n]; setp.ge.u32 past, i, count; @past ret;
    ld.param.u64 from, [x]; mad.wide.u32 from, i, 4, from; ld.global.f32 u, [from];
    ld.param.u64 to, [y]; mad.wide.u32 to, i, 4, to; ld.global.f32 v, [to];
    ld.param.f32 scale, [a]; fma.rn.f32 v, scale, u, v; st.global.f32 [to], v;
}
"""
PARAMETERS = [
    {"name": "x", "pointer": "read"},
    {"name": "y"},
    {"name": "a", "dtype": "f32"},
    {"name": "n", "dtype": "u32"},
]
CUDA = {"file": "saxpy.ptx", "block_size": 64, "parameters": PARAMETERS}
BOUNDED = """struct Three { int words[3]; };
extern "C" __global__ void __cluster_dims__(2) other() {}
extern "C" __global__ void __launch_bounds__(96) go(float *p, char c, Three three) {
    __shared__ float tile[100];
    tile[threadIdx.x] = p[c]; __syncthreads(); p[0] = tile[three.words[2]];
}
"""


def alone(*steps, **changes):
    return saxpy_batch(*steps, kernel={"cuda": CUDA | changes})


class Cuda(CliCase):
    def setUp(self):
        super().setUp()
        self.write("saxpy.ptx", PTX)

    def nvcc(self, *words):
        if not NVCC:
            self.skipTest("there is no nvcc")
        subprocess.run([NVCC, *words], cwd=self.folder, check=True)

    def test_a_twin_runs_everywhere_and_cuda_code_alone_needs_the_feature(self):
        steps = [saxpy_launch(args={"y": "y", "x": "x"}), {"print": "y"}]
        twin = saxpy_batch(*steps, kernel={"source": SAXPY, "cuda": CUDA})
        VALIDATOR.validate(twin)
        VALIDATOR.validate(alone(*steps))
        self.assertEqual(self.printed(twin), [[12, 14, 16, 18]])
        self.cli("check", self.write("batch.json", alone(*steps)), env=NO_DEVICE)
        refused = self.run_batch(alone(*steps), code=2, env={"MILLRACE_DISABLE": "cudaKernels"})
        self.assertIn("needs cudaKernels", refused.stderr)

    def test_cuda_code_alone_runs(self):
        if "cudaKernels" not in self.adapter()["features"]:
            self.skipTest("the device lacks cudaKernels")
        self.assertEqual(self.printed(alone(saxpy_launch(), {"print": "y"})), [[12, 14, 16, 18]])

    def test_mistakes_are_named_without_a_device(self):
        for changes, words in [
            ({"block_size": [1, 1, 1, 1]}, "1 to 3 sizes"),
            ({"blocks": 1}, "blocks"),
            ({"parameters": [{"pointer": "in"}]}, '"read", "write"'),
            ({"parameters": [{"count": 2}]}, '"count" goes with'),
            ({"parameters": [{"pointer": "read", "dtype": "f32"}]}, '"dtype"'),
        ]:
            self.assert_refused(alone(**changes), words)
            self.assertFalse(VALIDATOR.is_valid(alone(**changes)))
        self.assert_refused(alone(file="none.ptx"), "none.ptx")
        self.assert_refused(alone(entry="axpy"), 'no entry "axpy"; it has "saxpy"')
        self.assert_refused(alone(parameters=[]), "4 parameters (of 8, 8, 4, 4 bytes)")
        self.assert_refused(alone(saxpy_launch(args=["x"])), '"y"', "missing")
        self.assert_refused(alone(saxpy_launch(threads=None, indirect="x")), "indirectly")
        self.assert_refused(saxpy_batch(kernel={"file": "saxpy.ptx"}), "PTX", "`cuda` code")

    def test_what_nvcc_makes_is_read_rightly(self):
        self.write("go.cu", BOUNDED)
        fitting = [{}, {"dtype": "i8"}, {"dtype": "i32", "count": 3}]
        self.nvcc("-ptx", "-arch=sm_90", "go.cu", "-o", "go.ptx")
        self.nvcc("-cubin", "-arch=sm_90", "go.ptx", "-o", "go.cubin")
        for file in ("go.ptx", "go.cubin"):
            good = {"file": file, "entry": "go", "parameters": fitting, "block_size": 96}
            self.cli("check", self.write("batch.json", alone(**good)), env=NO_DEVICE)
            self.assert_refused(alone(**good | {"entry": "stop"}), '"other"', '"go"')
            self.assert_refused(alone(**good | {"parameters": []}), "(of 8, 1, 12 bytes)")
            self.assert_refused(alone(**good | {"block_size": 97}), "allows 96")
            clustered = alone(file=file, entry="other", parameters=[])
            refused = self.cli("check", self.write("batch.json", clustered), code=2, env=NO_DEVICE)
            self.assertIn("needs clusters", refused.stderr)
        self.assertIn('"cuda"', self.cli("inspect", "go.cubin", code=2).stderr)

    def captured(self, test, key="kernel"):
        """Captures one of the library's tests, in which CUDA code runs on any device."""
        variables = {"MILLRACE_TEST_CAPTURE": str(self.folder / "capture")}
        variables["MILLRACE_TEST_PATH"] = "default"
        self.execute(BUILD / "millrace-tests", f"streams/launcher/cuda_{test}", env=variables)
        batch = json.loads((self.folder / "capture/batch.json").read_text())
        VALIDATOR.validate(batch)
        return [step[key] for step in batch["steps"] if key in step]

    def test_a_capture_of_cuda_code_alone_is_a_whole_batch(self):
        _, mix = self.captured("ordering/a_cuda_kernel_between")
        self.assertEqual(list(mix), ["cuda"])
        replays = "cudaKernels" in self.adapter()["features"]
        result = self.cli(
            "run" if replays else "check", "capture", env={} if replays else NO_DEVICE
        )
        self.assertNotIn("warning", result.stderr)

    def test_a_capture_of_a_twin_that_ran_as_cuda_code_replays(self):
        twin, _ = self.captured("ordering/a_twin_and_its_shader")
        self.assertIn(".entry mix(", (self.folder / "capture" / twin["cuda"]["file"]).read_text())
        kinds = [each.get("pointer") or each["dtype"] for each in twin["cuda"]["parameters"]]
        self.assertEqual(kinds, ["read-write", "read", "u32"])
        self.assertNotIn("warning", self.cli("run", "capture").stderr)

    def test_a_capture_translates_a_pointer_inside_a_value(self):
        [[address]] = self.captured("driver_calls/a_pointer_inside", "addresses")
        self.assertEqual(address["at"], 8)
        self.cli("check", "capture", env=NO_DEVICE)

    def test_the_cuda_example_prints_51_times_its_input(self):
        self.nvcc("-ptx", EXAMPLES / "cuda_kernel.cu")
        program = self.compile(EXAMPLES / "cuda_kernel.c")
        self.assertEqual(self.execute(program, "cuda_kernel.ptx").stdout, "51 102 153 204\n")

    def test_the_triton_example_matches_numpy(self):
        pythons = filter(None, [sys.executable, shutil.which("python3")])
        probe = ["-c", "import numpy, triton"]
        able = [
            p for p in pythons if not subprocess.run([p, *probe], capture_output=True).returncode
        ]
        if not able or "cudaKernels" not in self.adapter()["features"]:
            self.skipTest("it needs Triton, and a device with cudaKernels")
        variables = {"PYTHONPATH": str(BUILD / "python")}
        result = self.execute(able[0], "-B", EXAMPLES / "triton_kernel.py", env=variables)
        self.assertEqual(result.stdout, "the rows sum to 500\nand match NumPy's\n")
