"""Threads, processes, several devices, and things dropped while in use."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import processes
import pytest
import random_programs
from helpers import anew, words

import pumice as pm

SOURCE = """
@group(0) @binding(0) var<uniform> add: u32;
@group(0) @binding(1) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] = data[id.x] * 3u + add; }
"""
SHADER = pm.Shader(SOURCE)

PRELUDE = f"""
import os, sys, threading, numpy as np, pumice as pm
kernel = pm.Kernel(pm.Shader({SOURCE!r}))
data = pm.Buffer(np.arange(2**18, dtype=np.uint32))
kernel.set(add=1, data=data)
"""


def test_a_result_outlives_its_buffer_and_device(rng):
    start = words(rng)
    device = anew()
    buffer = pm.Buffer(start, device=device)
    pm.Kernel(SHADER, device=device).run(256, add=5, data=buffer)
    future, result = buffer.read_async(), buffer.numpy()
    del buffer, device
    gc.collect()
    np.testing.assert_array_equal(future.result(), start * 3 + 5)
    del future
    np.testing.assert_array_equal(result, start * 3 + 5)


def test_a_device_may_be_dropped_with_work_waiting_and_in_flight(rng):
    for _ in range(3):
        device = anew()
        kernel = pm.Kernel(SHADER, device=device)
        for add in range(40):
            kernel.run(256, add=add, data=pm.Buffer(words(rng), device=device))
        assert device.stats().submissions > 0


def test_two_devices_work_at_once_and_do_not_mix(rng):
    start = words(rng)
    devices = [anew(), anew()]
    kernels = [pm.Kernel(SHADER, device=device) for device in devices]
    buffers = [pm.Buffer(start, device=device) for device in devices]
    with pytest.raises(pm.BindingError, match="'data' is a Buffer on another Device"):
        kernels[0].set(data=buffers[1])
    with pytest.raises(pm.BindingError, match="another Device"):
        buffers[0].copy_from(buffers[1])
    for add, (kernel, buffer) in enumerate(zip(kernels, buffers, strict=True)):
        kernel.run(256, add=add, data=buffer)
    pm.sync()
    for add, buffer in enumerate(buffers):
        np.testing.assert_array_equal(buffer.numpy(), start * 3 + add)


def test_threads_share_a_device(device):
    with ThreadPoolExecutor(8) as threads:
        wrong = threads.map(lambda seed: random_programs.Program(seed, device).run(60), range(8))
    assert list(wrong) == [0] * 8


def test_threads_share_a_kernel_through_run(rng):
    kernel = pm.Kernel(SHADER)
    starts = words(rng, (64, 256))
    results = starts.copy()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda row: kernel.run(256, add=row, data=results[row]), range(64)))
    np.testing.assert_array_equal(results, starts * 3 + np.arange(64, dtype=np.uint32)[:, None])


def test_memory_levels_off_over_fresh_buffers_and_uniforms(rng):
    device = anew()
    kernel = pm.Kernel(SHADER, device=device)

    def rounds(count):
        for add in range(count):
            buffer = pm.Buffer(words(rng, int(rng.integers(1, 5000))), device=device)
            kernel.run(len(buffer), add=add, data=buffer)
            if add % 50 == 0:
                device.sync()
        return device.stats().memory

    first = rounds(500)
    assert rounds(2000) < 1.5 * first
    kernel = None
    device.trim()
    assert device.stats().memory == 0


def test_dropped_textures_do_not_pile_up_in_a_batch():
    device = anew()
    for _ in range(7):
        pm.Texture(size=(2048, 2048), device=device)
    assert device.stats().peak_memory < 2 * 4 * 2048**2


@pytest.mark.once
@pytest.mark.parametrize(
    "ending",
    [
        "for _ in range(100): kernel.run(2**18)",
        "def spin():\n while True: kernel.run(64); data[0]\n"
        "threading.Thread(target=spin, daemon=True).start(); data[1]",
        "def spin():\n while True: pm.Buffer([1], device=pm.Device(0)).read()\n"
        "threading.Thread(target=spin, daemon=True).start(); data[1]",
        "pm.record().__enter__(); kernel.run(64)",
    ],
    ids=["work in flight", "a busy thread", "a thread opening devices", "while recording"],
)
def test_exit_is_clean(python, ending):
    for _ in range(2):
        assert python(PRELUDE + ending).stderr == ""


@pytest.mark.once
@pytest.mark.needs("fork")
def test_a_forked_child_is_told_to_spawn_and_the_parent_goes_on(python):
    done = python(
        PRELUDE
        + """
kernel.run(64)
uses = lambda: kernel.run(64), data.numpy, lambda: pm.Buffer([1]), data.device.trim
if (child := os.fork()) == 0:
    for use in (*uses, pm.devices, pm.sync):
        try:
            use()
        except pm.DeviceError as error:
            print("spawn" in str(error))
    del kernel, data, uses
    sys.exit(0)
assert os.waitpid(child, 0)[1] == 0
kernel.run(64)
print(data[5])
"""
    )
    assert done.stdout.split() == ["True"] * 6 + [str((5 * 3 + 1) * 3 + 1)]


@pytest.mark.once
def test_ctrl_c_interrupts_a_wait():
    # One call that would take minutes on any device.
    script = (
        PRELUDE
        + """
try:
    print("running", flush=True)
    kernel.dispatch(16, 2**32 - 1, 1)
    pm.sync()
except KeyboardInterrupt:
    print("interrupted", flush=True)
    os._exit(0)
"""
    )
    with processes.start_interruptible(
        sys.executable, "-c", script, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "running\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.5)
            processes.press_ctrl_c(child)
            assert child.communicate(timeout=30)[0] == "interrupted\n"
        finally:
            child.kill()
