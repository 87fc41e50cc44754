"""A user's script, which mypy checks and nothing runs. Its last lines must be found wrong."""

import numpy as np

import pumice as pm
import pumice.numpy as xp
from pumice import ops

shader = pm.Shader.load("add.wgsl", defines={"N": 4})
kernel = pm.Kernel(shader, constants={"n": 2.5}, device="cpu")
a = np.zeros(4, np.float32)
buffer = pm.Buffer(a, device=pm.Device(0))
kernel.run((2, 2), a=a, b=buffer, dims={"x": 1})
kernel.run(len(buffer), {"dims.x": 3})
kernel.set(scale=2)
buffer[1:] = 0
total: float = float(buffer.numpy().sum() + buffer[0])
offset: int = shader.layout("dims")["y"].offset
with pm.record() as graph:
    kernel.dispatch(1)
with pm.Timer() as timer:
    graph.replay()
seconds: float = timer.seconds
picture = pm.Texture(size=(4, 4))
pm.apply(kernel, picture, passes=2).save("out.png")
keys, values = ops.sort(a, a)
product = ops.matmul(pm.Buffer.zeros((2, 2), np.float32), pm.Buffer.zeros((2, 2))).numpy()
names: list[str] = [info.name for info in pm.devices()]
grid: pm.Buffer = xp.exp(-(xp.linspace(0, 1, 5, dtype=xp.float32) ** 2)) + 2 * buffer
version: str = pm.__version__
try:
    pm.sync()
except pm.Error:
    print(names)

kernel.dispatch("4")  # type: ignore[arg-type]
kernel.dispach(4)  # type: ignore[attr-defined]
xp.zeroes(4)  # type: ignore[attr-defined]
text: str = timer.seconds  # type: ignore[assignment]
