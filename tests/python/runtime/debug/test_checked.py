"""Checked mode reports each access that is out of bounds, and no other."""

import pickle
import re

import numpy as np
import pytest
from image_kernels import noise, storing
from numpy.testing import assert_array_equal
from simple_kernels import DOUBLE, SCALE, in_place

import pumice as pm


def checked(source, language=None, **options):
    return pm.Kernel(pm.Shader(source, language), checked=True, **options)


def fault_of(work):
    """The first line of the BoundsError, without the place in the source."""
    with pytest.raises(pm.BoundsError) as caught:
        work()
        pm.sync()
    return str(caught.value).splitlines()[0].partition("out-of-bounds ")[2]


def fault(access, name, index, length, invocation=(0, 0, 0)):
    return (
        f"{access} '{name}': index {index}, but its length is {length}, in invocation {invocation}."
    )


# One interface in each language. A case is a statement that means the same in all of them.
SOURCES = {
    "wgsl": """
        struct Item { weights: array<f32, 3>, v: vec4f, m: mat4x4f }
        struct Push { k: i32, steps: vec4f }
        @group(0) @binding(0) var<storage, read_write> data: array<f32>;
        @group(0) @binding(1) var<storage, read_write> items: array<Item>;
        @group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>>;
        struct Table { first: f32, rows: array<vec4f, 5> }
        @group(0) @binding(3) var<uniform> table: Table;
        var<immediate> push: Push;
        var<workgroup> tile: array<f32, 6>;
        fn fetch(at: i32) -> f32 { return data[at]; }
        fn count(at: i32) { atomicAdd(&counts[at], 1u); }
        @compute @workgroup_size(1) fn main() {
            let k = push.k;
            STATEMENT
        }""",
    "glsl": """#version 460
        struct Item { float weights[3]; vec4 v; mat4 m; };
        layout(binding = 0) buffer Data { float data[]; };
        layout(binding = 1) buffer Items { Item items[]; };
        layout(binding = 2) buffer Counts { uint counts[]; };
        layout(binding = 3) uniform Table { float first; vec4 rows[5]; } table;
        layout(push_constant) uniform Push { int k; vec4 steps; } push;
        shared float tile[6];
        float fetch(int at) { return data[at]; }
        void count(int at) { atomicAdd(counts[at], 1u); }
        void main() {
            int k = push.k;
            STATEMENT
        }""",
    "slang": """
        struct Item { float weights[3]; float4 v; float4x4 m; };
        RWStructuredBuffer<float> data;
        RWStructuredBuffer<Item> items;
        RWStructuredBuffer<uint> counts;
        struct Table { float first; float4 rows[5]; };
        ConstantBuffer<Table> table;
        struct Push { int k; float4 steps; };
        [[vk::push_constant]] ConstantBuffer<Push> push;
        groupshared float tile[6];
        [noinline] float get(RWStructuredBuffer<float> from, int at) { return from[at]; }
        float fetch(int at) { return get(data, at); }
        void count(int at) { InterlockedAdd(counts[at], 1u); }
        [numthreads(1, 1, 1)] void main() {
            int k = push.k;
            STATEMENT
        }""",
}
SOURCES["hlsl"] = SOURCES["spirv"] = None
CASES = [
    ("data[0] = data[k];", "read of", "data", 7),
    ("data[k] = 1.0;", "write to", "data", 7),
    ("data[0] = fetch(k);", "read of", "data", 7),
    ("count(k);", "atomic on", "counts", 9),
    ("items[k].v.y = 1.0;", "write to", "items", 2),
    ("items[k / k].weights[k] = 1.0;", "write to", "items[1].weights", 3),
    ("data[0] = items[1].v[k];", "read of", "items[1].v", 4),
    ("data[0] = items[0].m[k][1];", "read of", "items[0].m", 4),
    ("data[0] = table.rows[k].y;", "read of", "table.rows", 5),
    ("data[0] = push.steps[k];", "read of", "push.steps", 4),
    ("tile[k] = 2.0; data[0] = tile[5];", "write to", "tile", 6),
]


