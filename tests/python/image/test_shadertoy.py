"""Shaders that are written for Shadertoy."""

import datetime
import pickle

import numpy as np
import pytest
from image_kernels import noise
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm


def toy(body, before="", size=(1, 1), **options):
    source = f"{before}\nvoid mainImage(out vec4 O, in vec2 U) {{ {body} }}"
    shader = pm.Shader(source)
    assert shader.interface.warnings == ""
    return pm.Player(shader, size, **options)


def rgb(player):
    return player.step().numpy()[..., :3].squeeze().tolist()


def test_the_origin_is_at_the_bottom_left_and_alpha_is_not_shown():
    player = toy("O = vec4(U, dFdy(U.y * 3.) + dFdx(gl_FragCoord.x), .25);", size=(6, 4))
    y, x = np.mgrid[3:-1:-1, :6] + 0.5
    assert_array_equal(player.step().numpy(), np.dstack(np.broadcast_arrays(x, y, 4, 1)))


def test_the_clock_and_the_sizes(rng):
    rows = """vec3[](iResolution, vec3(iTime, iTimeDelta, iFrame), iChannelResolution[1],
        iChannelResolution[2], vec3(iFrameRate, iSampleRate, iChannelTime[3]), iDate.xyz, iDate.www)"""
    bind = {"iChannel1": noise(rng, 3, 5)}
    player = toy(f"O.rgb = {rows}[int(U.x)];", size=(7, 1), fps=4, bind=bind)
    before = datetime.datetime.now()
    player.step()
    after = datetime.datetime.now()
    player.step()
    *fixed, (year, month, day), (seconds, _, _) = rgb(player)
    assert fixed == [[7, 1, 1], [0.5, 0.25, 2], [5, 3, 1], [7, 1, 1], [4, 44100, 0]]
    date = datetime.datetime(int(year), int(month) + 1, int(day))
    slack = datetime.timedelta(seconds=0.01)  # A float32 holds no more.
    assert before - slack <= date + datetime.timedelta(seconds=seconds - 0.5) <= after + slack


def test_the_signs_of_the_mouse():
    player = toy("O.rg = U.x < 1. ? iMouse.xy : iMouse.zw;", size=(20, 10))
    for mouse, expected in [
        (pm.Mouse(9, 9), [0, 0, 0, 0]),
        (pm.Mouse(3, 2, left=True), [3, 8, 3, 8]),
        (pm.Mouse(5, 6, left=True), [5, 4, 3, -8]),
        (pm.Mouse(7, 7), [5, 4, -3, -8]),
        (pm.Mouse(7, 7, click=(12, 1), release=(14, 2)), [14, 8, 12, 9]),
        (pm.Mouse(7, 7), [14, 8, -12, -9]),
    ]:
        player.set_mouse(mouse)
        assert player.step().numpy()[0, :2, :2].ravel().tolist() == expected


@pytest.mark.parametrize("kind", [np.asarray, pm.Texture, pm.Buffer])
def test_a_channel_is_upright_and_repeats(rng, kind):
    image = noise(rng, 4, 8, 3)
    given = kind(image)
    player = toy("O = texture(iChannel2, U / vec2(8, 4));", size=(16, 4), bind={"iChannel2": given})
    assert_allclose(rgb(player), np.tile(image, (1, 2, 1)) / 255, atol=2e-3)
    if kind is not np.asarray:
        given.write(255 - image)
        assert_allclose(rgb(player), np.tile(255 - image, (1, 2, 1)) / 255, atol=2e-3)


def test_a_channel_has_mip_levels_and_takes_a_sampler(rng):
    grey = noise(rng, 2, 2, 1)[..., 0]
    body = """O = vec4(textureLod(iChannel0, vec2(.25), 1.).g, texelFetch(iChannel0, ivec2(0), 0).b,
        textureLod(iChannel0, vec2(1.2, .9), 0.).r, 1);"""
    player = toy(body, bind={"iChannel0": grey})
    player.set(iChannel0=pm.Sampler("nearest", "clamp"))
    assert_allclose(np.array(rgb(player)) * 255, [grey.mean(), grey[1, 0], grey[0, 1]], atol=1)


