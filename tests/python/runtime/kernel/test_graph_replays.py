"""Many replays in one call, and replays inside a recording."""

import gc
import threading

import numpy as np
import pytest
from helpers import anew, words
from numpy.testing import assert_array_equal

import pumice as pm

STEP = pm.Shader("""
@group(0) @binding(0) var<uniform> add: u32;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = y[id.x] * 3u + add; }
""")


class Steps:
    """A Buffer in which the number and the order of all steps show."""

    def __init__(self, rng):
        self.start = words(rng, 8)
        self.buffer = pm.Buffer(self.start)
        self.kernel = pm.Kernel(STEP)

    def run(self, add, buffer=None):
        self.kernel.run(8, add=add, y=self.buffer if buffer is None else buffer)

    def graph(self, add):
        with pm.record() as graph:
            self.run(add)
        return graph

    def check(self, adds):
        expected = self.start
        for add in adds:
            expected = expected * 3 + add
        assert_array_equal(self.buffer.numpy(), expected)


@pytest.fixture
def steps(rng):
    return Steps(rng)


def test_many_replays_take_few_submissions(steps, device):
    graph = steps.graph(5)
    before = device.stats()
    graph.replay(0)
    assert device.stats().submissions == before.submissions
    graph.replay(times=1500)
    after = device.stats()
    assert after.dispatches - before.dispatches == 1500
    assert 3 <= after.submissions - before.submissions < 1500
    steps.check([5] * 1500)


@pytest.mark.parametrize(("times", "error"), [(-1, ValueError), (1.5, TypeError)])
def test_times_is_a_count(steps, times, error):
    with pytest.raises(error, match="times"):
        steps.graph(1).replay(times)


def test_nested_replays_keep_their_order_and_their_recording(steps, device):
    inner = steps.graph(1)
    with pm.record() as middle:
        inner.replay(2)
        steps.run(2)
        inner.replay(0)
        inner.replay()
        inner.replay()
    with pm.record() as outer:
        steps.run(3)
        middle.replay(3)
        steps.run(4)
    with inner:
        steps.run(99)
    del middle
    gc.collect()
    device.trim()
    steps.check([])
    before = device.stats().dispatches
    outer.replay(2)
    del outer
    adds = [3, *[1, 1, 2, 1, 1] * 3, 4] * 2
    assert device.stats().dispatches - before == len(adds)
    steps.check(adds)


def test_a_graph_can_be_built_on_its_own_last_recording(steps):
    graph = steps.graph(0)
    for add in range(1, 100):
        with graph:
            graph.replay()
            steps.run(add)
    graph.replay()
    steps.check(range(100))


def test_the_inner_graph_resets_its_new_buffers_each_time(steps):
    with pm.record() as inner:
        made = pm.Buffer(steps.start)
        steps.run(7, made)
    with pm.record() as outer:
        inner.replay(3)
        steps.run(8, made)
        steps.buffer.copy_from(made)
    with pytest.raises(pm.Error, match="not been replayed"):
        made.numpy()
    outer.replay(2)
    steps.check([7, 8])
    assert_array_equal(made.numpy(), steps.buffer.numpy())


def test_the_inputs_of_the_inner_graph_must_exist(steps):
    with pm.record() as maker:
        made = pm.Buffer(steps.start)
        steps.run(1, made)
    with pm.record() as user:
        steps.buffer.copy_from(made)
    with pm.record() as too_early:
        user.replay()
        maker.replay()
    with pytest.raises(pm.Error, match="not been replayed"):
        too_early.replay()
    with pm.record() as in_order:
        maker.replay()
        user.replay()
    in_order.replay()
    steps.check([1])


def test_each_graph_keeps_its_values_in_a_block_that_they_share():
    kernel = pm.Kernel(
        pm.Shader("""
        struct State { add: u32, total: u32 }
        @group(0) @binding(0) var<storage, read_write> state: State;
        @group(0) @binding(1) var<storage, read_write> seen: u32;
        @compute @workgroup_size(1) fn main() {
            state.total = state.total * 10u + state.add;
            seen = state.total;
        }""")
    )
    seen = pm.Buffer.zeros(1, "u4")
    kernel.set({"state.add": 1, "state.total": 0, "seen": seen})
    with pm.record() as inner:
        kernel.dispatch(1)
    kernel.set({"state.add": 2})
    with pm.record() as outer:
        kernel.dispatch(1)
        inner.replay(2)
        kernel.dispatch(1)
    outer.replay()
    assert seen.numpy().tolist() == [2112]


def test_the_inner_graph_may_write_through_pointers(need):
    need("bufferDeviceAddress")
    shader = pm.Shader("""#version 460
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Count { uint value; };
        layout(binding = 0) readonly buffer Link { Count count; };
        void main() { count.value += 5; }""")
    link = shader.buffer("Link")
    with pm.record() as inner:
        pm.Kernel(shader).run(1, Link=link)
    with pm.record() as outer:
        count = pm.Buffer.zeros(1, "u4")
        link.copy_from(shader.buffer("Link", {"count": count}))
        inner.replay(3)
    outer.replay(2)
    assert count.numpy().tolist() == [15]


def test_memory_that_is_shared_with_numpy_is_up_to_date_after_a_replay(steps):
    if steps.buffer.__dlpack_device__()[0] != 1:
        pytest.skip("The host cannot map a Buffer")
    inner = steps.graph(1)
    with pm.record() as outer:
        inner.replay(20)
    try:
        shared = np.from_dlpack(steps.buffer, copy=False)
    except BufferError:
        pytest.skip("The host cannot map a Buffer")
    outer.replay(3)
    assert_array_equal(shared.copy(), steps.buffer.numpy())
    steps.check([1] * 60)


def test_threads_do_not_mix_their_runs_of_one_graph(steps):
    scratch = pm.Buffer.zeros(8, "u4")
    with pm.record() as inner:
        steps.run(1, scratch)
    with pm.record() as outer:
        scratch.copy_from(steps.buffer)
        inner.replay(520)
        steps.buffer.copy_from(scratch)
    threads = [threading.Thread(target=outer.replay) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    steps.check([1] * 1040)


def test_a_graph_of_another_device_is_refused(steps):
    inner = steps.graph(1)
    with pytest.raises(pm.Error, match="another Device"), pm.record(anew()):
        inner.replay()


@pytest.mark.once
def test_ctrl_c_ends_endless_replays_between_two_runs(python):
    python("""
        import systems
        import pumice as pm, pytest
        count = pm.Buffer.zeros(1, "u4")
        kernel = pm.Kernel(pm.Shader('''
            @group(0) @binding(0) var<storage, read_write> count: u32;
            @compute @workgroup_size(1) fn main() { count += 1u; }'''))
        with pm.record() as inner:
            kernel.run(1, count=count)
            kernel.run(1, count=count)
        with pm.record() as outer:
            inner.replay(10**15)
        for endless in (lambda: inner.replay(10**15), outer.replay):
            systems.signal_after(0.1)
            with pytest.raises(KeyboardInterrupt):
                endless()
            done = count.numpy()[0]
            assert done == pm.Device().stats().dispatches and done % 2 == 0
    """)
