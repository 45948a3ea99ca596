"""Images, samplers, texel buffers and uniform values in a batch."""

import numpy as np
from cli_case import CliCase, glsl
from png_codec import decode, encode

OUT = "layout(binding = 9) buffer Out { float results[]; };"


def launch(kernel, *args, threads=1):
    return {"launch": kernel, "threads": threads, "args": list(args)}


class Images(CliCase):
    def test_images_are_filled_copied_swapped_and_saved(self):
        volume = np.arange(48, dtype=np.float32).reshape(2, 3, 4, 2)
        np.save(self.folder / "volume.npy", volume)
        self.write("in.png", encode(np.array([[1, 2, 3], [4, 5, 6]]), 0))
        add = glsl(
            """layout(binding = 0, r32i) readonly uniform iimage1D a;
            layout(binding = 1, r32i) writeonly uniform iimage1D b;""",
            "imageStore(b, int(i), imageLoad(a, int(i)) + 1);",
        )
        images = {
            "volume": {"format": "rg32f", "file": "volume.npy"},
            "grey": {"format": "r8", "shape": [2, 3]},
            "red": {"format": "rgba8", "shape": [1, 2], "fill": [255, 0, 0, 9]},
            "other": {"format": "rgba8ui", "shape": [1, 2]},
            "u": {"format": "r32i", "data": [-5, 7]},
            "v": {"format": "r32i", "shape": 2},
        }
        part = {"buffer": "bytes", "offset": 4}
        steps = [
            {"copy": "red", "to": "other"},
            {"fill": "red", "value": [1, 2, 3, 4]},
            {"copy": "red", "to": part},
            {"copy": {"buffer": "bytes", "count": 8}, "to": "red"},
            {"repeat": 1001, "swap": [["u", "v"]], "steps": [launch("add", "u", "v", threads=2)]},
            {"expect": "other", "value": [255, 0, 0, 9]},
            {"expect": "grey", "file": "in.png"},
            {"save": "volume", "file": "saved.npy"},
        ] + [{"print": name} for name in ("other", "red", "u")]
        batch = {"buffers": {"bytes": {"dtype": "u8", "shape": 12}}, "images": images}
        batch |= {"kernels": {"add": {"source": add}}, "steps": steps}
        self.assertEqual(
            self.printed(batch, "--input", "grey=in.png", "--output", "grey=out.png"),
            [[[[255, 0, 0, 9]] * 2], [[[0, 0, 0, 0], [1, 2, 3, 4]]], [996, 1008]],
        )
        np.testing.assert_array_equal(np.load(self.folder / "saved.npy"), volume)
        self.assertEqual(decode(self.folder / "out.png")[..., 0].tolist(), [[1, 2, 3], [4, 5, 6]])

    def test_samplers_and_texel_buffers_read_as_they_are_described(self):
        source = glsl(
            OUT
            + """layout(binding = 0) uniform sampler2D combined[5];
            layout(binding = 1) uniform texture2DArray layers;
            layout(binding = 2) uniform sampler alone;
            layout(binding = 3) uniform samplerBuffer texels[2];
            #define AT(n, u) results[n] = textureLod(combined[n], vec2(u, 0.5), 0).x;
            """,
            """AT(0, 1.6) AT(1, 0.5) AT(2, 1.1) AT(3, 1.6) AT(4, 1.6)
            results[5] = textureLod(sampler2DArray(layers, alone), vec3(1.1, 0.5, 1), 0).x;
            results[6] = texelFetch(texels[0], 1).x; results[7] = texelFetch(texels[1], 1).y;""",
        )
        samplers = [{"filter": "linear"}, {"address": "repeat"}, {"address": "mirror"}]
        samplers.append({"address": "border", "border": "white"})
        combined = ["row"] + [{"image": "row", "sampler": each} for each in samplers]
        texels = ["x", {"buffer": "x", "format": "rg32f"}]
        batch = {
            "buffers": {"out": {"shape": 8}, "x": {"data": [5, 6, 7, 8]}},
            "images": {
                "row": {"format": "r16f", "data": [[10, 20]]},
                "stack": {"format": "r16f", "layered": True, "data": [[[1, 2]], [[3, 4]]]},
            },
            "kernels": {"k": {"source": source}},
            "steps": [
                launch("k", combined, "stack", {"sampler": {"address": "repeat"}}, texels, "out"),
                {"print": "out"},
            ],
        }
        self.assertEqual(self.printed(batch), [[20, 15, 10, 10, 1, 3, 6, 8]])

    def test_an_unnormalized_sampler_counts_texels(self):
        source = glsl(
            OUT + "layout(binding = 0) uniform sampler2D row;",
            "results[i] = textureLod(row, vec2(0.5 + 0.75 * i, 0.5), 0).x;",
        )
        row = {"image": "row", "sampler": {"unnormalized": True, "filter": "linear"}}
        batch = {
            "buffers": {"out": {"shape": 4}},
            "images": {"row": {"format": "r16f", "data": [[8, 16, 32, 64]]}},
            "kernels": {"k": {"source": source}},
            "steps": [launch("k", row, "out", threads=4), {"print": "out"}],
        }
        self.assertEqual(self.printed(batch), [[8, 14, 24, 40]])

    def test_uniform_values_follow_the_layout_the_round_and_the_swaps(self):
        source = glsl(
            """#extension GL_EXT_buffer_reference : require
            layout(buffer_reference) buffer Pointer { float value; };
            layout(binding = 0) uniform U { float round; float list[2]; mat2 m; Pointer p; };"""
            + OUT,
            "results[0] += round * list[1]; results[1] += m[1][0] * p.value;",
        )
        values = {"round": {"index": "i"}, "list": [1, 2], "m": [[3, 4], [5, 6]], "p": "a"}
        rounds = [launch("k", {"values": values}, "out")]
        inner = [launch("k", {"values": values | {"round": 0}}, "out")]
        batch = {
            "buffers": {"out": {"shape": 2}, "a": {"data": [1]}, "b": {"data": [10]}},
            "kernels": {"k": {"source": source}},
            "steps": [
                {"repeat": 10, "index": "i", "swap": [["a", "b"]], "steps": rounds},
                {"repeat": 1000, "swap": [["a", "b"]], "steps": inner},
                {"print": "out"},
            ],
        }
        self.assertEqual(self.printed(batch), [[45 * 2, 5 * 11 * 505]])

    def test_an_image_that_does_not_suit_is_refused_with_the_cause(self):
        source = glsl("layout(binding = 0, r32f) uniform image2D a;", "imageLoad(a, ivec2(0));")
        np.save(self.folder / "floats.npy", np.ones((2, 2)))
        for changes, step, cause in [
            ({"format": "rgba"}, {}, "unknown format"),
            ({"shape": [2, 0]}, {}, "side of 0"),
            ({"shape": [2, 2, 2, 2]}, {}, "[depth, height, width]"),
            ({"fill": [1, 2]}, {}, "a list of 1"),
            ({"format": "r8", "file": "floats.npy"}, {}, "holds floats"),
            ({"format": "r8"}, launch("k", "a"), "as r32f"),
            ({"shape": 4}, launch("k", "a"), "is 1-D"),
            ({}, launch("k", "x"), "takes an image"),
            ({}, launch("k", {"image": "a", "sampler": {}}), "takes no sampler"),
            ({}, {"print": {"buffer": "a", "count": 1}}, "no views"),
            ({}, {"repeat": 1, "swap": [["a", "x"]], "steps": []}, "cannot swap"),
        ]:
            batch = {"buffers": {"x": {"shape": [2, 2]}}, "kernels": {"k": {"source": source}}}
            images = {"a": {"format": "r32f", "shape": [2, 2]} | changes}
            self.assert_refused(batch | {"images": images, "steps": [step]}, cause)
