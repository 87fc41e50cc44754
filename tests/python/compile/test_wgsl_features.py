"""Parts of today's WGSL that naga lacks or gets wrong, and pumice supplies."""

import numpy as np
import pytest
from helpers import anew, message, words
from numpy.testing import assert_array_equal

import pumice as pm

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n"
MAIN = "@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u)"


def run(source, count, threads=1, *, enable="", options=None, **bindings):
    """Runs a shader that has `out` declared for it, and returns `count` words of that."""
    out = np.zeros(count, np.uint32)
    shader = pm.Shader(f"{enable}{OUT}{source}", language="wgsl")
    pm.Kernel(shader, **options or {}).run(threads, bindings, out=out)
    return out


def error_of(source):
    return message(pm.CompileError, pm.Shader, OUT + source, language="wgsl")


PACKED = """
    struct Pair { a: u32, b: u32 }
    struct Table { head: u32, pair: Pair, list: array<u32, 3>, pairs: array<Pair, 2>, tail: u32 }
    @group(0) @binding(1) var<uniform> table: Table;"""


@pytest.mark.parametrize(
    "extra", ["", "override step = 1u;", "@compute @workgroup_size(2) fn b() {}"]
)
def test_a_uniform_has_the_layout_of_a_storage_buffer(extra, rng):
    source = f"""{PACKED} {extra}
        {MAIN} {{
            let copy = table;
            out[id.x] = table.list[id.x] ^ table.pairs[id.x % 2].b ^ copy.pair.a ^ copy.tail;
        }}"""
    table = words(rng, 11)
    out = run(source, 3, 3, options={"entry": "main"}, table=table.tobytes())
    assert_array_equal(out, table[3:6] ^ table[[7, 9, 7]] ^ table[1] ^ table[10])


def test_only_a_packed_uniform_needs_the_feature_for_that():
    options = {"device": anew(disable=["uniformBufferStandardLayout"])}
    source = f"{PACKED} {MAIN} {{ out[0] = table.tail; }}"
    text = message(pm.FeatureError, run, source, 1, options=options)
    assert "uniformBufferStandardLayout" in text
    source = f"""@group(0) @binding(1) var<uniform> m: array<mat2x2f, 2>;
        {MAIN} {{ out[0] = u32(m[1][1].x); }}"""
    assert run(source, 1, options=options, m=np.arange(8, dtype="f4").tobytes())[0] == 6


@pytest.mark.parametrize(
    "member", ["@align(2) a: u32", "@size(2) a: u32", "a: bool", "a: array<u32>"]
)
def test_an_invalid_uniform_is_refused(member):
    assert ":2:" in error_of(f"struct S {{ {member} }} @group(0) @binding(1) var<uniform> s: S;")


@pytest.mark.parametrize(
    "ending",
    [
        "loop { STEP }",
        "for (;;) { loop { break; } STEP }",
        "{ loop { switch n { default { break; } } STEP continuing { n += 0; } } }",
        "if n == 1 { return 0; } else { loop { STEP } }",
        "switch n { case 1 { return 0; } default { loop { STEP } } }",
        "loop { STEP } n = 0;",
    ],
)
def test_a_function_may_end_with_a_loop_that_only_returns(ending, rng):
    body = ending.replace("STEP", "if n == 1 { return steps; } n /= 2; steps++;")
    source = f"""@group(0) @binding(1) var<storage> x: array<u32>;
        fn log(start: u32) -> u32 {{ var n = start; var steps = 0u; {body} }}
        {MAIN} {{ out[id.x] = log(x[id.x]); }}"""
    x = rng.integers(1, 5000, 8, np.uint32)
    assert_array_equal(run(source, 8, 8, x=x), np.floor(np.log2(x)))


@pytest.mark.parametrize(
    "ending",
    [
        "loop { if n > 1 { return 1; } break; }",
        "loop { if n > 1 { return 1; } continuing { break if n == 0; } }",
        "while n > 0 { return 1; }",
        "if n > 0 { loop { return 1; } }",
        "loop { return; }",
    ],
)
def test_a_function_that_can_end_without_its_result_is_refused(ending):
    assert "return" in error_of(f"fn f(n: u32) -> u32 {{ {ending} }}")


