"""Indexing and assignment give what NumPy gives."""

import os
from unittest import mock

import numpy as np
from package import mr, run_program
from properties import INTEGERS, Property, examples, xp

POINT = np.dtype([("x", "f4"), ("flag", "u1")], align=True)
PARTICLE = np.dtype([("pos", "f4", (3,)), ("id", "i4"), ("ends", POINT, (2,))], align=True)


def outcome(action, *arguments):
    """The result, or the class of the refusal."""
    try:
        return action(*arguments)
    except (IndexError, ValueError) as error:
        return IndexError if isinstance(error, IndexError) else ValueError


class Indices(Property):
    def slice(self):
        ends = [None, None, None, *range(-6, 7), 2**70]
        return slice(self.choice(ends), self.choice(ends), self.choice([None, 1, 2, -1, -2, 9]))

    def moved(self, part):
        """An index's arrays may be on the device, or be NumPy's, or lists."""
        if not isinstance(part, np.ndarray):
            return part
        as_list = part.tolist() if part.ndim and part.size else part
        return self.choice([xp.asarray(part), self.scattered(part), part, as_list])

    def advanced_index(self, shape, most_arrays):
        """A valid index with masks or integer arrays, and any basic parts among them."""
        parts, axis, arrays = [], 0, 0
        common = self.shape((0, 1, 1, 2), (1, 2, 3))
        if has_mask := self.choice([False, True]):
            mask_axis = self.random.integers(len(shape) + 1)
            mask_shape = shape[mask_axis:][: self.choice([0, 1, 1, 2, 3])]
            mask = np.asarray(self.random.random(mask_shape) < 0.6)
            common, arrays = (*common[1:], int(mask.sum())), 1
        while axis < len(shape) or has_mask:
            kind = self.choice(["array", "array", "int", "slice", "all", "new"])
            if has_mask and axis == mask_axis:
                part, axis, has_mask = mask, axis + mask.ndim, False
            elif kind == "new" and sum(each is None for each in parts) < 2:
                part = None
            else:
                n, axis = shape[axis], axis + 1
                if kind == "array" and n and arrays < most_arrays:
                    own = [self.choice([length, length, 1]) for length in common]
                    part = self.random.integers(-n, n, own[self.choice([0, 0, 1]) :], np.int32)
                    part, arrays = np.asarray(part), arrays + 1
                elif kind == "int" and n:
                    part = int(self.random.integers(-n, n))
                else:
                    part = self.slice() if kind == "slice" else slice(None)
            parts.append(part)
        start = end = self.random.integers(len(parts) + 1)
        while end < len(parts) and isinstance(parts[end], slice):
            end += 1
        if self.choice([False, True]):
            parts[start:end] = [...]
        return tuple(parts)

    def check_reads_and_assigns(self, shape, dtype, most_arrays):
        host, x = self.pair(shape, dtype)
        index = self.advanced_index(shape, most_arrays)
        given = tuple(map(self.moved, index))
        picked = host[index]
        self.same(x[given], picked)
        lengths = [self.choice([length, length, 1]) for length in picked.shape]
        values, on_device = self.pair(lengths[self.choice([0, 0, 1, 8]) :], dtype)
        host[index] = values
        x[given] = self.choice([on_device, on_device[None], values])
        self.same(x, host)


