"""Simulates an array of structs on the device. The shader pads them; this file never does."""

from pathlib import Path

import numpy as np

import pumice as pm

COUNT, STEPS, TIME_STEP = 10_000, 200, 1 / 64

rng = np.random.default_rng(1)
start = {
    "position": rng.uniform(0, 10, (COUNT, 3)),
    "velocity": rng.normal(size=(COUNT, 3)),
    "elasticity": rng.uniform(0.5, 0.9, COUNT),
    "bounces": np.zeros(COUNT, int),
}

shader = pm.Shader.load(Path(__file__).with_suffix(".wgsl"))
particles = shader.buffer("particles", start)  # They stay on the device between steps.
particles["[0].velocity.y"] = 50  # Moves four bytes.

advance = pm.Kernel(shader)
advance.set(particles=particles, world={"time_step": TIME_STEP, "gravity": [0, -9.81, 0]})
for _ in range(STEPS):
    advance.run(COUNT)

end = particles.numpy()  # A structured array.
print(f"{COUNT} particles bounced {end['bounces'].sum()} times in {STEPS} steps.")

# Nothing pushes sideways, and only the first particle is still on its way up.
drifted = start["position"] + start["velocity"] * STEPS * TIME_STEP
np.testing.assert_allclose(end["position"][:, ::2], drifted[:, ::2], atol=1e-3)
assert np.flatnonzero(end["bounces"] == 0).tolist() == [0]
