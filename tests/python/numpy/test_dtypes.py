"""Promotion, casting and the limits of types, against NumPy's."""

import itertools

import numpy as np
import pytest
from helpers import anew

import pumice as pm
import pumice.numpy as xp

DTYPES = [
    np.dtype(code)
    for code in ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
]
NUMBERS = [True, 3, 2.5, 1j, np.uint8(3), np.int64(3), np.float32(2.5), np.complex64(1j)]
UFUNCS = [name for name, it in vars(xp).items() if isinstance(it, xp.ufunc)]
WIDE = ("shaderFloat64", "shaderInt64", "storageBuffer8BitAccess", "storageBuffer16BitAccess")


def test_promotion_and_casting():
    for a, b in itertools.product(DTYPES, repeat=2):
        assert xp.result_type(a, b) == xp.promote_types(a, b) == np.result_type(a, b)
        for casting in ("no", "safe", "same_kind", "unsafe"):
            assert xp.can_cast(a, b, casting) == np.can_cast(a, b, casting), (a, b, casting)
    for dtype, number in itertools.product(DTYPES, NUMBERS):
        assert xp.result_type(number, dtype) == np.result_type(number, dtype), (dtype, number)


def dtype_or_error(function, *operands):
    try:
        with np.errstate(all="ignore"):
            return function(*operands).dtype
    except TypeError:
        return TypeError


@pytest.mark.parametrize("name", UFUNCS)
def test_a_ufunc_takes_and_gives_the_types_that_numpys_does(name, need):
    """The arrays are empty, so no kernel is compiled."""
    need(*WIDE)
    ours, theirs = getattr(xp, name), getattr(np, "trunc" if name == "fix" else name)
    arrays = [(xp.empty(0, dtype), np.empty(0, dtype)) for dtype in DTYPES]
    others = arrays + [(number, number) for number in NUMBERS]
    for operands in itertools.product(*[arrays, others][: ours.nin]):
        on_device, on_host = zip(*operands, strict=True)
        if name == "positive" and on_host[0].dtype == bool:
            assert dtype_or_error(ours, *on_device) is TypeError  # As in NumPy before 2.6.
            continue
        assert dtype_or_error(ours, *on_device) == dtype_or_error(theirs, *on_host), on_host


def test_limits():
    for dtype in DTYPES[1:9]:
        ours, theirs = xp.iinfo(dtype), np.iinfo(dtype)
        assert (ours.min, ours.max, ours.bits) == (theirs.min, theirs.max, theirs.bits)
    for dtype in DTYPES[9:]:
        for name in ("eps", "max", "min", "tiny", "smallest_subnormal", "bits", "dtype"):
            assert getattr(xp.finfo(dtype), name) == getattr(np.finfo(dtype), name)
    with pytest.raises(ValueError, match="floating-point"):
        xp.finfo(xp.int32)


def test_astype(rng, need):
    need("storageBuffer8BitAccess")
    host = rng.uniform(-100, 100, 50).astype("f4")
    x = xp.asarray(host)
    np.testing.assert_array_equal(x.astype(xp.int8), host.astype("i1"), strict=True)
    assert x.astype("f4", copy=False) is x
    copied = xp.astype(x, xp.float32)
    x += 1
    np.testing.assert_array_equal(copied, host)
    with pytest.raises(TypeError, match="'safe'"):
        x.astype("i4", casting="safe")
    with pytest.raises(TypeError, match="dtype"):
        x.astype("U3")


def test_bfloat16_mixes_with_numbers_and_host_arrays(rng, need):
    need("storageBuffer16BitAccess")
    host = rng.integers(-9, 9, 20).astype(pytest.importorskip("ml_dtypes").bfloat16)
    result = host + xp.asarray(host) * 2.0 + host
    assert isinstance(result, pm.Buffer)
    np.testing.assert_array_equal(result.numpy(), host + host + host + host, strict=True)


def test_a_device_without_wide_types_refuses_them_and_needs_none_inside(rng):
    lesser = anew(disable=["shaderFloat64", "shaderInt64"])
    host = rng.integers(-5, 5, 20, "i4")
    x = xp.asarray(host, device=lesser)
    for wide in (lambda: xp.zeros(3, device=lesser), lambda: x / 2, lambda: x + np.int64(1)):
        with pytest.raises(pm.FeatureError, match="shader(Float|Int)64"):
            wide()
    with pytest.raises(pm.FeatureError, match="shaderFloat64"):
        xp.asarray([0.5], device=lesser)
    np.testing.assert_array_equal(x < 1.5, host < 1.5)
    np.testing.assert_array_equal(np.sqrt(abs(x)), np.sqrt(abs(host)))
    spaced = xp.linspace(0, 1, 7, dtype=xp.float32, device=lesser)
    np.testing.assert_allclose(spaced, np.linspace(0, 1, 7), 2e-7)
    assert "float64" not in xp.__array_namespace_info__().dtypes(device=lesser)
