"""What Python objects become, and what is said of those that do not fit."""

import array
import collections
import ctypes
import dataclasses
import enum
import gc
import itertools
import types
import weakref

import numpy as np
import pytest
from helpers import HostTensor

import pumice as pm

SCALARS = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


@pytest.fixture(scope="module")
def shader():
    return pm.Shader("""
        struct Light { color: vec3f, id: u32 }
        struct Scene { shift: i32, grid: array<array<f32, 3>, 2>, lights: array<Light> }
        @group(0) @binding(0) var<storage> scene: Scene;
        @group(0) @binding(1) var<storage> light: Light;
        @group(0) @binding(2) var<storage> lights: array<Light>;
        @group(0) @binding(3) var<storage> quads: array<vec4f>;
        @group(0) @binding(4) var<storage> points: array<vec3f>;
        @group(0) @binding(5) var<storage> counts: array<u32>;
        @group(0) @binding(6) var<storage, read_write> floats: array<f32>;
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) { floats[id.x] *= 2.0; }
    """)


@dataclasses.dataclass(slots=True)
class Light:
    id: int
    color: object


class Kind(enum.IntEnum):
    SPOT = 7


class OldTensor(HostTensor):
    def __dlpack__(self):
        return self.data.__dlpack__()


class RocmTensor(HostTensor):
    def __dlpack__(self):
        capsule = self.data.__dlpack__()
        content = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )(capsule, b"dltensor")
        ctypes.c_int32.from_address(content + 8).value = 10  # The type of its device.
        return capsule


class Lazy:
    """Makes a new array each time that it is asked for one."""

    def __array__(self, dtype=None, copy=None):
        return np.arange(4.0)[1:]


@pytest.mark.parametrize(
    "light",
    [
        {"id": 7, "color": [1, 2.0, 3]},
        Light(Kind.SPOT, (np.float16(1), np.int8(2), np.longdouble(3))),
        Light(np.uint64(7), range(1, 4)),
        Light(np.array(7), array.array("h", [1, 2, 3])),
        Light(7, collections.deque([True, 2, 3])),
        Light(7, HostTensor(np.array([3.0, 2, 1])[::-1])),
        Light(7, Lazy()),
        collections.namedtuple("L", "id color")(7, np.array([1, 2, 3], ">f8")),
        types.MappingProxyType({"color": memoryview(np.float32([1, 2, 3])), "id": b"\7\0\0\0"}),
        np.array((7, (1, 2, 3)), [("id", "u1"), ("color", "f2", 3)]),
        np.array([(7, (1, 2, 3))], [("id", ">i8"), ("color", "f4", 3)]),
        np.array([(7, (1, 2, 3))], [("id", "u2"), ("color", "f4", 3)])[0],
        bytearray(np.float32([1, 2, 3]).tobytes() + b"\7\0\0\0"),
    ],
)
def test_every_form_of_a_struct_gives_the_same_bytes(shader, light):
    assert bytes(shader.buffer("light", light)) == np.float32([1, 2, 3]).tobytes() + b"\7\0\0\0"


@pytest.mark.parametrize(
    ("name", "value", "shape"),
    [
        ("floats", np.arange(24).reshape(2, 3, 4), (24,)),
        ("floats", [[0, 1], [2, 3]], (4,)),
        ("points", np.arange(24).reshape(2, 4, 3), (8, 3)),
        ("points", [np.arange(3), [3, 4, 5]], (2, 3)),
        ("points", list(np.arange(9000).reshape(3, 1000, 3)), (3000, 3)),
        ("quads", np.arange(8), (2, 4)),
        ("quads", list(range(8)), (2, 4)),
        ("points", [], (0, 3)),
        ("counts", np.array([]), (0,)),
    ],
)
def test_leading_dimensions_flatten(shader, name, value, shape):
    result = shader.buffer(name, value).numpy()
    np.testing.assert_array_equal(result, np.arange(np.prod(shape)).reshape(shape))


@pytest.mark.parametrize("source", SCALARS)
def test_conversions_are_those_of_numpy(rng, source):
    for target, order in itertools.product(SCALARS, "<>"):
        values = rng.integers(2 if source == "?" else 128, size=67).astype(order + source)
        if source[0] == "f":
            values[:] = rng.standard_normal(67) * 10.0 ** rng.integers(-7, 4, 67)
        buffer = pm.Buffer.zeros(67, target)
        if np.can_cast(source, target, "same_kind") or {source[0], target[0]} == {"i", "u"}:
            buffer.write(values)
            np.testing.assert_array_equal(buffer, values.astype(target), strict=True)
        else:
            with pytest.raises(pm.BindingError, match="would lose information"):
                buffer.write(values)


@pytest.mark.parametrize("target", SCALARS[1:9])
def test_integers_must_fit_exactly(target):
    inside = np.iinfo(target)
    buffer = pm.Buffer.zeros(40, target)
    for source, number in itertools.product(
        SCALARS[1:9], [inside.min - 1, inside.min, inside.max, inside.max + 1]
    ):
        if not np.iinfo(source).min <= number <= np.iinfo(source).max:
            continue
        values = np.array([1] * 21 + [number] + [1] * 18, source)
        for value in (values, values.astype(">" + source), values.tolist()):
            if inside.min <= number <= inside.max:
                buffer.write(value)
                assert buffer[21] == number
            else:
                with pytest.raises(
                    pm.BindingError, match=rf"\[21\]' expects .* but got {number}\."
                ):
                    buffer.write(value)


