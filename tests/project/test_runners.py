"""What the test runners print and count, given tests with every outcome."""

import os
import sys
import unittest

from project import BUILD, ROOT, attempt, scratch_folder

DIRECT = "unifiedMemory,mappedDeviceMemory"
SUITE = "project/runner_specimens"
SUMMARY = r"\d+ passed, \d+ failed, \d+ skipped"
STEERING = ("MILLRACE_TEST_", "MILLRACE_DISABLE", "MILLRACE_VALIDATE", "CK_", "MAKE")


class RunnerCase(unittest.TestCase):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)

    def attempt(self, *command, **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith(STEERING)}
        env["MILLRACE_BUILD"] = str(BUILD.resolve())
        return attempt(*command, cwd=self.folder, env=env, **variables)

    def specimens(self, *patterns, **variables):
        return self.attempt(BUILD.resolve() / "millrace-test-specimens", *patterns, **variables)

    def assert_counts(self, result, passed, failed, skipped, *mentions):
        *before, last = result.stdout.splitlines() or [""]
        context = result.stdout + result.stderr
        self.assertEqual(last, f"{passed} passed, {failed} failed, {skipped} skipped", context)
        self.assertNotRegex("\n".join(before), SUMMARY)
        self.assertEqual(result.returncode, 1 if failed else 0, context)
        for text in mentions:
            self.assertIn(text, result.stdout)

    def rerun(self, result):
        """Runs the command that was printed beside a failure."""
        return self.attempt("sh", "-c", result.stdout.split("to run it alone: ")[1].splitlines()[0])

    def require_unified_memory(self):
        if "unifiedMemory 0" in self.specimens("device_on_the_default_path").stdout:
            self.skipTest("the device has only one path")


class CRunner(RunnerCase):
    def test_every_outcome_is_named_and_counted_as_what_it_is(self):
        failed = ["fails", "crashes", "exits_early", "misses_its_fault", "replaces_its_fault"]
        self.assert_counts(
            self.specimens("/plain_"),
            12,
            5,
            3,
            *(f"FAILED {SUITE}/plain_{name} (default path)" for name in failed),
            "failure of vkQueueSubmit never happened",
            f"SKIPPED {SUITE}/plain_skips (default path): there is no moon\n",
            f"SKIPPED {SUITE}/plain_skips_cases (default path): case 1: there is no sun\n",
        )

    def test_skips_alone_are_no_failure_and_no_pass(self):
        self.assert_counts(self.specimens("plain_skips", "-cases"), 0, 0, 1)

    def test_one_repeat_can_be_picked(self):
        self.assert_counts(self.specimens("plain_passes:1"), 1, 0, 0)

    def test_the_test_of_a_worker_that_died_has_failed(self):
        result = self.specimens("kills_its_worker", MILLRACE_TEST_JOBS=2)
        self.assert_counts(result, 1, 1, 0, "the worker that ran it died")

    def test_a_test_that_hangs_fails_with_the_stack_of_every_thread(self):
        result = self.specimens("never_ends", "plain_passes:1", MILLRACE_TEST_TIMEOUT=1)
        self.assert_counts(result, 1, 1, 0, f"FAILED {SUITE}/never_ends", "ran out of time")
        _, main, sleeper = result.stdout.split("\nThread ")
        self.assertIn("never_ends_fn", main)
        self.assertRegex(sleeper, r"(?s)^\d+, sleeper\n.*sleep_with_signals_blocked")

    def test_a_test_that_crashes_fails_with_the_stack_of_every_thread(self):
        result = self.specimens("faults_on_a_thread", "plain_passes:1")
        self.assert_counts(result, 1, 1, 0, f"FAILED {SUITE}/faults_on", "Segmentation fault")
        _, main, writer = result.stdout.split("\nThread ")
        self.assertIn("faults_on_a_thread_of_the_library_fn", main)
        self.assertRegex(writer, r"(?s)^\d+ \(crashed\), writer\n.*write_through")

    def test_a_choice_that_matches_nothing_is_an_error(self):
        for patterns, variables, complaint in [
            (["plain_passes", "moved"], {}, '"moved" matches no test'),
            (["plain_passes", "-moved"], {}, '"-moved" matches no test'),
            (["plain_passes", "-passes"], {}, "leave out every test"),
            (["plain_passes"], {"MILLRACE_TEST_PATH": "garden"}, "use default or staged"),
        ]:
            with self.subTest(complaint=complaint):
                result = self.specimens(*patterns, **variables)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(complaint, result.stderr)

    def test_a_test_runs_on_each_path_that_it_allows_with_the_users_features_off(self):
        self.require_unified_memory()
        result = self.specimens("/device_", MILLRACE_DISABLE="timestamps", MILLRACE_VALIDATE=0)
        self.assert_counts(
            result,
            4,
            0,
            0,
            "any sees unifiedMemory 1, timestamps 0, pushDescriptor 0",
            "any sees unifiedMemory 0, timestamps 0, pushDescriptor 0",
            "staged sees unifiedMemory 0, timestamps 0",
            "default sees unifiedMemory 1, timestamps 0",
        )

    def test_a_device_without_a_direct_path_has_one_path(self):
        result = self.specimens("/device_", MILLRACE_DISABLE=DIRECT, MILLRACE_VALIDATE=0)
        self.assert_counts(result, 3, 0, 0)

    def test_a_failure_names_its_path_and_can_be_run_alone(self):
        self.require_unified_memory()
        failure = f"FAILED {SUITE}/fails_without_unified_memory (staged path)"
        result = self.specimens("fails_without", MILLRACE_VALIDATE=0)
        self.assert_counts(result, 1, 1, 0, failure)
        self.assert_counts(self.rerun(result), 0, 1, 0, failure)

    def test_a_missing_validation_layer_shows_as_skips(self):
        hidden = {"VK_LAYER_PATH": self.folder, "MILLRACE_TEST_PATH": "default"}
        self.assert_counts(
            self.specimens("needs_validation", "device_on_any_path", **hidden),
            1,
            0,
            2,
            f"SKIPPED {SUITE}/needs_validation (default path): it needs the validation layer",
            "SKIPPED the validation of 1 passed tests' Vulkan calls",
        )


