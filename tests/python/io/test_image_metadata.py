"""What image files hold beside their pixels, checked against Pillow."""

import io
import itertools
import pickle
import struct

import numpy as np
import pytest
from avif_library import AVIF, needs_avif
from image_kernels import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageCms, IptcImagePlugin, PngImagePlugin

import pumice as pm

pytestmark = pytest.mark.once
Tag, IFD = ExifTags.Base, ExifTags.IFD
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
PHOTO_TYPES = ["png", "jpg", "webp"]
XMP = '<x:xmpmeta><d tiff:Orientation="{}"><exif:PixelXDimension>{}</exif:PixelXDimension>é</d>'
P3 = [0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06]


def profile_for(space):
    return PROFILE[:16] + space + PROFILE[20:]


def camera_exif(width, height, orientation=1, endian=">"):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({Tag.Make: "Maker", Tag.Orientation: orientation})
    exif.update({Tag.XResolution: 300.0, Tag.YResolution: 200.0, Tag.ResolutionUnit: 2})
    exif[IFD.Exif] = {Tag.ExifImageWidth: width, Tag.ExifImageHeight: height, Tag.FNumber: 2.8}
    exif[IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    return exif.tobytes()


def parsed(data):
    exif = Image.Exif()
    exif.load(data)
    return {**exif, **exif.get_ifd(IFD.Exif), "gps": exif.get_ifd(IFD.GPSInfo)}


def copy(source, target):
    file = pm.open_image(source)
    pm.write_image(target, file[:], file.metadata)
    return pm.losses_of_writing(target, file.shape, file.dtype, file.metadata)


@pytest.mark.parametrize(("source", "target"), list(itertools.product(PHOTO_TYPES, repeat=2)))
@pytest.mark.parametrize("through", [None, AVIF])
def test_metadata_goes_from_any_type_to_any(rng, tmp_path, source, target, through):
    first, last = tmp_path / f"in.{source}", tmp_path / f"out.{target}"
    chunks, xmp = PngImagePlugin.PngInfo(), XMP.format(6, 9)
    chunks.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    exif = camera_exif(9, 5, orientation=6, endian="<" if through else ">")
    options = {"icc_profile": PROFILE, "exif": exif, "xmp": xmp.encode(), "pnginfo": chunks}
    Image.fromarray(noise(rng, 5, 9, 3)).save(first, **options)
    if through:
        assert copy(first, tmp_path / f"between.{through}") == []
        first = tmp_path / f"between.{through}"
    assert copy(first, last) == []
    with Image.open(last) as image:
        assert image.size == (5, 9) and image.info["icc_profile"] == PROFILE
        assert image.info["xmp"] == XMP.format(1, 5).encode()
        assert target == "webp" or np.round(image.info["dpi"]).tolist() == [200, 300]
        fields = parsed(image.info["exif"])
    assert (fields[Tag.Make], fields[Tag.Orientation], fields[Tag.FNumber]) == ("Maker", 1, 2.8)
    assert (fields[Tag.ExifImageWidth], fields[Tag.ExifImageHeight]) == (5, 9)
    assert (fields[Tag.XResolution], fields[Tag.YResolution]) == (200, 300)
    assert fields["gps"] == {ExifTags.GPS.GPSLatitudeRef: "N"}


@pytest.mark.parametrize("extension", ["png", "jpg", "bmp", "exr", "webp", AVIF])
@pytest.mark.parametrize("given", [(300, 72, "inch"), (40, 120, "centimetre"), (3, 2, "none")])
def test_the_resolution_is_kept(rng, tmp_path, extension, given):
    def per_inch(x, y, unit):
        return {"inch": [x, y], "centimetre": [2.54 * x, 2.54 * y], "none": [x / y]}[unit]

    path, metadata = tmp_path / f"a.{extension}", pm.ImageMetadata(resolution=pm.Resolution(*given))
    pm.write_image(path, noise(rng, 4, 4, 3), metadata)
    found = pm.open_image(path).metadata.resolution
    if extension == "bmp" and given[2] == "none":
        assert pm.losses_of_writing(path, (4, 4, 3), "u1", metadata) == ["the resolution"]
        return
    assert_allclose(per_inch(found.x, found.y, found.unit), per_inch(*given), 1e-6)
    if extension in ("png", "jpg", "bmp") and given[2] != "none":
        with Image.open(path) as image:
            assert_allclose(image.info["dpi"], per_inch(*given), 1e-3)


def test_a_tiff_tag_that_the_exif_data_keeps_is_not_lost(rng, tmp_path):
    pm.write_image(
        tmp_path / "a.tif", noise(rng, 4, 4, 3), pm.ImageMetadata(exif=camera_exif(4, 4))
    )
    assert Tag.Make in [tag.code for tag in pm.open_image(tmp_path / "a.tif").metadata.tiff_tags]
    assert copy(tmp_path / "a.tif", tmp_path / "a.jpg") == []
    with Image.open(tmp_path / "a.jpg") as image:
        assert image.getexif()[Tag.Make] == "Maker"
    assert "the TIFF tags" in copy(tmp_path / "a.tif", tmp_path / "a.bmp")


def test_png_keeps_its_colour_chunks(rng, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 55_556))
    chunks.add(b"cHRM", struct.pack(">8I", *(round(value * 1e5) for value in P3)))
    chunks.add(b"sRGB", b"\2")
    chunks.add(b"cICP", bytes([12, 16, 0, 1]))
    Image.fromarray(noise(rng, 4, 4, 3)).save(tmp_path / "in.png", pnginfo=chunks)
    assert copy(tmp_path / "in.png", tmp_path / "out.png") == []
    with Image.open(tmp_path / "out.png") as image:
        assert (image.info["gamma"], image.info["srgb"]) == (0.55556, 2)
        assert list(image.info["chromaticity"]) == P3
    assert b"cICP\x0c\x10\0\1" in (tmp_path / "out.png").read_bytes()
    assert "the chromaticities" not in copy(tmp_path / "in.png", tmp_path / "a.exr")
    assert_allclose(pm.open_image(tmp_path / "a.exr").metadata.chromaticities, P3, 1e-6)


