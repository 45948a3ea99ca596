"""Exports, and the example that shares an array with PyTorch."""

import importlib.util
import os

import numpy as np
from package import ROOT, Case, mr, run_program


class Sharing(Case):
    def require(self, feature):
        if feature not in self.device.adapter.features:
            self.skipTest(f"the device lacks {feature}")

    def test_a_view_exports_its_own_stretch_of_the_memory(self):
        self.require("externalMemoryFd")
        array = self.device.empty((4, 5), exportable=True)
        array.fill(3)
        self.same(array, np.full((4, 5), 3))
        memory = array[1:3].export()
        os.close(memory.fd)
        self.assertEqual((memory.offset, memory.size, memory.dedicated), (20, 40, True))
        self.assertGreaterEqual(memory.allocation_size, 80)

    def test_ordinary_objects_are_not_shared(self):
        array, stream = self.device.empty(4), self.device.stream()
        actions = (
            array.export,
            stream.export,
            lambda: stream.release(array),
            lambda: stream.acquire(array, signal=1),
            lambda: stream.wait_signal(1, 0),
            lambda: stream.signal(1),
        )
        self.refused(*((mr.InvalidArgumentError, "EXPORTABLE", action) for action in actions))

    def test_pytorch_and_millrace_lose_no_turn(self):
        self.require("externalSemaphoreFd")
        if "NVIDIA" not in self.device.adapter.name or not importlib.util.find_spec("torch"):
            self.skipTest("it needs PyTorch and an NVIDIA GPU")
        run = run_program((ROOT / "specs/examples/share_with_pytorch.py").read_text())
        self.assertEqual(run.stdout, "0 wrong elements after 100 turns each\n", run.stderr)
