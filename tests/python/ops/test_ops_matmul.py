"""ops.matmul against NumPy in float64, by every method that the device has."""

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm
from pumice import ops

FAMILIES = ["packed", "workgroup", "subgroup", "tiled"]


def random(rng, shape, dtype):
    if dtype == "int8":
        return rng.integers(-128, 128, shape, np.int8)
    return rng.standard_normal(shape, np.float32).astype(dtype)


def assert_product(result, a, b):
    exact = a.astype(np.float64) @ b.astype(np.float64)
    assert result.shape == exact.shape
    if a.dtype == np.int8:
        assert result.dtype == np.int32
        assert_array_equal(result, exact)
    else:
        assert result.dtype == np.float32
        bound = 2e-6 * (abs(a.astype(np.float64)) @ abs(b.astype(np.float64)))
        assert np.all(abs(result - exact) <= bound)


def transposed_in_memory(x):
    return np.ascontiguousarray(x.swapaxes(-1, -2)).swapaxes(-1, -2)


def methods_of(family, dtype):
    methods = [name for name in ops.matmul_methods(dtype) if name.startswith(family)]
    if not methods:
        pytest.skip(f"{pm.Device().name} has no {family} kernel for {dtype}")
    return methods


@pytest.fixture(params=FAMILIES)
def method(request):
    """The smallest tile of each family, for float16."""
    return methods_of(request.param, "float16")[-1]


@pytest.mark.parametrize(
    ("family", "dtype"), [*((family, "float16") for family in FAMILIES[:3]), ("tiled", "float32")]
)
def test_every_tile(rng, family, dtype):
    for method in methods_of(family, dtype):
        for rows, depth, columns in [(296, 616, 264), (8, 8, 8), (256, 192, 512)]:
            a, b = random(rng, (rows, depth), dtype), random(rng, (depth, columns), dtype)
            assert_product(ops.matmul(a, b, method=method), a, b)


@pytest.mark.parametrize("dtype", ["float16", "int8"])
@pytest.mark.parametrize("family", FAMILIES)
def test_primes_and_ones(rng, family, dtype):
    method = methods_of(family, dtype)[-1]
    for rows, depth, columns in [(2, 1, 3), (67, 131, 53), (131, 7, 257), (3, 1031, 5)]:
        a, b = random(rng, (2, rows, depth), dtype), random(rng, (2, depth, columns), dtype)
        assert_product(ops.matmul(a, b, method=method), a, b)


