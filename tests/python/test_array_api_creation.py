"""The Array API's functions that create arrays, and those that describe dtypes and devices."""

import array
import math

import numpy as np
from package import mr
from properties import ALL, INTEGERS, Property, examples, xp


class AsArray(Property):
    def test_python_data_gets_the_default_dtype_of_its_widest_kind(self):
        for data, dtype in [
            (True, "?"),
            ([[1, True], [2**63 - 1, -(2**63)]], "i8"),
            ((1, 2.5), "f8"),
            ([[1j], (2,)], "c16"),
            (range(3), "i8"),
            ([[], []], "f8"),
            ([2**64 - 1], "u8"),
            (np.float32(2), "f4"),
        ]:
            self.same(xp.asarray(data), np.array(data, dtype))

    def test_buffers_and_numpy_arrays_keep_their_dtype(self):
        self.same(xp.asarray(array.array("h", [1, -2])), np.array([1, -2], "i2"))
        for data in b"ab", bytearray(b"ab"), memoryview(b"axb")[::2]:
            self.same(xp.asarray(data), np.array([97, 98], "u1"))
        swapped = np.arange(6, dtype=">f4").reshape(2, 3).T
        self.same(xp.asarray(swapped), swapped.astype("f4"))

    def test_integers_arrive_exactly_or_are_refused(self):
        for dtype in INTEGERS:
            low, high = xp.iinfo(dtype).min, xp.iinfo(dtype).max
            self.same(xp.asarray([low, high, 1.5], dtype), np.array([low, high, 1], dtype))
            self.same(xp.full(3, high, dtype), np.array([high] * 3, dtype))
            for number in low - 1, high + 1:
                with self.assertRaisesRegex(OverflowError, f"{number} does not fit"):
                    xp.asarray([[0, number]], dtype)
                with self.assertRaisesRegex(OverflowError, f"{number} does not fit"):
                    xp.full(3, number, dtype)

    def test_a_list_may_hold_arrays_of_the_device(self):
        x = xp.asarray([1.0, 2.0])
        self.same(xp.asarray([[x[1], 5], x]), [[2.0, 5], [1, 2]])

    def test_an_array_is_shared_unless_a_copy_is_asked_for(self):
        old = self.device.array(np.zeros(2))
        shared, copied = xp.asarray(old, copy=False), xp.asarray(old, copy=True)
        old.fill(1)
        self.same(shared, np.ones(2))
        self.same(copied, np.zeros(2))
        self.assertIs(xp.astype(shared, xp.float64, copy=False), shared)

    def test_host_data_may_change_as_soon_as_the_call_returns(self):
        host = np.ones(1000)
        x = xp.asarray(host)
        host[:] = 0
        self.same(x, np.ones(1000))

    def test_what_no_array_can_hold_is_refused(self):
        x = xp.zeros(2)
        self.refused(
            (OverflowError, "does not fit in int64", lambda: xp.asarray([1, 2**64])),
            (TypeError, "only numbers", lambda: xp.asarray(["a"])),
            (TypeError, "only numbers", lambda: xp.asarray(None)),
            (ValueError, "NaN", lambda: xp.full(2, math.nan, xp.int32)),
            (ValueError, "copy is False", lambda: xp.asarray([1], copy=False)),
            (ValueError, "copy is False", lambda: xp.asarray(x, xp.int8, copy=False)),
            (TypeError, "millrace Device", lambda: xp.asarray(x, device="cpu")),
            (TypeError, "asarray", lambda: xp.zeros_like(np.ones(2))),
        )


class Fills(Property):
    @examples(1)
    def test_every_dtype_is_filled_as_in_numpy(self):
        for dtype in [*ALL, "f2"]:
            shape = self.shape()
            value, x = self.values((), dtype), xp.empty(shape, dtype)
            for made in xp.zeros(shape, dtype), xp.zeros_like(x):
                self.same(made, np.zeros(shape, dtype))
            for made in xp.ones(shape, dtype), xp.ones_like(x):
                self.same(made, np.ones(shape, dtype))
            for made in xp.full(shape, value[()]), xp.full_like(x, value.item()):
                self.same(made, np.full(shape, value))

    def test_the_value_may_be_an_array_that_broadcasts(self):
        self.same(xp.full((2, 2), xp.asarray([1.0, 2.0])), [[1.0, 2], [1, 2]])

    def test_a_fused_function_fills_without_an_array(self):
        @mr.fuse
        def function(x, value):
            total = xp.zeros_like(x)
            self.assertNotIsInstance(total, mr.Array)
            total += x + xp.ones_like(x)
            return total, xp.full_like(x, value, xp.int8)

        total, filled = function(xp.asarray([1.0, math.inf]), 7)
        self.same(total, [2, math.inf])
        self.same(filled, np.full(2, 7, "i1"))


