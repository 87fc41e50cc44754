"""The Gaussian, convolution and median filters, against scipy.ndimage.

Each pair of types and each length of window costs a pipeline, so the random cases vary everything
else freely, and the types have tests of their own. The kernels use no subgroups, so these tests are
not among those of `ops`, which run at every subgroup size.
"""

from functools import partial

import numpy as np
import pytest
from helpers import anew, dispatches, message
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm
from pumice import ops

ndimage = pytest.importorskip("scipy.ndimage")

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
ALIASES = ["grid-mirror", "grid-constant", "grid-wrap"]
# The names that np.pad has for them.
PADDINGS = dict(
    zip(
        MODES + ALIASES,
        ["symmetric", "constant", "edge", "reflect", "wrap", "symmetric", "constant", "wrap"],
        strict=True,
    )
)
FILTERS = ["gaussian_filter", "convolve", "median_filter"]
once = pytest.mark.once


def numbers(rng, shape, dtype="f4"):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        most = min(np.iinfo(dtype).max, 2**40)
        return rng.integers(-most if dtype.kind == "i" else 0, most, shape, dtype, endpoint=True)
    return rng.random(shape) < 0.5 if dtype == "?" else rng.uniform(-1, 1, shape).astype(dtype)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_case(rng, name, lengths=(1, 2, 3, 7, 16, 19, 37)):
    """Returns a shape and the keyword arguments of a filter, which SciPy takes as they are."""
    shape = tuple(pick(rng, lengths) for _ in range(rng.integers(1, 4)))
    if rng.random() < 0.3:
        shape = tuple(np.insert(shape, rng.integers(len(shape) + 1), rng.integers(2, 5)))
    axes = rng.permutation(len(shape))[: min(rng.integers(1, len(shape) + 2), 3)]
    axes = [int(axis - len(shape) * rng.integers(2)) for axis in axes]
    options = {"mode": pick(rng, MODES + ALIASES), "cval": 0.75, "axes": axes}
    if name == "gaussian_filter":
        return shape, options | {
            "sigma": [pick(rng, [0, 0.1, 0.6, 1, 3, 9]) for _ in axes],
            "order": [pick(rng, [0, 0, 1, 2, 3]) for _ in axes],
            "mode": [pick(rng, MODES + ALIASES) for _ in axes],
            "radius": [pick(rng, [None, None, 1, 11]) for _ in axes],
            "truncate": pick(rng, [4, 3.7]),
        }
    # Medians have 2, 9 or 80 elements, the last of which are too many for a network on a CPU.
    count = pick(rng, [2, 9, 80])
    sizes = np.ones(len(axes), int)
    while sizes.prod() < count:
        sizes[rng.integers(len(axes))] += 1
    window = rng.permutation(np.arange(sizes.prod()) < count).reshape(sizes)
    origins = [int(rng.integers(-(size // 2), (size + 1) // 2)) for size in sizes]
    if len(axes) < len(shape):
        origins = [origins[i] for i in np.argsort(np.argsort(np.mod(axes, len(shape))))]
    if name == "convolve":
        return shape, options | {"weights": numbers(rng, sizes, "f8") * window, "origin": origins}
    return shape, options | {"footprint": window, "origin": origins}


def usual_options(name, ndim=2):
    """Returns arguments that need no pipelines but those of the random cases."""
    if name == "gaussian_filter":
        return {"sigma": 1, "radius": 1}
    shape = [(9,), (3, 3), (3, 1, 3)][ndim - 1]
    if name == "convolve":
        return {"weights": np.arange(9).reshape(shape) / 37}
    return {"size": shape}


def reference(name, x, **options):
    """Calls SciPy, on a padded array of at least two axes if the window is a random one.

    SciPy reads stray memory if a window is far longer than the array, and its median of a line
    ignores the holes in a footprint.
    """
    if "origin" not in options:
        return getattr(ndimage, name)(x, **options)
    window = options.get("weights", options.get("footprint"))
    axes = np.mod(options["axes"], x.ndim)
    margins = np.zeros(x.ndim, int)
    margins[np.sort(axes)] = window.shape
    inside = tuple(slice(margin, margin + n) for margin, n in zip(margins, x.shape, strict=True))
    mode = PADDINGS[options["mode"]]
    constant = {"constant_values": options["cval"]} if mode == "constant" else {}
    padded = np.pad(x, np.c_[margins, margins], mode, **constant)
    if x.ndim == 1:
        return getattr(ndimage, name)(padded[None], **options | {"axes": 1})[0][inside]
    return getattr(ndimage, name)(padded, **options)[inside]


def check(name, result, x, **options):
    expected = reference(name, x, **options)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    if name == "median_filter" or expected.dtype.kind != "f":
        assert_array_equal(result, expected, str(options))
    else:
        error = 50 * np.finfo(expected.dtype).eps
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        assert_allclose(result, expected, 0, error * largest, err_msg=str(options))


def random_view(rng, x):
    """Returns a Buffer of the values of `x`, with gaps, reversed axes and axes in any order."""
    order = rng.permutation(x.ndim)
    steps = [pick(rng, [1, 1, 2, -1]) for _ in order]
    base = pm.Buffer(numbers(rng, [x.shape[axis] * 2 + 1 for axis in order], x.dtype))
    view = base[(slice(1, None),) * x.ndim][tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(slice(x.shape[axis]) for axis in order)].transpose(tuple(np.argsort(order)))
    view.write(x)
    return view


@once
@pytest.mark.parametrize("name", FILTERS)
def test_random_cases(rng, name):
    for _ in range(60):
        shape, options = random_case(rng, name)
        x = numbers(rng, shape)
        check(name, getattr(ops, name)(x, **options), x, **options)


@once
@pytest.mark.parametrize("name", FILTERS)
def test_each_mode_at_a_short_edge(rng, name):
    x = numbers(rng, (4, 5))
    for mode in MODES + ALIASES:
        options = usual_options(name) | {"mode": mode, "cval": -3}
        check(name, getattr(ops, name)(x, **options), x, **options)


@pytest.mark.parametrize("name", FILTERS)
def test_views_as_input_and_output(rng, name):
    for dtype in ["f4", "u1"] * 3:
        x = numbers(rng, (5, 18, 7), dtype)
        options = usual_options(name, 3)
        expected = getattr(ops, name)(x, **options)
        source, out = random_view(rng, x), random_view(rng, np.zeros_like(x))
        assert_array_equal(getattr(ops, name)(source, **options).numpy(), expected, strict=True)
        assert getattr(ops, name)(source, out=out, **options) is out
        assert_array_equal(out.numpy(), expected)
        assert_array_equal(source.numpy(), x)
        on_host = np.zeros(x.shape[::-1], np.dtype(dtype).newbyteorder()).T
        assert getattr(ops, name)(source, out=on_host, **options) is on_host
        assert_array_equal(on_host, expected)
        swapped = np.asfortranarray(x, on_host.dtype)
        assert_array_equal(getattr(ops, name)(swapped, out=source, **options).numpy(), expected)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("memory", [None, 4000])
def test_the_result_may_replace_the_input(rng, name, memory):
    x = numbers(rng, (41, 30))
    options = usual_options(name)
    expected = getattr(ops, name)(x[:-1], **options)
    for data in (x.copy(), pm.Buffer(x)):
        for target in (slice(None, -1), slice(1, None)):
            data[...] = x
            getattr(ops, name)(data[:-1], out=data[target], memory=memory, **options)
            assert_array_equal(np.asarray(data[target]), expected)


def test_two_maps_of_one_file(rng, tmp_path):
    x = numbers(rng, (60, 50))
    np.save(tmp_path / "x.npy", x)
    source, out = (np.load(tmp_path / "x.npy", mmap_mode=mode) for mode in ("r", "r+"))
    ops.median_filter(source, 3, out=out, memory=12_000)
    check("median_filter", out, x, size=3)


@once
@pytest.mark.parametrize("name", FILTERS)
def test_blocks_give_the_same_bits(rng, device, name):
    cut = 0
    for _ in range(20):
        shape, options = random_case(rng, name, lengths=(3, 23, 30))
        x = numbers(rng, shape)
        whole, expected = dispatches(device, partial(getattr(ops, name), x, **options))
        options["memory"] = max(3 * x.size, 9000)
        data = pick(rng, [np.asarray, pm.Buffer])(x)
        count, result = dispatches(device, partial(getattr(ops, name), data, **options))
        assert_array_equal(np.asarray(result), expected, str(options))
        cut += count > whole
    assert cut >= 3


@once
def test_an_array_in_blocks_is_never_whole_on_the_device(rng):
    own, x = anew(), numbers(rng, (70, 80, 90))
    result = ops.gaussian_filter(x, 1, radius=1, memory=x.nbytes // 8, device=own)
    check("gaussian_filter", result, x, sigma=1, radius=1)
    assert own.stats().peak_memory < x.nbytes


@once
def test_the_kernels_of_a_gpu_give_the_same_bits(rng, monkeypatch):
    """Along the last axes, a GPU passes the elements through shared memory."""
    shapes = [(3, 700, 1), (90, 40, 3), (2, 333, 15), (1, 4000, 1), (300, 2, 2), (7, 401, 3)]
    for dtype, shape in zip(["f4"] * 5 + ["u1"], shapes, strict=True):
        x = numbers(rng, shape, dtype)
        for mode in MODES:
            options = {
                "sigma": pick(rng, [3, 9]) if dtype == "f4" else 0.3,
                "mode": mode,
                "axes": 1,
            }
            expected = ops.gaussian_filter(x, cval=2, **options)
            with monkeypatch.context() as patch:
                patch.setenv("PUMICE_GPU_KERNELS", "1")
                assert_array_equal(ops.gaussian_filter(x, cval=2, **options), expected)


@once
@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        ("u1", "u1"),
        ("i2", "i2"),
        ("i1", "u2"),
        ("i4", "u4"),
        ("u8", "i8"),
        ("f8", "f8"),
        ("?", "f4"),
    ],
)
def test_sums_of_other_types(rng, need, dtype, result):
    """Integers are truncated after each axis, and wrap around."""
    if result != "f4":
        need("shaderFloat64", "shaderInt64")
    x = numbers(rng, (20, 23), dtype)
    options = {"sigma": 1, "radius": 1, "order": (0, 1), "mode": "constant", "cval": 3.5}
    if dtype != result:
        options["sigma"] = (0, 1)  # A second axis would need the pipeline of another pair.
    if dtype == "u8":
        x >>= 8  # The order of summation would show in the last digit of larger numbers.
    got = ops.gaussian_filter(x, dtype=result, **options)
    check("gaussian_filter", got, x, output=result, **options)


@once
def test_a_convolution_of_integers_rounds_as_scipy_does(rng, need):
    need("shaderFloat64")
    x = numbers(rng, (40, 41), "u1")
    for weights in (np.full((3, 3), 1 / 9), np.full((1, 10), 0.1), [[1, 0, -2], [3, 1, -1]]):
        check("convolve", ops.convolve(x, weights), x, weights=weights)


@once
def test_a_device_of_32_bit_types(rng):
    features = ["shaderFloat64", "shaderInt64", "storageBuffer8BitAccess"]
    plain = anew(disable=[*features, "storageBuffer16BitAccess"])
    x = numbers(rng, (31, 33), "u2")
    result = ops.gaussian_filter(x, (0, 3), device=plain)
    errors = np.abs(result.astype(int) - ndimage.gaussian_filter(x, (0, 3)))
    assert result.dtype == x.dtype
    assert errors.max() <= 1
    assert errors.mean() < 0.05
    flat = np.arange(2**16, dtype="u2")[None]
    for sigma in (2.3, 3, 5.5):
        assert_array_equal(ops.gaussian_filter(flat, (sigma, 0), device=plain), flat)
    check("median_filter", ops.median_filter(x, 3, device=plain), x, size=3)
    wide = numbers(rng, (9, 9), "f8")
    check("median_filter", ops.median_filter(wide, 3, device=plain), wide, size=3)
    assert "shaderFloat64" in message(pm.FeatureError, ops.gaussian_filter, wide, 1, device=plain)


def test_a_flat_region_of_integers_keeps_its_value():
    flat = np.repeat(np.arange(256, dtype="u1"), 4).reshape(256, 2, 2)
    for sigma in np.linspace(0.5, 3, 20):
        assert_array_equal(ops.gaussian_filter(flat, sigma, radius=1, axes=(1, 2)), flat)


@once
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_floats_are_rounded_once(rng, dtype):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    x = numbers(rng, (20, 21)).astype(dtype)
    for name in ("gaussian_filter", "median_filter"):
        options = usual_options(name) | {"mode": "constant", "cval": -0.25}
        if name == "gaussian_filter" and dtype != "float16":
            options["axes"] = 0  # The rounding between axes is the same for both types.
        expected = getattr(ops, name)(x.astype("f4"), **options).astype(dtype)
        assert_array_equal(getattr(ops, name)(x, **options), expected, strict=True)


@once
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f8"])
def test_medians_of_every_type(rng, dtype):
    x = numbers(rng, (13, 14), dtype)
    for size in (3, (9, 10)):
        options = {"size": size, "mode": "constant", "cval": 1.5}
        check("median_filter", ops.median_filter(x, **options), x, **options)


@once
def test_a_median_in_another_type(rng):
    x = numbers(rng, (13, 14), "i1")
    check("median_filter", ops.median_filter(x, 3, dtype="f4"), x, size=3, output="f4")


@once
@pytest.mark.parametrize("name", ["gaussian_filter", "convolve"])
def test_nan_and_infinity_spread_as_in_scipy(rng, name):
    x = numbers(rng, (40, 40))
    x[3, 4], x[20, 20], x[22, 21], x[39, 0] = np.nan, np.inf, -np.inf, np.inf
    # The first weight of the convolution is zero, and the Gaussian's chunk has taps to spare.
    options = {"sigma": 0.8} if name == "gaussian_filter" else usual_options(name)
    for edge in ({}, {"mode": "constant", "cval": np.nan}):
        check(name, getattr(ops, name)(x, **options, **edge), x, **options, **edge)


@once
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("size", [9, 131])
def test_a_median_sorts_nan_last(rng, dtype, size):
    x = numbers(rng, 600, dtype)
    specials = np.array([np.nan, -np.nan, np.inf, -np.inf, 0, np.finfo(dtype).smallest_subnormal])
    chosen = rng.random(600) < np.linspace(0, 1, 600)
    x[chosen] = rng.choice(specials, chosen.sum(), p=[0.3, 0.3, 0.1, 0.1, 0.1, 0.1])
    windows = sliding_window_view(np.pad(x, size // 2, "symmetric"), size)
    assert_array_equal(ops.median_filter(x, size), np.sort(windows)[:, size // 2])


@pytest.mark.parametrize("name", FILTERS)
def test_empty_arrays_and_single_numbers(name):
    for x in (np.zeros((0, 4), "f4"), pm.Buffer.zeros((3, 0), "u1")):
        result = getattr(ops, name)(x, **usual_options(name))
        assert (type(result), result.shape, result.dtype) == (type(x), x.shape, x.dtype)
    result = getattr(ops, name)(np.array(2.5, "f4"), 3)
    assert (result.shape, result) == ((), 7.5 if name == "convolve" else 2.5)


def test_a_sigma_of_zero_copies(rng):
    x = numbers(rng, (4, 5), "i8") << 20 | 1
    assert_array_equal(ops.gaussian_filter(x, 0), x, strict=True)
    assert_array_equal(ops.gaussian_filter(pm.Buffer(x), 0).numpy(), x, strict=True)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(
    ("shape", "dtype", "kind", "axes"),
    [
        ((50,), "f4", {}, [0]),
        ((20, 21, 4), "u1", {}, [0, 1]),
        ((20, 21, 4), "u1", {"format": "bgra8unorm"}, [0, 1]),
        ((3, 9, 10, 2), "f4", {"layers": 3}, [1, 2]),
        ((6, 8, 8, 1), "f4", {"dimension": "cube"}, [1, 2]),
        ((5, 9, 10, 1), "f4", {"dimension": "3d"}, [0, 1, 2]),
    ],
)
def test_textures_are_filtered_as_their_arrays(rng, name, shape, dtype, kind, axes):
    x = numbers(rng, shape, dtype)
    texture, options = pm.Texture(x, **kind), usual_options(name, len(axes))
    expected = getattr(ops, name)(x, axes=axes, **options)
    result = getattr(ops, name)(texture, **options)
    assert (result.format, result.dimension) == (texture.format, texture.dimension)
    assert_array_equal(result.numpy(), expected, strict=True)
    assert getattr(ops, name)(texture, out=texture, **options) is texture
    assert_array_equal(texture.numpy(), expected)


def test_a_region_and_one_axis_of_a_texture(rng):
    x = numbers(rng, (2, 20, 21, 1))
    texture = pm.Texture(x, layers=2)
    result = ops.gaussian_filter(texture, 1, radius=1, axes=-1).numpy()
    check("gaussian_filter", result, x, sigma=1, radius=1, axes=2)
    region = texture.layer(1).region((2, 3), (10, 12))
    ops.median_filter(region, 3, out=region)
    x[1, 3:15, 2:12, 0] = ndimage.median_filter(x[1, 3:15, 2:12, 0], 3)
    assert_array_equal(texture.numpy(), x)


@pytest.mark.parametrize("name", FILTERS)
def test_graphs_and_profiles(rng, name):
    options = usual_options(name)
    buffer, texture = pm.Buffer.zeros((20, 21), "f4"), pm.Texture(numbers(rng, (20, 21), "u1"))
    with pm.record() as graph:
        from_buffer = getattr(ops, name)(buffer * 2, **options)
        in_blocks = getattr(ops, name)(buffer, memory=3000, **options)
        from_texture = getattr(ops, name)(texture, **options)
        assert "graph" in message(pm.Error, getattr(ops, name), np.zeros((3, 3), "f4"), **options)
    for _ in range(2):
        x, pixels = numbers(rng, (20, 21)), numbers(rng, (20, 21), "u1")
        buffer.write(x)
        texture.write(pixels)
        with pm.profile() as profile:
            graph.replay()
        check(name, from_buffer.numpy(), x * 2, **options)
        check(name, in_blocks.numpy(), x, **options)
        assert_array_equal(from_texture.numpy(), getattr(ops, name)(pixels, **options))
    wanted = "median" if name == "median_filter" else "weighted_sums"
    assert any(wanted in kernel.name for kernel in profile.kernels)


@once
def test_long_work_runs_in_pieces(rng, device):
    if device.info.kind != "cpu":
        pytest.skip("a piece on a GPU is gigabytes")
    x = numbers(rng, (150, 160))
    count, result = dispatches(device, lambda: ops.gaussian_filter(x, (0, 800)))
    assert count > 1
    check("gaussian_filter", result, x, sigma=(0, 800))
    count, result = dispatches(device, lambda: ops.median_filter(x, (8, 10)))
    assert count > 2
    check("median_filter", result, x, size=(8, 10))


@once
@pytest.mark.parametrize("name", FILTERS)
def test_dask_arrays_are_filtered_lazily(rng, device, name):
    da = pytest.importorskip("dask.array")
    for _ in range(8):
        shape, options = random_case(rng, name, lengths=(3, 12, 25))
        x = numbers(rng, shape)
        chunked = da.from_array(x, [int(rng.integers(n // 3 + 1, n + 1)) for n in shape])
        count, lazy = dispatches(device, partial(getattr(ops, name), chunked, **options))
        assert count == 0
        expected = getattr(ops, name)(x, **options)
        assert_array_equal(lazy.compute(), expected, str(options), strict=True)
    assert "'out'" in message(TypeError, getattr(ops, name), chunked, out=x, **options)


ONES = np.ones((4, 5), "f4")


@pytest.mark.parametrize(
    ("name", "arguments", "error", "words"),
    [
        ("gaussian_filter", {"sigma": (1, 2, 3)}, ValueError, "'sigma' has 3 values, but 2 axes"),
        ("gaussian_filter", {"sigma": [1]}, ValueError, "'sigma' has 1 values"),
        ("gaussian_filter", {"sigma": -1}, ValueError, "'sigma' is -1"),
        ("gaussian_filter", {"sigma": np.nan}, ValueError, "must be finite"),
        ("gaussian_filter", {"sigma": "3"}, TypeError, "'sigma' takes numbers, not str"),
        ("gaussian_filter", {"sigma": 1e300}, pm.LimitError, "at most 524287"),
        ("gaussian_filter", {"sigma": 1, "order": -1}, ValueError, "'order' is -1"),
        ("gaussian_filter", {"sigma": 1, "radius": 1.5}, TypeError, "'radius' takes integers"),
        ("gaussian_filter", {"sigma": 1, "mode": "refelct"}, pm.BindingError, "mean 'reflect'"),
        ("gaussian_filter", {"sigma": 1, "axes": (0, -2)}, ValueError, "twice"),
        ("gaussian_filter", {"sigma": 1, "axes": 2}, np.exceptions.AxisError, "'axes' has 2"),
        ("gaussian_filter", {"sigma": 1, "dtype": bool}, TypeError, "booleans"),
        ("gaussian_filter", {"sigma": 1, "x": ONES * 1j}, TypeError, "complex64"),
        ("gaussian_filter", {"sigma": 1, "out": ONES.T}, ValueError, "shape of 'x', (4, 5)"),
        ("gaussian_filter", {"sigma": 1, "out": ONES.tolist()}, pm.BindingError, "writable"),
        ("gaussian_filter", {"sigma": 1, "out": ONES, "dtype": "u1"}, pm.BindingError, "Leave one"),
        ("convolve", {"weights": [1, 2]}, ValueError, "'weights' has 1 dimensions"),
        ("convolve", {"weights": [[]]}, ValueError, "empty"),
        ("convolve", {"weights": [[1j]]}, TypeError, "real numbers"),
        ("convolve", {"weights": ONES, "origin": 2}, ValueError, "from -2 to 1"),
        ("convolve", {"weights": ONES, "memory": 50}, pm.LimitError, "'memory' is 50 bytes"),
        ("median_filter", {}, ValueError, "either 'size' or 'footprint'"),
        ("median_filter", {"size": 0}, ValueError, "at least 1"),
        ("median_filter", {"size": 10**6}, pm.LimitError, "at most 65536 elements"),
        ("median_filter", {"footprint": 0 * ONES}, ValueError, "all zeros"),
        ("median_filter", {"size": 2, "x": np.ones((2,) * 4)}, pm.LimitError, "at most 3"),
    ],
)
@once
def test_bad_arguments(name, arguments, error, words):
    assert words in message(error, getattr(ops, name), **({"x": ONES} | arguments))


def test_bad_arguments_with_a_texture():
    texture, other = pm.Texture(ONES), pm.Texture(ONES.astype("u1"))
    for options, words in [
        ({"out": other}, "'out' must be a 5x4 r32float"),
        ({"out": ONES}, "'out' must be a 5x4 r32float"),
        ({"dtype": "u1"}, "Buffer(x)"),
        ({"device": anew()}, "another Device"),
    ]:
        assert words in message(pm.BindingError, ops.gaussian_filter, texture, 1, **options)
