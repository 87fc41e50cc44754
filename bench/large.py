"""Arrays that are larger than one storage binding, and that have more than 2^32 elements."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import SHADERS, bits, check, cuda_seconds, device_seconds, on_cpu, peer
from results import Row, Target

import pumice as pm
import pumice.numpy as xp

#: The arrays repeat a random block of this length. It is prime, so an offset that wraps around at
#: a power of two finds other values than it should.
PERIOD = 10_000_019


def affordable(size: int) -> int:
    """Reduces a size in bytes to what suits the device. On a CPU it still exceeds one binding."""
    info = pm.Device().info
    return min(size, info.limits.max_storage_binding * 3 // 2 if on_cpu() else info.memory // 3)


def periods(array: Any, block: Any) -> Iterator[tuple[Any, Any]]:
    """Yields each stretch of a Buffer or a tensor, with as much of the block as fits it."""
    for start in range(0, len(array), PERIOD):
        stretch = array[start : start + PERIOD]
        yield stretch, block[: len(stretch)]


def repeat_into(array: Any, block: Any) -> None:
    for stretch, values in periods(array, block):
        stretch[...] = values


def check_repeats(who: str, array: Any, block: Any) -> None:
    if not all((stretch == values).all() for stretch, values in periods(array, block)):
        raise AssertionError(f"{who} gave a wrong result")


def update(rng: np.random.Generator) -> Row:
    count = affordable(20 * 2**30) // 16
    block = bits(rng, (PERIOD, 4), "uint16").astype(np.float32)  # Adding 1 to these is exact.
    kernel = pm.Kernel(pm.Shader.load(SHADERS / "increment.wgsl"))
    values = pm.Buffer.empty((count, 4), "f4")
    repeat_into(values, pm.Buffer(block))
    updates = {"pumice": 0, "PyTorch": 0}

    def ours() -> None:
        kernel.run(count, values=values)
        updates["pumice"] += 1

    times = {"pumice": device_seconds(ours, repeats=3)}
    expected = block + updates["pumice"]
    check_repeats("pumice", values, pm.Buffer(expected))
    # The end is also read back, so that the check does not rest on pumice's kernels alone.
    check("pumice", values[-1000:].numpy(), expected[np.arange(count - 1000, count) % PERIOD])

    if torch := peer("torch"):
        tensor, start = torch.empty((count, 4), device="cuda"), torch.from_numpy(block).cuda()
        repeat_into(tensor, start)

        def theirs() -> None:
            tensor.add_(1)
            updates["PyTorch"] += 1

        times["PyTorch"] = cuda_seconds(theirs, repeats=3)
        check_repeats("PyTorch", tensor, start + updates["PyTorch"])
    rates = {who: 2 * values.nbytes / time / 1e9 for who, time in times.items()}
    work = f"Update of {values.nbytes / 2**30:.3g} GiB in place, WGSL"
    return Row(work, "GB/s", rates, [Target("PyTorch", 0.85)], steady=True)


def byte_sum(rng: np.random.Generator) -> Row:
    count = affordable(6 * 10**9)
    block = bits(rng, (PERIOD,), "uint8")
    values = pm.Buffer.empty(count, "u1")
    repeat_into(values, pm.Buffer(block))
    time = device_seconds(lambda: xp.evaluate(xp.sum(values)), repeats=3)
    whole, rest = divmod(count, PERIOD)
    check("pumice", xp.sum(values).numpy(), whole * block.sum() + block[:rest].sum())
    return Row(f"Exact sum of {count:,} bytes", "GB/s", {"pumice": count / time / 1e9}, steady=True)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    yield byte_sum(rng)
    pm.Device().trim()
    yield update(rng)
