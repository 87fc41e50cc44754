"""GLSL as it is written for OpenGL."""

import pickle

import numpy as np
import pytest
from helpers import message
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once


def source(declarations, body, version="430", element="float"):
    return f"""#version {version}
        layout(local_size_x = 8) in;
        layout(std430, binding = 0) buffer Result {{ {element} result[]; }};
        {declarations}
        void main() {{ int i = int(gl_GlobalInvocationID.x); {body} }}"""


def kernel_of(*parts, **options):
    return pm.Kernel(pm.Shader(source(*parts, **options)))


def results(kernel, dtype=np.float32, /, **values):
    result = np.zeros(8, dtype)
    kernel.run(8, result=result, **values)
    return result


def nearest(pixels):
    return pm.Texture(pixels).with_sampler(pm.Sampler("nearest"))


# Loose uniforms


@pytest.mark.parametrize("version", ["430", "460 core", "440 compatibility", "320 es"])
def test_loose_uniforms_of_each_kind(version, rng):
    declarations = """
        struct Wave { vec2 phase; bool on; };
        layout(location = 3) uniform mat3x2 mixing;
        uniform Wave waves[2];
        float first() { return waves[0].phase.x; }
        uniform bvec2 flags;
        uniform uint steps[8], extra;"""
    body = """result[i] = (mixing * vec3(1, 2, 3))[i % 2] + first() + float(steps[i] + extra)
        + (flags[i % 2] ? 10.0 : 0.0) + (waves[i % 2].on ? waves[i % 2].phase.y : 0.0);"""
    shader = pm.Shader(source(declarations, body, version))
    assert shader.interface.warnings == ""
    assert shader.layout("flags").type == "bvec2"
    mixing, phase, steps = rng.random((2, 3)), rng.random((2, 2)), rng.integers(0, 9, 8)
    waves = [{"phase": phase[0], "on": False}, {"phase": phase[1], "on": True}]
    given = {"mixing": mixing, "waves": waves, "flags": [True, False], "steps": steps}
    kernel = pm.Kernel(shader)
    assert "'extra' (uint)" in message(pm.BindingError, results, kernel, **given)
    pair = mixing @ [1, 2, 3] + phase[0, 0] + [10, phase[1, 1]]
    assert_allclose(results(kernel, extra=5, **given), np.tile(pair, 4) + steps + 5, rtol=1e-6)


DEFAULTS = source(
    """const int half_width = 2;
    uniform float gain = sqrt(4.0) + 1.0, bias, taps[] = float[](1, 2, 3, 4, 5, 6, 7, 8);
    layout(location = 2) uniform mat2x3 basis = mat2x3(1, 2, 3, 4, 5, 6);
    uniform struct { ivec2 at; bool on; } spots[half_width] = {{{-1, 2}, true}, {{3, 4}, false}};
    uniform int[2] grid[] = {{0, 0}, {10, 20}};""",
    """result[i] = taps[i] * gain + bias + basis[i % 2][i % 3] + float(grid[1][i % 2])
        + (spots[i % 2].on ? spots[i % 2].at.x : spots[i % 2].at.y);""",
)


def expected_with(gain=3, taps=range(1, 9), basis=((1, 4), (2, 5), (3, 6))):
    i = np.arange(8)
    return np.array(taps) * gain + 0.5 + np.array(basis)[i % 3, i % 2] + np.tile([9, 24], 4)


@pytest.mark.parametrize("checked", [False, True])
def test_initializers_are_defaults(checked, rng):
    kernel = pm.Kernel(pickle.loads(pickle.dumps(pm.Shader(DEFAULTS))), checked=checked)
    assert "'bias' (float), which is not" in message(pm.BindingError, results, kernel)
    assert_array_equal(results(kernel, bias=0.5), expected_with())
    basis = rng.integers(0, 99, (3, 2))
    assert_array_equal(results(kernel, gain=0, basis=basis), expected_with(0, basis=basis))
    # A value stays until another is given, and a part of an array leaves the rest as it was.
    kernel.set({"taps[2]": 50, "gain": pm.Buffer(np.float32(7))})
    assert_array_equal(results(kernel), expected_with(7, [1, 2, 50, 4, 5, 6, 7, 8], basis))


