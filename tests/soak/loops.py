"""Runs one loop of test_soak.py, and prints what the process holds after each tenth of it."""

import ctypes
import json
import mmap
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import pumice as pm

SOURCE = """
@group(0) @binding(0) var<uniform> add: u32;
@group(0) @binding(1) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&data) { data[id.x] = data[id.x] * %du + add; }
}
"""
SHADER = pm.Shader(SOURCE % 3)
BUSY = """
@group(0) @binding(0) var<uniform> rounds: u32;
@group(0) @binding(1) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main() {
    for (var i = 0u; i < rounds; i++) { data[0] = data[0] * 3u + i; }
}
"""
BATCH, QUEUE = 512, 17  # Commands in a full batch, and batches in a full queue.
rng = np.random.default_rng(0)


def words(count):
    return rng.integers(2**32, size=count, dtype=np.uint32)


def fill_queue():
    """A device keeps what its longest queue needed, and that length follows the machine's speed.
    Measurements compare only if each follows a full queue, which forms here behind one dispatch."""
    busy = pm.Kernel(pm.Shader(BUSY))
    busy.set(data=pm.Buffer(words(1)))

    def run(rounds):
        """Gives the seconds and the submissions that it took."""
        start, before = time.perf_counter(), busy.device.stats().submissions
        for each in rounds:
            busy.run(1, rounds=each)
        pm.sync()
        return time.perf_counter() - start, busy.device.stats().submissions - before

    slow = 2**16
    while min(run([slow])[0] for _ in range(2)) < 0.5:
        slow *= 2
    for _ in range(50):  # Quick work lets batches grow to full size.
        if run(number % 2 for number in range(BATCH))[1] > 1:
            continue
        if run(number % 2 if number else slow for number in range(QUEUE * BATCH))[1] == QUEUE:
            return
    raise AssertionError("The queue did not fill with full batches.")


def dispatches(numbers):
    start = words(64)
    kernel, buffer = pm.Kernel(SHADER), pm.Buffer(start)
    factor, term = 1, 0
    for add in numbers:
        kernel.run(64, add=add, data=buffer)
        factor, term = factor * 3 % 2**32, (term * 3 + add) % 2**32
    assert (buffer.numpy() == start * np.uint32(factor) + np.uint32(term)).all()
    fill_queue()


def buffers(numbers):
    kernel = pm.Kernel(SHADER)
    for add in numbers:
        start = words(rng.integers(1, 2000))
        buffer = pm.Buffer(start)
        kernel.run(len(start), add=add, data=buffer)
        if add % 100 == 0:
            assert (buffer.numpy() == start * 3 + add).all()


def kernels(numbers):
    for factor in numbers:
        start = words(64)
        data = start.copy()
        pm.Kernel(pm.Shader(SOURCE % factor)).run(64, add=1, data=data)
        assert (data == start * factor + 1).all()


def devices(numbers):
    for add in numbers:
        device = pm.Device(pm.Device().info.index)
        start = words(2**16)
        buffer = pm.Buffer(start, device=device)
        pm.Kernel(SHADER, device=device).run(len(start), add=add, data=buffer)
        assert int(pm.ops.reduce(buffer)) == (start * 3 + add).sum(dtype=np.uint64)


def leave(number):
    """Ends with work in flight, in one of four ways."""
    kernel = pm.Kernel(SHADER)
    kernel.set(add=1, data=pm.Buffer(words(2**18)))

    def use_devices():
        while True:
            pm.Buffer([1], device=pm.Device(kernel.device.info.index)).read()

    def dispatch():
        while True:
            kernel.run(64, add=number)

    if work := [None, None, use_devices, dispatch][number % 4]:
        threading.Thread(target=work, daemon=True).start()
    for _ in range(20 + number):
        kernel.run(2**18)
    kernel.device.flush()
    if number % 4 == 1:
        sys.exit(0)


def exhaust(rounds):
    """Asks for all of the device's memory. A CPU's is never touched, and so never taken."""
    start = words(2**16)
    kernel, kept = pm.Kernel(SHADER), pm.Buffer(start)
    kernel.run(len(start), add=0, data=pm.Buffer(start))
    pm.sync()
    info = kernel.device.info
    size = min(2**30, info.limits.max_buffer_size)
    for add in range(rounds):
        hoard = []
        with pytest.raises(pm.DeviceError, match="Cannot allocate .* out of memory"):
            while len(hoard) * size < 1.1 * info.memory:
                hoard.append(pm.Buffer.empty(size, "u1"))
        assert hoard
        hoard.clear()
        kernel.run(len(start), add=add, data=kept)
        start = start * 3 + add
        assert (kept.numpy() == start).all()


class MallocInfo(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_size_t * 10)]


def holdings():
    pm.sync()
    libc = ctypes.CDLL(None)
    libc.mallinfo2.restype = MallocInfo
    libc.malloc_trim(0)
    heap = libc.mallinfo2().fields
    return {
        "heap": heap[4] + heap[7],  # Mapped blocks, and those in use in the arenas.
        "resident": int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE,
        "device": pm.Device().stats().memory,
        "files": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }


def main(name, count):
    if name in ("leave", "exhaust"):
        return globals()[name](count)
    tenths = []
    for first in range(0, count, count // 10):
        globals()[name](range(first, first + count // 10))
        tenths.append(holdings())
    print(json.dumps(tenths))


main(sys.argv[1], int(sys.argv[2]))
