"""Files of several frames, checked against Pillow."""

import itertools

import numpy as np
import PIL
import pytest
from avif_library import AVIF
from image_kernels import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence

import pumice as pm

pytestmark = pytest.mark.once
LOSSLESS = ["png", "webp", "gif"]


def by_pillow(path):
    """Returns the RGBA frames of a file, and the milliseconds of each."""
    with Image.open(path) as image:
        frames = ImageSequence.all_frames(image, lambda frame: frame.convert("RGBA"))
    return np.stack(frames), [frame.info["duration"] for frame in frames]


def visible(frames):
    """Returns RGBA frames with no colour under their transparent pixels."""
    if frames.shape[-1] == 3:
        return np.concatenate([frames, np.full_like(frames[..., :1], 255)], -1)
    return frames * (frames[..., 3:] > 0)


def sketch(rng, count, channels):
    """Returns frames of few colours, each of which changes a random part of the one before."""
    colours = noise(rng, 1, 40, channels)[0]
    if channels == 4:
        colours[:, 3] = rng.choice([0, 255, 255], 40)
    frames = [rng.choice(colours, (13, 18))]
    for _ in range(count - 1):
        frame = frames[-1].copy()
        (top, bottom), (left, right) = np.sort(rng.integers(0, [[14], [19]], (2, 2)))
        frame[top:bottom, left:right] = rng.choice(colours, (bottom - top, right - left))
        frames.append(frame)
    return np.stack(frames)


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("extension", LOSSLESS)
def test_frames_and_timing_are_written(rng, tmp_path, extension, channels):
    path = tmp_path / f"a.{extension}"
    for _ in range(5):
        frames, milliseconds = sketch(rng, 12, channels), 10 * rng.integers(2, 90, 12)
        pm.write_image(path, frames, pm.ImageMetadata(durations=milliseconds / 1000, plays=3))
        seen, durations = by_pillow(path)
        assert_array_equal(visible(seen), visible(frames))
        assert_allclose(durations, milliseconds)
        with Image.open(path) as image:  # GIF counts the repeats, and not the plays.
            assert image.info["loop"] == (2 if extension == "gif" else 3)
        file = pm.open_image(path)
        assert_array_equal(visible(file[:]), visible(frames))
        assert_allclose(file.metadata.durations, milliseconds / 1000)
        assert file.metadata.plays == 3


@pytest.mark.parametrize(
    ("extension", "options"),
    [
        *(("png", {"disposal": way, "blend": blend}) for way in range(3) for blend in range(2)),
        ("png", {"default_image": True}),
        *(("gif", {"disposal": way}) for way in (1, 2, 3)),
        ("webp", {"lossless": True}),
        ("webp", {"lossless": True, "minimize_size": True}),
    ],
)
def test_frames_are_composited(rng, tmp_path, extension, options):
    if options == {"disposal": 2, "blend": 1} and PIL.__version__.startswith("13."):
        pytest.skip("Pillow 13, the reference, restores a canvas from before its last disposal")
    path = tmp_path / f"a.{extension}"
    first, *rest = map(Image.fromarray, sketch(rng, 8, 4))
    first.save(path, save_all=True, append_images=rest, duration=70, loop=0, **options)
    with Image.open(path) as image:
        frames = ImageSequence.all_frames(image, lambda frame: frame.convert("RGBA"))
    expected = np.stack(frames[options.get("default_image", 0) :])
    assert_array_equal(visible(pm.read_image(path)), visible(expected))
    assert pm.open_image(path).metadata.plays == 0


def test_translucent_frames_are_blended(rng, tmp_path):
    under, over = map(Image.fromarray, noise(rng, 2, 9, 11, 4))
    under.save(tmp_path / "a.png", save_all=True, append_images=[over], blend=1)
    expected = np.asarray(Image.alpha_composite(under, over))
    assert_allclose(visible(pm.read_image(tmp_path / "a.png")[1]), visible(expected), atol=1)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_an_animated_png_keeps_sixteen_bits(rng, tmp_path, channels):
    frames = rng.integers(0, 65536, (3, 6, 7, channels), np.uint16)
    frames[2, :4] = frames[1, :4]
    pm.write_image(tmp_path / "a.apng", frames)
    assert_array_equal(pm.read_image(tmp_path / "a.apng"), frames, strict=True)


