"""Texture formats whose channels share a word."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm

TOPS = np.array([1023, 1023, 1023, 3])


@pytest.mark.parametrize(
    ("format", "dtype"), [("rgb10a2uint", "u2"), ("rgb10a2uint", "i8"), ("rgb10a2unorm", "i4")]
)
def test_integers_are_stored_as_they_are_and_must_fit(format, dtype, rng):
    data = rng.integers(0, TOPS + 1, (3, 300, 4)).astype(dtype)
    expected = data if format.endswith("uint") else (data / TOPS).astype(np.float32)
    texture = pm.Texture(data, format=format)
    assert_array_equal(texture.numpy(), expected)
    for channel, value in [(0, 1024), (3, 4), (2, -1)]:
        wrong = data[::-1].copy()
        wrong[2, 299, channel] = np.array(value).astype(dtype)
        with pytest.raises(pm.BindingError, match=f"{wrong[2, 299, channel]}.*channel {channel}"):
            texture.write(wrong)
    assert_array_equal(texture.numpy(), expected)
    opaque = pm.Texture(data[..., :3], format=format).numpy()
    assert_array_equal(opaque[..., 3], 1)


def test_a_result_that_its_array_cannot_hold_is_refused():
    shader = pm.Shader("""#version 450
    layout(rgb10_a2ui) writeonly uniform uimage2D target;
    void main() { imageStore(target, ivec2(0), uvec4(1, 256, 1, 1)); }""")
    with pytest.raises(pm.BindingError, match="does not fit uint8"):
        pm.Kernel(shader).run(1, target=np.zeros((1, 1, 4), np.uint8))


def test_small_floats_round_to_the_nearest_finite_value(rng):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = halves[::8]
    values = np.concatenate([ties, ties * (1 + 2**-20), 2 ** rng.uniform(-24, 18, 256)])
    special = [-1, -np.inf, np.inf, np.nan, 1e30, 65024, 64512, 65535]
    data = np.concatenate([values, special]).astype(np.float32).reshape(8, -1)
    got = pm.Texture(np.stack([data] * 3, -1), format="rg11b10ufloat").numpy().reshape(-1, 3)
    data = data.ravel().astype(np.float64)
    for channel, step in enumerate([16, 16, 32]):
        finite = halves[::step]
        codes = np.rint(np.interp(data, finite, np.arange(len(finite))))
        expected = finite[np.nan_to_num(codes).astype(int)]
        assert_array_equal(got[:, channel], np.where(data < np.inf, expected, data))
