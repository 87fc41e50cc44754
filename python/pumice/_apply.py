"""`apply`, for each kind of image. The work itself is done in C++."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pumice._core import ApplyCall, ApplyStats, ApplyStep, Kernel, ResultForm, Texture

type Step = tuple[Kernel, Mapping[str, Any]]
type Pipeline = Kernel | Sequence[Kernel | Step]

_STEP_OPTIONS = ("passes", "bind", "size", "halo", "source", "target", "format")


def apply(
    kernel: Pipeline,
    image: Any,
    passes: int = 1,
    halo: int | None = None,
    tile: int | Sequence[int] | None = None,
    out: Any = None,
    bind: Mapping[str, Any] | None = None,
    *,
    size: Sequence[int] | None = None,
    source: str | None = None,
    target: str | None = None,
    format: str | None = None,
    memory: int | None = None,
    premultiply: bool = False,
    region: Sequence[int] | None = None,
    progress: bool = True,
    separate_out: bool = False,
    strip: bool = False,
    max_bytes: int | None = None,
) -> Any:
    """Runs an image kernel, or a list of them, with one thread for each pixel of its result.

    An array of ([depth,] height, width[, channels]) or a file gives an array, a Texture a Texture,
    and a Dask array a lazy Dask array. The image and `out` may be anything with `shape`, `dtype`
    and slicing, such as memory maps or Zarr arrays. A large image is done in tiles, with the
    untiled result. If the last kernel writes several unbound textures, the result is a dict by
    their names. If no kernel has a target, it is None.

    Args:
        kernel: An item of a list may be `(kernel, options)`, with its own `passes`, `bind`, `size`,
            `halo`, `source`, `target` and `format`.
        image: None makes a picture of `size` from nothing.
        passes: How many times the kernel or the list runs, each time on the last result.
        halo: How far one pass reads beyond the pixels that it writes. Found if not given.
        tile: Asks for tiles of this side, or (width, height[, depth]).
        out: Receives the result, converted to its type and channels, and is returned. It may be
            a file's path, the image, or something that is bound, behind any wrapper. A dict gives
            one for each of several results.
        bind: The kernels' other values, for this call only. A texture also takes a file's path.
        size: The (width, height[, depth]) of the result, if it is not that of the image.
        source: The texture to read, if the shader has several unbound ones.
        target: The texture to write, likewise.
        format: The texture format of a target that declares none.
        memory: Bytes of device memory for the image; by default 1 GiB.
        premultiply: Multiplies colours by alpha before the first pass, and divides after the last.
        region: (x, y, width, height) of the only part of the result to return, or for a volume
            (x, y, z, width, height, depth).
        progress: Whether long work shows a bar on a terminal.
        separate_out: Promises that `out` is no input. Where pumice cannot tell, it otherwise holds
            the result back, in a temporary file if it is large, until all tiles are done.
        strip: Leaves an input file's metadata out of an output file.
        max_bytes: The limit of `read_image`, for files.
    """
    steps = _steps_of(kernel)
    settings: dict[str, Any] = {
        "passes": passes,
        "halo": halo,
        "tile": tile,
        "bind": bind,
        "size": size,
        "source": source,
        "target": target,
        "format": format,
        "memory": memory,
        "premultiply": premultiply,
        "region": region,
        "progress": progress,
        "separate_out": separate_out or out is None,
        "strip": strip,
        "max_bytes": max_bytes,
    }
    dask = sys.modules.get("dask.array")
    if dask is not None and isinstance(image, dask.Array):
        from pumice import _dask  # Dask is optional.

        return _dask.apply(steps, image, out, settings)
    return run(call_of(steps, settings), image, out)


def apply_into(kernel: Pipeline, image: Any, out: Any, **options: Any) -> ApplyStats:
    """Runs `apply` from one array, store or file into another, and returns how it was tiled."""
    if isinstance(image, Texture):
        raise TypeError("apply_into takes an array or a store. For a Texture, use apply.")
    call = call_of(_steps_of(kernel), options)
    if isinstance(out, Mapping):
        return call.run(image, None, {name: _checked_out(it) for name, it in out.items()})
    return call.run(image, _checked_out(out), {})


def _steps_of(pipeline: Pipeline) -> list[Step]:
    is_list = isinstance(pipeline, list | tuple) and not _is_step(pipeline)
    items: Any = pipeline if is_list else [pipeline]
    steps = [(item, {}) if isinstance(item, Kernel) else item for item in items]
    for step in steps:
        if not _is_step(step):
            raise TypeError(
                "apply takes a Kernel first, or a list of Kernels and of (Kernel, options), not "
                f"{type(step).__name__}."
            )
        if unknown := [name for name in step[1] if name not in _STEP_OPTIONS]:
            raise TypeError(
                f"A step has no option {unknown[0]!r}. It takes {', '.join(_STEP_OPTIONS)}; values "
                "for the shader go in its bind."
            )
    return steps


def _is_step(item: Any) -> bool:
    is_pair = isinstance(item, list | tuple) and len(item) == 2
    return is_pair and isinstance(item[0], Kernel) and isinstance(item[1], Mapping)


def call_of(steps: list[Step], settings: Mapping[str, Any]) -> ApplyCall:
    """Converts a pipeline and its options."""
    return ApplyCall([ApplyStep(kernel, **options) for kernel, options in steps], **settings)


def is_path(thing: Any) -> bool:
    """Returns whether an image or an `out` names a file."""
    return isinstance(thing, str | os.PathLike)


def _checked_out(out: Any) -> Any:
    is_array = hasattr(out, "shape") and hasattr(out, "__setitem__")
    if out is None or is_array or is_path(out) or isinstance(out, Texture):
        return out
    raise TypeError(f"out must be an array that can be written to, not {type(out).__name__}.")


def outs_by_name(out: Any, forms: list[ResultForm]) -> dict[str, Any]:
    """Returns what `out` gives for the results, by their names."""
    named = dict(out) if isinstance(out, Mapping) else {forms[0].name: out} if forms else {}
    return {name: _checked_out(it) for name, it in named.items() if it is not None}


def returned(results: dict[str, Any], forms: list[ResultForm], out: Any) -> Any:
    """Returns the results as `apply` does: a dict, the only one, or None."""
    if len(forms) > 1 or isinstance(out, Mapping):
        return {form.name: results[form.name] for form in forms}
    return results[forms[0].name] if forms else None


def _new_array(form: ResultForm) -> Any:
    return np.empty(form.shape, form.dtype)


def _new_texture(form: ResultForm, image: Texture) -> Texture:
    size = form.shape[: len(image.size)][::-1]
    return Texture(size=size, format=form.format, device=image.device)


def run(
    call: ApplyCall, image: Any, out: Any, allocate: Callable[[ResultForm], Any] = _new_array
) -> Any:
    """Runs a call in this process. `allocate` makes the arrays for results that `out` lacks."""
    forms = call.result_forms(image)
    results = outs_by_name(out, forms)
    missing = [form for form in forms if form.name not in results]
    if isinstance(image, Texture):
        results |= {
            form.name: _new_texture(form, image) for form in missing if form is not forms[0]
        }
        if forms and forms[0].name not in results:
            results[forms[0].name] = call.run_on_texture(image, results)
            return returned(results, forms, out)
    else:
        results |= {form.name: allocate(form) for form in missing}
    others = dict(results)
    first = others.pop(forms[0].name) if forms else None if isinstance(out, Mapping) else out
    for loss in call.run(image, first, others).losses:
        warnings.warn(loss, stacklevel=3)
    return returned(results, forms, out)
