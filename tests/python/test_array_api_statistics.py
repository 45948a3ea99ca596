"""The Array API's reductions, running totals and NumPy-like methods, against NumPy."""

import math

import numpy as np
from package import mr
from properties import ALL, COMPLEXES, INTEGERS, REALS, Property, examples, xp


class Reductions(Property):
    def options(self, rank):
        axes = tuple(int(axis) - rank for axis in self.random.permutation(rank))
        axis = self.choice([None, axes[0], axes[: self.random.integers(rank + 1)]])
        return {"axis": axis, "keepdims": self.choice([False, True])}

    @examples(1)
    def test_exact_reductions_are_numpys_over_any_axes(self):
        for name in "sum prod min max all any count_nonzero".split():
            dtype = self.dtype(
                {"prod": INTEGERS, "min": REALS, "max": ["?", *REALS]}.get(name, ALL)
            )
            host, x = self.pair(self.shape((1, 2, 3), (1, 2, 3, 7)), dtype)
            options = self.options(host.ndim)
            self.same(getattr(xp, name)(x, **options), getattr(np, name)(host, **options))

    @examples(1)
    def test_moments_are_numpys_over_any_axes(self):
        for choices in REALS, COMPLEXES:
            host, x = self.pair(self.shape((1, 2, 3), (2, 3, 7)), self.dtype(choices))
            options = self.options(host.ndim)
            self.same(xp.mean(x, **options), host.mean(**options), 1e-5)
            expected = host.std(ddof=0.5, **options)
            self.same(xp.std(x, correction=0.5, **options), expected, 1e-5)

    def test_a_variance_keeps_its_digits_beside_a_large_mean(self):
        host = np.float32(10000 + self.random.normal(size=500))
        x = xp.asarray(host)
        self.same(xp.var(x, ddof=1), np.float32(np.float64(host).var(ddof=1)), 1e-3)
        self.assertTrue(math.isnan(xp.var(x, correction=500)))

    def test_totals_widen_short_integers_unless_told_a_dtype(self):
        x = xp.full(300, 255, dtype=xp.uint8)
        self.same(xp.sum(x), np.uint64(76500))
        self.same(xp.sum(x, dtype=xp.uint8), np.uint8(76500 % 256))

    def test_a_mean_of_halves_counts_past_their_range(self):
        self.same(xp.mean(xp.full(70000, 3, dtype=xp.float16)), np.float16(3))

    def test_nothing_has_a_sum_but_no_mean_and_no_least(self):
        x = xp.zeros(0, dtype=xp.float32)
        self.same(xp.sum(x), np.float32(0))
        self.same(xp.mean(x), np.float32("nan"))
        self.assertRaises(ValueError, xp.min, x)

    def test_reductions_and_where_can_be_fused(self):
        @mr.fuse
        def summary(x):
            kept = xp.where(x > 0, x, 0)
            return kept.sum(1), xp.mean(x, axis=1), xp.max(x, axis=1), xp.count_nonzero(x, axis=1)

        host, x = self.pair((3, 8), "f4")
        expected = host.clip(0).sum(1), host.mean(1), host.max(1), np.count_nonzero(host, 1)
        for found, wanted in zip(summary(x), expected, strict=True):
            self.same(found, wanted)

    def test_bad_arguments_are_refused_by_cause(self):
        x, z = xp.zeros((2, 3)), xp.zeros(2, dtype=xp.complex64)
        self.refused(
            (IndexError, "axis 2", lambda: xp.sum(x, axis=2)),
            (ValueError, "twice", lambda: xp.mean(x, axis=(0, -2))),
            (TypeError, "complex64", lambda: xp.max(z)),
            (TypeError, "real", lambda: xp.sum(z, dtype=xp.float32)),
            (TypeError, "asarray", lambda: xp.mean(np.zeros(3))),
            (TypeError, "float dtype", lambda: xp.var(x, dtype=xp.int32)),
            (ValueError, "only one", lambda: xp.var(x, correction=1, ddof=1)),
            (ValueError, "need an axis", lambda: xp.cumulative_sum(x)),
            (ValueError, "negative", lambda: xp.diff(x, n=-1)),
            (ValueError, "differ only", lambda: xp.diff(x, prepend=x[:1])),
            (TypeError, "out must", lambda: np.sum(x, out=np.zeros(()))),
        )


