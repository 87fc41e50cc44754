"""Adds two NumPy arrays on the device, through each entry point of add.wgsl."""

import numpy as np

import pumice as pm

shader = pm.Shader.load(__file__.removesuffix(".py") + ".wgsl")
for entry, threads in [("tiles", [3200, 3200]), ("cells", [3200 * 3200])]:
    a, b, c = np.random.default_rng().integers(-1000, 1000, (3, 3200, 3200), dtype=np.int32)
    pm.Kernel(shader, entry).run(threads, a=a, b=b, c=c, dims={"x": 3200, "y": 3200})
    assert np.array_equal(c, a + b)