def test_an_unbound_channel_is_the_last_frame_with_its_alpha():
    body = """vec4 below = texture(iChannel3, (U - vec2(0, 1)) / iResolution.xy);
        O = iFrame == 0 ? vec4(0, 0, 0, -1000. * U.y) : below.aaaa;"""
    player = toy(body, size=(1, 4))
    player.step()
    assert_allclose(np.array(rgb(player))[:, 0], [-2500, -1500, -500, -500], rtol=1e-5)


IDIOMS = {
    "zeros": (
        """float i, sum; S s; for (; i++ < 3.;) {
               for (float j; j++ < 2.;) sum++;
               highp float a[2], b = 1., c; float[2] d; S t; struct T { float x, y; }; T u;
               sum += a[1]++ + c++ + d[0]++ + t.v[1]++ + u.y++ + b;
               add(s.v);
           }
           O += vec4(sum, s.v[1], ++calls, 0);""",
        "struct S { float v[2]; }; float calls; void add(out float v[2]) { v[1] += 2.; }",
        [9, 2, 1],
    ),
    "names of later versions": (
        """float buffer = fma(1., 2., 3.), shared = noise2(vec2(4)), sampler = min3(1., 2., 3.);
           O = vec4(buffer, shared + frexp(1.), sampler + bitCount(7) + dFdxFine(1.), 1);""",
        """float fma(float a, float b, float c) { return a + b + c; }
           float noise2(vec2 p) { return p.x; } float frexp(float x) { return x; }
           float min3(float a, float b, float c) { return c; }
           float bitCount(int x) { return 1.; } float dFdxFine(float x) { return x; }""",
        [6, 5, 5],
    ),
    "precision and macros": (
        """mediump float big = 4097. + iTime; // Déjà vu
           switch (iFrame) { case 0: int n; n++; O = vec4(big, AA * n, T, 1); break; }""",
        """#version 300 es
           #ifdef GL_ES
           precision mediump float;
           #endif
           #if HW_PERFORMANCE == 0
           #define AA 1
           #else
           #define AA 2
           #endif
           #define iTime (iTime + 2.)
           #define T \\
               iTime""",
        [4099, 2, 2],
    ),
    "inputs of its own": (
        "float iMouse = 3.; O = vec4(iTime + speed, width, iMouse + tap(iChannel0).x, 1);",
        """uniform float iTime; uniform sampler2D iChannel0; uniform float speed = 1.5;
           float width = iResolution.x * 2.;
           vec4 tap(sampler2D from) { return texture(from, vec2(.5)); }""",
        [1.5, 2, 3],
    ),
}


@pytest.mark.parametrize("name", IDIOMS)
def test_the_habits_of_webgl(name):
    body, before, expected = IDIOMS[name]
    assert rgb(toy(body, before)) == expected


def test_mainimage_may_be_included_wrapped_and_pickled():
    source = """void inner(out vec4, vec2);
        void mainImage(out vec4 O, vec2 U) { inner(O, U); O *= 2.; }
        #define mainImage inner
        #include "image.glsl"
    """
    included = {"image.glsl": "void mainImage(out vec4 O, vec2 U) { O = iResolution.xyzz; }"}
    shader = pickle.loads(pickle.dumps(pm.Shader(source, includes=included)))
    assert rgb(pm.Player(shader, (1, 1))) == [2, 2, 2]
    assert rgb(pm.Player(pm.Shader(shader.spirv()), (1, 1))) == [2, 2, 2]


@pytest.mark.once
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("float a; O = vec4(iTime, oops, a, 1);", "toy:3:26: error: 'oops': undeclared"),
        ("O = shade(1, 2);", "toy:3:5: error: 'shade': no matching"),
        ("float a; float a;", "toy:3:.*'a': redefinition"),
        ("O = texture(iChannel0, U.xyy);", "toy:3:5:(?s:.*)samplerCube"),
        ("if (iTime > 1.) {", "toy:4:"),
        ('#include "missing.h"', "toy:3:.*missing.h"),
    ],
)
def test_errors_are_in_the_users_lines(line, message):
    source = (
        f"vec4 shade() {{ return vec4(iTime); }}\nvoid mainImage(out vec4 O, vec2 U) {{\n{line}\n}}"
    )
    with pytest.raises(pm.CompileError, match=f"^{message}") as caught:
        pm.Shader(source, name="toy")
    assert "pumice" not in str(caught.value)
