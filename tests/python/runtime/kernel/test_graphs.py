"""Recording work once and replaying it."""

import gc
import threading

import numpy as np
import pytest
from helpers import anew

import pumice as pm

AXPY = pm.Shader("""
@group(0) @binding(0) var<uniform> scale: i32;
@group(0) @binding(1) var<storage, read> x: array<i32>;
@group(0) @binding(2) var<storage, read_write> y: array<i32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = y[id.x] * scale + x[id.x]; }
""")


@pytest.fixture
def numbers(rng):
    return lambda count=100: rng.integers(-99, 99, count, dtype=np.int32)


def test_recording_runs_nothing_and_each_replay_runs_it_all(numbers):
    x, y = numbers(), numbers()
    on_device = pm.Buffer(y)
    kernel = pm.Kernel(AXPY)
    kernel.set(x=pm.Buffer(x), y=on_device)
    with pm.record() as graph:
        kernel.run(100, scale=2)
        kernel.run(100, scale=-3)
    np.testing.assert_array_equal(on_device.numpy(), y)
    kernel.set(scale=1000)  # The graph keeps the values that it was recorded with.
    for _ in range(3):
        graph.replay()
        y = (y * 2 + x) * -3 + x
    np.testing.assert_array_equal(on_device.numpy(), y)


def test_inputs_change_between_replays(numbers):
    scale, x, y = AXPY.buffer("scale"), pm.Buffer(numbers()), pm.Buffer.zeros(100, np.int32)
    with pm.record() as graph:
        pm.Kernel(AXPY).run(100, scale=scale, x=x, y=y)
    expected = np.zeros(100, np.int32)
    for factor in range(-20, 20):
        given = numbers()
        x.write(given)
        scale.write(factor)
        graph.replay()
        expected = expected * factor + given
    np.testing.assert_array_equal(y.numpy(), expected)


def test_a_graph_keeps_what_it_uses_and_may_be_dropped_in_flight(numbers, device):
    x, y = numbers(), numbers()
    on_device = pm.Buffer(y)
    with pm.record() as graph:
        pm.Kernel(AXPY).run(100, scale=5, x=x.tolist(), y=on_device)
        pm.Kernel(AXPY).run(100, scale=7, x=pm.Buffer(x), y=on_device)
    gc.collect()
    others = [pm.Buffer(numbers()) for _ in range(8)]
    device.trim()
    graph.replay()
    del graph, others
    np.testing.assert_array_equal(on_device.numpy(), (y * 5 + x) * 7 + x)


def test_a_grid_beyond_the_limit_is_recorded_whole(numbers, device):
    shader = pm.Shader("""
        @group(0) @binding(0) var<storage, read_write> y: array<i32>;
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) { y[id.y] += i32(id.y); }
    """)
    count = device.info.limits.max_workgroup_count[1] + 10
    y = numbers(count)
    on_device = pm.Buffer(y)
    with pm.record() as graph:
        pm.Kernel(shader).run((1, count), y=on_device)
    graph.replay()
    graph.replay()
    np.testing.assert_array_equal(on_device.numpy(), y + 2 * np.arange(count))


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda kernel, y: y.numpy(), "read to the host"),
        (lambda kernel, y: y.read_async(), "read to the host"),
        (lambda kernel, y: y.write(1), "write from the host"),
        (lambda kernel, y: kernel.run(1, x=np.int32([1])), "host array bound to 'x'"),
        (lambda kernel, y: pm.Timer().__enter__(), "Timer"),
        (lambda kernel, y: pm.record().__enter__(), "another graph"),
    ],
)
def test_what_cannot_be_replayed_is_refused(numbers, misuse, words):
    x, y = numbers(), numbers()
    on_device = pm.Buffer(y)
    kernel = pm.Kernel(AXPY)
    kernel.set(scale=2, x=pm.Buffer(x), y=on_device)
    with pytest.raises(pm.Error, match=words), pm.record() as graph:
        misuse(kernel, on_device)
    with pytest.raises(pm.Error, match="not been completed"):
        graph.replay()
    kernel.run(100, x=x)
    np.testing.assert_array_equal(on_device.numpy(), y * 2 + x)


def test_work_for_another_device_is_refused(numbers):
    other = pm.Buffer(numbers(), device=anew())
    with pytest.raises(pm.Error, match="another Device"), pm.record():
        other.clear()


def test_other_threads_are_not_recorded(numbers):
    y = numbers()
    mine, theirs = pm.Buffer(y), pm.Buffer(y)
    with pm.record() as graph:
        mine.clear()
        thread = threading.Thread(target=theirs.clear)
        thread.start()
        thread.join()
    assert not theirs.numpy().any()
    np.testing.assert_array_equal(mine.numpy(), y)
    theirs.write(y)
    graph.replay()
    assert not mine.numpy().any()
    np.testing.assert_array_equal(theirs.numpy(), y)
