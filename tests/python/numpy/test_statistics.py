"""Reductions and statistics against NumPy."""

import warnings

import numpy as np
import pytest

import pumice as pm
import pumice.numpy as xp

pytestmark = pytest.mark.once


def sample(shape, dtype="float32", seed=0):
    rng = np.random.default_rng(seed)
    if not xp.isdtype(np.dtype(dtype), ("real floating", "complex floating")):
        return rng.integers(0, 2 if dtype == "bool" else 100, shape).astype(dtype)
    values = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return np.asarray(values if "complex" in dtype else values.real).astype(dtype)


def check(name, *arrays, **options):
    """Compares a function's result with NumPy's, or skips if the device lacks a type."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        expected = np.asarray(getattr(np, name)(*arrays, **options))
    try:
        result = getattr(xp, name)(*map(xp.asarray, arrays), **options)
    except pm.FeatureError as error:
        pytest.skip(str(error))
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    tolerance = 16 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    np.testing.assert_allclose(result.read(), expected, tolerance, tolerance)


@pytest.mark.parametrize(
    ("name", "dtype", "axis"),
    [
        ("sum", "float32", (0, 2)),
        ("sum", "uint8", None),
        ("sum", "bool", 1),
        ("sum", "complex64", -1),
        ("sum", "int32", ()),
        ("prod", "int8", 0),
        ("min", "int16", 1),
        ("amax", "float16", None),
        ("ptp", "float32", 1),
        ("argmin", "float32", None),
        ("argmax", "bool", 2),
        ("all", "float32", 0),
        ("any", "bool", (1, 2)),
        ("count_nonzero", "uint8", 0),
        ("mean", "int32", 0),
        ("mean", "complex64", 1),
        ("var", "complex64", -1),
        ("std", "float64", (0, 1)),
        ("std", "float16", 0),
    ],
)
def test_reductions(name, dtype, axis):
    for keepdims in (False, True):
        check(name, sample((3, 4, 5), dtype), axis=axis, keepdims=keepdims)


def test_options():
    x, mask = sample((4, 6)), sample((6,), "bool", 1)
    check("sum", x, axis=1, where=mask, initial=3)
    check("max", x, axis=1, where=mask, initial=0.25)
    check("var", x, axis=1, where=mask, ddof=1)
    check("std", x, axis=1, correction=2.5)
    check("var", x, axis=0, ddof=5)
    check("sum", sample(50, "int32"), dtype=np.int8)
    check("mean", sample(50, "int32"), dtype=np.float32)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "min", "max"])
def test_nans_win_or_are_left_out(name):
    x = sample((4, 6))
    x[1, 2] = x[2] = np.nan
    check(name, x, axis=1)
    check("nan" + name, x, axis=1)


def test_empty_axes_and_scalars():
    empty = np.zeros((0, 3), "float32")
    for name in ("sum", "prod", "mean", "var", "all", "any"):
        check(name, empty, axis=0)
        check(name, np.float32(2))
    check("max", empty, axis=1)
    check("max", empty, axis=0, initial=4)
    for function in (xp.max, xp.argmin, xp.nanmin, xp.ptp):
        with pytest.raises(ValueError, match=r"empty axis of the shape \(0, 3\)"):
            function(xp.asarray(empty), axis=0)


def test_sums_keep_their_digits(need):
    x = sample(100_000) + np.float32(1000)
    assert float(xp.asarray(x).var()) == pytest.approx(x.astype(float).var(), rel=1e-5)
    need("storageBuffer16BitAccess")
    halves = x.astype("float16")
    assert xp.asarray(halves).mean().read() == np.float16(halves.astype(float).mean())


def test_a_float32_mean_needs_no_wide_type():
    x = sample((4, 6))
    narrow = xp.asarray(x, device=pm.Device("", disable=["shaderFloat64", "shaderInt64"]))
    np.testing.assert_allclose(xp.nanstd(narrow, axis=1).read(), x.std(axis=1), 1e-5)
    for wide in (narrow.argmax, lambda: (narrow > 0).sum(), lambda: (narrow > 0).mean()):
        with pytest.raises(pm.FeatureError):
            wide()


def test_out_may_overlap_and_scalars_are_replaced():
    x = sample((5, 5))
    buffer = xp.asarray(x)
    row = buffer[0]
    assert buffer.sum(1, None, row) is row
    np.testing.assert_allclose(buffer[0].read(), x.sum(1), atol=1e-6)
    total = kept = xp.asarray(x).sum()
    total += 1
    assert float(total) == pytest.approx(float(kept) + 1)


def test_mistakes():
    x = xp.asarray(sample((2, 3)))
    for error, pattern, call in [
        (np.exceptions.AxisError, "no axis 2", lambda: x.sum(2)),
        (ValueError, "twice", lambda: x.mean((0, -2))),
        (TypeError, "one axis", lambda: x.argmax((0, 1))),
        (TypeError, "takes no 'initial'", lambda: x.mean(initial=1)),
        (ValueError, "needs 'initial'", lambda: x.max(where=x > 0)),
        (ValueError, r"shape \(3,\).*\(2, 3\)", lambda: x.sum(0, out=x)),
        (ValueError, "not both", lambda: x.var(ddof=1, correction=1)),
        (ValueError, "weights", lambda: xp.average(x, 0, x[0])),
    ]:
        with pytest.raises(error, match=pattern):
            call()


def test_averages_and_covariances():
    x = sample((3, 4, 5))
    check("average", x, axis=(2, 0), weights=abs(sample((5, 3))))
    check("average", x, weights=abs(x), keepdims=True)
    check("cov", x[0], x[1])
    check("cov", x[0, 0], bias=True)
    check("corrcoef", x[0], rowvar=False)
    check("corrcoef", sample((3, 9), "complex128"))


def test_comparisons_give_python_booleans():
    x = sample(9)
    x[3] = np.nan
    buffer = xp.asarray(x)
    assert xp.array_equal(buffer, x) is False
    assert xp.array_equal(buffer, x, equal_nan=True) is True
    assert xp.array_equal(buffer[:1], x[0]) is False
    assert xp.allclose(buffer, x + 1e-4, atol=1e-3, equal_nan=True) is True
    assert xp.allclose(buffer, x + 1e-4, equal_nan=True) is False