def test_results_that_do_not_fit_the_array_are_refused():
    with pytest.raises(pm.BindingError, match=r"\[1\]' cannot be read back.*uint8.*300"):
        pm.Buffer([1, 300]).numpy(out=np.zeros(2, np.uint8))


def scene(**changes):
    return {"shift": 0, "grid": np.zeros((2, 3)), "lights": []} | changes


def records(*fields):
    return np.ones(2, list(fields))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("scene", scene(grid=np.zeros((3, 2))), ["'scene.grid'", "(2, 3)", "shape (3, 2)"]),
        ("scene", scene(grid=1), ["'scene.grid'", "(2, 3)", "the number 1"]),
        (
            "scene",
            scene(grid=[[1, 2, 3], [4, 5]]),
            ["'scene.grid[1]'", "(3,)", "list of 2", "ragged"],
        ),
        ("scene", scene(grid=[[1, 2], [3, 4, 5]]), ["'scene.grid", "ragged"]),
        ("scene", scene(grid=[[1, 2, 3], [4, [5], 6]]), ["'scene.grid[1][1]'", "ragged"]),
        ("scene", scene(grid=[[1, 2, 3], 4]), ["'scene.grid[1]'", "the number 4"]),
        ("scene", scene(shift=1.0), ["'scene.shift'", "int32", "the float 1.0"]),
        ("scene", scene(shift=2**31), ["'scene.shift'", "2147483647", "got 2147483648"]),
        ("scene", scene(shift=2**64), ["'scene.shift'", "18446744073709551616"]),
        ("scene", scene(shift=[1, 2]), ["'scene.shift'", "one int32", "list of 2"]),
        ("scene", scene(shift="1"), ["'scene.shift'", "str"]),
        ("scene", scene(shift=None), ["'scene.shift'", "None"]),
        ("scene", scene(shift=1j), ["'scene.shift'", "complex"]),
        ("scene", scene(shfit=1), ["'scene'", "'shfit'", "Did you mean 'shift'?", "grid, lights"]),
        ("scene", {"shift": 0, "lights": []}, ["'scene.grid'", "missing", "shift, lights"]),
        ("scene", {1: 2}, ["'scene'", "the key 1"]),
        (
            "scene",
            scene(lights=[Light(1, [1, 2, 3]), Light(-1, [1, 2, 3])]),
            ["'scene.lights[1].id'", "-1"],
        ),
        (
            "scene",
            scene(lights=[Light(1, [1, 2, 3, 4])]),
            ["'scene.lights[0].color'", "(3,)", "list of 4"],
        ),
        ("light", [[1, 2, 3], 4], ["'light'", "by name: color, id"]),
        ("light", bytes(32), ["'light'", "16 bytes", "32 bytes"]),
        ("scene", scene(shift=bytes(8)), ["'scene.shift'", "4 bytes", "8 bytes"]),
        ("points", bytes(36), ["'points'", "16 bytes for each", "36 bytes"]),
        ("lights", [([1, 2, 3], 4)], ["'lights' expects", "by name: color, id"]),
        ("lights", records(("color", "f4", 3), ("id", "U4")), ["'lights'", "field 'id'", "<U4"]),
        ("light", b"123", ["'light'", "16 bytes", "3 bytes"]),
        ("lights", np.zeros((2, 4)), ["'lights'", "Light", "float64 array of shape (2, 4)"]),
        ("lights", records(("color", "f4", 3)), ["'lights.id'", "missing"]),
        ("lights", records(("color", "f4", 3), ("id", "u4"), ("x", "u4")), ["'lights'", "'x'"]),
        ("lights", records(("color", "f4", 4), ("id", "u4")), ["'lights.color'", "(3,)", "(4,)"]),
        ("lights", records(("color", "f4", 3), ("id", "f4")), ["'lights.id'", "uint32", "float32"]),
        (
            "lights",
            {"color": np.ones((2, 3)), "id": [1, 2, 3]},
            ["'lights.id'", "(2,)", "list of 3"],
        ),
        ("lights", {"color": np.ones((2, 3)), "id": np.array([1, -2])}, ["'lights[1].id'", "-2"]),
        ("points", np.zeros(6), ["'points'", "(n, 3)", "(6,)"]),
        ("points", np.zeros((3, 4)), ["'points'", "(n, 3)", "(3, 4)"]),
        ("quads", np.zeros(6), ["'quads'", "(n, 4)", "(6,)"]),
        ("counts", np.ones(3), ["'counts'", "uint32", "float64"]),
        ("counts", [1, 2.5], ["'counts[1]'", "the float 2.5"]),
        ("floats", np.ones(3, complex), ["'floats'", "complex128"]),
        ("floats", np.array(["a"]), ["'floats'", "<U1"]),
        ("floats", np.array([None]), ["'floats'", "object"]),
        ("floats", np.ma.masked_array([1.0, 2.0], [False, True]), ["'floats'", "mask"]),
        ("floats", {1.0, 2.0}, ["'floats'", "set"]),
        ("floats", RocmTensor(np.ones(3)), ["'floats'", "CPU"]),
        ("floats", HostTensor(np.ones(3, complex)), ["'floats'", "complex128"]),
    ],
)
def test_an_error_gives_the_path_what_was_expected_and_what_came(shader, name, value, words):
    with pytest.raises(pm.BindingError) as error:
        shader.buffer(name, value)
    assert [word for word in words if word not in str(error.value)] == [], error.value


