"""Counts of threads and groups, and the device's limits on them and on memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from simple_kernels import in_place, kernel

import pumice as pm

STORE_INDEX = in_place("data[i] = i;", "u32")


@pytest.mark.parametrize("make", [np.asarray, pm.Buffer])
@pytest.mark.parametrize("count", [1, 41, 42, 43])
def test_surplus_threads_write_nowhere(make, count):
    data = make(np.zeros(count, np.uint32))
    kernel(STORE_INDEX).run(count, data=data)
    assert_array_equal(np.asarray(data), np.arange(count))


def test_surplus_threads_leave_the_rest_of_a_buffer_alone():
    whole = pm.Buffer(np.full(64, 999, np.uint32))
    kernel(STORE_INDEX).run(42, data=whole.slice(0, 42))
    assert_array_equal(whole.numpy(), [*range(42)] + [999] * 22)


def test_run_counts_threads_and_dispatch_counts_groups():
    mark = kernel(in_place("data[i] = 1u;", "u32", "4"))
    data = np.zeros(16, np.uint32)
    mark.run(2, data=data)
    assert data.sum() == 2
    mark.dispatch(2)
    assert data.sum() == 8


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (lambda k: k.run((9, 5, 3)), [3, 3, 3]),
        (lambda k: k.run([8, 1]), [2, 1, 1]),
        (lambda k: k.run(np.int16(5)), [2, 1, 1]),
        (lambda k: k.run(np.array([4, 4])), [1, 2, 1]),
        (lambda k: k.dispatch(2, 3, 4), [2, 3, 4]),
        (lambda k: k.dispatch(z=np.uint8(4), x=2), [2, 1, 4]),
        (lambda k: k.dispatch_indirect(pm.Buffer([5, 1, 2])), [5, 1, 2]),
        (lambda k: k.dispatch(3, 0), [0, 0, 0]),
    ],
)
def test_ways_to_give_a_grid(start, expected):
    report = kernel(in_place("if all(id == vec3u()) { data[0] = groups; }", "vec3u", "4, 2"))
    data = np.zeros((1, 3), np.uint32)
    report.set(data=data)
    start(report)
    assert data.tolist() == [expected]


def test_more_than_65535_groups():
    count = 4_194_241
    data = np.zeros(count, np.uint32)
    kernel(in_place("data[i] += i + groups.x;", "u32")).run(count, data=data)
    assert_array_equal(data, np.arange(count) + 65536)


@pytest.mark.parametrize("axis", "yz")
def test_more_groups_than_the_device_takes(device, axis):
    count = min(device.info.limits.max_workgroup_count["xyz".index(axis)], 200_000) + 3
    data = np.zeros(count, np.uint32)
    store = kernel(in_place(f"data[id.{axis}] += group.{axis} + groups.{axis};", "u32", "1"))
    store.set(data=data)
    store.dispatch(1, **{axis: count})
    assert_array_equal(data, np.arange(count) + count)


@pytest.mark.parametrize(
    ("start", "error", "words"),
    [
        (lambda k: k.run(-1), ValueError, "threads cannot be negative, but is -1"),
        (
            lambda k: k.run(64 / 2),
            TypeError,
            "threads must be an integer or a tuple of integers, not float",
        ),
        (lambda k: k.run((1, 2.5)), TypeError, "not float"),
        (lambda k: k.run(()), ValueError, "1 to 3 dimensions"),
        (lambda k: k.run((1, 1, 1, 1)), ValueError, "not 4"),
        (lambda k: k.run(threads=1), TypeError, "by position"),
        (lambda k: k.run(4, 4), TypeError, r"run\(\(x, y\)"),
        (lambda k: k.run(2**64), pm.LimitError, "threads"),
        (lambda k: k.run(2**40), pm.LimitError, "32"),
        (lambda k: k.set(pm.Buffer.zeros(1)), TypeError, "by name"),
        (lambda k: k.dispatch(), TypeError, "counts of workgroups"),
        (lambda k: k.dispatch(1, 1, 1, 1), TypeError, "counts of workgroups"),
        (lambda k: k.dispatch(1, x=1), TypeError, "counts of workgroups"),
        (lambda k: k.dispatch(1, data=[1]), TypeError, "set"),
        (lambda k: k.dispatch((1, 1)), TypeError, "not tuple"),
        (lambda k: k.dispatch(1, -2), ValueError, "is -2"),
    ],
)
def test_bad_counts(start, error, words):
    store = kernel(STORE_INDEX)
    store.set(data=pm.Buffer.zeros(64, "u4"))
    with pytest.raises(error, match=words):
        start(store)


def test_a_workgroup_with_too_many_threads(device):
    limit = device.info.limits.max_workgroup_threads
    with pytest.raises(pm.LimitError, match=f"(?s){2 * limit}.*{limit}"):
        kernel(in_place("data[i] = 1.0;", workgroup=f"{limit // 32}, 2, 32"))


def test_too_much_shared_memory(device):
    def two_arrays(length):
        return kernel(
            f"var<workgroup> p: array<u32, {length}>; var<workgroup> q: array<u32, {length}>;"
            + in_place(
                f"""for (var n = i; n < {length}u; n += 64u) {{ p[n] = n; q[n] = 3u * n; }}
                workgroupBarrier();
                data[i] = p[{length - 1}u - i] + q[i];""",
                "u32",
            )
        )

    length = device.info.limits.max_shared_memory // 8
    data = np.zeros(64, np.uint32)
    two_arrays(length).run(64, data=data)
    assert_array_equal(data, length - 1 + 2 * np.arange(64))
    with pytest.raises(pm.LimitError, match="maxComputeSharedMemorySize"):
        two_arrays(length + 64)


SUM_ROWS = """
@group(0) @binding(0) var<storage, read> table: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= arrayLength(&table) / 1024u { return; }
    var sum = 0.0;
    for (var n = 0u; n < 1024u; n++) { sum += table[id.x * 1024u + n]; }
    sums[id.x] = sum;
}
"""


@pytest.mark.once
@pytest.mark.parametrize(
    ("mebibytes", "measured"),
    [(140, True), (2047, True), (2048, True), (2048, False), (4000, False), (4100, False)],
)
def test_a_large_array_is_summed_or_refused(rng, device, mebibytes, measured):
    rows = mebibytes * 256
    summing = kernel(
        SUM_ROWS if measured else SUM_ROWS.replace("arrayLength(&table) / 1024u", f"{rows}u")
    )
    # Each row starts one element further into a short array, so the host holds little.
    numbers = rng.integers(0, 100, rows + 1023).astype(np.float32)
    table = np.lib.stride_tricks.sliding_window_view(numbers, 1024)
    sums = np.zeros(rows, np.float32)
    if table.nbytes > device.info.limits.max_buffer_size:
        with pytest.raises(pm.LimitError, match=r"'table' is [\d.]+ [MG]iB.*largest Buffer"):
            summing.run(rows, table=table, sums=sums)
    elif table.nbytes > 1 << 30 and device.info.kind == "cpu":
        pytest.skip("summing gigabytes takes too long on a CPU")
    else:
        summing.run(rows, table=table, sums=sums)
        totals = np.r_[0, np.cumsum(numbers, dtype=np.float64)]
        assert_array_equal(sums, totals[1024:] - totals[:-1024])


@pytest.mark.once
def test_a_buffer_too_large_for_a_descriptor_can_be_bound_in_part(device):
    limits = device.info.limits
    count = limits.max_storage_binding // 4 + 64
    if 4 * count > min(limits.max_buffer_size, device.info.memory // 2):
        pytest.skip(f"{device.name} has no room for a buffer larger than it can bind")
    buffer = pm.Buffer.empty(count, np.uint32)
    store = kernel(STORE_INDEX)
    last = (count // 64 - 1) * 64
    store.run(64, data=buffer.slice(last, 64))
    assert_array_equal(buffer[last : last + 64], np.arange(64))


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("recorded", [False, True])
def test_indirect_counts_beyond_the_limit_are_an_error(device, axis, recorded):
    report = kernel(in_place("if all(id == vec3u()) { data[0] = groups; }", "vec3u", "2, 2, 2"))
    data = report.shader.buffer("data", count=1)
    report.set(data=data)
    counts = pm.Buffer.zeros(4, np.uint32).slice(1, 3)
    with pm.record() as graph:
        report.dispatch_indirect(counts)
    start = graph.replay if recorded else lambda: report.dispatch_indirect(counts)

    too_many = min(device.info.limits.max_workgroup_count[axis], 2**31) + 1
    counts.write(np.roll([too_many, 1, 1], axis))
    start()
    with pytest.raises(pm.LimitError, match=f"{too_many} workgroups in {'xyz'[axis]}"):
        data.numpy()
    assert not data.numpy().any()

    counts.write([2, 3, 4])
    start()
    assert data.numpy().tolist() == [[2, 3, 4]]
