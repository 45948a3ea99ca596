"""The package as the build leaves it, and the one device that a file's tests share."""

import functools
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MILLRACE_BUILD", ROOT / "build"))
os.environ["MILLRACE_CACHE"] = "none"
os.environ["PYTHONPATH"] = str(BUILD / "python")
sys.path.insert(0, os.environ["PYTHONPATH"])

import millrace as mr  # noqa: E402

SAXPY = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { float a; };
void main() { uint i = gl_GlobalInvocationID.x; y[i] += a * x[i]; }
"""
shared_device = functools.cache(mr.Device)


def run_program(text):
    command = [sys.executable, "-B", "-c", text]
    here = Path(__file__).parent
    return subprocess.run(command, cwd=here, capture_output=True, text=True, timeout=60)


class Refusing(unittest.TestCase):
    def refused(self, *cases):
        for kind, words, action in cases:
            with self.subTest(words=words), self.assertRaisesRegex(kind, words):
                action()


class Case(Refusing):
    def setUp(self):
        self.device = shared_device()
        self.random = np.random.default_rng(1)

    def pair(self, *shape):
        """Small whole numbers, whose sums and products are exact, on the host and the device."""
        host = self.random.integers(-9, 10, shape).astype(np.float32)
        return host, self.device.array(host)

    def same(self, array, expected, tolerance=0):
        expected = np.asarray(expected)
        self.assertEqual(array.shape, expected.shape)
        np.testing.assert_allclose(array.numpy(), expected, rtol=tolerance, atol=tolerance)
