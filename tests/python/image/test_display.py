"""`draw`, and windows, which are checked by screenshots."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from desktops import open_desktop
from image_kernels import COPY, assert_near, noise, storing
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from systems import WINDOWS

import pumice as pm

SHOW = """
struct Corner { @builtin(position) position: vec4f, @location(0) uv: vec2f }
@group(0) @binding(0) var<uniform> scale: vec2f;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var taps: sampler;
@vertex fn corners(@builtin(vertex_index) i: u32) -> Corner {
    let uv = vec2f((vec2u(0x32u, 0x2cu) >> vec2u(i)) & vec2u(1u));
    return Corner(vec4f((uv * vec2f(2, -2) + vec2f(-1, 1)) * scale, 0, 1), uv);
}
@fragment fn paint(corner: Corner) -> @location(0) vec4f { return textureSample(picture, taps, corner.uv); }
"""


def test_draw_copies_a_picture(rng):
    image = noise(rng, 8, 12)
    target = pm.Texture(size=(12, 8))
    pm.draw(pm.Shader(SHOW), target, bind={"picture": image, "scale": [1, 1]})
    assert_near(target.numpy(), image)
    pm.draw(
        pm.Shader(SHOW),
        target,
        bind={"picture": image, "scale": [1, -1], "taps": pm.Sampler("nearest")},
    )
    assert_array_equal(target.numpy(), image[::-1])


@pytest.mark.parametrize("clear", [True, False])
def test_draw_clears_unless_told_not_to(rng, clear):
    image, before = noise(rng, 4, 4), noise(rng, 8, 8)
    target = pm.Texture(before)
    pm.draw(pm.Shader(SHOW), target, bind={"picture": image, "scale": [0.5, 0.5]}, clear=clear)
    expected = before * (not clear)
    expected[2:6, 2:6] = image
    assert_near(target.numpy(), expected)


def test_a_fragment_shader_alone_covers_the_target():
    shader = pm.Shader(
        "@fragment fn f(@location(0) uv: vec2f) -> @location(0) vec4f { return uv.xyxy; }"
    )
    target = pm.Texture(size=(4, 4), format="rg32float", layers=2, mips=2)
    pm.draw(shader, target.layer(1).mip(1))
    assert target.mip(1).numpy()[1].tolist() == [
        [[0.25, 0.25], [0.75, 0.25]],
        [[0.25, 0.75], [0.75, 0.75]],
    ]
    assert not target.mip(1).numpy()[0].any()


@pytest.mark.parametrize(("language", "row"), [("glsl", 1), ("slang", 0)])
def test_clip_space_is_that_of_the_language(language, row):
    """The triangle covers the half where y is positive."""
    target = pm.Texture(size=(1, 2), format="r32float")
    if language == "glsl":
        vertex = pm.Shader("""#version 450
        #pragma shader_stage(vertex)
        layout(binding = 0) uniform Size { float far; };
        void main() { gl_Position = vec4((gl_VertexIndex - 1) * far, gl_VertexIndex % 2 * far, 0, 1); }""")
        fragment = pm.Shader("""#version 450
        #pragma shader_stage(fragment)
        layout(binding = 0) uniform Paint { float shade; };
        layout(location = 0) out float color;
        void main() { color = shade; }""")
    else:
        vertex = None
        fragment = pm.Shader("""uniform float far; uniform float shade;
        [shader("vertex")] float4 v(uint i : SV_VertexID) : SV_Position { return float4((i - 1.0) * far, i % 2 * far, 0, 1); }
        [shader("fragment")] float f() : SV_Target { return shade; }""")
    pm.draw(fragment, target, 3, {"far": 4, "shade": 7}, vertex_shader=vertex)
    assert target.numpy().ravel().tolist() == [7 * (index == row) for index in range(2)]


def test_one_shader_draws_with_each_constant_entry_and_target(rng):
    shader = pm.Shader("""
    override gain: f32 = 1;
    @group(0) @binding(0) var<uniform> lift: f32;
    @fragment fn across(@location(0) uv: vec2f) -> @location(0) f32 { return uv.x * gain + lift; }
    @fragment fn down(@location(0) uv: vec2f) -> @location(0) f32 { return uv.y * gain + lift; }""")
    cases = itertools.product(["across", "down"], [2, 2.5], [4, 6], ["r32float", "r16float"])
    drawn = []
    for entry, gain, side, name in 2 * list(cases):
        target, lift = pm.Texture(size=(side, side), format=name), rng.random()
        pm.draw(shader, target, bind={"lift": lift}, fragment_entry=entry, constants={"gain": gain})
        ramp = np.tile((np.arange(side) + 0.5) / side * gain + lift, (side, 1))
        drawn.append((target, ramp if entry == "across" else ramp.T))
    for target, expected in drawn:
        assert_allclose(target.numpy()[..., 0], expected, atol=3e-3)


def test_a_recorded_draw_outlives_the_pipelines_that_are_kept(rng):
    picture, target = pm.Texture(size=(12, 8)), pm.Texture(size=(12, 8))
    shader = pm.Shader(SHOW)
    with pm.record() as graph:
        pm.draw(shader, target, bind={"picture": picture, "scale": [1, 1]})
    for width in range(1, 70):
        pm.draw(shader, pm.Texture(size=(width, 1)), 0, {"picture": picture, "scale": [1, 1]})
    image = noise(rng, 8, 12)
    picture.write(image)
    graph.replay()
    assert_near(target.numpy(), image)


def test_each_fragment_gets_the_length_of_its_own_buffer(need, rng):
    need("shaderStorageBufferArrayNonUniformIndexing")
    shader = pm.Shader("""
        StructuredBuffer<uint> rows[3];
        [shader("fragment")] uint paint(float4 at: SV_Position): SV_Target {
            return rows[NonUniformResourceIndex(uint(at.x) % 3)].getCount();
        }""")
    counts = rng.permutation(100)[:3] + 1
    target = pm.Texture(size=(9, 2), format="r32uint")
    pm.draw(shader, target, bind={"rows": [pm.Buffer.zeros(int(it), "u4") for it in counts]})
    assert_array_equal(target.numpy().reshape(2, 9), np.tile(counts, (2, 3)))


def draw_with_blocks(in_vertex, in_fragment, **bind):
    """The pixel holds the vertex stage's `u.a` and the fragment stage's `u.b`."""
    vertex = pm.Shader(f"""#version 450
        #pragma shader_stage(vertex)
        {in_vertex}
        layout(location = 0) out float a;
        void main() {{
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1);
            a = u.a;
        }}""")
    fragment = pm.Shader(f"""#version 450
        #pragma shader_stage(fragment)
        {in_fragment}
        layout(location = 0) in float a;
        layout(location = 0) out vec2 color;
        void main() {{ color = vec2(a, {"u.b" if "b;" in in_fragment else 0}); }}""")
    target = pm.Texture(size=(1, 1), format="rg32float")
    pm.draw(fragment, target, 3, bind, vertex_shader=vertex)
    return target.numpy().ravel()


@pytest.mark.parametrize("layout", ["push_constant", "binding = 0"])
def test_stages_share_a_block_whose_members_agree(rng, layout):
    def block(members):
        return f"layout({layout}) uniform Block {{ {members} }} u;"

    a, b = rng.random(2, np.float32)
    whole = block("float a; float b;")
    for first, second in (block("float a;"), whole), (whole, block("layout(offset = 4) float b;")):
        assert_allclose(draw_with_blocks(first, second, a=a, b=b), [a, b], rtol=1e-6)
    renamed = whole.replace(" u;", " w;\n#define u w") if layout == "push_constant" else whole
    assert_allclose(draw_with_blocks(renamed, whole, a=a, b=b), [a, b], rtol=1e-6)
    larger = block("float a; float c;")
    assert_allclose(draw_with_blocks(block("float a;"), larger, a=a, c=b), [a, 0], rtol=1e-6)
    unused = block("int other; float a;")
    assert_allclose(draw_with_blocks(whole, unused, a=a, b=b), [a, 0], rtol=1e-6)
    with pytest.raises(pm.BindingError, match="declare 'u' differently"):
        draw_with_blocks(whole, block("float b; float a;"), a=a, b=b)


def test_stages_cannot_each_have_their_own_push_constants():
    with pytest.raises(pm.BindingError, match="different push constants"):
        draw_with_blocks(
            "layout(push_constant) uniform First { float a; } u;",
            "layout(push_constant) uniform Second { layout(offset = 16) float b; } u;",
            a=1,
            b=2,
        )


def test_draw_explains_misuse():
    target = pm.Texture(size=(2, 2))
    with pytest.raises(pm.BindingError, match="also bound"):
        pm.draw(pm.Shader(SHOW), target, bind={"picture": target, "scale": [1, 1]})
    with pytest.raises(pm.BindingError, match="picture"):
        pm.draw(pm.Shader(SHOW), target, bind={"scale": [1, 1]})
    with pytest.raises(pm.BindingError, match="fragment"):
        pm.draw(pm.Shader(COPY), target)
    with pytest.raises(pm.BindingError, match="3D"):
        pm.draw(pm.Shader(SHOW), pm.Texture(size=(2, 2, 2)))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            SHOW.replace("@builtin(vertex_index)", "@location(2)"),
            "location 2, but there is no vertex buffer",
        ),
        (
            "@fragment fn f(@location(1) c: vec4f) -> @location(0) vec4f { return c; }",
            "location 1, but the vertex stage gives nothing",
        ),
        (
            "@fragment fn f(@location(0) c: vec4f) -> @location(0) vec4f { return c; }",
            "reads 4 of .* gives 2 of",
        ),
        ("@fragment fn f() -> @location(1) vec4f { return vec4f(1); }", "writes location 1"),
        (
            "@fragment fn f() -> @location(0) vec4u { return vec4u(1); }",
            "is rgba8unorm.*such as rgba8uint",
        ),
    ],
    ids=["vertex input", "missing", "too few", "location", "type"],
)
def test_draw_makes_up_no_values(source, message):
    with pytest.raises(pm.BindingError, match=message):
        pm.draw(pm.Shader(source), pm.Texture(size=(2, 2)))


def test_stages_meet_through_blocks_and_may_declare_inputs_they_never_read():
    vertex = pm.Shader("""#version 450
    #pragma shader_stage(vertex)
    layout(location = 1) out Both { mat2 turn; float shades[2]; };
    void main() {
        turn = mat2(1, 2, 3, 4); shades = float[](5, 6);
        gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);
    }""")
    fragment = pm.Shader("""#version 450
    #pragma shader_stage(fragment)
    layout(location = 1) in Both { mat2 turn; float shades[2]; };
    layout(location = 7) in vec4 unused;
    layout(location = 0) out ivec4 color;
    void main() { color = ivec4(round(vec4(turn[1], -shades[1], 0))); }""")
    target = pm.Texture(size=(1, 1), format="rgba8sint")
    pm.draw(fragment, target, 3, vertex_shader=vertex)
    assert target.numpy().ravel().tolist() == [3, 4, -6, 0]


@pytest.mark.once
@pytest.mark.needs("display variables")
def test_no_display_is_an_error(python, tmp_path):
    code = "import pumice as pm; pm.Texture(size=(2, 2)).show()"
    environment = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "XDG_RUNTIME_DIR": str(tmp_path)}
    assert "Error: Cannot open a window" in python(code, status=1, env=environment).stderr


@pytest.fixture(scope="module")
def shared_desktop():
    with open_desktop() as desktop:
        yield desktop


@pytest.fixture
def desktop(shared_desktop, tmp_path, monkeypatch):
    """A program that it launches runs in `tmp_path`, for the length of the test."""
    monkeypatch.chdir(tmp_path)
    yield shared_desktop
    shared_desktop.end_program()


@pytest.mark.once
def test_a_texture_is_shown_enlarged_over_a_checkerboard(rng, tmp_path, desktop):
    image = noise(rng, 40, 64)
    pm.write_image(tmp_path / "in.png", image)
    desktop.launch(sys.executable, "-c", "import pumice as pm; pm.Texture.load('in.png').show()")
    large = image.repeat(4, 0).repeat(4, 1).astype(float)
    y, x = np.mgrid[:160, :256]
    checker = np.where((x ^ y) & 8, 0.6, 0.8)[..., None] * 255
    desktop.wait_for(checker + (large[..., :3] - checker) * large[..., 3:] / 255)


@pytest.mark.once
def test_a_buffer_is_shown(rng, tmp_path, desktop):
    image = noise(rng, 40, 64, 3)
    np.save(tmp_path / "in.npy", np.float32(image / 255))
    code = """if True:
        import numpy as np, pumice as pm
        window = pm.Window()
        window.show(pm.Buffer(np.load("in.npy")))
        assert pm.Device().stats().bytes_downloaded == 0
        window.wait()"""
    desktop.launch(sys.executable, "-c", code)
    desktop.wait_for(image.repeat(4, 0).repeat(4, 1))


@pytest.mark.once
def test_the_command_shows_each_saved_version(rng, tmp_path, desktop):
    image = noise(rng, 360, 720, 3)
    pm.write_image(tmp_path / "in.png", image)
    (tmp_path / "filter.wgsl").write_text(COPY)
    desktop.launch("pumice", "apply", "filter.wgsl", "in.png", "--show", "--watch")
    if WINDOWS:  # The virtual display is so small that the window opens at this size.
        desktop.resize("", 360, 180)
    halved = image.reshape(180, 2, 360, 2, 3).mean((1, 3))
    desktop.wait_for(halved)
    (tmp_path / "filter.wgsl").write_text(storing("textureLoad(src, p, 0).bgra"))
    desktop.wait_for(halved[..., ::-1])


@pytest.mark.once
def test_a_program_gets_the_mouse_and_the_keys(rng, tmp_path, desktop):
    image = noise(rng, 40, 64, 3)
    np.save(tmp_path / "in.npy", image)
    code = """if True:
        import sys, numpy as np, pumice as pm
        window = pm.Window()
        window.show(np.load("in.npy"))
        for line in sys.stdin:
            window.size  # Its reply follows the events that the server already has.
            print(window.poll(), window.mouse, window.held_keys, window.pressed_keys, flush=True)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    program = desktop.launch(sys.executable, "-c", code, **pipes)
    desktop.wait_for(image.repeat(4, 0).repeat(4, 1))

    def after(words):
        desktop.act(words)
        print(file=program.stdin, flush=True)
        return program.stdout.readline().strip()

    seen = after(
        "mousemove 8 20 mousedown 1 mousemove 12 20 mouseup 1 mousemove 102 40 "
        "mousedown 3 click 4 keydown a key Left 7"
    )
    mouse = pm.Mouse(25.5, 10, right=True, wheel=1, click=(2, 5), release=(3, 5))
    assert seen == f"True {mouse} ['a'] ['a', 'left', '7']"
    # In a window of 256 by 200, the picture starts 20 pixels from the top.
    desktop.act("mouseup 3 keyup a")
    desktop.resize("pumice", 256, 200)
    seen = after("mousemove 100 60")
    assert seen == f"True {pm.Mouse(25, 10)} [] []"
    assert after("key Escape").startswith("False")


