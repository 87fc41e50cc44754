"""Copies between Buffers and Textures, which must give what host arrays give."""

import numpy as np
import pytest
from helpers import anew, message, skip_for, traffic
from numpy.testing import assert_array_equal

import pumice as pm


def values(rng, dtype, shape):
    """Random numbers, with those at which rounding and clamping decide."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        data = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        data >>= rng.integers(0, limits.bits, shape).astype(dtype)
        data.flat[:2] = limits.min, limits.max
        return data
    ties = (rng.integers(-300, 300, shape) + 0.5) / rng.choice([3, 127, 255, 1023, 65535], shape)
    wide = rng.normal(size=shape) * 2.0 ** rng.integers(-30, 20, shape)
    data = np.choose(rng.integers(0, 3, shape), [ties, wide, rng.uniform(-1.2, 1.2, shape)])
    special = [np.nan, np.inf, -np.inf, -0.0, 0, 1, -1, 65519.9, 65520, 2**-25, 1e-40, 1e300, 2, 4]
    data.flat[: len(special)] = special
    with np.errstate(over="ignore"):
        return data.astype(dtype)


def host_texture(data, **options):
    try:
        return pm.Texture(data, **options)
    except pm.FeatureError as error:
        skip_for(error)


def assert_same(texture, model):
    assert (texture.format, texture.grey) == (model.format, model.grey)
    assert_array_equal(texture.numpy(), model.numpy(), strict=True)


@pytest.mark.parametrize(
    ("dtype", "channels", "format"),
    [
        ("u1", (), None),
        ("u1", (3,), None),
        ("u1", (2,), "bgra8unorm"),
        ("u1", (), "rgba16float"),
        ("u1", (4,), "rgba8snorm"),
        ("u2", (3,), "r8unorm"),
        ("u2", (2,), "rg32float"),
        ("u2", (3,), "rgb10a2unorm"),
        ("bool", (), None),
        ("i4", (3,), "rgba32float"),
        ("i8", (), "r16float"),
        ("f2", (3,), "rgba32float"),
        ("f4", (4,), None),
        ("f4", (3,), "rgba8unorm"),
        ("f4", (2,), "rg16snorm"),
        ("f4", (4,), "rgba16float"),
        ("f4", (3,), "rg11b10ufloat"),
        ("f8", (), None),
        ("f8", (4,), "rgb10a2unorm"),
        ("f8", (3,), "rgba8unorm-srgb"),
        ("f8", (), "depth16unorm"),
    ],
)
def test_pixels_are_converted_as_on_the_host(rng, dtype, channels, format):
    data = values(rng, dtype, (37, 53, *channels))
    model, buffer = host_texture(data, format=format), pm.Buffer(data)
    before = traffic()
    texture = pm.Texture(buffer, format=format)
    back = pm.Buffer(texture)
    assert traffic() == before
    assert_same(texture, model)
    assert_array_equal(back.numpy(), model.numpy(), strict=True)


@pytest.mark.parametrize(
    ("dtype", "format", "good", "bad"),
    [
        ("i4", "rgba8unorm", (0, 255), -1),
        ("i8", "rgba16sint", (-32768, 32767), 32768),
        ("u1", "rgb10a2uint", (0, 3), 4),
    ],
)
def test_integers_must_fit(rng, dtype, format, good, bad):
    data = rng.integers(*good, (5, 7, 4), dtype, endpoint=True)
    data[0, 0, :2] = good
    model = host_texture(data, format=format)
    texture = pm.Texture(pm.Buffer(data), format=format)
    assert_array_equal(pm.Buffer(texture).numpy(), model.numpy(), strict=True)
    with pytest.raises(pm.Error, match="graph cannot wait"), pm.record():
        texture.write(pm.Buffer(data))
    data[4, 6, 3] = bad
    refusal = message(pm.BindingError, texture.write, pm.Buffer(data))
    assert refusal == message(pm.BindingError, texture.write, data)
    assert_same(texture, model)


def test_a_texture_of_grey_and_alpha_takes_no_colours(rng):
    data = values(rng, "u1", (4, 5, 2))
    texture, rgba = pm.Texture(data * 0), data[..., [0, 0, 0, 1]]
    texture.write(pm.Buffer(rgba))
    assert_array_equal(texture.numpy(), data)
    rgba[3, 4, 2] ^= 1
    assert "has colours" in message(pm.BindingError, texture.write, pm.Buffer(rgba))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((9,), {}),
        ((3, 4, 5, 2), {}),
        ((6, 4, 4, 3), {"dimension": "cube"}),
        ((3, 8, 8, 4), {"layers": 3, "mips": 0}),
    ],
)
def test_every_kind_of_texture(rng, shape, options):
    data = values(rng, "u1", shape)
    texture, model = pm.Texture(pm.Buffer(data), **options), pm.Texture(data, **options)
    for level in range(model.mips):
        assert_array_equal(pm.Buffer(texture.mip(level)).numpy(), model.mip(level).numpy())


def test_a_region_of_one_layer_and_level_changes_alone(rng):
    data, patch = values(rng, "u1", (3, 16, 16, 4)), values(rng, "u1", (3, 5, 3))
    texture, model = (pm.Texture(data, layers=3, mips=2) for _ in range(2))
    region = texture.layer(1).mip(1).region((2, 4), (5, 3))
    region.copy_from(pm.Buffer(patch))
    model.layer(1).mip(1).region((2, 4), (5, 3)).write(patch)
    for level in range(2):
        assert_same(texture.mip(level), model.mip(level))
    assert_array_equal(pm.Buffer(region).numpy()[..., :3], patch)


def test_a_graph_records_both_directions(rng):
    source, result = pm.Buffer.zeros((6, 7, 3), "f4"), pm.Buffer.zeros((6, 7, 4), "u1")
    with pm.record() as graph:
        texture = pm.Texture(source, format="bgra8unorm")
        result.write(texture)
    with pytest.raises(pm.Error, match="not been replayed"):
        pm.Buffer(texture)
    for _ in range(2):
        data = values(rng, "f4", (6, 7, 3))
        source.write(data)
        graph.replay()
        assert_array_equal(result.numpy(), pm.Texture(data, format="bgra8unorm").numpy())


def test_a_buffer_binds_to_a_texture_that_is_only_read(rng):
    kernel = pm.Kernel(
        pm.Shader("""
        @group(0) @binding(0) var picture: texture_2d<f32>;
        @group(0) @binding(1) var<storage, read_write> seen: array<vec4f>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            seen[id.y * 3u + id.x] = textureLoad(picture, id.xy, 0);
        }""")
    )
    picture, seen = pm.Buffer.zeros((2, 3, 3), "f4"), pm.Buffer.zeros((6, 4), "f4")
    kernel.set(picture=picture, seen=seen)
    with pm.record() as graph:
        kernel.dispatch(3, 2)
    for run in (lambda: kernel.dispatch(3, 2), graph.replay):
        data = rng.random((2, 3, 3), np.float32)
        picture.write(data)
        run()
        assert_array_equal(seen.numpy(), np.c_[data.reshape(6, 3), np.ones(6)])


def test_a_buffer_of_another_device_is_written_but_not_copied(rng):
    data = values(rng, "u1", (4, 5, 4))
    other = pm.Buffer(data, device=anew())
    assert pm.Texture(other).device == other.device
    texture = pm.Texture(size=(5, 4))
    assert "source" in message(pm.BindingError, texture.copy_from, other)
    assert "source" in message(pm.BindingError, other.copy_from, texture)
    texture.write(other)
    assert_array_equal(texture.numpy(), data)


def test_what_does_not_match_is_refused():
    texture = pm.Texture(size=(5, 4), format="rgba8uint")
    for shape, dtype, words in [
        ((5, 4, 4), "u1", "takes the shape"),
        ((4, 5, 5), "u1", "1 to 4 channels"),
        ((4, 5, 4), "f4", "holds integers"),
    ]:
        buffer = pm.Buffer.zeros(shape, dtype)
        assert words in message(pm.BindingError, texture.write, buffer)
        with pytest.raises(pm.BindingError):
            buffer.copy_from(texture)
    assert "multisampled" in message(pm.BindingError, pm.Buffer, pm.Texture(size=(4, 4), samples=4))


@pytest.mark.parametrize("dtype", ["f2", "f8"])
def test_pixels_need_not_be_aligned(rng, dtype):
    records = np.zeros((5, 7), [("tag", "u1"), ("value", dtype)])
    records["value"] = values(rng, dtype, (5, 7))
    member = pm.Buffer(records)["value"]
    assert_same(pm.Texture(member), pm.Texture(records["value"]))
