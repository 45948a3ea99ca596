"""Each example gives the same results under Wine as with the build for Linux, on the same driver.

tests/tools and tests/project check that those results are right."""

import json
import os
import re
import shutil

import numpy as np
from wine_case import BUILD, HEADERS, ROOT, WINDOWS, WineCase

EXAMPLES = ROOT / "specs/examples"
HAS_GLSL = "-DMILLRACE_NO_GLSL" not in (WINDOWS / "config.mk").read_text()
NEEDS = {"heat_ranks": "MPI", "cuda_kernel": "code from nvcc", "window": "GLFW"}


class Examples(WineCase):
    def setUp(self):
        super().setUp()
        # A build without the compiler gets SPIR-V under the name of each shader.
        copy = shutil.copytree(EXAMPLES, self.folder / "specs/examples")
        self.shaders = [] if HAS_GLSL else list(copy.rglob("*.comp"))

    def precompile_for(self, text):
        glslc = os.path.abspath(shutil.which(os.environ.get("GLSLC", "glslc")))
        for shader in self.shaders:
            if shader.stem in text:
                self.execute(glslc, "--target-env=vulkan1.2", shader, "-o", "compiled")
                (self.folder / "compiled").replace(shader)

    def check_batch(self, path):
        text = path.read_text()
        self.precompile_for(text)
        names = [name for kind in ("buffers", "images") for name in json.loads(text).get(kind, {})]
        words = ["run", path.relative_to(ROOT), "--json"]

        def outputs(system):
            return [f"--output={name}={system}-{name}.npy" for name in names]

        got = self.cli(*words, *outputs("windows"), code=None)
        wanted = self.execute(BUILD / "millrace", *words, *outputs("linux"), code=got.returncode)
        self.assertEqual(got.returncode, 1 if path.stem == "wrong_result" else 0, got.stderr)
        for key in "ok", "error", "prints":
            self.assertEqual(json.loads(got.stdout).get(key), json.loads(wanted.stdout).get(key))
        for name in names if got.returncode == 0 else []:
            arrays = (np.load(self.folder / f"{each}-{name}.npy") for each in ("windows", "linux"))
            np.testing.assert_array_equal(*arrays, err_msg=name)

    def check_program(self, path):
        if path.stem in NEEDS:
            self.skipTest(f"it needs {NEEDS[path.stem]}")
        sources = sorted(path.glob("*.c")) if path.is_dir() else [path]
        self.precompile_for("".join(source.read_text() for source in sources))
        got = self.execute("wine", self.compile(*sources))
        libraries = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lmillrace", "-luv", "-lm"]
        self.execute("cc", *HEADERS, *sources, *libraries, "-o", "program")
        wanted = self.execute("./program")
        got, wanted = (
            re.sub(rb"\d+ ticks", b"", each.stdout).splitlines() for each in (got, wanted)
        )
        self.assertTrue(wanted)
        self.assertEqual(got, wanted)


def add_test(check, path):
    name = f"test_{path.name.replace('.', '_')}"
    setattr(Examples, name, lambda self: check(self, path))


for example in EXAMPLES.iterdir():
    if example.suffix == ".json":
        add_test(Examples.check_batch, example)
    elif example.suffix == ".c" or example.is_dir():
        add_test(Examples.check_program, example)
