"""Benchmarks, profiles and traces, and the names that kernels have in them."""

import inspect
import json
import tempfile
from pathlib import Path

from package import SAXPY, Case, mr


class Timing(Case):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.x = self.device.full(4, 1)

    def test_a_benchmark_warms_up_and_has_two_times_for_each_run(self):
        saxpy, y = self.device.kernel(SAXPY), self.device.zeros(4)
        timing = mr.benchmark(saxpy.launch, (1,), dict(x=self.x, y=y, a=1), 5, n_warmup=2)
        self.same(y, [7] * 4)
        for times in timing.cpu_times, timing.gpu_times:
            self.assertEqual((times > 0).tolist(), [True] * 5)
        self.assertRegex(repr(timing), r"^launch: GPU [\d.]+ .?s .*CPU .* 5 runs")
        with mr.Device() as other:
            seen, stream = [], other.stream()
            timing = mr.benchmark(
                lambda: seen.append(mr.default_device()), n_warmup=0, max_duration=0, stream=stream
            )
            self.assertEqual((len(timing.gpu_times), seen), (1, [other]))
            self.refused(
                (ValueError, "device=", lambda: mr.benchmark(lambda: None)),
                (ValueError, "n_repeat", lambda: mr.benchmark(print, n_repeat=0)),
                (TypeError, "tuple", lambda: mr.benchmark(mr.sum, y)),
            )

    def test_a_profile_and_a_trace_name_each_kernel(self):
        x, path = self.x, self.folder / "saxpy.comp"
        path.write_text(SAXPY)
        unnamed, line = self.device.kernel(SAXPY), inspect.currentframe().f_lineno
        kernels = [unnamed, self.device.kernel(path), self.device.kernel(SAXPY, label="mine")]
        with mr.trace(self.folder / "trace.json"), mr.profile() as profile:
            for count, kernel in enumerate(kernels, 2):
                for _ in range(count):
                    kernel.launch(1, x=x, y=x, a=0)
            x + x
        expected = {f"test_timing.py:{line}": 2, "saxpy.comp": 3, "mine": 4, "add f32": 1}
        self.assertEqual({row.kernel: row.launches for row in profile.rows}, expected)
        self.assertRegex(str(profile), r"launches.*kernel\n(.*\n)* +4 .*%  mine")
        self.assertGreater(profile.seconds, 0)
        events = json.loads((self.folder / "trace.json").read_text())
        self.assertEqual({e["name"] for e in events if e.get("cat") == "kernel"}, set(expected))

    def test_cuda_code_is_named_by_its_entry(self):
        for code, entry in (
            (".visible .entry scale(", None),
            (b"", "scale"),
            (Path("a/scale"), None),
        ):
            cuda = mr.CudaCode(code, {}, 1, entry)
            self.assertEqual(mr._kernel.default_label(None, cuda), "scale")

    def test_an_exception_ends_a_profile_and_a_trace(self):
        for _ in range(2):
            with self.assertRaises(KeyError), mr.profile(), mr.trace(self.folder / "trace.json"):
                self.refused((ValueError, "profile", mr.profile().__enter__))
                raise KeyError
        self.refused((OSError, "missing", mr.trace(self.folder / "missing/trace").__enter__))
