"""NumPy data to a device and back, and the built-in kernels against NumPy."""

import copy

import numpy as np
from package import Case, mr


class Arrays(Case):
    def test_every_dtype_layout_and_byte_order_comes_back_equal(self):
        for code in "f2 f4 f8 i1 u1 i2 u2 i4 u4 i8 u8 c8 c16 ?".split():
            for order in "<>":
                base = np.arange(24).astype(order + code).reshape(2, 3, 4)
                shifted = np.frombuffer(b"x" + base.tobytes(), base.dtype, offset=1)
                repeated = np.broadcast_to(base[0, 0], (3, 4))
                views = [base, base.T, base[::-1, :, ::2], base[1, 1, 1, ...], base[:0]]
                for host in [*views, shifted, repeated]:
                    array = self.device.array(host)
                    self.assertEqual(array.numpy().dtype, np.dtype(code))
                    self.same(array, host)

    def test_views_share_their_elements(self):
        host, array = self.pair(5, 3)
        array[1:3].fill(7)
        array[-1].write(np.array([1, 0, 2, 0, 3], ">f4")[::2])
        array[0].copy(out=array.reshape(-1)[9:12])
        host[1:3], host[-1], host[3] = 7, [1, 2, 3], host[0]
        np.testing.assert_array_equal(np.asarray(array), host)
        self.same(array[2:].view(np.uint8), host[2:].view(np.uint8))
        self.same(array[4:2], host[4:2])
        self.assertEqual(array[4][2].item(), 3)

    def test_equality_compares_the_elements(self):
        x = self.device.array(np.array([1, 2, 3], "f4"))
        self.assertTrue(mr.sum(x) == 6 and not mr.sum(x) != 6 and 2 in x and 4 not in x)
        self.assertEqual((x[:2] == x[1:]).tolist(), [False, False])
        self.assertEqual((x != [1, 0, 3]).tolist(), [False, True, False])
        self.assertEqual({x: "kept"}[x], "kept")

    def test_shapes_grids_and_defines_may_be_numpy_values(self):
        x = self.device.zeros(np.array([2, 3]), np.uint32).reshape(np.array([6]))
        source = """#version 450
            layout(binding = 0) buffer X { uint x[]; };
            void main() { x[gl_GlobalInvocationID.y] = ON ? 7 : 1; }"""
        self.device.kernel(source, defines={"ON": np.True_}).launch(np.array([1, 2]), x=x)
        self.same(x, [7, 7, 0, 0, 0, 0])

    def test_new_contents_are_never_wrapped_round_or_of_another_arrays_dtype(self):
        x, wide = self.device.full(2, 255, np.uint8), self.device.full(2, 2**64 - 1, np.uint64)
        self.refused(
            (mr.OutOfRangeError, "300 does not fit in uint8", lambda: x.fill(300)),
            (mr.OutOfRangeError, "nan", lambda: x.fill(np.float32("nan"))),
            (mr.OutOfRangeError, "-1", lambda: x.write([1, np.int64(-1)])),
            (mr.InvalidArgumentError, "uint64", lambda: x.write(wide)),
        )
        self.assertEqual((x[1].item(), wide[1].item()), (255, 2**64 - 1))

    def test_what_cannot_work_is_refused_by_name(self):
        device, x = self.device, self.device.zeros(3)
        self.refused(
            (mr.UnsupportedError, "U1", lambda: device.array(["a"])),
            (mr.UnsupportedError, "object", lambda: device.array([None])),
            (mr.UnsupportedError, "mask", lambda: device.array(np.ma.array([1], mask=[1]))),
            (mr.OutOfRangeError, "8 axes", lambda: device.empty((1,) * 9)),
            (mr.OutOfRangeError, "negative", lambda: device.empty((-1, -1))),
            (mr.OutOfRangeError, "size of shape", lambda: device.empty((2**31, 2**31))),
            (mr.InvalidArgumentError, "float64", lambda: x.write(np.zeros(3))),
            (mr.InvalidArgumentError, r"\(2,\)", lambda: x.write([1, 2])),
            (mr.InvalidArgumentError, "float64", lambda: x.view(np.float64)),
            (IndexError, "range", lambda: x[3]),
            (TypeError, "duplicated", lambda: copy.copy(device)),
        )


