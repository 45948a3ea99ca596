"""`make install` as a packager runs it, then the installed files as a user's build finds them."""

import os
import shlex
import unittest

from project import BUILD, ROOT, output_of, scratch_folder

# The example adds 0.5 x to y 100 times, and both start as 1, 2, 3, 4.
SAXPY_OUTPUT = "51 102 153 204\n"


class Install(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.prefix = cls.folder / "prefix"
        stage = cls.folder / "stage"
        build = os.path.relpath(BUILD, ROOT)
        output_of("make", "install", f"BUILD={build}", f"PREFIX={cls.prefix}", f"DESTDIR={stage}")
        cls.wrote_to_prefix = cls.prefix.exists()
        (stage / cls.prefix.relative_to("/")).rename(cls.prefix)
        cls.left_in_stage = [path for path in stage.rglob("*") if not path.is_dir()]

    def pkg_config(self, *options):
        folder = self.prefix / "lib/pkgconfig"
        return shlex.split(output_of("pkg-config", *options, "millrace", PKG_CONFIG_PATH=folder))

    def build_example(self, name, libraries):
        program = self.folder / name
        source = ROOT / "specs/examples/saxpy.c"
        output_of("cc", source, *self.pkg_config("--cflags"), *libraries, "-o", program)
        return program

    def test_everything_goes_under_destdir_and_prefix(self):
        self.assertFalse(self.wrote_to_prefix)
        self.assertEqual(self.left_in_stage, [])
        self.assertEqual(
            {path.name for path in self.prefix.iterdir()}, {"bin", "include", "lib", "share"}
        )
        self.assertTrue((self.prefix / "share/millrace/batch.schema.json").is_file())

    def test_the_installed_cli_runs_on_the_installed_library(self):
        program = self.prefix / "bin/millrace"
        self.assertIn(self.pkg_config("--modversion")[0], output_of(program, "--version").split())
        self.assertRegex(output_of("ldd", program), f"libmillrace.so.* => {self.prefix}/")

    def test_the_example_runs_on_the_shared_library(self):
        program = self.build_example("shared", self.pkg_config("--libs"))
        self.assertIn("libmillrace.so", output_of("objdump", "-p", program))
        self.assertEqual(output_of(program, LD_LIBRARY_PATH=self.prefix / "lib"), SAXPY_OUTPUT)

    def test_the_example_runs_on_the_static_library(self):
        libraries = self.pkg_config("--libs", "--static")
        libraries[libraries.index("-lmillrace")] = "-l:libmillrace.a"
        program = self.build_example("static", libraries)
        self.assertNotIn("libmillrace.so", output_of("objdump", "-p", program))
        self.assertEqual(output_of(program), SAXPY_OUTPUT)
