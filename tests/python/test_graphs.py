"""Grids by threads, the current stream, and recordings that are updated."""

import asyncio
import gc
import threading
import warnings

import numpy as np
from package import SAXPY, Case, mr

COUNT = """#version 450
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0) buffer Out { uint seen[]; };
layout(push_constant) uniform Push { TYPE threads; };
void main() {
    for (int i = 0; i < 3; i++) seen[i] = gl_NumWorkGroups[i];
    seen[3] = uint(threads);
}"""
FIRST_TEXEL = """#version 450
layout(binding = 0, r32f) readonly uniform image2D picture;
layout(binding = 1) buffer Y { float y[]; };
void main() { y[0] = imageLoad(picture, ivec2(0)).x; }"""
BY_ADDRESS = """#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Push { Floats target; float a; };
void main() { target.at[0] += a; }"""


class Threads(Case):
    def test_threads_is_the_grid_only_if_no_count_of_groups_is_given(self):
        # A bool keeps a launch out of the extension's own path.
        for kind in "uint", "bool":
            kernel = self.device.kernel(COUNT, defines={"TYPE": kind})
            seen = self.device.zeros(4, np.uint32)
            for groups, arguments, expected in [
                ((3,), dict(threads=1), [3, 1, 1, 1]),
                ((), dict(threads=9, threads_=0), [3, 1, 1, 0]),
                ((), dict(threads_=1, threads=(8, 3, 2)), [2, 2, 2, 1]),
                ((), dict(threads=np.int64(5), threads_=1), [2, 1, 1, 1]),
                ((), dict(threads=0, threads_=0), [2, 1, 1, 1]),
            ]:
                kernel.launch(*groups, seen=seen, **arguments)
                self.same(seen, expected)
        self.refused(
            (ValueError, '"threads" is missing', lambda: kernel.launch(threads=1, seen=seen)),
            (TypeError, "threads=", lambda: kernel.launch(seen=seen, threads_=1)),
            (ValueError, "threads is -1", lambda: kernel.launch(threads=-1, seen=seen, threads_=1)),
        )


