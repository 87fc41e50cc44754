"""`pumice apply`."""

import io
import os

import numpy as np
import processes
import pytest
from image_kernels import BLUR, COPY, assert_matches_model, blurred, glsl, noise, storing
from numpy.testing import assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once


@pytest.fixture
def image(rng, tmp_path):
    """The pixels of in.png and in.npy, which lie beside blur.wgsl."""
    pixels = noise(rng, 50, 70)
    pm.write_image(tmp_path / "in.png", pixels)
    np.save(tmp_path / "in.npy", pixels)
    (tmp_path / "blur.wgsl").write_text(BLUR["wgsl"])
    return pixels


@pytest.fixture
def terminal(tmp_path):
    """Starts `pumice apply` on a terminal. Gives the process, and a way to wait for its words."""
    opened = []

    def start(*arguments):
        opened.append(processes.Terminal("pumice", "apply", *arguments, cwd=tmp_path))
        return opened[-1].process, opened[-1].expect

    yield start
    for terminal in opened:
        terminal.close()


@pytest.mark.parametrize(
    ("source", "target", "options"),
    [
        ("in.png", "out.png", []),
        ("in.npy", "out.npy", ["--tile", "32,16"]),
        ("in.npy", "in.npy", ["--tile", "16", "--halo", "3"]),
    ],
)
def test_files_are_blurred(cli, tmp_path, image, source, target, options):
    done = cli("apply", "blur.wgsl", source, target, "--passes", 3, *options)
    assert done.stdout + done.stderr == ""
    assert_matches_model(pm.read_image(tmp_path / target), blurred(image, 3))


def test_values_pictures_and_samplers_are_bound(cli, tmp_path, image):
    (tmp_path / "mix.wgsl").write_text(
        storing(
            "min(textureLoad(src, p, 0), textureSampleLevel(other, taps, (vec2f(p) + shift) / vec2f(size), 0))",
            """@group(0) @binding(2) var other: texture_2d<f32>;
               @group(0) @binding(3) var taps: sampler;
               @group(0) @binding(4) var<uniform> shift: vec2f;""",
        )
    )
    options = ["--in", "other=in.png", "--sampler", "taps=nearest,repeat", "--set", "shift=9.3,0.3"]
    cli("apply", "mix.wgsl", "in.png", "out.tif", *options)
    assert_array_equal(
        pm.read_image(tmp_path / "out.tif"), np.minimum(image, np.roll(image, -9, 1))
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["in.png"], 2, "output file, or --show"),
        (["in.png", "old.png", "--passes", "0"], 2, "--passes"),
        (["in.png", "old.png", "--sampler", "s=cubic"], 2, "nearest, linear"),
        (["in.png", "old.psd"], 2, "'psd'"),
        (["in.png", "old.png", "--passes", "2=3"], 2, "the steps are 1 to 1"),
        (["in.png", "in.npy", "old.png"], 2, "several inputs only with --out-dir"),
        (["in.png", "--size", "5,5"], 2, "needs an output file"),
        (["in.png", "--out-dir", "."], 2, "is an input too"),
        (["in.png", "in.npy", "--out-dir", "new", "--to", "tif"], 2, "takes that of 'in.png'"),
        (["in.png", "old.png", "--tile", "4,0"], 2, "--tile"),
        (["in.png", "old.png", "--memory", "0"], 2, "--memory"),
        (["in.png", "old.png", "--format", "rgba8unrom"], 2, "Did you mean 'rgba8unorm'"),
        (["in.png", "old.png", "--set", "a=1", "--in", "a=in.png"], 2, "'a' twice"),
        (["absent.png", "old.png", "--set", "a=one"], 2, "'one'"),
        (["in.png", "old.png", "--define", "=1"], 2, "NAME=TEXT"),
        (["in.png", "nowhere/old.png"], 1, "nowhere"),
        (["blur.wgsl", "old.png"], 1, "Cannot read 'blur.wgsl'"),
        (["in.png", "old.png", "--max-bytes", "100"], 1, "70x50"),
        (["in.png", "old.npy", "--tile", "16", "--halo", "1"], 1, "at least 3"),
        pytest.param(
            ["in.png", "old.png", "--show"],
            1,
            "Cannot open a window",
            marks=pytest.mark.needs("display variables"),
        ),
    ],
)
@pytest.mark.usefixtures("image")
def test_a_failed_run_changes_no_file(cli, tmp_path, arguments, status, message):
    for name in ("old.png", "old.npy"):
        (tmp_path / name).write_bytes(b"precious")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    environment = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "XDG_RUNTIME_DIR": str(tmp_path)}
    assert message in cli("apply", "blur.wgsl", *arguments, status=status, env=environment).stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("options", [[], ["--tile", "16"]])
