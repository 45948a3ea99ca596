"""Seeded property tests, which hold millrace.array_api against NumPy on arrays drawn at random.

MILLRACE_TEST_SEEDS and MILLRACE_TEST_FIRST_SEED choose the seeds, as for the C tests. Each seed
compiles kernels of its own, so only one runs by default.
"""

import functools
import os
import zlib

import numpy as np
from package import Refusing, mr

import millrace.array_api as xp  # isort: skip

FIRST_SEED = int(os.environ.get("MILLRACE_TEST_FIRST_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("MILLRACE_TEST_SEEDS", 1)))
INTEGERS = "i1 u1 i2 u2 i4 u4 i8 u8".split()
FLOATS, COMPLEXES = ["f4", "f8"], ["c8", "c16"]
REALS = INTEGERS + FLOATS
NUMBERS = REALS + COMPLEXES
ALL = ["?", *NUMBERS]


def examples(count):
    """Runs a test `count` times for each seed, with `self.random` seeded by all three."""

    def decorate(test):
        @functools.wraps(test)
        def run(self):
            for seed in SEEDS:
                for example in range(count):
                    self.random = np.random.default_rng(
                        [seed, example, zlib.crc32(test.__name__.encode())]
                    )
                    with self.subTest(seed=seed, example=example), np.errstate(all="ignore"):
                        test(self)

        return run

    return decorate


class Property(Refusing):
    def setUp(self):
        self.device = mr.default_device()
        self.random = np.random.default_rng(FIRST_SEED)

    def choice(self, choices):
        return choices[self.random.integers(len(choices))]

    def dtype(self, choices=ALL):
        """One of the choices that the device has."""
        usable = xp.__array_namespace_info__().dtypes()
        return np.dtype(self.choice([each for each in choices if np.dtype(each).name in usable]))

    def shape(self, ranks=(0, 1, 2, 3), lengths=(0, 1, 2, 3, 3, 4, 5, 7)):
        return tuple(self.choice(lengths) for _ in range(self.choice(ranks)))

    def values(self, shape, dtype):
        """Small multiples of a quarter, so that many are equal and their sums are exact."""
        dtype = np.dtype(dtype)
        real, imaginary = self.random.integers(-12, 13, (2, *shape))
        numbers = {"b": real > 0, "u": abs(real), "i": real, "f": real / 4}
        return np.asarray(numbers.get(dtype.kind, (real + 1j * imaginary) / 4), dtype)

    def scattered(self, host):
        """The same values on the device, as a view with random steps and order of axes."""
        steps = [self.choice([1, 1, 2, -1]) for _ in host.shape]
        order = self.random.permutation(host.ndim)
        whole = np.ones([1 + 2 * host.shape[axis] for axis in order], host.dtype)
        window = (*(slice(1, 1 + abs(s) * n) for s, n in zip(steps, host.shape, strict=True)), ...)
        stepped = (*(slice(None, None, step) for step in steps), ...)
        view = whole.transpose(np.argsort(order))[window][stepped]
        view[...] = host
        start = view.ctypes.data - whole.ctypes.data
        return xp.asarray(whole)._view(host.shape, view.strides, start)

    def pair(self, shape, dtype):
        """Random values on the host, and the same on the device, half the time with gaps."""
        host = self.values(shape, dtype)
        return host, self.scattered(host) if self.choice([0, 1]) else xp.asarray(host)

    def same(self, array, expected, tolerance=0):
        """The class, the shape and the dtype must be right too."""
        expected = np.asarray(expected)
        self.assertIs(type(array), xp.Array)
        self.assertEqual((array.shape, array.dtype), (expected.shape, expected.dtype))
        if tolerance:
            np.testing.assert_allclose(array.numpy(), expected, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(array.numpy(), expected)
