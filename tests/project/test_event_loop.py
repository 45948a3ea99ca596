"""millrace_uv.h, as a C and as a C++ program use it."""

import unittest

from project import BUILD, ROOT, output_of, scratch_folder

STORY = """\
refused MILLRACE_ERROR_INVALID_ARGUMENT
alive 0
queued MILLRACE_OK
alive 1
first MILLRACE_OK
late MILLRACE_ERROR_DESTROYED
device MILLRACE_OK
second MILLRACE_OK
third MILLRACE_OK
closed
"""


class EventLoop(unittest.TestCase):
    def test_the_loop_lives_while_a_callback_is_pending_and_closing_drops_none(self):
        program = scratch_folder(self.addCleanup) / "client"
        options = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT}/runtime", "-o", program]
        options += [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lmillrace", "-luv"]
        # uv.h needs POSIX's types, which a strict -std=c11 hides.
        for compiler in ["cc", "-std=gnu11"], ["c++", "-std=c++17", "-xc++"]:
            with self.subTest(compiler[0]):
                output_of(*compiler, ROOT / "tests/project/uv_client.c", *options)
                self.assertEqual(output_of(program), STORY)
