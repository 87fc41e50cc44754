"""Matrix products of random shapes, which show a kind of shape that no kernel serves well."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from harness import on_cpu
from products import Shape, matrices_row
from results import Row, Target

SHAPES = 40
#: The most that any shape may take, as a multiple of cuBLAS's time.
BOUNDS = {"f16": 3, "f32": 2}


def shapes(longest: int) -> list[Shape]:
    """Draws half of the shapes log-uniformly, which makes thin ones, and half uniformly."""
    rng = np.random.default_rng(0)
    size = (SHAPES // 2, 3)
    thin = ((longest + 1) ** rng.random(size)).astype(int)
    return list(map(tuple, [*thin.tolist(), *rng.integers(1, longest + 1, size).tolist()]))


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for kind, bound in BOUNDS.items():
        ratios = []
        for shape in shapes(256 if on_cpu() else 8192):
            row = matrices_row(rng, kind, shape)
            yield replace(row, detail=True)
            if ratio := row.ratio("cuBLAS"):
                ratios.append(ratio)
        if ratios:
            for which, ratio in ("worst", max(ratios)), ("median", statistics.median(ratios)):
                work = f"{kind} product, {which} of {SHAPES} random shapes"
                yield Row(work, "times cuBLAS's time", {"pumice": ratio}, [Target(None, bound)])
