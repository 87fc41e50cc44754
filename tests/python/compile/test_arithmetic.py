"""Operations that a language defines more fully than the SPIR-V instruction for them."""

import numpy as np
import pytest
from helpers import message
from numpy.testing import assert_array_equal

import pumice as pm

OP_DECORATE, OP_SPEC_CONSTANT_OP, OP_SREM, OP_SMOD, NO_CONTRACTION = 71, 52, 138, 139, 42


def instructions(shader):
    """Yields each opcode of a shader's SPIR-V, with its operands."""
    words = np.frombuffer(shader.spirv(), np.uint32)[5:].tolist()
    while words:
        yield words[0] & 0xFFFF, words[1 : words[0] >> 16]
        words = words[words[0] >> 16 :]


def has_signed_remainder(shader):
    opcodes = {rest[2] if op == OP_SPEC_CONSTANT_OP else op for op, rest in instructions(shader)}
    return bool(opcodes & {OP_SREM, OP_SMOD})


def binary(language, operand, expression, outcome=None):
    """A shader that sets each element of `c` to an expression of `x` and `y`, from `a` and `b`."""
    outcome = outcome or operand
    if language == "wgsl":
        return pm.Shader(f"""{"enable f16;" if "f16" in operand else ""}
            @group(0) @binding(0) var<storage> a: array<{operand}>;
            @group(0) @binding(1) var<storage> b: array<{operand}>;
            @group(0) @binding(2) var<storage, read_write> c: array<{outcome}>;
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
                let x = a[id.x]; let y = b[id.x]; c[id.x] = {expression};
            }}""")
    if language == "glsl":
        return pm.Shader(f"""#version 460
            buffer A {{ {operand} a[]; }}; buffer B {{ {operand} b[]; }};
            buffer C {{ {outcome} c[]; }};
            void main() {{
                uint i = gl_GlobalInvocationID.x;
                {operand} x = a[i], y = b[i]; c[i] = {expression};
            }}""")
    source = f"""StructuredBuffer<{operand}> a, b; RWStructuredBuffer<{outcome}> c;
        [numthreads(1, 1, 1)] void main(uint i : SV_DispatchThreadID) {{
            {operand} x = a[i], y = b[i]; c[i] = {expression};
        }}"""
    return pm.Shader(source, language=language)


def evaluate(shader, a, b, dtype=None):
    c = np.zeros(a.shape, dtype or a.dtype)
    pm.Kernel(shader).run(len(a), a=a, b=b, c=c)
    return c


def signed_operands(rng, dtype, shape):
    largest = np.iinfo(dtype).max
    a = rng.integers(-largest, largest, shape, dtype)
    b = (rng.integers(1, largest, shape, dtype) >> rng.integers(0, 7, shape, dtype)) | 1
    b *= rng.choice(np.array([-1, 1], dtype), shape)
    a[::5] = -b[::5]
    return a, b


@pytest.mark.parametrize(
    "language, operand, dtype, width, features",
    [
        ("hlsl", "int", "i4", (), []),
        ("slang", "int4", "i4", (4,), []),
        ("slang", "int8_t", "i1", (), ["shaderInt8", "storageBuffer8BitAccess"]),
        ("slang", "int16_t2", "i2", (2,), ["shaderInt16", "storageBuffer16BitAccess"]),
        ("hlsl", "int64_t", "i8", (), ["shaderInt64"]),
        ("wgsl", "vec2i", "i4", (2,), []),
        ("glsl", "int", "i4", (), []),
        ("glsl", "ivec4", "i4", (4,), []),
    ],
)
def test_signed_remainders(need, rng, language, operand, dtype, width, features):
    """The result has the dividend's sign, except in GLSL, whose compiler asks for the divisor's."""
    need(*features)
    shader = binary(language, operand, "x % y")
    a, b = signed_operands(rng, dtype, (60, *width))
    assert_array_equal(evaluate(shader, a, b), (np.mod if language == "glsl" else np.fmod)(a, b))
    assert not has_signed_remainder(shader)


