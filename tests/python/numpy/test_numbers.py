"""A Buffer as Python sees it: one element as a number, truth, equality, hashes and printing."""

import copy
import fractions
import math
import pickle
import statistics
import struct
import weakref
from numbers import Integral, Real

import numpy as np
import pytest

import pumice as pm
import pumice.numpy as xp

COUNT = """@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] += 1; }"""


@pytest.mark.parametrize(
    "expression",
    [
        "bool(n), int(f), float(n), complex(f), n.item(), f.tolist()",
        "f'{n} {n:03d} {f} {f:.2f}', '%d %g' % (n, f), str(f)",
        "round(f), float(round(f, 0)), math.floor(f), math.ceil(f), math.trunc(f), math.exp(f)",
        "list(range(n)), 'abcdef'[n:], [0, 1] * n, [int(it) for it in divmod(n, 2)]",
        "n in [1, 3], n in {3}, {2.75: 'found'}[f], float(max(f, n, 1)), f == approx(2.75)",
        "struct.pack('if', n, f), np.arange(9)[n], np.zeros(n).shape, np.array([f, f]).tolist()",
        "pm.Buffer([f, n, 1]).read(), pm.Buffer.zeros((n, 2)).shape, xp.zeros(n, 'f4').shape",
        "np.isscalar(f), np.iterable(f), np.testing.assert_equal(f, 2.75), 2.75 == approx(f)",
        "[isinstance(it, kind) for it in (n, f, f > 1) for kind in (Integral, Real)]",
        "f.is_integer(), f.as_integer_ratio(), Fraction(n, 4), Fraction(1, 2) * n, mean([f, f])",
        "[type(it) for it in (np.ones(2) * f, f < np.ones(2), np.maximum([1, 5], f), f + [1])]",
        "f == None, f == 'text', 'ab' * n, np.timedelta64(2, 's') * n, float(n / 2)",
    ],
)
def test_an_element_works_as_a_number(expression):
    integers, floats = np.array([7, 3], "i4"), np.array([2.75, 1], "f4")
    names = {"math": math, "struct": struct, "np": np, "pm": pm, "xp": xp, "approx": pytest.approx}
    names |= {"Integral": Integral, "Real": Real, "Fraction": fractions.Fraction}
    names |= {"mean": statistics.mean}
    got = eval(expression, names | {"n": xp.asarray(integers)[1], "f": xp.asarray(floats)[0]})
    assert got == eval(expression, names | {"n": np.int64(3), "f": np.float64(2.75)})


def test_computed_numbers_are_scalars_too():
    x = xp.asarray([1, 2], "f4")
    assert all(np.isscalar(it) for it in (x.sum(), x @ x, xp.dot(x, x), x[0].astype("i4"), -x[1]))
    assert not any(np.isscalar(it) for it in (x, x[0, ...], xp.asarray(x[0]), pm.ops.reduce(x)))


def test_an_element_pickles_as_a_numpy_scalar_and_copies_as_itself():
    element = xp.asarray([0.1, 2], "f4")[0]
    assert repr(pickle.loads(pickle.dumps(element))) == repr(np.float32(0.1))
    for twin in (copy.copy(element), copy.deepcopy(element)):
        assert (type(twin), hash(twin)) == (type(element), hash(element))


def test_an_element_defines_a_macro_as_a_numpy_scalar_does():
    shader = pm.Shader(
        """#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Result { int digits; };
        void main() { digits = int((X - 0.1) * 1e10); }""",
        defines={"X": xp.asarray([0.1], "f4")[0]},
    )
    digits = np.ones((), "i4")
    pm.Kernel(shader).run(1, digits=digits)
    assert digits == 0


