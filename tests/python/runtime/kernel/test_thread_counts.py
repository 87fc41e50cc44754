"""`run(n)` runs exactly n threads, unless the shader could tell that the rest are missing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from thread_kernels import LANGUAGES, kernel_in

import pumice as pm

MARK = "b[id.x] += 1u;"


def marked(kernel, threads, length=16, **bindings):
    """Runs a kernel that adds to `b` at each thread's id, and returns `b` as a list."""
    b = np.zeros(length, np.uint32)
    kernel.run(threads, b=b, **bindings)
    return b.tolist()


def first(count, value=1, length=16):
    return [value] * count + [0] * (length - count)


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize("language", LANGUAGES)
def test_every_axis_is_exact(rng, language, checked):
    body = "b[(id.z * 12u + id.y) * 12u + id.x] += 1u;"
    kernel = kernel_in(language, body, size=(4, 3, 2), checked=checked)
    for x, y, z in rng.integers(1, 13, (6, 3)).tolist():
        b, expected = np.zeros((2, 12, 12, 12), np.uint32)
        expected[:z, :y, :x] = 1
        kernel.clone().run((x, y, z), b=b)
        assert_array_equal(b, expected)


def test_a_long_loop_with_one_count_stays_exact_for_other_counts():
    kernel = kernel_in("wgsl", "b[id.y * 8u + id.x] += 1u;", size=(4, 4, 1))
    b, expected = pm.Buffer.zeros(64, "u4"), np.zeros((8, 8), np.uint32)
    kernel.set(b=b)
    for x, y, times in [(7, 5, 2100), (5, 7, 2), (8, 8, 1), (7, 5, 3)]:
        for _ in range(times):
            kernel.run((x, y))
        expected[:y, :x] += times
    assert_array_equal(b.numpy().reshape(8, 8), expected)


def test_a_shader_that_has_no_id_is_exact_and_dispatch_is_not():
    count = pm.Buffer.zeros(1, "u4")
    kernel = pm.Kernel(
        pm.Shader("""@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
            @compute @workgroup_size(8, 2) fn main() { atomicAdd(&count, 1u); }""")
    )
    kernel.run((11, 3), count=count)
    assert count.numpy()[0] == 33
    kernel.dispatch(2)
    assert count.numpy()[0] == 33 + 32
    kernel.run(1)
    kernel.dispatch_indirect(pm.Buffer(np.array([3, 1, 1], np.uint32)))
    assert count.numpy()[0] == 33 + 32 + 1 + 48


def test_each_run_of_a_graph_keeps_its_count():
    kernel, b = kernel_in("wgsl", MARK), pm.Buffer.zeros(16, "u4")
    with pm.record() as graph:
        kernel.run(3, b=b)
        kernel.run(10)
    kernel.run(1)
    graph.replay()
    graph.replay()
    assert b.numpy().tolist() == [5, 4, 4] + [2] * 7 + [0] * 6


def test_surplus_threads_print_nothing(capfd):
    kernel_in("slang", 'printf("thread %u\\n", id.x);').run(3)
    pm.sync()
    assert sorted(capfd.readouterr().out.splitlines()) == ["thread 0", "thread 1", "thread 2"]


def filled_push_constants(device, spare):
    """Declares push constants that leave `spare` words, and returns a value for them."""
    count = device.info.limits.max_push_constants // 4 - spare
    words = np.arange(count, dtype=np.uint32) + 5
    return f"layout(push_constant) uniform P {{ uint words[{count}]; }};", words


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize("spare", [0, 2, 9])
def test_push_constants_may_fill_the_limit(rng, device, spare, checked):
    declaration, words = filled_push_constants(device, spare)
    body = f"b[id.y * 9u + id.x] += words[0] * words[{len(words) - 1}];"
    kernel = kernel_in("glsl", body, declaration, size=(3, 4, 1), checked=checked)
    for x, y in rng.integers(1, 9, (6, 2)).tolist():
        b, expected = np.zeros((2, 8, 9), np.uint32)
        expected[:y, :x] = words[0] * words[-1]
        kernel.run((x, y), b=b, words=words)
        assert_array_equal(b, expected)
    b[:] = 0
    kernel.dispatch(3, 2)
    assert (b == words[0] * words[-1]).all()


