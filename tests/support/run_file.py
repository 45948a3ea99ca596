"""Runs one file of Python tests for run_python.py, and writes each outcome to a report in JSON.

Usage: run_file.py TEST_FILE REPORT
"""

import faulthandler
import json
import os
import sys
import unittest
from pathlib import Path

# It is only there to end a hang. Some tests build the whole project.
TIMEOUT_SECONDS = int(os.environ.get("MILLRACE_TEST_TIMEOUT") or 1200)


class Outcomes(unittest.TestResult):
    """Keeps a list of [verdict, name, details].

    A subtest that fails or is skipped has an entry of its own. Its test then counts as passed only
    if nothing in it failed and another of its subtests passed."""

    def __init__(self):
        super().__init__()
        self.outcomes = []

    def add(self, verdict, test, details=""):
        self.outcomes.append([verdict, test.id(), details])

    def startTest(self, test):
        super().startTest(test)
        faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True, file=sys.__stderr__)
        self.first_outcome = len(self.outcomes)
        self.a_subtest_passed = False

    def stopTest(self, test):
        super().stopTest(test)
        only_subtests_were_skipped = all(
            verdict == "skipped" and name != test.id()
            for verdict, name, _ in self.outcomes[self.first_outcome :]
        )
        if self.a_subtest_passed and only_subtests_were_skipped:
            self.add("passed", test)

    def addSuccess(self, test):
        self.add("passed", test)

    def addSkip(self, test, reason):
        self.add("skipped", test, reason)

    def addFailure(self, test, error):
        super().addFailure(test, error)
        self.add("failed", test, self.failures[-1][1])

    def addError(self, test, error):
        super().addError(test, error)
        self.add("failed", test, self.errors[-1][1])

    def addSubTest(self, test, subtest, error):
        if error:
            self.addError(subtest, error)
        else:
            self.a_subtest_passed = True

    def addExpectedFailure(self, test, error):
        self.add("skipped", test, "it is expected to fail")

    def addUnexpectedSuccess(self, test):
        self.add("failed", test, "it passed, but is marked as expected to fail\n")


if __name__ == "__main__":
    file, report = map(Path, sys.argv[1:])
    del sys.path[0]  # the tests see their own folder, as under `python3 -m unittest discover`
    result = Outcomes()
    unittest.defaultTestLoader.discover(str(file.parent), file.name).run(result)
    report.write_text(json.dumps(result.outcomes))
