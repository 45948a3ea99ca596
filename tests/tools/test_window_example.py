"""The window example shows the galaxy that NumPy computes, whatever happens to its window."""

import os
import re
import shlex
import shutil
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np
from cli_case import BUILD, ROOT, CliCase, sanitizer_flags
from galaxy_reference import mismatch, picture, read_ppm

GUIDE = ROOT / "specs/guide/window.md"
STARS, FRAMES = 1000, 12
SCREEN_WIDTH, SCREEN_HEIGHT = 400, 300
PATIENCE = 200  # seconds, after which what a test waits for is taken never to come
# Closing a lent device unloads the driver and the layer, and LeakSanitizer can then no longer tell
# that what they kept is theirs. The layer reports any Vulkan object that the example leaks.
os.environ["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + " detect_leaks=0"


def setUpModule():
    """Builds the example with the guide's commands, in a stand-in for the checkout."""
    global checkout
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    checkout = Path(scratch.name)
    (checkout / "build").mkdir()
    for name in ["runtime", "specs"]:
        (checkout / name).symlink_to(ROOT / name)
    for built in BUILD.glob("*millrace*"):
        (checkout / "build" / built.name).symlink_to(built)
    strict = ["-Wall", "-Wextra", "-Werror", "-Wl,--allow-shlib-undefined", *sanitizer_flags()]
    for command in re.findall(r"^\$ ((?:glslc|cc) .*)", GUIDE.read_text(), re.MULTILINE):
        command = re.sub("^cc", shlex.join(["cc", *strict]), command)
        subprocess.run(command, shell=True, cwd=checkout, check=True, timeout=300)


def example(*options):
    return [checkout / "build/window", *map(str, options)]


class ExampleCase(CliCase):
    def setUp(self):
        super().setUp()
        (self.folder / "specs").symlink_to(ROOT / "specs")


class Offscreen(ExampleCase):
    def test_the_saved_frame_is_numpys_and_no_call_waited_for_a_slot(self):
        options = ["--width", 250, "--height", 180, "--stars", STARS, "--frames", 41]
        result = self.execute(*example(*options, "--save", "galaxy.ppm"))
        self.assertEqual(result.stdout, "82 launches, 0 stalls\n")
        saved = read_ppm(self.folder / "galaxy.ppm")
        self.assertIsNone(mismatch(saved, picture(STARS, 41, 250, 180)))
        # A frame that was drawn from a stale buffer would not pass.
        self.assertIsNotNone(mismatch(saved, picture(STARS, 40, 250, 180)))

    def test_bad_options_get_the_usage(self):
        for options in [["--stars"], ["--stars", 0], ["--width", "9x"], ["--colour", 1]]:
            with self.subTest(options=options):
                self.assertIn("usage: window", self.execute(*example(*options), code=1).stderr)


class InAWindow(ExampleCase):
    def setUp(self):
        super().setUp()
        self.require_validation_layer()
        for program in ["Xvfb", "xdotool"]:
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")
        # The server takes a display that is free, and prints its number once it is ready.
        options = f"-displayfd 1 -screen 0 {SCREEN_WIDTH}x{SCREEN_HEIGHT}x24 -fbdir ."
        server = self.start("Xvfb", *options.split(), *"-nolisten tcp -nocursor -noreset".split())
        number = server.stdout.readline().strip()
        self.assertTrue(number, self.errors_of(server))
        self.display = {"DISPLAY": f":{number}"}

    def start(self, *command, env=None):
        with open(self.folder / f"{Path(command[0]).name}.log", "w") as log:
            options = {"stdout": subprocess.PIPE, "stderr": log, "text": True}
            process = subprocess.Popen(command, cwd=self.folder, env=env, **options)
        self.enterContext(process)
        self.addCleanup(process.terminate)
        return process

    def errors_of(self, process):
        return (self.folder / f"{Path(process.args[0]).name}.log").read_text()

    def open_window(self, width, height, **variables):
        options = ["--width", width, "--height", height, "--stars", STARS, "--frames", FRAMES]
        variables |= self.display | {"MILLRACE_VALIDATE": "1"}
        self.program = self.start(*example(*options), env=os.environ | variables)

    def xdotool(self, *words):
        """In `words`, %1 is the window."""
        self.execute("xdotool", "search", "--name", "^Galaxy$", *map(str, words), env=self.display)

    def press(self, key):
        self.xdotool("windowfocus", "--sync", "%1")
        self.execute("xdotool", "key", key, env=self.display)

    def screen(self):
        """Reads the server's framebuffer, which is a file in the format of xwd."""
        dump = (self.folder / "Xvfb_screen0").read_bytes()
        header = struct.unpack_from(">25I", dump)
        header_size, colour_count, colour_size = header[0], header[19], 12
        pixels = np.frombuffer(dump, np.uint8, offset=header_size + colour_count * colour_size)
        return pixels.reshape(SCREEN_HEIGHT, SCREEN_WIDTH, 4)[..., 2::-1]

    def wait_for_screen(self, window):
        """With no window manager, the window lies in the corner of a black screen."""
        height, width, _ = window.shape
        wanted = np.pad(window, [(0, SCREEN_HEIGHT - height), (0, SCREEN_WIDTH - width), (0, 0)])
        deadline = time.monotonic() + PATIENCE
        while difference := mismatch(self.screen(), wanted):
            errors = self.errors_of(self.program)
            self.assertNotIn("millrace: validation:", errors)
            self.assertIsNone(self.program.poll(), errors)
            self.assertLess(time.monotonic(), deadline, difference)
            time.sleep(0.05)

    def close_window(self):
        """Returns the lines that the program printed before its counters."""
        self.press("Escape")
        output, _ = self.program.communicate(timeout=PATIENCE)
        errors = self.errors_of(self.program)
        self.assertNotIn("millrace: validation:", errors)
        self.assertEqual(self.program.returncode, 0, errors)
        *lines, counters = output.splitlines()
        self.assertRegex(counters, r"^\d+ launches, 0 stalls$")
        return lines

    def test_the_window_shows_numpys_frames_as_it_grows_shrinks_and_is_hidden(self):
        self.open_window(256, 160)
        self.wait_for_screen(picture(STARS, FRAMES, 256, 160))

        self.xdotool("windowfocus", "--sync", "key", "space", "windowsize", "%1", 391, 283)
        self.wait_for_screen(picture(STARS, 2 * FRAMES, 391, 283))

        self.xdotool("windowsize", "%1", 150, 210)
        self.wait_for_screen(picture(STARS, 2 * FRAMES, 150, 210))

        self.xdotool("windowfocus", "--sync", "key", "space", "windowunmap", "%1")
        self.wait_for_screen(np.zeros((0, 0, 3)))
        self.xdotool("windowmap", "%1")
        self.wait_for_screen(picture(STARS, 3 * FRAMES, 150, 210))
        self.assertEqual(self.close_window(), [])

    def test_a_stale_swapchain_is_replaced_and_every_submission_is_locked_and_waits(self):
        source = ROOT / "tests/tools/swapchain_faults.c"
        flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT / 'runtime'}"]
        self.execute("cc", source, *flags, "-o", "faults.so")
        self.open_window(256, 160, LD_PRELOAD=str(self.folder / "faults.so"))
        self.wait_for_screen(picture(STARS, FRAMES, 256, 160))
        self.assertEqual(
            self.close_window(),
            [
                "new swapchain",
                *["out of date at acquire", "no pixels", "new swapchain"],
                *["out of date at present", "new swapchain"],
                *["suboptimal", "new swapchain"],
            ],
        )