def test_a_default_may_be_a_double_or_a_constant(need):
    need("shaderFloat64")
    declarations = """layout(constant_id = 0) const int n = 1;
        uniform int count = n * 2;
        uniform dvec2 fine = dvec2(0.1lf, 1e300lf);"""
    shader = pm.Shader(source(declarations, "result[i] = fine[i % 2] * count;", element="double"))
    result = results(pm.Kernel(shader, constants={"n": 3}), np.float64)
    assert_array_equal(result, np.tile([0.1, 1e300], 4) * 6)


def test_samplers_in_structs(rng):
    kernel = kernel_of(
        """struct Layer { sampler2D map; float weight; };
        uniform Layer layers[2];
        layout(location = 7) uniform sampler2D base;
        float weighted(Layer layer, int x) {
            return texelFetch(layer.map, ivec2(x, 0), 0).r * layer.weight;
        }""",
        """result[i] = weighted(layers[0], i) + texelFetch(base, ivec2(i, 0), 0).r
            + texelFetch(layers[1].map, ivec2(i, 0), 0).r * layers[1].weight;""",
    )
    a, b, c = rng.random((3, 1, 8), np.float32)
    layers = [{"map": nearest(a), "weight": 2}, {"map": nearest(b), "weight": 3}]
    result = results(kernel, layers=layers, base=nearest(c))
    assert_allclose(result, (2 * a + 3 * b + c)[0], rtol=1e-6)


@pytest.mark.parametrize("struct", ["struct Maps", "struct"])
def test_a_struct_of_nothing_but_samplers(struct, rng):
    declarations = f"uniform {struct} {{ sampler2D height; }} maps;"
    kernel = kernel_of(declarations, "result[i] = texelFetch(maps.height, ivec2(i, 0), 0).r;")
    pixels = rng.random((1, 8), np.float32)
    assert_array_equal(results(kernel, maps={"height": nearest(pixels)}), pixels[0])


@pytest.mark.parametrize(
    ("declarations", "sampler", "remedy"),
    [
        ("uniform sampler2D maps[2][2];", "maps[1][0]", "Give it one dimension"),
        ("struct S { sampler2D map; }; uniform S all[2];", "all[i].map", "Index a global array"),
    ],
)
def test_samplers_that_vulkan_cannot_reach(declarations, sampler, remedy):
    text = source(declarations, f"result[i] = texelFetch({sampler}, ivec2(0), 0).r;")
    assert remedy in message(pm.CompileError, pm.Shader, text)


def test_each_kind_of_resource_has_its_own_binding_numbers(rng):
    kernel = kernel_of(
        """layout(packed, binding = 0) uniform Scale { vec3 unused; float scale; };
        layout(shared) buffer Offsets { float offsets[]; };
        layout(binding = 0) uniform sampler2D sampled;
        layout(binding = 0, r32f, location = 1) readonly uniform image2DRect loaded;
        layout(binding = 0) uniform atomic_uint calls;
        uniform mediump float bias;""",
        """atomicCounterIncrement(calls);
        result[i] = texelFetch(sampled, ivec2(i, 0), 0).r * scale
            + imageLoad(loaded, ivec2(i, 0)).r + offsets[i] + bias;""",
    )
    a, b, c = rng.random((3, 1, 8), np.float32)
    calls = np.zeros(1, np.uint32)
    given = {"sampled": nearest(a), "loaded": b, "offsets": c[0], "calls": calls}
    result = results(kernel, scale=3, bias=0.1234567, **given)
    assert_allclose(result, (3 * a + b + c)[0] + 0.1234567, rtol=1e-6)
    assert calls[0] == 8


def test_an_image_parameter_takes_the_format_of_its_argument(rng):
    declarations = """layout(r32f) writeonly uniform image2D first, sampler, last;
        layout(rgba8) writeonly uniform image2D other;
        uniform float values[8];
        void put(writeonly image2D to, int i) { imageStore(to, ivec2(i, 0), vec4(values[i])); }
        void put_mirrored(writeonly image2D to, int i) { put(to, 7 - i); }"""
    values, pixels = rng.random(8, np.float32), np.zeros((2, 1, 8), np.float32)
    kernel = kernel_of(declarations, "put(first, i); put_mirrored(sampler, i);")
    kernel.run(8, values=values, first=pixels[0], sampler=pixels[1])
    assert_array_equal(pixels[:, 0], [values, values])
    mixed = source(declarations, "put(first, i); put(other, i);")
    assert "'to' is given images of different" in message(pm.CompileError, pm.Shader, mixed)


