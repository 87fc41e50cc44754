"""Lets kernels, with their bindings, travel to other processes and machines.

Unpickled objects are made on the receiving process's default device. Stored pickles refer to the
functions here that rebuild objects, so those must keep their names and arguments.
"""

from __future__ import annotations

import copyreg
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from numpy.typing import NDArray

from pumice._core import Buffer, Kernel, Resource, Sampler, Shader, Texture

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


def _buffer(saved: bytes) -> Buffer:
    return Buffer.deserialize(saved)


def _reduce_buffer(buffer: Buffer) -> _Recipe:
    return _buffer, (buffer.serialize(),)


_RECIPES: dict[type, Callable[[Any], _Recipe]] = {
    Buffer: _reduce_buffer,
    Sampler: _reduce_sampler,
    Texture: _reduce_texture,
}


class _Identity:
    """The one Python object that represents a resource in a pickle.

    A resource can have many Python handles, but pickle recognizes repeats only by identity.
    """

    def __init__(self, resource: Resource) -> None:
        self.resource = resource

    def __reduce__(self) -> _Recipe:
        return _RECIPES[type(self.resource)](self.resource)


# An entry lasts as long as some pickler's memo holds its _Identity.
_identities: WeakValueDictionary[Resource, _Identity] = WeakValueDictionary()


def _resource(made: Resource | _Identity) -> Resource:
    if isinstance(made, Resource):
        return made
    # `copy.copy` passes the _Identity itself, without rebuilding it.
    make, arguments = made.__reduce__()
    copied: Resource = make(*arguments)
    return copied


def _reduce_resource(resource: Resource) -> _Recipe:
    return _resource, (_identities.setdefault(resource, _Identity(resource)),)


def register() -> None:
    """Tells `pickle` and `copy` about pumice's classes."""
    copyreg.pickle(Kernel, _reduce_kernel)
    for kind in _RECIPES:
        copyreg.pickle(kind, _reduce_resource)
