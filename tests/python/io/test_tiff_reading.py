"""Reading TIFF files, checked against tifffile and Pillow."""

import pickle
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from systems import WINDOWS, WINE

import pumice as pm

tifffile = pytest.importorskip("tifffile")
pytestmark = pytest.mark.once

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.fixture
def path(tmp_path, capfd):
    yield tmp_path / "l'été.tif"
    assert capfd.readouterr().err == ""


def samples(rng, shape, dtype="u1"):
    if np.dtype(dtype).kind == "f":
        return rng.normal(0, 100, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def smooth(height, width):
    y, x = np.mgrid[:height, :width]
    return np.dstack([40 + 2 * x, 200 - 2 * y, 60 + x + y]).astype(np.uint8)


def region(rng, shape):
    ends = [np.sort(rng.choice(length + 1, 2, replace=False)) for length in shape]
    return tuple(slice(*map(int, pair)) for pair in ends)


def write_by_hand(path, data, fields, order="<"):
    """Writes one strip with these fields of 16-bit numbers, which tifffile would refuse."""
    fields = {262: [1], 273: [8], 279: [len(data)]} | fields
    fields = {code: numbers for code, numbers in fields.items() if numbers}
    data += bytes(len(data) % 2)
    start = 8 + len(data) + 2 + 12 * len(fields) + 4
    table, values = struct.pack(f"{order}H", len(fields)), b""
    for code, numbers in sorted(fields.items()):
        packed = struct.pack(f"{order}{len(numbers)}H", *numbers)
        if len(packed) > 4:
            packed, values = struct.pack(f"{order}I", start + len(values)), values + packed
        table += struct.pack(f"{order}HHI4s", code, 3, len(numbers), packed)
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    path.write_bytes(header + data + table + bytes(4) + values)


def packed_rows(values, bits):
    shifts = np.arange(bits, dtype=np.uint64)[::-1]
    stream = (values.astype(np.uint64)[..., None] >> shifts) & 1
    return np.packbits(stream.reshape(len(values), -1).astype(bool), axis=-1).tobytes()


def test_any_region_of_any_layout(path):
    rng = np.random.default_rng(17)
    for _ in range(120):
        pages, bands = rng.choice([1, 1, 3]), rng.choice([1, 2, 3, 4, 7])
        dtype = np.dtype(rng.choice(DTYPES))
        data = samples(rng, (pages, *rng.integers(1, 70, 2), bands), dtype)
        planes = bands > 1 and rng.random() < 0.5
        options = {
            "byteorder": rng.choice(["<", ">"]),
            "bigtiff": rng.random() < 0.3,
            "compression": rng.choice([None, "zlib"]),
            "planarconfig": "separate" if planes else "contig" if bands > 1 else None,
        }
        options["predictor"] = (
            bool(options["compression"]) and dtype.kind != "f" and dtype.itemsize < 8
        )
        if rng.random() < 0.5:
            options["tile"] = tuple(16 * rng.integers(1, 4, 2))
        else:
            options["rowsperstrip"] = rng.integers(1, 80)
        stored = np.moveaxis(data, -1, 1) if planes else data if bands > 1 else data[..., 0]
        tifffile.imwrite(path, stored, photometric="minisblack", metadata=None, **options)
        want = data if pages > 1 else data[0]
        assert_array_equal(pm.read_image(path), want, strict=True, err_msg=str(options))
        file = pm.open_image(path)
        for _ in range(5):
            part = region(rng, want.shape[:-1])
            assert_array_equal(file[part], want[part], strict=True, err_msg=f"{options} {part}")


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *[("RGB", name) for name in ("tiff_lzw", "packbits", "zstd", "lzma", "jpeg")],
        *[("1", name) for name in ("raw", "tiff_ccitt", "group3", "group4")],
        *[(mode, "tiff_lzw") for mode in ("L", "LA", "P", "PA", "RGBA", "CMYK", "YCbCr", "LAB")],
        *[(mode, "jpeg") for mode in ("L", "CMYK", "YCbCr")],
    ],
)
def test_codecs_and_colours_agree_with_pillow(rng, path, mode, compression):
    picture = Image.fromarray(smooth(45, 67) + samples(rng, (45, 67, 3)) // 32)
    image = picture.convert("P").convert(mode) if mode == "PA" else picture.convert(mode)
    if mode in ("LA", "PA", "RGBA"):
        image.putalpha(Image.fromarray(samples(rng, (45, 67))))
    if compression == "zstd" and WINDOWS:
        pytest.skip("Pillow's Windows wheel, the reference, has no Zstandard")
    image.save(path, compression=compression, strip_size=16 * 67 * len(image.getbands()))
    usual = {"1": "L", "L": "L", "LA": "LA", "PA": "RGBA", "RGBA": "RGBA"}.get(mode, "RGB")
    with Image.open(path) as image:
        want = np.atleast_3d(image.convert(usual))
    within = 1 if mode in ("CMYK", "YCbCr", "LAB") or compression == "jpeg" else 0
    assert pm.open_image(path).dtype == np.uint8
    assert_allclose(pm.read_image(path).astype(int), want, atol=within)
    assert_allclose(pm.open_image(path)[13:40, 9:50].astype(int), want[13:40, 9:50], atol=within)


def test_old_jpeg_is_read_again_and_again(path):
    picture = smooth(48, 64)
    Image.fromarray(picture).save(path, "JPEG", quality=98, subsampling=0)
    jpeg = path.read_bytes()
    fields = {256: [64], 257: [48], 258: [8] * 3, 259: [6], 262: [6], 277: [3], 530: [1, 1]}
    write_by_hand(path, jpeg, fields | {513: [8], 514: [len(jpeg)]})
    file = pm.open_image(path)
    for _ in range(3):
        assert_allclose(file[:].astype(int), picture, atol=4)


@pytest.mark.parametrize("signed", [False, True])
def test_every_bit_depth(rng, path, signed):
    for bits in range(1 + signed, 65):
        size = next(size for size in (1, 2, 4, 8) if bits <= 8 * size)
        dtype = np.dtype(f"{'ui'[signed]}{size}")
        want = samples(rng, (5, 11, 2), dtype) >> (8 * size - bits)
        fields = {256: [11], 257: [5], 258: [bits] * 2, 277: [2], 339: [1 + signed] * 2}
        write_by_hand(path, packed_rows(want, bits), fields, ">")
        if bits < 16 and not signed:
            want = np.rint(want * (np.iinfo(dtype).max / (2**bits - 1))).astype(dtype)
        assert_array_equal(pm.read_image(path), want, strict=True)
        assert_array_equal(pm.open_image(path)[1:4, 3:9], want[1:4, 3:9])


def test_floats_of_24_bits(path):
    stored = bytes.fromhex("3f0000 c04000 000001 7f0000")
    write_by_hand(path, stored, {256: [4], 257: [1], 258: [24], 339: [3]}, ">")
    assert pm.read_image(path).ravel().tolist() == [1, -2.5, 2**-78, np.inf]


@pytest.mark.parametrize("compression", [1, 8])
def test_fill_order(rng, path, compression):
    grey = samples(rng, (6, 9, 1))
    stored = zlib.compress(grey.tobytes()) if compression == 8 else grey.tobytes()
    stored = np.packbits(np.unpackbits(np.frombuffer(stored, np.uint8)), bitorder="little")
    write_by_hand(
        path, stored.tobytes(), {256: [9], 257: [6], 258: [8], 259: [compression], 266: [2]}
    )
    assert_array_equal(pm.read_image(path), grey)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "f4"])
