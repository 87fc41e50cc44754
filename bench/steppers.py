"""The step of shaders/step.wgsl, as each Python library runs it at its fastest."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from harness import SHADERS, Array, peer

import pumice as pm


class Stepper(Protocol):
    def chain(self, count: int) -> None:
        """Queues this many dependent steps."""

    def read(self) -> Array:
        """Waits, and gives the state."""


class Pumice:
    def __init__(self, start: Array) -> None:
        self.state = pm.Buffer(start)
        self.kernel = pm.Kernel(pm.Shader.load(SHADERS / "step.wgsl"))
        self.kernel.set(state=self.state)

    def chain(self, count: int) -> None:
        kernel = self.kernel
        for _ in range(count):
            kernel.dispatch(1)

    def read(self) -> Array:
        return self.state.numpy()


class PumiceRebinding(Pumice):
    """Names its argument at each call, as CuPy must."""

    def chain(self, count: int) -> None:
        kernel, state = self.kernel, self.state
        for _ in range(count):
            kernel.run(64, state=state)


class CuPy:
    def __init__(self, cupy: Any, start: Array) -> None:
        self.state = cupy.asarray(start)
        self.kernel = cupy.RawKernel(
            'extern "C" __global__ void step(unsigned* state) {'
            " state[threadIdx.x] = state[threadIdx.x] * 3 + 1; }",
            "step",
        )

    def chain(self, count: int) -> None:
        kernel, arguments = self.kernel, (self.state,)
        for _ in range(count):
            kernel((1,), (64,), arguments)

    def read(self) -> Array:
        return np.asarray(self.state.get())


def wgpu_device(wgpu: Any, *features: str) -> Any:
    """wgpu-py's device for the one that pumice uses."""
    name = pm.Device().name
    adapters = wgpu.gpu.enumerate_adapters_sync()
    return next(
        adapter
        for adapter in adapters
        if adapter.info["device"] == name and adapter.info["backend_type"] == "Vulkan"
    ).request_device_sync(required_features=list(features))


def wgpu_bind(device: Any, pipeline: Any, group: int, buffers: list[Any]) -> Any:
    entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate(buffers)]
    return device.create_bind_group(layout=pipeline.get_bind_group_layout(group), entries=entries)


class Wgpu:
    """The whole chain in one pass."""

    def __init__(self, wgpu: Any, start: Array) -> None:
        self.device = device = wgpu_device(wgpu)
        self.state = device.create_buffer_with_data(data=start, usage="STORAGE|COPY_SRC")
        module = device.create_shader_module(code=(SHADERS / "step.wgsl").read_text("utf-8"))
        self.pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
        self.group = wgpu_bind(device, self.pipeline, 0, [self.state])

    def chain(self, count: int) -> None:
        encoder = self.device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(self.pipeline)
        compute.set_bind_group(0, self.group)
        for _ in range(count):
            compute.dispatch_workgroups(1)
        compute.end()
        self.device.queue.submit([encoder.finish()])

    def read(self) -> Array:
        return np.frombuffer(self.device.queue.read_buffer(self.state), np.uint32)


def slangpy_device(spy: Any) -> Any:
    """SlangPy's device for the one that pumice uses, which finds the package's own modules."""
    adapters = spy.Device.enumerate_adapters(spy.DeviceType.vulkan)
    return spy.Device(
        type=spy.DeviceType.vulkan,
        adapter_luid=next(adapter.luid for adapter in adapters if adapter.name == pm.Device().name),
        compiler_options={"include_paths": [spy.SHADER_PATH]},
    )


class SlangPy:
    """The whole chain in one command encoder, through the low-level API."""

    def __init__(self, spy: Any, start: Array) -> None:
        self.device = device = slangpy_device(spy)
        self.state = device.create_buffer(data=start, usage=spy.BufferUsage.unordered_access)
        program = device.load_program(str(SHADERS / "step.slang"), ["main"])
        self.pipeline = device.create_compute_pipeline(program)
        self.spy = spy

    def chain(self, count: int) -> None:
        encoder = self.device.create_command_encoder()
        one = self.spy.uint3(1, 1, 1)
        with encoder.begin_compute_pass() as compute:
            self.spy.ShaderCursor(compute.bind_pipeline(self.pipeline)).state = self.state
            for _ in range(count):
                compute.dispatch_compute(one)
        self.device.submit_command_buffer(encoder.finish())

    def read(self) -> Array:
        return np.asarray(self.state.to_numpy()).view(np.uint32)


class Kompute:
    """The whole chain in one sequence."""

    def __init__(self, kp: Any, start: Array) -> None:
        self.kp = kp
        self.manager = kp.Manager(pm.Device().info.index)
        self.state = self.manager.tensor_t(start)
        spirv = pm.Shader.load(SHADERS / "step.comp").spirv()
        self.algorithm = self.manager.algorithm([self.state], spirv, (1, 1, 1))
        self.manager.sequence().eval(kp.OpTensorSyncDevice([self.state]))

    def chain(self, count: int) -> None:
        sequence = self.manager.sequence()
        step = self.kp.OpAlgoDispatch(self.algorithm)
        for _ in range(count):
            sequence.record(step)
        sequence.eval()

    def read(self) -> Array:
        self.manager.sequence().eval(self.kp.OpTensorSyncLocal([self.state]))
        return np.array(self.state.data())


def steppers(start: Array) -> Iterator[tuple[str, Stepper]]:
    yield "pumice", Pumice(start)
    yield "pumice, rebinding", PumiceRebinding(start)
    peers: list[tuple[str, str, Callable[..., Stepper]]] = [
        ("CuPy", "cupy", CuPy),
        ("wgpu-py", "wgpu", Wgpu),
        ("SlangPy", "slangpy", SlangPy),
        ("Kompute", "kp", Kompute),
    ]
    for name, module, kind in peers:
        if library := peer(module):
            yield name, kind(library, start)
