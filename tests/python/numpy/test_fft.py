"""pumice.numpy.fft against numpy.fft in double precision."""

import gc
import importlib

import numpy as np
import pytest
from helpers import need_wider_reference

import pumice as pm
import pumice.numpy as xp

REAL_INPUT = ("rfft", "ihfft", "rfft2", "rfftn")


@pytest.fixture(params=["c8", "c16"])
def dtype(request, need):
    if request.param == "c16":
        need("shaderFloat64")
    return np.dtype(request.param)


def noise(rng, shape, dtype="c8", name="fft"):
    """Random input for the function `name`, in the precision of a complex type."""
    z = (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(dtype)
    return z.real.copy() if name in REAL_INPUT else z


def assert_close(got, exact, dtype):
    """Allows a relative root-mean-square error of 3 epsilons."""
    assert (got.shape, got.dtype) == (exact.shape, dtype)
    error = np.linalg.norm((got.numpy() - exact).ravel())
    assert error <= 3 * np.finfo(dtype).eps * np.linalg.norm(exact.ravel())


def check(name, x, on_device=None, **options):
    function = getattr(np.fft, name)
    exact = function(x.astype(np.result_type(x, np.longdouble)), **options)
    got = getattr(xp.fft, name)(pm.Buffer(x) if on_device is None else on_device, **options)
    assert_close(got, exact, function(x, **options).dtype)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_every_small_length(rng, dtype, name):
    need_wider_reference(dtype)
    for n in [*range(1, 70), 127, 134, 243, 512, 1001, 1024, 1031, 3599, 4096, 9998, 15000]:
        check(name, noise(rng, (3, n // 2 + 1 if name == "irfft" else n), dtype, name), n=n)


@pytest.mark.parametrize(
    ("shape", "axis", "precision"),
    [
        ((33, 2048), 1, "c8"),  # One pass over whole rows.
        ((67, 1001), 1, "c8"),  # Odd butterflies, and a last tile that is not full.
        ((8193, 8), 1, "c8"),  # One stage, with no shared memory.
        ((2, 960, 35), 1, "c8"),  # Two passes over columns.
        ((1 << 18,), 0, "c8"),  # Passes that are joined by a two-level table.
        ((61, 17 * 64), 1, "c8"),  # A tuned pass, and then a general one.
        ((64, 1021), 1, "c8"),  # A large prime.
        ((171, 384), 1, "c16"),
    ],
)
def test_large_arrays_in_both_directions(rng, need, shape, axis, precision):
    if precision == "c16":
        need("shaderFloat64")
    x = noise(rng, shape, precision)
    check("fft", x, axis=axis)
    check("ifft", x, axis=axis)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_one_axis_is_cropped_padded_and_normalized(rng, name):
    x = noise(rng, (6, 67, 10), name=name)
    for axis, n, norm in [
        (0, None, "ortho"),
        (1, None, None),
        (-2, 80, "forward"),
        (2, 7, "ortho"),
    ]:
        check(name, x, axis=axis, n=n, norm=norm)
    check(name, x, n=24, norm="forward")


@pytest.mark.parametrize("prefix", ["", "i", "r", "ir"])
def test_several_axes(rng, prefix):
    x = noise(rng, (5, 12, 9), name=prefix + "fftn")
    check(prefix + "fft2", x)
    check(prefix + "fft2", x, s=(4, 14), norm="ortho")
    check(prefix + "fftn", x)
    check(prefix + "fftn", x, s=(-1, 8), axes=(2, 0), norm="forward")
    check(prefix + "fftn", x, axes=(1, 1))


def test_views_and_deferred_results_are_transformed_and_left_alone(rng):
    x = noise(rng, (9, 21))
    buffer = pm.Buffer(x)
    check("fft2", x.T[::-2], buffer.T[::-2])
    check("fft", x[3], buffer[3])
    check("fft", np.broadcast_to(x[0], (4, 21)), xp.broadcast_to(buffer[0], (4, 21)), axis=0)
    check("ifft", x * 2, buffer * 2)
    real = x.real.ravel()
    check("rfft", real[1:21], pm.Buffer(real)[1:21])  # It starts at half a complex number.
    xp.fft.fft(buffer, axis=0, n=1)[...] = 0
    np.testing.assert_array_equal(buffer.numpy(), x)


@pytest.mark.parametrize(
    ("given", "features"),
    [("f4", []), ("f2", ["storageBuffer16BitAccess"]), ("i4", ["shaderFloat64"])],
)
def test_real_input_has_numpys_result_type(rng, need, given, features):
    need(*features)
    x = rng.integers(-50, 50, 12).astype(given)
    check("fft", x)
    check("irfft", x)


def test_empty_arrays(rng):
    check("fft", noise(rng, (0, 4)))
    check("rfft", noise(rng, (0, 4), name="rfft"))
    assert xp.fft.fft(pm.Buffer.zeros((2, 0), "c8"), n=3).numpy().tolist() == [[0] * 3] * 2


def test_a_constant_has_exactly_one_term_and_nan_stays_in_its_row():
    x = np.ones((2, 256), "c8")
    x[1, 7] = np.nan
    clean, spoiled = xp.fft.fft(pm.Buffer(x)).numpy()
    assert clean.tolist() == [256] + [0] * 255
    assert np.isnan(spoiled).all()


def test_out_may_be_the_input_and_host_data_is_uploaded(rng):
    x = noise(rng, (4, 6))
    buffer = pm.Buffer(x)
    xp.fft.fft(buffer, out=buffer)
    assert_close(buffer, np.fft.fft(x.astype("c16")), x.dtype)
    check("fft", x, x)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: xp.fft.fft(x, n=0), ValueError, "at least 1 point"),
        (lambda x: xp.fft.fft(x, n=-1), ValueError, "at least 1 point"),
        (lambda x: xp.fft.irfft(x[:, :1]), ValueError, "at least 1 point"),
        (lambda x: xp.fft.fft(x, axis=2), IndexError, "no axis 2"),
        (lambda x: xp.fft.fft2(x[0]), IndexError, "no axis -2"),
        (lambda x: xp.fft.fftn(x, s=(2,), axes=(0, 1)), ValueError, "2 axes"),
        (lambda x: xp.fft.fft(x, norm="unitary"), ValueError, "'ortho'"),
        (lambda x: xp.fft.rfft(x), TypeError, "must be real"),
        (lambda x: xp.fft.fft(x, n=4, out=x), ValueError, "shape"),
        (lambda x: xp.fft.fft(x, n=1 << 50), pm.LimitError, "limit"),
        (lambda x: xp.fft.fftfreq(4, d=0), ValueError, "spacing"),
        (lambda x: xp.fft.fftfreq(4, dtype="i4"), TypeError, "int32"),
    ],
)
def test_a_wrong_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(pm.Buffer.zeros((2, 3), "c8"))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(dtype, name):
    real = np.finfo(dtype).dtype
    for n in (1, 8, 9):
        got = getattr(xp.fft, name)(n, d=0.3, dtype=None if real == "f8" else real).numpy()
        expected = getattr(np.fft, name)(n, d=0.3).astype(real)
        np.testing.assert_allclose(got, expected, rtol=2 * np.finfo(real).eps, strict=True)


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, -1])
def test_shifts(rng, name, axes):
    x = noise(rng, (4, 5))
    got = getattr(xp.fft, name)(pm.Buffer(x), axes=axes)
    np.testing.assert_array_equal(got.numpy(), getattr(np.fft, name)(x, axes=axes), strict=True)


def test_a_graph_keeps_its_tables_after_the_cache_drops_them(rng):
    signal, spectrum = pm.Buffer.zeros((2, 2 * 211), "f4"), pm.Buffer.zeros((2, 212), "c8")
    with pm.record() as graph:
        spectrum[...] = xp.fft.rfft(signal)
    other = pm.Buffer(noise(rng, 600))
    for _ in range(2):
        x = noise(rng, signal.shape, name="rfft")
        signal.write(x)
        graph.replay()
        assert_close(spectrum, np.fft.rfft(x.astype("f8")), spectrum.dtype)
        for n in range(300, 500):
            xp.fft.fft(other[:n])


def test_tables_belong_to_their_device_and_let_it_close(rng, device):
    x = noise(rng, 67)
    check("fft", x)
    for _ in range(2):
        check("fft", x, pm.Buffer(x, device=pm.Device(str(device.info.index))))
        gc.collect()


def test_the_submodule_can_be_imported():
    assert importlib.import_module("pumice.numpy.fft").fft is xp.fft.fft
