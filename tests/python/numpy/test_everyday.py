"""Code as NumPy's users write it, run by both NumPy and pumice.numpy."""

import numpy as np
import pytest
from helpers import anew, message

import pumice as pm
import pumice.numpy as xp

pytestmark = pytest.mark.once

WIDE = ["shaderFloat64", "shaderInt64", "storageBuffer8BitAccess", "storageBuffer16BitAccess"]


def samples(rng):
    x = rng.standard_normal((6, 5), "f4")
    return {
        "x": x,
        "v": rng.standard_normal(30, "f4"),
        "t": np.cumsum(rng.random(6, "f4") + 0.1),
        "i": rng.integers(0, 6, 30, "i4"),
        "holes": np.where(np.eye(6, 5, dtype=bool) | (x > 1), np.nan, x),
    }


def evaluate(expression, module, arrays):
    """Returns the arrays that an expression gives, from any nesting of sequences."""

    def flattened(it):
        return [a for b in it for a in flattened(b)] if isinstance(it, tuple | list) else [it]

    return flattened(eval(expression, {"np": module, "host": np, **arrays}))


def check(expression, rng, device):
    arrays = samples(rng)
    on_device = {name: xp.asarray(it, device=device) for name, it in arrays.items()}
    results = evaluate(expression, xp, on_device)
    for got, expected in zip(results, evaluate(expression, np, arrays), strict=True):
        assert isinstance(got, pm.Buffer) == isinstance(expected, np.ndarray | np.generic)
        got, expected = np.asarray(got), np.asarray(expected)
        if expected.dtype.kind in "fc":
            np.testing.assert_allclose(got, expected, 1e-5, 1e-5, strict=True)
        else:
            np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(
    "expression",
    [
        "np.gradient(x), np.gradient(v, 0.5, edge_order=2), np.gradient(v[:2])",
        "np.gradient(x, t, axis=0, edge_order=2)",
        "np.trapezoid(v, dx=0.1), np.trapezoid(x, t, axis=0), np.trapezoid(v[:1])",
        "np.polyval([1, 2, 3], x), np.polyval(v[:0], x)",
        "np.unwrap(v * 4), np.unwrap(v * 4, 5), np.unwrap(i, period=4)",
        "[f(n) for f in (np.bartlett, np.blackman, np.hamming, np.hanning) for n in (0, 1, 8)]",
        "np.delete(v, 3), np.delete(x, (0, -1), 1), np.delete(v, np.s_[::2]), np.delete(v, [])",
        "np.insert(v, 0, 1.5), np.insert(x, 2, t, axis=1), np.insert(v, [5, 1, 1, -1], t[:4])",
        "np.hsplit(x, 5), np.hsplit(v, 3), np.vsplit(x, [1]), np.dsplit(x[None], [2])",
        "np.union1d(i, i + 3), np.intersect1d(i, i + 3), np.setdiff1d(i, i + 3)",
        "np.nanmedian(holes, 1), np.nanmedian(holes), np.nanargmax(holes), np.nanargmin(holes)",
        "np.tril_indices(4), np.triu_indices(4, 1, 5)",
        "np.eye(3, k=2**70), np.eye(3, k=-(2**70))",
        "np.concatenate([x, x], out=np.zeros((12, 5), 'f4')), x.max(initial=v.max())",
        "x.view(np.int32), x[:2].view('u4').view(dtype=x.dtype), v.view('c8'), v[0].view('i4')",
        "x.tobytes(), x[2, 1] in x, 9 in x, None in v",
        "np.isscalar(v[0]), np.isscalar(v), np.isscalar(2), np.iscomplexobj(v * 1j)",
        "np.lib.stride_tricks.sliding_window_view(v, 3)",
    ],
)
def test_results_equal_numpys(expression, rng, device, need):
    need("shaderFloat64", "shaderInt64")
    check(expression, rng, device)


@pytest.mark.parametrize(
    ("error", "expression"),
    [
        (ValueError, "np.gradient(v[:1])"),
        (ValueError, "np.gradient(v, t)"),
        (TypeError, "np.gradient(x, 1, 2, 3)"),
        (IndexError, "np.delete(v, 30)"),
        (IndexError, "np.insert(v, 31, 1)"),
        (ValueError, "np.nanargmax(holes[0, :1])"),
        (ValueError, "x.view('c8')"),
    ],
)
def test_errors_equal_numpys(error, expression, rng):
    arrays = samples(rng)
    message(error, evaluate, expression, np, arrays)
    message(error, evaluate, expression, xp, {name: xp.asarray(arrays[name]) for name in arrays})


@pytest.fixture(scope="module")
def lesser():
    return anew(disable=WIDE)


@pytest.mark.parametrize(
    "expression",
    [
        "np.isin(i, [1, 2]), np.isin(v, [1.5, 2]), i[:2] == [1, 2], [0.5, 1] < v[:2]",
        "np.unique(i.reshape(-1, 2), axis=0)",
        "np.zeros_like(host.ones(3), 'f4', device=getattr(v, 'device', None))",
        "np.gradient(v, 0.1), np.nanmedian(holes), np.insert(v, [1, 2], 0)",
    ],
)
def test_narrow_results_need_no_wide_type(expression, rng, lesser):
    check(expression, rng, lesser)


@pytest.mark.parametrize("expression", ["v[:2] < [0.1, 1]", "np.isin(i, [2**32])"])
def test_a_host_array_is_not_rounded_for_a_comparison(expression, rng, lesser):
    arrays = {name: xp.asarray(it, device=lesser) for name, it in samples(rng).items()}
    assert "64" in message(pm.FeatureError, evaluate, expression, xp, arrays)


def test_errstate_refuses_to_raise(rng):
    with xp.errstate(divide="ignore"):
        assert xp.isinf(xp.asarray(rng.random(3, "f4")) / 0).all()
    assert "isfinite" in message(ValueError, xp.errstate, divide="raise")
