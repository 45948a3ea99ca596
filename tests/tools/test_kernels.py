"""Kernels, their arguments and their push values, as shaders declare them."""

import json
import shutil
import struct

import numpy as np
from cli_case import NO_DEVICE, SAXPY, CliCase, glsl, saxpy_batch, saxpy_launch

OUT = "layout(binding = 0) buffer Out { float result[]; };"
BINDINGS = glsl(
    """layout(binding = 0) buffer Unused { float unused[]; };
    layout(binding = 2) buffer Out { float data[]; } total;
    layout(binding = 3) buffer Parts { float data[]; } parts[2];
    layout(set = 1, binding = 0) uniform Scale { float factor; };""",
    "total.data[0] = factor * (parts[0].data[0] - parts[1].data[0]);",
)


def one_launch(kernel, count, **launch):
    return {
        "buffers": {"out": {"shape": count}},
        "kernels": {"k": kernel},
        "steps": [{"launch": "k", "groups": 1, "args": ["out"]} | launch, {"print": "out"}],
    }


def with_bindings(*all_args):
    batch = one_launch({"source": BINDINGS}, 1)
    batch["buffers"] |= {"a": {"data": [7]}, "b": {"data": [2]}, "f": {"data": [3, 0, 0, 0]}}
    launch, show = batch["steps"]
    clear = {"fill": "out", "value": 0}
    batch["steps"] = [each for args in all_args for each in (clear, launch | {"args": args}, show)]
    return batch


class Kernels(CliCase):
    def test_arguments_go_by_position_name_or_binding(self):
        forms = [
            ["a", "out", "a", "b", "f"],
            [None, "out", ["a", "b"], "f"],
            ["out", "a", "b", "f"],
            {"total": "out", "Parts": ["a", "b"], "factor": "f"},
            {"2": "out", "0.3": ["a", "b"], "1.0": "f", "0": "a"},
        ]
        self.assertEqual(self.printed(with_bindings(*forms)), [[15]] * len(forms))

    def test_arguments_that_could_be_misread_are_refused(self):
        self.assert_refused(with_bindings({"data": "out"}), "args.data", "ambiguous")
        self.assert_refused(with_bindings({"total": "out", "2": "a"}), "twice")
        self.assert_refused(with_bindings({"parts": "a"}), "list of 2")
        self.assert_refused(with_bindings({"total": "out"}), '"parts"', "missing")

    def test_push_values_land_where_the_shader_declares_them(self):
        source = glsl(
            OUT
            + """struct Item { int id; vec2 at; };
            layout(push_constant) uniform Push {
                bool on; vec3 v; layout(row_major) mat2x3 m; Item items[2]; uint grid[2][2];
            };""",
            """float all[] = {float(on), v.z, m[0][2], m[1][0], items[1].id, items[1].at.y,
                              grid[1][0]};
            for (int k = 0; k < 7; k++) result[k] = all[k];""",
        )
        push = {
            "on": True,
            "v": [1, 2, 3],
            "m": [[4, 5, 6], [7, 8, 9]],
            "items": [{"id": 0, "at": [0, 0]}, {"at": [10, 11], "id": -12}],
            "grid": [[13, 14], [15, 16]],
        }
        batch = one_launch({"source": source}, 7, push=push)
        self.assertEqual(self.printed(batch), [[1, 3, 6, 7, -12, 11, 15]])

    def test_a_buffers_name_fills_a_pointer_and_follows_a_swap(self):
        if "bufferDeviceAddress" not in self.adapter()["features"]:
            self.skipTest("the device has no buffer addresses")
        source = glsl(
            """#extension GL_EXT_buffer_reference : require
            layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float v[]; };
            layout(push_constant) uniform Push { Floats from; Floats to; };""",
            "to.v[0] = from.v[0] + 1.0;",
        )
        push = {"from": {"buffer": "x", "offset": 1}, "to": {"buffer": "y", "offset": 1}}
        loop = {"repeat": 3, "swap": [["x", "y"]], "steps": [saxpy_launch(args=None, push=push)]}
        loop["steps"][0]["threads"] = 1
        batch = saxpy_batch(loop, {"print": "x"}, kernel={"source": source})
        self.assertEqual(self.printed(batch), [[10, 5, 10, 10]])

    def test_defines_includes_and_constants_reach_the_shader(self):
        self.write("near.glsl", "const float NEAR = 5.0;\n")
        self.write("library/far.glsl", "const float FAR = 6.0;\n")
        source = glsl(
            """#extension GL_GOOGLE_include_directive : require
            #include "near.glsl"
            #include "far.glsl"
            layout(constant_id = 0) const int TILE = 1;
            layout(constant_id = 1) const float SCALE = 1.0;
            """
            + OUT,
            """float all[] = {ONE / 2, TWICE(4), TILE, SCALE, NEAR, FAR};
            for (int k = 0; k < 6; k++) result[k] = all[k];""",
        )
        kernel = {
            "source": source.splitlines(),
            "defines": {"ONE": 1.0, "TWICE(x)": "(2 * x)"},
            "include": ["library"],
            "constants": {"TILE": -16, "1": 0.25},
        }
        self.assertEqual(self.printed(one_launch(kernel, 6)), [[0.5, 8, -16, 0.25, 5, 6]])
        self.assert_refused(one_launch(kernel | {"constants": {"TILE": 0.5}}, 6), "0.5", "i32")
        self.assert_refused(one_launch(kernel | {"constants": {"TIEL": 1}}, 6), 'mean "TILE"')

    def test_glsl_in_any_encoding_gives_the_same_result(self):
        for encoding in ("utf-8-sig", "utf-16"):
            self.write("saxpy.GLSL", SAXPY.replace("\n", "\r\n").encode(encoding))
            batch = saxpy_batch(saxpy_launch(), {"print": "y"}, kernel={"file": "saxpy.GLSL"})
            self.assertEqual(self.printed(batch), [[12, 14, 16, 18]])

    def test_a_compile_error_gives_file_line_and_text(self):
        self.write("bad.comp", "#version 450\n\nvoid main() { oops = 1; }\n")
        batch = saxpy_batch(kernel={"file": "bad.comp"})
        self.assert_refused(batch, "kernels.saxpy", "bad.comp:3", "oops")
        self.write("bad.comp", "\n")
        self.assert_refused(batch, "bad.comp is empty")

    def test_a_buffer_of_another_dtype_than_the_shaders_gets_one_warning(self):
        np.save(self.folder / "x.npy", np.ones(4))
        batch = saxpy_batch(saxpy_launch(), saxpy_launch())
        batch["buffers"]["x"] = {"file": "x.npy"}
        self.assertEqual(self.run_batch(batch).stderr.count('buffer "x" is f64'), 1)

    def test_inspect_shows_bindings_push_members_and_constants(self):
        constant = "layout(constant_id = 3) const float GAIN = DEFAULT;\nlayout(binding = 0)"
        source = SAXPY.replace("layout(binding = 0)", constant).replace("a * x", "GAIN * a * x")
        words = ["inspect", self.write("k.comp", source), "--define", "DEFAULT=0.1"]
        shader = json.loads(self.cli(*words, "--json", env=NO_DEVICE).stdout)
        self.assertEqual(shader["group_size"], [64, 1, 1])
        bindings = [(each["binding"], each["name"], each["access"]) for each in shader["bindings"]]
        self.assertEqual(bindings, [(0, "x", "read"), (1, "y", "read-write")])
        push = [(each["name"], each["type"], each["offset"]) for each in shader["push"]]
        self.assertEqual(push, [("a", "f32", 0), ("n", "u32", 4)])
        self.assertEqual(
            shader["constants"], [{"id": 3, "name": "GAIN", "type": "f32", "default": 0.1}]
        )
        text = self.cli(*words).stdout
        self.assert_mentions(text, "64 x 1 x 1", "y: f32[]", "n: u32", "3 GAIN: f32 = 0.1")


