"""`pumice.numpy.random`, against a model in NumPy that fixes every bit."""

import math
import threading

import numpy as np
import pytest
from helpers import anew, traffic
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm
import pumice.numpy as xp

pytestmark = pytest.mark.once
default_rng = xp.random.default_rng
LOW = 2**32 - 1


def philox(counter, key):
    """Philox4x32-10 on words that are held in uint64."""
    a, b, c, d = (np.asarray(word, np.uint64) for word in counter)
    for turn in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a = (second >> 32) ^ b ^ ((key[0] + turn * 0x9E3779B9) & LOW)
        c = (first >> 32) ^ d ^ ((key[1] + turn * 0xBB67AE85) & LOW)
        b, d = second & LOW, first & LOW
    return a, b, c, d


def blocks(seed, count, start=0, attempt=0):
    position = np.arange(count, dtype=np.uint64) + start
    counter = position & LOW, position >> 32, attempt, seed >> 64
    return philox(counter, (seed & LOW, seed >> 32 & LOW))


def fraction(bits, dtype):
    digits = np.finfo(dtype).nmant + 1
    return (bits >> (64 - digits)).astype(dtype) * dtype(2.0**-digits)


def series(terms, x):
    total = x.dtype.type(terms[-1])
    for term in terms[-2::-1]:
        total = total * (x * x) + x.dtype.type(term)
    return x * total


def minus_log(bits, dtype):
    zeros = np.array([64 - int(word).bit_length() for word in bits | 1], np.uint64)
    bits = (bits | 1) << zeros
    small = bits >> 32 < 0xB504F334
    m = fraction(bits, dtype) * (small + 1).astype(dtype)
    inverse = dtype(0.985) - dtype(0.239) * (m + 1)
    for _ in range(3 if dtype is np.float32 else 4):
        inverse = inverse + inverse * (1 - (m + 1) * inverse)
    terms = [2 / (2 * k + 1) for k in range(5 if dtype is np.float32 else 11)]
    return (zeros + small).astype(dtype) * dtype(math.log(2)) - series(terms, (m - 1) * inverse)


def normals(seed, count, dtype):
    a, b, c, d = blocks(seed, count)
    square = 2 * minus_log(a << 32 | b, dtype)
    if dtype is np.float32:
        root = (0x5F3759DF - (square.view("u4") >> 1)).view(dtype)
    else:
        root = ((0x5FE6EB50 - (square.view("u8") >> 33)) << 32).view(dtype)
    for _ in range(3 if dtype is np.float32 else 4):
        root = root + root * (0.5 - 0.5 * (square * root * root))
    orders = range(7 if dtype is np.float32 else 11)
    terms = [(-1) ** k / float(math.factorial(2 * k + 1)) for k in orders]
    size = square * root * series(terms, fraction(c << 32 | d, dtype) * dtype(math.pi / 2))
    return np.where(d & 1, -size, size)


def words(generator, size):
    return generator.integers(2**32, size=size, dtype="u4")


def assert_even(counts, shares):
    expected = np.asarray(shares) * counts.sum()
    assert (abs(counts - expected) <= 5 * np.sqrt(expected)).all()


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request, need):
    if request.param is np.float64:
        need("shaderFloat64")
    return request.param


def test_the_model_gives_the_published_answers():
    assert philox([0] * 4, [0] * 2) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    assert philox([LOW] * 4, [LOW] * 2) == (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)
    digits_of_pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], [0xA4093822, 0x299F31D0]
    assert philox(*digits_of_pi) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


def test_floats_have_the_same_bits_on_every_device(dtype):
    seed, count = 0x0123456789ABCDEF_FEDCBA98, 20000
    a, b, c, d = blocks(seed, count)
    unit, normal = fraction(a << 32 | b, dtype), normals(seed, count, dtype)
    exponential = minus_log(a << 32 | b, dtype)
    for draw, expected in [
        (lambda g: g.random(count, dtype), unit),
        (lambda g: g.standard_normal(count, dtype), normal),
        (lambda g: g.uniform(-1.5, 7.25, count, dtype=dtype), -1.5 + 8.75 * unit),
        (lambda g: g.normal(0.1, 3.3, count, dtype=dtype), 0.1 + 3.3 * normal),
        (lambda g: g.exponential(0.3, count, dtype=dtype), 0.3 * exponential),
    ]:
        assert_array_equal(draw(default_rng(seed)).numpy(), expected, strict=True)

    # The model's polynomials are the functions that they stand for.
    close = 4 * np.finfo(dtype).eps
    logarithm = -np.log((a << 32 | b).astype(np.longdouble) * 2.0**-64)
    assert_allclose(exponential, logarithm, rtol=close, atol=close)
    sine = np.sin(fraction(c << 32 | d, dtype).astype(np.longdouble) * np.pi / 2)
    assert_allclose(abs(normal), np.sqrt(2 * exponential.astype(np.longdouble)) * sine, rtol=close)
    edges = [-np.inf, -3, -2, -1, -0.3, 0, 0.3, 1, 2, 3, np.inf]
    shares = np.diff([math.erf(edge / math.sqrt(2)) / 2 for edge in edges])
    assert_even(np.histogram(normal, edges)[0], shares)


