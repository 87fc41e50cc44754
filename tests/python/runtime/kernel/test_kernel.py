"""Binding values to a kernel from Python, host arrays above all."""

import gc
import weakref

import numpy as np
import pytest
from helpers import anew, need_workgroup
from numpy.testing import assert_array_equal
from simple_kernels import ADD, DOUBLE, SCALE, SLOW, in_place, kernel, repeats_of_slow

import pumice as pm


@pytest.fixture(scope="module")
def double():
    return kernel(DOUBLE)


@pytest.fixture
def scale():
    return kernel(SCALE)


@pytest.mark.parametrize(("entry", "threads"), [("tiles", (333, 301)), ("cells", 333 * 301)])
def test_the_example_adds(rng, entry, threads):
    a, b, c = rng.integers(-(2**30), 2**30, (3, 301, 333), np.int32)
    pm.Kernel(pm.Shader.load(ADD), entry).run(threads, a=a, b=b, c=c, dims={"x": 333, "y": 301})
    assert_array_equal(c, a + b)


def test_the_example_adds_in_workgroups_of_32_by_32(rng):
    need_workgroup(32 * 32)
    add = kernel(ADD.read_text().replace("(16, 8)", "(32, 32)"), entry="tiles")
    assert tuple(add.workgroup_size) == (32, 32, 1)
    a, b, c = rng.integers(-(2**30), 2**30, (3, 301, 333), np.int32)
    add.run((333, 301), a=a, b=b, c=c, dims={"x": 333, "y": 301})
    assert_array_equal(c, a + b)


