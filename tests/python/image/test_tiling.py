"""Tiled runs equal untiled ones, or are refused with the reason."""

import numpy as np
import pytest
from helpers import anew
from hypothesis import given, settings
from hypothesis import strategies as st
from image_kernels import (
    BLUR,
    COPY,
    SHARED,
    VIGNETTE,
    assert_matches_model,
    assert_near,
    blurred,
    glsl,
    kernel,
    noise,
    storing,
    wgsl,
)
from numpy.testing import assert_array_equal

import pumice as pm

SAMPLER = "@group(0) @binding(2) var taps: sampler;"
UV = "(vec2f(p) + 0.5) / vec2f(size)"
TORUS = storing(
    "(textureLoad(src, (p + size - 1) % size, 0) + textureLoad(src, (p + 2) % size, 0)) / 2.0"
)
FLIP = storing("textureLoad(src, size - 1 - p, 0)")
SHUFFLE = storing("textureLoad(src, p * vec2i(37, 41) % size, 0)")
SCATTER = wgsl("textureStore(dst, size - 1 - p, textureLoad(src, p, 0));")
GLSL_SAMPLED = """#version 450
layout(local_size_x = 16) in;
layout(binding = 0) uniform sampler2D src;
layout(binding = 1, rgba8) writeonly uniform image2D dst;
"""


def check(source, image, tolerance=0, **options):
    """Compares a tiled run with an untiled one, and says how it went."""
    whole = pm.apply(kernel(source), image, **options | {"tile": None, "memory": None})
    assert whole.any()
    tiled = np.empty_like(whole)
    stats = pm.apply_into(kernel(source), image, tiled, **options)
    assert stats.tiles > 0
    assert_near(tiled, whole, tolerance)
    return stats


@settings(max_examples=25)
@given(size=st.tuples(st.integers(3, 70), st.integers(3, 70)), tile=st.integers(8, 40))
def test_a_torus_of_any_size_needs_only_its_own_reach(size, tile):
    image = noise(np.random.default_rng(size), *size)
    check(TORUS, image, tile=tile, passes=2, halo=2)


@pytest.mark.parametrize("language", ["wgsl", "glsl"])
@pytest.mark.parametrize("shaders", [BLUR, VIGNETTE, SHARED], ids=["blur", "vignette", "shared"])
@settings(max_examples=12)
@given(
    size=st.tuples(st.integers(1, 130), st.integers(1, 130)),
    tile=st.tuples(st.integers(12, 80), st.integers(12, 80)),
    passes=st.integers(1, 4),
    halo=st.sampled_from([None, 3, 11]),
)
def test_tiled_equals_untiled(language, shaders, size, tile, passes, halo):
    image = noise(np.random.default_rng(size), *size) | 128
    if shaders is BLUR and min(size) < 4:
        passes = 1  # More would fade it to nothing.
    check(shaders[language], image, tile=tile, passes=passes, halo=halo)


@pytest.mark.once
def test_an_image_wider_than_any_texture(rng, device):
    image = noise(rng, 300, 40_000)
    assert device.info.limits.max_texture_2d < 40_000
    shift = storing("textureLoad(src, max(p - vec2i(5, 1), vec2i()), 0)")
    expected = np.pad(image, ((2, 0), (10, 0), (0, 0)), "edge")[:300, :40_000]
    assert np.array_equal(pm.apply(kernel(shift), image, passes=2), expected)


def test_a_memory_budget_is_kept(rng):
    device = anew(force_staging=True)
    image = noise(rng, 500, 600)
    result = pm.apply(
        pm.Kernel(pm.Shader(BLUR["wgsl"]), device=device), image, passes=2, memory=1 << 19
    )
    assert_matches_model(result, blurred(image, 2))
    assert device.stats().peak_memory < 1.2 * (1 << 19)


