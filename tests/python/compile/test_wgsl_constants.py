"""WGSL's constant expressions and abstract numbers, and the values that are not constants."""

import numpy as np
import pytest
from helpers import message
from simple_kernels import result, wgsl_kernel

import pumice as pm

# These test the front end, which does not depend on how data reaches the device.
pytestmark = pytest.mark.once


def spelled(value, suffix=""):
    """A number, a vector, or a matrix whose rows in NumPy are its columns in WGSL."""
    value = np.asarray(value)
    items = ", ".join(f"{it!r}{suffix}" for it in value.ravel().tolist())
    shape = "x".join(map(str, value.shape))
    return ["", "vec", "mat"][value.ndim] + f"{shape}({items})"


def values_of(expressions, dtype):
    """The components of each expression as a `const`. Each comes with the shape of its value."""
    declarations = "enable f16;"
    element = {"f4": "f32", "i4": "i32", "u4": "u32"}[dtype]
    parts = []
    for at, (expression, shape) in enumerate(expressions):
        declarations += f"\nconst k{at} = {expression};"
        parts += [f"k{at}" + "".join(f"[{i}]" for i in it) for it in np.ndindex(shape)]
    body = "".join(f"out[{at}] = {element}({it});" for at, it in enumerate(parts))
    return result(wgsl_kernel(declarations, body, element=element), len(parts), dtype)


def check(cases, dtype, **tolerances):
    found = values_of([(text, np.shape(value)) for text, value in cases.items()], dtype)
    for text, value in cases.items():
        own, found = np.split(found, [np.size(value)])
        if tolerances:
            np.testing.assert_allclose(own, np.ravel(value), err_msg=text, **tolerances)
        else:
            np.testing.assert_array_equal(own, np.ravel(value), err_msg=text)


def refusal(declarations, body=""):
    return message(pm.CompileError, wgsl_kernel, declarations, body)


@pytest.mark.parametrize("suffix", ["", "f"])
def test_float_functions_in_constants(suffix, rng):
    a, b, c = rng.uniform(0.1, 0.9, (3, 3))
    m, wide = rng.uniform(-1, 1, (4, 4)), rng.uniform(-1, 1, (3, 2))
    x, y, z, t = (spelled(it, suffix) for it in (a, b, c, 0.3))
    step = np.clip((c - a) / (b + 1 - a), 0, 1)
    k = 1 - 0.09 * (1 - (a @ b) ** 2)
    cases = {
        f"mix({x}, {y}, {z})": a + (b - a) * c,
        f"mix({x}, {y}, {t})": a + (b - a) * 0.3,
        f"smoothstep({x}, {y} + 1, {z})": step * step * (3 - 2 * step),
        f"ldexp({x}, vec3(-3, 0, 9))": np.ldexp(a, [-3, 0, 9]),
        f"frexp({x} * 50).fract": np.frexp(a * 50)[0],
        f"frexp({x} * 50).exp": np.frexp(a * 50)[1],
        f"modf({x} * -50).fract": np.modf(a * -50)[0],
        f"modf({x} * -50).whole": np.modf(a * -50)[1],
        f"quantizeToF16({x})": a.astype("f4").astype("f2"),
        f"determinant({spelled(m, suffix)})": np.linalg.det(m),
        f"determinant({spelled(m[:3, :3], suffix)})": np.linalg.det(m[:3, :3]),
        f"transpose({spelled(wide, suffix)})": wide.T,
        f"{spelled(wide, suffix)} * {x}": a @ wide,
        f"{x} * transpose({spelled(wide, suffix)})": a @ wide,
        f"{spelled(wide, suffix)} * {spelled(m[:, :3], suffix)}": m[:, :3] @ wide,
        f"cross({x}, {y})": np.cross(a, b),
        f"normalize({x}) * distance({y}, {z})": a / np.linalg.norm(a) * np.linalg.norm(b - c),
        f"reflect({x}, {y})": a - 2 * (a @ b) * b,
        f"refract({x}, {y}, {t})": 0.3 * a - (0.3 * (a @ b) + np.sqrt(k)) * b,
        f"faceForward({x}, {y}, {z})": -a,
        f"select({x}, {y}, {x} < {z}).zx": np.where(a < c, b, a)[[2, 0]],
        f"fma({x}, {y}, {z}) % {t}": (a * b + c) % 0.3,
        f"pow({x}, {y}) + atan2({x}, {y})": a**b + np.arctan2(a, b),
        f"acosh({x} + 1) + inverseSqrt({y})": np.arccosh(a + 1) + b**-0.5,
        "round(vec4(0.5, 1.5, -2.5, 2.6))": [0, 2, -2, 3],
    }
    for name in "cosh", "exp", "exp2", "log", "log2", "sqrt", "degrees", "radians":
        cases[f"{name}({x})"] = getattr(np, name)(a)
    for name in "sin", "cos", "tan", "sinh", "tanh":
        cases[f"{name}({x})"] = getattr(np, name)(a)
        cases[f"a{name}({x})"] = getattr(np, f"arc{name}")(a)
    for name in "ceil", "floor", "trunc", "abs", "sign":
        cases[f"{name}({x} * 9 - 4)"] = getattr(np, name)(a * 9 - 4)
    check(cases, "f4", rtol=1e-5, atol=1e-5)


