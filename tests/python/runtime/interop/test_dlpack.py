"""DLPack with NumPy, which shares a Buffer's memory where the host can reach it."""

import gc

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_array_equal
from simple_kernels import DOUBLE, SLOW, in_place, kernel, repeats_of_slow

import pumice as pm

CPU = (1, 0)

PARTICLES = """
struct Particle { position: vec3f, mass: f32, id: u32 }
@group(0) @binding(0) var<storage, read_write> data: array<Particle>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    data[id.x].position *= data[id.x].mass;
}
"""


class Legacy:
    """Asks for the capsule of DLPack before 1.0, as older libraries do."""

    def __init__(self, buffer, copy=True):
        self.buffer, self.copy = buffer, copy

    def __dlpack__(self):
        return self.buffer.__dlpack__(dl_device=CPU, copy=self.copy)

    def __dlpack_device__(self):
        return CPU


@pytest.fixture
def shared(device):
    """Gives a NumPy array on a Buffer's own memory."""
    try:
        pm.Buffer(size=4).__dlpack__(dl_device=CPU, copy=False)
    except BufferError:
        pytest.skip(f"The host does not reach the memory of {device.name}, or staging is forced")
    return lambda buffer: np.from_dlpack(buffer, copy=False)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
@pytest.mark.parametrize("shape", [(), (0,), (7,), (3, 0, 2), (4, 5, 3)])
def test_every_type_and_shape_reaches_the_host(rng, dtype, shape):
    values = np.asarray(rng.integers(0, 2 if dtype == "?" else 100, shape), dtype)
    for source in pm.Buffer(values), Legacy(pm.Buffer(values)):
        result = np.from_dlpack(source, **{} if isinstance(source, Legacy) else {"device": "cpu"})
        assert_array_equal(result, values, strict=True)
    assert_array_equal(pm.from_dlpack(values).numpy(), values, strict=True)


def test_what_is_asked_for_with_no_options(rng, shared):
    values = rng.random(9)
    buffer = pm.Buffer(values)
    older = np.from_dlpack(Legacy(buffer, copy=None))
    assert np.shares_memory(older, shared(buffer))
    assert_array_equal(older, values)
    with pytest.raises(BufferError, match=r"(?s)booleans of one byte.*Ask for a copy"):
        np.from_dlpack(pm.Buffer(values < 0.5))
    assert_array_equal(np.from_dlpack(pm.Buffer(values < 0.5), copy=True), values < 0.5)


def test_a_shared_array_and_its_buffer_take_turns(rng, shared):
    expected = rng.integers(2**32, size=5000, dtype=np.uint32)
    buffer = pm.Buffer(expected)
    step = kernel(in_place("data[i] = data[i] * 3u + i;", "u32", "50"))
    step.run(5000, data=buffer)
    with pm.record() as graph:
        step.run(5000)
    array = shared(buffer)
    index = np.arange(5000, dtype=np.uint32)
    expected = expected * 3 + index
    before = buffer.device.stats()
    for turn in range(30):
        assert_array_equal(array, expected)
        array ^= turn
        graph.replay() if turn % 2 else step.run(5000)
        expected = (expected ^ turn) * 3 + index
    after = buffer.device.stats()
    assert (after.bytes_uploaded, after.bytes_downloaded) == (
        before.bytes_uploaded,
        before.bytes_downloaded,
    )
    assert_array_equal(buffer.numpy(), expected)


def test_work_is_batched_again_once_the_array_is_dropped(shared):
    buffer = pm.Buffer.zeros(64)
    double = kernel(DOUBLE)
    double.set(data=buffer)

    def submissions():
        before = buffer.device.stats().submissions
        for _ in range(200):
            double.dispatch(1)
        return buffer.device.stats().submissions - before

    array, unclaimed = shared(buffer), buffer.__dlpack__()
    del array
    assert submissions() == 200
    del unclaimed
    assert submissions() < 50


@pytest.mark.parametrize("address_first", [True, False])
def test_writes_through_a_pointer_take_turns_too(rng, need, shared, address_first):
    need("bufferDeviceAddress", "shaderInt64")
    values = rng.random(2**16, np.float32)
    buffer = pm.Buffer(values)
    address = address_first and buffer.address
    array = shared(buffer)
    kernel("""#version 460
        #extension GL_EXT_buffer_reference : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(local_size_x = 64) in;
        layout(buffer_reference) buffer Floats { float v[]; };
        layout(push_constant) uniform P { uint64_t address; };
        void main() { Floats(address).v[gl_GlobalInvocationID.x] *= 2; }
    """).run(len(values), address=address or buffer.address)
    assert_array_equal(array, values * 2)