def test_a_result_is_not_written_to_an_element():
    x = xp.asarray([1, 2], "f4")
    shader = pm.Shader("""@group(0) @binding(0) var<storage, read_write> total: f32;
        @compute @workgroup_size(1) fn main() { total += 5; }""")
    for write in (
        lambda it: pm.Kernel(shader).run(1, total=it),
        lambda it: xp.add(x[0], 5, out=it),
        lambda it: xp.sum(x, out=it),
        lambda it: pm.ops.matmul(x, x, out=it),
        lambda it: it.write(9),
    ):
        before = x[1].item()
        with pytest.raises(pm.BindingError, match="is a copy"):
            write(x[1])
        write(x[1, ...])
        assert x[1] != before


def test_an_element_in_a_container_is_an_initial_value():
    kernel = pm.Kernel(
        pm.Shader("""struct State { count: i32, step: i32 }
        @group(0) @binding(0) var<storage, read_write> state: State;
        @compute @workgroup_size(1) fn main() { state.count += state.step; }""")
    )
    x = xp.asarray([10, 3], "i4")
    state = {"count": x[0], "step": x[1]}
    kernel.run(1, state=state)
    kernel.run(1)
    assert (state, x.tolist()) == ({"count": 16, "step": 3}, [10, 3])


def test_an_element_that_holds_an_address_is_that_pointer(need):
    need("bufferDeviceAddress", "shaderInt64")
    kernel = pm.Kernel(
        pm.Shader("""#version 450
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 1) in;
        layout(buffer_reference, buffer_reference_align = 4) buffer Count { int value; };
        layout(push_constant) uniform Arguments { Count count; };
        void main() { count.value += 1; }""")
    )
    counts = xp.asarray([4], "i4")
    kernel.run(1, count=pm.Buffer(np.array([counts.address], "u8"))[0])
    assert counts.tolist() == [5]
    with pytest.raises(pm.BindingError, match="is a copy"):
        kernel.set(count=counts[0])


def test_a_64_bit_element_is_a_number_in_an_epilogue(rng, need):
    need("shaderFloat64", "shaderInt64")
    a = rng.integers(-9, 9, (3, 3)).astype("f4")
    bind = {"scale": xp.asarray([0.5])[0], "shift": xp.asarray([3, 4]).sum()}
    got = pm.ops.matmul(a, a, epilogue="value * scale + shift", bind=bind)
    np.testing.assert_array_equal(got, a @ a * 0.5 + 7)


def test_an_element_counts_threads():
    x = pm.Buffer.zeros(4)
    pm.Kernel(pm.Shader(COUNT)).run(pm.Buffer([1, 3])[1], x=x)
    assert x.tolist() == [1, 1, 1, 0]


def test_arithmetic_in_place_replaces_a_scalar_and_writes_an_array():
    x = xp.asarray([1, 2], "i4")
    scalar = alias = x[0]
    scalar += 5
    array = same = xp.asarray(x[1])
    array += 5
    assert [it.tolist() for it in (scalar, alias, same, x)] == [6, 1, 7, [1, 2]]


def test_truth_and_equality():
    x = xp.asarray([0, 2], "i4")
    assert (bool(x[:1]), bool(x[1:])) == (False, True)
    for ambiguous in (x, x[:0], pm.Buffer([1, 2]) + 1, xp.asarray(pm.Buffer([1, 2]))):
        with pytest.raises(ValueError, match="ambiguous"):
            bool(ambiguous)
    assert (x == None, x != "text") == (False, True)  # noqa: E711
    assert (x == [0, 3]).tolist() == [True, False]
    with pytest.raises(TypeError, match="not one integer"):
        range(xp.asarray(1.0, "f4"))


def test_a_buffer_made_from_a_list_or_bytes_compares_as_one():
    numbers, raw = pm.Buffer([0, 2, 0, 2]), pm.Buffer(b"\0abc")
    assert (numbers == [0, 2, 0, 2], numbers != [0], numbers[:2] == numbers[2:]) == (True,) * 3
    assert (raw == b"\0abc", raw[1:] == b"ab") == (True, False)
    assert numbers and raw[:1] and not numbers[:0]
    assert (2 in numbers, b"bc" in raw, [1, 4] in pm.Buffer([[1, 2], [3, 4]])) == (
        True,
        True,
        False,
    )


