"""The accuracy and special values of element-wise functions, against NumPy in a wider type."""

import numpy as np
import pytest
from helpers import need_wider_reference

import pumice.numpy as xp

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = 20_000
WIDER = {
    "float32": np.float64,
    "float64": np.longdouble,
    "complex64": np.complex128,
    "complex128": np.clongdouble,
}
# The functions that the standard defines for both real and complex numbers.
ANALYTIC = ["exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan", "asin", "acos"]
ANALYTIC += ["atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]
inf, nan, pi = np.inf, np.nan, np.pi


@pytest.fixture(params=["float32", "float64"])
def real(request, need):
    """Each real dtype that has functions of its own."""
    if request.param == "float64":
        need("shaderFloat64")
    return np.dtype(request.param)


def on_device(name, *operands):
    return np.asarray(getattr(xp, name)(*map(xp.asarray, operands)))


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2, 3, 100, info.max / 2, inf, nan]
    return np.array(sizes + [-size for size in sizes], dtype)


def random_values(rng, dtype):
    """Returns finite numbers of every size, with many where functions are hard to compute."""
    info = np.finfo(dtype)
    signs = rng.choice([-1, 1], (2, COUNT))
    kinds = [
        np.ldexp(rng.uniform(0.5, 0.99, COUNT), rng.integers(info.minexp, info.maxexp + 1, COUNT)),
        info.tiny * 2 ** rng.uniform(-info.nmant, 4, COUNT),
        2 ** rng.uniform(-30, 34, COUNT),
        rng.uniform(0, 1, COUNT),
        rng.uniform(0, 12, COUNT),
        rng.uniform(0, 1.2 * info.maxexp, COUNT),
        1 + signs[0] * 2 ** rng.uniform(-info.nmant, 0, COUNT),
        np.round(2 ** rng.uniform(0, 34, COUNT)) * (pi / 2),
    ]
    return (signs[1] * np.choose(rng.integers(len(kinds), size=COUNT), kinds)).astype(dtype)


def random_pairs(rng, dtype):
    """Returns two operands: every pair of special values, and then random numbers."""
    grid = np.meshgrid(special_values(dtype), special_values(dtype))
    return [np.concatenate([axis.ravel(), random_values(rng, dtype)]) for axis in grid]


def identical(a, b):
    """Compares floats with the signs of their zeros, and takes all NaNs for the same."""
    return (a == b) & (np.signbit(a) == np.signbit(b)) | np.isnan(a) & np.isnan(b)


def ulps(result, exact, size):
    """Returns the errors in units of the last place of `size`. A wrong inf or NaN gives inf."""
    info, rounded = np.finfo(result.dtype), exact.astype(result.dtype)
    exponent = np.frexp(np.maximum(size, info.tiny))[1]
    errors = np.abs(result - exact) / np.ldexp(np.ones_like(exact), exponent - 1 - info.nmant)
    finite = np.isfinite(result) & np.isfinite(rounded)
    return np.where(finite, errors, np.where(identical(result, rounded), 0, inf))


def assert_within(limit, errors, result, *operands):
    worst = np.argmax(errors)
    assert errors[worst] <= limit, f"{[x[worst] for x in operands]} gives {result[worst]}"


def assert_accurate(name, *operands):
    result = on_device(name, *operands)
    exact = getattr(np, name)(*(x.astype(WIDER[x.dtype.name]) for x in operands))
    assert result.dtype == operands[0].dtype
    errors = ulps(result, exact, np.abs(exact))
    errors[(exact == 0) & ~identical(result, exact)] = inf
    assert_within(4, errors, result, *operands)


def assert_same_as_numpy(name, *operands):
    result = on_device(name, *operands)
    assert_within(0, ~identical(result, getattr(np, name)(*operands)), result, *operands)


@pytest.mark.parametrize("name", [*ANALYTIC, "exp2", "cbrt"])
def test_real_function(rng, real, name):
    # Of all float32 and of all float64, these are the closest to a multiple of pi / 2.
    hardest = 16367173 * 2.0**72 if real == np.float32 else 6381956970095103 * 2.0**797
    extremes = np.array([hardest, np.finfo(real).max], real)
    assert_accurate(
        name, np.concatenate([special_values(real), extremes, random_values(rng, real)])
    )


@pytest.mark.parametrize("name", ["atan2", "hypot", "pow"])
def test_real_function_of_two(rng, real, name):
    assert_accurate(name, *random_pairs(rng, real))


def test_pow_from_underflow_to_overflow(rng, real):
    base = random_values(rng, real)
    exponent = rng.uniform(-1.2, 1.05, COUNT) * np.finfo(real).maxexp / np.log2(np.abs(base))
    assert_accurate("pow", np.abs(base), exponent.astype(real))
    assert_accurate("pow", base, np.round(exponent).astype(real))


def test_logaddexp(rng, real):
    need_wider_reference(real)
    a, b = random_pairs(rng, real)
    result, exact = on_device("logaddexp", a, b), np.logaddexp(a.astype(WIDER[real.name]), b)
    # The result crosses zero where the larger operand is between -ln(2) and 0.
    size = np.maximum(np.abs(exact), np.abs(np.maximum(a, b)))
    assert_within(4, ulps(result, exact, size), result, a, b)


def test_results_that_are_integers_are_exact(real):
    bases, exponents = (axis.ravel() for axis in np.meshgrid(np.arange(-15, 16), np.arange(7)))
    powers = on_device("pow", bases.astype(real), exponents.astype(real))
    np.testing.assert_array_equal(powers, bases**exponents)
    counts = np.arange(11)
    np.testing.assert_array_equal(on_device("log10", (10**counts).astype(real)), counts)
    np.testing.assert_array_equal(on_device("cbrt", (counts**3).astype(real)), counts)
    counts = np.arange(-149, 128)
    np.testing.assert_array_equal(on_device("exp2", counts.astype(real)), 2.0**counts)
    np.testing.assert_array_equal(on_device("log2", (2.0**counts).astype(real)), counts)


