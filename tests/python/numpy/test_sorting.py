"""Sorts, order statistics, searches and sets, against NumPy."""

import numpy as np
import pytest

import pumice as pm
import pumice.numpy as xp

pytestmark = pytest.mark.once

FEATURES = {
    1: ["storageBuffer8BitAccess"],
    2: ["storageBuffer16BitAccess"],
    8: ["shaderFloat64"],
    16: ["shaderFloat64"],
}


@pytest.fixture
def sample(rng, need):
    """Random arrays with many ties, and with each special value of their type."""
    need("shaderInt64")

    def make(shape, dtype):
        dtype = np.dtype(dtype)
        need(*FEATURES.get(dtype.itemsize, []))
        if dtype.kind == "b":
            return rng.random(shape) < 0.5
        if dtype.kind == "c":
            x = np.empty(shape, dtype)
            x.real, x.imag = make(shape, x.real.dtype), make(shape, x.real.dtype)
            return x
        if dtype.kind == "f":
            info = np.finfo(dtype)
            pool = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, info.max, 1, 1 + info.eps, -1]
            pool = np.array([*pool, -1 - info.eps, *rng.normal(size=30)], dtype)
        else:
            info = np.iinfo(dtype)
            pool = rng.integers(info.min, info.max, 40, dtype)
            pool[:5] = info.min, info.max, 0, 1, info.max - 1
        return rng.choice(pool, shape)

    return make


def same(got, expected):
    np.testing.assert_array_equal(got.read(), expected, strict=True)


def close(got, expected, rtol=1e-14):
    np.testing.assert_allclose(got.read(), expected, rtol=rtol, atol=rtol, strict=True)


def descending_order(x, axis):
    backwards = np.argsort(np.flip(x, axis), axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(backwards, axis)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
)
def test_sorts_are_stable_in_both_directions(sample, dtype):
    # Rows that share a tile, rows whose runs are merged, and on the CPU rows for the radix sort,
    # which start inside a quad.
    for shape in [(70, 37), (2, 2101), (max(np.dtype(dtype).itemsize, 4), 4101)]:
        x = sample(shape, dtype)
        on_device = xp.asarray(x)
        same(xp.argsort(on_device), np.argsort(x, kind="stable"))
        same(xp.argsort(on_device, descending=True), descending_order(x, -1))
        result, expected = xp.sort(on_device).read(), np.sort(x, kind="stable")
        np.testing.assert_array_equal(result, expected, strict=True)
        np.testing.assert_array_equal(np.signbit(result.real), np.signbit(expected.real))


def test_rows_of_any_length_and_axis(rng, need):
    need("shaderInt64")
    for shape in [
        (5, 1),
        (3000, 2),
        (3, 2048),
        (9, 2047),
        (5, 4096),
        (2049,),
        (16_383,),
        (3, 9001),
        (0, 4),
        (4, 0),
    ]:
        x = rng.normal(size=shape).astype("f4")
        same(xp.sort(xp.asarray(x)), np.sort(x))
    x = rng.integers(0, 9, (6, 7, 8), "i4")
    view, on_device = x[::-1, 1:, ::2], xp.asarray(x)[::-1, 1:, ::2]
    for axis in [0, 1, None]:
        same(xp.sort(on_device, axis), np.sort(view, axis))
        same(on_device.argsort(axis=axis), np.argsort(view, axis, kind="stable"))


def test_a_view_is_sorted_in_place(rng):
    x = rng.normal(size=(9, 8)).astype("f4")
    on_device = xp.asarray(x)
    before = xp.sort(on_device, descending=True)
    assert on_device[:, ::2].sort(axis=0) is None
    same(before, np.sort(x)[:, ::-1])
    x[:, ::2].sort(axis=0)
    same(on_device, x)


def test_sorts_and_scans_are_recorded_in_graphs(rng):
    x = xp.zeros((3, 2500), dtype=xp.float32)
    with pm.record() as graph:
        result = xp.cumsum(xp.sort(x), axis=1)
    host = rng.integers(0, 100, x.shape).astype("f4")
    x.write(host)
    graph.replay()
    same(result, np.sort(host).cumsum(1))


