"""Random nested types, values of them in every host form, and the scalars that they hold.

Nothing here knows an offset. `shader_writers.py` turns the types into shaders.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np


@dataclass
class Numbers:
    """A scalar, a vector of shape (n,), or a matrix of shape (rows, columns)."""

    scalar: str
    shape: tuple = ()
    atomic: bool = False


@dataclass
class Array:
    element: object
    count: int
    length: str = "fixed"  # Or "run-time", or "constant" for a specialization constant.


@dataclass
class Struct:
    name: str
    members: dict


@dataclass
class Block:
    name: str
    space: str  # "storage", "uniform" or "push"
    type: Struct


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


class TypeMaker:
    """Makes the types that a writer's language allows, from the given scalars."""

    def __init__(self, rng, writer, scalars):
        self.rng, self.writer, self.scalars = rng, writer, scalars
        self.structs = 0

    def block(self, space):
        """The members of a block. Those of push constants fit in any device's 128 bytes."""
        while True:
            struct = self.struct(depth=0 if space == "push" else 3, space=space)
            last = list(struct.members.values())[-1]
            if isinstance(last, Array) and space != "push":
                last.length = pick(self.rng, self.writer.lengths[space])
            if len(list(leaves(struct))) <= (8 if space == "push" else 60):
                return struct

    def struct(self, depth, space):
        self.structs += 1
        name = f"S{self.structs}"
        count = self.rng.integers(1, 4 if space == "push" else 6)
        return Struct(name, {f"m{i}": self.any(depth, space) for i in range(count)})

    def any(self, depth, space):
        kind = pick(self.rng, ["numbers", "numbers", "array", "struct"]) if depth else "numbers"
        if kind == "struct":
            return self.struct(depth - 1, space)
        while True:
            if kind == "array":
                made = Array(self.any(depth - 1, space), int(self.rng.integers(1, 5)))
            else:
                made = self.numbers()
            if self.writer.allows(made, space):
                return made

    def numbers(self):
        scalar = pick(self.rng, self.scalars)
        rank = self.rng.integers(3 if scalar.startswith("float") else 2)
        shape = tuple(self.rng.integers(2, 5, rank).tolist())
        return Numbers(scalar, shape, atomic=not shape and self.rng.random() < 0.2)


def leaves(kind, path=()):
    """Each scalar's Numbers and path: names, indices, and a last tuple within the Numbers."""
    match kind:
        case Numbers():
            for index in np.ndindex(kind.shape):
                yield kind, (*path, index)
        case Array():
            for index in range(kind.count):
                yield from leaves(kind.element, (*path, index))
        case Struct():
            for name, member in kind.members.items():
                yield from leaves(member, (*path, name))


def at(array, path):
    """A view of what a path selects in a structured array."""
    for step in path:
        array = array[step] if isinstance(step, str) else array[(*np.index_exp[step], ...)]
    return array


def dtype_of(kind, rng=None):
    """With `rng`, fields come in any order, alignment and byte order, and some are wider."""
    match kind:
        case Numbers():
            dtype = np.dtype(kind.scalar)
            if rng and dtype.kind != "b" and rng.random() < 0.3:
                dtype = np.dtype(dtype.kind + "8")
            if rng and rng.random() < 0.2:
                dtype = dtype.newbyteorder()
            return np.dtype((dtype, kind.shape))
        case Array():
            element = dtype_of(kind.element, rng)
            return np.dtype((element.base, (kind.count, *element.shape)))
        case Struct():
            fields = [(name, dtype_of(member, rng)) for name, member in kind.members.items()]
            if rng:
                rng.shuffle(fields)
            return np.dtype(fields, align=bool(rng and rng.random() < 0.5))


def random_value(kind, rng):
    """A structured array of no dimensions, whose integers use their whole range."""
    value = np.zeros((), dtype_of(kind))
    for numbers, path in leaves(kind):
        dtype = np.dtype(numbers.scalar)
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            at(value, path)[...] = rng.integers(limits.min, limits.max, dtype=dtype, endpoint=True)
        else:
            at(value, path)[...] = rng.random() < 0.5 if dtype.kind == "b" else rng.uniform(1, 999)
    return value


def recast(value, dtype):
    """The same values in a dtype whose fields have the same names."""
    result = np.zeros(value.shape, dtype)
    if not dtype.names:
        result[...] = value
    for name in dtype.names or ():
        result[name] = recast(value[name], dtype[name].base)
    return result


def any_form(kind, value, rng):
    """The value as a random mixture of arrays, lists, dicts, dataclasses and dicts of arrays."""
    while isinstance(kind, Array):
        kind = kind.element
    form = pick(rng, ["array", "list", "members"])
    if form == "array":
        return np.array(recast(value, dtype_of(kind, rng).base), order=pick(rng, "CF"))
    if value.ndim and (form == "list" or isinstance(kind, Numbers)):
        return [any_form(kind, value[i, ...], rng) for i in range(len(value))]
    if isinstance(kind, Numbers):
        return value.item() if form == "list" else value[()]
    members = {name: any_form(inner, value[name], rng) for name, inner in kind.members.items()}
    return members if rng.random() < 0.9 else dataclasses.make_dataclass("D", members)(**members)
