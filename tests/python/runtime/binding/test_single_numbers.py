"""A Buffer of no dimensions, as a reduction gives, binds wherever an array of one would."""

import pytest
from numpy.testing import assert_array_equal

import pumice as pm
from pumice import ops


def subtracting(declared, read):
    return pm.Kernel(
        pm.Shader(f"""
        struct Wrapped {{ items: array<i32> }}
        @group(0) @binding(0) var<storage> least: {declared};
        @group(0) @binding(1) var<storage, read_write> data: array<i32>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            data[id.x] -= {read};
        }}""")
    )


@pytest.mark.parametrize(
    ("declared", "read"),
    [
        ("i32", "least"),
        ("array<i32>", "least[arrayLength(&least) - 1]"),
        ("array<i32, 1>", "least[0]"),
        ("Wrapped", "least.items[0]"),
    ],
)
def test_one_number_binds_to_an_array_of_one(rng, declared, read):
    numbers = rng.integers(-1000, 1000, 20, "i4")
    data = pm.Buffer(numbers)
    subtracting(declared, read).run(20, data=data, least=ops.reduce(data, "min"))
    assert_array_equal(data.numpy(), numbers - numbers.min())


@pytest.mark.parametrize(
    ("declared", "read"),
    [
        ("array<i32, 2>", "least[1]"),
        ("array<vec2i>", "least[0].y"),
        ("array<f32>", "i32(least[0])"),
    ],
)
def test_one_number_does_not_bind_to_more_or_to_another_type(rng, declared, read):
    data = pm.Buffer(rng.integers(-1000, 1000, 20, "i4"))
    with pytest.raises(pm.BindingError, match="'least' expects"):
        subtracting(declared, read).run(20, data=data, least=ops.reduce(data, "min"))
