"""Textures, samplers and `apply` through the C API."""

import numpy as np
import pytest
from c_api import array, c, failure, host, kernel, make, named, read, value, whole_floats
from PIL import Image


def pixels(texture):
    return host(c.texture_read(texture))


def picture(rng, *shape):
    return rng.integers(0, 256, (*shape, 4), np.uint8)


def test_texture_is_described_and_has_views(rng):
    x = picture(rng, 3, 8, 16)
    options = make("texture_options", layers=3, mips=c.ALL_MIPS)
    texture = c.texture_create(None, value(x), options)
    it = c.texture_get_info(texture)
    assert (it.format, it.dimension, *it.size) == (b"rgba8unorm", c.DIMENSION_2D, 16, 8, 1)
    assert (it.layers, it.mips, it.samples, it.scalar) == (3, 5, 1, c.SCALAR_U8)
    assert it.shape[: it.ndim] == [3, 8, 16, 4]

    x[1, 2:5, 4:6] = patch = picture(rng, 3, 2)
    c.texture_write(c.texture_region(c.texture_layer(texture, 1), [4, 2], [2, 3], 2), value(patch))
    c.texture_generate_mips(texture)
    assert np.array_equal(pixels(texture), x)
    means = x.reshape(3, 4, 2, 8, 2, 4).mean(axis=(2, 4))
    assert np.abs(pixels(c.texture_mip(texture, 1)) - means).max() <= 1
    flipped = np.zeros(x.shape, np.float32)
    c.texture_read_into(texture, array(flipped[:, ::-1]))
    assert np.allclose(flipped[:, ::-1], x / 255)
    failure(c.ERROR_BINDING, c.texture_mip, texture, 5)


def test_texture_is_filled_and_written_from_the_device(rng):
    options = make("texture_options", format="rg32float", dimension=c.DIMENSION_3D)
    volume, x = c.texture_zeros(None, [4, 3, 2], 3, options), whole_floats(rng, 2, 3, 4, 2)
    assert c.texture_get_info(volume).mips == 1 and not pixels(volume).any()
    c.texture_fill(volume, [1.5, -2], 2)
    assert np.array_equal(pixels(volume), np.broadcast_to([1.5, -2], x.shape))
    c.texture_write(volume, value(c.buffer_create(None, value(x))))
    assert np.array_equal(read(c.buffer_create(None, value(volume))), x)
    c.texture_write(
        volume, value(c.texture_create(None, value(c.buffer_create(None, value(-x))), options))
    )
    assert np.array_equal(pixels(volume), -x)
    assert "host array" in failure(c.ERROR_TYPE, c.texture_write, volume, value(1))
    bad = make("texture_options", mips=-2)
    assert "mips is -2" in failure(c.ERROR_INVALID_ARGUMENT, c.texture_zeros, None, [4], 1, bad)


def test_image_files_have_unicode_paths(rng, tmp_path):
    x, first, second = picture(rng, 5, 7), tmp_path / "絵 é.png", tmp_path / "копия 🌋.png"
    Image.fromarray(x).save(first)
    texture = c.texture_load(None, first, None)
    assert np.array_equal(pixels(texture), x)
    c.texture_save(texture, second)
    with Image.open(second) as saved:
        assert np.array_equal(saved, x)


