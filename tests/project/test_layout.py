"""Holds the tree to its layers, by what files include and by what their objects call."""

import os
import re
import unittest
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

from project import BUILD, ROOT, output_of

FOLDERS = ["runtime", "streams", "kernels", "tools", "specs", "bench", "tests"]
STREAM_LAYERS = ["trace", "core", "resources", "launcher", "transfer", "graph", "sync", "debug"]
# A file's layer is the longest of these that holds it. A layer may use only those before it.
LAYERS = ["runtime/base", "runtime", *(f"streams/{name}" for name in STREAM_LAYERS), "streams"]
LAYERS += ["streams/vulkan", *FOLDERS[2:]]
# These layers use the public headers, and beside those only the layers named here.
BEHIND_PUBLIC_HEADERS = {"kernels": {"runtime/base"}, "tools": {"runtime/base"}, "specs": set()}
# The rest of streams/ reaches traces and captures through the hooks alone.
OBSERVING_LAYERS = {"streams/trace", "streams/debug", "streams"}
HOOKS = ("streams/core/hooks.h", "streams/core/hooks.c")
VULKAN_API_HEADER = "runtime/millrace_vulkan.h"
MAY_USE_VULKAN = ("runtime/vulkan/", VULKAN_API_HEADER, "specs/", "bench/", "tests/")
# The functions of millrace_vulkan.h take Vulkan's types, and pass them on through this header.
TYPED_HEADER = "runtime/vulkan/application.h"
BACK_END_HEADER = "runtime/vulkan/backend.h"
SOURCE_SUFFIXES = {".c", ".h", ".cc", ".cpp", ".cu", ".comp", ".glsl"}
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"]+)[>"]', re.MULTILINE)
VULKAN_HEADER = re.compile(r"(^|/)(vulkan\w*\.h(pp)?|vk_\w+\.h)$")

SYSTEM_SEAM = "runtime/base/system/"
SYSTEM_TEST = re.compile(
    r"^[ \t]*#.*\b(_WIN\d+|__(APPLE|MACH|MINGW\d+|linux|unix|GLIBC)__)\b", re.M
)
# These have calls that libuv or the seam must make.
SYSTEM_HEADER = re.compile(r"(sys/\w+|pthread|sched|signal|dlfcn|dirent|fcntl|poll|windows)\.h")
SYSTEM_CALL = re.compile(r"\b(pthread_\w+|\w*getenv|fopen|[fl]?stat|realpath|atexit|nanosleep)\(")


def system_dependences(files):
    """Returns the places outside the seam that are written for one operating system."""
    found = []
    for source, text in files.items():
        if source.startswith(SYSTEM_SEAM):
            continue
        found += [f"{source} tests {match[0]}" for match in SYSTEM_TEST.findall(text)]
        if source.startswith(("runtime/", "streams/", "kernels/", "tools/")):
            headers = filter(SYSTEM_HEADER.fullmatch, INCLUDE.findall(text))
            calls = [call for call in SYSTEM_CALL.findall(text) if call != "uv_os_getenv"]
            found += [f"{source} uses {name}" for name in [*headers, *calls]]
    return found


def resolve(source, name, files):
    """Returns the project's file that an include names, or None for one from elsewhere."""
    # An .inc file is the build's translation of the .comp file with its name.
    name = re.sub(r"\.inc$", ".comp", name)
    for start in (PurePosixPath(source).parent, ".", "runtime", "kernels"):
        path = os.path.relpath(ROOT / start / name, ROOT)
        if path in files:
            return path
    return None


def layer_of(path):
    return max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len)


def may_use(source, target, *, is_public):
    user, used = layer_of(source), layer_of(target)
    if user in BEHIND_PUBLIC_HEADERS and not is_public:
        return used == user or used in BEHIND_PUBLIC_HEADERS[user]
    return LAYERS.index(used) <= LAYERS.index(user)


