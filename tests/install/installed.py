"""What the tests of an installed pumice share."""

import os
import subprocess
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SHADERS = ("add.wgsl", "add.comp", "add.slang")
SIDE = 3200


def wheel_of(name):
    """The wheel that `./dev wheel` made, of pumice or pumice_cpu."""
    (path,) = ROOT.glob(f"dist/{name}-*.whl")
    return path


def plain(*command, cwd=None, status=0):
    """Runs a command with none of ./dev's variables, and returns all that it prints."""
    kept = ("HOME", "LD_LIBRARY_PATH", "PUMICE_CACHE_DIR", "XDG_DATA_DIRS")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    result = subprocess.run(
        command,
        cwd=cwd,
        env=environment | {"PATH": "/usr/bin:/bin"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def check_sum(folder, *command):
    """Checks that the command makes c.npy the sum of a.npy and b.npy."""
    a, b = np.random.default_rng(0).integers(-(2**30), 2**30, (2, SIDE, SIDE), np.int32)
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    (folder / "c.npy").unlink(missing_ok=True)
    printed = plain(*command, cwd=folder)
    assert np.array_equal(np.load(folder / "c.npy"), a + b)
    return printed


def adding_command(pumice, shader):
    """The command line that adds a.npy and b.npy with a shader."""
    files = ["--in", "a=a.npy", "--in", "b=b.npy", "--out", "c=c.npy"]
    return [pumice, "run", shader, "--threads", str(SIDE * SIDE), *files]
