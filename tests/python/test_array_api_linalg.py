"""The Array API's products and its linalg extension give what NumPy gives."""

import math
from unittest import mock

import numpy as np
from package import mr
from properties import ALL, COMPLEXES, FLOATS, Property, examples, xp

linalg = xp.linalg
INEXACT = FLOATS + COMPLEXES


def tolerance(dtype):
    return 500 * float(np.finfo(dtype).eps)


def adjoint(host):
    return host.conj().swapaxes(-1, -2)


class Products(Property):
    def batches(self):
        """Two shapes that broadcast."""
        whole = self.shape((0, 0, 1, 2, 3), (0, 1, 2, 2, 2, 3, 3, 3))
        return [
            tuple(self.choice([1, n, n]) for n in whole[self.choice([0, 0, 1]) :]) for _ in "ab"
        ]

    def check_matmul(self, first, second):
        m, k, n = self.shape([3], (0, 1, 3, 3, 3, 5, 5))
        left, right = self.batches()
        a, x = self.pair(self.choice([(k,), (m, k), (*left, m, k), (*left, m, k)]), first)
        b, y = self.pair(self.choice([(k,), (k, n), (*right, k, n), (*right, k, n)]), second)
        self.same(x @ y, a @ b)

    @examples(25)
    def test_matmul_takes_vectors_and_broadcasts_batches(self):
        self.check_matmul("f4", "f4")

    @examples(1)
    def test_matmul_promotes_any_two_dtypes(self):
        pairs = [("?", "?"), ("i1", "u1"), ("i4", "i2"), ("c8", "f4"), ("f2", "f4")]
        for pair in [*pairs, (self.dtype(ALL), self.dtype(["f8", "c16", "?"]))]:
            self.check_matmul(*pair)

    def test_matmul_multiplies_complex_matrices_and_wraps_integers(self):
        for dtype, scale in ("c8", 1), ("i1", 9):
            a, b = self.values((2, 3, 5), dtype) * scale, self.values((5, 4), dtype)
            self.same(xp.matmul(self.scattered(a), self.scattered(b)), a @ b)

    def test_batches_that_each_lack_an_axis_give_every_pair(self):
        (a, x), (b, y) = self.pair((2, 1, 3, 4, 5), "f4"), self.pair((4, 3, 5, 2), "f4")
        self.same(x @ y, a @ b)

    def test_a_transposed_matrix_reaches_the_library_with_no_copy(self):
        host = self.values((3, 3), "f4")
        x = xp.asarray(host)
        with mock.patch.object(xp._products, "run", wraps=xp._products.run) as run:
            self.same(x.mT @ x.mT, host.T @ host.T)
            self.same(x[0] @ x, host[0] @ host)
        given = [each for call in run.call_args_list for each in call.args[3:]]
        shared = [
            each._is_packed and each._buffer is x._buffer
            for each in given
            if type(each) is xp.Array
        ]
        self.assertEqual(shared, [True] * 4)

    @examples(20)
    def test_tensordot_sums_over_pairs_of_axes(self):
        a, x = self.pair(self.shape(), "f4")
        first = self.random.permutation(a.ndim)[: self.choice(range(a.ndim + 1))].tolist()
        shape = [a.shape[axis] for axis in first] + list(self.shape((0, 1, 2)))
        order = self.random.permutation(len(shape))
        b, y = self.pair([shape[axis] for axis in order], "f4")
        axes = first, np.argsort(order)[: len(first)].tolist()
        self.same(xp.tensordot(x, y, axes=axes), np.tensordot(a, b, axes))
        self.same(xp.tensordot(x, x, axes=a.ndim), np.tensordot(a, a, a.ndim))

    @examples(1)
    def test_vecdot_conjugates_its_first_array(self):
        (a, x), (b, y) = self.pair((2, 3, 1), "c8"), self.pair((3, 4), self.dtype(INEXACT))
        self.same(xp.vecdot(x, y, axis=-2), (a.conj() * b).sum(-2))

    @examples(1)
    def test_cross_and_outer_multiply_vectors(self):
        (a, x), (b, y) = self.pair((2, 3, 1), "i2"), self.pair((3, 4), self.dtype(["i1", "f4"]))
        self.same(linalg.cross(x, y, axis=-2), np.cross(a, b, axis=-2))
        self.same(linalg.outer(x[0, :, 0], y[0]), np.outer(a[0], b[0]))

    @examples(5)
    def test_diagonal_and_trace_take_any_offset(self):
        host, x = self.pair(self.shape((2, 3)), "f4")
        offset = self.choice([0, 1, -1, 2, -3, 100])
        self.same(linalg.diagonal(x, offset=offset), np.diagonal(host, offset, -2, -1))
        self.same(linalg.trace(x, offset=offset), np.trace(host, offset, -2, -1))


