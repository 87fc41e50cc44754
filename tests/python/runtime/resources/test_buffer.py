"""Buffers from Python: making, reading, indexing and sharing memory."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_array_equal
from simple_kernels import DOUBLE, in_place, kernel

import pumice as pm


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
)
@pytest.mark.parametrize("shape", [(1,), (3,), (5, 7), (2, 3, 4), (0,), (4, 0)])
def test_an_array_comes_back_as_it_was(rng, dtype, shape):
    array = rng.uniform(0, 120, shape).astype(dtype)
    buffer = pm.Buffer(array)
    assert (buffer.shape, buffer.dtype, len(buffer)) == (shape, array.dtype, shape[0])
    assert buffer.nbytes == array.nbytes
    for copy in buffer.numpy(), buffer.read(), np.asarray(buffer), buffer.read_async().result():
        assert_array_equal(copy, array, strict=True)


def test_a_buffer_is_a_copy_both_ways(rng):
    array = rng.random(9, np.float32)
    expected = array.copy()
    buffer = pm.Buffer(array)
    array[:] = 0
    buffer.numpy()[:] = 0
    assert_array_equal(buffer.numpy(), expected)


def test_a_list_gives_lists():
    buffer = pm.Buffer([1.5, -2.0, 4.25, 8.0])
    assert buffer.dtype == np.float32
    assert pm.Buffer([1, -2]).dtype == np.int32
    assert buffer.read() == list(buffer) == [1.5, -2.0, 4.25, 8.0]
    assert buffer[::-2] == [8.0, -2.0]
    assert type(buffer[-1]) is float
    buffer[1:3] = [7, 9.5]
    buffer[0] = 3
    assert buffer.read() == [3.0, 7.0, 9.5, 8.0]
    assert pm.Buffer([[1, 2], [3, 4]])[1] == [3, 4]


def test_bytes_give_bytes():
    buffer = pm.Buffer(b"pumice!")
    assert (len(buffer), buffer.read(), bytes(buffer)) == (7, b"pumice!", b"pumice!")
    assert (buffer[1:4], buffer[::-1], buffer[0]) == (b"umi", b"!ecimup", ord("p"))
    buffer[1:3] = b"UM"
    buffer[-1] = ord("?")
    with pytest.raises(pm.BindingError, match="2 bytes to a selection of 3 bytes"):
        buffer[:3] = b"ab"
    assert buffer.read() == b"pUMice?"
    buffer[::3] = b"123"
    buffer[2:0:-1] = b"ab"
    assert buffer.read() == b"1ba2ce3"
    assert pm.Buffer(size=5).read() == bytes(5)


def test_bytes_bind_to_any_type():
    buffer = pm.Buffer(struct.pack("<3f", 1.5, 2.5, -3))
    kernel(DOUBLE).run(3, data=buffer)
    assert struct.unpack("<3f", buffer.read()) == (3, 5, -6)


def test_zeros_are_zero_in_memory_that_was_used(rng):
    for _ in range(4):
        pm.Buffer(rng.random((30, 7), np.float32)).numpy()
        assert_array_equal(
            pm.Buffer.zeros((30, 7), "i4").numpy(), np.zeros((30, 7), "i4"), strict=True
        )
    assert pm.Buffer.zeros(np.int64(3), np.uint8).shape == (3,)
    assert pm.Buffer.empty([2, 3]).dtype == np.float32


@settings(max_examples=120)
@given(st.data())
def test_indexing_is_numpys(data):
    shape = data.draw(npst.array_shapes(min_side=0, max_side=6))
    dtype = data.draw(st.sampled_from(["u1", "i2", "f4", "f8"]))
    key = data.draw(npst.basic_indices(shape, allow_newaxis=False))
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    buffer = pm.Buffer(array)
    assert_array_equal(buffer[key], array[key], strict=True)

    array[key] = 255 - array[key]
    buffer[key] = array[key]
    assert_array_equal(buffer.numpy(), array)
    array[key] = buffer[key] = 7
    assert_array_equal(buffer.numpy(), array)


def test_fields_are_indexed_by_name():
    array = np.array([(i, (i / 2, -i)) for i in range(5)], [("id", "i4"), ("at", "f4", 2)])
    buffer = pm.Buffer(array)
    assert buffer[3, "id"] == buffer["[3].id"] == 3
    assert_array_equal(buffer[1:4, "at"], array["at"][1:4])
    buffer[..., "id"] = array["id"] = [9, 8, 7, 6, 5]
    assert_array_equal(buffer.numpy(), array)


def test_indexing_moves_only_its_own_bytes(rng, device):
    buffer = pm.Buffer(rng.random((1000, 256), np.float32))
    before = device.stats()
    buffer[500] = buffer[7].numpy()
    buffer[501] = buffer[7]
    after = device.stats()
    assert after.bytes_downloaded - before.bytes_downloaded == 1024
    assert after.bytes_uploaded - before.bytes_uploaded == 1024


def test_iteration_reads_once(rng, device):
    array = rng.random(100, np.float32)
    buffer = pm.Buffer(array)
    elements = iter(buffer)
    before = device.stats().bytes_downloaded
    assert list(elements) == list(array)
    assert device.stats().bytes_downloaded == before


@pytest.mark.parametrize("key", [4, -5, 2**70, (0, 3), (0, 0, 0), (slice(None), 3), (..., 0, 0, 0)])
def test_an_index_out_of_range(key):
    buffer = pm.Buffer.zeros((4, 3))
    with pytest.raises(IndexError):
        buffer[key]
    with pytest.raises(IndexError):
        buffer[key] = 1


@pytest.mark.parametrize("key", [1.0, b"a", {0}, [0.5], np.array([0.0, 1.0])])
def test_an_index_of_the_wrong_kind(key):
    with pytest.raises(TypeError, match="integers, slices and member paths"):
        pm.Buffer.zeros(4)[key]


@pytest.mark.parametrize("key", [slice(0, 2), slice(None, None, -2), (slice(0, 2), 1)])
@pytest.mark.parametrize("value", [[1, 2, 3, 4, 5], 1.5, 2**40])
def test_a_failed_write_changes_nothing(rng, key, value):
    array = rng.integers(0, 100, (4, 3), np.int32)
    buffer = pm.Buffer(array)
    with pytest.raises(pm.BindingError):
        buffer[key] = value
    assert_array_equal(buffer.numpy(), array)


def test_reading_into_an_existing_array(rng):
    array = rng.random((6, 5), np.float32)
    buffer = pm.Buffer(array)
    out = np.zeros((5, 12))[:, ::2].T
    assert buffer.numpy(out=out) is out
    assert_array_equal(out, array)
    with pytest.raises(pm.BindingError, match=r"\(7, 5\)"):
        buffer.numpy(out=np.zeros((7, 5), np.float32))
    with pytest.raises(pm.BindingError, match="read-only"):
        buffer.numpy(out=np.broadcast_to(np.float32(0), (6, 5)))
    with pytest.raises(TypeError, match="list"):
        buffer.numpy(out=[0.0] * 30)
    with pytest.raises(TypeError, match="not Buffer"):
        buffer.numpy(out=pm.Buffer.zeros((6, 5)))


def test_numpy_may_ask_for_a_type_but_not_for_a_view():
    buffer = pm.Buffer([1, 2, 3])
    assert_array_equal(np.asarray(buffer, np.float64), np.array([1.0, 2, 3]), strict=True)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(buffer, copy=False)


def test_parts_share_memory(rng):
    array = rng.random((4, 64), np.float32)
    buffer = pm.Buffer(array)
    double = kernel(DOUBLE)
    double.run(64, data=buffer.at(-1))
    double.run(128, data=buffer.slice(1, 2))
    assert_array_equal(buffer.numpy(), array * [[1], [2], [2], [2]])


def test_a_view_has_the_same_bytes(rng):
    array = rng.random(12, np.float32)
    buffer = pm.Buffer(array)
    assert_array_equal(buffer.view((3, 4)).numpy(), array.reshape(3, 4))
    kernel(in_place("data[i] ^= 0x80000000u;", "u32")).run(12, data=buffer.view(12, np.uint32))
    assert_array_equal(buffer.numpy(), -array)
    assert buffer.as_bytes().read() == (-array).tobytes()
    with pytest.raises(pm.Error, match="48"):
        buffer.view(13)


def test_copies_stay_on_the_device(rng, device):
    array = rng.random(40, np.float32)
    source, target = pm.Buffer(array), pm.Buffer.zeros(40)
    before = device.stats().bytes_downloaded
    target.copy_from(source)
    source.clear()
    source[30:] = target.slice(0, 10)
    assert device.stats().bytes_downloaded == before
    assert_array_equal(target.numpy(), array)
    assert_array_equal(source.numpy(), np.r_[np.zeros(30), array[:10]])


def test_a_future_holds_the_contents_of_its_time(rng):
    array = rng.random(64, np.float32)
    buffer = pm.Buffer(array)
    future = buffer.read_async()
    kernel(DOUBLE).run(64, data=buffer)
    assert_array_equal(future.result(), array)
    assert future.done()


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: pm.Buffer(), TypeError, "either data, or a size"),
        (lambda: pm.Buffer([1], size=4), TypeError, "either data, or a size"),
        (lambda: pm.Buffer(16), TypeError, "size=bytes"),
        (lambda: pm.Buffer(size=-1), ValueError, "size cannot be negative, but is -1"),
        (lambda: pm.Buffer(size=2.0), TypeError, "size must be an integer, not float"),
        (lambda: pm.Buffer(size=2**62), pm.LimitError, "limit|64 bits"),
        (lambda: pm.Buffer(size=2**64), pm.LimitError, "size"),
        (lambda: pm.Buffer("text"), pm.BindingError, "str"),
        (lambda: pm.Buffer.zeros((2, -3)), ValueError, "shape cannot be negative"),
        (lambda: pm.Buffer.zeros("23"), TypeError, "shape must be"),
        (lambda: pm.Buffer.zeros((2**40, 2**40)), pm.LimitError, "limit|64 bits"),
        (lambda: pm.Buffer.zeros(2, "M8[s]"), pm.BindingError, "datetime64"),
    ],
)
def test_bad_arguments(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_repr():
    assert repr(pm.Buffer.zeros(3, "u2")) == "Buffer([0, 0, 0], dtype=uint16)"


def test_a_buffer_made_from_a_buffer_is_a_copy(rng):
    values = rng.integers(256, size=(5, 3), dtype=np.uint8)
    source = pm.Buffer(values)
    copy = pm.Buffer(source.slice(1, 3))
    source.clear()
    np.testing.assert_array_equal(copy.numpy(), values[1:4])


def test_a_buffer_of_one_value_is_a_number():
    buffer = pm.Buffer([2.5, -7.0])
    assert (float(buffer.at(0)), int(buffer.at(1))) == (2.5, -7)
    with pytest.raises(TypeError, match="not one number"):
        float(buffer)


def test_a_name_is_shared_by_the_parts():
    buffer = pm.Buffer([1.0, 2.0])
    assert buffer.name == ""
    buffer.at(1).name = "poids"
    assert buffer.name == "poids"


def test_an_array_that_is_assigned_to_bytes_must_fill_the_selection(rng):
    raw, values = pm.Buffer(size=16), rng.random(2, np.float32)
    with pytest.raises(pm.BindingError, match="8 bytes to a selection of 12"):
        raw[4:] = values
    raw[8:] = values
    assert raw.read() == bytes(8) + values.tobytes()
    with pytest.raises(TypeError, match="not from a number"):
        pm.Buffer(np.int64(100))


def test_one_number_on_the_device_is_true_unless_it_is_zero():
    assert not pm.ops.reduce(pm.Buffer([0, -3]), "max")
    assert pm.ops.reduce(pm.Buffer([0, -3]), "min")
    assert pm.Buffer([0])
