"""Cooperative matrices from each language, in the shapes that the device lists."""

import numpy as np
import pytest
from helpers import anew

import pumice as pm

SLANG = """
using namespace linalg;
StructuredBuffer<TA> a;
StructuredBuffer<TB> b;
RWStructuredBuffer<TC> c;
[numthreads(THREADS, 1, 1)]
void main() {
    let x = CoopMat<TA, MemoryScope.SCOPE, M, K, CoopMatMatrixUse.MatrixA>.Load<CoopMatMatrixLayout.RowMajor>(a, 0, K);
    let y = CoopMat<TB, MemoryScope.SCOPE, K, N, CoopMatMatrixUse.MatrixB>.Load<CoopMatMatrixLayout.RowMajor>(b, 0, N);
    let z = CoopMat<TC, MemoryScope.SCOPE, M, N, CoopMatMatrixUse.MatrixAccumulator>.Load<CoopMatMatrixLayout.RowMajor>(c, 0, N);
    coopMatMulAdd<TC, false>(x, y, z).Store<CoopMatMatrixLayout.RowMajor>(c, 0, N);
}
"""

GLSL_HEAD = """#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_NV_cooperative_matrix2 : enable
layout(local_size_x = THREADS) in;
layout(binding = 0) readonly buffer A { TA a[]; };
layout(binding = 1) readonly buffer B { TB b[]; };
layout(binding = 2) buffer C { TC c[]; };
#define JOIN(x, y) x##y
#define SCOPE_OF(x) JOIN(gl_Scope, x)
#define MatrixA coopmat<TA, SCOPE_OF(SCOPE), M, K, gl_MatrixUseA>
#define MatrixB coopmat<TB, SCOPE_OF(SCOPE), K, N, gl_MatrixUseB>
#define MatrixC coopmat<TC, SCOPE_OF(SCOPE), M, N, gl_MatrixUseAccumulator>
#define ROWS gl_CooperativeMatrixLayoutRowMajor
"""

GLSL = (
    GLSL_HEAD
    + """
void main() {
    MatrixA x; MatrixB y; MatrixC z;
    coopMatLoad(x, a, 0, K, ROWS);
    coopMatLoad(y, b, 0, N, ROWS);
    coopMatLoad(z, c, 0, N, ROWS);
    coopMatStore(coopMatMulAdd(x, y, z), c, 0, N, ROWS);
}
"""
)

WGSL = """
enable f16;
enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage> a: array<f16>;
@group(0) @binding(1) var<storage> b: array<f16>;
@group(0) @binding(2) var<storage, read_write> c: array<f16>;
@compute @workgroup_size(THREADS)
fn main() {
    let x = coopLoadT<coop_matSHAPE<f16, A>>(&a[0]);
    let y = coopLoadT<coop_matSHAPE<f16, B>>(&b[0]);
    let z = coopLoadT<coop_matSHAPE<f16, C>>(&c[0]);
    coopStoreT(coopMultiplyAdd(x, y, z), &c[0]);
}
"""


def defines(device, shape, **changes):
    threads = shape.workgroup_threads or device.info.limits.subgroup_size
    types = {"TA": f"{shape.a}_t", "TB": f"{shape.b}_t", "TC": f"{shape.c}_t"}
    sizes = {"M": shape.m, "N": shape.n, "K": shape.k, "THREADS": threads}
    return types | sizes | {"SCOPE": shape.scope.title()} | changes


def shapes_of(device, a, c, **more):
    wanted = {"a": a, "b": a, "c": c, "result": c, "saturating": False} | more
    shapes = [
        shape
        for shape in device.info.cooperative_matrices
        if all(getattr(shape, name) == value for name, value in wanted.items())
    ]
    if not shapes:
        pytest.skip(f"{device.name} has no cooperative matrices with {wanted}")
    return shapes


def check_product(shader, shape, rng, m=None, n=None, k=None):
    m, n, k = m or shape.m, n or shape.n, k or shape.k
    low = 0 if shape.a == "uint8" else -4
    a, b, c = (rng.integers(low, 5, size) for size in [(m, k), (k, n), (m, n)])
    result = c.astype(shape.c)
    pm.Kernel(shader).run(1, a=a.astype(shape.a), b=b.astype(shape.b), c=result)
    np.testing.assert_array_equal(result, a @ b + c)


