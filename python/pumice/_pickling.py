"""Lets kernels, with their bindings, travel to other processes and machines.

Unpickled objects are made on the receiving process's default device. Stored pickles refer to the
functions here that rebuild objects, so those must keep their names and arguments.
"""

from __future__ import annotations

import copyreg
import functools
import itertools
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from numpy.typing import NDArray

import pumice
from pumice._core import Buffer, Function, Kernel, Resource, Sampler, Shader, Texture
from pumice._subclasses import SelfEquality

type _Recipe = tuple[Callable[..., Any], tuple[Any, ...]]


class _Unavailable:
    """Stands in for an object that a worker process could not rebuild. Any use raises the error.

    A pool's worker dies if unpickling its task raises, and the pool then waits for ever. An error
    that the task itself raises goes back to the caller.
    """

    def __init__(self, error: Exception) -> None:
        self._error = error

    def _fail(self, *_arguments: object, **_options: object) -> NoReturn:
        raise self._error

    __getattr__ = __getitem__ = __setitem__ = __iter__ = __len__ = __bool__ = _fail
    __array__ = __bytes__ = __float__ = __int__ = __reduce_ex__ = _fail


def _failing_at_first_use[**P](rebuild: Callable[P, Any]) -> Callable[P, Any]:
    """Makes `rebuild` return an _Unavailable in a worker process that cannot use the device."""

    @functools.wraps(rebuild)
    def guarded(*arguments: P.args, **options: P.kwargs) -> Any:
        try:
            return rebuild(*arguments, **options)
        except pumice.DeviceError as error:
            processes = sys.modules.get("multiprocessing")
            if processes is None or processes.parent_process() is None:
                raise
            return _Unavailable(error)

    return guarded


@_failing_at_first_use
def _kernel(shader: Shader, options: dict[str, Any], bindings: dict[str, Any]) -> Kernel:
    kernel = Kernel(shader, **options)
    for name, value in bindings.items():
        try:
            kernel.set({name: value})
        except pumice.BindingError:
            # A strided view was gathered into the shader's layout, and arrives as a packed copy.
            # With a new axis that is a view again, and what the shader writes still reaches it.
            if not isinstance(value, Buffer):
                raise
            kernel.set({name: value[None]})
    return kernel


@_failing_at_first_use
def _function(shader: Shader, name: str, options: dict[str, Any]) -> Function:
    return shader.function(name, **options)


@_failing_at_first_use
def _sampler(options: dict[str, Any]) -> Sampler:
    return Sampler(**options)


@_failing_at_first_use
def _texture(
    levels: list[NDArray[Any]], options: dict[str, Any], sampler: Sampler | None
) -> Texture:
    texture = Texture(levels[0], mips=len(levels), **options)
    for level, pixels in enumerate(levels[1:], 1):
        texture.mip(level).write(pixels)
    return texture if sampler is None else texture.with_sampler(sampler)


def _image_file(
    path: Path, max_bytes: int | None, volume: bool, channels: list[str], page: int | None
) -> pumice.ImageFile:
    return pumice.open_image(path, max_bytes, volume=volume, channels=channels, page=page)


def _key(resource: Resource) -> int:
    """Returns a number that only handles of this resource have, for as long as it lives."""
    return Resource.__hash__(resource)


def _check_separate(kernel: Kernel, bindings: Mapping[str, Any]) -> None:
    """Raises if the shader writes memory that is bound as two parts, which would become copies."""
    parts = {name: it for name, it in bindings.items() if isinstance(it, Buffer | Texture)}
    written = [it.name for it in kernel.parameters if it.written and it.name in parts]
    for name, other in itertools.product(written, parts):
        a, b = parts[name], parts[other]
        if type(a) is type(b) and _key(a) != _key(b) and a._overlaps(b):  # type: ignore[union-attr]
            raise pumice.BindingError(
                f"Cannot pickle or copy this kernel: it writes '{name}', which shares memory with "
                f"'{other}', and the two would become separate copies.\n"
                "  Bind the same object to both, or bind the parts after unpickling."
            )


def _reduce_kernel(kernel: Kernel) -> _Recipe:
    bindings = kernel.bindings()
    _check_separate(kernel, bindings)
    options = {
        "entry": kernel.entry,
        "constants": kernel.constants,
        "subgroup_size": kernel.subgroup_size,
        "bounds_checks": kernel.bounds_checks,
        "checked": kernel.checked,
    }
    return _kernel, (kernel.shader, options, bindings)


def _reduce_function(function: Function) -> _Recipe:
    options = {
        "constants": function.constants,
        "bounds_checks": function.bounds_checks,
        "checked": function.checked,
    }
    return _function, (function.shader, function.name, options)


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


@_failing_at_first_use
def _buffer(saved: bytes) -> Buffer:
    return Buffer.deserialize(saved)


def _reduce_buffer(buffer: Buffer) -> _Recipe:
    return _buffer, (buffer.serialize(),)


_RECIPES: dict[type, Callable[[Any], _Recipe]] = {
    Buffer: _reduce_buffer,
    SelfEquality: _reduce_buffer,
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
_identities: WeakValueDictionary[int, _Identity] = WeakValueDictionary()


def _resource(made: Resource | _Identity) -> Resource:
    if not isinstance(made, _Identity):
        return made
    # `copy.copy` passes the _Identity itself, without rebuilding it.
    make, arguments = made.__reduce__()
    copied: Resource = make(*arguments)
    return copied


def _reduce_resource(resource: Resource) -> _Recipe:
    return _resource, (_identities.setdefault(_key(resource), _Identity(resource)),)


def register() -> None:
    """Tells `pickle` and `copy` about pumice's classes."""
    copyreg.pickle(Kernel, _reduce_kernel)
    copyreg.pickle(Function, _reduce_function)
    for kind in _RECIPES:
        copyreg.pickle(kind, _reduce_resource)
