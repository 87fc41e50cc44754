"""Host arrays, buffers and DLPack through the C API."""

import ctypes
import weakref

import c_api
import numpy as np
import pytest
from c_api import (
    RELEASE,
    SCALARS,
    SCALE,
    array,
    c,
    constant,
    failure,
    host,
    kernel,
    make,
    named,
    read,
    value,
    whole_floats,
)

LIGHTS = """
    struct Shade { id: u32, turn: mat2x3f }
    struct Light { color: vec3f, power: f32, shade: Shade }
    struct Scene { gain: f32, lights: array<Light> }
    @group(0) @binding(0) var<storage, read_write> scene: Scene;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
        let it = &scene.lights[id.x];
        it.color += it.shade.turn * vec2(it.power, scene.gain);
        it.shade.id += 1;
    }"""
SHADE = np.dtype([("turn", "f4", (3, 2)), ("id", "u4")])
LIGHT = np.dtype([("shade", SHADE), ("power", "f8"), ("color", "f4", 3)], align=True)


def random_lights(rng, count):
    lights = np.zeros(count, LIGHT)
    for part in (lights["shade"]["turn"], lights["shade"]["id"], lights["power"], lights["color"]):
        part[:] = rng.integers(1, 50, part.shape)
    return lights


@pytest.mark.parametrize("dtype", SCALARS, ids=str)
def test_every_scalar_goes_both_ways_with_any_strides(dtype, rng):
    numbers = rng.integers(0, 2 if dtype.kind == "b" else 9, (6, 5, 8)) / (
        2 if dtype.kind in "fcV" else 1
    )
    x = (numbers + 1j * numbers[::-1] if dtype.kind == "c" else numbers).astype(dtype)
    x = x[::-2, :, 1::3].transpose(1, 2, 0)
    buffer = c.buffer_create(None, value(constant(x)))
    assert c.buffer_get_info(buffer).scalar == SCALARS[dtype]
    assert read(buffer).dtype == dtype and np.array_equal(read(buffer), x)

    whole = np.zeros((10, 3, 3), dtype, order="F")
    c.buffer_read_into(buffer, array(whole[::-2]))
    assert np.array_equal(whole[::-2], x) and not whole[::2].any()
    if dtype.kind != "c":  # A conversion shows that the bits are understood.
        doubles = np.empty(x.shape)
        c.buffer_read_into(buffer, array(doubles))
        assert np.array_equal(doubles, x.astype(float))


def test_arrays_without_strides_are_row_major_or_column_major(rng):
    x, y = whole_floats(rng, 3, 4, 5), np.asfortranarray(whole_floats(rng, 3, 4, 5))
    expected = y + 2 * x
    arrays = {"x": array(x, strides=None), "y": array(y, strides=None, column_major=1)}
    c.kernel_run(kernel(SCALE), x.size, 1, 1, *named(**arrays, gain=2))
    assert np.array_equal(y, expected)


def test_broadcast_and_empty_arrays(rng):
    x = np.broadcast_to(whole_floats(rng, 3, 1), (3, 4))
    assert np.array_equal(read(c.buffer_create(None, value(x))), x)
    empty = c.buffer_create(None, value(array(np.zeros((0, 3), np.int32), data=None)))
    info = c.buffer_get_info(empty)
    assert (info.count, info.shape[: info.ndim]) == (0, [0, 3])


def test_structs_are_matched_by_name_and_written_back(rng):
    lights = random_lights(rng, 20)
    expected = lights.copy()
    some = expected[::-3]
    some["color"] += some["shade"]["turn"][..., 0] * some["power"][:, None]
    some["color"] += some["shade"]["turn"][..., 1] * 3
    some["shade"]["id"] += 1
    c.kernel_run(kernel(LIGHTS), 7, 1, 1, *named(**{"scene.gain": 3, "scene.lights": lights[::-3]}))
    assert np.array_equal(lights, expected)
    assert np.array_equal(read(c.buffer_create(None, value(lights))), lights)


def test_lists_records_and_members_of_a_shaders_buffer(rng):
    shader, lights = c.shader_create(LIGHTS, None), random_lights(rng, 5)
    scene = c.shader_buffer(shader, None, "scene", value({"gain": 1.5, "lights": lights}), None)
    light = {"color": [1, 2.5, 3], "power": 4, "shade": {"id": 5, "turn": [[6, 7]] * 3}}
    c.buffer_write(c.buffer_member(scene, "lights[2]"), value(light))
    lights[2] = (([[6, 7]] * 3, 5), 4, [1, 2.5, 3])
    result = np.zeros_like(lights)
    c.buffer_read_into(c.buffer_member(scene, "lights"), array(result))
    assert np.array_equal(result, lights)
    assert read(c.buffer_member(scene, "gain")) == 1.5

    info = c.buffer_get_info(
        c.buffer_member(c.shader_buffer(shader, None, "scene", None, [9]), "lights")
    )
    assert (info.scalar, info.count, info.offset, info.strides[0], info.size) == (0, 9, 16, 64, 576)
    large = c.buffer_zeros(None, c.SCALAR_U64, None, [2], 1)
    c.buffer_write(large, value([2**64 - 2, True]))
    assert read(large).tolist() == [2**64 - 2, 1]


