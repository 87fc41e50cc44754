"""Laying host arrays out with a shader's padding, beside NumPy and a plain copy.

pumice's figure is the whole of `Buffer.write`, which ends on the device. Since NumPy uses one core,
the targets are for a process that has only one, and are in CPU time.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import SHADERS, Array, check, on_cpu, seconds
from results import Row, Target

import pumice as pm

MILLION = 10**6
BODY = np.dtype(
    [
        ("id", "u4"),
        ("position", "f4", 3),
        ("alive", "?"),
        ("uv", "f4", 2),
        ("velocity", "f4", 3),
        ("mass", "f4"),
    ]
)

type Work = Callable[[], object]
type Figures = dict[str, float]


def writer(buffer: pm.Buffer, data: Array) -> Work:
    def write() -> None:
        buffer.write(data)
        pm.sync()

    return write


def cpu_milliseconds(contenders: dict[str, Work]) -> Figures:
    """The best time of each. They take turns, so that a busy spell falls on all alike."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(11):
        for who, work in contenders.items():
            start = time.process_time()
            work()
            best[who] = min(best[who], (time.process_time() - start) * 1e3)
    return best


def padded_vectors(data: Array, width: int) -> tuple[Array, list[Work]]:
    """Each `width` floats in 16 bytes: an array for that, and NumPy's ways to fill it."""
    rows = data.reshape(-1, width)
    padded = np.zeros((len(rows), 4), np.float32)
    whole_rows = f"V{4 * width}"

    def by_column() -> None:
        for column in range(width):
            padded[:, column] = rows[:, column]

    return padded, [
        partial(np.copyto, padded[:, :width], rows),
        partial(np.copyto, padded[:, :width].view(whole_rows), rows.view(whole_rows)),
        by_column,
    ]


def padded_structs(data: Array, layout: pm.Layout) -> tuple[Array, list[Work]]:
    names = layout[0].members
    dtype = {
        "names": names,
        "formats": ["u4" if name == "alive" else BODY[name] for name in names],
        "offsets": [layout[0][name].offset for name in names],
        "itemsize": layout.stride,
    }
    padded: Array = np.zeros(len(data), np.dtype(dtype))  # type: ignore[call-overload]

    def by_field() -> None:
        for name in names:
            padded[name] = data[name]

    return padded, [partial(np.copyto, padded, data), by_field]


def cases(shader: pm.Shader) -> Iterator[tuple[str, pm.Buffer, Array, Array, list[Work]]]:
    """A label, a Buffer, its data, and NumPy's padded array with the ways to fill it."""
    rng = np.random.default_rng(0)
    image = rng.random((720, 1280, 3), np.float32)
    yield "720x1280x3 floats, std140", shader.buffer("image"), image, *padded_vectors(image, 1)

    points = rng.random((MILLION, 3), np.float32)
    yield (
        "a million vec3",
        shader.buffer("points", count=MILLION),
        points,
        *padded_vectors(points, 3),
    )

    bodies = np.zeros(MILLION, BODY)
    for name in BODY.names or ():
        bodies[name] = rng.integers(2 if name == "alive" else MILLION, size=bodies[name].shape)
    buffer = shader.buffer("bodies", count=MILLION)
    yield (
        "a million mixed structs",
        buffer,
        bodies,
        *padded_structs(bodies, shader.layout("bodies")),
    )


def growth(shader: pm.Shader) -> Figures:
    """Times for some vec3 and ten times as many, and the memory that the larger write adds."""
    count = (2 if on_cpu() else 8) * MILLION
    points = np.random.default_rng(0).random((10 * count, 3), np.float32)
    large, small = (shader.buffer("points", count=n) for n in (10 * count, count))
    pm.sync()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    times = cpu_milliseconds(
        {"large": writer(large, points), "small": writer(small, points[:count])}
    )
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    check("pumice", large[-count:], points[-count:])
    return times | {"added": added / 2**10, "size": large.nbytes / 2**20}


def on_one_core() -> dict[str, Figures]:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    shader = pm.Shader.load(SHADERS / "padded.comp")
    results = {"growth": growth(shader)}  # First, while the peak of memory is its own.
    for label, buffer, data, padded, ways in cases(shader):
        plain = np.ones(buffer.nbytes, np.uint8)
        contenders: dict[str, Work] = {
            "pumice": writer(buffer, data),
            "copy": partial(np.copyto, plain.copy(), plain),
        }
        times = cpu_milliseconds(contenders | {str(i): way for i, way in enumerate(ways)})
        times["NumPy"] = min(times.pop(str(i)) for i in range(len(ways)))
        check("pumice", buffer.as_bytes().numpy(), padded.reshape(-1).view(np.uint8))
        results[label] = times
    return results


def rows() -> Iterator[Row]:
    child = subprocess.run([sys.executable, __file__], check=True, stdout=subprocess.PIPE)
    results = json.loads(child.stdout)
    for label, buffer, data, _, _ in cases(pm.Shader.load(SHADERS / "padded.comp")):
        figures = results[label] | {"pumice, all cores": seconds(writer(buffer, data)) * 1e3}
        yield Row(f"Pack {label}", "ms", figures, [Target("NumPy", 1), Target("copy", 2)])
    grown = results["growth"]
    times = {"pumice": grown["large"], "pumice, a tenth": grown["small"]}
    yield Row(f"Pack {grown['size']:.0f} MiB of vec3", "ms", times, [Target("pumice, a tenth", 12)])
    memory = {"pumice": grown["added"], "copy": grown["size"]}
    yield Row("Host memory added by that", "MiB", memory, [Target("copy", 0.25)])


if __name__ == "__main__":
    print(json.dumps(on_one_core()))
