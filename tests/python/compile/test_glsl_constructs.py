"""GLSL that has no `main`, and constructs for which glslang's output must be mended."""

import numpy as np
import pytest
from helpers import message, skip_for
from numpy.testing import assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once


@pytest.mark.parametrize("version", ["", "#version 300 es", "#version 330", "#version 450"])
def test_a_library_loads_but_is_no_kernel(version):
    library = f"""{version}
        layout(constant_id = 4) const int taps = 3;
        layout(std430) buffer Table {{ float table[]; }};
        float lookup(int i) {{ return table[i % taps]; }}"""
    shader = pm.Shader(library, language="glsl")
    assert shader.interface.entry_points == []
    assert [it.name for it in shader.interface.constants] == ["taps"]
    assert [it.block_name for it in shader.interface.parameters] == ["Table"]
    assert "shader.function" in message(pm.BindingError, pm.Kernel, shader)
    assert "no entry point" in message(pm.BindingError, shader.spirv)
    broken = library.replace("% taps", "% tabs")
    assert message(pm.CompileError, pm.Shader, broken, language="glsl").startswith("<glsl>:4:")


def test_the_vector_decoder_of_a_tensor_load_is_left_out():
    shader = pm.Shader("""#version 460
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_NV_cooperative_matrix2 : require
        #extension GL_NV_cooperative_matrix_decode_vector : require
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 32) in;
        buffer Data { float data[]; };
        layout(buffer_reference) buffer Pair { vec2 both; };
        float one(const Pair pair, const uint block[2], const uint at[2]) {
            return pair.both[at[1]];
        }
        vec2 two(const Pair pair, const uint block[2], const uint at[2]) { return pair.both; }
        void main() {
            coopmat<float, gl_ScopeWorkgroup, 32, 32, gl_MatrixUseAccumulator> tile;
            tensorLayoutNV<2> shape = createTensorLayoutNV(2);
            coopMatLoadTensorNV(tile, data, 0, shape, one, two);
            coopMatStoreTensorNV(tile, data, 0, shape);
        }""")
    module = shader.spirv("main")
    assert b"one(" in module
    assert b"two(" not in module
    assert b"SPV_NV_cooperative_matrix_decode_vector" not in module


def test_a_mixed_dot_product_runs_or_names_its_feature(device, need, rng):
    need("shaderFloat16")
    source = """#version 460
        #extension GL_EXT_spirv_intrinsics : require
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        spirv_instruction(extensions = ["SPV_VALVE_mixed_float_dot_product"],
                          capabilities = [6912], id = 6916)
        float mixed(f16vec2 a, f16vec2 b, float sum);
        buffer Data { vec4 x; };
        void main() { x.x = mixed(f16vec2(x.xy), f16vec2(x.zw), 1.0); }"""
    try:
        shader = pm.Shader(source)
    except pm.CompileError as error:
        if "newer than pumice's SPIR-V validator" not in str(error):
            raise
        skip_for(error)  # The cross builds have an older SPIRV-Tools.
    feature = "shaderMixedFloatDotProductFloat16AccFloat32"
    if feature not in device.info.features:
        assert feature in message(pm.FeatureError, pm.Kernel, shader)
        return
    x = rng.integers(1, 9, 4).astype(np.float32)
    expected = x[:2] @ x[2:] + 1
    pm.Kernel(shader).run(1, x=x)
    assert x[0] == expected


@pytest.mark.parametrize("length", ["width / 8", "width - 2"])
def test_arrays_may_be_empty_at_the_default_constants(length, rng):
    shader = pm.Shader(f"""#version 450
        layout(constant_id = 0) const int width = 1;
        const int n = {length};
        buffer Data {{ float data[n]; }};
        shared float staged[n];
        void main() {{
            float copy[n];
            for (int i = 0; i < n; i++) copy[i] = staged[i] = data[i];
            for (int i = 0; i < n; i++) data[i] = copy[i] + staged[n - 1 - i];
        }}""")
    data = rng.random(3 if "/" in length else 22, np.float32)
    expected = data + data[::-1]
    pm.Kernel(shader, constants={"width": 24}).run(1, data=data)
    assert_array_equal(data, expected)
    assert "It must be at least 1" in message(pm.BindingError, pm.Kernel, shader)


def test_a_message_that_overflows_the_compilers_buffer_is_cut():
    name = "n" * 1000
    source = f"""#version 450
        struct {name}a {{ float {name}x; }};
        struct {name}b {{ int {name}y; }};
        void main() {{ {name}a a; {name}b b = a; }}"""
    assert "cannot convert" in message(pm.CompileError, pm.Shader, source)


def test_a_parameter_may_have_a_length_that_is_computed_from_constants(rng):
    library = """layout(constant_id = 0) const int radius = 1;
        const int width = 2 * radius + 1;
        float last(float taps[2 * radius + 1]) { return taps[2 * radius]; }
        void halve(inout float taps[width]) { for (int i = 0; i < width; i++) taps[i] *= 0.5; }
        void clear(out float taps[2 * radius + 1]) { taps[0] = 0.0; }"""
    shader, constants = pm.Shader(library, language="glsl"), {"radius": 3}
    taps = rng.random((4, 7), np.float32)
    expected = taps / 2
    shader.function("halve", constants)(taps)
    assert_array_equal(taps, expected)
    for name in "last", "clear":
        assert "named length" in message(pm.BindingError, shader.function, name, constants)
    # glslang would lose the result of this call. Whether it finds the overload at all depends on
    # the addresses at which it allocates the two lengths.
    caller = library + "void main() { float own[2 * radius + 1]; clear(own); }"
    with pytest.raises(pm.CompileError, match="named length|no matching overloaded function"):
        pm.Shader(caller, language="glsl")


@pytest.mark.parametrize("layouts", [("std140", "std430"), ("std430", "std140")])
def test_whole_arrays_and_structs_of_booleans(layouts, rng):
    shader = pm.Shader(f"""#version 450
        struct Cell {{ bvec2 sides[2]; int id; bool alive; }};
        layout({layouts[0]}) buffer In {{ bool grid[2][3]; Cell cells[2]; }} a;
        layout({layouts[1]}) buffer Out {{ bool grid[2][3]; Cell cells[2]; bool same[3]; }} b;
        bool[3] flipped(const bool row[3]) {{ return bool[](row[2], row[1], row[0]); }}
        Cell kept(const Cell cell) {{ return cell; }}
        void main() {{
            bool local[2][3] = a.grid;
            b.grid = bool[2][3](flipped(a.grid[1]), local[0]);
            b.cells = Cell[](a.cells[1], kept(a.cells[0]));
            Cell first = a.cells[0];
            b.same = bool[](first == a.cells[0], a.cells[1] == first, local != a.grid);
        }}""")
    grid, sides = rng.random((2, 3)) < 0.5, rng.random((2, 2, 2)) < 0.5
    cells = [{"sides": sides[k], "id": k, "alive": k == 1} for k in range(2)]
    b = shader.buffer("b")
    pm.Kernel(shader).run(1, a={"grid": grid, "cells": cells}, b=b)
    assert_array_equal(b["grid"], [grid[1, ::-1], grid[0]])
    assert_array_equal(b["cells[0].sides"], sides[1])
    assert_array_equal(b["cells[1].sides"], sides[0])
    assert (bool(b["cells[0].alive"]), bool(b["cells[1].alive"])) == (True, False)
    assert_array_equal(b["same"], [True, False, False])
