"""Grows coral by reaction and diffusion in array code, and lights it with a shader."""

from pathlib import Path
from typing import Any

import numpy as np

import pumice as pm
import pumice.numpy as xp

HEIGHT, WIDTH, STEPS = 80, 120, 2000
FEED, KILL = 0.0545, 0.062


def laplacian(field: Any) -> Any:
    """Returns the five-point Laplacian of a field whose opposite edges are joined."""
    roll = field.__array_namespace__().roll
    return sum(roll(field, shift, axis) for shift in (-1, 1) for axis in (0, 1)) - 4 * field


def step(food: Any, coral: Any) -> None:
    """Advances the Gray-Scott model in place. It takes Buffers or NumPy arrays."""
    eaten = food * coral * coral
    food += 0.14 * laplacian(food) - eaten + FEED * (1 - food)
    coral += 0.07 * laplacian(coral) + eaten - (FEED + KILL) * coral


seeds = xp.random.default_rng(3).random((HEIGHT // 8, WIDTH // 8), xp.float32) < 0.1
coral = 0.3 * seeds.repeat(8, axis=0).repeat(8, axis=1).astype(xp.float32)
food = 1 - 2 * coral
on_host = food.numpy(), coral.numpy()

with pm.record() as graph:
    step(food, coral)

graph.replay(20)
for _ in range(20):
    step(*on_host)
np.testing.assert_allclose(coral.numpy(), on_host[1], atol=1e-5)

graph.replay(STEPS - 20)

# The field and its maximum go to the shader without leaving the device.
picture = pm.Texture(size=(6 * WIDTH, 6 * HEIGHT))
pm.Kernel(pm.Shader.load(Path(__file__).with_suffix(".wgsl"))).run(
    picture.size,
    field=pm.Texture(coral, format="r16float"),
    tiling=pm.Sampler(wrap="repeat"),
    peak=coral.max(),
    picture=picture,
)
picture.save("coral.png")
print(f"Coral covers {(coral > 0.2).mean(dtype=xp.float32):.0%} of coral.png.")
