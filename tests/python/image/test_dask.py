"""`apply` on Dask arrays, in threads and on a cluster of processes."""

import os

import pytest
from image_kernels import BLUR, VIGNETTE, kernel, noise, storing
from numpy.testing import assert_array_equal
from systems import WINE

import pumice as pm

da = pytest.importorskip("dask.array")
zarr = pytest.importorskip("zarr")

pytestmark = pytest.mark.once

FAR = storing(
    "textureLoad(src, (p + vec2i(70, 1)) % size, 0) * gain",
    "@group(0) @binding(2) var<uniform> gain: f32;",
)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (BLUR["wgsl"], {}),
        (BLUR["glsl"], {"halo": 3}),
        (VIGNETTE["wgsl"], {}),
        (FAR, {"bind": {"gain": 0.9}}),
    ],
    ids=["blur", "halo", "vignette", "beyond the margin"],
)
def test_chunks_see_the_whole_image(rng, source, options):
    image = noise(rng, 70, 190)
    result = pm.apply(kernel(source), da.from_array(image, ((3, 40, 27), 50, 2)), 2, **options)
    assert isinstance(result, da.Array)
    assert_array_equal(result.compute(), pm.apply(kernel(source), image, 2, **options), strict=True)


def test_the_result_is_lazy_and_reads_only_neighbours(rng):
    image = noise(rng, 200, 200, 1)[..., 0]
    loaded = []

    def load(chunk, block_id):
        loaded.append(block_id)
        return chunk

    lazy = da.from_array(image, 50).map_blocks(load, meta=image[:0, :0])
    result = pm.apply(kernel(BLUR["wgsl"]), lazy, region=(0, 0, 50, 50))
    assert (loaded, result.shape) == ([], (50, 50, 4))
    assert_array_equal(result.compute(), pm.apply(kernel(BLUR["wgsl"]), image)[:50, :50])
    assert sorted(loaded) == [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_zarr_to_zarr_in_one_process(rng, tmp_path, monkeypatch):
    image = noise(rng, 100, 130)
    stored = zarr.create_array(tmp_path / "image.zarr", data=image, chunks=(32, 32, 4))
    monkeypatch.chdir(tmp_path)
    again = zarr.open_array("image.zarr")
    pm.apply(kernel(BLUR["wgsl"]), stored, passes=2, tile=32, out=again)
    assert_array_equal(stored[:], pm.apply(kernel(BLUR["wgsl"]), image, passes=2))


def test_a_dask_image_may_be_stored_over_its_own_source(rng, tmp_path):
    image = noise(rng, 40, 40)
    stored = zarr.create_array(tmp_path / "image.zarr", data=image, chunks=(20, 20, 4))
    lazy = da.from_zarr(tmp_path / "image.zarr")
    other = zarr.create_array(tmp_path / "other.zarr", data=image, chunks=(20, 20, 4))
    pm.apply(kernel(BLUR["wgsl"]), lazy, out=other)
    assert_array_equal(other[:], pm.apply(kernel(BLUR["wgsl"]), image))
    pm.apply(kernel(BLUR["wgsl"]), 255 - lazy, out=stored)
    assert_array_equal(stored[:], pm.apply(kernel(BLUR["wgsl"]), 255 - image))


def test_a_region_must_lie_in_a_dask_image():
    with pytest.raises(pm.BindingError, match="does not lie"):
        pm.apply(kernel(BLUR["wgsl"]), da.zeros((40, 40)), region=(30, 30, 20, 20))


def test_out_is_checked_before_a_dask_image_is_computed():
    with pytest.raises(TypeError, match="can be written to, not Texture"):
        pm.apply(kernel(BLUR["wgsl"]), da.zeros((4, 4)), out=pm.Texture(size=(4, 4)))


@pytest.mark.skipif(
    WINE, reason="on Windows distributed waits for a coarse clock, which Wine lacks"
)
def test_a_cluster_gives_the_same_bytes_though_a_worker_is_killed(rng, tmp_path):
    distributed = pytest.importorskip("distributed")
    image = noise(rng, 200, 260)
    expected = pm.apply(kernel(BLUR["wgsl"]), image, passes=3)
    zarr.create_array(tmp_path / "in.zarr", data=image, chunks=(64, 64, 4))
    marker = tmp_path / "killed"

    def die_once(chunk, block_id):
        if block_id == (2, 2, 0) and not marker.exists():
            marker.write_text(str(os.getpid()))
            os._exit(9)
        return chunk

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster),
    ):
        result = pm.apply(kernel(BLUR["wgsl"]), da.from_zarr(tmp_path / "in.zarr"), passes=3)
        result.to_zarr(tmp_path / "calm.zarr")
        result.map_blocks(die_once, meta=result._meta).to_zarr(tmp_path / "rough.zarr")
    assert int(marker.read_text()) != os.getpid()
    assert_array_equal(zarr.open_array(tmp_path / "calm.zarr")[:], expected)
    assert_array_equal(zarr.open_array(tmp_path / "rough.zarr")[:], expected)


class Store:
    """Has slicing, and nothing else of an array."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim

    def __getitem__(self, part):
        return self.array[part]

    def __setitem__(self, part, values):
        self.array[part] = values


@pytest.mark.parametrize("inline", [False, True])
def test_any_store_is_found_in_the_graph(rng, inline):
    store = Store(noise(rng, 40, 40))
    lazy = da.from_array(store, (20, 20, 4), inline_array=inline)
    expected = pm.apply(kernel(BLUR["wgsl"]), store.array[::-1])
    pm.apply(kernel(BLUR["wgsl"]), lazy[::-1], out=store)
    assert_array_equal(store.array, expected)


def test_a_wrapper_of_a_dask_array_is_a_store(rng):
    image = noise(rng, 20, 20)
    wrapper = Store(image)
    wrapper.__dask_graph__ = lambda: None
    assert_array_equal(
        pm.apply(kernel(BLUR["wgsl"]), wrapper), pm.apply(kernel(BLUR["wgsl"]), image)
    )


def test_what_a_shader_accumulates_is_complete_when_apply_returns(rng):
    counting = storing(
        "vec4f(f32(atomicAdd(&n, 1u)))",
        "@group(0) @binding(2) var<storage, read_write> n: atomic<u32>;",
    )
    count = pm.Buffer(size=4)
    lazy = pm.apply(kernel(counting), da.from_array(noise(rng, 9, 8), 4), bind={"n": count})
    assert int.from_bytes(count.read(), "little") == 72
    assert (lazy.compute() == 0).all(axis=-1).sum() == 1
    assert int.from_bytes(count.read(), "little") == 72
