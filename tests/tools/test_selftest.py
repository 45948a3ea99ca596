"""`millrace selftest` passes on a sound driver, and finds and explains planted faults."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from cli_case import NO_DEVICE, ROOT, CliCase

HEADER = (ROOT / "kernels/millrace_kernels.h").read_text()
# Each numeric function with its parameters. They are all that the header declares on a stream.
FUNCTIONS = dict(re.findall(r"\bmillrace_(\w+)\((millrace_stream [^)]*)\)", HEADER))
RETRY_SOURCE = (ROOT / "tools/cli/selftest/retry.c").read_text()
PATHS = re.findall(r'"(\w+)"', re.search(r"paths\[\] = \{(.*?)\}", RETRY_SOURCE, re.S)[1])
# Each retry is a process, so these tests' user leaves only three features to try.
LEFT = {"robustBufferAccess", "bufferDeviceAddress", "timestamps"}
USERS_VALUE = ",".join(path for path in PATHS if path not in LEFT)
# These dtypes have the fewest pipelines to compile.
WITHOUT_BF16 = {"fft", "cholesky", "lu", "solve_lu", "solve_triangular", "solve"}
NUMERIC_CHECKS = [f"{name}/{'f64' if name in WITHOUT_BF16 else 'bf16'}" for name in FUNCTIONS]
# How a function's first output becomes a view, by its type.
AS_VIEW = {
    "millrace_array": "millrace_view_of({})",
    "millrace_view": "{}",
    "millrace_variable": "{}->view",
}


def only(*names):
    return [f"--only={name}" for name in names]


def wrapper(name, parameters):
    arguments = re.findall(r"(\w+)(?:,|$)", parameters)
    out = AS_VIEW[re.search(r"millrace_\w+", parameters.split(",")[1])[0]].format(arguments[1])
    call = f"spoil({out}, REAL(millrace_{name})({', '.join(arguments)}))"
    return f"millrace_status millrace_{name}({parameters}) {{ return {call}; }}\n"


class Sound(CliCase):
    def test_ordering_graphs_and_transfers_pass_and_the_report_says_where(self):
        words = only("order", "graph", "transfer", "time/launch", "time/upload", "device")
        report = json.loads(self.cli("selftest", "--json", *words).stdout)
        self.assertEqual((report["ok"], report["exit_code"], report["error"]), (True, 0, None))
        self.assertEqual(report["device"], self.adapter())
        self.assertEqual(report["system"]["release"], os.uname().release)
        self.assertEqual(report["settings"]["MILLRACE_CACHE"], os.environ["MILLRACE_CACHE"])
        self.assertEqual(len(report["checks"]), 22)
        for check in report["checks"]:
            with self.subTest(check=check["name"]):
                if check["outcome"] == "skipped":
                    self.skipTest(check["message"])
                is_timing = check["name"].startswith("time/")
                self.assertEqual(check["outcome"], "timed" if is_timing else "passed")
                self.assertEqual(check.get("value", 0) > 0, is_timing)

    def test_what_the_device_lacks_is_skipped_with_the_reason(self):
        env = {"MILLRACE_DISABLE": "shaderFloat64"}
        text = self.cli("selftest", *only("scale/f64", "scale/i32", "axpy/f64"), env=env).stdout
        self.assert_mentions(
            text,
            " MILLRACE_DISABLE=shaderFloat64\n",
            "\npassed:\n  scale/i32\n",
            "lacks shaderFloat64, or it is disabled:\n  axpy/f64, scale/f64\n",
            "\n1 passed, 0 failed, 2 skipped, 0 timed, in ",
        )

    def test_wrong_usage_and_a_missing_device_have_their_exit_codes(self):
        self.assertIn('"gemm"?', self.cli("selftest", "--only", "gemmm", code=2).stderr)
        unknown = self.cli("selftest", code=2, env={"MILLRACE_DISABLE": "nothing"})
        self.assertIn('no feature "nothing"', unknown.stderr)
        self.assertIn("no such", self.cli("selftest", "--device", "no such", code=3).stderr)
        report = json.loads(self.cli("selftest", "--json", code=3, env=NO_DEVICE).stdout)
        self.assertEqual((report["ok"], report["exit_code"], report["device"]), (False, 3, None))
        self.assertEqual({check["outcome"] for check in report["checks"]}, {"not run"})
        groups = {check["name"].split("/")[0] for check in report["checks"]}
        self.assertEqual(groups - {"order", "graph", "transfer", "time", "device"}, set(FUNCTIONS))

    def test_the_retries_know_every_feature_that_the_runtime_uses_in_a_check(self):
        known = (ROOT / "runtime/feature.h").read_text()
        own = set(re.findall(r"X\((\w+)\)", known.partition("Needed by shaders")[0]))
        tried = set(PATHS)
        self.assertLessEqual(tried, set(re.findall(r"X\((\w+)\)", known)))
        # No check traces or exports, and subgroupSizeControl takes computeFullSubgroups with it.
        left_out = {"calibratedTimestamps", "deviceFault", "computeFullSubgroups"}
        self.assertEqual(own - tried, left_out | {"externalMemoryFd", "externalSemaphoreFd"})


class Faults(CliCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, folder)
        source = (ROOT / "tests/tools/selftest_faults.c").read_text()
        source += "".join(wrapper(*function) for function in FUNCTIONS.items())
        cls.shim = folder / "faults.so"
        flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT / 'runtime'}"]
        command = ["cc", *flags, "-xc", "-", "-o", cls.shim]
        subprocess.run(command, input=source, text=True, check=True)

    def with_fault(self, fault, *words, code=1, **variables):
        # The layer would double the time of the many processes, and has seen the same calls above.
        variables |= {"FAULT": fault, "LD_PRELOAD": str(self.shim), "MILLRACE_VALIDATE": "0"}
        variables |= {"ASAN_OPTIONS": "verify_asan_link_order=0"}
        return self.cli("selftest", *words, code=code, env=variables).stdout

    def checks(self, fault, *words, **options):
        return json.loads(self.with_fault(fault, "--json", *words, **options))["checks"]

    def retried(self, fault, **options):
        [check] = self.checks(
            fault, *only("transfer/fill"), MILLRACE_DISABLE=USERS_VALUE, **options
        )
        return check

    def test_each_numeric_function_passes_and_fails_with_one_wrong_element(self):
        words = ["--no-retry", "--timeout=200", *only(*NUMERIC_CHECKS)]
        sound = self.checks("none", *words, code=0)
        spoiled = self.checks("wrong element", *words)
        self.assertEqual(len(sound), len(FUNCTIONS))
        for before, after in zip(sound, spoiled, strict=True):
            with self.subTest(check=before["name"]):
                if before["outcome"] == "skipped":
                    self.skipTest(before["message"])
                self.assertEqual((before["outcome"], after["outcome"]), ("passed", "failed"))
                found = re.search(r"element (\d+) of (\d+): expected \S+, got", after["message"])
                self.assertEqual(int(found[1]) + 1, int(found[2]))

    def test_work_that_overtakes_fails_each_kind_of_ordering(self):
        names = [f"order/{kind}" for kind in ["read-after-write", "write-after-read"]]
        for check in self.checks(
            "no semaphore", "--no-retry", *only(*names, "order/write-after-write")
        ):
            self.assertRegex(check["message"], "^a kernel on another stream: .* expected 0x")
        for check in self.checks("no wait", "--no-retry", *only(*names)):
            self.assertRegex(check["message"], "^the host, through a mapping: .* expected 0x")

    def test_a_lost_update_fails_the_graph(self):
        text = self.with_fault("no update", "--no-retry", *only("graph/update"))
        self.assertIn("\nFAILED graph/update: the buffer that stayed, word 0: expected 0x", text)

    def test_a_section_that_always_runs_fails_the_condition(self):
        text = self.with_fault("wrong word", "--no-retry", *only("graph/condition"))
        self.assertIn("\nFAILED graph/condition: a section of a stream, word 0: expected 0x", text)

    def test_the_feature_that_helps_is_named_after_the_users_own(self):
        text = self.with_fault(
            "short fill",
            *only("transfer/fill"),
            CURE="bufferDeviceAddress",
            MILLRACE_DISABLE=USERS_VALUE,
        )
        self.assertRegex(text, r"\nFAILED transfer/fill: .* byte \d+ of \d+: expected 0x.., got 0x")
        self.assertIn(f"passes with MILLRACE_DISABLE={USERS_VALUE},bufferDeviceAddress\n", text)

    def test_features_that_help_only_together_are_named_together(self):
        cure = "robustBufferAccess,timestamps"
        check = self.retried("crash", code=3, CURE=cure)
        self.assertEqual((check["retry"], check["disable"]), ("helped", f"{USERS_VALUE},{cure}"))

    def test_a_fault_that_nothing_helps_is_called_that(self):
        check = self.retried("loss", code=3)
        self.assertIn("MILLRACE_ERROR_DEVICE_LOST: the device is lost", check["message"])
        self.assertEqual((check["retry"], check["disable"]), ("nothing helps", None))

    def test_a_failure_that_comes_and_goes_is_not_called_helped(self):
        # The first feature seems to help four times running.
        check = self.retried("short fill", RUNS="FF.F.F.F..")
        self.assertEqual((check["retry"], check["disable"]), ("intermittent", None))

    def test_the_other_checks_run_after_a_crash_or_a_hang(self):
        for fault, timeout, message in [
            ("crash", "60", "crashed with signal 9; it last wrote: the driver gives up"),
            ("hang", "3", "a few bytes: it did not end within 3 s"),
        ]:
            words = ["--no-retry", "--timeout", timeout, *only("transfer/fill", "device")]
            failed, later = self.checks(fault, *words, code=3)
            self.assertEqual((failed["outcome"], later["outcome"]), ("failed", "passed"))
            self.assertIn(message, failed["message"])

    def test_a_device_that_never_opens_leaves_the_rest_not_run(self):
        text = self.with_fault("opening", "--no-retry", *only("order"), code=3)
        self.assertIn("FAILED order/read-after-write: opening the device: the process crash", text)
        self.assertIn("0 passed, 2 failed, 0 skipped, 0 timed, 3 not run", text)


# A planted fault is the same on both paths, so it is not planted again on the staged one.
if os.environ.get("MILLRACE_DISABLE", "").endswith(",unifiedMemory,mappedDeviceMemory"):
    del Faults
