"""From the start of a process to its first result, with a warm cache."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import SHADERS, check, has_peer, program_path, seconds
from results import Row, Target

import pumice as pm

REPEATS = 5
LANGUAGES = {"WGSL": "step.wgsl", "GLSL": "step.comp", "Slang": "step.slang"}

PUMICE = """
import sys, pumice as pm
state = pm.Buffer(list(range(64)))
pm.Kernel(pm.Shader.load(sys.argv[1])).run(64, state=state)
assert state.read() == [3 * i + 1 for i in range(64)]
"""

WGPU = """
import array, sys, wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras
set_instance_extras(backends=["Vulkan"])
device = wgpu.gpu.request_adapter_sync(power_preference="high-performance").request_device_sync()
state = device.create_buffer_with_data(data=array.array("I", range(64)), usage="STORAGE|COPY_SRC")
module = device.create_shader_module(code=open(sys.argv[1]).read())
pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
entries = [{"binding": 0, "resource": {"buffer": state}}]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
encoder = device.create_command_encoder()
compute = encoder.begin_compute_pass()
compute.set_pipeline(pipeline)
compute.set_bind_group(0, group)
compute.dispatch_workgroups(1)
compute.end()
device.queue.submit([encoder.finish()])
assert device.queue.read_buffer(state).cast("I").tolist() == [3 * i + 1 for i in range(64)]
"""


def milliseconds(commands: dict[str, list[object]]) -> dict[str, float]:
    """The median for each. They take turns, since the driver's start-up time drifts."""
    times: dict[str, list[float]] = {who: [] for who in commands}
    for _ in range(1 + REPEATS):
        for who, command in commands.items():
            words = list(map(str, command))
            run = partial(subprocess.run, words, check=True, capture_output=True)
            times[who].append(seconds(run, repeats=1, warm_ups=0))
    return {who: 1e3 * statistics.median(each[1:]) for who, each in times.items()}


def from_command(folder: Path) -> Iterator[Row]:
    start = np.random.default_rng(0).integers(2**32, size=64, dtype=np.uint32)
    np.save(folder / "start.npy", start)
    spirv = folder / "step.spv"
    spirv.write_bytes(pm.Shader.load(SHADERS / "step.comp").spirv())
    commands: dict[str, list[object]] = {
        "plain": [program_path("steps_vulkan"), spirv, pm.Device().name, 0]
    }
    for language, file in LANGUAGES.items():
        files = ["--in", f"state={folder}/start.npy", "--out", f"state={folder}/{language}.npy"]
        commands[language] = ["pumice", "run", SHADERS / file, "--threads", 64, *files]
    times = milliseconds(commands)
    for language in LANGUAGES:
        check("pumice", np.load(folder / f"{language}.npy"), start * np.uint32(3) + np.uint32(1))
        figures = {"pumice": times[language], "plain Vulkan": times["plain"]}
        within_50_ms = Target("plain Vulkan", 1 + 50 / times["plain"])
        work = f"Start to first result, command, {language}"
        yield Row(work, "ms", figures, [within_50_ms], detail=language != "WGSL")


def from_python() -> Iterator[Row]:
    commands: dict[str, list[object]] = {
        language: [sys.executable, "-c", PUMICE, SHADERS / file]
        for language, file in LANGUAGES.items()
    }
    if has_peer("wgpu"):
        commands["wgpu-py"] = [sys.executable, "-c", WGPU, SHADERS / "step.wgsl"]
    times = milliseconds(commands)
    peers = {who: time for who, time in times.items() if who not in LANGUAGES}
    for language in LANGUAGES:
        figures = {"pumice": times[language]} | peers
        work = f"Start to first result, Python, {language}"
        yield Row(work, "ms", figures, [Target("wgpu-py", 1)], detail=language != "WGSL")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from from_command(Path(folder))
    yield from from_python()
