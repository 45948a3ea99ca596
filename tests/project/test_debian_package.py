"""`make deb`. The package is unpacked into a scratch folder, and never installed."""

import re
import shutil
import unittest
from pathlib import Path

from installed import UsersPrograms, files_under, make
from project import ROOT, output_of, scratch_folder


@unittest.skipUnless(shutil.which("dpkg"), "this system has no dpkg")
class DebianPackage(UsersPrograms, unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.package = ROOT / make("deb").split()[-1]
        cls.root = cls.folder / "root"
        output_of("dpkg-deb", "--raw-extract", cls.package, cls.root)
        cls.prefix = cls.root / "usr"
        [cls.libraries] = [path.parent for path in cls.prefix.glob("lib/*/libmillrace.so")]

    def test_it_depends_on_the_package_of_every_library_that_it_loads(self):
        field = output_of("dpkg-deb", "--field", self.package, "Depends")
        depends = {entry.split()[0] for entry in field.split(",")}
        own = {Path(name).name for name in files_under(self.libraries)}
        headers = output_of(
            "objdump", "-p", self.prefix / "bin/millrace", self.libraries / "libmillrace.so"
        )
        loaded = {*re.findall(r"NEEDED\s+(\S+)", headers), "libvulkan.so.1"} - own
        self.assertIn("libuv.so.1", loaded)
        patterns = [f"*/{self.libraries.name}/{name}" for name in loaded]
        lines = output_of("dpkg-query", "--search", *patterns).splitlines()
        self.assertEqual({line.split(":")[0] for line in lines} - depends, set())
        self.assertIn("python3-numpy", depends)
        self.assertNotIn("millrace", depends)

    def test_its_files_belong_to_root_and_only_root_may_write_them(self):
        for line in output_of("dpkg-deb", "--contents", self.package).splitlines():
            self.assertRegex(line, r"^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root ")

    def test_its_checksums_cover_every_file(self):
        checked = output_of("md5sum", "--check", "DEBIAN/md5sums", cwd=self.root, LC_ALL="C")
        names = [name for name in files_under(self.prefix) if not (self.prefix / name).is_symlink()]
        self.assertEqual(sorted(checked.splitlines()), sorted(f"usr/{name}: OK" for name in names))
        self.assertIn("share/man/man1/millrace.1.gz", names)
