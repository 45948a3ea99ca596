"""pip installs the Python package from a git URL, and from the wheel of `make wheel`."""

import os
import re
import shutil
import sys
import time
import unittest
import zipfile
from pathlib import Path

from installed import make
from project import BUILD, ROOT, attempt, output_of, scratch_folder

WITH_NUMPY_2 = ROOT / os.environ.get("CONDA_TOOLS", "build/conda") / "scikit-learn/bin/python"
RUNTIME = r"ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so\.\d+"
SHOW_MAPS = "print(open('/proc/self/maps').read())\n"
# The operators compile a kernel, which takes every library in the wheel.
PROGRAM = """
import millrace.array_api as xp, numpy
x = xp.asarray([1, 2, 3], dtype=xp.float32)
print(numpy.__version__[0], (x * x).numpy().tolist())
"""


def repository_of_checkout(folder):
    folder.mkdir()
    shutil.copy(ROOT / "Makefile", folder)
    for name in ["runtime", "streams", "kernels", "tools"]:
        shutil.copytree(ROOT / name, folder / name)
    output_of("git", "init", cwd=folder)
    output_of("git", "add", ".", cwd=folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    output_of("git", *author, "-c", "commit.gpgsign=false", "commit", "-m", "Test", cwd=folder)


def reuse_objects(folder):
    """Returns the variables with which a fresh clone's make has only to link."""
    folder.mkdir()
    shutil.copy(BUILD / "config.mk", folder)
    for name in ["objects", "spirv", "millrace-shaderc"]:
        if (BUILD / name).exists():
            shutil.copytree(BUILD / name, folder / name, ignore=shutil.ignore_patterns("*.d"))
    later = time.time() + 3600
    for path in folder.rglob("*"):
        os.utime(path, (later, later))
    choices = re.search("CONFIGURED_CHOICES := (.*)", (folder / "config.mk").read_text())[1]
    return dict(choice.split("=") for choice in choices.split()) | {"MILLRACE_BUILD": folder}


def install(base, folder, source, **variables):
    """Returns the Python and the package of a new environment, which has the NumPy of `base`."""
    python = folder / "venv/bin/python"
    output_of(base, "-m", "venv", "--system-site-packages", "--without-pip", folder / "venv")
    options = ["--no-build-isolation", "--no-index", "--no-cache-dir", "--no-compile"]
    output_of(python, "-m", "pip", "install", *options, source, cwd=folder, **variables)
    (package,) = {path.resolve() for path in folder.glob("venv/lib/*/site-packages/millrace")}
    return python, package


def mapped_files(lines):
    return {Path(line.split()[-1]) for line in lines if " /" in line}


def python_files(package):
    names = (path.relative_to(package) for path in package.rglob("*"))
    return sorted(name for name in names if name.suffix in (".py", ".pyi", ".typed"))


class PythonInstall(unittest.TestCase):
    def test_the_manuals_ten_lines_run_on_a_package_from_a_git_url(self):
        folder = scratch_folder(self.addCleanup)
        source, build = folder / "source", folder / "build"
        repository_of_checkout(source)
        url = f"git+file://{source}#subdirectory=tools/python"
        python, package = install(sys.executable, folder, url, **reuse_objects(build))
        shutil.rmtree(source)
        shutil.rmtree(build)

        manual = (ROOT / "specs/reference/python.md").read_text()
        example = re.search(r"```python\n(.*?)```", manual, re.S)[1]
        self.assertLessEqual(len(example.splitlines()), 10)
        result, *maps = output_of(python, "-Ic", example + SHOW_MAPS, cwd=folder).splitlines()
        self.assertIn(f"# {result}\n", example)
        libraries = [
            path for path in mapped_files(maps) if re.search("millrace.so|shaderc", path.name)
        ]
        self.assertEqual({package in path.parents for path in libraries}, {True})
        self.assertEqual(python_files(package), python_files(ROOT / "tools/python/millrace"))


class Wheel(unittest.TestCase):
    """It is installed and used with nothing on the PATH, and so with no compiler."""

    @classmethod
    def setUpClass(cls):
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.wheel = ROOT / make("wheel").split()[-1]
        cls.python, cls.package = install(sys.executable, cls.folder, cls.wheel, PATH=cls.folder)
        cls.libraries = sorted(cls.package.glob("*.so*"))
        cls.headers = output_of("objdump", "--private-headers", *cls.libraries)

    def run_program(self, python, before="", **variables):
        program = before + PROGRAM + SHOW_MAPS
        output = output_of(python, "-Ic", program, cwd=self.folder, PATH=self.folder, **variables)
        result, *maps = output.splitlines()
        return result, mapped_files(maps)

    def test_it_has_every_module_and_no_compiled_ones(self):
        self.assertEqual(python_files(self.package), python_files(ROOT / "tools/python/millrace"))
        with zipfile.ZipFile(self.wheel) as archive:
            self.assertNotIn("__pycache__", " ".join(archive.namelist()))

    def test_its_libraries_are_stripped_and_need_only_each_other_and_the_c_and_cpp_runtimes(self):
        needed = set(re.findall(r"NEEDED\s+(\S+)", self.headers))
        own = {path.name for path in self.libraries}
        self.assertEqual(own - needed, {"_native.abi3.so"})
        self.assertEqual([name for name in needed - own if not re.fullmatch(RUNTIME, name)], [])
        paths = re.findall(r"(R\w*PATH)\s+(\S+)", self.headers)
        self.assertEqual(paths, [("RPATH", "$ORIGIN")] * len(own))
        self.assertNotRegex(output_of("readelf", "-SW", *self.libraries), r"\.symtab|\.debug_")

    def test_its_tag_asks_for_the_c_library_that_its_symbols_need(self):
        tag = re.search(r"-cp310-abi3-manylinux_2_(\d+)_\w+\.whl$", self.wheel.name)
        newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", self.headers)))
        self.assertGreaterEqual(int(tag[1]), newest)

    def test_it_has_the_licence_of_each_library_that_it_bundles(self):
        (folder,) = self.package.parent.glob("millrace-*.dist-info/licenses")
        texts = {path.stem.removeprefix("lib"): path.read_text() for path in folder.iterdir()}
        bundled = {re.match(r"lib(.*?)(-opt)?-\w{8}\.so|", path.name)[1] for path in self.libraries}
        self.assertIn("uv", bundled)
        for name in bundled - {None, "millrace"}:
            self.assertIn("Copyright", texts[name.lower()])

    def test_it_runs_on_its_own_libraries_beside_others_of_their_names(self):
        decoys = scratch_folder(self.addCleanup)
        for path in self.libraries:
            (decoys / path.name).write_text("not a library")
        others = f"import ctypes; ctypes.CDLL({str(BUILD / 'libmillrace.so.1')!r})"
        result, mapped = self.run_program(self.python, others, LD_LIBRARY_PATH=decoys)
        self.assertRegex(result, r"\d \[1.0, 4.0, 9.0\]")
        self.assertEqual(set(self.libraries) - mapped, set())

    @unittest.skipUnless(WITH_NUMPY_2.exists(), "tools/setup has made no environment with NumPy 2")
    def test_the_same_wheel_runs_on_a_newer_python_with_numpy_2(self):
        folder = scratch_folder(self.addCleanup)
        python, package = install(WITH_NUMPY_2, folder, self.wheel, PATH=folder)
        result, mapped = self.run_program(python)
        self.assertEqual(result, "2 [1.0, 4.0, 9.0]")
        self.assertEqual(set(package.glob("*.so*")) - mapped, set())


class WithoutPythonsHeaders(unittest.TestCase):
    def test_the_benchmark_is_built_without_the_package(self):
        plan = make("--dry-run", "--what-if=tools/python/native/module.c", "bench", "PYTHON=false")
        self.assertIn("the Python rows have no figures", plan)
        self.assertNotIn("_native", plan)

    def test_a_goal_that_needs_them_names_their_package(self):
        options = [f"BUILD={os.path.relpath(BUILD, ROOT)}", "PYTHON=false", "--dry-run"]
        result = attempt("make", *options, "--what-if=tools/python/native/module.c", "wheel")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("python3-dev", result.stderr)