def test_padding_and_neighbours_become_strides(rng, shared):
    particles = np.zeros(9, [("position", "3f4"), ("mass", "f4"), ("id", "u4")])
    particles["position"], particles["mass"] = rng.random((9, 3)), rng.random(9)
    shader = pm.Shader(PARTICLES)
    buffer = shader.buffer("data", particles)
    positions, masses = shared(buffer.member("position")), shared(buffer.member("mass"))
    assert (positions.strides, masses.strides) == ((32, 4), (32,))
    masses[::2] = particles["mass"][::2] = 3
    pm.Kernel(shader).run(9, data=buffer)
    assert_array_equal(positions, particles["position"] * particles["mass"][:, None])
    assert_array_equal(shared(buffer.slice(1, 4, 2).member("position")), positions[1::2])
    with pytest.raises(BufferError, match="holds Particle.*\n.*one member"):
        np.from_dlpack(buffer)


def test_a_block_of_one_member_is_that_member(rng):
    matrices = rng.random((5, 2, 3), np.float32)
    buffer = pm.Shader("""#version 460
        layout(binding = 0) buffer Block { mat3x2 m[]; } data;
        void main() { data.m[0][0][0] = 0; }
    """).buffer("data", matrices)
    assert_array_equal(np.from_dlpack(buffer, device="cpu"), matrices)


def test_a_copy_is_writable_only_if_it_was_asked_for(rng):
    flags = rng.random(9) < 0.5
    buffer = pm.Buffer(flags)  # Four bytes to a boolean, which no tensor can describe.
    assert buffer.__dlpack_device__() == CPU
    assert not np.from_dlpack(buffer, device="cpu").flags.writeable
    with pytest.raises(BufferError, match="read-only copy"):
        buffer.__dlpack__(dl_device=CPU)
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(buffer, copy=False)
    values = rng.random(9)
    buffer = pm.Buffer(values)
    np.from_dlpack(buffer, device="cpu", copy=True)[:] = 0
    assert_array_equal(buffer.numpy(), values)
    with pytest.raises(BufferError, match=r"DLPack device \(10, 0\)"):
        buffer.__dlpack__(dl_device=(10, 0))


def test_memory_that_no_library_can_reach_is_copied_only_on_request(rng, device, monkeypatch):
    monkeypatch.setenv("PUMICE_STAGING", "1")
    apart = anew(disable=["VK_KHR_external_memory_fd"])
    values = rng.random(9)
    buffer = pm.Buffer(values, device=apart)
    with pytest.raises(BufferError, match="Ask for a copy"):
        np.from_dlpack(buffer)
    assert_array_equal(np.from_dlpack(buffer, copy=True), values)
    assert_array_equal(np.from_dlpack(buffer, device="cpu"), values)


def test_a_slice_with_a_step_is_copied(rng):
    values = rng.random(9)
    copy = pm.from_dlpack(pm.Buffer(values).slice(1, 2, 3), copy=True)
    assert_array_equal(copy.numpy(), values[[1, 4]])


def test_an_array_outlives_its_buffer_and_device(rng, device, shared):
    values = rng.random(1000, np.float32)
    own = anew()
    buffer = pm.Buffer(values, device=own)
    kernel(in_place("data[i] *= 2.0;", workgroup="50"), device=own).run(1000, data=buffer)
    array = shared(buffer)
    del buffer
    pm.Buffer.zeros(1000, device=own).numpy()
    del own
    gc.collect()
    assert_array_equal(array, values * 2)