def test_the_sequence_does_not_depend_on_shapes_or_on_when_it_is_read():
    generator = default_rng(5)
    draws = [words(generator, size) for size in (None, (2, 3, 4), 0, 7, ())]
    assert [draw.shape for draw in draws] == [(), (2, 3, 4), (0,), (7,), ()]
    drawn = [draw.numpy().ravel() for draw in draws[::-1]][::-1]
    assert_array_equal(np.concatenate(drawn), blocks(5, 33)[0])


def test_the_position_has_64_bits():
    generator = default_rng(5)
    for count in 2**31 - 1, 2**31 - 2:  # A longer array would need 64-bit integers.
        words(generator, count)
    assert_array_equal(words(generator, 6).numpy(), blocks(5, 6, 2**32 - 3)[0])


def test_seeds():
    def first(seed):
        return tuple(words(default_rng(seed), 4).numpy())

    assert first(7 + (9 << 32)) == first([7, 9]) == first(np.array([7, 9]))
    assert first(2**200) == first(2**200)
    assert first(np.random.SeedSequence(1)) == first(np.random.SeedSequence(1))
    seeds = [None, None, 0, 1, 2**64, 2**96, 2**200, 2**200 + 1, np.random.SeedSequence(1)]
    assert len({first(seed) for seed in seeds}) == len(seeds)
    generator = default_rng()
    assert default_rng(generator) is generator
    for seed, error in [(-1, ValueError), (1.5, TypeError), ("1", TypeError)]:
        with pytest.raises(error, match="seed"):
            default_rng(seed)


def test_a_draw_fuses_with_its_use_on_the_device_of_its_generator():
    device = anew()
    total = (default_rng(1, device=device).random((8, 16), "f4") ** 2).sum(axis=1)
    a, b, _, _ = blocks(1, 128)
    squares = fraction(a << 32 | b, np.float32).reshape(8, 16) ** 2
    assert_allclose(total.numpy(), squares.sum(axis=1), rtol=1e-6)
    assert device.stats().dispatches == 1


def test_integers_reject_what_would_bias_them():
    count, span = 4000, 2**31 + 12345
    expected = np.full(count, -1)
    for attempt in range(8):
        for bits in blocks(3, count, attempt=attempt):
            fair = (expected < 0) & (bits * span & LOW >= 2**32 % span)
            expected[fair] = (bits * span >> 32)[fair]
    drawn = default_rng(3).integers(-(2**30), span - 2**30, count, "i4")
    assert_array_equal(drawn.numpy(), expected - 2**30)


