"""What every benchmark shares: peers, random data, timing and checks."""

import importlib
import importlib.metadata
import importlib.util
import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from results import Run

import pumice as pm

SHADERS = Path(__file__).parent / "shaders"
BLUR = SHADERS.parent.parent / "examples/blur.wgsl"

#: The name of each peer that may be missing, by its module.
PEERS = {
    "cupy": "CuPy",
    "torch": "PyTorch",
    "wgpu": "wgpu-py",
    "slangpy": "SlangPy",
    "kp": "Kompute",
    "pyvips": "pyvips",
}

type Array = npt.NDArray[Any]


def on_cpu() -> bool:
    """Whether the device is a CPU, where benchmarks use smaller sizes."""
    return pm.Device().info.kind == "cpu"


def has_peer(module: str) -> bool:
    """Tells whether the module is installed and can run beside this device."""
    nvidia = 0x10DE
    if module in ("cupy", "torch") and pm.Device().info.vendor_id != nvidia:
        return False
    return importlib.util.find_spec(module) is not None


def peer(module: str) -> Any:
    """Imports a peer's module, or gives None if it cannot take part."""
    return importlib.import_module(module) if has_peer(module) else None


def new_run() -> Run:
    """Describes this machine, in a run that has no rows yet."""
    info = pm.Device().info
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8"))
    host = f"{len(os.sched_getaffinity(0))} cores" + (f" of {model[1]}" if model else "")
    packages = importlib.metadata.packages_distributions()
    versions = {
        name: importlib.metadata.version(packages[module][0]) if module in packages else "unknown"
        for module, name in PEERS.items()
        if has_peer(module)
    }
    return Run(info.name, info.kind, info.driver, host, versions)


def random_array(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    dtype: str,
    draw: Callable[[np.random.Generator, int], Array],
) -> Array:
    """Fills an array from `draw(generator, count)` on several threads, as it may be gigabytes."""
    array = np.empty(shape, dtype)
    pieces = np.array_split(array.reshape(-1), array.nbytes // 2**20 + 1)

    def fill(piece: Array, generator: np.random.Generator) -> None:
        piece[:] = draw(generator, len(piece))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(fill, pieces, rng.spawn(len(pieces))))
    return array


def uniform(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Makes random float32 values from 0 to 1."""
    return random_array(rng, shape, "float32", lambda source, n: source.random(n, np.float32))


def normal(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Array:
    """Makes random floats of the standard normal distribution."""
    return random_array(rng, shape, dtype, lambda source, n: source.standard_normal(n, np.float32))


def bits(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Array:
    """Makes random integers over the whole range of their type."""

    def draw(source: np.random.Generator, count: int) -> Array:
        words = count * np.dtype(dtype).itemsize // 8 + 1
        return source.bit_generator.random_raw(words).view(dtype)[:count]

    return random_array(rng, shape, dtype, draw)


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


def call_seconds(
    work: Callable[[], object], wait: Callable[[], object], calls: int, repeats: int = 5
) -> float:
    """Gives the median time of one call on the host's clock, of `calls` in a row and one wait."""

    def batch() -> None:
        for _ in range(calls):
            work()
        wait()

    return seconds(batch, repeats, warm_ups=1) / calls


def by_turns(measures: Mapping[str, Callable[[], float]], turns: int = 5) -> dict[str, float]:
    """Gives each contender's median figure, from measurements that they make in turn.

    A host's speed drifts by a fifth within seconds. Taking turns lets that affect all of them.
    """
    turns = 1 if on_cpu() else turns
    rounds = [{who: measure() for who, measure in measures.items()} for _ in range(turns)]
    return {who: statistics.median(figures[who] for figures in rounds) for who in measures}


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


def check_near(who: str, result: Array, expected: Array | float, error: float) -> None:
    """Stops the benchmark if an element of a contender's result is more than `error` off."""
    if not np.all(np.abs(result.astype(np.float32) - expected) <= error):
        raise AssertionError(f"{who} is more than {error:g} from the right result")


def program_path(name: str) -> Path:
    """The program that was built from bench/NAME.cpp."""
    return Path(os.environ["PUMICE_PROGRAMS"]) / f"bench_{name}"


def program(name: str, *arguments: object) -> Any:
    """Runs it, and gives the JSON that it prints."""
    command = [str(it) for it in (program_path(name), *arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
