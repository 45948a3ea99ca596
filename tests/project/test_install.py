"""`make install` as a packager runs it, and `make uninstall`."""

import shutil
import unittest

from installed import PYTHON_FOLDER, UsersPrograms, files_under, make
from project import ROOT, attempt, output_of, scratch_folder


class Install(UsersPrograms, unittest.TestCase):
    """The files are used in another folder than the PREFIX that they were made for."""

    @classmethod
    def setUpClass(cls):
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.intended = cls.folder / "intended"
        cls.stage = cls.folder / "stage"
        cls.prefix = cls.folder / "moved"
        cls.libraries = cls.prefix / "lib"
        python = f"PYTHONDIR={cls.intended / PYTHON_FOLDER}"
        make("install", f"PREFIX={cls.intended}", python, f"DESTDIR={cls.stage}")
        (cls.stage / cls.intended.relative_to("/")).rename(cls.prefix)

    def test_everything_goes_under_destdir_and_prefix(self):
        self.assertFalse(self.intended.exists())
        self.assertEqual(files_under(self.stage), [])
        self.assertEqual(
            {path.name for path in self.prefix.iterdir()}, {"bin", "include", "lib", "share"}
        )
        self.assertTrue((self.prefix / "include/millrace_uv.h").is_file())
        self.assertTrue((self.prefix / "share/millrace/batch.schema.json").is_file())

    def test_every_public_header_is_installed(self):
        headers = sorted(path.name for path in ROOT.glob("*/millrace*.h"))
        shaders = ROOT / "runtime/shader"
        headers += [str(path.relative_to(shaders)) for path in shaders.rglob("*.glsl")]
        self.assertIn("millrace/math.glsl", headers)
        self.assertCountEqual(files_under(self.prefix / "include"), headers)

    def test_pkg_config_names_the_prefix_and_not_the_staging_folder(self):
        folder = self.libraries / "pkgconfig"
        flags = output_of("pkg-config", "--cflags", "--libs", "millrace", PKG_CONFIG_PATH=folder)
        expected = [f"-I{self.intended}/include", f"-L{self.intended}/lib", "-lmillrace"]
        self.assertEqual(flags.split(), expected)

    def test_cmake_accepts_only_a_version_that_this_one_serves(self):
        version = self.pkg_config("--modversion")[0]
        served = ["", "1", "1.0", f"{version} EXACT", "0.5...<2", f"0.5...{version}"]
        refused = ["0.9", "1.999", "2", "1.999 EXACT", "2...3", f"0.5...<{version}"]
        for number, wanted in enumerate(served + refused):
            with self.subTest(wanted=wanted):
                project = self.folder / f"version{number}"
                project.mkdir()
                (project / "CMakeLists.txt").write_text(
                    "cmake_minimum_required(VERSION 3.19)\nproject(User NONE)\n"
                    f"find_package(Millrace {wanted} REQUIRED PATHS {self.prefix} NO_DEFAULT_PATH)"
                )
                result = attempt("cmake", ".", cwd=project)
                self.assertEqual(result.returncode == 0, wanted in served, result.stderr)

    def test_uninstall_removes_what_was_installed_and_nothing_else(self):
        stage = self.folder / "a stage"
        prefix = shutil.copytree(self.prefix, stage / "a prefix", symlinks=True)
        others = ["bin/millrace-notes", "lib/libmillrace.so.2", "share/millrace/mine.json"]
        for name in others:
            (prefix / name).touch()
        make(
            "uninstall",
            "PREFIX=/a prefix",
            f"PYTHONDIR=/a prefix/{PYTHON_FOLDER}",
            f"DESTDIR={stage}",
        )
        self.assertEqual(files_under(prefix), others)
