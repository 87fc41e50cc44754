"""Host values that a shader writes: each receives the result, holds state, or is refused."""

import array
import collections
import dataclasses
import pickle

import numpy as np
import pytest
from helpers import traffic
from numpy.testing import assert_array_equal
from simple_kernels import DOUBLE, in_place, kernel

import pumice as pm

MOVE = pm.Shader(
    "struct Body { at: vec2f, speed: vec2f, steps: u32 }"
    + in_place("data[i].at += data[i].speed; data[i].steps++;", "Body", "1")
)
TALLY = pm.Shader("""
    struct Tally { sum: u32, step: u32 }
    @group(0) @binding(0) var<storage, read_write> tally: Tally;
    @group(0) @binding(1) var<storage, read_write> seen: u32;
    @compute @workgroup_size(1) fn main() { tally.sum += tally.step; seen = tally.sum; }""")
ONE_BY_ONE = pm.Shader(in_place("data[i] *= 2.0;", workgroup="1"))

Tally = collections.namedtuple("Tally", "sum step")


@dataclasses.dataclass
class Body:
    at: object
    speed: object
    steps: object


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenBody:
    at: object
    speed: object
    steps: object


@pytest.fixture
def pairs(rng):
    """Makes rows of two numbers whose sums are exact in float32."""
    return lambda count=5: rng.integers(1, 999, (count, 2)).astype(np.float64)


@pytest.fixture
def tally():
    made = pm.Kernel(TALLY)
    made.set(seen=TALLY.buffer("seen"))
    return made


def seen_by(tally):
    return int(tally.bindings()["seen"])


@pytest.mark.parametrize(
    "form", [dict, Body, FrozenBody, collections.namedtuple("Named", "at speed steps")]
)
def test_an_array_for_each_member_receives_at_each_dispatch(pairs, form):
    at, speed, steps = pairs(), pairs().astype(">f4"), np.zeros(5, np.int64)
    expected, move = at + speed, pm.Kernel(MOVE)
    move.set(data=form(at=at, speed=speed, steps=steps))
    move.dispatch(5)
    assert_array_equal(at, expected)
    speed[:] = pairs()
    move.dispatch(5)
    assert_array_equal(at, expected + speed)
    assert steps.tolist() == [2] * 5


@pytest.mark.parametrize("form", [dict, Body, FrozenBody])
@pytest.mark.parametrize("vector", [list, tuple, np.array, lambda it: array.array("d", it)])
def test_a_list_of_structs_receives(pairs, form, vector):
    at, speed = pairs(), pairs() + 0.5
    bodies = [form(at=vector(a), speed=vector(s), steps=7) for a, s in zip(at, speed, strict=True)]
    kind = type(bodies[0]["at"] if form is dict else bodies[0].at)
    pm.Kernel(MOVE).run(5, data=bodies)
    assert all(type(it) is form for it in bodies)
    fields = [it if form is dict else dataclasses.asdict(it) for it in bodies]
    assert_array_equal([it["at"] for it in fields], at + speed)
    assert {(type(it["at"]), it["steps"]) for it in fields} == {(kind, 8)}


def test_a_list_is_read_and_filled_at_each_dispatch():
    values, double = [1.5, 0.1, 2**60 + 1], pm.Kernel(ONE_BY_ONE)
    double.run(1, data=values)
    assert values == [3, 0.1, 2**60 + 1]
    values[:] = [5, 7, 9, 11]
    double.dispatch(4)
    assert values == [10, 14, 18, 22]


def test_rows_that_are_one_object_each_get_their_own_result():
    rows = [[0, 0]] * 4
    kernel(in_place("data[i].y = i % 2 + i / 3;", "vec2u", "1")).run(4, data=rows)
    assert rows == [[0, 0], [0, 1], [0, 0], [0, 2]]


def test_bytes_inside_a_container_receive(tally):
    mutable = bytearray(np.uint32(3).tobytes())
    tally.run(1, tally={"sum": mutable, "step": 4})
    assert mutable == np.uint32(7).tobytes()
    fields = {"sum": np.uint32(3).tobytes(), "step": 5}
    tally.run(1, tally=fields)
    assert fields == {"sum": np.uint32(8).tobytes(), "step": 5}
    spaced = bytearray(8)
    tally.run(1, {"tally.sum": memoryview(spaced)[::2], "tally.step": 0x0201})
    assert list(spaced) == [1, 0, 2, 0, 0, 0, 0, 0]


