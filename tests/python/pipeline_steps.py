"""Steps for pipelines on images of uint32, in two or three dimensions, with exact NumPy models."""

from dataclasses import dataclass, field

import numpy as np
from image_kernels import kernel

import pumice as pm

BINS = 16

SHADER = """
@group(0) @binding(0) var src: texture_{n}d<u32>;
@group(0) @binding(1) var<uniform> offset: vec{n}i;
@group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>, 16>;
@group(0) @binding(3) var<storage> table: array<u32, 16>;
@group(0) @binding(4) var dst: texture_storage_{n}d<r32uint, write>;
@group(0) @binding(5) var odd: texture_storage_{n}d<r32uint, write>;
alias Pixel = vec{n}i;
fn at(q: Pixel) -> u32 {{
    if any(q < Pixel()) || any(q >= Pixel(textureDimensions(src))) {{ return 0; }}
    return textureLoad(src, q, 0).r;
}}
fn put(p: Pixel, value: u32) {{ textureStore(dst, p, vec4(value)); }}
@compute @workgroup_size({workgroup}) fn main(@builtin(global_invocation_id) id: vec3u) {{
    let p = Pixel(id.{swizzle});
    let size = Pixel(textureDimensions(src));
    {body}
}}"""

# Each kind of step has its workgroup and its code.
KINDS = {
    "stencil": ((8, 4, 2), "put(p, 3 * at(p + offset) + at(p - offset / 2) + id.x);"),
    "torus": ((4, 4, 4), "put(p, at((p + offset + 64 * size) % size) + 1);"),
    "chase": ((8, 2, 1), "put(p, at(p + offset * i32(at(p) % 3)) + 1);"),
    "resize": ((4, 8, 2), "put(p, at(p * size / Pixel(textureDimensions(dst))));"),
    "crop": ((6, 2, 3), "put(p, at(p + 3 * offset));"),
    "turn": ((4, 4, 1), "var q = p; q.x = p.y; q.y = size.y - 1 - p.x; put(p, at(q));"),
    "warp": (
        (5, 3, 2),
        "var q = p; q.x += p.y * p.y % 23 - 11; put(p, at(q + i32(at(p) % 2) * offset));",
    ),
    "count": ((8, 8, 1), "atomicAdd(&counts[at(p + offset) % 16], 1); put(p, at(p) + 7);"),
    "measure": ((4, 2, 2), "atomicAdd(&counts[at(p + offset) % 16], 1);"),
    "look up": ((8, 4, 1), "put(p, at(p) + table[at(p) % 16]);"),
    "split": (
        (4, 4, 2),
        "put(p, at(p + offset)); if at(p) % 2 == 1 { textureStore(odd, p, vec4(at(p))); }",
    ),
}
RESIZING = ("resize", "crop", "turn", "warp")


def source_of(kind, axes):
    workgroup, body = KINDS[kind]
    sides = ", ".join(map(str, workgroup[:axes]))
    return SHADER.format(n=axes, workgroup=sides, swizzle="xyz"[:axes], body=body)


@dataclass
class Step:
    kind: str
    offset: tuple
    passes: int = 1
    size: tuple | None = None

    def item(self):
        options = {"passes": self.passes, "size": self.size, "bind": {"offset": self.offset}}
        return kernel(source_of(self.kind, len(self.offset))), options


@dataclass
class Model:
    """Runs steps on an array of (height, width) or (depth, height, width)."""

    image: np.ndarray
    counts: np.ndarray = field(default_factory=lambda: np.zeros(BINS, np.uint32))
    odd: np.ndarray | None = None

    def run(self, steps):
        for step in steps:
            for _ in range(step.passes):
                self.run_pass(step)
        return self

    def at(self, q):
        inside = ((q >= 0) & (q < self.image.shape[::-1])).all(axis=-1)
        q = np.where(inside[..., None], q, 0)
        return self.image[tuple(np.moveaxis(q, -1, 0)[::-1])] * inside

    def run_pass(self, step):
        at, size, offset = self.at, np.array(self.image.shape[::-1]), np.array(step.offset)
        shape = step.size[::-1] if step.size else self.image.shape
        p = np.stack(np.indices(shape)[::-1], axis=-1)
        q = p.copy()
        if step.kind in ("count", "measure"):
            self.counts += np.bincount(at(p + offset).ravel() % BINS, minlength=BINS).astype(
                np.uint32
            )
        match step.kind:
            case "stencil":
                result = 3 * at(p + offset) + at(p - np.trunc(offset / 2).astype(int)) + p[..., 0]
            case "torus":
                result = at((p + offset) % size) + 1
            case "chase":
                result = at(p + offset * (at(p) % 3)[..., None]) + 1
            case "resize":
                result = at(p * size // shape[::-1])
            case "crop":
                result = at(p + 3 * offset)
            case "turn":
                q[..., 0], q[..., 1] = p[..., 1], size[1] - 1 - p[..., 0]
                result = at(q)
            case "warp":
                q[..., 0] += p[..., 1] ** 2 % 23 - 11
                result = at(q + (at(p) % 2)[..., None] * offset)
            case "count":
                result = at(p) + 7
            case "measure":
                result = self.image
            case "look up":
                result = at(p) + self.counts[at(p) % BINS]
            case "split":
                result, self.odd = at(p + offset), at(p) * (at(p) % 2)
        self.image = result.astype(np.uint32)


def random_image(rng, shape):
    return rng.integers(0, 1 << 32, shape, np.uint32)


def random_size(rng, axes):
    return tuple(rng.integers(1, 90 if axes == 2 else 26, axes).tolist())


def random_steps(rng, axes):
    """One to four steps, of which at least one has a target, and only the last may have two."""
    kinds = [kind for kind in KINDS if kind != "split"]
    chosen = [*rng.choice(kinds, rng.integers(0, 4)), rng.choice(list(KINDS))]
    if set(chosen) == {"measure"}:
        chosen.append("look up")
    return [
        Step(
            str(kind),
            tuple(rng.integers(-5, 6, axes).tolist()),
            passes=1 if kind == "split" else int(rng.choice([1, 1, 2, 3])),
            size=random_size(rng, axes) if kind in RESIZING else None,
        )
        for kind in chosen
    ]


def applied(steps, image, counts=None, **options):
    """Runs steps with pumice. Returns the results by name, and the counts."""
    counts = np.zeros(BINS, np.uint32) if counts is None else counts
    bind = {"counts": counts, "table": counts}
    results = pm.apply([step.item() for step in steps], image, bind=bind, **options)
    return results if isinstance(results, dict) else {"dst": results}, counts
