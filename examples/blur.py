"""Blurs a picture into blurred.png: the file that is named, or else one that a shader draws."""

import sys
from pathlib import Path

import numpy as np

import pumice as pm

HERE = Path(__file__).parent

if len(sys.argv) > 1:
    picture = pm.read_image(sys.argv[1])
else:
    canvas = pm.Texture(size=(384, 192))
    pm.draw(pm.Shader.load(HERE / "stone.wgsl"), canvas)
    picture = canvas.numpy()

blur = pm.Kernel(pm.Shader.load(HERE / "blur.wgsl"), constants={"radius": 3})
blurred = pm.apply(blur, picture, passes=3)

# An image that is too large for the device is tiled by itself. Here tiles are asked for, to show
# that they leave no seam.
assert np.array_equal(pm.apply(blur, picture, passes=3, tile=100), blurred)

pm.write_image("blurred.png", blurred)
print("Wrote blurred.png. Tiled and untiled results are the same.")