EVERY_OUTCOME = """
class Each(unittest.TestCase):
    def test_passes(self): pass
    def test_fails(self): self.fail("on purpose")
    def test_raises(self): raise OSError
    def test_skips(self): self.skipTest("there is no moon")
    @unittest.expectedFailure
    def test_known_to_fail(self): self.fail()
    @unittest.expectedFailure
    def test_no_longer_fails(self): pass

@unittest.skip("there is no sun")
class Skipped(unittest.TestCase):
    def test_one(self): pass
    def test_two(self): pass

class NotSetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_one(self): pass
"""
SUBTESTS = """
class Each(unittest.TestCase):
    def test_it(self):
        for number, action in enumerate({}):
            with self.subTest(number=number):
                if action == "skip": self.skipTest("for a reason")
                if action == "fail": self.fail()
"""
PASSES = """
class Each(unittest.TestCase):
    def test_it(self): pass
"""
HANGS = """
import threading
def sleep_for_ever(): threading.Event().wait()
class Each(unittest.TestCase):
    def test_it(self):
        (thread := threading.Thread(target=sleep_for_ever)).start()
        thread.join()
"""
FAILS_WHEN_STAGED = """
class Each(unittest.TestCase):
    def test_it(self):
        disabled = os.environ["MILLRACE_DISABLE"].split(",")
        self.assertEqual(disabled, ["timestamps"])
"""


