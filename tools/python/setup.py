"""Has the checkout's Makefile build the native library, and puts that inside the package."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ.get("MILLRACE_BUILD", "build")
HEADER = (ROOT / "runtime/millrace.h").read_text()
VERSION = re.findall(r"#define MILLRACE_VERSION_\w+ (\d+)", HEADER)
SONAME = f"libmillrace.so.{VERSION[0]}"


class BuildWithLibrary(build_py):
    def run(self) -> None:
        jobs = len(os.sched_getaffinity(0))
        command = ["make", f"-j{jobs}", f"BUILD={BUILD}", f"{BUILD}/{SONAME}"]
        subprocess.run(command, cwd=ROOT, check=True)
        super().run()
        package = Path(self.build_lib, "millrace")
        package.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / BUILD / SONAME, package)
        for bundle in (ROOT / BUILD).glob("millrace-shaderc"):
            shutil.copytree(bundle, package / bundle.name)


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        """Marks the wheel as this platform's."""
        return True


# Elsewhere than in the checkout, where a later build would pick up stale files.
with tempfile.TemporaryDirectory() as scratch:
    setup(
        version=".".join(VERSION),
        distclass=NativeDistribution,
        cmdclass={"build_py": BuildWithLibrary},
        options={"build": {"build_base": scratch}, "egg_info": {"egg_base": scratch}},
    )
