"""The conda-forge environment that holds the toolchain, and the variables that activate it."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STATE = ROOT / ".dev"
BUILD = STATE / "build"
PROGRAMS = BUILD / "programs"
# Checkouts may share these folders through links. Resolving them gives all the same compiler flags.
PREFIX = (STATE / "env").resolve()
CACHE = (STATE / "ccache").resolve()
SLANG = (STATE / "slang").resolve()
CROSS = (STATE / "cross").resolve()
UNPACKED = (STATE / "drivers").resolve()

PYTHON = PREFIX / "bin/python"
LICENSES = PREFIX / "pumice/licenses"
CORES = len(os.sched_getaffinity(0))
TRIPLE = f"{platform.machine()}-conda-linux-gnu"
#: Clang, with the flags that make it use the libraries of the environment's GCC.
CLANG = [
    f"{PREFIX}/bin/clang++-22",
    f"--target={TRIPLE}",
    f"--gcc-toolchain={PREFIX}",
    f"--sysroot={PREFIX}/{TRIPLE}/sysroot",
]


def compiler(name: str) -> Path:
    """The path of a program of the environment's GCC or binutils."""
    return PREFIX / "bin" / f"{TRIPLE}-{name}"


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """Runs a step of the set-up. Standard output is kept for what the user asked for."""
    subprocess.run(command, cwd=cwd, stdout=sys.stderr, check=True)


def output(*command: str | Path, cwd: Path = ROOT) -> str:
    """Runs a command and returns what it prints."""
    return subprocess.check_output(command, cwd=cwd, text=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other runs of ./dev waiting, if they ask for the same lock file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def stamp_of(prefix: Path, inputs: Sequence[str]) -> Path:
    """The file whose existence says that something was installed in `prefix` from these inputs."""
    return prefix / "pumice" / hashlib.sha256(" ".join(inputs).encode()).hexdigest()


def _run_conda(prefix: Path, packages: Sequence[str], subdir: str | None) -> None:
    # Another system's packages must suit manylinux_2_28, whatever this machine has.
    env = ["env", f"CONDA_SUBDIR={subdir}", "CONDA_OVERRIDE_GLIBC=2.28"] if subdir else []
    tool = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if tool:
        verb = "install" if (prefix / "conda-meta").exists() else "create"
        channel = ["--override-channels", "-c", "conda-forge"]
        run(*env, tool, verb, "-y", "-p", prefix, *channel, *packages)
        return
    venv = STATE / "rattler"
    run(sys.executable, "-m", "venv", "--clear", venv)
    run(venv / "bin/python", "-m", "pip", "install", "--quiet", "py-rattler")
    run(*env, venv / "bin/python", "-m", "tools.rattler_install", prefix, *packages)
    shutil.rmtree(venv)


def _keep_licenses(prefix: Path) -> None:
    """Copies each package's licence, for the wheel, out of a download cache that may be emptied."""
    for path in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(path.read_text())
        source = Path(record["extracted_package_dir"], "info/licenses")
        if source.is_dir():
            kept = prefix / LICENSES.relative_to(PREFIX) / record["name"]
            shutil.copytree(source, kept, dirs_exist_ok=True)


def install(prefix: Path, packages: Sequence[str], subdir: str | None = None) -> None:
    """Installs conda-forge packages, unless that very list has been installed.

    `subdir` is conda's name for the system that they are for, if it is not this one.
    """
    stamp = stamp_of(prefix, packages)
    if stamp.exists():
        return
    print(f"Installing conda-forge's packages in {prefix}", file=sys.stderr)
    STATE.mkdir(exist_ok=True)
    if subdir:  # To change an environment, micromamba would have to run its Python.
        shutil.rmtree(prefix, ignore_errors=True)
    _run_conda(prefix, packages, subdir)
    _keep_licenses(prefix)
    stamp.parent.mkdir(exist_ok=True)
    stamp.touch()


def prepare() -> None:
    """Installs the packages of environment.yml."""
    listing = (ROOT / "environment.yml").read_text().partition("dependencies:")[2]
    install(PREFIX, re.findall(r"^\s*- (\S+)", listing, re.MULTILINE))


def _drivers() -> list[Path]:
    """The system's Vulkan drivers, with the environment's lavapipe in place of an older one."""
    data = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
    folders = ["/etc", "/etc/xdg", f"{Path.home()}/.local/share", *data.split(os.pathsep)]
    pattern = "vulkan/icd.d/*.json"
    system = [path for folder in folders for path in sorted(Path(folder).glob(pattern))]
    others = [path for path in system if not path.name.startswith("lvp_")]
    # Lavapipe is loaded first: it needs newer X libraries than a system driver would bring in.
    return [*(PREFIX / "share").glob(pattern), *dict.fromkeys(others)]


def _prepend(name: str, *paths: Path) -> None:
    rest = os.environ.get(name)
    os.environ[name] = os.pathsep.join([*map(str, paths), *([rest] if rest else [])])


def activate() -> None:
    """Puts the toolchain and the build tree within reach of every child process."""
    _prepend("PATH", BUILD / "bin", PREFIX / "bin")
    _prepend("PYTHONPATH", BUILD / "python")
    _prepend("VK_ADD_LAYER_PATH", PREFIX / "share/vulkan/explicit_layer.d")
    if not os.environ.keys() & {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}:
        os.environ["VK_DRIVER_FILES"] = os.environ.get("VK_ADD_DRIVER_FILES", "")
        _prepend("VK_DRIVER_FILES", *_drivers())
    os.environ.update(
        CCACHE_DIR=str(CACHE),
        CCACHE_BASEDIR=str(ROOT),
        CCACHE_NOHASHDIR="1",
        CCACHE_SLOPPINESS="pch_defines,time_macros",  # For the precompiled header.
        CXX=str(compiler("c++")),
        PUMICE_PROGRAMS=str(PROGRAMS),
        PUMICE_SOURCE_DIR=str(ROOT),
    )
    linker = f"CARGO_TARGET_{platform.machine().upper()}_UNKNOWN_LINUX_GNU_LINKER"
    os.environ[linker] = str(compiler("cc"))