def test_arrays_are_keys_by_identity():
    a, b = pm.Buffer.zeros(3), pm.Buffer.zeros(3)
    names = {a: "a", b: "b"}
    a += 1
    assert (names[a], names[b], a in [a, b]) == ("a", "b", True)
    nan = xp.asarray([np.nan], "f4")[0]
    assert nan in {nan}


def test_two_handles_of_one_array_are_equal():
    x = xp.asarray([1, np.nan], "f4")
    kernel = pm.Kernel(pm.Shader(COUNT))
    kernel.set(x=x)
    handle = kernel.bindings()["x"]
    assert handle == x and handle in {x}
    assert weakref.WeakKeyDictionary({x: "found"})[x] == "found"
    assert pickle.loads(pickle.dumps(handle == x)).tolist() == [True, False]


def test_structs_compare_by_member(rng):
    host = np.zeros(40, [("a", "f4"), ("inner", [("b", "i4"), ("v", "f4", (2,))], (2,))])
    for member in (host["a"], host["inner"]["b"], host["inner"]["v"]):
        member[...] = rng.random(member.shape) < 0.1
    x = pm.Buffer(host)
    np.testing.assert_array_equal(x == x[::-1], host == host[::-1])
    np.testing.assert_array_equal(x != host[3], host != host[3])
    assert x[3] == x[3] and host[5] in x
    with pytest.raises(TypeError, match="same names"):
        _ = x == x["inner"][:, 0]


@pytest.mark.parametrize(
    "expression",
    [
        "[it in x for it in (x[1, 2], -1, [-1, -1, -1, x[0, 3]], None, 'text')]",
        "x[:, ::-2].tobytes(), x.tobytes('F'), (x > 4).tobytes()",
        "x[1:].view('u4').tolist(), x.view(dtype=np.uint8).tolist(), x.view().shape",
        "list(x.T.flat), len(x.flat), int(x.T.flat[5]), x.T.flat[2:9:3].tolist()",
        "x.T.flat.__setitem__(slice(1, 5), 0), x.flat.__setitem__(-1, 7), x.tolist()",
        "np.sum(x, 0, out=np.zeros(4, 'f4')).tolist(), int(np.max(x[0], initial=x[1, 0]))",
    ],
)
def test_what_programs_do_with_slices(expression, rng, need):
    if "np.sum" in expression:
        need("shaderInt64")
    host = rng.permutation(12).astype("i4").reshape(3, 4)
    got = eval(expression, {"np": np, "x": xp.asarray(host)})
    assert got == eval(expression, {"np": np, "x": host})


def test_copies_have_memory_of_their_own(rng):
    host = rng.random((3, 4), "f4")
    x = xp.asarray(host).T
    copies = [x.copy(), copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x))]
    x.fill(0)
    for it in copies:
        np.testing.assert_array_equal(it, host.T)
    assert x.tolist() == [[0] * 3] * 4


def test_attributes(rng):
    host = rng.random((3, 4), "f4")
    x = xp.asarray(host)
    for name in ("ndim", "size", "itemsize", "strides", "shape"):
        assert getattr(x[:, ::-2], name) == getattr(host[:, ::-2], name)
    assert (x.item(5), x.item(2, 1)) == (host.item(5), host.item(2, 1))
    x.shape = 12
    assert x.tolist() == host.ravel().tolist()
    assert x.__array_namespace__() is xp


@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (200_000,), (400, 5, 300)])
def test_values_print_as_in_numpy(shape, rng, device):
    host = rng.normal(size=shape).astype("f4")
    x = xp.asarray(host)
    before = device.stats().bytes_downloaded
    assert str(x) == str(host)
    assert device.stats().bytes_downloaded - before <= max(x.nbytes // 20, 20)
    assert "".join(repr(x).split()) == "".join(repr(host).replace("array", "Buffer").split())


def test_repr_describes_what_cannot_be_read():
    x = pm.Buffer.zeros(3)
    with pm.record():
        assert repr(x).startswith("<pumice.Buffer float32[3], 12 bytes, on ")
