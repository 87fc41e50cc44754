"""Image files, checked against Pillow."""

import contextlib
import io
import re
import struct
import zlib

import numpy as np
import pytest
from avif_library import AVIF
from image_kernels import COPY, assert_near, kernel, noise, wgsl
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

import pumice as pm

pytestmark = pytest.mark.once
TYPES = ["png", "jpg", "tif", "exr", "webp", "gif", "bmp", "hdr", AVIF]


def smooth(height, width):
    y, x = np.mgrid[:height, :width]
    return np.stack([3 * x, 4 * y, 255 - x - y], axis=-1).astype(np.uint8)


@pytest.mark.parametrize(
    ("extension", "channels"),
    [
        ("png", 1),
        ("png", 2),
        ("png", 3),
        ("PNG", 4),
        ("tif", 1),
        ("tiff", 3),
        ("tiff", 4),
        ("webp", 3),
        ("webp", 4),
        ("bmp", 3),
        ("gif", 3),
    ],
)
def test_lossless_files_agree_with_pillow(rng, tmp_path, extension, channels):
    data = noise(rng, 11, 17, channels)
    path = tmp_path / f"l'été 2.{extension}"
    pm.write_image(path, data)
    with Image.open(path) as image:
        colours = image.convert("RGB") if image.mode == "P" else image
        assert_array_equal(np.asarray(colours), data.squeeze())
    del image, colours  # Pillow may have mapped the file, and Windows then lets no one empty it.
    Image.fromarray(data.squeeze()).save(path, lossless=True, exact=True)
    assert_array_equal(pm.read_image(path), data, strict=True)


@pytest.mark.parametrize(
    ("extension", "dtype", "channels"),
    [
        ("png", "u2", 1),
        ("png", "u2", 4),
        ("tif", "u2", 3),
        ("tif", "f4", 4),
        ("exr", "f4", 1),
        ("exr", "f4", 2),
        ("exr", "f4", 3),
        ("exr", "f4", 12),
        ("exr", "f4", 4),
        ("npy", "f2", 2),
    ],
)
def test_bit_depth_is_kept(rng, tmp_path, extension, dtype, channels):
    data = (rng.random((5, 9, channels)) * 65000).astype(dtype)
    pm.write_image(tmp_path / f"deep.{extension}", data)
    assert_array_equal(pm.read_image(tmp_path / f"deep.{extension}"), data, strict=True)


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0, "optimize": True}]
)
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_jpeg_is_read(tmp_path, mode, options):
    path = tmp_path / "photo.jpg"
    Image.fromarray(smooth(40, 50)).convert(mode).save(path, quality=95, **options)
    with Image.open(path) as image:
        assert_near(pm.Texture.load(path).numpy(), np.asarray(image.convert("RGBA")), 4)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("padding", [bytes(1), bytes(40), b"\xff" * 40])
def test_padding_in_a_jpeg_is_not_damage(rng, tmp_path, progressive, padding):
    path = tmp_path / "padded.jpg"
    Image.fromarray(noise(rng, 40, 50, 3)).save(path, progressive=progressive)
    whole, expected = path.read_bytes(), pm.read_image(path)
    markers = [found.start() for found in re.finditer(rb"\xff[\xc0\xc2\xc4\xd9\xda\xdb]", whole)]
    for at in [*markers, len(whole)]:
        path.write_bytes(whole[:at] + padding + whole[at:])
        assert_array_equal(pm.read_image(path), expected)
    path.write_bytes(whole.replace(b"\xff\xdb", b"\0\xdb", 1))
    with pytest.raises(pm.Error, match="damaged"):
        pm.read_image(path)


def test_a_file_takes_the_nearest_form_that_it_has(tmp_path):
    colors = smooth(40, 50)
    pm.Texture(colors / 255).save(tmp_path / "a.jpeg")
    assert_near(pm.read_image(tmp_path / "a.jpeg"), colors, 4)
    pm.write_image(tmp_path / "a.png", colors / 255)
    assert_array_equal(pm.read_image(tmp_path / "a.png"), colors * np.uint16(257), strict=True)
    pm.write_image(tmp_path / "a.exr", colors[..., 0])
    assert_allclose(pm.read_image(tmp_path / "a.exr"), colors[..., :1] / 255, atol=1e-7)