class RunningTotals(Property):
    @examples(12)
    def test_running_sums_are_numpys_along_any_axis(self):
        host, x = self.pair(self.shape((1, 2, 3)), self.dtype(["?", "i1", "u4", "f4", "c8"]))
        axis = int(self.random.integers(-host.ndim, host.ndim))
        dtype = None if host.dtype.kind == "b" else host.dtype
        expected = host.cumsum(axis, dtype)
        self.same(xp.cumulative_sum(x, axis=axis, dtype=dtype), expected)
        found = xp.cumulative_sum(x, axis=axis, dtype=dtype, include_initial=True)
        self.same(found, np.insert(expected, 0, 0, axis))

    def test_long_integers_add_up_exactly_at_every_length(self):
        host = self.random.integers(-(2**62), 2**62, 70)
        x = xp.asarray(host)
        for length in range(71):
            self.same(xp.cumulative_sum(x[:length]), host[:length].cumsum())

    def test_running_products_start_from_one_and_wrap(self):
        host = self.values((5, 3), "i1") | 1
        found = xp.cumulative_prod(xp.asarray(host), axis=0, dtype=xp.int8, include_initial=True)
        self.same(found, np.insert(host.cumprod(0, "i1"), 0, 1, 0))

    def test_an_infinity_or_a_nan_affects_only_later_totals(self):
        for place in range(8):
            for special in np.inf, np.nan:
                host = np.full(8, 2, "f4")
                host[place] = special
                self.same(xp.cumulative_sum(xp.asarray(host)), host.cumsum())
                self.same(xp.cumulative_prod(xp.asarray(host)), host.cumprod())

    @examples(1)
    def test_differences_are_numpys_with_both_ends(self):
        dtype = self.dtype()
        (host, x), (end, on_device) = self.pair((4, 3), dtype), self.pair((2, 3), dtype)
        first = dtype.type(1)
        for n in 1, 2, 9:
            found = xp.diff(x, axis=0, n=n, prepend=first, append=on_device)
            self.same(found, np.diff(host, n, 0, first, end))

    def test_an_integer_at_an_end_lets_unsigned_differences_be_negative(self):
        self.same(xp.diff(xp.asarray([0, 1, 1], xp.uint8), append=0), [1, 0, -1])


class Methods(Property):
    def test_methods_and_numpys_functions_give_what_they_give_on_the_host(self):
        host = self.values((3, 1, 4), "f4")
        x = xp.asarray(host)
        for use in [
            lambda a: a.sum(2, None, None, True),
            lambda a: np.sum(a, axis=2),
            lambda a: a.var(2, None, None, 1),
            lambda a: np.mean(a, 2),
            lambda a: a.max(2),
            lambda a: a.argmin(0),
            lambda a: np.argmax(a),
            lambda a: np.cumsum(a),
            lambda a: a.astype("i2"),
            lambda a: np.clip(a, -1, 1),
            lambda a: (a / 7).round(1),
            lambda a: a.flatten("F"),
            lambda a: a.squeeze(),
            lambda a: np.transpose(a),
            lambda a: a.transpose(1, 2, 0).ravel(),
            lambda a: a.dot(a[0, 0]),
            lambda a: a.real,
        ]:
            self.same(use(x), use(host), 1e-6)
        self.assertEqual((x.tolist(), x.itemsize), (host.tolist(), 4))

    def test_parts_are_views_flatten_copies_and_out_is_written(self):
        z = xp.asarray(np.complex64([1 + 2j, 3 + 4j]))
        z.imag *= 0
        z.imag.fill(7)
        z.flatten().fill(0)
        z[::-1].ravel().fill(0)
        self.assertIs(z.real.cumsum(out=z.real).dtype, xp.float32)
        self.same(z, np.complex64([1 + 7j, 4 + 7j]))

    def test_ravel_of_a_packed_array_is_a_view_and_parts_can_be_set(self):
        z = xp.zeros((1, 2), xp.complex64)
        z.ravel().real, z.T.ravel("F").imag = [1, 2], 3
        self.same(z, np.complex64([[1 + 3j, 2 + 3j]]))
        self.assertRaisesRegex(TypeError, "no imaginary", setattr, z.real, "imag", 0)

    def test_numpy_still_copies_the_arrays_of_a_device(self):
        self.assertIs(type(np.sum(self.device.array(np.float32([1, 2])))), np.float32)
