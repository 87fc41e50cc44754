""".npy files and Zarr arrays as images, against NumPy and zarr-python."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm

zarr = pytest.importorskip("zarr", reason="zarr-python is the reference")
numcodecs = pytest.importorskip("numcodecs", reason="it comes with zarr-python")
codecs = zarr.codecs

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def picture(rng, shape, dtype):
    """Noise that repeats near and far, so that compressors have copies to make."""
    dtype = np.dtype(dtype)
    values = rng.integers(0, 2 if dtype.kind == "b" else 100, 9001) * (
        1.5 if dtype.kind == "f" else 1
    )
    values[100:900] = values[99]
    values[2000:3000] = values[1000:2000]
    return np.resize(values, shape).astype(dtype)


def check(rng, path, expected, **options):
    image = pm.open_image(path, **options)
    expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (image.shape, image.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(image[:], expected, strict=True)
    sides = expected.shape[: 3 if expected.ndim == 4 else 2]
    for _ in range(4):
        box = tuple(slice(*np.sort(rng.choice(side + 1, 2, replace=False))) for side in sides)
        assert_array_equal(image[box], expected[box], strict=True)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((37, 41), ">i2"), ((9, 31, 3), "u1"), ((5, 9, 1, 2), ">f8"), ((1, 7), "?")],
)
def test_npy_regions(rng, shape, dtype, order):
    values = np.asarray((rng.normal(size=shape) * 40).astype("i8").astype(dtype), order=order)
    np.save("a.npy", values)
    check(rng, "a.npy", values)
    if values.ndim == 3:
        check(rng, "a.npy", values[..., None], volume=True)


ARRAYS = {
    "default": ("f4", {}),
    "uncompressed": ("?", {"compressors": None}),
    "gzip and a checksum": ("i8", {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]}),
    "blosc": ("u2", {"compressors": codecs.BloscCodec(shuffle="bitshuffle")}),
    "big-endian": ("f2", {"serializer": codecs.BytesCodec(endian="big")}),
    "transposed": ("u1", {"filters": [codecs.TransposeCodec(order=(2, 0, 1))] * 2}),
    "dots": ("i1", {"chunk_key_encoding": {"name": "default", "separator": "."}}),
    "old names": ("u4", {"chunk_key_encoding": {"name": "v2", "separator": "/"}}),
    "shards": ("f8", {"shards": (32, 40, 4)}),
    "index first": ("u2", {"shards": {"shape": (48, 20, 2), "index_location": "start"}}),
    "2": (">i4", {"zarr_format": 2}),
    "2, Fortran": ("f4", {"zarr_format": 2, "order": "F", "compressors": numcodecs.Zlib()}),
    "2, LZ4": ("u8", {"zarr_format": 2, "compressors": numcodecs.LZ4()}),
    "2, slashes": (
        "u1",
        {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    ),
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_zarr_regions(rng, kind):
    dtype, options = ARRAYS[kind]
    fill = {"f": np.nan, "b": True}.get(np.dtype(dtype).kind, 7)
    array = zarr.create_array(
        "a.zarr", shape=(70, 50, 3), chunks=(16, 20, 2), dtype=dtype, fill_value=fill, **options
    )
    array.attrs["missing"] = float("nan")
    array[20:60, 5:] = picture(rng, (40, 45, 3), dtype)
    check(rng, "a.zarr", array[:])


@pytest.mark.parametrize("compressor", ["blosclz", "lz4", "zlib", "zstd"])
def test_blosc(rng, compressor):
    for shuffle, dtype, block in (0, "u1", 0), (1, "f4", 0), (2, "u2", 4000), (2, "f8", 1000):
        values = picture(rng, (301, 299), dtype)
        blosc = numcodecs.Blosc(compressor, 9, shuffle, block)
        options = {"chunks": values.shape, "zarr_format": 2, "overwrite": True}
        zarr.create_array("a.zarr", data=values, compressors=blosc, **options)
        assert_array_equal(pm.read_image("a.zarr"), values, strict=True)


@pytest.mark.parametrize("version", [2, 3])
def test_an_ome_group_lists_its_arrays_and_names_their_axes(rng, version):
    values = picture(rng, (1, 2, 3, 20, 30), "u2")
    pyramid = {"axes": [{"name": name} for name in "tczyx"], "datasets": [{"path": "0"}]}
    attributes = {"multiscales": [pyramid]}
    group = zarr.create_group(
        "g.zarr",
        zarr_format=version,
        attributes={"ome": attributes} if version == 3 else attributes,
    )
    group.create_array("0", data=values, chunks=(1, 1, 2, 8, 16))
    check(rng, "g.zarr/0", np.moveaxis(values[0], 0, -1))
    with pytest.raises(pm.Error, match=r"group.*'g.zarr[/\\]0' \(1, 2, 3, 20, 30\)"):
        pm.open_image("g.zarr")
    with pytest.raises(pm.Error, match="not a Zarr array"):
        pm.write_image("g.zarr", values[0, 0, 0])
    assert_array_equal(zarr.open_array("g.zarr/0")[:], values)


def test_extra_axes(rng):
    values = picture(rng, (1, 1, 3, 20, 30), "u1")
    zarr.create_array("flat.zarr", data=values[:, :, :1])
    check(rng, "flat.zarr", values[0, 0, 0])
    zarr.create_array("bands.zarr", data=values[0, 0], dimension_names=["band", "y", "x"])
    check(rng, "bands.zarr/", np.moveaxis(values[0, 0], 0, -1))
    zarr.create_array("stack.zarr", data=values)
    check(rng, "stack.zarr", values[0, 0, ..., None], volume=True)
    with pytest.raises(pm.Error, match="as a volume"):
        pm.open_image("stack.zarr")


@pytest.mark.parametrize(
    ("shape", "dtype"), [((600, 530), "f2"), ((20, 1100, 5), "i8"), ((3, 9, 8, 1), "?")]
)
def test_zarr_python_reads_what_is_written(rng, shape, dtype):
    values = picture(rng, shape, dtype)
    values[:512, :512] *= values.ndim == 4
    zarr.create_array("a.zarr", data=np.ones((4, 4)), zarr_format=2)
    pm.write_image("a.zarr", values)
    with warnings.catch_warnings(action="error"):
        assert_array_equal(zarr.open_array("a.zarr")[:], values, strict=True)
    assert [path.name for path in Path().iterdir()] == ["a.zarr"]


@pytest.mark.parametrize("options", [{}, {"shards": (8, 8)}, {"compressors": codecs.BloscCodec()}])
def test_a_chunk_that_is_cut_short_is_an_error(rng, options):
    zarr.create_array("a.zarr", data=rng.normal(size=(8, 8)), chunks=(4, 8), **options)
    chunk = Path("a.zarr/c/0/0")
    chunk.write_bytes(chunk.read_bytes()[:-3])
    with pytest.raises(pm.Error, match=r"a\.zarr.*c/0/0"):
        pm.read_image("a.zarr")


def test_what_cannot_be_decoded_is_refused():
    ones = np.ones((8, 8))
    zarr.create_array("delta.zarr", data=ones, zarr_format=2, filters=[numcodecs.Delta("f8")])
    with pytest.raises(pm.Error, match="codec 'delta'"):
        pm.open_image("delta.zarr")

    zarr.create_array("huge.zarr", data=ones)
    metadata = json.loads(Path("huge.zarr/zarr.json").read_text())
    metadata["chunk_grid"]["configuration"]["chunk_shape"] = [2**20, 2**20]
    Path("huge.zarr/zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(pm.LimitError, match="max_bytes"):
        pm.read_image("huge.zarr")


@pytest.mark.parametrize("name", ["2024/notes.txt", "c/0/zarr.json"])
def test_files_in_subfolders_are_not_replaced(rng, name):
    values = rng.random((4, 5), "f4")
    for _ in range(2):
        pm.write_image("a.zarr", values)
    foreign = Path("a.zarr", name)
    foreign.parent.mkdir(exist_ok=True)
    foreign.write_text("mine")
    with pytest.raises(pm.Error, match=re.escape(f"holds '{Path(name)}'")):
        pm.write_image("a.zarr", values)
    assert foreign.read_text() == "mine"


@pytest.mark.parametrize("version", [2, 3])
def test_attributes_are_not_lost_in_silence(rng, version):
    values, attributes = rng.random((4, 5), "f4"), {"place": "Besançon", "scale": [0.1, 2]}
    zarr.create_array("plain.zarr", data=values, zarr_format=version)
    assert pm.open_image("plain.zarr").metadata == pm.ImageMetadata()
    pm.write_image("plain.zarr", values)

    zarr.create_array("a.zarr", data=values, attributes=attributes, zarr_format=version)
    with pytest.raises(pm.Error, match="attributes would be lost.*another name"):
        pm.write_image("a.zarr", values)
    assert dict(zarr.open_array("a.zarr").attrs) == attributes
    metadata = pm.open_image("a.zarr").metadata
    losses = pm.losses_of_writing("b.zarr", (4, 5), "f4", metadata)
    assert losses == ["the attributes of the Zarr array"]
    pm.write_image("b.tif", values, metadata)
    (description,) = pm.open_image("b.tif").metadata.tiff_tags
    assert json.loads(description.text.removeprefix("Zarr attributes: ")) == attributes
