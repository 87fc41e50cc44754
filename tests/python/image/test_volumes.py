"""Shaders on 3D textures, which run in bricks."""

import numpy as np
import pytest
from image_kernels import kernel
from numpy.testing import assert_allclose, assert_array_equal
from pipeline_steps import Model, Step, applied, random_image

import pumice as pm

SAMPLED = """#version 450
layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;
layout(binding = 0) uniform sampler3D src;
layout(binding = 1, rgba16f) writeonly uniform image3D dst;
void main() {
    ivec3 p = ivec3(gl_GlobalInvocationID);
    imageStore(dst, p, texture(src, (vec3(p) + vec3(1.75, -0.25, 2)) / textureSize(src, 0)));
}"""


@pytest.mark.parametrize("tile", [None, 8])
def test_sampling_blends_eight_voxels(rng, tile):
    ndimage = pytest.importorskip("scipy.ndimage")
    volume = rng.integers(0, 256, (17, 21, 26), np.uint8)
    expected = ndimage.shift(volume / 255, (-1.5, 0.75, -1.25), order=1, mode="grid-wrap")
    result = pm.apply(kernel(SAMPLED), volume, tile=tile, bind={"src": pm.Sampler(wrap="repeat")})
    assert_allclose(result[..., 0], expected, atol=2.5 / 255)


def test_a_volume_longer_than_any_texture(rng, device):
    volume = random_image(rng, (device.info.limits.max_texture_3d + 9, 3, 5))
    steps = [Step("stencil", (1, 0, 4), passes=2)]
    assert_array_equal(applied(steps, volume)[0]["dst"], Model(volume).run(steps).image)


@pytest.mark.parametrize("tile", [None, 8])
def test_a_texture_and_a_region(rng, tile):
    volume, steps = random_image(rng, (14, 19, 23)), [Step("stencil", (1, -2, 3))]
    expected = Model(volume).run(steps).image
    result = applied(steps, pm.Texture(volume, dimension="3d"), tile=tile)[0]["dst"]
    assert_array_equal(result.numpy(), expected)
    part = applied(steps, volume, tile=tile, region=(9, 2, 5, 11, 7, 3))[0]["dst"]
    assert_array_equal(part, expected[5:8, 2:9, 9:20])


@pytest.mark.once
def test_zarr_arrays_of_three_axes(rng, tmp_path):
    zarr = pytest.importorskip("zarr")
    volume, steps = random_image(rng, (14, 19, 23)), [Step("stencil", (1, -2, 3))]
    stored = zarr.create_array(tmp_path / "in.zarr", data=volume, chunks=(8, 8, 8))
    out = zarr.create_array(tmp_path / "out.zarr", data=volume, chunks=(8, 8, 8))
    applied(steps, stored, tile=8, out=out)
    assert_array_equal(out[:], Model(volume).run(steps).image)


def test_a_flat_image_is_no_volume(rng, tmp_path):
    pm.write_image(tmp_path / "flat.png", rng.integers(0, 256, (5, 6), np.uint8))
    with pytest.raises(pm.BindingError, match="is flat, but the shader runs on 3D textures"):
        pm.apply(kernel(SAMPLED), tmp_path / "flat.png")
