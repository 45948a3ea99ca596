"""Every example in the manual runs, and gives what NumPy computes."""

import json
import re
import shutil

import numpy as np
from cli_case import BUILD, ROOT, CliCase

EXAMPLES = ROOT / "specs" / "examples"


class Examples(CliCase):
    def test_heat_matches_the_same_stencil_in_numpy(self):
        self.cli("run", EXAMPLES / "heat.json", "--output", "u=u.npy")
        plate = np.zeros((193, 193))
        plate[96, 96] = 1000
        for _ in range(2500):
            edged = np.pad(plate, 1, mode="edge")
            around = edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]
            plate += 0.1 * (around - 4 * plate)
        np.testing.assert_allclose(np.load(self.folder / "u.npy"), plate, rtol=1e-4)

    def test_pipeline_ends_with_its_last_frame_and_the_mean_power(self):
        outputs = ["--output", "spare=frame.npy", "--output", "power=power.npy"]
        self.cli("run", EXAMPLES / "pipeline.json", *outputs)
        phases = np.arange(200)[:, None] * 0.005
        frames = -3 * np.sin(2 * np.pi * (np.arange(16384) / 100 - phases))
        np.testing.assert_allclose(np.load(self.folder / "frame.npy"), frames[-1], atol=5e-3)
        power = (frames**2).mean(axis=0)
        np.testing.assert_allclose(np.load(self.folder / "power.npy"), power, rtol=1e-3)

    def test_no_example_lacks_a_test(self):
        programs = {path.name for path in EXAMPLES.iterdir() if path.suffix in (".json", ".c")}
        self.assertEqual(programs, {"heat.json", "pipeline.json", "saxpy.c"})

    def test_the_c_program_prints_51_times_its_input(self):
        if not shutil.which("cc"):
            self.skipTest("there is no C compiler")
        flags = [f"-I{ROOT / 'runtime'}", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lmillrace"]
        flags += ["-Wall", "-Wextra", "-Werror", "-Wl,--allow-shlib-undefined"]
        if b"__asan_init" in (BUILD / "libmillrace.so").read_bytes():
            flags.append("-fsanitize=address")
        self.execute("cc", EXAMPLES / "saxpy.c", *flags, "-o", "saxpy")
        self.assertEqual(self.execute(self.folder / "saxpy").stdout, "51 102 153 204\n")

    def test_the_batch_in_the_manual_prints_what_the_manual_says(self):
        page = (ROOT / "specs" / "batch-format.md").read_text()
        batch, output = re.search(r"```json\n(.*?)```.*?`(y = .*?)`", page, re.DOTALL).groups()
        self.assertEqual(self.run_batch(json.loads(batch)).stdout, output + "\n")
