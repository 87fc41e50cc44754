"""`apply` from file to file: pages, metadata, and what is said when something has no place."""

import numpy as np
import pytest
from image_kernels import BLUR, COPY, kernel, noise, storing, wgsl
from numpy.testing import assert_allclose, assert_array_equal
from pipeline_steps import Model, Step, applied, random_image

import pumice as pm

tifffile = pytest.importorskip("tifffile")

pytestmark = pytest.mark.once

SCALE, TIE_POINT, MATRIX, KEYS = 33550, 33922, 34264, 34735
WEST, NORTH, METRES = 440_000, 3_750_000, 30


@pytest.fixture
def geotiff(rng, tmp_path):
    tags = [
        (SCALE, "d", 3, (METRES, METRES, 0)),
        (TIE_POINT, "d", 6, (0, 0, 0, WEST, NORTH, 0)),
        (KEYS, "H", 8, (1, 1, 0, 1, 1024, 0, 1, 1)),
    ]
    path = tmp_path / "map.tif"
    tifffile.imwrite(
        path, noise(rng, 60, 80, 3), extratags=tags, resolution=(300, 300), resolutionunit="inch"
    )
    return path


def on_map(path, x, y):
    """Returns where a corner of the pixel grid lies, in the pixels of the original map."""
    with tifffile.TiffFile(path) as file:
        tags = file.pages[0].tags
        if MATRIX in tags:
            east, north = (np.reshape(tags[MATRIX].value, (4, 4)) @ (x, y, 0, 1))[:2]
        else:
            (dx, dy, _), (i, j, _, east, north, _) = tags[SCALE].value, tags[TIE_POINT].value
            east, north = east + (x - i) * dx, north - (y - j) * dy
    return (east - WEST) / METRES, (NORTH - north) / METRES


@pytest.mark.parametrize("tile", [None, 16])
@pytest.mark.parametrize(("source", "target"), [("tif", "zarr"), ("zarr", "npy"), ("npy", "tif")])
def test_stacks_stream_between_types(rng, tmp_path, source, target, tile):
    stack = noise(rng, 3 * 30, 41).reshape(3, 30, 41, 4)
    source, target = tmp_path / f"in.{source}", tmp_path / f"out.{target}"
    pm.write_image(source, stack)
    assert pm.apply(kernel(BLUR["wgsl"]), source, out=target, tile=tile) == target
    assert_array_equal(
        pm.read_image(target), [pm.apply(kernel(BLUR["wgsl"]), page) for page in stack]
    )


@pytest.mark.parametrize("extension", ["npy", "tif"])
def test_a_volume_from_a_file(rng, tmp_path, extension):
    volume, steps = random_image(rng, (14, 19, 23)), [Step("stencil", (1, -2, 3))]
    save, load = (np.save, np.load) if extension == "npy" else (tifffile.imwrite, tifffile.imread)
    save(tmp_path / f"in.{extension}", volume)
    applied(steps, tmp_path / f"in.{extension}", out=tmp_path / f"out.{extension}", tile=8)
    assert_array_equal(load(tmp_path / f"out.{extension}"), Model(volume).run(steps).image)


def test_a_file_may_replace_itself_and_be_bound(geotiff):
    before = tifffile.imread(geotiff)
    darker = storing(
        "min(textureLoad(src, p, 0), textureLoad(other, size - 1 - p, 0))",
        "@group(0) @binding(2) var other: texture_2d<f32>;",
    )
    pm.apply(kernel(darker), geotiff, out=geotiff, tile=16, bind={"other": geotiff})
    assert_array_equal(tifffile.imread(geotiff)[..., :3], np.minimum(before, before[::-1, ::-1]))


@pytest.mark.parametrize(
    ("pixel", "options", "corner", "dpi"),
    [
        ("p", {}, (10, 20), 300),
        ("p", {"region": (5, 6, 30, 30)}, (15, 26), 300),
        ("2 * p", {"size": (40, 30)}, (20, 40), 150),
        ("p + vec2i(7, 9)", {"size": (40, 30)}, (17, 29), 300),
        ("vec2i(p.y, 59 - p.x)", {"size": (60, 80)}, (20, 50), 300),
        ("clamp(p - 20, vec2i(), vec2i(79, 59))", {"size": (120, 100)}, (-10, 0), 300),
        ("p * 10", {"size": (8, 6)}, (100, 200), 30),
        ("p / 2", {"size": (160, 120)}, (5, 10), 600),
    ],
    ids=["copy", "region", "shrink", "crop", "turn", "pad", "thumbnail", "enlarge"],
)
def test_a_map_keeps_its_place(geotiff, tmp_path, pixel, options, corner, dpi):
    out = tmp_path / "out.tif"
    pm.apply(kernel(storing(f"textureLoad(src, {pixel}, 0)")), geotiff, out=out, **options)
    assert_allclose(on_map(out, 10, 20), corner)
    with tifffile.TiffFile(out) as file:
        assert file.pages[0].resolution == (dpi, dpi)


