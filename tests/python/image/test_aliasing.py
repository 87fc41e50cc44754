"""`out` may share storage with anything that `apply` reads, behind any wrapper."""

import numpy as np
import pytest
from image_kernels import kernel, noise, storing
from numpy.testing import assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once

SHIFT = storing("textureLoad(src, max(p - 5, vec2i()), 0)")


def shifted(image):
    return np.pad(image, ((5, 0), (5, 0), (0, 0)), "edge")[:-5, :-5]


class Handle:
    """Hides an array behind slicing, and notes each access in `log`."""

    def __init__(self, array, log=None):
        self.array, self.shape, self.dtype, self.ndim = (
            array,
            array.shape,
            array.dtype,
            len(array.shape),
        )
        self.log = [] if log is None else log

    def __getitem__(self, part):
        self.log.append("read")
        return np.array(self.array[part])

    def __setitem__(self, part, pixels):
        self.log.append("write")
        self.array[part] = pixels


@pytest.mark.parametrize("storage", [np.array, pm.Buffer])
@pytest.mark.parametrize("hidden", ["image", "out", "both"])
def test_a_wrapper_hides_nothing(rng, storage, hidden):
    image = noise(rng, 50, 40)
    shared = storage(image)
    source = shared if hidden == "out" else Handle(shared)
    pm.apply(kernel(SHIFT), source, tile=16, out=shared if hidden == "image" else Handle(shared))
    assert_array_equal(shared, shifted(image))


def test_a_wrapper_may_turn_the_image_over(rng):
    image = noise(rng, 50, 40)
    expected = shifted(shifted(image[::-1]))
    pm.apply(kernel(SHIFT), Handle(image[::-1]), 2, tile=16, out=image)
    assert_array_equal(image, expected)


@pytest.mark.parametrize("storage", [np.array, pm.Buffer])
def test_out_may_wrap_a_binding(rng, storage):
    reverse = storing(
        "unpack4x8unorm(words[size.x * size.y - 1 - p.y * size.x - p.x])",
        "@group(0) @binding(2) var<storage> words: array<u32>;",
    )
    pixels = noise(rng, 48, 32)
    shared = storage(pixels)
    words = shared.view(np.uint32) if storage is np.array else shared.view((48 * 32,), "u4")
    pm.apply(kernel(reverse), pixels * 0, tile=16, bind={"words": words}, out=Handle(shared))
    assert_array_equal(shared, pixels[::-1, ::-1])


@pytest.mark.parametrize("promised", [False, True])
def test_tiles_are_held_back_unless_out_is_promised_to_be_separate(rng, promised):
    image, log = noise(rng, 50, 40), []
    out = Handle(np.zeros_like(image), log)
    pm.apply(kernel(SHIFT), Handle(image, log), tile=16, out=out, separate_out=promised)
    assert_array_equal(out.array, shifted(image))
    assert ("read" in log[log.index("write") :]) == promised


def test_storage_that_is_known_to_be_separate_is_written_at_once(rng, tmp_path):
    zarr = pytest.importorskip("zarr")
    image = noise(rng, 64, 64)
    mapped = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, image.shape)
    mapped[:] = image
    stores = [image, mapped, pm.Buffer(image), zarr.create_array(tmp_path / "a.zarr", data=image)]
    late = kernel(storing("textureLoad(src, p - select(0, 30, p.y > 55), 0)"))
    for index, source in enumerate(stores):
        for out in image * 0, zarr.create_array(tmp_path / f"{index}.zarr", data=image * 0):
            with pytest.raises(pm.LimitError, match="too small"):
                pm.apply(late, source, tile=16, halo=0, out=out)
            assert_array_equal(out[:16], image[:16])


def test_a_failure_in_place_keeps_the_input(rng):
    image = noise(rng, 64, 64)
    before = image.copy()
    late = kernel(storing("textureLoad(src, p - select(0, 30, p.y > 55), 0).abgr"))
    with pytest.raises(pm.LimitError, match="too small"):
        pm.apply(late, Handle(image), tile=16, halo=0, out=image)
    assert_array_equal(image, before)


@pytest.mark.parametrize("route", ["whole", "tiles", "dask"])
def test_ctrl_c_does_not_leave_half_an_input(rng, route):
    class Interrupted(Handle):
        def __setitem__(self, part, pixels):
            if "stopped" not in self.log:
                self.log.append("stopped")
                self.array[part][:3] = pixels[:3]
                raise KeyboardInterrupt
            super().__setitem__(part, pixels)

    source = image = noise(rng, 50, 40)
    expected = shifted(image)
    if route == "dask":
        source = pytest.importorskip("dask.array").from_array(Handle(image), (20, 20, 4))
    with pytest.raises(KeyboardInterrupt):
        pm.apply(
            kernel(SHIFT), source, tile=16 if route == "tiles" else None, out=Interrupted(image)
        )
    assert_array_equal(image, expected)


@pytest.mark.parametrize("reader", ["handle", "inline", "closure", "map"])
def test_a_dask_image_may_read_out(rng, tmp_path, reader):
    da = pytest.importorskip("dask.array")
    image, chunks = noise(rng, 40, 40), (20, 20, 4)
    out = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, image.shape)
    out[:] = image

    def load(block_info):
        return np.array(out[tuple(slice(*span) for span in block_info[None]["array-location"])])

    if reader == "closure":
        lazy = da.map_blocks(load, chunks=((20, 20), (20, 20), (4,)), meta=image[:0])
    elif reader == "map":
        lazy = da.from_array(pm.read_image(tmp_path / "a.npy"), chunks)
    else:
        lazy = da.from_array(Handle(out), chunks, inline_array=reader == "inline")
    pm.apply(kernel(SHIFT), lazy[::-1], out=out)
    assert_array_equal(out, shifted(image[::-1]))


def test_dask_stores_straight_into_another_zarr_array(rng, tmp_path, monkeypatch):
    da, zarr = pytest.importorskip("dask.array"), pytest.importorskip("zarr")
    image = noise(rng, 40, 40)
    zarr.create_array(tmp_path / "in.zarr", data=image, chunks=(20, 20, 4))
    out = zarr.create_array(tmp_path / "out.zarr", data=image, chunks=(20, 20, 4))
    monkeypatch.delattr("tempfile.SpooledTemporaryFile")
    pm.apply(kernel(SHIFT), 255 - da.from_zarr(tmp_path / "in.zarr")[::-1], out=out)
    assert_array_equal(out[:], shifted(255 - image[::-1]))