def test_min_is_white(rng, path, dtype):
    grey = samples(rng, (9, 11), dtype)
    tifffile.imwrite(path, grey, photometric="miniswhite")
    assert_array_equal(pm.read_image(path)[..., 0], 1 - grey if dtype == "f4" else ~grey)


def test_each_page_has_its_own_palette_and_16_bit_colours_stay(rng, path):
    indices = samples(rng, (2, 9, 11))
    palettes = [samples(rng, (256, 3)) * np.uint16(257), samples(rng, (256, 3), "u2")]
    with tifffile.TiffWriter(path) as file:
        for page, palette in zip(indices, palettes, strict=True):
            file.write(page, photometric="palette", colormap=palette.T, metadata=None)
    want = np.stack([palettes[0][indices[0]], palettes[1][indices[1]]])
    assert_array_equal(pm.read_image(path), want, strict=True)
    assert_array_equal(pm.read_image(path, page=0), (want[0] >> 8).astype("u1"), strict=True)


def test_lab_of_16_bits(path):
    # White, black, and the red of sRGB.
    lab = np.array([[[100, 0, 0], [0, 0, 0], [54.29, 80.81, 69.89]]]) * [655.35, 256, 256]
    tifffile.imwrite(path, np.rint(lab).astype("u2"), photometric="cielab")
    assert_allclose(pm.read_image(path) / 65535, [[[1, 1, 1], [0, 0, 0], [1, 0, 0]]], atol=0.003)


