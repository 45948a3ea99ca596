"""Results, messages, traces and data files share the standard streams without harm."""

import json
import signal
import subprocess

from cli_case import CLI, CliCase, saxpy_batch, saxpy_launch

PRINT = {"print": "x"}
SMALL = {"buffers": {"x": {"data": [[1.5, 2], [3, 4]]}}, "steps": [PRINT]}
MERGED = {"stderr": subprocess.STDOUT}


class WholeLines(CliCase):
    def test_no_message_lands_within_the_report(self):
        batch = saxpy_batch(PRINT, saxpy_launch(), PRINT, {"expect": "x", "data": [1, 2, 3, 5]})
        output = self.run_batch(batch, "--json", code=1, env={"MILLRACE_LOG": "debug"}, **MERGED)
        lines = output.stdout.splitlines()
        [report] = [json.loads(line) for line in lines if line.startswith("{")]
        self.assertEqual([each["data"] for each in report["prints"]], [[1, 2, 3, 4]] * 2)
        self.assertTrue(any(line.startswith("millrace: info: ") for line in lines), lines)

    def test_a_timeout_leaves_its_message_and_the_report_on_lines_of_their_own(self):
        batch = SMALL | {"steps": [{"repeat": 10**12, "steps": [PRINT]}]}
        output = self.run_batch(batch, "--json", "--timeout=0.5", code=3, **MERGED).stdout
        *_, message, report = output.splitlines()
        self.assertEqual(message, "millrace: " + json.loads(report)["error"])

    def test_a_signal_in_the_middle_of_a_print_is_told_on_a_new_line(self):
        self.write("batch.json", {"buffers": {"x": {"shape": 2**22}}, "steps": [PRINT]})
        log = self.folder / "log"
        with log.open("wb") as file:
            command = [CLI, "run", "batch.json"]
            with subprocess.Popen(command, cwd=self.folder, stdout=file, **MERGED) as process:
                while log.stat().st_size < 10000:
                    self.assertIsNone(process.poll())
                process.send_signal(signal.SIGTERM)
        self.assertIn("millrace: interrupted by SIGTERM", log.read_text().splitlines())

    def test_a_trace_on_standard_output_follows_the_report(self):
        for name in "-", "/dev/stdout":
            report, trace = self.run_batch(SMALL, "--json", "--trace", name).stdout.split("\n", 1)
            self.assertTrue(json.loads(report)["ok"])
            self.assertIn("millrace_buffer_read", {event["name"] for event in json.loads(trace)})
        self.assertFalse((self.folder / "-").exists())


class ClosedStreams(CliCase):
    def run_with(self, redirections, batch, *words, **options):
        self.write("batch.json", batch)
        script = f'exec "$@" {redirections}'
        return self.execute("sh", "-c", script, "sh", CLI, "run", "batch.json", *words, **options)

    def test_results_for_a_closed_output_fail_the_run_and_stay_out_of_the_trace(self):
        result = self.run_with(">&-", SMALL, "--trace=t.json", code=2)
        self.assertIn("cannot write to standard output", result.stderr)
        self.assertTrue(json.loads((self.folder / "t.json").read_text()))

    def test_a_run_that_prints_nothing_needs_no_stream(self):
        self.run_with("<&- >&- 2>&-", SMALL | {"steps": []}, "--output=x=x.csv", "--trace=t.json")
        self.assertEqual((self.folder / "x.csv").read_text(), "1.5,2.0\n3.0,4.0\n")
        self.assertTrue(json.loads((self.folder / "t.json").read_text()))
