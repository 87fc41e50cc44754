"""Raw bytes that were laid out for WebGPU or Direct3D are read as they would be there."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import anew, message, words
from numpy.testing import assert_array_equal
from simple_kernels import result, wgsl_kernel

import pumice as pm

NESTED = """
    const line = 16;
    struct Leaf { @align(2 * line) /* @align(4) */ value: u32 }
    struct Wide { @align(16) @size(20) first: u32, second: u32 }
    alias Leaves = array<Leaf, 2>;
    struct Branch { tag: u32, leaves: Leaves }
    struct Tree { tag: u32, wide: Wide, @size(100) branch: Branch, last: Wide, end: u32 }"""
NESTED_OFFSETS = {
    "wide.first": 16,
    "wide.second": 36,
    "branch.tag": 64,
    "branch.leaves[0].value": 96,
    "branch.leaves[1].value": 128,
    "last.second": 196,
    "end": 208,
}


@pytest.mark.parametrize(
    "declaration, tree, start",
    [
        ("var<storage> data: Tree;", "data", 0),
        ("var<uniform> data: Tree;", "data", 0),
        ("var<storage> data: array<Tree>;", "data[1]", 224),
    ],
)
def test_align_raises_the_alignment_of_nested_structs(rng, declaration, tree, start):
    body = f"var copy = {tree};"
    body += "".join(f"out[{i}] = copy.{path};" for i, path in enumerate(NESTED_OFFSETS))
    kernel = wgsl_kernel(f"{NESTED} @group(0) @binding(1) {declaration}", body)
    data = words(rng, (start + 224) // 4)
    expected = [data[(start + offset) // 4] for offset in NESTED_OFFSETS.values()]
    assert_array_equal(result(kernel, len(expected), data=data.tobytes()), expected)


def test_a_pickled_kernel_keeps_the_layout_of_its_nested_structs():
    """The stored kernel has naga's layout, and a Buffer, raw bytes, a dict and an array bound.

    It copies one value from each, and counts in the Buffer, which is stored beside it.
    """
    stored = pickle.loads(Path(__file__).with_name("wgsl-kernel-1.pickle").read_bytes())
    for kernel, typed in (pickle.loads(pickle.dumps(stored)), stored):
        assert result(kernel, 5, np.float32).tolist() == [22, 50, 29, 42, 53]
        assert typed.numpy()["last"] == 31


def test_a_newly_pickled_kernel_has_the_layout_of_webgpu(rng):
    kernel = wgsl_kernel(f"{NESTED} @group(0) @binding(1) var<storage> t: Tree;", "out[0] = t.end;")
    data = words(rng, 224 // 4)
    kernel.set(t=data.tobytes())
    assert result(pickle.loads(pickle.dumps(kernel)), 1) == data[NESTED_OFFSETS["end"] // 4]


def test_a_struct_that_alignment_makes_too_large_is_an_error():
    source = "struct A { @align(1 << 29) a: u32 } struct B { a: u32, b: A, c: u32, d: A, e: u32 }"
    assert "larger than" in message(pm.CompileError, pm.Shader, source)


def hlsl(declarations, body, *arguments):
    source = f"""{declarations} RWStructuredBuffer<float> c;
        [numthreads(1, 1, 1)] void main() {{ {body} }}"""
    return pm.Shader(source, language="hlsl", slang=pm.SlangOptions(arguments=list(arguments)))


def offsets_read(declarations, paths, *arguments, **options):
    """The byte offsets in `data` at which the shader finds the floats that `paths` name."""
    body = "".join(f"c[{i}] = {path};" for i, path in enumerate(paths))
    kernel = pm.Kernel(hlsl(declarations, body, *arguments), **options)
    c = np.zeros(len(paths), "f4")
    layout = kernel.layout("data")
    size = 2 * layout[1].offset if "StructuredBuffer" in declarations else layout.size
    kernel.run(1, data=np.arange(0, size, 4, dtype="f4").tobytes(), c=c)
    return dict(zip(paths, c.tolist(), strict=True))


ITEMS = "struct Item { float a; float3 b; float3x3 m; float2 v[2]; }; StructuredBuffer<Item> data;"


def test_structured_buffers_are_packed_tightly(need):
    need("scalarBlockLayout")
    expected = {"data[0].b.x": 4, "data[0].m[0][1]": 28, "data[0].v[1].x": 60, "data[1].a": 68}
    assert offsets_read(ITEMS, expected) == expected


def test_a_nested_struct_is_padded_to_its_alignment(need):
    need("scalarBlockLayout", "shaderFloat64")
    declarations = """struct Pair { double d; float f; };
        struct Item { Pair pair; float after; Pair pairs[2]; float last; };
        StructuredBuffer<Item> data;"""
    expected = {"data[0].after": 16, "data[0].last": 56, "data[1].pair.f": 72}
    assert offsets_read(declarations, expected) == expected


def test_constant_buffers_are_packed_in_registers(need):
    need("scalarBlockLayout")
    declarations = """struct Inner { float2 x; };
        cbuffer data {
            float a; float2 b; float2 crossing; float list[2]; float after_list;
            Inner inner; float after_inner; float3x2 m; float after_m; float one; float3 three;
            row_major float2x2 rows; float after_rows; float2x2 square; float after_square;
        };"""
    expected = {
        "b.x": 4,
        "crossing.x": 16,
        "list[1]": 48,
        "after_list": 52,
        "inner.x.x": 64,
        "after_inner": 72,
        "m[0][1]": 96,
        "after_m": 108,
        "three.x": 116,
        "rows[1][0]": 144,
        "after_rows": 152,
        "square[0][1]": 176,
        "after_square": 184,
    }
    assert offsets_read(declarations, expected) == expected


@pytest.mark.parametrize("optimization", ["-O0", "-O1"])
def test_a_constant_shares_a_register_with_a_row_major_matrix(need, rng, optimization):
    need("scalarBlockLayout")
    declarations = """struct Pose { row_major float3x3 turns[2]; };
        struct Scene { Pose pose; float gain; row_major float2x3 view; float bias; };
        ConstantBuffer<Scene> data;
        float3 turned(Scene scene, uint i) { return mul(scene.pose.turns[i], scene.view[1]); }"""
    body = """float2 seen = mul(data.view, turned(data, uint(c[0]))) * data.gain + data.bias;
        c[0] = seen.x; c[1] = seen.y;"""
    kernel = pm.Kernel(hlsl(declarations, body, optimization))
    assert (kernel.layout("data.gain").offset, kernel.layout("data.bias").offset) == (92, 124)
    turns, view, c = rng.random((2, 3, 3)), rng.random((2, 3)), np.ones(2, "f4")
    kernel.run(1, data={"pose": {"turns": turns}, "gain": 3, "view": view, "bias": 5}, c=c)
    assert c == pytest.approx(view @ turns[1] @ view[1] * 3 + 5, rel=1e-5)


def test_packoffset_places_a_constant():
    declarations = "cbuffer data { float a : packoffset(c0.z); float2 b : packoffset(c2); };"
    assert offsets_read(declarations, ["a", "b.y"]) == {"a": 8, "b.y": 36}


def test_an_argument_chooses_another_layout(need):
    expected = {"data[0].b.x": 16, "data[1].a": 96}
    assert offsets_read(ITEMS, expected, "-fvk-use-gl-layout") == expected
    need("scalarBlockLayout")
    declarations = "cbuffer data { float list[2]; };"
    assert offsets_read(declarations, ["list[1]"], "-fvk-use-scalar-layout") == {"list[1]": 4}


def test_scalar_block_layout_is_needed_only_for_odd_offsets():
    device = anew(disable=["scalarBlockLayout"])
    plain = "struct Item { float3 a; float b; }; StructuredBuffer<Item> data;"
    assert offsets_read(plain, ["data[1].b"], device=device) == {"data[1].b": 28}
    text = message(pm.FeatureError, offsets_read, ITEMS, ["data[1].a"], device=device)
    assert "scalarBlockLayout" in text
    assert "-fvk-use-gl-layout" in text


def test_a_pickled_kernel_keeps_its_layout(need, rng):
    """The stored kernel has a Buffer of float3 with a stride of 16, and an array in a cbuffer."""
    stored = pickle.loads(Path(__file__).with_name("hlsl-kernel-1.pickle").read_bytes())
    for kernel in (stored, pickle.loads(pickle.dumps(stored))):
        c = np.zeros(2, "f4")
        kernel.run(2, c=c)
        assert c.tolist() == [3 * 10 + 0.5, 6 * 100 + 0.5]

    need("scalarBlockLayout")
    kernel = pm.Kernel(hlsl("StructuredBuffer<float3> data;", "c[0] = data[1].z;"))
    data = rng.random((2, 3), "f4")
    kernel.set(data=pm.Buffer(data))
    pickle.loads(pickle.dumps(kernel)).run(1, c=c)
    assert c[0] == data[1, 2]
