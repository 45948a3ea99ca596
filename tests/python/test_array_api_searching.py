"""The Array API's searches, sorts and sets, against NumPy."""

import numpy as np
from properties import FLOATS, REALS, Property, examples, xp


class WithSpecialValues(Property):
    def special_pair(self, shape, dtype):
        """As pair(), with NaNs, infinities and both zeros among the floats."""
        host = self.values(shape, dtype)
        for part in {"f": [host], "c": [host.real, host.imag]}.get(host.dtype.kind, []):
            chosen = self.random.random(shape) < 0.3
            part[chosen] = self.random.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], chosen.sum())
        return host, self.scattered(host)


class Searches(WithSpecialValues):
    @examples(1)
    def test_the_index_of_an_extreme_is_the_first_and_a_nan_wins(self):
        for choices in FLOATS, ["i4", "u4"], ["?", "i1", "u2", "i8", "u8"]:
            host, x = self.special_pair(self.shape((2, 3), (1, 3, 40)), self.dtype(choices))
            for name, axis in ("argmin", None), ("argmax", self.choice([0, 1, -1])):
                for keepdims in False, True:
                    expected = getattr(np, name)(host, axis, keepdims=keepdims)
                    self.same(getattr(xp, name)(x, axis=axis, keepdims=keepdims), expected)

    @examples(5)
    def test_nonzero_gives_each_axis_its_indices(self):
        host, x = self.special_pair(self.shape((1, 2, 3)), self.dtype())
        for found, expected in zip(xp.nonzero(x), host.nonzero(), strict=True):
            self.same(found, expected)

    @examples(1)
    def test_searchsorted_promotes_and_follows_a_sorter(self):
        host, x = self.special_pair(self.shape((1,), (0, 1, 30)), self.dtype(REALS))
        values, on_device = self.special_pair(self.shape(), self.dtype(REALS))
        for side in "left", "right":
            expected = np.searchsorted(np.sort(host), values, side)
            self.same(xp.searchsorted(x, on_device, side=side, sorter=xp.argsort(x)), expected)

    def test_searchsorted_places_any_number(self):
        x = xp.asarray([0, 3, 255], dtype=xp.uint8)
        for number, place in (-1, 0), (3, 1), (3.5, 2), (256, 3), (2**70, 3):
            self.same(xp.searchsorted(x, number), np.int64(place))

    def test_where_broadcasts_and_alone_is_nonzero(self):
        host, x = self.pair((5,), "i2")
        self.same(xp.where(x[:, None], x, 7), np.where(host[:, None], host, np.int16(7)))
        self.same(xp.where(x)[0], host.nonzero()[0])

    def test_bad_arguments_are_refused_by_cause(self):
        x, z = xp.zeros((2, 0), dtype=xp.float32), xp.zeros(2, dtype=xp.complex64)
        v = z.real
        self.refused(
            (ValueError, "no elements", lambda: xp.argmin(x, axis=1)),
            (IndexError, "axis 2", lambda: xp.argmax(x, axis=2)),
            (TypeError, "complex64", lambda: xp.argmax(z)),
            (ValueError, "one axis", lambda: xp.nonzero(z[0])),
            (ValueError, "vector", lambda: xp.searchsorted(x, 1)),
            (ValueError, "left and right", lambda: xp.searchsorted(v, 1, side="up")),
            (TypeError, "integers", lambda: xp.searchsorted(v, 1, sorter=v)),
            (TypeError, "both", lambda: xp.where(v, 1)),
            (IndexError, "axis -3", lambda: xp.sort(x, axis=-3)),
            (TypeError, "asarray", lambda: xp.isin(v, [1, 2])),
        )


class SortsAndSets(WithSpecialValues):
    def check_sorts(self, host, x, axis):
        order = host.argsort(axis, kind="stable")
        self.same(xp.argsort(x, axis=axis), order)
        self.same(xp.sort(x, axis=axis), np.take_along_axis(host, order, axis))
        backward = np.flip(np.flip(host, axis).argsort(axis, kind="stable"), axis)
        self.same(xp.argsort(x, axis=axis, descending=True), host.shape[axis] - 1 - backward)

    @examples(1)
    def test_sorts_are_stable_in_both_directions(self):
        host, x = self.special_pair(self.shape((1, 2, 3), (0, 1, 3, 9, 40)), self.dtype())
        self.check_sorts(host, x, int(self.random.integers(-host.ndim, host.ndim)))

    def test_complex_numbers_sort_as_in_numpy(self):
        self.check_sorts(*self.special_pair((90,), "c8"), 0)

    @examples(1)
    def test_unique_keeps_nans_apart_and_zeros_together(self):
        for dtype in "f4", "c8", "i8":
            for shape in (), (0, 2), (6, 15):
                host, x = self.special_pair(shape, dtype)
                flat = host.ravel()
                equal = (flat[:, None] == flat) | np.eye(flat.size, dtype=bool)
                firsts = np.int64([row.argmax() for row in equal])
                indices = np.unique(firsts)
                indices = indices[flat[indices].argsort(kind="stable")]
                found = xp.unique_all(x)
                self.same(found.values, flat[indices])
                self.same(found.indices, indices)
                self.same(found.counts, equal.sum(1)[indices])
                self.assertEqual(found.inverse_indices.shape, shape)
                self.assertEqual(list(indices[found.inverse_indices.numpy().ravel()]), list(firsts))
                self.same(xp.unique_values(x), flat[indices])
                self.same(xp.unique_counts(x).counts, found.counts.numpy())
                self.same(xp.unique_inverse(x).inverse_indices, found.inverse_indices.numpy())

    def test_unique_tells_subnormal_numbers_apart(self):
        bits = np.uint32([0, 1, 2, 0x80000001, 0x80000000, 1])
        self.same(xp.unique_counts(xp.asarray(bits).view("f4")).counts, np.int64([1, 2, 2, 1]))

    @examples(1)
    def test_isin_goes_by_equality(self):
        for dtypes in ("f4", "i1"), ("f4", "f4"), ("c8", "c8"):
            host, x = self.special_pair((4, 20), dtypes[0])
            for shape in (0,), (3, 30):
                members, on_device = self.special_pair(shape, dtypes[1])
                expected = (host[..., None] == members.ravel()).any(-1)
                self.same(xp.isin(x, on_device), expected)
                self.same(xp.isin(x, on_device, invert=True), ~expected)

    def test_isin_is_exact_for_long_integers_and_takes_numbers(self):
        signed = xp.asarray([-1, 2**62, 2**62 + 1])
        unsigned = xp.asarray([2**64 - 1, 2**62 + 1], dtype=xp.uint64)
        self.same(xp.isin(signed, unsigned), [False, False, True])
        self.same(xp.isin(unsigned, signed), [False, True])
        self.same(xp.isin(signed, -1, invert=True), [False, True, True])
        self.same(xp.isin(-1, signed), True)