def test_packing_in_constants(rng):
    x = rng.uniform(-1.3, 1.3, 4).astype("f4")
    n = rng.integers(-300, 300, 4)
    word = rng.integers(0, 2**32, 1, "u4") & 0xBFFFBFFF  # Neither half is a NaN.
    v4, v2, w = spelled(x), spelled(x[:2]), f"{word[0]}u"

    def joined(lanes, dtype):
        return np.asarray(lanes).astype(dtype).view("u4")[0]

    packed = {
        f"pack4x8snorm({v4})": joined(np.floor(0.5 + 127 * x.clip(-1, 1)), "i1"),
        f"pack4x8unorm({v4})": joined(np.floor(0.5 + 255 * x.clip(0, 1)), "u1"),
        f"pack2x16snorm({v2})": joined(np.floor(0.5 + 32767 * x[:2].clip(-1, 1)), "i2"),
        f"pack2x16unorm({v2})": joined(np.floor(0.5 + 65535 * x[:2].clip(0, 1)), "u2"),
        f"pack2x16float({v2})": joined(x[:2], "f2"),
        f"pack4xI8({spelled(n)})": joined(n, "i1"),
        f"pack4xU8({spelled(abs(n))})": joined(abs(n), "u1"),
        f"pack4xI8Clamp({spelled(n)})": joined(n.clip(-128, 127), "i1"),
        f"pack4xU8Clamp({spelled(abs(n))})": joined(abs(n).clip(0, 255), "u1"),
        f"bitcast<vec4u>({v4})": x.view("u4"),
        f"bitcast<vec4u>({spelled(n)})": n.astype("u4"),
        f"bitcast<vec2u>({v4})": x.astype("f2").view("u4"),
    }
    check(packed, "u4")
    unpacked = {
        f"unpack4x8snorm({w})": (word.view("i1") / 127).clip(-1),
        f"unpack4x8unorm({w})": word.view("u1") / 255,
        f"unpack2x16snorm({w})": (word.view("i2") / 32767).clip(-1),
        f"unpack2x16unorm({w})": word.view("u2") / 65535,
        f"unpack2x16float({w})": word.view("f2"),
        f"unpack4xI8({w})": word.view("i1"),
        f"unpack4xU8({w})": word.view("u1"),
        f"bitcast<f32>({w})": word.view("f4")[0],
    }
    check(unpacked, "f4", rtol=1e-7)


def test_integers_in_constants(rng):
    a, b = rng.integers(-(2**31) + 1, 2**31, (2, 4), "i4")
    d = rng.integers(2, 99, 4, "i4")
    x, y, z = (spelled(it, "i") for it in (a, b, d))
    bits = [f"{it:032b}" for it in a.view("u4")]
    cases = {
        f"{x} * {y} - {x}": a * b - a,
        f"{x} / {z}": (a - np.fmod(a, d)) // d,
        f"{x} % {z}": np.fmod(a, d),
        f"({x} ^ {y}) >> vec4(0, 1, 17, 31)": (a ^ b) >> [0, 1, 17, 31],
        f"dot({x}, {y})": a @ b,
        f"countOneBits({x})": [it.count("1") for it in bits],
        f"countLeadingZeros({z})": [32 - int(it).bit_length() for it in d],
        f"firstLeadingBit(-{z})": [int(it - 1).bit_length() - 1 for it in d],
        f"firstTrailingBit({x})": [31 - it.rindex("1") for it in bits],
        f"reverseBits({x})": np.uint32([int(it[::-1], 2) for it in bits]).view("i4"),
        f"extractBits({x}, 8, 8)": a.view("i1")[1::4],
        f"insertBits({x}, {y}, 4, 12)": a & ~0xFFF0 | (b << 4) & 0xFFF0,
        "-2147483647i - 1": -(2**31),
        "vec3i(vec3f(-2.9, 3e9, -3e9))": [-2, 2**31 - 128, -(2**31)],
        f"i32((i64({a[0]}) * 1000li) / i64({d[0]} * 1000))": int(a[0] / d[0]),
    }
    check(cases, "i4")