def test_lists_in_an_array_of_resources_receive():
    both = kernel("""#version 450
        buffer Rows { int at[]; } rows[2];
        void main() { rows[0].at[0] += 1; rows[1].at[1] += rows[0].at[1]; }""")
    rows = [[10, 20], [30, 40]]
    both.run(1, rows=rows)
    assert rows == [[11, 20], [30, 60]]
    with pytest.raises(pm.BindingError, match="share memory"):
        both.run(1, rows=[rows[0], rows[0]])


def test_a_nested_array_must_be_able_to_take_only_what_changes(pairs):
    at, speed, steps = pairs(), pairs(1), np.zeros(5, np.uint32)
    expected, move = at + speed, pm.Kernel(MOVE)
    constant = np.broadcast_to(speed.astype(np.int32), (5, 2))
    move.run(5, data={"at": at, "speed": constant, "steps": steps})
    assert_array_equal(at, expected)
    for lost, words in [(np.broadcast_to(at, (5, 2)), "read-only"), (at.astype(int), "float32")]:
        with pytest.raises(pm.BindingError, match=rf"(?s)'data\[0\].at\[0\]'.*{words}"):
            move.run(5, data={"at": lost, "speed": constant, "steps": steps})
    shared = at[0]
    with pytest.raises(pm.BindingError, match="share memory"):
        move.run(2, data=[Body(shared, row, 0) for row in pairs(2)])
    assert_array_equal(at, expected)
    assert steps.tolist() == [1] * 5


@pytest.mark.parametrize("value", [(1.0, 2.0), bytes(8), range(2)])
def test_the_only_result_cannot_go_to_an_immutable_value(value):
    with pytest.raises(pm.BindingError, match=r"'data'.*Bind a writable array"):
        kernel(DOUBLE).run(2, data=value)


def test_a_dispatch_does_not_wait_for_values_that_cannot_receive(tally):
    scale = kernel(
        "struct By { a: f32, b: vec2f } @group(0) @binding(1) var<storage> by: By;"
        + in_place("data[i] *= by.a + by.b.y;", workgroup="1")
    )
    data, downloaded = pm.Buffer([3.0]), traffic()[1]
    scale.run(1, data=data, by={"a": 2, "b": np.array([0, 5.0])})
    tally.run(1, tally=Tally(0, 3))
    tally.run(1, {"tally.step": 10})
    assert traffic()[1] == downloaded
    assert (data.read(), seen_by(tally)) == ([21], 13)


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: [it]], ids=["direct", "nested"])
@pytest.mark.parametrize("dtype", ["f8", ">f8", "f2"])
@pytest.mark.parametrize("statement", ["data[2 * i] = data[2 * i] * 0 + 4;", "data[2 * i] = 4;"])
def test_floats_that_are_left_alone_keep_their_bits(rng, statement, dtype, wrap):
    data = np.frombuffer(rng.bytes(16000), dtype).copy()
    data[::2] = 1
    expected = data.copy()
    expected[::2] = 4
    kernel(in_place(statement, workgroup="1")).run(len(data) // 2, data=wrap(data))
    assert data.tobytes() == expected.tobytes()


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: [it]], ids=["direct", "nested"])
def test_a_zero_replaces_what_an_uninitialized_array_held(wrap):
    data = np.array([7e-310, 1e-200, 3e-320])
    kernel(in_place("data[i] = 0;", workgroup="1")).run(2, data=wrap(data))
    assert data.tolist() == [0, 0, 3e-320]


def paint(format):
    return kernel(f"""
        @group(0) @binding(0) var image: texture_storage_2d<{format}, write>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            textureStore(image, id.xy, vec4f(0, 1, 0, 1));
        }}""")


@pytest.mark.parametrize("format", ["rgba32float", "rgba16float", "rgba8unorm"])
def test_pixels_that_are_left_alone_keep_their_bits(rng, format):
    image = rng.uniform(0.1, 0.9, (6, 7, 4))
    image[0, 0] = np.nan
    expected = image.copy()
    expected[:2, :3] = 0, 1, 0, 1
    paint(format).run((3, 2), image=image)
    assert_array_equal(image, expected)


def test_texels_that_are_left_alone_keep_their_bits(rng):
    texels = rng.random((5, 4))
    expected = texels.copy()
    expected[2, 1] = 8
    kernel("""#version 450
        layout(rgba32f) uniform imageBuffer texels;
        void main() { vec4 it = imageLoad(texels, 2); it.y = 8; imageStore(texels, 2, it); }""").run(
        1, texels=texels
    )
    assert_array_equal(texels, expected)