class Recordings(Case):
    def setUp(self):
        super().setUp()
        self.stream, self.saxpy = self.device.stream(), self.device.kernel(SAXPY)
        self.x, self.y = self.device.full(4, 1), self.device.zeros(4)

    def recorded(self, work):
        with self.stream.current(), self.stream.record() as graph:
            work()
        return graph

    def test_a_current_stream_records_all_the_work_of_its_block(self):
        x, y = self.x, self.y
        with self.stream.current(), self.stream.record() as graph:
            self.saxpy.launch(threads=4, x=x + self.device.full(4, 2), y=y, a=2)
            total = mr.sum(y)
        gc.collect()
        self.same(y, [0] * 4)
        graph.launch()
        x.fill(2)
        graph.launch()
        self.same(total, 4 * (6 + 8))

    def test_the_host_cannot_read_or_write_while_the_current_stream_records(self):
        x, image = self.x, self.device.image(np.zeros((1, 1), "f4"), "r32f")
        mappable = self.device.empty(1, memory="upload")
        actions = [x.numpy, x[::2].numpy, x[0].item, lambda: x[::2].write([5, 5]), image.numpy]
        with self.stream.current(), self.stream.record():
            self.refused(*((ValueError, "recording", each) for each in [*actions, mappable.mapped]))
        self.same(x, [1] * 4)

    def test_a_stream_is_current_only_in_its_own_thread_or_task(self):
        x, y = self.x, self.y

        async def record():
            with self.stream.current(), self.stream.record() as graph:
                await asyncio.sleep(0)
                x.fill(5)
                thread = threading.Thread(target=y[:1].fill, args=[3])
                thread.start()
                thread.join()
            return graph

        async def beside():
            y[1:].fill(2)

        async def both():
            return await asyncio.gather(record(), beside())

        with warnings.catch_warnings():
            warnings.simplefilter("error")
            graph, _ = asyncio.run(both())
        self.same(y, [3, 2, 2, 2])
        self.same(x, [1] * 4)
        graph.launch()
        self.same(x, [5] * 4)

    def test_a_graph_keeps_its_replacements_and_queued_replays_keep_the_old_arrays(self):
        x, y = self.x, self.y
        graph = self.recorded(lambda: self.saxpy.launch(1, x=x + x, y=y, a=1))
        graph.launch()
        graph.update([(x, self.device.full(4, 10))])
        gc.collect()
        graph.launch()
        x.close()
        graph.update({x: self.device.full(4, 100)})
        graph.launch()
        self.same(y, [222] * 4)

    def test_two_arrays_change_places_and_back(self):
        x, y = self.x, self.y
        graph = self.recorded(lambda: self.saxpy.launch(1, x=x, y=y, a=2))
        for pairs in [], [(x, y), (y, x)], [(x, x), (y, y)]:
            graph.update(pairs)
            graph.launch()
        self.same(x, [5] * 4)
        self.same(y, [12] * 4)

    def test_push_values_change_by_name_in_the_chosen_launches(self):
        x, ys, other = self.x, [self.device.zeros(4) for _ in range(3)], self.device.kernel(SAXPY)

        def work():
            for kernel, y in zip([self.saxpy, other, self.saxpy], ys, strict=True):
                y.fill(0)
                kernel.launch(1, x=x + x, y=y, a=1)

        graph = self.recorded(work)
        for a, launch, expected in [
            (2, None, [4, 4, 4]),
            (3, other, [4, 6, 4]),
            (4, -1, [4, 6, 8]),
        ]:
            graph.update(push={"a": a}, launch=launch)
            graph.launch()
            self.assertEqual([y[0].item() for y in ys], expected)

    def test_an_image_is_replaced(self):
        old, new = (self.device.image(np.full((1, 1), n, "f4"), "r32f") for n in (1, 2))
        kernel, wide = self.device.kernel(FIRST_TEXEL), self.device.image([[1, 2]], "r32f")
        graph = self.recorded(lambda: kernel.launch(1, picture=old, y=self.y))
        graph.update([(old, new)])
        del new
        self.refused((ValueError, "recorded one is", lambda: graph.update([(old, wide)])))
        graph.launch()
        self.same(self.y, [2, 0, 0, 0])

    def test_an_address_follows_its_array(self):
        if "bufferDeviceAddress" not in self.device.adapter.features:
            self.skipTest("the device has no addresses")
        kernel, x, y = self.device.kernel(BY_ADDRESS), self.x, self.y
        graph = self.recorded(lambda: kernel.launch(1, target=x[1:], a=1))
        graph.update([(x, y)])
        graph.update(push={"a": 7})
        outer = self.recorded(graph.launch)
        outer.launch()
        self.same(x, [1] * 4)
        self.same(y, [0, 7, 0, 0])
        self.refused(
            (ValueError, "has its address", lambda: outer.update([(y, x)])),
            (ValueError, "replace=", lambda: graph.update(push={"target": x})),
        )

    def test_a_graph_within_a_graph_keeps_what_it_used_then(self):
        x, y, ten = self.x, self.y, self.device.full(4, 10)
        inner = self.recorded(lambda: self.saxpy.launch(1, x=x, y=y, a=1))
        inner.update([(x, ten)])
        outer = self.recorded(lambda: (inner.launch(), self.saxpy.launch(1, x=ten, y=y, a=1)))
        inner.close()
        outer.update([(ten, x)], push={"a": 5})
        outer.launch()
        self.same(y, [6] * 4)

    def test_an_update_that_is_refused_changes_nothing(self):
        x, y, zeros = self.x, self.y, self.device.zeros
        graph = self.recorded(lambda: self.saxpy.launch(1, x=x, y=y, a=1))
        update = graph.update
        self.refused(
            (TypeError, "pairs", lambda: update((x, y))),
            (ValueError, "did not use", lambda: update([(zeros(4), zeros(4))])),
            (ValueError, "int32.*cannot replace", lambda: update([(x, zeros(4, "i4"))])),
            (ValueError, "byte 16", lambda: update([(x, zeros(8)[4:])])),
            (ValueError, "whole array", lambda: update([(x[:2], zeros(2))])),
            (ValueError, "twice", lambda: update([(x, zeros(4)), (x, zeros(4))])),
            (ValueError, "already in the graph", lambda: update([(x, y)])),
            (
                ValueError,
                '"b"; they have a',
                lambda: update([(x, zeros(4))], push={"a": 2, "b": 1}),
            ),
            (ValueError, "no float32", lambda: update(push={"a": "1"})),
            (IndexError, "has 1", lambda: update(push={"a": 2}, launch=1)),
        )
        graph.launch()
        self.same(y, [1] * 4)
        graph.close()
        self.refused((mr.DestroyedError, "graph", lambda: update([(x, zeros(4))])))
        with self.stream.record() as unfinished:
            self.refused((ValueError, "not ended", unfinished.update))