class Views(Indices):
    def same_view(self, view, expected, base):
        self.assertEqual(view.shape, expected.shape)
        if expected.size:
            self.assertEqual(view._start, expected.ctypes.data - base.ctypes.data)
            for length, own, stride in zip(view.shape, view.strides, expected.strides, strict=True):
                self.assertTrue(length == 1 or own == stride, (view.strides, expected.strides))

    @examples(1500)
    def test_basic_indices_and_reshapes_give_numpys_views_and_refusals(self):
        base = np.empty(self.shape((0, 1, 2, 3, 4), (0, 1, 2, 3, 4, 4, 6, 6, 6)), np.float32)
        host, x = base, xp.empty(base.shape, dtype=xp.float32)
        if self.choice([False, True]):
            host, x = host.T, x.T
        number = int(self.random.integers(-4, 4))
        kinds = [None, ..., number, np.int8(number), slice(None), slice(None, None, -1)]
        index = tuple(self.choice([*kinds, self.slice()]) for _ in range(self.choice(range(4))))
        # Without an ellipsis NumPy would give a scalar for one element.
        expected = outcome(host.__getitem__, index if ... in index else (*index, ...))
        view = outcome(x.__getitem__, index)
        if expected is IndexError:
            self.assertIs(view, IndexError)
            return
        self.same_view(view, expected, base)

        shape, left = [], expected.size
        for length in self.shape((0, 1, 2, 3, 4), (1, 2, 2, 3, 4, 6)):
            shape, left = (
                ([*shape, length], left // length) if left % length == 0 else (shape, left)
            )
        shape.insert(self.random.integers(len(shape) + 1), self.choice([left, left, -1, 5]))
        reshaped = outcome(expected.reshape, shape)
        if reshaped is ValueError:
            self.assertIs(outcome(view._reshaped, shape), ValueError)
        elif reshaped.size and not np.may_share_memory(reshaped, base):
            self.assertIsNone(view._reshaped(shape))
        else:
            self.same_view(view._reshaped(shape), reshaped, base)

    def test_a_bool_is_a_mask_and_never_an_integer(self):
        host, x = self.pair((2, 3), "f4")
        for index in True, False, np.True_, np.False_, (0, np.True_), (..., False):
            self.same(x[index], host[index])

    def test_the_class_of_release_1_0_keeps_its_views(self):
        x = self.device.array(np.zeros((2, 3), np.float32))
        row = x[np.array(1)]
        row[[0, 2]] = 7
        self.assertIs(type(row), mr.Array)
        self.assertIs(type(self.device.empty(2, PARTICLE)["id"]), mr.Array)
        xp.asarray(x)[np.array(1)][...] = 9
        self.same(x[[1]], np.float32([[7, 0, 7]]))


class Advanced(Indices):
    @examples(60)
    def test_one_array_among_basic_parts_reads_and_assigns_as_in_numpy(self):
        self.check_reads_and_assigns(self.shape((0, 1, 2, 3, 3, 4)), "f4", 1)

    @examples(16)
    def test_several_arrays_read_and_assign_as_in_numpy(self):
        self.check_reads_and_assigns(self.shape((2, 3, 4), (2, 3, 4)), "f4", 4)

    @examples(3)
    def test_elements_of_any_dtype_are_picked(self):
        self.check_reads_and_assigns(self.shape((2,), (2, 3, 4)), self.dtype(), 1)

    def test_the_picked_axes_come_first_if_anything_parts_the_arrays(self):
        host = np.arange(120, dtype="f4").reshape(2, 3, 4, 5)
        x, i, every = xp.asarray(host), [1, 0, 1], slice(None)
        for index in [
            (every, i, i),
            (every, i, every, i),
            (1, every, i),
            (every, i, ..., i, 2),
            (every, i, None, i),
            (i, i, i, i),
        ]:
            self.same(x[index], host[index])
            host[index] = x[index] = self.values(host[index].shape, "f4")
            self.same(x, host)

    def test_a_mask_picks_from_axes_that_no_view_can_join(self):
        host, mask = self.values((2, 3, 4), "f4"), self.values((4, 3), "?")
        x = xp.asarray(host)
        self.same(x.T[xp.asarray(mask)], host.T[mask])
        host.T[mask] = x.T[xp.asarray(mask)] = self.values((mask.sum(), 2), "f4")
        self.same(x, host)

    def test_an_index_out_of_range_on_the_device_reads_0_and_assigns_nothing(self):
        for dtype in {np.dtype("i4"), np.dtype("i8"), self.dtype(INTEGERS)}:
            limits = np.iinfo(dtype)
            numbers = [0, 2, 3, 4, -1, -3, -4, -5, 2**32, 1 - 2**32, limits.min, limits.max]
            numbers = [n for n in numbers if limits.min <= n <= limits.max]
            i = xp.asarray(np.array(numbers, dtype))
            host = np.arange(1, 25, dtype="f4").reshape(3, 2, 4)
            x = xp.asarray(host)
            rows, columns = ([n if -m <= n < m else m for n in numbers] for m in (3, 4))
            rows, columns = ([n + m * (n < 0) for n in ns] for ns, m in [(rows, 3), (columns, 4)])
            padded, places = np.pad(host, [(0, 1), (0, 0), (0, 1)]), np.c_[rows]
            self.same(x[i], padded[rows, :, :4])
            self.same(x[i[:, None], :, i], padded[places, :, columns])
            values = self.values((len(numbers), len(numbers), 2), "f4")
            padded[places, :, columns] = x[i[:, None], :, i] = values
            self.same(x, padded[:3, :, :4])

    def test_64_bit_indices_need_no_64_bit_arithmetic(self):
        program = """
import numpy as np, millrace.array_api as xp
x = xp.asarray(np.float32([[1, 2], [3, 4]]))
signed, unsigned = np.int64([1, -2, 2**32, 1 - 2**32, 2**32 - 1]), np.uint64([1, 2**32, 2**64 - 1])
for i in map(x.device.array, [signed, unsigned]):
    print(x[i, i].numpy().tolist())
"""
        with mock.patch.dict(os.environ, MILLRACE_DISABLE="shaderFloat64,shaderInt64"):
            done = run_program(program)
        self.assertEqual(done.stdout, "[4.0, 1.0, 0.0, 0.0, 0.0]\n[4.0, 0.0, 0.0]\n", done.stderr)

    def test_a_list_may_be_empty_or_hold_arrays(self):
        host, x = self.pair((3, 2), "f4")
        one = xp.asarray(1, dtype=xp.int32)
        self.same(x[[]], host[[]])
        self.same(x[[one, one]], host[[1, 1]])
        self.same(x[[], [9]], host[[], []])

    def test_a_wrong_index_is_refused(self):
        x = xp.zeros((3, 4), dtype=xp.float32)
        for words, index in [
            ("index 3 is out of range", [0, 3]),
            ("index -5 is out of range", ([0], np.array([-5]))),
            ("index 18446744073709551615 is out", np.array([2**64 - 1], np.uint64)),
            ("index 4 is out of range", ([0], 4)),
            ("too many indices", ([0], 0, 0)),
            ("one ellipsis", ([0], ..., ...)),
            ("does not match", [True, False]),
            ("does not match", xp.zeros((3, 1), dtype=xp.bool)),
            ("not be broadcast", ([0, 1], [0, 1, 2])),
            ("1.0 is no index", 1.0),
            ("array of float32 is no index", x),
            ("float32 has none", "pos"),
        ]:
            with self.subTest(index=words):
                self.assertRaisesRegex(IndexError, words, x.__getitem__, index)
                self.assertRaisesRegex(IndexError, words, x.__setitem__, index, 1)

    @examples(12)
    def test_take_and_take_along_axis_pick_as_in_numpy(self):
        shape = self.shape((1, 2, 3), (1, 2, 3, 5))
        host, x = self.pair(shape, "f4")
        axis = self.choice([None, *range(-len(shape), len(shape))])
        n = host.size if axis is None else shape[axis]
        i = np.asarray(self.random.integers(-n, n, self.shape()), self.dtype(["i1", "i4"]))
        self.same(xp.take(x, self.moved(i), axis=axis), np.take(host, i, axis))
        lengths = [self.choice([1, length if length > 1 else 2]) for length in shape]
        lengths[axis or 0] = self.choice([0, 1, 4, 4])
        i = self.random.integers(-n, n, lengths[:1] if axis is None else lengths, np.int32)
        picked = xp.take_along_axis(x, self.moved(i), axis=axis)
        self.same(picked, np.take_along_axis(host, i, axis))

    def test_take_refuses_what_is_no_index_for_the_axis(self):
        x = xp.zeros((3, 4), dtype=xp.float32)
        self.assertRaisesRegex(TypeError, "must be integers", xp.take, x, x)
        self.assertRaisesRegex(IndexError, "out of range", xp.take, x, [3], 0)
        self.assertRaisesRegex(ValueError, "as many axes", xp.take_along_axis, x, [0])
        self.assertRaisesRegex(IndexError, "do not broadcast", xp.take_along_axis, x, [[0], [0]])


class Assignment(Indices):
    @examples(30)
    def test_a_slice_takes_any_values_and_changes_nothing_else(self):
        base = self.values((6, 5, 4), "f4")
        x, index = xp.asarray(base), (self.slice(), self.choice([1, None]), self.slice())
        shape = [self.choice([length, 1]) for length in base[index].shape][self.choice([0, 1, 9]) :]
        values, on_device = self.pair(shape, self.choice(["f4", "i4"]))
        base[index] = values
        as_list = values.tolist() if values.size else values
        x[index] = self.choice([on_device, on_device[None, None], values, as_list])
        self.same(x, base)

    def test_values_and_indices_may_overlap_the_target(self):
        host = self.random.permutation(50).astype("i4")
        x = xp.asarray(host)
        for a in host, x:
            a[1:] = a[:-1]
            a[::-1] = a
        host[host.copy()] = host[::-1].copy()
        x[x] = x[::-1]
        self.same(x, host)

    def test_numbers_are_converted_and_must_fit(self):
        x = xp.zeros(4, dtype=xp.int32)
        x[0], x[1:2], x[[2]], x[3:] = -2.9, True, np.float32(7.5), [2**31 - 1]
        for index in 0, [0]:
            for refusal, value in [
                (OverflowError, 2**31),
                (OverflowError, [-(2**31) - 1]),
                (OverflowError, np.uint32(2**31)),
                (OverflowError, np.inf),
                (ValueError, np.nan),
                (ValueError, [1, 2]),
                (TypeError, 1j),
                (TypeError, xp.zeros((), dtype=xp.complex64)),
            ]:
                with self.subTest(index=index, value=value):
                    self.assertRaises(refusal, x.__setitem__, index, value)
        self.same(x, np.int32([-2, 1, 7, 2**31 - 1]))

    def test_a_broadcast_view_is_refused(self):
        x = xp.broadcast_to(xp.zeros(3), (2, 3))
        for index in ..., 0, [0]:
            self.assertRaisesRegex(ValueError, "broadcast view", x.__setitem__, index, 1)

    def test_a_mask_assigns_without_waiting_and_keeps_the_other_bits(self):
        bits = np.uint32([[1, 0x7F800001, 0xFFC01234], [0x80000000, 5, 6]])
        host, x = bits.view("f4"), xp.asarray(bits).view("f4")
        mask = np.array([[False, False, False], [False, True, False]])
        each, rows = xp.asarray(mask), xp.asarray(mask[:, 1].copy())
        # Nothing can wait while the current stream records.
        stream = self.device.stream()
        with stream.current(), stream.record() as graph:
            x[each] = 3
            x[rows, 2] = 4
        graph.launch()
        host[mask], host[mask[:, 1], 2] = 3, 4
        self.same(x.view("u4"), bits)


class Structs(Indices):
    def particles(self):
        host = np.zeros((4, 3), PARTICLE)
        for part in host["pos"], host["id"], host["ends"]["x"], host["ends"]["flag"]:
            part[...] = self.values(part.shape, part.dtype)
        return host, xp.asarray(host)

    def test_a_field_is_a_view_that_can_be_assigned(self):
        host, x = self.particles()
        self.same(x["pos"], host["pos"])
        self.same(x[::-1]["ends"]["x"], host[::-1]["ends"]["x"])
        for a in host, x:
            a["pos"] = [1, 2, 3]
            a["id"] = a["pos"][..., 1]
            a["ends"]["x"][[2, 0]] = 5
            a[1]["ends"] = (2.5, 1)
        self.same(x, host)
        self.assertRaisesRegex(ValueError, "no field 'mass'", x.__getitem__, "mass")

    def test_whole_structs_are_picked_and_assigned(self):
        host, x = self.particles()
        mask, i = np.array([True, False, True, False]), np.int32([[2], [0], [1], [1]])
        self.same(x[xp.asarray(mask)], host[mask])
        self.same(xp.take_along_axis(x, xp.asarray(i)), np.take_along_axis(host, i, 1))
        self.same(x["ends"][[3, 0], :, [1, 0]], host["ends"][[3, 0], :, [1, 0]])
        host[mask] = host[1, 1]
        x[xp.asarray(mask)] = x[1, 1]
        for a in host, x:
            a["ends"][[3, 0], :, [1, 0]] = a["ends"][:2, :, 1].copy()
        self.same(x, host)
