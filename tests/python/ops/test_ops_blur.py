"""ops.box_blur against a NumPy model."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm
from pumice import ops

pytestmark = [
    pytest.mark.not_on("lavapipe-2", "the driver crashes as it compiles its own image functions"),
    pytest.mark.not_on("lavapipe-16", "the driver crashes on imageLoad"),
]

EDGES = ["zero", "clamp"]


def model(image, radius, passes=1, edge="zero"):
    """In float64, rounded to the image's type after each pass."""
    for _ in range(passes):
        sums = image.astype(np.float64)
        for axis in (0, 1):
            padding = [(radius, radius) if i == axis else (0, 0) for i in range(image.ndim)]
            padded = np.pad(sums, padding, "constant" if edge == "zero" else "edge")
            sums = sliding_window_view(padded, 2 * radius + 1, axis).sum(-1)
        means = sums / (2 * radius + 1) ** 2
        image = (np.rint(means) if image.dtype.kind == "u" else means).astype(image.dtype)
    return image


@pytest.mark.parametrize("edge", EDGES)
def test_bytes_are_exact(rng, edge):
    sizes = [(1, 1), (1, 37), (53, 1), (67, 301), (521, 13)]
    for size in sizes:
        image = rng.integers(0, 256, (*size, 4), np.uint8)
        for radius in [1, 10, 50, 128, 129]:
            assert_array_equal(
                ops.box_blur(image, radius, edge=edge), model(image, radius, 1, edge)
            )


@pytest.mark.parametrize("radius", [128, 2047, 2048, 1 << 24])
def test_white_does_not_overflow(radius):
    image = np.full((9, 11, 4), 255, np.uint8)
    assert_array_equal(ops.box_blur(image, radius, edge="clamp"), image)


@pytest.mark.parametrize("edge", EDGES)
def test_floats_match_float64(rng, edge):
    for size in [(1, 1), (2, 61), (43, 1), (67, 101)]:
        image = rng.standard_normal((*size, 4), np.float32)
        for radius in [1, 7, 33, 200]:
            expected = model(image, radius, 1, edge)
            assert_allclose(ops.box_blur(image, radius, edge=edge), expected, rtol=0, atol=2e-6)


@pytest.mark.parametrize("edge", EDGES)
def test_a_bright_or_nan_pixel_touches_only_its_square(rng, edge):
    image = rng.random((60, 90), np.float32)
    image[0, 0], image[10, 40], image[30, 20], image[59, 70] = np.inf, np.nan, 3e38, -np.inf
    assert_allclose(ops.box_blur(image, 4, edge=edge), model(image, 4, 1, edge), rtol=1e-5)


@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,)])
@pytest.mark.parametrize(("dtype", "error"), [("u1", 0), ("u2", 1), ("f2", 1e-3)])
def test_channels_and_types_are_kept(rng, channels, dtype, error):
    scale = np.iinfo(dtype).max if dtype[0] == "u" else 1
    image = (rng.random((23, 31, *channels)) * scale).astype(dtype)
    texture = ops.box_blur(pm.Texture(image), 3).numpy()
    blurred = ops.box_blur(image, 3)
    assert (blurred.shape, blurred.dtype) == (image.shape, image.dtype)
    assert_allclose(blurred.astype(float), model(image, 3), rtol=0, atol=error)
    assert_array_equal(texture[..., :3] if channels == (3,) else texture, blurred)


@pytest.mark.parametrize("kind", [np.asarray, pm.Texture, pm.Buffer])
@pytest.mark.parametrize(("dtype", "scale"), [("f2", 1), ("f2", 65000), ("f2", 1e-4), ("u2", 9999)])
def test_sixteen_bits_round_to_the_nearest(rng, kind, dtype, scale):
    signs = [1, -1, 1, -1] if dtype == "f2" else 1
    image = (rng.random((40, 50, 4)) * scale * signs).astype(dtype)
    blurred = np.asarray(ops.box_blur(kind(image), 2))
    # Sums in float32 may put a mean that is nearly half way on either side.
    exact = model(image.astype(np.float64), 2)
    least = np.abs(model(image, 2) - exact)
    assert np.all(np.abs(blurred - exact) <= least + 1e-6 * np.abs(exact))


def test_infinities_and_nan_stay_in_float16(rng):
    image = rng.random((30, 40)).astype(np.float16)
    image[3, 3], image[15, 20], image[25, 35] = np.inf, np.nan, -np.inf
    assert_allclose(ops.box_blur(image, 2), model(image, 2), rtol=1e-3)