def test_long_work_shows_progress_and_stops_on_ctrl_c(rng, tmp_path, terminal, options):
    np.save(tmp_path / "in.npy", noise(rng, 512, 512))
    (tmp_path / "copy.wgsl").write_text(COPY)
    (tmp_path / "old.npy").write_bytes(b"precious")
    before = sorted(tmp_path.iterdir())
    program, expect = terminal("copy.wgsl", "in.npy", "old.npy", "--passes", "100000000", *options)
    assert "%" in expect(" left")
    processes.press_ctrl_c(program)
    assert program.wait(30) == processes.INTERRUPTED
    assert sorted(tmp_path.iterdir()) == before
    assert (tmp_path / "old.npy").read_bytes() == b"precious"


def test_watch_reruns_and_survives_a_compile_error(tmp_path, image, terminal):
    header = tmp_path / "order.glsl"
    header.write_text("#error not yet\n")
    (tmp_path / "swap.comp").write_text(
        glsl("imageStore(dst, p, imageLoad(src, p).ORDER);", '#include "order.glsl"\n')
    )
    _, expect = terminal("swap.comp", "in.png", "out.png", "--watch")
    assert "not yet" in expect("Waiting")
    header.write_text("#define ORDER bgra\n")
    expect("Waiting")
    assert_array_equal(pm.read_image(tmp_path / "out.png"), image[..., [2, 1, 0, 3]])
    header.write_text("#define ORDER oops\n")
    assert "swap.comp:" in expect("Waiting")
    assert_array_equal(pm.read_image(tmp_path / "out.png"), image[..., [2, 1, 0, 3]])
    header.write_text("#define ORDER abgr\n")
    expect("Waiting")
    assert_array_equal(pm.read_image(tmp_path / "out.png"), image[..., ::-1])


def test_watch_follows_imports(tmp_path, image, terminal):
    module = tmp_path / "filters" / "order.wesl"
    module.parent.mkdir()
    module.write_text("fn order(")
    (tmp_path / "swap.wesl").write_text(storing("filters::order::order(textureLoad(src, p, 0))"))
    _, expect = terminal("swap.wesl", "in.png", "out.png", "--watch", "-D", "swap")
    assert "order.wesl:1:" in expect("Waiting")
    for swizzle, channels in ("bgra", [2, 1, 0, 3]), ("gbra", [1, 2, 0, 3]):
        module.write_text(f"@if(swap) fn order(c: vec4f) -> vec4f {{ return c.{swizzle}; }}")
        expect("Waiting")
        assert_array_equal(pm.read_image(tmp_path / "out.png"), image[..., channels])


@pytest.mark.needs("fifo")
def test_an_array_goes_to_a_pipe(image, tmp_path):
    (tmp_path / "copy.wgsl").write_text(COPY)
    os.mkfifo(tmp_path / "out.npy")
    command = ["pumice", "apply", "copy.wgsl", "in.png", "out.npy"]
    with processes.start(*command, cwd=tmp_path) as process:
        written = (tmp_path / "out.npy").read_bytes()
    assert process.returncode == 0
    assert_array_equal(np.load(io.BytesIO(written)), image)


def test_a_profile_counts_the_passes(cli, image):
    options = ["--passes", "3", "--halo", "3", "--profile"]
    table = cli("apply", "blur.wgsl", "in.png", "out.png", *options).stderr
    (line,) = (line for line in table.splitlines() if "blur.wgsl:" in line)
    assert line.split()[3] == "3"
    assert "copy texture to buffer" in table


def test_one_page_is_chosen(cli, rng, tmp_path):
    (tmp_path / "copy.wgsl").write_text(COPY)
    pages = rng.integers(0, 256, (3, 20, 30, 4), np.uint8)
    pm.write_image(tmp_path / "in.tif", pages, pm.ImageMetadata(resolution=pm.Resolution(9, 9)))
    cli("apply", "copy.wgsl", "in.tif", "out.png", "--page", 2)
    result = pm.open_image(tmp_path / "out.png")
    assert_array_equal(result, pages[2])
    assert result.metadata.resolution.x == 9
    assert (
        "only TIFF" in cli("apply", "copy.wgsl", "out.png", "b.png", "--page", 0, status=1).stderr
    )


def test_channels_are_chosen_by_name(cli, rng, tmp_path):
    (tmp_path / "copy.wgsl").write_text(COPY)
    pixels = noise(rng, 20, 30, 6)
    names = pm.ImageMetadata(channel_names=["R", "G", "B", "N.x", "N.y", "N.z"])
    pm.write_image(tmp_path / "in.exr", pixels, names)
    cli("apply", "copy.wgsl", "in.exr", "out.npy", "--channels", "N.z,N.x,G")
    assert_array_equal(np.load(tmp_path / "out.npy")[..., :3], pixels[..., [5, 3, 1]])
