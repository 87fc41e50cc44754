"""What every benchmark shares: timing, peers, and rows of figures with their targets."""

import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import pumice as pm

SHADERS = Path(__file__).parent / "shaders"
BLUR = SHADERS.parent.parent / "examples/blur.wgsl"

#: Units in which more is better. In all others less is.
RATES = {"GB/s", "TFLOP/s", "TOP/s", "Gitem/s"}

type Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Target:
    """A bound on pumice's figure divided by that of `peer`, or on the figure alone.

    It is a floor for a rate, and otherwise a ceiling.
    """

    peer: str | None
    bound: float


@dataclass
class Row:
    """One piece of work, and what it cost each contender."""

    work: str
    unit: str
    figures: dict[str, float]
    targets: list[Target] = field(default_factory=list)

    def ratio(self, target: Target) -> float | None:
        """What the target bounds; None if a contender did not run."""
        divisor = 1.0 if target.peer is None else self.figures.get(target.peer)
        figure = self.figures.get("pumice")
        return None if divisor is None or figure is None else figure / divisor

    def meets(self, target: Target) -> bool | None:
        ratio = self.ratio(target)
        if ratio is None:
            return None
        return ratio >= target.bound if self.unit in RATES else ratio <= target.bound


def on_cpu() -> bool:
    """Whether the device is a CPU, where benchmarks use smaller sizes."""
    return pm.Device().info.kind == "cpu"


def peer(name: str) -> Any:
    """The module, if it is installed and can run beside this device; otherwise None."""
    nvidia = 0x10DE
    if name in ("cupy", "torch") and pm.Device().info.vendor_id != nvidia:
        return None
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def seconds(work: Callable[[], object], repeats: int = 9, warm_ups: int = 2) -> float:
    """The median time on the host's clock. `work` must wait for its own result."""
    for _ in range(warm_ups):
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def device_seconds(work: Callable[[], object], repeats: int = 9, calls: int = 1) -> float:
    """The median time of one call on pumice's device, from `calls` calls between timestamps."""
    work()
    times = []
    for _ in range(repeats):
        work()  # Keeps the device busy while the timed calls are queued.
        with pm.Timer() as timer:
            for _ in range(calls):
                work()
        times.append(timer.seconds / calls)
    return statistics.median(times)


def cuda_seconds(work: Callable[[], object], repeats: int = 9, calls: int = 1) -> float:
    """The same for CuPy and PyTorch, between events on CUDA's default stream."""
    torch, cupy = peer("torch"), peer("cupy")
    work()
    times = []
    for _ in range(repeats):
        start, end = (
            torch.cuda.Event(enable_timing=True) if torch else cupy.cuda.Event() for _ in range(2)
        )
        work()
        start.record()
        for _ in range(calls):
            work()
        end.record()
        end.synchronize()
        elapsed = start.elapsed_time(end) if torch else cupy.cuda.get_elapsed_time(start, end)
        times.append(float(elapsed) / 1e3 / calls)
    return statistics.median(times)


def check(who: str, result: Array, expected: Array) -> None:
    """Stops the benchmark unless a contender's result is exactly right."""
    if not np.array_equal(result, expected):
        raise AssertionError(f"{who} gave a wrong result")


def program_path(name: str) -> Path:
    """The program that was built from bench/NAME.cpp."""
    return Path(os.environ["PUMICE_PROGRAMS"]) / f"bench_{name}"


def program(name: str, *arguments: object) -> Any:
    """Runs it, and gives the JSON that it prints."""
    command = [str(it) for it in (program_path(name), *arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
