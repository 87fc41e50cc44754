"""Shaders that have many entry points, or entry points that call each other."""

import numpy as np
import pytest
from helpers import message, words
from numpy.testing import assert_array_equal

import pumice as pm

COUNT = 19


def many_in_wgsl(factors):
    source = "@group(0) @binding(0) var<storage, read_write> x: array<u32>;"
    source += "@group(0) @binding(1) var<storage> unused: u32;"
    source += "@fragment fn paint() -> @location(0) f32 { return 1; }"
    for i, factor in enumerate(factors):
        source += f"""const factor{i} = {factor}u; override shift{i} = {i}u;
            fn scale{i}(value: u32) -> u32 {{ return value * factor{i} + shift{i}; }}
            @compute @workgroup_size({i + 1}) fn e{i}(@builtin(local_invocation_index) at: u32) {{
                if at == 0 {{ x[{i}] = scale{i}(x[{i}]); }}
            }}"""
    return pm.Shader(source)


@pytest.mark.parametrize("language", ["wgsl", "spirv"])
def test_each_of_many_entry_points_runs_its_own_code(rng, language):
    factors, x = words(rng, COUNT), words(rng, COUNT)
    shifts = np.arange(COUNT, dtype=np.uint32)
    shifts[7] = 1000
    expected = x * factors + shifts
    shader, constants = many_in_wgsl(factors), {"shift7": 1000}
    if language == "spirv":
        shader, constants = pm.Shader(shader.spirv(constants=constants)), {}
    for i in rng.permutation(COUNT):
        kernel = pm.Kernel(shader, f"e{i}", constants=constants)
        assert kernel.workgroup_size == (i + 1, 1, 1)
        assert len(kernel.parameters) == len(shader.interface.parameters)
        kernel.run(i + 1, x=x)
    assert_array_equal(x, expected)


STEP = "void advance(uint i : SV_DispatchThreadID) { x[i] = x[i] * 3 + i; }"
STEP_BY = "void advance(uint i : SV_DispatchThreadID, uniform uint by) { x[i] = x[i] * by + i; }"


@pytest.mark.parametrize(
    "callee, call, bindings",
    [
        (f"[numthreads(2, 1, 1)] {STEP}", "advance(i)", {}),
        (f'[shader("compute")] [numthreads(2, 1, 1)] {STEP_BY}', "advance(i, 3)", {"by": 3}),
        (f"[numthreads(2, 1, 1)] {STEP.replace('advance', 'step')}", "step(i)", {}),
    ],
    ids=["numthreads", "uniform", "named as a built-in"],
)
@pytest.mark.parametrize("checked", [False, True])
def test_an_entry_point_calls_another(rng, callee, call, bindings, checked):
    source = f"""RWStructuredBuffer<uint> x; {callee}
        [numthreads(4, 1, 1)] void twice(uint i : SV_DispatchThreadID) {{ {call}; {call}; }}"""
    shader = pm.Shader(source, language="hlsl")
    assert [it.workgroup_size[0] for it in shader.interface.entry_points] == [2, 4]
    x, i = words(rng, 8), np.arange(8, dtype=np.uint32)
    expected = ((x * 3 + i) * 3 + i) * 3 + i
    pm.Kernel(shader, "twice", checked=checked).run(8, x=x)
    pm.Kernel(shader, call.split("(")[0], checked=checked).run(8, x=x, **bindings)
    assert_array_equal(x, expected)
    if bindings:
        assert "Choose one with 'entry'" in message(pm.CompileError, shader.spirv)
    else:
        assert len(pm.Shader(shader.spirv()).interface.entry_points) == 2


def test_an_entry_point_calls_one_that_it_imports(rng, tmp_path):
    library = f"RWStructuredBuffer<uint> x; [numthreads(2, 1, 1)] {STEP}"
    (tmp_path / "steps.slang").write_text(library)
    source = """import steps;
        [numthreads(4, 1, 1)] void main(uint i : SV_DispatchThreadID) { advance(i); }"""
    x = words(rng, 8)
    expected = x * 3 + np.arange(8, dtype=np.uint32)
    pm.Kernel(pm.Shader(source, include_dirs=[tmp_path])).run(8, x=x)
    assert_array_equal(x, expected)