@pytest.mark.parametrize("dtype", ["i8", "i4", ">u4"])
@pytest.mark.parametrize(
    ("extension", "limit", "stored"),
    [("png", 256, "u1"), ("png", 65536, "u2"), ("exr", 2**24, "f4")],
)
def test_other_integers_keep_their_values(rng, tmp_path, dtype, extension, limit, stored):
    data = rng.integers(0, limit, (11, 17, 3))
    pm.write_image(tmp_path / f"a.{extension}", data.astype(dtype))
    assert_array_equal(pm.read_image(tmp_path / f"a.{extension}"), data.astype(stored), strict=True)


@pytest.mark.parametrize(
    ("extension", "value"), [("jpg", 256), ("png", -1), ("png", 65536), ("exr", 2**24 + 1)]
)
def test_integers_that_a_file_cannot_hold_are_refused(rng, tmp_path, extension, value):
    data = rng.integers(0, 256, (11, 17, 3))
    data[5, 6, 1] = value
    with pytest.raises(pm.BindingError, match=f"int64 from .*{extension} file cannot hold"):
        pm.write_image(tmp_path / f"a.{extension}", data)


@pytest.mark.parametrize(
    ("extension", "shape", "is_alpha", "message"),
    [
        ("jpg", (2, 4, 4, 3), True, "2 pages, but JPEG holds one. Use png, .*npy"),
        ("exr", (2, 4, 4, 3), True, "2 pages, but EXR holds one"),
        ("png", (4, 4, 5), True, "5 channels, but PNG .* Use .*exr.*last axis of length 1"),
        ("png", (4, 4, 4), False, "none is alpha.* Use .*exr"),
        ("jpg", (4, 4, 2), False, "none is alpha"),
        ("jpg", (4, 4, 4), True, "transparent pixels, but JPEG has no alpha. Use png"),
        ("jpg", (4, 4, 2), True, "transparent pixels"),
        ("hdr", (4, 4, 4), True, "transparent pixels"),
    ],
)
def test_nothing_is_dropped_silently(rng, tmp_path, extension, shape, is_alpha, message):
    pixels = noise(rng, *shape)
    pixels[..., -1] = 255
    pixels.reshape(-1)[-1] = 254
    with pytest.raises(pm.BindingError, match=f"a.{extension}.*{message}"):
        pm.write_image(
            tmp_path / f"a.{extension}", pixels, pm.ImageMetadata(last_is_alpha=is_alpha)
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", ["png", "jpg", "webp", "gif", "bmp", "hdr", AVIF])
@pytest.mark.parametrize("channels", [[0], [0, 3], [0, 1, 2], [0, 1, 2, 3]])
@pytest.mark.parametrize("dtype", ["u1", ">u2"])
def test_every_type_takes_grey_colours_and_opaque_alpha(tmp_path, extension, channels, dtype):
    rgba = np.dstack([smooth(12, 20), np.full((12, 20), 255)])
    path, scale = tmp_path / f"a.{extension}", np.iinfo(dtype).max // 255
    pm.write_image(path, (rgba * scale).astype(dtype)[..., channels])
    pixels = pm.Texture.load(path).numpy()
    one = 1 if extension == "hdr" else np.iinfo(pixels.dtype).max
    expected = rgba if len(channels) > 2 else rgba[..., [0, 0, 0, 3]]
    within = {"jpg": 4, "avif": 4, "hdr": 2}.get(extension, 1e-9)
    assert_allclose(pixels / one * 255, expected, atol=within)


@pytest.mark.parametrize("signature", [b"#?RADIANCE", b"#?RGBE"])
def test_radiance_is_mantissas_and_an_exponent(rng, tmp_path, signature):
    stored = rng.integers([128, 3, 3, 100], [256, 256, 256, 160], (3, 5, 4)).astype(np.uint8)
    header = b"\nFORMAT=32-bit_rle_rgbe\n\n-Y 3 +X 5\n"
    (tmp_path / "a.hdr").write_bytes(signature + header + stored.tobytes())
    light = pm.read_image(tmp_path / "a.hdr")
    assert_array_equal(light, stored[..., :3] * 2.0 ** (stored[..., 3:] - 136.0))
    pm.write_image(tmp_path / "b.hdr", light)
    assert (tmp_path / "b.hdr").read_bytes().endswith(header + stored.tobytes())


def test_sixteen_bit_grey_reaches_a_float_shader(tmp_path):
    values = np.uint16([[0, 1, 256, 65535]])
    Image.fromarray(values).save(tmp_path / "depth.png")
    texture = pm.Texture.load(tmp_path / "depth.png")
    assert_array_equal(texture.numpy()[..., 1], values, strict=True)
    textures = """@group(0) @binding(0) var src: texture_2d<f32>;
                  @group(0) @binding(1) var dst: texture_storage_2d<r32float, write>;"""
    copy = kernel(wgsl("textureStore(dst, p, textureLoad(src, p, 0).bbbb);", textures=textures))
    assert_array_equal(np.rint(pm.apply(copy, texture).numpy()[..., 0] * 65535), values)


def test_grey_with_alpha_is_not_red_and_green(tmp_path):
    Image.new("LA", (1, 1), (100, 200)).save(tmp_path / "grey.png")
    assert pm.Texture.load(tmp_path / "grey.png").numpy().tolist() == [[[100, 100, 100, 200]]]
    assert pm.apply(kernel(COPY), pm.read_image(tmp_path / "grey.png")).tolist() == [
        [[100, 100, 100, 200]]
    ]
    assert pm.Texture.load(tmp_path / "grey.png", format="r8unorm").numpy().tolist() == [[[100]]]


def test_bits_of_a_colour_key_above_the_bit_depth_are_ignored(rng, tmp_path):
    bits = rng.random((5, 9)) < 0.5
    Image.fromarray(bits).save(tmp_path / "a.png")
    png, key = (tmp_path / "a.png").read_bytes(), b"tRNS\0\xff"
    chunk = struct.pack(">I6sI", 2, key, zlib.crc32(key))
    (tmp_path / "a.png").write_bytes(png[:33] + chunk + png[33:])
    assert_array_equal(pm.read_image(tmp_path / "a.png"), 255 * np.dstack([bits, ~bits]))


def test_a_palette_gives_colours_and_alpha(tmp_path):
    image = Image.frombytes("P", (4, 1), bytes([3, 2, 1, 0]))
    image.putpalette(range(10, 130, 10))
    image.save(tmp_path / "icon.png", transparency=2)
    expected = [[100, 110, 120, 255], [70, 80, 90, 0], [40, 50, 60, 255], [10, 20, 30, 255]]
    assert pm.Texture.load(tmp_path / "icon.png").numpy().tolist() == [expected]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "tif"])
