"""`apply` runs no thread beyond the image, whole or in tiles."""

import numpy as np
import pytest
from image_kernels import WGSL_TEXTURES, kernel, noise
from numpy.testing import assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once

MAIN = "@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u)"


@pytest.mark.parametrize("kind", [np.asarray, pm.Texture])
def test_a_counter_counts_the_pixels(rng, kind):
    source = f"""{WGSL_TEXTURES}
        @group(0) @binding(2) var<storage, read_write> count: atomic<u32>;
        {MAIN} {{ atomicAdd(&count, 1u); textureStore(dst, id.xy, textureLoad(src, id.xy, 0)); }}"""
    count = np.zeros(1, np.uint32)
    pm.apply(kernel(source), kind(noise(rng, 13, 21)), passes=2, bind={"count": count})
    assert count[0] == 2 * 13 * 21


@pytest.mark.parametrize("tile", [None, 16])
def test_threads_beyond_the_edge_write_nothing(rng, tile):
    """Each workgroup mirrors its columns, so those of the missing threads stay clear."""
    source = f"""{WGSL_TEXTURES}{MAIN} {{
        textureStore(dst, id.xy ^ vec2u(7, 0), textureLoad(src, vec2u(id.x / 2, id.y), 0)); }}"""
    image, writers = noise(rng, 13, 21), np.arange(21) ^ 7
    expected = image[:, writers // 2] * (writers < 21)[:, None]
    assert_array_equal(pm.apply(kernel(source), image, tile=tile), expected)
