"""Writes shaders that copy each scalar of some blocks to or from flat arrays.

A language needs a Writer here, and a place in WRITERS.
"""

from typing import ClassVar

import numpy as np
from random_types import Array, Numbers, Struct, pick


def flat_scalar(scalar):
    """The element of the flat array, `flat_<that>`, that holds scalars of this type."""
    return "uint32" if scalar == "bool" else scalar


def room(kind):
    """A multiple of 32 that is no less than the type's size in any layout."""
    match kind:
        case Numbers():
            return 32 * (4 if len(kind.shape) == 2 else 1)
        case Array():
            return kind.count * room(kind.element)
        case Struct():
            return sum(room(member) + 96 for member in kind.members.values())


def structs_in(kind):
    """The structs that a type needs, each after those that it needs in turn."""
    if isinstance(kind, Array):
        yield from structs_in(kind.element)
    if isinstance(kind, Struct):
        for member in kind.members.values():
            yield from structs_in(member)
        yield kind


class Writer:
    #: The name that `pumice.Shader` takes.
    language = None
    #: How the language spells each NumPy scalar that it has.
    scalars = None
    #: For each space, the kinds of length that a block's last array may have.
    lengths = None

    def __init__(self, rng):
        self.rng = rng

    def allows(self, kind, space):
        """Whether a Numbers or an Array, whose element is allowed, may be in that space."""
        return True

    def is_element(self, block):
        """Whether the block is declared as an array of its type, of which element 0 is used."""
        return False

    def source(self, blocks, flats, statements):
        """A whole shader. A "constant" length is named `length_<block>`, and defaults to 5."""
        raise NotImplementedError

    def load(self, numbers, place):
        """The value of a scalar, as the element type of its flat array."""
        return place

    def store(self, numbers, place, value):
        return f"{place} = {value};"

    def length(self, place):
        """The length of a run-time array, as a uint32; None if the language cannot tell."""
        raise NotImplementedError

    def place(self, block, path):
        """The expression for a scalar. Here matrices take the column first."""
        steps = [*path[:-1], *reversed(path[-1])]
        return block + "".join(f".{s}" if isinstance(s, str) else f"[{s}]" for s in steps)


class Glsl(Writer):
    language = "glsl"
    scalars: ClassVar = {"bool": "bool"} | {
        f"{kind}{bits}": f"{kind}{bits}_t"
        for kind in ("int", "uint", "float")
        for bits in (8, 16, 32, 64)
        if (kind, bits) != ("float", 8)
    }
    lengths: ClassVar = {
        "storage": ("fixed", "run-time", "constant"),
        "uniform": ("fixed", "constant"),
    }

    def declare(self, kind, name, block=None):
        match kind:
            case Array():
                length = {"fixed": kind.count, "run-time": "", "constant": f"length_{block}"}
                return self.declare(kind.element, f"{name}[{length[kind.length]}]")
            case Struct():
                return f"{kind.name} {name};"
            case Numbers(shape=()):
                return f"{self.scalars[kind.scalar]} {name};"
        dtype = np.dtype(kind.scalar)
        prefix = "b" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
        shape = "x".join(map(str, reversed(kind.shape)))
        return f"{prefix}{'vec' if len(kind.shape) == 1 else 'mat'}{shape} {name};"

    def block(self, block, binding):
        members, offset = [], 0
        for name, member in block.type.members.items():
            extra = pick(self.rng, ["", "", "", "", f", offset = {offset}", ", align = 64"])
            order = pick(self.rng, ["row_major", "column_major"])
            qualifiers = order if block.space == "push" else order + extra
            members.append(f"layout({qualifiers}) {self.declare(member, name, block.name)}")
            offset += room(member) + 64
        where = "push_constant" if block.space == "push" else f"binding = {binding}"
        return (
            f"layout(constant_id = {binding}) const int length_{block.name} = 5;\n"
            f"layout({pick(self.rng, ['std140', 'std430', 'scalar'])}, {where}) "
            f"{'buffer' if block.space == 'storage' else 'uniform'} Block_{block.name} "
            f"{{ {' '.join(members)} }} {block.name};"
        )

    def source(self, blocks, flats, statements):
        lines = [
            "#version 450",
            "#extension GL_EXT_shader_explicit_arithmetic_types : require",
            "#extension GL_EXT_scalar_block_layout : require",
            "layout(local_size_x = 1) in;",
        ]
        inner = {s.name: s for block in blocks for s in list(structs_in(block.type))[:-1]}
        for struct in inner.values():
            members = (self.declare(member, name) for name, member in struct.members.items())
            lines.append(f"struct {struct.name} {{ {' '.join(members)} }};")
        lines += [self.block(block, binding) for binding, block in enumerate(blocks)]
        lines += [
            f"layout(std430, set = 1, binding = {i}) buffer Flat{i} {{ {self.scalars[s]} flat_{s}[]; }};"
            for i, s in enumerate(flats)
        ]
        return "\n".join([*lines, "void main() {", *statements, "}"])

    def load(self, numbers, place):
        return f"uint({place})" if numbers.scalar == "bool" else place

    def store(self, numbers, place, value):
        return f"{place} = {value}{' != 0' if numbers.scalar == 'bool' else ''};"

    def length(self, place):
        return f"{place}.length()"


