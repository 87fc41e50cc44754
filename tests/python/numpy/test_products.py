"""Products and norms against NumPy. Small integers make every type's sums exact."""

import operator

import numpy as np
import pytest

import pumice as pm
import pumice.numpy as xp

pytestmark = pytest.mark.once
rng = np.random.default_rng(0)


def sample(shape, dtype="float32"):
    if dtype == "bool":
        return rng.random(shape) < 0.1
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    real, imaginary = rng.integers(-9, 10, (2, *shape))
    return np.asarray(real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def check(function, *arrays, tolerance=0):
    """Calls `function(module, *arrays)` in both libraries, or skips if the device lacks a type."""
    expected = np.asarray(function(np, *arrays))
    try:
        result = function(xp, *map(xp.asarray, arrays))
    except pm.FeatureError as error:
        pytest.skip(str(error))
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    if tolerance:
        np.testing.assert_allclose(result.read(), expected, tolerance)
    else:
        np.testing.assert_array_equal(result.read(), expected)


def matmul(_, a, b):
    return a @ b


@pytest.mark.parametrize(
    "dtype",
    ["bool", "uint8", "int16", "uint32", "int64", "float16", "float64", "complex64", "complex128"],
)
def test_every_type_fused_and_tiled(dtype):
    check(matmul, sample((5, 7), dtype), sample((7, 3), dtype))
    check(matmul, sample((67, 75), dtype), sample((75, 61), dtype))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((9,), (9,)),
        ((0,), (0,)),
        ((4, 0), (0, 3)),
        ((0, 4, 5), (1, 5, 2)),
        ((2, 4, 9), (9,)),
        ((9,), (2, 9, 4)),
        ((2, 1, 4, 9), (3, 9, 1)),
        ((2, 1, 40, 36), (3, 36, 44)),
        ((8, 12, 1, 64), (64, 48)),
        ((48, 64), (96, 64, 1)),
        ((2, 1, 2, 1, 2, 24, 20), (2, 1, 2, 1, 20, 28)),
        ((7, 1100), (1100, 300)),
        ((300, 200), (200, 12)),
    ],
)
def test_shapes(left, right):
    check(matmul, sample(left), sample(right))


def test_float64_is_not_narrowed():
    check(matmul, rng.random((64, 1200)), rng.random((1200, 40)), tolerance=1e-14)
    check(matmul, rng.random((5, 300)), rng.random((300, 258)), tolerance=1e-14)
    check(matmul, sample((3, 4), "int32"), sample((4,)))


def test_views():
    a, b = sample((72, 68)), sample((72, 68))
    check(lambda _, a, b: a.T @ b, a, b)
    check(lambda _, a, b: (2 * a)[::-1, 1:] @ b[1:, :-1].T, a, b)
    check(lambda _, a, b: a[3, :9] @ b[8::-1, 5], a, b)


def test_dispatches(device):
    a, x = xp.asarray(sample((72, 68))), xp.asarray(sample((68,)))
    for compute in (lambda: 2 * a @ x + a[:, 0], lambda: a @ a.T):
        before = device.stats().dispatches
        xp.evaluate(compute())  # Reading could take a dispatch of its own.
        assert device.stats().dispatches - before == 1


@pytest.mark.parametrize(("rows", "depth", "columns"), [(3, 17000, 2000), (5800, 5, 5800)])
def test_matrices_beyond_a_binding(device, rows, depth, columns):
    if device.info.limits.max_storage_binding > 128 << 20:
        pytest.skip("the device binds these matrices whole")
    a, b = sample((rows, depth)), np.resize(sample((10_007,)), (depth, columns))
    assert np.array_equal((xp.asarray(a) @ xp.asarray(b)).read(), a @ b)


@pytest.mark.parametrize("side", [6, 68])
def test_in_place_and_in_a_graph(side):
    a, b = sample((side, side)), sample((side, side))
    x, y = xp.asarray(a), xp.asarray(b)
    with pm.record() as graph:
        assert operator.imatmul(x, y) is x
    graph.replay()
    graph.replay()
    np.testing.assert_array_equal(x.read(), a @ b @ b)
    xp.matmul(b, y, out=y.T)
    np.testing.assert_array_equal(y.read(), (b @ b).T)