class Solvers(Property):
    def regular(self, dtype, batch=None, order=None):
        """Well-conditioned matrices whose largest elements are off the diagonal."""
        batch = self.shape((0, 1, 2), (0, 1, 2, 2, 3)) if batch is None else batch
        order = self.choice([0, 1, 2, 3, 4, 5]) if order is None else order
        host = self.values((*batch, order, order), dtype) / (4 * order + 1)
        host += 2 * np.eye(order, dtype=dtype)[self.random.permutation(order)]
        return host, self.scattered(host)

    @examples(2)
    def test_solve_and_inv_undo_a_product(self):
        for dtype in self.dtype(FLOATS), np.dtype("c8"):
            a, x = self.regular(dtype)
            n, close = a.shape[-1], tolerance(dtype)
            self.same(linalg.inv(x), np.linalg.inv(a), close)
            b, y = self.pair(self.choice([(n,), (n, 0), (n, 3), (2, 1, 1, n, 2)]), "f4")
            self.same(linalg.solve(x, y), np.linalg.inv(a) @ b, close)

    @examples(1)
    def test_cholesky_reads_one_triangle_and_only_the_real_part_of_its_diagonal(self):
        for dtype in self.dtype(FLOATS), np.dtype("c8"):
            root, _ = self.regular(dtype, (2,), 4)
            a = root @ adjoint(root)
            lower = np.linalg.cholesky(a)
            a += np.triu(self.values(a.shape, dtype), 1)
            a += np.eye(4, dtype=dtype) * (1j if dtype.kind == "c" else 0)
            self.same(linalg.cholesky(self.scattered(a)), lower, tolerance(dtype))
            upper = linalg.cholesky(self.scattered(adjoint(a)), upper=True)
            self.same(upper, adjoint(lower), tolerance(dtype))

    def test_a_complex_factor_is_accurate_for_an_ill_conditioned_matrix(self):
        turn, _ = np.linalg.qr(self.values((2, 12, 12), "c16"))
        a = (turn * np.logspace(0, -5, 12) @ adjoint(turn)).astype("c8")
        lower = linalg.cholesky(xp.asarray(a)).numpy().astype("c16")
        self.assertLess(abs(lower @ adjoint(lower) - a).max(), 5e-8)

    @examples(1)
    def test_determinants_have_the_sign_or_phase_and_are_zero_for_a_singular_matrix(self):
        for dtype in "f4", "c8":
            a, _ = self.regular(dtype, (2, 3), 3)
            a[0, 0, :, self.choice(range(3))] = 0
            x = xp.asarray(a)
            self.same(linalg.det(x), np.linalg.det(a), tolerance(dtype))
            for found, expected in zip(linalg.slogdet(x), np.linalg.slogdet(a), strict=True):
                self.same(found, expected, tolerance(dtype))

    def test_a_determinant_overflows_only_if_its_value_does(self):
        sizes = [[1e30, -1e30, 1e-30, 1e-30], [1e30, 1e30, 1, -1], [2, 3, 5, 7]]
        found = linalg.det(xp.asarray(np.array([np.diag(each) for each in sizes], "f4")))
        self.same(found, np.array([-1, -np.inf, 210], "f4"), 1e-4)
        self.assertEqual(float(found[2]), 210)

    def test_a_matrix_that_fails_gives_nan_and_spares_the_others(self):
        for dtype in "f4", "c8":
            x = xp.asarray(np.array([[[1, 2], [2, 4]], [[1, 0], [0, 1]]], dtype))
            for function in linalg.inv, linalg.cholesky:
                failed, spared = function(x).numpy()
                self.assertTrue(np.isnan(failed).all())
                np.testing.assert_array_equal(spared, np.eye(2))

    def test_integers_become_the_default_float_and_halves_stay_halves(self):
        for dtype, result in ("i1", xp.asarray(1.0).dtype), ("f2", "f2"):
            x = xp.asarray(np.array([[0, 2], [4, 0]], dtype))
            self.same(linalg.inv(x), np.array([[0, 0.25], [0.5, 0]], result))

    @examples(6)
    def test_matrix_power_takes_any_integer(self):
        a, _ = self.regular("f4")
        a, n = a / 2, self.choice(range(-6, 8))
        expected = np.linalg.matrix_power(a, n)
        self.same(linalg.matrix_power(self.scattered(a), n), expected, tolerance("f4"))


