"""Runs Windows programs under Wine, which passes Vulkan on to this machine's lavapipe."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..drivers import Launcher, lavapipe_manifest
from ..environment import PREFIX, ROOT, STATE, locked, run
from ..targets import WINDOWS
from .emulator import Emulator, venv

WINE_PREFIX = STATE / "wine"
DRIVE = "Z:"  # Wine shows this machine's files there.
# Under Wine 8, Python does not start if a standard stream is a file, so output goes through pipes.
_THROUGH_PIPES = '{ wine "$@" 2>&1 >&3 | cat >&2; } 3>&1 | cat'
WINE = ["wine"] if os.isatty(1) else ["bash", "-o", "pipefail", "-c", _THROUGH_PIPES, "wine"]
# Each entry holds the arguments of one `./dev test`.
SUITE = (
    "tests/python tests/shaders --ignore=tests/python/ops",
    "tests/python/ops",
    "--gtest_filter=*",  # Every C++ program.
)
# The parts of Wine that are turned off.
DISABLED = (
    *("mscoree", "mshtml", "winemenubuilder.exe"),  # .NET, the browser, and entries in menus.
    "winedbg.exe",  # After a crash, the debugger would wait for a person.
    "propsys",  # Python's module `platform` would call a function of it that Wine 8 lacks.
)
# Rust's standard library imports this function, which Windows 10 has and Wine 8 lacks.
PROCESS_PRNG = """\
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* data, SIZE_T size) {
    return RtlGenRandom(data, (ULONG)size);
}
"""


def _windows_path(path: Path) -> str:
    return DRIVE + str(path).replace("/", "\\")


def _search_path(*folders: Path) -> str:
    return ";".join(map(_windows_path, folders))


def _variables(display: str) -> dict[str, str]:
    return {
        "DISPLAY": display,
        "WINEPREFIX": str(WINE_PREFIX),
        "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
        # NumPy needs functions that only Microsoft's UCRT has.
        "WINEDLLOVERRIDES": f"{','.join(DISABLED)}=;ucrtbase=n,b",
        "WINEPATH": _search_path(
            WINDOWS.environment, WINDOWS.build / "bin", *WINDOWS.library_folders
        ),
        "LD_LIBRARY_PATH": str(PREFIX / "lib"),
        "VK_DRIVER_FILES": str(lavapipe_manifest()),
        # Wine refuses a program's request for a layer, but this machine's loader can add one.
        "PUMICE_VALIDATE": "0",
        "VK_INSTANCE_LAYERS": os.environ.get("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
        "PUMICE_PROGRAMS": _windows_path(WINDOWS.build / "programs"),
        "PUMICE_SOURCE_DIR": _windows_path(ROOT),
        "PYTHONPATH": "",
    }


@contextmanager
def _display() -> Iterator[str]:
    """Runs an X server without a screen. Wine's Vulkan does not start without one."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


@contextmanager
def start() -> Iterator[Emulator]:
    """Runs Wine's server for this checkout, and ends it and all its programs afterwards."""
    if not shutil.which("wine") or not shutil.which("Xvfb"):
        sys.exit("dev: Windows programs need Debian's packages wine, wine64 and xvfb")
    with locked(STATE / "wine.lock"), _display() as display:
        variables = _variables(display)
        environment = {**os.environ, **variables}

        def quietly(*command: str, check: bool = True) -> None:
            # Wine's services inherit these streams, and would hold a pipe open.
            nothing = subprocess.DEVNULL
            subprocess.run(command, env=environment, stdout=nothing, stderr=nothing, check=check)

        def wine(*command: str | Path) -> None:
            subprocess.run([*WINE, *command], env=environment, stdout=sys.stderr, check=True)

        def install(wheel: Path) -> None:
            options = ["--clear", "--system-site-packages", "--without-pip"]
            wine(WINDOWS.environment / "python.exe", "-m", "venv", *options, folder)
            options = ["--quiet", "--no-index", "--no-deps", "--disable-pip-version-check"]
            wine(python, "-m", "pip", "install", *options, _windows_path(wheel))

        folder = _windows_path(venv(WINDOWS))
        python = f"{folder}\\Scripts\\python.exe"
        WINE_PREFIX.mkdir(exist_ok=True)
        try:
            quietly("wineserver", "--persistent", check=False)
            quietly("wineboot")
            stand_in = WINE_PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
            if not stand_in.exists():
                quietly("wine", "winecfg", "-v", "win10")
                source = WINE_PREFIX / "bcryptprimitives.c"
                source.write_text(PROCESS_PRNG)
                run(WINDOWS.tool("cc"), "-shared", source, "-o", stand_in)
            launcher = Launcher(variables, WINE)
            # The wheel must bring its own DLLs, so those of the build are not on its path.
            path = _search_path(venv(WINDOWS) / "Scripts", WINDOWS.environment)
            in_venv = ["env", f"WINEPATH={path}", *WINE, python]
            yield Emulator("wine", WINDOWS, launcher, install, in_venv, DRIVE)
        finally:
            quietly("wineserver", "--kill", check=False)