class BuiltIn(Case):
    def test_element_wise_kernels_match_numpy(self):
        (x, on_x), (y, on_y), (row, on_row) = self.pair(3, 5), self.pair(3, 5), self.pair(5)
        self.same(mr.scale(2, on_x), 2 * x)
        self.same(mr.scale(on_row[3], on_x), row[3] * x)
        self.same(mr.map("a * r + max(x, 0)", a=3, r=on_row, x=on_x), 3 * row + np.maximum(x, 0))
        self.same(mr.cast(on_x, np.int32).view(np.uint32), x.astype(np.int32).view(np.uint32))
        mr.axpy(-2, on_x, on_y)
        self.same(on_y, y - 2 * x)

    def test_reductions_match_numpy_on_each_axis(self):
        x, on_x = self.pair(3, 7)
        for axis in [None, 0, -1]:
            for name in ["sum", "min", "max", "argmin", "argmax"]:
                for keep in [False, True]:
                    expected = getattr(np, name)(x, axis, keepdims=keep)
                    self.same(getattr(mr, name)(on_x, axis, keepdims=keep), expected)
            self.same(mr.norm(on_x, axis), np.linalg.norm(x, axis=axis), 1e-5)
            self.same(mr.vecdot(on_x, on_x, axis), (x * x).sum(axis))
            self.same(mr.cumsum(on_x, axis), x.cumsum(axis))
        self.same(mr.cumsum(on_x, 0, exclusive=True), x.cumsum(0) - x)

    def test_sorts_and_histograms_match_numpy(self):
        x, on_x = self.pair(100)
        self.same(mr.sort(on_x, descending=True), np.sort(x)[::-1])
        keys, order = mr.sort_pairs(on_x, self.device.array(range(100), np.int32))
        self.same(keys, np.sort(x))
        self.same(order, np.argsort(x, kind="stable"))
        self.same(mr.histogram(on_x, 4, (-8, 8)), np.histogram(x, 4, (-8, 8))[0])

    def test_products_match_numpy_for_each_pair_of_ranks(self):
        for left in [(4,), (3, 4), (2, 3, 4)]:
            for right in [(4,), (4, 5), (2, 4, 5)]:
                (a, on_a), (b, on_b) = self.pair(*left), self.pair(*right)
                self.same(mr.matmul(on_a, on_b), a @ b)
                on_a, on_b = (mr.matrix_transpose(m) if m.ndim > 1 else m for m in (on_a, on_b))
                out = self.device.full((a @ b).shape, 1)
                mr.matmul(on_a, on_b, alpha=2, beta=3, transpose_a=True, transpose_b=True, out=out)
                self.same(out, 2 * a @ b + 3)
        starts, columns = (self.device.array(v, np.int32) for v in ([0, 2, 2, 3], [0, 1, 1]))
        (v, on_v), (x, on_x) = self.pair(3), self.pair(2)
        self.same(mr.spmv(starts, columns, on_v, on_x), np.array([v[:2], [0, 0], [0, v[2]]]) @ x)

    def test_an_epilogues_arrays_broadcast_to_the_result_for_each_pair_of_ranks(self):
        pairs = [((3, 4), (4, 5)), ((3, 4), (4,)), ((4,), (2, 4, 5)), ((2, 3, 4), (4,))]
        for left, right in [*pairs, ((4,), (4,))]:
            (a, on_a), (b, on_b) = self.pair(*left), self.pair(*right)
            c = np.arange(np.size(a @ b), dtype=np.float32).reshape(np.shape(a @ b))
            inputs = {"c": self.device.array(c), "s": 3}
            result = mr.matmul(on_a, on_b, tf32=True, epilogue="product - s * c", inputs=inputs)
            self.same(result, a @ b - 3 * c)

    def test_a_product_of_float32_and_float16_is_float32(self):
        a, b = self.pair(3, 4)[0] + np.float32(2**-12), self.pair(4, 5)[0].astype(np.float16)
        for left, right in [(a, b), (b.T.copy(), a.T.copy()), (a, b[:, 0].copy()), (a[0], b)]:
            result = mr.matmul(self.device.array(left), self.device.array(right))
            self.assertEqual(result.dtype, np.float32)
            self.same(result, left @ right)

    def test_gemv_normalises_gates_and_applies_its_epilogue(self):
        (x, on_x), (w, on_w), (b, on_b) = self.pair(8), self.pair(8), self.pair(3)
        a, g = (self.pair(3, 8)[0].astype(np.float16) for _ in range(2))
        normal = x / np.sqrt((x * x).mean() + 2) * w
        y = mr.gemv(
            self.device.array(a),
            on_x,
            rms_norm=True,
            norm_weight=on_w,
            norm_epsilon=2,
            gate=self.device.array(-g),
            epilogue="abs(gate) * product + s * b",
            inputs={"s": 3, "b": on_b},
        )
        self.assertEqual(y.dtype, np.float32)
        np.testing.assert_allclose(y.numpy(), abs(g @ normal) * (a @ normal) + 3 * b, rtol=1e-4)

    def test_row_kernels_match_numpy(self):
        (x, on_x), (w, on_w), (b, on_b) = self.pair(3, 8), self.pair(8), self.pair(8)
        self.same(mr.softmax(on_x), np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-5)
        normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 2)
        self.same(mr.layer_norm(on_x, on_w, on_b, 2), normal * w + b, 1e-4)
        self.same(mr.rms_norm(on_x), x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5), 1e-5)
        narrow = mr.layer_norm(on_x, on_w, on_b, 2, dtype=np.float16)
        self.assertEqual(narrow.dtype, np.float16)
        self.same(narrow, normal * w + b, 1e-3)

    def test_random_numbers_have_their_distribution_and_position(self):
        uniform = mr.random_uniform(self.device, 10000, 2, 4, seed=5).numpy()
        normal = mr.random_normal(self.device, 10000, 3, 2, seed=5).numpy()
        moments = [uniform.min(), uniform.max(), normal.mean(), normal.std()]
        np.testing.assert_allclose(moments, [2, 4, 3, 2], atol=0.1)
        self.same(mr.random_uniform(self.device, 9, 2, 4, seed=5, counter=7), uniform[7:16])

    def test_operands_that_do_not_fit_are_refused(self):
        host, x = self.pair(2, 3)
        self.refused(
            (TypeError, "ndarray", lambda: mr.sum(host)),
            (TypeError, "ndarray", lambda: mr.map("x + y", x=x, y=host)),
            (mr.InvalidArgumentError, "no axis", lambda: mr.sum(x, 2**32)),
            (mr.InvalidArgumentError, "cannot multiply", lambda: mr.matmul(x, x)),
            (mr.InvalidArgumentError, "beta", lambda: mr.matmul(x, x[0], beta=1)),
            (mr.InvalidArgumentError, "one element", lambda: mr.scale(x, x)),
            (mr.InvalidArgumentError, "out has shape", lambda: mr.softmax(x, out=x[0])),
            (mr.CompileError, "column", lambda: mr.map("x +", x=x)),
            (mr.InvalidArgumentError, "same dtype", lambda: mr.map("x", x=x, y=x.view(np.int32))),
        )