@pytest.mark.parametrize(
    ("scalar", "dtype", "feature"), [("f16", "f2", "shaderFloat16"), ("f64", "f8", "shaderFloat64")]
)
def test_the_exponent_of_frexp_is_an_i32(scalar, dtype, feature, need, rng):
    need(feature)
    source = f"""@group(0) @binding(1) var<storage> x: array<vec2f>;
        {MAIN} {{
            var one = frexp({scalar}(x[id.x].x));
            let both = frexp(vec2<{scalar}>(x[id.x]));
            let exponents: vec2i = both.exp + 100000;
            out[2 * id.x] = u32(one.exp + exponents.y);
            out[2 * id.x + 1] = u32(both.fract.y * 2048);
        }}"""
    x = rng.uniform(0.01, 900, (6, 2)).astype("f2").astype("f4")
    fractions, exponents = np.frexp(x.astype(dtype))
    out = run(source, 12, 6, enable="enable f16;", x=x)
    assert_array_equal(out[::2], exponents.sum(axis=1) + 100000)
    assert_array_equal(out[1::2], fractions[:, 1] * 2048)


def test_a_storage_texture_tells_its_layers():
    source = f"""@group(0) @binding(1) var stack: texture_storage_2d_array<r32float, read>;
        fn layers(t: texture_storage_2d_array<r32float, read>) -> u32 {{ return textureNumLayers(t); }}
        {MAIN} {{ out[0] = layers(stack); out[1] = textureDimensions(stack).y; }}"""
    stack = pm.Texture(size=(4, 3), layers=7, format="r32float")
    assert_array_equal(run(source, 2, stack=stack), [7, 3])


def test_a_bgra_storage_texture_is_read(device, rng):
    source = f"""@group(0) @binding(1) var picture: texture_storage_2d<bgra8unorm, read>;
        {MAIN} {{ out[id.x] = u32(round(255 * textureLoad(picture, vec2(0, 1))[id.x])); }}"""
    picture, colour = pm.Texture(size=(2, 2), format="bgra8unorm"), rng.integers(0, 256, 4)
    picture.fill(list(colour / 255))
    try:
        assert_array_equal(run(source, 4, 4, picture=picture), colour)
    except pm.FeatureError as error:
        refusal = str(error)
    else:
        return
    assert not device.info.has("shaderStorageImageReadWithoutFormat")
    assert "rgba8unorm" in refusal


def test_an_external_texture_is_a_plain_one(rng):
    source = f"""@group(0) @binding(1) var frame: texture_external;
        @group(0) @binding(2) var other: texture_2d<f32>;
        @group(0) @binding(3) var nearest: sampler;
        fn green(t: texture_external, x: u32) -> f32 {{ return textureLoad(t, vec2(x, 1)).g; }}
        {MAIN} {{
            let corner = textureSampleBaseClampToEdge(frame, nearest, vec2f(5, -5)).r;
            let sum = green(frame, id.x) + corner + textureLoad(other, vec2(0), 0).b;
            out[id.x] = u32(round(255 * sum)) + textureDimensions(frame).x;
        }}"""
    pixels = rng.integers(0, 256, (2, 4, 4), np.uint8)
    frame = pm.Texture(pixels, format="rgba8unorm")
    out = run(source, 4, 4, frame=frame, other=frame, nearest=pm.Sampler())
    assert_array_equal(out, pixels[1, :, 1].astype(int) + pixels[0, 3, 0] + pixels[0, 0, 2] + 4)


@pytest.mark.parametrize("shape", ["4, 8, 2", "4, rows, 2"])
def test_subgroups_are_numbered_in_a_workgroup_of_three_dimensions(shape, need):
    need("VK_SUBGROUP_FEATURE_BASIC_BIT")
    source = f"""override rows = 8;
        struct Ids {{ @builtin(subgroup_id) group: u32, @builtin(subgroup_size) size: u32 }}
        @compute @workgroup_size({shape})
        fn main(ids: Ids, @builtin(subgroup_invocation_id) lane: u32,
                @builtin(local_invocation_index) i: u32) {{
            out[i] = 1 + ids.group * ids.size + lane;
        }}"""
    out = run(source, 64, (4, 8, 2))
    assert len(set(out) - {0}) == 64