class Wgsl(Writer):
    language = "wgsl"
    scalars: ClassVar = {
        "int32": "i32",
        "uint32": "u32",
        "int64": "i64",
        "uint64": "u64",
        "float16": "f16",
        "float32": "f32",
        "float64": "f64",
    }
    lengths: ClassVar = {"storage": ("fixed", "run-time"), "uniform": ("fixed",)}

    def allows(self, kind, space):
        if isinstance(kind, Numbers):
            return not kind.atomic or (space == "storage" and kind.scalar in ("int32", "uint32"))
        # A uniform's arrays need a stride that is a multiple of 16.
        element = kind.element
        if space != "uniform" or not isinstance(element, Numbers):
            return True
        rows, columns = (*element.shape, 1, 1)[:2]
        return np.dtype(element.scalar).itemsize * (rows + (rows == 3)) * columns % 16 == 0

    def spell(self, kind):
        match kind:
            case Array(length="fixed"):
                return f"array<{self.spell(kind.element)}, {kind.count}>"
            case Array():
                return f"array<{self.spell(kind.element)}>"
            case Struct():
                return kind.name
        scalar = self.scalars[kind.scalar]
        if not kind.shape:
            return f"atomic<{scalar}>" if kind.atomic else scalar
        shape = "x".join(map(str, reversed(kind.shape)))
        return f"{'vec' if len(kind.shape) == 1 else 'mat'}{shape}<{scalar}>"

    def struct(self, struct, space):
        members = []
        for name, member in struct.members.items():
            choices = ["", "", "", "", "@align(32)", f"@size({room(member) + 4})"]
            attribute = pick(self.rng, choices)
            if space == "push" or getattr(member, "length", "") == "run-time":
                attribute = ""
            if space == "uniform" and (not members or not isinstance(member, Numbers)):
                attribute = "@align(32)"
            members.append(f"{attribute} {name}: {self.spell(member)}")
        return f"struct {struct.name} {{ {', '.join(members)} }}"

    def source(self, blocks, flats, statements):
        lines = ["enable f16;"] if "float16" in flats else []
        structs = {}
        for binding, block in enumerate(blocks):
            for struct in structs_in(block.type):
                structs.setdefault(struct.name, self.struct(struct, block.space))
            where = "" if block.space == "push" else f"@group(0) @binding({binding})"
            space = {"storage": "storage, read_write", "uniform": "uniform", "push": "immediate"}
            lines.append(f"{where} var<{space[block.space]}> {block.name}: {block.type.name};")
        lines += [
            f"@group(1) @binding({i}) var<storage, read_write> flat_{s}: array<{self.scalars[s]}>;"
            for i, s in enumerate(flats)
        ]
        main = ["@compute @workgroup_size(1) fn main() {", *statements, "}"]
        return "\n".join([*lines, *structs.values(), *main])

    def load(self, numbers, place):
        return f"atomicLoad(&{place})" if numbers.atomic else place

    def store(self, numbers, place, value):
        return f"atomicStore(&{place}, {value});" if numbers.atomic else f"{place} = {value};"

    def length(self, place):
        return f"arrayLength(&{place})"