def test_passes_round_in_between(rng):
    image = rng.integers(0, 256, (90, 70, 4), np.uint8)[::-1, ::2]
    for passes in [0, 2, 5]:
        assert_array_equal(ops.box_blur(image, 4, passes), model(image, 4, passes))
        assert_array_equal(
            ops.box_blur(pm.Texture(image), 4, passes).numpy(), model(image, 4, passes)
        )
    assert_array_equal(ops.box_blur(image, 0), image)
    assert ops.box_blur(image[:0], 2).shape == (0, 35, 4)


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("size", [(9, 40_009), (40_009, 9)])
def test_an_image_beyond_the_largest_texture_has_no_seam(rng, size, edge):
    image = rng.integers(0, 256, (*size, 4), np.uint8)
    assert_array_equal(ops.box_blur(image, 6, 2, edge=edge), model(image, 6, 2, edge))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_the_longest_lines_with_the_widest_window(rng, device, dtype):
    length = device.info.limits.max_texture_2d
    image = (rng.random((1, length)) * 255).astype(dtype)
    radius = 2047 if dtype == "u1" else length
    sums = np.cumsum(np.pad(image[0], (radius + 1, radius), "edge"), dtype=np.float64)
    expected = (sums[2 * radius + 1 :] - sums[:length]) / (2 * radius + 1)
    blurred = ops.box_blur(pm.Texture(image), radius, edge="clamp").numpy()
    assert_allclose(blurred[0], expected, atol=0.5 if dtype == "u1" else 0.01)


def test_a_texture_is_left_as_it_was_and_can_be_recorded(rng):
    source = pm.Texture(size=(40, 30), format="rgba8unorm-srgb")
    with pm.record() as graph:
        blurred = ops.box_blur(source, 2, 2)
    assert blurred.format == source.format
    for _ in range(2):
        image = rng.integers(0, 256, (30, 40, 4), np.uint8)
        source.write(image)
        graph.replay()
        assert_array_equal(blurred.numpy(), model(image, 2, 2))
        assert_array_equal(source.numpy(), image)


@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
@pytest.mark.parametrize(("dtype", "error"), [("u1", 0), ("u2", 1), ("f2", 1e-3), ("f4", 1e-6)])
def test_a_buffer_stays_on_the_device(rng, device, channels, dtype, error):
    scale = np.iinfo(dtype).max if dtype[0] == "u" else 1
    images = (rng.random((2, 23, 31, *channels)) * scale).astype(dtype)
    stack = pm.Buffer(images)
    before = device.stats().bytes_downloaded
    blurred, same = ops.box_blur(stack.at(1), 3, edge="clamp"), ops.box_blur(stack.at(0), 0)
    assert device.stats().bytes_downloaded == before
    assert_array_equal(same.numpy(), images[0], strict=True)
    expected = model(images[1], 3, edge="clamp")
    assert_allclose(blurred.numpy().astype(float), expected, rtol=0, atol=error)
    assert_array_equal(stack.numpy(), images)


def test_a_region_of_a_texture_has_its_own_edges(rng):
    image = rng.integers(0, 256, (30, 40, 4), np.uint8)
    blurred = ops.box_blur(pm.Texture(image).region((5, 2), (20, 11)), 3, 2)
    assert_array_equal(blurred.numpy(), model(image[2:13, 5:25], 3, 2))


def test_a_buffer_can_be_recorded(rng):
    source = pm.Buffer.zeros((30, 41, 3), np.uint8)
    with pm.record() as graph:
        blurred = ops.box_blur(source, 2, 2)
    for _ in range(2):
        image = rng.integers(0, 256, source.shape, np.uint8)
        source.write(image)
        graph.replay()
        assert_array_equal(blurred.numpy(), model(image, 2, 2))


def test_a_buffer_of_any_size_gives_a_buffer(rng):
    image = rng.integers(0, 256, (3, 40_009), np.uint8)
    assert_array_equal(ops.box_blur(pm.Buffer(image), 6, 2).numpy(), model(image, 6, 2))
    assert ops.box_blur(pm.Buffer(image[:0]), 6).numpy().shape == (0, 40_009)


def test_bad_input_is_named():
    image = np.zeros((4, 5), np.uint8)
    with pytest.raises(pm.BindingError, match=r"float64.*uint8, uint16, float16, float32"):
        ops.box_blur(np.zeros((4, 5)), 1)
    with pytest.raises(pm.BindingError, match=r"\(4, 5, 6\).*1 to 4"):
        ops.box_blur(np.zeros((4, 5, 6), np.uint8), 1)
    with pytest.raises(pm.BindingError, match=r"shape \(20,\).*1 to 4"):
        ops.box_blur(pm.Buffer(image.ravel()), 1)
    with pytest.raises(pm.BindingError, match=r"'wrap'.*zero, clamp"):
        ops.box_blur(image, 1, edge="wrap")
    with pytest.raises(ValueError, match="radius"):
        ops.box_blur(image, -1)
    with pytest.raises(pm.LimitError, match="at most 16777216"):
        ops.box_blur(image, 1 << 40)
    with pytest.raises(pm.LimitError, match="too few for a radius of 20000"):
        ops.box_blur(np.zeros((1, 70_000), np.uint8), 20_000)
    with pytest.raises(pm.BindingError, match="r32uint"):
        ops.box_blur(pm.Texture(size=(4, 4), format="r32uint"), 1)
    with pytest.raises(pm.BindingError, match="2D texture"):
        ops.box_blur(pm.Texture(size=(4, 4, 4)), 1)
