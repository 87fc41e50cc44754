"""Writing TIFF files and their metadata, checked against tifffile and Pillow."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

import pumice as pm

tifffile = pytest.importorskip("tifffile")
pytestmark = pytest.mark.once

MAKE, ORIENTATION, COPYRIGHT, EXPOSURE_TIME, LATITUDE = 271, 274, 33432, 33434, 2
PHOTO, GPS = 34665, 34853


def copy(folder, source="in.tif", target="out.tif"):
    file = pm.open_image(folder / source)
    pm.write_image(folder / target, file[:], file.metadata)
    return pm.losses_of_writing(folder / target, file.shape, file.dtype, file.metadata)


def test_any_type_bands_and_pages(tmp_path):
    rng = np.random.default_rng(5)
    path = tmp_path / "out.tif"
    for dtype in ["u1", "i1", "u2", ">i2", "u4", "i4", "u8", "i8", "f2", "f4", ">f8"] * 4:
        shape = (rng.choice([1, 3]), *rng.integers(2, 40, 2), rng.choice([1, 2, 3, 4, 7]))
        data = (rng.random(shape) * 127).astype(dtype)[:, :: rng.choice([1, -1])]
        pm.write_image(path, data)
        with tifffile.TiffFile(path) as file:
            written = np.stack([np.atleast_3d(page.asarray()) for page in file.pages])
            assert not file.is_bigtiff and not file.pages[0].is_tiled
            assert file.pages[0].photometric.name == ("RGB" if shape[3] in (3, 4) else "MINISBLACK")
        assert_array_equal(written, data.astype(data.dtype.newbyteorder("=")), strict=True)
        assert_array_equal(pm.read_image(path).reshape(shape), data)


def test_booleans_are_black_and_white(rng, tmp_path):
    mask = rng.random((9, 11)) < 0.5
    pm.write_image(tmp_path / "out.tif", mask)
    assert_array_equal(tifffile.imread(tmp_path / "out.tif"), mask * np.uint8(255), strict=True)


def test_a_large_image_is_tiled(rng, tmp_path):
    image = rng.integers(0, 256, (2100, 2050), np.uint8)
    pm.write_image(tmp_path / "out.tif", image)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.pages[0].is_tiled
        assert_array_equal(file.asarray(), image)
    with Image.open(tmp_path / "out.tif") as picture:
        assert_array_equal(picture, image)


@pytest.mark.parametrize(
    ("channels", "dtype", "last_is_alpha", "marks"),
    [(4, "u1", True, (2,)), (4, "u1", False, (0,)), (2, "u2", True, (2,)), (2, "f4", True, (0,))],
)
def test_alpha_is_marked_and_other_bands_are_not(tmp_path, channels, dtype, last_is_alpha, marks):
    metadata = pm.ImageMetadata(last_is_alpha=last_is_alpha)
    pm.write_image(tmp_path / "in.tif", np.ones((3, 5, channels), dtype), metadata)
    copy(tmp_path)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.pages[0].extrasamples == marks


@pytest.mark.parametrize("route", [["in.tif", "out.tif"], ["in.jpg", "out.tif", "out.jpg"]])
def test_a_photo_keeps_its_metadata(rng, tmp_path, route):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"></x:xmpmeta>'
    exif = Image.Exif()
    exif.update({MAKE: "A maker", ORIENTATION: 6, 700: xmp})
    exif.update({PHOTO: {EXPOSURE_TIME: 0.004}, GPS: {LATITUDE: (48.0, 51.0, 29.5)}})
    picture = Image.fromarray(rng.integers(0, 256, (9, 11, 3), np.uint8))
    picture.save(
        tmp_path / route[0], exif=exif.tobytes(), icc_profile=profile, dpi=(300, 150), xmp=xmp
    )
    for step in range(1, len(route)):
        copy(tmp_path, route[step - 1], route[step])
        with Image.open(tmp_path / route[step]) as out:
            kept = out.getexif()
            assert (out.size, kept.get(ORIENTATION, 1), kept[MAKE]) == ((9, 11), 1, "A maker")
            assert kept.get_ifd(PHOTO)[EXPOSURE_TIME] == pytest.approx(0.004)
            assert kept.get_ifd(GPS)[LATITUDE] == (48, 51, 29.5)
            assert (out.info["icc_profile"], out.info["xmp"]) == (profile, xmp)
            assert tuple(out.info["dpi"]) == (150, 300)


@pytest.mark.parametrize("options", [{}, {"byteorder": ">", "bigtiff": True}])
def test_a_map_keeps_its_tags_but_not_its_statistics(rng, tmp_path, options):
    unit = '<Item name="UNITTYPE" sample="0">m</Item>'
    statistics = '<Item name="STATISTICS_MEAN" sample="0">3</Item>'
    tags = {
        318: ("2I", (3457, 10000, 3585, 10000)),
        319: ("2I", (17, 25, 8, 25, 53, 200, 69, 100, 3, 20, 3, 50)),
        COPYRIGHT: ("s", "Nobody"),
        33550: ("d", (0.1, 0.25, 0.0)),
        33922: ("d", (0.0, 0.0, 0.0, 7.125, 51.5, 0.0)),
        34735: ("H", (1, 1, 0, 1, 1026, 34737, 7, 0)),
        34737: ("s", "WGS 84|"),
        42112: ("s", f"<GDALMetadata>{statistics}{unit}</GDALMetadata>"),
        42113: ("s", "-9999"),
    }
    extra = [(code, kind, len(value) // len(kind), value) for code, (kind, value) in tags.items()]
    tifffile.imwrite(tmp_path / "in.tif", rng.random((9, 11)), extratags=extra, **options)
    assert copy(tmp_path) == []
    want = {code: value for code, (_, value) in tags.items()}
    want[42112] = f"<GDALMetadata>{unit}</GDALMetadata>"
    want[318] = (3457, 10000, 717, 2000)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert {code: file.pages[0].tags[code].value for code in tags} == want


def test_the_profile_of_inks_is_not_given_to_rgb(tmp_path):
    Image.new("CMYK", (3, 2)).save(tmp_path / "in.tif", icc_profile=b"for inks")
    assert pm.open_image(tmp_path / "in.tif").metadata.icc_profile == b""


def test_a_hyperstack_keeps_its_axes_while_they_are_true(rng, tmp_path):
    stack = rng.integers(0, 60000, (2, 3, 2, 9, 11), np.uint16)
    details = {"axes": "TZCYX", "spacing": 0.5, "unit": "um", "max": 900}
    tifffile.imwrite(tmp_path / "in.tif", stack, imagej=True, resolution=(4, 4), metadata=details)
    assert copy(tmp_path) == []
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.series[0].axes == "TZCYX" and file.imagej_metadata["spacing"] == 0.5
        assert "max" not in file.imagej_metadata and file.pages[5].resolution == (4, 4)
        assert_array_equal(file.asarray(), stack)
    file = pm.open_image(tmp_path / "in.tif")
    pm.write_image(tmp_path / "out.tif", file[:5], file.metadata)
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert not file.is_imagej and file.asarray().shape == (5, 9, 11)


def test_a_description_of_the_old_layout_is_left_out(rng, tmp_path):
    image = rng.integers(0, 256, (9, 11), np.uint8)
    tifffile.imwrite(tmp_path / "in.tif", image, ome=True)
    assert "<OME" in pm.open_image(tmp_path / "in.tif").metadata.tiff_tags[0].text
    (loss,) = copy(tmp_path)
    assert "description" in loss
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.pages[0].description == ""
    tifffile.imwrite(tmp_path / "in.tif", image, description="A harbour", metadata=None)
    assert copy(tmp_path) == []
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.pages[0].description == "A harbour"


@pytest.mark.parametrize("tag", [(259, 3, [5]), (PHOTO, 4, [8]), (65000, 99, [1])])
def test_a_tag_that_would_spoil_the_file_is_refused(tmp_path, tag):
    metadata = pm.ImageMetadata(tiff_tags=[pm.TiffTag(*tag)])
    with pytest.raises(ValueError, match=f"TIFF tag {tag[0]}"):
        pm.write_image(tmp_path / "out.tif", np.zeros((2, 2)), metadata)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.needs("fifo")
def test_a_file_goes_through_a_pipe(rng, tmp_path):
    image = rng.integers(0, 256, (300, 400, 3), np.uint8)
    os.mkfifo(tmp_path / "pipe.tif")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pm.read_image, tmp_path / "pipe.tif")
        pm.write_image(tmp_path / "pipe.tif", image)
        assert_array_equal(read.result(), image)


def test_every_page_has_the_profile_and_the_place(rng, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    metadata = pm.ImageMetadata(icc_profile=profile, tiff_tags=[pm.TiffTag(33550, 12, [30, 20, 0])])
    pm.write_image(tmp_path / "a.tif", rng.integers(0, 256, (3, 5, 6, 3), np.uint8), metadata)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        found = [(page.tags.valueof(34675), page.tags.valueof(33550)) for page in file.pages]
    assert found == [(profile, (30, 20, 0))] * 3
