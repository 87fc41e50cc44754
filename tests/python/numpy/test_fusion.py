"""Deferred work: what becomes one kernel, and that the result is always that of program order."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from array_programs import run_programs
from helpers import dispatches

import pumice as pm
import pumice.numpy as xp

TRIPLE = """@group(0) @binding(0) var<storage, read_write> x: array<i32>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] *= 3; }"""
THROUGH_POINTER = """#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Items { int items[]; };
layout(push_constant) uniform Arguments { Items x; };
void main() { x.items[gl_GlobalInvocationID.x] *= 3; }"""


@pytest.fixture(params=["own", "gpu", "gpu without addresses"])
def any_kernels(request, monkeypatch, device):
    """A device with its own kind of generated kernels, or with those that a GPU gets."""
    if request.param == "own":
        return device
    monkeypatch.setenv("PUMICE_GPU_KERNELS", "1")
    lacking = ["bufferDeviceAddress", "computeFullSubgroups"]
    return pm.Device(device.info.index, disable=lacking if "without" in request.param else [])


def integers(rng, *shape):
    return rng.integers(-1000, 1000, shape).astype(np.int32)


def softmax(m, x):
    e = m.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def stencil(m, x):
    out = m.zeros_like(x[1:-1, 1:-1])
    out[:] = 0.2 * (x[1:-1, 1:-1] + x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:])
    return out


FUSED = {
    "chain": lambda m, x: m.sqrt(abs(x * 2 + 1)) - x,
    "views of a result": lambda m, x: (x * x)[::-2, 1:].T + x[0, 0],
    "reshaped result": lambda m, x: (x + x).reshape(3, -1)[:, ::5] * 3,
    "sum of squares": lambda m, x: ((x - 1) ** 2).sum(),
    "product and bias": lambda m, x: 2 * (x @ x[0]) + x[:, 1],
    "variance": lambda m, x: x.var(axis=0),
    "softmax": softmax,
    "stencil": stencil,
}


@pytest.mark.parametrize("name", FUSED)
def test_an_expression_is_one_kernel(name, any_kernels, rng):
    host = rng.standard_normal((21, 37), np.float32)
    x = pm.Buffer(host, device=any_kernels)
    count, result = dispatches(any_kernels, lambda: FUSED[name](xp, x))
    np.testing.assert_allclose(result.numpy(), FUSED[name](np, host), rtol=2e-5, atol=1e-6)
    assert count == 1


def test_an_update_from_its_own_target_is_one_kernel(device, rng):
    host = integers(rng, 50)
    x = pm.Buffer(host)

    def update(x):
        step = x * x + 1
        x += step
        return step

    count, step = dispatches(device, lambda: update(x))
    assert count == 1
    np.testing.assert_array_equal(step.numpy(), update(host))
    np.testing.assert_array_equal(x.numpy(), host)


def test_slices_that_do_not_overlap_need_no_temporary(device, rng):
    host = integers(rng, 6, 8)
    x = pm.Buffer(host)
    for target, source, kernels in (
        (np.s_[:, ::2], np.s_[:, 1::2], 1),
        (np.s_[:, 0], np.s_[:, 7], 1),
        (np.s_[1:], np.s_[:-1], 2),
    ):
        assert dispatches(device, lambda t=target, s=source: x.__setitem__(t, x[s]))[0] == kernels
        host[target] = host[source].copy()
    np.testing.assert_array_equal(x.numpy(), host)


def test_a_result_that_is_dropped_is_never_computed(device, rng):
    x = pm.Buffer(integers(rng, 9))
    assert dispatches(device, lambda: (x + 1).shape) == (0, (9,))


@pytest.mark.parametrize("shape", [(70_001,), (3, 30_001), (30_001, 3), (130, 77), (5, 40, 7)])
def test_reductions_along_every_axis(shape, any_kernels, rng):
    host = integers(rng, *shape)
    x = pm.Buffer(host, device=any_kernels)
    for axis in range(len(shape)):
        np.testing.assert_array_equal(x.sum(axis, dtype=np.int32).numpy(), host.sum(axis))
        if any_kernels.info.has("shaderInt64"):
            np.testing.assert_array_equal(x.argmax(axis).numpy(), host.argmax(axis))


@pytest.mark.parametrize("mean", [0, 1000])
def test_long_sums_are_as_accurate_as_numpys(mean, any_kernels, rng):
    host = rng.standard_normal((40, 200_000), np.float32) + np.float32(mean)
    exact = host.sum(1, dtype=np.float64)
    sums = pm.Buffer(host, device=any_kernels).sum(1).numpy()
    assert np.linalg.norm(sums - exact) <= 1.5 * np.linalg.norm(host.sum(1) - exact)


def write_by_bound_kernel(x):
    kernel = pm.Kernel(pm.Shader(TRIPLE))
    kernel.set(x=x)
    return lambda: kernel.run(len(x))


def write_by_pointer(x):
    if not x.device.info.has("bufferDeviceAddress"):
        pytest.skip("the device lacks bufferDeviceAddress")
    kernel = pm.Kernel(pm.Shader(THROUGH_POINTER, language="glsl"))
    kernel.set(x=x)
    return lambda: kernel.dispatch(len(x))


def write_by_graph(x):
    with pm.record() as graph:
        x *= 3
    return graph.replay


def write_by_upload(x):
    tripled = x.numpy() * 3
    return lambda: x.write(tripled)


def write_by_tensor(x, early):
    try:
        np.from_dlpack(x, device="cpu", copy=False)
    except BufferError:
        pytest.skip("the host does not reach this device's memory, or staging is forced")
    held = np.from_dlpack(x) if early else None
    return lambda: np.multiply(t := held if early else np.from_dlpack(x), 3, out=t)


@pytest.mark.parametrize(
    "writer",
    [
        write_by_bound_kernel,
        write_by_pointer,
        write_by_graph,
        write_by_upload,
        pytest.param(lambda x: write_by_tensor(x, early=True), id="old tensor"),
        pytest.param(lambda x: write_by_tensor(x, early=False), id="new tensor"),
    ],
)
def test_a_later_write_does_not_change_a_result(writer, rng):
    host = integers(rng, 40)
    x = pm.Buffer(host)
    write = writer(x)
    plus, element, total = x + 1, x[3], x.sum(dtype=np.int32)
    write()
    np.testing.assert_array_equal(x.numpy(), host * 3)
    np.testing.assert_array_equal(plus.numpy(), host + 1)
    assert (element, total) == (host[3], host.sum())


def test_a_graph_computes_what_is_inside_it_and_no_more(rng):
    host = integers(rng, 12)
    x = pm.Buffer(host)
    before = x * 2
    with pm.record() as graph:
        inside = x + before
        x += 1
    graph.replay(3)
    np.testing.assert_array_equal(inside.numpy(), host + 2 + host * 2)
    np.testing.assert_array_equal(before.numpy(), host * 2)


def test_a_running_total_in_a_graph_is_kept_or_refused(rng):
    host = integers(rng, 12)
    x = pm.Buffer(host)
    replaced, kept = x.max(), xp.zeros((), np.int32)
    with pm.record() as graph:
        inside = x[0]
        inside += x[1]
        kept += inside
        with pytest.raises(pm.Error, match="every replay would start from the old one"):
            replaced += inside
    graph.replay(3)
    assert kept == 3 * (host[0] + host[1])


def test_a_result_of_a_cancelled_graph_is_an_error(rng):
    x = pm.Buffer(integers(rng, 4))
    with pytest.raises(KeyError), pm.record():
        lost = x + 1
        raise KeyError
    with pytest.raises(pm.Error, match="graph"):
        lost.numpy()
    pm.sync()


def test_a_long_loop_neither_grows_nor_recompiles(python):
    python(
        """
        import os, pathlib, numpy as np, pumice as pm, pumice.numpy as xp
        def state():
            files = list(pathlib.Path(os.environ["PUMICE_CACHE_DIR"]).rglob("*"))
            return len(files), pm.Device().stats().peak_memory
        def run(m):
            p = v = m.arange(16, dtype=np.int32)
            for step in range(5000):
                v = v * 3 + p + step
                p = p + (v >> 3)
                if step == 500:
                    early = state()
            assert state() == early, (state(), early)
            return p
        assert (run(xp).numpy() == run(np)).all()
        """,
        env={"PUMICE_CACHE_DIR": "cache"},
    )


def test_a_number_that_a_loop_carries_is_not_recomputed(rng):
    host = integers(rng, 60)

    def run(x):
        carried = x[0]
        for i in range(1, len(x)):
            carried = carried * 3 + x[i]
            x[i] = x[i] - carried
        return x

    x = pm.Buffer(host)
    with pm.profile() as profile:
        run(x)
    assert sum(kernel.calls for kernel in profile.kernels) <= len(host)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(x.numpy(), run(host))


def test_pending_work_keeps_no_memory_once_it_is_dropped(device, rng):
    device.sync()
    gc.collect()
    device.trim()
    before = device.stats().memory
    x = pm.Buffer(integers(rng, 1 << 20))
    x += x * 2
    pending = x + 1
    del x, pending
    device.trim()
    assert device.stats().memory - before < 1 << 20


def test_an_index_out_of_range_is_an_error_and_writes_nothing(rng):
    host = integers(rng, 5)
    x, indices = pm.Buffer(host), pm.Buffer(np.array([1, 5, -6], np.int32))
    with pytest.raises(pm.BoundsError, match=r"index (5|-6), but its length is 5"):
        x[indices].numpy()
    x[indices] = 7
    with pytest.raises(IndexError):
        pm.sync()
    host[1] = 7
    np.testing.assert_array_equal(x.numpy(), host)


def test_indices_past_31_bits(any_kernels, need, rng):
    need("shaderInt64")
    host = integers(rng, 8, 3)
    x, rows = (pm.Buffer(array, device=any_kernels) for array in (host, np.array([7, -8, 2])))
    # Only these few of the numbers are ever computed.
    far = xp.arange(2**33, device=any_kernels)[:: -(2**30), None] + x
    expected = np.arange(2**33 - 1, 0, -(2**30))[:, None] + host
    sums, picked = far.sum(axis=1), x[rows] + far[:3]
    np.testing.assert_array_equal(sums.numpy(), expected.sum(axis=1))
    np.testing.assert_array_equal(picked.numpy(), host[[7, -8, 2]] + expected[:3])


def test_an_array_of_more_than_2_to_the_31_elements(device, rng):
    if device.info.kind != "discrete" or device.info.limits.max_buffer_size < 3 << 30:
        pytest.skip("this needs a discrete GPU that can hold 3 GiB in one Buffer")
    row = rng.integers(0, 100, 1 << 20, np.uint8)
    x = xp.empty((3 << 10, len(row)), dtype=np.uint8)
    x[:] = row
    x += 1
    assert x.sum() == len(x) * (row + 1).sum()
    np.testing.assert_array_equal(x[-1].numpy(), row + 1)


def test_threads_share_deferred_results(rng):
    host = integers(rng, 4, 300)
    x = pm.Buffer(host)
    shared = x * 5

    def work(row):
        for _ in range(100):
            x[row] += shared[row].max() + 1
        return x[row].numpy()

    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(work, range(4)))
    np.testing.assert_array_equal(rows, host + 100 * (host.max(1, keepdims=True) * 5 + 1))


@pytest.mark.parametrize("first", [0, 12])
def test_random_programs(first):
    run_programs(range(first, first + 12))