@pytest.mark.parametrize(
    ("name", "left", "right", "options"),
    [
        ("dot", (2, 3, 4), (5, 4, 2), {}),
        ("dot", (), (3,), {}),
        ("inner", (2, 4), (3, 4), {}),
        ("vdot", (2, 3), (6,), {}),
        ("vecdot", (3, 1), (3, 4), {"axis": 0}),
        ("outer", (2, 2), (3,), {}),
        ("kron", (3,), (2, 2), {}),
        ("cross", (3, 4), (3, 1), {"axis": -2}),
        ("tensordot", (2, 3, 4), (3, 4, 5), {}),
        ("tensordot", (2, 3, 4), (4, 5, 2), {"axes": ([0, 2], [-1, 0])}),
        ("tensordot", (2,), (3,), {"axes": 0}),
    ],
)
def test_other_products(name, left, right, options):
    dtype = "complex64" if name in ("vdot", "vecdot") else "float32"
    operands = sample(left, dtype), sample(right, dtype)
    check(lambda module, a, b: getattr(module, name)(a, b, **options), *operands)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolutions(mode):
    for lengths in [(9, 4), (4, 9), (3, 8)]:
        a, v = (sample((length,)) for length in lengths)
        v[0] = np.inf
        a[a == 0] = 1
        check(lambda module, a, v: module.convolve(a, v, mode), a, v)
        check(lambda module, a, v: module.correlate(a, v, mode), a, v)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ii", [(4, 4)]),
        ("iij->ji", [(3, 3, 2)]),
        ("ba", [(2, 3)]),
        ("bij, bjk -> kbi", [(2, 3, 4), (2, 4, 5)]),
        ("...ij,...j", [(2, 1, 3, 4), (5, 4)]),
        ("ij,ij->j", [(1, 3), (4, 3)]),
        ("i,j,->ji", [(2,), (3,), ()]),
        ("ij,kl,jk,m->il", [(2, 3), (4, 5), (3, 4), (2,)]),
        ("ij,j->i", [(3, 0), (0,)]),
    ],
)
def test_einsum(subscripts, shapes):
    check(lambda module, *arrays: module.einsum(subscripts, *arrays), *map(sample, shapes))


def test_linalg():
    x = sample((2, 4, 4))
    check(lambda _, x: x.trace(1, 1, 2), x)
    check(lambda module, x: module.linalg.trace(x, offset=-1), x)
    for exponent in (0, 5):
        check(lambda module, x, n=exponent: module.linalg.matrix_power(x, n), x)
    for order, axis in [(None, None), (0, 1), (3, 1), (-np.inf, 1), (1, (1, 2)), (np.inf, (2, 0))]:
        check(lambda module, x, o=order, a=axis: module.linalg.norm(x, o, a), x, tolerance=1e-6)
    check(lambda module, x: module.linalg.matrix_norm(x * 1j, keepdims=True), x, tolerance=1e-6)
    assert not any(hasattr(xp.linalg, name) for name in ("inv", "solve", "cholesky"))


def test_mistakes():
    x = xp.asarray(sample((2, 3)))
    cube = xp.asarray(sample((2, 3, 3)))
    for pattern, call in [
        (r"\(2, 3\) and \(2, 3\).*lengths 3 and 2", lambda: x @ x),
        ("at least one dimension", lambda: x @ np.float32(2)),
        ("batches", lambda: cube @ cube.T),
        ("lengths 3 and 1", lambda: xp.vecdot(x, x[:, :1])),
        (r"shape \(2, 2\)", lambda: operator.imatmul(x, x.T)),
        ("2 terms for 1", lambda: xp.einsum("ij,jk", x)),
        ("'j' have lengths 3 and 2", lambda: xp.einsum("ij,jk", x, x)),
        ("'i' have lengths", lambda: xp.einsum("ii", x[:1])),
        ("does not fit", lambda: xp.einsum("ijk...", x)),
        ("no operand has", lambda: xp.einsum("ij->k", x)),
        ("only letters", lambda: xp.einsum("i.", x)),
        ("singular values", lambda: xp.linalg.norm(x, 2)),
        ("inverse", lambda: xp.linalg.matrix_power(cube, -1)),
    ]:
        with pytest.raises(ValueError, match=pattern):
            call()
    with pytest.raises(pm.BindingError, match="device"):
        x @ xp.asarray(sample((3,)), device=pm.Device(""))