def shader_of(language, statement):
    base = {"hlsl": "slang", "spirv": "glsl"}.get(language, language)
    source = SOURCES[base].replace("STATEMENT", statement)
    return pm.Shader(pm.Shader(source).spirv() if language == "spirv" else source, language)


def run(kernel, k, seed):
    """Gives all that the kernel may write, and its fault."""
    rng = np.random.default_rng(seed)
    kernel.set(
        table={"first": 1, "rows": rng.random((5, 4))}, push={"k": k, "steps": rng.random(4)}
    )
    buffers = {
        "data": pm.Buffer(rng.random(7, np.float32)),
        "counts": pm.Buffer(rng.integers(99, size=9, dtype=np.uint32)),
        "items": pm.Buffer(rng.random(2 * 24, np.float32).tobytes()),
    }
    before = {name: bytes(buffer) for name, buffer in buffers.items()}
    kernel.run(1, **buffers)
    return before, buffers


@pytest.mark.parametrize("language", ["wgsl", "glsl", "slang"])
@pytest.mark.parametrize("statement, access, name, length", CASES)
def test_each_kind_of_access(language, statement, access, name, length):
    shader = shader_of(language, statement)
    plain, kernel = pm.Kernel(shader), pm.Kernel(shader, checked=True)
    for k in (length, -1, 2**30):
        before, buffers = run(kernel, k, length)
        assert fault_of(pm.sync) == fault(access, name, k, length)
        after = {name: bytes(buffer) for name, buffer in buffers.items()}
        if statement.count("data[0] ="):
            before["data"], after["data"] = before["data"][4:], after["data"][4:]
            assert buffers["data"][0] == 0 or name == "tile"
        assert after == before

    before, expected = run(plain, length - 1, length)
    _, actual = run(kernel, length - 1, length)
    assert [bytes(it) for it in actual.values()] == [bytes(it) for it in expected.values()]
    assert [bytes(it) for it in actual.values()] != list(before.values())


@pytest.mark.parametrize("language", SOURCES)
def test_the_message_has_the_line(language):
    statement = "data[k] = 1.0;"
    with pytest.raises(pm.BoundsError) as caught:
        run(pm.Kernel(shader_of(language, statement), checked=True), 8, 0)
        pm.sync()
    first, second, *_ = str(caught.value).splitlines()
    place = f"<{language}>"
    if language != "spirv":
        source = SOURCES[language] or SOURCES["slang"]
        place += f":{source[: source.index('STATEMENT')].count('\n') + 1}"
        assert second.strip() == statement
    assert first == f"{place}: out-of-bounds {fault('write to', 'data', 8, 7)}"