@pytest.mark.parametrize("extension", [*LOSSLESS, AVIF])
def test_an_animation_keeps_its_length(rng, tmp_path, extension):
    path, metadata = tmp_path / f"a.{extension}", pm.ImageMetadata(durations=[1 / 30])
    frames = noise(rng, 30, 8, 8, 3)
    pm.write_image(path, frames, metadata)
    durations = pm.open_image(path).metadata.durations
    assert sum(durations) == pytest.approx(1) and np.ptp(durations) < 0.011
    losses = pm.losses_of_writing(path, frames.shape, frames.dtype, metadata)
    assert any("timing" in loss for loss in losses) == (extension in ("gif", "webp"))


@pytest.mark.parametrize("extension", LOSSLESS)
def test_only_what_changes_is_stored(rng, tmp_path, extension):
    frames = np.repeat(noise(rng, 1, 64, 64, 3), 20, axis=0)
    for step, frame in enumerate(frames):
        frame[30:34, step : step + 4] = 255
    pm.write_image(tmp_path / f"all.{extension}", frames)
    pm.write_image(tmp_path / f"one.{extension}", frames[0])
    sizes = [(tmp_path / f"{name}.{extension}").stat().st_size for name in ("all", "one")]
    assert sizes[0] < 2 * sizes[1]


def test_a_palette_is_no_worse_than_a_median_cut(rng, tmp_path):
    y, x = np.mgrid[:90, :120]
    waves = [np.sin(a * x + b * y + c) for a, b, c in rng.random((3, 3)) * [0.1, 0.1, 6]]
    picture = np.uint8(np.dstack(waves) * 127 + 128)
    pm.write_image(tmp_path / "a.gif", picture)
    with Image.open(tmp_path / "a.gif") as image:
        ours = np.asarray(image.convert("RGB"), float)
    theirs = np.asarray(Image.fromarray(picture).quantize(256).convert("RGB"), float)
    assert np.mean((ours - picture) ** 2) < np.mean((theirs - picture) ** 2)


@pytest.mark.parametrize("channels", [3, 4])
def test_a_gif_holds_all_256_greys(rng, tmp_path, channels):
    greys = np.stack([rng.permutation(256).astype(np.uint8).reshape(16, 16) for _ in range(6)])
    frames = visible(greys[..., None].repeat(3, -1))
    pm.write_image(tmp_path / "a.gif", frames[..., :channels])
    assert_array_equal(by_pillow(tmp_path / "a.gif")[0], frames)


@pytest.mark.parametrize("extension", [*LOSSLESS, AVIF])
def test_an_animation_that_is_cut_short_is_refused(rng, tmp_path, extension):
    path = tmp_path / f"cut.{extension}"
    pm.write_image(path, noise(rng, 3, 4, 4, 3))
    whole, expected = path.read_bytes(), pm.read_image(path)
    for length in range(0, len(whole), 1 + len(whole) // 150):
        path.write_bytes(whole[:length])
        try:
            pixels = pm.read_image(path)
        except pm.Error as error:
            assert path.name in str(error)
        else:  # Only a trailer was lost.
            assert_array_equal(pixels, expected)


def test_all_frames_count_towards_the_limit(rng, tmp_path):
    pm.write_image(tmp_path / "a.png", noise(rng, 5, 4, 6, 3))
    assert len(pm.read_image(tmp_path / "a.png", max_bytes=360)) == 5
    with pytest.raises(pm.LimitError, match="5 pages of 6x4"):
        pm.open_image(tmp_path / "a.png", max_bytes=359)


def test_a_texture_gets_every_frame(rng, tmp_path):
    frames = noise(rng, 3, 4, 6, 4)
    pm.write_image(tmp_path / "a.png", frames)
    texture = pm.Texture.load(tmp_path / "a.png")
    assert texture.dimension == "3d"
    assert_array_equal(texture.numpy(), frames)


def test_timing_must_fit_the_frames(rng, tmp_path):
    wrong = [[0.1, 0.2], [-1], [np.nan]]
    for extension, durations in itertools.product(LOSSLESS, wrong):
        with pytest.raises(pm.BindingError, match="duration"):
            metadata = pm.ImageMetadata(durations=durations)
            pm.write_image(tmp_path / f"a.{extension}", noise(rng, 3, 4, 4, 3), metadata)
    assert not list(tmp_path.iterdir())
