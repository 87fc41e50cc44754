"""The functions that make arrays, against NumPy's."""

import importlib
import inspect
import pickle

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm
import pumice.numpy as xp


@pytest.fixture(autouse=True)
def default_types(need):
    need("shaderFloat64", "shaderInt64")


@pytest.mark.parametrize(
    "expression",
    [
        "np.asarray([[1, 2], [3, 4]])",
        "np.asarray([1, 2.5, True])",
        "np.asarray(2**63)",
        "np.asarray([2**70], dtype=np.float32)",
        "np.asarray([])",
        "np.asarray([[x[0, 0], 2], x[1, :2]])",
        "np.array(x, 'i4', ndmin=3)",
        "np.ascontiguousarray(x.T)",
        "np.zeros((2, 0))",
        "np.zeros(2, 'f4,i4')",
        "np.ones(3, bool)",
        "np.full((2, 4), x[0])",
        "np.full(3, 2.7, int)",
        "np.zeros_like(x, shape=2)",
        "np.full_like(x, 7)",
        "np.arange(5)",
        "np.arange(2**62, 2**62 - 9, -4)",
        "np.arange(9, 0, -2, 'u4')",
        "np.arange(0.1, 7, 0.3)",
        "np.arange(0.1, 7, 0.3, 'f4')",
        "np.arange(-3, 3, 0.5, int)",
        "np.arange(3, 1)",
        "np.arange(stop=3, dtype='c8')",
        "np.arange(250, 260, dtype='u4')",
        "np.linspace(-1.7, 2.3, 101)",
        "np.linspace(0, 1, 7, False, dtype='f4')",
        "np.linspace(-5, 4, 8, dtype=int)",
        "np.linspace(2, 3, 1)",
        "np.linspace(2, 3, 0)",
        "np.linspace(x[0], 9, 5, axis=1)",
        "np.linspace(0, 1, 4, retstep=True)[1]",
        "np.eye(3, 4, k=1)",
        "np.identity(2, 'i4')",
        "np.tri(3, k=-1)",
        "np.tril(x)",
        "np.triu(x[0], 1)",
        "np.meshgrid(x[0], x[:, 1])[0]",
        "np.meshgrid(x, x[0], indexing='ij', sparse=True)[0]",
        "np.indices((2, 3))",
        "np.mgrid[0:2, 1:7:2]",
        "np.ogrid[:2, 0:1:5j][1]",
    ],
)
def test_arrays_equal_numpys(expression, rng):
    host = rng.uniform(-9, 9, (3, 4)).astype("f4")
    got = eval(expression, {"np": xp, "x": xp.asarray(host)})
    assert_array_equal(xp.asnumpy(got), eval(expression, {"np": np, "x": host}), strict=True)


def test_logspace():
    assert_allclose(xp.logspace(-2, 3, 9, base=3), np.logspace(-2, 3, 9, base=3), 1e-15)


def test_asarray_copies_only_if_it_must(rng):
    host = rng.random(5, "f4")
    x = xp.asarray(host)
    assert xp.asarray(x) is xp.asarray(x, "f4", copy=False) is x.to_device(x.device) is x
    other = anew()
    copies = [xp.asarray(x, copy=True), xp.array(x), x.to_device(other)]
    x *= 0
    for it in copies:
        assert_array_equal(it, host)
    assert xp.zeros_like(copies[2]).device == other != x.device


def test_nothing_runs_until_it_is_evaluated(device):
    device.sync()
    before = device.stats().dispatches
    x = xp.eye(9) + xp.arange(9) * xp.ones((9, 1))
    assert device.stats().dispatches == before
    xp.evaluate(x)
    assert device.stats().dispatches == before + 1


@pytest.mark.parametrize(
    ("expression", "error", "words"),
    [
        ("xp.asarray([1], copy=False)", ValueError, "copy=False"),
        ("xp.asarray([[1], [2, 3]])", ValueError, "inhomogeneous"),
        ("xp.asarray(['a'])", TypeError, "dtype"),
        ("xp.asarray(-1, 'u4')", OverflowError, "out of range"),
        ("xp.zeros(-1)", ValueError, "negative"),
        ("xp.zeros((1,) * 65)", ValueError, "64 axes"),
        ("xp.zeros((2**31, 2**31))", pm.LimitError, "limit|64 bits"),
        ("xp.zeros((2, 2), order='F')", ValueError, "row-major"),
        ("xp.full(2, [1, 2, 3])", ValueError, "broadcast"),
        ("xp.arange(0, 1, 0)", ValueError, "step is zero"),
        ("xp.arange(float('inf'))", ValueError, "no end"),
        ("xp.no_such_function", AttributeError, "no_such_function"),
    ],
)
def test_errors(expression, error, words):
    with pytest.raises(error, match=words):
        eval(expression, {"xp": xp})


def test_the_namespace():
    x = xp.ndarray((2, 3), dtype=xp.int32)
    assert (x.shape, x.dtype) == ((2, 3), xp.int32)
    assert isinstance(x, xp.ndarray) and not isinstance(np.zeros(1), xp.ndarray)
    assert importlib.import_module("pumice.numpy.linalg") is xp.linalg
    assert pickle.loads(pickle.dumps([xp.tril, xp.arcsin])) == [xp.tril, xp.asin]
    assert str(inspect.signature(xp.tril)) == "(arg0, /, k=0)"
    assert str(inspect.signature(x.to_device)) == "(arg0, /, *, stream=None)"
