"""Makes a wheel of the built Python package that holds every library it needs but the system's own.

Usage: make_wheel.py BUILD [SHADERC_PREFIX]
"""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1] / "python"
PYTHON_TAG = "cp310-abi3"
# The C and C++ runtimes. A process has only one of each, and it must suit the GPU's driver too.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|ld64|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so")
# For each N, the newest version of the C++ library that manylinux_2_N promises: GLIBCXX_3.4.x.
NEWEST_GLIBCXX = {17: 19, 24: 22, 27: 24, 31: 28, 34: 29, 35: 30, 39: 33}
# What is bundled or compiled in, and the Debian package that has its licence.
THIRD_PARTIES = {
    "libuv": "libuv1-dev",
    "libmd": "libmd-dev",
    "shaderc": "libshaderc-dev",
    "glslang": "glslang-dev",
    "spirv-tools": "spirv-tools",
    "spirv-headers": "spirv-headers",
    "vulkan-headers": "libvulkan-dev",
    "renderdoc": "librenderdoc-dev",
}


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Hides the loader's variables, so that ldd names the libraries that the build linked."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("LD_")}
    variables["LC_ALL"] = "C"
    result = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def libraries_to_bundle(library: Path) -> dict[str, Path]:
    """Returns the library and all that it loads, by the names under which they are asked for."""
    found = {library.name: library}
    for name, path in re.findall(r"^\s*(\S+) => (.*?)(?: \(0x\w+\))?$", run("ldd", library), re.M):
        if path == "not found":
            sys.exit(f"{library} needs {name}, which is not installed.")
        if not SYSTEM_LIBRARY.match(name):
            found[name] = Path(path)
    return found


def bundle(package: Path, libraries: dict[str, Path]) -> None:
    """Copies the libraries into the package, under names that no other copy has.

    The loader gives a process one library of each name, whoever asks for it and from wherever.
    """
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in libraries.values()))
    renamed = {name: name.replace(".so", f"-{digest.hexdigest()[:8]}.so") for name in libraries}
    for name, path in libraries.items():
        shutil.copyfile(path, package / renamed[name])
    replacements = [word for pair in renamed.items() for word in ("--replace-needed", *pair)]
    for file in package.glob("*.so*"):
        run("strip", "--strip-unneeded", file)
        if file.name in renamed.values():
            run("patchelf", "--set-soname", file.name, file)
        run("patchelf", *replacements, file)
        # LD_LIBRARY_PATH comes before DT_RUNPATH, but after the DT_RPATH that this makes.
        run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", file)


def platform_tag(package: Path) -> str:
    """Names the oldest manylinux that has every version of a symbol that the package asks for."""
    listing = run("objdump", "--private-headers", *package.glob("*.so*"))
    wanted = "\n".join(re.findall(r"^ +0x\w+ 0x\w+ \d+ (\S+)$", listing, re.M))
    glibc = [int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", wanted)]
    if "GLIBC_ABI_DT_RELR" in wanted:
        glibc.append(36)
    glibcxx = max(map(int, re.findall(r"GLIBCXX_3\.4\.(\d+)", wanted)), default=0)
    suitable = [minor for minor, newest in NEWEST_GLIBCXX.items() if newest >= glibcxx]
    if not glibc or not suitable:
        return f"linux_{platform.machine()}"
    return f"manylinux_2_{max(*glibc, suitable[0])}_{platform.machine()}"


def licence_files(name: str, shaderc_prefix: str) -> list[Path]:
    """Looks where conda, Debian and other distributions keep licences, in that order."""
    records = Path(shaderc_prefix, "conda-meta").glob(f"{name}-[0-9]*.json")
    unpacked = [json.loads(record.read_text())["extracted_package_dir"] for record in records]
    for folder, pattern in [
        *((folder, "info/licenses/**/*") for folder in unpacked),
        ("/usr/share/doc", f"{THIRD_PARTIES[name]}/copyright"),
        ("/usr/share/licenses", f"*{name}*/*"),
    ]:
        if files := sorted(path for path in Path(folder).glob(pattern) if path.is_file()):
            return files
    return []


def write_licences(folder: Path, shaderc_prefix: str) -> None:
    folder.mkdir(exist_ok=True)
    for name in THIRD_PARTIES:
        texts = [path.read_bytes() for path in licence_files(name, shaderc_prefix)]
        if not texts:
            print(f"The wheel lacks the licence of {name}: none is installed.", file=sys.stderr)
            continue
        # Debian's files only refer to the longer licences.
        common = set(re.findall(rb"/usr/share/common-licenses/[\w.-]*\w", b" ".join(texts)))
        paths = [Path(os.fsdecode(path)) for path in sorted(common)]
        texts += [path.read_bytes() for path in paths if path.is_file()]
        (folder / f"{name}.txt").write_bytes(b"\n\n".join(texts))


def write_metadata(folder: Path, tag: str) -> Path:
    """Has setuptools describe the project as it does for pip. Returns the .dist-info folder."""
    hook = "import setuptools.build_meta as b, sys; b.prepare_metadata_for_build_wheel(sys.argv[1])"
    run(sys.executable, "-B", "-c", hook, folder, cwd=PROJECT)
    (metadata,) = folder.glob("*.dist-info")
    for leftover in folder.glob("*.egg-info"):
        shutil.rmtree(leftover)
    (metadata / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: millrace\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    return metadata


def main(build: Path, shaderc_prefix: str = "") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        built, package = build / "python/millrace", Path(scratch, "millrace")
        (library,) = built.glob("libmillrace.so.*")
        shutil.copytree(built, package, ignore=shutil.ignore_patterns("__pycache__", library.name))
        bundle(package, libraries_to_bundle(library.resolve()))
        metadata = write_metadata(Path(scratch), f"{PYTHON_TAG}-{platform_tag(package)}")
        write_licences(metadata / "licenses", shaderc_prefix)
        for earlier in build.glob("millrace-*.whl"):
            earlier.unlink()
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", build, scratch)
    print("The wheel is", *build.glob("millrace-*.whl"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
