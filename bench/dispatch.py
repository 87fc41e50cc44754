"""The cost of a call: chains of dependent tiny dispatches, and one dispatch with its result."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import SHADERS, Array, by_turns, check, on_cpu, program, seconds
from results import Row, Target
from steppers import Stepper, steppers

import pumice as pm

CHAIN = 10_000


def after(start: Array, steps: int) -> Array:
    """`steps` times x = 3x + 1, in closed form."""
    scale = pow(3, steps, 2**33)
    return np.asarray(start * np.uint32(scale % 2**32) + np.uint32((scale - 1) // 2))


def microseconds(who: str, stepper: Stepper, count: int, repeats: int) -> float:
    """For each step of a chain of `count`, whose result is brought to the host."""
    start = stepper.read().copy()

    def work() -> None:
        stepper.chain(count)
        stepper.read()

    time = seconds(work, repeats, warm_ups=2)
    check(who, stepper.read(), after(start, (repeats + 2) * count))
    return time / count * 1e6


def rows() -> Iterator[Row]:
    repeats = 1 if on_cpu() else 11
    start = np.random.default_rng(0).integers(2**32, size=64, dtype=np.uint32)
    contenders = dict(steppers(start))
    chain = {who: microseconds(who, it, CHAIN, repeats) for who, it in contenders.items()}
    round_trip = by_turns(
        {who: partial(microseconds, who, it, 1, 201) for who, it in contenders.items()}
    )
    yield Row(
        "Dependent dispatch, Python",
        "us",
        chain,
        [Target("CuPy", 0.5), Target("wgpu-py", 0.5), Target("SlangPy", 0.5)],
    )
    yield Row("Dispatch and 256 bytes back, Python", "us", round_trip, [Target("CuPy", 1)])

    shader = SHADERS / "step.wgsl"
    with tempfile.TemporaryDirectory() as folder:
        spirv = Path(folder) / "step.spv"
        spirv.write_bytes(pm.Shader.load(SHADERS / "step.comp").spirv())
        plain = program("steps_vulkan", spirv, pm.Device().name, repeats)
    ours = program("steps_pumice", shader, repeats)
    for work, key, targets in [
        ("Dependent dispatch, C++", "chain", [Target("plain Vulkan", 1.15)]),
        ("Dependent dispatch, replayed", "replay", [Target("plain Vulkan", 1.1)]),
        ("Dispatch and 256 bytes back, C++", "round_trip", []),
    ]:
        yield Row(work, "us", {"pumice": ours[key], "plain Vulkan": plain[key]}, targets)
