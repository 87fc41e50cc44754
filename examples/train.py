"""Trains a small network on the device, with the gradients of a Slang function and Adam."""

from pathlib import Path

import numpy as np

import pumice as pm
import pumice.numpy as xp

squared_error = pm.Shader.load(Path(__file__).with_suffix(".slang")).function("squared_error")

count, width, steps, rate = 1024, 16, 200, 0.03
rng = np.random.default_rng(0)
points = xp.asarray(rng.uniform(-1, 1, (count, 2)), dtype=np.float32)
heights = xp.sin(3 * points[:, 0]) * xp.cos(2 * points[:, 1])

shapes = {"slopes": (width, 2), "biases": (width,), "weights": (width,), "offset": (1,)}
network = {name: xp.asarray(rng.normal(0, 0.7, s), dtype=np.float32) for name, s in shapes.items()}
means = {name: xp.zeros_like(values) for name, values in network.items()}
squares = {name: xp.zeros_like(values) for name, values in network.items()}


def loss() -> float:
    return float(squared_error(network, points, heights).mean())


first = loss()
for step in range(1, steps + 1):
    # One network serves all the points, so its gradient is summed over them. The mean's
    # derivative for each point is 1 / count.
    gradients, _, _ = squared_error.vjp(1 / count, network, points, heights)
    size = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
    for name, gradient in gradients.items():
        means[name] += 0.1 * (gradient - means[name])
        squares[name] += 0.01 * (gradient * gradient - squares[name])
        network[name] -= size * means[name] / (xp.sqrt(squares[name]) + 1e-8)
last = loss()

print(f"{pm.Device().name}: the loss fell from {first:.3f} to {last:.4f} in {steps} steps")
assert last < 0.1 * float(heights.var())
