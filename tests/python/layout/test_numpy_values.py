"""NumPy's scalars and masked arrays, where plain numbers and arrays are usual."""

import numpy as np
import pytest

import pumice as pm


@pytest.mark.parametrize(
    "value", [np.True_, np.False_, np.array(True), np.int8(-3), np.array(5), np.float32(0.1)]
)
def test_a_numpy_scalar_defines_a_macro(value):
    source = "#version 450\nbuffer B { float x; };\nvoid main() { x = VALUE; }"
    x = np.full(1, 9, np.float32)
    pm.Kernel(pm.Shader(source, defines={"VALUE": value})).run(1, x=x)
    assert x[0] == np.float32(value)


@pytest.mark.parametrize("wrap", [lambda it: it, np.array])
def test_numpy_scalars_are_constants(wrap):
    shader = pm.Shader("""
        override on: bool; override count: u32; override scale: f32;
        @group(0) @binding(0) var<storage, read_write> x: f32;
        @compute @workgroup_size(1) fn main() { if on { x = f32(count) * scale; } }""")
    constants = {"on": np.True_, "count": np.uint8(6), "scale": np.float16(0.5)}
    x = np.zeros(1, np.float32)
    pm.Kernel(shader, constants={name: wrap(it) for name, it in constants.items()}).run(1, x=x)
    assert x[0] == 3


def test_a_masked_structured_array_is_taken_unless_something_is_masked(rng):
    table = np.ma.zeros((3, 2), [("id", "i4"), ("at", [("xy", "f4", 2)])])
    table["id"] = rng.integers(100, size=(3, 2))
    assert pm.Buffer(table.T).numpy()["id"].tolist() == table["id"].T.tolist()
    table.mask["at"]["xy"][2, 0, 1] = True
    assert pm.Buffer(table[:2]).shape == (2, 2)
    with pytest.raises(pm.BindingError, match="mask"):
        pm.Buffer(table)
