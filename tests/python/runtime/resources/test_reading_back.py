"""What arrays, files and other textures get from a texture or a buffer, and which are refused."""

import io

import numpy as np
import pytest
from image_kernels import (
    BLUR,
    COPY,
    assert_matches_model,
    assert_near,
    blurred,
    kernel,
    noise,
)
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from simple_kernels import DOUBLE, wgsl_kernel

import pumice as pm


def changing(form, expression):
    """A kernel that replaces each texel `t` of `image`."""
    kind = "uvec4" if form.endswith("ui") else "vec4"
    return kernel(f"""#version 450
        layout({form}) uniform {kind[:-4]}image2D image;
        void main() {{
            ivec2 p = ivec2(gl_GlobalInvocationID.xy);
            {kind} t = imageLoad(image, p);
            imageStore(image, p, {expression});
        }}""")


def test_grey_keeps_its_alpha(rng):
    start = noise(rng, 3, 5, 2)
    image = start.copy()
    changing("rgba8", "t").run((5, 3), image=image)
    assert_array_equal(image, start)
    assert_array_equal(pm.apply(kernel(COPY), start, out=np.zeros_like(start)), start)
    opaque = pm.Texture(start[..., 0]).numpy(np.zeros_like(start))
    assert_array_equal(opaque, np.dstack([start[..., 0], np.full((3, 5), 255)]))


def test_a_grey_texture_keeps_alpha_and_takes_no_colours(rng):
    start = noise(rng, 3, 5, 2)
    for image in start, pm.Texture(start):
        out = pm.apply(kernel(COPY), image, out=pm.Texture(np.zeros_like(start)))
        assert_array_equal(out.numpy(), start)
    with pytest.raises(pm.BindingError, match="has colours"):
        out.write(noise(rng, 3, 5))
    assert_array_equal(out.numpy(), start)
    with pytest.raises(pm.BindingError, match="has colours"):
        pm.apply(kernel(COPY), pm.Texture(start, format="rg8unorm"), out=np.zeros_like(start))


@pytest.mark.parametrize("dtype", [np.int32, np.int8, bool])
def test_floats_are_not_written_to_integers(dtype):
    with pytest.raises(pm.BindingError, match="writes floats"):
        changing("r32f", "t + 0.3").run((1, 1), image=np.zeros((1, 1), dtype))


def test_integers_that_are_read_must_fit(rng):
    values = rng.uniform(-100, 100, (4, 4)).astype(np.float32)
    assert_array_equal(pm.Texture(values).numpy(np.zeros((4, 4), np.int8)), np.rint(values))
    for misfit in 300.5, np.nan:
        with pytest.raises(pm.BindingError, match="does not fit int8"):
            pm.Texture(np.full((1, 1), misfit, np.float32)).numpy(np.zeros((1, 1), np.int8))
    with pytest.raises(pm.BindingError, match="200, which does not fit bool"):
        changing("r32ui", "t + 200").run((1, 1), image=np.zeros((1, 1), bool))


def test_arrays_that_overlap_themselves_get_no_results():
    base = np.zeros(64, np.float32)
    for shared in (
        sliding_window_view(base[:20:4], 2, writeable=True),
        as_strided(base, (3, 3), (8, 8)),
    ):
        with pytest.raises(pm.BindingError, match="share memory"):
            kernel(DOUBLE).run(shared.size, data=shared)
        with pytest.raises(pm.BindingError, match="share memory"):
            pm.Texture(shared).numpy(shared)
    union = np.zeros(2, {"names": ["a", "b"], "formats": ["u4", "u4"], "offsets": [0, 0]})
    pairs = wgsl_kernel("struct P { a: u32, b: u32 }", "out[0] = P(1, 2);", element="P")
    with pytest.raises(pm.BindingError, match="share memory"):
        pairs.run(1, out=union)


@pytest.mark.parametrize("on_device", [False, True])
def test_snorm_results_keep_their_meaning_in_other_formats(rng, on_device):
    values = rng.uniform(-1, 1, (6, 7, 4)).astype(np.float32)
    copy = kernel(COPY.replace("rgba8unorm", "rgba8snorm"))
    image = pm.Texture(values) if on_device else values
    for name in "rgba32float", "rgba8snorm", "rgba8unorm":
        out = pm.apply(copy, image, out=pm.Texture(size=(7, 6), format=name))
        expected = values.clip(0) if name == "rgba8unorm" else values
        assert_allclose(out.numpy(np.zeros_like(values)), expected, atol=0.01)


def test_snorm_is_saved_and_previewed_as_a_shader_sees_it(rng, tmp_path):
    values = rng.uniform(-1, 1, (6, 7, 4)).astype(np.float32)
    texture = pm.Texture(values, format="rgba16snorm")
    texture.save(tmp_path / "t.exr")
    assert_allclose(pm.read_image(tmp_path / "t.exr"), values, atol=1e-4)
    assert_near(np.asarray(Image.open(io.BytesIO(texture._repr_png_()))), values.clip(0) * 255)
    pm.write_image(tmp_path / "u.exr", texture)
    assert_allclose(pm.read_image(tmp_path / "u.exr"), values, atol=1e-4)
    assert_allclose(pm.Texture(texture, format="rgba32float").numpy(), values, atol=1e-4)
    lowest = pm.Texture(np.full((1, 1), -128, np.int8), format="r8snorm")
    assert pm.Texture(lowest, format="r32float").numpy() == -1
    texture.save(tmp_path / "t.npy")
    assert_array_equal(np.load(tmp_path / "t.npy"), texture.numpy(), strict=True)


def test_two_handles_of_a_buffer_can_be_image_and_out(rng):
    image = noise(rng, 40, 48)
    buffer = pm.Buffer(image[None])
    pm.apply(kernel(BLUR["wgsl"]), buffer.at(0), out=buffer.at(0), tile=16)
    assert_matches_model(buffer.numpy()[0], blurred(image))


def test_the_command_saves_snorm_as_numbers(cli, rng, tmp_path):
    values = rng.uniform(-1, 1, (6, 7, 4)).astype(np.float32)
    np.save(tmp_path / "in.npy", values)
    (tmp_path / "s.wgsl").write_text(COPY.replace("rgba8unorm", "rgba8snorm"))
    cli("apply", "s.wgsl", "in.npy", "out.exr")
    assert_allclose(pm.read_image(tmp_path / "out.exr"), values, atol=0.01)


def test_a_view_of_a_buffer_can_be_the_image_and_the_buffer_out(rng):
    image = noise(rng, 40, 48)
    buffer = pm.Buffer(image)
    view = np.from_dlpack(buffer, device="cpu")[::-1]
    pm.apply(kernel(BLUR["wgsl"]), view, out=buffer, tile=16)
    assert_matches_model(buffer.numpy(), blurred(image[::-1]))
