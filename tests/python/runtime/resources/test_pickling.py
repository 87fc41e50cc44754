"""Kernels and resources, pickled or copied, are what they were."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from simple_kernels import SCALE, kernel

import pumice as pm

LIGHTS = pm.Shader("""
struct Light { color: vec3f, turn: mat2x3f, id: u32 }
struct Scene { count: u32, lights: array<Light> }
@group(0) @binding(0) var<storage, read_write> scene: Scene;
@compute @workgroup_size(1) fn main() { scene.count = arrayLength(&scene.lights); }""")


def again(thing):
    return pickle.loads(pickle.dumps(thing))


def test_a_kernel_pickles_with_its_constants_and_bindings():
    shader = pm.Shader("""
    override gain: f32 = 1;
    struct Settings { at: vec2f, lift: f32 }
    @group(0) @binding(0) var<uniform> settings: Settings;
    @group(0) @binding(1) var t: texture_2d<f32>;
    @group(0) @binding(2) var s: sampler;
    @group(0) @binding(3) var<storage> offsets: array<vec3f>;
    @group(0) @binding(4) var<storage, read_write> result: vec4f;
    @compute @workgroup_size(1) fn other() {}
    @compute @workgroup_size(1) fn main() {
        result = textureSampleLevel(t, s, settings.at, 1) * gain + settings.lift + offsets[1].xyzz;
    }""")
    grey = pm.Texture(size=(4, 4), format="r32float", mips=2)
    grey.mip(1).write(np.float32([[1, 2], [3, 4]]))
    original = pm.Kernel(shader, "main", {"gain": 10})
    offsets = shader.buffer("offsets", [[0, 0, 0], [100, 200, 300]])
    original.set(
        settings={"at": [1.25, 0.75], "lift": 0.5},
        t=grey,
        s=pm.Sampler("nearest", "repeat"),
        offsets=offsets,
    )
    result = np.zeros(4, np.float32)
    pickle.loads(pickle.dumps(original)).run(1, result=result)
    assert result.tolist() == [130.5, 200.5, 300.5, 310.5]


@pytest.mark.parametrize("duplicate", [again, copy.copy, copy.deepcopy])
def test_a_buffer_keeps_its_layout_and_kind(rng, duplicate):
    lights = {"color": rng.random((5, 3)), "turn": rng.random((5, 3, 2)), "id": np.arange(5)}
    scene = LIGHTS.buffer("scene", {"count": 9, "lights": lights})
    for buffer in [
        scene,
        scene.member("lights").slice(1, 3),
        pm.Buffer(rng.random((3, 7))),
        pm.Buffer([1, 2, 3]),
        pm.Buffer(rng.bytes(7)),
        pm.Buffer(size=0),
    ]:
        twin = duplicate(buffer)
        assert not pm.Resource.__eq__(twin, buffer)
        assert (twin.nbytes, type(twin.read())) == (buffer.nbytes, type(buffer.read()))
        assert_array_equal(twin.numpy(), buffer.numpy(), strict=True)
    twin = duplicate(scene)
    pm.Kernel(LIGHTS).run(1, scene=twin)
    assert (twin["count"], scene["count"]) == (5, 9)


def test_a_slice_with_a_step_takes_only_its_own_elements(rng):
    values, raw = rng.random(9, np.float32), rng.bytes(9)
    assert_array_equal(again(pm.Buffer(values).slice(1, 4, 2)).numpy(), values[1::2])
    assert again(pm.Buffer(raw).slice(1, 4, 2)).read() == raw[1::2]


@pytest.mark.parametrize("duplicate", [again, copy.deepcopy])
def test_one_buffer_stays_one(rng, duplicate):
    values = rng.random(64, np.float32)
    data, scale = pm.Buffer(values), kernel(SCALE)
    scale.set(source=data, result=data, scale=2)
    assert scale.bindings()["source"] == data
    scale, twin = duplicate((scale, data))
    scale.run(64)
    scale.run(64)
    assert_array_equal(twin.numpy(), values * 4)
    assert_array_equal(data.numpy(), values)


def test_damaged_bytes_are_refused(rng):
    saved = pm.Buffer(rng.random(8)).serialize()
    for damaged in [b"", saved[:-1], saved[:20], saved[:-1] + bytes([saved[-1] ^ 1])]:
        with pytest.raises(pm.Error, match="not a saved buffer"):
            pm.Buffer.deserialize(damaged)


def test_a_stored_pickle_still_runs():
    """The file holds the first form of a Kernel, a Shader, a Buffer, a Texture and a Sampler."""
    stored = pickle.loads(Path(__file__).with_name("kernel-1.pickle").read_bytes())
    result = np.zeros(4, np.float32)
    stored.run(1, result=result)
    assert result.tolist() == [130.5, 200.5, 300.5, 310.5]


def test_views_that_a_kernel_writes_through_are_not_split_into_copies(rng):
    source = """
        @group(0) @binding(0) var source: texture_2d<f32>;
        @group(0) @binding(1) var result: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            textureStore(result, id.xy, textureLoad(source, id.xy, 0));
        }"""
    pixels = rng.integers(256, size=(4, 4, 4), dtype=np.uint8)
    texture, copy = pm.Texture(pixels, mips=2), pm.Kernel(pm.Shader(source))
    copy.set(source=texture, result=texture.mip(1))
    with pytest.raises(pm.BindingError, match="'result', which shares memory with 'source'"):
        pickle.dumps(copy)
    copy.set(source=texture.mip(0))
    twin = again(copy)
    twin.run((2, 2))
    assert_array_equal(twin.bindings()["result"].numpy(), pixels[:2, :2])


def test_parts_that_a_kernel_writes_through_are_not_split_into_copies(rng):
    data, scale = pm.Buffer(rng.random(128, np.float32)), kernel(SCALE)
    scale.set(source=data, result=data.slice(0, 64), scale=2)
    with pytest.raises(pm.BindingError, match="'result', which shares memory with 'source'"):
        pickle.dumps(scale)
    scale.set(source=data.slice(64, 64))
    twin = again(scale)
    twin.run(64)
    assert_array_equal(twin.bindings()["result"].numpy(), data[64:] * 2)