def test_lexsort_and_partition(rng, need):
    need("shaderInt64")
    keys = rng.integers(0, 4, (3, 200), "i4")
    same(xp.lexsort(xp.asarray(keys)), np.lexsort(keys))
    x = rng.permutation(50).astype("i4")
    assert xp.partition(xp.asarray(x), [7, -2]).read()[[7, -2]].tolist() == [7, 48]
    assert x[xp.argpartition(xp.asarray(x), 7).read()[7]] == 7


def test_median_and_quantiles(rng, need):
    need("shaderFloat64", "shaderInt64")
    x = rng.normal(size=(4, 5, 6))
    x[1, 2, 3] = np.nan
    on_device = xp.asarray(x)
    for options in [{"axis": 1}, {"axis": (0, 2), "keepdims": True}, {}]:
        close(xp.median(on_device, **options), np.median(x, **options))
        close(xp.quantile(on_device, 0.3, **options), np.quantile(x, 0.3, **options))
    close(xp.percentile(on_device, [0, 62.5, 100], 2), np.percentile(x, [0, 62.5, 100], 2))
    integers = rng.integers(-9, 9, 10, "i4")
    close(xp.median(xp.asarray(integers)), np.median(integers))
    close(xp.quantile(xp.asarray(integers), [0, 1]), np.quantile(integers, [0, 1]))
    single = x[0].astype("f4")
    close(xp.quantile(xp.asarray(single), 1), np.quantile(single, 1))


def test_nonzero(rng, need):
    need("shaderInt64")
    # One workgroup, many, and many with several tiles each.
    for count in [0, 1, 33, 2500, 70_001, 1_200_000]:
        for density in [0, 0.01, 0.7]:
            mask = rng.random(count) < density
            same(xp.flatnonzero(xp.asarray(mask)), np.flatnonzero(mask))
    x = rng.choice(np.array([0, -0.0, np.nan, 2], "f4"), (5, 6, 7))
    for got, expected in zip(xp.asarray(x).T[1:].nonzero(), x.T[1:].nonzero(), strict=True):
        same(got, expected)
    same(xp.argwhere(xp.asarray(x)), np.argwhere(x))
    same(xp.argwhere(xp.asarray(True)), np.argwhere(True))
    same(xp.extract(xp.asarray(x), xp.asarray(x)), np.extract(x, x))


def test_a_small_mask_takes_one_dispatch_and_one_submission(rng, device):
    mask, x = xp.asarray(rng.random(2500) < 0.5), xp.asarray(rng.random(2500, "f4"))
    device.sync()
    before = device.stats()
    selected = x[mask]
    after = device.stats()
    assert (after.dispatches - before.dispatches, after.submissions - before.submissions) == (1, 1)
    same(selected, x.read()[mask.read()])


@pytest.mark.parametrize("dtype", ["i2", "u8", "f4", "f8", "c8"])
def test_searchsorted(sample, dtype):
    x, values = sample(100, dtype), sample((20, 30), dtype)
    for side in ["left", "right"]:
        got = xp.searchsorted(xp.asarray(np.sort(x)), xp.asarray(values), side=side)
        same(got, np.searchsorted(np.sort(x), values, side))


def test_searchsorted_takes_a_sorter_and_does_not_round_numbers(need):
    need("shaderFloat64", "shaderInt64", "storageBuffer8BitAccess")
    x = np.array([3, 0.1, 2], "f4")
    for value in [0.1, 2, [2.5, 9]]:
        got = xp.asarray(x).searchsorted(value, "right", xp.asarray([1, 2, 0]))
        same(got, x.searchsorted(value, "right", [1, 2, 0]))
    assert xp.searchsorted(xp.asarray([1, 100], dtype=xp.int8), 300) == 2
    assert xp.searchsorted(xp.zeros(0), 1.0) == 0