@pytest.mark.parametrize(("dtype", "one"), [("u1", 255), ("u2", 65535), ("f2", 1), ("f4", 1)])
@pytest.mark.parametrize("colours", [1, 3])
def test_associated_alpha_becomes_straight(rng, path, dtype, one, colours):
    straight = rng.uniform(0.25, 1, (9, 11, colours + 1))
    stored = np.dstack([straight[..., :-1] * straight[..., -1:], straight[..., -1]]) * one
    stored = (np.rint(stored) if one > 1 else stored).astype(dtype)
    photometric = "rgb" if colours == 3 else "minisblack"
    tifffile.imwrite(path, stored, photometric=photometric, extrasamples=["assocalpha"])
    assert_allclose(pm.read_image(path) / one, straight, atol=5 / 255 if one == 255 else 2e-3)
    assert pm.open_image(path).metadata.last_is_alpha


def test_a_fourth_band_is_alpha_unless_the_file_says_otherwise(rng, path):
    bands = samples(rng, (3, 5, 4))
    fields = {256: [5], 257: [3], 258: [8] * 4, 262: [2], 277: [4]}
    for extra, is_alpha in (({}, True), ({338: [2]}, True), ({338: [0]}, False)):
        write_by_hand(path, bands.tobytes(), fields | extra)
        assert_array_equal(pm.read_image(path), bands)
        assert pm.open_image(path).metadata.last_is_alpha == is_alpha


@pytest.mark.parametrize(
    "options", [{}, {"byteorder": ">"}, {"byteorder": ">", "compression": "zlib"}]
)
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_a_complex_sample_is_two_bands(rng, path, dtype, options):
    values = (rng.normal(size=(9, 11)) + 1j * rng.normal(size=(9, 11))).astype(dtype)
    tifffile.imwrite(path, values, **options)
    assert_array_equal(pm.read_image(path), np.dstack([values.real, values.imag]), strict=True)


def test_regions_of_a_turned_stack(rng, path):
    stack = samples(rng, (3, 20, 37, 3))
    tifffile.imwrite(path, stack, photometric="rgb", tile=(16, 16), extratags=[(274, "H", 1, 6)])
    want = np.rot90(stack, -1, (1, 2))
    assert_array_equal(pm.open_image(path)[1:, 5:30, 2:19], want[1:, 5:30, 2:19])


def test_overviews_and_masks_are_not_pages(rng, path):
    stack = samples(rng, (2, 32, 48, 1))
    with tifffile.TiffWriter(path) as file:
        for page in stack[..., 0]:
            file.write(page[::4, ::4], subfiletype=1, metadata=None)
            file.write(page, metadata=None)
            file.write(page > 9, subfiletype=4, photometric="mask", metadata=None)
    with pytest.warns(UserWarning, match="transparency mask"):
        assert_array_equal(pm.read_image(path), stack)


def test_a_palette_with_a_no_data_value_says_so(rng, path):
    options = {"colormap": samples(rng, (3, 256), "u2"), "extratags": [(42113, "s", 0, "40")]}
    tifffile.imwrite(path, samples(rng, (8, 9)), photometric="palette", **options)
    assert pm.open_image(path).metadata.unread_channels == ["no-data mask"]


@pytest.mark.parametrize("step", [1, 2])
def test_children_may_be_only_overviews(rng, path, step):
    stack = samples(rng, (2, 32, 48, 1))
    with tifffile.TiffWriter(path) as file:
        for page in stack[..., 0]:
            file.write(page, subifds=1, metadata=None)
            file.write(~page[::step, ::step], metadata=None)
    assert_array_equal(pm.read_image(path, page=1), stack[1])
    if step == 1:
        with pytest.raises(pm.Error, match="full size in SubIFDs"):
            pm.read_image(path)
    else:
        assert_array_equal(pm.read_image(path), stack)


def test_several_series_with_one_directory_each(rng, path):
    stack = samples(rng, (4, 20, 30, 1))
    with tifffile.TiffWriter(path) as file:
        file.write(stack[:2, ..., 0], truncate=True)
        file.write(stack[2:, ..., 0], truncate=True)
    assert_array_equal(pm.read_image(path), stack)
    for page in range(4):
        assert_array_equal(pm.read_image(path, page=page), stack[page])


