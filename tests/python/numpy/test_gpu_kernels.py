"""The kernels that a GPU gets for large work: those that move vectors, and those in which several
workgroups share a row."""

import numpy as np
import pytest
from helpers import dispatches

import pumice as pm
import pumice.numpy as xp

pytestmark = pytest.mark.once


@pytest.fixture(scope="module", params=["narrow", "wide"])
def gpu_like(request, device):
    """A device that generates a GPU's kernels, with 32-bit or with 64-bit indices."""
    if not device.info.has("shaderInt64"):
        pytest.skip(f"{device.name} lacks shaderInt64")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PUMICE_GPU_KERNELS", "1")
        if request.param == "wide":
            patch.setenv("PUMICE_WIDE_FROM", "1000")
        own = pm.Device(device.info.index)
        xp.zeros(1, "i4", device=own)  # A device reads the switches at its first array operation.
    return own


def values(rng, shape, dtype):
    """Returns whole numbers, whose sums are exact in any order."""
    low = 0 if np.dtype(dtype).kind in "ub" else -100
    return rng.integers(low, 2 if dtype == "?" else 100, shape).astype(dtype)


def same(actual, expected):
    np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "i8", "c8", "?"])
def test_vectors_and_the_elements_left_over(dtype, gpu_like, rng):
    host = values(rng, 70_016, dtype)
    x = pm.Buffer(host, device=gpu_like)
    summed = "f4" if dtype == "f2" else None
    for part in slice(None), slice(16, -3):
        same(x[part].sum(dtype=summed), host[part].sum(dtype=summed))
        same(x[part] * x[part], host[part] * host[part])
    x[16:-5] += x[16:-5]
    host[16:-5] += host[16:-5]
    same(x, host)


WORK = {
    "unaligned": lambda m, a: a.reshape(-1)[1:].sum(),
    "rows": lambda m, a: a.sum(axis=1),
    "ragged rows": lambda m, a: a[::-1, :-3].sum(axis=1),
    "columns": lambda m, a: a.sum(axis=0),
    "columns with operands": lambda m, a: ((a - a[3]) * a[:, 5:6]).max(axis=0) + a[0, ::-1],
    "first greatest": lambda m, a: a.argmax(),
    "first least of columns": lambda m, a: a.argmin(axis=0),
    "two inner axes": lambda m, a: a[:, 16:].sum(),
    "whole rows stored": lambda m, a: a - a.min(axis=1, keepdims=True),
    "broadcast and widened": lambda m, a: a[:, 16:].astype("i4") * a[:, :1] + a[7, 16:],
    "transposed": lambda m, a: a.T.copy(),
    "transposed batch": lambda m, a: a[1:].reshape(35, 20, 112).transpose(2, 1, 0)[:, 2:] * 3,
    "coordinates": lambda m, a: m.tril(a, 40),
}


@pytest.mark.parametrize("name", WORK)
def test_vectors_of_a_matrix(name, gpu_like, rng):
    # A CPU takes seconds to compile a kernel whose threads each have eight columns of bytes.
    host = values(rng, (701, 112), "f4" if "columns" in name else "i1")
    same(WORK[name](xp, pm.Buffer(host, device=gpu_like)), WORK[name](np, host))


@pytest.mark.parametrize("shape", [(600, 112), (601, 111)])
def test_float16_products_with_a_vector(shape, gpu_like, rng):
    host = rng.integers(-2, 3, shape).astype("f2")
    a = pm.Buffer(host, device=gpu_like)
    same(a[:, 0] @ a, host[:, 0] @ host)
    same(a @ a[0], host @ host[0])


PARTS = {
    "sum": (lambda a: a.sum(), (9000,)),
    "dot and more": (lambda a: 2 * (a @ a) + a[0], (100_003,)),
    "few rows": (lambda a: a @ a[1], (3, 40_000)),
    "vector times matrix": (lambda a: a[:, 0] @ a - a[1], (3000, 40)),
}


@pytest.mark.parametrize("name", PARTS)
def test_a_long_reduction_is_one_dispatch_also_in_a_graph(name, gpu_like, rng):
    work, shape = PARTS[name]
    x = pm.Buffer.zeros(shape, "f4", device=gpu_like)
    with pm.record(device=gpu_like) as graph:
        replayed = work(x)
    for _ in range(2):
        host = rng.integers(-3, 4, shape).astype("f4")
        x.write(host)
        count, result = dispatches(gpu_like, lambda: work(x))
        assert count == 1
        same(result, work(host))
        graph.replay(2)
        same(replayed, work(host))


def test_each_reduction_of_a_long_row_adds_one_dispatch(gpu_like, rng):
    host = rng.standard_normal(50_000, np.float32)
    x = pm.Buffer(host, device=gpu_like)
    count, result = dispatches(gpu_like, lambda: (x - x.mean()) / x.max())
    np.testing.assert_allclose(result, (host - host.mean()) / host.max(), atol=1e-6)
    assert count == 3


def test_reading_an_element_needs_no_copy_of_it(rng):
    host = rng.standard_normal(9, np.float32)
    x = pm.Buffer(host)
    with pm.profile() as profile:
        assert float(x[4]) == host[4]
    assert not profile.kernels
    element, converted = x[5], x[6].astype("i4")
    assert (float(element), int(converted)) == (host[5], int(host[6]))
    x[...] = 100
    assert (float(element), int(converted)) == (host[5], int(host[6]))


def test_a_float_sum_has_the_same_bits_every_time(gpu_like, rng):
    host = rng.standard_normal(300_001, np.float32) + 1
    x = pm.Buffer(host, device=gpu_like)
    (total,) = {float(x.sum()) for _ in range(8)}
    assert total == pytest.approx(host.sum(dtype="f8"), rel=3e-7)


@pytest.mark.parametrize(
    ("dtype", "shape"), [("i4", (70_003,)), ("f8", (700, 102)), ("c16", (3000, 23))]
)
def test_running_sums_of_aligned_lines(dtype, shape, gpu_like, need, rng):
    need("shaderFloat64")
    host = values(rng, shape, dtype)
    if dtype == "c16":
        host.imag = values(rng, shape, "f8")
    same(xp.cumsum(pm.Buffer(host, device=gpu_like), axis=-1), np.cumsum(host, axis=-1))
    if dtype == "i4":
        rising = host + np.arange(len(host), dtype=dtype)
        x = pm.Buffer(rising, device=gpu_like)
        same(xp.maximum.accumulate(x), np.maximum.accumulate(rising))
