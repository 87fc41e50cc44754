"""The tuned kernels without subgroup operations, and in pieces."""

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_array_equal

import pumice as pm
import pumice.numpy as xp
from pumice import ops

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def emulating():
    """Without ballots the kernels emulate subgroups of 64 lanes, which no CPU driver has."""
    return anew(disable=["VK_SUBGROUP_FEATURE_BALLOT_BIT", "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"])


@pytest.mark.parametrize("method", ["look_back", "no_wait", "passes"])
def test_scan_at_64_emulated_lanes(rng, emulating, method):
    for count, dtype in [(67, "u4"), (250_007, "u4"), (9001, "f4")]:
        x = rng.integers(0, 2**32 if dtype == "u4" else 100, count).astype(dtype)
        assert_array_equal(ops.scan(x, method=method, device=emulating), np.cumsum(x, dtype=dtype))


@pytest.mark.parametrize("distinct", [3, 2**32])
def test_sort_at_64_emulated_lanes(rng, emulating, distinct):
    for count in [33, 20_011]:
        keys = rng.integers(0, distinct, count).astype("u4")
        result, order = ops.sort(keys, np.arange(count, dtype="i4"), device=emulating)
        assert_array_equal(order, np.argsort(keys, kind="stable"))
        assert_array_equal(result, keys[order])


@pytest.mark.parametrize(
    "feature", ["VK_SUBGROUP_FEATURE_BALLOT_BIT", "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"]
)
def test_one_missing_subgroup_feature_is_enough_to_emulate(rng, feature):
    x = rng.integers(0, 99, 67).astype("u4")
    assert_array_equal(ops.scan(x, device=anew(disable=[feature])), np.cumsum(x))


@pytest.fixture
def pieces(device):
    """Calls a function, and checks that it ran as more than this many dispatches."""
    if device.info.kind != "cpu":
        pytest.skip("a piece on a GPU is gigabytes")

    def run(whole, function, *arguments):
        before = device.stats().dispatches
        result = function(*arguments)
        assert device.stats().dispatches - before > whole
        return result

    return run


def test_sequences_in_pieces(rng, pieces):
    x = rng.integers(0, 2**32, 8_500_003, "u4")
    repeated = xp.broadcast_to(pm.Buffer(x), (40, len(x)))
    assert int(pieces(3, ops.reduce, repeated)) == 40 * x.sum()
    terms = x[:4_300_003]
    assert_array_equal(pieces(2, ops.scan, terms), np.cumsum(terms, dtype="u4"))
    keys = x[:2_200_003]
    result, values = pieces(17, ops.sort, keys, keys.astype("u2"))
    assert_array_equal(result, np.sort(keys))
    assert_array_equal(values, result.astype("u2"))


@pytest.mark.not_on("lavapipe-2", "the driver crashes as it compiles its own image functions")
@pytest.mark.not_on("lavapipe-16", "the driver crashes on imageLoad")
def test_a_blur_in_pieces(rng, pieces):
    image = rng.integers(0, 256, (1000, 1001, 4), "u1")
    padded = np.pad(image.astype(int), [(1, 1), (1, 1), (0, 0)])
    sums = sum(padded[y : y + 1000, x : x + 1001] for y in range(3) for x in range(3))
    assert_array_equal(pieces(4, ops.box_blur, pm.Buffer(image), 1).numpy(), np.rint(sums / 9))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int8"])
def test_the_tuners_check_passes_a_right_method(device, dtype):
    """Recording so long a product checks and times its method, and runs nothing else."""
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    methods = ops.matmul_methods(dtype)
    a, b = pm.Buffer.empty((2401, 2403), dtype), pm.Buffer.empty((2405, 2401), dtype)
    before = device.stats().dispatches
    with pm.record():
        product = ops.matmul(a, b, transpose_a=True, transpose_b=True, method=methods[0])
    assert product.shape == (2403, 2405)
    assert device.stats().dispatches > before
