"""The checks of an epilogue's indices and values."""

import numpy as np
import pytest
from helpers import anew
from numpy.testing import assert_array_equal

import pumice as pm
from pumice import ops


@pytest.fixture
def operands(rng):
    """A batch of two 3x4 products. All the sums are positive integers."""
    return rng.integers(1, 5, (2, 3, 5)).astype("f4"), rng.integers(1, 5, (5, 4)).astype("f4")


@pytest.mark.parametrize(
    ("epilogue", "shape", "cause"),
    [
        ("(value > 0.0 ? value : 0.0) + x[column]", (3,), "length of 4"),
        ("/* a ? b */ value // && \n + x /* ] */ [column]", (3,), "length of 4"),
        ("x[(batch * rows + row) * columns + column]", (23,), "length of 24"),
        ("(x[1])[2 * column]", (2, 6), "axis 1 by '2 \\* column', which needs a length of 7"),
        ("x[column - 1]", (9,), "goes down to -1"),
        ("x[-1]", (9,), "goes down to -1"),
    ],
)
def test_a_certain_fault_is_refused_before_anything_runs(operands, device, epilogue, shape, cause):
    a, b = map(pm.Buffer, operands)
    before = device.stats().dispatches
    with pytest.raises(pm.BindingError, match=f"'x' has shape .*{cause}"):
        ops.matmul(a, b, epilogue=epilogue, bind={"x": pm.Buffer.zeros(shape, "f4")})
    assert device.stats().dispatches == before


@pytest.mark.parametrize(
    ("epilogue", "shape", "cause"),
    [
        (
            "value > 0.0 ? x[column] : 0.0",
            (3,),
            "'x' along its axis 0.*index 3, but its length is 3",
        ),
        ("x[0][column % 4]", (2, 3), "'x' along its axis 1.*index 3, but its length is 3"),
        ("x[-int(value > 0.0)]", (3,), "'x'.*index -1,"),
        ("x[uint(row) - 1u]", (3,), "'x'.*index 4294967295,"),
        ("x[int(x[0]) + 1]", (3,), r"'x'.*x\[int\(x\[0\]\) \+ 1\]: index 3"),
        ("row > 0 && x[0] > 0.0 ? 1.0 : 0.0", (0,), "'x'.*index 0, but its length is 0"),
        ("vec3(x, 1, 2)[column]", (), r"'vec3\(x, 1, 2\)'.*index 3"),
        ("(row > 0 ? x[0] : x[1])[column]", (2, 3), "index 3, but its length is 3"),
    ],
)
def test_any_other_fault_is_raised_by_the_wait(operands, epilogue, shape, cause):
    with pytest.raises(pm.BoundsError, match=cause):
        ops.matmul(*operands, epilogue=epilogue, bind={"x": np.full(shape, 2.0)})
    assert_array_equal(ops.matmul(*operands), np.matmul(*operands))


@pytest.mark.once
def test_indices_that_stay_in_range_give_their_elements(rng, operands):
    length, order = rng.integers(0, 99, 3).astype("f4"), rng.permutation(4)
    epilogue = """(order[column] < 3 ? length[order[column]] : -1.0)  // length[9]
        + float[2](1.5e1, 2.e+1)[row % 2] + (value < 0.0 && length[7] > 0.0 ? 1.0 : value)"""
    result = ops.matmul(*operands, epilogue=epilogue, bind={"length": length, "order": order})
    expected = np.append(length, -1)[order] + [[15], [20], [15]] + np.matmul(*operands)
    assert_array_equal(result, expected)


@pytest.mark.once
@pytest.mark.parametrize("depth", [24, 1500])
def test_every_method_checks_only_the_elements_of_the_product(rng, depth):
    """A tile's surplus elements have a sum of 0, for which the index would be negative."""
    a, b = np.ones((5, depth), "f2"), rng.integers(1, 3, (depth, 7)).astype("f2")
    sums, table = a.astype(int) @ b.astype(int), rng.random(2 * depth, "f4")
    for method in {name.split()[0] for name in ops.matmul_methods("f2")}:
        options = {"epilogue": "table[int(value) - 1]", "method": method}
        assert_array_equal(ops.matmul(a, b, bind={"table": table}, **options), table[sums - 1])
        with pytest.raises(pm.BoundsError, match=f"'table'.*index {sums.max() - 1},"):
            ops.matmul(a, b, bind={"table": table[: sums.max() - 1]}, **options)


