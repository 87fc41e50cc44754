"""Long runs, after which memory must have levelled off, and many exits with work in flight."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

LOOPS = Path(__file__).with_name("loops.py")
MIB = 2**20
# The validation layer keeps records of its own, which grow.
PLAIN = os.environ | {"PUMICE_VALIDATE": "0", "PUMICE_CACHE_MB": "0"}


def run(*arguments):
    return subprocess.run(
        [sys.executable, LOOPS, *map(str, arguments)],
        env=PLAIN,
        capture_output=True,
        text=True,
        timeout=600,
    )


@pytest.mark.parametrize(
    ("loop", "count"),
    [("dispatches", 1_000_000), ("buffers", 100_000), ("kernels", 2_000), ("devices", 100)],
)
def test_memory_levels_off(loop, count):
    done = run(loop, count)
    assert done.returncode == 0, done.stderr
    tenths = json.loads(done.stdout)
    print(loop, {name: [tenth[name] for tenth in tenths] for name in tenths[0]})

    def growth(name):
        """Over the second half. Lavapipe's LLVM keeps a little for each kernel and device."""
        return tenths[-1][name] - max(tenth[name] for tenth in tenths[:5])

    assert growth("heap") < MIB
    assert growth("resident") < 8 * MIB
    assert growth("device") < MIB
    assert growth("files") <= 0
    assert growth("threads") <= 0


def test_a_hundred_exits_with_work_in_flight_are_clean():
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as pool:
        ends = list(pool.map(lambda number: run("leave", number), range(100)))
    assert [(end.returncode, end.stderr) for end in ends] == [(0, "")] * 100


def test_a_device_works_after_running_out_of_memory():
    done = run("exhaust", 3)
    assert (done.returncode, done.stderr) == (0, "")
