"""`apply` for Dask arrays: one task for each chunk, on its worker's own device.

How far a shader reads is known only once it runs, but a graph is made before. So each task is
handed its chunk with a margin, and computes for itself whatever it needs beyond that.
"""

from __future__ import annotations

import functools
import gc
import itertools
import pickle
import sys
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from numpy.typing import NDArray

from pumice import LimitError, _core
from pumice._core import ApplyOptions, Kernel

# The halo, in pixels, that margins allow for when the caller gives none.
_LIKELY_HALO = 16

type _Span = tuple[int, int]


@dataclass(frozen=True)
class _SharedState:
    """The state that all tasks share. The kernel stays pickled, so a scheduler opens no device."""

    pickled: bytes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    # None if the image lies in a cluster's memory, which a task cannot reach by itself.
    image: da.Array | None


@dataclass(frozen=True)
class _Neighbourhood:
    """Acts as the whole image, but holds one chunk and its margin, and computes any other part."""

    work: _SharedState
    window: NDArray[Any]
    top: int
    left: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.work.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.work.dtype

    def __getitem__(self, part: tuple[slice, slice]) -> Any:
        rows, columns = part
        top, left = rows.start - self.top, columns.start - self.left
        bottom, right = rows.stop - self.top, columns.stop - self.left
        height, width = self.window.shape[:2]
        if top >= 0 and left >= 0 and bottom <= height and right <= width:
            return self.window[top:bottom, left:right]
        if self.work.image is None:
            raise LimitError(
                "apply: the shader reads beyond the margin that its chunk was given, and the image "
                "is persisted, so a task cannot fetch more. Give a larger halo, or an image that "
                "is not persisted."
            )
        return self.work.image[rows, columns].compute(scheduler="synchronous")


@functools.lru_cache(maxsize=1)
def _unpickled(pickled: bytes) -> Any:
    return pickle.loads(pickled)


def _cut(chunk: NDArray[Any], rows: _Span, columns: _Span) -> NDArray[Any]:
    part = chunk[slice(*rows), slice(*columns)]
    return part if part.size == chunk.size else part.copy()


def _apply_to_chunk(
    work: _SharedState, region: tuple[int, ...], corner: _Span, across: int, *pieces: Any
) -> Any:
    kernel, settings = _unpickled(work.pickled)
    window = np.concatenate(
        [np.concatenate(row, axis=1) for row in itertools.batched(pieces, across)]
    )
    image = _Neighbourhood(work, window, *corner)
    options = ApplyOptions(**settings, region=region)
    shape, dtype, _ = _core.result_form(kernel, image, options)
    result = np.empty(shape, dtype)
    _core.apply_to_store(kernel, image, result, options)
    return result


def _spans(lengths: tuple[int, ...]) -> list[_Span]:
    return list(itertools.pairwise(itertools.accumulate(lengths, initial=0)))


def _pieces(span: _Span, chunks: list[_Span], margin: int) -> list[tuple[int, _Span]]:
    """Lists the chunks that a span and its margin overlap: each one's index and range within it."""
    low, high = span[0] - margin, span[1] + margin
    return [
        (index, (max(low, start) - start, min(high, stop) - start))
        for index, (start, stop) in enumerate(chunks)
        if start < high and stop > low
    ]


def _is_persisted(image: da.Array) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and bool(distributed.futures_of(image))


def _is_read_from(image: da.Array, store: Any) -> bool:
    """Returns whether the image's graph refers to `store`, as a task or as a task's argument."""
    wanted, pending, seen = _core.store_identity(store), [image.dask], set()
    while pending:
        thing = pending.pop()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, tuple | list | dict) or type(thing).__module__.startswith("dask."):
            pending += gc.get_referents(thing)
        elif type(thing) is type(store) and _core.store_identity(thing) == wanted:
            return True
    return False


def apply(kernel: Kernel, image: da.Array, out: Any, settings: dict[str, Any]) -> Any:
    """Returns a lazy result, or with `out`, computes the result and stores it there."""
    shape, dtype, side_effects = _core.result_form(kernel, image, ApplyOptions(**settings))
    if side_effects:
        raise LimitError(
            "apply: the shader writes to more than its target, and each Dask task would write to "
            "its own copy. Give image.compute() instead."
        )
    if out is not None and _is_read_from(image, out):
        raise ValueError(
            "out is the array that the Dask image reads, so chunks would see their neighbours' "
            "results. Give another out, or give that array itself as the image."
        )
    region = settings.pop("region")
    settings["progress"] = False
    image = image.copy()  # Assigning to a Dask array changes its graph in place.
    if image.ndim == 3:
        image = image.rechunk({2: -1})
    pickled = pickle.dumps((kernel, settings))
    name = f"pumice-apply-{tokenize(pickled, image)}"
    work = _SharedState(pickled, image.shape, image.dtype, None if _is_persisted(image) else image)
    tasks: dict[Any, Any] = {f"work-{name}": DataNode(f"work-{name}", work)}

    halo = _LIKELY_HALO if settings["halo"] is None else settings["halo"]
    # Each pass covers whole workgroups.
    x_margin, y_margin = (
        side + settings["passes"] * -(-halo // side) * side for side in kernel.workgroup_size[:2]
    )
    rows, columns = _spans(image.chunks[0]), _spans(image.chunks[1])
    beside = [_pieces(span, columns, x_margin) for span in columns]
    for i, (top, bottom) in enumerate(rows):
        above = _pieces((top, bottom), rows, y_margin)
        for j, (left, right) in enumerate(columns):
            pieces = []
            for (row, ys), (column, xs) in itertools.product(above, beside[j]):
                piece = (f"margin-{name}", i, j, row, column)
                chunk = TaskRef((image.name, row, column, 0)[: image.ndim + 1])
                tasks[piece] = Task(piece, _cut, chunk, ys, xs)
                pieces.append(TaskRef(piece))
            key = (name, i, j, 0)[: len(shape) + 1]
            place = (left, top, right - left, bottom - top)
            corner = (max(top - y_margin, 0), max(left - x_margin, 0))
            tasks[key] = Task(
                key,
                _apply_to_chunk,
                TaskRef(f"work-{name}"),
                place,
                corner,
                len(beside[j]),
                *pieces,
            )

    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[image])
    chunks = (*image.chunks[:2], *((count,) for count in shape[2:]))
    result = da.Array(graph, name, chunks, meta=np.empty((0,) * len(shape), dtype))
    if region is not None:
        left, top, width, height = region
        result = result[top : top + height, left : left + width]
    return result if out is None else _store(result, out)


def _store(result: da.Array, out: Any) -> Any:
    if tuple(out.shape) != result.shape or out.dtype != result.dtype:
        raise ValueError(
            f"For a Dask image, out must have the result's shape {result.shape} and type "
            f"{result.dtype}, not {tuple(out.shape)} and {out.dtype}."
        )
    if hasattr(out, "store_path"):
        da.to_zarr(result, out)
    else:  # Workers would write to their own copies.
        for top, bottom in _spans(result.chunks[0]):
            out[top:bottom] = result[top:bottom].compute()
    return out
