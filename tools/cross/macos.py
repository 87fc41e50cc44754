"""./dev check --target macos: compiles pumice's C++ for Apple's Arm processors, with zig's Clang.

zig has macOS's C headers and libc++, so it needs no SDK. pumice's dependencies are not built for
macOS, so nothing is linked or run: their headers are those of the native toolchain.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..build import build
from ..environment import BUILD, CORES, CROSS, PREFIX, PYTHON, ROOT, SLANG, locked, output, run
from ..targets import NATIVE

ZIG_VERSION = "0.17.1"
ZIG_FOLDER = CROSS / "zig"
TREE = BUILD.with_name("build-macos")
FOLDERS = ("src", "cli", "python/src")
OTHER_SYSTEMS = ("src/platform/linux", "src/platform/windows")

COMPILER = [
    *(str(ZIG_FOLDER / "ziglang/zig"), "c++", "-target", "aarch64-macos.14.0", "-std=c++20"),
    *("-O0", "-g0", "-fno-sanitize=undefined"),
    *("-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror"),
    # With these, the iterators of arrays and string views are not pointers, as under MSVC.
    "-D_LIBCPP_ABI_USE_WRAP_ITER_IN_STD_ARRAY",
    "-D_LIBCPP_ABI_USE_WRAP_ITER_IN_STD_STRING_VIEW",
]


def _install_zig() -> None:
    with locked(CROSS / "zig.lock"):
        if not (ZIG_FOLDER / f"ziglang-{ZIG_VERSION}.dist-info").exists():
            print(f"Installing zig in {ZIG_FOLDER}", file=sys.stderr)
            options = ["-qq", "--upgrade", f"--target={ZIG_FOLDER}"]
            run(PYTHON, "-m", "pip", "install", *options, f"ziglang=={ZIG_VERSION}")


def _sources(*paths: str) -> list[Path]:
    """The sources of a build for macOS that are at or under these paths."""
    chosen = [Path(path).resolve() for path in paths] or [ROOT]
    return [
        source.relative_to(ROOT)
        for folder in FOLDERS
        for source in sorted((ROOT / folder).rglob("*.cpp"))
        if any(map(source.is_relative_to, chosen))
        and not any(source.is_relative_to(ROOT / other) for other in OTHER_SYSTEMS)
    ]


def _precompile_headers() -> Path:
    header = TREE / "common_headers.hpp"
    names = (ROOT / "cmake/common_headers.txt").read_text().split()
    text = "".join(f"#include {name}\n" for name in names)
    if not header.exists() or header.read_text() != text:  # Clang checks its modification time.
        header.write_text(text)
    result = header.with_suffix(".pch")
    run(*COMPILER, "-fpch-instantiate-templates", "-x", "c++-header", header, "-o", result)
    return result


def _include_options() -> list[str]:
    own = [ROOT / "include", ROOT / "src", ROOT / "python/src", BUILD / "generated"]
    packages = NATIVE.site_packages
    others = [
        *(header.parent for header in SLANG.glob("*/include/slang.h")),
        *(PREFIX / "include/python3.12", packages / "nanobind/include"),
        *(packages / "numpy/_core/include", PREFIX / "include"),
        # NumPy was configured for Linux, and asks for <endian.h>.
        ZIG_FOLDER / "ziglang/lib/libc/include/any-darwin-any/machine",
    ]
    return [*(f"-I{it}" for it in own), *(f"-idirafter{it}" for it in others)]


def _undefined(objects: list[Path], namespace: str) -> list[str]:
    """The functions of a namespace that the objects use, and that none of them defines."""
    nm = PREFIX / f"lib/rustlib/{NATIVE.rust_triple}/bin/llvm-nm"
    listing = output(nm, "--demangle", "--extern-only", *objects)
    symbols = re.findall(rf"^[\w ]{{16}} (\w) ({namespace}::.*)", listing, re.MULTILINE)
    defined = {name for kind, name in symbols if kind != "U"}
    return sorted({name for _, name in symbols} - defined)


def check(*paths: str) -> int:
    """Compiles the files and folders, or else all sources, and returns the exit status."""
    if not (sources := _sources(*paths)):
        raise SystemExit(f"dev: there is no source for macOS in {', '.join(paths)}")
    build("pumice_generated")
    _install_zig()
    # zig keeps the objects, and compiles a source again only if something that it reads changes.
    os.environ["ZIG_GLOBAL_CACHE_DIR"] = os.environ["ZIG_LOCAL_CACHE_DIR"] = str(TREE / "cache")
    includes = _include_options()
    objects = {source: TREE / source.with_suffix(".o") for source in sources}

    def compiles(source: Path) -> bool:
        # As in CMake's build, only the library has precompiled headers.
        options = ["-include-pch", str(precompiled), "-DPUMICE_VERSION_NUMBER=0"]
        if source.parts[0] != "src":
            options = ["-DPy_LIMITED_API=0x030C0000", '-DPUMICE_VERSION=""']
        objects[source].parent.mkdir(parents=True, exist_ok=True)
        command = [*COMPILER, *includes, *options, "-c", str(source), "-o", str(objects[source])]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        print(result.stderr, end="", flush=True)
        return result.returncode == 0

    with locked(TREE / "lock"):
        precompiled = _precompile_headers()
        with ThreadPoolExecutor(CORES) as pool:
            failures = list(pool.map(compiles, sources)).count(False)
        if failures:
            print(f"macos: {failures} of {len(sources)} sources do not compile")
            return 1
        # A definition that says size_t for a declaration's uint64_t is another function on macOS.
        missing = []
        for namespace, folder in (("pumice::platform", ROOT / "src/platform"), ("pumice", ROOT)):
            if objects.keys() >= set(_sources(str(folder))):
                missing = _undefined(list(objects.values()), namespace)
    # CMake writes the source of this one.
    missing = [name for name in missing if not name.startswith("pumice::embedded")]
    for name in missing:
        print(f"macos: nothing defines {name}")
    print(f"macos: {len(sources)} sources compile")
    return 1 if missing else 0