def test_reflected_types_describe_host_elements(rng):
    source = """#version 450
        layout(binding = 0) buffer Block { bool flag; vec3 points[]; };
        void main() {}"""
    shader, x = c.shader_create(source, None), whole_floats(rng, 5, 4)
    points, flag = (c.shader_layout(shader, name)[1] for name in ("points", "flag"))
    given = array(x, scalar=0, type=c.type_element(points), ndim=1)
    assert np.array_equal(read(c.buffer_create(None, value(given))), x[:, :3])
    text = failure(c.ERROR_INVALID_ARGUMENT, c.buffer_zeros, None, 0, points, [5], 1)
    assert "no fixed size" in text

    words = rng.integers(0, 2, 20, np.uint32) << 8
    data = c.data_wrap(array(words, scalar=0, type=flag), None, None)
    assert c.type_get_info(c.data_array(data).contents.type).size == 4
    assert np.array_equal(read(c.buffer_create(None, value(data))), words != 0)


def test_views_share_memory(rng):
    x = whole_floats(rng, 8, 6)
    buffer = c.buffer_zeros(None, c.SCALAR_F32, None, x.shape, 2)
    assert not read(buffer).any()
    c.buffer_write(buffer, value(x.astype(np.float64)))
    c.buffer_write(c.buffer_at(buffer, 0), value(7))
    c.buffer_clear(c.buffer_slice(buffer, 1, 3, 2))
    c.buffer_write(c.buffer_at(buffer, 7), value(c.buffer_at(buffer, 2)))
    x[0], x[1:6:2], x[7] = 7, 0, x[2]
    assert np.array_equal(read(buffer), x)
    view = c.buffer_view(buffer, c.SCALAR_I32, None, [4, 12], 2)
    assert np.array_equal(read(view), x.view(np.int32).reshape(4, 12))
    assert read(c.buffer_as_bytes(buffer)).tobytes() == x.tobytes()
    assert c_api.dtype_of(c.buffer_type(c.buffer_at(buffer, 1))) == np.dtype(("f4", 6))
    failure(c.ERROR_BINDING, c.buffer_at, buffer, 8)
    assert "read-only" in failure(c.ERROR_BINDING, c.buffer_read_into, buffer, array(constant(x)))


