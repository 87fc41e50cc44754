"""Deferred array work and views, together with graphs, profiles and Textures."""

import numpy as np
import pytest
from helpers import traffic
from numpy.testing import assert_array_equal

import pumice as pm
import pumice.numpy as xp


def test_deferred_work_keeps_its_place_around_replays(rng):
    start = rng.integers(-99, 99, 50, np.int32)
    x = xp.asarray(start)
    with pm.record() as inner:
        x *= 3
    first = x + 1
    inner.replay(2)
    second = x + 1
    with pm.record() as outer:
        before = x + second
        inner.replay(2)
        after = x + before
    outer.replay(2)
    assert_array_equal(first.numpy(), start + 1)
    assert_array_equal(before.numpy(), start * (81 + 9) + 1)
    assert_array_equal(after.numpy(), start * (729 + 81 + 9) + 1)


def test_a_profile_has_the_deferred_work_of_its_own_block(rng):
    x = xp.asarray(rng.random(100, np.float32))
    earlier = xp.sqrt(x)
    with pm.profile() as profile:
        total = xp.exp(x).sum()
    later = xp.floor(x)
    for result in (earlier, total, later):
        result.numpy()
    assert [(entry.name, entry.calls) for entry in profile.kernels] == [("exp+sum", 1)]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1:4],
        lambda x: x[::-1, 1::2, 2::-1],
        lambda x: x.T[:, :5, :4],
        lambda x: x[..., 1],
        lambda x: x.reshape(-1)[3:63].reshape(3, 5, 4),
    ],
)
def test_any_view_is_copied_to_and_from_a_texture(rng, view):
    data = rng.integers(0, 256, (6, 7, 4), np.uint8)
    buffer, model = pm.Buffer(data), pm.Texture(view(data))
    before = traffic()
    texture = pm.Texture(view(buffer))
    back = xp.asarray(texture)
    assert traffic() == before
    assert_array_equal(back.numpy(), model.numpy(), strict=True)
    if texture.shape == view(data).shape:
        target, expected = pm.Buffer(~data), ~data
        view(target).write(texture)
        view(expected)[...] = view(data)
        assert_array_equal(target.numpy(), expected)


def test_a_texture_takes_an_expression_and_does_not_change_one(rng):
    data = rng.random((5, 6), np.float32)
    buffer = xp.asarray(data)
    doubled = buffer * 2
    buffer.write(pm.Texture(xp.broadcast_to(buffer[0] + 1, (5, 6))))
    assert_array_equal(doubled.numpy(), data * 2)
    assert_array_equal(buffer.numpy(), np.broadcast_to(data[0] + 1, (5, 6)))