PRECISE = {
    "ids and counts": storing("vec4f(vec4u(group.xy, groups.xy) % 256u) / 255.0"),
    "sizes": storing("vec4f(vec4u(textureDimensions(src), textureDimensions(dst))) / 255.0"),
    "outside the image": storing(
        "textureLoad(src, p + vec2i(9, -9), 0) + textureLoad(src, p - 1000000, 0)"
    ),
    "reach by position": storing("textureLoad(src, p + vec2i(p.y / 4, -p.x / 8), 0)"),
    "reach by data": storing(
        "textureLoad(src, p + vec2i(textureLoad(src, p, 0).rg * 40.0) - 20, 0)"
    ),
    "skipped pixels": wgsl(
        "let c = textureLoad(src, p + 1, 0); if c.r > 0.3 { textureStore(dst, p, c.gbar); }"
    ),
    "writes within the workgroup": wgsl("textureStore(dst, p ^ vec2i(7), textureLoad(src, p, 0));"),
    "texture passed to a function": storing(
        "brightest(src, p)",
        """fn brightest(t: texture_2d<f32>, p: vec2i) -> vec4f {
            for (var x = 0; x < 6; x++) { let c = textureLoad(t, p + x, 0); if c.r > 0.7 { return c; } }
            return vec4f(0.5);
        }""",
    ),
    "fetch with an offset": glsl(
        "imageStore(dst, p, pick(src, p));",
        "vec4 pick(sampler2D t, ivec2 p) { return texelFetchOffset(t, p, 0, ivec2(-7, 4)); }",
        GLSL_SAMPLED,
    ),
    "in place": wgsl(
        "textureStore(dst, p, fract(textureLoad(dst, p) + f32(p.x) / f32(size.x)));",
        textures="@group(0) @binding(0) var dst: texture_storage_2d<rgba8unorm, read_write>;",
    ),
    "atomics on the target": glsl(
        "if (p.x < size.x) imageAtomicAdd(dst, p & ivec2(~1, ~0), uint(255 * texelFetch(src, p + 1, 0).r));",
        textures=GLSL_SAMPLED.replace("rgba8) writeonly uniform image", "r32ui) uniform uimage"),
    ),
    "slang": """
        Texture2D<float4> src;
        [format("rgba8")] RWTexture2D<float4> dst;
        float4 near(Texture2D<float4> t, int2 p) { return t.Load(int3(p, 0), int2(2, -1)); }
        [numthreads(8, 8, 1)] void main(uint3 id : SV_DispatchThreadID) {
            uint width, height;
            src.GetDimensions(width, height);
            dst[id.xy] = near(src, int2(id.xy)) * (id.x + height) / float(width + height);
        }""",
    "torus": TORUS,
    "flip": FLIP,
}


@pytest.mark.parametrize("name", PRECISE)
def test_loads_and_stores_are_exact(rng, name):
    passes = 1 if name == "atomics on the target" else 3
    check(PRECISE[name], noise(rng, 90, 203), tile=(48, 24), passes=passes)


@pytest.mark.parametrize("wrap", ["clamp", "repeat", "mirror", "border"])
@pytest.mark.parametrize(
    ("filtering", "expression", "tolerance"),
    [
        (
            "linear",
            f"textureSampleLevel(src, taps, {UV} + vec2f(3.25, -2.625) / vec2f(size), 0)",
            2,
        ),
        ("nearest", f"textureSampleLevel(src, taps, {UV} - 0.2 / vec2f(size), 0, vec2i(-5, 3))", 0),
        ("linear", f"textureGather(1, src, taps, {UV} + 1.3 / vec2f(size), vec2i(2, -3))", 0),
        (
            "linear",
            f"textureSampleGrad(src, taps, {UV} * 3.0 - 1.0, vec2f(), vec2f(), vec2i(1))",
            2,
        ),
    ],
    ids=["linear", "nearest", "gather", "far"],
)
def test_sampling_wraps_at_the_true_edges(rng, wrap, filtering, expression, tolerance):
    bind = {"taps": pm.Sampler(filtering, wrap)}
    check(storing(expression, SAMPLER), noise(rng, 50, 203), tolerance, tile=(48, 24), bind=bind)


def test_a_combined_source_takes_a_sampler_by_its_name(rng):
    shift = glsl(
        "imageStore(dst, p, texture(src, (p - vec2(1.5, 0.5)) / size));", textures=GLSL_SAMPLED
    )
    image = noise(rng, 20, 70)
    result = pm.apply(
        kernel(shift), image, tile=16, halo=2, bind={"src": pm.Sampler(wrap="repeat")}
    )
    assert_array_equal(result, np.roll(image, (1, 2), (0, 1)))


def test_reads_across_the_edge_need_only_a_small_halo(rng):
    stats = check(TORUS, noise(rng, 100, 600), tile=64, passes=3)
    assert (stats.halo, stats.sweeps) == (2, 3)
    check(TORUS, noise(rng, 100, 90), tile=32, passes=2, halo=2)


