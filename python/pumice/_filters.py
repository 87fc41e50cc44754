"""The filters of `pumice.ops`, and their lazy form for Dask. The work itself is done in C++."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pumice import _core
from pumice._core import Device, DeviceInfo

type _PerAxis[T] = T | Sequence[T]
type _DeviceLike = Device | DeviceInfo | int | str | None


def gaussian_filter(
    x: Any,
    sigma: _PerAxis[float],
    order: _PerAxis[int] = 0,
    out: Any = None,
    mode: _PerAxis[str] = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: _PerAxis[int | None] = None,
    axes: _PerAxis[int] | None = None,
    dtype: DTypeLike | None = None,
    memory: int | None = None,
    device: _DeviceLike = None,
) -> Any:
    """Convolves each axis with a Gaussian or a derivative of one, as `scipy.ndimage` does.

    `x` is an array, a Buffer, a Texture or a Dask array, and the result is of the same kind. An
    axis whose `sigma` is 0 is left alone. An integer result is truncated after each axis, so give
    `dtype="float32"` to keep the fractions. `memory` is the bytes of device memory to work in.
    """

    def reaches(count: int) -> list[int]:
        pairs = zip(_for_each(sigma, count), _for_each(radius, count), strict=True)
        return [int(truncate * float(s) + 0.5) if r is None or not s else r for s, r in pairs]

    options = _options(out, mode, cval, axes, dtype, memory, device)
    return _run("gaussian_filter", x, (sigma, order, truncate, radius), options, reaches)


def convolve(
    x: Any,
    weights: ArrayLike,
    out: Any = None,
    mode: _PerAxis[str] = "reflect",
    cval: float = 0.0,
    origin: _PerAxis[int] = 0,
    *,
    axes: _PerAxis[int] | None = None,
    dtype: DTypeLike | None = None,
    memory: int | None = None,
    device: _DeviceLike = None,
) -> Any:
    """Convolves with `weights`, which have a dimension for each axis, as `scipy.ndimage` does.

    `x` is an array, a Buffer, a Texture or a Dask array, and the result is of the same kind. An
    integer result is truncated and wraps around, so give `dtype="float32"` for negative weights.
    """
    options = _options(out, mode, cval, axes, dtype, memory, device)
    weights = np.array(weights)  # A Dask graph must not see later changes.
    reaches = functools.partial(_window_reaches, weights.shape, origin)
    return _run("convolve", x, (weights, origin), options, reaches)


def median_filter(
    x: Any,
    size: _PerAxis[int] | None = None,
    footprint: ArrayLike | None = None,
    out: Any = None,
    mode: _PerAxis[str] = "reflect",
    cval: float = 0.0,
    origin: _PerAxis[int] = 0,
    *,
    axes: _PerAxis[int] | None = None,
    dtype: DTypeLike | None = None,
    memory: int | None = None,
    device: _DeviceLike = None,
) -> Any:
    """Gives the median of a box of `size`, or of a `footprint`, as `scipy.ndimage` does.

    `x` is an array, a Buffer, a Texture or a Dask array, and the result is of the same kind. A
    window with an even number of elements gives the greater of its middle two.
    """
    options = _options(out, mode, cval, axes, dtype, memory, device)
    mask = None if footprint is None else np.array(footprint)
    reaches = functools.partial(_window_reaches, size if mask is None else mask.shape, origin)
    return _run("median_filter", x, (size, mask, origin), options, reaches)


def _options(*values: Any) -> dict[str, Any]:
    names = ("out", "mode", "cval", "axes", "dtype", "memory", "device")
    return dict(zip(names, values, strict=True))


def _for_each(argument: Any, count: int) -> list[Any]:
    return list(np.broadcast_to(np.array(argument, object), count))


def _window_reaches(size: Any, origin: Any, count: int) -> list[int]:
    """Returns a distance beyond which the window reads along none of the axes, for each of them."""
    return [int(np.max(size, initial=0) // 2 + np.max(np.abs(origin), initial=0))] * count


def _call(x: Any, *, function: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return getattr(_core, function)(x, *arguments, options)


def _run(
    name: str,
    x: Any,
    arguments: tuple[Any, ...],
    options: dict[str, Any],
    reaches: Callable[[int], list[int]],
) -> Any:
    """Calls a filter. `reaches(count)` says how far it reads along each of the filtered axes."""
    call = functools.partial(_call, function=name, arguments=arguments, options=options)
    dask = sys.modules.get("dask.array")
    if dask is None or not isinstance(x, dask.Array):
        return call(x)
    if options["out"] is not None:
        raise TypeError(
            f"{name}: a Dask array gives a lazy result, so store that in 'out' instead."
        )
    meta = call(np.empty((0,) * x.ndim, x.dtype))  # This also checks the arguments.
    axes = np.arange(x.ndim)
    if options["axes"] is not None:
        axes = axes[np.array(options["axes"], int, ndmin=1)]
    depth, boundary = dict.fromkeys(range(x.ndim), 0), dict.fromkeys(range(x.ndim), "none")
    modes = _for_each(options["mode"], len(axes))
    for axis, reach, mode in zip(axes.tolist(), reaches(len(axes)), modes, strict=True):
        # A chunk that holds a whole axis needs no overlap. Others stop at the array's edge, where
        # the filter applies its mode, unless that wraps around.
        if reach >= x.shape[axis] or x.numblocks[axis] == 1:
            x = x.rechunk({axis: -1})
        else:
            depth[axis] = int(reach)
            boundary[axis] = "periodic" if mode.endswith("wrap") else "none"
    return x.map_overlap(call, depth, boundary, meta=meta, token=f"pumice-{name}")
