"""Buffers of booleans and complex numbers are read, shown, compared and saved as NumPy has them."""

import itertools
import json

import numpy as np
from cli_case import CliCase, glsl


def complex_buffer(**keys):
    return {"dtype": "c64"} | keys


class Dtypes(CliCase):
    def test_complex_npy_files_load_in_any_order_and_all_three_dtypes_are_saved(self):
        table = np.array([[1 + 2j, 0.1 - 1e-30j, np.inf], [complex(0, np.nan), -0.0, 3e38j]])
        buffers, expected = {}, {}
        for size, byte_order, order in itertools.product((8, 16), "<>", "CF"):
            name = str(len(buffers))
            np.save(self.folder / name, np.array(table, f"{byte_order}c{size}", order=order))
            buffers[name], expected[name] = {"file": f"{name}.npy"}, table.astype(f"c{size}")
        np.save(self.folder / "mask", [True, False])
        self.write("reals.csv", "1.5\n-2\n")
        for name, declaration, values in [
            ("narrowed", complex_buffer(file="7.npy"), table.astype("c8")),
            ("reals", {"file": "reals.csv", "dtype": "complex128"}, np.array([1.5, -2], "c16")),
            ("mask", {"file": "mask.npy", "dtype": "bool"}, np.array([True, False])),
        ]:
            buffers[name], expected[name] = declaration, values
        steps = [{"save": name, "file": f"saved-{name}.npy"} for name in buffers]
        steps += [{"save": "mask", "file": "mask.csv"}]
        self.run_batch({"buffers": buffers, "steps": steps})
        for name, wanted in expected.items():
            got = np.load(self.folder / f"saved-{name}.npy")
            self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
            self.assertEqual(got.tobytes(), wanted.tobytes(), name)
        self.assertEqual((self.folder / "mask.csv").read_text(), "1\n0\n")

    def test_pairs_in_data_are_complex_numbers_unless_the_shape_needs_reals(self):
        cases = [
            ({"data": [[1, 2], [3, "nan"]]}, [[1, 2], [3, "nan"]]),
            ({"data": [[1, 2], [3, 4]], "shape": 4}, [[1, 0], [2, 0], [3, 0], [4, 0]]),
            ({"data": [1, 2]}, [[1, 0], [2, 0]]),
            ({"data": [1, 2], "shape": []}, [1, 2]),
            ({"data": [[1, 2], [3, [4, 5]]]}, [[[1, 0], [2, 0]], [[3, 0], [4, 5]]]),
            ({"data": [[1, 2, 3]]}, [[[1, 0], [2, 0], [3, 0]]]),
            ({"shape": 2, "fill": [0.1, -1], "dtype": "c128"}, [[0.1, -1], [0.1, -1]]),
            ({"shape": 2, "range": {"step": 0.5}}, [[0, 0], [0.5, 0]]),
        ]
        buffers = {str(index): complex_buffer(**keys) for index, (keys, _) in enumerate(cases)}
        buffers["random"] = complex_buffer(shape=3, random={})
        buffers["parts"] = {"shape": [3, 2], "random": {}}
        steps = [{"print": name} for name in buffers]
        *printed, random, parts = self.printed({"buffers": buffers, "steps": steps})
        self.assertEqual(printed, [wanted for _, wanted in cases])
        self.assertEqual(random, parts)

    def test_a_shader_reads_pairs_and_an_expect_compares_both_parts(self):
        turn = glsl("layout(binding = 0) buffer Z { vec2 z[]; };", "z[i] = vec2(-z[i].y, z[i].x);")
        steps = [
            {"fill": "z", "value": [4, -3]},
            {"launch": "turn", "threads": 1, "args": ["z"]},
            {"expect": "z", "data": [[3, 4.4], [4, -3]], "rtol": 0.08},
            {"print": "flags"},
            {"expect": "z", "value": [3, -4], "atol": 2},
        ]
        buffers = {"z": complex_buffer(shape=2), "flags": {"dtype": "bool", "data": [0, 1]}}
        batch = {"buffers": buffers, "kernels": {"turn": {"source": turn}}, "steps": steps}
        output = self.run_batch(batch, "--json", code=1).stdout
        report = json.loads(output)
        self.assertIn('"dtype":"bool","shape":[2],"data":[false,true]', output.replace(" ", ""))
        self.assert_mentions(report["error"], "steps[4]", "1 of 2", "got 3+4j, wanted 3-4j")
        self.assertNotIn("warnings", report)

    def test_what_cannot_hold_a_value_refuses_it(self):
        self.write("z.csv", "1\n1+2j\n")
        for buffer, step, *parts in [
            (complex_buffer(shape=[2, 2]), {"save": "z", "file": "z.csv"}, "c64", "table", ".npy"),
            (complex_buffer(shape=[2, 2]), {"save": "z", "file": "z.png"}, "c64", "picture"),
            (complex_buffer(shape=1), {"fill": "z", "value": [1, 2, 3]}, "[real, imaginary]"),
            (complex_buffer(shape=1), {"fill": "z", "value": [1, 1e39]}, "value[1]", "too large"),
            (complex_buffer(file="z.csv"), {"print": "z"}, "line 2", "not a real number"),
            ({"dtype": "bool", "data": [2]}, {"print": "z"}, "2 does not fit bool"),
            (
                complex_buffer(shape=1),
                {"repeat": 1, "steps": [], "until": {"buffer": "z", "below": 1}},
                "no order",
            ),
        ]:
            self.assert_refused({"buffers": {"z": buffer}, "steps": [step]}, *parts)
        batch = {"buffers": {"z": complex_buffer(shape=1)}, "steps": []}
        result = self.run_batch(batch, "--output", "z=-", code=2)
        self.assert_mentions(result.stderr, "--output z=-", "table")
