"""The CUDA example builds wherever there is an nvcc, and runs wherever CUDA has the device."""

import os
import shutil
import subprocess

from cli_case import BUILD, ROOT, CliCase

NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")


class SharingExample(CliCase):
    def test_cuda_and_millrace_lose_no_turn_or_the_missing_feature_is_named(self):
        if not NVCC:
            self.skipTest("there is no nvcc")
        if "asan" in self.execute("ldd", BUILD / "libmillrace.so").stdout:
            self.skipTest("nvcc does not link the sanitizers")
        source, program = ROOT / "specs/examples/share_with_cuda.cu", self.folder / "share"
        flags = [f"-I{ROOT / 'runtime'}", f"-L{BUILD}", "-lmillrace", f"-Xlinker=-rpath={BUILD}"]
        subprocess.run([NVCC, source, *flags, "-o", program], check=True)
        environment = {**os.environ, "MILLRACE_VALIDATE": "0"}
        run = subprocess.run([program], capture_output=True, text=True, env=environment, timeout=60)
        if run.stdout:
            self.assertEqual(run.stdout, "0 wrong words after 200 turns each\n")
            self.assertEqual(run.returncode, 0, run.stderr)
        else:
            self.assertRegex(run.stderr, "lacks external(Memory|Semaphore)Fd")
