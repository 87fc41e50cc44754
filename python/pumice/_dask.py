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
import tempfile
from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import IO, Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from numpy.typing import NDArray

from pumice import Error, LimitError, _core
from pumice._core import ApplyOptions, Kernel

# The halo, in pixels, that margins allow for when the caller gives none.
_LIKELY_HALO = 16
# A result that is held back goes to a temporary file above this many bytes.
_MOST_HELD_IN_MEMORY = 256 << 20

_PLAIN_VALUES = (NoneType, int, float, complex, str, bytes, slice, np.generic, np.dtype, np.ufunc)
_CONTAINERS = (tuple, list, dict, set, frozenset, functools.partial)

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
    options = ApplyOptions(**settings, region=region, as_chunk=True)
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


def _may_read(image: da.Array, store: Any) -> bool:
    """Returns whether computing the image might read `store`.

    It does not if its graph holds only plain values, Dask's own operations, and arrays that are
    known to lie elsewhere. Any other function or object might.
    """
    pending: list[Any] = [dict(image.dask)]
    seen = {}  # It holds each object, so that no id is used again.
    while pending:
        thing = pending.pop()
        if id(thing) in seen or isinstance(thing, _PLAIN_VALUES):
            continue
        seen[id(thing)] = thing
        if isinstance(thing, type) and issubclass(thing, _PLAIN_VALUES + _CONTAINERS):
            continue
        if isinstance(thing, type | FunctionType | BuiltinFunctionType):
            if not _is_known(thing) or getattr(thing, "__closure__", None):
                return True
        elif isinstance(thing, _CONTAINERS) or _is_known(type(thing)):
            pending += gc.get_referents(thing)
        elif not (hasattr(thing, "shape") and hasattr(thing, "dtype")) or _may_share(thing, store):
            return True
    return False


def _is_known(code: Any) -> bool:
    """Returns whether a function or a class is one of those that read only their arguments."""
    return str(code.__module__).partition(".")[0] in ("dask", "pumice", "_operator")


def _may_share(array: Any, store: Any) -> bool:
    try:
        return _core.may_share_storage(array, store)
    except (Error, TypeError):  # An array of objects, for example, could hold anything.
        return True


def _after(chunk: NDArray[Any], _awaited: Any) -> NDArray[Any]:
    return chunk


def apply(kernel: Kernel, image: da.Array, out: Any, settings: dict[str, Any]) -> Any:
    """Returns a lazy result, or with `out`, computes the result and stores it there."""
    shape, dtype, side_effects = _core.result_form(kernel, image, ApplyOptions(**settings))
    if side_effects:
        raise LimitError(
            "apply: the shader writes to more than its target, and each Dask task would write to "
            "its own copy. Give image.compute() instead."
        )
    hold_back = not settings["separate_out"] and _may_read(image, out)
    region = settings.pop("region")
    settings |= {"progress": False, "separate_out": True}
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
    # A task fails if its workgroups write to another chunk, which then lacks those pixels. So
    # unless that cannot happen, no part may be used before all tasks have succeeded.
    if (out is None or region is not None) and not _core.writes_locally(kernel):
        if out is None:
            meta = np.empty((0,) * len(shape), dtype)
            result = da.map_blocks(_after, result, result.any(), meta=meta)
        else:
            result.any().compute()
    if region is not None:
        left, top, width, height = region
        result = result[top : top + height, left : left + width]
    return result if out is None else _store(result, out, hold_back)


def _copy_bands(file: IO[bytes], bands: list[_Span], out: Any) -> None:
    file.seek(0)
    for top, bottom in bands:
        out[top:bottom] = pickle.load(file)


def _store(result: da.Array, out: Any, hold_back: bool) -> Any:
    """Computes the result into `out`. With `hold_back`, writes nothing until all is computed."""
    if tuple(out.shape) != result.shape or out.dtype != result.dtype:
        raise ValueError(
            f"For a Dask image, out must have the result's shape {result.shape} and type "
            f"{result.dtype}, not {tuple(out.shape)} and {out.dtype}."
        )
    bands = _spans(result.chunks[0])
    if hold_back:
        with tempfile.SpooledTemporaryFile(_MOST_HELD_IN_MEMORY) as held:
            for top, bottom in bands:
                pickle.dump(result[top:bottom].compute(), held, pickle.HIGHEST_PROTOCOL)
            try:
                _copy_bands(held, bands, out)
            except KeyboardInterrupt:  # Stopping here would leave neither image nor result.
                _copy_bands(held, bands, out)
                raise
    elif hasattr(out, "store_path"):
        da.to_zarr(result, out)
    else:  # Workers would write to their own copies.
        for top, bottom in bands:
            out[top:bottom] = result[top:bottom].compute()
    return out