class Slang(Writer):
    language = "slang"
    scalars = Glsl.scalars
    lengths: ClassVar = {"storage": ("fixed", "fixed", "run-time"), "uniform": ("fixed",)}
    layouts = ("Default", "Std140", "Std430", "Scalar")

    def __init__(self, rng):
        super().__init__(rng)
        self.elements = set()

    def allows(self, kind, space):
        if isinstance(kind, Numbers) and kind.atomic:
            return space == "storage" and kind.scalar in ("int32", "uint32")
        return True

    def is_element(self, block):
        last = list(block.type.members.values())[-1]
        if block.space == "storage" and getattr(last, "length", "fixed") == "fixed":
            self.elements.add(block.name)
        return block.name in self.elements

    def declare(self, kind, name):
        match kind:
            case Array():
                length = kind.count if kind.length == "fixed" else ""
                return self.declare(kind.element, f"{name}[{length}]")
            case Struct():
                return f"{kind.name} {name};"
        scalar = self.scalars[kind.scalar]
        if not kind.shape:
            return f"Atomic<{scalar}> {name};" if kind.atomic else f"{scalar} {name};"
        if len(kind.shape) == 1:
            return f"vector<{scalar}, {kind.shape[0]}> {name};"
        order = pick(self.rng, ["", "row_major", "column_major"])
        return f"{order} matrix<{scalar}, {kind.shape[0]}, {kind.shape[1]}> {name};"

    def source(self, blocks, flats, statements):
        lines, parameters = [], []
        for struct in {s.name: s for block in blocks for s in structs_in(block.type)}.values():
            members = (self.declare(member, name) for name, member in struct.members.items())
            lines.append(f"struct {struct.name} {{ {' '.join(members)} }};")
        for block in blocks:
            kind = block.type.name
            laid_out = f"{kind}, {pick(self.rng, self.layouts)}DataLayout"
            if block.space == "push":
                parameters.append(f"uniform {kind} {block.name}")
            elif block.space == "uniform":
                forms = [f"ConstantBuffer<{laid_out}>", f"ParameterBlock<{kind}>"]
                lines.append(f"{pick(self.rng, forms)} {block.name};")
            elif self.is_element(block):
                lines.append(f"RWStructuredBuffer<{laid_out}> {block.name};")
            else:
                lines.append(f"GLSLShaderStorageBuffer<{laid_out}> {block.name};")
        lines += [f"RWStructuredBuffer<{self.scalars[s]}> flat_{s};" for s in flats]
        main = f"[numthreads(1, 1, 1)] void main({', '.join(parameters)}) {{"
        return "\n".join([*lines, main, *statements, "}"])

    def load(self, numbers, place):
        if numbers.atomic:
            return f"{place}.load()"
        return f"uint({place})" if numbers.scalar == "bool" else place

    def store(self, numbers, place, value):
        if numbers.atomic:
            return f"{place}.store({value});"
        return f"{place} = {value}{' != 0' if numbers.scalar == 'bool' else ''};"

    def length(self, place):
        return None

    def place(self, block, path):
        """Slang's matrices take the row first."""
        start = f"{block}[0]" if block in self.elements else block
        return super().place(start, (*path[:-1], path[-1][::-1]))


WRITERS = [Glsl, Wgsl, Slang]
