"""SciPy and scikit-learn, from the environment that tools/setup makes, run on the Array API."""

import os
import subprocess
import unittest

from package import ROOT

WITH_LIBRARIES = ROOT / os.environ.get("CONDA_TOOLS", "build/conda") / "scikit-learn/bin/python"


@unittest.skipUnless(WITH_LIBRARIES.exists(), "tools/setup has made no environment with SciPy")
class Example(unittest.TestCase):
    def test_its_results_agree_with_numpys_and_are_on_the_device(self):
        command = [WITH_LIBRARIES, "-B", ROOT / "specs/examples/scipy_and_sklearn.py"]
        run = subprocess.run(command, capture_output=True, text=True, timeout=120)
        self.assertEqual(run.returncode, 0, run.stderr)
        results = dict(line.split(": ") for line in run.stdout.splitlines())
        # Neighbouring centers are three deviations apart, so about a tenth of the points stray.
        self.assertAlmostEqual(float(results.pop("accuracy")), 0.91, delta=0.03)
        self.assertRegex(results["its strongest frequency"], r"^Array\(50, ")
        self.assertEqual([text[:6] for text in results.values()], ["Array("] * 5)
