"""millrace.array_api.fft gives what numpy.fft gives."""

import numpy as np
from properties import COMPLEXES, FLOATS, Property, examples, xp

NORMS = ["backward", "ortho", "forward", None]


def precise(host):
    """NumPy 2 would transform float32 as it is, and NumPy 1 as float64."""
    return host.astype(np.result_type(host, np.float64))


class Transforms(Property):
    def check(self, name, host, x, **options):
        expected = getattr(np.fft, name)(precise(host), **options)
        is_single = host.dtype in ("f4", "c8")
        if is_single:
            expected = expected.astype("c8" if expected.dtype.kind == "c" else "f4")
        self.same(getattr(xp.fft, name)(x, **options), expected, 1e-4 if is_single else 1e-12)
        self.same(x, host)

    def points_for(self, name, ranks):
        dtypes = FLOATS if name in ("rfft", "ihfft", "rfftn") else FLOATS + COMPLEXES * 2
        return self.pair(self.shape(ranks, (2, 3, 4, 6)), self.dtype(dtypes))

    @examples(1)
    def test_a_transform_along_an_axis_cuts_pads_and_scales(self):
        for name in "fft ifft rfft irfft hfft ihfft".split():
            host, x = self.points_for(name, (1, 2, 3))
            axis = self.choice(range(-host.ndim, host.ndim))
            n = self.choice([None, 1, 2, 3, 4, 8])
            self.check(name, host, x, n=n, axis=axis, norm=self.choice(NORMS))

    @examples(1)
    def test_a_transform_along_several_axes_cuts_pads_and_scales(self):
        for name in "fftn ifftn rfftn irfftn".split():
            host, x = self.points_for(name, (2, 3))
            axes = self.random.permutation(host.ndim)[:2].tolist()
            s = self.choice([None, [self.choice([1, 3, 4, 8]) for _ in axes]])
            self.check(name, host, x, s=s, axes=axes, norm=self.choice(NORMS))

    def test_a_prime_length_is_transformed(self):
        self.check("fft", *self.pair((17,), "c8"))

    def test_lengths_with_no_axes_are_those_of_the_last_and_minus_one_keeps_a_length(self):
        host, x = self.pair((2, 3, 4), "c8")
        expected = np.fft.fftn(host, (4, 4), (1, 2)).astype("c8")
        self.same(xp.fft.fftn(x, s=(4, -1)), expected, 1e-4)

    def test_integers_become_the_default_float_and_halves_float32(self):
        default = xp.asarray(1j).dtype
        for dtype, result in ("i2", default), ("?", default), ("f2", "c8"):
            host, x = self.pair((4,), dtype)
            self.same(xp.fft.rfft(x), np.fft.rfft(precise(host)).astype(result), 1e-4)

    def test_an_empty_batch_stays_empty_and_an_empty_axis_is_padded(self):
        self.same(xp.fft.rfft(xp.zeros((0, 4), dtype="f4")), np.zeros((0, 3), "c8"))
        self.same(xp.fft.fft(xp.zeros(0, dtype="c8"), n=4), np.zeros(4, "c8"))

    def test_bad_arguments_are_refused_by_their_cause(self):
        x = xp.zeros((2, 1), dtype="c8")
        self.refused(
            (ValueError, "norm is 'both'", lambda: xp.fft.fft(x, norm="both")),
            (ValueError, "n is -1", lambda: xp.fft.fft(x, n=-1)),
            (ValueError, "0 points on axis 1", lambda: xp.fft.irfft(x)),
            (ValueError, "1 lengths for 2 axes", lambda: xp.fft.fftn(x, s=[2], axes=[0, 1])),
            (ValueError, "twice", lambda: xp.fft.fftn(x, axes=[0, -2])),
            (ValueError, "at least one axis", lambda: xp.fft.irfftn(x, axes=[])),
            (IndexError, "axis 2", lambda: xp.fft.fft(x, axis=2)),
            (TypeError, "real points", lambda: xp.fft.rfft(x)),
            (TypeError, "asarray", lambda: xp.fft.fft([1, 2])),
            (ValueError, "n is 0", lambda: xp.fft.fftfreq(0)),
            (ValueError, "not int32", lambda: xp.fft.fftfreq(4, dtype="i4")),
        )


class Frequencies(Property):
    @examples(6)
    def test_frequencies_are_those_of_the_terms(self):
        n, d, dtype = self.choice(range(1, 10)), self.choice([1, 0.1, 3]), self.dtype(FLOATS)
        for name in "fftfreq", "rfftfreq":
            expected = getattr(np.fft, name)(n, d).astype(dtype)
            found = getattr(xp.fft, name)(n, d=d, dtype=dtype, device=self.device)
            self.same(found, expected, 2 * np.finfo(dtype).eps)

    @examples(10)
    def test_shifts_move_frequency_zero_to_the_middle_and_back(self):
        host, x = self.pair(self.shape((1, 2, 3)), "f4")
        axes = self.choice([None, -1, [0], list(range(host.ndim))])
        self.same(xp.fft.fftshift(x, axes=axes), np.fft.fftshift(host, axes))
        self.same(xp.fft.ifftshift(x, axes=axes), np.fft.ifftshift(host, axes))
