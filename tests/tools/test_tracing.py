"""--trace, --profile and MILLRACE_TRACE."""

import fcntl
import json
import os
import signal
import subprocess
import time

from cli_case import CLI, SAXPY, CliCase, saxpy_batch, saxpy_launch

NAME = 'a"\\\x1bé'
BATCH = saxpy_batch({"repeat": 50, "steps": [saxpy_launch()]}, saxpy_launch(launch=NAME))
BATCH["kernels"][NAME] = {"source": SAXPY}


class Tracing(CliCase):
    def kernel_times(self, name):
        times = {}
        for event in json.loads((self.folder / name).read_text(encoding="utf-8")):
            if event.get("cat") == "kernel":
                times.setdefault(event["name"], []).append(round(event.get("dur", 0) * 1000))
        return times

    def test_the_profile_sums_the_kernels_of_the_trace(self):
        result = self.run_batch(BATCH, "--trace", "t.json", "--profile", "--json")
        rows = json.loads(result.stdout)["profile"]
        times = self.kernel_times("t.json")
        self.assertEqual({row["kernel"]: row["count"] for row in rows}, {"saxpy": 50, NAME: 1})
        whole = sum(map(sum, times.values()))
        for row in rows:
            total = sum(times[row["kernel"]])
            self.assertEqual((row["total_ns"], row["mean_ns"]), (total, total // row["count"]))
            self.assertAlmostEqual(row["share"], total / max(whole, 1), places=5)

    def test_a_table_is_printed_beside_the_environments_trace(self):
        result = self.run_batch(BATCH, "--profile", env={"MILLRACE_TRACE": "t.json"})
        self.assertRegex(result.stdout, r"\n +50 +[\d.]+ +[\d.]+ +[\d.]+%  saxpy\n")
        self.assertNotIn("\x1b", result.stdout)
        self.assertEqual(len(self.kernel_times("t.json")["saxpy"]), 50)

    def test_processes_share_paths_that_have_their_id_in_them(self):
        env = {"MILLRACE_TRACE": "%%p%x-%p.json%", "MILLRACE_CAPTURE": "capture-%p"}
        batch = self.write("job.json", BATCH)
        for _ in range(2):
            shell = self.execute("sh", "-c", 'echo $$; exec "$@"', "sh", CLI, "run", batch, env=env)
            process = int(shell.stdout.split()[0])
            self.assertEqual(len(self.kernel_times(f"%p%x-{process}.json%")["saxpy"]), 50)
            self.assertTrue((self.folder / f"capture-{process}" / "manifest.json").exists())

    def test_a_path_that_grows_too_long_is_refused(self):
        result = self.run_batch(BATCH, env={"MILLRACE_CAPTURE": "%p/" * 3000})
        self.assert_mentions(result.stderr, "nothing is captured", "too long")
        result = self.run_batch(BATCH, env={"MILLRACE_TRACE": "%p/" * 3000}, code=2)
        self.assert_mentions(result.stderr, "MILLRACE_TRACE", "over 4095 bytes")

    def test_a_trace_that_cannot_be_written_fails_the_run(self):
        for path, cause in ("/dev/full", "No space left"), ("missing/t.json", "No such file"):
            result = self.run_batch(BATCH, "--trace", path, code=2)
            self.assert_mentions(result.stderr, path, cause)

    def test_a_trace_goes_to_standard_output_although_tmpdir_has_gone(self):
        result = self.run_batch(BATCH, "--trace", "-", env={"TMPDIR": str(self.folder / "gone")})
        self.assertIn("saxpy", {event["name"] for event in json.loads(result.stdout)})

    def test_a_program_that_waits_for_the_reader_of_its_trace_can_be_terminated(self):
        os.mkfifo(self.folder / "pipe")
        pipe = os.open(self.folder / "pipe", os.O_RDWR)
        self.addCleanup(os.close, pipe)
        os.write(pipe, bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
        command = [CLI, "run", self.write("job.json", BATCH), "--trace", "pipe"]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as run:
            try:
                # The trace's thread starts just before its first write, which cannot end.
                while len(os.listdir(f"/proc/{run.pid}/task")) < 2 and run.poll() is None:
                    time.sleep(0.01)
                time.sleep(0.2)
                run.terminate()
                self.assertEqual(run.wait(20), -signal.SIGTERM)
            finally:
                run.kill()
