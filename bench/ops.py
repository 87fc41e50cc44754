"""The tuned kernels, on data that is on the device already. A CPU's peers are NumPy and SciPy."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from harness import (
    BLUR,
    Array,
    bits,
    call_seconds,
    check,
    check_near,
    cuda_seconds,
    device_seconds,
    normal,
    on_cpu,
    peer,
    seconds,
    uniform,
)
from results import Row, Target

import pumice as pm
from pumice import ops


def pumice_seconds(work: Callable[[], object]) -> float:
    return device_seconds(work, repeats=3) if on_cpu() else device_seconds(work, calls=3)


def matmul_rates(
    rng: np.random.Generator, dtype: str, shape: tuple[int, int, int], fused: bool = False
) -> dict[str, float]:
    """In 10^12 operations a second. Floats are stored in the operands' type, as cuBLAS does."""
    rows, depth, columns = shape
    random = bits if dtype == "int8" else normal
    a, b = random(rng, (rows, depth), dtype), random(rng, (depth, columns), dtype)
    bias = random(rng, (columns,), dtype)
    sample = [0, *rng.choice(rows, 14), rows - 1]
    expected = a[sample].astype(np.float64) @ b.astype(np.float64)
    if fused:
        expected = np.maximum(expected + bias, 0)
    error = {"int8": 0, "float16": 2e-3, "float32": 1e-5}[dtype] * np.abs(expected).max()

    out = pm.Buffer.zeros((rows, columns), "int32" if dtype == "int8" else dtype)
    work = partial(ops.matmul, pm.Buffer(a), pm.Buffer(b), out)
    if fused:
        work = partial(work, "max(value + bias[column], 0.0)", bind={"bias": pm.Buffer(bias)})
    times = {"pumice": pumice_seconds(work)}
    check_near("pumice", out.numpy()[sample], expected, error)

    if torch := peer("torch"):
        torch.backends.cuda.matmul.allow_tf32 = False
        x, y, z = (torch.from_numpy(array).cuda() for array in (a, b, bias))
        if dtype == "int8":  # cuBLAS is quick only with `b` stored by columns.
            work = partial(torch._int_mm, x, y.T.contiguous().T)
        else:
            work = partial(torch._addmm_activation, z, x, y) if fused else partial(torch.mm, x, y)
        times["cuBLAS"] = cuda_seconds(work, calls=3)
        check_near("cuBLAS", work().cpu().numpy()[sample], expected, error)
    elif on_cpu() and dtype == "float32":
        times["NumPy"] = seconds(lambda: a @ b)
    return {who: 2e-12 * rows * depth * columns / time for who, time in times.items()}


def matmuls(rng: np.random.Generator) -> Iterator[Row]:
    side, uneven = (512, (504, 376, 624)) if on_cpu() else (4096, (4000, 3000, 5000))
    square = (side, side, side)
    half = matmul_rates(rng, "float16", square)
    yield Row(f"f16 matmul, {side}", "TFLOP/s", half, [Target("cuBLAS", 0.55)])
    plain = f"pumice, plain {side}"
    for work, shape, fused, bound in [
        ("x".join(map(str, uneven)), uneven, False, 0.85),
        (f"{side}, bias and ReLU fused", square, True, 0.95),
    ]:
        rates = matmul_rates(rng, "float16", shape, fused) | {plain: half["pumice"]}
        yield Row(
            f"f16 matmul, {work}", "TFLOP/s", rates, [] if on_cpu() else [Target(plain, bound)]
        )
    rates = matmul_rates(rng, "float16", (2 * side, 2 * side, 2 * side))
    yield Row(f"f16 matmul, {2 * side}", "TFLOP/s", rates, [Target("cuBLAS", 0.55)])
    yield Row(f"int8 matmul, {side}", "TOP/s", matmul_rates(rng, "int8", square))
    rates = matmul_rates(rng, "float32", square)
    yield Row(f"f32 matmul, {side}", "TFLOP/s", rates, [Target("cuBLAS", 0.7)])


def blurs(rng: np.random.Generator) -> Iterator[Row]:
    side = 1024 if on_cpu() else 8192
    pixels = bits(rng, (side, side, 4), "uint8")
    image, direct = pm.Texture(pixels), pm.Texture(size=(side, side))
    kernel = pm.Kernel(pm.Shader.load(BLUR))
    run_direct = partial(kernel.run, (side, side), source=image, blurred=direct)
    blur = partial(ops.box_blur, image, 10, edge="clamp")
    figures = {
        "pumice": pumice_seconds(blur) * 1e3,
        "blur.wgsl": device_seconds(run_direct, repeats=1 if on_cpu() else 3) * 1e3,
    }
    calls = 2 if on_cpu() else 50
    in_a_row = figures | {"pumice": call_seconds(blur, pm.sync, calls) * 1e3}
    check_near("pumice", blur().numpy(), direct.numpy(), 1)
    work, targets = f"Box blur, radius 10, {side}x{side}", [Target("blur.wgsl", 1 / 15)]
    yield Row(work, "ms", figures, targets)
    yield Row(f"The same, {calls} calls in a row on the host's clock", "ms", in_a_row, targets)

    wide = ops.box_blur(image, 50, edge="clamp").numpy()
    padded = np.pad(pixels, [(50, 50), (50, 50), (0, 0)], "edge")
    for y, x in rng.integers(0, side, (200, 2)):
        window = padded[y : y + 101, x : x + 101]
        check_near("pumice", wide[y, x], window.sum((0, 1)) / 101**2, 0.5)
    figures = {
        "pumice": pumice_seconds(lambda: ops.box_blur(image, 50, edge="clamp")) * 1e3,
        "pumice, radius 10": figures["pumice"],
    }
    yield Row(
        f"Box blur, radius 50, {side}x{side}", "ms", figures, [Target("pumice, radius 10", 1.5)]
    )


