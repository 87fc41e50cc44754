"""Lets kernels, with their bindings, travel to other processes and machines.

What is unpickled lies on that process's default device.
"""

from __future__ import annotations

import copyreg
import math
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from pumice._core import Buffer, Kernel, Sampler, Shader, Texture

type _Recipe = tuple[Callable[..., Any], tuple[Any, ...]]


def _kernel(shader: Shader, options: dict[str, Any], bindings: dict[str, Any]) -> Kernel:
    kernel = Kernel(shader, **options)
    kernel.set(bindings)
    return kernel


def _sampler(options: dict[str, Any]) -> Sampler:
    return Sampler(**options)


def _texture(
    levels: list[NDArray[Any]], options: dict[str, Any], sampler: Sampler | None
) -> Texture:
    texture = Texture(levels[0], mips=len(levels), **options)
    for level, pixels in enumerate(levels[1:], 1):
        texture.mip(level).write(pixels)
    return texture if sampler is None else texture.with_sampler(sampler)


def _reduce_kernel(kernel: Kernel) -> _Recipe:
    options = {
        "entry": kernel.entry,
        "constants": kernel.constants,
        "subgroup_size": kernel.subgroup_size,
        "bounds_checks": kernel.bounds_checks,
        "checked": kernel.checked,
    }
    return _kernel, (kernel.shader, options, kernel.bindings())


def _reduce_sampler(sampler: Sampler) -> _Recipe:
    return _sampler, ({"filter": sampler.filter, "wrap": sampler.wrap, "compare": sampler.compare},)


def _reduce_texture(texture: Texture) -> _Recipe:
    options = {
        "format": texture.format,
        "grey": texture.grey,
        "dimension": texture.dimension,
        "layers": texture.layers,
    }
    levels = [texture.mip(level).numpy() for level in range(texture.mips)]
    return _texture, (levels, options, texture.sampler)


def _reduce_buffer(buffer: Buffer) -> _Recipe:
    # An array would lose the padding that a shader counts on.
    padded = buffer.nbytes != math.prod(buffer.shape) * buffer.dtype.itemsize
    return Buffer, (bytes(buffer) if padded else buffer.read(),)


def register() -> None:
    """Tells `pickle` and `copy` about pumice's classes."""
    copyreg.pickle(Kernel, _reduce_kernel)
    copyreg.pickle(Sampler, _reduce_sampler)
    copyreg.pickle(Texture, _reduce_texture)
    copyreg.pickle(Buffer, _reduce_buffer)