@pytest.mark.parametrize(("dtype", "unit"), [("float16", 1), ("float16", 8), ("int8", 16)])
@pytest.mark.parametrize("family", FAMILIES)
def test_transposed_views(rng, family, dtype, unit):
    rows, depth, columns = (length // unit * unit for length in (149, 181, 83))
    a = transposed_in_memory(random(rng, (2, rows, depth), dtype))
    b = transposed_in_memory(random(rng, (2, depth, columns), dtype))
    assert_product(ops.matmul(a, b, method=methods_of(family, dtype)[-1]), a, b)


@pytest.mark.parametrize("family", FAMILIES)
def test_bfloat16(rng, family):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    method = methods_of(family, bfloat16)[-1]
    for rows, depth, columns in [(136, 200, 72), (13, 29, 7)]:
        a, b = random(rng, (rows, depth), bfloat16), random(rng, (depth, columns), bfloat16)
        sums = ops.matmul(a, b, method=method)
        assert_product(sums, a, b)
        assert_array_equal(ops.matmul(a, b, method=method, dtype=bfloat16), sums.astype(bfloat16))


def test_nan_and_infinity_stay_in_their_row_and_column(rng, method):
    for depth in [37, 40]:
        a, b = random(rng, (70, depth), "float16"), random(rng, (depth, 72), "float16")
        a[1, 0], a[69, -1], b[0, 0], b[-1, 71] = np.inf, np.nan, -np.inf, np.inf
        with np.errstate(invalid="ignore"):
            expected = np.einsum("ik,kj", a.astype(float), b.astype(float))
        assert_allclose(ops.matmul(a, b, method=method), expected, atol=1e-4)


@pytest.mark.parametrize(("depth", "columns"), [(72, 136), (37, 21)])
def test_an_epilogue_sees_its_place_and_its_arrays(rng, method, depth, columns):
    a, b = random(rng, (3, 75, depth), "float16"), random(rng, (depth, columns), "float16")
    bias = rng.standard_normal(columns)
    extra = random(rng, (3, 75, columns), "float16")
    result = ops.matmul(
        a,
        b,
        epilogue="max(value * a + bias[column], 0) + extra[batch][row][column] * (row - 0.5)",
        bind={"a": 0.5, "bias": bias, "extra": pm.Buffer(extra)},
        dtype="float16" if columns % 8 == 0 else None,
        method=method,
    )
    sums = a.astype(float) @ b.astype(float)
    expected = np.maximum(sums * 0.5 + bias, 0) + extra * (np.arange(75)[:, None] - 0.5)
    assert_allclose(result, expected, rtol=1e-3 if result.dtype == np.float16 else 1e-6, atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_int8_can_be_scaled_to_floats(rng, family):
    a, b = random(rng, (80, 96), "int8"), random(rng, (96, 64), "int8")
    scales = rng.random(80, np.float32)
    out = np.full((80, 64), np.nan, np.float32)
    method = methods_of(family, "int8")[-1]
    ops.matmul(a, b, out, "value * scales[row]", bind={"scales": scales}, method=method)
    assert_allclose(out, (a.astype(int) @ b) * scales[:, None], rtol=1e-6)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((7,), (7,)),
        ((7,), (7, 5)),
        ((5, 7), (7,)),
        ((7,), (3, 7, 5)),
        ((1, 1), (1, 1)),
        ((2, 3, 5, 7), (7, 3)),
        ((2, 1, 5, 7), (3, 7, 3)),
        ((2, 1, 3, 1, 2, 5, 7), (4, 3, 1, 1, 7, 3)),
        ((2, 1, 2, 1, 2, 3, 7), (2, 1, 2, 1, 7, 3)),
        ((0, 7), (7, 5)),
        ((5, 7), (0, 7, 3)),
        ((5, 0), (0, 3)),
        ((70_001, 2, 3), (3, 2)),
        ((1_000_003,), (1_000_003,)),
    ],
)
def test_shapes_follow_numpy(rng, left, right):
    a, b = random(rng, left, "float32"), random(rng, right, "float32")
    assert_product(ops.matmul(a, b), a, b)


@pytest.mark.parametrize(
    ("dtype", "rows", "depth", "columns", "by_columns"),
    [
        ("float16", 1, 1032, 264, ""),
        ("float16", 3, 1031, 263, ""),
        ("float16", 264, 1032, 1, ""),
        ("float16", 131, 1031, 2, "a"),
        ("float16", 2, 40_001, 3, "ab"),
        ("float16", 13, 11, 15, "b"),
        ("float32", 8, 516, 132, "ab"),
        ("float32", 4, 3, 1001, "a"),
        ("float32", 1001, 1, 7, ""),
        ("float32", 5, 5000, 12, ""),
        ("int8", 1, 2003, 77, ""),
        ("int8", 160, 2000, 2, ""),
    ],
)
def test_thin_and_small_shapes(rng, dtype, rows, depth, columns, by_columns):
    a, b = random(rng, (3, rows, depth), dtype), random(rng, (3, depth, columns), dtype)
    a = transposed_in_memory(a) if "a" in by_columns else a
    b = transposed_in_memory(b) if "b" in by_columns else b
    with pm.profile() as profile:
        result = ops.matmul(a, b)
    assert_product(result, a, b)
    assert "matmul_direct" in {kernel.name for kernel in profile.kernels}


def test_an_odd_size_is_neither_copied_nor_overrun(rng, device):
    """The operands and the result end in the middle of a word, next to a NaN."""
    a, b = random(rng, (33, 35), "float16"), random(rng, (35, 37), "float16")
    parts = []
    for values in (a, b, np.zeros((33, 37))):
        whole = pm.Buffer(np.append(values, np.nan).astype("float16"))
        parts.append(whole[:-1].reshape(values.shape))
    before = device.stats().dispatches
    ops.matmul(*parts)
    assert device.stats().dispatches - before == 1
    assert_allclose(parts[2].numpy(), a.astype(float) @ b, rtol=1e-3, atol=1e-4)
    assert np.isnan(whole.numpy()[-1])


