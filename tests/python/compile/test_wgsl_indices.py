"""No index in WGSL reaches another member or element, whatever the device checks by itself."""

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_array_equal

import pumice as pm

# Negative, just too large, and wrapping around to a small byte offset at each stride.
WILD = [-1, -2, -3, -(2**31), 4, 5, 7, 2**30, 2**30 + 1, 2**29, 2**28 + 1, 2**32 // 12 + 1]

HEAD = """
    struct Cell { inner: array<u32, 2>, last: u32 }
    struct Block { head: vec4u, fixed: array<u32, 4>, grid: array<vec4u, 1>,
                   counts: array<atomic<u32>, 4>, rest: array<u32> }
    @group(0) @binding(0) var<storage> indices: array<i32>;
    @group(0) @binding(1) var<storage, read_write> seen: array<u32>;"""


@pytest.fixture(scope="module", params=["robust", "not robust"])
def any_device(request, device):
    return device if request.param == "robust" else anew(disable=["robustBufferAccess2"])


def run(device, declaration, body, indices, **bindings):
    """Runs `body` once for each index `i`, and returns the values that it gave to `value`."""
    source = f"""{HEAD} @group(0) @binding(2) {declaration};
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let i = indices[id.x];
            var value = 0u;
            {body}
            seen[id.x] = value;
        }}"""
    seen = np.ones(len(indices), np.uint32)
    kernel = pm.Kernel(pm.Shader(source), device=device)
    kernel.run(len(indices), bindings, indices=np.array(indices, np.int32), seen=seen)
    return seen.tolist()


@pytest.mark.parametrize(
    ("data_type", "place", "length", "word"),
    [
        ("Block", "data.fixed[i]", 20, 5),
        ("Block", "data.head[i]", 20, 1),
        ("Block", "data.grid[0][i]", 20, 9),
        ("Block", "data.rest[i]", 20, 17),
        ("array<u32>", "data[i]", 4, 1),
        ("array<vec4u>", "data[i].z", 16, 6),
        ("array<Cell>", "data[i].last", 12, 5),
        ("array<Cell>", "data[1].inner[i]", 12, 4),
    ],
)
def test_a_wild_index_reads_zero_and_writes_nothing(
    rng, any_device, data_type, place, length, word
):
    expected = rng.integers(1, 1000, length, np.uint32)
    data = pm.Buffer(expected.tobytes(), device=any_device)
    declaration = f"var<storage, read_write> data: {data_type}"
    seen = run(any_device, declaration, f"value = {place}; {place} = 0u;", [1, *WILD], data=data)
    assert seen == [expected[word]] + [0] * len(WILD)
    expected[word] = 0
    assert_array_equal(data.numpy().view(np.uint32), expected)


def test_a_wild_atomic_changes_nothing(rng, any_device):
    expected = rng.integers(1, 1000, 20, np.uint32)
    data = pm.Buffer(expected.tobytes(), device=any_device)
    body = "value = atomicAdd(&data.counts[i], 5u);"
    seen = run(any_device, "var<storage, read_write> data: Block", body, [2, *WILD], data=data)
    assert seen == [expected[14]] + [0] * len(WILD)
    expected[14] += 5
    assert_array_equal(data.numpy().view(np.uint32), expected)


def test_a_wild_index_reads_zero_from_a_uniform(rng, any_device):
    data = rng.integers(1, 1000, (2, 4, 4), np.uint32)
    declaration = "var<uniform> data: array<array<vec4u, 4>, 2>"
    seen = run(any_device, declaration, "value = data[0][i].y;", [3, *WILD], data=data)
    assert seen == [data[0, 3, 1]] + [0] * len(WILD)


@pytest.mark.parametrize("length", [", 2", ""])
def test_a_wild_index_finds_no_resource(rng, need, any_device, length):
    need("shaderSampledImageArrayNonUniformIndexing")
    pixels = rng.integers(1, 1000, (2, 1, 1), np.uint32)
    maps = [pm.Texture(it, format="r32uint", device=any_device) for it in pixels]
    declaration = f"var maps: binding_array<texture_2d<u32>{length}>"
    body = "value = textureLoad(maps[i], vec2(0), 0).x;"
    seen = run(any_device, declaration, body, [1, 0, -1, 64, 2**20], maps=maps)
    assert seen == [pixels[1, 0, 0], pixels[0, 0, 0], 0, 0, 0]