@pytest.mark.parametrize(
    "pixel",
    ["p + vec2i(p.y, 0)", "clamp(4 * p - vec2i(40, 30), vec2i(), vec2i(79, 59))"],
    ids=["shear", "zoom"],
)
def test_a_warped_map_is_not_given_a_wrong_place(geotiff, tmp_path, pixel):
    warp = kernel(storing(f"textureLoad(src, {pixel}, 0)"))
    with pytest.warns(UserWarning, match="lacks its place on the map"):
        pm.apply(warp, geotiff, out=tmp_path / "out.tif", size=(40, 30))
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert not {SCALE, TIE_POINT, MATRIX} & {tag.code for tag in file.pages[0].tags}


def test_what_has_no_place_is_mentioned_unless_it_is_stripped(geotiff, tmp_path, recwarn):
    (loss,) = pm.apply_into(kernel(COPY), geotiff, tmp_path / "out.png").losses
    assert "out.png' lacks" in loss
    assert "GeoTIFF" in loss
    pm.apply(kernel(COPY), geotiff, out=tmp_path / "out.png", strip=True)
    assert not recwarn
    assert pm.open_image(tmp_path / "out.png").metadata.resolution is None


def test_an_opaque_picture_goes_to_exr_with_no_loss(rng, tmp_path):
    image = rng.random((9, 11, 3), np.float32)
    copy = kernel(COPY.replace("rgba8unorm", "rgba32float"))
    assert pm.apply_into(copy, image, tmp_path / "out.exr").losses == []
    assert_array_equal(pm.read_image(tmp_path / "out.exr")[..., :3], image)


def test_bands_of_data_are_not_taken_for_alpha(rng, tmp_path):
    bands = noise(rng, 9, 11, 2)
    path, out = tmp_path / "in.tif", tmp_path / "out.tif"
    tifffile.imwrite(path, bands, photometric="minisblack", extrasamples=["unspecified"])
    pm.apply(kernel(COPY), path, out=out)
    assert_array_equal(tifffile.imread(out)[..., :2], bands)
    with pytest.raises(pm.BindingError, match="band of data"):
        pm.apply(kernel(COPY), path, premultiply=True)


def test_a_no_data_value_does_not_outlive_its_type(rng, tmp_path):
    path, out = tmp_path / "in.tif", tmp_path / "out.tif"
    tifffile.imwrite(path, noise(rng, 9, 11, 1)[..., 0], extratags=[(42113, "s", 0, "255")])
    with pytest.warns(UserWarning, match="no-data value"):
        pm.apply(kernel(COPY.replace("rgba8unorm", "r32float")), path, out=out)
    with tifffile.TiffFile(out) as file:
        assert 42113 not in file.pages[0].tags


def test_a_run_that_starts_again_whole_counts_each_pixel_once(tmp_path, device):
    """The budget for files calls for tiles, and the last tile shows that they cannot work."""
    if device.info.kind != "cpu":
        pytest.skip("Only a CPU device has a default budget that an image of this size exceeds.")
    source = wgsl(
        """if lane == 0 { atomicAdd(&groups_run, 1); }
        textureStore(dst, select(p, vec2i(), all(p == size - 1)), vec4f(1));""",
        "@group(0) @binding(2) var<storage, read_write> groups_run: atomic<u32>;",
    ).replace("rgba8unorm", "rgba32float")
    np.save(tmp_path / "in.npy", np.zeros((2048, 2056, 4), np.float32))
    count = np.zeros(1, np.uint32)
    stats = pm.apply_into(
        kernel(source), tmp_path / "in.npy", tmp_path / "out.npy", bind={"groups_run": count}
    )
    assert (stats.tiles, count[0]) == (0, 256 * 257)
    result = np.load(tmp_path / "out.npy")[..., 0]
    assert (result.sum(dtype=float), result[-1, -1]) == (result.size - 1, 0)
