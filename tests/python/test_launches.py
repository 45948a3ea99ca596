"""Kernels with arguments by name, on streams and in graphs."""

import gc
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from package import SAXPY, Case, mr

EVERY_PUSH = """#version 450
layout(constant_id = 3) const int K = 0;
struct Pair { int first; float second; };
layout(binding = 0) buffer Unused { float unused[]; };
layout(binding = 1) buffer Out { float values[]; } outs[2];
layout(push_constant) uniform Push { bool stream; vec3 v; layout(row_major) mat2 m; Pair lambda; };
void main() {
    float all[] = {float(stream), v.z, m[0][1], lambda.first, lambda.second, K, D};
    for (int i = 0; i < 7; i++) outs[1].values[i] = all[i];
}"""
BETWEEN_TEXELS = """#version 450
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, r32f) writeonly uniform image2D target;
void main() {
    vec2 at = (vec2(gl_WorkGroupID.xy) + vec2(1, 0.5)) / textureSize(source, 0);
    imageStore(target, ivec2(gl_WorkGroupID.xy), textureLod(source, at, 0).gggg);
}"""
BY_ADDRESS = """#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Push { Floats target; };
void main() { target.at[0] = 42; }"""


class Launches(Case):
    def test_each_launch_uses_its_own_arrays_values_and_grid(self):
        saxpy = self.device.kernel(SAXPY)
        (x, on_x), (y, on_y) = self.pair(8), self.pair(8)
        for a in range(4):
            saxpy.launch(2, x=on_x, y=on_y, a=a)
            y += a * x
            saxpy.launch((1, 1), a=1, y=on_x, x=on_y)
            x[:4] += y[:4]
        saxpy.launch([2], X=on_x, Y=on_y, a=np.float32(1))
        self.same(on_y, y + x)
        self.assertEqual((saxpy.parameters, saxpy.group_size), (("x", "y", "a"), (4, 1, 1)))

    def test_a_warm_kernel_still_refuses_each_wrong_argument(self):
        saxpy = self.device.kernel(SAXPY, label="saxpy")
        x, y, closed = (self.device.full(4, 1) for _ in range(3))
        closed.close()
        integers, invalid = x.view(np.int32), mr.InvalidArgumentError
        cases = [
            (invalid, 'saxpy.*no parameter "b"; it takes x, y, a', 1, dict(b=1)),
            (invalid, '"x" is int32, but the shader declares float32', 1, dict(x=integers)),
            (invalid, "one parameter", 1, dict(X=x)),
            (invalid, '"a" is .*no float32', 1, dict(a="1")),
            (invalid, '"a" is .*no float32', 1, dict(a=1e300)),
            (TypeError, '"x" must be an Array.*ndarray', 1, dict(x=np.zeros(4, np.float32))),
            (mr.DestroyedError, "destroyed", 1, dict(x=closed)),
            (mr.OutOfRangeError, "groups", 2**32 + 1, {}),
            (mr.OutOfRangeError, "groups", -1, {}),
            (TypeError, "float", 1.0, {}),
            (TypeError, "Stream", 1, dict(stream=3)),
        ]
        for kind, words, groups, change in cases:
            saxpy.launch(1, x=x, y=y, a=1)
            with self.subTest(words=words), self.assertRaisesRegex(kind, words):
                saxpy.launch(groups, **dict(x=x, y=y, a=1) | change)
        self.refused(
            (invalid, '"a" is missing', lambda: saxpy.launch(1, x=x, y=y)),
            (invalid, '"y" is missing', lambda: saxpy.launch(1, x=x, a=1)),
            (mr.CompileError, "oops", lambda: self.device.kernel(SAXPY.replace("a *", "oops *"))),
            (mr.NoDeviceError, "abacus", lambda: mr.Device("abacus")),
        )
        self.same(y, [1 + len(cases)] * 4)

    def test_push_values_of_every_form_reach_the_shader(self):
        kernel = self.device.kernel(EVERY_PUSH, constants={"K": -6}, defines={"D": 7})
        outs = [self.device.zeros(7), self.device.zeros(7)]
        push = dict(stream_=True, m=[[0, 3], [9, 0]], lambda_={"first": -4, "second": 5.5})
        kernel.launch(1, outs=outs, v=np.arange(3.0), **push)
        self.same(outs[1], [1, 2, 3, -4, 5.5, -6, 7])
        self.refused((ValueError, "3 values", lambda: kernel.launch(1, outs=outs, v=[1], **push)))

    def test_an_array_serves_as_a_buffer_reference(self):
        if "bufferDeviceAddress" not in self.device.adapter.features:
            self.skipTest("the device has no addresses")
        array = self.device.zeros(3)
        self.device.kernel(BY_ADDRESS).launch(1, target=array[1:])
        self.same(array, [0, 42, 0])

    def test_spirv_and_files_make_kernels(self):
        if not shutil.which("glslc"):
            self.skipTest("there is no glslc to make SPIR-V with")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "saxpy.comp")
            path.write_text(SAXPY)
            x, y = self.device.full(4, 1), self.device.zeros(4)
            for source in [path, subprocess.check_output(["glslc", path, "-o", "-"])]:
                self.device.kernel(source).launch(1, set0_binding0=x, y=y, a=2)
        self.same(y, [4] * 4)

    def test_threads_share_a_kernel(self):
        saxpy, x = self.device.kernel(SAXPY), self.device.full(4, 1)

        def work(a):
            with self.device.stream() as stream:
                y = self.device.zeros(4, stream=stream)
                for _ in range(200):
                    saxpy.launch(1, stream, x=x, y=y, a=a)
            return y

        with ThreadPoolExecutor(3) as pool:
            for a, y in enumerate(pool.map(work, range(3))):
                self.same(y, [200 * a] * 4)

    def test_a_graph_replays_and_keeps_its_arrays(self):
        saxpy, y = self.device.kernel(SAXPY), self.device.zeros(4)
        first, second = self.device.full(4, 1), self.device.full(4, 10)
        with self.device.stream() as stream:
            with self.assertRaises(KeyError), stream.record():
                y.fill(99, stream=stream)
                raise KeyError
            with stream.record() as graph:
                saxpy.launch(1, stream=stream, x=first, y=y, a=1)
                mr.axpy(1, mr.map("2 * x", x=second, stream=stream), y, stream=stream)
        del first, second, saxpy
        gc.collect()
        self.same(y, [0] * 4)
        with graph:
            graph.launch()
            graph.launch()
        self.same(y, [42] * 4)
        self.refused((mr.DestroyedError, "graph", graph.launch))

    def test_events_order_and_time_streams(self):
        device = self.device
        with device.stream() as stream, device.event(timed=True) as start:
            end = device.event(timed=True)
            start.record(stream)
            device.zeros(1 << 20, stream=stream)
            end.record(stream)
            device.default_stream.wait_event(end)
            device.default_stream.synchronize()
            self.assertTrue(end.wait(0))
            self.assertGreater(start.elapsed(end), 0)

    def test_an_image_is_sampled_between_its_texels(self):
        host = self.random.integers(0, 256, (2, 3, 4), np.uint8)
        source = self.device.image(np.zeros_like(host), "rgba8")
        source.write(np.asfortranarray(host))
        target = self.device.image(np.zeros((2, 3), np.float32), "r32f")
        sampled = source.sampled(self.device.sampler(filter="linear", address_mode="repeat"))
        self.device.kernel(BETWEEN_TEXELS).launch((3, 2), source=sampled, target=target)
        green = host[..., 1] / 255
        self.same(target, (green + np.roll(green, -1, 1)) / 2, 0.01)
        self.refused((ValueError, "2 channels", lambda: self.device.image(host, "rg8")))