def test_exif_orientation_is_obeyed(rng, tmp_path, extension, orientation):
    image = Image.fromarray(noise(rng, 2, 3, 3))
    exif = image.getexif()
    exif[0x0112] = orientation
    path = tmp_path / f"turned.{extension}"
    image.save(path, exif=exif, quality=100, subsampling=0, lossless=True)
    assert_near(
        pm.read_image(path),
        np.asarray(ImageOps.exif_transpose(image)),
        6 if extension == "jpg" else 0,
    )


def test_an_srgb_picture_is_copied_unchanged(tmp_path):
    info = PngImagePlugin.PngInfo()
    info.add(b"sRGB", b"\0")
    Image.new("RGB", (2, 2), (128, 128, 128)).save(tmp_path / "in.png", pnginfo=info)
    pm.apply(kernel(COPY), pm.Texture.load(tmp_path / "in.png")).save(tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as image:
        assert image.getpixel((1, 1)) == (128, 128, 128, 255)


def test_the_contents_decide_the_type(rng, tmp_path):
    data = noise(rng, 3, 4)
    Image.fromarray(data).save(tmp_path / "really a png.jpg", "PNG")
    assert_array_equal(pm.read_image(tmp_path / "really a png.jpg"), data)


@pytest.mark.parametrize("extension", [*TYPES, "npy"])
def test_a_file_that_is_cut_short_is_never_half_read(rng, tmp_path, extension):
    path = tmp_path / f"cut.{extension}"
    pm.write_image(path, noise(rng, 40, 40, 3))
    whole, expected = path.read_bytes(), pm.read_image(path).copy()
    for length in [0, 1, *rng.integers(2, len(whole), 40)]:
        path.write_bytes(whole[:length])
        try:
            pixels = pm.read_image(path)
        except pm.Error as error:
            assert path.name in str(error)
        else:  # Only a trailer was lost.
            assert_array_equal(pixels, expected)


@pytest.mark.parametrize("extension", TYPES)
def test_damage_gives_an_error_or_a_picture(rng, tmp_path, extension):
    path = tmp_path / f"damaged.{extension}"
    pm.write_image(path, noise(rng, 20, 20, 3))
    whole = np.fromfile(path, np.uint8)
    refused = 0
    for _ in range(100):
        damaged = whole.copy()
        damaged[rng.integers(-150, 150, 3)] = rng.integers(0, 256, 3)
        damaged.tofile(path)
        try:
            assert pm.read_image(path).ndim == 3
        except pm.Error:
            refused += 1
    assert refused > 0


def test_a_small_file_cannot_claim_a_huge_image(tmp_path):
    path = tmp_path / "bomb.png"
    Image.new("RGBA", (4, 4)).save(path)
    with pytest.raises(pm.LimitError, match="4x4"):
        pm.read_image(path, max_bytes=63)
    png = bytearray(path.read_bytes())
    png[16:24] = struct.pack(">II", 100_000, 90_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    path.write_bytes(png)
    with pytest.raises(pm.LimitError, match="bomb.png.*100000x90000.*max_bytes"):
        pm.Texture.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "old.webp"
    path.write_bytes(b"precious")
    with pytest.raises(pm.LimitError, match="20000x1.*16384"):
        pm.write_image(path, np.zeros((1, 20000), np.uint8))
    with pytest.raises(pm.Error, match="'psd'.*png"):
        pm.write_image(tmp_path / "new.psd", np.zeros((1, 1)))
    with pytest.raises(pm.Error, match="missing.png.*No such file"):
        pm.read_image(tmp_path / "missing.png")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [
        ("old.webp", b"precious")
    ]


def test_avif_names_its_library_if_that_cannot_be_opened(python, tmp_path):
    (tmp_path / "libavif.so.16").write_bytes(b"not a library")
    code = "import pumice; pumice.write_image('a.avif', [[0.5]])"
    # Windows looks for the library on the PATH.
    done = python(code, status=1, env={"LD_LIBRARY_PATH": str(tmp_path), "PATH": ""})
    assert "Install libavif 1 (libavif16" in done.stderr
    assert not (tmp_path / "a.avif").exists()


def test_jupyter_gets_a_png(rng):
    data = noise(rng, 3, 5)
    with Image.open(io.BytesIO(pm.Texture(data / 255)._repr_png_())) as image:
        assert_array_equal(np.asarray(image), data)
    assert pm.Texture(size=(2, 2, 2))._repr_png_() is None


@pytest.mark.needs("symbolic links")
def test_a_link_is_written_through_though_its_file_is_not_there_yet(rng, tmp_path):
    image = rng.integers(0, 256, (4, 5, 3), np.uint8)
    (tmp_path / "link.png").symlink_to("real.png")
    pm.write_image(tmp_path / "link.png", image)
    assert (tmp_path / "link.png").is_symlink()
    assert np.array_equal(pm.read_image(tmp_path / "real.png"), image)
    (tmp_path / "loop.png").symlink_to("loop.png")
    with pytest.raises(pm.Error, match="symbolic links"):
        pm.write_image(tmp_path / "loop.png", image)


def test_a_read_only_file_is_kept(tmp_path):
    path = tmp_path / "kept.png"
    path.write_text("old")
    path.chmod(0o444)
    with contextlib.suppress(PermissionError), path.open("r+"):
        pytest.skip("this user may write to any file")
    with pytest.raises(pm.Error, match="Permission denied"):
        pm.write_image(path, np.zeros((2, 2), np.uint8))
    assert path.read_text() == "old"


@pytest.mark.parametrize(("step", "unread"), [(1, ["picture 2"]), (2, [])])
def test_the_other_half_of_a_stereo_pair_is_named(tmp_path, step, unread):
    left = smooth(16, 24)
    right = Image.fromarray(255 - left[::step, ::step])
    Image.fromarray(left).save(tmp_path / "a.mpo", save_all=True, append_images=[right])
    assert pm.open_image(tmp_path / "a.mpo").metadata.unread_channels == unread


def test_the_primaries_and_the_pixel_shape_of_radiance(tmp_path):
    path = tmp_path / "a.hdr"
    pm.write_image(path, smooth(8, 8).astype(np.float32))
    lines = b"PIXASPECT=2\nPRIMARIES= 0.708 0.292 0.17 0.797 0.131 0.046 0.3127 0.329\nFORMAT"
    path.write_bytes(path.read_bytes().replace(b"FORMAT", lines, 1))
    metadata = pm.open_image(path).metadata
    assert_allclose(
        metadata.chromaticities, [0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046]
    )
    assert metadata.resolution == pm.Resolution(2, 1, "none")
