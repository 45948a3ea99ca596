"""`millrace run --renderdoc`, with a mock in RenderDoc's place."""

import subprocess

from cli_case import ROOT, CliCase, saxpy_batch, saxpy_launch


class RenderDoc(CliCase):
    def setUp(self):
        super().setUp()
        source = ROOT / "tests/tools/renderdoc_mock.c"
        name = "librenderdoc.so"
        self.execute("cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", source, "-o", name)

    def test_a_capture_surrounds_the_steps_also_when_one_fails(self):
        batch = saxpy_batch(saxpy_launch(), {"print": "y"}, {"expect": "y", "value": 0})
        env = {"LD_PRELOAD": "./librenderdoc.so", "ASAN_OPTIONS": "verify_asan_link_order=0"}
        result = self.run_batch(batch, "--renderdoc", code=1, env=env, stderr=subprocess.STDOUT)
        self.assertRegex(result.stdout, r"capture starts\ny = \[12.*\ncapture ends\n")

    def test_a_renderdoc_that_is_only_installed_is_not_loaded(self):
        env = {"LD_LIBRARY_PATH": str(self.folder)}
        result = self.run_batch(saxpy_batch({"print": "y"}), "--renderdoc", code=2, env=env)
        self.assertIn("RenderDoc is not in this process", result.stderr)
        self.assertEqual(result.stdout, "")
