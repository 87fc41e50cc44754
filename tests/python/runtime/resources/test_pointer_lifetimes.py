"""A Buffer lasts exactly as long as something leads to it, however the pointer got there."""

import collections
import threading

import numpy as np
import pytest
from helpers import anew, words
from numpy.testing import assert_array_equal

import pumice as pm
import pumice.numpy as xp

MIB = 2**20
HEAD = """#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Row { uint at[]; };
"""
GATHER = f"""{HEAD}
layout(binding = 0) readonly buffer Rows {{ Row rows[]; }};
layout(binding = 1) buffer Firsts {{ uint firsts[]; }};
void main() {{ firsts[gl_GlobalInvocationID.x] = rows[gl_GlobalInvocationID.x].at[0]; }}"""
REVERSE = f"""{HEAD}
layout(binding = 0) readonly buffer Before {{ uvec2 before[]; }};
layout(binding = 1) buffer After {{ uvec2 after[]; }};
void main() {{
    after[gl_GlobalInvocationID.x] = before[before.length() - 1 - gl_GlobalInvocationID.x];
}}"""


class Table:
    """Makes Buffers of pointers on a device of its own, and follows them."""

    def __init__(self, rng, staging):
        self.rng, self.device = rng, anew(force_staging=staging)
        self.shader = pm.Shader(GATHER)

    def row(self, first):
        return pm.Buffer(np.uint32([first, *words(self.rng, 15)]), device=self.device)

    def of(self, firsts):
        return self.shader.buffer("rows", [self.row(it) for it in firsts], device=self.device)

    def nulls(self, count):
        return self.shader.buffer("rows", count=count, device=self.device)

    def large(self, mebibytes=8):
        return pm.Buffer.empty(mebibytes * MIB // 4, "u4", device=self.device)

    def collect(self):
        """Drops enough pointees to bring on one automatic collection."""
        assert self.large(40).address != 0
        self.large(1)

    def firsts(self, rows, count):
        """Follows the pointers, after new Buffers have had the chance to take freed memory."""
        self.collect()
        self.device.trim()
        usurpers = [self.row(0) for _ in range(4 * count)]
        out = np.zeros(count, np.uint32)
        pm.Kernel(self.shader, device=self.device).run(count, rows=rows.as_bytes(), firsts=out)
        del usurpers
        return out

    def held(self):
        self.device.trim()
        return self.device.stats().memory


@pytest.fixture(params=[False, True], ids=["direct", "staged"])
def table(request, need, rng):
    need("bufferDeviceAddress")
    return Table(rng, request.param)


def test_an_address_that_was_read_can_be_stored_again(table, rng):
    values = words(rng, 3)
    rows = table.of(values)
    rows[0], rows[2] = rows[2], rows[0]
    saved = rows.numpy()
    rows.clear()
    table.collect()
    usurpers = [table.row(0) for _ in range(8)]
    rows.write(np.roll(saved, 1))
    del usurpers
    assert_array_equal(table.firsts(rows, 3), np.roll(values[::-1], 1))


@pytest.mark.parametrize(
    "read, addresses",
    [
        (lambda rows: rows.numpy()[::-1], lambda saved: saved[::-1]),
        (lambda rows: [rows[i] for i in range(3)], list),
        (lambda rows: rows.read_async(), lambda future: future.result()),
        (lambda rows: rows.read_async().result(), np.copy),
    ],
    ids=["view", "scalars", "future", "result"],
)
def test_what_was_read_keeps_its_targets_while_it_exists(table, rng, read, addresses):
    values = words(rng, 3)
    rows = table.of(values)
    saved = read(rows)
    rows.clear()
    for _ in range(4):
        table.collect()
    table.device.trim()
    usurpers = [table.row(0) for _ in range(8)]
    rows.write(addresses(saved))
    del usurpers
    assert_array_equal(table.firsts(rows, 3), values)

    rows[0] = table.large()
    saved = read(rows)
    rows.clear()
    assert table.held() >= 8 * MIB
    del saved
    assert table.held() < MIB


def test_an_address_that_a_shader_stored_in_a_dict_keeps_its_target(table, rng):
    pop = pm.Shader(f"""{HEAD}
        layout(binding = 0) buffer Rows {{ Row rows[]; }};
        layout(binding = 1) buffer State {{ Row taken; uint first; }} state;
        void main() {{
            state.first = state.taken.at[0];
            Row next = rows[0];
            rows[0] = rows[1];
            state.taken = next;
        }}""")
    values = words(rng, 3)
    state = {"taken": table.row(values[0]), "first": 0}
    kernel = pm.Kernel(pop, device=table.device)
    kernel.set(state=state, rows=table.of(values[1:]).as_bytes())
    for value in values:
        kernel.dispatch(1)
        assert state["first"] == value
        table.device.trim()
        usurpers = [table.row(0) for _ in range(8)]
    del usurpers


@pytest.mark.parametrize("whole", [True, False], ids=["whole", "by member"])
def test_bindings_give_pointers_as_the_shader_left_them(table, rng, whole):
    swap = pm.Shader(f"""{HEAD}
        layout(binding = 0) buffer Pair {{ Row a; Row b; }} pair;
        layout(binding = 1) buffer Seen {{ uint seen; }};
        void main() {{ Row a = pair.a; pair.a = pair.b; pair.b = a; seen = a.at[0]; }}""")
    values, seen = words(rng, 2), np.zeros(1, np.uint32)
    pair = collections.namedtuple("Pair", "a b")(*map(table.row, values))
    first, second = (pm.Kernel(swap, device=table.device) for _ in range(2))
    first.run(1, {"pair": pair} if whole else {"pair.a": pair.a, "pair.b": pair.b}, seen=seen)
    second.set(first.bindings())
    del first, pair
    table.device.trim()
    usurpers = [table.row(0) for _ in range(8)]
    second.dispatch(1)
    del usurpers
    assert seen == values[1]


def test_addresses_in_a_buffer_of_integers_count_as_pointers(table, rng):
    values = words(rng, 4)
    rows = [table.row(value) for value in values]
    addresses = pm.Buffer(np.uint64([row.address for row in rows]), device=table.device)
    del rows
    assert_array_equal(table.firsts(addresses, 4), values)


@pytest.mark.parametrize("dtype", ["u8", "i8"])
def test_sorted_addresses_keep_their_targets(table, need, rng, dtype):
    need("shaderInt64")
    values = words(rng, 4)
    rows = [table.row(value) for value in values]
    addresses = np.array([row.address for row in rows], dtype)
    ordered = xp.sort(pm.Buffer(addresses, device=table.device))
    del rows
    assert_array_equal(table.firsts(ordered, 4), values[np.argsort(addresses)])


def test_copied_parts_keep_their_targets(table, rng):
    values = words(rng, 6)
    source, target = table.of(values), table.nulls(2)
    target.copy_from(source.slice(3, 2))
    del source
    assert_array_equal(table.firsts(target, 2), values[3:5])


def test_a_shader_may_move_pointers_as_pairs_of_words(table, rng):
    values = words(rng, 5)
    after = pm.Buffer.zeros((5, 2), "u4", device=table.device)
    reverse = pm.Kernel(pm.Shader(REVERSE), device=table.device)
    reverse.run(5, before=table.of(values).as_bytes(), after=after)
    del reverse
    table.collect()
    assert_array_equal(table.firsts(after, 5), values[::-1])


def test_a_replay_copies_the_pointers_that_are_there_then(table, rng):
    values = words(rng, 2)
    source, target = table.nulls(2), table.nulls(2)
    with pm.record(table.device) as graph:
        target.copy_from(source)
    source.write([table.row(value) for value in values])
    graph.replay()
    source.clear()
    assert_array_equal(table.firsts(target, 2), values)


def test_a_chain_is_kept_from_its_head(table, rng):
    value = words(rng, 1)
    link = table.of(value)
    for _ in range(20):
        link = table.shader.buffer("rows", [link.as_bytes()], device=table.device)
    table.collect()
    usurpers = [table.row(0) for _ in range(32)]
    last = pm.Shader(f"""{HEAD}
        #extension GL_EXT_buffer_reference_uvec2 : require
        layout(buffer_reference) buffer Link {{ uvec2 next; }};
        layout(binding = 0) buffer Start {{ uvec2 start; }};
        layout(binding = 1) buffer Found {{ uint found; }};
        void main() {{
            uvec2 link = start;
            for (int i = 0; i < 20; i++) link = Link(link).next;
            found = Row(link).at[0];
        }}""")
    found = np.zeros(1, np.uint32)
    pm.Kernel(last, device=table.device).run(1, Start=link.as_bytes(), found=found)
    del usurpers
    assert_array_equal(found, value)


@pytest.mark.parametrize("garbage", ["replaced", "read and replaced", "rings"])
def test_garbage_does_not_pile_up(table, garbage):
    rows = table.nulls(1)
    for _ in range(60):
        if garbage == "rings":
            a, b = table.nulls(MIB // 2), table.nulls(MIB // 2)
            a[0], b[0] = b.as_bytes(), a.as_bytes()
        else:
            rows[0] = table.large()
        if garbage == "read and replaced":
            assert rows[0] != 0
    assert table.device.stats().peak_memory < 160 * MIB


def test_collections_do_not_miss_a_pointer_that_another_thread_is_moving(table, rng):
    value = words(rng, 1)
    here, there = table.of(value), table.nulls(1)
    stop = threading.Event()

    def juggle():
        while not stop.is_set():
            for source, target in ((here, there), (there, here)):
                target.copy_from(source)
                source.clear()

    thread = threading.Thread(target=juggle)
    thread.start()
    try:
        for _ in range(20):
            table.collect()
    finally:
        stop.set()
        thread.join()
    assert_array_equal(table.firsts(here, 1), value)


@pytest.mark.parametrize(
    "forget",
    [
        lambda rows, table: rows.clear(),
        lambda rows, table: rows.write(0),
        lambda rows, table: rows.write(bytes(16)),
        lambda rows, table: rows.slice(0, 1).copy_from(rows.slice(1, 1)),
        lambda rows, table: pm.Kernel(pm.Shader(REVERSE), device=table.device).run(
            2, before=table.nulls(2).as_bytes(), after=rows.as_bytes()
        ),
    ],
    ids=["clear", "null", "bytes", "copy", "shader"],
)
def test_trim_frees_what_no_pointer_leads_to(table, forget):
    rows = table.nulls(2)
    rows[0] = table.large()
    assert rows[0] != 0
    assert table.held() >= 8 * MIB
    forget(rows, table)
    assert table.held() < MIB


def test_trim_frees_a_ring_once_nothing_leads_into_it(table):
    nodes = [table.nulls(MIB // 8) for _ in range(4)]
    for i in range(4):
        nodes[i][:2] = [nodes[i - 1].as_bytes(), nodes[(i + 1) % 4].as_bytes()]
    del nodes[1:]
    assert table.held() >= 4 * MIB
    del nodes
    assert table.held() == 0
