"""Deferred work when things go wrong or on for long: signals, lack of memory, and varied loops."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm
import pumice.numpy as xp
from pumice import ops


def test_an_interrupted_assignment_leaves_its_value_right(python):
    python("""
        import systems, numpy as np, pumice as pm, pumice.numpy as xp
        x = xp.asarray(np.zeros(1 << 23, np.int32))
        x[:] = x + 0
        steps = 0
        try:
            systems.signal_after(0.1)
            while True:  # The device falls behind, so the host waits inside the assignment.
                steps, value = steps + 1, x + 1
                x[:] = value
        except KeyboardInterrupt:
            pass
        assert (value.numpy() == steps).all(), (value[0], steps)
        assert x.min() == x.max() >= steps - 1
    """)


def test_a_signal_handler_can_use_arrays(python):
    python("""
        import systems, numpy as np, pumice as pm, pumice.numpy as xp
        x, y = (xp.asarray(np.zeros(n, np.int32)) for n in (1 << 23, 4))
        y_before, seen = y + 1, []
        def handler(*_):
            y.write(np.full(4, 5, np.int32))
            seen.append(int((y * 2).max()))
        x += 0
        systems.signal_after(0.1, handler)
        steps = 0
        while not seen:
            x += 1
            steps += 1
        assert seen == [10] and (y_before.numpy() == 1).all() and (x.numpy() == steps).all()
    """)


@pytest.mark.parametrize("bystander", ["sync", "write", "upload"])
def test_a_result_that_is_too_large_is_reported_once(bystander, device, rng):
    host = rng.integers(0, 1000, 1 << 19).astype(np.int32)
    x = pm.Buffer(host)
    distances = x[:, None] - x
    corner = distances[:3, :3] * 2
    action = {
        "sync": device.sync,
        "write": lambda: x.__setitem__(0, 0),
        "upload": lambda: x.write(host * 0),
    }[bystander]
    with pytest.raises((pm.LimitError, pm.DeviceError), match="earlier array operation"):
        action()
    action()
    device.sync()
    assert_array_equal(corner.numpy(), (host[:3, None] - host[:3]) * 2)
    with pytest.raises(pm.Error, match="could not be computed"):
        distances[0, 0].item()


@pytest.mark.parametrize("kind", ["in place", "rebound", "list"])
def test_a_loop_does_not_hold_the_arrays_that_it_has_dropped(kind, device, rng):
    own = pm.Device(device.info.index)
    chunk = rng.integers(0, 9, 4 << 20).astype(np.int32)
    total, maxima = xp.zeros(chunk.size, np.int32, device=own), []
    for _ in range(30):
        if kind == "in place":
            total += pm.Buffer(chunk, device=own)
        elif kind == "rebound":
            total = total + pm.Buffer(chunk, device=own)
        else:
            maxima.append(pm.Buffer(chunk, device=own).max())
    assert own.stats().peak_memory < 20 * chunk.nbytes
    assert maxima == [8] * 30 or (total.numpy() == 30 * chunk).all()


def test_a_loop_whose_steps_vary_stops_compiling(python):
    python(
        """
        import os, pathlib, numpy as np, pumice.numpy as xp
        def files():
            return len(list(pathlib.Path(os.environ["PUMICE_CACHE_DIR"]).rglob("*")))
        def run(m):
            rng = np.random.default_rng(3)
            x, counts = m.asarray(np.arange(8, dtype=np.int32)), []
            for turn in range(120):
                for choice in rng.integers(3, size=14).tolist():
                    x = x * 3 if choice == 0 else x + 5 if choice == 1 else x ^ 9
                np.asarray(x)
                counts.append(files())
            assert counts[-1] == counts[40], counts
            return np.asarray(x)
        assert (run(xp) == run(np)).all()
        """,
        env={"PUMICE_CACHE_DIR": "cache"},
    )


def test_a_history_of_sums_needs_few_kernels(python):
    python(
        """
        import os, pathlib, numpy as np, pumice.numpy as xp
        def run(m):
            v, sums = m.asarray(np.arange(8, dtype=np.int32)), []
            for _ in range(300):
                v = v * 3 + 1
                sums.append(v.max())
            return [int(it) for it in sums]
        assert run(xp) == run(np)
        files = list(pathlib.Path(os.environ["PUMICE_CACHE_DIR"]).rglob("*"))
        assert len(files) < 50, len(files)
        """,
        env={"PUMICE_CACHE_DIR": "cache"},
    )


def test_a_tensor_that_is_taken_during_a_recording_changes_no_earlier_result(rng):
    host = rng.random(4, np.float32)
    x = pm.Buffer(host)
    try:
        np.from_dlpack(x, device="cpu", copy=False)
    except BufferError:
        pytest.skip("the host does not reach this device's memory, or staging is forced")
    doubled = x * 2
    with pm.record():
        tensor = np.from_dlpack(x)
    tensor[:] = 0
    assert_array_equal(doubled.numpy(), host * 2)


def test_a_result_of_an_empty_array_does_not_block_the_graph_that_fills_it(rng):
    host = rng.random(4, np.float32)
    source, x = pm.Buffer(host), xp.empty(4, np.float32)
    previous = x.copy()
    with pm.record() as graph:
        x[:] = source
    graph.replay()
    assert previous.numpy().shape == (4,)
    assert_array_equal(x.numpy(), host)


def test_repr_does_not_hide_a_fault(rng):
    x = pm.Buffer(rng.random(4, np.float32))
    x[pm.Buffer(np.array([9], np.int32))] = 1
    with pytest.raises(pm.BoundsError):
        repr(x + 1)


def test_a_write_to_the_copy_of_an_element_is_refused(rng):
    host = rng.integers(1, 99, 4).astype(np.int32)
    x = pm.Buffer(host)
    store = pm.Kernel(
        pm.Shader("""@group(0) @binding(0) var<storage, read_write> x: array<i32>;
        @compute @workgroup_size(1) fn main() { x[0] = 0; }""")
    )
    for write in (
        lambda it: it.__setitem__(..., 0),
        lambda it: it.fill(0),
        lambda it: it.write(0),
        lambda it: it.clear(),
        lambda it: xp.add(it, 1, out=it),
        lambda it: xp.max(x, out=it),
        lambda it: xp.add.at(it, (), 1),
        lambda it: ops.matmul(np.ones(2, np.int8), np.ones(2, np.int8), out=it),
        lambda it: store.run(1, x=it),
    ):
        for element in (x[1], x[x[0] * 0 + 1]):
            with pytest.raises(pm.BindingError, match="copy of one element"):
                write(element)
            assert element == host[1]
    # A result of no dimensions is the only holder of its value, and so is a copy of an element.
    for own in (x.max(), xp.asarray(x[1]), x[1].copy()):
        own[...] = 7
        assert own == 7
    assert_array_equal(x.numpy(), host)
