"""Checks that the manual's lock order lists exactly the locks that the library declares."""

import re
import unittest

from project import ROOT

DECLARATION = re.compile(r"\b(?:spinlock|monitor|uv_(?:mutex|rwlock)_t) +(\w+(?:, *\w+)*) *[;=\[]")


def declared_locks():
    return sorted(
        (name.strip(), str(path.relative_to(ROOT)))
        for folder in ("runtime", "streams", "kernels")
        for path in (ROOT / folder).rglob("*.[ch]")
        if path.name != "monitor.h"  # It holds the parts of every monitor.
        for names in DECLARATION.findall(path.read_text())
        for name in names.split(",")
    )


class Locks(unittest.TestCase):
    def test_the_lock_order_lists_every_lock_and_no_other(self):
        page = (ROOT / "specs/internals/locks.md").read_text()
        listed = re.findall(r"^\| \d \|[^|]*\| `(\w+)` in `(\S+)` \|", page, re.MULTILINE)
        self.assertIn(("lock", "streams/core/stream.h"), listed)
        self.assertEqual(sorted(listed), declared_locks())
