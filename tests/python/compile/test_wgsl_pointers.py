"""WGSL functions that take pointers of every address space, and pointers to parts of variables."""

import numpy as np
import pytest
from helpers import anew, message, words
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n"
MAIN = "@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u)"


def kernel_of(source, **options):
    return pm.Kernel(pm.Shader(source, language="wgsl"), **options)


@pytest.mark.parametrize("space", ["function", "private", "workgroup", "storage"])
def test_pointers_to_parts_pass_through_nested_calls(space, rng):
    access = ", read_write" if space == "storage" else ""
    binding = "@group(0) @binding(2)" if space == "storage" else ""
    declaration = f"{binding} var<{space}{access}> rows: array<Row, 3>;"
    is_local = space == "function"
    source = f"""{OUT}
        @group(0) @binding(1) var<storage> picks: array<u32>;
        struct Row {{ total: u32, cells: array<u32, 4> }}
        {"" if is_local else declaration}
        fn add(to: ptr<{space}, u32{access}>, amount: u32) -> u32 {{ *to += amount; return *to; }}
        fn visit(amount: u32, row: ptr<{space}, Row{access}>, column: i32) {{
            let cells = &row.cells;
            add(&row.total, add(&cells[column], amount));
        }}
        {MAIN} {{
            {declaration if is_local else ""}
            for (var i = 0u; i < arrayLength(&picks); i++) {{
                visit(picks[i], &rows[picks[i] % 3], i32(picks[i] % 4));
            }}
            add(&rows[2].cells[1], 5);
            for (var i = 0; i < 12; i++) {{ out[i] = rows[i / 4].cells[i % 4]; }}
            for (var i = 0; i < 3; i++) {{ out[12 + i] = rows[i].total; }}
        }}"""
    picks = rng.integers(0, 1000, 30, np.uint32)
    cells, totals = np.zeros((3, 4), np.uint32), np.zeros(3, np.uint32)
    for pick in picks:
        cells[pick % 3, pick % 4] += pick
        totals[pick % 3] += cells[pick % 3, pick % 4]
    cells[2, 1] += 5
    out = np.zeros(15, np.uint32)
    kernel_of(source).run(1, {"rows": bytearray(60)} if binding else {}, out=out, picks=picks)
    assert_array_equal(out, [*cells.flat, *totals])


def test_an_index_is_evaluated_once_where_the_pointer_is_formed(rng):
    source = f"""{OUT}
        var<private> at = 1u;
        fn advance() -> u32 {{ at++; return at; }}
        fn triple(value: ptr<storage, u32, read_write>) {{ at += 2; *value *= 3; }}
        {MAIN} {{
            let early = &out[at];
            triple(&out[advance()]);
            triple(early);
            out[0] = at;
        }}"""
    out = words(rng, 8)
    expected = out * np.uint32([0, 3, 3, 1, 1, 1, 1, 1]) + np.uint32([6] + [0] * 7)
    kernel_of(source).run(1, out=out)
    assert_array_equal(out, expected)


def test_an_alias_is_the_same_type_as_what_it_stands_for(rng):
    source = f"""{OUT}
        const half = 1;
        override count = 1;
        alias Word = u32;
        alias Two = array<Word, 2 * half>;
        alias Place = ptr<function, Two>;
        alias Tile = array<Word, count + 1>;
        struct Both {{ plain: array<u32, 2>, named: Two }}
        var<workgroup> tile: Tile;
        fn turned(p: Place) -> array<u32, 2> {{ return Two(p[1], p[0] + 1); }}
        fn last(p: ptr<workgroup, Tile>) -> Word {{ return p[1]; }}
        {MAIN} {{
            var both: Both;
            both.plain = array<Word, 2>(out[0], out[1]);
            both.named = turned(&both.plain);
            tile[1] = both.named[1];
            out[0] = turned(&both.named)[1];
            out[1] = last(&tile);
        }}"""
    out = words(rng, 2) // 2
    expected = out[::-1] + 1
    kernel_of(source).run(1, out=out)
    assert_array_equal(out, expected)


SUMS = f"""{OUT}
    struct Tail {{ first: u32, rest: array<u32> }}
    @group(0) @binding(1) var<storage> plain: array<u32>;
    @group(0) @binding(2) var<storage> tailed: Tail;
    @group(0) @binding(3) var<storage, read_write> scratch: array<u32>;
    fn sum(all: ptr<storage, array<u32>>) -> u32 {{
        var total = 0u;
        for (var i = 0u; i < arrayLength(all); i++) {{ total += all[i]; }}
        return total;
    }}
    fn sum_rest(whole: ptr<storage, Tail>) -> u32 {{ return sum(&whole.rest); }}
    fn put(to: ptr<storage, u32, read_write>, value: u32) {{ *to = value; }}
    fn fetch(of_buffer: ptr<storage, u32, read_write>) -> u32 {{ return *of_buffer; }}
    fn never_called(to: ptr<workgroup, u32>, by: ptr<uniform, u32>) {{ *to += *by; }}
    {MAIN} {{ put(&out[0], sum(&plain)); put(&out[1], sum_rest(&tailed) + fetch(&scratch[2])); }}"""


