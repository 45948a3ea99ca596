"""Has the checkout's Makefile build the package, with its extension and the native library."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ.get("MILLRACE_BUILD", "build")
HEADER = (ROOT / "runtime/millrace.h").read_text()
VERSION = re.findall(r"#define MILLRACE_VERSION_\w+ (\d+)", HEADER)


class BuildWithLibrary(build_py):
    def run(self) -> None:
        jobs = len(os.sched_getaffinity(0))
        built, package = Path(BUILD, "python/millrace"), Path(self.build_lib, "millrace")
        options = [f"-j{jobs}", f"BUILD={BUILD}", f"PYTHON_HEADERS={sysconfig.get_path('include')}"]
        subprocess.run(["make", *options, built / "py.typed"], cwd=ROOT, check=True)
        shutil.copytree(ROOT / built, package, ignore=shutil.ignore_patterns("__pycache__"))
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
        options={
            "build": {"build_base": scratch},
            "egg_info": {"egg_base": scratch},
            "bdist_wheel": {"py_limited_api": "cp310"},
        },
    )
