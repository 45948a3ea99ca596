"""What a program that links millrace.dll gets."""

import json
import re

from wine_case import MINGW, ROOT, WINDOWS, WineCase

# isort: split
from test_event_loop import STORY
from test_interface import declared_functions


class Dll(WineCase):
    def dump(self, name):
        return self.execute(f"{MINGW}-objdump", "-p", WINDOWS / name).stdout.decode()

    def test_it_exports_the_public_functions_and_nothing_else(self):
        table = self.dump("millrace.dll").split("[Ordinal/Name Pointer] Table")[1].split("\n\n")[0]
        self.assertEqual(set(re.findall(r"\] (\S+)$", table, re.M)), declared_functions())

    def test_it_and_the_cli_load_without_vulkan_and_without_the_compilers_libraries(self):
        for name in "millrace.dll", "millrace.exe":
            needed = re.findall(r"dll name: (\S+)", self.dump(name).lower())
            self.assertIn("kernel32.dll", needed)
            self.assertEqual([each for each in needed if re.match("vulkan|lib|zlib", each)], [])

    def test_callbacks_reach_a_libuv_loop(self):
        output = self.execute("wine", self.compile(ROOT / "tests/project/uv_client.c")).stdout
        self.assertEqual(output.decode().splitlines(), STORY.splitlines())

    def test_a_program_may_exit_with_work_in_flight(self):
        program = self.compile(ROOT / "tests/platforms/windows/exit_client_windows.c")
        # ExitProcess runs no exit handler, so nothing can finish a trace then.
        self.assertEqual(self.execute("wine", program, "ExitProcess", code=7).stderr, b"")
        for way in "return", "thread":
            with self.subTest(way):
                result = self.execute("wine", program, way, code=7, MILLRACE_TRACE=f"{way}.json")
                self.assertEqual(result.stderr, b"")
                trace = json.loads((self.folder / f"{way}.json").read_text())
                self.assertEqual(sum(event.get("cat") == "kernel" for event in trace), 40)