def test_each_replay_is_checked(rng, operands):
    table, picks = rng.random(5, "f4"), pm.Buffer.zeros(4, "u4")
    a, b, bind = *map(pm.Buffer, operands), {"table": pm.Buffer(table), "picks": picks}
    with pm.record() as graph:
        result = ops.matmul(a, b, epilogue="table[picks[column]]", bind=bind)
    for _ in range(2):
        picks.write([0, 5, 1, 2])
        graph.replay()
        with pytest.raises(pm.BoundsError, match=r"'table'.*index 5, but its length is 5"):
            result.numpy()
        picks.write([4, 0, 3, 1])
        graph.replay()
        assert_array_equal(result.numpy()[1, 2], table[[4, 0, 3, 1]])


def test_a_directive_cannot_hide_an_index(operands):
    with pytest.raises(pm.CompileError, match="directive"):
        ops.matmul(*operands, epilogue="\n#define column 9\nx[column]", bind={"x": np.ones(4)})


@pytest.mark.once
@pytest.mark.parametrize(("missing", "present"), [("column", "row"), ("row", "column")])
def test_the_axis_that_a_vector_lacks_is_not_mistaken(rng, missing, present):
    matrix, vector, bias = (rng.integers(0, 9, shape).astype("f4") for shape in [(4, 4), 4, 4])
    a, b = (matrix, vector) if missing == "column" else (vector, matrix)
    bind = {"bias": bias, "one": bias[:1]}
    for mistake in ["bias[M]", "value + M", "bias[P] * bias[M]"]:
        epilogue = mistake.replace("M", missing).replace("P", present)
        with pytest.raises(pm.BindingError, match=f"'{missing}' is always 0.* is '{present}'"):
            ops.matmul(a, b, epilogue=epilogue, bind=bind)
    epilogue = f"value + bias[row * columns + column] + bias[{present}] + one[{missing}]"
    assert_array_equal(ops.matmul(a, b, epilogue=epilogue, bind=bind), a @ b + 2 * bias + bias[0])


@pytest.mark.parametrize(
    "number",
    [1e39, -1e-60, np.float64(1e300), [1.0, -1e39], np.array([[0, 1e-50]]), np.array(1e39)],
)
def test_a_host_value_beyond_float32_is_refused(operands, number):
    with pytest.raises(pm.BindingError, match=r"'x' reaches .*float32"):
        ops.matmul(*operands, epilogue="value", bind={"x": number})


def test_host_values_are_rounded_to_float32(operands):
    x = np.array([-np.inf, 1e-60, 0.1, 3.4028235e38])
    result = ops.matmul(*operands, epilogue="x[column]", bind={"x": x})
    assert_array_equal(result[0, 0], x.astype("f4"))


@pytest.fixture(scope="module")
def only_words():
    return anew(disable=["storageBuffer16BitAccess", "storageBuffer8BitAccess"])


@pytest.mark.once
@pytest.mark.parametrize("dtype", ["f2", "i2", "u2", "i1", "u1"])
def test_narrow_buffers_need_no_narrow_storage(rng, only_words, dtype):
    x = rng.integers(-120, 120, 7).astype(dtype)
    a, bind = np.ones((7, 7), "f4"), {"x": pm.Buffer(x, device=only_words)}
    result = ops.matmul(a, a, epilogue="value + x[column]", bind=bind)
    assert_array_equal(result[3], x.astype("f4") + 7)


@pytest.mark.once
@pytest.mark.parametrize(("columns", "depth"), [(40, 1), (41, 1), (41, 1100)])
def test_float16_results_need_no_narrow_storage(rng, only_words, columns, depth):
    x = (rng.standard_normal((9, columns)) * 2.0 ** rng.integers(-28, 18, (9, columns))).astype(
        "f4"
    )
    x[0, :9] = [np.inf, 1, -np.inf, np.nan, 65519.9, 65520, 2049, 2051, 2.0**-25]
    a, b = np.ones((9, depth), "f2"), np.ones((depth, columns), "f2")
    options = {"epilogue": "x[row][column]", "bind": {"x": x}, "device": only_words}
    with np.errstate(over="ignore"):
        assert_array_equal(ops.matmul(a, b, dtype="f2", **options), x.astype("f2"))
