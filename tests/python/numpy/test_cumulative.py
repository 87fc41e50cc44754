"""Running sums, products and extremes, against NumPy."""

import numpy as np
import pytest

import pumice.numpy as xp

pytestmark = pytest.mark.once

# Short lines, rows that share a tile, rows of several spans, leading axes, and one long line.
LINES = [
    ((300, 5), 1),
    ((7, 100), 1),
    ((2, 30_001), 1),
    ((3, 700, 5), 1),
    ((40, 4100), 0),
    ((3000, 19), 0),
    ((50_003,), 0),
]


def same(got, expected):
    np.testing.assert_array_equal(got.read(), expected, strict=True)


@pytest.mark.parametrize("dtype", ["i4", "i8", "c16"])
def test_sums_along_any_axis(rng, need, dtype):
    need(*{"i4": [], "i8": ["shaderInt64"], "c16": ["shaderFloat64"]}[dtype])
    for shape, axis in LINES:
        x = rng.integers(-(2**31), 2**31, shape).astype(dtype)
        if dtype == "c16":
            x.imag = rng.integers(-9, 9, shape)
        same(xp.cumulative_sum(xp.asarray(x), axis=axis, dtype=dtype), x.cumsum(axis, dtype))


def test_types_follow_numpy(rng, need):
    need("shaderInt64", "storageBuffer8BitAccess", "storageBuffer16BitAccess")
    x = rng.integers(0, 256, (3, 9), "u1")
    same(xp.asarray(x).cumsum(), x.cumsum())
    same(xp.cumprod(xp.asarray(x), 1, xp.int8), np.cumprod(x, 1, np.int8))
    same(xp.cumsum(xp.asarray(x > 200), 1), np.cumsum(x > 200, 1))
    same(xp.cumsum(xp.asarray(x > 200), 1, xp.bool), np.cumsum(x > 200, 1, bool))
    same(xp.cumprod(xp.asarray(x > 50), 1, xp.bool), np.cumprod(x > 50, 1, bool))
    same(xp.cumsum(xp.asarray(x // 8, dtype=xp.float16), 1), np.cumsum(x // 8, 1, "f2"))


def test_initial_values_views_and_empty_arrays(rng):
    x = rng.integers(1, 4, (4, 6)).astype("f4")
    for key in [np.s_[::-1, 1::2], np.s_[:0], np.s_[:1]]:
        for name in ["cumulative_sum", "cumulative_prod"]:
            options = {"axis": 0, "include_initial": True}
            expected = getattr(np, name)(x[key], **options)
            same(getattr(xp, name)(xp.asarray(x)[key], **options), expected)
    same(xp.cumsum(xp.asarray(x)[1, 1]), np.cumsum(x[1, 1]))
    on_device = xp.asarray(x)
    assert xp.cumsum(on_device, 1, out=on_device) is on_device
    same(on_device, x.cumsum(1))
    with pytest.raises(ValueError, match="axis"):
        xp.cumulative_sum(on_device)


@pytest.mark.parametrize("shape", [(200_000,), (2, 100_000)])
def test_float_sums_are_accurate_and_repeatable(rng, shape):
    x = rng.random(shape, "f4")
    exact, result = x.cumsum(-1, "f8"), xp.cumsum(xp.asarray(x), -1)
    assert abs(result.read() - exact).max() <= abs(x.cumsum(-1) - exact).max()
    same(xp.cumsum(xp.asarray(x), -1), result.read())


@pytest.mark.parametrize(("dtype", "rtol"), [("f4", 1e-3), ("f8", 1e-11), ("c8", 1e-3)])
def test_products_do_not_overflow_in_parts_of_a_line(rng, need, dtype, rtol):
    need(*["shaderFloat64"] * (dtype == "f8"))
    x = np.exp(rng.normal(0, 0.01, (3, 20_000))).astype(dtype)
    if dtype == "c8":
        x *= np.exp(1j * rng.normal(size=x.shape))
    x[1] = np.arange(x.shape[1])
    large = np.finfo(dtype).max ** 0.7
    x[2, 0], x[2, 100:102] = 1 / large, large
    np.testing.assert_allclose(xp.cumprod(xp.asarray(x), 1).read(), x.cumprod(1), rtol)


def test_products_keep_infinities_and_nans():
    x = np.ones((3, 100), "f4")
    x[0, 50:], x[1, [20, 70]], x[2, 30:] = -1e30, (np.inf, 0), 1e-30
    with np.errstate(all="ignore"):
        same(xp.cumprod(xp.asarray(x), 1), x.cumprod(1))


def test_a_nan_wins_a_running_extreme(rng):
    x = rng.normal(size=(2, 500)).astype("f4")
    x[0, 300] = np.nan
    same(xp.maximum.accumulate(xp.asarray(x), axis=1), np.maximum.accumulate(x, axis=1))
    same(xp.minimum.accumulate(xp.asarray(x)), np.minimum.accumulate(x))
