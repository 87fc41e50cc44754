"""The memory of dropped Textures and Buffers serves new ones, and is not hoarded."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_array_equal

import pumice as pm
from pumice import ops

MIB = 1 << 20


def noise(rng, height=200, width=300):
    return rng.integers(1, 256, (height, width, 4), np.uint8)


def test_textures_of_varying_sizes_and_formats_share_memory(rng):
    device = anew()
    kept = []
    for _ in range(60):
        height, width = map(int, rng.integers(400, 512, 2))
        pixels = noise(rng, height, width)
        if rng.integers(2):
            pixels = pixels.view(np.uint32)[..., 0]
        texture = pm.Texture(pm.Buffer(pixels, device=device))
        kept.append((pixels[-1], texture.region((0, height - 1), (width, 1)).read_async()))
        del texture
    for row, future in kept:
        assert_array_equal(future.result()[0], row)
    assert device.stats().peak_memory < 12 * MIB


def test_a_recycled_texture_shows_nothing_of_the_last(rng):
    device = anew()
    old = pm.Texture(noise(rng), mips=0, device=device)
    old.name = "old"
    before = device.stats().memory
    del old
    new = pm.Texture(size=(300, 200), format="r32uint", mips=0, device=device)
    assert device.stats().memory == before
    assert new.name == ""
    assert not any(new.mip(level).numpy().any() for level in range(9))


def test_calls_in_a_row_allocate_no_more_than_one(rng):
    device = anew()
    pixels = noise(rng)
    image = pm.Texture(pixels, device=device)
    expected = ops.box_blur(image, 3).numpy()
    before = device.stats().peak_memory
    results = [ops.box_blur(image, 3).read_async() for _ in range(20)]
    assert device.stats().peak_memory < 2 * before
    for result in results:
        assert_array_equal(result.result(), expected)
    del image
    device.trim()
    assert device.stats().memory < 0.2 * pixels.nbytes


def test_a_graph_keeps_its_textures_out_of_the_pool(rng):
    device = anew()
    pixels, other = noise(rng), noise(rng)
    source, result = pm.Texture(pixels, device=device), pm.Texture(other, device=device)
    with pm.record(device=device) as graph:
        between = pm.Texture(size=(300, 200), device=device)
        between.copy_from(source)
        result.copy_from(between)
    del between, source
    bystanders = [pm.Texture(other, device=device) for _ in range(2)]
    graph.replay()
    del graph
    bystanders += [pm.Texture(other, device=device) for _ in range(2)]
    assert_array_equal(result.numpy(), pixels)
    for texture in bystanders:
        assert_array_equal(texture.numpy(), other)


def test_threads_recycle_each_other_s_textures(rng):
    device = anew()
    images = [noise(rng, 64, 64) for _ in range(64)]
    with ThreadPoolExecutor(4) as threads:
        futures = list(threads.map(lambda it: pm.Texture(it, device=device).read_async(), images))
    for pixels, future in zip(images, futures, strict=True):
        assert_array_equal(future.result(), pixels)


@pytest.mark.once
def test_a_loop_keeps_memory_beyond_the_budget_only_while_it_runs():
    device = anew()
    size = (4200 if device.info.kind == "discrete" else 600) * MIB
    if size > min(device.info.limits.max_buffer_size, device.info.memory // 4):
        pytest.skip(f"{device.name} has no memory to spare beyond the pool's budget")

    def held_after_a_step():
        pm.Buffer.empty(size, np.uint8, device=device)
        return device.stats().memory

    assert held_after_a_step() == 0
    assert held_after_a_step() == size
    deadline = time.monotonic() + 60
    while device.stats().memory > 0 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert device.stats().memory == 0
