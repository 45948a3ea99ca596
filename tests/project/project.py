"""Where the checkout and its build are, and how the tests of the whole project run commands."""

import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MILLRACE_BUILD", ROOT / "build"))
NO_CACHE = {"MILLRACE_CACHE": "none"}


def attempt(*command, cwd=ROOT, env=None, **variables):
    """Runs a command outside any calling make, whose options arrive in the environment anyway."""
    if env is None:
        env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=env | NO_CACHE | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )


def output_of(*command, **options):
    result = attempt(*command, **options)
    if result.returncode != 0:
        raise AssertionError(f"{command} gave {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


def scratch_folder(add_cleanup):
    folder = tempfile.TemporaryDirectory(prefix="millrace-")
    add_cleanup(folder.cleanup)
    return Path(folder.name)