# Atomic counters


def test_a_variable_that_hides_a_counter_is_not_passed_as_one():
    declarations = """uniform atomic_uint n;
        uint read(atomic_uint counter) { return atomicCounter(counter); }
        uint read(uint number) { return number; }"""
    text = source(declarations, "uint n = 1u; result[i] = read(n);")
    assert "Rename the variable" in message(pm.CompileError, pm.Shader, text)


@pytest.mark.parametrize("passed", [False, True])
@pytest.mark.parametrize(("version", "suffix"), [("460", ""), ("450", "ARB")])
def test_the_functions_of_counters(version, suffix, passed, rng):
    names = ["Add", "Subtract", "Min", "Max", "And", "Or", "Xor"]
    counters = "each" if passed else "totals"
    calls = "".join(f"atomicCounter{it}{suffix}({counters}[{k}], x);" for k, it in enumerate(names))
    kernel = kernel_of(
        f"""#extension GL_ARB_shader_atomic_counter_ops : enable
        layout(binding = 2, offset = 8) uniform atomic_uint;
        layout(binding = 2) uniform atomic_uint totals[7];
        uniform uint values[8];
        void update({"atomic_uint each[7], " if passed else ""}uint x) {{ {calls} }}""",
        f"update({'totals, ' if passed else ''}values[i]);",
        version=version,
    )
    values, totals = (rng.integers(0, 2**32, n, np.uint32) for n in (8, 7))
    ufuncs = [np.add, np.subtract, np.minimum, np.maximum]
    ufuncs += [np.bitwise_and, np.bitwise_or, np.bitwise_xor]
    expected = [
        ufunc.reduce([start, *values], dtype=np.uint32)
        for ufunc, start in zip(ufuncs, totals, strict=True)
    ]
    kernel.run(8, values=values, totals=totals)
    assert_array_equal(totals, expected)


def test_what_counters_return_and_how_they_bind():
    kernel = kernel_of(
        """layout(binding = 0, offset = 4) uniform atomic_uint up, down;
        uint next(atomic_uint counter);
        uint twice(atomic_uint counter) { next(counter); return next(counter); }
        layout(binding = 0, offset = 0) uniform atomic_uint idle;
        layout(binding = 1) uniform atomic_uint pair[2];
        uint next(atomic_uint counter) { return atomicCounterIncrement(counter); }""",
        """if (i != 0) return;
        result[0] = atomicCounterIncrement(up);
        result[1] = atomicCounterDecrement(down);
        memoryBarrierAtomicCounter();
        result[2] = twice(up);
        result[3] = next(pair[atomicCounter(down) - 18u]);
        result[4] = atomicCounterExchange(pair[0], 77u);
        result[5] = atomicCounterCompSwap(pair[0], 77u, atomicCounter(up));""",
        version="460",
        element="uint",
    )
    both, pair = pm.Buffer(np.uint32([10, 20])), np.uint32([30, 40])
    result = results(kernel, np.uint32, up=both[:1], down=both[1:], pair=pair)
    assert result[:6].tolist() == [10, 19, 12, 40, 30, 77]
    assert (np.asarray(both).tolist(), pair.tolist()) == ([13, 19], [13, 41])


# Names, versions and extensions


def test_names_that_vulkan_has_taken(rng):
    kernel = kernel_of(
        """struct textureCube { float sampler, samplerShadow; bool utexture3D; };
        uniform textureCube subpassInput;
        uniform sampler2D texture;
        float pick(sampler2D sampler, float x) { return texture2DLod(sampler, vec2(x, 0), 0).r; }""",
        """float sample = pick(texture, (i + 0.5) / 8.0);
        result[i] = subpassInput.utexture3D ? sample * subpassInput.sampler : 0.0;""",
    )
    pixels = rng.random((1, 8), np.float32)
    fields = {"sampler": 2, "samplerShadow": 0, "utexture3D": True}
    assert_array_equal(results(kernel, texture=nearest(pixels), subpassInput=fields), pixels[0] * 2)


