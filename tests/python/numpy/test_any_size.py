"""Arrays past 2^32 elements, and past 4 GiB.

Any device can run the code for those on small arrays, with the threshold lowered, or on small parts
of large results that are never stored. A large GPU also gets the real sizes.
"""

import numpy as np
import pytest

import pumice as pm
import pumice.numpy as xp

pytestmark = pytest.mark.once

FAR = 2**32 + 2**20 + 3


@pytest.fixture
def lowered(monkeypatch, device, need):
    """A device on which arrays count as wide from 100 elements."""
    need("shaderInt64", "shaderFloat64")
    monkeypatch.setenv("PUMICE_WIDE_FROM", "100")
    return pm.Device(device.info.index)


@pytest.fixture
def large_gpu(device, need):
    need("shaderInt64", "shaderFloat64", "storageBuffer8BitAccess", "bufferDeviceAddress")
    if device.info.kind != "discrete" or device.info.limits.max_buffer_size < 20 << 30:
        pytest.skip(f"{device.name} is not a GPU with room for 20 GiB")


def assigned(m, a, key, values):
    a = a.copy()
    a[key] = values
    return a


EXACT = {
    "three axes": lambda m, a: a.transpose(2, 0, 1)[::-1, 1:] + a[0, 0, 0],
    "sum of two axes": lambda m, a: a[:, ::2].sum(axis=(0, 2)),
    "argmax": lambda m, a: a[:, 1:, ::-1].argmax(),
    "gather": lambda m, a: a.reshape(-1)[a.reshape(-1) * 7 - 300],
    "scatter": lambda m, a: assigned(m, a.reshape(-1), a.reshape(-1), m.flip(a.reshape(-1))),
    "mask": lambda m, a: a[a > 70],
    "small mask": lambda m, a: m.flatnonzero(a[0, :9] > 50),
    "nonzero": lambda m, a: m.stack(m.nonzero(a[:, ::2] % 3)),
    "running sum": lambda m, a: m.cumsum(a),
    "running sums of short lines": lambda m, a: m.cumsum(a, axis=0),
    "running maxima": lambda m, a: m.maximum.accumulate(a, axis=1),
    "bincount": lambda m, a: m.bincount(a[0, 0]),
    "weighted bincount": lambda m, a: m.bincount(a[0, 0], a[0, 1]),
    "histogram": lambda m, a: m.histogram(a[0, :2], 7)[0],
    "histogram2d": lambda m, a: m.histogram2d(a[0, 0], a[0, 1], 3)[0],
    "joined and rolled": lambda m, a: m.roll(m.concatenate([a, a[::-1]], axis=1), 5),
}


@pytest.mark.parametrize("name", EXACT)
def test_wide_kernels(name, lowered, rng):
    host = rng.integers(0, 100, (5, 61, 107), np.int32)
    result = EXACT[name](xp, xp.asarray(host, device=lowered))
    np.testing.assert_array_equal(result.numpy(), EXACT[name](np, host), strict=True)


@pytest.mark.parametrize(
    ("function", "shape", "axis"),
    [("fft", (64, 1100), 0), ("ifft", (3, 67, 5), 1), ("rfft", (9, 60), 1), ("irfft", (31, 6), 0)],
)
def test_wide_transforms(function, shape, axis, lowered, rng):
    host = rng.standard_normal(shape, np.float32)
    result = getattr(xp.fft, function)(xp.asarray(host, device=lowered), axis=axis)
    np.testing.assert_allclose(result, getattr(np.fft, function)(host, axis=axis), atol=2e-5)


def test_a_transform_that_is_too_long_is_refused():
    with pytest.raises(pm.LimitError, match=r"limit is 2\^31"):
        xp.fft.fft(xp.broadcast_to(xp.ones(1, "c8"), (2**32,)))


def test_far_parts_of_results_that_are_never_stored(need):
    need("shaderInt64", "shaderFloat64")
    far = np.arange(FAR - 5, FAR)
    np.testing.assert_array_equal(xp.arange(FAR)[-5:].copy(), far)
    np.testing.assert_array_equal(xp.arange(2**40)[:: 2**37] * 3, np.arange(8) * 3 * 2**37)
    np.testing.assert_array_equal(xp.linspace(0, 2 * (FAR - 1), FAR)[-5:].copy(), 2.0 * far)
    table = xp.arange(7, dtype="i4")
    np.testing.assert_array_equal(xp.tile(table, 2**30)[FAR - 5 : FAR].copy(), far % 7)
    np.testing.assert_array_equal(xp.repeat(table, 2**30)[FAR - 5 : FAR].copy(), far >> 30)