def test_an_array_of_a_buffer_comes_back_as_that_buffer(rng, device, shared):
    values = rng.random((8, 64), np.float32)
    own = anew()
    buffer = pm.Buffer(values, device=own)
    array = shared(buffer)
    rows, copy = pm.from_dlpack(array[2:5], copy=False), pm.from_dlpack(array[2:5], copy=True)
    moved = pm.from_dlpack(array, device=device)
    assert (rows.device, rows.shape, moved.device) == (own, (3, 64), device)
    kernel(DOUBLE, device=own).run(3 * 64, data=rows)
    assert_array_equal(copy.numpy(), values[2:5])
    assert_array_equal(moved.numpy(), values)
    values[2:5] *= 2
    assert_array_equal(array, values)
    pm.from_dlpack(array.T[::-2, 1], copy=False).write(np.arange(32))
    values.T[::-2, 1] = np.arange(32)
    assert_array_equal(buffer.numpy(), values)
    repeated = np.broadcast_to(array[1], (3, 64))
    assert_array_equal(pm.from_dlpack(repeated, copy=False).numpy(), repeated)
    for other in np.lib.stride_tricks.sliding_window_view(array[0], 3), values:
        assert_array_equal(pm.from_dlpack(other).numpy(), other)
        with pytest.raises(BufferError, match="without a copy"):
            pm.from_dlpack(other, copy=False)
    with pytest.raises(TypeError, match="not list"):
        pm.from_dlpack([1.0])


def test_a_view_is_shared_with_its_strides(rng, shared):
    values = rng.random((4, 6), np.float32)
    buffer = pm.Buffer(values)
    doubled = buffer * 2
    view = shared(buffer.T[1::2, 1:])
    assert view.strides == values.T[1::2, 1:].strides
    view[...] = 7
    assert_array_equal(doubled.numpy(), values * 2)
    values.T[1::2, 1:] = 7
    assert_array_equal(buffer.numpy(), values)

    rows = shared(buffer.__array_namespace__().broadcast_to(buffer[1], (3, 6)))
    assert_array_equal(rows, [values[1]] * 3)
    assert not rows.flags.writeable
    with pytest.raises(BufferError, match="runs backwards"):
        np.from_dlpack(buffer[::-1])
    assert_array_equal(np.from_dlpack(buffer[::-1], device="cpu", copy=True), values[::-1])
    assert bytes(buffer.T) == values.T.tobytes()


def test_a_buffer_may_be_written_from_and_read_into_itself(rng, shared):
    values = rng.random(2**20, np.float32)
    buffer = pm.Buffer(values)
    array = shared(buffer)
    buffer.write(array[::-1])
    assert_array_equal(array, values[::-1])
    buffer.numpy(out=array[::-1])
    assert_array_equal(array, values)
    buffer.slice(250, len(values) - 250).write(memoryview(array[:-250].view("u1")))
    assert_array_equal(array[250:], values[:-250])
    array[:] = values
    buffer.view((2, 2**19), "f4").write([array[2**19 :], array[: 2**19]])
    assert_array_equal(array, np.roll(values, 2**19))


@pytest.mark.once
@pytest.mark.parametrize("work", ["slow.dispatch(groups)", "graph.replay()"])
def test_ctrl_c_leaves_no_work_running_on_shared_memory(shared, python, work):
    python(f"""
        import systems
        import numpy as np, pumice as pm
        data = pm.Buffer.zeros(2**20, "u4")
        slow = pm.Kernel(pm.Shader({SLOW!r}))
        slow.run(64, data=data)
        groups = {8 * repeats_of_slow(0.5, groups=8)}
        with pm.record() as graph:
            slow.dispatch(groups)
        array = np.from_dlpack(data)
        systems.signal_after(0.01)
        try:
            {work}
        except KeyboardInterrupt:
            array[:] = 0
        pm.sync()
        assert not array.any()
    """)


@pytest.mark.once
def test_exit_is_clean_with_an_array_alive(python):
    done = python("""
        import numpy as np, pumice as pm
        array = np.from_dlpack(pm.Buffer([1, 2]), device="cpu")
        capsule = pm.Buffer([3]).__dlpack__()
    """)
    assert done.stderr == ""


def test_a_buffer_and_its_own_array_cannot_both_be_written(shared):
    both = kernel("""#version 450
        buffer A { float a[]; }; buffer B { float b[]; };
        void main() { a[0] = 1; b[0] = 2; }""")
    buffer = pm.Buffer.zeros(8)
    with pytest.raises(pm.BindingError, match="share memory"):
        both.run(1, a=buffer, b=shared(buffer)[::-1])
    both.run(1, a=buffer.slice(0, 4), b=shared(buffer)[4:])
    assert buffer[::4].tolist() == [1, 2]