@pytest.mark.parametrize("source", [SLANG, GLSL], ids=["slang", "glsl"])
@pytest.mark.parametrize("scope", ["subgroup", "workgroup"])
@pytest.mark.parametrize(
    "a, c", [("float16", "float16"), ("float16", "float32"), ("int8", "int32"), ("uint8", "uint32")]
)
def test_listed_shapes_multiply(device, rng, source, scope, a, c):
    for shape in shapes_of(device, a, c, scope=scope):
        check_product(pm.Shader(source, defines=defines(device, shape)), shape, rng)


@pytest.mark.parametrize("source", [SLANG, GLSL], ids=["slang", "glsl"])
def test_flexible_shapes_take_multiples(device, rng, source):
    shape = shapes_of(device, "float16", "float32", flexible=True)[0]
    m, n, k = 2 * shape.m, 3 * shape.n, 2 * shape.k
    shader = pm.Shader(source, defines=defines(device, shape, M=m, N=n, K=k))
    check_product(shader, shape, rng, m, n, k)


def test_wgsl_multiplies(device, rng):
    shapes = shapes_of(device, "float16", "float16", scope="subgroup")
    shape = next(s for s in shapes if s.m == s.n == s.k)
    source = WGSL.replace("SHAPE", f"{shape.m}x{shape.n}")
    shader = pm.Shader(source.replace("THREADS", str(device.info.limits.subgroup_size)))
    check_product(shader, shape, rng)


@pytest.mark.parametrize("source", [SLANG, GLSL], ids=["slang", "glsl"])
@pytest.mark.parametrize("change", [{"M": 12}, {"K": 20}, {"TA": "float32_t", "TB": "float32_t"}])
def test_an_unsupported_shape_lists_the_supported_ones(device, source, change):
    shape = shapes_of(device, "float16", "float32", scope="subgroup")[0]
    shader = pm.Shader(source, defines=defines(device, shape, **change))
    with pytest.raises(pm.FeatureError) as error:
        pm.Kernel(shader)
    assert f"{shape.m}x{shape.n}x{shape.k} float16 x float16 + float32" in str(error.value)


def test_a_device_without_them_says_so(device):
    shape = shapes_of(device, "float16", "float32", scope="subgroup")[0]
    lesser = anew(disable=["cooperativeMatrix"])
    with pytest.raises(pm.FeatureError, match="ooperative"):
        pm.Kernel(pm.Shader(SLANG, defines=defines(device, shape)), device=lesser)


LOAD = "MatrixC z; coopMatLoad(z, c, 0, N, ROWS);"
PARTS = {
    "cooperativeMatrixPerElementOperations": (
        "TC f(const in uint row, const in uint column, const in TC v) { return v * TC(row) + TC(column); }",
        LOAD + "coopMatPerElementNV(z, z, f);",
        lambda c: c * np.indices(c.shape)[0] + np.indices(c.shape)[1],
    ),
    "cooperativeMatrixReductions": (
        "TC f(const in TC p, const in TC q) { return max(p, q); }",
        LOAD + "coopMatReduceNV(z, z, gl_CooperativeMatrixReduceRowNV, f);",
        lambda c: np.broadcast_to(c.max(axis=1, keepdims=True), c.shape),
    ),
    "cooperativeMatrixConversions": (
        "",
        LOAD + "MatrixB t; coopMatTransposeNV(t, z); z = coopMatMulAdd(MatrixA(z), t, MatrixC(0));",
        lambda c: c @ c.T,
    ),
    "cooperativeMatrixTensorAddressing": (
        "",
        """MatrixC z;
        tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV> t =
            createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
        t = setTensorLayoutDimensionNV(t, M, N);
        coopMatLoadTensorNV(z, c, 0, sliceTensorLayoutNV(t, 1, M, 2, N));""",
        lambda c: np.pad(c[1:, 2:], ((0, 1), (0, 2))),
    ),
}


@pytest.mark.parametrize("feature", PARTS)
def test_parts_of_the_second_extension_from_glsl(device, need, rng, feature):
    need(feature)
    functions, body, reference = PARTS[feature]
    shapes = shapes_of(device, "float16", "float16", scope="subgroup")
    shape = next(s for s in shapes if s.m == s.n == s.k)
    source = f"{GLSL_HEAD}{functions}\nvoid main() {{ {body} coopMatStore(z, c, 0, N, ROWS); }}"
    shader = pm.Shader(source, defines=defines(device, shape))
    values = rng.integers(-5, 6, (shape.m, shape.n))
    result = values.astype(np.float16)
    pm.Kernel(shader).run(1, c=result)
    np.testing.assert_array_equal(result, reference(values))

    with pytest.raises(pm.FeatureError, match=feature):
        pm.Kernel(shader, device=anew(disable=[feature]))