def test_absurd_values_are_refused_quickly(shader):
    loop = [1.0]
    loop.append({"again": loop})
    with pytest.raises(pm.BindingError, match=r"'floats\[1\].again' contains itself"):
        shader.buffer("floats", loop)
    deep = [1.0]
    for _ in range(1000):
        deep = [deep]
    with pytest.raises(pm.LimitError, match="64 levels"):
        shader.buffer("floats", deep)
    with pytest.raises(pm.LimitError, match="Use a NumPy array"):
        shader.buffer("floats", range(10**12))
    with pytest.raises((pm.LimitError, pm.DeviceError)):
        shader.buffer("counts", np.broadcast_to(1, 2**44))


@pytest.mark.parametrize("wrap", [HostTensor, OldTensor, memoryview])
def test_results_reach_other_libraries_memory(shader, rng, wrap):
    whole = rng.random((6, 4))
    expected = whole * [1, 2, 1, 2]
    pm.Kernel(shader).run(12, floats=wrap(whole.T[1::2]))
    np.testing.assert_allclose(whole, expected, rtol=1e-6)


def test_results_are_never_written_to_a_hidden_copy(shader):
    frozen = np.ones(3)
    frozen.flags.writeable = False
    for value in (Lazy(), frozen, HostTensor(frozen)):
        with pytest.raises(pm.BindingError, match="read-only"):
            pm.Kernel(shader).run(3, floats=value)


def test_fields_that_a_view_leaves_out_are_untouched(shader):
    table = np.full(3, 9, [("color", "f4", 3), ("secret", "u4"), ("id", "u4")])
    lights = shader.buffer("lights", {"color": np.eye(3), "id": [1, 2, 3]})
    lights.numpy(out=table[["color", "id"]])
    assert (table["id"].tolist(), table["secret"].tolist()) == ([1, 2, 3], [9, 9, 9])


def test_renaming_fields_is_noticed():
    pair = np.array([(1, 2)], [("a", "i4"), ("b", "i4")])
    buffer = pm.Buffer(pair)
    pair.dtype.names = "b", "a"
    buffer.write(pair)
    assert buffer[0]["a"] == 2


def test_a_binding_keeps_its_array_alive_and_no_longer(shader):
    kernel, data = pm.Kernel(shader), np.ones(3)
    watcher = weakref.ref(data)
    kernel.set(floats=data)
    del data
    kernel.run(3)
    assert watcher().tolist() == [2, 2, 2]
    del kernel
    gc.collect()
    assert watcher() is None


def test_bfloat16_converts_from_floats(rng):
    bfloat16 = pytest.importorskip("ml_dtypes", reason="NumPy alone has no bfloat16").bfloat16
    values = rng.standard_normal(100).astype(np.float32)
    buffer = pm.Buffer.zeros(100, bfloat16)
    buffer.write(values)
    assert buffer.dtype == bfloat16
    assert buffer.numpy().tobytes() == values.astype(bfloat16).tobytes()


@pytest.mark.parametrize("wrap", [lambda data: data, memoryview])
def test_writable_bytes_receive_the_result(shader, rng, wrap):
    values = rng.random(5, "f4")
    data = bytearray(values.tobytes())
    kernel = pm.Kernel(shader)
    kernel.run(5, floats=wrap(data))
    kernel.run(5)
    assert data == (4 * values).tobytes()


@pytest.mark.parametrize("strides", [(0, 8), (8, 8), (16, 0)])
def test_results_are_refused_by_elements_that_share_memory(shader, strides):
    view = np.lib.stride_tricks.as_strided(np.ones(4), (2, 2), strides)
    with pytest.raises(pm.BindingError, match=r"'floats'.*share memory"):
        pm.Kernel(shader).run(4, floats=view)
    assert shader.buffer("floats", view).numpy().tolist() == [1] * 4


def test_a_list_of_unlike_arrays_keeps_their_values():
    rows = [np.float16([0.5, 1]), np.array([70000, 2049])]
    assert pm.Buffer(rows).read() == [[0.5, 1], [70000, 2049]]


def test_a_nested_field_may_be_renamed():
    array = np.array([((1, 2),)], [("inner", [("x", "i4"), ("y", "i4")])])
    assert pm.Buffer(array).numpy()["inner"]["x"] == 1
    array.dtype["inner"].names = ("y", "x")
    assert pm.Buffer(array).numpy()["inner"]["x"] == 2
