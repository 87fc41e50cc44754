"""A Buffer as Python sees it: one element as a number, truth, equality, hashes and printing."""

import copy
import math
import pickle
import struct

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
    ],
)
def test_an_element_works_as_a_number(expression):
    integers, floats = np.array([7, 3], "i4"), np.array([2.75, 1], "f4")
    names = {"math": math, "struct": struct, "np": np, "pm": pm, "xp": xp, "approx": pytest.approx}
    got = eval(expression, names | {"n": xp.asarray(integers)[1], "f": xp.asarray(floats)[0]})
    assert got == eval(expression, names | {"n": np.int64(3), "f": np.float64(2.75)})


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


def test_arrays_are_keys_by_identity():
    a, b = pm.Buffer.zeros(3), pm.Buffer.zeros(3)
    names = {a: "a", b: "b"}
    a += 1
    assert (names[a], names[b], a in [a, b]) == ("a", "b", True)
    nan = xp.asarray([np.nan], "f4")[0]
    assert nan in {nan}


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