class Ranges(Property):
    @examples(2)
    def test_arange_of_integers_is_exact_over_the_whole_range(self):
        for dtype in self.dtype(INTEGERS), np.dtype("u8"):
            info = np.iinfo(dtype)
            ends = self.random.integers(info.min, info.max, 2, dtype, endpoint=True).tolist()
            step = (ends[1] - ends[0]) // 7 or 1
            self.same(xp.arange(*ends, step, dtype), np.array(list(range(*ends, step)), dtype))

    def test_arange_has_numpys_length_and_dtype(self):
        for arguments in [(4,), (-4,), (5, 0, -2), (1, 9, 2**62), (1, 2, 0.1), (3.0,), (1, 0, 0.5)]:
            self.same(xp.arange(*arguments), np.arange(*arguments), 1e-15)
        self.same(xp.arange(xp.asarray(3)), np.arange(3))
        self.same(xp.arange(0, 1, math.inf), [0.0])

    @examples(5)
    def test_linspace_of_float64_has_numpys_very_bits(self):
        start, stop = self.random.normal(size=2) * 10.0 ** self.random.integers(-9, 9, 2)
        for num in 0, 1, 2, 37:
            for endpoint in False, True:
                expected = np.linspace(start, stop, num, endpoint=endpoint)
                self.same(xp.linspace(start, stop, num, endpoint=endpoint), expected)

    def test_linspace_spans_all_the_floats_without_overflow(self):
        largest = 2.0**1023
        self.same(xp.linspace(-largest, largest, 5), np.array([-1, -0.5, 0, 0.5, 1]) * largest)

    def test_linspace_takes_complex_ends_integer_dtypes_and_arrays(self):
        self.same(xp.linspace(1j, 2, 3), [1j, 1 + 0.5j, 2])
        self.same(xp.linspace(-2, 1, 3, dtype=xp.int8), np.array([-2, -1, 1], "i1"))
        self.same(xp.linspace(xp.asarray([0.0, 2.0]), 4, 3), [[0.0, 2], [2, 3], [4, 4]])

    def test_a_range_that_cannot_be_made_is_refused(self):
        self.refused(
            (ZeroDivisionError, "step", lambda: xp.arange(0, 1, 0)),
            (ValueError, "no finite length", lambda: xp.arange(math.nan)),
            (TypeError, "real numbers", lambda: xp.arange(1j)),
            (OverflowError, "256 does not fit", lambda: xp.arange(257, dtype=xp.uint8)),
            (ValueError, "negative", lambda: xp.linspace(0, 1, -1)),
            (TypeError, "complex", lambda: xp.linspace(0, 1j, 3, dtype=xp.float32)),
        )


class Matrices(Property):
    @examples(10)
    def test_eye_is_numpys_on_any_diagonal(self):
        rows, columns = self.shape([2])
        k = self.choice([0, 1, -1, 3, -3, 9])
        self.same(xp.eye(rows, columns, k=k), np.eye(rows, columns, k))
        self.same(xp.eye(rows, k=-(2**70)), np.zeros((rows, rows)))

    @examples(1)
    def test_triangles_are_numpys_on_any_diagonal(self):
        host, x = self.pair(self.shape([2, 3], [1, 3, 4]), self.dtype())
        for k in range(-5, 6):
            self.same(xp.tril(x, k=k), np.tril(host, k))
            self.same(xp.triu(x, k=k), np.triu(host, k))

    @examples(3)
    def test_meshgrid_is_numpys(self):
        pairs = [self.pair((length,), "f4") for length in self.shape()]
        for indexing in "xy", "ij":
            grids = xp.meshgrid(*(x for _, x in pairs), indexing=indexing)
            expected = np.meshgrid(*(host for host, _ in pairs), indexing=indexing)
            for grid, wanted in zip(grids, expected, strict=True):
                self.same(grid, wanted)


class Descriptions(Property):
    def test_finfo_is_numpys_in_python_floats(self):
        for dtype in "f2 f4 f8 c8 c16".split():
            ours, theirs = xp.finfo(xp.empty(1, dtype)), np.finfo(dtype)
            self.assertEqual((ours.bits, ours.dtype), (theirs.bits, theirs.dtype))
            for name in "eps max min tiny resolution".split():
                self.assertIs(type(getattr(ours, name)), float)
                self.assertEqual(ours.dtype.type(getattr(ours, name)), getattr(theirs, name))

    def test_finfo_of_bfloat16_gives_values_that_it_holds(self):
        info = xp.finfo(xp.bfloat16)
        x = xp.asarray([info.max, 1 + info.eps, info.smallest_normal], xp.bfloat16)
        self.same(x.view("u2"), np.array([0x7F7F, 0x3F81, 0x0080], "u2"))

    def test_a_missing_name_of_numpys_says_what_to_use(self):
        self.refused(
            (AttributeError, "use xp.concat", lambda: xp.concatenate),
            (AttributeError, "vector_norm", lambda: xp.linalg.norm),
            (AttributeError, "on the host", lambda: xp.histogram),
        )

    def test_dtypes_are_sorted_into_their_kinds(self):
        dtypes = xp.__array_namespace_info__().dtypes
        self.assertEqual(list(dtypes(kind=("bool", xp.uint8))), ["bool", "uint8"])
        self.assertEqual(set(dtypes(kind="integral").values()), set(map(np.dtype, INTEGERS)))
        self.assertTrue(xp.isdtype(xp.bfloat16, "real floating"))
        self.assertFalse(xp.isdtype(xp.bool, "numeric"))
        self.refused(
            (ValueError, "no kind of dtype", lambda: xp.isdtype(xp.int8, "integer")),
            (TypeError, "None is no dtype", lambda: xp.isdtype(None, "numeric")),
        )