@pytest.mark.parametrize("name", ["bool", "i1", "u2", "i8", "u8"])
def test_integers_of_each_type_cover_their_range(name):
    if np.dtype(name) not in xp.__array_namespace_info__().dtypes().values():
        pytest.skip(f"{pm.Device().name} lacks {name}")
    low, high = (0, 1) if name == "bool" else (np.iinfo(name).min, np.iinfo(name).max)
    generator = default_rng(4)
    top = generator.integers(high - 1, high, 1000, name, endpoint=True).numpy()
    assert (top.dtype, set(top.tolist())) == (name, {high - 1, high})
    for parts in (2, 3):
        width = (high - low + 1) // (2 if parts == 2 else 4)
        if width:
            drawn = generator.integers(low, low + parts * width, 3000, name).numpy().tolist()
            assert_even(np.bincount([(it - low) // width for it in drawn]), [1 / parts] * parts)
    for bounds in [(low - 1, high), (low, high + 2), (1, 1)]:
        with pytest.raises(ValueError, match="integers"):
            generator.integers(*bounds, dtype=name)


def test_parameters_broadcast(rng):
    loc, scale = rng.random((3, 1), np.float32), rng.random(4, np.float32)
    drawn = default_rng(2).normal(xp.asarray(loc), scale, (2, 3, 4), dtype="f4")
    assert_array_equal(drawn.numpy(), loc + scale * normals(2, 24, np.float32).reshape(2, 3, 4))
    low, high = np.int32([[-5], [100]]), xp.asarray(np.int32([101, 103, 110]))
    drawn = default_rng(2).integers(low, high, (2000, 2, 3), "i4").numpy()
    assert_array_equal(drawn.min(axis=0), np.broadcast_to(low, (2, 3)))
    assert_array_equal(drawn.max(axis=0), np.broadcast_to([100, 102, 109], (2, 3)))
    out = xp.zeros((4, 6), "f4")
    default_rng(2).standard_normal(out=out[:, ::2])
    assert_array_equal(out.numpy()[:, ::2].ravel(), normals(2, 12, np.float32))
    assert np.isnan(default_rng().normal(0, xp.asarray(-scale), dtype="f4").numpy()).all()


@pytest.mark.parametrize(
    ("draw", "error"),
    [
        (lambda g: g.random(3, "i4"), TypeError),
        (lambda g: g.random(-1, "f4"), ValueError),
        (lambda g: g.random(2**62, "f4"), pm.LimitError),
        (lambda g: g.random(3, out=xp.zeros(4, "f4")), ValueError),
        (lambda g: g.normal(0, -1, dtype="f4"), ValueError),
        (lambda g: g.normal(0, np.float32([1, -1]), dtype="f4"), ValueError),
        (lambda g: g.normal(np.zeros((2, 3), "f4"), 1, 3, dtype="f4"), ValueError),
        (lambda g: g.normal(1j, dtype="f4"), TypeError),
        (lambda g: g.uniform(1, 0, dtype="f4"), ValueError),
        (lambda g: g.uniform(0, np.inf, dtype="f4"), OverflowError),
        (lambda g: g.integers(5, dtype="f4"), TypeError),
        (lambda g: g.integers(3, xp.asarray(np.int32([9, 3])), dtype="i4"), ValueError),
        (lambda g: g.integers(np.int32([-1]), 5, dtype="u4"), ValueError),
        (lambda g: g.choice(xp.zeros(3, "f4"), 4, replace=False), ValueError),
        (lambda g: g.choice(xp.zeros(2, "f4"), p=np.float32([0.5, 0.6])), ValueError),
        (lambda g: g.choice(xp.zeros(0, "f4")), ValueError),
        (lambda g: g.shuffle(np.zeros(3)), TypeError),
    ],
)
def test_a_refused_draw_takes_no_numbers(draw, error):
    generator = default_rng(6)
    with pytest.raises(error):
        draw(generator)
    assert_array_equal(words(generator, 4).numpy(), blocks(6, 4)[0])


def test_replays_and_other_draws_continue_one_sequence():
    generator, expected = default_rng(8), blocks(8, 60)[0]
    early, history = words(generator, 10), xp.zeros((2, 5), "u4")
    with pm.record() as graph:
        history[0] = history[1]
        history[1] = words(generator, 5)
    before = traffic()
    graph.replay(2)
    assert traffic() == before
    assert_array_equal(history.numpy().ravel(), expected[10:20])
    between = words(generator, 10)
    with pm.record() as outer:
        graph.replay(2)
        last = words(generator, 5)
    outer.replay(2)
    assert_array_equal(early.numpy(), expected[:10])
    assert_array_equal(between.numpy(), expected[20:30])
    assert_array_equal(np.r_[history.numpy().ravel(), last.numpy()], expected[45:])


def test_a_graph_checks_the_bounds_of_each_replay():
    high = xp.asarray(np.int32([5, 1]))
    with pm.record() as graph:
        drawn = default_rng(1).integers(0, high, dtype="i4")
    graph.replay()
    assert drawn.numpy()[1] == 0
    high[1] = 0
    graph.replay()
    with pytest.raises(pm.BoundsError):
        pm.sync()


def test_threads_share_a_generator_without_repeats():
    generator, draws = default_rng(9), []
    threads = [
        threading.Thread(target=lambda: draws.extend(words(generator, 4) for _ in range(25)))
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    drawn = np.concatenate([draw.numpy() for draw in draws])
    assert_array_equal(np.sort(drawn), np.sort(blocks(9, 400)[0]))


def test_a_permutation_sorts_by_two_draws(rng):
    first, second = blocks(10, 2000)[0].reshape(2, 1000)
    order = np.argsort(first, kind="stable")[np.argsort(second, kind="stable")]
    data = rng.random((3, 1000), np.float32)
    buffer = xp.asarray(data)
    assert_array_equal(default_rng(10).permutation(buffer, axis=1).numpy(), data[:, order])
    chosen = default_rng(10).choice(buffer.T, (2, 5), replace=False)
    assert_array_equal(chosen.numpy(), data.T[order[:10].reshape(2, 5)])
    default_rng(10).shuffle(buffer[1])
    data[1] = data[1, order]
    assert_array_equal(buffer.numpy(), data)


def test_choices_follow_their_probabilities(need):
    need("shaderInt64")
    generator, p = default_rng(11), np.float32([0.1, 0, 0.6, 0.3, 0])
    assert generator.permutation(0).shape == (0,)
    assert_array_equal(np.sort(generator.permutation(9).numpy()), np.arange(9), strict=True)
    assert_even(np.bincount(generator.choice(4, 8000).numpy()), [0.25] * 4)
    assert_even(np.bincount(generator.choice(5, 8000, p=p).numpy(), minlength=5), p)
    # So few of so many are taken that each keeps nearly its own probability.
    taken = generator.choice(100000, 1000, False, np.tile(p / 20000, 20000)).numpy()
    assert len(set(taken)) == 1000
    assert_even(np.bincount(taken % 5, minlength=5), p)
    with pytest.raises(ValueError, match="fewer nonzero"):
        generator.choice(5, 4, False, p)
