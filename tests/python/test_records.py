"""Structured dtypes that are laid out from a kernel's reflection, and those that are not."""

from unittest import mock

import numpy as np
from package import Case, mr

PARTICLES = """#version 450
struct Tag { int id; bool alive; };
struct Particle { vec3 pos; float mass; vec3 vel; mat3 turn; Tag tags[2]; };
struct Light { vec3 colour; mat2 turn; float gain; };
layout(binding = 0) buffer Particles { Particle particles[]; };
layout(binding = 1) buffer Points { vec3 points[]; };
layout(binding = 2) buffer Queue { uint count; Particle items[]; } queue;
layout(binding = 3) uniform Settings { float weights[3]; layout(row_major) mat2x3 m; Tag tag; };
layout(binding = 4) buffer Out { float seen[]; };
layout(push_constant) uniform Push { Light light; };
void main() {
    Particle p = particles[1];
    float all[] = {p.pos.z, p.mass, p.vel.x, p.turn[2][1], p.tags[1].id, float(p.tags[1].alive),
                   points[1].y, queue.count, queue.items[1].mass, weights[2], m[1][2], tag.id,
                   light.colour.z, light.turn[1][0], light.gain};
    for (int i = 0; i < 15; i++) seen[i] = all[i];
    particles[0].vel = vec3(1, 2, 3);
}"""
ONE_BLOCK = """#version 450
struct Body { vec3 pos; float mass; float charge; };
layout(binding = 0) buffer B { MEMBERS; };
void main() { FIRST += 1; }"""


def laid_out(size, **fields):
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype(dict(names=list(fields), formats=formats, offsets=offsets, itemsize=size))


