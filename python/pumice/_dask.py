"""`apply` for Dask arrays: one task for each chunk, on its worker's own device.

How far a shader reads is known only once it runs, but a graph is made before. So each task is
handed the part of the image that its chunk is likely to read, and computes for itself whatever it
needs beyond that.
"""

from __future__ import annotations

import functools
import gc
import itertools
import math
import operator
import pickle
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import IO, Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef
from numpy.typing import NDArray

from pumice import BindingError, Error, LimitError, _apply, _core
from pumice._core import ApplyCall, ResultForm

# The halo, in pixels, that margins allow for when the caller gives none.
_LIKELY_HALO = 16
# The chunks of a shrunken image are halved until each reads no more chunks than this, or has no
# longer side than this.
_MOST_CHUNKS_READ = 4
_LEAST_SIDE = 16
# A result that is held back goes to a temporary file above this many bytes.
_MOST_HELD_IN_MEMORY = 256 << 20

_PLAIN_VALUES = (NoneType, int, float, complex, str, bytes, slice, np.generic, np.dtype, np.ufunc)
_CONTAINERS = (tuple, list, dict, set, frozenset, functools.partial)

type _Span = tuple[int, int]
# The spans of an array's leading axes: its pages or its depth if it has any, its rows, its columns.
type _Box = tuple[_Span, ...]


@dataclass(frozen=True)
class _SharedState:
    """The state that all tasks share. Kernels stay pickled, so a scheduler opens no device."""

    pickled: bytes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    # How many leading axes count pages, which are processed one by one: 0 or 1.
    page_axes: int
    # None if the image lies in a cluster's memory, which a task cannot reach by itself.
    image: da.Array | None


@dataclass(frozen=True)
class _Neighbourhood:
    """Acts as a chunk's pages of the image, but holds one window, and computes any other part."""

    work: _SharedState
    # The window's place in the image, and its pixels unless it is empty.
    box: _Box
    window: NDArray[Any] | None

    @property
    def shape(self) -> tuple[int, ...]:
        pages = self.box[: self.work.page_axes]
        return (*(stop - start for start, stop in pages), *self.work.shape[len(pages) :])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.work.dtype

    def __getitem__(self, part: tuple[slice, ...]) -> Any:
        wanted = [(it.start, it.stop) for it in part]
        if self.work.page_axes:
            wanted[0] = (wanted[0][0] + self.box[0][0], wanted[0][1] + self.box[0][0])
        axes = list(zip(wanted, self.box, strict=True))
        if self.window is not None and all(a <= low and high <= b for (low, high), (a, b) in axes):
            return self.window[tuple(slice(low - a, high - a) for (low, high), (a, _) in axes)]
        if self.work.image is None:
            raise LimitError(
                "apply: the shader reads beyond the margin that its chunk was given, and the image "
                "is persisted, so a task cannot fetch more. Give a larger halo, or an image that "
                "is not persisted."
            )
        return self.work.image[_slices(wanted)].compute(scheduler="synchronous")


@functools.lru_cache(maxsize=1)
def _unpickled(pickled: bytes) -> Any:
    return pickle.loads(pickled)


def _slices(box: Sequence[_Span]) -> tuple[slice, ...]:
    return tuple(slice(*span) for span in box)


def _region_of(box: _Box) -> tuple[int, ...]:
    """Converts the spans of an array's axes to a region, which starts with x."""
    return (*(start for start, _ in box[::-1]), *(stop - start for start, stop in box[::-1]))


