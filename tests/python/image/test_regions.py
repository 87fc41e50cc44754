"""A region equals that part of the whole result, whichever threads write it."""

import numpy as np
import pytest
from image_kernels import BLUR, COPY, SHARED, glsl, kernel, noise, wgsl
from numpy.testing import assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once

SLANG = """
Texture2D<float4> src;
[format("rgba8")] RWTexture2D<float4> dst;
struct Place { int2 at; };
void put(Place place, float4 colour) { if (colour.a < 0) return; dst[place.at] = colour; }
[numthreads(8, 8, 1)] void main(uint3 id : SV_DispatchThreadID) {
    Place place = { int2(id.xy) };
    SHIFT;
    put(place, src[id.xy]);
}"""
PIXEL = "textureLoad(src, p, 0)"

LOCAL = {
    "wgsl": COPY,
    "wgsl loops": BLUR["wgsl"],
    "wgsl variable": wgsl(f"var q = p; q.x += 2; q.x -= 2; textureStore(dst, q, {PIXEL});"),
    "wgsl private": wgsl(
        f"here = p; put({PIXEL});",
        "var<private> here: vec2i; fn put(c: vec4f) { textureStore(dst, here, c); }",
    ),
    "glsl": BLUR["glsl"],
    "glsl shared": SHARED["glsl"],
    "glsl group ids": glsl(
        """uvec2 q = gl_WorkGroupID.xy * gl_WorkGroupSize.xy + gl_LocalInvocationID.xy;
        imageStore(dst, ivec2(q.x, q.y), imageLoad(src, p));"""
    ),
    "slang": SLANG.replace("SHIFT", ""),
}
DISTANT = {
    "flip": wgsl(f"textureStore(dst, size - 1 - p, {PIXEL});"),
    "next pixel": wgsl(f"textureStore(dst, p + vec2i(1, 0), {PIXEL});"),
    "transpose": wgsl(f"textureStore(dst, p.yx, {PIXEL});"),
    "one thread": wgsl(
        f"var q = p; if all(p == vec2i()) {{ q = vec2i(50, 43); }}"
        f"if any(p != vec2i(50, 43)) {{ textureStore(dst, q, {PIXEL}); }}"
    ),
    "loop": wgsl(
        f"if p.x < 8 {{ for (var q = p; q.x < size.x; q.x += 8) {{ textureStore(dst, q, {PIXEL}); }} }}"
    ),
    "enlarge": glsl("imageStore(dst, 2 * p, imageLoad(src, p));"),
    "inout": glsl(
        "ivec2 q = p; move(q); imageStore(dst, q, imageLoad(src, p));",
        "void move(inout ivec2 q) { q.y += 16; }",
    ),
    "slang": SLANG.replace("SHIFT", "place.at.x += 20"),
}
REGION = (48, 40, 13, 9)
PART = np.s_[40:49, 48:61]


class Watched:
    """An image that counts the pixels that are read from it."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.read = array, array.shape, array.dtype, 0

    def __getitem__(self, part):
        self.read += self.array[part][..., 0].size
        return self.array[part]


@pytest.mark.parametrize("name", LOCAL)
def test_an_ordinary_shader_reads_only_near_the_region(rng, name):
    image = Watched(noise(rng, 200, 200))
    part = pm.apply(kernel(LOCAL[name]), image, region=REGION)
    assert_array_equal(part, pm.apply(kernel(LOCAL[name]), image.array)[PART])
    assert image.read < 200 * 200 / 10


@pytest.mark.parametrize("name", DISTANT)
def test_distant_threads_write_into_a_region(rng, name):
    image = noise(rng, 64, 64)
    for passes in 1, 2:
        whole = pm.apply(kernel(DISTANT[name]), image, passes)
        assert whole[PART].any()
        for source in image, pm.Texture(image):
            part = pm.apply(kernel(DISTANT[name]), source, passes, region=REGION)
            assert_array_equal(part, whole[PART])


def test_in_tiles_every_workgroup_is_checked(rng):
    image = noise(rng, 64, 64)
    swap = kernel(wgsl(f"textureStore(dst, p ^ vec2i(1), {PIXEL});"))
    expected = image[np.arange(64) ^ 1][:, np.arange(64) ^ 1][PART]
    assert_array_equal(pm.apply(swap, image, tile=16, region=REGION), expected)
    for options in {"tile": 16}, {"memory": 10_000}:
        with pytest.raises(pm.LimitError, match="touches pixels of 'dst'"):
            pm.apply(kernel(DISTANT["one thread"]), image, region=REGION, **options)
    pm.apply(swap, image, tile=16, region=REGION, out=image[:9, :13])
    assert_array_equal(image[:9, :13], expected)


def test_no_dask_chunk_lacks_what_another_would_write(rng):
    da = pytest.importorskip("dask.array")
    image = noise(rng, 64, 64)
    lazy, far = da.from_array(image, (32, 32, 4)), kernel(DISTANT["one thread"])
    for compute in [
        lambda: pm.apply(far, lazy)[PART].compute(),
        lambda: pm.apply(far, lazy, region=REGION).compute(),
        lambda: pm.apply(far, lazy, region=REGION, out=image[PART].copy()),
    ]:
        with pytest.raises(pm.LimitError, match="one chunk"):
            compute()
    part = pm.apply(far, lazy.rechunk(-1), region=REGION).compute()
    assert_array_equal(part, pm.apply(far, image)[PART])
    swap = kernel(wgsl(f"textureStore(dst, p ^ vec2i(1, 0), {PIXEL});"))
    assert_array_equal(pm.apply(swap, lazy).compute(), image[:, np.arange(64) ^ 1])