class PythonRunner(RunnerCase):
    def run_python(self, *names, **variables):
        return self.attempt(sys.executable, "-B", ROOT / "tests/run_python.py", *names, **variables)

    def run_text(self, text, name="test_it.py", **variables):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(f"import atexit, os, unittest\n{text}")
        return self.run_python(name, **variables)

    def test_every_outcome_is_named_and_counted_as_what_it_is(self):
        self.assert_counts(
            self.run_text(EVERY_OUTCOME),
            1,
            4,
            4,
            "FAILED test_it.Each.test_fails (default path)",
            "on purpose",
            "SKIPPED test_it.Each.test_skips (default path): there is no moon\n",
            "SKIPPED test_it.Skipped.test_two (default path): there is no sun\n",
        )

    def test_each_subtest_that_fails_or_is_skipped_is_counted(self):
        skip = "SKIPPED test_it.Each.test_it (number=1) (default path): for a reason\n"
        for actions, expected in [
            (["pass", "pass"], (1, 0, 0)),
            (["pass", "skip", "skip"], (1, 0, 2, skip)),
            (["skip", "skip"], (0, 0, 2, skip)),
            (["pass", "skip", "fail", "fail"], (0, 2, 1, skip)),
        ]:
            with self.subTest(actions=actions):
                self.assert_counts(self.run_text(SUBTESTS.format(actions)), *expected)

    def test_a_file_that_goes_wrong_as_a_whole_has_failed(self):
        for text, passed, complaint in [
            ("import no_such_module", 0, "no_such_module"),
            ("def (", 0, "SyntaxError"),
            ("", 0, "it has no tests"),
            ("os._exit(0)", 0, "exit status 0 before it had counted"),
            ("os.kill(os.getpid(), 9)", 0, "signal 9 before it had counted"),
            (f"{PASSES}atexit.register(os._exit, 3)", 1, "exit status 3, though no test failed"),
        ]:
            with self.subTest(complaint=complaint):
                self.assert_counts(self.run_text(text), passed, 1, 0, complaint)

    def test_a_test_that_hangs_fails_with_the_stack_of_every_thread(self):
        result = self.run_text(HANGS, MILLRACE_TEST_TIMEOUT=1)
        self.assert_counts(result, 0, 1, 0, "Timeout", "in sleep_for_ever", "in test_it")

    def test_a_name_that_leads_to_no_test_file_is_an_error(self):
        for name in ["test_moved.py", "."]:
            with self.subTest(name=name):
                result = self.run_python(name)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn("there is no test file", result.stderr)

    def test_a_failure_names_its_path_and_can_be_run_alone(self):
        self.require_unified_memory()
        failure = "FAILED test_it.Each.test_it (staged path)"
        result = self.run_text(
            FAILS_WHEN_STAGED, "python/test_it.py", MILLRACE_DISABLE="timestamps"
        )
        self.assert_counts(result, 1, 1, 0, failure, str(["timestamps", *DIRECT.split(",")]))
        self.assert_counts(self.rerun(result), 0, 1, 0, failure)

    def test_one_path_and_a_missing_validation_layer_show_in_the_counts(self):
        machine = {"MILLRACE_DISABLE": DIRECT, "VK_LAYER_PATH": self.folder}
        result = self.run_text(PASSES, "tools/test_it.py", **machine)
        self.assert_counts(result, 1, 0, 1, "SKIPPED the validation of the CLI's Vulkan calls")


class Parts(RunnerCase):
    def run_parts(self, **commands):
        words = [word for part in commands.items() for word in part]
        return self.attempt(sys.executable, "-B", ROOT / "tests/run_parts.py", *words)

    def test_the_counts_of_all_parts_make_one_line(self):
        result = self.run_parts(
            first="echo SKIPPED it; echo 3 passed, 0 failed, 1 skipped",
            second="echo 40 passed, 0 failed, 20 skipped",
        )
        self.assert_counts(result, 43, 0, 21, "SKIPPED it\n")

    def test_later_parts_run_after_any_kind_of_failure(self):
        for command, passed, failed in [
            ("echo 1 passed, 2 failed, 0 skipped; exit 1", 1, 2),
            ("echo 1 passed, 0 failed, 0 skipped; exit 1", 1, 1),
            ("echo 0 passed, 0 failed, 0 skipped", 0, 1),
            ("printf 'half a line'; kill -9 $$", 0, 1),
            ("true", 0, 1),
            ("./no-such-runner", 0, 1),
        ]:
            with self.subTest(command=command):
                result = self.run_parts(bad=command, good="echo 10 passed, 0 failed, 0 skipped")
                self.assert_counts(result, 10 + passed, failed, 0)
