"""Times one matrix product on the host's clock, beside cuBLAS, and checks all of its elements."""

import math
from functools import partial
from typing import Any

import numpy as np
from harness import by_turns, call_seconds, normal, on_cpu, peer
from results import Row

import pumice as pm
from pumice import ops

type Shape = tuple[int, ...]

DTYPES = {"f16": "float16", "f32": "float32"}
#: The error allowed in an element, relative to its size plus that of a typical element.
TOLERANCES = {"f16": 2e-3, "f32": 3e-5}
#: cuBLAS may also round its partial sums to the type of the result.
CUBLAS_LEEWAY = 10


def check_product(who: str, result: Any, exact: Any, depth: int, tolerance: float) -> None:
    """Takes NumPy arrays or PyTorch tensors, and operands of the standard normal distribution."""
    if not (abs(result - exact) <= tolerance * (abs(exact) + math.sqrt(depth))).all():
        raise AssertionError(f"{who} gave a wrong product of {tuple(exact.shape)}, {depth} deep")


def product_row(rng: np.random.Generator, kind: str, left: Shape, right: Shape, work: str) -> Row:
    """Measures operands of these shapes, and of the type "f16" or "f32", which the result has too.

    With PyTorch, the operands and the float64 product are made on the device.
    """
    dtype, depth = DTYPES[kind], left[-1]
    if torch := peer("torch"):
        torch.manual_seed(int(rng.integers(2**31)))
        a, b = (torch.randn(s, dtype=getattr(torch, dtype), device="cuda") for s in (left, right))
        exact = a.double() @ b.double()
        torch.cuda.synchronize()
    else:
        a, b = normal(rng, left, dtype), normal(rng, right, dtype)
        exact = a.astype(np.float64) @ b.astype(np.float64)
    multiplications = depth * math.prod(exact.shape)
    calls = 2 if on_cpu() else min(max(200 * 10**9 // multiplications, 3), 50)

    out = pm.Buffer.zeros(tuple(exact.shape), dtype)
    ours = partial(ops.matmul, pm.Buffer(a), pm.Buffer(b), out)
    measures = {"pumice": partial(call_seconds, ours, pm.sync, calls, 3)}
    if torch:
        measures["cuBLAS"] = partial(call_seconds, lambda: a @ b, torch.cuda.synchronize, calls, 3)
        check_product("cuBLAS", a @ b, exact, depth, CUBLAS_LEEWAY * TOLERANCES[kind])
    elif on_cpu() and kind == "f32":
        measures["NumPy"] = partial(call_seconds, lambda: a @ b, lambda: None, calls, 3)
    times = by_turns(measures, 3 if multiplications < 10**10 else 1)
    result = torch.from_numpy(out.numpy()).cuda() if torch else out.numpy()
    check_product("pumice", result, exact, depth, TOLERANCES[kind])
    return Row(f"{kind} {work}", "us", {who: 1e6 * time for who, time in times.items()})


def matrices_row(rng: np.random.Generator, kind: str, shape: Shape) -> Row:
    """Measures a product of rows x depth x columns, which may follow the length of a batch."""
    *batch, rows, depth, columns = shape
    work = f"product, {rows}x{depth}x{columns}" + "".join(f", batch of {n:,}" for n in batch)
    return product_row(rng, kind, (*batch, rows, depth), (*batch, depth, columns), work)
