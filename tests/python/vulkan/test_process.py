"""The package in its process: importing, devices, threads, Ctrl-C and exit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_array_equal
from simple_kernels import DOUBLE, SCALE, SLOW, kernel, repeats_of_slow

import pumice as pm


@pytest.mark.once
def test_every_exported_name_is_documented():
    def prose(name):
        """Without the signatures that nanobind puts there."""
        lines = (getattr(pm, name).__doc__ or "").splitlines()
        return "".join(line for line in lines if not line.startswith(f"{name}("))

    assert [name for name in pm.__all__ if not prose(name)] == []


@pytest.mark.once
def test_importing_loads_no_driver(python):
    python("""
        import pumice, systems
        assert not systems.is_loaded("vulkan")
        pumice.devices()
        assert systems.is_loaded("vulkan")
    """)


@pytest.mark.once
def test_devices(device):
    info = pm.devices()[device.info.index]
    assert (info.name, info.uuid) == (device.name, device.info.uuid)
    assert info.kind in repr(info) and info.name in repr(device)
    assert all(info.has(feature) for feature in info.features) and not info.has("warpDrive")
    assert f"max_workgroup_size={info.limits.max_workgroup_size}" in repr(info.limits)


@pytest.mark.once
def test_a_name_or_index_means_the_shared_opening(device):
    assert {pm.Device(), device} == {device}
    assert anew() != device
    data = pm.Buffer([1.0], device=device.info.index)
    kernel(DOUBLE, device=device.name[:5].upper()).run(1, data=data)
    assert (data.device, data.read()) == (device, [2.0])
    assert pm.Buffer([1.0], device=device.info).device == device


def test_threads_share_a_device_and_a_kernel():
    shared = kernel(SCALE)

    def work(seed):
        rng = np.random.default_rng(seed)
        for _ in range(50):
            source = rng.random(rng.integers(1, 500), np.float32)
            result = rng.choice([np.asarray, pm.Buffer])(np.zeros_like(source))
            shared.run(source.size, source=source, result=result, scale=seed)
            assert_array_equal(np.asarray(result), source * seed)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [1, 2, 4, 8]))


@pytest.mark.once
def test_ctrl_c_interrupts_a_wait(python):
    python(f"""
        import systems
        import pumice as pm
        data = pm.Buffer.zeros(64, "u4")
        slow = pm.Kernel(pm.Shader({SLOW!r}))
        slow.run(64, data=data)
        with pm.record() as two_seconds_of_work:
            for _ in range({repeats_of_slow(2)}):
                slow.dispatch(1)
        two_seconds_of_work.replay()
        future = data.read_async()

        systems.signal_after(0.01)
        try:
            pm.sync()
        except KeyboardInterrupt:
            assert not future.done()
        else:
            raise AssertionError("The wait ended first.")
        assert (future.result() == data.numpy()).all()
    """)


@pytest.mark.once
def test_a_kernel_that_is_in_use_neither_blocks_ctrl_c_nor_hangs_a_signal_handler(python):
    python(f"""
        import systems, threading, time
        import numpy as np, pumice as pm, pytest
        slow, data = pm.Kernel(pm.Shader({SLOW!r})), np.zeros(64, "u4")
        slow.run(64, data=pm.Buffer(data))
        with pm.record() as two_seconds_of_work:
            for _ in range({repeats_of_slow(2)}):
                slow.dispatch(1)
        two_seconds_of_work.replay()

        systems.signal_after(0.05, lambda *_: slow.dispatch(1))
        with pytest.raises(pm.Error, match="signal handler cannot use the kernel"):
            slow.run(64, data=data)

        two_seconds_of_work.replay()
        holder = threading.Thread(target=lambda: slow.run(64, data=data))
        holder.start()
        time.sleep(0.2)
        systems.signal_after(0.05)
        with pytest.raises(KeyboardInterrupt):
            slow.bindings()
        assert not data.any()
        holder.join()
        assert data.all()
    """)


@pytest.mark.once
@pytest.mark.needs("resource limits")
def test_memory_that_the_system_refuses_is_an_error(python, device):
    if device.info.kind != "cpu":
        pytest.skip("Only a CPU device takes its memory from the process")
    python("""
        import resource
        import pumice as pm, pytest
        assert pm.Buffer([1]).read() == [1]
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (256 << 20), resource.RLIM_INFINITY))
        with pytest.raises(pm.DeviceError, match="memory"):
            pm.Buffer(size=512 << 20).read()
        assert pm.Buffer([2]).read() == [2]
    """)


@pytest.mark.once
@pytest.mark.parametrize(
    "work",
    [
        "double.run(64, data=buffer)",
        "double.run(64, data=np.ones(64))",
        "pm.Buffer(np.ones(100_000)).numpy()",
        "pm.Kernel(pm.Shader(source + f'// {time.time()}'))",
    ],
)
def test_exit_is_clean_with_daemon_threads_at_work(python, work):
    done = python(f"""
        import threading, time
        import numpy as np
        import pumice as pm
        source = {DOUBLE!r}
        double, buffer = pm.Kernel(pm.Shader(source)), pm.Buffer.zeros(64)
        started = threading.Semaphore(0)

        def loop():
            while True:
                {work}
                started.release()

        for _ in range(3):
            threading.Thread(target=loop, daemon=True).start()
        for _ in range(6):
            started.acquire()
    """)
    assert done.stderr == ""
