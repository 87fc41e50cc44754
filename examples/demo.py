"""A first run: names the device, and checks what pumice computes on it."""

import sys
import time
from pathlib import Path

import numpy as np

import pumice as pm

EXAMPLES = Path(__file__).parent


def add_arrays() -> None:
    side = 3200
    a, b, c = np.random.default_rng().integers(-1000, 1000, (3, side, side), dtype=np.int32)
    add = pm.Kernel(pm.Shader.load(EXAMPLES / "add.wgsl"), entry="tiles")
    start = time.perf_counter()
    add.run((side, side), a=a, b=b, c=c, dims={"x": side, "y": side})
    milliseconds = 1000 * (time.perf_counter() - start)
    if not np.array_equal(c, a + b):
        sys.exit("The sum differs from NumPy's.")
    print(f"Added two {side}x{side} arrays in {milliseconds:.0f} ms. The sum equals NumPy's.")


def blur_picture() -> None:
    picture = pm.Texture(size=(512, 256))
    pm.draw(pm.Shader.load(EXAMPLES / "stone.wgsl"), picture)
    blur = pm.Kernel(pm.Shader.load(EXAMPLES / "blur.wgsl"), constants={"radius": 3})
    blurred = pm.apply(blur, picture, passes=3)
    if not np.array_equal(pm.apply(blur, picture.numpy(), passes=3, tile=200), blurred):
        sys.exit("The tiled blur differs from the untiled one.")
    blurred.save("blurred.png")
    print("Drew a picture and blurred it into blurred.png. Tiles give the same bytes.")


def main() -> None:
    info = pm.Device().info
    print(f"Device: {info.name} ({info.kind}; {info.driver})")
    add_arrays()
    blur_picture()


if __name__ == "__main__":
    try:
        main()
    except pm.Error as error:
        sys.exit(str(error))