def test_one_function_serves_runtime_arrays_of_several_buffers(rng):
    plain, tailed, scratch, out = words(rng, 7), words(rng, 12), words(rng, 3), np.zeros(2, "u4")
    kernel_of(SUMS).run(1, out=out, plain=plain, tailed=tailed.tobytes(), scratch=scratch)
    assert_array_equal(out, [plain.sum(dtype="u4"), np.r_[tailed[1:], scratch[2]].sum(dtype="u4")])


def test_reflection_follows_pointers():
    uses = {p.name: (p.read, p.written) for p in pm.Shader(SUMS).interface.parameters}
    read, written = (True, False), (False, True)
    assert uses == {"out": written, "plain": read, "tailed": read, "scratch": read}


def test_atomics_and_uniform_loads_work_through_pointers(rng):
    source = f"""{OUT}
        override bins = 4;
        @group(0) @binding(1) var<storage> keys: array<u32>;
        @group(0) @binding(2) var<storage, read_write> totals: array<atomic<u32>>;
        var<workgroup> counts: array<atomic<u32>, bins>;
        var<workgroup> marks: array<vec2u, 2>;
        fn count(all: ptr<workgroup, array<atomic<u32>, bins>>, key: u32) {{
            atomicAdd(&all[key], 1u);
        }}
        fn merge(to: ptr<storage, atomic<u32>, read_write>, part: ptr<workgroup, atomic<u32>>) {{
            atomicAdd(to, atomicLoad(part));
        }}
        fn settled(mark: ptr<workgroup, vec2u>) -> u32 {{ return workgroupUniformLoad(mark).y; }}
        @compute @workgroup_size(16)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {{
            count(&counts, keys[id.x]);
            if i == 15 {{ marks[1].y = keys[id.x]; }}
            out[id.x] = settled(&marks[1]);
            if i < u32(bins) {{ merge(&totals[i], &counts[i]); }}
        }}"""
    keys, totals, out = rng.integers(0, 9, 64, np.uint32), np.zeros(9, "u4"), np.zeros(64, "u4")
    kernel_of(source, constants={"bins": 9}).run(64, out=out, keys=keys, totals=totals)
    assert_array_equal(totals, np.bincount(keys, minlength=9))
    assert_array_equal(out, np.repeat(keys[15::16], 16))


@pytest.mark.parametrize("rows", [2, 3])
def test_matrices_and_columns_of_a_uniform_are_passed(rows, rng):
    matrix, column = f"mat3x{rows}f", f"vec{rows}f"
    source = f"""
        struct Scene {{ gain: f32, single: {matrix}, many: array<{matrix}, 2> }}
        @group(0) @binding(0) var<uniform> scene: Scene;
        @group(0) @binding(1) var<storage, read_write> out: array<f32>;
        fn second(of_column: ptr<uniform, {column}>) -> f32 {{ return of_column.y; }}
        fn mixed(m: ptr<uniform, {matrix}>, i: u32) -> f32 {{
            return second(&m[i]) + 2 * second(&m[2]) + (*m * vec3f(1, 2, 3)).x;
        }}
        {MAIN} {{ out[id.x] = mixed(&scene.single, id.x) - mixed(&scene.many[id.x % 2], id.x); }}"""
    single, many = rng.random((rows, 3), "f4"), rng.random((2, rows, 3), "f4")
    out = np.zeros(3, "f4")
    kernel_of(source).run(3, out=out, scene={"gain": 1, "single": single, "many": many})

    def mixed(m, i):
        return m[1, i] + 2 * m[1, 2] + m[0] @ [1, 2, 3]

    assert_allclose(out, [mixed(single, i) - mixed(many[i % 2], i) for i in range(3)], atol=1e-5)


CLEAR = f"""{OUT}
    struct Block {{ before: u32, cells: array<u32, 3>, after: u32 }}
    @group(0) @binding(1) var<storage> at: array<i32>;
    @group(0) @binding(2) var<storage, read_write> block: Block;
    fn take(cell: ptr<storage, u32, read_write>) -> u32 {{
        let old = *cell;
        *cell = 0;
        return old;
    }}
    {MAIN} {{ out[id.x] = take(&block.cells[at[id.x]]); }}"""


@pytest.mark.parametrize("disable", [[], ["robustBufferAccess2"]])
def test_a_pointer_out_of_bounds_reads_zero_and_writes_nothing(disable, device, rng):
    block, out = words(rng, 5), np.ones(4, "u4")
    given = bytearray(block.tobytes())
    kernel = kernel_of(CLEAR, device=anew(disable=disable) if disable else device, checked=False)
    kernel.run(4, out=out, at=np.int32([-1, 1, 3, 2**30]), block=given)
    assert_array_equal(out, [0, block[2], 0, 0])
    assert_array_equal(np.frombuffer(given, "u4"), block * np.uint32([1, 1, 0, 1, 1]))