def test_half_precision_constants_are_rounded_at_each_step(rng):
    a, b = rng.uniform(1, 9, (2, 4)).astype("f2")
    x, y = spelled(a, "h"), spelled(b, "h")
    cases = [(f"bitcast<vec2u>({x} * {y} + {x} / {y})", (2,))]
    found = values_of(cases, "u4")
    np.testing.assert_array_equal(found.view("f2"), a * b + a / b)


def test_built_in_functions_serve_wherever_a_constant_must_stand():
    declarations = """
        const_assert determinant(mat2x2(2, 0, 0, 4)) == 8 || 1 / 0 == 1;
        const count = u32(mix(2, 6, 0.5));
        alias Row = array<u32, pack4xU8(vec4(count, 0, 0, 0))>;
        struct Pair { @size(u32(ldexp(1, 4))) row: Row, gain: f32 }
        const pair = Pair(Row(3, 5, 7, 9), smoothstep(0, 4, 2));
        const parts = frexp(40.0);
        override offset = unpack4xU8(0x0b00).y;
        var<private> kept = array(frexp(1.0), parts);"""
    body = """
        const parts = modf(pair.gain * 5);
        var copy = parts;
        copy.whole += f32(id.x);
        switch id.x {
            case u32(transpose(mat2x2(0, 7, 1, 0))[0].y): { out[1] = u32(kept[id.x].exp); }
            default: { out[id.x] = pair.row[id.x] * offset + u32(copy.whole + parts.fract * 2); }
        }"""
    kernel = wgsl_kernel(declarations, body, size="bitcast<u32>(frexp(8f).exp)")
    assert kernel.workgroup_size == (4, 1, 1)
    assert result(kernel, 4, threads=4).tolist() == [36, 6, 82, 105]


def test_built_in_functions_of_overrides(rng):
    declarations = """
        override t = 0.5;
        override blend = mix(vec2(2, 10), vec2(6, 30), t).y;
        override width = u32(modf(blend).whole) / 5;
        var<private> turned = transpose(mat2x2(t, 1, blend, 3));
        var<workgroup> tile: array<f32, pack4xU8(vec4(width, 0, 0, 0))>;"""
    body = """
        var eased = smoothstep(0, 1, t);
        let scaled = ldexp(t, 3);
        tile[id.x] = turned[0][id.x % 2] + eased + scaled;
        out[id.x] = tile[id.x];"""
    for t in 0.5, rng.uniform(0.55, 0.7):
        constants = {} if t == 0.5 else {"t": t}
        kernel = wgsl_kernel(declarations, body, "width", "f32", constants=constants)
        assert kernel.workgroup_size == (4, 1, 1)
        expected = np.tile([t, 10 + 20 * t], 2) + t * t * (3 - 2 * t) + 8 * t
        np.testing.assert_allclose(result(kernel, 4, "f4", 4), expected, rtol=1e-5)
    defaults = pm.Shader(declarations).interface.constants
    assert {it.name: it.default_value for it in defaults} == {"t": 0.5, "blend": 20, "width": 4}


def test_an_override_that_leaves_a_call_undefined_is_refused():
    declarations = "override high = 2.0; override level = smoothstep(1, high, 1.5);"
    arguments = declarations, "out[0] = u32(level);"
    text = message(pm.BindingError, wgsl_kernel, *arguments, constants={"high": 1})
    assert "the edges are equal" in text


