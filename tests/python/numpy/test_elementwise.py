"""Ufuncs and Buffer's operators, against NumPy's. The accuracy of each routine is tested apart."""

import operator

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm
import pumice.numpy as xp

COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]


def check(got, want):
    assert isinstance(got, pm.Buffer)
    if want.dtype.kind in "fc":
        assert_allclose(got.numpy(), want, 8 * np.finfo(want.dtype).eps, strict=True)
    else:
        assert_array_equal(got.numpy(), want, strict=True)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"]
)
def test_operators_plain_reflected_and_in_place(name, rng):
    a, b = rng.integers(-9, 9, (3, 5), "i4"), rng.integers(1, 6, 5, "i4")
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    x, y = xp.asarray(a), xp.asarray(b)
    for result in (plain(x, y), plain(x, b), plain(a, y)):
        check(result, plain(a, b))
    check(plain(7, y), plain(7, b))
    assert in_place(x, y) is x
    check(x, plain(a, b))


@pytest.mark.parametrize(
    "expression",
    [
        "-x / abs(+x + 9) + x**2 + (x * x) ** 0.5 + x**-1 + x**1",
        "np.fabs(x) ** 1.25",
        "np.float32(2) * x + np.arctan2(x, 2)",
        "np.deg2rad(x) * np.degrees(x)",
        "np.heaviside(np.rint(x), 0.5)",
        "np.where(x > 0, x, 0)",
        "np.clip(x, -1, 2) + x.clip(max=1) + np.clip(x, 0, None)",
        "np.round(x * 100, -1) + x.round(2)",
        "np.nan_to_num(np.where(x > 1, np.nan, x * np.inf), nan=3, neginf=-7)",
        "np.isclose(x, np.rint(x), atol=0.2)",
        "np.logical_xor(x > 0, np.logical_not(np.trunc(x)))",
        "np.sinc(np.floor(abs(x)) / 8)",
        "np.angle(x + 1j, deg=True)",
        "(x * (1 + 2j)).conj().imag + x.imag",
        "divmod(x, 0.75)[1]",
        "np.subtract.outer(x[0], x[1])",
        "np.clip((x * 9).astype('i4'), -(2**40), 5)",
        "np.round((x * 20).astype('i4') * 5, -1)",
    ],
)
def test_functions(expression, rng):
    host = rng.uniform(-3, 3, (4, 9)).astype("f4")
    check(
        eval(expression, {"np": xp, "x": xp.asarray(host)}), eval(expression, {"np": np, "x": host})
    )


def test_integers_compare_exactly_with_any_number(rng):
    host = np.append(rng.integers(0, 6, 20, "u4"), np.uint32(2**32 - 1))
    x = xp.asarray(host)
    numbers = [3, -1, 2**32, 2**70, -(2**70), 2.5, -0.5, 2**32 - 0.5, np.nan, -np.inf]
    if xp.is_supported(np.int64):  # Otherwise NumPy's own operator answers, with a host array.
        numbers.append(np.int64(-3))
    for compare in COMPARISONS:
        for number in numbers:
            check(compare(x, number), compare(host, number))
            check(compare(number, x), compare(number, host))


def test_signed_and_unsigned_64_bit_integers_compare_exactly(need):
    need("shaderInt64")
    a, b = np.array([2**63 - 1, -1, 5], "i8"), np.array([2**63, 2**64 - 1, 5], "u8")
    check(xp.asarray(a) < xp.asarray(b), a < b)
    check(xp.asarray(b) == xp.asarray(a), b == a)


def test_out_where_and_dtype(rng):
    a, b = rng.random((2, 12), "f4")
    x, y = xp.asarray(a), xp.asarray(b)
    assert xp.add(x, y, x) is x
    np.add(a, b, a)
    xp.multiply(x[:-1], 2, out=(x[1:],), where=y[1:] > 0.5)
    np.multiply(a[:-1], 2, out=a[1:], where=b[1:] > 0.5)
    check(x, a)
    check(
        xp.add(x, 3.5, dtype="i4", casting="unsafe"), np.add(a, 3.5, dtype="i4", casting="unsafe")
    )
    check(
        xp.less(y, 0.5, out=xp.empty((2, 12), "f4")), np.less(b, 0.5, out=np.empty((2, 12), "f4"))
    )