def test_batches_broadcast(rng, method):
    a, b = random(rng, (2, 1, 3, 72, 40), "float16"), random(rng, (4, 3, 40, 64), "float16")
    assert_product(ops.matmul(a, b, method=method), a, b)


def test_a_long_depth_loses_nothing(rng, method):
    a, b = random(rng, (4, 8, 70_000), "float16"), random(rng, (70_000, 8), "float16")
    assert_product(ops.matmul(a, b, method=method), a, b)


def test_an_epilogue_follows_a_split_or_empty_depth(rng):
    for depth in [0, 5000]:
        a, b = random(rng, (3, depth), "float32"), random(rng, (depth, 5), "float32")
        result = ops.matmul(a, b, epilogue="abs(value) + row * columns + column // the index")
        assert_allclose(result, abs(a.astype(float) @ b) + np.arange(15).reshape(3, 5), atol=1e-3)


def test_buffers_with_flags_stay_on_the_device(rng, device):
    a, b = random(rng, (13, 7), "float32"), random(rng, (5, 13), "float32")
    before = device.stats().bytes_downloaded
    result = ops.matmul(pm.Buffer(a), b, transpose_a=True, transpose_b=True)
    assert device.stats().bytes_downloaded == before
    assert_product(result.numpy(), a.T, b.T)


def test_out_may_be_strided_a_part_or_an_input(rng):
    a, b = random(rng, (37, 37), "float32"), random(rng, (37, 37), "float32")
    strided = np.zeros((37, 74), np.float32)[:, ::2]
    assert ops.matmul(a, b, out=strided) is strided
    assert_product(strided, a, b)

    stack = pm.Buffer(np.stack([a, b, a]))
    ops.matmul(stack.at(0), stack.at(1), out=stack.at(1))
    assert_array_equal(stack.numpy(), [a, strided, a])

    total = pm.Buffer(b)
    assert ops.matmul(a, b, total, "value + c[column][row]", bind={"c": total}) is total
    assert_array_equal(total.numpy(), strided + b.T)


def test_a_graph_sees_new_inputs(rng):
    a, b = pm.Buffer.zeros((24, 40), "float16"), random(rng, (40, 16), "float16")
    with pm.record() as graph:
        result = ops.matmul(a, pm.Buffer(b), epilogue="value * scale", bind={"scale": 2})
    for _ in range(2):
        x = random(rng, a.shape, "float16")
        a.write(x)
        graph.replay()
        assert_product(result.numpy() / 2, x, b)


def test_a_device_without_cooperative_matrices(rng, device):
    plain = anew(disable=["VK_KHR_cooperative_matrix"])
    assert {name.split()[0] for name in ops.matmul_methods("float16", plain)} == {"tiled", "direct"}
    a, b = random(rng, (9, 11), "float16"), random(rng, (11, 13), "float16")
    assert_product(ops.matmul(a, b, device=plain), a, b)


@pytest.mark.once
def test_a_large_product_is_measured_once_for_all_processes(python, tmp_path):
    code = """
        import numpy as np, pumice as pm
        a, b = np.random.default_rng(1).integers(-9, 9, (2, 1024, 1024)).astype(np.float32)
        with pm.record():
            pm.ops.matmul(pm.Buffer(a), pm.Buffer(b))  # Nothing can be measured here.
        for _ in range(2):
            before = pm.Device().stats().dispatches
            assert np.array_equal(pm.ops.matmul(a, b), a @ b)
            print(pm.Device().stats().dispatches - before)
        """
    env = {"PUMICE_CACHE_DIR": str(tmp_path / "cache")}
    measuring, remembering = map(int, python(code, env=env).stdout.split())
    assert measuring > 2 + remembering
    assert python(code, env=env).stdout.split() == [str(remembering)] * 2


