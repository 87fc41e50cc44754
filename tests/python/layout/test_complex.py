"""Complex numbers on the host: in Buffers, bound to vectors of two floats, and in files."""

import json
import pickle

import numpy as np
import pytest
from helpers import HostTensor

import pumice as pm

TIMES = """
    struct Turn { by: vec2f }
    @group(0) @binding(0) var<storage, read_write> z: array<vec2f>;
    @group(0) @binding(1) var<uniform> turn: Turn;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        z[id.x] = z[id.x].x * turn.by + z[id.x].y * vec2f(-turn.by.y, turn.by.x);
    }
"""


@pytest.fixture(scope="module")
def shader():
    return pm.Shader(TIMES)


def numbers(rng, shape, dtype):
    """Random values that every float type holds exactly."""
    parts = rng.integers(0, 100, (2, *shape))
    return (parts[0] - 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


@pytest.mark.parametrize("held", ["c8", "c16"])
@pytest.mark.parametrize("given", ["c8", "c16", ">c8", ">c16", "f2", "f4", ">f8", "i1", "u8", "?"])
@pytest.mark.parametrize("count", [3, 70_001])
def test_a_complex_buffer_takes_every_type_of_number(rng, held, given, count):
    buffer = pm.Buffer(numbers(rng, (count,), held))
    values = numbers(rng, (2 * count,), given)[::2]
    buffer.write(values)
    np.testing.assert_array_equal(buffer.numpy(), values.astype(held), strict=True)


@pytest.mark.parametrize("held", ["c8", "c16", "f4", "i2"])
@pytest.mark.parametrize("wanted", ["c8", ">c16"])
def test_a_complex_array_receives_every_type_of_number(rng, held, wanted):
    values = numbers(rng, (300, 7), held)
    out = numbers(rng, (7, 300), wanted).T
    pm.Buffer(values).numpy(out=out)
    np.testing.assert_array_equal(out, values)


def test_an_imaginary_part_is_never_dropped():
    with pytest.raises(pm.BindingError, match="complex128 into float32 would lose"):
        pm.Buffer.zeros(2, "f4").write(np.array([1j, 2]))
    with pytest.raises(pm.BindingError, match="complex64 into float64 would lose"):
        pm.Buffer.zeros(2, "c8").numpy(out=np.zeros(2))


def test_python_numbers_make_complex64():
    expected = np.array([[1, 2j], [3.5, True]], "c8")
    buffer = pm.Buffer([[1, 2j], [3.5, True]])
    np.testing.assert_array_equal(buffer.numpy(), expected, strict=True)
    assert pm.Buffer([np.ones(2), np.ones(2, "c8")]).dtype == np.complex128


@pytest.mark.parametrize("dtype", ["c8", "c16", ">c8"])
@pytest.mark.parametrize("by", [2 - 3j, np.complex64(2 - 3j)])
def test_a_host_array_binds_to_vectors_and_gets_the_result(shader, rng, dtype, by):
    z = numbers(rng, (5, 6), dtype)
    expected = z * by
    pm.Kernel(shader).run(z.size, z=z, turn={"by": by})
    np.testing.assert_array_equal(z, expected)


def test_a_buffer_binds_to_vectors_of_its_own_width(shader, rng):
    z = numbers(rng, (5, 6), "c8")
    buffer = pm.Buffer(z)
    pm.Kernel(shader).run(z.size, z=buffer, turn={"by": 1j})
    np.testing.assert_array_equal(buffer.numpy(), z * 1j)
    with pytest.raises(pm.BindingError, match="float64"):
        pm.Kernel(shader).run(z.size, z=pm.Buffer(z.astype("c16")), turn={"by": 1j})
    assert shader.buffer("z", [1 + 2j, 3j]).numpy().tolist() == [[1, 2], [0, 3]]


def test_a_struct_may_have_complex_fields(rng):
    records = np.zeros(9, [("tag", "u1"), ("z", "c16", 2)])
    records["tag"], records["z"] = rng.integers(0, 255, 9), numbers(rng, (9, 2), "c16")
    np.testing.assert_array_equal(pm.Buffer(records).numpy(), records)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_pickles_and_tensors_keep_complex_numbers(rng, dtype):
    z = numbers(rng, (4, 3), dtype)
    buffer = pm.Buffer(HostTensor(z))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(buffer)).numpy(), z, strict=True)
    np.testing.assert_array_equal(np.from_dlpack(buffer, device="cpu"), z, strict=True)


def test_the_command_line_reads_saves_and_prints_them(cli, tmp_path, rng):
    z = numbers(rng, (4,), "c8")
    np.save(tmp_path / "z.npy", z)
    (tmp_path / "times.wgsl").write_text(TIMES)
    run = ["run", "times.wgsl", "--threads", 4, "--in", "z=z.npy", "--set", "turn.by=[0, 1]"]
    cli(*run, "--out", "z=out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy").view("c8").ravel(), z * 1j)
    printed = json.loads(cli(*run, "--out", "z=-").stdout)
    assert [complex(*pair) for pair in printed] == list(z * 1j)
