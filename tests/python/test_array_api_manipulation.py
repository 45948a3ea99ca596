"""The functions that rearrange arrays give what NumPy's give."""

import numpy as np
from properties import INTEGERS, Property, examples, xp


class Manipulation(Property):
    def axes(self, rank, count=None):
        """Distinct axes, of which some count from the end."""
        count = self.random.integers(rank + 1) if count is None else count
        chosen = self.random.permutation(rank)[:count]
        return tuple(int(axis) - self.choice([0, rank]) for axis in chosen)

    def axis(self, rank):
        return self.choice([None, *range(-rank, rank)])

    def same_view(self, view, x, expected):
        self.assertIs(view._buffer, x._buffer)
        self.same(view, expected)

    def same_copy(self, copy, x, expected):
        self.assertIsNot(copy._buffer, x._buffer)
        self.same(copy, expected)

    @examples(25)
    def test_views_share_the_elements_and_are_numpys(self):
        host, x = self.pair(self.shape((0, 1, 2, 3, 4), (0, 1, 1, 1, 2, 3, 3, 4)), "f4")
        rank, some = host.ndim, self.axes(host.ndim)
        for axis in None, some, *some[:1]:
            self.same_view(xp.flip(x, axis=axis), x, np.flip(host, axis))
        order, places = self.axes(rank, rank), self.axes(rank, len(some))
        self.same_view(xp.permute_dims(x, order), x, host.transpose(order))
        self.same_view(xp.moveaxis(x, some, places), x, np.moveaxis(host, some, places))
        for axis in self.axes(rank + 2, 2), self.axes(rank + 1, 1)[0]:
            self.same_view(xp.expand_dims(x, axis), x, np.expand_dims(host, axis))
        for axis in None, tuple(axis for axis in some if host.shape[axis] == 1):
            self.same_view(xp.squeeze(x, axis), x, np.squeeze(host, axis))
        for axis in some[:1]:
            for row, expected in zip(xp.unstack(x, axis), np.moveaxis(host, axis, 0), strict=True):
                self.same_view(row, x, expected)

    @examples(25)
    def test_broadcasts_are_views_in_the_common_shape(self):
        shape = self.shape()
        shapes = [tuple(self.choice([n, 1]) for n in shape[first:]) for first in (0, 1, 0)]
        hosts, arrays = zip(*(self.pair(each, "f4") for each in shapes), strict=True)
        self.assertEqual(xp.broadcast_shapes(*shapes), np.broadcast_shapes(*shapes))
        views = xp.broadcast_arrays(*arrays)
        for view, x, expected in zip(views, arrays, np.broadcast_arrays(*hosts), strict=True):
            self.same_view(view, x, expected)
        view = xp.broadcast_to(arrays[1], (2, *shape))
        self.same_view(view, arrays[1], np.broadcast_to(hosts[1], (2, *shape)))

    def test_reshape_copies_only_if_it_must_or_is_told_to(self):
        host = self.values((2, 6), "f4")
        x = xp.asarray(host)
        self.same_view(xp.reshape(x, (3, -1)), x, host.reshape(3, 4))
        self.same_copy(xp.reshape(x, (3, 4), copy=True), x, host.reshape(3, 4))
        self.same_copy(xp.reshape(x.T, (-1,)), x, host.T.ravel())
        self.assertRaisesRegex(ValueError, "copy is False", xp.reshape, x.T, (-1,), copy=False)

    @examples(25)
    def test_concat_and_stack_join_and_promote(self):
        shape = self.shape()
        dtypes = [self.choice(["f4", "f4", "i2"]) for _ in range(self.choice([1, 2, 4]))]
        hosts, arrays = zip(*(self.pair(shape, dtype) for dtype in dtypes), strict=True)
        (axis,) = self.axes(len(shape) + 1, 1)
        self.same_copy(xp.stack(arrays, axis=axis), arrays[0], np.stack(hosts, axis))
        axis = self.axis(len(shape))
        shapes = [list(self.shape() if axis is None else shape) for _ in dtypes]
        for each in shapes if axis is not None else ():
            each[axis] = self.choice([0, 1, 3])
        hosts, arrays = zip(*map(self.pair, shapes, dtypes), strict=True)
        self.same_copy(xp.concat(arrays, axis=axis), arrays[0], np.concatenate(hosts, axis))

    def test_concat_takes_hundreds_of_arrays(self):
        host = self.values((300, 2), "f4")
        self.same(xp.concat(xp.unstack(xp.asarray(host))), host.ravel())

    @examples(25)
    def test_roll_shifts_along_any_axes(self):
        host, x = self.pair(self.shape((1, 2, 3)), "f4")
        shifts = tuple(self.random.integers(-9, 10, 3).tolist())
        axes = tuple(self.random.integers(-host.ndim, host.ndim, 3).tolist())
        for shift, axis in (shifts[0], self.axis(host.ndim)), (shifts, axes), (shifts[0], axes):
            self.same_copy(xp.roll(x, shift, axis=axis), x, np.roll(host, shift, axis))

    @examples(25)
    def test_tile_repeats_the_whole(self):
        host, x = self.pair(self.shape(), "f4")
        counts = self.shape((0, 1, 2, 3, 4), (0, 1, 1, 1, 2, 2, 3, 3))
        self.same_copy(xp.tile(x, counts), x, np.tile(host, counts))

    def test_tile_and_repeat_take_the_most_axes(self):
        host, x = self.pair((2,) * 8, "f4")
        self.same(xp.tile(x, (2,) * 8), np.tile(host, (2,) * 8))
        self.same(xp.repeat(x, 3, axis=4), np.repeat(host, 3, 4))

    @examples(20)
    def test_repeat_takes_one_count_or_one_for_each(self):
        host, x = self.pair(self.shape(), "f4")
        axis = self.axis(host.ndim)
        counts = self.random.integers(0, 4, host.size if axis is None else host.shape[axis], "i4")
        for repeats in self.choice([0, 1, 3]), counts, counts.tolist():
            self.same_copy(xp.repeat(x, repeats, axis=axis), x, np.repeat(host, repeats, axis))
        for repeats in counts, np.int32([2]):
            self.same(xp.repeat(x, xp.asarray(repeats), axis=axis), np.repeat(host, repeats, axis))

    @examples(1)
    def test_repeat_takes_counts_of_any_integer_dtype(self):
        host, x = self.pair((70,), "f4")
        counts = self.random.integers(0, 128, 70)
        repeats = xp.asarray(counts.astype(self.dtype(INTEGERS)))
        self.same(xp.repeat(x, repeats), np.repeat(host, counts))

    def test_structs_are_rearranged_whole(self):
        host = np.array([(1, 2.5, 3), (4, 5.5, 6)], "i4, f4, i4")
        x = xp.asarray(host)
        self.same(xp.concat([x, xp.roll(x, 1)]), host[[0, 1, 1, 0]])
        self.same(xp.tile(x, (2, 1)), np.stack([host, host]))
        self.same(xp.repeat(x, [2, 1]), host[[0, 0, 1]])

    def test_wrong_arguments_are_refused_with_their_cause(self):
        x = xp.zeros((2, 3), dtype=xp.float32)
        large = np.int32([2**31 - 1, 2**31 - 1, 3])
        for refusal, words, function, *arguments in [
            (ValueError, "does not broadcast", xp.broadcast_to, x, (3,)),
            (ValueError, "does not broadcast", xp.broadcast_to, x, (2, 1)),
            (ValueError, "could not be broadcast", xp.broadcast_shapes, (2,), (3,)),
            (ValueError, "at least one", xp.concat, []),
            (ValueError, "no axes", xp.concat, [x[0, 0]]),
            (ValueError, "only on axis 0", xp.concat, [x, x[:, :1]]),
            (ValueError, "only on axis 1", xp.concat, [x, x[:, 0]], 1),
            (TypeError, "asarray", xp.concat, [x, np.zeros((2, 3))]),
            (ValueError, "one shape", xp.stack, [x, x[:1]]),
            (IndexError, "out of bounds", xp.expand_dims, x, 3),
            (ValueError, "twice", xp.flip, x, (0, -2)),
            (ValueError, "not 1", xp.squeeze, x, 0),
            (ValueError, "each axis", xp.permute_dims, x, (0,)),
            (ValueError, "differ in length", xp.moveaxis, x, (0, 1), 0),
            (ValueError, "differ in length", xp.roll, x, (1, 2, 3), (0, 1)),
            (ValueError, "negative", xp.tile, x, (-1,)),
            (ValueError, "negative", xp.repeat, x, -1),
            (ValueError, "negative", xp.repeat, x, [2, -1], 0),
            (ValueError, "negative", xp.repeat, x, xp.asarray(np.int32([2, -1])), 0),
            (ValueError, "add up to", xp.repeat, x, xp.asarray(large), 1),
            (ValueError, "add up to", xp.repeat, x, large, 1),
            (ValueError, "has length 3", xp.repeat, x, [1, 2], 1),
            (TypeError, "integers", xp.repeat, x, 1.5),
        ]:
            with self.subTest(function=function.__name__, words=words):
                self.assertRaisesRegex(refusal, words, function, *arguments)
