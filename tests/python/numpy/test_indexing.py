"""Indexing Buffers, for reading and writing, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm
import pumice.numpy as xp

PARTICLE = np.dtype([("id", "i4"), ("at", "f4", 2)])
SCENE = """
struct Light { color: vec3f, power: f32, id: u32 }
@group(0) @binding(0) var<storage, read_write> points: array<vec3f>;
@group(0) @binding(1) var<storage, read_write> lights: array<Light>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    points[id.x] *= lights[id.x].power;
}"""


def same(got, expected):
    assert_array_equal(np.asarray(got), expected, strict=True)


def numbers(rng, shape, dtype="i4"):
    return rng.integers(1, 100, shape).astype(dtype)


def particles(rng, shape):
    array = np.zeros(shape, PARTICLE)
    array["id"], array["at"] = numbers(rng, shape), rng.random((*array.shape, 2))
    return array


def random_key(rng, shape, with_arrays):
    """Returns a key for an array of this shape, which may be too long or not broadcast."""
    key, axis, count = [], 0, rng.integers(1, 4)
    while axis < len(shape) and rng.random() < 0.85:
        length = shape[axis]
        kind = rng.choice(8 if with_arrays else 4)
        if kind == 0:
            key.append(int(rng.integers(-length - 1, length + 1)))
        elif kind == 1:
            start, stop = (rng.choice([None, *range(-length - 2, length + 2)]) for _ in "ab")
            key.append(slice(start, stop, rng.choice([None, 1, 2, -1, -3])))
        elif kind == 2:
            key.append(None)
        elif kind == 3:
            key.append(...)
            axis = int(rng.integers(axis, len(shape) + 1))
        elif kind == 4:
            key.append(rng.random(shape[axis : axis + rng.integers(3)]) < 0.6)
            axis += np.ndim(key[-1])
        else:
            size = [(count,), (2, 1), ()][kind - 5]
            key.append(rng.integers(-length, max(length, 1), size, np.int32))
        axis += kind in (0, 1) or kind > 4
    return tuple(key)


def check_key(rng, array, key, given):
    """Reads and writes with `given`, which is `key` with some arrays moved to the device."""
    buffer = pm.Buffer(array)
    try:
        expected = array[key]
    except IndexError:
        with pytest.raises((IndexError, pm.BoundsError)):
            buffer[given].numpy()
        return
    same(buffer[given], expected)
    shape = np.shape(expected)[rng.integers(2) :]
    values = numbers(rng, shape, array.dtype)
    array[key] = values
    buffer[given] = pm.Buffer(values) if rng.random() < 0.7 else values
    same(buffer, array)


def test_random_basic_keys(rng):
    for _ in range(150):
        array = numbers(rng, rng.integers(0, 6, rng.integers(4)))
        key = random_key(rng, array.shape, with_arrays=False)
        check_key(rng, array, key, key)


def test_random_keys_with_arrays(rng):
    def moved(item):
        if not isinstance(item, np.ndarray | np.bool_):
            return item
        return [item, item.tolist(), pm.Buffer(np.asarray(item))][
            rng.integers(3 if item.size else 1)
        ]

    for _ in range(50):
        array = numbers(rng, rng.integers(1, 5, rng.integers(1, 4)))
        key = random_key(rng, array.shape, with_arrays=True)
        check_key(rng, array, key, tuple(map(moved, key)))


def test_a_basic_key_gives_a_view_and_runs_nothing(rng, device):
    array = numbers(rng, (4, 5, 6))
    buffer = pm.Buffer(array)
    before = device.stats()
    view, element = buffer[::-1, None, 2][..., 1::2], buffer[1, 2, 3]
    after = device.stats()
    assert (after.dispatches, after.bytes_downloaded) == (
        before.dispatches,
        before.bytes_downloaded,
    )
    old = array[1, 2, 3]
    view[2][0][1] = array[1, 2, 3] = -1
    same(buffer, array)
    assert int(element) == old


def test_elements_can_be_swapped(rng):
    array = numbers(rng, 5)
    buffer = pm.Buffer(array)
    buffer[0], buffer[3] = buffer[3], buffer[0]
    buffer[1:3] = [buffer[2], buffer[1]]
    same(buffer, array[[3, 2, 1, 0, 4]])


def test_overlapping_assignments_read_first(rng):
    array = rng.permutation(300).astype("i4")
    buffer = pm.Buffer(array)
    for x in array, buffer:
        x[x] = x[::-1]
        x[1:] = x[:-1]
        x[x > 100] = x[7]
    same(buffer, array)


def test_the_last_of_repeated_indices_wins(rng):
    array, values = numbers(rng, (7, 9, 2)), numbers(rng, (5000, 2))
    rows, columns = rng.integers(-7, 7, 5000, "i4"), rng.integers(0, 9, 5000, "i4")
    buffer = pm.Buffer(array)
    buffer[pm.Buffer(rows), columns] = pm.Buffer(values)
    array[rows, columns] = values
    same(buffer, array)


def test_an_integer_on_the_device_loses_no_write(rng):
    array, order = numbers(rng, (4, 3)), np.array([2, 0, 1], "i4")
    buffer = pm.Buffer(array)
    for x, at in (array, order), (buffer, pm.Buffer(order)):
        x[at[0]][1] = -5
        x[at[1]] += 7
        x[at[2], at[0]] *= 2
        x[at[1] : at[0], 0] = 9
    same(buffer, array)


def test_a_graph_records_indexing(rng):
    array, order = numbers(rng, (6, 3)), np.array([4, 0, 4], "i4")
    buffer, indices = pm.Buffer(array), pm.Buffer(order)

    def step(x, at):
        x[x > 50] = 3
        x[x[:, 0] < 20] = x[5] + 1
        x[at] = x[at[::-1]] + x[at[0], 1]
        first, second, _ = x[1]
        x[2, :2] = first - second

    with pm.record() as graph:
        step(buffer, indices)
        with pytest.raises(pm.Error, match="cannot select a view"):
            buffer[indices[0]]
    for _ in range(2):
        graph.replay()
        step(array, order)
    same(buffer, array)


def test_a_number_is_assigned_without_a_transfer(rng, device):
    array = numbers(rng, (50, 4), "f4")
    buffer = pm.Buffer(array)
    before = device.stats()
    for x in array, buffer:
        x[:, 1] = 2.5
        x[x > 80] = -1
    after = device.stats()
    assert (
        after.bytes_uploaded + after.bytes_downloaded
        == before.bytes_uploaded + before.bytes_downloaded
    )
    same(buffer, array)


def test_assignment_broadcasts_and_converts(rng):
    array, reals = numbers(rng, (3, 4)), (rng.random((1, 1, 4)) * 50).astype("f4")
    buffer = pm.Buffer(array)
    array[1:], buffer[1:] = reals, pm.Buffer(reals)
    for x in array, buffer:
        x[::2, :2] = [[5], [6]]
        x[1, 1] = 8.0
    same(buffer, array)


@pytest.mark.parametrize("key", [0, (0, 1), [0, 2], np.array([True, False, True])])
@pytest.mark.parametrize(
    ("value", "error"),
    [(1.5, ValueError), (2**31, OverflowError), (1j, TypeError), (np.ones(5, "i4"), ValueError)],
)
def test_a_value_that_does_not_fit_is_refused(rng, key, value, error):
    array = numbers(rng, (3, 4))
    buffer = pm.Buffer(array)
    with pytest.raises(error):
        buffer[key] = value
    same(buffer, array)


@pytest.mark.parametrize(
    "key", [[3], [-4], ([0, 1], [0, 1, 2]), [True, False], (..., ...), [0.5], 1.0, (0, 0, [0])]
)
def test_a_bad_key_is_an_index_error(key):
    with pytest.raises(IndexError):
        pm.Buffer.zeros((3, 4))[key]


def test_an_index_on_the_device_is_checked_there(rng):
    array = numbers(rng, 4)
    buffer = pm.Buffer(array)
    with pytest.raises(pm.BoundsError):
        buffer[pm.Buffer([1, 4])].numpy()
    same(buffer, array)


def test_a_view_whose_elements_share_memory_is_read_only():
    buffer = pm.Buffer.zeros(4)
    for view in xp.broadcast_to(buffer, (2, 4)), xp.sliding_window_view(buffer, 2):
        for key in ..., ([0], [1]):
            with pytest.raises(ValueError, match="share memory"):
                view[key] = 1


def test_structs_are_indexed_like_numbers(rng):
    array, fresh = particles(rng, (4, 3)), particles(rng, 3)
    buffer = pm.Buffer(array)
    for x, values in (array, fresh), (buffer, pm.Buffer(fresh)):
        x[[3, 0, 3], [1, 1, 1]] = values
        x[::-2] = x[1]
        x[x["id"] > 60] = values[0]
        x[2][0]["at"] = [7, 8]
        x.T[1:]["id"] = 4
    same(buffer, array)
    same(buffer[buffer["id"] != 4], array[array["id"] != 4])
    buffer[[0, 1], 2] = {"id": 6, "at": [1, 2]}
    array[[0, 1], 2] = (6, [1, 2])
    same(buffer[:, [2, 0]], array[:, [2, 0]])
    identity, _ = buffer[1, 2]
    assert identity == buffer[1, 2][0] == 6
    with pytest.raises(ValueError, match="read-only"):
        next(iter(buffer[0]))["id"] = 1


def test_slices_of_padded_layouts_bind_to_their_blocks(rng):
    shader = pm.Shader(SCENE)
    array, power = numbers(rng, (40, 3), "f4"), numbers(rng, 40, "f4")
    points, lights = shader.buffer("points", array), shader.buffer("lights", count=40)
    lights[:, "power"] = power
    lights["[17]"]["power"] = power[17] = 0.5
    pm.Kernel(shader).run(4, points=points[16:][:4, :], lights=lights[16:20])
    array[16:20] *= power[16:20, None]
    same(points[[17, 3, 19]], array[[17, 3, 19]])
    same(points, array)


def test_structs_of_another_layout_are_assigned_by_name(rng):
    array = particles(rng, 5)
    other = pm.Buffer.zeros(5, [("at", "f4", 2), ("id", "f4")])
    other[::-1] = pm.Buffer(array)
    same(other["at"], array["at"][::-1])
    same(other["id"], array["id"][::-1].astype("f4"))


def test_a_type_that_the_device_cannot_compute_with(rng, device):
    lesser = pm.Device(device.info.index, disable=["shaderFloat64", "shaderInt64"])
    array = rng.random((4, 3))
    buffer = pm.Buffer(array, device=lesser)
    for x in array, buffer:
        x[:, 1] = 0.1
        x[[2, 0]] = x[::-2]
        x[:, ::2] = [0.7, x[1, 0]]
    assert type(buffer[3, 2]) is np.float64
    mask = np.array([True, False, True, True])
    same(buffer[pm.Buffer(mask, device=lesser)], array[mask])
    with pytest.raises(pm.BindingError, match="device"):
        buffer[pm.Buffer(mask)]


def test_iteration_gives_views_of_rows(rng):
    array = numbers(rng, (3, 4))
    buffer = pm.Buffer(array)
    for x in array, buffer:
        for i, row in enumerate(x):
            row[i] = -i
    same(buffer, array)
    with pytest.raises(TypeError):
        iter(buffer[0, 0])


READS = {
    "take": lambda m, x, at: m.take(x, at, axis=1),
    "take flat": lambda m, x, at: x.T.take([[11, -1], [0, 3]]),
    "take one": lambda m, x, at: m.take(x, 2, axis=0),
    "take none": lambda m, x, at: m.take(x, at[:0], axis=0),
    "take wrap": lambda m, x, at: m.take(x, at * 7, axis=1, mode="wrap"),
    "take clip": lambda m, x, at: m.take(x, [-2, 50], mode="clip"),
    "take_along_axis": lambda m, x, at: m.take_along_axis(x, x[:, :2] % 4, axis=1),
    "compress": lambda m, x, at: m.compress([0, 2, 1], x, axis=1),
    "choose": lambda m, x, at: m.choose(x[0] % 3, x),
    "select": lambda m, x, at: m.select([x < 30, x < 60], [1, x], -1),
    "diagonal": lambda m, x, at: x.reshape(2, 3, 2).diagonal(-1, 1, 0),
    "diagonal beyond": lambda m, x, at: m.diag(x, 7),
    "diag": lambda m, x, at: m.diag(at, -2),
    "ix_": lambda m, x, at: x[m.ix_(at % 3, [True, False, False, True])],
    "ravel_multi_index": lambda m, x, at: m.ravel_multi_index((at % 3, at % 4), (3, 4)),
    "unravel_index": lambda m, x, at: m.stack(m.unravel_index(x, (5, 4, 5))),
}
WRITES = {
    "put": lambda m, x, at: m.put(x.T, at, [-1, -2]),
    "put_along_axis": lambda m, x, at: m.put_along_axis(x, x[:, :1] % 4, at[:, None], 1),
    "fill_diagonal": lambda m, x, at: m.fill_diagonal(x, [-1, -2]),
    "add.at": lambda m, x, at: m.add.at(x, (slice(None), at), at),
    "copyto": lambda m, x, at: m.copyto(x.T, at, where=x.T > 40),
}


@pytest.mark.parametrize("name", READS | WRITES)
def test_functions_that_index(rng, need, name):
    need("shaderInt64")
    array, at = numbers(rng, (3, 4)), np.array([3, -2, 3], "i4")
    buffer, function = pm.Buffer(array), (READS | WRITES)[name]
    got, expected = function(xp, buffer, pm.Buffer(at)), function(np, array, at)
    same(*((got, expected) if name in READS else (buffer, array)))


def test_positions_beyond_a_shape_are_reported(need):
    need("shaderInt64")
    for position in -1, 12:
        with pytest.raises(pm.BoundsError):
            xp.unravel_index([position], (3, 4))[0].numpy()


def test_what_an_array_of_indices_selects_can_be_written(rng):
    host = rng.integers(-9, 9, 20).astype(np.int32)
    x = pm.Buffer(host)
    for key in (host > 0, np.array([3, 1, 3], np.int32)):
        selected = x[pm.Buffer(key)]
        selected *= 2
        assert_array_equal(selected.numpy(), host[key] * 2)
