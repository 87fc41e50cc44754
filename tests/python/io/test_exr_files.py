"""EXR files with any channels, which the tests put together byte by byte."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once
HEIGHT, WIDTH = 6, 8
PIXEL_TYPES = {"uint32": 0, "float16": 1, "float32": 2}


def attribute(name, kind, value):
    return f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value


def header(name, planes, corner, kind):
    channels = b"".join(
        f"{channel}\0".encode()
        + struct.pack("<4i", PIXEL_TYPES[plane.dtype.name], 0, *[HEIGHT // len(plane)] * 2)
        for channel, plane in sorted(planes.items())
    )
    left, top = corner
    attributes = [
        ("channels", "chlist", channels + b"\0"),
        ("compression", "compression", b"\0"),
        ("dataWindow", "box2i", struct.pack("<4i", left, top, left + WIDTH - 1, top + HEIGHT - 1)),
        ("displayWindow", "box2i", struct.pack("<4i", 0, 0, WIDTH - 1, HEIGHT - 1)),
        ("lineOrder", "lineOrder", b"\0"),
        ("pixelAspectRatio", "float", struct.pack("<f", 1)),
        ("screenWindowCenter", "v2f", bytes(8)),
        ("screenWindowWidth", "float", struct.pack("<f", 1)),
        ("name", "string", name.encode()),
        ("type", "string", kind.encode()),
        ("chunkCount", "int", struct.pack("<i", HEIGHT)),
    ]
    return b"".join(attribute(*it) for it in attributes) + b"\0"


def save(path, corner=(0, 0), **parts):
    """Writes an uncompressed file. A part that is called "deep" is only declared to be so."""
    several, blocks = len(parts) > 1, []
    start = b"v/1\1" + struct.pack("<i", 2 | (0x1000 if several else 0x800 * ("deep" in parts)))
    for number, (name, planes) in enumerate(parts.items()):
        start += header(name, planes, corner, "deepscanline" if name == "deep" else "scanlineimage")
        for y in range(HEIGHT):
            steps = [(plane, HEIGHT // len(plane)) for _, plane in sorted(planes.items())]
            data = b"".join(plane[y // step].tobytes() for plane, step in steps if y % step == 0)
            prefix = struct.pack("<3i", number, corner[1] + y, len(data))
            blocks.append(prefix[0 if several else 4 :] + data)
    start += b"\0" * several
    offsets = np.cumsum([len(start) + 8 * len(blocks), *map(len, blocks[:-1])])
    path.write_bytes(start + offsets.astype("<u8").tobytes() + b"".join(blocks))
    return path


def planes_of(rng, names, dtype="f4", step=1):
    shape = (HEIGHT // step, WIDTH // step)
    scale = 2**32 if dtype == "u4" else 1
    return {name: (rng.random(shape) * scale).astype(dtype) for name in names}


@pytest.mark.parametrize(
    ("names", "stored", "read", "last_is_alpha"),
    [
        (["Z"], "f4", "f4", True),
        (["Y", "A"], "f2", "f4", True),
        (["u", "v"], "f4", "f4", False),
        (["R", "G", "B", "A"], "f2", "f4", True),
        (["light.R", "light.G", "light.B", "light.A"], "f4", "f4", True),
        (["id"], "u4", "u4", True),
        ([*"abcdefg"], "f4", "f4", True),
    ],
)
def test_any_channels_are_read(rng, tmp_path, names, stored, read, last_is_alpha):
    planes = planes_of(rng, names, stored)
    file = pm.open_image(save(tmp_path / "a.exr", main=planes))
    assert_array_equal(file[:], np.dstack([*planes.values()]).astype(read), strict=True)
    assert (file.metadata.channel_names, file.metadata.last_is_alpha) == (names, last_is_alpha)
    if read == "f4":
        pm.write_image(tmp_path / "b.exr", file[:], file.metadata)
        again = pm.open_image(tmp_path / "b.exr")
        assert_array_equal(again[:], file[:], strict=True)
        assert again.metadata == file.metadata


def test_other_channels_and_parts_are_named_and_can_be_read(rng, tmp_path):
    main, masks = planes_of(rng, "RGBZ"), planes_of(rng, ["id"], "u4")
    path = save(tmp_path / "a.exr", masks=masks, deep=planes_of(rng, "A"), main=main)
    with pytest.warns(UserWarning, match="masks/id, deep/A, Z.*channels="):
        colours = pm.read_image(path)
    assert_array_equal(colours, np.dstack([main[name] for name in "RGB"]))
    losses = pm.losses_of_writing("b.exr", colours.shape, "f4", pm.open_image(path).metadata)
    assert losses == ["the channels that were not read (masks/id, deep/A, Z)"]
    chosen = pm.read_image(path, channels=["Z", "masks/id", "Z"])
    assert_array_equal(chosen, np.dstack([main["Z"], masks["id"], main["Z"]]), strict=True)
    with pytest.raises(pm.Error, match="no channel 'depth'. It has masks/id, deep/A, R, G, B, Z"):
        pm.read_image(path, channels=["depth"])
    with pytest.raises(pm.Error, match="a.exr': it holds deep data"):
        pm.read_image(path, channels=["deep/A"])


def test_deep_data_is_refused(rng, tmp_path):
    with pytest.raises(pm.Error, match="a.exr': it holds deep data"):
        pm.read_image(save(tmp_path / "a.exr", deep=planes_of(rng, "RGBAZ")))


@pytest.mark.parametrize("corner", [(0, 0), (2, -4), (-6, 2), (20, 0)])
def test_luminance_and_chroma_fill_the_display_window(rng, tmp_path, corner):
    planes = planes_of(rng, "YA", "f2") | planes_of(rng, ["RY", "BY"], "f2", step=2)
    y = planes["Y"].astype(float)
    red, blue = ((planes[it].repeat(2, 0).repeat(2, 1) + np.float64(1)) * y for it in ("RY", "BY"))
    data = np.dstack([red, (y - 0.2126 * red - 0.0722 * blue) / 0.7152, blue, planes["A"]])
    margin = np.pad(data, [(20, 20), (20, 20), (0, 0)])
    expected = margin[20 - corner[1] :, 20 - corner[0] :][:HEIGHT, :WIDTH]
    assert_allclose(pm.read_image(save(tmp_path / "a.exr", corner, main=planes)), expected, 1e-5)


def test_grey_with_alpha_stays_so_in_another_type(rng, tmp_path):
    file = pm.open_image(save(tmp_path / "a.exr", main=planes_of(rng, "YA")))
    pm.write_image(tmp_path / "a.png", file[:], file.metadata)
    assert_allclose(pm.read_image(tmp_path / "a.png") / 65535, file[:], atol=1e-5)


def test_only_exr_has_channels_by_name(rng, tmp_path):
    pm.write_image(tmp_path / "a.png", rng.random((2, 2, 3)))
    with pytest.raises(pm.BindingError, match="only EXR"):
        pm.read_image(tmp_path / "a.png", channels=["R"])


def test_a_change_in_the_meaning_of_alpha_is_listed(rng, tmp_path):
    pixels = rng.random((HEIGHT, WIDTH, 4), np.float32)
    pm.write_image(tmp_path / "a.exr", pixels)
    metadata = pm.open_image(tmp_path / "a.exr").metadata
    (into,) = pm.losses_of_writing("b.exr", pixels.shape, "f4")
    (out_of,) = pm.losses_of_writing("b.tif", pixels.shape, "f4", metadata)
    assert "multiplication" in into and "division" in out_of
    for name in ["b.exr", "b.npy"]:
        assert pm.losses_of_writing(name, pixels.shape, "f4", metadata) == []
