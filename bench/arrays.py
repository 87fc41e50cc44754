"""Array code in pumice.numpy, beside the same lines in CuPy. On the CPU the peer is NumPy."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import Array, call_seconds, on_cpu, peer, uniform
from results import Row, Target

import pumice as pm
import pumice.numpy as xp

type Program = Callable[..., Any]


def add(_: Any, a: Any, b: Any) -> Any:
    return a + b


def softmax(m: Any, x: Any) -> Any:
    e = m.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def stencil(_: Any, u: Any, out: Any) -> Any:
    out[1:-1, 1:-1] = 0.2 * (
        u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    )
    return out


def sample(array: Any) -> Array:
    """Brings about 100,000 evenly spaced elements of any library's array to the host."""
    elements = array.reshape(-1)[:: array.size // 100_003 + 1].copy()
    return np.asarray(elements.get() if hasattr(elements, "get") else elements)


def check_close(who: str, result: Array, expected: Array) -> None:
    """Compares the elements, relative to the largest of them."""
    if not np.abs(result - expected).max() <= 1e-4 * np.abs(expected).max():
        raise AssertionError(f"{who} gave a wrong result")


def compare(work: str, bound: float, program: Program, *inputs: Array, calls: int = 5) -> Row:
    """The host's time for one call, of `calls` in a row with one wait. Each result is computed."""
    libraries: dict[str, tuple[Any, Callable[[Any], object], Callable[[], object]]] = {
        "pumice": (xp, xp.evaluate, pm.sync)
    }
    if cupy := peer("cupy"):
        libraries["CuPy"] = (cupy, id, cupy.cuda.Device().synchronize)
    elif on_cpu():
        libraries["NumPy"] = (np, id, lambda: None)

    def call(module: Any, evaluate: Callable[[Any], object], arrays: list[Any]) -> None:
        evaluate(program(module, *arrays))

    figures, samples = {}, {}
    for who, (module, evaluate, wait) in libraries.items():
        arrays = [module.asarray(array) for array in inputs]
        run = partial(call, module, evaluate, arrays)
        figures[who] = 1e6 * call_seconds(run, wait, calls, repeats=3 if on_cpu() else 9)
        samples[who] = sample(program(module, *arrays))
    expected = sample(program(np, *inputs))  # This comes last, since it may write to an input.
    for who, result in samples.items():
        check_close(who, result, expected)
    return Row(work, "us", figures, [Target("CuPy", bound)])


def first_calls() -> Iterator[Row]:
    """Times expressions that no cache has seen, from the first operator to the end of the wait."""
    rng = np.random.default_rng()  # It has no seed, since the driver keeps a cache of its own.
    host = rng.random(100_000, np.float32)
    x = xp.asarray(host)
    functions = ["exp", "tanh", "sin", "cos", "log1p", "sqrt", "arctan", "square"]
    times = []
    for _ in range(8):
        names = rng.choice(functions, 4)
        counts = rng.integers(1, 4, 4)

        def program(m: Any, x: Any, names: Any = names, counts: Any = counts) -> Any:
            for name, count in zip(names, counts, strict=True):
                x = getattr(m, name)(abs(x) * 0.25)
                for _ in range(count):
                    x = x + 0.125
            return x

        start = time.perf_counter()
        result = program(xp, x)
        pm.sync()
        times.append(time.perf_counter() - start)
        check_close("pumice", result.numpy(), program(np, host))
    yield Row("The first new expression of a process", "ms", {"pumice": times[0] * 1e3})
    work = "A new expression's first call, slowest of seven"
    yield Row(work, "ms", {"pumice": max(times[1:]) * 1e3}, [Target(None, 150)])


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    shrink = 8 if on_cpu() else 1
    side = 16384 // shrink

    def random(*shape: int) -> Array:
        return uniform(rng, shape)

    yield from first_calls()
    yield compare("a + b, 1,000 float32", 0.6, add, random(1000), random(1000), calls=2000)
    square = random(side, side)
    flat = square.reshape(-1)
    yield compare(f"a + b, {flat.size:,} float32", 1.05, add, flat, random(flat.size))
    for axis in 0, 1:
        work = f"Sum along axis {axis} of {side}x{side} float32"
        yield compare(work, 1.1, lambda _, x, axis=axis: x.sum(axis=axis), square)
    for width in 256, 4096:
        x = flat[: flat.size // 4].reshape(-1, width)
        yield compare(f"Softmax of {len(x):,} rows of {width} float32", 0.35, softmax, x)
    side //= 4
    u = random(side, side)
    yield compare(f"Five-point stencil, {side}x{side} float32", 0.35, stencil, u, np.zeros_like(u))
    z = (u + 1j * random(side, side) - (0.5 + 0.5j)).astype(np.complex64)
    yield compare(f"FFT of {side}x{side} complex64", 1.7, lambda m, z: m.fft.fft2(z), z)