TOY = """void mainImage(out vec4 O, vec2 U) {
    O = vec4(U.y / 255., iMouse.x / 255., float(U.x < iResolution.x / 2.), 0);
}"""


def toy_picture(width, height, mouse):
    y, x = np.mgrid[height - 1 : -1 : -1, :width] + 0.5
    return np.dstack(np.broadcast_arrays(y, mouse, 255 * (x < width / 2)))


@pytest.mark.once
def test_playing_follows_the_mouse_the_keys_the_window_and_the_file(tmp_path, desktop):
    shader = tmp_path / "toy.glsl"
    shader.write_text(TOY)
    (tmp_path / "toy-001.png").write_text("mine")
    program = desktop.launch(
        "pumice", "play", "toy.glsl", "--fps", "20", stderr=subprocess.PIPE, text=True
    )

    def expect(words):
        while words not in (line := program.stderr.readline()):
            assert line, "the program has ended"
            assert "validation" not in line

    desktop.resize("toy.glsl", 200, 100)
    desktop.wait_for(toy_picture(200, 100, 0))
    desktop.act("mousemove 70 30 click 1")
    desktop.wait_for(toy_picture(200, 100, 70))
    shader.write_text(TOY.replace("iMouse", "oops"))
    expect("toy.glsl:2:26: error: 'oops'")
    desktop.act("mousemove 90 30 click 1")
    desktop.wait_for(toy_picture(200, 100, 90))
    shader.write_text(TOY.replace("iMouse.x", "float(iFrame * 10)"))
    expect("Reloaded")
    desktop.act("key space r Right Right s")
    expect("Saved toy-002.png")
    desktop.wait_for(toy_picture(200, 100, 20))
    assert_allclose(
        Image.open(tmp_path / "toy-002.png").convert("RGB"), toy_picture(200, 100, 20), atol=1
    )
    assert (tmp_path / "toy-001.png").read_text() == "mine"
    desktop.act("key space")
    desktop.wait_for(toy_picture(200, 100, 255))
    desktop.act("key q")
    assert program.wait(60) == 0


@pytest.mark.once
def test_a_second_thread_cannot_use_a_window(desktop, python):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import pumice as pm
        window = pm.Window()
        with ThreadPoolExecutor(1) as pool:
            for use in (pm.Window, window.poll, window.close):
                print(pool.submit(use).exception())
        assert window.poll()
    """
    output = python(code, env=desktop.variables).stdout
    assert output.count("the thread that made the first one") == 3


def test_a_level_is_drawn_from_another_but_not_from_itself(rng):
    image = noise(rng, 1, 1).repeat(4, 0).repeat(4, 1)
    texture, shader = pm.Texture(image, mips=2), pm.Shader(SHOW)
    for picture in (texture, texture.mip(1)):
        with pytest.raises(pm.BindingError, match="also bound to 'picture'"):
            pm.draw(shader, texture.mip(1), bind={"picture": picture, "scale": [1, 1]})
    pm.draw(shader, texture.mip(1), bind={"picture": texture.mip(0), "scale": [1, 1]})
    assert_near(texture.mip(1).numpy(), image[:2, :2])
