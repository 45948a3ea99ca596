"""The example that splits the heat stencil over MPI ranks, all on this machine."""

import shutil

import numpy as np
from cli_case import ROOT, CliCase

# Shared memory carries the data, and the launcher keeps to the loopback interface.
SETTINGS = {
    "plm": "isolated",
    "oob_tcp_if_include": "lo",
    "pml": "ob1",
    "btl": "self,vader",
    "osc": "sm",
    "btl_vader_single_copy_mechanism": "none",  # containers forbid reading another process
    "mpi_yield_when_idle": "1",
}
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPIRUN += [word for setting in SETTINGS.items() for word in ("--mca", *setting)]


def plate_by_numpy():
    y, x = np.indices((101, 256))
    plate = (x // 32 + y // 17) % 2 * 100.0
    for _ in range(60):
        edged = np.pad(np.pad(plate, ((0, 0), (1, 1)), mode="edge"), ((1, 1), (0, 0)))
        around = edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]
        plate += 0.2 * (around - 4 * plate)
    return plate


class Ranks(CliCase):
    def test_two_and_four_ranks_give_the_bits_of_one_which_matches_numpy(self):
        if not shutil.which("ompi_info"):
            self.skipTest("there is no Open MPI")
        flags = self.execute("pkg-config", "--cflags", "--libs", "ompi-c").stdout.split()
        program = self.compile(ROOT / "specs" / "examples" / "heat_ranks.c", *flags)
        # Open MPI never frees what its plug-ins allocate.
        options = {"env": {"LSAN_OPTIONS": "detect_leaks=0"}}
        plates = [
            np.loadtxt(self.execute(*MPIRUN, "-n", ranks, program, **options).stdout.splitlines())
            for ranks in "124"
        ]
        np.testing.assert_allclose(plates[0], plate_by_numpy(), atol=1e-3)
        np.testing.assert_array_equal(plates[1], plates[0])
        np.testing.assert_array_equal(plates[2], plates[0])