@pytest.mark.parametrize("wrap", ["DEFAULT", "CLAMP", "REPEAT", "MIRROR", "BORDER"])
@pytest.mark.parametrize("filtering", ["DEFAULT", "NEAREST"])
def test_samplers(wrap, filtering, rng):
    sample = kernel("""#version 450
        layout(binding = 0) uniform sampler2D combined;
        layout(binding = 1) uniform texture2D alone;
        layout(binding = 2) uniform sampler how;
        layout(binding = 3) buffer Y { vec2 y[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            vec2 at = vec2((i - 3.25) / 4, 0.5);
            y[i] = vec2(textureLod(combined, at, 0).b, textureLod(sampler2D(alone, how), at, 0).g);
        }""")
    x, y = rng.integers(0, 256, (1, 4), np.uint8), np.zeros((11, 2), np.float32)
    texture = c.texture_create(None, value(x), make("texture_options", format="r8unorm", grey=1))
    fields = {"wrap": getattr(c, f"WRAP_{wrap}"), "filter": getattr(c, f"FILTER_{filtering}")}
    how = c.sampler_create(None, make("sampler_options", **fields))
    combined = c.texture_with_sampler(texture, how)
    c.kernel_run(sample, 11, 1, 1, *named(combined=combined, alone=texture, how=how, y=y))
    mode = {"REPEAT": "wrap", "MIRROR": "symmetric", "BORDER": "constant"}.get(wrap, "edge")
    row = np.pad(x[0] / 255, 4, mode)
    expected = row[:-1] if filtering == "NEAREST" else 0.75 * row[:-1] + 0.25 * row[1:]
    assert np.allclose(y, expected[:, None], atol=0.005)


def test_comparison_sampler(rng):
    compare = kernel("""
        @group(0) @binding(0) var depths: texture_depth_2d;
        @group(0) @binding(1) var how: sampler_comparison;
        @group(0) @binding(2) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            y[id.x] = textureSampleCompareLevel(depths, how, vec2((f32(id.x) + 0.5) / 16, 0.5), 0.5);
        }""")
    x, y = rng.permutation(16).astype(np.float32)[None] / 16, np.zeros(16, np.float32)
    depths = c.texture_create(None, value(x), make("texture_options", format="depth32float"))
    for name in ("less", "equal", "less_equal", "greater", "not_equal", "greater_equal"):
        fields = {"compare": getattr(c, f"COMPARE_{name.upper()}"), "filter": c.FILTER_NEAREST}
        how = c.sampler_create(None, make("sampler_options", **fields))
        c.kernel_run(compare, 16, 1, 1, *named(depths=depths, how=how, y=y))
        assert np.array_equal(y, getattr(np, name)(0.5, x[0])), name


def image_kernel(declarations, expression):
    return kernel(f"""{declarations}
        @group(0) @binding(1) var output: texture_storage_2d<rgba32float, write>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {{
            textureStore(output, id.xy, {expression});
        }}""")


def test_apply_runs_a_pipeline_in_tiles(rng):
    source = "@group(0) @binding(0) var input: texture_2d<f32>;"
    shift = image_kernel(source, "textureLoad(input, max(id.xy, vec2(1, 0)) - vec2(1, 0), 0)")
    gain = image_kernel(
        source + "@group(0) @binding(2) var<uniform> gain: f32;",
        "gain * textureLoad(input, id.xy, 0)",
    )
    x = whole_floats(rng, 40, 50, 4)
    expected, out = 9 * x[:, np.maximum(np.arange(50) - 2, 0)], np.zeros_like(x)
    fields = {"passes": 2, "bind": [value(3, "gain")], "bind_count": 1}
    before = c.device_get_stats(None).dispatches
    c.apply(
        [shift, gain], 2, value(x), value(out), make("apply_options", tile=[16, 16, 0], **fields)
    )
    assert np.array_equal(out, expected)
    assert c.device_get_stats(None).dispatches - before >= 12 * 4

    texture = value(c.texture_create(None, value(x), None))
    c.apply([shift, gain], 2, texture, texture, make("apply_options", **fields))
    assert np.array_equal(pixels(texture.texture), expected)
    failure(c.ERROR_BINDING, c.apply, None, 0, value(x), value(out), None)


def test_apply_makes_a_picture_from_nothing():
    ramp, out = image_kernel("", "vec4f(vec3f(id), 1)"), np.zeros((3, 5, 4), np.float32)
    c.apply([ramp], 1, None, value(out), make("apply_options", size=[5, 3, 0]))
    assert np.array_equal(out[..., 1::-1], np.moveaxis(np.indices((3, 5)), 0, -1))
