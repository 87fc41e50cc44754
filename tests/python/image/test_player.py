"""`Player`, and `pumice play --out`. The window is tested in test_display.py."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from image_kernels import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageSequence
from systems import WINDOWS, file_name

import pumice as pm

PICTURE = "@group(0) @binding(0) var picture: texture_storage_2d<rgba32float, write>;"
MAIN = "@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u)"
FRAGMENT = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0)"

# Each paints (x + time, y + frame, width + 100 * height, mouse.x + 100 * mouse.y).
UNIFORMS = {
    "wgsl variables": f"""{PICTURE}
        @group(0) @binding(1) var<uniform> time: f32;
        @group(0) @binding(2) var<uniform> frame: u32;
        @group(0) @binding(3) var<uniform> resolution: vec2u;
        @group(0) @binding(4) var<storage> mouse: vec4i;
        {MAIN} {{
            textureStore(picture, id.xy, vec4f(f32(id.x) + time, f32(id.y + frame),
                f32(resolution.x + 100 * resolution.y), f32(mouse.x + 100 * mouse.y)));
        }}""",
    "wgsl nested struct": f"""
        struct Clock {{ frame: f32, time: f32 }}
        struct All {{ resolution: vec3f, clock: Clock, mouse: vec2f }}
        @group(0) @binding(0) var<uniform> u: All;
        {FRAGMENT} vec4f {{
            return vec4f(floor(at.xy) + vec2f(u.clock.time, u.clock.frame),
                dot(u.resolution.xy, vec2f(1, 100)), dot(u.mouse, vec2f(1, 100)));
        }}""",
    "glsl loose": """#version 330
        #pragma shader_stage(fragment)
        uniform float u_time; uniform int frame; uniform vec2 u_resolution, mouse;
        out vec4 color;
        void main() {
            color = vec4(floor(gl_FragCoord.xy) + vec2(u_time, frame),
                dot(u_resolution, vec2(1, 100)), dot(mouse, vec2(1, 100)));
        }""",
    "glsl push constants": """#version 450
        layout(local_size_x = 4, local_size_y = 4) in;
        layout(push_constant) uniform P { ivec4 resolution; vec3 mouse; float time; int frame; } p;
        layout(rgba32f) uniform writeonly image2D picture;
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            imageStore(picture, at, vec4(at + vec2(p.time, p.frame),
                p.resolution.x + 100 * p.resolution.y, p.mouse.x + 100 * p.mouse.y));
        }""",
    "slang": """
        cbuffer Clock { float time; uint frame; };
        RWTexture2D<float4> picture;
        [shader("compute")] [numthreads(8, 8, 1)]
        void main(uint2 id: SV_DispatchThreadID, uniform float2 resolution, uniform float2 mouse) {
            picture[id] = float4(float2(id) + float2(time, frame),
                dot(resolution, float2(1, 100)), dot(mouse, float2(1, 100)));
        }""",
}


def coordinates(width, height):
    y, x = np.mgrid[:height, :width]
    return x, y


@pytest.mark.parametrize("kind", UNIFORMS)
def test_uniforms_are_filled_wherever_they_are(kind):
    player = pm.Player(pm.Shader(UNIFORMS[kind]), (11, 7), fps=8)
    x, y = coordinates(11, 7)
    pictures = [player.step()]
    player.set_mouse(pm.Mouse(5, 90))
    pictures += [player.step(), player.step(2), player.step()]
    for frame, (picture, time) in enumerate(zip(pictures, [0, 0.125, 2.125, 2.25], strict=True)):
        expected = np.broadcast_arrays(x + time, y + frame, 711, 705 * (frame > 0))
        assert_array_equal(picture.numpy(), np.dstack(expected))
    assert (player.frame, player.time) == (4, 2.25)


def test_a_bound_value_replaces_a_uniform_and_leaves_its_neighbours():
    shader = pm.Shader(UNIFORMS["wgsl nested struct"])
    player = pm.Player(shader, (1, 1), {"u": {"clock": {"time": 9}}})
    player.step()
    assert player.step().numpy().ravel().tolist() == [9, 1, 101, 0]
    player.set({"u.clock.time": 4}, resolution=[2, 3, 0])
    assert player.step().numpy().ravel().tolist() == [4, 2, 302, 0]
    with pytest.raises(pm.BindingError, match="Did you mean"):
        player.set(resolutoin=[1, 1, 1])


SEED = "@group(0) @binding(1) var seed: texture_2d<f32>;"
LAST = "@group(0) @binding(2) var last: texture_2d<f32>;"
SHIFTED = "textureLoad(last, (p + vec2u(1, 2)) % vec2u(9, 5), 0) * 0.5 + textureLoad(seed, p, 0)"
FEEDBACK = {
    "compute": f"{PICTURE}{SEED}{LAST}{MAIN} {{ let p = id.xy; textureStore(picture, p, {SHIFTED}); }}",
    "fragment": f"{SEED}{LAST}{FRAGMENT} vec4f {{ let p = vec2u(at.xy); return {SHIFTED}; }}",
}


@pytest.mark.parametrize("stage", FEEDBACK)
def test_an_unbound_texture_is_the_last_frame_at_full_precision(rng, stage):
    seed = rng.normal(0, 1000, (5, 9, 4)).astype(np.float32)
    player = pm.Player(pm.Shader(FEEDBACK[stage]), (9, 5), {"seed": seed})
    for _ in range(2):
        expected = np.zeros_like(seed)
        for _ in range(4):
            expected = np.roll(expected, (-2, -1), (0, 1)) * 0.5 + seed
            assert_array_equal(player.step().numpy(), expected)
        player.restart()


def test_integer_frames_are_fed_back():
    shader = pm.Shader(f"""@group(0) @binding(0) var last: texture_2d<u32>;
        {FRAGMENT} u32 {{ return textureLoad(last, vec2u(at.xy), 0).r * 70001 + u32(at.x); }}""")
    player = pm.Player(shader, (3, 1))
    player.step()
    assert player.step().numpy().ravel().tolist() == [0, 70002, 140004]


STATEFUL = """
    struct Totals { step: f32, sums: array<f32> }
    @group(0) @binding(0) var picture: texture_storage_2d<rgba32float, write>;
    @group(0) @binding(1) var<storage, read_write> totals: Totals;
    @group(0) @binding(2) var counts: texture_storage_2d<r32float, read_write>;
    @group(0) @binding(3) var<uniform> frame: f32;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
        let i = id.y * textureDimensions(picture).x + id.x;
        totals.sums[i] += totals.step + f32(i);
        let count = textureLoad(counts, id.xy) + 1;
        textureStore(counts, id.xy, count);
        textureStore(picture, id.xy, vec4f(totals.sums[i], count.r, f32(arrayLength(&totals.sums)), frame));
    }"""


def last_pixel(picture):
    return picture.numpy()[-1, -1].tolist()


def test_what_the_shader_writes_lasts_until_a_restart():
    player = pm.Player(pm.Shader(STATEFUL), (3, 2))
    assert [last_pixel(player.step()) for _ in range(2)] == [[5, 1, 6, 0], [10, 2, 6, 1]]
    player.set({"totals.step": 100})
    assert last_pixel(player.step()) == [115, 3, 6, 2]
    player.restart()
    assert last_pixel(player.step()) == [105, 1, 6, 0]
    player.resize((4, 2))
    assert last_pixel(player.step()) == [107, 1, 8, 0]


def test_host_data_is_an_initial_value_and_a_buffer_is_the_callers():
    shader = pm.Shader(STATEFUL)
    sums, counts = np.arange(10.0), np.full((2, 3), 7, np.float32)
    bind = {"totals.step": 1, "totals": {"step": 50, "sums": sums}, "counts": counts}
    player = pm.Player(shader, (3, 2), bind)
    sums[:] = -1
    for _ in range(2):
        assert [last_pixel(player.step()) for _ in range(2)] == [[11, 8, 10, 0], [17, 9, 10, 1]]
        player.restart()
    totals = shader.buffer("totals", count=6)
    player.set(totals=totals)
    player.step()
    player.restart()
    player.step()
    assert totals["sums"].numpy().tolist() == [0, 2, 4, 6, 8, 10]


def test_a_picture_that_is_read_is_painted_over_and_one_that_is_not_is_cleared():
    source = """@group(0) @binding(0) var picture: texture_storage_2d<r32float, read_write>;
        @group(0) @binding(1) var<uniform> frame: u32;
        MAIN { if id.x == frame { textureStore(picture, id.xy, OLD + vec4f(f32(frame) + 1)); } }"""
    for old, expected in ("textureLoad(picture, id.xy)", [1, 2, 3]), ("0", [0, 0, 3]):
        player = pm.Player(pm.Shader(source.replace("MAIN", MAIN).replace("OLD", old)), (3, 1))
        assert [player.step() for _ in range(3)][-1].numpy().ravel().tolist() == expected


def test_a_reload_keeps_what_state_it_can_and_a_bad_one_changes_nothing():
    player = pm.Player(pm.Shader(STATEFUL), (3, 2))
    player.step()
    assert last_pixel(player.reload(pm.Shader(STATEFUL.replace("+ 1;", "+ 10;")))) == [10, 11, 6, 1]
    with pytest.raises(pm.BindingError, match="'speed'"):
        player.reload(pm.Shader(STATEFUL.replace("frame", "speed")))
    assert last_pixel(player.step()) == [15, 21, 6, 2]
    wider = STATEFUL.replace("step: f32,", "step: f32, more: u32,")
    assert last_pixel(player.reload(pm.Shader(wider))) == [5, 1, 6, 0]
    player.step()
    assert last_pixel(player.reload(pm.Shader(UNIFORMS["wgsl variables"])))[1] == 1 + 1
    player.resize((5, 2))
    assert last_pixel(player.step())[1:3] == [1 + 2, 205]


def test_y_up_turns_pictures_and_the_mouse_over(rng):
    image = rng.random((7, 11, 4), np.float32)
    player = pm.Player(pm.Shader(FEEDBACK["compute"]), (9, 5), {"seed": image}, y_up=True)
    assert_array_equal(player.step().numpy(), image[2:, :9])
    player = pm.Player(pm.Shader(UNIFORMS["glsl loose"]), (11, 7), y_up=True)
    player.set_mouse(pm.Mouse(4, 2))
    assert player.step().numpy()[0, 3].tolist() == [3, 6, 711, 504]


def test_misuse_is_explained():
    two = pm.Shader(f"""{PICTURE}
        @group(0) @binding(1) var other: texture_storage_2d<r32float, write>;
        {MAIN} {{ textureStore(picture, id.xy, vec4f(1)); textureStore(other, id.xy, vec4f(2)); }}
        {FRAGMENT.replace("main", "paint")} f32 {{ return 3; }}""")
    assert pm.Player(two, (1, 1), entry="main", target="other").step().numpy().item() == 2
    assert pm.Player(two, (1, 1), entry="paint").step().numpy().item() == 3
    for options, message in [
        ({}, "several entry points.*main, paint"),
        ({"entry": "main"}, "several textures.*picture, other"),
        ({"entry": "main", "target": "nothing"}, "named 'nothing'"),
        ({"entry": "paint", "checked": True}, "only for compute"),
        ({"size": (4, 0)}, "a side is 1 to"),
        ({"size": 4}, "a width and a height"),
        ({"fps": float("nan")}, "fps is from"),
    ]:
        with pytest.raises(pm.Error, match=message):
            pm.Player(two, **options)
    with pytest.raises(pm.BindingError, match="no unbound 2D storage texture"):
        pm.Player(pm.Shader(f"{MAIN} {{}}"))
    with pytest.raises(pm.BindingError, match="seconds is -1"):
        pm.Player(two, entry="paint").step(-1)


# Files

STRIPES = f"""@group(0) @binding(0) var<uniform> time: f32;
    {FRAGMENT} vec4f {{ return vec4f(floor(at.xy) * 20 / 255, time * 50 / 255, 1); }}"""


def stripes(frames, fps):
    x, y = coordinates(7, 5)
    return [np.dstack(np.broadcast_arrays(x * 20, y * 20, n / fps * 50, 255)) for n in frames]


@pytest.mark.parametrize("name", ["a.gif", "a.png", "é.WEBP"])
def test_an_animation_has_each_frame_at_its_time(tmp_path, name):
    pm.Player(pm.Shader(STRIPES), (7, 5), fps=25).save(tmp_path / name, 4)
    frames = [
        (np.asarray(frame.convert("RGBA")), frame.info["duration"])
        for frame in ImageSequence.Iterator(Image.open(tmp_path / name))
    ]
    assert_array_equal([pixels for pixels, _ in frames], stripes(range(4), 25))
    assert [duration for _, duration in frames] == [40] * 4


@pytest.mark.parametrize("fps", [60, 100])
def test_a_gif_that_cannot_keep_up_says_so(tmp_path, capfd, fps):
    pm.Player(pm.Shader(STRIPES), (7, 5), fps=fps).save(tmp_path / "a.gif", 2)
    assert "at most 50 frames a second" in capfd.readouterr().err
    frames = ImageSequence.Iterator(Image.open(tmp_path / "a.gif"))
    assert [frame.info["duration"] for frame in frames] == [20, 20]


def test_data_files_keep_the_numbers(tmp_path):
    pm.Player(pm.Shader(STRIPES), (7, 5), fps=0.07).save(tmp_path / "a.npy", 3)
    assert_allclose(np.load(tmp_path / "a.npy") * 255, stripes(range(3), 0.07), rtol=1e-6)


@pytest.mark.once
def test_the_command_needs_no_display_for_a_file(rng, cli, tmp_path):
    seed = noise(rng, 5, 9) // 2
    pm.write_image(tmp_path / "seed.png", seed)
    (tmp_path / "a.wgsl").write_text(FEEDBACK["fragment"].replace("0.5", "1"))
    command = ["play", "a.wgsl", "--size", "9,5", "--in", "seed=seed.png"]
    cli(*command, "--skip", 1, "--out", "a.png", env={"DISPLAY": ""})
    assert_array_equal(Image.open(tmp_path / "a.png"), np.roll(seed, (-2, -1), (0, 1)) + seed)
    assert "--out" in cli(*command, "--frames", 2, status=2).stderr
    assert ".mp4" in cli(*command, "--out", "a.xyz", status=1).stderr


FFMPEG = f"""#!{sys.executable} -S
import json, os, sys
if os.environ.get("FAULT") == "early":
    sys.exit("No such encoder")
