"""What users do with an installed Millrace, however it came there, from outside the checkout."""

import json
import os
import shlex
import shutil
import sys

from project import BUILD, ROOT, output_of

# The example adds 0.5 x to y 100 times, and both start as 1, 2, 3, 4.
SAXPY_OUTPUT = "51 102 153 204\n"
DOUBLING = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer X { float x[]; };
void main() { x[gl_LocalInvocationIndex] *= 2; }"""
IN_PYTHON = """
import sys, millrace, numpy
with millrace.Device() as device:
    x = device.array(numpy.array([1, 2, 3, 4], numpy.float32))
    device.kernel(sys.argv[1]).launch(1, x=x)
    print(x.numpy().tolist())
print(open("/proc/self/maps").read())
"""
PYTHON_FOLDER = "lib/python3/dist-packages"


def make(*arguments):
    """Runs make in the checkout, on the build under test."""
    return output_of("make", f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments)


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


class UsersPrograms:
    """The class that takes these tests sets `folder`, `prefix` and `libraries`."""

    def run_outside(self, *command, **variables):
        return output_of(*command, cwd=self.folder, **variables)

    def pkg_config(self, *options):
        command = ["pkg-config", f"--define-variable=prefix={self.prefix}", *options, "millrace"]
        return shlex.split(self.run_outside(*command, PKG_CONFIG_PATH=self.libraries / "pkgconfig"))

    def build_example(self, name, libraries):
        source = shutil.copy(ROOT / "specs/examples/saxpy.c", self.folder)
        self.run_outside("cc", source, *self.pkg_config("--cflags"), *libraries, "-o", name)
        return self.folder / name

    def assert_loads_the_installed_library(self, program):
        self.assertRegex(output_of("ldd", program), f"libmillrace.so.1 => {self.prefix}/")

    def test_the_cli_runs_a_kernel_on_the_installed_library(self):
        program = self.prefix / "bin/millrace"
        self.assert_loads_the_installed_library(program)
        self.assertIn(self.pkg_config("--modversion")[0], output_of(program, "--version").split())
        batch = {
            "buffers": {"x": {"data": [1, 2, 3, 4]}},
            "kernels": {"double": {"file": "double.comp"}},
            "steps": [{"launch": "double", "threads": 4, "args": {"x": "x"}}, {"print": "x"}],
        }
        (self.folder / "double.comp").write_text(DOUBLING)
        (self.folder / "double.json").write_text(json.dumps(batch))
        report = json.loads(self.run_outside(program, "run", "double.json", "--json"))
        self.assertEqual(report["prints"][0]["data"], [2, 4, 6, 8])

    def test_python_runs_a_kernel_on_the_installed_library(self):
        command = [sys.executable, "-B", "-c", IN_PYTHON, DOUBLING]
        output = self.run_outside(*command, PYTHONPATH=self.prefix / PYTHON_FOLDER)
        self.assertEqual(output.splitlines()[0], "[2.0, 4.0, 6.0, 8.0]")
        self.assertIn(f"{self.libraries}/libmillrace.so", output)

    def test_pkg_config_links_the_shared_library(self):
        program = self.build_example("shared", self.pkg_config("--libs"))
        self.assertIn("libmillrace.so", output_of("objdump", "-p", program))
        self.assertEqual(self.run_outside(program, LD_LIBRARY_PATH=self.libraries), SAXPY_OUTPUT)

    def test_pkg_config_links_the_static_library(self):
        libraries = self.pkg_config("--libs", "--static")
        libraries[libraries.index("-lmillrace")] = "-l:libmillrace.a"
        program = self.build_example("static", libraries)
        self.assertNotIn("libmillrace.so", output_of("objdump", "-p", program))
        self.assertEqual(self.run_outside(program), SAXPY_OUTPUT)

    def test_cmake_links_c_and_cpp_and_statically_beside_the_programs_own_vulkan_and_cjson(self):
        project = shutil.copytree(ROOT / "tests/project/user", self.folder / "user")
        shutil.copy(ROOT / "specs/examples/saxpy.c", project)
        built = project / "built"
        self.run_outside("cmake", "-S", project, "-B", built, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.run_outside("cmake", "--build", built)
        self.assert_loads_the_installed_library(built / "in_c")
        self.assertEqual(self.run_outside(built / "in_c"), SAXPY_OUTPUT)
        self.assertEqual(self.run_outside(built / "in_cpp"), "1 4 9 16\n")
        static = built / "with_own_libraries"
        self.assertNotIn("libmillrace.so", output_of("objdump", "-p", static))
        self.assertEqual(self.run_outside(static), SAXPY_OUTPUT + "own instance kept\n")