def test_a_stale_description_makes_no_page_of_a_directory(rng, path):
    page = samples(rng, (6, 6, 1))
    pm.write_image(path, page, pm.ImageMetadata(tiff_tags=[pm.TiffTag(270, 2, text="x" * 20)]))
    path.write_bytes(path.read_bytes().replace(b"x" * 20, b"ImageJ=1.5\nimages=2\n"))
    assert_array_equal(pm.read_image(path), page)


def test_a_preview_leads_to_the_picture(rng, path):
    picture = samples(rng, (32, 48, 3))
    with tifffile.TiffWriter(path) as file:
        file.write(picture[::4, ::4], subfiletype=1, subifds=1, metadata=None)
        file.write(picture, metadata=None)
    assert_array_equal(pm.read_image(path), picture)


def test_pages_that_differ_are_read_one_at_a_time(rng, path):
    pages = [samples(rng, (9, 11, 3)), samples(rng, (5, 6, 3), "u2")]
    with tifffile.TiffWriter(path) as file:
        for dpi, page in enumerate(pages, 100):
            file.write(page, photometric="rgb", resolution=(dpi, dpi), resolutionunit="inch")
    with pytest.raises(pm.Error, match="11x9 with 3 of uint8, but page 1 is 6x5 .*uint16.*page="):
        pm.read_image(path)
    for number, page in enumerate(pages):
        assert_array_equal(pm.read_image(path, page=number), page, strict=True)
        file = pickle.loads(pickle.dumps(pm.open_image(path, page=number)))
        assert file.metadata.resolution.x == 100 + number
    with pytest.raises(IndexError, match="page 2 .* 0 to 1"):
        pm.read_image(path, page=2)
    pm.write_image(path.with_suffix(".png"), pages[0])
    with pytest.raises(ValueError, match="only TIFF"):
        pm.read_image(path.with_suffix(".png"), page=1)


@pytest.mark.parametrize("imagej", [True, False])
def test_a_stack_with_one_directory(rng, path, imagej):
    stack = samples(rng, (6, 20, 30), "u2")
    tifffile.imwrite(path, stack, imagej=imagej, truncate=True, byteorder=">")
    assert_array_equal(pm.read_image(path)[..., 0], stack)
    assert_array_equal(pm.open_image(path)[2:5, 3:9, 7:, 0], stack[2:5, 3:9, 7:])
    assert_array_equal(pm.read_image(path, page=4)[..., 0], stack[4])
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(pm.Error, match="5 of its 6 pages"):
        pm.read_image(path)
    path.write_bytes(path.read_bytes()[: -4 * stack[0].nbytes])
    with pytest.raises(pm.Error, match="1 of its 6 pages"):
        pm.read_image(path)
    tifffile.imwrite(path, stack[0], description="ImageJ=1.54\nimages=6\n", metadata=None)
    assert_array_equal(pm.read_image(path)[..., 0], stack[0])


@pytest.mark.parametrize(("compression", "depth"), [(None, 4), ("zlib", 1)])
def test_a_volume_in_one_directory_of_tiles(rng, path, compression, depth):
    volume = samples(rng, (2, 10, 20, 40), "u2")
    options = {"photometric": "minisblack", "planarconfig": "separate", "compression": compression}
    tifffile.imwrite(path, volume, volumetric=True, tile=(depth, 16, 16), **options)
    assert_array_equal(pm.open_image(path)[1:, 3:, 5:], np.moveaxis(volume, 0, -1)[1:, 3:, 5:])


def test_tiles_that_are_left_out_have_no_data(rng, path):
    tile = samples(rng, (16, 16), "i2")
    options = {"shape": (16, 32), "dtype": "i2", "tile": (16, 16), "compression": "zlib"}
    tifffile.imwrite(path, iter([tile, None]), extratags=[(42113, "s", 0, "-9999")], **options)
    assert_array_equal(pm.read_image(path)[..., 0], np.hstack([tile, np.full((16, 16), -9999)]))


READ_WINDOWS = """
import zlib, pumice as pm
from systems import peak_memory
file = pm.open_image({path!r})
before = peak_memory()
for y in range(0, 2048, 1024):
    for x in range(0, 32768, 4096):
        print(zlib.crc32(file[y : y + 1100, x : x + 1000].copy()))
print(peak_memory() - before)
"""


