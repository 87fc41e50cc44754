"""Standard WGSL that is rewritten before naga reads it."""

import numpy as np
import pytest
from helpers import message
from numpy.testing import assert_array_equal
from simple_kernels import result, wgsl_kernel

import pumice as pm

pytestmark = pytest.mark.once

INPUT = "@group(0) @binding(1) var<storage> x: array<i32>;"


@pytest.fixture
def x(rng):
    return rng.integers(-1000, 1000, 8, np.int32)


def test_two_minus_signs(x):
    body = """
        var a = x[0];
        out[0] = a--x[1] * 2;
        out[1] = a---x[1];
        out[2] = --a * --(3);
        for (var i = 2; i > 0; i-- /* down */) { a--; }
        out[3] = array<i32, 3--1>(0, 0, 0, a)[1--2];"""
    expected = [x[0] + 2 * x[1], x[0] - x[1], 3 * x[0], x[0] - 2]
    assert_array_equal(result(wgsl_kernel(INPUT, body, element="i32"), 4, np.int32, x=x), expected)


def test_diagnostic_attributes_anywhere(x):
    source = f"""{INPUT}
        # fn f(start: i32) -> i32 # {{
            var n = start;
            # if n > 2000 # {{ n = 0; }} else if n < -2000 # {{ n = 0; }} else # {{ n += 1; }}
            # switch n # {{ case 5000: # {{ n = 0; }} default # {{ n *= 2; }} }}
            # for (var i = 0; i < 3; i++) # {{ # {{ n += i; }} }}
            # while n < -5000 # {{ n = 0; }}
            # loop # {{ n += 10; continuing # {{ break if true; }} }}
            return n;
        }}""".replace("#", "@diagnostic(off, derivative_uniformity)")
    kernel = wgsl_kernel(source, "out[id.x] = f(x[id.x]);", element="i32")
    assert_array_equal(result(kernel, 8, np.int32, 8, x=x), 2 * x + 15)


def test_hexadecimal_f16_literals(need, rng):
    need("shaderFloat16")
    values = rng.integers(0x400, 0x7C00, 20, np.uint16).view(np.float16).tolist()
    literals = [it.hex() for it in values] + ["0X.8P+2", "0xAp-1", "0x1p-24", "0x0p0", "0xf.p0"]
    body = "".join(f"out[{at}] = f32({it}h);" for at, it in enumerate(literals))
    kernel = wgsl_kernel("enable f16;", body, element="f32")
    assert result(kernel, len(literals), np.float32).tolist() == list(map(float.fromhex, literals))
    assert "representable" in message(pm.CompileError, pm.Shader, "enable f16; const a = 0x1p16h;")


SWIZZLES = """
struct Pixel { rgb: vec3i, bar: vec4i }
alias Row = array<Pixel, 2>;
var<private> calls: i32;
fn next() -> i32 { calls++; return calls; }
fn row() -> Row { return Row(); }"""


@pytest.mark.parametrize(
    ("statements", "model"),
    [
        ("v.wx = v.xw; v.gb *= 2;", lambda a, b, c, d: [d, 2 * b, 2 * c, a]),
        (
            "let p = &v; p.zy -= v.xx; (*p).wx = vec2(1, 2);",
            lambda a, b, c, d: [2, b - a, c - a, 1],
        ),
        ("(v.wzy).zx += vec2(1, 2); v.zx.y++;", lambda a, b, c, d: [a + 1, b + 1, c, d + 2]),
        ("v.wy[next()] = 7; v.zx[next()] = 9;", lambda a, b, c, d: [a, 7, c, d]),
        (
            "var r = row(); r[1].rgb = v.xyz; r[next()].rgb.br += v.ww; r[1].bar = v;"
            "v = vec4(r[1].rgb, calls);",
            lambda a, b, c, d: [a + d, b, c + d, 1],
        ),
        (
            "for (v.xy = vec2(0); v.x < 3; v.yx += vec2(10, 1)) { if v.x == 1 { continue; } v.z++; }",
            lambda a, b, c, d: [3, 30, c + 2, d],
        ),
        (
            "var m = mat2x3f(); m[1].zx = vec2(4, 6); v.xyz += vec3i(m[1]);",
            lambda a, b, c, d: [a + 6, b, c + 4, d],
        ),
    ],
)
def test_swizzle_assignment(statements, model, x):
    body = f"""var v = vec4(x[0], x[1], x[2], x[3]);
        {statements}
        for (var i = 0; i < 4; i++) {{ out[i] = v[i]; }}"""
    kernel = wgsl_kernel(f"requires swizzle_assignment; {INPUT} {SWIZZLES}", body, element="i32")
    assert_array_equal(result(kernel, 4, np.int32, x=x), model(*x[:4]))


