"""The command line of ./dev."""

from __future__ import annotations

import os
import subprocess

from .build import build
from .environment import activate


def main(arguments: list[str]) -> int:
    command, *rest = arguments
    activate()
    try:
        if command == "build":
            build(*rest)
        elif command == "run":
            build()
            os.execvp(rest[0], rest)
    except subprocess.CalledProcessError as error:
        return error.returncode
    return 0