class Spirv(CliCase):
    def compiled(self, *flags):
        if not shutil.which("glslc"):
            self.skipTest("there is no glslc")
        self.execute("glslc", *flags, self.write("saxpy.comp", SAXPY), "-o", "saxpy.spv")
        return np.fromfile(self.folder / "saxpy.spv", "<u4")

    def batch(self, words, **launch):
        self.write("module.bin", words.tobytes())
        return saxpy_batch(saxpy_launch(**launch), {"print": "y"}, kernel={"file": "module.bin"})

    def find(self, words, opcode):
        at = 5
        while words[at] & 0xFFFF != opcode:
            at += int(words[at]) >> 16
        return at

    def test_a_module_without_names_takes_its_push_values_as_a_list(self):
        words = self.compiled("-O")
        self.assertEqual(self.printed(self.batch(words, push=[2, 4])), [[12, 14, 16, 18]])
        self.assert_refused(self.batch(words), "give a list")

    def test_slang_as_the_source_language_is_accepted(self):
        words = self.compiled()
        words[self.find(words, opcode=3) + 1] = 11
        self.assertEqual(self.printed(self.batch(words)), [[12, 14, 16, 18]])

    def test_a_capability_that_the_validator_lacks_is_left_to_the_library(self):
        capability = struct.pack("<2HI", 17, 2, 6022)
        extension = struct.pack("<2H28s", 10, 8, b"SPV_KHR_cooperative_matrix")
        words = self.compiled()
        self.write("module.bin", words[:7].tobytes() + capability + extension + words[7:].tobytes())
        self.assertIn("cooperativeMatrix", self.cli("inspect", "module.bin").stdout)

    def test_a_damaged_module_is_refused(self):
        words = self.compiled()
        self.assert_refused(self.batch(words[:-3]), "module.bin", "not valid SPIR-V")
        multiply = self.find(words, opcode=133)
        words[multiply + 3] = words[multiply + 1]  # a type where a value belongs
        self.assert_refused(self.batch(words), "module.bin", "not valid SPIR-V")
        self.write("module.bin", struct.pack("<IH", 0x07230203, 0))
        self.assert_refused(saxpy_batch(kernel={"file": "module.bin"}), "cut short")