SIZED = """enable subgroups, subgroup_size_control;
    override lanes: i32;
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @subgroup_size(lanes * 2) @compute @workgroup_size(128)
    fn main(@builtin(local_invocation_index) i: u32) { out[i] = subgroupAdd(1u); }"""


def test_a_shader_chooses_its_subgroup_size(device, need):
    need("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT")
    shader, limits = pm.Shader(SIZED), device.info.limits
    assert [it.name for it in shader.interface.constants] == ["lanes"]
    for size in {limits.min_subgroup_size, limits.max_subgroup_size}:
        out = np.zeros(128, "u4")
        pm.Kernel(shader, constants={"lanes": size // 2}).run(128, out=out)
        assert_array_equal(out, size)


def test_a_subgroup_size_that_cannot_be_had_is_refused(device, need):
    need("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT")
    shader, size = pm.Shader(SIZED), device.info.limits.subgroup_size

    def error(kind, lanes, **options):
        return message(kind, pm.Kernel, shader, constants={"lanes": lanes}, **options)

    assert "power of two" in error(pm.CompileError, 3)
    assert "multiple of 256" in error(pm.CompileError, 128)
    assert "@subgroup_size" in error(pm.BindingError, size // 2, subgroup_size=2 * size)
    if device.info.limits.max_subgroup_size < 128:
        assert "size of 128" in error(pm.LimitError, 64)


def test_atomic_pairs_compare_as_64_bit_numbers(need, rng):
    need("shaderInt64", "shaderBufferInt64Atomics")
    source = f"""alias Pair = vec2<u32>;
        struct Ends {{ low: atomic<Pair>, high: atomic<vec2u> }}
        @group(0) @binding(1) var<storage> pairs: array<vec2u>;
        @group(0) @binding(2) var<storage, read_write> ends: Ends;
        fn lower(end: ptr<storage, atomic<vec2u>, read_write>, to: Pair) {{ atomicStoreMin(end, to); }}
        {MAIN} {{ lower(&ends.low, pairs[id.x]); atomicStoreMax(&ends.high, pairs[id.x]); }}"""
    pairs = np.stack([words(rng, 50), rng.integers(1, 4, 50, np.uint32)], axis=1)
    ends = {"low": np.uint32([0, 9]), "high": np.uint32([9, 0])}
    run(source, 1, 50, enable="enable atomic_vec2u_min_max;", pairs=pairs, ends=ends)
    order = pairs.view("u8")[:, 0].argsort()
    assert_array_equal([ends["low"], ends["high"]], pairs[order[[0, -1]]])


@pytest.mark.parametrize(
    "declaration",
    ["<storage> raw: buffer", "<storage> raw: buffer<256>", "<uniform> raw: buffer<256>"],
)
def test_a_view_loads_any_type_from_a_buffer(declaration, rng):
    source = f"""@group(0) @binding(1) var{declaration};
        struct Item {{ tag: i32, turn: mat2x3f, list: array<vec2u, 3> }}
        {MAIN} {{
            let item = *bufferView<Item>(&raw, 16 * id.x + 3 * (id.x % 2));
            let rest = bufferView<array<vec2u>>(&raw, 8 * id.x);
            out[id.x] = u32(item.tag) + bitcast<u32>(item.turn[1].z) + item.list[2].y + rest[4].x
                        + arrayLength(rest) + bufferLength(&raw);
        }}"""
    raw, i = rng.random(64, "f4").view("u4"), np.arange(5, dtype="u4")
    expected = raw[4 * i] + raw[4 * i + 10] + raw[4 * i + 17] + raw[2 * i + 8] + 32 - i + 256
    assert_array_equal(run(source, 5, 5, raw=raw.tobytes()), expected)


def test_views_are_passed_and_stay_in_their_bounds(rng):
    source = f"""@group(0) @binding(1) var<storage, read_write> raw: buffer<96>;
        struct Tail {{ pair: array<u32, 2>, rest: array<u32> }}
        fn flip(word: ptr<storage, u32, read_write>) {{ *word = ~*word; }}
        fn flip_in(tail: ptr<storage, Tail, read_write>, i: i32) {{ flip(&tail.rest[i]); }}
        fn any_size(p: ptr<storage, buffer, read_write>) -> u32 {{ return bufferLength(p); }}
        fn shorter(p: ptr<storage, buffer<32>, read_write>) -> u32 {{ return any_size(p); }}
        {MAIN} {{
            let tail = bufferArrayView<Tail>(&raw, 16, 20);
            for (var i = -3; i < 9; i++) {{ flip_in(tail, i); }}
            tail.pair = array(arrayLength(&tail.rest), shorter(&raw));
            tail.pair[id.x + 2] = 0;
            let beyond = bufferView<array<u32, 2>>(&raw, id.x + 92);
            out[0] = any_size(&raw) + beyond[0];
            beyond[0] = 0;
        }}"""
    raw = words(rng, 24)
    expected = np.r_[raw[:4], 3, 32, ~raw[6:9], raw[9:]]
    assert run(source, 1, options={"checked": False}, raw=raw)[0] == 96
    assert_array_equal(raw, expected)


def test_threads_store_halves_of_a_word_in_a_workgroup_buffer(need, rng):
    need("shaderFloat16")
    source = """override bytes = 2;
        var<workgroup> tile: buffer<2 * bytes>;
        @group(0) @binding(1) var<storage> x: array<f32>;
        @compute @workgroup_size(15) fn main(@builtin(local_invocation_index) i: u32) {
            let halves = bufferView<array<f16>>(&tile, 0);
            halves[i] = f16(x[i]);
            let first = workgroupUniformLoad(&halves[0]);
            out[i] = u32(halves[arrayLength(halves) - 1 - i] + first) + bufferLength(&tile);
        }"""
    x = rng.integers(0, 1000, 15).astype("f4")
    out = run(source, 15, 15, enable="enable f16;", options={"constants": {"bytes": 15}}, x=x)
    assert_array_equal(out, x[::-1] + x[0] + 30)


def test_a_module_is_valid_with_a_struct_that_only_a_view_has(rng):
    source = f"""{OUT} @group(0) @binding(1) var<storage> raw: buffer;
        struct Tail {{ head: u32, rest: array<u32> }}
        {MAIN} {{ out[0] = bufferView<Tail>(&raw, 4).rest[1]; }}"""
    raw, out = words(rng, 5), np.zeros(1, "u4")
    pm.Kernel(pm.Shader(pm.Shader(source).spirv())).run(1, out=out, raw=raw)
    assert out[0] == raw[3]


def test_a_view_is_assigned_to(rng):
    source = f"""@group(0) @binding(1) var<storage, read_write> raw: buffer;
        struct Item {{ @align(32) turn: mat2x2f, list: array<vec3u, 2> }}
        {MAIN} {{
            *bufferView<Item>(&raw, id.x + 63) = *bufferView<Item>(&raw, 96);
            bufferView<array<u32>>(&raw, 4)[1] += 5;
            (*bufferView<vec4u>(&raw, 16)).wx = vec2(1, 2);
            for (; *bufferView<u32>(&raw, 0) % 8 != 0; (*bufferView<u32>(&raw, 0))++) {{}}
        }}"""
    raw = words(rng, 40) // 2
    expected = raw.copy()
    moved = np.r_[0:4, 4:7, 8:11]
    expected[8 + moved] = raw[24 + moved]
    expected[[0, 2, 4, 7]] = (raw[0] + 7) // 8 * 8, raw[2] + 5, 2, 1
    run(source, 1, raw=raw)
    assert_array_equal(raw, expected)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("out[0] = raw[0];", "through a view"),
        ("out[0] = *bufferView<u32>(&out, 0);", "type 'buffer'"),
        ("out[0] = *bufferView<u32>(&raw, 2);", "multiple of 4"),
        ("out[0] = *bufferView(&raw, 0);", "bufferView<T>"),
        ("out[0] = u32(*bufferView<bool>(&raw, 0));", "only numbers"),
        ("*bufferView<u32>(&raw, 0) = 1;", "invalid"),
        ("out[0] = bufferLength(&out);", "type 'buffer'"),
        ("out[0] = buffer[0];", "no definition"),
    ],
)
def test_misuse_of_a_buffer_is_reported_in_the_source(statement, expected):
    text = error_of(f"@group(0) @binding(1) var<storage> raw: buffer;\n{MAIN} {{ {statement} }}")
    assert expected in text
    assert ":3:" in text