def filter_row(work: str, name: str, x: Array, argument: Any, targets: list[Target]) -> Row:
    """Times a filter that SciPy has under the same name, and checks a corner against SciPy."""
    scipy_filter = getattr(importlib.import_module("scipy.ndimage"), name)
    corner, with_halo = (slice(40),) * x.ndim, (slice(60),) * x.ndim
    expected = scipy_filter(x[with_halo], argument)[corner]
    ours = partial(getattr(ops, name), pm.Buffer(x), argument)
    times = {"pumice": pumice_seconds(ours)}
    check_near("pumice", ours()[corner].numpy(), expected, 1e-5)
    if cupy := peer("cupy"):
        cupy_filter = getattr(importlib.import_module("cupyx.scipy.ndimage"), name)
        on_device = cupy.asarray(argument) if isinstance(argument, np.ndarray) else argument
        theirs = partial(cupy_filter, cupy.asarray(x), on_device)
        times["CuPy"] = cuda_seconds(theirs, calls=3)
        check_near("CuPy", theirs()[corner].get(), expected, 1e-5)
    if on_cpu():
        times["SciPy"] = seconds(partial(scipy_filter, x, argument), repeats=3, warm_ups=0)
    figures = {who: time * 1e3 for who, time in times.items()}
    return Row(f"{work}, {'x'.join(map(str, x.shape))} float32", "ms", figures, targets)


def filters(rng: np.random.Generator) -> Iterator[Row]:
    volume = uniform(rng, (128 if on_cpu() else 512,) * 3)
    yield filter_row("Gaussian, sigma 3", "gaussian_filter", volume, 3, [Target("CuPy", 1.0)])
    image = uniform(rng, (512 if on_cpu() else 4096,) * 2)
    yield filter_row("Convolution with 9x9", "convolve", image, uniform(rng, (9, 9)) / 81, [])
    for size in (5, 15):
        yield filter_row(f"Median of {size}x{size}", "median_filter", image, size, [])


def new_texture(rng: np.random.Generator) -> Row:
    side = 1024 if on_cpu() else 8192
    texture = partial(pm.Texture, size=(side, side))
    buffer = partial(pm.Buffer.zeros, (side, side), "u4")
    figures = {
        "pumice": call_seconds(texture, pm.sync, 20) * 1e3,
        "pumice, a Buffer": call_seconds(buffer, pm.sync, 20) * 1e3,
    }
    pm.Texture(bits(rng, (side, side, 4), "uint8"))  # This leaves other values in reused memory.
    pm.sync()
    check("pumice", texture().numpy(), np.zeros((side, side, 4), np.uint8))
    return Row(f"A new Texture of {side}x{side} zeros", "ms", figures)


def sequence_row(
    work: str, x: Array, ours: Any, theirs: dict[str, Any], verify: Any, bound: float
) -> Row:
    """`theirs` has a function for each peer, of its module and its array."""
    buffer = pm.Buffer(x)
    times = {"pumice": pumice_seconds(lambda: ours(buffer))}
    verify("pumice", ours(buffer).numpy())
    if torch := peer("torch"):
        run = partial(theirs["PyTorch"], torch, torch.from_numpy(x).cuda())
        times["PyTorch"] = cuda_seconds(run, calls=3)
        verify("PyTorch", run().cpu().numpy())
    if cupy := peer("cupy"):
        run = partial(theirs["NumPy"], cupy, cupy.asarray(x))
        times["CuPy"] = cuda_seconds(run, calls=3)
        verify("CuPy", run().get())
    if on_cpu():
        times["NumPy"] = seconds(partial(theirs["NumPy"], np, x), repeats=3, warm_ups=1)
    return Row(
        f"{work} of 2^{len(x).bit_length() - 1} {x.dtype}",
        "Gitem/s",
        {who: len(x) / time / 1e9 for who, time in times.items()},
        [Target("PyTorch", bound), Target("CuPy", bound)],
    )


def sequences(rng: np.random.Generator) -> Iterator[Row]:
    count = 2**22 if on_cpu() else 2**28
    floats = uniform(rng, (count,))
    total = floats.sum(dtype=np.float64)
    yield sequence_row(
        "Sum",
        floats,
        ops.reduce,
        {"PyTorch": lambda _, x: x.sum(), "NumPy": lambda _, x: x.sum()},
        partial(check_near, expected=total, error=1e-5 * total),
        0.95,
    )
    keys = bits(rng, (count,), "int32")
    yield sequence_row(
        "Scan",
        keys,
        ops.scan,
        dict.fromkeys(["PyTorch", "NumPy"], lambda module, x: module.cumsum(x, 0, dtype=x.dtype)),
        partial(check, expected=np.cumsum(keys, dtype=np.int32)),
        0.8,
    )
    # PyTorch has no sort of keys alone: it also makes int64 indices. CuPy does the same work as us.
    yield sequence_row(
        "Sort",
        keys,
        ops.sort,
        {"PyTorch": lambda _, x: x.sort().values, "NumPy": lambda module, x: module.sort(x)},
        partial(check, expected=np.sort(keys)),
        0.6,
    )


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for row in chain(matmuls(rng), blurs(rng), filters(rng), sequences(rng)):
        yield replace(row, steady=True)
    yield new_texture(rng)
