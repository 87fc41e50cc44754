"""The command line of ./dev."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Callable, NoReturn

from .build import build, make_wheels
from .cross.checking import check
from .cross.running import run_emulated
from .debian import Unavailable
from .drivers import take_option
from .environment import PYTHON, ROOT, activate, prepare
from .fuzzing import fuzz
from .lint import lint
from .targets import take_target
from .testing import sanitize, test

USAGE = """\
usage: ./dev COMMAND [ARGUMENT...]

  demo                 run a shader, name the device and check the result
  test [ARGUMENT...]   run the tests, or those named: tests/layout, tests/python -k buffer
  sanitize KIND [...]  run the C++ tests under the address or the thread sanitizer
  fuzz [TARGET...]     fuzz the parsers, each for --seconds N
  lint [FILE...]       check formatting, types and common faults
  check --target NAME  compile the platform layer for windows, or all the C++ for macos
  build [TARGET...]    build the library, the command and the Python module, or the targets
  bench [ARGUMENT...]  run the benchmarks, and compare them with the saved run
  wheel                make a self-contained wheel in dist/
  run CMD...           run a command here, with pumice and its python on the path

After `test` or `run`, --driver NAME chooses another Vulkan driver, such as swiftshader.
`test --driver all` runs what CI runs on each of them.
After `build`, `wheel`, `test` or `run`, --target windows or --target aarch64 cross-builds, and
runs under Wine or QEMU.

Each first brings the toolchain and the build, both in .dev/, up to date."""


def _become(*command: str | Path) -> NoReturn:
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"dev: cannot run {command[0]}: {error.strerror}")


def _demo(*arguments: str) -> None:
    build()
    _become(PYTHON, ROOT / "examples/demo.py", *arguments)


def _bench(*arguments: str) -> None:
    if not any(argument.startswith("--load") for argument in arguments):
        build("all", "benchmarks")
    _become(PYTHON, ROOT / "bench/run.py", *arguments)


def _build(*arguments: str) -> None:
    target, names = take_target(arguments)
    build(*names, target=target)


def _wheel(*arguments: str) -> None:
    target, rest = take_target(arguments)
    if rest:
        sys.exit("usage: ./dev wheel [--target NAME]")
    print(*make_wheels(target), sep="\n")


def _run(*words: str) -> int:
    target, arguments = take_target(words)
    drivers, command = take_option(arguments)
    if len(drivers) > (1 if target.is_native else 0) or not command:
        sys.exit("usage: ./dev run [--driver NAME | --target NAME] CMD...")
    if not target.is_native:
        return run_emulated(target, command)
    build()
    for driver in drivers:
        try:
            launcher = driver.launcher()
        except Unavailable as reason:
            sys.exit(f"dev: cannot get {driver.name}: {reason}")
        os.environ.update(launcher.variables)
        if launcher.prefix:  # A dynamic linker does not search the path.
            command = [*launcher.prefix, shutil.which(command[0]) or command[0], *command[1:]]
    _become(*command)


COMMANDS: dict[str, Callable[..., int | None]] = {
    "demo": _demo,
    "test": test,
    "sanitize": sanitize,
    "fuzz": fuzz,
    "lint": lint,
    "check": check,
    "build": _build,
    "bench": _bench,
    "wheel": _wheel,
    "run": _run,
}


def main(arguments: list[str]) -> int:
    """Runs one command and returns the exit status."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which exec would pass on.
    name, *rest = arguments or [""]
    if name in ("-h", "--help", "help"):
        print(USAGE)
        return 0
    if name not in COMMANDS or (name == "run" and not rest):
        print(USAGE, file=sys.stderr)
        return 2
    try:
        prepare()
        activate()
        return COMMANDS[name](*rest) or 0
    except subprocess.CalledProcessError as error:
        print(f"dev: {error.cmd[0]} failed with status {error.returncode}", file=sys.stderr)
        return 1
    except Unavailable as reason:
        print(f"dev: cannot get a package: {reason}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
