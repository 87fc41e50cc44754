"""Work runs as if in program order, with no more barriers, batches and memory than it needs."""

import os
import sys

import numpy as np
import processes
import pytest
import random_programs
from helpers import anew, words

import pumice as pm

STEP = pm.Shader("""
@group(0) @binding(0) var<storage, read> given: array<u32>;
@group(0) @binding(1) var<storage, read_write> state: array<u32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) { state[id.x] = state[id.x] * 3u + given[id.x]; }
""")


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_agree_with_numpy(seed, device):
    assert random_programs.Program(seed, device).run(400) == 0


@pytest.mark.parametrize(
    "lacking",
    [
        ["VK_KHR_push_descriptor"],
        ["VK_VERSION_1_3"],
        ["VK_EXT_robustness2", "VK_EXT_pipeline_robustness", "bufferDeviceAddress"],
    ],
    ids=lambda names: names[0],
)
def test_random_programs_on_lesser_devices(lacking):
    device = pm.Device(disable=lacking)
    assert not any(device.info.has(name) for name in lacking)
    assert random_programs.Program(10, device).run(300) == 0


@pytest.mark.once
def test_random_programs_fail_without_barriers(device):
    validating = os.environ.get("PUMICE_VALIDATE") == "1"
    if device.info.kind == "cpu" and not validating:
        pytest.skip("a CPU driver runs commands in order, so only validation sees the hazards")

    def faults(disable):
        # The messages are expected, and so not passed on.
        done = processes.run(
            sys.executable, random_programs.__file__, 0, env={"PUMICE_DISABLE": disable}, text=True
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout), done.stderr

    assert faults("")[0] == 0
    count, messages = faults("barriers")
    assert count > 0
    if validating:
        assert "SYNC-HAZARD" in messages
        assert "vkCmdDispatch" in messages


def test_barriers_come_only_between_conflicts(rng):
    # Pacing would submit each dispatch, and one that is seen to finish needs no barrier after it.
    device = anew(disable=["pacing"])
    kernel = pm.Kernel(STEP, device=device)
    given = words(rng, 64)
    shared = pm.Buffer(given, device=device)
    states = [pm.Buffer(given, device=device) for _ in range(5)]
    device.sync()

    before = device.stats().barriers
    for state in states:
        kernel.run(64, given=shared, state=state)
    assert device.stats().barriers == before
    for state in states:
        kernel.run(64, state=state)
    assert device.stats().barriers == before + 1
    for state in states:
        np.testing.assert_array_equal(state.numpy(), (given * 3 + given) * 3 + given)


def test_a_long_chain_goes_in_few_batches(rng):
    device = anew(disable=["pacing"])
    given, expected = words(rng, 64), words(rng, 64)
    state = pm.Buffer(expected, device=device)
    kernel = pm.Kernel(STEP, device=device)
    kernel.set(given=pm.Buffer(given, device=device), state=state)
    before = device.stats()
    for _ in range(3000):
        kernel.dispatch(1)
        expected = expected * 3 + given
    after = device.stats()
    assert after.dispatches - before.dispatches == 3000
    assert 4 <= after.submissions - before.submissions <= 16
    assert after.memory == before.memory
    np.testing.assert_array_equal(state.numpy(), expected)


def test_heavy_work_is_submitted_at_once(device):
    buffer = pm.Buffer.empty(2**24, np.uint32)
    device.sync()
    before = device.stats().submissions
    for _ in range(3):
        buffer.clear()
    assert device.stats().submissions == before + 3


@pytest.mark.once
def test_a_transfer_larger_than_staging_is_right(rng):
    device = pm.Device(force_staging=True)
    data = words(rng, 70_000_003)
    buffer = pm.Buffer(data, device=device)
    back = np.empty_like(data)
    buffer.numpy(out=back)
    assert np.array_equal(back, data)
    assert 0 < device.stats().peak_staging_memory <= 256 * 2**20 < data.nbytes


@pytest.mark.parametrize("count", [1, 2**19 - 1, 2**19, 2**19 + 1, 5 * 2**19 + 3])
def test_transfers_at_the_edges_of_chunks(rng, count):
    data = words(rng, count)
    buffer = pm.Buffer(data)
    np.testing.assert_array_equal(buffer.numpy(), data)
    np.testing.assert_array_equal(buffer.read_async().result(), data)


