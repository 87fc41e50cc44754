"""What ./dev knows of a way to run another system's programs on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from ..drivers import Launcher
from ..targets import Target


@dataclass(frozen=True)
class Emulator:
    """Wine or QEMU, ready to run the programs of a target on lavapipe."""

    name: str  # The tests find it in PUMICE_TEST_DRIVER.
    target: Target
    launcher: Launcher
    #: Installs a wheel in a new venv, at `venv(target)`.
    install: Callable[[Path], None]
    #: The command that starts that venv's Python.
    python: Sequence[str]
    #: What the target's programs need in front of an absolute path of this machine.
    drive: str = ""

    def ensure_installed(self, wheel: Path) -> None:
        stamp = venv(self.target) / "installed"
        if not stamp.exists() or stamp.stat().st_mtime < wheel.stat().st_mtime:
            self.install(wheel)
            stamp.touch()


def venv(target: Target) -> Path:
    """The venv in which the target's wheel is tested. It also sees `target.site_packages`."""
    return target.build / "venv"
