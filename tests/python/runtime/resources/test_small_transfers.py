"""Small reads and writes, which a shader carries out once a device has made a few dozen."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import anew, words
from numpy.testing import assert_array_equal

import pumice as pm
import pumice.numpy as xp

STEP = pm.Shader("""
@group(0) @binding(0) var<storage, read> given: array<u32>;
@group(0) @binding(1) var<storage, read_write> state: array<u32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) { state[id.x] = state[id.x] * 3u + given[id.x]; }
""")
# A read fills its staging buffer with this word, and waits for each to be replaced.
MARK = 0xFFB5C39D

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def busy():
    """A device that stages its transfers, and has made enough of them to use the shader."""
    device = anew(force_staging=True)
    for _ in range(40):
        pm.Buffer.zeros(1, "u4", device=device).numpy()
    buffer = pm.Buffer.zeros(1, "u4", device=device)
    before = device.stats().dispatches
    buffer.write(np.uint32([7]))
    assert buffer.numpy() == 7
    assert device.stats().dispatches == before + 2
    return device


def test_transfers_at_any_offset_touch_only_their_own_bytes(busy, rng):
    expected = rng.integers(256, size=100_003, dtype=np.uint8)
    buffer = pm.Buffer(expected, device=busy)
    for _ in range(200):
        first = int(rng.integers(len(expected) // 4)) * int(rng.choice([1, 4, 4, 4]))
        count = min(
            int(rng.choice([1, 4, 7, 260, 4096, 4100, 65536, 65540])), len(expected) - first
        )
        part, same = buffer.slice(first, count), expected[first : first + count]
        if rng.random() < 0.5:
            same[:] = rng.integers(256, size=count)
            part.write(same)
        assert_array_equal(part.numpy(), same)
        assert_array_equal(buffer.numpy(), expected)


def test_new_buffers_do_not_show_what_their_memory_held(busy, rng):
    for size in [*range(1, 10), 255, 16384, 65537]:
        pm.Buffer(rng.bytes(size + 3), device=busy)
        assert pm.Buffer(size=size, device=busy).read() == bytes(size)
        data = rng.bytes(size)
        assert pm.Buffer(data, device=busy).read() == data


def test_data_that_equals_the_mark_is_read(busy, rng):
    for share in 0.01, 0.5, 1:
        data = np.where(rng.random(300) < share, np.uint32(MARK), words(rng, 300))
        assert_array_equal(pm.Buffer(data, device=busy).numpy(), data)


def test_a_write_follows_the_deferred_work_that_reads_the_buffer(busy, rng):
    first, second = words(rng), words(rng)
    buffer = pm.Buffer(first, device=busy)
    before_write = buffer + 1
    buffer.write(second)
    assert_array_equal(before_write.numpy(), first + 1)
    assert_array_equal(buffer.numpy(), second)


def test_a_write_replaces_the_result_of_a_graph_that_never_ran(busy, rng):
    data = words(rng)
    with pm.record(busy) as graph:
        state = pm.Buffer.zeros(256, "u4", device=busy)
        pm.Kernel(STEP, device=busy).run(256, given=pm.Buffer(data, device=busy), state=state)
    state.write(data + 1)
    assert_array_equal(state.numpy(), data + 1)
    graph.replay(2)
    assert_array_equal(state.numpy(), data)


def test_a_read_raises_the_fault_of_unrelated_earlier_work(busy, rng):
    data = words(rng, 5)
    buffer = pm.Buffer(data, device=busy)
    for _ in range(50):
        xp.evaluate(buffer[pm.Buffer(np.int32([1, 5]), device=busy)])
        with pytest.raises(pm.BoundsError, match="index 5, but its length is 5"):
            buffer.numpy()
        assert_array_equal(buffer.numpy(), data)


def test_threads_get_their_own_results_while_the_shader_is_built():
    device = anew(force_staging=True)

    def work(seed):
        rng = np.random.default_rng(seed)
        kernel = pm.Kernel(STEP, device=device)
        for _ in range(60):
            count = 64 * int(rng.integers(1, 9))
            given, state = words(rng, count), words(rng, count)
            expected = state * 3 + given
            kernel.run(count, given=given, state=state)
            assert_array_equal(state, expected)
            zeros = pm.Buffer.zeros(count, "u4", device=device)
            kernel.run(count, given=given, state=zeros)
            assert_array_equal(zeros.numpy(), given)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