@pytest.mark.parametrize("initial", [lambda: Tally(1, 3), lambda: {"sum": 1, "step": 3}])
def test_state_lasts_until_its_own_member_is_bound(tally, initial):
    tally.run(1, tally=Tally(1, 3))
    tally.run(1, {"tally.step": 10})
    assert seen_by(tally) == 14
    with pytest.raises(pm.BindingError, match="int8"):
        tally.run(1, {"tally.sum": 1000}, seen=np.zeros(1, np.int8))
    tally.dispatch(1)
    assert seen_by(tally) == 24
    step = np.array([100], np.uint32)
    tally.run(1, {"tally.step": step})
    step[0] = 200
    tally.dispatch(1)
    assert seen_by(tally) == 324
    tally.run(1, {"tally.sum": 5})
    assert seen_by(tally) == 205


@pytest.mark.parametrize("copy", [pm.Kernel.clone, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_a_kernel_goes_on_from_its_state(tally, copy):
    tally.run(1, tally=Tally(1, 3))
    other = copy(tally)
    other.run(1, {"tally.step": 10})
    assert seen_by(other) == 14
    tally.dispatch(1)
    assert seen_by(tally) == 7


def test_a_replay_binds_again_what_its_block_bound(tally):
    with pm.record() as restart:
        tally.run(1, tally=Tally(1, 3))
        tally.dispatch(1)
        tally.run(1, {"tally.step": 10})
    with pm.record() as advance:
        tally.run(1, {"tally.step": 100})
    seen = []
    for graph in (restart, restart, advance, advance, restart):
        graph.replay()
        seen.append(seen_by(tally))
    assert seen == [17, 17, 117, 217, 17]


def test_replays_go_on_from_a_value_that_was_bound_before(tally):
    tally.set(tally=Tally(1, 3))
    with pm.record() as graph:
        tally.dispatch(1)
    graph.replay()
    tally.run(1, {"tally.step": 10})
    graph.replay()
    assert seen_by(tally) == 17
    tally.dispatch(1)
    assert seen_by(tally) == 27


def test_a_graph_refuses_results_that_it_would_lose(tally):
    with pytest.raises(pm.BindingError, match="Bind a Buffer"), pm.record():
        kernel(DOUBLE).run(1, data=[1.0])
    with pytest.raises(pm.BindingError, match="Bind a Buffer"), pm.record():
        kernel(DOUBLE).run(1, data=(1.0,))
    for initial in (0, np.zeros(1, np.uint32)):
        with pytest.raises(pm.BindingError, match=r"'tally'(?s:.*)tuples"), pm.record():
            tally.run(1, tally={"sum": initial, "step": 1})
    tally.set(tally={"sum": 0, "step": 1})
    with pytest.raises(pm.BindingError, match="a list, a dict"), pm.record():
        tally.dispatch(1)


def test_a_failed_call_puts_back_the_value_of_the_same_place(tally):
    tally.run(1, {"tally.sum": 4, "tally.step": 3})
    with pytest.raises(pm.Error, match="host array"), pm.record():
        tally.run(1, {"tally.step": 50}, seen=np.zeros(1, np.uint32))
    tally.run(1, {"tally.sum": 10})
    assert seen_by(tally) == 13


def test_apply_and_draw_fill_containers(need):
    counter = "struct C { n: atomic<u32> } @group(0) @binding(2) var<storage, read_write> c: C;"
    copy = kernel(f"""{counter}
        @group(0) @binding(0) var source: texture_2d<f32>;
        @group(0) @binding(1) var result: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            atomicAdd(&c.n, 1u);
            textureStore(result, id.xy, textureLoad(source, id.xy, 0));
        }}""")
    count = {"n": 1}
    pm.apply(copy, np.zeros((3, 5, 4), np.uint8), passes=2, bind={"c": count})
    assert count == {"n": 31}
    need("fragmentStoresAndAtomics")
    fill = pm.Shader(f"""{counter}
        @fragment fn main() -> @location(0) vec4f {{ atomicAdd(&c.n, 1u); return vec4f(1); }}""")
    pm.draw(fill, pm.Texture(size=(4, 2), format="rgba8unorm"), bind={"c": count})
    assert count == {"n": 39}


def test_many_paths_in_one_call_or_in_many(rng):
    count = 3000
    double = kernel(f"""#version 450
        buffer Data {{ int at[{count}]; }};
        void main() {{ at[gl_WorkGroupID.x] *= 2; }}""")
    values = rng.integers(1000, size=(count, 1), dtype=np.int32)
    expected, order = 2 * values, rng.permutation(count)
    double.set({f"at[{i}]": values[i] for i in order[: count // 2]})
    for i in order[count // 2 : -1]:
        double.set({f"at[{i}]": values[i]})
    with pytest.raises(pm.BindingError, match=rf"at\[{order[-1]}\]"):
        double.dispatch(count)
    double.run(count, {f"at[{order[-1]}]": values[order[-1]]})
    assert_array_equal(values, expected)
