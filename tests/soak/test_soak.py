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
DISPATCHES = 1_000_000
# A uniform for each dispatch of the 16 batches in flight and the open one, and the loop's Buffer.
FULL_QUEUE = (17 * 512 + 1) * 256
# The validation layer keeps records of its own, which grow.
PLAIN = os.environ | {"PUMICE_VALIDATE": "0", "PUMICE_CACHE_MB": "0"}


def run(*arguments, **variables):
    return subprocess.run(
        [sys.executable, LOOPS, *map(str, arguments)],
        env=PLAIN | variables,
        capture_output=True,
        text=True,
        timeout=600,
    )


def soak(loop, count, **variables):
    """What the process holds after each tenth of the loop."""
    done = run(loop, count, **variables)
    assert done.returncode == 0, done.stderr
    tenths = json.loads(done.stdout)
    print(loop, variables, {name: [tenth[name] for tenth in tenths] for name in tenths[0]})
    return tenths


def assert_no_growth(earlier, last):
    """Lavapipe's LLVM keeps a little for each kernel and device."""

    def growth(name):
        return last[name] - max(tenth[name] for tenth in earlier)

    assert growth("heap") < MIB
    assert growth("resident") < 8 * MIB
    assert growth("device") < MIB
    assert growth("files") <= 0
    assert growth("threads") <= 0


@pytest.mark.parametrize(
    ("loop", "count"), [("buffers", 100_000), ("kernels", 2_000), ("devices", 100)]
)
def test_memory_levels_off(loop, count):
    tenths = soak(loop, count)
    assert_no_growth(tenths[:5], tenths[-1])


@pytest.fixture(scope="module")
def unpaced():
    """A device keeps what its longest queue needed, and pacing lengthens the queue whenever the
    machine gets quicker. Without pacing, the two halves of a run have batches of the same size."""
    return soak("dispatches", DISPATCHES, PUMICE_DISABLE="pacing")


def test_memory_levels_off_over_dispatches(unpaced):
    assert_no_growth(unpaced[:5], unpaced[-1])
    assert unpaced[-1]["device"] <= FULL_QUEUE


def test_paced_dispatches_hold_no_more_than_a_full_queue(unpaced):
    last = soak("dispatches", DISPATCHES)[-1]
    assert last["device"] <= FULL_QUEUE
    if unpaced[4]["device"] < FULL_QUEUE:
        pytest.skip("this device keeps up with the host, so the heap of a full queue is not known")
    assert_no_growth(unpaced[:5], last)


def test_a_hundred_exits_with_work_in_flight_are_clean():
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as pool:
        ends = list(pool.map(lambda number: run("leave", number), range(100)))
    assert [(end.returncode, end.stderr) for end in ends] == [(0, "")] * 100


def test_a_device_works_after_running_out_of_memory():
    done = run("exhaust", 3)
    assert (done.returncode, done.stderr) == (0, "")
