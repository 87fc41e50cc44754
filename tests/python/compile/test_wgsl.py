"""WGSL's guarantees and extensions."""

import numpy as np
import pytest
from helpers import anew
from simple_kernels import result, wgsl_kernel

import pumice as pm


@pytest.fixture(scope="module", params=["all features", "few features"])
def any_device(request, device):
    if request.param == "all features":
        return device
    lacking = ["robustBufferAccess2", "shaderZeroInitializeWorkgroupMemory"]
    return anew(disable=lacking)


def test_out_of_bounds_reads_give_zero_and_writes_are_dropped(any_device):
    body = """
        tile[id.x] = id.x + 1;
        workgroupBarrier();
        out[id.x] = tile[min(id.x, 39)] + tile[id.x + 40] + source[id.x + 4];"""
    declarations = """
        var<workgroup> tile: array<u32, 40>;
        @group(0) @binding(1) var<storage> source: array<u32>;"""
    kernel = wgsl_kernel(declarations, body, size="64", device=any_device)
    out = np.zeros(42, np.uint32)
    kernel.set(out=out, source=np.full(4, 1000, np.uint32))
    kernel.dispatch(1)
    np.testing.assert_array_equal(out, np.minimum(np.arange(42), 39) + 1)


HISTOGRAM = """
@group(0) @binding(0) var<storage> keys: array<i32>;
struct Counts { total: atomic<u32>, bins: array<atomic<u32>> }
@group(0) @binding(1) var<storage, read_write> counts: Counts;
var<workgroup> rows: array<array<atomic<u32>, 8>, 2>;

@compute @workgroup_size(16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    let key = keys[id.x];
    if id.x < arrayLength(&keys) { atomicAdd(&rows[i % 2][key], 1u); }
    workgroupBarrier();
    let count = atomicExchange(&rows[i / 8][i % 8], 0u);
    atomicAdd(&counts.bins[i % 8], count);
    atomicAdd(&counts.total, count);
}"""


@pytest.mark.parametrize("through_spirv", [False, True])
def test_atomics_out_of_bounds_are_dropped(any_device, through_spirv, rng):
    shader = pm.Shader(HISTOGRAM)
    if through_spirv:
        shader = pm.Shader(shader.spirv())
    keys = rng.integers(-3, 12, 1001, np.int32)
    memory = pm.Buffer.zeros(9, "u4", device=any_device)
    pm.Kernel(shader, device=any_device).run(1001, keys=keys, counts=memory.slice(0, 7).as_bytes())
    expected = np.bincount(keys[keys >= 0])[:8]
    assert memory.numpy().tolist() == [expected.sum(), *expected[:6], 0, 0]


@pytest.mark.parametrize("index", [1, 3, 2**32 - 1])
def test_a_shader_with_atomics_has_every_other_guard(any_device, index):
    declarations = """
        var<workgroup> count: atomic<u32>;
        var<private> own: array<u32, 3> = array(1, 2, 3);
        @group(0) @binding(1) var<uniform> k: u32;
        @group(0) @binding(2) var<storage> source: array<u32>;
        struct Table { row: vec3u, m: mat3x2f }
        @group(0) @binding(3) var<uniform> table: Table;
        fn put(to: ptr<function, array<u32, 3>>) { (*to)[k] = 9; }"""
    body = """
        var local = array(4u, 5u, 6u);
        var v = vec3u(7, 8, 9) + atomicAdd(&count, 1u);
        let value = v;
        put(&local);
        v[k] = 1;
        let m = mat3x2f(1, 2, 3, 4, 5, 6) * f32(value.x);
        out[0] = own[k];
        out[1] = local[0] + local[1] + local[2];
        out[2] = value[k];
        out[3] = v.x + v.y + v.z;
        out[4] = u32(m[k].y);
        out[5] = source[k];
        let row = table.row;
        out[6] = row[k];
        out[7] = u32(table.m[k].y);"""
    kernel = wgsl_kernel(declarations, body, device=any_device)
    table = {"row": [12, 13, 14], "m": [[1, 2, 3], [4, 5, 6]]}
    out = result(kernel, 8, k=index, source=np.array([10, 11], np.uint32), table=table)
    inside, outside = [2, 19, 8, 17, 28, 11, 13, 5], [0, 15, 0, 24, 0, 0, 0, 0]
    assert out.tolist() == (inside if index == 1 else outside)


@pytest.mark.parametrize("length", [", 2", ""])
def test_each_buffer_of_an_array_has_its_own_end(any_device, length, need, rng):
    need("runtimeDescriptorArray", "shaderStorageBufferArrayNonUniformIndexing")
    declarations = f"""
        struct Row {{ first: u32, rest: array<u32> }}
        @group(0) @binding(1) var<storage> rows: binding_array<Row{length}>;"""
    body = "out[id.x] = rows[id.x % 2].rest[id.x / 2];"
    kernel = wgsl_kernel(declarations, body, size="16", device=any_device)
    words = rng.integers(1, 1000, 16, np.uint32)
    memory = pm.Buffer(words, device=any_device)
    rows = [memory.slice(0, count).as_bytes() for count in (4, 8)]
    out = result(kernel, 16, threads=16, rows=rows)
    assert out[::2].tolist() == [*words[1:4], 0, 0, 0, 0, 0]
    assert out[1::2].tolist() == [*words[1:8], 0]


