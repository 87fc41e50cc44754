"""A plain function that is mapped over arrays, beside a hand-written kernel and SlangPy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import SHADERS, Array, by_turns, call_seconds, check_near, on_cpu, peer, uniform
from results import Row, Target
from steppers import slangpy_device

import pumice as pm

SOURCE = SHADERS / "blend.slang"
KERNEL = "pumice, kernel"

#: A call, the wait for it, and a function that makes the call and reads its result.
type Contender = tuple[Callable[[], Any], Callable[[], object], Callable[[], Array]]


def ours(width: int, first: Array, second: Array) -> dict[str, Contender]:
    shader = pm.Shader.load(SOURCE)
    function, kernel = shader.function(f"blend{width}"), pm.Kernel(shader, f"each{width}")
    a, b, out = pm.Buffer(first), pm.Buffer(second), pm.Buffer.zeros(first.shape, first.dtype)
    count = len(first)

    def by_hand() -> pm.Buffer:
        kernel.run(count, a=a, b=b, t=0.25, result=out)
        return out

    def contender(call: Callable[[], pm.Buffer]) -> Contender:
        def checked() -> Array:
            out.clear()
            return call().numpy()

        return call, pm.sync, checked

    return {
        "pumice": contender(lambda: function(a, b, 0.25)),
        "pumice, with out": contender(lambda: function(a, b, 0.25, out=out)),
        KERNEL: contender(by_hand),
    }


def slangpy(spy: Any, width: int, first: Array, second: Array) -> Contender:
    device = slangpy_device(spy)
    function = getattr(spy.Module.load_from_file(device, str(SOURCE)), f"blend{width}")
    a, b = (spy.Tensor.from_numpy(device, it) for it in (first, second))
    return lambda: function(a, b, 0.25), device.wait, lambda: function(a, b, 0.25).to_numpy()


def row(rng: np.random.Generator, count: int, width: int) -> Row:
    shape = (count,) if width == 1 else (count, width)
    first, second = uniform(rng, shape), uniform(rng, shape)
    contenders, is_small = ours(width, first, second), count <= 1000
    if is_small and (spy := peer("slangpy")):
        contenders["SlangPy"] = slangpy(spy, width, first, second)
    expected = first + (second - first) * np.float32(0.25)
    for who, (_, _, checked) in contenders.items():
        check_near(who, checked(), expected, 1e-6)

    calls = dict.fromkeys(contenders, 2000 if is_small else 10) | {"SlangPy": 100}
    times = by_turns(
        {
            who: partial(call_seconds, call, wait, calls[who], repeats=3)
            for who, (call, wait, _) in contenders.items()
        }
    )
    return Row(
        f"Function of {count:,} float{'' if width == 1 else width}",
        "us",
        {who: time * 1e6 for who, time in times.items()},
        [Target(KERNEL, 1.5), Target("SlangPy", 0.5)] if is_small else [Target(KERNEL, 1.05)],
        steady=not is_small,
    )


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for count in 1000, 2**20 if on_cpu() else 2**26:
        for width in 1, 4:
            yield row(rng, count, width)