@pytest.mark.parametrize(
    ("language", "declarations", "parameters"),
    [
        ("wgsl", "var<immediate> amount: u32;", ""),
        ("glsl", "layout(push_constant) uniform P { layout(offset = 36) uint amount; };", ""),
        ("slang", "", ", uniform uint amount"),
    ],
)
def test_a_shader_keeps_its_own_push_constants(language, declarations, parameters):
    kernel = kernel_in(language, "b[id.x] += amount;", declarations, parameters=parameters)
    assert marked(kernel, 5, amount=7) == first(5, 7)
    assert marked(kernel, 11, amount=3) == first(11, 3)


@pytest.mark.once
@pytest.mark.parametrize("spare", [0, 16])
def test_a_split_grid_is_exact(device, spare):
    groups = device.info.limits.max_workgroup_count[1] + 2
    if groups > 1 << 20:
        pytest.skip(f"{device.name} needs no split")
    declaration, words = filled_push_constants(device, spare)
    kernel = kernel_in("glsl", "b[id.y] += words[0];", declaration, size=(1, 3, 1))
    b = np.zeros(3 * groups, np.uint32)
    kernel.run((1, len(b) - 2), b=b, words=words)
    assert (b[:-2] == words[0]).all() and not b[-2:].any()


LANE = ", @builtin(local_invocation_index) lane: u32"
GROUP = ", @builtin(workgroup_id) group: vec3u"


@pytest.mark.parametrize(
    ("language", "statement", "declarations", "parameters"),
    [
        ("wgsl", "workgroupBarrier();", "", ""),
        ("wgsl", "if atomicAdd(&n, 1u) > 99u { return; }", "var<workgroup> n: atomic<u32>;", ""),
        ("wgsl", "if subgroupAdd(1u) == 0u { return; }", "", ""),
        ("wgsl", "var copy = lane; if copy > 99u { return; }", "", LANE),
        ("wgsl", "if twice(group) > 99u { return; }", "fn twice(v: vec3u) -> u32 { return 2 * v.x; }", GROUP),
        ("glsl", "if (gl_NumWorkGroups.x > 99u) return;", "", ""),
        ("glsl", "if (gl_SubgroupInvocationID > 999u) return;", "", ""),
        ("slang", "if (lane > 99) return;", "", ", uint lane: SV_GroupIndex"),
    ],
)  # fmt: skip
def test_a_shader_that_could_tell_keeps_whole_workgroups(
    language, statement, declarations, parameters
):
    kernel = kernel_in(language, statement + MARK, declarations, parameters=parameters)
    assert marked(kernel, 9) == first(16)


@pytest.mark.parametrize(
    ("language", "statement", "declarations", "parameters"),
    [
        ("wgsl", "", "var<workgroup> unused: array<u32, 8>;", LANE + GROUP),
        ("wgsl", "ignore(lane + 1u);", "fn ignore(n: u32) {}", LANE),
        ("glsl", "uint lane = gl_LocalInvocationID.x;", "shared uint unused;", ""),
        ("glsl", "if (gl_WorkGroupSize.x > 99u) return;", "", ""),
        ("hlsl", "", "", ", uint lane: SV_GroupIndex, uint3 group: SV_GroupID"),
    ],
)
def test_what_is_only_declared_does_not_count(language, statement, declarations, parameters):
    kernel = kernel_in(language, statement + MARK, declarations, parameters=parameters)
    assert marked(kernel, 9) == first(9)


@pytest.mark.parametrize(("member", "threads"), [("id.x", 9), ("lane", 16)])
def test_only_the_members_that_are_read_count_in_a_struct_of_ids(member, threads):
    source = f"""
        struct Ids {{ @builtin(local_invocation_index) lane: u32,
                      @builtin(global_invocation_id) id: vec3u }}
        @group(0) @binding(0) var<storage, read_write> b: array<u32>;
        fn mark(ids: Ids) {{ if ids.{member} < 99u {{ b[ids.id.x] += 1u; }} }}
        @compute @workgroup_size(8) fn main(ids: Ids) {{ var copy = ids; mark(copy); }}"""
    assert marked(pm.Kernel(pm.Shader(source)), 9) == first(threads)


@pytest.mark.parametrize("tile", [None, 16])
def test_apply_runs_one_thread_for_each_pixel(rng, tile):
    source = """
        @group(0) @binding(0) var source: texture_2d<f32>;
        @group(0) @binding(1) var result: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
            let last = textureDimensions(result) - 1u;
            textureStore(result, min(id.xy, last), textureLoad(source, id.xy, 0));
        }"""
    picture = rng.integers(1, 256, (21, 35, 4), np.uint8)
    assert_array_equal(pm.apply(pm.Kernel(pm.Shader(source)), picture, tile=tile), picture)
