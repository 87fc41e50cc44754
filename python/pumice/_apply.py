"""`apply`, for each kind of image. The work itself is done in C++."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pumice import _core
from pumice._core import ApplyOptions, ApplyStats, Kernel, Texture


def apply(
    kernel: Kernel,
    image: Any,
    passes: int = 1,
    halo: int | None = None,
    tile: int | Sequence[int] | None = None,
    out: Any = None,
    bind: Mapping[str, Any] | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    format: str | None = None,
    memory: int | None = None,
    premultiply: bool = False,
    region: Sequence[int] | None = None,
    progress: bool = True,
    separate_out: bool = False,
) -> Any:
    """Runs an image-to-image kernel, one thread for each pixel, and returns the last pass.

    An array of (height, width[, channels]) gives an array, a Texture a Texture, and a Dask array
    a lazy Dask array. The image and `out` may be anything with `shape`, `dtype` and slicing, such
    as memory maps or Zarr arrays. A large image is done in tiles, with the untiled result.

    Args:
        passes: Each pass reads what the last one wrote.
        halo: How far one pass reads beyond the pixels that it writes. Found if not given.
        tile: Asks for tiles of this side, or (width, height).
        out: Receives the result, converted to its type and channels, and is returned. It may be
            the image, or something that is bound, behind any wrapper.
        bind: The kernel's other values, for this call only.
        source: The texture to read, if the shader has several unbound ones.
        target: The texture to write, likewise.
        format: The texture format of a target that declares none.
        memory: Bytes of device memory for the image; by default 1 GiB.
        premultiply: Multiplies colours by alpha before the first pass, and divides after the last.
        region: (x, y, width, height) of the only part of the result to return.
        progress: Whether long work shows a bar on a terminal.
        separate_out: Promises that `out` is no input. Where pumice cannot tell, it otherwise holds
            the result back, in a temporary file if it is large, until all tiles are done.
    """
    if not isinstance(kernel, Kernel):
        raise TypeError(f"apply takes a Kernel first, not {type(kernel).__name__}.")
    if image is None or isinstance(image, str | os.PathLike):
        raise TypeError(
            f"The image is an array or a Texture, not {type(image).__name__}. For a file, use "
            "read_image."
        )
    settings: dict[str, Any] = {
        "passes": passes,
        "halo": halo,
        "tile": tile,
        "bind": bind,
        "source": source,
        "target": target,
        "format": format,
        "memory": memory,
        "premultiply": premultiply,
        "region": region,
        "progress": progress,
        "separate_out": separate_out or out is None,
    }
    dask = sys.modules.get("dask.array")
    if dask is not None and isinstance(image, dask.Array):
        from pumice import _dask  # Dask is optional.

        return _dask.apply(kernel, image, None if out is None else _require_writable(out), settings)
    options = ApplyOptions(**settings)
    if isinstance(image, Texture):
        return _copy_to_out(_core.apply_to_texture(kernel, image, options), out)
    if out is None:
        shape, dtype, _ = _core.result_form(kernel, image, options)
        out = np.empty(shape, dtype)
    _core.apply_to_store(
        kernel, image, out if isinstance(out, Texture) else _require_writable(out), options
    )
    return out


def apply_into(kernel: Kernel, image: Any, out: Any, **options: Any) -> ApplyStats:
    """Runs `apply` from one array or store into another, and returns how it was tiled."""
    if isinstance(image, Texture):
        raise TypeError("apply_into takes an array or a store. For a Texture, use apply.")
    return _core.apply_to_store(kernel, image, _require_writable(out), ApplyOptions(**options))


def _require_writable(out: Any) -> Any:
    if not hasattr(out, "shape") or not hasattr(out, "__setitem__"):
        raise TypeError(f"out must be an array that can be written to, not {type(out).__name__}.")
    return out


def _copy_to_out(result: Texture, out: Any) -> Any:
    if out is None:
        return result
    if isinstance(out, Texture):
        out.write(result)
    else:
        out[...] = result.numpy(np.empty(_require_writable(out).shape, out.dtype))
    return out
