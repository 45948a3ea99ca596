"""The functions of NumPy's that millrace.array_api has beyond the standard, against NumPy."""

import numpy as np
from properties import ALL, INTEGERS, REALS, Property, examples, xp


class Extras(Property):
    def default(self, kind):
        return xp.__array_namespace_info__().default_dtypes()[kind]

    @examples(1)
    def test_bincount_counts_and_weighs_as_numpy_does(self):
        dtype = self.dtype(["?", *INTEGERS])
        for length, minlength in (0, 0), (0, 3), (1, 0), (300, 2), (300, 20):
            host = abs(self.values((length,), dtype))
            x, host = self.scattered(host), host.astype(np.intp)
            counts = np.bincount(host, minlength=minlength)
            self.same(xp.bincount(x, minlength=minlength), counts.astype(self.default("integral")))
            weights, on_device = self.pair((length,), "f4")
            totals = np.bincount(host, weights, minlength).astype(self.default("real floating"))
            self.same(xp.bincount(x, on_device, minlength), totals)

    @examples(4)
    def test_diag_builds_and_reads_diagonals_as_numpy_does(self):
        for rank in 1, 2:
            host, x = self.pair(self.shape([rank]), self.dtype(ALL))
            for k in -9, -1, 0, 2:
                self.same(xp.diag(x, k), np.diag(host, k))

    @examples(1)
    def test_the_median_is_numpys_over_any_axes(self):
        host, x = self.pair(self.shape([3], (1, 2, 3, 4, 7)), self.dtype(REALS))
        dtype = host.dtype if host.dtype.kind == "f" else self.default("real floating")
        for axis in None, 0, -1, (2, 0):
            for keepdims in False, True:
                expected = np.median(host, axis, keepdims=keepdims)
                self.same(xp.median(x, axis, keepdims=keepdims), np.asarray(expected, dtype))

    def test_a_median_is_nan_beside_a_nan_or_of_nothing_and_never_overflows(self):
        rows = [[np.nan, 1, 2, 3], [0, 2.0**127, 1.5 * 2.0**127, np.inf], [0] + [np.inf] * 3]
        x = xp.asarray(rows, dtype=xp.float32)
        self.same(xp.median(x, 1), np.float32([np.nan, 1.25 * 2.0**127, np.inf]))
        self.same(xp.median(x[:, :0], 1), np.float32([np.nan] * 3))

    def test_bad_arguments_are_refused_with_the_reason(self):
        x = xp.asarray([2, -1], dtype=xp.int32)
        self.refused(
            (ValueError, "negative integer -1", lambda: xp.bincount(x)),
            (TypeError, "not float32", lambda: xp.bincount(x.astype("f4"))),
            (ValueError, "needs a vector", lambda: xp.bincount(x[None])),
            (ValueError, "minlength", lambda: xp.bincount(x[:1], minlength=-1)),
            (ValueError, "weights have shape", lambda: xp.bincount(x[:1], x)),
            (TypeError, "must be real", lambda: xp.bincount(x[:1], x[:1].astype("c8"))),
            (ValueError, "a vector or a matrix", lambda: xp.diag(x[0])),
        )
