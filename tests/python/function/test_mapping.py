"""Plain functions that are mapped over arrays: types, broadcasting, views and outputs."""

import dataclasses
import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pumice as pm
import pumice.numpy as xp

WGSL = """
    struct Light { to: vec3f, power: f32 }
    struct Hit { id: u32, color: vec3f, lit: bool }
    struct Rig { lights: array<Light, 2>, turn: mat3x2f }
    fn axpy(a: f32, x: f32, y: f32) -> f32 { return a * x + y; }
    fn swizzle(v: vec4f) -> vec4f { return v.wzyx + v; }
    fn turn(m: mat3x2f, v: vec3f) -> vec2f { return m * v; }
    fn outer(a: vec2f, b: vec3f) -> mat3x2f { return mat3x2f(a * b.x, a * b.y, a * b.z); }
    fn shade(n: vec3f, light: Light) -> vec3f { return n * dot(n, light.to) * light.power; }
    fn trace(id: u32, light: Light) -> Hit { return Hit(id + 1, light.to, light.power > 0); }
    fn rig(r: Rig) -> vec2f { return r.turn * (r.lights[0].to * r.lights[1].power); }
    fn choose(flag: bool, a: vec2i, b: vec2i) -> vec2i { return select(b, a, flag); }
    fn reversed(x: array<i32, 40>) -> array<i32, 40> {
        var y: array<i32, 40>;
        for (var i = 0; i < 40; i++) { y[i] = x[39 - i]; }
        return y;
    }
    fn advance(p: ptr<function, vec2f>, v: vec2f) { *p += v; }
    fn flip(light: Light) -> Light { return Light(vec3(light.power, light.to.xy), light.to.z); }
"""
GLSL = """#version 450
    struct Light { vec3 to; float power; };
    struct Hit { uint id; vec3 color; bool lit; };
    struct Rig { Light lights[2]; mat3x2 turn; };
    float axpy(float a, float x, float y) { return a * x + y; }
    vec4 swizzle(vec4 v) { return v.wzyx + v; }
    vec2 turn(mat3x2 m, vec3 v) { return m * v; }
    mat3x2 outer(vec2 a, vec3 b) { return outerProduct(a, b); }
    vec3 shade(vec3 n, Light light) { return n * dot(n, light.to) * light.power; }
    Hit trace(uint id, Light light) { return Hit(id + 1, light.to, light.power > 0); }
    vec2 rig(Rig r) { return r.turn * (r.lights[0].to * r.lights[1].power); }
    ivec2 choose(bool flag, ivec2 a, ivec2 b) { return flag ? a : b; }
    int[40] reversed(int x[40]) {
        int y[40];
        for (int i = 0; i < 40; i++) y[i] = x[39 - i];
        return y;
    }
    void advance(inout vec2 p, vec2 v) { p += v; }
    Light flip(Light light) { return Light(vec3(light.power, light.to.xy), light.to.z); }
"""
SLANG = """
    struct Light { float3 to; float power; };
    struct Hit { uint id; float3 color; bool lit; };
    struct Rig { Light lights[2]; float2x3 turn; };
    float axpy(float a, float x, float y) { return a * x + y; }
    float4 swizzle(float4 v) { return v.wzyx + v; }
    float2 turn(float2x3 m, float3 v) { return mul(m, v); }
    float2x3 outer(float2 a, float3 b) { return float2x3(a.x * b, a.y * b); }
    float3 shade(float3 n, Light light) { return n * dot(n, light.to) * light.power; }
    Hit trace(uint id, Light light) { Hit hit = {id + 1, light.to, light.power > 0}; return hit; }
    float2 rig(Rig r) { return mul(r.turn, r.lights[0].to * r.lights[1].power); }
    int2 choose(bool flag, int2 a, int2 b) { return flag ? a : b; }
    typedef int Row[40];
    Row reversed(int x[40]) {
        Row y;
        for (int i = 0; i < 40; i++) y[i] = x[39 - i];
        return y;
    }
    void advance(inout float2 p, float2 v) { p += v; }
    Light flip(Light light) {
        Light flipped = {float3(light.power, light.to.xy), light.to.z};
        return flipped;
    }
"""
SOURCES = {"wgsl": WGSL, "glsl": GLSL, "slang": SLANG, "hlsl": SLANG}
LIGHT = np.dtype([("to", "f4", 3), ("power", "f4")])