with open(sys.argv[-1], "w") as file:
    json.dump([sys.argv[1:], sys.stdin.buffer.read().hex()], file)
sys.exit("The disk is full" if os.environ.get("FAULT") else 0)
"""


def as_windows_program(script):
    """Wraps a script in an .exe file, as pip does."""
    scripts = pytest.importorskip("pip._vendor.distlib.scripts")
    script.write_text(script.read_text().replace(sys.executable, "python"))  # It fills this in.
    maker = scripts.ScriptMaker(script.parent, script.parent)
    maker.force = True
    (program,) = maker.make(script.name)
    return Path(program)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Makes the only ffmpeg a script that saves its arguments and its input."""
    script = tmp_path / "bin" / "ffmpeg"
    script.parent.mkdir()
    script.write_text(FFMPEG)
    script.chmod(0o755)
    if WINDOWS:
        script = as_windows_program(script)
    monkeypatch.setenv("PATH", str(script.parent))
    monkeypatch.chdir(tmp_path)
    return script


@pytest.mark.once
@pytest.mark.parametrize("name", ["-y.mp4", file_name("pipe:a b;$c&%d%.MKV")])
def test_a_video_is_piped_to_ffmpeg(stand_in, tmp_path, name):
    pm.Player(pm.Shader(STRIPES), (7, 5), fps=12.5).save(name, 3)
    arguments, sent = json.loads((tmp_path / name).read_text())
    assert "-pix_fmt rgba -s 7x5 -framerate 12.5 -i -" in " ".join(arguments)
    assert os.path.isabs(arguments[-1])
    assert bytes.fromhex(sent) == np.uint8(stripes(range(3), 12.5)).tobytes()


@pytest.mark.once
def test_a_failed_video_says_why_and_leaves_the_old_file(stand_in, tmp_path, monkeypatch):
    (tmp_path / "a.mp4").write_text("old")
    player = pm.Player(pm.Shader(STRIPES), (300, 300))
    for fault, message in ("early", "No such encoder"), ("late", "The disk is full"):
        monkeypatch.setenv("FAULT", fault)
        with pytest.raises(
            pm.Error, match=f"'a.mp4': ffmpeg failed with exit status 1:\n{message}"
        ):
            player.save("a.mp4", 3)
    stand_in.unlink()
    with pytest.raises(pm.Error, match="needs ffmpeg"):
        player.save("a.mp4", 3)
    assert sorted(os.listdir(tmp_path)) == ["a.mp4", "bin"]
    assert (tmp_path / "a.mp4").read_text() == "old"
