"""Histograms and bincount, against NumPy."""

import numpy as np
import pytest

import pumice as pm
import pumice.numpy as xp

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def wide_types(need):
    need("shaderFloat64", "shaderInt64")


def check(function, *arrays, device=None, rtol=1e-12, **options):
    """Compares the sums closely, and the edges exactly."""
    got = getattr(xp, function)(*(xp.asarray(x, device=device) for x in arrays), **options)
    expected = getattr(np, function)(*arrays, **options)
    np.testing.assert_allclose(got[0].read(), expected[0], rtol, rtol, strict=True)
    for edges, expected_edges in zip(got[1:], expected[1:], strict=True):
        np.testing.assert_array_equal(edges.read(), expected_edges, strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_on_edges_fall_as_in_numpy(rng, dtype):
    x = (rng.integers(-30, 71, 20_000) / 10).astype(dtype)
    for bins in [1, 30, 100, 1000]:
        check("histogram", x, bins=bins)
    x[:3] = np.nan, np.inf, -np.inf
    check("histogram", x, bins=37, range=(-1.3, 2.4))
    check("histogram", x, bins=np.array([-np.inf, -1, 0.1, 0.1, 0.2, 5], dtype))


def test_float16_edges_are_computed_in_float16(rng, need):
    need("storageBuffer16BitAccess")
    check("histogram", rng.normal(size=500).astype("f2"), bins=7)


def test_integers_and_odd_arrays(rng):
    x = rng.integers(-50, 50, (30, 40))
    check("histogram", x.T[::2], bins=33, density=True)
    check("histogram", x + 2**60, bins=[2**60 - 7, 2**60, 2**60 + 1, 2**60 + 9])
    check("histogram", np.full(5, 2.5))
    check("histogram", np.zeros(0))
    edges = xp.histogram_bin_edges(xp.asarray(x), 7)
    np.testing.assert_array_equal(edges.read(), np.histogram_bin_edges(x, 7))


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8", "c16"])
def test_weights(rng, dtype):
    x, weights = rng.normal(size=10_000), rng.uniform(0, 9, 10_000).astype(dtype)
    if dtype == "c16":
        weights *= 1 + 2j
    check("histogram", x, bins=50, weights=weights, rtol=1e-6 if dtype == "f4" else 1e-12)


def test_more_bins_than_fit_in_shared_memory(rng):
    x = rng.normal(size=5000)
    check("histogram", x, bins=100_000, range=(-1, 1))
    check("histogram", x, bins=100_000, range=(-1, 1), weights=x)


@pytest.mark.parametrize("lacking", [[], ["shaderSharedInt64Atomics"]])
def test_weights_without_float_atomics(rng, lacking):
    atomics = ["shaderSharedFloat32AtomicAdd", "shaderSharedFloat64AtomicAdd"]
    device = pm.Device("", disable=atomics + lacking)
    x, weights = rng.normal(size=9000), rng.random(9000, "f4")
    check("histogram", x, device=device, weights=weights, rtol=1e-5)


def test_bins_with_a_range_are_recorded_in_graphs(rng):
    x = xp.zeros(9000)
    with pm.record() as graph:
        counts = xp.histogram(x, 8, (0, 1))[0]
    x.write(rng.random(9000))
    graph.replay()
    np.testing.assert_array_equal(counts.read(), np.histogram(x.read(), 8, (0, 1))[0])


def test_bincount(rng):
    x, weights = rng.integers(0, 300, 9000), rng.normal(size=9000)
    for array, options in [(x, {}), (x * 999, {}), (x, {"minlength": 400}), (x[:0], {})]:
        got = xp.bincount(xp.asarray(array), **options).read()
        np.testing.assert_array_equal(got, np.bincount(array, **options), strict=True)
    got = xp.bincount(xp.asarray(x), weights).read()
    np.testing.assert_allclose(got, np.bincount(x, weights), atol=1e-12)


def test_histogram2d(rng):
    x, y = rng.normal(size=(2, 3000))
    check("histogram2d", x, y, bins=(4, [-1, 0, 0.5, 2]))
    check("histogram2d", x, y, bins=5, range=[(-1, 1), (0, 2)], weights=abs(x), density=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.histogram(x, 0), ValueError, "positive"),
        (lambda x: xp.histogram(x, 2.5), TypeError, "integer"),
        (lambda x: xp.histogram(x, "auto"), ValueError, "estimator"),
        (lambda x: xp.histogram(x, x), ValueError, "monotonically"),
        (lambda x: xp.histogram(x, range=(2, 1)), ValueError, "ascending"),
        (lambda x: xp.histogram(x, 9, (1, 1 + 2**-50)), ValueError, "fewer bins"),
        (lambda x: xp.histogram(x * np.nan), ValueError, "finite"),
        (lambda x: xp.histogram(x, weights=x[1:]), ValueError, "shape"),
        (lambda x: xp.bincount(x), TypeError, "integers"),
        (lambda x: xp.bincount([1, -1]), ValueError, "from 0"),
        (lambda x: xp.bincount([2**40]), pm.LimitError, "bins"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.asarray([1.0, 3.0, 2.0]))