def test_names_of_the_shader_hide_the_predeclared_ones():
    declarations = """
        fn mix(a: f32, b: f32, t: f32) -> f32 { return a + b + t; }
        const size = 100;
        const halves = smoothstep(vec2f(0), vec2f(2), vec2f(1));"""
    body = """
        const pair = vec2f(1, 2) * 3;
        { const size = size + 1; let vec2 = 1; out[0] = size * 2 + vec2; }
        out[1] = size * 2 + i32(mix(1, 2, 4) + (pair + ldexp(halves, vec2i(1)))[id.x]);"""
    assert result(wgsl_kernel(declarations, body, element="i32"), 2, "i4").tolist() == [203, 211]


def test_abstract_arguments_among_run_time_ones():
    body = (
        "out[id.x] = ldexp(1.5, i32(id.x)) + ldexp(vec2(1, 2), vec2i(id.xy)).x + mix(1, 3, 0.25);"
    )
    assert result(wgsl_kernel("", body, "3", "f32"), 3, "f4", 3).tolist() == [4, 6.5, 11.5]


@pytest.mark.parametrize(
    ("call", "source"),
    [
        ("subgroupBroadcast(x, 3 - 2)", [1, 1]),
        ("subgroupBroadcast(x, 1i)", [1, 1]),
        ("subgroupShuffle(x, 0)", [0, 0]),
        ("subgroupShuffle(x, 1 - i32(id.x))", [1, 0]),
        ("subgroupShuffleXor(x, 1)", [1, 0]),
        ("subgroupShuffleDown(x, 1)", [1, None]),
        ("subgroupShuffleUp(x, 1)", [None, 0]),
    ],
)
def test_a_lane_may_be_abstract_or_signed(call, source, need, rng):
    need("VK_SUBGROUP_FEATURE_BALLOT_BIT", "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT")
    data = rng.integers(0, 1000, 2, "u4")
    out = data.copy()
    wgsl_kernel("", f"let x = out[id.x]; out[id.x] = {call};", "2").run(2, out=out)
    assert all(out[at] == data[lane] for at, lane in enumerate(source) if lane is not None)


# With an override in the shader, naga evaluates its functions again.
@pytest.mark.parametrize("zero", ["const ZERO = 0;", "override ZERO = 0;"])
def test_a_let_has_the_results_of_run_time(zero, rng):
    n = int(rng.integers(2, 1000))
    lowest = -(2**31)
    cases = {
        f"{n} / none": n,
        f"{n} % none": 0,
        f"({n} / vec2(none, 2)).x": n,
        f"({n} / vec2(0, i32(id.x) + 2)).x": n,
        "lowest / -1": lowest,
        "lowest % (none - 1)": 0,
        f"{n}i << far": n << 3,
        f"(vec2({n}i) >> vec2(33u, id.x)).x": n >> 1,
        "lowest << 1": 0,
        "select(list[1], list[far], far < 3)": 20,
        "select(5, list[none - 1], none > 0)": 5,
        f"extractBits({n}i << 20, 20, far)": n,
        "clamp(5, none + 9, none + 1) * 0 + 1": 1,
        "i32(large * large > large)": 1,
    }
    body = """
        let none = ZERO;
        let lowest = -2147483648;
        let far = 35u;
        let large = 1e30;
        let list = array(10, 20, 30);
        const local = 4i;
        let same = local;
        var sized: array<i32, local>;
        for (let step = 0; sized[3] < same; sized[3]++) { sized[0] /= step; }"""
    body += "".join(f"out[{at}] = {it};" for at, it in enumerate(cases))
    found = result(wgsl_kernel(zero, body, element="i32"), len(cases), "i4")
    assert dict(zip(cases, found.tolist(), strict=True)) == cases


def test_a_let_picks_one_resource_of_an_array(rng):
    declarations = """
        struct Word { value: u32 }
        @group(0) @binding(1) var<storage> words: binding_array<Word, 3>;"""
    kernel = wgsl_kernel(declarations, "let chosen = 1; out[0] = words[chosen].value;")
    word = rng.integers(1, 1000, 1, "u4")
    assert result(kernel, 1, **{"words[1]": word.tobytes()}) == word


def test_an_operand_that_a_constant_skips_is_not_evaluated():
    body = """
        var list: array<u32, LENGTH>;
        out[0] = u32(PARTS == 0 || id.x / PARTS > 1) * u32(PARTS == 0 || 8 % PARTS == id.x);
        out[1] = u32(LENGTH > 2 && list[2] == 0) + 2 * u32(LENGTH > 1 && list[1] == 0);"""
    assert result(wgsl_kernel("const PARTS = 0; const LENGTH = 2;", body), 2).tolist() == [1, 2]