@pytest.mark.parametrize("version", ["140", "330 core", "400"])
def test_old_versions_with_extensions(version):
    names = ["compute_shader", "shader_storage_buffer_object", "arrays_of_arrays"]
    extensions = "".join(f"\n#extension GL_ARB_{it} : require // Core." for it in names)
    kernel = kernel_of(
        "", "float patch[2][2]; patch[1][0] = i; result[i] = patch[1][0];", version + extensions
    )
    assert_array_equal(results(kernel), np.arange(8))


def test_a_variable_group_size_is_given_as_constants():
    text = source("", "result[i] = gl_LocalGroupSizeARB.x;").replace(
        "layout(local_size_x = 8)",
        "#extension GL_ARB_compute_variable_group_size : require\nlayout(local_size_variable)",
    )
    assert_array_equal(results(pm.Kernel(pm.Shader(text), constants={"0": 4})), 4)


def test_subroutines_are_chosen_by_number():
    kernel = kernel_of(
        """subroutine float Curve(float x, out int[1] tag);
        subroutine uniform Curve outer, inner[2];
        float both(float x, int k) { int t[1]; return outer(inner[k](x, t), t) + t[0]; }
        subroutine(Curve) float square(float x, out int t[1]) { t[0] = 0; return x * x; }
        layout(index = 0) subroutine(Curve) float negate(float x, out int t[1]) {
            t[0] = 100;
            return -x;
        }""",
        "result[i] = both(i, i % 2);",
    )
    i = np.arange(8)
    assert_array_equal(results(kernel, outer=1, inner=[0, 1]), np.where(i % 2, i**4, i**2))
    assert_array_equal(results(kernel, outer=0), 100 + np.where(i % 2, -(i**2), i))


def test_drawing_with_the_names_of_old_versions(rng):
    vertex = """#version 130
        uniform float size = 4.0;
        varying vec2 place;
        void main() {
            place = vec2(gl_VertexID & 1, gl_VertexID >> 1) * size / 2.0;
            gl_Position = vec4(place * 2.0 - 1.0, float(gl_InstanceID), 1.0);
        }"""
    fragment = """#version 120
        varying vec2 place;
        uniform sampler2D picture;
        uniform float gain;
        void main() { gl_FragColor = texture2D(picture, place) * gain; }"""
    pixels = rng.random((4, 4, 4), np.float32)
    target = pm.Texture(np.zeros_like(pixels))
    pm.draw(
        pm.Shader(fragment, name="old.frag"),
        target,
        3,
        {"picture": nearest(pixels), "gain": 2},
        vertex_shader=pm.Shader(vertex, name="old.vert"),
    )
    assert_array_equal(np.asarray(target), pixels * 2)


# Messages


def test_printf_keeps_its_escapes(capfd):
    body = r'if (i == 0) printf("\"%d\", a\\b\n", n);'
    kernel_of("uniform int n = 4;", body).run(8)
    pm.sync()
    assert capfd.readouterr().out == '"4", a\\b\n'


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("float f() { return absent; }", "3:20: error: 'absent': undeclared"),
        ("uniform float sampler; float sampler;", "error: 'sampler': redefinition"),
        ("uniform float late = gain;", "constant"),
        ("uniform sampler2DRect flat_map;", "3:1: error: Vulkan has no rectangle textures"),
        ("atomic_uint count;", "3:1: error: an atomic_uint must be a uniform"),
    ],
)
def test_errors_point_into_the_source(line, expected):
    includes = {"part.h": f"/* Two\nlines */ uniform float gain = 1.0;\n{line}\n"}
    text = message(pm.CompileError, pm.Shader, source('#include "part.h"', ""), includes=includes)
    assert text.startswith("part.h:3:")
    assert expected in text
    assert line in text
    text = message(pm.CompileError, pm.Shader, source("uniform int n;", "wrong = n;", "330"))
    assert text.startswith("<glsl>:5:")
