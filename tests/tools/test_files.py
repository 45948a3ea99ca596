"""Arrays in files and in place read as NumPy reads them, or are refused by name."""

import io
import itertools
import json

import numpy as np
from cli_case import NO_DEVICE, CliCase, glsl

DTYPES = "float16 float32 float64 int8 uint8 int16 uint16 int32 uint32 int64 uint64".split()
TABLE = [[1.5, -2, 1000], [0.25, 5, 6]]


def npy(values, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(values), version)
    return stream.getvalue()


def extremes(dtype):
    if np.dtype(dtype).kind != "f":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
    info = np.finfo(dtype)
    return np.array([info.min, info.smallest_subnormal, 0.1, -0.0, np.inf, np.nan], dtype)


class Files(CliCase):
    def loaded(self, buffers, suffix=".npy"):
        """Passes each buffer through the device and returns the files that it was saved to."""
        steps = [{"save": name, "file": f"saved-{name}{suffix}"} for name in buffers]
        self.run_batch({"buffers": buffers, "steps": steps})
        return {name: self.folder / f"saved-{name}{suffix}" for name in buffers}

    def assert_loads_as(self, buffers, expected):
        for name, path in self.loaded(buffers).items():
            with self.subTest(name):
                got, wanted = np.load(path), expected[name]
                self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
                np.testing.assert_array_equal(got, wanted)

    def assert_file_refused(self, name, contents, *parts, **keys):
        self.write(name, contents)
        batch = {"buffers": {"x": {"file": name} | keys}, "steps": []}
        self.assert_refused(batch, "buffers.x.file", name, *parts)

    def test_npy_of_every_dtype_version_and_order_loads_as_in_numpy(self):
        cube = np.arange(24, dtype="f4").reshape(2, 3, 4)
        files = {dtype: npy(extremes(dtype)) for dtype in DTYPES}
        files |= {f"big-{each}": npy(cube.astype(f">{each}")) for each in ("f2", "i4", "f8")}
        files |= {f"version-{major}": npy(cube, (major, 0)) for major in (1, 2, 3)}
        files |= {"fortran": npy(np.asfortranarray(cube)), "scalar": npy(np.float32(3))}
        files |= {"empty": npy(np.zeros((0, 3))), "bool": npy([True, False])}
        expected = {}
        for name, contents in files.items():
            values = np.load(self.write(f"{name}.NPY", contents))
            expected[name] = values.astype("u1" if name == "bool" else values.dtype.name)
        self.assert_loads_as({name: {"file": f"{name}.NPY"} for name in files}, expected)

    def test_npy_versions_orders_and_odd_shapes_combine_freely(self):
        expected = {}
        shapes = [(), (0,), (2, 0, 3), (1,), (3, 1), (2, 3, 4)]
        forms = itertools.product((1, 2, 3), "<>", "CF", ("?", "i1", "f2", "u4", "i8"), shapes)
        for index, (major, byte_order, order, kind, shape) in enumerate(forms):
            values = (np.arange(np.prod(shape)) % 7).reshape(shape)
            values = np.array(values, byte_order + kind, order=order)
            self.write(f"{index}.npy", npy(values, (major, 0)))
            expected[str(index)] = np.array(values, "u1" if kind == "?" else kind)
        buffers = {name: {"file": f"{name}.npy"} for name in expected}
        steps = [{"print": name} for name in buffers]
        report = json.loads(self.run_batch({"buffers": buffers, "steps": steps}, "--json").stdout)
        for got, wanted in zip(report["prints"], expected.values(), strict=True):
            self.assertEqual(tuple(got["shape"]), wanted.shape)
            self.assertEqual(np.ravel(got["data"]).tolist(), wanted.ravel().tolist())

    def test_npy_that_other_programs_write_loads_as_in_numpy(self):
        files = {"two": npy(TABLE) + npy([1])}
        for code in "'<d'     ", "'float64'":
            files[code.strip("'< ")] = (
                npy(TABLE).replace(b"'<f8', ", code.encode() + b", ").replace(b"    \n", b"\n")
            )
        expected = {name: np.load(self.write(f"{name}.npy", files[name])) for name in files}
        buffers = {name: {"file": f"{name}.npy"} for name in files}
        self.write("void.npy", npy(np.uint16([0x3FC0, 0xC040]).view("V2")))
        buffers["void"], expected["void"] = (
            {"file": "void.npy", "dtype": "bf16"},
            np.float32([1.5, -3]),
        )
        self.assert_loads_as(buffers, expected)
        warned = self.cli("check", "batch.json", env=NO_DEVICE).stderr
        self.assertIn(f"{len(npy([1]))} bytes follow", warned)

    def test_glsl_and_its_includes_as_people_save_them_give_the_same_result(self):
        kernels, steps = {}, []
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be"):
            header = "#define STEP \\\n 3 // é\n"
            declarations = f'#include "{encoding}.H"\nlayout(binding = 0) buffer X {{ float x; }};'
            for suffix, text in (("H", header), ("COMP", glsl(declarations, "x += STEP;"))):
                self.write(f"{encoding}.{suffix}", text.replace("\n", "\r\n").encode(encoding))
            kernels[encoding] = {"file": f"{encoding}.COMP"}
            steps += [{"launch": encoding, "groups": 1, "args": ["x"]}, {"print": "x"}]
        batch = {"buffers": {"x": {"shape": []}}, "kernels": kernels, "steps": steps}
        self.assertEqual(self.printed(batch), [3, 6, 9, 12])

    def test_every_dtype_survives_data_csv_and_raw_files(self):
        expected = {dtype: extremes(dtype) for dtype in DTYPES}
        buffers = {
            dtype: {"dtype": dtype, "data": [repr(value) for value in values.tolist()]}
            for dtype, values in expected.items()
        }
        for suffix, read in ((".csv", np.loadtxt), (".bin", np.fromfile)):
            saved = self.loaded(buffers, suffix)
            for dtype, path in saved.items():
                self.assertEqual(read(path, dtype).tobytes(), expected[dtype].tobytes(), path.name)
            again = {dtype: {"dtype": dtype, "file": path.name} for dtype, path in saved.items()}
            self.assert_loads_as(again, expected)

    def test_half_floats_round_to_nearest_even(self):
        values = np.random.default_rng(1).normal(size=2000) * np.logspace(-9, 4, 2000)
        values[:2] = 1 + 2**-11, 1 + 3 * 2**-11
        buffers = {
            "f16": {"dtype": "f16", "data": values.tolist()},
            "bf16": {"dtype": "bf16", "data": [1 + 2**-8, 1 + 3 * 2**-8, -3]},
        }
        expected = {"f16": values.astype("f2"), "bf16": np.float32([1, 1 + 2**-6, -3])}
        self.assert_loads_as(buffers, expected)

    def test_zeros_fills_and_ranges_are_exact(self):
        long = 2**20 + 3
        buffers = {
            "zeros": {"shape": [2, 3]},
            "fill": {"dtype": "i8", "shape": 5, "fill": -3},
            "long": {"dtype": "u32", "shape": long, "range": {}},
            "down": {"dtype": "i64", "shape": 3, "range": {"start": 2**62 + 1, "step": -1}},
            "tenths": {"shape": 50, "range": {"start": 1, "step": 0.1}},
        }
        expected = {
            "zeros": np.zeros((2, 3), "f4"),
            "fill": np.full(5, -3, "i1"),
            "long": np.arange(long, dtype="u4"),
            "down": 2**62 + 1 - np.arange(3),
            "tenths": np.float32(1 + 0.1 * np.arange(50)),
        }
        self.assert_loads_as(buffers, expected)

    def test_random_is_uniform_below_high_and_follows_its_seed(self):
        def random(dtype, **rule):
            return {"dtype": dtype, "shape": 20000, "random": rule}

        buffers = {"a": random("f16", seed=1, low=-1), "b": random("f16", seed=2, low=-1)}
        buffers |= {"dice": random("i8", low=-3, high=3), "bits": random("u64", seed=1234567)}
        got = {name: np.load(path) for name, path in self.loaded(buffers).items()}
        self.assertTrue(-1 <= got["a"].min() and got["a"].max() < 1)
        np.testing.assert_allclose(np.histogram(got["a"], 4, (-1, 1))[0], 5000, rtol=0.05)
        self.assertLess(abs(np.corrcoef(got["a"], got["b"])[0, 1]), 0.03)
        np.testing.assert_allclose(np.bincount(got["dice"] + 3), [20000 / 6] * 6, rtol=0.06)
        # SplitMix64's published outputs for this seed.
        self.assertEqual(got["bits"][:2].tolist(), [6457827717110365317, 3203168211198807973])

    def test_csv_as_people_save_it_gives_the_same_table(self):
        clean = "1.5,-2,1000\n0.25,5,6\n"
        forms = {
            "clean": clean,
            "windows": clean.replace("\n", "\r\n").encode("utf-8-sig"),
            "wide": clean.replace(",", "\t").encode("utf-16"),
            "german": "a;b;c\n1,5;-2;1.000\n0,25;5;6\n",
            "titled": "Results for 2024\n\na,b,c\n1.5,-2,1000\n,,\n\n0.25,5,6",
            "quoted": '"1.5", "-2", "1,000"\n"0.25", "5", "6"\n',
            "declared": "sep=|\n1.5|-2|1e3\n.25|+5|6.\n",
            "pasted": "```csv\n\uff11\uff0e\uff15,\u22122,1\u00a0000\n0.25,5,6\n```\n",
            "savetxt": "# a b c\n1.5e+00 -2.0e+00 1.0e+03\n2.5e-01 5.0e+00 6.0e+00\n",
        }
        for name, contents in forms.items():
            self.write(f"{name}.CSV", contents)
        buffers = {name: {"file": f"{name}.CSV"} for name in forms}
        self.assert_loads_as(buffers, dict.fromkeys(forms, np.float32(TABLE)))

    def test_the_decimal_key_settles_an_ambiguous_csv(self):
        self.assert_file_refused("x.csv", "1,05\n2,5\n", "ambiguous", '"decimal"')
        buffers = {
            "one": {"file": "x.csv", "decimal": ","},
            "two": {"file": "x.csv", "decimal": "."},
        }
        expected = {"one": np.float32([1.05, 2.5]), "two": np.float32([[1, 5], [2, 5]])}
        self.assert_loads_as(buffers, expected)

    def test_a_skipped_part_of_a_csv_that_may_be_data_is_pointed_out(self):
        self.write("batch.json", {"buffers": {"x": {"file": "x.csv"}}, "steps": []})
        for contents, note in (
            ("about 1.5\n2\n3\n", '"about 1.5", is skipped'),
            ("1\n\n3\n", "empty rows"),
            ("a,b,c\n1.5,2,\n3,4,\n", "3 headings"),
        ):
            self.write("x.csv", contents)
            self.assertIn(note, self.cli("check", "batch.json", env=NO_DEVICE).stderr)
        self.write("x.csv", "wind speed\n1\n3\n\n")
        self.assertNotIn("x.csv", self.cli("check", "batch.json", env=NO_DEVICE).stderr)

    def test_a_csv_that_could_be_misread_is_refused(self):
        self.assert_file_refused("x.csv", "1,2,3\n4,5\n", "line 2", "ragged")
        self.assert_file_refused("x.csv", "1,2,3\n4,,6\n", "line 2, column 2", "empty")
        self.assert_file_refused("x.csv", "1,2,3\n4,five,6\n", '"five"')
        self.assert_file_refused("x.csv", "one,2,3\n4,5,6\n", "line 1")
        self.assert_file_refused("x.csv", "1\n300\n", "300", "u8", dtype="u8")
        self.assert_file_refused("x.csv", "1,2,3\n4,5,6\n", "[2, 3]", "[3, 2]", shape=[3, 2])

    def test_a_binary_file_that_could_be_misread_is_refused(self):
        self.assert_file_refused("x.npy", npy(np.array([{}], object)), "object array")
        self.assert_file_refused("x.npy", npy([1j]), "0+1j", "complex", dtype="f32")
        self.assert_file_refused("x.npy", npy(np.zeros(2, "f4,i4")), "structured")
        self.assert_file_refused("x.npy", npy(TABLE)[:-1], "cut short")
        self.assert_file_refused("x.npy", npy(np.zeros(2, "V2")), '"dtype": "bf16"')
        self.assert_file_refused("x.npy", npy(TABLE), "1.5", "i32", dtype="i32")
        self.assert_file_refused("x.bin", bytes(8), '"dtype"')
        self.assert_file_refused("x.bin", bytes(7), "7 bytes", dtype="f32")

    def test_a_batch_as_people_save_it_gives_the_same_result(self):
        text = """// a remark
        {"$schema": "s", /* another */ "buffers": {"é//": {"data": [1, 2,],},},
         "steps": [{"comment": "alone"}, {"print": "é//"},],}
        """.replace("\n", "\r\n")
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be"):
            self.assertEqual(self.printed(text.encode(encoding)), [[1, 2]])

    def test_any_name_stays_text_in_the_json_report(self):
        name = 'a"\\\n\x1b é'
        batch = {"buffers": {name: {"data": ["-inf"]}}, "steps": [{"print": name}]}
        report = json.loads(self.run_batch(batch, "--json").stdout)
        wanted = {"name": name, "dtype": "f32", "shape": [1], "data": ["-inf"]}
        self.assertEqual(report["prints"], [wanted])