@pytest.mark.parametrize(("compression", "rows"), [(None, 2048), ("zlib", 2048), ("zlib", 16)])
def test_windows_of_long_strips_take_little_memory(rng, python, path, compression, rows):
    image = np.resize(samples(rng, 100_003), (2048, 32768))
    arguments = compression and {"level": 0}
    tifffile.imwrite(
        path, image, rowsperstrip=rows, compression=compression, compressionargs=arguments
    )
    *sums, growth = map(int, python(READ_WINDOWS.format(path=str(path))).stdout.split())
    corners = [(y, x) for y in range(0, 2048, 1024) for x in range(0, 32768, 4096)]
    assert sums == [zlib.crc32(image[y : y + 1100, x : x + 1000].copy()) for y, x in corners]
    if WINE and (compression, rows) == ("zlib", 2048):
        pytest.skip("the pixels are right, but Wine's VirtualUnlock frees no mapped pages")
    assert growth < image.nbytes * 3 // 4


@pytest.mark.parametrize("options", [{"rowsperstrip": 1500}, {"tile": (1504, 1504)}])
def test_large_blocks_in_planes(rng, path, options):
    planes = np.resize(samples(rng, 100_003, "u2"), (2, 1500, 1500))
    options = options | {"compression": "zlib", "compressionargs": {"level": 0}, "predictor": True}
    tifffile.imwrite(path, planes, photometric="minisblack", planarconfig="separate", **options)
    want = np.moveaxis(planes, 0, -1)
    assert_array_equal(pm.read_image(path), want)
    assert_array_equal(pm.open_image(path)[700:900, 11:], want[700:900, 11:])


@pytest.mark.parametrize(
    "compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg", "group4"]
)
def test_a_strip_that_is_cut_short_is_an_error(rng, path, compression):
    image = Image.fromarray(samples(rng, (32, 40))).convert("1" if compression == "group4" else "L")
    image.save(
        path,
        compression=compression,
        strip_size=16 * 40 // (8 if image.mode == "1" else 1),
        tiffinfo={278: 16},
    )
    with tifffile.TiffFile(path, mode="r+") as file:
        counts = file.pages[0].tags["StripByteCounts"]
        counts.overwrite((counts.value[0], counts.value[1] // 2))
    with pytest.raises(pm.Error, match="été.tif.*damaged"):
        pm.read_image(path)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}])
def test_a_stack_that_is_cut_short_never_loses_pages(rng, path, options):
    stack = samples(rng, (3, 20, 20))
    palette = samples(rng, (3, 256), "u2")
    tifffile.imwrite(path, stack, photometric="palette", colormap=palette, metadata=None, **options)
    whole = path.read_bytes()
    for length in rng.integers(4, len(whole), 100):
        path.write_bytes(whole[:length])
        try:
            pixels = pm.read_image(path)
        except pm.Error as error:
            assert "cut short" in str(error)
        else:  # Only padding was lost.
            assert_array_equal(pixels, palette.T[stack])


def test_what_cannot_be_read_is_named(path):
    fields = {256: [2], 257: [2], 258: [8]}
    write_by_hand(path, bytes(4), fields | {259: [34712]})
    with pytest.raises(pm.Error, match="JPEG 2000.*not supported"):
        pm.read_image(path)
    write_by_hand(path, bytes(4), fields | {262: []})
    with pytest.raises(pm.Error, match="PhotometricInterpretation.*tiffset"):
        pm.read_image(path)
    write_by_hand(path, bytes(4), fields | {339: [3]})
    with pytest.raises(pm.Error, match="8-bit floats"):
        pm.read_image(path)


def test_a_small_file_cannot_claim_a_huge_image(path):
    write_by_hand(path, bytes(100), {256: [60000], 257: [60000], 258: [8], 259: [8]})
    with pytest.raises(pm.LimitError, match="60000x60000.*max_bytes"):
        pm.read_image(path)
    with pytest.raises(pm.Error, match="damaged"):
        pm.open_image(path)[:2, :2]
    tiles = {322: [60000], 323: [60000], 324: [8], 325: [100]}
    write_by_hand(path, bytes(100), {256: [2], 257: [2], 258: [8], 259: [8]} | tiles)
    with pytest.raises(pm.LimitError, match="60000x60000.*max_bytes"):
        pm.read_image(path)
