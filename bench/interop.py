"""Handing a shared tensor from PyTorch to pumice and back."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from dispatch import after
from harness import SHADERS, check, peer, seconds
from results import Row, Target

import pumice as pm

TURNS = 1000


def rows() -> Iterator[Row]:
    torch = peer("torch")
    if torch is None:
        return
    kernel = pm.Kernel(pm.Shader.load(SHADERS / "step.wgsl"))
    start = np.random.default_rng(0).integers(2**32, size=64, dtype=np.uint32)
    buffer = pm.Buffer.zeros(2**28, "i4")
    shared = torch.from_dlpack(buffer)

    def each_way(tensor: Any, step: Callable[[], None]) -> float:
        """Half of a turn, whose two kernels touch 256 bytes. Each depends on the one before."""
        head = tensor[:64]
        head.copy_(torch.from_numpy(start.view(np.int32)))

        def chain() -> None:
            for _ in range(TURNS):
                step()
                head.bitwise_not_()
            torch.cuda.synchronize()

        time = seconds(chain, repeats=5, warm_ups=1)
        expected = start
        for _ in range(6 * TURNS):
            expected = ~after(expected, 1)
        check("pumice", head.cpu().numpy().view(np.uint32), expected)
        return time / TURNS / 2 * 1e6

    own, apart = shared[:64].clone(), pm.Buffer(start)

    def switch() -> None:
        kernel.run(64, state=apart)
        pm.sync()
        own.bitwise_not_()
        torch.cuda.synchronize()

    floor = {"sharing nothing": seconds(switch, repeats=TURNS) / 2 * 1e6}
    time = each_way(shared, lambda: kernel.run(64, state=buffer))
    yield Row(
        "Hand-over of 1 GiB with PyTorch, each way",
        "us",
        {"pumice": time} | floor,
        [Target(None, 100)],
    )
    time = each_way(own, lambda: kernel.run(64, state=own))
    yield Row("The same for 256 bytes that PyTorch made", "us", {"pumice": time} | floor)
