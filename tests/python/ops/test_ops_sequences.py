"""ops.reduce, ops.scan and ops.sort against NumPy."""

import gc
import threading

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_array_equal

import pumice as pm
from pumice import ops

TYPES = [np.int32, np.uint32, np.float32]
# Around the sizes of vectors, subgroups and tiles, and primes.
LENGTHS = [1, 2, 3, 5, 31, 257, 2047, 2048, 2049, 6144, 8191, 8192, 32768, 32771, 300_007]
SCAN_METHODS = ["look_back", "no_wait", "passes"]


def random(rng, count, dtype):
    if dtype == np.float32:
        return rng.standard_normal(count, dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, count, dtype, endpoint=True)


def assert_same(actual, expected):
    """Type, shape and bits."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", TYPES)
def test_reductions_match_numpy(rng, dtype):
    for count in LENGTHS:
        x = random(rng, count, dtype)
        assert_same(ops.reduce(x, "min"), x.min())
        assert_same(ops.reduce(x, "max"), x.max())
        total = ops.reduce(x)
        assert type(total) is type(x.sum())
        if dtype == np.float32:
            assert abs(total - x.sum(dtype=np.float64)) <= 1e-6 * np.abs(x).sum()
        else:
            assert total == x.sum()


def test_a_float_sum_does_not_stall(rng):
    x = rng.random(5_000_011, np.float32)
    assert ops.reduce(x) == pytest.approx(x.sum(dtype=np.float64), rel=1e-6)


@pytest.mark.parametrize("special", [[np.nan], [-np.nan], [np.inf], [-np.inf], [np.inf, -np.inf]])
def test_reductions_of_nan_and_infinity(rng, special):
    x = random(rng, 100_003, np.float32)
    x[rng.choice(len(x), len(special), replace=False)] = special
    with np.errstate(invalid="ignore"):
        for op in ["sum", "min", "max"]:
            expected = getattr(x, op)()
            assert ops.reduce(x, op) == pytest.approx(expected, nan_ok=True)


def test_empty_inputs():
    for dtype in TYPES:
        x = np.zeros(0, dtype)
        assert_same(ops.reduce(x), x.sum())
        assert_same(ops.scan(x), x)
        assert_same(ops.sort(x), x)
    keys, values = ops.sort(np.zeros(0, np.int32), np.zeros((0, 3)))
    assert (keys.shape, values.shape, values.dtype) == ((0,), (0, 3), np.float64)
    with pytest.raises(pm.BindingError, match=r"shape \(0, 4\).*no minimum"):
        ops.reduce(np.zeros((0, 4), np.float32), "min")


@pytest.mark.parametrize("method", SCAN_METHODS)
@pytest.mark.parametrize("exclusive", [False, True])
def test_scans_match_numpy(rng, method, exclusive):
    def running(x, dtype):
        sums = np.cumsum(x, dtype=dtype)
        return np.concatenate([np.zeros(1, dtype), sums[:-1]]) if exclusive else sums

    for count in LENGTHS:
        for dtype in [np.int32, np.uint32]:
            x = random(rng, count, dtype)
            assert_same(ops.scan(x, exclusive, method=method), running(x, dtype))
        x = random(rng, count, np.float32)
        sums = ops.scan(x, exclusive, method=method)
        assert sums.dtype == np.float32
        assert np.all(abs(sums - running(x, np.float64)) <= 1e-6 * running(abs(x), np.float64))


@pytest.mark.parametrize("method", SCAN_METHODS)
def test_a_scan_of_many_tiles(rng, method):
    x = random(rng, 5_000_011, np.uint32)
    assert_same(ops.scan(x, method=method), np.cumsum(x, dtype=np.uint32))


@pytest.mark.parametrize("method", SCAN_METHODS)
def test_infinity_and_nan_reach_only_later_sums(rng, method):
    x = rng.integers(-9, 10, 50_021).astype(np.float32)
    x[[10_003, 30_001]] = np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        expected = np.cumsum(x)
    assert_array_equal(ops.scan(x, method=method), expected)
    assert_array_equal(ops.scan(x, True, method=method)[1:], expected[:-1])


@pytest.mark.once
def test_lengths_beyond_one_binding(rng, device):
    limits = device.info.limits
    count = limits.max_storage_binding // 4 + 100_003
    if 4 * count > min(limits.max_buffer_size, 2 << 30):
        pytest.skip(f"{device.name} binds its largest buffer, or too much to check on the host")
    x = np.resize(random(rng, 1_000_003, np.int32), count)
    buffer = pm.Buffer(x)
    assert ops.reduce(buffer).numpy() == x.sum()
    expected = np.cumsum(x, dtype=np.int32)
    for method in ["look_back", "passes"]:
        assert np.array_equal(ops.scan(buffer, method=method).numpy(), expected)
    # A sort of so many keys takes the CPU too long, but as many values can follow a few keys.
    rows = x[: count // 4099 * 4099].reshape(4099, -1)
    keys = rng.permutation(len(rows)).astype(np.int32)
    _, moved = ops.sort(keys, buffer[: rows.size].reshape(rows.shape))
    assert np.array_equal(moved.numpy()[keys], rows)


@pytest.mark.parametrize("dtype", TYPES)
def test_sorts_match_numpy(rng, dtype):
    for count in LENGTHS:
        keys = random(rng, count, dtype)
        assert_same(ops.sort(keys), np.sort(keys))


def test_a_sort_of_many_runs(rng, device):
    count = 3_000_017 if device.info.kind == "cpu" else 120_000_007
    keys = random(rng, count, np.int32)
    assert np.array_equal(ops.sort(keys), np.sort(keys))


@pytest.mark.parametrize("dtype", TYPES)
def test_a_sort_is_stable(rng, dtype):
    if dtype == np.float32:
        choices = np.array(
            [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-42, -1e-42, 2, -2], dtype
        )
    else:
        limits = np.iinfo(dtype)
        choices = np.array([limits.min, limits.max, 0, 1, 256, 65536, 1 << 24], dtype)
    for count in [7, 4099, 70_001]:
        keys = rng.choice(choices, count)
        order = np.argsort(keys, kind="stable").astype(np.uint32)
        sorted_keys, sorted_values = ops.sort(keys, np.arange(count, dtype=np.uint32))
        assert_same(sorted_values, order)
        assert_same(sorted_keys, keys[order])


@pytest.mark.parametrize(
    ("dtype", "item"),
    [("i8", ()), ("u1", ()), ("?", ()), ("f2", (3,)), ("f4", (3,)), ("u1", (2, 2)), ("f4", (0,))],
)
def test_values_of_any_type_follow_their_keys(rng, dtype, item):
    keys = rng.integers(-50, 50, 5003, np.int32)
    values = rng.integers(0, 3, (len(keys), *item)).astype(dtype)
    assert_same(ops.sort(keys, values)[1], values[np.argsort(keys, kind="stable")])


@pytest.mark.parametrize("fields", [[("a", "f8"), ("b", "u1")], [("a", "u1"), ("b", "u2")]])
def test_padded_structs_follow_their_keys(rng, fields):
    keys = rng.integers(-5, 5, 101, np.int32)
    values = np.zeros(len(keys), np.dtype(fields, align=True))
    values["a"], values["b"] = rng.integers(0, 200, (2, len(keys)))
    order = np.argsort(keys, kind="stable")
    assert ops.sort(keys, values)[1].tolist() == values[order].tolist()

    part = pm.Buffer(np.insert(values, 0, values[5])).slice(1, len(keys))
    assert ops.sort(keys, part)[1].numpy().tolist() == values[order].tolist()


def test_sorted_structs_still_bind_to_their_shader(rng):
    shader = pm.Shader("""
        struct Particle { place: vec3f, mass: f32, age: f32 }
        @group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            particles[id.x].age += particles[id.x].mass;
        }""")
    keys = rng.permutation(11).astype(np.int32)
    particles = [{"place": [0, 0, 0], "mass": key, "age": 100} for key in keys.tolist()]
    _, ordered = ops.sort(keys, shader.buffer("particles", particles))
    pm.Kernel(shader).run(len(keys), particles=ordered)
    assert_array_equal(ordered.numpy()["age"], 100 + np.arange(11))
    with pytest.raises(pm.BindingError, match="one of its members"):
        ops.reduce(ordered)


def test_lists_strides_and_byte_orders(rng):
    assert ops.reduce([1, 2, 3]) == 6
    assert ops.scan([0.5, 1.5]).tolist() == [0.5, 2.0]
    x = random(rng, (40, 30), np.int32).astype(">i4").T[::-2]
    assert ops.reduce(x) == x.sum()
    assert_array_equal(ops.scan(x), np.cumsum(x, dtype=np.int32))
    assert_array_equal(ops.sort(x[3]), np.sort(x[3]))


def test_buffers_stay_on_the_device_and_are_left_as_they_were(rng, device):
    x = random(rng, 20_011, np.int32)
    whole = pm.Buffer(x)
    part = whole.slice(3, 19_000)  # Starts where no device can bind.
    before = device.stats().bytes_downloaded
    results = ops.reduce(part), ops.scan(part), ops.sort(part), ops.sort(whole)
    assert device.stats().bytes_downloaded == before
    y = x[3:19_003]
    expected = np.asarray(y.sum()), np.cumsum(y, dtype=np.int32), np.sort(y), np.sort(x)
    for result, wanted in zip(results, expected, strict=True):
        assert_same(result.numpy(), wanted)
    assert_same(whole.numpy(), x)


def test_a_graph_sees_new_inputs(rng):
    source = pm.Buffer.zeros(30_011, np.uint32)
    with pm.record() as graph:
        sums = ops.scan(ops.sort(source), method="look_back")
        largest = ops.reduce(sums, "max")
    for _ in range(3):
        x = random(rng, len(source), np.uint32)
        source.write(x)
        graph.replay()
        expected = np.cumsum(np.sort(x), dtype=np.uint32)
        assert_same(sums.numpy(), expected)
        assert largest.numpy() == expected.max()


def test_threads_share_kernels(rng):
    inputs = [random(rng, 9001 + i, np.int32) for i in range(4)]
    results = [None] * len(inputs)

    def work(i):
        results[i] = [ops.sort(inputs[i]) for _ in range(5)]

    threads = [threading.Thread(target=work, args=(i,)) for i in range(len(inputs))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for x, sorts in zip(inputs, results, strict=True):
        for result in sorts:
            assert_same(result, np.sort(x))


def test_kept_kernels_hold_no_buffer(device):
    def memory():
        gc.collect()
        device.sync()
        device.trim()
        return device.stats().memory

    before = memory()
    ops.reduce(pm.Buffer.zeros(25_000_000, np.int32), "max")
    assert memory() < before + 50_000_000


@pytest.mark.once
@pytest.mark.parametrize(("vector_bits", "lanes"), [(128, 4), (512, 16)])
@pytest.mark.needs("driver variables")
def test_other_subgroup_sizes(python, device, vector_bits, lanes):
    if "llvmpipe" not in device.name:
        pytest.skip("only lavapipe can change its subgroup size")
    python(
        f"""
        import numpy as np, pumice as pm
        assert pm.Device().info.limits.subgroup_size == {lanes}
        x = np.random.default_rng(1).integers(-999, 999, 40_009, np.int32)
        assert pm.ops.reduce(x) == x.sum()
        for method in ["no_wait", "passes"]:
            assert np.array_equal(pm.ops.scan(x, True, method=method), np.cumsum(x) - x)
        _, order = pm.ops.sort(x, np.arange(len(x), dtype=np.int32))
        assert np.array_equal(order, np.argsort(x, kind="stable"))
        """,
        env={"LP_NATIVE_VECTOR_WIDTH": str(vector_bits)},
    )


def test_bad_input_is_named(device):
    x = np.zeros(6, np.int32)
    for function in [ops.reduce, ops.scan, ops.sort]:
        with pytest.raises(pm.BindingError, match=r"float64, shape \(3,\).*int32, uint32, float32"):
            function(np.zeros(3))
        with pytest.raises(pm.BindingError, match="must be an array, a list or a Buffer"):
            function(7)
    with pytest.raises(pm.BindingError, match=r"'mean'.*sum, min, max"):
        ops.reduce(x, "mean")
    with pytest.raises(pm.BindingError, match="Did you mean 'look_back'"):
        ops.scan(x, method="lookback")
    with pytest.raises(pm.BindingError, match=r"\(2, 3\).*one dimension"):
        ops.sort(x.reshape(2, 3))
    with pytest.raises(pm.BindingError, match=r"'keys' \(int32, shape \(6,\).*'values'.*\(5,\)"):
        ops.sort(x, x[:5])
    with pytest.raises(pm.BindingError, match="'values' is on another Device"):
        ops.sort(pm.Buffer(x), pm.Buffer(x, device=anew()))
