"""Shaders ask for no more features or descriptors than they need."""

import numpy as np
import pytest
from helpers import anew, message, words
from numpy.testing import assert_array_equal
from simple_kernels import result, wgsl_kernel

import pumice as pm


def test_wgsl_packs_bytes_without_the_features_for_them(rng):
    device = anew(disable=["shaderInt8", "shaderIntegerDotProduct"])
    body = """let a = data[0]; let b = data[1];
        out[0] = dot4U8Packed(a, b); out[1] = u32(dot4I8Packed(a, b));
        out[2] = pack4xU8(unpack4xU8(a).wzyx); out[3] = pack4xI8Clamp(unpack4xI8(b) * 2);"""
    kernel = wgsl_kernel("@group(0) @binding(1) var<storage> data: vec2u;", body, device=device)
    data = words(rng, 2)
    unsigned, signed = (data.view(it).reshape(2, 4).astype(int) for it in ("u1", "i1"))
    doubled = (signed[1] * 2).clip(-128, 127).astype("i1").view("u4")[0]
    expected = [
        unsigned[0] @ unsigned[1],
        signed[0] @ signed[1] % 2**32,
        data[0].byteswap(),
        doubled,
    ]
    assert_array_equal(result(kernel, 4, data=data), expected)


HALF_VARYING = """enable f16;
    struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(flat) shade: f16 }
    @vertex fn corner(@builtin(vertex_index) i: u32) -> Corner {
        return Corner(vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1), 0.25h);
    }
    @fragment fn paint(corner: Corner) -> @location(0) f32 { return f32(corner.shade); }"""
VERTEX_ID = """
    [shader("vertex")] float4 corner(uint i : SV_VertexID, uint n : SV_InstanceID) : SV_Position {
        return float4(float(i & 1) * 4 - 1, float(i & 2) * 2 - 1, 0, 1 + n);
    }
    [shader("fragment")] float paint() : SV_Target { return 0.25; }"""


@pytest.mark.parametrize(
    "source, lacking, features",
    [
        (HALF_VARYING, "storageInputOutput16", ["shaderFloat16"]),
        (VERTEX_ID, "shaderDrawParameters", []),
    ],
    ids=["f16 varying", "vertex id"],
)
def test_drawing_does_without_a_feature(need, source, lacking, features):
    need(*features)
    target = pm.Texture(size=(4, 4), format="r32float", device=anew(disable=[lacking]))
    pm.draw(pm.Shader(source), target)
    assert (target.numpy() == 0.25).all()


def test_spirv_that_computes_in_f16_needs_no_16_bit_varyings(need):
    need("shaderFloat16")
    source = """enable f16;
        @fragment fn paint(@builtin(position) at: vec4f) -> @location(0) f32 {
            return f32(f16(at.x) * 2);
        }"""
    device = anew(disable=["storageInputOutput16"])
    target = pm.Texture(size=(2, 1), format="r32float", device=device)
    pm.draw(pm.Shader(pm.Shader(source).spirv()), target)
    assert target.numpy().ravel().tolist() == [1, 3]
    varying = pm.Shader(pm.Shader(HALF_VARYING).spirv())
    assert "storageInputOutput16" in message(pm.FeatureError, pm.draw, varying, target)


def test_wgsl_reads_zero_beyond_an_unsized_array_of_any_length(need, rng):
    need("shaderStorageBufferArrayNonUniformIndexing")
    declarations = """struct Row { value: u32 }
        @group(0) @binding(1) var<storage> rows: binding_array<Row>;"""
    kernel = wgsl_kernel(declarations, "out[id.x] = rows[id.x].value;")
    values = words(rng, sum(it.name.startswith("rows[") for it in kernel.parameters))
    out = np.ones(70, np.uint32)
    kernel.set(out=out, rows=[{"value": it} for it in values])
    kernel.dispatch(70)
    assert_array_equal(out, np.pad(values, (0, 70 - len(values))))

    checked = wgsl_kernel(declarations, "out[id.x] = rows[id.x << 24].value;", checked=True)
    bindings = {"out": out, "rows": [{"value": it} for it in values]}
    assert f"its length is {len(values)}" in message(pm.BoundsError, checked.run, 2, bindings)


def test_unsized_arrays_share_the_descriptors_of_a_small_device(need, rng):
    need("shaderStorageBufferArrayDynamicIndexing")
    source = """StructuredBuffer<uint> left[], right[]; RWStructuredBuffer<uint> total;
        [numthreads(1, 1, 1)] void main(uniform uint i) { total[0] = left[i][0] ^ right[i][0]; }"""
    kernel = pm.Kernel(pm.Shader(source))
    length = sum(it.name.startswith("left[") for it in kernel.parameters)
    left, right = words(rng, (length, 1)), words(rng, (length, 1))
    total = np.zeros(1, np.uint32)
    kernel.run(1, left=list(left), right=list(right), i=length - 1, total=total)
    assert total == left[-1] ^ right[-1]
    assert "left" in message(pm.BindingError, kernel.set, {f"left[{length}]": left[0]})