@needs_avif
def test_avif_keeps_its_primaries_and_transfer_function(rng, tmp_path):
    pm.write_image(tmp_path / "a.avif", noise(rng, 4, 4, 3), pm.ImageMetadata(cicp=(12, 16)))
    assert b"nclx\0\x0c\0\x10" in (tmp_path / "a.avif").read_bytes()
    assert pm.open_image(tmp_path / "a.avif").metadata.cicp == [12, 16]
    losses = copy(tmp_path / "a.avif", tmp_path / "a.jpg")
    assert losses == ["the colour primaries and transfer function"]
    pm.write_image(
        tmp_path / "a.avif", noise(rng, 4, 4, 3), pm.ImageMetadata(PROFILE, cicp=(1, 13))
    )
    assert pm.open_image(tmp_path / "a.avif").metadata == pm.ImageMetadata(PROFILE)


def test_a_gif_keeps_the_profile(rng, tmp_path):
    pm.write_image(tmp_path / "a.gif", noise(rng, 2, 4, 4, 3), pm.ImageMetadata(PROFILE))
    assert pm.open_image(tmp_path / "a.gif").metadata.icc_profile == PROFILE


@pytest.mark.parametrize(
    ("space", "channels", "extension", "kept"),
    [
        (b"GRAY", 1, "jpg", True),
        (b"GRAY", 2, "png", True),
        (b"GRAY", 3, "png", False),
        (b"GRAY", 1, "webp", False),
        (b"RGB ", 1, "png", False),
        (b"RGB ", 1, "webp", True),
        (b"CMYK", 3, "jpg", False),
        (b"CMYK", 4, "png", False),
    ],
)
def test_a_profile_goes_only_with_its_own_pixels(rng, tmp_path, space, channels, extension, kept):
    path, pixels = tmp_path / f"a.{extension}", noise(rng, 4, 4, channels)
    metadata = pm.ImageMetadata(icc_profile=profile_for(space))
    pm.write_image(path, pixels, metadata)
    with Image.open(path) as image:
        assert image.info.get("icc_profile") == (profile_for(space) if kept else None)
    losses = pm.losses_of_writing(path, pixels.shape, pixels.dtype, metadata)
    assert any("profile" in loss for loss in losses) != kept


def test_what_has_no_place_is_listed(rng, tmp_path):
    metadata = pm.ImageMetadata(
        icc_profile=PROFILE,
        gamma=1,
        exif=camera_exif(4, 4),
        xmp=bytes(70_000),
        tiff_tags=[pm.TiffTag(33550, 12, [30, 30, 0])],
        channel_names=["depth", "u", "v"],
    )
    rest = ["the XMP data", "the GeoTIFF tags", "the names of the channels"]
    assert pm.losses_of_writing("a.jpg", (4, 4, 3), "u2", metadata) == [
        "8 of each channel's 16 bits",
        "the gamma",
        *rest,
    ]
    losses = pm.losses_of_writing("a.npy", (4, 4, 3), "f8", metadata)
    assert losses == ["the colour profile", "the gamma", "the EXIF data", *rest]
    pm.write_image(tmp_path / "a.jpg", noise(rng, 4, 4, 3), metadata)
    with Image.open(tmp_path / "a.jpg") as image:
        assert "xmp" not in image.info and image.getexif()[Tag.Make] == "Maker"
    plain = pm.ImageMetadata(gamma=0.45455, srgb_intent=0, cicp=(1, 13), channel_names=[*"RGB"])
    assert pm.losses_of_writing("a.bmp", (4, 4, 3), "u1", plain) == []


