"""The Python guide prints what its comments say, and the reference has every parameter."""

import inspect
import re
import unittest

from package import ROOT, mr, run_program
from properties import xp

PAGES = ROOT / "specs/reference"


def parameters_of(function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return text.replace("<class 'numpy.float32'>", "float32")


def public_members(owner):
    return {name: getattr(owner, name) for name in dir(owner) if not name.startswith("_")}


class ManualPages(unittest.TestCase):
    def assert_listed(self, page, functions):
        # A table's row is one entry, and so is a paragraph.
        entries = re.split(r"\n\n|\n(?=\|)", (PAGES / page).read_text())
        self.assertGreater(len(functions), 50)
        missing = []
        for name, function in functions:
            parameters = parameters_of(function)
            named = [each for each in entries if re.search(rf"`(\w+\.)?{name}`", each)]
            if not any(f"`{parameters}`" in each for each in named):
                missing.append(name + parameters)
        self.assertEqual(missing, [])

    def test_the_guides_examples_print_what_their_comments_say(self):
        if "shaderFloat64" not in mr.default_device().adapter.features:
            self.skipTest("the guide's device has f64")
        guide = (PAGES / "python.md").read_text()
        program = "".join(re.findall(r"```python\n(.*?)```", guide, re.S))
        result = run_program(program)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        promised = re.findall(r"^print\(.*\)  # (.*)$", program, re.M)
        self.assertGreater(len(promised), 4)
        self.assertEqual(result.stdout.splitlines(), promised)

    def test_the_array_reference_has_every_function_with_its_parameters(self):
        members = [
            member
            for owner in (xp, xp.linalg, xp.fft, xp.special)
            for member in public_members(owner).items()
            if member[0] in getattr(owner, "__all__", [member[0]])
        ]
        members += [
            each for each in public_members(xp.Array).items() if each[0] not in dir(mr.Array)
        ]
        self.assert_listed("python-arrays.md", [m for m in members if inspect.isfunction(m[1])])

    def test_the_package_reference_has_every_function_and_method_with_its_parameters(self):
        members = [(name, getattr(mr, name)) for name in mr.__all__]
        for kind in mr.Device, mr.Array, mr.Kernel, mr.Image, mr.Stream, mr.Event, mr.Graph:
            members += public_members(kind).items()
        routines = [each for each in members if inspect.isroutine(each[1]) and each[0] != "close"]
        classes = [(kind.__name__, kind) for kind in (mr.Device, mr.CudaCode, mr.Timing)]
        self.assert_listed("python-package.md", routines + classes)
