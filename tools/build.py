"""The development build, in .dev/build, and beside it those for sanitizers and other targets."""

from __future__ import annotations

import platform
import re
import subprocess
import sys
from pathlib import Path

from .cross.dependencies import compiler_settings, prepare_target
from .environment import CLANG, CORES, PREFIX, PYTHON, ROOT, STATE, locked, output, run
from .targets import NATIVE, Target

# What Ninja and CMake say when they look for new source files, and when there is nothing to do.
CHATTER = re.compile(r".*Re-checking globbed|ninja: no work|-- |The following files|  [-+]\S+$")


def folder(sanitizer: str | None, target: Target = NATIVE) -> Path:
    """Where a build is."""
    return STATE / f"build-{sanitizer}" if sanitizer else target.build


def _cross_settings(target: Target) -> dict[str, object]:
    prefixes = f"{target.from_source};{target.libraries}"
    python = target.environment
    settings = compiler_settings(target) | {
        "CARGO": target.toolchain / "bin/cargo",
        "CMAKE_FIND_ROOT_PATH": f"{prefixes};{python}",
        **{
            f"CMAKE_FIND_ROOT_PATH_MODE_{kind}": "ONLY"
            for kind in ("INCLUDE", "LIBRARY", "PACKAGE")
        },
        "CMAKE_FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
        "CMAKE_PREFIX_PATH": prefixes,
        "PUMICE_CARGO_DIR": target.build / "cargo",
        "PUMICE_RUST_BUILD_STD": "ON",
        "PUMICE_RUST_TARGET": target.rust_triple,
        "Python_INCLUDE_DIR": python / "include/python3.12",
        "Python_NumPy_INCLUDE_DIR": target.site_packages / "numpy/_core/include",
    }
    if target.is_windows:
        settings |= {
            "PUMICE_OLD_LIBSTDCXX": "OFF",
            "Python_INCLUDE_DIR": python / "include",
            "Python_LIBRARY": python / "libs/python312.lib",
            "Python_SABI_LIBRARY": python / "libs/python3.lib",
        }
    return settings


def _settings(sanitizer: str | None, target: Target) -> list[str]:
    # Rust's copy of LLD links several times faster than the default linker.
    lld = PREFIX / f"lib/rustlib/{platform.machine()}-unknown-linux-gnu/bin/gcc-ld"
    link = "" if target.is_windows else f"-B{lld} -fuse-ld=lld"
    settings: dict[str, object] = {
        "CMAKE_BUILD_RPATH": target.libraries / "lib",
        "CMAKE_C_COMPILER": target.tool("cc"),
        "CMAKE_CXX_COMPILER": target.tool("c++"),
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
        "PUMICE_SLANG_CACHE": target.slang,
        "Python_EXECUTABLE": PYTHON,
    }
    if not target.is_native:
        settings |= _cross_settings(target)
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


def _configure(sanitizer: str | None, target: Target) -> None:
    """Runs CMake if the settings are new. Ninja reruns it for any other change."""
    settings, tree = _settings(sanitizer, target), folder(sanitizer, target)
    stamp = tree / "settings"
    if stamp.exists() and stamp.read_text() == repr(settings):
        return
    run("cmake", "-S", ROOT, "-B", tree, "-GNinja", "--log-level=WARNING", *settings)
    stamp.write_text(repr(settings))


def build(*targets: str, sanitizer: str | None = None, target: Target = NATIVE) -> None:
    """Brings the targets up to date: by default the library, the command and the Python module.

    Progress goes to standard error, and nothing is printed when there is nothing to do.
    """
    if sanitizer:
        build("pumice_cargo")
    if not target.is_native:
        prepare_target(target)
    tree = folder(sanitizer, target)
    with locked(tree / "lock"):
        _configure(sanitizer, target)
        command = ["ninja", f"-j{CORES}", *targets]
        with subprocess.Popen(
            command, cwd=tree, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as ninja:
            for line in ninja.stdout or ():
                if not CHATTER.match(line):
                    sys.stderr.write(line)
    if ninja.returncode:
        raise subprocess.CalledProcessError(ninja.returncode, command)


def make_wheels(target: Target) -> list[Path]:
    """Brings up to date what `./dev wheel` puts in dist/. The first file is pumice's own wheel."""
    build(target=target)
    build("all", "pumice_stubs")  # Stubs are made by importing the module, and serve every target.
    paths = output(PYTHON, "-m", "tools.wheel", target.name).splitlines()
    return sorted(map(Path, paths), key=lambda path: not path.match("pumice-*.whl"))
