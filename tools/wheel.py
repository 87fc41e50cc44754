"""./dev wheel: packs the development build, and the libraries that it needs, as one wheel.

Unlike the rest of tools/, this runs on the environment's Python.
"""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
import sys
import tempfile
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

from .environment import BUILD, LICENSES, PREFIX, ROOT, compiler, output, run

TAG = f"cp312-abi3-manylinux_2_35_{platform.machine()}"
# The system libraries, and their newest symbol versions, that this tag lets a binary use.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|util))\.so\.\d")
NEWEST_VERSIONS = {"GLIBC": (2, 35), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0)}

# The environment's packages whose code is compiled into the wheel's binaries. The wheel must hold
# their licences, and those of the packages whose shared libraries it holds.
INCLUDED_PACKAGES = (
    "cli11",
    "dlpack",
    "glfw",
    "libvulkan-headers",
    "nanobind",
    "nlohmann_json",
    "numpy",
    "rust",
    "spirv-headers",
    "vulkan-memory-allocator",
)
# The packages that Slang's library has built in, whose licences the wheel must hold too.
PACKAGES_IN_SLANG = ("cmark-gfm", "fast_float", "lz4-c", "miniz", "unordered_dense")


def _bundle(binary: Path, libraries: Path) -> None:
    """Makes a binary use copies of its dependencies, which are put in `libraries`.

    The copies get new names, since a Vulkan driver may load its own SPIRV-Tools into the process.
    """
    for name in output("patchelf", "--print-needed", binary).split():
        if SYSTEM_LIBRARY.fullmatch(name) or (libraries / name).exists():
            continue
        copy = libraries / name.replace(".so", "-pumice.so")
        if not copy.exists():
            shutil.copy(PREFIX / "lib" / name, copy)
            run("patchelf", "--set-soname", copy.name, copy)
            _bundle(copy, libraries)
        run("patchelf", "--replace-needed", name, copy.name, binary)
    route = os.path.relpath(libraries, binary.parent)
    run("patchelf", "--set-rpath", f"$ORIGIN/{route}", binary)


def _packages_of(libraries: Path) -> set[str]:
    """The environment's packages that the copies in `libraries` come from."""
    files = {f"lib/{path.name.replace('-pumice.so', '.so')}" for path in libraries.iterdir()}
    records = [json.loads(path.read_text()) for path in (PREFIX / "conda-meta").glob("*.json")]
    return {record["name"] for record in records if files.intersection(record["files"])}


def _check_versions(binary: Path) -> None:
    """Exits if a binary needs a newer C or C++ runtime than the wheel's tag allows."""
    symbols = output(compiler("nm"), "--dynamic", "--undefined-only", binary)
    for symbol, library, version in re.findall(r"(\S+)@([A-Z]+)_([\d.]+)$", symbols, re.MULTILINE):
        newest = NEWEST_VERSIONS.get(library)  # The other libraries are in the wheel.
        if newest and tuple(map(int, version.split("."))) > newest:
            sys.exit(
                f"dev: {binary.name} needs {symbol} of {library} {version}, too new for {TAG}.\n"
                "Avoid it, or supply it in cmake/old_libstdcxx.cpp."
            )


def _copy_crate_licenses(folder: Path) -> None:
    """Copies the licence files of the Rust crates, and lists the terms of each."""
    host = f"--filter-platform={platform.machine()}-unknown-linux-gnu"
    metadata = output("cargo", "metadata", "--quiet", "--format-version=1", host, cwd=ROOT / "rust")
    listing = []
    for crate in json.loads(metadata)["packages"]:
        if crate["source"]:
            name = f"{crate['name']}-{crate['version']}"
            listing.append(f"{name}: {crate['license']}\n")
            (folder / name).mkdir(parents=True)
            for path in Path(crate["manifest_path"]).parent.iterdir():
                if path.is_file() and re.search("licen[cs]e|copying|notice", path.name.lower()):
                    shutil.copy(path, folder / name)
            if not any((folder / name).iterdir()):
                if "Apache-2.0" not in crate["license"] or " AND " in crate["license"]:
                    sys.exit(f"dev: the crate {name} has no licence file to put in the wheel.")
                shutil.copy(LICENSES / "spirv-tools/LICENSE", folder / name)  # The standard text.
    (folder / "README.txt").write_text("".join(listing))


def _stage(stage: Path) -> None:
    """Lays out the files of the wheel."""
    output("cmake", "--install", BUILD, "--component=wheel", "--strip", f"--prefix={stage}")
    package = stage / "pumice"
    libraries = package / "lib"
    shutil.copy(PREFIX / "lib/libglfw.so.3", libraries)  # Opened by name, on first use.
    for binary in [*libraries.glob("*.so*"), *package.glob("*.so"), *package.glob("bin/*")]:
        _bundle(binary, libraries)
    for binary in [*package.rglob("*.so*"), *package.glob("bin/*")]:
        _check_versions(binary)

    for name in {*INCLUDED_PACKAGES, *PACKAGES_IN_SLANG, *_packages_of(libraries)}:
        shutil.copytree(LICENSES / name, package / "licenses" / name)
    _copy_crate_licenses(package / "licenses/crates")

    info = stage / prepare_metadata_for_build_wheel(str(stage))
    header = f"Wheel-Version: 1.0\nGenerator: pumice\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    (info / "WHEEL").write_text(header)


def main() -> None:
    """Makes the wheel, unless it is newer than all that goes into it, and prints its path."""
    dist = ROOT / "dist"
    inputs = [ROOT / name for name in ("LICENSE", "pyproject.toml", __file__)]
    for pattern in ("lib/libpumice*", "bin/*", "python/pumice/*", "cmake_install.cmake"):
        inputs += BUILD.glob(pattern)
    inputs += [*ROOT.glob("python/pumice/**/*.py"), *ROOT.glob("cmake/*")]
    newest = max(path.stat().st_mtime for path in inputs if path.is_file())
    for wheel in dist.glob("pumice-*.whl"):
        if wheel.stat().st_mtime < newest:
            wheel.unlink()
    if not any(dist.glob("pumice-*.whl")):
        dist.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=dist) as work:
            stage = Path(work, "stage")
            _stage(stage)
            output(sys.executable, "-m", "wheel", "pack", f"--dest-dir={work}", stage)
            for wheel in Path(work).glob("*.whl"):
                wheel.rename(dist / wheel.name)
    print(*dist.glob("pumice-*.whl"))


if __name__ == "__main__":
    main()
