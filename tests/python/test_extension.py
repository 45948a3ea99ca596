"""The C extension keeps no reference that it should not, and lets other threads run."""

import contextlib
import gc
import operator
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from package import SAXPY, mr
from properties import Property, xp


class Extension(Property):
    def test_calls_that_succeed_and_calls_that_fail_leak_nothing(self):
        x, y = xp.ones((2, 2), dtype=xp.float32), self.device.zeros(4)
        saxpy, stream, number = self.device.kernel(SAXPY), self.device.stream(), 1.25
        calls = [
            lambda: x + x,
            lambda: y.__iadd__(y[::-1]),
            lambda: xp.sum(x, axis=(0, 1), keepdims=True).item(),
            lambda: x[None, ..., ::-1].reshape(4).strides,
            lambda: mr.map("a * x", a=number, x=x.T, stream=stream),
            lambda: saxpy.launch(1, stream, x=y, y=y, a=number),
            lambda: saxpy.launch(1, x=y, y=y, a="no number"),
            lambda: x + y,
            lambda: x + [number],
            lambda: x[5],
            lambda: xp.sum(x, axis=7),
            lambda: mr.sort(x),
            lambda: self.device.empty((-1,), np.float32),
        ]

        def snapshot_after(rounds):
            for call in calls * rounds:
                with contextlib.suppress(TypeError, ValueError, IndexError):
                    call()
            gc.collect()
            sys._clear_type_cache()  # which keeps the names of the methods that were looked up
            watched = x, y, x.dtype, self.device, stream, saxpy, number, xp.Array, mr.Array
            held = [sys.getrefcount(each) for each in watched], self.device.memory_used
            return held, tracemalloc.get_traced_memory()[0]

        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        before, after = snapshot_after(20), snapshot_after(300)
        self.assertEqual(after[0], before[0])
        # The smallest object, leaked in each round, would take more than this.
        self.assertLess(after[1] - before[1], 300 * 16)

    def test_what_only_looks_like_a_number_is_no_operand(self):
        x = xp.ones(2, dtype=xp.float32)
        for other in np.timedelta64(5, "ns"), np.ma.masked, np.ma.array(2.0, mask=True):
            with self.subTest(repr(other)), self.assertRaises(TypeError):
                xp.add(x, other)

    def test_operands_from_elsewhere_are_refused_with_the_way_to_copy_them(self):
        x, host = xp.ones((2, 2), dtype=xp.float32), np.ones((2, 2), "f4")
        with mr.Device() as other:
            far = xp.asarray(host, device=other)
            for mix in operator.add, operator.matmul:
                for a, b in (x, far), (x, host), (host, x):
                    with self.assertRaisesRegex((TypeError, ValueError), r"copy it .*asarray\("):
                        mix(a, b)

    def test_one_element_can_be_rounded_and_can_fill_an_array_in_a_graph(self):
        value, x = xp.asarray(2.5, dtype=xp.float32), xp.zeros(3, dtype=xp.float32)
        stream = self.device.stream()
        with stream.current(), stream.record() as graph:
            x.fill(value)
        value.write(1.375)
        graph.launch()
        self.same(x, np.full(3, 1.375, "f4"))
        self.assertEqual((round(x[0]), round(x[0], 1)), (1, 1.4))

    def test_threads_share_operations_and_each_gets_its_own_results(self):
        def work(start):
            total = xp.full(3, start, dtype=xp.float32)
            step = xp.ones(3, dtype=xp.float32)
            for _ in range(200):
                total = total + step
            return total

        with ThreadPoolExecutor(3) as pool:
            for start, total in enumerate(pool.map(work, range(3))):
                self.same(total, np.full(3, start + 200, "f4"))
