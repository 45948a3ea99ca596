"""Has one GPU's compiler compile the built-in kernels, and fails if any spills its registers.

Mesa's drm-shim stands in for the kernel's driver, so the compiler and the limits are the real ones,
but nothing runs. Each built-in kernel counts as one test. It passes if it was compiled, and the
driver reports no spill for any of its pipelines.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "tests"))

from support.counts import Counts, finish  # noqa: E402

FAMILIES = [
    *("gemm", "evaluate", "fft", "solve", "gemv", "rows", "reduce", "sort", "scan", "index"),
    *("elementwise", "map", "assign", "transpose"),
]
# A family does nothing for a dtype that it does not take.
DTYPES = ["f32", "f64", "f16", "bf16", "i32", "u32", "u8", "i64", "c64", "c128"]
GENERATED_KERNELS = ["map", "evaluate"]
# The kernel of a formula is labelled by its first output, which has this name in the whole sweep.
FIRST_OUTPUT = "s"

NEEDS_HOPPER = {"gemm_turn": "only Hopper's products use it"}
NEEDS_MATRICES = dict.fromkeys(
    ["gemm_fragments", "gemm_pad"], "the chip has no square cooperative matrices"
)
NEEDS_ROUNDING = {"rows_native": "the chip cannot round to f16 as NumPy does"}


@dataclass
class Chip:
    driver: str
    variables: dict
    # The statistics that must be reported, and be 0.
    spills: list
    # What is preloaded: a library of Debian's, or else one that drivers.mk builds.
    shims: list
    # The kernels that no call can reach on this chip, each with the reason.
    unreached: dict = field(default_factory=lambda: NEEDS_HOPPER | NEEDS_MATRICES)
    # The kernels whose spills no choice of sizes prevents, each with the reason.
    excused: dict = field(default_factory=dict)
    is_arm: bool = False


def amd(name, **more):
    # A scalar register that is spilled goes to a lane of a vector register, and not to memory.
    spills = ["Spilled VGPRs", "Scratch size"]
    return Chip("radeon", {"AMDGPU_GPU_ID": name}, spills, ["amdgpu_noop_drm_shim"], **more)


def intel(name):
    spills = ["Spill Count", "Fill Count", "Scratch Memory Size"]
    return Chip("intel", {"INTEL_STUB_GPU_PLATFORM": name}, spills, ["intel_noop_drm_shim"])


CHIPS = {
    "navi31": amd("navi31", unreached=NEEDS_HOPPER),
    "navi21": amd("navi21"),
    "renoir": amd("renoir"),
    "polaris10": amd("polaris10", unreached=NEEDS_HOPPER | NEEDS_MATRICES | NEEDS_ROUNDING),
    "tgl": intel("tgl"),
    "dg2": intel("dg2"),
    "adreno660": Chip(
        "freedreno",
        {"FD_GPU_ID": "660"},
        ["STP Count", "LDP Count"],  # stores to private memory, and loads from it
        ["freedreno_noop_drm_shim"],
        is_arm=True,
    ),
    "pi4": Chip(
        "broadcom",
        {},
        ["Spill Size"],
        ["v3d_multisync", "v3d_noop_drm_shim"],
        excused=dict.fromkeys(
            [
                *("sort_count", "sort_scatter", "sort_scatter_narrow"),
                *("map", "evaluate", "assign_tiles", "gemv", "gemv_finish"),
                *("gemm_registers", "gemm_thin", "gemm_small", "gemm_finish"),
            ],
            "the compiler keeps its arrays in memory",
        ),
        is_arm=True,
    ),
}


def sweep_command(folder, chip):
    """Returns the command that runs the sweep with the libraries of the unpacked Mesa."""
    architecture, machine = ("arm64", "aarch64") if chip.is_arm else ("amd64", "x86_64")
    root = folder / f"mesa-{architecture}"
    libraries = root / f"usr/lib/{machine}-linux-gnu"
    shims = [
        packaged if (packaged := libraries / f"lib{name}.so").exists() else folder / packaged.name
        for name in chip.shims
    ]
    variables = chip.variables | {
        "VK_DRIVER_FILES": next(root.glob(f"usr/share/vulkan/icd.d/{chip.driver}_icd*.json")),
        "VK_LOADER_LAYERS_DISABLE": "~all~",
        "MESA_SHADER_CACHE_DIR": folder / "cache",
        "MILLRACE_CACHE": "none",
        "MILLRACE_DEVICE": "0",
    }
    return [
        "env",
        *(f"{name}={value}" for name, value in variables.items()),
        *(["qemu-aarch64"] if chip.is_arm else []),
        next(libraries.glob("ld-linux-*")),
        *("--library-path", libraries, "--preload", ":".join(map(str, shims))),
        folder / f"sweep-{architecture}",
    ]


class Findings:
    def __init__(self, chip):
        self.chip = chip
        self.pipelines = defaultdict(int)  # by kernel
        self.faults = defaultdict(list)  # by kernel, or by the part of the sweep
        self.spilling = defaultdict(int)  # pipelines, by kernel
        self.lacking = {}  # the feature, by dtype

    def add_pipeline(self, case, label, constants, *fields):
        kernel = label.split()[0]
        kernel = "evaluate" if kernel == FIRST_OUTPUT else kernel
        self.pipelines[kernel] += 1
        statistics = dict(each.rsplit("=", 1) for each in fields)
        found = [
            f"{name}: {statistics.get(name, 'not reported')}"
            for name in self.chip.spills
            if statistics.get(name) != "0"
        ]
        if found:
            self.spilling[kernel] += 1
        if found and not (kernel in self.chip.excused and statistics):
            which = case or f"constants {constants}"
            self.faults[kernel].append(f"{label} with {which}: {', '.join(found)}")

    def add_run(self, family, dtype, run):
        lines, case = run.stdout.splitlines(), None
        for kind, *fields in (line.split("\t") for line in lines):
            if kind == "pipeline":
                self.add_pipeline(case, *fields)
            elif kind == "case":
                case = fields[0]
            elif kind == "lacks":
                self.lacking[dtype] = fields[0]
            elif kind == "refused":
                self.faults[f"the calls of {family} on {dtype}"].append(fields[0])
        if run.returncode != 0 or lines[-1:] != ["done"]:
            self.faults[f"the calls of {family} on {dtype}"].append(
                f"the sweep ended with status {run.returncode}: {run.stderr.strip()}"
            )

    def check_coverage(self, kernels):
        for kernel in kernels:
            if kernel not in self.pipelines and kernel not in self.chip.unreached:
                self.faults[kernel].append("no call of the sweep compiled it")
            if kernel in self.pipelines and kernel in self.chip.unreached:
                self.faults[kernel].append("it was compiled, but is listed as unreached")

    def report(self, name):
        skips = self.chip.unreached | {
            dtype: f"the chip lacks {feature}" for dtype, feature in self.lacking.items()
        }
        for kernel in sorted(self.chip.excused.keys() & self.spilling.keys()):
            share = f"{self.spilling[kernel]} of {self.pipelines[kernel]} pipelines spill"
            skips[kernel] = f"{share}: {self.chip.excused[kernel]}"
        for what, reason in skips.items():
            print(f"SKIPPED {name}/{what}: {reason}")
        for what, faults in self.faults.items():
            print(f"FAILED {name}/{what}:", *faults, sep="\n    ")
        spilling, total = sum(self.spilling.values()), sum(self.pipelines.values())
        print(f"{name}: {spilling} of {total} pipelines spill")
        passed = self.pipelines.keys() - self.faults.keys() - skips.keys()
        return Counts(len(passed), len(self.faults), len(skips))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where drivers.mk put the drivers and the sweep")
    parser.add_argument("chip", choices=CHIPS)
    parser.add_argument("--stride", default="1", help="as sweep.c explains")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    options = parser.parse_args()
    chip = CHIPS[options.chip]
    command = [*sweep_command(options.folder.resolve(), chip), options.stride]
    parts = list(product(options.families, options.dtypes))

    def sweep(part):
        return subprocess.run([*command, *part], capture_output=True, text=True, check=False)

    findings = Findings(chip)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for part, run in zip(parts, pool.map(sweep, parts), strict=True):
            findings.add_run(*part, run)
    # Every kernel has a variant for one of these dtypes.
    if set(options.families) == set(FAMILIES) and {"f32", "f16", "c64"} <= set(options.dtypes):
        compiled_ahead = [path.stem for path in ROOT.glob("kernels/**/*.comp")]
        findings.check_coverage(GENERATED_KERNELS + compiled_ahead)
    finish(findings.report(options.chip))


if __name__ == "__main__":
    main()
