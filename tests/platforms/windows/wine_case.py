"""Runs the build for Windows under Wine, in a scratch folder. with_wine must have set Wine up."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("MILLRACE_BUILD", ROOT / "build")).resolve()
WINDOWS = BUILD / "windows"
PREFIX = BUILD / "windows-prefix"
MINGW = "x86_64-w64-mingw32"
HEADERS = [f"-I{ROOT}/runtime", f"-I{ROOT}/kernels"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
LIBUV = ["-luv", "-lws2_32", "-liphlpapi", "-luserenv", "-lpsapi"]

# Some tests share their expectations with those of the build for Linux.
sys.path.append(str(ROOT / "tests/project"))


class WineCase(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="millrace-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def execute(self, *command, code=0, feed=b"", **variables):
        """Returns the result, whose output is bytes. Any exit status will do if `code` is None."""
        # Wine looks for the DLL on this path.
        variables = {"WINEPATH": str(WINDOWS), "MILLRACE_CACHE": "none"} | variables
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | variables,
            input=feed,
            capture_output=True,
            timeout=300,
        )
        if b"without its GLSL compiler (GLSL=0)" in result.stderr:
            self.skipTest("it needs the GLSL compiler, which this build lacks")
        if code is not None:
            self.assertEqual(result.returncode, code, result.stderr.decode(errors="replace"))
        return result

    def cli(self, *words, **options):
        return self.execute("wine", WINDOWS / "millrace.exe", *words, **options)

    def compile(self, *arguments):
        """Builds a C program against the DLL, and returns its path."""
        flags = [*STRICT, *HEADERS, f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-static"]
        library = WINDOWS / "libmillrace.dll.a"
        self.execute(f"{MINGW}-gcc-posix", *flags, *arguments, library, *LIBUV, "-o", "program.exe")
        return self.folder / "program.exe"
