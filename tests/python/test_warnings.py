"""What runs, but hardly as it was meant to, gets a warning at the user's line."""

import contextlib
import threading
import warnings

import numpy as np
from package import SAXPY, Case, mr

FIRST_OF_EACH = """#version 450
layout(binding = 0) buffer X {{ float x[]; }};
layout(binding = 1) {};
void main() {{ uint i = gl_GlobalInvocationID.x; x[i] = {}; }}"""
POINTS = FIRST_OF_EACH.format("buffer P { vec3 p[]; }", "p[i].x")


class Warnings(Case):
    @contextlib.contextmanager
    def expect(self, kind, *patterns):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
        self.assertEqual(len(caught), len(patterns), [str(each.message) for each in caught])
        for each, pattern in zip(caught, patterns, strict=True):
            self.assertEqual((each.category, each.filename), (kind, __file__))
            self.assertRegex(str(each.message), pattern)

    def test_packed_points_warn_once_for_each_kernel_and_still_run(self):
        x, packed = self.device.zeros(3), self.device.array(np.arange(12.0).reshape(4, 3), "f4")
        words = r'kernel "k": a float32 array of shape \(4, 3\) does not fit "p": .* 12 .* 16 '
        for _ in range(2):
            kernel = self.device.kernel(POINTS, label="k")
            with self.expect(mr.MisfitWarning):
                kernel.launch(3, x=x, p=packed.reshape(3, 4))
                kernel.launch(3, x=x, p=packed.reshape(12))
            with self.expect(mr.MisfitWarning, words):
                kernel.launch(3, x=x, p=packed)
                kernel.launch(3, x=x, p=packed)
                kernel.launch(3, x=x, p=self.device.zeros((8, 3)))
                kernel.launch(3, x=x, p=packed)
            self.same(x, [0, 4, 8])

    def test_an_array_that_fitted_one_kernel_is_checked_for_another(self):
        x, floats = self.device.zeros(1), self.device.zeros((4, 3))
        flat = self.device.kernel(FIRST_OF_EACH.format("buffer P { float p[]; }", "p[i]"))
        points = self.device.kernel(POINTS)
        with self.expect(mr.MisfitWarning, '"p"'):
            flat.launch(1, x=x, p=floats)
            points.launch(1, x=x, p=self.device.zeros((1, 4)))
            points.launch(1, x=x, p=floats)

    def test_an_array_of_blocks_warns_once(self):
        blocks = "uniform Settings { vec4 origin, gain; } s[3]"
        kernel = self.device.kernel(FIRST_OF_EACH.format(blocks, "s[0].gain.w"))
        x, short = self.device.zeros(1), self.device.zeros(4)
        with self.expect(mr.MisfitWarning, "has 16 bytes, but the shader's block needs 32"):
            kernel.launch(1, x=x, s=[self.device.full(8, 2), short, short])
        self.assertEqual(x.item(), 2)

    def test_a_warning_that_is_an_error_stops_every_such_launch(self):
        kernel, x = self.device.kernel(POINTS), self.device.zeros(1)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for _ in range(2):
                with self.assertRaises(mr.MisfitWarning):
                    kernel.launch(1, x=x, p=self.device.full((4, 3), 5))
        self.assertEqual(x.item(), 0)

    def test_a_call_that_names_no_stream_warns_once_for_each_recording(self):
        kernel, stream = self.device.kernel(SAXPY), self.device.stream()
        x, y = self.device.full(4, 1), self.device.zeros(4)
        kernel.launch(1, x=x, y=y, a=1)
        for work in (lambda: kernel.launch(1, x=x, y=y, a=1), lambda: mr.axpy(1, x, y)):
            with self.expect(mr.RecordingWarning, "names no stream"), stream.record() as graph:
                work()
                work()
            with self.expect(mr.RecordingWarning):
                graph.launch()
        self.same(y, [5] * 4)

    def test_other_work_during_a_recording_does_not_warn(self):
        stream, x = self.device.stream(), self.device.zeros(4)
        with self.expect(mr.RecordingWarning), stream.record() as graph:
            mr.scale(2, x, out=self.device.empty(4), stream=stream)
            x.fill(1, stream=self.device.default_stream)
            thread = threading.Thread(target=x.fill, args=[3])
            thread.start()
            thread.join()
            mr.scale(2, x, out=x, stream=stream)
        graph.launch(stream)
        self.same(x, [6] * 4)
