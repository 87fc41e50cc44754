"""Chooses the emulator of a cross target, and does `./dev run --target`."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..build import build, make_wheels
from ..targets import AARCH64, WINDOWS, Target
from . import qemu, wine

#: For each target, its default tests, and the function that starts its emulator.
EMULATORS = {WINDOWS.name: (wine.SUITE, wine.start), AARCH64.name: (qemu.SUITE, qemu.start)}


def run_emulated(target: Target, command: Sequence[str]) -> int:
    """Runs a program of the target, and returns its exit status.

    `pumice` is the command as it was built, and `python` has the wheel installed.
    """
    name, *arguments = command
    wheel: Path | None = None
    if name == "python":
        wheel = make_wheels(target)[0]
    else:
        build("pumice_cli", target=target)
    if name == "pumice":
        name = str(target.build / "bin" / target.program(name))
    _, start = EMULATORS[target.name]
    with start() as emulator:
        program = [*emulator.launcher.prefix, name]
        if wheel:
            emulator.ensure_installed(wheel)
            program = [*emulator.python]
        environment = {**os.environ, **emulator.launcher.variables}
        return subprocess.run([*program, *arguments], env=environment).returncode
