"""Runs that end early say why, and leave the folder as it was."""

import json
import os
import resource
import signal
import subprocess
import time

from cli_case import CLI, NO_DEVICE, CliCase, glsl

SAVE = {"save": "y", "file": "y.npy"}
SMALL = {"y": {"shape": 4, "fill": 7}}
# Lavapipe cuts a long loop short, so the work lies in the number of groups too.
SPIN = glsl(
    "layout(binding = 0) buffer Y { uint y[]; };",
    "uint v = y[0]; for (uint k = 0; k < 60000; k++) v = v * v + k + i; y[1] = v;",
)
ENDLESS = {"launch": "spin", "groups": [65535, 65535], "args": ["y"]}


class Endings(CliCase):
    def setUp(self):
        super().setUp()
        self.write("y.npy", "older")

    def assert_untouched(self, *others):
        self.assertEqual((self.folder / "y.npy").read_text(), "older")
        self.assertEqual(set(os.listdir(self.folder)), {"batch.json", "y.npy", *others})

    def start(self, *steps, buffers=SMALL, options=()):
        self.write("batch.json", {"buffers": buffers, "steps": steps})
        process = subprocess.Popen(
            [CLI, "run", "batch.json", *options],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (1, 2, 15)],
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def test_a_signal_is_named_and_removes_even_temporaries_with_names(self):
        many = [SAVE | {"file": f"{n}.npy"} for n in range(210)]
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            saves = many if number == signal.SIGINT else []
            process = self.start(SAVE, *saves, {"repeat": 10**9, "steps": [{"print": "y"}]})
            process.stdout.readline()
            self.assertEqual(any(self.folder.glob(".millrace-*")), bool(saves))
            process.send_signal(number)
            self.assertEqual(process.wait(60), -number)
            self.assertIn(f"millrace: interrupted by {number.name}\n", process.stderr.read())
            self.assert_untouched()

    def test_a_kill_in_the_middle_of_a_save_leaves_nothing(self):
        try:
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            self.skipTest("this file system has no O_TMPFILE")
        again = {"repeat": 10**9, "steps": [SAVE | {"file": "big.csv"}]}
        process = self.start(SAVE, {"print": "y"}, again, buffers={"y": {"shape": 2**18}})
        process.stdout.readline()
        time.sleep(0.05)
        process.kill()
        self.assertEqual(process.wait(60), -signal.SIGKILL)
        self.assert_untouched()

    def test_a_closed_pipe_stops_the_run_with_the_reason(self):
        process = self.start(SAVE, {"repeat": 10**9, "steps": [{"print": "y"}]})
        process.stdout.readline()
        process.stdout.close()
        self.assertEqual(process.wait(60), 2)
        self.assertIn("cannot write to standard output: Broken pipe", process.stderr.read())
        self.assert_untouched()

    def test_a_full_disk_is_named_for_every_format_and_keeps_earlier_saves_back(self):
        links = ["full.npy", "full.csv", "full.bin", "full.png"]
        for name in links:
            (self.folder / name).symlink_to("/dev/full")
        for name in links:
            buffers = {"y": {"shape": [128, 128], "range": {"step": 0.37}}}
            batch = {"buffers": buffers, "steps": [SAVE, SAVE | {"file": name}]}
            result = self.run_batch(batch, code=2)
            self.assertIn(f"cannot write {name}: No space left on device", result.stderr)
            self.assert_untouched(*links)

    def test_more_files_are_saved_than_can_be_open(self):
        saves = [SAVE | {"file": f"{n}.bin"} for n in range(300)]
        self.run_batch(
            {"buffers": {"y": {"dtype": "u8", "data": [1, 2]}}, "steps": saves},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        )
        self.assertEqual([path.read_bytes() for path in self.folder.glob("*.bin")], [b"\1\2"] * 300)
        self.assertEqual(list(self.folder.glob(".*")), [])

    def test_a_timeout_names_the_kernel_and_completes_the_report(self):
        batch = {
            "buffers": SMALL,
            "kernels": {"spin": {"source": SPIN}},
            "steps": [SAVE, {"print": "y"}, ENDLESS],
        }
        for seconds in "1.5", "6", "24":  # a busy machine may still be compiling
            result = self.run_batch(
                batch, "--json", "--timeout", seconds, code=3, env={"LP_NUM_THREADS": "1"}
            )
            report = json.loads(result.stdout)
            if "spin" in report["error"]:
                break
        self.assertIn(f"within --timeout {seconds}; in flight on stream", result.stderr)
        self.assertIn('kernel "spin"', result.stderr)
        self.assertEqual((report["ok"], report["exit_code"]), (False, 3))
        self.assertEqual(report["prints"][0]["data"], [7] * 4)
        self.assert_untouched()

    def test_a_timeout_or_a_signal_leaves_a_trace_of_the_run_so_far(self):
        batch = {"buffers": SMALL, "kernels": {"spin": {"source": SPIN}}, "steps": [ENDLESS]}
        trace, env = self.folder / "trace.json", {"LP_NUM_THREADS": "1"}
        for seconds in "1.5", "6", "24":  # a busy machine may still be compiling
            self.run_batch(batch, "--trace", trace, "--timeout", seconds, code=3, env=env)
            names = {event["name"] for event in json.loads(trace.read_text())}
            if any("launch" in name for name in names):
                break
        else:
            self.fail(f"the trace has no launch, only {names}")
        trace.unlink()
        process = self.start(
            {"print": "y"}, {"repeat": 10**9, "steps": [{"print": "y"}]}, options=["--trace", trace]
        )
        while not (trace.exists() and "millrace_buffer_read" in trace.read_text()):
            self.assertIsNone(process.poll())
            time.sleep(0.01)
        # Once the pipe is full the run hangs, and nothing is being written.
        size = None
        while size != (size := trace.stat().st_size):
            time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), -signal.SIGINT)
        self.assertEqual(json.loads(trace.read_text())[0]["ph"], "M")

    def test_a_timeout_also_ends_a_wait_for_input(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        result = self.cli("run", "-", "--json", "--timeout", "0.05", code=3, stdin=reader)
        self.assertIn("no device was open", json.loads(result.stdout)["error"])

    def test_a_run_within_its_timeout_ends_as_usual(self):
        batch = {"buffers": SMALL, "steps": [{"print": "y"}]}
        self.assertEqual(self.printed(batch, "--timeout", "1000"), [[7] * 4])

    def test_a_timeout_must_be_a_positive_number(self):
        for text in "0", "-1", "nan", "inf", "5s":
            result = self.cli("run", "none.json", f"--timeout={text}", code=2, env=NO_DEVICE)
            self.assert_mentions(result.stderr, "--timeout needs a number of seconds", text)