def _box_of(region: Sequence[int]) -> _Box:
    corner, extent = region[: len(region) // 2], region[len(region) // 2 :]
    return tuple((at, at + length) for at, length in zip(corner, extent, strict=True))[::-1]


def _cut(chunk: NDArray[Any], box: _Box) -> NDArray[Any]:
    part = chunk[_slices(box)]
    return part if part.size == chunk.size else part.copy()


def _joined(pieces: Sequence[NDArray[Any]], counts: Sequence[int]) -> NDArray[Any]:
    """Joins a grid of pieces, which has so many along each leading axis."""
    for axis, count in reversed(list(enumerate(counts))):
        pieces = [np.concatenate(row, axis) for row in itertools.batched(pieces, count)]
    return pieces[0]


def _apply_to_chunk(
    work: _SharedState, place: _Box, source: _Box, counts: tuple[int, ...], *pieces: Any
) -> dict[str, NDArray[Any]]:
    steps, settings = _unpickled(work.pickled)
    image = _Neighbourhood(work, source, _joined(pieces, counts) if pieces else None)
    region = _region_of(place[work.page_axes :])
    call = _apply.call_of(steps, {**settings, "region": region, "as_chunk": True})
    results: dict[str, NDArray[Any]] = _apply.run(call, image, {})
    return results


def _spans(lengths: tuple[int, ...]) -> list[_Span]:
    return list(itertools.pairwise(itertools.accumulate(lengths, initial=0)))


def _pieces(span: _Span, chunks: list[_Span]) -> list[tuple[int, _Span]]:
    """Lists the chunks that a span overlaps: each one's index, and the range within it."""
    low, high = span
    return [
        (index, (max(low, start) - start, min(high, stop) - start))
        for index, (start, stop) in enumerate(chunks)
        if max(low, start) < min(high, stop)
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


def _result_chunks(
    call: ApplyCall, image: da.Array, shape: tuple[int, ...], page_axes: int
) -> tuple[tuple[int, ...], ...]:
    """Chooses chunks for the leading axes of a result of this shape."""
    if shape == image.shape[: len(shape)]:
        return tuple(image.chunks[: len(shape)])
    sides = list(map(min, image.chunksize[page_axes:], shape[page_axes:]))
    most_pixels = _MOST_CHUNKS_READ * math.prod(image.chunksize[page_axes : len(shape)])
    while max(sides) > _LEAST_SIDE:
        (source,) = call.likely_sources(image, [_region_of(tuple((0, it) for it in sides))], 0)
        if math.prod(source[len(sides) :]) <= most_pixels:
            break
        sides = [-(-side // 2) for side in sides]
    return tuple(da.core.normalize_chunks((*image.chunks[:page_axes], *sides), shape))


def _lazy_results(
    steps: list[_apply.Step], image: da.Array, settings: dict[str, Any]
) -> dict[str, da.Array]:
    """Makes the graph of each whole result."""
    call = _apply.call_of(steps, settings)
    forms = call.result_forms(image)
    axes = 3 if call.on_volumes or image.ndim == 4 else 2
    page_axes = 1 if axes == 3 and not call.on_volumes else 0
    binds = [options.get("bind") or {} for options in (settings, *(step[1] for step in steps))]
    # A task pairs its own pages with those of a bound stack, so it must then have them all.
    may_bind_stack = any(
        _apply.is_path(it) or len(getattr(it, "shape", ())) == 4
        for bind in binds
        for it in bind.values()
    )
    whole_axes = [*range(axes, image.ndim), *range(page_axes if may_bind_stack else 0)]
    # Assigning to a Dask array changes its graph in place, hence the copy.
    image = image.copy().rechunk(dict.fromkeys(whole_axes, -1))
    pickled = pickle.dumps((steps, settings))
    name = f"pumice-apply-{tokenize(pickled, image)}"
    reachable = None if _is_persisted(image) else image
    work = _SharedState(pickled, image.shape, image.dtype, page_axes, reachable)
    tasks: dict[Any, Any] = {f"work-{name}": DataNode(f"work-{name}", work)}

    chunks = _result_chunks(call, image, forms[0].shape[:axes], page_axes)
    places = list(itertools.product(*map(_spans, chunks)))
    regions = list(dict.fromkeys(_region_of(place[page_axes:]) for place in places))
    sources = dict(zip(regions, call.likely_sources(image, regions, _LIKELY_HALO), strict=True))
    spans = [_spans(lengths) for lengths in image.chunks[:axes]]
    for index, place in zip(np.ndindex(*map(len, chunks)), places, strict=True):
        source = (*place[:page_axes], *_box_of(sources[_region_of(place[page_axes:])]))
        overlaps = list(map(_pieces, source, spans))
        pieces = []
        for parts in itertools.product(*overlaps):
            position, box = zip(*parts, strict=True)
            piece = (f"margin-{name}", *index, *position)
            chunk = TaskRef((image.name, *position, 0)[: image.ndim + 1])
            tasks[piece] = Task(piece, _cut, chunk, box)
            pieces.append(TaskRef(piece))
        key = (name, *index)
        shared, counts = TaskRef(f"work-{name}"), tuple(map(len, overlaps))
        tasks[key] = Task(key, _apply_to_chunk, shared, place, source, counts, *pieces)
        for form in forms:
            part = (f"{name}-{form.name}", *index, 0)[: len(form.shape) + 1]
            tasks[part] = Task(part, operator.getitem, TaskRef(key), form.name)

    return {
        form.name: da.Array(
            HighLevelGraph.from_collections(f"{name}-{form.name}", tasks, dependencies=[image]),
            f"{name}-{form.name}",
            (*chunks, *((count,) for count in form.shape[axes:])),
            meta=np.empty((0,) * len(form.shape), form.dtype),
        )
        for form in forms
    }


def _held_array(form: ResultForm) -> NDArray[Any]:
    """Makes an array for a result that is computed at once. A large one is a temporary file."""
    if math.prod(form.shape) * form.dtype.itemsize <= _MOST_HELD_IN_MEMORY:
        return np.empty(form.shape, form.dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, form.dtype, "w+", shape=form.shape)


def apply(steps: list[_apply.Step], image: da.Array, out: Any, settings: dict[str, Any]) -> Any:
    """Returns lazy results, or with `out`, computes the results and stores them there."""
    call = _apply.call_of(steps, settings)
    forms = call.result_forms(image)
    outs = _apply.outs_by_name(out, forms)
    # Tasks could not share what a shader accumulates into, or a file. Then this process runs the
    # shaders, and has Dask compute the image a tile at a time.
    if (
        not forms
        or forms[0].side_effects
        or (outs and len(forms) > 1)
        or any(map(_apply.is_path, outs.values()))
    ):
        results = _apply.run(call, image, outs if forms else out, _held_array) or {}
        lazy = {
            key: da.from_array(it, name=False) for key, it in results.items() if key not in outs
        }
        return _apply.returned(results | lazy, forms, out)
    for name, store in outs.items():
        if name not in [form.name for form in forms]:
            raise BindingError(f"apply: no result is named '{name}'.")
        if not hasattr(store, "__setitem__"):
            raise TypeError(
                f"out must be an array that can be written to, not {type(store).__name__}."
            )

    region = settings["region"]
    results = _lazy_results(
        steps, image, settings | {"region": None, "progress": False, "separate_out": True}
    )
    # A task fails if its workgroups write to another chunk, which then lacks those pixels. So
    # unless that cannot happen, no part may be used before all tasks have succeeded.
    must_wait = not call.writes_locally()
    for name, result in results.items():
        if must_wait and name not in outs:
            meta = np.empty((0,) * result.ndim, result.dtype)
            results[name] = da.map_blocks(_after, result, result.any(), meta=meta)
        elif must_wait and region is not None:
            result.any().compute()
        if region is not None:
            pages = (slice(None),) if image.ndim == 4 and not call.on_volumes else ()
            results[name] = results[name][(*pages, *_slices(_box_of(region)))]
    for name, store in outs.items():
        hold_back = not settings["separate_out"] and _may_read(image, store)
        results[name] = _store(results[name], store, hold_back)
    return _apply.returned(results, forms, out)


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
