"""SciPy and scikit-learn on Buffers, in their array API modes.

SciPy reads SCIPY_ARRAY_API when it is imported, so each test has an interpreter of its own.
"""

import importlib.util
import textwrap

import pytest

pytestmark = pytest.mark.once

PRELUDE = """
import numpy as np
import pumice as pm
import pumice.numpy as xp

def compare(function, *arrays):
    expected = function(*arrays)
    on_device = [xp.asarray(it) for it in arrays]
    before = pm.Device().stats().bytes_downloaded
    results = function(*on_device)
    # The libraries read a few flags and counts, and none of the data.
    assert pm.Device().stats().bytes_downloaded - before < 400
    for got, wanted in zip(results, expected, strict=True):
        assert isinstance(got, pm.Buffer) and got.shape == wanted.shape
        tolerance = 200 * np.finfo(arrays[0].dtype).eps
        np.testing.assert_allclose(got.numpy(), wanted, tolerance, tolerance)
    assert results[0].dtype == arrays[0].dtype

rng = np.random.default_rng(1)
samples = [rng.normal(3, 2, (500, 7)).astype(it) for it in ("f4", "f8") if xp.is_supported(it)]
"""


@pytest.fixture
def run_with(python, need):
    def run(library, code):
        if importlib.util.find_spec(library) is None:
            pytest.skip(f"{library} is not installed")
        need("shaderInt64")
        python(PRELUDE + textwrap.dedent(code), env={"SCIPY_ARRAY_API": "1"})

    return run


def test_scipy(run_with):
    run_with(
        "scipy",
        """
        from scipy import special, stats

        def functions(x):
            each = (special.softmax, special.log_softmax, special.logsumexp, stats.zscore)
            return [it(x, axis=1) for it in each]

        for x in samples:
            compare(functions, x)
        """,
    )


def test_scikit_learn(run_with):
    run_with(
        "sklearn",
        """
        import sklearn
        from sklearn.preprocessing import MinMaxScaler, StandardScaler

        def scale(x, weights):
            scaler = StandardScaler().fit(x[:200]).partial_fit(x[200:], sample_weight=weights)
            y = scaler.transform(x)
            unit = MinMaxScaler().fit_transform(x)
            return y, scaler.inverse_transform(y), scaler.mean_, scaler.var_, unit

        sklearn.set_config(array_api_dispatch=True)
        for x in samples:
            x[3, 1] = x[300, 4] = np.nan
            x[:, 2] = 5
            compare(scale, x, rng.random(300).astype(x.dtype))
        """,
    )