every_language = pytest.mark.parametrize("language", SOURCES)


@functools.cache
def shader_in(language):
    return pm.Shader(SOURCES[language], language)


@functools.cache
def function(name, language="wgsl"):
    return shader_in(language).function(name)


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def lights(rng, count):
    return floats(rng, count, 4).view(LIGHT)[:, 0]


def assert_close(result, expected):
    assert result.shape == expected.shape
    np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-4, atol=1e-5)


def shaded(n, to, power):
    return n * (n * to).sum(-1, keepdims=True) * np.asarray(power)[..., None]


@every_language
def test_leading_axes_broadcast(rng, language):
    x, y = rng.standard_normal((5, 1, 70)), floats(rng, 3, 1)
    result = function("axpy", language)(1.5, y=y, x=x)
    assert isinstance(result, np.ndarray) and result.dtype == np.float32
    assert_close(result, 1.5 * x + y)


@every_language
def test_matrices_are_rows_by_columns(rng, language):
    m, v, a = floats(rng, 2, 3), floats(rng, 9, 3), floats(rng, 9, 2)
    assert_close(function("turn", language)(m, v), v @ m.T)
    assert_close(function("outer", language)(a, v), a[:, :, None] * v[:, None])


@every_language
def test_structs_go_in_and_out(rng, language):
    given = lights(rng, 300)
    hits = function("trace", language)(np.arange(300), pm.Buffer(given)).numpy()
    assert hits.dtype.names == ("id", "color", "lit")
    assert (hits["id"] == np.arange(1, 301)).all() and (hits["color"] == given["to"]).all()
    assert (hits["lit"] == (given["power"] > 0)).all()


@every_language
def test_array_of_structs_in_a_struct(rng, language):
    to, power, turn = floats(rng, 7, 2, 3), floats(rng, 2), floats(rng, 7, 2, 3)
    result = function("rig", language)({"lights": {"to": to, "power": power}, "turn": turn})
    assert_close(result, np.einsum("nij,nj->ni", turn, to[:, 0] * power[1]))


@every_language
def test_long_arrays_and_booleans(rng, language):
    x = rng.integers(-99, 99, (6, 40))
    assert (function("reversed", language)(x) == x[:, ::-1]).all()
    flags = pm.Buffer(x[:, 0] > 0)
    chosen = function("choose", language)(flags, x[:, :2], [7, 8])
    assert (chosen.numpy() == np.where(x[:, :1] > 0, x[:, :2], [7, 8])).all()


@every_language
def test_inout_writes_to_a_view(rng, language):
    start, velocity = floats(rng, 2, 40), floats(rng, 20, 2)
    positions = pm.Buffer(start)
    assert function("advance", language)(positions.T[::-2], velocity) is None
    start.T[::-2] += velocity
    assert_close(positions, start)


def test_every_form_of_a_struct(rng):
    @dataclasses.dataclass
    class Light:
        power: float
        to: list

    n, given = floats(rng, 5, 3), lights(rng, 5)
    unaligned = given.astype([("to", "f4", 3), ("power", "f4")])
    wide = np.zeros(5, [("power", ">f8"), ("to", "f8", 3)])
    wide["to"], wide["power"] = given["to"], given["power"]
    padded = pm.Shader(WGSL + "@group(0) @binding(0) var<storage> all: array<Light>;")
    for light in (
        unaligned,
        wide,
        {"to": given["to"], "power": pm.Buffer(given["power"])},
        [Light(it["power"], it["to"].tolist()) for it in given],
        padded.buffer("all", given),
    ):
        assert_close(function("shade")(n, light), shaded(n, given["to"], given["power"]))
    for one in given[2], Light(given["power"][2], given["to"][2]), pm.Buffer(given)[2]:
        assert_close(function("shade")(n, one), shaded(n, given["to"][2], given["power"][2]))


def test_members_that_are_not_aligned(rng):
    source = "struct S { flag: bool, x: f32 } fn f(x: f32) -> f32 { return 2 * x; }"
    packed = np.zeros(9, [("tag", "u1"), ("x", "f4")])
    packed["tag"], packed["x"] = np.arange(9), floats(rng, 9)
    buffer = pm.Buffer(packed)
    pm.Shader(source).function("f")(buffer["x"], out=buffer["x"])
    packed["x"] *= 2
    assert (buffer.numpy() == packed).all()


