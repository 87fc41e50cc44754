"""Bandwidth: between NumPy and the device, a whole small job, and the device's own memory."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import (
    SHADERS,
    Array,
    check,
    cuda_seconds,
    device_seconds,
    on_cpu,
    peer,
    seconds,
    uniform,
)
from results import Row, Target
from steppers import wgpu_bind, wgpu_device

import pumice as pm

SIDE = 3200
# The published figures are for workgroups of 32 by 32, which are too large for an example.
GROUP = 32
ADD = re.sub(
    r"@workgroup_size\(\d+, \d+\)",
    f"@workgroup_size({GROUP}, {GROUP})",
    (SHADERS.parent.parent / "examples/add.wgsl").read_text("utf-8"),
)


def copies(data: Array) -> Iterator[Row]:
    def rate(work: Any) -> float:
        return data.nbytes / seconds(work, repeats=5, warm_ups=1) / 1e9

    device = pm.Device()
    buffer = pm.Buffer.empty(data.shape, data.dtype)
    back = np.full_like(data, -1)

    def upload() -> None:
        buffer.write(data)
        device.sync()

    up, down = {"pumice": rate(upload)}, {"pumice": rate(lambda: buffer.numpy(out=back))}
    check("pumice", back, data)
    if cupy := peer("cupy"):
        array = cupy.empty(data.shape, data.dtype)
        back.fill(-1)
        up["CuPy"] = rate(lambda: (array.set(data), cupy.cuda.Device().synchronize()))
        down["CuPy"] = rate(lambda: array.get(out=back))
        check("CuPy", back, data)
    if torch := peer("torch"):
        tensor = torch.empty(data.shape, device="cuda")
        back.fill(-1)
        up["PyTorch"] = rate(
            lambda: (tensor.copy_(torch.from_numpy(data)), torch.cuda.synchronize())
        )
        down["PyTorch"] = rate(lambda: torch.from_numpy(back).copy_(tensor))
        check("PyTorch", back, data)
    size = f"{data.nbytes >> 20} MiB"
    yield Row(f"{size} from NumPy to the device", "GB/s", up, [Target("CuPy", 2.5)])
    yield Row(f"{size} back into an array", "GB/s", down, [Target("CuPy", 2)])
    staging = device.stats().peak_staging_memory / 2**20
    yield Row("Staging memory for both", "MiB", {"pumice": staging}, [Target(None, 256)])


def add_with_wgpu(wgpu: Any, a: Array, b: Array) -> Any:
    device = wgpu_device(wgpu)
    module = device.create_shader_module(code=ADD)
    pipeline = device.create_compute_pipeline(
        layout="auto", compute={"module": module, "entry_point": "tiles"}
    )
    dims = device.create_buffer_with_data(data=np.array([SIDE, SIDE], np.uint32), usage="UNIFORM")
    buffers = [
        device.create_buffer(size=a.nbytes, usage="STORAGE|COPY_SRC|COPY_DST") for _ in range(3)
    ]
    groups = [wgpu_bind(device, pipeline, 0, [dims]), wgpu_bind(device, pipeline, 1, buffers)]

    def add() -> Array:
        device.queue.write_buffer(buffers[0], 0, a)
        device.queue.write_buffer(buffers[1], 0, b)
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        for index, group in enumerate(groups):
            compute.set_bind_group(index, group)
        compute.dispatch_workgroups(SIDE // GROUP, SIDE // GROUP)
        compute.end()
        device.queue.submit([encoder.finish()])
        return np.frombuffer(device.queue.read_buffer(buffers[2]), np.int32).reshape(a.shape)

    return add


def whole_job(rng: np.random.Generator) -> Row:
    a, b = rng.integers(-(2**30), 2**30, (2, SIDE, SIDE), dtype=np.int32)
    c: Array = np.zeros_like(a)
    kernel = pm.Kernel(pm.Shader(ADD), "tiles")

    def add() -> Array:
        kernel.run((SIDE, SIDE), a=a, b=b, c=c, dims={"x": SIDE, "y": SIDE})
        return c

    contenders: dict[str, Callable[[], Array]] = {
        "pumice": add,
        "NumPy": lambda: np.add(a, b, out=c),
    }
    if cupy := peer("cupy"):
        contenders["CuPy"] = lambda: (cupy.asarray(a) + cupy.asarray(b)).get(out=c)
    if torch := peer("torch"):
        contenders["PyTorch"] = lambda: (
            torch.from_numpy(c)
            .copy_(torch.from_numpy(a).cuda() + torch.from_numpy(b).cuda())
            .numpy()
        )
    if wgpu := peer("wgpu"):
        contenders["wgpu-py"] = add_with_wgpu(wgpu, a, b)
    figures = {}
    for who, work in contenders.items():
        c.fill(0)
        check(who, work(), a + b)
        figures[who] = seconds(work) * 1e3
    return Row(
        f"{SIDE}x{SIDE} add, NumPy to NumPy",
        "ms",
        figures,
        [Target("CuPy", 0.5), Target("wgpu-py", 0.2)],
    )


def streaming(a: Array, b: Array) -> Iterator[Row]:
    expected = a + b
    moved = 3 * a.nbytes / 1e9
    peers = {}
    if torch := peer("torch"):
        x, y = torch.from_numpy(a).cuda(), torch.from_numpy(b).cuda()
        z = torch.zeros_like(x)
        peers["PyTorch"] = moved / cuda_seconds(lambda: torch.add(x, y, out=z), calls=5)
        check("PyTorch", z.cpu().numpy(), expected)
    inputs = {"a": pm.Buffer(a), "b": pm.Buffer(b)}
    for language, name in [("WGSL", "stream.wgsl"), ("GLSL", "stream.comp")]:
        kernel = pm.Kernel(pm.Shader.load(SHADERS / name))
        c = pm.Buffer.zeros(a.shape)
        kernel.set(inputs, c=c)
        rate = moved / device_seconds(partial(kernel.run, len(a)), calls=1 if on_cpu() else 5)
        check("pumice", c.numpy(), expected)
        work = f"Streaming add over {3 * a.nbytes >> 20} MiB, {language}"
        figures, targets = {"pumice": rate} | peers, [Target("PyTorch", 0.93)]
        yield Row(work, "GB/s", figures, targets, steady=True, detail=language != "WGSL")


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    vectors = 2**22 if on_cpu() else 2**26
    a = uniform(rng, (vectors, 4))
    yield from copies(a)
    yield whole_job(rng)
    yield from streaming(a, uniform(rng, (vectors, 4)))