@pytest.mark.parametrize("name", ["a.wgsl", "a.glsl", "a.slang"])
def test_a_file_is_named_as_it_was_given(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(SOURCES[name[2:]].replace("STATEMENT", "data[k] = 1.0;"))
    with pytest.raises(pm.BoundsError, match=rf"^{name}:\d+: .*\n +data\[k\] = 1.0;"):
        run(pm.Kernel(pm.Shader.load(name), checked=True), 8, 0)
        pm.sync()


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("name, head", [("a.comp", "#version 460\n"), ("a.slang", "")])
def test_a_line_of_an_included_file(name, head, relative, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "put é.h").write_text("\nvoid put() {\n    data[3] = 1;\n}\n")
    buffer = (
        "layout(binding = 0) buffer D { int data[]; };" if head else "RWStructuredBuffer<int> data;"
    )
    main = f"{'' if head else '[numthreads(1, 1, 1)]'} void main() {{ put(); }}"
    (tmp_path / name).write_text(f'{head}{buffer}\n#include "put é.h"\n{main}', "utf-8")
    with pytest.raises(pm.BoundsError, match=r"put é\.h:3: .*\n +data\[3\] = 1;"):
        shader = pm.Shader.load(name if relative else tmp_path / name)
        pm.Kernel(shader, checked=True).run(1, data=np.zeros(3, np.int32))


@pytest.mark.parametrize("included", [False, True])
def test_a_line_of_slang_in_a_folder_with_a_colon(included, tmp_path, monkeypatch):
    folder = tmp_path / "12:30"
    folder.mkdir()
    monkeypatch.chdir(folder)
    put = "RWStructuredBuffer<int> data;\nvoid put() { data[3] = 1; }\n"
    (folder / "put.h").write_text(put)
    head = '#include "put.h"\n' if included else put
    (folder / "a.slang").write_text(head + "[numthreads(1, 1, 1)] void main() { put(); }")
    name = "put.h" if included else "a.slang"
    with pytest.raises(pm.BoundsError, match=rf"^{name}:2: .*\n +void put"):
        pm.Kernel(pm.Shader.load("a.slang"), checked=True).run(1, data=np.zeros(3, np.int32))


@pytest.mark.parametrize(
    "statement",
    [
        "let p = &data[i + 100]; if i > 100 { *p = 1.0; }",
        "if i + 2 < arrayLength(&data) && data[i + 2] < 0.0 { return; }",
        "for (var j = i; j < arrayLength(&data); j += 64) { if data[j] < 0.0 { break; } }",
    ],
)
def test_an_access_that_does_not_happen_is_no_fault(statement, rng):
    data = rng.random(4, np.float32)
    expected = data * 2
    checked(in_place(f"{statement} data[i] *= 2.0;", workgroup="4")).run(4, data=data)
    assert_array_equal(data, expected)


def test_surplus_threads_are_named_as_such(rng):
    data = rng.random(100, np.float32)
    expected, kernel = data * 2, checked(in_place("workgroupBarrier(); data[i] *= 2.0;"))
    with pytest.raises(pm.BoundsError) as caught:
        kernel.run(100, data=data)
    message = str(caught.value)
    assert fault("read of", "data", 100, 100, (100, 0, 0)) in message
    assert "28 invocations" in message and "(100, 1, 1) threads" in message and "surplus" in message
    assert_array_equal(data, expected)
    with pytest.raises(pm.BoundsError, match="bind more data"):
        kernel.dispatch(2)


def test_the_first_dispatch_is_reported_once_and_all_goes_on(rng):
    kernel, data = checked(DOUBLE), pm.Buffer(rng.random(256, np.float32))
    kernel.run(256, data=data.slice(0, 200))
    kernel.run(256, data=data.slice(0, 3))
    assert fault_of(data.read) == fault("read of", "data", 200, 200, (200, 0, 0))
    before = data.read()
    kernel.run(256, data=data)
    assert_array_equal(data.read(), before * 2)


def test_slices_and_empty_buffers(rng):
    values = rng.random(256, np.float32)
    kernel, data = checked(DOUBLE, bounds_checks=False), pm.Buffer(values)
    assert fault_of(lambda: kernel.run(64, data=data.slice(64, 10))) == fault(
        "read of", "data", 10, 10, (10, 0, 0)
    )
    values[64:74] *= 2
    assert_array_equal(data.read(), values)
    for empty in (data.slice(0, 0), values[:0]):
        assert fault_of(lambda it=empty: kernel.run(1, data=it)) == fault("read of", "data", 0, 0)


def test_a_run_time_array_after_other_members():
    kernel = checked("""#version 460
        layout(binding = 0) buffer Block { int k; vec3 points[]; } block;
        void main() { block.points[block.k].x = 1; }""")
    for k in (4, 5):
        kernel.run(1, block=kernel.shader.buffer("block", {"k": k, "points": np.zeros((5, 3))}))
    assert fault_of(pm.sync) == fault("write to", "block.points", 5, 5)


def test_aliases_have_their_own_names_and_lengths():
    kernel = checked("""#version 460
        layout(binding = 0) buffer A { float singles[]; };
        layout(binding = 0) buffer B { vec4 quads[]; };
        void main() { singles[7] = quads[2].x; }""")
    data = np.zeros(8, np.float32)
    assert fault_of(lambda: kernel.run(1, singles=data)) == fault("read of", "quads", 2, 2)


@pytest.mark.parametrize("k", [2**32 + 1, -(2**32)])
def test_an_index_of_64_bits(k, need):
    need("shaderInt64")
    kernel = checked("""RWStructuredBuffer<int> data;
        [numthreads(1, 1, 1)] void main(uniform int64_t k) { data[k] = 1; }""")
    data = np.zeros(3, np.int32)
    assert fault_of(lambda: kernel.run(1, data=data, k=k)) == fault("write to", "data", k, 3)
    kernel.run(1, k=2)
    assert list(data) == [0, 0, 1]


def test_a_byte_address_buffer_counts_bytes():
    kernel = checked("""RWByteAddressBuffer raw;
        [numthreads(1, 1, 1)] void main(uniform uint at) { raw.Store(0, raw.Load(at)); }""")
    assert fault_of(lambda: kernel.run(1, raw=pm.Buffer(size=24), at=28)).startswith(
        "read of 'raw': byte offset 28, but its length is 24 bytes"
    )


@pytest.mark.parametrize(
    "source, member",
    [
        (
            """RWStructuredBuffer<int> parts[3];
            [numthreads(1, 1, 1)] void main(uniform int which, uniform int k) {
                parts[NonUniformResourceIndex(which)][k] = 1;
            }""",
            "",
        ),
        (
            """#version 460
            layout(binding = 0) buffer Part { int data[]; } parts[3];
            layout(push_constant) uniform P { int which, k; };
            void main() { parts[which].data[k] = 1; }""",
            ".data",
        ),
    ],
    ids=["slang", "glsl"],
)
def test_arrays_of_buffers(source, member):
    kernel, parts = checked(source), [pm.Buffer([0] * n) for n in (5, 2, 4)]
    kernel.run(1, parts=parts, which=2, k=3)
    assert fault_of(lambda: kernel.run(1, which=1)) == fault("write to", f"parts[1]{member}", 3, 2)
    assert fault_of(lambda: kernel.run(1, which=3, k=0)) == fault("write to", "parts", 3, 3)
    assert [part.read() for part in parts] == [[0] * 5, [0] * 2, [0, 0, 0, 1]]


def test_an_array_of_textures_through_a_function(rng):
    kernel = checked("""#version 460
        layout(binding = 0) uniform sampler2D maps[2];
        layout(binding = 1) buffer D { float data[]; };
        layout(push_constant) uniform P { int k; };
        float red(sampler2D map) { return texelFetch(map, ivec2(0), 0).r; }
        void main() { data[0] = red(maps[k]); }""")
    pixels, data = rng.random((2, 1, 1, 4), np.float32), np.zeros(1, np.float32)
    kernel.run(1, maps=[pm.Texture(it) for it in pixels], data=data, k=1)
    assert data[0] == pixels[1, 0, 0, 0]
    assert fault_of(lambda: kernel.run(1, k=2)) == fault("read of", "maps", 2, 2)


def test_a_matrix_that_naga_splits(rng):
    kernel = checked("""
        struct U { k: u32, m: mat3x2f }
        @group(0) @binding(0) var<uniform> u: U;
        @group(0) @binding(1) var<storage, read_write> data: vec2f;
        @compute @workgroup_size(1) fn main() { data = u.m[u.k]; }""")
    m, data = rng.random((2, 3), np.float32), np.zeros(2, np.float32)
    kernel.run(1, m=m, k=2, data=data)
    assert_array_equal(data, m[:, 2])
    assert "index 3, but its length is 3" in fault_of(lambda: kernel.run(1, k=3))


def test_a_local_array():
    source = in_place("var near = array(1.0, 2.0, 3.0); data[i] = near[i];", workgroup="4")
    data = np.full(4, 9, np.float32)
    assert fault_of(lambda: checked(source).run(4, data=data)) == fault(
        "read of", "near", 3, 3, (3, 0, 0)
    )
    assert list(data) == [1, 2, 3, 0]


def test_types_that_are_only_stored(need):
    need("storageBuffer16BitAccess", "shaderFloat16")
    kernel = checked("""#version 460
        #extension GL_EXT_shader_16bit_storage : require
        layout(binding = 0) buffer D { float16_t data[]; };
        void main() { uint i = gl_GlobalInvocationID.x; data[i] = float16_t(float(data[i]) * 2); }""")
    data = np.array([1.5, 4], np.float16)
    assert fault_of(lambda: kernel.run(3, data=data)) == fault("read of", "data", 2, 2, (2, 0, 0))
    assert list(data) == [3, 8]


def test_a_pointer_from_a_skipped_read_is_not_followed(need):
    need("bufferDeviceAddress")
    kernel = checked("""struct Link { int* target; }; StructuredBuffer<Link> links;
        [numthreads(1, 1, 1)] void main(uniform int k) { *links[k].target += 1; }""")
    target = pm.Buffer([5])
    kernel.run(1, links=[{"target": target}], k=0)
    assert fault_of(lambda: kernel.run(1, k=1)) == fault("read of", "links", 1, 1)
    assert target.read() == [6]


@pytest.mark.parametrize("layout", ["RowMajor", "ColumnMajor"])
def test_a_cooperative_matrix_is_checked_to_its_end(layout, device, rng):
    shapes = [
        it
        for it in device.info.cooperative_matrices
        if it.a == "float16" and it.scope == "subgroup" and it.m == it.k
    ]
    if not shapes:
        pytest.skip(f"{device.name} has no square cooperative matrices of float16")
    side = shapes[0].m
    kernel = checked(f"""using namespace linalg;
        StructuredBuffer<half> a; RWStructuredBuffer<half> b;
        [numthreads({device.info.limits.subgroup_size}, 1, 1)] void main() {{
            CoopMat<half, MemoryScope.Subgroup, {side}, {side}, CoopMatMatrixUse.MatrixA>
                .Load<CoopMatMatrixLayout.{layout}>(a, 0, {2 * side})
                .Store<CoopMatMatrixLayout.{layout}>(b, 0, {side});
        }}""")
    whole = rng.random((side, 2 * side)).astype(np.float16)
    a, b = whole.ravel()[:-side], np.zeros(side * side, np.float16)
    kernel.run(1, a=a, b=b)
    assert_array_equal(b, whole[:, :side].ravel())
    last = len(a) - 1
    assert fault_of(lambda: kernel.run(1, a=a[:-1])) == fault("read of", "a", last, last)
    last = len(b) - 1
    assert fault_of(lambda: kernel.run(1, a=a, b=b[:-1])) == fault("write to", "b", last, last)


def test_graphs_and_indirect_dispatches():
    kernel, counts = checked(DOUBLE), pm.Buffer([1, 1, 1])
    kernel.set(data=pm.Buffer.zeros(64, np.float32))
    with pm.record() as graph:
        kernel.dispatch_indirect(counts)
    del kernel
    graph.replay()
    pm.sync()
    counts[0] = 2
    for _ in range(2):
        assert fault_of(graph.replay) == fault("read of", "data", 64, 64, (64, 0, 0))


def test_the_invocation_in_a_grid_of_parts(device):
    most = device.info.limits.max_workgroup_count[1]
    if most > 1 << 20:
        pytest.skip(f"{device.name} runs {most} workgroups in y at once")
    kernel = checked(in_place("data[id.y] = 1.0;", workgroup="1, 2"))
    length = 2 * most + 5
    kernel.set(data=pm.Buffer.zeros(length, np.float32))
    assert fault_of(lambda: kernel.dispatch(1, most + 9)) == fault(
        "write to", "data", length, length, (0, length, 0)
    )
    with pytest.raises(pm.BoundsError, match=f"\n  {2 * (most + 9) - 4} invocations"):
        kernel.run((1, 2 * (most + 9)), data=np.zeros(4, np.float32))


def test_the_invocation_in_tiles(rng):
    gains = "@group(0) @binding(2) var<storage> gains: array<f32>;"
    kernel = checked(storing("textureLoad(src, p + 1, 0) * gains[p.y]", gains))
    image = noise(rng, 48, 32)
    bind = {"gains": rng.random(48)}
    whole = pm.apply(kernel, image, bind=bind)
    assert_array_equal(pm.apply(kernel, image, tile=16, bind=bind), whole)
    with pytest.raises(
        pm.BoundsError, match=re.escape(fault("read of", "gains", 37, 37, (0, 37, 0)))
    ):
        pm.apply(kernel, image, tile=16, bind={"gains": rng.random(37)})
    pm.apply(kernel, image[:45], tile=16, bind={"gains": rng.random(45)})
    whole_groups = checked(storing("vec4f(gains[p.y] + f32(lane))", gains))
    with pytest.raises(pm.BoundsError, match=r"\(32, 45, 1\) threads were asked for"):
        pm.apply(whole_groups, image[:45], tile=16, bind={"gains": rng.random(45)})


@pytest.mark.parametrize("value", ["", "0", "false", "OFF", "No"])
def test_the_variable_can_say_no(value, monkeypatch):
    monkeypatch.setenv("PUMICE_CHECK", value)
    data = np.ones(3, np.float32)
    pm.Kernel(pm.Shader(in_place("data[i] += 1.0;"))).run(3, data=data)
    assert_array_equal(data, 2)


def test_the_variable_and_pickles_keep_it_on(monkeypatch):
    monkeypatch.setenv("PUMICE_CHECK", "0")
    shader = pm.Shader(SCALE)
    assert not pm.Kernel(shader).checked
    assert pickle.loads(pickle.dumps(checked(SCALE))).checked
    monkeypatch.setenv("PUMICE_CHECK", "1")
    arrays = {"source": np.zeros(2, np.float32), "result": np.zeros(3, np.float32)}
    assert fault_of(lambda: pm.Kernel(shader).run(3, scale=1, **arrays)) == fault(
        "read of", "source", 2, 2, (2, 0, 0)
    )


@pytest.mark.once
def test_a_fault_that_nobody_waits_for_is_told_at_exit(python):
    done = python(f"""
        import pumice as pm
        pm.Kernel(pm.Shader({DOUBLE!r}), checked=True).run(2, data=pm.Buffer([1.0]))
    """)
    assert done.stderr.count("out-of-bounds read of 'data'") == 1


@pytest.mark.once
@pytest.mark.not_on("qemu", "the command cannot start itself as a worker")
def test_the_commands(cli, tmp_path, rng, monkeypatch):
    monkeypatch.delenv("PUMICE_CHECK", raising=False)
    double = in_place("workgroupBarrier(); data[i] *= 2.0;")
    (tmp_path / "double.wgsl").write_text(
        "//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type\n"
        f"//TEST_INPUT: ubuffer(data=[21.0], stride=4):out\n{double}\n// CHECK: 42\n"
    )
    gains = "@group(0) @binding(2) var<storage> data: array<f32>;"
    (tmp_path / "gain.wgsl").write_text(storing("vec4f(data[p.x % 8])", gains))
    np.save(tmp_path / "in.npy", noise(rng, 8, 8))
    for command in [
        ["run", "double.wgsl", "--threads", 1, "--set", "data=[1]", "--out", "data=out.npy"],
        ["apply", "gain.wgsl", "in.npy", "out.npy", "--set", "data=[1]"],
        ["test", "double.wgsl"],
    ]:
        done = cli(*command, "--check", status=1)
        assert fault("read of", "data", 1, 1, (1, 0, 0)) in done.stdout + done.stderr
        assert not (tmp_path / "out.npy").exists()
        cli(*command)
        (tmp_path / "out.npy").unlink(missing_ok=True)
