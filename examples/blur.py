"""Draws a picture, and puts beside it the same after one pass of a blur, and eight.

python blur.py [PICTURE]
"""

import sys
from pathlib import Path

import numpy as np

import pumice as pm

HERE = Path(__file__).parent

if len(sys.argv) > 1:
    picture = pm.Texture.load(sys.argv[1], format="rgba8unorm")
else:
    picture = pm.Texture(size=(288, 192))
    pm.draw(pm.Shader.load(HERE / "stone.wgsl"), picture)

blur = pm.Kernel(pm.Shader.load(HERE / "blur.wgsl"), constants={"radius": 2})
once = pm.apply(blur, picture)
# An image that is too large for the device is tiled by itself. Asking for tiles changes nothing.
often = pm.apply(blur, picture, passes=8, tile=100)

pm.write_image("blurs.png", np.hstack([picture.numpy(), once.numpy(), often.numpy()]))
print("Wrote blurs.png.")