def is_allowed(source, name, files):
    target = resolve(source, name, files)
    if target is None:
        may_use_vulkan = source.startswith(MAY_USE_VULKAN) and source != BACK_END_HEADER
        return may_use_vulkan or not VULKAN_HEADER.search(name)
    if target == "runtime/millrace.h":
        return True
    if target in (VULKAN_API_HEADER, TYPED_HEADER) and source.startswith("streams/vulkan/"):
        return True
    if target == VULKAN_API_HEADER:
        return source.startswith(MAY_USE_VULKAN) and source != BACK_END_HEADER
    if target.startswith("runtime/vulkan/") and target != BACK_END_HEADER:
        return source.startswith(("runtime/vulkan/", "tests/")) and source != BACK_END_HEADER
    if layer_of(target) == "streams/trace" and source.startswith("streams/"):
        return layer_of(source) in OBSERVING_LAYERS or source in HOOKS
    return may_use(source, target, is_public=bool(re.fullmatch(r"\w+/millrace\w*\.h", target)))


def forbidden_includes(files):
    return [
        f"{source} includes {name}"
        for source, text in files.items()
        for name in INCLUDE.findall(text)
        if not is_allowed(source, name, files)
    ]


def project_sources():
    return {
        str(path.relative_to(ROOT)): path.read_text(errors="replace")
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*")
        if path.suffix in SOURCE_SUFFIXES and path.is_file()
    }


def library_references():
    """Returns (source, symbol, source that defines it) for each reference between two objects."""
    objects = {
        str(BUILD / "objects" / PurePosixPath(source).with_suffix(".o")): source
        for source in project_sources()
        if source.endswith(".c") and source.startswith(("runtime/", "streams/", "kernels/"))
        if not source.endswith(("_macos.c", "_windows.c"))
    }
    defined, needed = {}, []
    for line in output_of("nm", "--extern-only", "--portability", "-A", *objects).splitlines():
        path, _, rest = line.rpartition(": ")
        symbol, kind = rest.split()[:2]
        if kind == "U":
            needed.append((objects[path], symbol))
        else:
            defined[symbol] = objects[path]
    return [(source, symbol, defined[symbol]) for source, symbol in needed if symbol in defined]


def upward_references(references):
    return [
        f"{source} uses {symbol} of {target}"
        for source, symbol, target in references
        if not may_use(source, target, is_public=symbol.startswith("millrace_"))
    ]


def cycle_outside_core(references):
    """Returns files of streams/ that call each other in a circle, or None."""
    order = TopologicalSorter()
    for source, _, target in references:
        if source.startswith("streams/") and layer_of(source) != "streams/core":
            order.add(source, target)
    try:
        order.prepare()
    except CycleError as error:
        return error.args[1]
    return None


