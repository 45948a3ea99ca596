"""Runs the Python tests in the given folders and files, one process for each file, on all cores."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def passes(file):
    command = [sys.executable, "-B", "-m", "unittest", "discover", "-s", file.parent, "-p"]
    start = time.monotonic()
    result = subprocess.run(
        [*command, file.name], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    output = result.stdout.decode(errors="replace")
    outcome = f"FAILED\n{output}" if result.returncode else output.splitlines()[-1]
    print(f"{time.monotonic() - start:6.2f} s {file}: {outcome}", flush=True)
    return result.returncode == 0


def files_in(path):
    return sorted(path.glob("test_*.py")) if path.is_dir() else [path.resolve(strict=True)]


if __name__ == "__main__":
    files = [file for name in sys.argv[1:] for file in files_in(Path(name))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(passes, files))
    sys.exit(0 if outcomes and all(outcomes) else 1)
