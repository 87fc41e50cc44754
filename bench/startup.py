"""From the start of a process to its first result, with a warm cache."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import SHADERS, Row, Target, check, peer, program_path, seconds

import pumice as pm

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


def milliseconds(*command: object) -> float:
    words = list(map(str, command))
    return 1e3 * seconds(lambda: subprocess.run(words, check=True, capture_output=True), 5, 1)


def rows() -> Iterator[Row]:
    start = np.random.default_rng(0).integers(2**32, size=64, dtype=np.uint32)
    with tempfile.TemporaryDirectory() as name:
        spirv, given, result = (Path(name) / file for file in ("step.spv", "in.npy", "out.npy"))
        spirv.write_bytes(pm.Shader.load(SHADERS / "step.comp").spirv())
        np.save(given, start)
        plain = milliseconds(program_path("steps_vulkan"), spirv, pm.Device().name, 0)
        for language, file in LANGUAGES.items():
            files = ["--in", f"state={given}", "--out", f"state={result}"]
            time = milliseconds("pumice", "run", SHADERS / file, "--threads", 64, *files)
            check("pumice", np.load(result), start * np.uint32(3) + np.uint32(1))
            result.unlink()
            figures = {"pumice": time, "plain Vulkan": plain}
            yield Row(
                f"Start to first result, command, {language}",
                "ms",
                figures,
                [Target("plain Vulkan", (plain + 50) / plain)],
            )

    peers = {}
    if peer("wgpu"):
        peers["wgpu-py"] = milliseconds(sys.executable, "-c", WGPU, SHADERS / "step.wgsl")
    for language, file in LANGUAGES.items():
        figures = {"pumice": milliseconds(sys.executable, "-c", PUMICE, SHADERS / file)} | peers
        yield Row(
            f"Start to first result, Python, {language}", "ms", figures, [Target("wgpu-py", 1)]
        )