def test_digitize(rng, need):
    need("shaderInt64")
    x, bins = rng.integers(0, 10, 50, "i4"), np.array([1, 3, 3, 8], "i4")
    for edges in [bins, bins[::-1]]:
        for right in [False, True]:
            same(xp.digitize(xp.asarray(x), edges, right), np.digitize(x, edges, right))


def test_interp(rng, need):
    need("shaderFloat64", "shaderInt64")
    points, values = np.sort(rng.uniform(0, 9, 12)), rng.normal(size=12)
    values[3:5] = np.inf
    x = np.concatenate([rng.uniform(-2, 11, 200), points, [np.nan, np.inf]])
    for options in [{}, {"left": -5, "right": 7.5}, {"period": 7}]:
        with np.errstate(invalid="ignore"):
            expected = np.interp(x, points, values, **options)
        close(xp.interp(xp.asarray(x), points, values, **options), expected, 1e-12)
    close(xp.interp(xp.asarray(x), [2], [5]), np.interp(x, [2], [5]))
    close(xp.interp(1.5, xp.asarray([1, 3]), [1j, 2]), np.interp(1.5, [1, 3], [1j, 2]))


@pytest.mark.parametrize(("shape", "dtype"), [((30, 40), "i4"), (200, "f4"), ((), "i4"), (0, "f4")])
def test_unique(sample, shape, dtype):
    x = np.asarray(sample(shape, dtype))
    flags = {"return_index": True, "return_inverse": True, "return_counts": True}
    for got, expected in zip(xp.unique(xp.asarray(x), **flags), np.unique(x, **flags), strict=True):
        same(got, expected)
    result = xp.unique_all(xp.asarray(x))
    for name, expected in np.unique_all(x)._asdict().items():
        same(getattr(result, name), expected)
    same(xp.unique_values(xp.asarray(x)), np.unique(x, equal_nan=False))
    assert xp.unique_counts(xp.asarray(x))._fields == ("values", "counts")
    assert xp.unique_inverse(xp.asarray(x))._fields == ("values", "inverse_indices")


def test_unique_along_an_axis(rng, need):
    need("shaderInt64")
    x = rng.integers(0, 2, (2, 40, 2), "i4")
    got = xp.unique(xp.asarray(x), True, True, True, axis=1)
    for array, expected in zip(got, np.unique(x, True, True, True, axis=1), strict=True):
        same(array, expected)


def test_isin(sample):
    x = sample((9, 9), "f4")
    same(xp.isin(xp.asarray(x), xp.asarray(x[:2])), np.isin(x, x[:2]))
    same(xp.isin(xp.asarray(x), 1, invert=True), np.isin(x, 1, invert=True))
    same(xp.isin(xp.asarray(x), x[:0]), np.zeros(x.shape, bool))
    signed = xp.asarray([-1, 2**62, 2**62 + 1])
    unsigned = xp.asarray([2**64 - 1, 2**62], dtype=xp.uint64)
    assert xp.isin(signed, unsigned).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.sort(x, axis=2), IndexError, "axis"),
        (lambda x: xp.sort(x, kind="bubble"), ValueError, "kind"),
        (lambda x: xp.partition(x, 3), ValueError, "out of bounds"),
        (lambda x: xp.lexsort([x, x[0]]), ValueError, "one shape"),
        (lambda x: xp.quantile(x, 1.5), ValueError, "from 0 to 1"),
        (lambda x: xp.quantile(x, 0.5, method="lower"), ValueError, "linear"),
        (lambda x: xp.nonzero(x[0, 0]), ValueError, "no dimensions"),
        (lambda x: xp.searchsorted(x, 1), ValueError, "one dimension"),
        (lambda x: xp.searchsorted(x[0], 1, side="up"), ValueError, "side"),
        (lambda x: xp.digitize(x, x[0]), ValueError, "monotonically"),
        (lambda x: xp.interp(x, x[0], x[:, 0]), ValueError, "elements"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.asarray([[1, 3, 2], [4, 5, 6]], dtype=xp.float32))