def test_bytes_and_serialized_buffers(rng):
    x, y = whole_floats(rng, 2, 8)
    raw = c.buffer_bytes(None, 32)
    c.buffer_write(raw, value(y.tobytes()))
    written = make("value", name="y", kind=c.VALUE_BYTES, array=array(result := y.copy()))
    c.kernel_run(kernel(SCALE), 8, 1, 1, [value(x.tobytes(), "x"), written, value(2, "gain")], 3)
    c.kernel_run(kernel(SCALE), 8, 1, 1, *named(x=x, y=raw, gain=2))
    assert read(raw).tobytes() == result.tobytes() == (y + 2 * x).tobytes()

    lights = random_lights(rng, 4)
    saved = host(c.buffer_serialize(c.buffer_create(None, value(lights)))).tobytes()
    assert np.array_equal(read(c.buffer_deserialize(None, saved, len(saved))), lights)
    failure(c.ERROR, c.buffer_deserialize, None, saved, len(saved) // 2)


def test_address_leads_a_shader_to_the_buffer(rng, need):
    need("bufferDeviceAddress")
    source = """#version 460
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Floats { float at[]; };
        layout(push_constant) uniform Arguments { Floats p; };
        void main() { p.at[gl_GlobalInvocationID.x] *= 2; }"""
    x = whole_floats(rng, 9)
    buffer = c.buffer_create(None, value(x))
    address = array(np.array(c.buffer_address(buffer), np.uint64), scalar=c.SCALAR_POINTER)
    c.kernel_run(kernel(source), 9, 1, 1, *named(p=address))
    assert np.array_equal(read(buffer), 2 * x)


def test_no_array_is_used_after_its_call(rng):
    scale, (x, y) = kernel(SCALE), whole_floats(rng, 2, 8)
    assert "read-only" in failure(
        c.ERROR_BINDING, c.kernel_run, scale, 8, 1, 1, *named(x=x, y=constant(y), gain=1)
    )
    c.kernel_run(scale, 8, 1, 1, *named(x=x, y=y, gain=1))
    assert "earlier run" in failure(c.ERROR_BINDING, c.kernel_dispatch, scale, 2, 1, 1)
    for writable in (y, [y], {"it": y}):
        text = failure(c.ERROR_INVALID_ARGUMENT, c.kernel_set, scale, *named(y=writable))
        assert "pumice_data_wrap" in text

    result, expected = c.buffer_create(None, value(y)), y + x
    c.kernel_set(scale, *named(x=constant(x), y=result))
    x[:] = np.nan
    c.kernel_dispatch(scale, 2, 1, 1)
    assert np.array_equal(read(result), expected)


@pytest.mark.parametrize("user_data", [None, 1234])
def test_wrapped_array_lasts_as_long_as_its_bindings(user_data, rng):
    released = []
    release = RELEASE(released.append)
    scale, (x, y) = kernel(SCALE), whole_floats(rng, 2, 8)
    start, data = y.copy(), c.data_wrap(array(y[::-1]), release, user_data)
    described = c.data_array(data).contents
    assert (described.data, described.strides[0], described.writable) == (y[-1:].ctypes.data, -4, 1)
    c.kernel_set(scale, *named(x=constant(x), gain=1))
    c.kernel_run(scale, 8, 1, 1, *named(y=data))
    clone = c.kernel_clone(scale)
    del data, scale
    y *= 2
    c.kernel_dispatch(clone, 2, 1, 1)
    assert np.array_equal(y, 2 * start + 3 * x[::-1]) and released == []
    del clone
    assert released == [user_data]

    failure(c.ERROR_INVALID_ARGUMENT, c.data_wrap, array(y, scalar=0), release, user_data)
    failure(c.ERROR_INVALID_ARGUMENT, c.data_wrap, array(y), release, user_data, None)
    assert released == [user_data] * 3


def capsule_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((f"PyCapsule_{name}", ctypes.pythonapi))


NAME, USED_NAME = b"dltensor_versioned", b"used_dltensor_versioned"


def tensor_of(x):
    """Takes NumPy's DLManagedTensorVersioned out of its capsule."""
    capsule, parameters = x.__dlpack__(max_version=(1, 0)), (ctypes.py_object, ctypes.c_char_p)
    tensor = capsule_function("GetPointer", ctypes.c_void_p, *parameters)(capsule, NAME)
    capsule_function("SetName", ctypes.c_int, *parameters)(capsule, USED_NAME)
    return tensor


class Tensor:
    """Offers a DLManagedTensorVersioned in host memory to NumPy."""

    def __init__(self, tensor):
        parameters = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        self.capsule = capsule_function("New", ctypes.py_object, *parameters)(tensor, NAME, None)

    def __dlpack__(self, **_):
        return self.capsule


def test_numpys_tensor_is_bound_and_freed(rng):
    x, y = whole_floats(rng, 4, 3), whole_floats(rng, 3, 4)
    expected, view, scale = y + 2 * x.T, y.T, kernel(SCALE)
    alive, data = weakref.ref(view), c.data_from_dlpack(tensor_of(view))
    c.kernel_set(scale, *named(x=constant(x), y=data, gain=2))
    failure(c.ERROR_TYPE, c.data_buffer, data)
    failure(c.ERROR_TYPE, c.data_member, data, "x")
    del view, data
    c.kernel_dispatch(scale, 3, 1, 1)
    assert np.array_equal(y, expected) and alive() is not None
    del scale
    assert alive() is None

    alive = weakref.ref(view := y.T)
    failure(c.ERROR_INVALID_ARGUMENT, c.data_from_dlpack, tensor_of(view), None)
    del view
    assert alive() is None


def test_buffer_is_copied_to_numpy(rng):
    x = whole_floats(rng, 5, 3)
    buffer = c.buffer_create(None, value(x))
    options = make("dlpack_options", on_host=1, copy=c.COPY_ALWAYS)
    copy = np.from_dlpack(Tensor(c.buffer_to_dlpack(buffer, options)))
    c.buffer_clear(buffer)
    c.device_sync(None)
    assert np.array_equal(copy, x)
    flags, never = c.buffer_create(None, value(x > 0)), make("dlpack_options", copy=c.COPY_NEVER)
    assert "without a copy" in failure(c.ERROR_BINDING, c.buffer_to_dlpack, flags, never)


def test_buffer_is_shared_as_a_tensor(rng):
    x = whole_floats(rng, 5, 3)
    buffer = c.buffer_create(None, value(x))
    try:
        tensor = c.buffer_to_dlpack(buffer, None)
    except c_api.CError as error:
        assert "No other library can reach" in str(error) and c.buffer_dlpack_device(buffer) == (
            1,
            0,
        )
        return
    c.buffer_write(c.buffer_at(c.data_buffer(c.data_from_dlpack(tensor)), 1), value(8))
    x[1] = 8
    assert np.array_equal(read(buffer), x)
    if c.buffer_dlpack_device(buffer) == (1, 0):
        np.from_dlpack(Tensor(c.buffer_to_dlpack(buffer, None)))[3] = x[3] = 9
        assert np.array_equal(read(buffer), x)
