"""Sorts, searches and scans with 64-bit positions, at a lowered threshold and on a large GPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm
import pumice.numpy as xp
from pumice import ops

pytestmark = pytest.mark.once
not_on_16_lanes = pytest.mark.not_on(
    "lavapipe-16", "the driver's compiler overruns its stack in lp_build_pack"
)


@pytest.fixture
def lowered(monkeypatch, device, need):
    """A device on which arrays count as wide from 100 elements."""
    need("shaderInt64", "shaderFloat64")
    monkeypatch.setenv("PUMICE_WIDE_FROM", "100")
    return pm.Device(device.info.index)


@not_on_16_lanes
def test_values_follow_their_keys(rng, lowered):
    # The counts of so many keys are scanned between the kernels of a pass.
    keys = rng.integers(0, 2**32, 9999, "u4")[rng.integers(0, 9999, 600_011)]
    values = rng.integers(0, 256, (len(keys), 3), "u1")
    order = np.argsort(keys, kind="stable")
    result, moved = ops.sort(keys, values, device=lowered)
    assert_array_equal(result, keys[order])
    assert_array_equal(moved, values[order])


@pytest.mark.parametrize("shape", [(900, 13), (3, 5003)])
def test_rows_of_two_words(rng, lowered, shape):
    x = rng.integers(-999, 999, shape) / 7
    on_device = xp.asarray(x, device=lowered)
    assert_array_equal(xp.argsort(on_device).numpy(), np.argsort(x, kind="stable"), strict=True)
    assert_array_equal(xp.sort(on_device, descending=True).numpy(), np.sort(x)[:, ::-1])


@not_on_16_lanes
def test_searches_sets_and_quantiles(rng, lowered):
    x = rng.integers(-999, 999, 5003, "i4")
    on_device = xp.asarray(x, device=lowered)
    places = xp.searchsorted(xp.sort(on_device), on_device, side="right")
    assert_array_equal(places.numpy(), np.searchsorted(np.sort(x), x, side="right"), strict=True)
    for got, expected in zip(
        xp.unique(on_device, True, True, True), np.unique(x, True, True, True), strict=True
    ):
        assert_array_equal(got.numpy(), expected, strict=True)
    assert_array_equal(xp.quantile(on_device, [0.5, 1]).numpy(), np.quantile(x, [0.5, 1]))


def test_arrays_past_4_gib(rng, device, need):
    need("shaderInt64", "bufferDeviceAddress")
    if device.info.kind != "discrete" or device.info.limits.max_buffer_size < 20 << 30:
        pytest.skip(f"{device.name} is not a GPU with room for 20 GiB")
    rows, length = 1031, 2**20 + 1
    x = xp.arange(rows * length, dtype=xp.uint32)
    places = rng.integers(0, len(x), 1000)
    places[:2] = 2**30, len(x) - 1
    for method in ["look_back", "passes"]:
        sums = ops.scan(x, method=method)[xp.asarray(places)].numpy()
        assert_array_equal(sums, places * (places + 1) // 2 % 2**32)
    keys = rng.permutation(rows).astype("i4")
    moved = ops.sort(pm.Buffer(keys), x.reshape(rows, length))[1].reshape(-1)
    expected = np.argsort(keys)[places // length] * length + places % length
    assert_array_equal(moved[xp.asarray(places)].numpy(), expected)
