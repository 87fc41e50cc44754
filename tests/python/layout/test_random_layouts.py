"""Random types in random layouts, judged by the shader, which copies them scalar by scalar.

PUMICE_RANDOM_TYPES sets how many types each language gets.
"""

import os
from collections import defaultdict

import numpy as np
import pytest
from helpers import skip_for
from random_types import Block, TypeMaker, any_form, at, dtype_of, leaves, pick, random_value
from shader_writers import WRITERS, flat_scalar

import pumice as pm

TYPES = int(os.environ.get("PUMICE_RANDOM_TYPES", "48"))
TYPES_IN_A_SHADER = 4
FEATURES = {
    "int8": "shaderInt8",
    "int16": "shaderInt16",
    "int64": "shaderInt64",
    "float16": "shaderFloat16",
    "float64": "shaderFloat64",
}


class Trial:
    """A shader that copies each type out of one block and into another, and what it must give."""

    def __init__(self, writer, rng):
        self.writer, self.rng = writer, rng
        self.blocks, self.statements, self.constants = [], [], {}
        self.given, self.expected = defaultdict(list), defaultdict(list)
        self.sources, self.targets, self.elements = {}, [], set()

    def slot(self, scalar, given, expected):
        flat = flat_scalar(scalar)
        self.given[flat].append(given)
        self.expected[flat].append(expected)
        return f"flat_{flat}[{len(self.given[flat]) - 1}]"

    def declare(self, space, kind):
        """Adds a block. Gives its name, and the length of its run-time array or None."""
        name = f"b{len(self.blocks)}"
        self.blocks.append(Block(name, space, kind))
        if self.writer.is_element(self.blocks[-1]):
            self.elements.add(name)
        member, last = list(kind.members.items())[-1]
        length = getattr(last, "length", "fixed")
        if length == "constant":
            self.constants[f"length_{name}"] = last.count
        if length != "run-time":
            return name, None
        measured = self.writer.length(f"{name}.{member}")
        if measured:
            self.statements.append(f"{self.slot('uint32', 0, last.count)} = {measured};")
        return name, last.count

    def add_source(self, space, kind):
        name, _ = self.declare(space, kind)
        value = random_value(kind, self.rng)
        form = any_form(kind, value, self.rng)
        self.sources[name] = space, [form] if name in self.elements else form
        for numbers, path in leaves(kind):
            slot = self.slot(numbers.scalar, 0, at(value, path).item())
            loaded = self.writer.load(numbers, self.writer.place(name, path))
            self.statements.append(f"{slot} = {loaded};")

    def add_target(self, kind):
        name, count = self.declare("storage", kind)
        value = random_value(kind, self.rng)
        self.targets.append((name, kind, count, value))
        for numbers, path in leaves(kind):
            number = at(value, path).item()
            slot = self.slot(numbers.scalar, number, number)
            self.statements.append(self.writer.store(numbers, self.writer.place(name, path), slot))

    def run(self):
        source = self.writer.source(self.blocks, list(self.given), self.statements)
        print(source)
        shader = pm.Shader(source, self.writer.language)
        kernel = pm.Kernel(shader, constants=self.constants)
        flats = {flat: np.array(given, flat) for flat, given in self.given.items()}
        bound = {f"flat_{flat}": array for flat, array in flats.items()}
        for name, (space, value) in self.sources.items():
            as_buffer = space != "push" and self.buffer_fits(name)
            bound[name] = shader.buffer(name, value) if as_buffer else value
        for name, kind, count, _ in self.targets:
            if self.buffer_fits(name):
                bound[name] = shader.buffer(name, count=1 if name in self.elements else count)
            else:
                bound[name] = np.zeros((1,) * (name in self.elements), dtype_of(kind, self.rng))
        kernel.run(1, **bound)

        for flat, array in flats.items():
            assert array.tolist() == self.expected[flat], flat
        for name, kind, _, value in self.targets:
            result = bound[name]
            if name in self.elements:
                result = result.numpy() if isinstance(result, pm.Buffer) else result
                result = result.reshape(())
            check(result, kind, value, self.rng)

    def buffer_fits(self, name):
        """Half the time, if the shader alone knows the block's length."""
        return f"length_{name}" not in self.constants and self.rng.random() < 0.5


def check(result, kind, value, rng):
    paths = [path for _, path in leaves(kind)]
    if isinstance(result, pm.Buffer):
        *steps, last = path = pick(rng, paths)
        text = "".join(f".{s}" if isinstance(s, str) else f"[{s}]" for s in (*steps, *last))
        assert result[text] == at(value, path), text
        result = result.numpy()
        assert result.dtype == value.dtype
    for path in paths:
        assert at(result, path) == at(value, path), path


@pytest.mark.once
@pytest.mark.parametrize("batch", range(TYPES // TYPES_IN_A_SHADER))
@pytest.mark.parametrize("writer_class", WRITERS)
def test_the_shader_sees_each_scalar_and_so_does_the_host(writer_class, batch, rng, device):
    writer = writer_class(rng)
    needs = {scalar: FEATURES.get(scalar.removeprefix("u")) for scalar in writer.scalars}
    scalars = [scalar for scalar, need in needs.items() if not need or device.info.has(need)]
    maker = TypeMaker(rng, writer, scalars)
    trial = Trial(writer, rng)
    for index in range(TYPES_IN_A_SHADER):
        space = pick(rng, ["storage", "storage", "uniform", "push" if index == 0 else "storage"])
        kind = maker.block(space)
        trial.add_source(space, kind)
        trial.add_target(kind)
    try:
        trial.run()
    except pm.FeatureError as error:
        skip_for(error)