@pytest.mark.parametrize("name", ["divide", "floor_divide", "remainder", "nextafter", "less"])
def test_exact_function_of_two(rng, real, name):
    assert_same_as_numpy(name, *random_pairs(rng, real))


def test_division_near_a_tie(rng, real):
    dividends = np.ldexp(real.type(1), rng.integers(-100, 100, 1000))
    assert_same_as_numpy(
        "divide", dividends, np.nextafter(rng.permutation(dividends), real.type(0))
    )


@pytest.mark.parametrize("name", ["sqrt", "floor", "round"])
def test_exact_function(rng, real, name):
    assert_same_as_numpy(name, random_pairs(rng, real)[0])


@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_extremes_keep_subnormals_and_nans(rng, real, name):
    a, b = random_pairs(rng, real)
    np.testing.assert_array_equal(on_device(name, a, b), getattr(np, name)(a, b))


def test_fusion_does_not_change_a_result(rng, real):
    a, b = rng.normal(size=(2, 1000)).astype(real)
    x, y, product = xp.asarray(a), xp.asarray(b), xp.asarray(a * b)
    fused = (x * y - product) + ((x + y) - x)
    np.testing.assert_array_equal(np.asarray(fused), (a + b) - a)


def test_conversions_round_once(rng, need):
    need("shaderFloat64", "shaderInt64", "storageBuffer16BitAccess")
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = np.append((halves[:-1] + halves[1:]) / 2, 65520)
    singles = random_values(rng, np.float32)
    cases = [
        (np.concatenate([ties, np.nextafter(ties, inf), -np.nextafter(ties, 0)]), np.float16),
        (singles, np.float64),
        (singles * rng.uniform(0.5, 1.5, COUNT), np.float32),
        (np.uint64(2**63 + 2**39) + np.arange(3, dtype=np.uint64), np.float32),
    ]
    for values, dtype in cases:
        result = np.asarray(xp.astype(xp.asarray(values), dtype))
        assert_within(0, ~identical(result, values.astype(dtype)), result, values)


def test_large_unsigned_integers_round_once(rng):
    values = rng.integers(2**31, 2**32, 1000, dtype=np.uint32)
    result = np.asarray(xp.astype(xp.asarray(values), np.float32))
    np.testing.assert_array_equal(result, values.astype(np.float32))


# Values that the standard gives for infinities, NaNs and branch cuts, as pairs of parts.
COMPLEX_CASES = {
    "sqrt": [((-0.0, 0), (0, 0)), ((nan, inf), (inf, inf)), ((-inf, 1), (0, inf))],
    "exp": [((inf, 0), (inf, 0)), ((-inf, 2), (-0.0, 0)), ((nan, 0), (nan, 0))],
    "expm1": [((-0.0, 0), (0, 0)), ((inf, 0), (inf, 0)), ((-inf, 1), (-1, 0))],
    "log": [((-0.0, 0), (-inf, pi)), ((-1, -0.0), (0, -pi)), ((nan, inf), (inf, nan))],
    "log1p": [((-1, 0), (-inf, 0)), ((-inf, inf), (inf, 3 * pi / 4))],
    "sinh": [((inf, 0), (inf, 0)), ((nan, 0), (nan, 0)), ((1, inf), (nan, nan))],
    "cosh": [((inf, 2), (-inf, inf)), ((inf, nan), (inf, nan)), ((0, 0), (1, 0))],
    "tanh": [((inf, 2), (1, 0)), ((0, inf), (0, nan)), ((nan, 0), (nan, 0))],
    "acos": [((0, 0), (pi / 2, -0.0)), ((0, nan), (pi / 2, nan)), ((-inf, 1), (pi, -inf))],
    "asinh": [((inf, inf), (inf, pi / 4)), ((nan, 0), (nan, 0)), ((inf, nan), (inf, nan))],
    "acosh": [((-inf, 1), (inf, pi)), ((nan, inf), (inf, nan)), ((-1, -0.0), (0, -pi))],
    "atanh": [((1, 0), (inf, 0)), ((0, nan), (0, nan)), ((inf, 1), (0, pi / 2))],
}


@pytest.mark.parametrize("name", ["sqrt", *ANALYTIC])
def test_complex_function(rng, real, name):
    need_wider_reference(real)
    dtype = np.result_type(real, np.complex64)
    z = np.stack([random_values(rng, real), random_values(rng, real)], axis=1).view(dtype)[:, 0]
    wide = z.astype(WIDER[dtype.name])
    result, exact = on_device(name, z), getattr(np, name)(wide)
    if name == "log1p":  # NumPy adds 1 first, which loses a small argument.
        exact = np.where(np.abs(wide) < 0.5, 2 * np.atanh(wide / (2 + wide)), exact)
    parts = np.stack([exact.real, exact.imag])
    size = np.where(np.isfinite(parts.astype(real)), np.abs(parts), 0).max(axis=0)
    # The parts are combined by + and *, in which a device may flush a subnormal.
    size = np.maximum(size, np.finfo(real).tiny / np.finfo(real).eps)
    errors = ulps(np.stack([result.real, result.imag]), parts, size).max(axis=0)
    assert_within(8, errors, result, z)

    if name in COMPLEX_CASES:
        operands, expected = np.array(COMPLEX_CASES[name], real).swapaxes(0, 1).copy()
        result = on_device(name, operands.view(dtype)).view(real)
        np.testing.assert_allclose(result, expected, rtol=4 * np.finfo(real).eps)
        assert identical(result, expected)[expected == 0].all()