class Records(Case):
    def kernel(self, members, first):
        return self.device.kernel(ONE_BLOCK, defines={"MEMBERS": members, "FIRST": first})

    def test_a_kernel_reads_each_field_where_numpy_has_put_it(self):
        kernel = self.device.kernel(PARTICLES)
        p, points = (np.zeros(2, kernel.dtype_of(name)) for name in ("particles", "points"))
        queue = np.zeros((), kernel.dtype_of("queue", length=2))
        settings, light = (np.zeros((), kernel.dtype_of(name)) for name in ("Settings", "light"))
        p["pos"][1, 2], p["mass"][1], p["vel"][1, 0], p["turn"][1, 2, 1] = 1, 2, 3, 4
        p["tags"][1, 1], points["points"][1, 1] = (5, 1), 7
        queue["count"], queue["items"]["mass"][1] = 8, 9
        settings["weights"][2, 0], settings["m"][2, 1], settings["tag"]["id"] = 10, 11, 12
        light["colour"][2], light["turn"][1, 0], light["gain"] = 13, 14, 15
        hosts = dict(particles=p, points=points, queue=queue, Settings=settings)
        arrays = {name: self.device.array(host) for name, host in hosts.items()}
        packed = np.zeros(1, [("gain", "f8"), ("turn", "f4", (2, 2)), ("colour", "f4", 3)])
        for name in packed.dtype.names:
            packed[name] = light[name]
        for record in light, light[()], packed:
            seen = self.device.zeros(15)
            kernel.launch(1, **arrays, seen=seen, light=record)
            self.same(seen, [1, 2, 3, 4, 5, 1, *range(7, 16)])
        self.assertEqual(arrays["particles"].numpy()["vel"][0].tolist(), [1, 2, 3])
        self.assertEqual((p.dtype.itemsize, p.dtype["turn"].shape), (96, (3, 4)))
        self.assertEqual((kernel.dtype_of("seen"), kernel.dtype_of("queue")), (np.float32, p.dtype))
        self.assertIn("particles: Particle[], points: float32[][3], queue: Queue", repr(kernel))
        headless = arrays | {"queue": arrays["particles"], "seen": seen, "light": light}
        self.refused(
            (ValueError, "length=", lambda: kernel.launch(1, **headless)),
            (ValueError, "it takes particles", lambda: kernel.dtype_of("nothing")),
            (ValueError, "no runtime array", lambda: kernel.dtype_of("Settings", length=2)),
        )

    def test_structured_arrays_are_made_written_and_read_with_their_padding(self):
        dtype = laid_out(32, pos=("3f4", 0), id=("i4", 16))
        x = self.device.zeros(4, dtype)
        self.assertEqual(x.view("u1").numpy().tobytes(), bytes(128))
        x[::2].write(np.array([([1, 2, 3], 4), ([5, 6, 7], 8)], dtype))
        x[3:].fill(([0, 0, 0], 9))
        host = x.numpy()
        self.assertEqual((host.dtype, host["id"].tolist()), (dtype, [4, 0, 8, 9]))
        packed = np.array([([1, 2, 3], 4)], [("pos", "3f8"), ("id", "i8")])
        self.assertEqual(self.device.array(packed, dtype).view("i4")[4].item(), 4)
        self.refused(
            (ValueError, "cannot write", lambda: x[:1].write(packed)),
            (ValueError, "cannot be viewed", lambda: x.view([("swapped", ">f4", 8)])),
        )

    def test_mapped_bfloat16_is_converted_by_its_values_and_not_as_a_struct(self):
        bits = self.device.array([1.5, -2], mr.bfloat16, memory="upload").mapped()
        for dtype in None, mr.bfloat16, np.float64:
            self.same(self.device.array(bits, dtype), [1.5, -2])

    def test_a_dtype_that_the_kernel_would_misread_is_refused_every_time(self):
        kernel = self.kernel("Body bodies[]", "bodies[0].mass")
        right = dict(pos=("3f4", 0), mass=("f4", 12), charge=("f4", 16))
        for words, dtype in [
            ("20 bytes.*32 apart", laid_out(20, **right)),
            (
                '"mass" is at byte 16',
                laid_out(32, **right | dict(mass=("f4", 16), charge=("f4", 12))),
            ),
            (r'int32 at byte 12.*mass" is float32', laid_out(32, **right | dict(mass=("i4", 12)))),
            ("no number at byte 16", laid_out(32, pos=("3f4", 0), mass=("f4", 12))),
        ]:
            x = self.device.zeros(8, dtype)
            for _ in range(2):
                kernel.launch(1, bodies=self.device.zeros(1, kernel.dtype_of("bodies")))
                with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                    kernel.launch(1, bodies=x)

    def test_a_dtype_with_the_same_numbers_fits_and_is_checked_once(self):
        fitting = [
            (
                "Body bodies[]",
                "bodies[0].pos.x",
                [("xyzw", "f4", 4), ("q", "f4"), ("pad", "u1", 12)],
            ),
            ("vec2 bodies[]", "bodies[0].x", [("z", "c8")]),
            ("float bodies[]", "bodies[0]", [("x", "f4"), ("y", "f4"), ("z", "f4")]),
        ]
        for members, first, fields in fitting:
            kernel, x = self.kernel(members, first), self.device.zeros(2, fields)
            kernel.launch(1, bodies=x)
            with mock.patch.object(mr.Kernel, "_launch_checked", side_effect=AssertionError):
                kernel.launch(1, bodies=x.copy(out=x.copy()))
                kernel.launch(1, bodies=x)
            self.assertEqual(x.view("f4")[0].item(), 2)

    def test_too_few_records_for_a_fixed_array_give_a_warning(self):
        kernel = self.kernel("Body bodies[4]", "bodies[0].mass")
        kernel.launch(1, bodies=self.device.zeros(4, kernel.dtype_of("bodies")))
        kernel.launch(1, bodies=self.device.zeros(1, kernel.dtype_of("B")))
        with self.assertWarnsRegex(mr.MisfitWarning, "96 bytes"):
            kernel.launch(1, bodies=self.device.zeros(3, kernel.dtype_of("bodies")))
