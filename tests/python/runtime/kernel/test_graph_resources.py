"""Buffers and Textures that are made while a graph is recorded, and results before a replay."""

import pickle

import numpy as np
import pytest
from helpers import words
from numpy.testing import assert_array_equal

import pumice as pm

MIX = pm.Shader("""
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = y[id.x] * 3u + x[id.x]; }
""")
BUMP = pm.Shader("""
@group(0) @binding(0) var picture: texture_storage_2d<r32uint, read_write>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    textureStore(picture, id.xy, textureLoad(picture, id.xy) + id.x + 1u);
}""")


@pytest.fixture
def mix():
    kernel = pm.Kernel(MIX)
    return lambda x, y: kernel.run(len(y), x=x, y=y)


@pytest.mark.parametrize(
    ("make", "keeps_values"),
    [
        (lambda values: pm.Buffer.zeros(64, "u4"), False),
        (lambda values: pm.Buffer(size=256).view(64, "u4"), False),
        (lambda values: MIX.buffer("y", count=64), False),
        (lambda values: pm.Buffer(values), True),
        (lambda values: MIX.buffer("y", values), True),
        (lambda values: pm.Buffer(pm.Buffer(values)), True),
    ],
)
def test_a_new_buffer_starts_each_replay_as_it_was_made(rng, mix, make, keeps_values):
    values, x = words(rng, 64), words(rng, 64)
    source, seen = pm.Buffer(x), pm.Buffer.zeros(64, "u4")
    with pm.record() as graph:
        y = make(values)
        seen.copy_from(y)
        mix(source, y)
    start = values * keeps_values
    for _ in range(3):
        graph.replay()
        assert_array_equal(seen.numpy(), start)
        assert_array_equal(y.numpy(), start * 3 + x)


def test_a_copy_follows_its_source(rng, mix):
    x, y = words(rng, 64), words(rng, 64)
    source, state = pm.Buffer(x), pm.Buffer(y)
    with pm.record() as graph:
        before = pm.Buffer(state)
        mix(source, state)
    for _ in range(3):
        graph.replay()
        assert_array_equal(before.numpy(), y)
        y = y * 3 + x


def test_a_new_buffer_that_the_graph_only_reads_is_an_input(rng, mix):
    first, second = words(rng, 64), words(rng, 64)
    y = pm.Buffer.zeros(64, "u4")
    with pm.record() as graph:
        x = pm.Buffer(first)
        mix(x, y)
    assert_array_equal(x.numpy(), first)
    graph.replay()
    x.write(second)
    graph.replay()
    assert_array_equal(y.numpy(), first * 3 + second)


def test_zeros_that_a_pointer_leads_to_are_zero_again(need):
    need("bufferDeviceAddress")
    shader = pm.Shader("""#version 460
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Count { uint value; };
        layout(binding = 0) readonly buffer Link { Count count; };
        void main() { atomicAdd(count.value, gl_GlobalInvocationID.x); }""")
    with pm.record() as graph:
        count = pm.Buffer.zeros(1, "u4")
        pm.Kernel(shader).run(10, Link=shader.buffer("Link", {"count": count}))
    for _ in range(2):
        graph.replay()
        assert count.numpy().tolist() == [sum(range(10))]


def test_a_part_with_a_step_can_be_cleared_in_a_graph(rng):
    values = words(rng, 9)
    buffer = pm.Buffer(values)
    with pm.record() as graph:
        buffer.slice(1, 4, 2).clear()
    graph.replay()
    values[1::2] = 0
    assert_array_equal(buffer.numpy(), values)


@pytest.mark.parametrize("from_data", [False, True])
def test_a_new_texture_starts_each_replay_as_it_was_made(rng, from_data):
    pixels = words(rng, (4, 6, 1)) * from_data
    with pm.record() as graph:
        picture = pm.Texture(pixels) if from_data else pm.Texture(size=(6, 4), format="r32uint")
        pm.Kernel(BUMP).run((6, 4), picture=picture)
    for _ in range(2):
        graph.replay()
        assert_array_equal(picture.numpy(), pixels + np.arange(1, 7, dtype="u4")[:, None])


def test_the_mip_levels_of_a_new_texture_are_restored_too(rng):
    pixels = rng.integers(256, size=(8, 8, 4), dtype=np.uint8)
    seen = pm.Texture(size=(4, 4))
    with pm.record() as graph:
        picture = pm.Texture(pixels, mips=0)
        seen.copy_from(picture.mip(1))
        picture.fill(0.5)
    for _ in range(2):
        graph.replay()
        assert_array_equal(seen.numpy(), pm.Texture(pixels, mips=0).mip(1).numpy())


def replay_a_reader(result):
    with pm.record() as reader:
        pm.Buffer(result)
    reader.replay()


@pytest.mark.parametrize(
    "use",
    [
        lambda result: result.numpy(),
        lambda result: result[3],
        lambda result: result.read_async(),
        lambda result: pm.Buffer(result),
        lambda result: pm.ops.reduce(result),
        lambda result: pm.Kernel(MIX).run(1, x=pm.Buffer.zeros(1, "u4"), y=result),
        lambda result: pickle.dumps(result),
        lambda result: result.__dlpack__(max_version=(1, 0), copy=True),
        replay_a_reader,
    ],
)
def test_a_result_needs_a_replay(rng, use):
    values = words(rng, 64)
    source = pm.Buffer(values)
    with pm.record() as graph:
        result = pm.ops.scan(source)
    with pytest.raises(pm.Error, match="replay"):
        use(result)
    graph.replay()
    assert_array_equal(result.numpy(), values.cumsum(dtype=np.uint32))
    use(result)


def test_a_texture_result_needs_a_replay(tmp_path):
    with pm.record():
        picture = pm.Texture(size=(6, 4), format="r32uint")
        pm.Kernel(BUMP).run((6, 4), picture=picture)
    for use in (picture.numpy, picture.read_async, lambda: picture.save(tmp_path / "a.npy")):
        with pytest.raises(pm.Error, match="replay"):
            use()
    picture.fill(7)
    assert (picture.numpy() == 7).all()


def test_an_empty_buffer_needs_a_replay_or_another_write(rng, mix):
    values = words(rng, 64)
    source, out = pm.Buffer(values), pm.Buffer.empty(64, "u4")
    with pm.record():
        out.copy_from(source)
    with pytest.raises(pm.Error, match="replay"):
        out.numpy()
    out.write(values)
    mix(source, out)
    assert_array_equal(out.numpy(), values * 4)