def test_numbers_give_a_number():
    result = function("axpy")(2, 3, np.float64(0.5))
    assert isinstance(result, np.float32) and result == 6.5


def test_one_number_on_the_device_is_converted(rng):
    x = floats(rng, 10)
    count = xp.sum(xp.asarray(x) > 0, dtype=np.int32)
    assert_close(function("axpy")(count, x, 0), (x > 0).sum() * x)


def test_complex_numbers_are_pairs(rng):
    z = (floats(rng, 8) + 1j * floats(rng, 8)).astype(np.complex64)
    on_device, on_host = pm.Buffer(z), z.astype(np.complex128)
    function("advance")(on_device, 1 + 2j)
    function("advance")(on_host, z)
    assert_close(on_device, z + (1 + 2j))
    assert_close(on_host, 2 * z)


def random_view(rng, shape):
    """Returns a function that takes a view of this shape from an array, and that array's shape."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 2, -1, -3], len(shape))
    margins = rng.integers(0, 2, len(shape)) * 4
    key = tuple(slice(m, None) for m in margins), tuple(slice(None, None, s) for s in steps)
    whole = [n * abs(s) + m for n, s, m in zip(shape, steps, margins, strict=True)]
    return lambda x: x.transpose(*np.argsort(order))[key[0]][key[1]], [whole[i] for i in order]


def test_random_views_in_and_out(rng):
    for _ in range(25):
        shape = (*rng.integers(1, 6, rng.integers(0, 4)), 4)
        source, source_shape = random_view(rng, shape)
        target, target_shape = random_view(rng, shape)
        x, y = floats(rng, *source_shape), floats(rng, *target_shape)
        on_device = pm.Buffer(y)
        view = target(on_device)
        assert function("swizzle")(source(pm.Buffer(x)), out=view) is view
        target(y)[...] = source(x) + source(x)[..., ::-1]
        assert (on_device.numpy() == y).all()


def test_inputs_are_read_before_outputs_are_written(rng):
    x = floats(rng, 5000)
    on_device = pm.Buffer(x)
    function("axpy")(2, on_device[:-1], on_device[:1], out=on_device[1:])
    x[1:] = 2 * x[:-1] + x[0]
    function("axpy")(3, on_device, on_device[::-1], out=on_device)
    assert_close(on_device, 3 * x + x[::-1])

    given = lights(rng, 500)
    in_place = pm.Buffer(given)
    function("flip")(in_place, out=in_place)
    assert (
        in_place.numpy().view("f4").reshape(-1, 4) == np.roll(given[:, None].view("f4"), 1, 1)
    ).all()


def test_host_outputs(rng):
    p, v = rng.standard_normal((30, 2)), floats(rng, 30, 2)
    v[:, 1] = 0
    before = p.copy()
    function("advance")(p[::-1], v)
    assert_close(p[::-1, 0], before[::-1, 0] + v[:, 0])
    assert (p[:, 1] == before[:, 1]).all(), "What the function leaves alone is not rounded"

    given = lights(rng, 4)
    out = {"id": np.zeros(4, "i8"), "color": np.zeros((4, 3)), "lit": pm.Buffer.zeros(4, bool)}
    assert function("trace")(6, given, out=out) is out
    assert (out["id"] == 7).all() and (out["color"] == given["to"]).all()
    assert (out["lit"].numpy() == (given["power"] > 0)).all()


def test_out_takes_part_in_broadcasting():
    assert function("axpy")(2, 3, 4, out=np.zeros((2, 3))).tolist() == [[10] * 3] * 2


def test_empty_arrays():
    assert function("turn")(np.ones((2, 3)), pm.Buffer.zeros((4, 0, 3), "f4")).shape == (4, 0, 2)
    assert function("axpy")(1, [], 2).shape == (0,)
    assert function("swizzle")([]).shape == (0, 4)


@pytest.mark.once
def test_arrays_past_one_binding_run_in_pieces(rng, device):
    count = device.info.limits.max_storage_binding // 4 + 4000
    if count > 2**26:
        pytest.skip("A binding is too large to exceed quickly")
    whole, values = pm.Buffer.zeros(count, "f4"), floats(rng, count // 1000)
    spread = whole[: len(values) * 1000 : 1000]
    function("axpy")(2, values, 1, out=spread[::-1])
    assert_close(function("axpy")(1, spread, 0), (2 * values + 1)[::-1])


@pytest.mark.parametrize(
    "dtype, name, features",
    [
        ("f2", "float16_t", ["shaderFloat16", "storageBuffer16BitAccess"]),
        ("i1", "int8_t", ["shaderInt8", "storageBuffer8BitAccess"]),
        ("u8", "uint64_t", ["shaderInt64"]),
        ("f8", "double", ["shaderFloat64"]),
    ],
)
@pytest.mark.parametrize("language", ["glsl", "slang"])
def test_other_widths(rng, need, language, dtype, name, features):
    need(*features)
    source = f"{name} add({name} x, {name} y) {{ return x + y; }}"
    if language == "glsl":
        source = (
            f"#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types: require\n{source}"
        )
    x, y = rng.integers(0, 60, 11).astype(dtype), {"u8": 2**60 + 1, "f8": 0.1}.get(dtype, -3)
    result = pm.Shader(source, language).function("add")(x, y)
    assert result.dtype == dtype and (result == x + y).all()


def test_threads_share_a_function(rng):
    x = floats(rng, 100)
    on_device = pm.Buffer(x)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda a: function("axpy")(a, on_device, 1), range(200)))
    assert_close(xp.stack(results), np.arange(200)[:, None] * x + 1)


def test_pickling(rng):
    source = "override gain = 1.0; fn scale(x: f32) -> f32 { return gain * x; }"
    copy = pickle.loads(pickle.dumps(pm.Shader(source).function("scale", {"gain": 3})))
    x = floats(rng, 4)
    assert_close(copy(x), 3 * x)


ZEROS = np.zeros((5, 3), "f4")
LAMP = {"to": [0, 0, 1], "power": 1}


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda f: f(ZEROS[:, :2], LAMP), r"'n' \(vec3<f32>\).*\(3,\).*\(5, 2\)"),
        (lambda f: f(ZEROS, LAMP | {"power": [1, 2]}), r"'n'.*\(5, 3\).*'light.power'.*\(2,\)"),
        (lambda f: f(ZEROS, LAMP, out=np.zeros(3)), r"'out'.*\(5, 3\).*\(3,\)"),
        (lambda f: f(ZEROS, {"to": [0, 0, 1]}), "'light.power' is missing"),
        (lambda f: f(ZEROS), r"'light' \(Light\) is missing"),
        (lambda f: f(ZEROS, LAMP, 1), "takes 2 arguments, but got 3"),
        (lambda f: f(ZEROS, ligth=LAMP), "Did you mean 'light'"),
        (lambda f: f(ZEROS, LAMP, n=ZEROS), "'n' is given twice"),
        (
            lambda f: f(pm.Buffer(ZEROS.astype("i4")), LAMP),
            r"(?s)'n'.*int32.*astype\(\"float32\"\)",
        ),
        (lambda f: f(ZEROS.tobytes(), LAMP), "'n'.*bytes"),
        (lambda f: f(pm.Sampler(), LAMP), "'n'.*Sampler"),
        (lambda f: f(ZEROS, LAMP, out=ZEROS.tolist()), "writes 'out'.*Give an array"),
        (lambda f: f(ZEROS, LAMP, out=np.broadcast_to(ZEROS[0], (5, 3))), "'out'.*read-only"),
        (lambda f: f(ZEROS, LAMP, out=ZEROS.astype("i4")), "'out'"),
        (lambda f: f(ZEROS, LAMP, bind={"table": 1}), "no resource named 'table'"),
    ],
)
def test_mistakes_name_their_cause(call, message):
    with pytest.raises(pm.BindingError, match=message):
        call(function("shade"))


def test_integers_on_the_device_are_not_booleans_or_out_of_range():
    with pytest.raises(pm.BindingError, match="'flag'.*expects bool"):
        function("choose")(pm.Buffer.zeros(2, "u4"), [1, 2], [3, 4])
    with pytest.raises(pm.BindingError, match="'id' expects uint32.*-1"):
        function("trace")(xp.asarray(np.int32(-1)), LAMP)


def test_outputs_may_not_overlap():
    for array in np.zeros((5, 4), "f4"), pm.Buffer.zeros((5, 4), "f4"):
        with pytest.raises(pm.BindingError, match="both written, and share memory"):
            function("flip")(LAMP, out={"to": array[:, :3], "power": array[:, 2]})


@every_language
def test_unknown_function(language):
    with pytest.raises(pm.BindingError, match="Did you mean 'shade'"):
        shader_in(language).function("shad")
