"""Blurs: on one texture beside wgpu-py, in tiles on a huge image, in a pipeline, and between files.

`python bench/images.py SHADER` measures another WGSL blur with the bindings of examples/blur.wgsl.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from harness import BLUR, Array, bits, check, check_near, device_seconds, on_cpu, peer, seconds
from results import Row, Target
from steppers import wgpu_device

import pumice as pm

PASSES = 6
MIB = 2**20
GAUSSIAN = BLUR.with_name("gaussian.wgsl")


def noise(side: int) -> Array:
    return bits(np.random.default_rng(0), (side, side, 4), "uint8")


def blur_with_wgpu(wgpu: Any, shader: Path, image: Array) -> tuple[float, Array]:
    """The median time between timestamps around one compute pass, and the result."""
    device = wgpu_device(wgpu, "timestamp-query")
    module = device.create_shader_module(code=shader.read_text("utf-8"))
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
    width, height, _ = pm.Kernel(pm.Shader.load(shader)).workgroup_size
    side = len(image)
    size, rows = (side, side, 1), {"bytes_per_row": 4 * side}
    usage = "TEXTURE_BINDING|STORAGE_BINDING|COPY_SRC|COPY_DST"
    first, *pair = (
        device.create_texture(size=size, format="rgba8unorm", usage=usage) for _ in range(3)
    )
    device.queue.write_texture({"texture": first}, image, rows, size)
    chain = [first, *pair * PASSES][: PASSES + 1]
    groups = [
        device.create_bind_group(
            layout=pipeline.get_bind_group_layout(0),
            entries=[{"binding": i, "resource": chain[step + i].create_view()} for i in range(2)],
        )
        for step in range(PASSES)
    ]
    stamps = device.create_query_set(type="timestamp", count=2)
    ticks = device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")
    timed = {"query_set": stamps, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}
    times = []
    for _ in range(3 if on_cpu() else 15):
        encoder = device.create_command_encoder()
        for writes in (None, timed):  # The first keeps the device busy, as in device_seconds.
            compute = encoder.begin_compute_pass(timestamp_writes=writes)
            compute.set_pipeline(pipeline)
            for group in groups:
                compute.set_bind_group(0, group)
                compute.dispatch_workgroups(side // width, side // height)
            compute.end()
        encoder.resolve_query_set(stamps, 0, 2, ticks, 0)
        device.queue.submit([encoder.finish()])
        start, end = np.frombuffer(device.queue.read_buffer(ticks), np.uint64)
        times.append(int(end - start) / 1e9)  # A tick is a nanosecond on NVIDIA and lavapipe.
    result = device.queue.read_texture({"texture": chain[-1]}, rows, size)
    return float(np.median(times)), np.frombuffer(result, np.uint8).reshape(image.shape)


def one_texture(shader: Path, side: int) -> Row:
    image = noise(side)
    kernel, texture = pm.Kernel(pm.Shader.load(shader)), pm.Texture(image)
    figures = {
        "pumice": device_seconds(lambda: pm.apply(kernel, texture, PASSES), 3 if on_cpu() else 15)
    }
    if wgpu := peer("wgpu"):
        figures["wgpu-py"], result = blur_with_wgpu(wgpu, shader, image)
        check("pumice or wgpu-py", pm.apply(kernel, texture, PASSES).numpy(), result)
    milliseconds = {who: 1e3 * figure for who, figure in figures.items()}
    work = f"Blur of {side}x{side}, {PASSES} passes"
    return Row(work, "ms", milliseconds, [Target("wgpu-py", 1)], steady=True)


def check_seams(kernel: pm.Kernel, image: Array, result: Array, tile: int) -> None:
    """Compares the corners, and some places where four tiles meet, with untiled runs."""
    side, reach, size = len(image), 64, 96
    for top, left in [
        (0, 0),
        (side - size, side - size),
        *((i * tile - 48, j * tile - 48) for i, j in [(1, 1), (1, 2)]),
    ]:
        y, x = max(top - reach, 0), max(left - reach, 0)
        untiled = pm.apply(kernel, image[y : top + size + reach, x : left + size + reach], PASSES)
        check(
            "Tiling",
            result[top : top + size, left : left + size],
            untiled[top - y :, left - x :][:size, :size],
        )


def peak_resident() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def huge_image(shader: Path) -> list[Row]:
    """Runs in a process of its own, so that the peaks of memory are its own too."""
    side, tile, sample = (640, 256, 256) if on_cpu() else (40_000, 4096, 8192)
    device, kernel = pm.Device(), pm.Kernel(pm.Shader.load(shader))
    image = noise(side)
    result = np.zeros_like(image)
    start = time.perf_counter()
    pm.apply(kernel, image, PASSES, tile=tile if on_cpu() else None, out=result, progress=False)
    elapsed = time.perf_counter() - start
    on_host = peak_resident() - image.nbytes - result.nbytes
    on_device = device.stats().peak_memory
    check_seams(kernel, image, result, tile)

    # No device takes the image whole, so both bounds are scaled up from a part of it.
    scale = (side / sample) ** 2
    part, back = image[:sample, :sample], result[:sample, :sample]
    texture = pm.Texture(part)
    compute = scale * device_seconds(lambda: pm.apply(kernel, texture, PASSES), repeats=3)

    def round_trip() -> None:
        texture.write(part)
        texture.numpy(out=back)

    transfer = scale * seconds(round_trip, 3, 1)
    larger = "pumice, compute alone" if compute >= transfer else "pumice, transfer alone"
    figures = {
        "pumice": elapsed,
        "pumice, compute alone": compute,
        "pumice, transfer alone": transfer,
    }
    return [
        Row(f"Blur of {side}x{side} in tiles", "s", figures, [Target(larger, 1.3)]),
        Row("Its device memory", "MiB", {"pumice": on_device / MIB}, [Target(None, 1024)]),
        Row(
            "Its host memory beyond input and output",
            "MiB",
            {"pumice": on_host / MIB},
            [Target(None, 1024)],
        ),
    ]


def pipeline() -> Row:
    """Three light steps as one job, beside a call for each. No result is newly allocated."""
    side, tile = (1024, 512) if on_cpu() else (20_000, None)
    steps = [pm.Kernel(pm.Shader.load(BLUR), constants={"radius": radius}) for radius in (1, 2, 1)]
    image = noise(side)
    together, apart, between = (np.ones_like(image) for _ in range(3))

    def one_by_one() -> None:
        for step, source, out in zip(
            steps, (image, apart, between), (apart, between, apart), strict=True
        ):
            pm.apply(step, source, tile=tile, out=out, progress=False)

    figures = {
        "pumice": seconds(
            lambda: pm.apply(steps, image, tile=tile, out=together, progress=False), 3, 1
        ),
        "pumice, three calls": seconds(one_by_one, 3, 1),
    }
    check("A pipeline", together, apart)
    return Row(f"Three steps on {side}x{side}", "s", figures, [Target("pumice, three calls", 0.5)])


def tiff_to_tiff() -> Row:
    """A Gaussian blur of an uncompressed, tiled RGB file. pyvips uses all cores."""
    side, sigma = 512 if on_cpu() else 20_000, 10
    shader = pm.Shader.load(GAUSSIAN)
    steps = [
        pm.Kernel(shader, entry=entry, constants={"sigma": sigma}) for entry in ("across", "down")
    ]
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, f"{name}.tif") for name in ("in", "ours", "theirs"))
        pm.write_image(source, noise(side)[..., :3])
        figures = {
            "pumice": seconds(lambda: pm.apply(steps, source, out=ours, progress=False), 3, 1)
        }
        if pyvips := peer("pyvips"):
            pyvips.cache_set_max(0)

            def blur_with_pyvips() -> None:
                # This amplitude cuts the curve at three sigmas, as the shader does.
                blurred = pyvips.Image.new_from_file(source).gaussblur(sigma, min_ampl=0.011)
                blurred.write_to_file(theirs, tile=True, tile_width=256, tile_height=256)

            figures["pyvips"] = seconds(blur_with_pyvips, 3, 1)
            corners = [pm.open_image(path)[:300, :300, :3].astype(float) for path in (ours, theirs)]
            check_near("pumice or pyvips", corners[0], corners[1], 3)
    return Row(f"TIFF to TIFF, sigma {sigma}, {side}x{side}", "s", figures, [Target("pyvips", 1)])


def rows(shader: Path = BLUR) -> Iterator[Row]:
    for side in (128,) if on_cpu() else (1024, 4096):
        yield one_texture(shader, side)
    with get_context("spawn").Pool(1) as process:
        yield from process.apply(huge_image, (shader,))
    yield pipeline()
    yield tiff_to_tiff()


if __name__ == "__main__":
    for row in rows(*map(Path, sys.argv[1:])):
        print(row)