@pytest.mark.parametrize("name", ["torus", "reach by position", "flip"])
@pytest.mark.parametrize("region", [(0, 0, 30, 17), (250, 33, 50, 27), (131, 20, 1, 1)])
def test_a_region_finds_its_own_halo(rng, name, region):
    image = noise(rng, 60, 300)
    x, y, width, height = region
    whole = pm.apply(kernel(PRECISE[name]), image, passes=3)
    assert_array_equal(
        pm.apply(kernel(PRECISE[name]), image, passes=3, region=region, tile=16),
        whole[y : y + height, x : x + width],
    )


def test_the_halo_is_found_and_passes_share_an_upload(rng):
    stats = check(BLUR["wgsl"], noise(rng, 100, 600), tile=300, passes=6)
    assert (stats.halo, stats.sweeps) == (3, 1)


def test_many_passes_take_several_sweeps(rng):
    assert 1 < check(SHARED["wgsl"], noise(rng, 130, 130), memory=60_000, passes=20).sweeps <= 20


def test_one_far_read_in_a_late_tile_and_pass_is_noticed(rng):
    image = noise(rng, 100, 100) & 127
    image[90, 70, 1] = 255
    rare = wgsl("""let c = textureLoad(src, p, 0);
        textureStore(dst, p, select(c, textureLoad(src, p - 60, 0), c.r > 0.9).gbar);""")
    assert check(rare, image, tile=32, passes=2).halo > 20
    with pytest.raises(pm.LimitError, match="halo=4 is too small"):
        pm.apply(kernel(rare), image, tile=32, passes=2, halo=4)


def test_a_search_is_not_led_astray_by_pixels_that_the_tile_lacks(rng):
    to_the_wall = wgsl("""var q = p;
        while q.x < size.x && textureLoad(src, q, 0).a < 0.5 { q.x++; }
        textureStore(dst, p, textureLoad(src, q, 0));""")
    image = noise(rng, 8, 3000) & 127
    image[:, ::10, 3] = 255
    assert check(to_the_wall, image, memory=20_000).halo <= 16


@pytest.mark.parametrize("halo", [0, 2])
def test_a_halo_that_is_too_small_says_what_is_needed(rng, halo):
    with pytest.raises(pm.LimitError, match=f"halo={halo} is too small.*at least 3 pixels"):
        pm.apply(kernel(BLUR["glsl"]), noise(rng, 60, 60), passes=2, tile=32, halo=halo)


def test_a_second_image_is_tiled_along_and_a_table_is_not(rng):
    source = storing(
        "textureLoad(src, p, 0) * textureLoad(mask, p + 5, 0).g * textureLoad(table, p % 3, 0)",
        "@group(0) @binding(2) var mask: texture_2d<f32>; @group(0) @binding(3) var table: texture_2d<f32>;",
    )
    bind = {"mask": rng.random((120, 150)), "table": noise(rng, 3, 3)}
    assert check(source, noise(rng, 120, 150), bind=bind, memory=40_000, passes=2).halo == 5


def test_grey_input_and_a_wider_target_over_several_sweeps(rng):
    source = TORUS.replace("rgba8unorm", "rgba16float")
    image = noise(rng, 40, 300, 1)[..., 0]
    assert_array_equal(
        pm.apply(kernel(source), image, 3, tile=32), pm.apply(kernel(source), image, 3)
    )


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        (SCATTER, {"tile": 32}, "touches pixels of 'dst'"),
        (SHUFFLE, {"memory": 20_000}, "pixels that it reads, not even one workgroup fits"),
        (
            glsl("imageStore(dst, p, textureProjLod(src, vec3(p, 99), 0));", textures=GLSL_SAMPLED),
            {"tile": 32},
            "projection",
        ),
    ],
    ids=["scatter", "far", "projection"],
)
def test_a_shader_that_cannot_be_tiled_says_why(rng, source, options, reason):
    with pytest.raises(pm.LimitError, match=f"cannot be tiled: .*{reason}.*ask for no tile"):
        pm.apply(kernel(source), noise(rng, 100, 100), **options)


def test_mip_levels_are_not_lost_silently(rng):
    with pytest.raises(pm.LimitError, match="mip levels"):
        pm.apply(kernel(COPY), pm.Texture(noise(rng, 32, 32), mips=0), tile=16)