def test_workgroup_memory_starts_as_zero(any_device):
    body = "out[id.x] = tile[id.x % 32]; workgroupBarrier(); tile[id.x % 32] = 77;"
    kernel = wgsl_kernel("var<workgroup> tile: array<u32, 32>;", body, "32", device=any_device)
    out = np.ones(32 * 200, np.uint32)
    kernel.run(out.size, out=out)
    assert not out.any()


def test_one_struct_serves_every_address_space(rng):
    shader = pm.Shader("""
        struct Item { m: mat2x2f, list: array<vec4f, 2> }
        @group(0) @binding(0) var<uniform> given: Item;
        @group(0) @binding(1) var<storage, read_write> out: array<Item>;
        var<workgroup> common_item: Item;
        var<private> own: array<Item, 2>;
        fn swapped(it: Item) -> Item { return Item(it.m, array(it.list[1], it.list[0])); }
        @compute @workgroup_size(1) fn main() {
            common_item = given;
            own[1] = swapped(common_item);
            var local = own[1];
            out[0] = local;
            out[1] = swapped(out[0]);
        }""")
    given = {"m": rng.random((2, 2), np.float32), "list": rng.random((2, 4), np.float32)}
    out = shader.buffer("out", count=2)
    pm.Kernel(shader).run(1, given=given, out=out)
    np.testing.assert_array_equal(out["[0].list"], given["list"][::-1])
    np.testing.assert_array_equal(out["[1].list"], given["list"])
    np.testing.assert_array_equal(out["[1].m"], given["m"])
    assert pm.Shader(shader.spirv()).layout("out[1].list").offset == 64


@pytest.mark.parametrize(
    "directives",
    [
        "enable subgroups;",
        "enable /* subgroups */ f16,\n subgroups;",
        "requires unrestricted_pointer_parameters, subgroup_id;\nenable subgroups;\n"
        "diagnostic(off, subgroup_uniformity);",
    ],
)
def test_directives_that_browsers_want_are_taken(directives, need):
    need("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT")
    body = "let subgroups = subgroupAdd(id.x); out[id.x] = subgroups;"
    assert result(wgsl_kernel(directives, body, size="4"), 4, threads=4).tolist() == [6] * 4


def test_subgroup_elect_picks_the_first_active_thread(need):
    need("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT")
    body = "if id.x > 0 { out[id.x] = u32(subgroupElect()); }"
    assert result(wgsl_kernel("enable subgroups;", body, "4"), 4).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("element", "dtype", "feature"),
    [
        ("f16", np.float16, "shaderFloat16"),
        ("f64", np.float64, "shaderFloat64"),
        ("i64", np.int64, "shaderInt64"),
        ("u16", np.uint16, "shaderInt16"),
    ],
)
def test_wgsl_has_narrow_and_wide_numbers(element, dtype, feature, need, rng):
    need(feature)
    x = (rng.random(8) * 2.0 ** (np.dtype(dtype).itemsize * 6)).astype(dtype)
    out = x.copy()
    wgsl_kernel("enable f16;", "out[id.x] += out[id.x];", element=element).run(8, out=out)
    np.testing.assert_array_equal(out, x + x)


@pytest.mark.parametrize("space", ["immediate", "push_constant"])
def test_wgsl_has_push_constants(space):
    declarations = f"struct P {{ a: u32, b: vec2u }} var<{space}> p: P;"
    kernel = wgsl_kernel(declarations, "out[0] = p.a; out[1] = p.b.y;")
    assert result(kernel, 2, p={"a": 5, "b": [6, 7]}).tolist() == [5, 7]


def test_wgsl_has_cooperative_matrices(device, rng):
    sides = [
        it.m
        for it in device.info.cooperative_matrices
        if it.m == it.n == it.k in (8, 16)
        and {it.a, it.b, it.c, it.result} == {"float16"}
        and it.scope == "subgroup"
    ]
    if not sides:
        pytest.skip(f"{device.name} has no square float16 cooperative matrices")
    n, threads = sides[0], device.info.limits.subgroup_size
    matrix = f"coop_mat{n}x{n}"
    body = f"""
        for (var i = id.x; i < {n * n}; i += {threads}) {{ tile[i] = a[i]; }}
        workgroupBarrier();
        storageBarrier();
        let left = coopLoadT<{matrix}<f16, A>>(&tile[0], {n});
        let right = coopLoadT<{matrix}<f16, B>>(&a[{n * n}], {n});
        let sum = coopLoadT<{matrix}<f16, C>>(&out[0], {n});
        coopStoreT(coopMultiplyAdd(left, right, sum), &out[0], {n});"""
    declarations = """enable f16;
        @group(0) @binding(1) var<storage> a: array<f16>;
        var<workgroup> tile: array<f16, 256>;"""
    kernel = wgsl_kernel(declarations, body, str(threads), "f16")
    a = rng.integers(-4, 4, (2, n, n)).astype(np.float16)
    np.testing.assert_array_equal(
        result(kernel, n * n, np.float16, a=a.ravel()), (a[0] @ a[1]).ravel()
    )


def test_an_entry_point_needs_only_its_own_features(device):
    shader = pm.Shader("""
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(1) fn plain() { out[0] = 3; }
        @compute @workgroup_size(1) fn fine() { out[0] = u32(f64(out[1]) * 0.5lf); }""")
    lesser = anew(disable=["shaderFloat64"])
    for either in (shader, pm.Shader(shader.spirv())):
        assert result(pm.Kernel(either, "plain", device=lesser), 2)[0] == 3
        with pytest.raises(pm.DeviceError, match="shaderFloat64"):
            pm.Kernel(either, "fine", device=lesser)
