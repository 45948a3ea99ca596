"""Runs the model and field tests once without each feature that the runtime itself can use.

Usage: run_fallbacks.py BUILD
"""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from run_parts import run_part
from support.counts import Counts, finish

FEATURE_LIST = Path(__file__).resolve().parents[1] / "runtime/feature.h"
TESTS = ["streams/model_threads", "streams/model/random_programs_neither", "field_shaders"]


def runtime_features():
    used, heading, _ = FEATURE_LIST.read_text().partition("Needed by shaders")
    features = re.findall(r"X\((\w+)\)", used)
    if not heading or "unifiedMemory" not in features:
        sys.exit(f"{FEATURE_LIST} no longer lists the runtime's features before those of shaders")
    for direct in ["unifiedMemory", "mappedDeviceMemory"]:
        features.remove(direct)  # every run goes both with it and without it
    return [*features, "bufferDeviceAddress"]  # for shaders, but it changes how memory is allocated


def features_of_adapters(build):
    listing = subprocess.check_output([f"{build}/millrace", "devices", "--json"])
    return {name for adapter in json.loads(listing)["devices"] for name in adapter["features"]}


def run_without(build, title, features):
    disabled = ",".join(filter(None, [os.environ.get("MILLRACE_DISABLE"), *features]))
    variables = os.environ | {"MILLRACE_DISABLE": disabled, "MILLRACE_TEST_SEEDS": "1"}
    return run_part(f"Without {title}", shlex.join([f"{build}/millrace-tests", *TESTS]), variables)


if __name__ == "__main__":
    features = runtime_features()
    # Without a feature that no adapter has, a round would only repeat `make test`.
    present = features_of_adapters(sys.argv[1])
    rounds = {name: [name] for name in features if name in present} | {"all of them": features}
    finish(sum((run_without(sys.argv[1], *each) for each in rounds.items()), Counts()))
