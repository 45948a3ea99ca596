"""From a git URL to `make dist`, and from that archive, without git, to an installed Millrace."""

import os
import shutil
import tarfile
import unittest

from installed import PYTHON_FOLDER, UsersPrograms
from project import ROOT, attempt, output_of, scratch_folder

COMMIT_TIME = 1_700_000_000


def publish(repository):
    """Commits the checkout as it is now, changes included, to a new repository."""
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".git", "build", "*_cache"))
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_COMMITTER_DATE": f"{COMMIT_TIME} +0000"}
    for words in [["init"], ["add", "."], ["commit", "--message=Release"]]:
        output_of(*git, *words, **isolated)
    return repository.as_uri()


class SourceArchive(UsersPrograms, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.url = publish(cls.folder / "published")
        output_of("git", "clone", cls.url, "clone", cwd=cls.folder)
        cls.archive = cls.make_dist(cls.folder / "clone")
        output_of("tar", "-xf", cls.archive, cwd=cls.folder)
        cls.source = cls.folder / cls.archive.name.removesuffix(".tar.gz")
        cls.prefix = cls.folder / "prefix"
        cls.libraries = cls.prefix / "lib"
        # Unoptimized for speed, and with the system's shaderc, whatever the checkout's build has.
        options = ["CFLAGS=-O0", "BUILD=build", "SHADERC_PREFIX=", "GLSLC=glslc"]
        options += [f"-j{len(os.sched_getaffinity(0))}", f"DESTDIR={cls.folder}", "PREFIX=/prefix"]
        options += [f"PYTHONDIR=/prefix/{PYTHON_FOLDER}"]
        output_of("make", "install", *options, cwd=cls.source)

    @staticmethod
    def make_dist(checkout):
        return checkout / output_of("make", "dist", "BUILD=build", cwd=checkout).split()[-1]

    def test_the_archive_depends_on_the_commit_alone(self):
        settings = ["-c", "tar.umask=077", "-c", "core.eol=crlf"]
        output_of("git", "clone", *settings, self.url, "other", cwd=self.folder)
        (self.folder / "other/README.md").write_text("not committed")
        (self.folder / "other/stray.c").touch()
        again = self.make_dist(self.folder / "other")
        self.assertTrue(again.read_bytes() == self.archive.read_bytes())
        with tarfile.open(again) as archive:
            self.assertEqual({member.mtime for member in archive}, {COMMIT_TIME})

    def test_the_archive_has_no_git_and_says_that_dist_needs_it(self):
        self.assertFalse((self.source / ".git").exists())
        result = attempt("make", "dist", cwd=self.source)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("needs a git checkout", result.stderr)
