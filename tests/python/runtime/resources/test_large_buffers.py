"""Buffers that are larger than one allocation may be, used at offsets that 32 bits cannot hold.

tests/vulkan/memory/sparse.cpp covers sparse buffers where no such GPU is at hand.
"""

import pickle

import numpy as np
import pytest
from helpers import anew, library, words
from numpy.testing import assert_array_equal
from simple_kernels import in_place

import pumice as pm

pytestmark = pytest.mark.once

GIB = 1 << 30
STEP = in_place("data[i] = data[i] * 3u + i;", "u32")


def large_buffer(device):
    """A CPU's pages are taken only where they are touched."""
    size = 9 * GIB if device.info.kind == "discrete" else 7 * GIB // 2
    if size > min(device.info.limits.max_buffer_size, device.info.memory // 2):
        pytest.skip(f"{device.name} has no room for a Buffer of {size / GIB} GiB")
    return pm.Buffer.empty(size // 4, np.uint32, device=device)


@pytest.fixture(params=[False, True], ids=["default", "staged"])
def large(request, device):
    if request.param and device.info.kind == "discrete":
        pytest.skip("a discrete GPU stages every transfer")
    return large_buffer(anew(force_staging=request.param))


@pytest.fixture
def on_gpu(device):
    if device.info.kind != "discrete":
        pytest.skip("writing gigabytes takes a discrete GPU")
    return large_buffer(anew())


def windows(buffer, count=4096):
    """Slices across each multiple of a GiB, and at both ends."""
    seams = range(GIB // 4 - count // 2, len(buffer) - count, GIB // 4)
    return [slice(first, first + count) for first in [0, *seams, len(buffer) - count]]


def scatter(rng, buffer):
    written = [(window, words(rng, 4096)) for window in windows(buffer)]
    for window, values in written:
        buffer[window].write(values)
    return written


def test_far_parts_are_written_read_and_bound(rng, large):
    step = pm.Kernel(pm.Shader(STEP), device=large.device)
    written = scatter(rng, large)
    for window, values in written:
        assert_array_equal(large[window].read_async().result(), values)
        step.run(4096, data=large[window])
    for window, values in written:
        expected = values * 3 + np.arange(4096, dtype=np.uint32)
        assert_array_equal(large[window].numpy(), expected)
        assert_array_equal(pickle.loads(pickle.dumps(large[window])).numpy(), expected)
        if large.device.info.has("bufferDeviceAddress"):
            assert large[window].address == large.address + 4 * window.start


def test_far_parts_are_filled_and_copied(rng, large):
    written = scatter(rng, large)
    for window, values in written:
        part, octets = large[window], values.view(np.uint8)
        part.as_bytes()[4001:12003].clear()
        octets[4001:12003] = 0
        part[100:].copy_from(part[:-100])
        values[100:] = values[:-100].copy()
    for window, values in written:
        assert_array_equal(large[window].numpy(), values)


def test_a_view_strides_over_all_of_it(rng, large, need):
    need("bufferDeviceAddress")
    rows = large.view((64, len(large) // 64), np.uint32)
    values = words(rng, 64 * 48).reshape(64, 48)
    rows[::-1, -48:].write(values)
    assert_array_equal(rows[0, -48:].numpy(), values[-1])
    assert_array_equal(rows[:, -48:].numpy(), values[::-1])
    texture = pm.Texture(size=(48, 64), format="r32uint", device=large.device)
    texture.write(rows[:, -48:])
    assert_array_equal(texture.numpy().reshape(64, 48), values[::-1])


def test_far_parts_serve_as_texels_uniforms_and_counts(rng, large):
    device, values = large.device, words(rng, 4096)
    first, last = large[-8192:-4096], large[-4096:]
    first.write(values)
    texture = pm.Texture(size=(64, 64), format="r32uint", device=device)
    texture.write(first.view((64, 64), np.uint32))
    last.view(texture.shape, np.uint32).copy_from(texture)
    assert_array_equal(last.numpy(), values)

    source = """#version 460
        layout(local_size_x = 64) in;
        layout(binding = 0, r32ui) uniform uimageBuffer texels;
        layout(binding = 1) uniform Step { uint x, y, z, add; } step;
        void main() {
            int i = int(gl_GlobalInvocationID.x);
            imageStore(texels, i, imageLoad(texels, i) + step.add);
        }"""
    first[:4].write(np.array([32, 1, 1, 77], np.uint32))
    kernel = pm.Kernel(pm.Shader(source), device=device)
    kernel.set(texels=last, step=first[:4].as_bytes())
    kernel.dispatch_indirect(first[:3])
    values[:2048] += 77
    assert_array_equal(last.numpy(), values)


def test_gigabytes_are_copied_moved_and_cleared(rng, on_gpu):
    written = scatter(rng, on_gpu)
    on_gpu[1:].copy_from(on_gpu[:-1])
    for window, values in written:
        assert_array_equal(on_gpu[window][1:].numpy(), values[:-1])
    on_gpu[:-1].copy_from(on_gpu[1:])
    half = len(on_gpu) // 2
    on_gpu[half:].copy_from(on_gpu[:half])
    for window, values in written[:5]:
        assert_array_equal(on_gpu[half:][window].numpy(), values)
    on_gpu.write(7)
    on_gpu[1:-1].clear()
    assert_array_equal(np.flatnonzero(on_gpu[:: 2**16 - 1].numpy()), [0])
    assert_array_equal(on_gpu[-2:].numpy(), [0, 7])


@pytest.mark.parametrize("stored", ["rgba32float", "rgba8unorm"])
def test_gigabytes_of_pixels_are_copied_and_converted(rng, on_gpu, stored):
    side = 12288
    pixels = on_gpu[-4 * side**2 :].view((side, side, 4), np.float32)
    rows = slice(None, None, 1117)
    levels = rng.integers(0, 256, pixels[rows].shape, np.uint8)
    values = levels / np.float32(255)
    pixels[rows].write(values)
    texture = pm.Texture(pixels, format=stored)
    pixels.clear()
    result = on_gpu[-4 * side**2 :].view(texture.shape, texture.dtype)
    result.copy_from(texture)
    assert_array_equal(result[rows].numpy(), levels if stored == "rgba8unorm" else values)


def test_cuda_shares_all_of_it(rng, on_gpu):
    torch = library("torch")
    written = scatter(rng, on_gpu)
    shared = torch.from_dlpack(on_gpu.view(on_gpu.shape, np.int32))
    shared.add_(5)
    for window, values in written:
        assert_array_equal(on_gpu[window].numpy(), values + 5)
    device = on_gpu.device
    on_gpu[-3:].write(9)
    assert shared[-3:].tolist() == [9, 9, 9]
    del shared
    device.trim()


def test_a_size_past_the_memory_is_refused(device):
    with pytest.raises(pm.LimitError, match=r"Cannot make a buffer of .* holds at most"):
        pm.Buffer(size=device.info.memory + 4)