def test_an_indexed_swizzle_does_not_call_the_shaders_own_min():
    source = """requires swizzle_assignment;
        fn min(a: u32, b: u32) -> u32 { return 0; }
        fn f(i: i32) { var v = vec3(0); v.zx[i] = 1; }"""
    assert "declares its own `min`" in message(pm.CompileError, pm.Shader, source)


@pytest.mark.parametrize(
    ("statement", "column", "words"),
    [("v.xzx = vec3(1);", 1, "twice"), ("v.xy = vec2(1--1, lost);", 19, "`lost`")],
)
def test_errors_in_rewritten_code_keep_their_place(statement, column, words):
    source = f"fn f() {{ var v = vec3(0); v.yx = v.xy;\n{statement} }}"
    first = message(pm.CompileError, pm.Shader, source).splitlines()[0]
    assert first.startswith(f"<wgsl>:2:{column}: ")
    assert words in first


@pytest.mark.parametrize(
    ("parameters", "prefix"),
    [
        (
            "@builtin(workgroup_index) group: u32, @builtin(global_invocation_id) id: vec3u,"
            "@builtin(global_invocation_index) i: u32, @builtin(local_invocation_index) width: u32",
            "",
        ),
        ("ids: Ids, @builtin(num_workgroups) count: vec3u", "ids."),
    ],
)
def test_linear_indexing(parameters, prefix):
    source = f"""requires linear_indexing;
        override width: u32;
        struct Ids {{
            @builtin(global_invocation_index) i: u32,
            @builtin(global_invocation_id) id: vec3u,
            @builtin(workgroup_index) group: u32,
        }}
        @group(0) @binding(0) var<storage, read_write> out: array<vec4u>;
        @compute @workgroup_size(width, 3, 2) fn main({parameters}) {{
            out[{prefix}i] = vec4({prefix}id, {prefix}group);
        }}"""
    out = np.zeros((4, 9, 20, 4), np.uint32)
    pm.Kernel(pm.Shader(source), constants={"width": 4}).run((20, 9, 4), out=out.reshape(-1, 4))
    z, y, x = np.indices(out.shape[:3])
    assert_array_equal(out, np.stack([x, y, z, x // 4 + 5 * (y // 3 + 3 * (z // 2))], -1))


def test_a_long_list_of_comparisons_is_no_template(x):
    tests = ", ".join(f"a < {at * 20 - 1000}" for at in range(100))
    body = f"let a = x[0]; var all = array({tests}); for (var i = 0; i < 100; i++) {{"
    body += "var v: vec2<u32>= vec2(0); v.yx = vec2(u32(all[i])); out[i] = v.x; }"
    assert_array_equal(
        result(wgsl_kernel(INPUT, body), 100, x=x), x[0] < np.arange(-1000, 1000, 20)
    )


def test_directives_that_change_nothing_are_taken():
    directives = "enable chromium_disable_uniformity_analysis; requires " + "a, b_c, " * 20 + "d;"
    assert result(wgsl_kernel(directives, "out[0] = 5;"), 1) == 5
    assert "`telepathy`" in message(pm.CompileError, pm.Shader, "enable telepathy;")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("short = long;", "differs from that of what it is assigned to"),
        ("long.xy = long;", "differs from that of what it is assigned to"),
        ("if short {}", "condition"),
    ],
)
def test_a_variable_of_a_wrong_type_is_reported_at_its_use(statement, expected):
    source = f"fn f() {{\nvar short: vec2f; var long: vec3f;\n{statement}\n}}"
    text = message(pm.CompileError, pm.Shader, source, language="wgsl")
    assert expected in text
    assert ":3:" in text


def test_a_missing_return_is_reported_in_words():
    text = message(pm.CompileError, pm.Shader, "fn f() -> u32 { loop { break; } }", language="wgsl")
    assert "can end without returning a value" in text