def test_checked_mode_reports_an_access_through_a_pointer():
    values = {"out": np.ones(1, "u4"), "at": np.int32([-7]), "block": bytearray(20)}
    text = message(pm.BoundsError, kernel_of(CLEAR, checked=True).run, 1, values)
    assert "'block.cells': index -7" in text
    assert "fn take(" in text


@pytest.mark.once
def test_a_pointer_reaches_the_end_of_a_large_binding(device, need, rng):
    need("bufferDeviceAddress")
    count = device.info.limits.max_storage_binding // 4 + 1024
    if 4 * count > min(device.info.limits.max_buffer_size, device.info.memory // 2):
        pytest.skip(f"{device.name} has no room for a Buffer past its largest binding")
    source = f"""{OUT}
        fn flip(word: ptr<storage, u32, read_write>) {{ *word = ~*word; }}
        fn flip_last(all: ptr<storage, array<u32>, read_write>, back: u32) {{
            flip(&all[arrayLength(all) - 1 - back]);
        }}
        {MAIN} {{ flip_last(&out, id.x); }}"""
    large, tail = pm.Buffer.empty(count, "u4"), words(rng, 4)
    large[-4:] = tail
    kernel_of(source).run(4, out=large)
    assert_array_equal(large[-4:].numpy(), ~tail)


def test_calls_that_differ_only_in_indices_share_their_code():
    def size(depth):
        pointer = "ptr<storage, array<u32>, read_write>"
        levels = "".join(
            f"fn f{n + 1}(p: {pointer}, q: ptr<storage, u32, read_write>) "
            f"{{ f{n}(p, &p[{n}]); f{n}(p, &p[*q]); }}\n"
            for n in range(depth)
        )
        source = f"""{OUT} {levels}
            fn f0(p: {pointer}, q: ptr<storage, u32, read_write>) {{ *q += p[0]; }}
            {MAIN} {{ f{depth}(&out, &out[1]); }}"""
        return len(pm.Shader(source).spirv())

    assert size(40) < 3 * size(20)


@pytest.mark.parametrize(
    ("function", "call", "expected"),
    [
        ("fn f(p: ptr<storage, u32>) {}", "f(&out[1]);", "ptr<storage, u32, read_write>"),
        ("fn f(p: ptr<function, f32>) {}", "var a = array(1, 2); f(&a[1]);", "ptr<function, i32>"),
        ("fn f(p: ptr<workgroup, u32>) {}", "f(1u);", "ptr<workgroup, u32>"),
        ("fn f(p: ptr<function, u32>) {}", "f();", "takes 1 argument, but is given 0"),
        ("fn f(p: ptr<storage, u32>) { *p = 1; }", "", "*p = 1"),
        ("fn f(t: texture_2d<f32>) { textureStore(t, vec2(0), vec4f()); }", "", "textureStore"),
        ("fn f(t: texture_2d<f32>) {}", "f(1u);", "texture_2d<f32>"),
    ],
)
def test_misuse_is_reported_in_the_source(function, call, expected):
    text = message(pm.CompileError, pm.Shader, f"{OUT}{function}\n{MAIN} {{ {call} }}")
    assert expected in text
    assert f":{3 if call else 2}:" in text


@pytest.mark.parametrize("access", ["write", "read_write"])
def test_a_function_stores_to_the_texture_that_it_is_given(access, rng):
    texture = f"texture_storage_2d<r32uint, {access}>"
    source = f"""{OUT}
        @group(0) @binding(1) var first: {texture};
        @group(0) @binding(2) var second: {texture};
        fn put(to: {texture}, x: u32, value: u32) {{ textureStore(to, vec2(x, 0), vec4(value)); }}
        fn fill(start: u32, to: {texture}) {{
            for (var x = 0u; x < textureDimensions(to).x; x++) {{ put(to, x, out[start + x]); }}
        }}
        fn uncalled(to: {texture}) {{ fill(0, to); }}
        {MAIN} {{ fill(0, first); fill(3, second); }}"""
    values = rng.integers(1, 1000, 8, np.uint32)
    first, second = (pm.Texture(size=(width, 1), format="r32uint") for width in (3, 5))
    kernel_of(source).run(1, out=values, first=first, second=second)
    assert_array_equal(first.numpy().ravel(), values[:3])
    assert_array_equal(second.numpy().ravel(), values[3:])


@pytest.mark.parametrize("index", ["1", "out[0]"])
def test_a_function_takes_a_texture_from_a_binding_array(index, rng, need):
    need("shaderSampledImageArrayNonUniformIndexing")
    source = f"""{OUT}
        @group(0) @binding(1) var maps: binding_array<texture_2d<u32>, 2>;
        fn corner(map: texture_2d<u32>) -> u32 {{ return textureLoad(map, vec2(0), 0).x; }}
        {MAIN} {{ out[1] = corner(maps[{index}]); out[2] = corner(maps[out[2]]); }}"""
    pixels = rng.integers(1, 1000, (2, 1, 1), np.uint32)
    out = np.uint32([1, 0, 7])
    kernel_of(source).run(1, out=out, maps=[pm.Texture(it, format="r32uint") for it in pixels])
    assert out.tolist() == [1, pixels[1, 0, 0], 0]
