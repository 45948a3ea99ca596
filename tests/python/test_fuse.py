"""Fused functions give what NumPy gives for the same code, in one launch."""

import functools
import gc
import math
import weakref

import numpy as np
from package import SAXPY, mr
from properties import Property, examples, xp


def namespace_of(x):
    return np if isinstance(x, np.ndarray) else x.__array_namespace__()


class Fuse(Property):
    def launches(self, action):
        with mr.profile() as profile:
            result = action()
        return result, [(row.kernel, row.launches) for row in profile.rows]

    def test_a_function_with_two_results_and_a_reduction_is_one_named_launch(self):
        def residual(x, y, scale=2):
            ns = namespace_of(x)
            d = ns.where(x > y, x - y, scale * ns.abs(y))
            d += 1
            return d, ns.sqrt(ns.sum(d * d, axis=-1)) / 2

        (x, on_x), (y, on_y) = self.pair((5, 7), "f4"), self.pair((7,), "f4")
        results, launches = self.launches(lambda: mr.fuse(residual)(on_x, y=on_y, scale=3))
        self.assertEqual(launches, [("fused_residual f32", 1)])
        for result, expected in zip(results, residual(x, y, 3), strict=True):
            self.same(result, expected, 1e-6)

    @examples(4)
    def test_random_programs_match_numpy(self):
        names = "add subtract multiply maximum minimum".split()
        program = [(self.choice(names), *self.random.integers(0, 3 + step, 2)) for step in range(6)]
        shape = self.shape((1, 2, 3), (1, 2, 5))
        axis, keepdims = self.choice([None, 0, -1]), self.choice([False, True])
        reduction = self.choice([None, "sum", "max"])

        def function(a, b):
            ns = namespace_of(a)
            values = [a, b, a + b - 3]
            for name, left, right in program:
                values.append(getattr(ns, name)(values[left], values[right]))
            last = values[-1] + values[2]
            return getattr(ns, reduction)(last, axis=axis, keepdims=keepdims) if reduction else last

        dtypes = self.choice([("i4", "i1"), ("f4", "f4"), ("i2", "f4")])
        (a, on_a), (b, on_b) = self.pair(shape, dtypes[0]), self.pair(shape[-1:], dtypes[1])
        self.same(mr.fuse(function)(on_a, on_b), function(a, b), 1e-5)

    def test_numbers_branches_and_outer_variables_are_those_of_each_call(self):
        x, on_x = self.pair((4,), "f4")

        @mr.fuse
        def scaled(x, factor, negate=False):
            y = x * math.sqrt(factor) + offset
            return -y if negate else y

        for factor, number, negate in (4, 1, False), (9, 1, False), (16, 2, False), (16, 3, True):
            offset = xp.full(4, number, dtype=xp.float32)
            expected = x * np.float32(factor**0.5) + number
            self.same(scaled(on_x, factor, negate), -expected if negate else expected)

    def test_each_step_sees_an_array_as_it_was_then_whatever_writes_it_later(self):
        outer, saxpy = xp.ones(4, dtype=xp.float32), self.device.kernel(SAXPY)
        ones, twos, stream = outer.copy(), outer + outer, self.device.stream()
        with stream.current(), stream.record() as graph:
            outer.fill(2)

        @mr.fuse
        def function(alias, write):
            before = 10 * alias + outer
            write()
            return 100 * before + 10 * alias + outer

        for nth, write in enumerate(
            [
                lambda: outer.__iadd__(ones),
                lambda: outer.__setitem__(..., twos),
                lambda: outer.write([2] * 4),
                lambda: saxpy.launch(1, x=ones, y=outer, a=1),
                graph.launch,
            ]
        ):
            with self.subTest(nth):
                outer.fill(1)
                self.same(function(outer[:], write), np.full(4, 1122, "f4"))

    def test_more_numbers_may_change_than_a_kernel_has_inputs(self):
        def polynomial(x, coefficients):
            return functools.reduce(lambda total, each: total * x + each, coefficients, 0)

        x, fused = np.array([-1, 0, 1], "i4"), mr.fuse(polynomial)
        for first in range(3):
            coefficients = range(first, first + 20)
            self.same(fused(xp.asarray(x), coefficients), polynomial(x, coefficients))
        with self.assertRaisesRegex(mr.CompileError, "polynomial does not fit in one kernel"):
            fused(xp.asarray(x), range(200))

    def test_a_changing_number_may_outgrow_its_one_input(self):
        total = mr.fuse(lambda number, *arrays: sum(arrays) + number)
        arrays = [xp.ones(1, dtype=xp.float32) for _ in range(15)]
        sums = [complex(total(number, *arrays)) for number in (1, 3, 1j, 5)]
        self.assertEqual(sums, [16, 18, 15 + 1j, 20])

    def test_numbers_that_compare_equal_are_told_apart(self):
        over, ones = mr.fuse(lambda x, y: x / y), xp.ones(1, dtype=xp.float32)
        self.assertEqual([float(over(ones, zero)) for zero in (0.0, -0.0)], [math.inf, -math.inf])
        plus, counts = mr.fuse(lambda x, y: x + y), xp.ones(1, dtype=xp.int32)
        self.assertEqual([plus(counts, one).dtype.kind for one in (1, 1.0, 1)], ["i", "f", "i"])

    def test_a_fused_function_inside_another_joins_its_kernel(self):
        inner = mr.fuse(lambda x: x * x)
        x, on_x = self.pair((6,), "f4")
        result, launches = self.launches(lambda: mr.fuse(lambda x: xp.mean(inner(x) + 1))(on_x))
        self.assertEqual([count for _, count in launches], [1])
        self.same(result, np.mean(x * x + 1), 1e-6)

    def test_a_call_keeps_no_array_alive(self):
        double, x = mr.fuse(lambda x: x + x), xp.ones(3, dtype=xp.float32)
        watched = weakref.ref(x)
        gc.disable()
        self.addCleanup(gc.enable)
        double(x)
        del x
        self.assertIsNone(watched())

    def test_what_one_kernel_cannot_do_is_refused_and_changes_nothing(self):
        x = xp.ones((3, 3), dtype=xp.float32)
        escaped = []

        def updates_its_argument(a):
            a += 1
            return a

        def updates_another_array(a):
            nonlocal x
            x += a
            return a

        mr.fuse(lambda a: escaped.append(a) or a)(x)
        for kind, words, function in [
            (ValueError, "writes to an array", updates_its_argument),
            (ValueError, "writes to an array", updates_another_array),
            (ValueError, "reduction's result with other", lambda a: a - xp.max(a, axis=1)),
            (ValueError, "different shapes or axes", lambda a: (xp.sum(a), xp.sum(a, axis=0))),
            (ValueError, "one of another", lambda a: xp.sum(xp.sum(a, axis=0))),
            (ValueError, "different shapes", lambda a: (a + 1, a + xp.ones((2, 3, 3)))),
            (ValueError, "out of the call", lambda a: a + escaped[0]),
            (TypeError, "cannot look at values", lambda a: a if xp.any(a) else -a),
            (TypeError, "only element-wise", lambda a: a @ a),
            (TypeError, "only element-wise", xp.sort),
            (TypeError, "must return an array", lambda a: [a]),
        ]:
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                mr.fuse(function)(x)
        self.same(x, np.ones((3, 3), "f4"))