@pytest.mark.parametrize("language, reference", [("hlsl", np.fmod), ("glsl", np.mod)])
def test_signed_remainders_by_literals(rng, language, reference):
    a, b = signed_operands(rng, "i4", 60)
    shader = binary(language, "int", "x % 8 + 16 * (y % -3) + 64 * (-7 % (x | 1) / 8)")
    expected = reference(a, 8) + 16 * reference(b, -3)
    expected += 64 * np.trunc(reference(-7, a | 1) / 8).astype("i4")
    assert_array_equal(evaluate(shader, a, b), expected)


@pytest.mark.parametrize(
    "source, expected",
    [
        (
            """[SpecializationConstant] const int n = 1; static const int rest = n % 3;
            RWStructuredBuffer<int> c; [numthreads(1, 1, 1)] void main() { c[0] = rest; }""",
            -1,
        ),
        (
            """#version 460
            layout(constant_id = 0) const int n = 1; const int rest = n % 3;
            buffer C { int c[]; }; void main() { c[0] = rest; }""",
            2,
        ),
    ],
    ids=["slang", "glsl"],
)
def test_signed_remainders_of_specialization_constants(source, expected):
    shader = pm.Shader(source)
    assert not has_signed_remainder(shader)
    for route in (shader, pm.Shader(shader.spirv())):
        c = bytearray(4)
        pm.Kernel(route, constants={"n": -7}).run(1, c=c)
        assert np.frombuffer(c, "i4")[0] == expected


@pytest.mark.parametrize(
    "language, operand, expression",
    [("hlsl", "float", "x % y"), ("slang", "float", "fmod(x, y)"), ("wgsl", "f32", "x % y")],
)
def test_float_remainders_have_the_sign_of_the_dividend(rng, language, operand, expression):
    a = np.float32(rng.integers(-50, 50, 60) + 0.5)
    b = np.float32(rng.choice([-7, -3, 2, 5], 60))
    assert_array_equal(evaluate(binary(language, operand, expression), a, b), np.fmod(a, b))


@pytest.mark.parametrize(
    "language, operand, count", [("hlsl", "int2", "y"), ("wgsl", "vec2i", "vec2u(y)")]
)
def test_shift_counts_wrap(rng, language, operand, count):
    a, b = rng.integers(-(2**31), 2**31, (60, 2), "i4"), rng.integers(0, 200, (60, 2), "i4")
    shader = binary(language, operand, f"(x << {count}) ^ (x >> {count})")
    assert_array_equal(evaluate(shader, a, b), (a << b % 32) ^ (a >> b % 32))


def with_nans(rng, dtype, shape):
    return np.where(rng.random(shape) < 0.3, np.nan, rng.integers(-4, 4, shape) / 2).astype(dtype)


def test_hlsl_passes_over_nans_and_rounds_ties_to_even(rng):
    a, b = with_nans(rng, "f4", 60), with_nans(rng, "f4", 60)
    shader = binary("hlsl", "float", "round(min(x, y)) + 8 * max(x, y) + 64 * saturate(x)")
    expected = np.round(np.fmin(a, b)) + 8 * np.fmax(a, b) + 64 * np.nan_to_num(a).clip(0, 1)
    assert_array_equal(evaluate(shader, a, b), expected)


@pytest.mark.parametrize(
    "operand, outcome, dtype, width, features",
    [
        ("f32", "u32", "f4", (), []),
        ("vec4<f32>", "vec4u", "f4", (4,), []),
        ("vec2<f16>", "vec2u", "f2", (2,), ["shaderFloat16", "storageBuffer16BitAccess"]),
        ("f64", "u32", "f8", (), ["shaderFloat64"]),
    ],
)
def test_wgsl_nans_equal_nothing(need, rng, operand, outcome, dtype, width, features):
    need(*features)
    a, b = (with_nans(rng, dtype, (60, *width)) for _ in range(2))
    shader = binary("wgsl", operand, f"{outcome}(x != x) + 2 * {outcome}(x != y)", outcome)
    assert_array_equal(evaluate(shader, a, b, "u4"), np.isnan(a) + 2 * (a != b))