def test_real_and_imaginary_parts_are_views(rng):
    host = rng.random(12, "f4").view("c8")
    z = xp.asarray(host)
    z.real, host.real = 2, 2
    z.imag[1:] *= 3
    host.imag[1:] *= 3
    check(z, host)


@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("x + 2**31", OverflowError, "2147483648 is out of range for int32"),
        ("x * 2**70", OverflowError, "out of range"),
        ("x ** -1", ValueError, "negative integer power"),
        ("x += 0.5", TypeError, "float64 become int32"),
        ("x += xp.zeros((2, 3), 'i4')", ValueError, r"shape \(2, 3\) cannot be stored"),
        ("x + xp.zeros(4, 'i4')", ValueError, "cannot be broadcast"),
        ("xp.add(x, 1, out=xp.broadcast_to(x, (2, 3)))", ValueError, "broadcast|read-only"),
        ("xp.add(x, 1, out=np.zeros(3))", TypeError, "must be a Buffer"),
        ("xp.add(x)", TypeError, "positional arguments"),
        ("xp.add(x, x, axis=0)", TypeError, "'axis'"),
        ("xp.exp('text')", TypeError, "not str"),
        ("x + None", TypeError, "unsupported operand"),
        ("-(x > 0)", TypeError, "logical operators"),
        ("pm.Buffer.zeros(2, 'f4,i4') + 1", TypeError, "structs"),
        ("x + xp.zeros(3, 'i4', device=anew())", pm.BindingError, "device"),
        ("xp.subtract.accumulate(x)", AttributeError, "subtract.accumulate"),
    ],
)
def test_errors(statement, error, words, need):
    need("shaderFloat64")
    with pytest.raises(error, match=words):
        exec(statement, {"x": xp.zeros(3, "i4"), "xp": xp, "np": np, "pm": pm, "anew": anew})


def test_the_methods_of_ufuncs(rng):
    host, at = rng.integers(-9, 9, (3, 8), "i4"), rng.integers(0, 3, 10, "i4")
    x = xp.asarray(host)
    check(xp.maximum.reduce(x), np.maximum.reduce(host))
    check(xp.add.reduce(x, 1, dtype="i4"), np.add.reduce(host, 1, dtype="i4"))
    check(xp.minimum.accumulate(x, 1), np.minimum.accumulate(host, 1))
    xp.add.at(x, (at, 2), 5)
    np.add.at(x, xp.asarray(at), 1)
    np.add.at(host, (at, 2), 5)
    np.add.at(host, at, 1)
    check(x, host)


def test_numpys_ufuncs_stay_on_the_device_if_they_can(rng, device):
    host = rng.random(8, "f4")
    x = xp.asarray(host)
    before = device.stats().bytes_downloaded
    result = np.exp(np.float32(2) * x) + (host - x)
    assert device.stats().bytes_downloaded == before
    check(result, np.exp(2 * host))

    total = host.copy()
    total += x
    assert_array_equal(total, 2 * host, strict=True)
    assert_array_equal(np.frexp(x), np.frexp(host))
    assert np.add.reduce(x) == np.add.reduce(host)
    with pytest.raises(TypeError, match="cannot store"):
        np.spacing(host, out=x)


def test_a_graph_records_in_place_arithmetic(rng):
    host = rng.integers(9, size=8, dtype="i4")
    x = xp.asarray(host)
    with pm.record() as graph:
        x *= xp.arange(8, dtype="i4")
    graph.replay()
    graph.replay()
    check(x, host * np.arange(8, dtype="i4") ** 2)
