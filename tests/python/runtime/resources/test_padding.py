"""No reinterpretation of a Buffer shows its padding as data, unless it goes through `as_bytes`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm

SHADER = pm.Shader("""
struct Body { id: u32, at: vec3f }
@group(0) @binding(0) var<storage> points: array<vec3f>;
@group(0) @binding(1) var<storage> bodies: array<Body>;
@group(0) @binding(2) var<storage> turns: array<mat3x3f>;
@compute @workgroup_size(1) fn main() {}""")
BODY = {"names": ["id", "at"], "formats": ["u4", ("f4", 3)], "offsets": [0, 16], "itemsize": 32}


@pytest.mark.parametrize(
    ("block", "reinterpret"),
    [
        ("points", lambda it: it.view(4, "f4")),
        ("points", lambda it: it.view((6, 4), "f4")),
        ("points", lambda it: it.slice(2, 2).view(2, "u8")),
        ("points", lambda it: pm.Texture.texel_buffer(it, "r32float")),
        ("bodies", lambda it: it.view(2, "u4")),
        ("bodies", lambda it: it.view(6, np.dtype([("id", "u4"), ("next", "u4")]))),
        ("bodies", lambda it: it.view(4, np.dtype(BODY | {"itemsize": 48}))),
        ("turns", lambda it: it.view(9, "f4")),
    ],
)
def test_showing_padding_is_refused(block, reinterpret):
    with pytest.raises(pm.BindingError, match="padding.*\n.*as_bytes"):
        reinterpret(SHADER.buffer(block, count=6))


def test_views_that_keep_off_the_padding_have_the_values(rng):
    values = rng.random((6, 3), np.float32)
    points = SHADER.buffer("points", values)
    assert_array_equal(points.view((6, 3)).numpy(), values)
    assert_array_equal(points.view((2, 2, 3)).numpy(), values[:4].reshape(2, 2, 3))
    assert_array_equal(points.at(4).view(3, "u4").numpy(), values[4].view("u4"))
    assert_array_equal(points.as_bytes().view((6, 4), "f4").numpy()[:, :3], values)
    bodies = SHADER.buffer("bodies", {"id": np.arange(6), "at": values})
    assert_array_equal(bodies.view(6, np.dtype(BODY)).numpy()["at"], values)
    assert_array_equal(bodies.view((3, 2)).numpy()["at"], values.reshape(3, 2, 3))
