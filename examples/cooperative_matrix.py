"""Multiplies two matrices on the device's matrix units, in tiles of a shape that it lists."""

from pathlib import Path

import numpy as np

import pumice as pm

info = pm.Device().info
shapes = [
    shape
    for shape in info.cooperative_matrices
    if (shape.a, shape.b, shape.c, shape.result) == ("float16", "float16", "float32", "float32")
    and shape.scope == "subgroup"
]
if not shapes:
    print(f"{info.name} has no float16 cooperative matrices.")
    raise SystemExit
tile = max(shapes, key=lambda shape: shape.m * shape.n * shape.k)

defines = {"M": tile.m, "N": tile.n, "K": tile.k, "SUBGROUP": info.limits.subgroup_size}
kernel = pm.Kernel(pm.Shader.load(Path(__file__).with_suffix(".slang"), defines=defines))

rows, inner, columns = 128, 192, 256
rng = np.random.default_rng()
a = rng.standard_normal((rows, inner)).astype(np.float16)
b = rng.standard_normal((inner, columns)).astype(np.float16)
c = np.zeros((rows, columns), np.float32)
kernel.set(a=a, b=b, c=c, inner=inner, columns=columns)
kernel.dispatch(columns // tile.n, rows // tile.m)

np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), atol=1e-3)
print(f"{info.name}: right, in tiles of {tile.m}x{tile.n}x{tile.k}")
