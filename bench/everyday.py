"""Small and awkward sizes, at which a call's cost is mostly latency or a poor choice of kernel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from harness import Array, by_turns, call_seconds, check, check_near, on_cpu, peer, uniform
from products import Shape, matrices_row, product_row
from results import Row, Target

import pumice as pm
from pumice import ops

#: The type, the shape as [batch,] rows, depth and columns, and the bound on the ratio to cuBLAS.
PRODUCTS: list[tuple[str, Shape, float]] = [
    ("f16", (1, 4096, 4096), 1.25),
    ("f16", (16, 4096, 4096), 1.25),
    ("f32", (1, 4096, 4096), 1.25),
    ("f16", (128, 128, 128), 1),
    ("f16", (512, 512, 512), 1),
    ("f16", (1023, 1023, 1023), 2),
    ("f16", (1024, 1024, 1024), 2),
    ("f16", (2048, 2048, 2048), 2),
    ("f16", (128, 65536, 128), 2),
    ("f32", (1024, 1024, 1024), 1.25),
]
#: Related shapes, as details, so that tuning for the shapes above cannot hide a cliff beside them.
NEIGHBOURS: list[tuple[str, Shape, float]] = [
    ("f16", (4096, 4096, 1), 1.25),
    ("f32", (4096, 4096, 1), 1.25),
    ("f16", (5, 3001, 7001), 2),
    ("f16", (17, 4096, 4096), 2),
    ("f32", (64, 65536, 64), 2),
    ("f16", (4096, 16, 16, 16), 2),
    ("f16", (256, 64, 64, 64), 2),
    ("f32", (65536, 3, 3, 3), 2),
    ("f32", (1024, 32, 32, 32), 2),
]


def products(rng: np.random.Generator) -> Iterator[Row]:
    for detail, cases in (False, PRODUCTS), (True, NEIGHBOURS):
        for kind, shape, bound in cases:
            lengths = tuple(n // 8 if on_cpu() and n >= 64 else n for n in shape)
            row = matrices_row(rng, kind, lengths)
            yield replace(row, targets=[Target("cuBLAS", bound)], detail=detail)
    for count in 4096, 2**20:
        row = product_row(rng, "f32", (count,), (count,), f"dot product of {count:,}")
        yield replace(row, targets=[Target("cuBLAS", 1.25)], detail=True)


@dataclass(frozen=True)
class Operation:
    """An operation on a float32 vector, as each library spells it."""

    name: str
    ours: Callable[[pm.Buffer], Any]
    pytorch: Callable[[Any], Any]
    numpy: Callable[[Array], Any]
    #: The error allowed, relative to the largest element of the result.
    tolerance: float
    calls: int
    #: The bound on the ratio to PyTorch's time.
    bound: float


SUM = Operation("Sum", ops.reduce, lambda x: x.sum(), np.sum, 1e-5, 500, 1)
SUM_ON_HOST = Operation(
    "Sum to the host",
    lambda x: float(ops.reduce(x)),
    lambda x: x.sum().item(),
    np.sum,
    1e-5,
    200,
    1.1,
)
SCAN = Operation("Scan", ops.scan, lambda x: x.cumsum(0), np.cumsum, 1e-5, 500, 1)
SORT = Operation("Sort", ops.sort, lambda x: x.sort()[0], np.sort, 0, 100, 1)

#: Each operation, the lengths that the manual shows, and those that are details.
SEQUENCES = [
    (SUM, [2**20], [4096]),
    (SUM_ON_HOST, [4096, 2**20], []),
    (SCAN, [2**20], [4096]),
    (SORT, [4096, 2**20], [100, 5000, 30_000, 250_000, 3_000_000]),
]


#: Each library's call, and its way of waiting for the device.
type Contenders = dict[str, tuple[Callable[[], Any], Callable[[], object]]]


def microseconds(contenders: Contenders, calls: int) -> dict[str, float]:
    measures = {who: partial(call_seconds, *it, calls, 3) for who, it in contenders.items()}
    return {who: 1e6 * time for who, time in by_turns(measures).items()}


def sequence_row(operation: Operation, x: Array, detail: bool) -> Row:
    expected = operation.numpy(x.astype(np.float64))
    contenders: Contenders = {"pumice": (partial(operation.ours, pm.Buffer(x)), pm.sync)}
    if torch := peer("torch"):
        tensor = torch.from_numpy(x).cuda()
        contenders["PyTorch"] = (partial(operation.pytorch, tensor), torch.cuda.synchronize)
    figures = microseconds(contenders, 1 if on_cpu() else operation.calls)
    for who, (work, _) in contenders.items():
        result = work()
        on_host = np.asarray(result.cpu() if hasattr(result, "cpu") else result)
        check_near(who, on_host, expected, operation.tolerance * expected.max())
    targets = [Target("PyTorch", operation.bound)]
    return Row(f"{operation.name} of {len(x):,} float32", "us", figures, targets, detail=detail)


def zeros_row(rng: np.random.Generator, count: int) -> Row:
    ours = partial(pm.Buffer.zeros, count, "f4")
    contenders: Contenders = {"pumice": (ours, pm.sync)}
    pm.Buffer(uniform(rng, (count,)))  # This leaves other values in the memory that is reused next.
    pm.sync()
    check("pumice", ours().numpy(), np.zeros(count))
    if cupy := peer("cupy"):
        theirs = partial(cupy.zeros, count, "f4")
        contenders["CuPy"] = (theirs, cupy.cuda.Device().synchronize)
        check("CuPy", theirs().get(), np.zeros(count))
    figures = microseconds(contenders, 1000)
    return Row(f"A new array of {count:,} zeros", "us", figures, [Target("CuPy", 0.7)])


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    yield from products(rng)
    for operation, shown, details in SEQUENCES:
        for count in sorted(shown + details):
            yield sequence_row(operation, uniform(rng, (count,)), count in details)
    yield zeros_row(rng, 4096)