def test_the_thumbnail_is_erased(rng, tmp_path):
    thumbnail = io.BytesIO()
    Image.fromarray(noise(rng, 8, 8, 3)).save(thumbnail, "JPEG")
    small = thumbnail.getvalue()
    entry = struct.Struct("<HHII")
    exif = b"II*\0\x08\0\0\0\1\0" + entry.pack(Tag.Orientation, 3, 1, 1) + struct.pack("<IH", 26, 2)
    exif += entry.pack(513, 4, 1, 56) + entry.pack(514, 4, 1, len(small)) + bytes(4) + small
    Image.fromarray(noise(rng, 8, 8, 3)).save(tmp_path / "a.jpg", exif=b"Exif\0\0" + exif)
    with Image.open(tmp_path / "a.jpg") as image:
        assert image.getexif().get_ifd(IFD.IFD1)[514] == len(small)
    for data in (
        pm.open_image(tmp_path / "a.jpg").metadata.exif,
        pm.ImageMetadata(exif=exif).resized((8, 8), (4, 4)).exif,
    ):
        assert data == exif[:22] + bytes(4) + exif[26:56]


def test_resizing_adjusts_sizes_and_resolutions():
    metadata = pm.ImageMetadata(
        resolution=pm.Resolution(300, 200), exif=camera_exif(9, 6), xmp=XMP.format(1, 9).encode()
    )
    result = metadata.resized((9, 6), (90_000, 2))
    assert_allclose([result.resolution.x, result.resolution.y], [3e6, 200 / 3])
    fields = parsed(result.exif)
    assert (fields[Tag.ExifImageWidth], fields[Tag.ExifImageHeight]) == (90_000, 2)
    assert_allclose(
        [float(fields[Tag.XResolution]), float(fields[Tag.YResolution])], [3e6, 200 / 3]
    )
    assert result.xmp == XMP.format(1, 90_000).encode()
    with pytest.raises(pm.BindingError, match="9x6 and 0x2"):
        metadata.resized((9, 6), (0, 2))


@pytest.mark.parametrize("is_point", [False, True])
@pytest.mark.parametrize("kind", ["scale", "matrix", "ties"])
def test_a_resized_map_keeps_its_place(rng, kind, is_point):
    def place(metadata, size, fraction):
        """Returns the place on the map of the point this far across and down the picture."""
        tags = {tag.code: np.array(tag.numbers) for tag in metadata.tiff_tags}
        raster = fraction * size - (0.5 if is_point else 0)
        if kind == "matrix":
            return (tags[34264].reshape(4, 4) @ [*raster, 0, 1])[:2]
        ties = tags[33922].reshape(-1, 6)
        if kind == "scale":
            return ties[0, 3:5] + (raster - ties[0, :2]) * tags[33550][:2] * [1, -1]
        return [*raster, 1] @ np.linalg.solve(np.c_[ties[:, :2], np.ones(3)], ties[:, 3:5])

    counts = {"scale": {33550: 3, 33922: 6}, "matrix": {34264: 16}, "ties": {33922: 18}}[kind]
    tags = [pm.TiffTag(code, 12, rng.random(count) * 100) for code, count in counts.items()]
    keys = pm.TiffTag(34735, 3, [1, 1, 0, 2, 1024, 0, 1, 1, 1025, 0, 1, 1 + is_point])
    before, (old, new) = pm.ImageMetadata(tiff_tags=[*tags, keys]), rng.integers(1, 500, (2, 2))
    after = before.resized(old.tolist(), new.tolist())
    for fraction in rng.random((3, 2)):
        assert_allclose(place(after, new, fraction), place(before, old, fraction), 1e-8)


def test_damaged_exif_does_no_harm(rng, tmp_path):
    pixels, exif = noise(rng, 3, 3, 3), np.frombuffer(camera_exif(3, 3)[6:], np.uint8)
    for _ in range(50):
        damaged = exif[: rng.integers(8, len(exif) + 40)].copy()
        damaged[rng.integers(0, len(damaged), 4)] = rng.choice([0, 1, 5, 16, 43, 255], 4)
        metadata = pm.ImageMetadata(exif=damaged.tobytes(), resolution=pm.Resolution(72, 96))
        pm.write_image(tmp_path / "a.webp", pixels, metadata.resized((6, 6), (3, 3)))
        assert_array_equal(np.sort(pm.read_image(tmp_path / "a.webp"), None), np.sort(pixels, None))