VIEWS = {
    "transposed": lambda array: array.T,
    "every other": lambda array: array[::2, 1::2],
    "reversed": lambda array: array[::-1, ::-1],
    "one column": lambda array: array[:, 3],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_strided_arrays_keep_their_logical_order(rng, scale, view):
    source = view(rng.random((10, 14), np.float32))
    result = np.zeros(source.shape, np.float32)
    scale.run(source.size, source=source, result=result, scale=4)
    assert_array_equal(result, source * 4)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_results_reach_the_callers_strided_array(rng, view):
    whole = rng.integers(0, 1000, (10, 14), np.int32)
    expected = whole.copy()
    data = view(whole)
    view(expected)[...] += np.arange(data.size, dtype=np.int32).reshape(data.shape)
    kernel(in_place("data[i] += i32(i);", "i32")).run(data.size, data=data)
    assert_array_equal(whole, expected)


@pytest.mark.parametrize("dtype", ["f8", ">f4", ">f8", "f2"])
def test_other_floats_are_converted_both_ways(double, dtype):
    data = np.array([1, 2, 3, 4], dtype)
    double.run(4, data=data)
    assert_array_equal(data, np.array([2, 4, 6, 8], dtype), strict=True)


def test_a_big_endian_array_makes_a_native_buffer(rng, double):
    array = rng.random(50).astype(">f4")
    buffer = pm.Buffer(array)
    double.run(50, data=buffer)
    assert_array_equal(buffer.numpy(), array * 2)


def test_a_size_that_is_no_multiple_of_four(rng, need):
    need("storageBuffer16BitAccess")
    increment = kernel("""#version 450
        #extension GL_EXT_shader_16bit_storage : require
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Data { uint16_t data[]; };
        void main() { data[gl_WorkGroupID.x] = uint16_t(uint(data[gl_WorkGroupID.x]) + 1u); }""")
    array = rng.integers(0, 60000, 3, np.uint16)
    expected = array + 1
    buffer = pm.Buffer(array)
    increment.run(3, data=buffer)
    increment.run(3, data=array)
    assert_array_equal(buffer.numpy(), expected, strict=True)
    assert_array_equal(array, expected)


@pytest.mark.parametrize("make", [np.asarray, pm.Buffer])
@pytest.mark.parametrize("threads", [0, 1])
def test_empty_arrays(scale, make, threads):
    source, result = make(np.zeros(0, np.float32)), make(np.zeros(0, np.float32))
    scale.run(threads, source=source, result=result, scale=1)
    assert np.asarray(result).shape == (0,)


def test_bindings_persist_and_arrays_are_read_at_each_dispatch(rng, scale):
    source, result = np.zeros((2, 20), np.float32)
    scale.set(source=source, result=result, scale=2)
    for _ in range(2):
        source[:] = rng.random(20)
        scale.dispatch(1)
        assert_array_equal(result, source * 2)
    scale.run(20, scale=-1)
    assert_array_equal(result, -source)


def test_lists_are_copied_when_set(scale):
    source, result = [1.0, 2.0], np.zeros(2, np.float32)
    scale.set(source=source, result=result, scale=np.float64(3))
    source[0] = 100
    scale.dispatch(1)
    assert result.tolist() == [3, 6]


def test_a_kernel_keeps_an_array_only_while_it_is_bound(scale):
    result = np.zeros(2, np.float32)
    scale.set(source=np.float32([1, 2]), result=result, scale=3)
    gc.collect()
    scale.dispatch(1)
    assert result.tolist() == [3, 6]
    alive = weakref.ref(result)
    del result
    scale.set(result=pm.Buffer.zeros(2))
    assert alive() is None


def test_paths_are_bound_through_a_dict(rng):
    a, b, c = rng.integers(0, 100, (3, 2, 5), np.int32)
    add = kernel(ADD.read_text(), entry="tiles")
    add.set({"dims.x": 5, "a": a}, b=b)
    add.run((5, 2), {"dims.y": 2}, c=c)
    assert_array_equal(c, a + b)


@pytest.mark.parametrize("name", ["threads", "named", "bindings", "x", "größe"])
def test_any_name_can_be_bound(name):
    data = np.float32([1, 2])
    kernel(DOUBLE.replace("data", name).replace(f"id.{name}", "id.x")).run(2, **{name: data})
    assert data.tolist() == [2, 4]


def test_a_clone_is_bound_apart(scale):
    first, second = np.zeros((2, 1), np.float32)
    scale.set(source=[5.0], result=first, scale=2)
    scale.clone().run(1, result=second, scale=3)
    scale.dispatch(1)
    assert (first[0], second[0]) == (10, 15)


def test_constants_and_properties(device):
    shader = pm.Shader(
        "override width = 4u; override step: i32;" + in_place("data[i] = step;", "i32", "width, 2")
    )
    fill = pm.Kernel(shader, constants={"width": 3, "step": -7})
    data = np.zeros(4, np.int32)
    fill.set(data=data)
    fill.dispatch(1)
    assert data.tolist() == [-7, -7, -7, 0]
    assert (fill.entry, fill.workgroup_size, fill.device) == ("main", (3, 2, 1), device)
    assert [(p.name, p.read, p.written) for p in fill.parameters] == [("data", False, True)]
    assert fill.layout("data").stride == 4
    assert "main" in repr(fill) and "3x2x1" in repr(fill)


@pytest.mark.once
def test_timer_covers_its_block_alone():
    slow = kernel(SLOW)
    slow.set(data=pm.Buffer.zeros(64, "u4"))
    repeats = repeats_of_slow(0.05) + 20

    def work(count):
        for _ in range(count):
            slow.dispatch(1)

    def seconds(before, inside, after):
        work(before)
        with pm.Timer() as timer:
            work(inside)
        first = timer.seconds
        work(after)
        assert first == timer.seconds < 60
        return first

    # A busy machine stretches some of the samples.
    assert 0 < min(seconds(repeats, 1, repeats) for _ in range(5)) < seconds(0, repeats, 0) / 3


def test_an_exception_cancels_a_recording(double):
    buffer = pm.Buffer([1.0])
    with pytest.raises(KeyError), pm.record() as graph:
        double.run(1, data=buffer)
        raise KeyError
    with pytest.raises(pm.Error, match="record"):
        graph.replay()
    double.dispatch(1)
    assert buffer.read() == [2.0]


def test_outputs_that_share_memory_in_any_order_are_refused(double):
    both = kernel("""#version 450
        buffer A { float a[]; }; buffer B { float b[]; };
        void main() { a[0] = 1; b[0] = 2; }""")
    x = np.zeros(6, np.float32)
    for a, b in [(x, x[::-1]), (x[1::2], x), (x[:4][::-1], x[2:]), (x[::2], x[4::-2])]:
        with pytest.raises(pm.BindingError, match="share memory"):
            both.run(1, a=a, b=b)
    with pytest.raises(pm.BindingError, match="elements share memory"):
        double.run(4, data=np.lib.stride_tricks.as_strided(x, (4,), (0,)))
    both.run(1, a=x[::2], b=x[::-2])
    assert x.tolist() == [1, 0, 0, 0, 0, 2]


def test_a_run_that_fails_keeps_the_bindings_it_had():
    scale, result = kernel(SCALE), pm.Buffer([0.0])
    with pytest.raises(pm.BindingError, match="not bound"):
        scale.run(1, scale=3)
    assert scale.bindings() == {}

    scale.run(1, source=pm.Buffer([5.0]), result=result, scale=2)
    with pytest.raises(pm.Error, match="host array"), pm.record():
        scale.run(1, source=np.ones(1), scale=7)
    result.clear()
    scale.run(1)
    assert result.read() == [10]


def test_outputs_are_refused_exactly_when_they_share_a_byte(rng):
    both = kernel("""#version 450
        buffer A { float a[]; }; buffer B { float b[]; };
        void main() { a[0] = 1; b[0] = 2; }""")
    memory = np.zeros((6, 9, 7), np.float32)

    def view():
        starts = [rng.integers(length // 2) for length in memory.shape]
        part = memory[
            tuple(slice(it, it + rng.integers(2, 7), rng.integers(1, 4)) for it in starts)
        ]
        return np.flip(part, rng.integers(3)).transpose(rng.permutation(3))

    outcomes = []
    for _ in range(200):
        a, b = view(), view()
        outcomes.append(np.shares_memory(a, b))
        if outcomes[-1]:
            with pytest.raises(pm.BindingError, match="share memory"):
                both.run(1, a=a, b=b)
        else:
            both.run(1, a=a, b=b)
            assert (a.flat[0], b.flat[0]) == (1, 2)
    assert 40 < sum(outcomes) < 160
    long = np.zeros(1 << 20, np.float32)
    both.run(1, a=long[::2], b=long[1::4])
    assert long[:2].tolist() == [1, 2]
    pixels = long.reshape(-1, 8)
    both.run(1, a=pixels[:, 4], b=pixels[::2, 5:])
    assert long[4:6].tolist() == [1, 2]


def test_one_call_cannot_give_two_values_to_one_binding(rng, device):
    aliased = kernel("""#version 450
        layout(binding = 0) buffer A { float a[]; }; layout(binding = 0) buffer B { float b[]; };
        void main() { b[gl_WorkGroupID.x] = 2 * a[gl_WorkGroupID.x]; }""")
    values = rng.random(4, np.float32)
    for make in (np.array, pm.Buffer):
        data = make(values)
        with pytest.raises(pm.BindingError, match="declared at one binding"):
            aliased.run(4, a=data, b=make(values))
        aliased.run(4, a=data, b=data)
        assert_array_equal(data, 2 * values)
    second = max(4, device.info.limits.storage_alignment // 4)
    both = pm.Buffer(np.resize(values, second + 4))
    with pytest.raises(pm.BindingError, match="declared at one binding"):
        aliased.run(4, a=both.slice(0, 4), b=both.slice(second, 4))
    aliased.run(4, a=both.slice(second, 4), b=both.slice(second, 4).as_bytes())
    assert_array_equal(both, [*np.resize(values, second), *(2 * values)])


def test_one_array_serves_two_types_at_one_binding_only_unconverted(rng):
    aliased = kernel("""#version 450
        layout(binding = 0) buffer A { float a[]; }; layout(binding = 0) buffer B { vec4 b[]; };
        layout(binding = 0) buffer C { uint c[]; }; buffer Out { float result[]; };
        void main() { result[0] = a[1]; result[1] = b[1].z; result[2] = uintBitsToFloat(c[3]); }""")
    values, result = rng.random(8, np.float32), np.zeros(3, np.float32)
    for a, b in [(values, values.reshape(2, 4)), [values.tobytes()] * 2, [bytearray(values)] * 2]:
        result[:] = 0
        aliased.run(1, a=a, b=b, result=result)
        assert_array_equal(result, values[[1, 6, 3]])
    numbers = rng.integers(1, 99, 8, np.int32)
    with pytest.raises(pm.BindingError, match="declared at one binding"):
        aliased.run(1, a=numbers, c=numbers)


def test_a_bytearray_is_read_at_each_dispatch(rng):
    scale, source, result = kernel(SCALE), bytearray(16), np.zeros(4, np.float32)
    scale.set(source=source, result=result, scale=2)
    values = rng.random(4, np.float32)
    source[:] = values.tobytes()
    scale.run(4)
    assert_array_equal(result, 2 * values)


def test_a_result_is_not_written_to_a_copy_of_a_buffer(double):
    class Wrapper:
        def __array__(self, dtype=None, copy=None):
            return pm.Buffer([1.0]).numpy()

    with pytest.raises(pm.BindingError, match="read-only"):
        double.run(1, data=Wrapper())


def test_the_shader_of_a_kernel_defaults_to_its_device(device):
    other = anew()
    assert kernel(DOUBLE, device=other).shader.buffer("data", count=1).device == other