def test_a_function_can_still_make_an_infinity():
    body = "out[0] = bitcast<f32>(0x7f800000u); let low = bitcast<f32>(0xff800000u); out[1] = low;"
    assert result(wgsl_kernel("", body, element="f32"), 2, "f4").tolist() == [np.inf, -np.inf]


def test_long_tables(rng):
    table = rng.integers(0, 2**32, 2100)
    points = rng.integers(-99, 99, (2050, 2))
    declarations = f"""
        const raw = array({", ".join(map(str, table))});
        const table: array<u32, 2100> = raw;
        struct Point {{ x: i32, y: i32 }}
        struct Path {{ step: i32, points: array<Point, 2050> }}
        const path = Path(1, array({", ".join(f"Point({x}, {y})" for x, y in points)}));"""
    # naga indexes these tables at run time. The driver knows the indices, and so compiles quickly.
    body = "const last = path.points[2049]; let step = 683;" + "".join(
        f"out[{i}] = table[{i} * step] + u32(last.y + path.step) + raw[2048];" for i in range(4)
    )
    found = result(wgsl_kernel(declarations, body), 4)
    np.testing.assert_array_equal(found, (table[::683] + points[-1, 1] + 1 + table[2048]) % 2**32)


def test_an_abstract_table_takes_the_type_of_its_place(rng):
    table = rng.integers(2**31, 2**32, 2048)
    declarations = f"""
        const raw = array({", ".join(map(str, table))});
        alias Table = array<u32, 2048>;
        fn whole() -> Table {{ return raw; }}
        fn last(table: Table) -> u32 {{ return table[2047]; }}
        fn assigned() {{ var copy: Table; copy = raw; }}"""
    kernel = wgsl_kernel(declarations, "out[0] = whole()[5]; out[1] = last(raw);")
    np.testing.assert_array_equal(result(kernel, 2), table[[5, 2047]])


LONG = "1, " * 2048


@pytest.mark.parametrize(
    ("declarations", "place", "cause"),
    [
        ("const k = 1 + ldexp(1f, 200);", "1:15", "the exponent is greater than 128"),
        ("const k = bitcast<f32>(0x7fc00000u);", "1:11", "not a number"),
        ("const k = pack2x16float(vec2(1e6));", "1:11", "outside the range of f16"),
        ("fn f() { _ = smoothstep(1, 1, 2); }", "1:14", "the edges are equal"),
        ("const_assert mix(1, 3, 0.5) == 3;", "1:14", "const_assert"),
        ("const k = mix(1, 2, 0.5) + missing;", "1:28", "missing"),
        ("const k = mix(1i, 2i, 1i);", "1:11", "mix"),
        ("const k = f32(1h);", "1:15", "f16"),
        ("const k = k + 1;", "1:7", "recursive"),
        ("const k = 7 / (2 - 2);", "1:11", "zero"),
        ("const k = 1i << 31;", "1:11", "overflow"),
        ("fn f() { let k = 1; k = 2; }", "1:21", "assignment"),
        ("fn f() { let k = vec2(1); let p = &k; }", "1:35", "`&`"),
        ("fn f() { let k = 1; const j = k; }", "1:31", "const"),
        ("fn f() { _ = subgroupShuffle(1, -1); }", "1:33", "outside the range of u32"),
        (f"const k = t[2048]; const t = array({LONG});", "1:13", "the length is 2048"),
        (f"const t = array<u32, 3000>({LONG});", "1:11", "do not fit the array"),
        (f"fn f(x: i32) {{ _ = array({LONG} x); }}", "1:20", "only if all are constants"),
    ],
    ids=lambda it: it[:40],
)
def test_errors_point_to_the_expression(declarations, place, cause):
    first_line = refusal(declarations).splitlines()[0]
    assert f":{place}: error" in first_line
    assert cause in first_line


@pytest.mark.parametrize("lane", ["f32(id.x)", "1.5", "id.x > 0", "id.xy"])
def test_a_lane_must_be_an_integer(lane):
    assert "error" in refusal("", f"out[0] = subgroupShuffle(1u, {lane});")
