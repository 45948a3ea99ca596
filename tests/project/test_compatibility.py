"""Every release's headers and clients are frozen in releases/, and must still be honoured."""

import re
import sys
import unittest

from project import BUILD, ROOT, output_of, scratch_folder

RELEASES = sorted((ROOT / "tests/project/releases").iterdir())
GLSLC = re.search(r"GLSLC=(\S+)", (BUILD / "config.mk").read_text())[1]
PRESENT = [f"-I{ROOT}/runtime", f"-I{ROOT}/kernels"]
# uv.h needs POSIX's types.
INCLUDES = """#define _GNU_SOURCE
#include <millrace_kernels.h>
#include <millrace_uv.h>
#include <stdio.h>
"""
# Only the library makes these, so they may grow although they do not start with their size.
LIBRARYS_OWN = {"type", "member", "resource", "constant_info", "reflection", "matrix_shape"}


def declarations(release):
    text = "".join(path.read_text() for path in sorted(release.rglob("*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


def prototypes(release):
    pattern = r"^MILLRACE_(?:API|CHECKED)\b[^;]*;"
    return re.findall(pattern, declarations(release), flags=re.M)


def facts(release):
    """Yields C expressions for all that a compiled client has built in."""
    text = declarations(release)
    for name, body in re.findall(r"struct (millrace_\w+) \{(.*?)\}", text, flags=re.S):
        members = re.findall(r"(\w+)(?:\[\w+\])?[,;]", body)
        for member in members:
            yield f"offsetof({name}, {member})"
            yield f"sizeof((({name} *)0)->{member})"
        if members[0] != "struct_size" and name.removeprefix("millrace_") not in LIBRARYS_OWN:
            yield f"sizeof({name})"
    for body in re.findall(r"enum[ \w]*\{(.*?)\}", text, flags=re.S):
        yield from re.findall(r"MILLRACE_\w+", body)
    yield from re.findall(r"^#define (MILLRACE_(?!VERSION)\w+) +(?:\d|U?INT)", text, flags=re.M)


class Compatibility(unittest.TestCase):
    def build_and_run(self, source, *options):
        program = scratch_folder(self.addCleanup) / "client"
        link = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lmillrace"]
        output_of("cc", "-std=c11", "-Werror", source, *options, *link, "-o", program)
        return output_of(program)

    def test_a_client_of_each_release_runs_on_this_library(self):
        self.assertTrue(RELEASES)
        for release in RELEASES:
            self.assertEqual(
                self.build_and_run(release / "client.c"),
                "sum 60, untouched 77, then MILLRACE_ERROR_DESTROYED\n",
            )

    def test_a_python_client_of_each_release_runs_on_this_package(self):
        shader = scratch_folder(self.addCleanup) / "empty.comp"
        shader.write_text("#version 450\nvoid main() {}\n")
        spirv = shader.with_suffix(".spv")
        output_of(GLSLC, shader, "-o", spirv)
        for release in RELEASES:
            command = [sys.executable, "-B", release / "client.py", spirv]
            output = output_of(*command, PYTHONPATH=BUILD / "python", PYTHONOPTIMIZE="")
            self.assertEqual(output, f"all as in {release.name}\n")

    def test_no_released_layout_constant_or_prototype_has_changed(self):
        for release in RELEASES:
            lines = [f'printf("{fact} %lld\\n", (long long){fact});' for fact in facts(release)]
            self.assertGreater(len(lines), 400)
            source = scratch_folder(self.addCleanup) / "facts.c"
            again = "\n".join(prototypes(release))
            body = "\n".join(lines)
            source.write_text(f"{INCLUDES}{again}\nint main(void) {{\n{body}\n}}\n")
            self.assertEqual(
                self.build_and_run(source, *PRESENT), self.build_and_run(source, f"-I{release}")
            )

    def test_every_released_function_is_exported_under_its_first_version(self):
        table = output_of("nm", "-D", "--defined-only", BUILD / "libmillrace.so")
        exported = dict(re.findall(r" (millrace_\w+)@@(\S+)", table))
        first = {}
        for release in reversed(RELEASES):
            for prototype in prototypes(release):
                first[re.search(r"(millrace_\w+)\(", prototype)[1]] = f"MILLRACE_{release.name}"
        self.assertGreater(len(first), 80)
        self.assertEqual({name: exported.get(name) for name in first}, first)
