"""PNG files in and out, and colour maps."""

import numpy as np
from cli_case import CliCase
from png_codec import CHANNELS, chunk, decode, encode

DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}


def every_kind_of_png():
    """Yields a name, the file, and its RGBA as fractions."""
    random = np.random.default_rng(1)
    kinds = [(kind, depth) for kind in DEPTHS for depth in DEPTHS[kind]]
    for kind, depth in kinds:
        for interlaced in (False, True):
            samples = random.integers(0, 2**depth, (9, 11, CHANNELS[kind]))
            rgba, extra = np.ones((9, 11, 4)), chunk(b"gAMA", (30000).to_bytes(4, "big"))
            if kind == 3:
                palette = random.integers(0, 256, (2**depth, 4), np.uint8)
                extra += chunk(b"PLTE", palette[:, :3].tobytes())
                extra += chunk(b"tRNS", palette[:, 3].tobytes())
                rgba = palette[samples[..., 0]] / 255
            else:
                rgba[..., :3] = samples[..., : 3 if kind & 2 else 1] / (2**depth - 1)
            if kind & 4:
                rgba[..., 3] = samples[..., -1] / (2**depth - 1)
            elif kind != 3 and interlaced:
                extra += chunk(b"tRNS", samples[0, 0].astype(">u2").tobytes())
                rgba[..., 3] = (samples != samples[0, 0]).any(axis=2)
            file = encode(samples, kind, depth, interlaced, extra)
            yield f"{kind}-{depth}-{interlaced}", file, rgba


def lightness(rgb):
    """CIE L* of sRGB bytes."""
    encoded = rgb / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt(np.maximum(linear @ [0.2126, 0.7152, 0.0722], 0.003)) - 16


class Pictures(CliCase):
    def test_every_colour_type_and_depth_loads_and_saves(self):
        images, steps, wanted = {}, [], {}
        for name, file, rgba in every_kind_of_png():
            self.write(f"{name}.PNG", file)
            for texel, white in {"rgba8": 255, "rgba16": 65535, "rgba32f": 65535}.items():
                images[texel + name] = {"format": texel, "file": f"{name}.PNG"}
                steps.append({"save": texel + name, "file": f"{texel}{name}.png"})
                wanted[texel + name] = np.round(rgba * white)
        self.run_batch({"images": images, "steps": steps})
        for name, pixels in wanted.items():
            np.testing.assert_array_equal(decode(self.folder / f"{name}.png"), pixels, name)

    def test_a_table_is_coloured_by_its_values_and_nan_stands_out(self):
        buffers = {
            "ramp": {"shape": [1, 33], "range": {"start": -8}},
            "odd": {"data": [[0, 5, 10], ["nan", "inf", "-inf"]]},
            "flat": {"shape": [1, 2], "fill": 7},
            "rgb": {"data": [[[0.2, 2, -1], [1, "nan", 1]]]},
            "samples": {"file": "grey.png"},
        }
        self.write("grey.png", encode(np.array([[1, 513]]), 0, 16))
        steps = [
            {"save": "ramp", "file": "signed.png", "colormap": "signed"},
            {"save": "odd", "file": "odd.png", "colormap": "gray"},
            {"save": "odd", "file": "narrow.png", "colormap": "gray", "range": [1, 4]},
            {"save": "flat", "file": "flat.png", "colormap": "gray"},
            {"save": "rgb", "file": "rgb.png"},
            {"print": "samples"},
        ]
        printed = self.printed({"buffers": buffers, "steps": steps}, "--output", "ramp=heat.png")
        self.assertEqual(printed, [[[1, 513]]])
        saved = {path.stem: decode(path) for path in self.folder.glob("*.png")}
        rises = np.diff(lightness(saved["heat"][0]))[4:]
        self.assertTrue((abs(rises - 3.3) < 0.8).all(), rises)
        self.assertEqual(lightness(saved["signed"][0]).argmax(), 8)
        black, white = [0] * 3, [255] * 3
        middle = [round(255 * (1.055 * 0.125 ** (1 / 2.4) - 0.055))] * 3
        specials = [[0, 255, 0], white, black]
        self.assertEqual(saved["odd"].tolist(), [[black, middle, white], specials])
        self.assertEqual(saved["narrow"].tolist(), [[black, white, white], specials])
        self.assertEqual(saved["flat"].tolist(), [[middle, middle]])
        self.assertEqual(saved["rgb"].tolist(), [[[13107, 65535, 0], [0, 65535, 0]]])

    def test_a_png_with_all_its_pixels_loads_whatever_follows_them(self):
        pixels = np.arange(18).reshape(2, 3, 3)
        good = encode(pixels, 2)
        for file in good[:-12], good[:-1] + b"\0", good + b"more":
            self.write("a.png", file)
            batch = {"buffers": {"a": {"file": "a.png"}}, "steps": [{"print": "a"}]}
            self.assertEqual(self.printed(batch), [pixels.tolist()])

    def test_a_png_that_is_damaged_or_does_not_fit_is_refused(self):
        good = encode(np.arange(18).reshape(2, 3, 3), 2)
        huge = good[:8] + chunk(b"IHDR", bytes([0, 9, 0, 0] * 2) + good[24:29]) + good[33:]
        for file, changes, cause in [
            (good[:-20], {}, "cut short"),
            (good[:20] + b"\1" + good[21:], {}, "damaged"),
            (good[:-13] + bytes([good[-13] ^ 1]) + good[-12:], {}, "damaged"),
            (huge, {}, "too short"),
            (b"\xff\xd8\xff\xe0", {}, "JPEG"),
            (good, {"format": "r8"}, "r8 cannot hold"),
            (good, {"shape": [6, 1]}, "2 high and 3 wide"),
        ]:
            self.write("a.png", file)
            image = {"format": "rgba8", "file": "a.png"} | changes
            self.assert_refused({"images": {"a": image}, "steps": []}, "a.png", cause)

    def test_what_cannot_be_a_picture_is_refused_before_the_run(self):
        for shape, changes, cause in [
            ([4], {}, "[height, width]"),
            ([0, 4], {}, "empty"),
            ([2, 2, 3], {"colormap": "gray"}, "one channel"),
            ([2, 2], {"colormap": "grey"}, '"gray"'),
            ([2, 2], {"range": [1, 1]}, "two different"),
            ([2, 2], {"range": [0, 1], "file": "a.npy"}, "for a .png"),
        ]:
            step = {"save": "a", "file": "a.png"} | changes
            self.assert_refused({"buffers": {"a": {"shape": shape}}, "steps": [step]}, cause)
