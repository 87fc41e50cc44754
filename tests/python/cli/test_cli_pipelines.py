"""`pumice apply` with several shaders, results and files."""

import json

import numpy as np
import pytest
from image_kernels import COPY, noise, wgsl
from numpy.testing import assert_array_equal
from pipeline_steps import BINS, Model, Step, random_image, source_of

import pumice as pm

pytestmark = pytest.mark.once


@pytest.fixture
def shaders(tmp_path):
    for kind in ("stencil", "resize", "measure", "split"):
        (tmp_path / f"{kind}.wgsl").write_text(source_of(kind, 2))
    (tmp_path / "copy.wgsl").write_text(COPY)


@pytest.mark.usefixtures("shaders")
@pytest.mark.parametrize("options", [[], ["--tile", "16"]])
def test_steps_share_values_and_have_their_own_passes_and_sizes(cli, tmp_path, rng, options):
    image = random_image(rng, (50, 70))
    np.save(tmp_path / "in.npy", image)
    later = ["--then", "resize.wgsl", "--then", "measure.wgsl:main", "--then", "split.wgsl"]
    options = [*options, "--passes", "1=2", "--size", "2=33,21", "--set", "offset=2,-1"]
    outs = ["--out", "counts=-", "--out", "odd=odd.tif"]
    done = cli("apply", "stencil.wgsl", *later, "in.npy", "out.npy", *options, *outs)
    steps = [("stencil", 2), ("resize", 1, (33, 21)), ("measure",), ("split",)]
    expected = Model(image).run([Step(kind, (2, -1), *rest) for kind, *rest in steps])
    assert_array_equal(np.load(tmp_path / "out.npy"), expected.image)
    assert_array_equal(pm.read_image(tmp_path / "odd.tif")[..., 0], expected.odd)
    assert json.loads(done.stdout) == expected.counts.tolist()
    assert done.stderr == ""


@pytest.mark.usefixtures("shaders")
def test_a_forgotten_output_does_not_cost_the_input(cli, tmp_path, rng):
    target = "@group(0) @binding(0) var dst: texture_storage_2d<rgba8unorm, read_write>;"
    (tmp_path / "invert.wgsl").write_text(
        wgsl("textureStore(dst, p, 1 - textureLoad(dst, p));", textures=target)
    )
    pm.write_image(tmp_path / "photo.png", image := noise(rng, 8, 9))
    for size in (["5,5"], ["1=9,8"]):
        done = cli(
            "apply", "invert.wgsl", "--then", "copy.wgsl", "photo.png", "--size", *size, status=2
        )
        assert "output" in done.stderr
    assert_array_equal(pm.read_image(tmp_path / "photo.png"), image)


@pytest.mark.usefixtures("shaders")
def test_what_a_later_shader_reads_starts_afresh_for_each_file(cli, tmp_path, rng):
    source = source_of("look up", 2).replace("counts:", "unused:").replace("table", "counts")
    (tmp_path / "use.wgsl").write_text(source)
    images = random_image(rng, (2, 9, 12))
    for name, image in zip("ab", images, strict=True):
        np.save(tmp_path / f"{name}.npy", image)
    options = ["--set", "offset=0,0", "--set", f"counts={[0] * BINS}", "--out-dir", "out"]
    cli("apply", "measure.wgsl", "--then", "use.wgsl", "a.npy", "b.npy", *options)
    expected = Model(images[1]).run([Step("measure", (0, 0)), Step("look up", (0, 0))])
    assert_array_equal(np.load(tmp_path / "out/b.npy"), expected.image)


def test_a_picture_from_nothing(cli, tmp_path):
    target = "@group(0) @binding(0) var dst: texture_storage_2d<rgba8unorm, write>;"
    body = "textureStore(dst, p, vec4f(vec4i(p, size)) / 255);"
    (tmp_path / "ramp.wgsl").write_text(wgsl(body, textures=target))
    cli("apply", "ramp.wgsl", "out.png", "--size", "30,20")
    y, x = np.indices((20, 30))
    assert_array_equal(
        pm.read_image(tmp_path / "out.png"), np.dstack([x, y, 0 * x + 30, 0 * x + 20])
    )


@pytest.mark.usefixtures("shaders")
def test_a_bad_file_does_not_stop_the_rest(cli, tmp_path, rng):
    images = {"a.png": noise(rng, 9, 12), "caf\u00e9.TIF": noise(rng, 20, 7)}
    for name, pixels in images.items():
        pm.write_image(tmp_path / name, pixels)
    (tmp_path / "bad.png").write_bytes((tmp_path / "a.png").read_bytes()[:80])
    files = ["bad.png", *images, "absent.png"]
    done = cli("apply", "copy.wgsl", *files, "--out-dir", "new/folder", status=1)
    assert all(words in done.stderr for words in ("bad.png", "absent.png", "2 of 4 files failed"))
    assert sorted(path.name for path in (tmp_path / "new/folder").iterdir()) == sorted(images)
    for name, pixels in images.items():
        assert_array_equal(pm.read_image(tmp_path / "new/folder" / name), pixels)


@pytest.mark.usefixtures("shaders")
def test_a_file_that_fails_halfway_is_not_counted(cli, tmp_path, rng):
    zarr = pytest.importorskip("zarr")
    images = random_image(rng, (3, 64, 64))
    for name, image in zip("abc", images, strict=True):
        zarr.create_array(tmp_path / f"{name}.zarr", data=image, chunks=(16, 16))
    (tmp_path / "b.zarr/c/3/3").write_bytes(b"damaged")
    options = ["--set", "offset=0,0", "--tile", "16", "--out", "counts=-"]
    done = cli(
        "apply", "measure.wgsl", "absent.zarr", "a.zarr", "b.zarr", "c.zarr", *options, status=1
    )
    assert json.loads(done.stdout) == np.bincount(images[::2].ravel() % BINS).tolist()


@pytest.mark.usefixtures("shaders")
def test_an_animation_keeps_its_frames_and_their_timing(cli, tmp_path, rng):
    pillow = pytest.importorskip("PIL.Image")
    frames = noise(rng, 3 * 8, 11).reshape(3, 8, 11, 4) | np.uint8([0, 0, 0, 255])
    first, *rest = map(pillow.fromarray, frames)
    first.save(tmp_path / "in.png", save_all=True, append_images=rest, duration=[40, 70, 200])
    cli("apply", "copy.wgsl", "in.png", "out.webp", "--strip")
    written = pm.open_image(tmp_path / "out.webp")
    assert_array_equal(written[..., :3], frames[..., :3])
    assert written.metadata.durations == pytest.approx([0.04, 0.07, 0.2])
    assert "3 pages" in cli("apply", "copy.wgsl", "in.png", "out.jpg", status=1).stderr
