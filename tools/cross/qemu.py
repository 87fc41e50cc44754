"""Runs aarch64 programs under QEMU, with Debian 13's C library and lavapipe for that processor."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import debian
from ..drivers import Launcher
from ..environment import PYTHON, locked, run, stamp_of
from ..targets import AARCH64
from .emulator import Emulator, venv

SUITES = ("trixie", "trixie-backports")
PACKAGES = ("mesa-vulkan-drivers", "libvulkan1")
SYSTEM = AARCH64.folder / "root"
# This processor has only what every aarch64 one has, and is quicker to emulate than the default.
QEMU = ("qemu-aarch64", "-cpu", "cortex-a72", "-L", str(SYSTEM))

# Each entry holds the arguments of one `./dev test`.
SUITE = (
    "tests/python/runtime --ignore=tests/python/runtime/binding/test_large_bindings.py",
    "tests/python/layout tests/python/compile/test_languages.py",
    "tests/shaders tests/python/capi/test_c_data.py tests/python/function/test_calls.py"
    " tests/python/io/test_array_files.py tests/python/numpy/test_numbers.py",
)


def _unpack_system() -> None:
    stamp = stamp_of(SYSTEM, [*SUITES, *PACKAGES])
    with locked(AARCH64.folder / "root.lock"):
        if stamp.exists():
            return
        print(f"Unpacking Debian's {', '.join(PACKAGES)} in {SYSTEM}", file=sys.stderr)
        shutil.rmtree(SYSTEM, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=AARCH64.folder) as work:
            for package in debian.download(SUITES, PACKAGES, Path(work), architecture="arm64"):
                run("dpkg-deb", "--extract", package, SYSTEM)
        if not (SYSTEM / "lib").exists():
            (SYSTEM / "lib").symlink_to("usr/lib")
        stamp.parent.mkdir()
        stamp.touch()


def _write_script(script: Path, program: Path) -> None:
    """Writes a script that stands for a program. The kernel cannot start that program itself."""
    script.write_text(
        f'#!/bin/sh\nexec {shlex.join(QEMU)} -0 "$0" {shlex.quote(str(program))} "$@"\n'
    )
    script.chmod(0o755)


def _install(wheel: Path) -> None:
    """Makes the venv from outside, since pip is slow under QEMU."""
    folder = venv(AARCH64)
    shutil.rmtree(folder, ignore_errors=True)
    packages = folder / "lib/python3.12/site-packages"
    options = [*AARCH64.pip_options, "--no-index", "--no-deps", f"--target={packages}"]
    run(PYTHON, "-m", "pip", "install", "-qq", *options, wheel)
    home = AARCH64.environment / "bin"
    (folder / "pyvenv.cfg").write_text(f"home = {home}\ninclude-system-site-packages = true\n")
    (folder / "bin").mkdir()
    _write_script(folder / "bin/python", home / "python3.12")
    _write_script(folder / "bin/pumice", packages / "pumice/bin/pumice")


@contextmanager
def start() -> Iterator[Emulator]:
    """Fetches the target's system on first use."""
    if not shutil.which(QEMU[0]):
        sys.exit("dev: aarch64 programs need Debian's package qemu-user")
    _unpack_system()
    programs = venv(AARCH64) / "bin"
    variables = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "PUMICE_PROGRAMS": str(AARCH64.build / "programs"),
        "PUMICE_VALIDATE": "0",  # The layer sees the same calls in the native run.
        "PYTHONPATH": "",
        "VK_DRIVER_FILES": str(next(SYSTEM.glob("usr/share/vulkan/icd.d/lvp_*.json"))),
    }
    yield Emulator("qemu", AARCH64, Launcher(variables, QEMU), _install, [str(programs / "python")])
