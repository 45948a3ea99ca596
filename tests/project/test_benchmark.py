"""The benchmark's report and its checks. No test here depends on how fast anything is."""

import json
import shutil
import statistics
import unittest

from project import BUILD, ROOT, attempt, output_of, scratch_folder

BENCH = BUILD / "millrace-bench"
CONTESTANTS = ["millrace", "vulkan", "cuda"]


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.report = json.loads(output_of(BENCH, "--quick", "--json"))
        cls.rows = {row["name"]: row for row in cls.report["rows"]}

    def test_the_manual_describes_every_row(self):
        manual = (ROOT / "specs/internals/benchmark.md").read_text()
        self.assertEqual(len(self.rows), len(self.report["rows"]))
        self.assertEqual([name for name in self.rows if f"`{name}`" not in manual], [])

    def test_a_peer_has_figures_or_a_reason(self):
        for contestant in CONTESTANTS:
            measured = self.rows["dependent"][contestant] is not None
            self.assertNotEqual(measured, bool(self.report["absent"].get(contestant)), contestant)

    def test_both_sides_of_each_comparison_on_an_adopted_device_are_checked(self):
        words = self.rows["dependent"]["millrace"]["checked"]
        self.assertEqual(self.rows["adopted-dependent"]["millrace"]["checked"], 2 * words)
        for contestant in ["millrace", "vulkan"]:
            self.assertEqual(self.rows["handover"][contestant]["checked"], words, contestant)

    def test_cuda_is_the_best_library_and_each_absent_one_has_a_reason(self):
        rows = [row for row in self.rows.values() if row["libraries"]]
        self.assertIn(self.rows["sort"], rows)
        for row in rows:
            ran = {name: figure for name, figure in row["libraries"].items() if figure}
            best = max(ran, key=lambda name: ran[name]["median"], default=None)
            self.assertEqual((row["best_library"], row["cuda"]), (best, ran.get(best)))
            self.assertEqual(set(ran), set(row["libraries"]) - set(self.report["absent"]))

    def test_each_figure_sums_up_samples_whose_results_were_checked(self):
        figures = [row[name] for row in self.rows.values() for name in CONTESTANTS if row[name]]
        self.assertGreaterEqual(len(figures), 9)
        for figure in figures:
            samples = figure["samples"]
            self.assertAlmostEqual(figure["median"], statistics.median(samples))
            self.assertEqual((figure["minimum"], figure["maximum"]), (min(samples), max(samples)))
            self.assertGreaterEqual(figure["checked"], len(samples))
            if figure["median"]:
                spread = (max(samples) - min(samples)) / abs(figure["median"])
                self.assertAlmostEqual(figure["spread"], spread)

    def test_ratios_and_verdicts_follow_from_the_medians(self):
        targets = [(row, target) for row in self.rows.values() for target in row["targets"]]
        self.assertGreaterEqual(len(targets), 8)
        for row, target in targets:
            with self.subTest(row=row["name"], target=target):
                peer = target["peer"]
                if peer and not row[peer]:
                    self.assertEqual((target["value"], target["verdict"]), (None, "not measured"))
                    continue
                value = row["millrace"]["median"] / (row[peer]["median"] if peer else 1)
                if peer:
                    self.assertAlmostEqual(row["ratios"][peer], value)
                if "relative_to" in target:
                    basis = self.rows[target["relative_to"]]
                    value /= basis["ratios"][peer] if peer else basis["millrace"]["median"]
                self.assertAlmostEqual(target["value"], value)
                met = {"at most": value <= target["limit"], "at least": value >= target["limit"]}
                self.assertEqual(target["verdict"], "met" if met[target["bound"]] else "missed")


class Options(unittest.TestCase):
    def test_the_table_holds_just_the_rows_that_were_asked_for(self):
        figures, targets = output_of(BENCH, "--quick", "wait", "batch-16").split("\n\n")[1:]
        names = [line.split()[0] for line in figures.splitlines()[1:]]
        self.assertEqual(names, ["dependent-batch-16", "launch-and-wait", "launch-and-wait-asleep"])
        self.assertRegex(targets, r"launch-and-wait +(met|missed|not measured) .* 1 x Vulkan")

    def test_a_bad_argument_is_named_and_nothing_is_reported(self):
        for arguments, status in [(["rowless"], 2), (["--fast"], 2), (["--device", "abacus"], 1)]:
            with self.subTest(arguments=arguments):
                result = attempt(BENCH, "--quick", *arguments)
                self.assertEqual((result.returncode, result.stdout), (status, ""))
                self.assertIn(arguments[-1], result.stderr)

    def test_it_runs_without_the_cuda_module(self):
        program = shutil.copy(BENCH, scratch_folder(self.addCleanup))
        output = output_of(program, "--quick", "--json", "and-wait", LD_LIBRARY_PATH=BUILD)
        self.assertIn("millrace-bench-cuda.so", json.loads(output)["absent"]["cuda"])

    def test_a_lost_launch_or_a_short_copy_fails_the_run(self):
        fault = scratch_folder(self.addCleanup) / "lost_work.so"
        source = ROOT / "tests/project/lost_work.c"
        output_of("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-I.", source, "-ldl", "-o", fault)
        launches = ["dependent", "independent", "four-streams", "replay-chains", "crowded"]
        launches += ["adopted-dependent", "handover"]
        for row in [*launches, "download-mapped", "device-copy", "solver-calls"]:
            with self.subTest(row=row):
                result = attempt(BENCH, "--quick", row, LD_PRELOAD=fault)
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertIn(f'row "{row}" on Millrace: wrong result', result.stderr)
