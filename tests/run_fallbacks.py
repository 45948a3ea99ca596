"""Runs the model and field tests once without each feature that the runtime itself can use."""

import os
import re
import subprocess
import sys
from pathlib import Path

FEATURE_LIST = Path(__file__).resolve().parents[1] / "runtime/feature.h"
TESTS = ["model_threads", "streams/model/random_programs_neither", "field_shaders"]


def passes_without(build, features):
    print(f"Without {features}: ", end="", flush=True)
    variables = os.environ | {"MILLRACE_DISABLE": features, "MILLRACE_TEST_SEEDS": "1"}
    result = subprocess.run(
        [build / "millrace-tests", *TESTS], env=variables, capture_output=True, check=False
    )
    sys.stdout.buffer.write(result.stdout + (result.stderr if result.returncode else b""))
    return result.returncode == 0


if __name__ == "__main__":
    features = re.findall(r"X\((\w+)\)", FEATURE_LIST.read_text().split("Needed by shaders")[0])
    features.append("bufferDeviceAddress")  # for shaders, but it changes how memory is allocated
    outcomes = [passes_without(Path(sys.argv[1]), each) for each in [*features, ",".join(features)]]
    sys.exit(0 if all(outcomes) else 1)
