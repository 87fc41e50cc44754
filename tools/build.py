"""The development build, in .dev/build."""

from __future__ import annotations

import fcntl
import platform
import re
import subprocess
import sys

from .environment import BUILD, CORES, PREFIX, PYTHON, ROOT, SLANG, STATE, compiler, run

# What Ninja and CMake say when they look for new source files, and when there is nothing to do.
CHATTER = re.compile(r".*Re-checking globbed|ninja: no work|-- |The following files|  [-+]\S+$")


def _settings() -> list[str]:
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
    return [f"-D{name}={value}" for name, value in settings.items()]


def _configure() -> None:
    """Runs CMake if the settings are new. Ninja reruns it for any other change."""
    settings = _settings()
    stamp = BUILD / "settings"
    if stamp.exists() and stamp.read_text() == repr(settings):
        return
    run("cmake", "-S", ROOT, "-B", BUILD, "-GNinja", "--log-level=WARNING", *settings)
    stamp.write_text(repr(settings))


def build(*targets: str) -> None:
    """Brings the targets up to date: by default the library, the command and the Python module.

    Progress goes to standard error, and nothing is printed when there is nothing to do.
    """
    BUILD.mkdir(parents=True, exist_ok=True)
    with (BUILD / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _configure()
        command = ["ninja", f"-j{CORES}", *targets]
        with subprocess.Popen(
            command, cwd=BUILD, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as ninja:
            for line in ninja.stdout or ():
                if not CHATTER.match(line):
                    sys.stderr.write(line)
    if ninja.returncode:
        raise subprocess.CalledProcessError(ninja.returncode, command)