@needs_avif
@pytest.mark.parametrize("orientation", range(1, 9))
def test_avif_is_turned_once(rng, tmp_path, orientation):
    # libavif stores the orientation of the EXIF data as a rotation and a mirroring.
    pixels = noise(rng, 2, 3, 3).repeat(8, 0).repeat(8, 1)
    metadata = pm.ImageMetadata(exif=camera_exif(24, 16, orientation))
    for name in ("a.avif", "a.png"):
        pm.write_image(tmp_path / name, pixels, metadata)
    assert_allclose(pm.read_image(tmp_path / "a.avif"), pm.read_image(tmp_path / "a.png"), atol=12)


def test_metadata_is_a_value():
    metadata = pm.ImageMetadata(
        b"icc",
        1,
        P3,
        2,
        (9, 16),
        pm.Resolution(1, 2, "none"),
        b"e",
        b"x",
        b"i",
        {"Title": "é"},
        [],
        [0.5],
        2,
        ["é"],
        False,
    )
    metadata.tiff_tags = [pm.TiffTag(33432, 2, text="caf\udce9")]
    twin = pickle.loads(pickle.dumps(metadata))
    assert twin == metadata and eval(repr(metadata), vars(pm).copy()) == metadata
    twin.gamma = None
    assert twin != metadata
    with pytest.raises(pm.BindingError, match="'metre'.*'inch'"):
        pm.Resolution(1, 1, "metre")


def iptc_records(caption):
    records = [(120, caption), (116, b"A studio")]
    return b"".join(struct.pack(">BBBH", 28, 2, code, len(it)) + it for code, it in records)


def jpeg_with_iptc(path, pixels, records):
    """Puts the records after a resource of odd size, and splits them between two segments."""
    other = b"8BIM\x04\x0a\x02ab\0" + struct.pack(">I", 1) + b"\1\0"
    resources = other + b"8BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
    parts = [b"Photoshop 3.0\0" + part for part in (resources[:30], resources[30:])]
    extra = b"".join(b"\xff\xed" + struct.pack(">H", len(part) + 2) + part for part in parts)
    Image.fromarray(pixels).save(path, extra=extra)


@pytest.mark.parametrize("target", ["jpg", "tif"])
@pytest.mark.parametrize("source", ["jpg", "<", ">"])
def test_iptc_records_are_carried(rng, tmp_path, source, target):
    caption = "Un café".encode() + (b"." if source == "jpg" else b"\0\0")
    records, pixels, first = iptc_records(caption), noise(rng, 5, 9, 3), tmp_path / "in"
    if source == "jpg":
        jpeg_with_iptc(first := first.with_suffix(".jpg"), pixels, records)
    else:
        tifffile = pytest.importorskip("tifffile")
        words = np.frombuffer(records, f"{source}u4").tolist()
        tags = [(33723, "I", len(words), words, True)]
        tifffile.imwrite(first, pixels, byteorder=source, extratags=tags)
    assert pm.open_image(first).metadata.iptc == records
    assert copy(first, tmp_path / f"out.{target}") == []
    with Image.open(tmp_path / f"out.{target}") as result:
        assert IptcImagePlugin.getiptcinfo(result) == {(2, 120): caption, (2, 116): b"A studio"}
    assert "the IPTC data" in copy(first, tmp_path / "out.png")


def test_text_is_carried_or_its_loss_is_listed(rng, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Comment", "déjà vu")
    chunks.add_text("parameters", "seed 7, " * 50, zip=True)
    chunks.add_itxt("Title", "軽石", zip=True)
    chunks.add_text("Software", "A painter")
    Image.fromarray(noise(rng, 5, 9, 3)).save(tmp_path / "in.png", pnginfo=chunks)
    assert copy(tmp_path / "in.png", tmp_path / "out.png") == []
    with Image.open(tmp_path / "in.png") as first, Image.open(tmp_path / "out.png") as last:
        assert last.text == first.text == pm.open_image(tmp_path / "in.png").metadata.text
    assert copy(tmp_path / "in.png", tmp_path / "out.jpg") == ["the text (Title, parameters)"]
    with Image.open(tmp_path / "out.jpg") as result:
        assert result.info["comment"] == "déjà vu".encode()
    assert pm.open_image(tmp_path / "out.jpg").metadata.text == {"Comment": "déjà vu"}
    assert copy(tmp_path / "out.jpg", tmp_path / "out.bmp") == ["the text (Comment)"]


@pytest.mark.parametrize("text", [{"x" * 80: "a"}, {" a": "b"}, {"a": "b\0c"}])
def test_text_that_png_forbids_is_left_out(rng, tmp_path, text):
    metadata = pm.ImageMetadata(text=text)
    assert pickle.loads(pickle.dumps(metadata)) == metadata
    assert len(pm.losses_of_writing("a.png", (4, 4), np.uint8, metadata)) == 1
    pm.write_image(tmp_path / "a.png", noise(rng, 4, 4, 3), metadata)
    assert pm.open_image(tmp_path / "a.png").metadata.text == {}
