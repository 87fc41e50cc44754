"""The development build, in .dev/build, and the sanitizers' builds beside it."""

from __future__ import annotations

import fcntl
import platform
import re
import subprocess
import sys
from pathlib import Path

from .environment import BUILD, CLANG, CORES, PREFIX, PYTHON, ROOT, SLANG, STATE, compiler, run

# What Ninja and CMake say when they look for new source files, and when there is nothing to do.
CHATTER = re.compile(r".*Re-checking globbed|ninja: no work|-- |The following files|  [-+]\S+$")


def folder(sanitizer: str | None) -> Path:
    """Where a build is."""
    return STATE / f"build-{sanitizer}" if sanitizer else BUILD


def _settings(sanitizer: str | None) -> list[str]:
    # Rust's copy of LLD links several times faster than the default linker.
    lld = PREFIX / f"lib/rustlib/{platform.machine()}-unknown-linux-gnu/bin/gcc-ld"
    link = f"-B{lld} -fuse-ld=lld"
    settings = {
        "CMAKE_BUILD_RPATH": PREFIX / "lib",
        "CMAKE_C_COMPILER": compiler("cc"),
        "CMAKE_CXX_COMPILER": compiler("c++"),
        "CMAKE_CXX_COMPILER_LAUNCHER": PREFIX / "bin/ccache",
        "CMAKE_CXX_FLAGS": "",
        "CMAKE_EXE_LINKER_FLAGS": link,
        "CMAKE_MODULE_LINKER_FLAGS": link,
        "CMAKE_SHARED_LINKER_FLAGS": link,
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_LINK_DEPENDS_NO_SHARED": "ON",
        "CMAKE_PREFIX_PATH": PREFIX,
        "PUMICE_CARGO_DIR": STATE / "cargo",
        "PUMICE_DEVELOP": "ON",
        "PUMICE_OLD_LIBSTDCXX": "ON",
        "PUMICE_PYTHON": "ON",
        "PUMICE_SLANG_CACHE": SLANG,
        "Python_EXECUTABLE": PYTHON,
    }
    if sanitizer:
        settings |= {
            "CMAKE_BUILD_TYPE": "None",
            "CMAKE_CXX_COMPILER": CLANG[0],
            "CMAKE_CXX_FLAGS": " ".join(CLANG[1:]),
            "PUMICE_CLI": "OFF",
            "PUMICE_OLD_LIBSTDCXX": "OFF",
            "PUMICE_PYTHON": "OFF",
            "PUMICE_RUN_CARGO": "OFF",
            "PUMICE_SANITIZE": sanitizer,
        }
    return [f"-D{name}={value}" for name, value in settings.items()]


def _configure(sanitizer: str | None) -> None:
    """Runs CMake if the settings are new. Ninja reruns it for any other change."""
    settings, tree = _settings(sanitizer), folder(sanitizer)
    stamp = tree / "settings"
    if stamp.exists() and stamp.read_text() == repr(settings):
        return
    run("cmake", "-S", ROOT, "-B", tree, "-GNinja", "--log-level=WARNING", *settings)
    stamp.write_text(repr(settings))


def build(*targets: str, sanitizer: str | None = None) -> None:
    """Brings the targets up to date: by default the library, the command and the Python module.

    Progress goes to standard error, and nothing is printed when there is nothing to do.
    """
    if sanitizer:
        build("pumice_cargo")
    tree = folder(sanitizer)
    tree.mkdir(parents=True, exist_ok=True)
    with (tree / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _configure(sanitizer)
        command = ["ninja", f"-j{CORES}", *targets]
        with subprocess.Popen(
            command, cwd=tree, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as ninja:
            for line in ninja.stdout or ():
                if not CHATTER.match(line):
                    sys.stderr.write(line)
    if ninja.returncode:
        raise subprocess.CalledProcessError(ninja.returncode, command)
