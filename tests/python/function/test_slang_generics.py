"""Slang's own kinds of function: generics, enums, inherited members, scopes and imports."""

import numpy as np
import pytest

import pumice as pm

pytestmark = pytest.mark.once

SOURCE = """
    T add<T: IArithmetic>(T a, T b) { return a + b; }
    T halve<T: IFloat>(T a) { return a / T(2); }
    T blend<T: IFloat>(T a, T b, float t) { return a + (b - a) * T(t); }
    T total<T: IArithmetic, let N: int>(T items[N]) {
        T sum = items[0];
        for (int i = 1; i < N; i++) sum = sum + items[i];
        return sum;
    }
    vector<T, R> apply<T: __BuiltinFloatingPointType, let R: int, let C: int>(
        matrix<T, R, C> m, vector<T, C> v) { return mul(m, v); }
    float second<A: IArray<float>>(A items) { return items[1]; }
    T made<T: IFloat>() { return T(3); }

    struct Pair<T> { T first; T second; }
    Pair<T> swap<T>(Pair<T> pair) { return {pair.second, pair.first}; }

    interface IShape { float area(); }
    struct Square : IShape { float side; float area() { return side * side; } }
    struct Box : IShape { float2 size; float area() { return size.x * size.y; } }
    float area<S: IShape>(S shape) { return shape.area(); }
    float any_area(IShape shape) { return shape.area(); }

    enum Turn { left = -1, right = 1 }
    struct Base { float x; }
    struct Derived : Base { Turn turn; }
    namespace space {
        Turn steer(Derived it, float grid[2][3], out float x, float scale = 2) {
            x = (it.x + grid[1][2]) * scale * int(it.turn);
            return it.turn == Turn.left ? Turn.right : Turn.left;
        }
    }
    void bump<T: IInteger>(T by, __ref vector<int, 2> v) { v += by.toInt(); }
    struct Fixed { const float a; }
    float fixed(Fixed it) { return it.a; }
    struct Hidden { private float a; }
    void hidden(Hidden it) {}
    bool2x2 above(float2x2 m) { return m > 1; }
    float needs_fragments(float x) { if (x < 0) discard; return x; }
"""


@pytest.fixture(scope="module")
def shader():
    return pm.Shader(SOURCE)


def test_a_type_parameter_follows_the_arrays_and_numbers_give_way(shader, rng):
    add = shader.function("add")
    floats, integers = rng.random((5, 3), np.float32), rng.integers(0, 99, 3, np.uint32)
    for a, b, dtype in [(floats, 2, "f4"), (integers, 2, "u4"), (integers, 0.5, "f4")]:
        result = add(a, b=b)
        assert result.dtype == dtype
        np.testing.assert_allclose(result, a + b)
    np.testing.assert_array_equal(shader.function("halve")(integers), integers / 2)


def test_a_type_takes_axes_if_a_constraint_or_broadcasting_needs_that(shader, rng):
    a, b, t = rng.random((5, 3), np.float32), rng.random((5, 3), np.float32), rng.random(5)
    np.testing.assert_allclose(shader.function("blend")(a, b, t), a + (b - a) * t[:, None], 1e-5)
    wide = rng.random((4, 6), np.float32)
    np.testing.assert_array_equal(shader.function("second")(wide), wide[:, 1])


def test_lengths_follow_the_last_axes(shader, rng):
    items = rng.integers(-9, 9, (4, 7, 2), np.int32)
    total = shader.function("total")
    for some in (items[..., 0], items[:, :5, 0]):
        np.testing.assert_array_equal(total(some), some.sum(1))
    np.testing.assert_array_equal(shader.function("total<int2>")(items), items.sum(1))
    m, v = rng.random((5, 2, 3), np.float32), rng.random(3, np.float32)
    np.testing.assert_allclose(shader.function("apply")(m, v), m @ v, 1e-5)


def test_structs_follow_their_members(shader, rng):
    first = rng.integers(0, 99, 4, np.int32)
    swapped = shader.function("swap")({"first": first, "second": 7})
    assert swapped["first"].tolist() == [7] * 4
    assert swapped["second"].dtype == np.int32 and (swapped["second"] == first).all()
    area, size = shader.function("area"), rng.random((4, 2), np.float32)
    np.testing.assert_allclose(area({"size": size}), size.prod(1), 1e-6)
    squares = np.array([(2,), (3,)], [("side", "f4")])
    assert area(squares).tolist() == [4, 9]


def test_enums_inheritance_namespaces_and_defaults(shader, rng):
    x, grid, turn = rng.random(2), rng.random((2, 3)), np.array([-1, 1])
    other, moved = shader.function("space::steer")({"x": x, "turn": turn}, grid)
    assert other.tolist() == [1, -1]
    np.testing.assert_allclose(moved, (x + grid[1, 2]) * 2 * turn, 1e-6)


@pytest.mark.parametrize(
    "name, arguments, message",
    [
        ("made", [], r"'T' does not follow.*'made<float>'"),
        ("halve<int>", [1], r"does not accept <int>"),
        ("add<int, 2>", [1, 2], "1 generic parameters"),
        ("any_area<int>", [], "not generic"),
        ("area", [{"radius": 1}], "No type for 'S'"),
        ("area", [1.5], r"area<S: IShape>.*does not accept <float>"),
        ("any_area", [{"side": 1}], r"interface.*<T: IShape>"),
        ("Square.area", [], "needs an object"),
        ("fixed", [{"a": 1}], "'a' of Fixed is const"),
        ("above", [np.eye(2)], "bool2x2.*Use an array type"),
        ("ad", [], "Did you mean 'add'"),
    ],
)
def test_what_cannot_be_called_is_explained(shader, name, arguments, message):
    with pytest.raises(pm.BindingError, match=message):
        shader.function(name)(*arguments)


def test_a_call_that_does_not_compile_is_explained(shader):
    with pytest.raises(pm.CompileError, match=r"(?s)not with this call.*needs_fragments"):
        shader.function("needs_fragments")(1)
    with pytest.raises(pm.CompileError, match=r"make them public"):
        shader.function("hidden")({"a": 1})


def test_a_reference_parameter_is_written(shader):
    v = np.int32([[1, 2], [3, 4]])
    shader.function("bump")(np.int32([10, 20]), v)
    assert v.tolist() == [[11, 12], [23, 24]]


def test_source_without_an_entry_point(shader):
    assert shader.language == "slang" and not shader.interface.entry_points
    with pytest.raises(pm.BindingError, match=r"(?s)no entry point.*'function'"):
        pm.Kernel(shader)
    with pytest.raises(pm.CompileError, match="If it is GLSL, start it with '#version"):
        pm.Shader("vec3 flip(vec3 v) { return -v; }")
