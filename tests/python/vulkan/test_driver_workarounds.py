"""Programs that some driver gets wrong unless pumice rewrites them. They run on every device."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm


def test_packing_halves_keeps_infinities_and_their_neighbours(rng):
    source = """#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) readonly buffer Pairs { vec2 pairs[]; };
        layout(binding = 1) writeonly buffer Words { uint words[]; };
        void main() { words[gl_WorkGroupID.x] = packHalf2x16(pairs[gl_WorkGroupID.x]); }"""
    halves = rng.uniform(-100, 100, (8, 2)).astype("f2")
    halves[[0, 1, 2, 3, 4, 5], [0, 1, 0, 1, 0, 1]] = [
        np.inf,
        np.inf,
        -np.inf,
        np.nan,
        np.nan,
        65504,
    ]
    words = np.zeros(8, "u4")
    pm.Kernel(pm.Shader(source)).run(8, pairs=halves.astype("f4"), words=words)
    assert_array_equal(words.view("f2").reshape(8, 2), halves)


LINKS = """
    struct Link { int* target; int index; };
    StructuredBuffer<Link> links;
    RWStructuredBuffer<int> found;
    [noinline] Link later(Link a, Link b) { return a.index > b.index ? a : b; }
    [shader("compute")] [numthreads(1, 1, 1)] void main() {
        Link best = links[0];
        for (uint i = 1; i < links.getCount(); ++i) best = later(best, links[i]);
        int* at = best.target;
        for (int i = 0; i < best.index; ++i) at = at + 1;
        found[0] = *at;
    }"""


@pytest.mark.parametrize("checked", [False, True])
def test_pointers_pass_through_structs_calls_and_loops(rng, need, checked):
    need("bufferDeviceAddress")
    numbers = rng.integers(-1000, 1000, (3, 8), "i4")
    indices = [2, 5, 3]
    links = [
        {"target": pm.Buffer(row), "index": i} for row, i in zip(numbers, indices, strict=True)
    ]
    found = np.zeros(1, "i4")
    shader = pm.Shader(LINKS, slang=pm.SlangOptions(arguments=["-O0"]))
    pm.Kernel(shader, checked=checked).run(1, links=links, found=found)
    assert found[0] == numbers[1, 5]


def test_a_storage_texture_with_no_format_is_read_in_the_bound_one(rng, need):
    need("VK_VERSION_1_3")
    source = """#version 460
        #extension GL_EXT_shader_image_load_formatted : require
        layout(local_size_x = 4, local_size_y = 4) in;
        layout(binding = 0) uniform image2D picture;
        void main() {
            ivec2 at = ivec2(gl_LocalInvocationID.xy);
            imageStore(picture, at, 1.0 - imageLoad(picture, at));
        }"""
    invert = pm.Kernel(pm.Shader(source))
    floats = rng.random((4, 4, 4), "f4")
    texture = pm.Texture(floats)
    invert.run((4, 4), picture=texture)
    assert_allclose(texture.numpy(), 1 - floats, atol=1e-6)
    octets = rng.integers(0, 256, (4, 4, 4), "u1")
    texture = pm.Texture(octets)
    invert.run((4, 4), picture=texture)
    assert_array_equal(texture.numpy(), 255 - octets)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_an_array_of_bytes_has_its_true_length(rng, need, count):
    need("storageBuffer8BitAccess", "shaderInt8")
    source = """#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { uint8_t data[]; };
        void main() { for (int i = 0; i < data.length(); ++i) data[i] = ~data[i]; }"""
    octets = rng.integers(0, 256, 8, "u1")
    whole = pm.Buffer(octets)
    pm.Kernel(pm.Shader(source)).run(1, data=whole.slice(0, count))
    assert_array_equal(whole.numpy(), np.concatenate([~octets[:count], octets[count:]]))
