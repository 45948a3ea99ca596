"""The package's picture of the C headers, held against the headers by the compiler."""

import ctypes
import re
import subprocess
import unittest

from package import ROOT, mr

abi = mr._abi
HEADERS = [ROOT / "runtime/millrace.h", ROOT / "kernels/millrace_kernels.h"]
TEXT = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in HEADERS), flags=re.S)
# The rest are passed by value or in arrays, so their sizes must be exact.
OWNED_BY_THE_LIBRARY = {
    "member",
    "type",
    "resource",
    "reflection",
    "completion",
    "profile",
    "profile_row",
}


def is_like(c_type, kind):
    """A C condition on a type's size and, for a number or a pointer, on which of those it is."""
    value = f"*(__typeof__({c_type}) *)0"
    conditions = [f"sizeof({value}) == {ctypes.sizeof(kind)}"]
    if not issubclass(kind, ctypes.Array):
        is_pointer = kind in (abi.text, abi.address) or hasattr(kind, "contents")
        conditions.append(f"(__builtin_classify_type({value}) == 5) == {is_pointer:d}")
        conditions.append(f"(__builtin_classify_type({value}) == 8) == {kind is abi.f64:d}")
    return " && ".join(conditions)


class Abi(unittest.TestCase):
    def hold(self, conditions):
        self.assertGreater(len(conditions), 30)
        source = "".join(f'#include "{path}"\n' for path in HEADERS)
        source += "".join(f'_Static_assert({line}, "{line}");\n' for line in conditions)
        command = ["cc", "-fsyntax-only", "-I", ROOT / "runtime", "-x", "c", "-"]
        result = subprocess.run(command, input=source, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_each_struct_has_the_layout_of_the_header(self):
        conditions = []
        for name, kind in abi.STRUCTS.items():
            grows = name in OWNED_BY_THE_LIBRARY or hasattr(kind, "struct_size")
            c_name = f"millrace_{name}"
            conditions.append(f"sizeof({c_name}) {'>=' if grows else '=='} {ctypes.sizeof(kind)}")
            for member, member_kind in kind._fields_:
                conditions.append(f"offsetof({c_name}, {member}) == {getattr(kind, member).offset}")
                conditions.append(is_like(f"(({c_name} *)0)->{member}", member_kind))
        self.hold(conditions)

    def test_each_function_has_the_parameters_of_the_header(self):
        conditions = []
        for name, kinds in abi.PARAMETERS.items():
            declared = re.search(rf"\bmillrace_{name}\(([^)]*)\);", TEXT)[1]
            types = [re.sub(r"\w+$", "", " ".join(part.split())) for part in declared.split(",")]
            for c_type, kind in zip(filter(None, types), kinds, strict=True):
                conditions.append(is_like(c_type, kind))
                pointee = getattr(kind, "_type_", kind)
                if pointee in abi.STRUCTS.values():
                    self.assertRegex(c_type, rf"millrace_{pointee.__name__}\b", name)
        self.hold(conditions)

    def test_each_constant_has_the_value_of_the_header(self):
        values = {k: v for k, v in vars(abi).items() if k.isupper() and isinstance(v, int)}
        for prefix, names in [
            ("ADAPTER", mr._device.ADAPTER_KINDS),
            ("WAIT", mr._device.WAIT_POLICIES),
            ("FILTER", mr._device.FILTERS),
            ("ADDRESS", mr._device.ADDRESS_MODES),
            ("BORDER", mr._device.BORDERS),
            ("MEMORY", mr._mapping.MEMORY_KINDS),
        ]:
            values |= {f"{prefix}_{name.upper()}": number for number, name in enumerate(names)}
        for number, dtype in mr._dtypes.DTYPES.items():
            values[mr._operation.spelled(dtype).upper()] = number
        for status in set(re.findall(r"MILLRACE_ERROR_(\w+)", TEXT)):
            name = "File" if status == "IO" else status.title().replace("_", "")
            values[f"ERROR_{status}"] = getattr(mr, f"{name}Error").status
        self.hold([f"MILLRACE_{name} == {value}" for name, value in values.items()])
