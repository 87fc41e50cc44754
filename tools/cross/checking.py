"""./dev check: compiles sources for another system, without building their dependencies."""

from __future__ import annotations

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..environment import CORES, ROOT
from ..targets import WINDOWS, split_option
from . import macos
from .dependencies import install_toolchain

WARNINGS = ("-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror")


def _compiles_for_windows(source: Path) -> bool:
    options = ["-std=c++20", *WARNINGS, "-DPUMICE_BUILDING_LIBRARY", "-Iinclude", "-Isrc"]
    command = [str(WINDOWS.tool("c++")), *options, "-S", str(source), "-o", os.devnull]
    return subprocess.run(command, cwd=ROOT).returncode == 0


def _check_windows() -> int:
    """Compiles the platform layer, which needs no library but the system's."""
    install_toolchain(WINDOWS, with_rust=False)
    sources = [*ROOT.glob("src/platform/*.cpp"), *ROOT.glob("src/platform/windows/**/*.cpp")]
    with ThreadPoolExecutor(CORES) as pool:
        failures = list(pool.map(_compiles_for_windows, sources)).count(False)
    print(f"windows: {len(sources) - failures} of {len(sources)} sources compile")
    return 1 if failures else 0


def check(*arguments: str) -> int:
    """Runs the check for the system that --target names, and returns the exit status."""
    name, paths = split_option("--target", arguments)
    if name == "macos":
        return macos.check(*paths)
    if name == "windows" and not paths:
        return _check_windows()
    raise SystemExit("usage: ./dev check --target windows | --target macos [FILE...]")
