"""The process around the library: its exit, its locale, its descriptors and its library path."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from package import BUILD, Case, run_program

START = "import locale, os, sys, threading, time, millrace as mr\n"


class Surroundings(Case):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, program, **variables):
        with mock.patch.dict(os.environ, {name: str(value) for name, value in variables.items()}):
            result = run_program(START + program)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_a_program_may_exit_while_the_driver_compiles_its_first_kernel(self):
        launch = "y = mr.softmax(mr.Device().zeros(1024))"
        for delay in 0.005, 0.02, 0.035, 0.05, 0.07:
            with self.subTest(delay):
                self.output_of(f"{launch}; time.sleep({delay})", MESA_SHADER_CACHE_DISABLE="true")

    def test_a_turkish_locale_changes_neither_names_nor_numbers(self):
        subprocess.run(
            ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", self.folder / "tr"], check=True
        )
        program = f"""
locale.setlocale(locale.LC_ALL, "tr")
device = mr.Device({self.device.adapter.name.swapcase()!r})
print(locale.str(0.5), mr.map("x + 0.25", x=device.zeros(1)).numpy()[0])
try:
    mr.layer_norm(device.zeros(4), epsilon=-0.5)
except mr.Error as error:
    print(error)
"""
        printed = self.output_of(program, LOCPATH=self.folder)
        self.assertRegex(printed, r"^0,5 0\.25\n.*`epsilon` is -0\.5")

    def test_a_trace_stays_whole_when_standard_error_is_closed(self):
        trace = self.folder / "trace.json"
        program = "os.close(2); mr.Device().zeros(4).numpy()"
        self.output_of(program, MILLRACE_TRACE=trace, MILLRACE_LOG="debug")
        self.assertIn("millrace_device_open", json.dumps(json.loads(trace.read_text())))

    def test_the_library_path_cannot_replace_the_bundled_compiler(self):
        bundled = list((BUILD / "millrace-shaderc").glob("*.so*"))
        if not bundled:
            self.skipTest("the library was built with the system's shaderc")
        for library in bundled:
            (self.folder / library.name).write_text("This is no library.")
        program = "print(mr.map('x + 1', x=mr.Device().zeros(1)).numpy()[0])"
        path = f"{self.folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        self.assertEqual(self.output_of(program, LD_LIBRARY_PATH=path), "1.0\n")