def test_an_index_error_gives_the_whole_length(need):
    need("shaderInt64")
    x = xp.broadcast_to(xp.asarray(np.int32([7])), (FAR,))
    assert x[xp.asarray([FAR - 1, -FAR])].tolist() == [7, 7]
    with pytest.raises(pm.BoundsError, match=f"index {FAR + 1}, but its length is {FAR}\\."):
        x[xp.asarray([FAR + 1])].numpy()
    with pytest.raises(pm.BoundsError, match=r"index 5, but its length is 3\."):
        x[:3][xp.asarray([5])].numpy()


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
def test_one_long_draw_continues_as_shorter_ones_would(draw, need):
    need("shaderInt64")
    whole, parts = xp.random.default_rng(5), xp.random.default_rng(5)

    def numbers(generator, count):
        return getattr(generator, draw)(count, dtype="f4")

    last = numbers(whole, FAR)[-100:].copy().numpy()
    for count in 2**30, 2**30, 2**30, 2**30, FAR - 2**32 - 100:
        numbers(parts, count)
    np.testing.assert_array_equal(last, numbers(parts, 100))
    np.testing.assert_array_equal(numbers(whole, 9), numbers(parts, 9))


def test_a_permutation_that_is_too_long_is_refused(need):
    need("shaderInt64")
    with pytest.raises(pm.LimitError, match=r"limit is 2\^32"):
        xp.random.default_rng(0).permutation(FAR)


def sawtooth(count):
    """Returns the bytes 0, 1, ..., 250, 0, 1, ..., and how often each occurs."""
    x = (xp.arange(count) % 251).astype("u1")
    pm.sync()
    return x, count // 251 + (np.arange(251) < count % 251)


@pytest.mark.usefixtures("large_gpu")
def test_reductions_of_six_billion_bytes():
    count = 6_000_000_001
    x, counts = sawtooth(count)
    total = int(counts @ np.arange(251))
    assert int(xp.sum(x)) == total
    assert int(xp.sum(x[1:])) == total
    assert int(xp.count_nonzero(x)) == count - counts[0]
    assert float(xp.mean(x)) == total / count
    assert float(xp.sum(x, dtype="f4")) == pytest.approx(total, rel=3e-7)
    np.testing.assert_array_equal(xp.bincount(x), counts)
    assert xp.histogram(x, 2, (-1, 499))[0].tolist() == [counts[:249].sum(), counts[249:].sum()]
    rows = x[: count // 251 * 251].reshape(-1, 251)
    np.testing.assert_array_equal(rows.sum(axis=0), np.arange(251) * len(rows))
    x[[FAR, FAR + 9]] = 255
    assert int(xp.argmax(x)) == FAR


@pytest.mark.usefixtures("large_gpu")
def test_elements_and_views_past_four_billion(rng):
    x, _ = sawtooth(FAR)
    places = np.concatenate([rng.integers(0, FAR, 1000), np.arange(FAR - 20, FAR)])
    x += 3
    np.testing.assert_array_equal(x[places], places % 251 + 3)
    np.testing.assert_array_equal(xp.flip(x).copy()[places], (FAR - 1 - places) % 251 + 3)
    step = 2**28 + 1
    np.testing.assert_array_equal(x[::step] * 1, np.arange(0, FAR, step) % 251 + 3)
    words = x[: FAR - 3].view("u4")
    assert words[:: len(words) - 1].sum() == int(words[0]) + int(words[-1])
    xp.add.at(x, [FAR - 1, FAR - 1], 1)
    assert x[-1] == (FAR - 1) % 251 + 5


@pytest.mark.usefixtures("large_gpu")
def test_a_mask_of_two_billion_elements():
    count, step = 2**31 + 12345, 2**20 + 1
    found = xp.flatnonzero(xp.arange(count) % step == 0)
    np.testing.assert_array_equal(found, np.arange(0, count, step))


@pytest.mark.usefixtures("large_gpu")
def test_running_sums_and_transforms_past_4_gib():
    rows, columns = 2**19 + 77, 1024
    x = xp.random.default_rng(1).integers(0, 100, (rows, columns))
    pm.sync()
    np.testing.assert_array_equal(xp.cumsum(x, axis=0)[-1], x.sum(axis=0))
    np.testing.assert_array_equal(xp.cumsum(x, axis=1)[-3:], np.cumsum(x[-3:].numpy(), axis=1))
    x = x.astype("c8")
    np.testing.assert_allclose(xp.fft.fft(x)[-3:], np.fft.fft(x[-3:].numpy()), atol=0.02)
