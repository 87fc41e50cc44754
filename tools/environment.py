"""The conda-forge environment that holds the toolchain, and the variables that activate it."""

from __future__ import annotations

import os
import platform
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STATE = ROOT / ".dev"
BUILD = STATE / "build"
PROGRAMS = BUILD / "programs"
# Checkouts may share these folders through links. Resolving them gives all the same compiler flags.
PREFIX = (STATE / "env").resolve()
CACHE = (STATE / "ccache").resolve()
SLANG = (STATE / "slang").resolve()


def compiler(name: str) -> Path:
    """The path of a program of the environment's GCC or binutils."""
    return PREFIX / "bin" / f"{platform.machine()}-conda-linux-gnu-{name}"


def _prepend(name: str, *paths: Path, default: str = "") -> None:
    rest = os.environ.get(name, default)
    os.environ[name] = os.pathsep.join([*map(str, paths), *([rest] if rest else [])])


def activate() -> None:
    """Puts the toolchain and the build tree within reach of every child process."""
    _prepend("PATH", BUILD / "bin", PREFIX / "bin")
    _prepend("PYTHONPATH", BUILD / "python")
    # The Vulkan loader searches these for drivers and layers: the system's stay visible.
    _prepend("XDG_DATA_DIRS", PREFIX / "share", default="/usr/local/share:/usr/share")
    os.environ.update(
        CCACHE_DIR=str(CACHE),
        CCACHE_BASEDIR=str(ROOT),
        CCACHE_NOHASHDIR="1",
        PUMICE_PROGRAMS=str(PROGRAMS),
        PUMICE_SOURCE_DIR=str(ROOT),
    )
    os.environ[f"CARGO_TARGET_{platform.machine().upper()}_UNKNOWN_LINUX_GNU_LINKER"] = str(
        compiler("cc")
    )