class Symbols(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.references = library_references()

    def test_no_object_uses_a_symbol_of_a_higher_layer(self):
        known = ("streams/launcher/launcher.c", "stream_enter", "streams/core/stream.c")
        self.assertIn(known, self.references)
        self.assertEqual(upward_references(self.references), [])

    def test_only_the_core_of_streams_has_a_cycle(self):
        self.assertIsNone(cycle_outside_core(self.references))

    def test_a_reference_that_goes_up_is_found(self):
        for reference in [
            ("streams/core/a.c", "event_read", "streams/sync/b.c"),
            ("streams/resources/a.c", "millrace_upload", "streams/transfer/b.c"),
            ("streams/debug/a.c", "maintenance_stop", "streams/b.c"),
            ("runtime/base/a.c", "handle_pin", "runtime/b.c"),
            ("kernels/a.c", "stream_enter", "streams/core/b.c"),
        ]:
            with self.subTest(reference=reference):
                self.assertEqual(len(upward_references([reference])), 1)

    def test_a_cycle_is_found(self):
        one, other = "streams/graph/a.c", "streams/graph/b.c"
        cycle = cycle_outside_core([(one, "b", other), (other, "a", one)])
        self.assertEqual(set(cycle), {one, other})


class Layout(unittest.TestCase):
    def test_the_top_level_holds_only_the_known_names(self):
        names = {path.name for path in ROOT.iterdir() if not path.name.startswith(".")}
        self.assertEqual(names - {*FOLDERS, "Makefile", "README.md", "build"}, set())

    def test_every_folder_of_streams_is_a_layer(self):
        folders = {path.name for path in (ROOT / "streams").iterdir() if path.is_dir()}
        self.assertEqual(folders, {*STREAM_LAYERS, "vulkan"})

    def test_the_folders_of_the_tests_mirror_those_of_the_source(self):
        for top in ("runtime", "streams"):
            for folder in (path for path in (ROOT / "tests" / top).iterdir() if path.is_dir()):
                self.assertTrue((ROOT / top / folder.name).is_dir(), folder)

    def test_every_include_keeps_to_the_layers(self):
        sources = project_sources()
        self.assertIn(BACK_END_HEADER, sources)
        self.assertEqual(forbidden_includes(sources), [])

    def test_only_the_seam_knows_the_operating_system(self):
        self.assertEqual(system_dependences(project_sources()), [])

    def test_a_dependence_on_the_operating_system_is_found(self):
        for line in [
            "#ifdef _WIN32",
            "#if defined(__APPLE__)",
            "#include <sys/stat.h>",
            "fopen(a)",
        ]:
            with self.subTest(line=line):
                self.assertEqual(len(system_dependences({"streams/a.c": line})), 1)
                self.assertEqual(system_dependences({SYSTEM_SEAM + "a.c": line}), [])

    def test_a_forbidden_include_is_found_however_it_is_spelled(self):
        headers = ["runtime/millrace.h", "runtime/handle.h", "runtime/vulkan/inner.h"]
        headers += [BACK_END_HEADER, "streams/slot.h", "streams/fill.comp", "tests/spy.h"]
        headers += ["streams/trace/file.h", "streams/sync/event.h", "runtime/base/status.h"]
        headers += [VULKAN_API_HEADER, TYPED_HEADER]
        for source, line in [
            ("runtime/a.c", '#include "streams/slot.h"'),
            ("runtime/a.c", "#include <streams/slot.h>"),
            ("runtime/a.c", '#include "../streams/slot.h"'),
            ("runtime/shader/a.c", "  #  include <../streams/slot.h>"),
            ("runtime/a.c", '#include "streams/fill.inc"'),
            ("runtime/a.c", "#include <vulkan/vulkan.h>"),
            ("streams/a.c", '#include "vulkan/vulkan_core.h"'),
            ("streams/a.c", "#include <vulkan/inner.h>"),
            (BACK_END_HEADER, "#include <vulkan/vulkan.h>"),
            (BACK_END_HEADER, '#include "inner.h"'),
            (BACK_END_HEADER, '#include "millrace_vulkan.h"'),
            ("runtime/millrace.h", '#include "millrace_vulkan.h"'),
            ("streams/sync/a.c", f'#include "{TYPED_HEADER}"'),
            ("streams/vulkan/a.c", '#include "runtime/vulkan/inner.h"'),
            ("kernels/a.c", '#include "handle.h"'),
            ("tools/cli/a.c", '#include "../../runtime/handle.h"'),
            ("runtime/base/a.c", '#include "runtime/handle.h"'),
            ("streams/core/a.c", '#include "streams/sync/event.h"'),
            ("streams/debug/a.c", '#include "streams/slot.h"'),
            ("streams/launcher/a.c", '#include "streams/trace/file.h"'),
            ("specs/examples/a.c", '#include "runtime/base/status.h"'),
            ("bench/a.c", '#include "tests/spy.h"'),
            ("specs/examples/a.c", "#include <streams/slot.h>"),
        ]:
            with self.subTest(source=source, line=line):
                files = dict.fromkeys(headers, "") | {source: f"#include <stdio.h>\n{line}\n"}
                self.assertEqual(len(forbidden_includes(files)), 1)