def hlsl_with(declarations, body, **options):
    source = f"""{declarations}
        StructuredBuffer<float> a, b; RWStructuredBuffer<float> c;
        [numthreads(1, 1, 1)] void main(uint i : SV_DispatchThreadID) {{
            float x = a[i], y = b[i]; {body}
        }}"""
    return pm.Shader(source, language="hlsl", **options)


def with_arguments(*arguments):
    return {"slang": pm.SlangOptions(arguments=list(arguments))}


def count_uncontracted(shader):
    return sum(op == OP_DECORATE and it[1] == NO_CONTRACTION for op, it in instructions(shader))


LOST = "(x + y) - x - y"


@pytest.mark.parametrize(
    "declarations, body, options",
    [
        ("", f"precise float lost = {LOST}; c[i] = lost;", with_arguments("-O3")),
        ("struct S { precise float lost; };", f"S s; s.lost = {LOST}; c[i] = s.lost;", {}),
        (
            "void put(uint i, precise float v);",
            f"put(i, {LOST}); }} void put(uint i, precise float v) {{ c[i] = v;",
            {},
        ),
        (f"precise float lost(float x, float y) {{ return {LOST}; }}", "c[i] = lost(x, y);", {}),
        ("", f"EXACT float lost = {LOST}; c[i] = lost;", {"defines": {"EXACT": "precise"}}),
        ("", f"c[i] = {LOST};", with_arguments("-fp-mode", "precise")),
    ],
    ids=["local", "member", "parameter", "result", "macro", "argument"],
)
def test_precise_keeps_rounding_errors(rng, declarations, body, options):
    a, b = np.float32(rng.uniform(1e6, 1e7, 60)), np.float32(rng.random(60))
    shader = hlsl_with(declarations, body, **options)
    assert_array_equal(evaluate(shader, a, b), (a + b) - a - b)
    assert count_uncontracted(shader) == 3


@pytest.mark.parametrize("line", ['#include "exact.slang"', "import exact;"])
def test_precise_in_another_file(tmp_path, line):
    function = f"float lost(float x, float y) {{ precise float it = {LOST}; return it; }}"
    (tmp_path / "exact.slang").write_text(function)
    assert count_uncontracted(hlsl_with(line, "c[i] = lost(x, y);", include_dirs=[tmp_path])) == 3


def test_other_shaders_may_be_contracted():
    assert count_uncontracted(hlsl_with("// Not precise.", "c[i] = x * y + x;")) == 0
    options = with_arguments("-fp-mode", "exact")
    assert "precise, fast or default" in message(pm.CompileError, hlsl_with, "", "", **options)


@pytest.mark.parametrize("shape", ["{}", "vec2<{}>"])
@pytest.mark.parametrize(
    ("narrow", "wide"), [("u32", "i64"), ("i32", "u64"), ("u16", "i32"), ("i16", "u32")]
)
def test_wgsl_widens_an_integer_by_its_own_sign(rng, need, shape, narrow, wide):
    need("shaderInt64", "shaderInt16", "storageBuffer16BitAccess")
    source, target = (np.dtype(f"{it[0]}{int(it[1:]) // 8}") for it in (narrow, wide))
    a = np.frombuffer(rng.bytes(64), source).reshape(-1, *[2] * (shape != "{}"))
    c = np.zeros(a.shape, target)
    shader = binary("wgsl", shape.format(narrow), f"{shape.format(wide)}(x)", shape.format(wide))
    pm.Kernel(shader).run(len(a), a=a, b=a, c=c)
    assert_array_equal(c, a.astype(target))
