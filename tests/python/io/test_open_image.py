"""Image files that are read a part at a time."""

import os
import pickle
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices
from image_kernels import noise
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import pumice as pm

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    path = tmp_path_factory.mktemp("open") / "stack.png"
    frames = noise(np.random.default_rng(1), 5, 7, 9, 3)
    pm.write_image(path, frames)
    return pm.open_image(path), frames


@settings(max_examples=200)
@given(key=basic_indices((5, 7, 9, 3), allow_newaxis=True))
def test_slices_are_numpys(stack, key):
    file, frames = stack
    assert_array_equal(file[key], frames[key], strict=True)


def test_arrays_index_as_in_numpy(stack):
    file, frames = stack
    mask = frames[0, ..., 0] > 128
    for key in [[3, 0], (1, mask), (..., [2, 0]), (2, slice(1, 5), [1, 8], np.int8(-1)), (True, 1)]:
        assert_array_equal(file[key], frames[key], strict=True)
    for key in [5, (0, -8), (0, 0, 0, 0, 0), 1.5, (..., ...)]:
        with pytest.raises(IndexError):
            file[key]


def test_what_is_read_is_the_callers_own(stack):
    file, frames = stack
    assert (file.shape, file.dtype, file.ndim, len(file)) == (frames.shape, frames.dtype, 4, 5)
    file[:][...] = 0
    np.asarray(file)[...] = 0
    file.metadata.durations = []
    assert_array_equal(np.asarray(file, float), frames.astype(float), strict=True)
    assert len(file.metadata.durations) == 5


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_part_of_a_turned_picture(rng, tmp_path, orientation):
    image = Image.fromarray(noise(rng, 7, 10, 3))
    exif = image.getexif()
    exif[0x0112] = orientation
    image.save(tmp_path / "a.png", exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(image))
    assert_array_equal(pm.open_image(tmp_path / "a.png")[1:3, 2:6], expected[1:3, 2:6])


def test_a_large_slice_is_read_in_bands(rng, tmp_path):
    pixels = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (2, 9000, 8000, 1))
    key = np.s_[:, 8999:0:-700, 5::1999]
    pixels[key] = noise(rng, *pixels[key].shape)
    assert_array_equal(pm.open_image(tmp_path / "a.npy")[key], pixels[key])


def test_a_file_pickles_as_its_path(rng, tmp_path, monkeypatch):
    bands = rng.random((30, 40, 5), np.float32)
    monkeypatch.chdir(tmp_path)
    pm.write_image("a.exr", bands)
    file = pm.open_image("a.exr", channels=["band5", "band2"])
    saved = pickle.dumps(file)
    monkeypatch.chdir(tmp_path.parent)
    assert len(saved) < 1000
    assert_array_equal(pickle.loads(saved)[:], bands[..., [4, 1]])
    lazy = pytest.importorskip("dask.array").from_array(file, chunks=(7, 9, 2))
    assert_array_equal(lazy.compute(), bands[..., [4, 1]])


@pytest.mark.parametrize("extension", ["png", "tif"])
@pytest.mark.needs("fifo")
def test_a_pipe_is_read(rng, tmp_path, extension):
    pixels = noise(rng, 5, 6, 3)
    Image.fromarray(pixels).save(tmp_path / f"a.{extension}")
    os.mkfifo(tmp_path / "pipe")
    data = (tmp_path / f"a.{extension}").read_bytes()
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[data])
    writer.start()
    assert_array_equal(pm.read_image(tmp_path / "pipe"), pixels)
    writer.join()