def test_many_small_reads_at_any_offset_are_right(rng):
    data = rng.integers(256, size=40_000, dtype=np.uint8)
    buffer = pm.Buffer(data, device=pm.Device(force_staging=True))
    for _ in range(300):
        first = int(rng.integers(len(data) // 4)) * int(rng.choice([1, 4, 4]))
        part = slice(first, first + int(rng.choice([1, 3, 4, 257, 16384, 16385])))
        np.testing.assert_array_equal(buffer[part], data[part])


def test_new_zeros_do_not_show_what_pooled_memory_held(rng):
    for size in range(1, 10):
        pm.Buffer(rng.bytes(256))
        assert pm.Buffer(size=size).read() == bytes(size)


def test_overlapping_parts_copy_like_numpy(rng):
    data = words(rng, 1000)
    buffer = pm.Buffer(data)
    buffer.slice(100, 800).copy_from(buffer.slice(50, 800))
    data[100:900] = data[50:850]
    np.testing.assert_array_equal(buffer.numpy(), data)


def test_a_timer_grows_with_the_work_inside_it(rng):
    state = pm.Buffer(words(rng, 2**20))
    kernel = pm.Kernel(STEP)
    kernel.run(2**20, given=pm.Buffer(words(rng, 2**20)), state=state)
    with pm.Timer() as outer:
        for _ in range(3):
            with pm.Timer() as inner:
                kernel.run(2**20)
    assert 0 < inner.seconds < outer.seconds
    assert inner.seconds == inner.seconds


def test_a_future_holds_the_values_of_its_moment(rng, device):
    first, second = words(rng, 1000), words(rng, 1000)
    buffer = pm.Buffer(first)
    future = buffer.read_async()
    buffer.write(second)
    del buffer
    device.sync()
    assert future.done()
    np.testing.assert_array_equal(future.result(), first)


def test_a_dispatch_gives_the_counts_of_the_next(rng):
    shader = pm.Shader("""
        @group(0) @binding(0) var<storage, read> wanted: u32;
        @group(0) @binding(1) var<storage, read_write> counts: array<u32, 3>;
        @compute @workgroup_size(1) fn main() { counts = array(wanted, 1u, 1u); }
    """)
    counts = pm.Buffer.zeros(3, np.uint32)
    given, expected = words(rng, 640), words(rng, 640)
    state = pm.Buffer(expected)
    plan, step = pm.Kernel(shader), pm.Kernel(STEP)
    step.set(given=pm.Buffer(given), state=state)
    for groups in (3, 0, 10):
        plan.run(1, wanted=groups, counts=counts)
        step.dispatch_indirect(counts)
        expected[: groups * 64] = (expected * 3 + given)[: groups * 64]
    np.testing.assert_array_equal(state.numpy(), expected)


@pytest.mark.parametrize("counts", [np.uint32([1, 1]), np.float32([1, 1, 1]), np.uint16([1] * 6)])
def test_indirect_counts_must_be_three_integers(counts):
    with pytest.raises(pm.BindingError, match="three 32-bit integers"):
        pm.Kernel(STEP).dispatch_indirect(pm.Buffer(counts))


def test_work_through_pointers_is_ordered_and_keeps_its_buffers(rng, need):
    need("bufferDeviceAddress")
    shader = pm.Shader("""#version 450
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 64) in;
        layout(buffer_reference) buffer Words { uint at[]; };
        layout(binding = 0) buffer Link { Words source; } link;
        layout(push_constant) uniform Push { Words target; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            target.at[i] = target.at[i] * 3 + link.source.at[i];
        }
    """)
    given, start = words(rng, 64), words(rng, 64)
    link = shader.buffer("link", {"source": pm.Buffer(given)})
    target = pm.Buffer(words(rng, 64))  # It would take the memory of a source that was dropped.
    kernel = pm.Kernel(shader)
    kernel.set(link=link, target=target)
    with pm.record() as graph:
        kernel.dispatch(1)
        kernel.dispatch(1)
    target.write(start)
    kernel.dispatch(1)
    graph.replay()
    np.testing.assert_array_equal(target.numpy(), start * 27 + given * 13)