class Norms(Property):
    def check(self, host, x, axes, keepdims, p):
        moved = np.moveaxis(host, axes, range(len(axes)))
        kept = moved.shape[len(axes) :]
        lines = moved.reshape(math.prod(moved.shape[: len(axes)]), math.prod(kept))
        expected = np.linalg.norm(lines, p, axis=0).reshape(kept).astype(host.real.dtype)
        found = linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=p)
        self.same(
            found, np.expand_dims(expected, axes) if keepdims else expected, tolerance(host.dtype)
        )

    @examples(10)
    def test_the_euclidean_norm_takes_any_axes(self):
        host, x = self.pair(self.shape(), self.dtype(INEXACT))
        axes = tuple(axis for axis in self.random.permutation(host.ndim) if self.choice([0, 1]))
        self.check(host, x, axes, self.choice([False, True]), 2)

    @examples(1)
    def test_a_vector_norm_takes_any_order(self):
        host, x = self.pair((4, 3), self.dtype(["f4", "c8"]))
        for p in 0, 1, -2, 0.5, -0.5, 3, np.inf:
            self.check(host, x, (1,), False, p)

    def test_a_norm_overflows_or_underflows_only_if_its_value_does(self):
        sizes = np.array([1e30, 1e-30, 0, np.inf, np.nan], "f4")
        x = xp.asarray(np.stack([sizes, -sizes], 1))
        for p in 2, 3, -2, 50:
            found = linalg.vector_norm(x, axis=1, ord=p).numpy()
            np.testing.assert_allclose(found, sizes * 2 ** (1 / p), rtol=1e-5)

    @examples(1)
    def test_a_matrix_norm_sums_columns_or_rows(self):
        host, x = self.pair((2, 3, 4), "f4")
        keepdims = self.choice([False, True])
        for p in "fro", 1, -np.inf:
            expected = np.linalg.norm(host, p, (-2, -1), keepdims)
            self.same(linalg.matrix_norm(x, keepdims=keepdims, ord=p), expected, 1e-5)


class Refusals(Property):
    def test_a_missing_decomposition_is_named_with_the_way_out(self):
        x = xp.eye(2)
        names = {"QR": "qr", "eigenvalue": "eig eigh eigvals eigvalsh"}
        names["SVD"] = "svd svdvals pinv matrix_rank"
        calls = [(lacks, name, {}) for lacks in names for name in names[lacks].split()]
        calls += [("SVD", "matrix_norm", {"ord": p}) for p in (2, -2, "nuc")]
        for lacks, name, options in calls:
            message = rf"{lacks}.*numpy\.linalg\.\w+\(x\.numpy\(\)"
            with self.subTest(name), self.assertRaisesRegex(NotImplementedError, message) as caught:
                getattr(linalg, name)(x, **options)
            self.assertIsInstance(caught.exception, mr.UnsupportedError)

    def test_bad_arguments_are_refused_by_their_cause(self):
        x, v = xp.zeros((2, 3)), xp.zeros(3)
        self.refused(
            (ValueError, r"\(2, 3\) by shape \(2, 3\)", lambda: x @ x),
            (ValueError, r"shape \(\)", lambda: xp.matmul(v, v[0])),
            (ValueError, "broadcast", lambda: xp.zeros((2, 1, 1)) @ xp.zeros((3, 1, 1))),
            (TypeError, "asarray", lambda: xp.matmul(x, np.zeros(3))),
            (ValueError, "do not match", lambda: xp.tensordot(x, x, axes=1)),
            (ValueError, "cannot pair 2", lambda: xp.tensordot(x, v)),
            (ValueError, "differ in length", lambda: xp.vecdot(x, v[:1])),
            (IndexError, "axis -2", lambda: xp.vecdot(x, v, axis=-2)),
            (ValueError, "3 elements", lambda: linalg.cross(x, x, axis=0)),
            (ValueError, "two vectors", lambda: linalg.outer(x, v)),
            (ValueError, "trace needs a matrix", lambda: linalg.trace(v)),
            (np.linalg.LinAlgError, "inv needs a square", lambda: linalg.inv(x)),
            (ValueError, "right-hand side", lambda: linalg.solve(x[:, :2], v)),
            (TypeError, "integer", lambda: linalg.matrix_power(x[:, :2], 0.5)),
            (ValueError, "ord is 3", lambda: linalg.matrix_norm(x, ord=3)),
            (ValueError, "real number", lambda: linalg.vector_norm(x, ord="fro")),
            (ValueError, "no least", lambda: linalg.vector_norm(v[:0], ord=-np.inf)),
        )
