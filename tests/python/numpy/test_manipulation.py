"""Reshaping, reordering, joining and splitting Buffers, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm
import pumice.numpy as xp


def windows(m):
    return np.lib.stride_tricks.sliding_window_view if m is np else xp.sliding_window_view


# Each function gets the namespace, and a view of shape (2, 3, 4) that is not contiguous.
CASES = {
    "broadcast_to": lambda m, x: m.broadcast_to(x[:, :1], (2, 2, 5, 4)),
    "broadcast_arrays": lambda m, x: m.broadcast_arrays(x[0, 0], x[..., :1]),
    "expand_dims": lambda m, x: m.expand_dims(x, axis=(-1, 1)),
    "squeeze": lambda m, x: (x[:1, :, :1].squeeze(), m.squeeze(x[:1, :1], axis=1)),
    "atleast": lambda m, x: (*m.atleast_3d(x[0], x[0, 0]), m.atleast_2d(x[0, 0, 0, ...])),
    "transpose": lambda m, x: (x.T, x.mT, x.transpose(1, 2, 0), m.permute_dims(x, (-1, 0, 1))),
    "moveaxis": lambda m, x: (m.moveaxis(x, (0, 2), (1, 0)), x.swapaxes(0, -1)),
    "flip": lambda m, x: (m.flip(x), m.flip(x, axis=(0, 2)), m.fliplr(x), m.flip(x[:0])),
    "rot90": lambda m, x: [m.rot90(x, k, (2, 1)) for k in (-1, 0, 2, 5)],
    "unstack": lambda m, x: m.unstack(x, axis=1),
    "split": lambda m, x: m.split(x, 2, axis=-1) + m.split(x, [2, 1, 9], axis=1),
    "array_split": lambda m, x: m.array_split(x, 3, axis=2),
    "sliding_window_view": lambda m, x: windows(m)(x, (2, 3), (1, 2)),
    "reshape": lambda m, x: (x.reshape(-1, 8), x.reshape((4, 6), order="F"), x[:0].reshape(0, 7)),
    "ravel": lambda m, x: (x.ravel(), x.flatten("F"), m.ravel(x[0, 0, 0])),
    "concat": lambda m, x: m.concat([x, x[:, :0], x[:, ::-2]], axis=1),
    "concat flat": lambda m, x: m.concatenate((x[0], x[1] > 50), axis=None),
    "stack": lambda m, x: (m.stack([x[0], x[1]], axis=-1), m.stack([x[0, 0, 0], x[1, 1, 1]])),
    "stacks": lambda m, x: [f([x[0, 0], x[1, 1]]) for f in (m.hstack, m.vstack, m.dstack)],
    "column_stack": lambda m, x: m.column_stack([x[0, :, 0], x[1]]),
    "append": lambda m, x: m.append(x, x[:1], axis=0),
    "repeat": lambda m, x: (m.repeat(x, 3, axis=1), x.repeat(2), x.repeat(0, 0)),
    "repeat by counts": lambda m, x: (x.repeat([0, 3, 1], 1), m.repeat(x, x[0, 0] % 3, axis=2)),
    "tile": lambda m, x: (m.tile(x[0], (2, 1, 3)), m.tile(x, 0)),
    "roll": lambda m, x: (m.roll(x, -29), m.roll(x, (1, 6, -1), axis=(1, 2, 2)), m.roll(x[:0], 1)),
    "pad constant": lambda m, x: m.pad(x[0], ((1, 0), (2, 3)), constant_values=((5, 6), (7, 8))),
    "pad empty": lambda m, x: m.pad(x[0, :0], 1),
    "pad edge": lambda m, x: m.pad(x[0], (1, 2), "edge"),
    "pad reflect": lambda m, x: (m.pad(x[0], 7, "reflect"), m.pad(x[0, :1], 2, "reflect")),
    "pad symmetric": lambda m, x: m.pad(x[0], (9, 2), "symmetric"),
    "pad wrap": lambda m, x: m.pad(x[0], (2, 9), "wrap"),
    "diff": lambda m, x: (m.diff(x, n=2), m.diff(x > 50, axis=0), m.diff(x, n=9)),
    "diff with ends": lambda m, x: m.diff(x, axis=1, prepend=x[0, 0, 0], append=x[:, :2]),
}


@pytest.mark.parametrize("name", CASES)
def test_results_and_sharing_are_numpys(rng, name):
    base = rng.integers(0, 100, (2, 4, 4), np.int32)
    array, buffer = base[:, :0:-1], pm.Buffer(base)[:, :0:-1]
    results, references = CASES[name](xp, buffer), CASES[name](np, array)
    assert isinstance(results, tuple) == isinstance(references, tuple)
    if isinstance(results, pm.Buffer):
        results, references = [results], [references]
    for got, expected in zip(results, references, strict=True):
        assert_array_equal(got.numpy(), expected, strict=True)
        assert xp.shares_memory(got, buffer) == np.shares_memory(expected, array)


def test_reshape_gives_a_view_exactly_where_numpy_does(rng):
    base = rng.integers(0, 100, (4, 6, 4), np.int32)
    whole = pm.Buffer(base)
    for _ in range(300):
        key = tuple(slice(None, rng.choice([None, 1, 2]), rng.choice([1, 1, 2, -1])) for _ in "xyz")
        order = rng.permutation(3).tolist() if rng.random() < 0.5 else [0, 1, 2]
        array, buffer = base[key].transpose(order), whole[key].transpose(order)
        first = rng.choice([n for n in range(1, 97) if array.size % n == 0] if array.size else [1])
        shape = [first, -1, 1 if array.size // first % 2 else 2, 1]
        expected = array.reshape(shape)
        if array.size == 0 or np.shares_memory(expected, base):
            assert_array_equal(buffer.reshape(shape, copy=False).numpy(), expected)
        else:
            with pytest.raises(ValueError, match="no view"):
                xp.reshape(buffer, shape, copy=False)


def test_assigning_a_shape_changes_only_that_object(rng):
    array = rng.random((3, 4), np.float32)
    buffer = pm.Buffer(array)
    other = buffer.T
    buffer.shape = 12
    buffer[5] = array[1, 1] = 2
    assert_array_equal(buffer.numpy(), array.ravel())
    assert_array_equal(other.numpy(), array.T)
    with pytest.raises(ValueError, match="no view"):
        other.shape = 12


def test_structs_are_joined_and_reordered(rng):
    array = np.zeros((2, 3), [("id", "i4"), ("at", "f4", 2)])
    array["id"], array["at"] = rng.integers(0, 100, (2, 3)), rng.random((2, 3, 2))

    def work(m, x):
        return m.roll(m.concatenate([x.T.ravel(), x[1].repeat(2)]), 5)

    assert_array_equal(work(xp, pm.Buffer(array)).numpy(), work(np, array))


def test_shifted_and_padded_arrays_fuse(rng, device):
    array = rng.random((20, 30), np.float32)
    buffer, out = pm.Buffer(array), pm.Buffer.zeros((20, 30))

    def work(m, x):
        return m.roll(x, 1, axis=0) + m.roll(x, -1, axis=1) + m.pad(x[1:-1, 1:-1], 1)

    before = device.stats().dispatches
    out[...] = work(xp, buffer)
    assert device.stats().dispatches - before == 1
    assert_array_equal(out.numpy(), work(np, array))


def test_questions_about_shapes():
    buffer = pm.Buffer.zeros((2, 3))
    assert (xp.shape(buffer), xp.ndim(buffer), xp.size(buffer), xp.size(buffer, -1)) == (
        (2, 3),
        2,
        6,
        3,
    )
    assert (xp.shape([[1], [2]]), xp.ndim(1.5)) == ((2, 1), 0)
    assert xp.broadcast_shapes((2, 1), (3,), ()) == (2, 3)


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: x.reshape(4, -1),
        lambda m, x: x.reshape(-1, -1),
        lambda m, x: m.broadcast_to(x, (3,)),
        lambda m, x: m.squeeze(x, axis=0),
        lambda m, x: m.expand_dims(x, axis=3),
        lambda m, x: m.permute_dims(x, (0, 0)),
        lambda m, x: m.permute_dims(x, (0,)),
        lambda m, x: x[0].mT,
        lambda m, x: m.concat([]),
        lambda m, x: m.concat([x, x.T]),
        lambda m, x: m.concat([x, x[0]]),
        lambda m, x: m.stack([x, x[:1]]),
        lambda m, x: m.split(x, 2, axis=1),
        lambda m, x: m.repeat(x, -1),
        lambda m, x: m.repeat(x, [1, 2], axis=1),
        lambda m, x: m.repeat(x, x[0] - 1, axis=1),
        lambda m, x: m.roll(x, (1, 2, 3), axis=(0, 1)),
        lambda m, x: m.pad(x, -1),
        lambda m, x: m.pad(x[:0], 1, "edge"),
        lambda m, x: m.diff(x, n=-1),
    ],
)
def test_what_numpy_refuses_is_a_value_error(call):
    for m in np, xp:
        with pytest.raises(ValueError):
            call(m, m.zeros((2, 3), dtype=m.int32))