@pytest.mark.parametrize(
    ("epilogue", "place", "cause"),
    [
        ("value + bais[column]", "1:9", "bais"),
        ("value +\n  b[column]", "2:3", "'b'"),
        ("max(value, 0.0", "1:15", "syntax"),
        ("value +", "1:8", "syntax"),
        ("vec2(value)", "1:12", "convert"),
    ],
)
def test_an_error_points_into_the_epilogue(epilogue, place, cause):
    a = np.ones((2, 2), np.float32)
    with pytest.raises(pm.CompileError) as caught:
        ops.matmul(a, a, epilogue=epilogue, bind={"bias": [1.0, 2.0]})
    first, line, caret, *_, last = str(caught.value).splitlines()
    assert first.startswith(f"epilogue:{place}: error:")
    assert cause in first
    assert line.strip() == epilogue.splitlines()[-1].strip()
    assert caret.strip() == "^"
    assert "value, row, column, batch, rows, columns, bias" in last


@pytest.mark.parametrize(
    ("epilogue", "shape", "cause"),
    [
        ("value + x[column]", (3,), "axis 0 by 'column', which needs a length of 4"),
        ("value + x[0] + x [ row ]", (0,), "axis 0 by 'row', which needs a length of 3"),
        ("x[int(x[0][0])][column] > 0 ? value : 0", (3, 1), "axis 1 by 'column'"),
        ("x[batch][row][column]", (1, 3, 4), "axis 0 by 'batch', which needs a length of 2"),
    ],
)
def test_an_array_too_short_for_its_index_is_refused(epilogue, shape, cause):
    a, b = np.ones((2, 3, 5), np.float32), np.ones((5, 4), np.float32)
    with pytest.raises(pm.BindingError, match=f"'x' has shape .*{cause}"):
        ops.matmul(a, b, epilogue=epilogue, bind={"x": np.ones(shape)})


def test_a_short_array_may_be_guarded():
    a = np.eye(3, dtype=np.float32)
    bind = {"x": [5.0], "xx": [1.0, 2.0, 3.0]}
    result = ops.matmul(a, a, epilogue="xx[column] + (column < 1 ? x[column] : value)", bind=bind)
    assert result.tolist() == [[6, 2, 3], [6, 3, 3], [6, 2, 4]]


def test_bad_input_is_named():
    a, b = np.ones((2, 3), np.float32), np.ones((3, 4), np.float32)

    def refused(pattern, *arguments, error=pm.BindingError, **options):
        with pytest.raises(error, match=pattern):
            ops.matmul(*arguments, **options)

    refused(r"'a' \(float32, shape \(2, 3\)\) by 'b' \(float32, shape \(2, 3\)\): 3 col", a, a)
    refused(r"'a' \(float32.*'b' \(float16.*types differ", a, b.astype(np.float16))
    refused("float64.*float32, float16, bfloat16, int8", a.astype(float), b.astype(float))
    refused(r"\(2, 2, 3\).*\(3, 3, 4\).*broadcast", np.stack([a] * 2), np.stack([b] * 3))
    refused("at least one dimension", np.ones((), np.float32), b)
    refused(r"'out'.*\(2, 3\).*\(2, 4\)", a, b, out=a)
    refused("writable", a, b, out=np.broadcast_to(np.float32(0), (2, 4)))
    refused("float32 cannot be stored as int32", a, b, dtype="int32")
    refused("'dtype' must be a type of number", a, b, dtype=("f4", 3))
    refused("'dtype' is float16", a, b, out=a @ b, dtype="float16")
    refused(r"'fast'.*tiled", a, b, method="fast")
    refused("'s' expects int32", a, b, epilogue="value * s", bind={"s": 2**40})
    refused(
        r"'r' has shape \(2, 4\).*brackets",
        a,
        b,
        epilogue="r[row, column]",
        bind={"r": a @ b},
        error=pm.CompileError,
    )
    refused("no epilogue", a, b, bind={"bias": 1})
    refused("'row' of its own", a, b, epilogue="value", bind={"row": 1})
    refused("'x y' cannot be a name", a, b, epilogue="value", bind={"x y": 1})
    tall = np.ones((3_000_000, 1), np.float32)
    refused("Cannot make a buffer of", tall, tall.T, error=pm.LimitError)
