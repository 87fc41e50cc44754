"""Shaders, reflection, kernels, functions and graphs through the C API."""

import ctypes

import c_api
import numpy as np
import pytest
from c_api import (
    SCALE,
    c,
    constant,
    failure,
    host,
    kernel,
    make,
    named,
    read,
    value,
    whole_floats,
)


def strings(*items):
    return make("strings", items=items, count=len(items))


def constants(**things):
    return dict(zip(("constants", "constant_count"), named(**things), strict=True))


def result_of(shader, x, **options):
    y, made = x.copy(), c.kernel_create(shader, None, make("kernel_options", **options))
    c.kernel_run(made, y.size, 1, 1, *named(y=y))
    return y


def test_file_with_defines_and_includes_is_saved_whole(tmp_path, rng):
    folder, path = tmp_path / "части", tmp_path / "影 é.txt"
    folder.mkdir()
    (folder / "b.glsl").write_text("#define B 5")
    path.write_text("""#version 450
        #include "b.glsl"
        #include "c.glsl"
        layout(binding = 0) buffer Y { float y[]; };
        void main() { uint i = gl_GlobalInvocationID.x; y[i] = A * y[i] * y[i] + B * y[i] + C; }""")
    options = make(
        "shader_options",
        language=c.LANGUAGE_GLSL,
        defines=[make("named_text", name="A", text="3")],
        define_count=1,
        includes=[make("named_text", name="c.glsl", text="#define C 7")],
        include_count=1,
        include_dirs=strings(folder),
    )
    shader, x = c.shader_load(path, options), whole_floats(rng, 10)
    info = c.shader_get_info(shader)
    assert info.name.decode().endswith("影 é.txt") and info.language == c.LANGUAGE_GLSL
    assert c.shader_get_parameter(shader, 0).block_name == b"Y"
    saved, words = (
        host(c.shader_serialize(shader)).tobytes(),
        host(c.shader_spirv(shader, None, None, 0)),
    )
    (folder / "b.glsl").unlink()
    assert words.dtype == np.uint32 and words[0] == 0x07230203
    for it in (
        shader,
        c.shader_deserialize(saved, len(saved)),
        c.shader_from_spirv(words.tolist(), words.size),
    ):
        assert np.array_equal(result_of(it, x), 3 * x * x + 5 * x + 7)
    failure(c.ERROR_COMPILE, c.shader_from_spirv, words.tolist(), words.size // 2)
    named_source = make("shader_options", name="mine.wgsl")
    assert "mine.wgsl:1" in failure(c.ERROR_COMPILE, c.shader_create, "fn", named_source)


@pytest.mark.once
def test_slang_options(rng):
    source = """
        interface IStep { static float of(float x); }
        struct Twice : IStep { static float of(float x) { return 2 * x; } }
        struct Next : IStep { static float of(float x) { return x + ONE; } }
        type_param Last : IStep;
        RWStructuredBuffer<float> y;
        [numthreads(1, 1, 1)] void unused() {}
        [numthreads(1, 1, 1)] void both<First : IStep>(uint i : SV_DispatchThreadID) {
            y[i] = Last.of(First.of(y[i]));
        }"""
    fields = {
        "slang_arguments": strings("-DONE=1"),
        "slang_entry_points": strings("both"),
        "slang_specialize": strings("Twice"),
        "slang_specialize_entry": strings("Next"),
    }
    shader, x = c.shader_create(source, make("shader_options", **fields)), whole_floats(rng, 10)
    assert np.array_equal(result_of(shader, x), 2 * (x + 1))
    options = make("shader_options", **fields, slang_conformances=strings("Absent:IStep"))
    assert "Absent" in failure(c.ERROR_COMPILE, c.shader_create, source, options)


DECLARED = """
    struct Settings { id: i32, turn: mat2x3f, steps: array<vec4u, 2> }
    @id(7) override width = 8u;
    override gain = 1.5;
    override start = -3;
    override on = true;
    override open: f32;
    @group(1) @binding(4) var<uniform> settings: Settings;
    @group(0) @binding(0) var<storage, read_write> y: array<f32>;
    @group(0) @binding(1) var volume: texture_storage_3d<rgba16float, write>;
    @group(0) @binding(2) var linear: sampler;
    @compute @workgroup_size(width, 2) fn first(@builtin(global_invocation_id) id: vec3u) {
        if on && id.y == 0 { y[id.x] = gain * y[id.x] + f32(start); }
    }
    @compute @workgroup_size(1, 2, 3) fn second() { y[0] = f32(settings.id) + open; }"""


@pytest.mark.once
def test_reflection():
    shader = c.shader_create(DECLARED, None)
    info = c.shader_get_info(shader)
    assert (info.language, info.warnings) == (c.LANGUAGE_WGSL, b"")

    def listed(get, count):
        failure(c.ERROR_INDEX, get, shader, count)
        return {it.name.decode(): it for it in (get(shader, index) for index in range(count))}

    entries = listed(c.shader_get_entry_point, info.entry_point_count)
    assert {name: (it.stage, *it.workgroup_size) for name, it in entries.items()} == {
        "first": (c.STAGE_COMPUTE, 8, 2, 1),
        "second": (c.STAGE_COMPUTE, 1, 2, 3),
    }
    parameters = listed(c.shader_get_parameter, info.parameter_count)
    assert {
        name: (it.kind, it.set, it.binding, it.used, it.reads, it.writes, it.dimension, it.format)
        for name, it in parameters.items()
    } == {
        "settings": (c.PARAMETER_UNIFORM_BUFFER, 1, 4, 1, 1, 0, 0, b""),
        "y": (c.PARAMETER_STORAGE_BUFFER, 0, 0, 1, 1, 1, 0, b""),
        "volume": (c.PARAMETER_STORAGE_TEXTURE, 0, 1, 0, 0, 0, c.DIMENSION_3D, b"rgba16float"),
        "linear": (c.PARAMETER_SAMPLER, 0, 2, 0, 0, 0, 0, b""),
    }
    found = listed(c.shader_get_constant, info.constant_count)
    assert {
        name: (it.scalar, (d := it.default_value).kind, d.integer + d.unsigned_integer + d.real)
        for name, it in found.items()
    } == {
        "width": (c.SCALAR_U32, c.VALUE_UINT, 8),
        "gain": (c.SCALAR_F32, c.VALUE_FLOAT, 1.5),
        "start": (c.SCALAR_I32, c.VALUE_INT, -3),
        "on": (c.SCALAR_BOOL, c.VALUE_BOOL, 1),
        "open": (c.SCALAR_F32, c.VALUE_NONE, 0),
    }
    assert (found["width"].id, found["gain"].id) == (7, -1)

    order = list(parameters)
    failure(c.ERROR_TYPE, c.shader_parameter_type, shader, order.index("linear"))
    assert c.type_get_info(c.shader_parameter_type(shader, order.index("y"))).runtime_length
    settings = c.shader_parameter_type(shader, order.index("settings"))
    name, offset, turn = c.type_member(settings, 1)
    it = c.type_get_info(turn)
    assert (name, offset, it.kind, it.scalar) == (b"turn", 16, c.TYPE_MATRIX, c.SCALAR_F32)
    assert (it.name, it.count, it.columns, it.stride, it.row_major) == (b"mat2x3<f32>", 3, 2, 16, 0)
    offset, step = c.shader_layout(shader, "settings.steps[1]")
    assert (offset, c_api.dtype_of(step)) == (64, np.dtype(("u4", 4)))
    failure(c.ERROR_INDEX, c.type_member, settings, 3)
    failure(c.ERROR_TYPE, c.type_element, settings)


def test_entry_points_and_constants(rng):
    shader, x = c.shader_create(DECLARED, None), whole_floats(rng, 10)
    given = constants(width=3, gain=4.0, start=-9, open=0)
    assert np.array_equal(result_of(shader, x, entry="first", **given), 4 * x - 9)
    words = host(c.shader_spirv(shader, "first", *given.values()))
    assert np.array_equal(result_of(c.shader_from_spirv(words.tolist(), words.size), x), 4 * x - 9)
    first = c.kernel_create(shader, None, make("kernel_options", entry="first", **given))
    entry = c.kernel_get_entry_point(first)
    assert (entry.name, *entry.workgroup_size) == (b"first", 3, 2, 1)
    assert "second" in failure(c.ERROR_BINDING, c.kernel_create, shader, None, None)

    sized = """#version 450
        layout(constant_id = 0) const int n = 2;
        layout(binding = 0) buffer Y { float y[n]; };
        void main() { y[0] = 1; }"""
    assert c.type_get_info(c.kernel_layout(kernel(sized, **constants(n=5)), "y")[1]).count == 5
    options = make("kernel_options", subgroup_size=3)
    assert "subgroup" in failure(
        c.ERROR_LIMIT, c.kernel_create, c.shader_create(SCALE, None), None, options
    )


def test_threads_groups_and_indirect_groups_on_three_axes():
    count = kernel(
        """
        @group(0) @binding(0) var<storage, read_write> seen: array<array<array<u32, 8>, 8>, 8>;
        @compute @workgroup_size(2, 2, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
            seen[id.z][id.y][id.x] += 1;
        }""",
        no_bounds_checks=1,
    )
    seen, expected = c.buffer_zeros(None, c.SCALAR_U32, None, [8] * 3, 3), np.zeros([8] * 3)
    c.kernel_run(count, 3, 5, 7, *named(seen=seen))
    c.kernel_dispatch(count, 3, 1, 2)
    c.kernel_dispatch_indirect(count, c.buffer_create(None, value([1, 4, 3])))
    for x, y, z in [(3, 5, 7), (6, 2, 4), (2, 8, 6)]:
        expected[:z, :y, :x] += 1
    assert np.array_equal(read(seen), expected)


def test_missing_feature_is_named(monkeypatch):
    monkeypatch.setenv("PUMICE_DISABLE", "shaderFloat64")
    device = c.device_open(None)
    assert not c.device_has(device, "shaderFloat64")
    assert "shaderFloat64" in failure(
        c.ERROR_FEATURE, kernel, SCALE.replace("f32", "f64").replace("+ bias", ""), device
    )


def test_checked_mode(rng):
    x, y = whole_floats(rng, 2, 4)
    arguments = named(x=x, y=y, gain=1)
    assert "index 4" in failure(
        c.ERROR_BOUNDS, c.kernel_run, kernel(SCALE, checked=1), 5, 1, 1, *arguments
    )


def test_graph_replays_what_was_recorded(rng):
    scale, (x, y) = kernel(SCALE), whole_floats(rng, 2, 8)
    total, graph = c.buffer_create(None, value(y)), c.graph_create(None)
    c.kernel_set(scale, *named(x=c.buffer_create(None, value(x)), y=total, gain=2))
    for finish, gain in [(c.graph_end, 2), (c.graph_cancel, 100)]:
        c.graph_begin(graph)
        c.kernel_run(scale, 8, 1, 1, *named(gain=gain))
        failure(c.ERROR, c.buffer_read, total)
        finish(graph)
    failure(c.ERROR, c.graph_end, graph)
    c.graph_replay(graph, 5)
    assert np.array_equal(read(total), y + 10 * x)


FUNCTIONS = """#version 450
    layout(constant_id = 0) const float bias = 0;
    layout(binding = 0) readonly buffer Table { float table[]; };
    struct Light { vec3 to; float power; };
    float shade(vec3 normal, Light light) { return dot(normal, light.to) * light.power + bias; }
    void look_up(uint index, inout float total, out float found) {
        total += found = table[index];
    }"""


def function(name, source=FUNCTIONS, **options):
    return c.function_create(
        c.shader_create(source, None), None, name, make("function_options", **options)
    )


def test_function_broadcasts_on_the_host_and_on_the_device(rng):
    bias = np.array(5, np.float32)
    shade = function("shade", **constants(bias=constant(bias)))
    bias[()] = np.nan
    normals, powers = whole_floats(rng, 4, 5, 3), whole_floats(rng, 4, 1)
    light, expected = {"to": [1, 2, 3], "power": powers}, normals @ [1, 2, 3] * powers + 5
    arguments = [value(normals), value(light, "light")]
    assert np.array_equal(host(c.function_call(shade, arguments, 2, None)[0]), expected)

    out = np.zeros((5, 4)).T
    assert c.function_call(shade, arguments, 2, make("call_options", out=value(out)))[0] is None
    assert np.array_equal(out, expected)
    assert "needs a name" in failure(
        c.ERROR_INVALID_ARGUMENT, c.function_call, shade, arguments[::-1], 2, None
    )

    arguments[0] = value(c.buffer_create(None, value(normals)))
    result, _ = c.function_call(shade, arguments, 2, None)
    assert np.array_equal(read(c.data_buffer(result)), expected)
    failure(c.ERROR_TYPE, c.data_array, result)


def test_function_writes_to_its_parameters(rng):
    table, total = whole_floats(rng, 2, 9)
    index, start = rng.permutation(9), total.copy()
    options = make("call_options", bind=[value(table, "table")], bind_count=1)
    arguments = [value(index), value(total)]
    result, outputs = c.function_call(function("look_up"), arguments, 2, options)
    assert result is None and np.array_equal(host(c.data_member(outputs, "found")), table[index])
    assert "found" in failure(c.ERROR_BINDING, c.data_member, outputs, "fund")
    c.function_call(function("look_up"), arguments, 2, options, None, None)
    assert np.array_equal(total, start + 2 * table[index])
    index[0] = 9
    failure(c.ERROR_BOUNDS, c.function_call, function("look_up", checked=1), arguments, 2, options)


def test_gradients(rng):
    source = """
        struct Line : IDifferentiable { float slope; float offset; };
        [Differentiable] float line(Line it, int gain, float x) {
            return gain * (it.slope * x + it.offset);
        }"""
    shader = c.shader_create(source, make("shader_options", language=c.LANGUAGE_SLANG))
    line, (x, cotangent) = c.function_create(shader, None, "line", None), whole_floats(rng, 2, 6)
    arguments = [value({"slope": 3, "offset": 1}), value(2), value(x, "x")]
    gradients = (ctypes.POINTER(c_api.TYPES["pumice_data"]) * 3)()
    c.function_vjp(line, value(cotangent), arguments, 3, None, gradients)
    of_line, of_gain, of_x = map(c_api.result_of, gradients)
    assert of_gain is None and np.array_equal(host(of_x), 6 * cotangent)
    assert host(c.data_member(of_line, "slope")) == 2 * cotangent @ x

    stale = type(gradients).from_buffer_copy(gradients)
    failure(c.ERROR_INVALID_ARGUMENT, c.function_vjp, line, None, arguments, 3, None, stale)
    assert not any(stale)
