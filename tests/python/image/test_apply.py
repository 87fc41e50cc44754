"""`apply`: roles, passes, kinds of input and output."""

import numpy as np
import pytest
from image_kernels import (
    BLUR,
    COPY,
    assert_matches_model,
    blurred,
    glsl,
    kernel,
    noise,
    storing,
    wgsl,
)
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm

MASKED = storing(
    "textureLoad(src, p, 0) * textureLoad(mask, p, 0).r",
    "@group(0) @binding(2) var mask: texture_2d<f32>;",
)
tilings = pytest.mark.parametrize("tile", [None, 16])


class Store:
    """An array that can only be sliced, and notes the most that was asked of it at once."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.largest = 0

    def __getitem__(self, part):
        self.largest = max(self.largest, self.array[part].size)
        return self.array[part].copy()

    def __setitem__(self, part, pixels):
        self.largest = max(self.largest, pixels.size)
        self.array[part] = pixels


@pytest.mark.parametrize("passes", [1, 2, 5, 6])
@pytest.mark.parametrize("language", ["wgsl", "glsl"])
def test_the_last_pass_is_returned(rng, language, passes):
    image = noise(rng, 37, 53)
    assert_matches_model(pm.apply(kernel(BLUR[language]), image, passes), blurred(image, passes))


@tilings
def test_a_texture_gives_a_texture_and_is_left_alone(rng, tile):
    image = noise(rng, 30, 40)
    texture = pm.Texture(image)
    result = pm.apply(kernel(BLUR["wgsl"]), texture, passes=3, tile=tile)
    assert isinstance(result, pm.Texture)
    assert_matches_model(result.numpy(), blurred(image, 3))
    assert_array_equal(texture.numpy(), image)


@pytest.mark.parametrize("source_kind", [np.asarray, pm.Texture, pm.Buffer])
@pytest.mark.parametrize("out_kind", [np.asarray, pm.Texture, pm.Buffer])
def test_out_may_be_on_either_side(rng, source_kind, out_kind):
    image = noise(rng, 5, 7)
    out = out_kind(np.zeros_like(image))
    assert pm.apply(kernel(COPY), source_kind(image), out=out) is out
    assert_array_equal(out, image)


@tilings
def test_out_has_its_own_type_channels_and_strides(rng, tile):
    image = noise(rng, 30, 40, 3)
    out = np.zeros((3, 40, 30), np.float64).T
    pm.apply(kernel(COPY), image, out=out, tile=tile)
    assert_array_equal(out, image / 255)
    grey = Store(np.zeros((30, 40), np.uint16))
    pm.apply(kernel(COPY), image[..., 1], out=grey, tile=tile)
    assert_array_equal(grey.array, image[..., 1] * np.uint16(257))


def test_stores_are_touched_a_tile_at_a_time(rng):
    image = noise(rng, 200, 300)
    source, out = Store(image), Store(np.zeros_like(image))
    pm.apply(kernel(BLUR["wgsl"]), source, passes=2, tile=64, out=out)
    assert_matches_model(out.array, blurred(image, 2))
    assert source.largest <= 4 * (64 + 2 * 11) ** 2
    assert out.largest == 4 * 64**2


@tilings
@pytest.mark.parametrize("kind", ["array", "shifted view", "store", "two maps", "read_image"])
def test_out_may_be_the_image(rng, tmp_path, kind, tile):
    memory = noise(rng, 51, 40)
    expected = blurred(memory[:50], 2)
    source = out = memory[:50]
    if kind == "shifted view":
        out = memory[1:]
    elif kind == "store":
        source = out = Store(source)
    elif kind == "two maps":
        np.save(tmp_path / "image.npy", source)
        source, out = (np.load(tmp_path / "image.npy", mmap_mode=mode) for mode in ("r", "r+"))
    elif kind == "read_image":
        np.save(tmp_path / "image.npy", source)
        source = pm.read_image(tmp_path / "image.npy")
        out = np.asarray(np.load(tmp_path / "image.npy", mmap_mode="r+"))
    pm.apply(kernel(BLUR["wgsl"]), source, passes=2, tile=tile, out=out)
    assert_matches_model(out[:, :], expected)


def test_handles_that_hash_alike_are_one_store(rng):
    class Dataset(Store):
        def __hash__(self):
            return id(self.array)

    image = noise(rng, 50, 40)
    expected = blurred(image)
    pm.apply(kernel(BLUR["wgsl"]), Dataset(image), tile=16, out=Dataset(image))
    assert_matches_model(image, expected)


def test_a_texture_is_converted_for_an_out_of_another_format(rng):
    image = noise(rng, 5, 7)
    out = pm.Texture(size=(7, 5), format="rgba16unorm")
    pm.apply(kernel(COPY), pm.Texture(image), out=out)
    assert_array_equal(out.numpy(), image * np.uint16(257))


@tilings
@pytest.mark.parametrize("kind", [np.asarray, pm.Texture])
def test_grey_is_grey_in_every_pass(rng, kind, tile):
    halve = kernel(storing("textureLoad(src, p, 0).bbbb / 2.0").replace("rgba8unorm", "r32float"))
    image = rng.random((20, 30), np.float32)
    result = pm.apply(halve, kind(image), passes=3, tile=tile)
    assert_array_equal(np.asarray(pm.apply(halve, result)), image / 16, strict=True)


def test_textures_bound_as_a_list_are_not_taken_for_the_source(rng):
    source = glsl(
        "imageStore(dst, p, imageLoad(src, p) * texelFetch(masks[1], p, 0).r);",
        "layout(binding = 2) uniform sampler2D masks[2];",
    )
    image, mask = noise(rng, 5, 7), rng.random((5, 7)) < 0.5
    result = pm.apply(kernel(source), image, bind={"masks": [~mask, mask]})
    assert_array_equal(result, image * mask[..., None])


def test_apply_into_sends_a_texture_to_apply(rng):
    image = noise(rng, 4, 4)
    with pytest.raises(TypeError, match="For a Texture, use apply"):
        pm.apply_into(kernel(COPY), pm.Texture(image), image)


def test_an_error_of_the_store_reaches_the_caller(rng):
    class Failing(Store):
        def __setitem__(self, part, pixels):
            raise OSError("disk full")

    image = noise(rng, 40, 40)
    with pytest.raises(OSError, match="disk full"):
        pm.apply(kernel(COPY), image, tile=16, out=Failing(image.copy()))


@tilings
def test_other_textures_are_bound_for_the_call_or_before(rng, tile):
    image, mask = noise(rng, 30, 40), rng.random((30, 40)) < 0.5
    expected = image * mask[..., None]
    masked = kernel(MASKED).clone()
    assert_array_equal(pm.apply(masked, image, tile=tile, bind={"mask": mask}), expected)
    assert masked.bindings() == {}
    masked.set(mask=pm.Texture(mask))
    assert_array_equal(pm.apply(masked, image, tile=tile), expected)
    masked.set(src=image[::-1], dst=image.copy())
    assert_array_equal(pm.apply(masked, image, tile=tile, source="src"), expected)


def test_bindings_left_from_a_run_are_replaced(rng):
    image = noise(rng, 4, 4)
    copy = kernel(COPY).clone()
    copy.run((4, 4), src=image[::-1], dst=image.copy())
    assert_array_equal(pm.apply(copy, image), image)


@tilings
def test_premultiplying_keeps_edges_white(tile):
    image = np.zeros((40, 40, 4), np.uint8)
    image[12:28, 12:28] = 255
    straight = pm.apply(kernel(BLUR["wgsl"]), image, tile=tile)
    assert_matches_model(straight, blurred(image))
    image[:5] = (0, 255, 0, 0)  # Invisible, so it must not bleed.
    weighed = pm.apply(kernel(BLUR["wgsl"]), image, tile=tile, premultiply=True)
    assert_array_equal(weighed[..., 3], straight[..., 3])
    assert len(np.unique(weighed[..., 3])) > 10
    assert_array_equal(weighed[weighed[..., 3] > 0][:, :3], 255)


def halving_alpha(source, target):
    """Stores the colours that it reads, and half their alpha."""
    sampled = source == "sampled"
    declared = "texture_2d<f32>" if sampled else f"texture_storage_2d<{source}, read>"
    textures = f"""@group(0) @binding(0) var src: {declared};
                   @group(0) @binding(1) var dst: texture_storage_2d<{target}, write>;"""
    load = "textureLoad(src, p, 0)" if sampled else "textureLoad(src, p)"
    return kernel(wgsl(f"textureStore(dst, p, {load} * vec4f(1, 1, 1, 0.5));", textures=textures))


def texture_and_colours(rng, name):
    """A Texture with no transparent pixel, and the RGBA that a shader samples from it."""
    channels = {"r": 1, "rg": 2}.get(name.split("8")[0], 4)
    if "snorm" in name:
        stored = rng.integers(-128, 128, (20, 30, channels), np.int8)
        stored[..., 3:] = rng.integers(1, 128, (20, 30, 1))
        values = np.maximum(stored / 127, -1)
    else:
        stored = np.maximum(noise(rng, 20, 30, channels), 1)
        values = stored / 255
    colours = np.tile([0.0, 0, 0, 1], (20, 30, 1))
    colours[..., :channels] = values
    if "srgb" in name:
        rgb = colours[..., :3]
        rgb[:] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return pm.Texture(stored, format=name), colours


FORMATS = ["rgba8unorm", "bgra8unorm", "rgba8snorm", "rg8snorm", "rg8unorm", "r8unorm"]


@tilings
@pytest.mark.parametrize("name", [*FORMATS, "rgba8unorm-srgb"])
def test_premultiplying_keeps_a_textures_meaning_and_the_targets_precision(rng, name, tile):
    texture, colours = texture_and_colours(rng, name)
    halve = halving_alpha("sampled", "rgba32float")
    result = pm.apply(halve, texture, tile=tile, premultiply=True)
    assert_allclose(result.numpy(), colours * [2, 2, 2, 0.5], atol=1e-4)


@pytest.mark.parametrize("name", FORMATS)
def test_a_texture_keeps_its_meaning_in_the_sources_format(rng, name):
    texture, colours = texture_and_colours(rng, name)
    result = pm.apply(halving_alpha("rgba32float", "rgba32float"), texture)
    assert_allclose(result.numpy(), colours * [1, 1, 1, 0.5], atol=1e-6)


@pytest.mark.parametrize("kind", [np.asarray, pm.Texture])
@pytest.mark.parametrize("channels", [2, 4])
def test_faint_pixels_keep_their_colour_in_a_float_target(rng, kind, channels):
    image = noise(rng, 20, 30, channels)
    image[..., -1] = rng.integers(1, 5, (20, 30))
    result = pm.apply(halving_alpha("sampled", "rgba32float"), kind(image), premultiply=True)
    colours = image[..., [0, 0, 0, 1]] if channels == 2 else image
    assert_allclose(np.asarray(result), colours / 255 * [2, 2, 2, 0.5], rtol=1e-6)


def test_premultiplying_in_snorm(rng):
    image = rng.integers(-60, 60, (20, 30, 4), np.int8)
    image[..., 3] = 2 * rng.integers(40, 64, (20, 30))
    result = pm.apply(halving_alpha("rgba8snorm", "rgba8snorm"), image, premultiply=True)
    assert_allclose(result, image * [2, 2, 2, 0.5], atol=2.1)


def test_premultiplying_needs_a_place_for_alpha(rng):
    image = noise(rng, 20, 30)
    for formats in [("sampled", "r32float"), ("rg32float", "rgba32float")]:
        with pytest.raises(pm.BindingError, match="alpha channel, but '...' is rg?32float"):
            pm.apply(halving_alpha(*formats), image, premultiply=True)
    opaque = pm.apply(halving_alpha("sampled", "r32float"), image[..., :3], premultiply=True)
    assert_allclose(opaque[..., 0], image[..., 0] / 255, atol=1e-6)


@tilings
def test_out_may_be_bound_as_a_buffer(rng, tile):
    source = storing(
        "min(textureLoad(src, p, 0), unpack4x8unorm(words[size.x * size.y - 1 - p.y * size.x - p.x]))",
        "@group(0) @binding(2) var<storage> words: array<u32>;",
    )
    image, out = noise(rng, 48, 64), noise(rng, 48, 64)
    expected = np.minimum(image, out[::-1, ::-1])
    pm.apply(kernel(source), image, tile=tile, out=out, bind={"words": out.view(np.uint32)})
    assert_array_equal(out, expected)


def test_a_region_is_that_part_of_the_whole(rng):
    image = noise(rng, 150, 170)
    source = Store(image)
    part = pm.apply(kernel(BLUR["glsl"]), source, passes=2, region=(61, 70, 21, 9))
    assert_matches_model(part, blurred(image, 2)[70:79, 61:82])
    assert source.largest < image.size / 10


@pytest.mark.parametrize(
    ("name", "texel"), [("rgba8unorm", "vec4f"), ("rgba16uint", "vec4u"), ("r32sint", "vec4i")]
)
def test_every_pass_starts_with_a_clear_target(name, texel):
    """Each pass moves the marks one pixel to the right, and writes nothing else."""
    textures = f"""@group(0) @binding(0) var src: texture_2d<{texel[-1]}32>;
                   @group(0) @binding(1) var dst: texture_storage_2d<{name}, write>;"""
    body = "let c = textureLoad(src, p - vec2i(1, 0), 0); if c.r > 0 { textureStore(dst, p, c); }"
    image = np.eye(40, dtype=np.uint8) * 9
    result = pm.apply(kernel(wgsl(body, textures=textures)), image[..., None], passes=4)
    assert_array_equal(result[..., 0], np.eye(40, k=4) * 9)


def test_an_empty_image_gives_an_empty_result():
    assert pm.apply(kernel(COPY), np.zeros((0, 5), np.uint8), tile=8).shape == (0, 5, 4)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (MASKED, {}, "both 'src' and 'mask'"),
        (COPY, {"source": "scr"}, "no 2D texture named 'scr'"),
        (COPY, {"target": "src"}, "named 'src' that can be the target"),
        (wgsl(""), {}, "writes to no 2D storage texture"),
        (COPY, {"passes": 0}, "passes is 0"),
        (COPY, {"tile": (4, 0)}, "tile"),
        (COPY, {"region": (1, 1, 4, 1)}, "does not lie"),
        (COPY, {"out": np.zeros((3, 4, 4))}, "out is 4x3, but the result is 4x4"),
        (COPY, {"out": np.broadcast_to(0.0, (4, 4, 4))}, "read-only"),
        (COPY, {"bind": {"radius": 1}}, "radius"),
        (COPY, {"format": "rgba16float"}, "rgba8unorm.*rgba16float"),
        (
            COPY.replace("rgba8unorm", "rgba8uint").replace(
                "textureLoad(src, p, 0)", "vec4u(textureLoad(src, p, 0))"
            ),
            {"passes": 2},
            "second pass",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_misuse_is_explained(source, options, message):
    with pytest.raises(pm.BindingError, match=message):
        pm.apply(kernel(source), np.zeros((4, 4, 4), np.uint8), **options)
