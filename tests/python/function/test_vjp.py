"""Gradients of Slang functions, against derivatives by hand and finite differences in float64."""

import numpy as np
import pytest

import pumice as pm

pytestmark = pytest.mark.once

SOURCE = """
    StructuredBuffer<float> table;
    [Differentiable] float3 scale(float3 v, float s, int k, no_diff float shift = 0.5) {
        return v * v * (s + shift) * k * table[1];
    }
    [Differentiable] T cube<T: IFloat>(T x) { return x * x * x; }
    [Differentiable] float outputs(inout float a, out float2 b, out int c, float x) {
        b = float2(a * x, x * x);
        c = 1;
        a = a * a;
        return sin(x);
    }

    struct Row : IDifferentiable { float2 w; no_diff float gain; }
    struct Layer : IDifferentiable { Row rows[2]; float2x3 m; int count; }
    [Differentiable] float layer(Layer it, float3 x) {
        float2 y = mul(it.m, x);
        return dot(it.rows[0].w, y) * it.rows[0].gain + dot(it.rows[1].w, y * y) * it.count;
    }

    [Differentiable] float look_up(float weights[128], int i, float x) { return weights[i] * x; }

    void twice_backward(inout DifferentialPair<float> x, float d) { x = diffPair(x.p, 7 * d); }
    [BackwardDerivative(twice_backward)] float twice(float x) { return 2 * x; }
    float plain(float x) { return x; }
"""

LOOPS = """
    [Differentiable] float spin(float x, int n) {
        float y = x;
        [MaxIters(6)]
        for (int i = 0; i < n; i++) y = sin(y) * x + 0.5;
        return y;
    }
    [Differentiable] float nested(float x, int rows, int columns) {
        float y = x;
        [MaxIters(2)] for (int row = 0; row < rows; row++) {
            [MaxIters(9)] for (int column = 0; column < columns; column++) y = sin(y) * x + 0.5;
        }
        return y;
    }
    [Differentiable] float whiles(float x, int n) {
        float y = x;
        int i = 0;
        [MaxIters(3)] while (i < n && y < 100) { y = sin(y) * x + 0.5; i++; }
        int k = 0;
        [MaxIters(3)] while (true) { if (k >= n) break; y = sin(y) * x + 0.5; k++; }
        return y;
    }
    [numthreads(4, 1, 1)]
    void slopes(uint i: SV_DispatchThreadID, RWStructuredBuffer<float> x, uniform int n) {
        var pair = diffPair(x[i]);
        bwd_diff(spin)(pair, n, 1);
        x[i] = pair.d;
    }
"""


def spin(x, n):
    y = x
    for _ in range(n):
        y = np.sin(y) * x + 0.5
    return y


def spin_slope(x, n):
    x = np.float64(x)
    return (spin(x + 1e-6, n) - spin(x - 1e-6, n)) / 2e-6


def close(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=2e-3, atol=1e-3)


@pytest.fixture(scope="module")
def shader():
    return pm.Shader(SOURCE)


@pytest.fixture(scope="module")
def loops():
    return pm.Shader(LOOPS)


def test_gradients_have_the_shapes_of_their_arguments(shader, rng):
    vjp, bind = shader.function("scale").vjp, {"table": [9, 3]}
    v, s, seed = rng.random((4, 1, 3)), rng.random(5), rng.random((4, 5, 3))
    dv, ds, dk = vjp(seed, v, s, 2, bind=bind)
    assert isinstance(dv, np.ndarray) and dk is None
    close(dv, (seed * 12 * v * (s[:, None] + 0.5)).sum(1, keepdims=True))
    close(ds, (seed * 6 * v * v).sum((0, 2)))

    on_device = pm.Buffer(np.float32(v))[::-1]
    dv, dshift, dk, ds = vjp([1, 0, 2], on_device, shift=1, k=1, s=0.25, bind=bind)
    assert isinstance(dv, pm.Buffer) and isinstance(ds, pm.Buffer) and dshift is dk is None
    close(dv.read(), 7.5 * v[::-1] * [1, 0, 2])
    close(ds.read(), (3 * v * v * [1, 0, 2]).sum())

    dv, ds, _ = vjp([1, 1, 1], np.empty((0, 3)), 1.5, 1, bind=bind)
    assert dv.shape == (0, 3) and ds == 0


def test_generics_and_custom_derivatives(shader, rng):
    x, seed = rng.random((2, 7), np.float32)
    close(shader.function("cube").vjp(seed, x)[0], 3 * x * x * seed)
    close(shader.function("twice").vjp(seed, x)[0], 7 * seed)


def test_each_differentiable_output_has_a_cotangent(shader, rng):
    a, x, result, after = rng.random((4, 6))
    b, before = rng.random((6, 2)), a.copy()
    vjp = shader.function("outputs").vjp
    da, db, dx = vjp((result, after, b), a, np.empty((6, 2)), x=x)
    assert db is None and (a == before).all()
    close(da, after * 2 * a + b[:, 0] * x)
    close(dx, result * np.cos(x) + b[:, 0] * a + b[:, 1] * 2 * x)
    with pytest.raises(TypeError, match="3 cotangents, for the result, 'a', 'b'"):
        vjp(result, a, x=x)


def test_a_struct_gets_a_gradient_in_the_form_that_it_came_in(shader, rng):
    vjp = shader.function("layer").vjp
    w, gain, m, x = rng.random((2, 2)), rng.random(2), rng.random((5, 2, 3)), rng.random((5, 3))
    y = np.einsum("nij,nj->ni", m, x)
    dy = w[0] * gain[0] + 6 * w[1] * y
    dw = np.stack([y * gain[0], 3 * y * y], axis=1)

    layer, dx = vjp(1, {"count": 3, "m": m, "rows": {"w": w, "gain": gain}}, x)
    assert list(layer) == ["m", "rows"] and list(layer["rows"]) == ["w"]
    close(layer["rows"]["w"], dw.sum(0))
    close(layer["m"], dy[:, :, None] * x[:, None])
    close(dx, np.einsum("nij,ni->nj", m, dy))

    row = [("w", "f4", 2), ("gain", "f4")]
    whole = np.zeros(5, [("rows", row, 2), ("m", "f4", (2, 3)), ("count", "i4")])
    whole["rows"]["w"], whole["rows"]["gain"], whole["m"], whole["count"] = w, gain, m, 3
    layer, _ = vjp(np.ones((2, 1)), whole, np.stack([x, x]))
    assert layer.dtype.names == ("rows", "m")
    close(layer["rows"]["w"], 2 * dw)


def test_many_weights_over_many_samples_are_summed_in_pieces(shader, rng):
    # A gradient of the weights for each sample would take 276 MB.
    weights, x = rng.random(128), rng.random((3, 1))
    i, seed = rng.integers(0, 128, (3, 180000)), rng.standard_normal((3, 180000))
    with pm.profile() as profile:
        dweights, _, dx = shader.function("look_up").vjp(seed, weights, i, x)
    assert sum(it.calls for it in profile.kernels if "look_up" in it.name) > 1
    close(dweights, np.bincount(i.ravel(), (seed * x).ravel(), 128))
    close(dx / 100, (seed * weights[i]).sum(1, keepdims=True) / 100)


def test_misuse_is_explained(shader):
    with pytest.raises(TypeError, match=r"Mark it \[Differentiable\]"):
        shader.function("plain").vjp(1, 1)
    with pytest.raises(TypeError, match="Only Slang"):
        pm.Shader("fn f(x: f32) -> f32 { return x; }").function("f").vjp(1, 1)
    with pytest.raises(ValueError, match=r"output's shape \(4,\), but has the shape \(4, 1\)"):
        shader.function("twice").vjp(np.ones((4, 1)), np.ones(4))


def test_a_loop_that_outruns_its_bound_is_an_error(loops, rng):
    function, x = loops.function("spin"), rng.random(8, np.float32)
    for n in (7, 50000):
        with pytest.raises(pm.LimitError, match=r"(?s):5: .*MaxIters\(6\)\] for \(int i.*Raise"):
            function.vjp(1, x, n)
    close(function.vjp(1, x, 6)[0], spin_slope(x, 6))
    close(function(x, 20), spin(x, 20))


@pytest.mark.parametrize("checked", [False, True])
def test_so_it_is_in_a_kernel(loops, rng, checked):
    kernel, x = pm.Kernel(loops, checked=checked), rng.random(8, np.float32)
    with pytest.raises(pm.LimitError, match=r":5: this loop"):
        kernel.run(8, x=x.copy(), n=7)
    slopes = x.copy()
    kernel.run(8, x=slopes, n=6)
    close(slopes, spin_slope(x, 6))


def test_while_loops_may_reach_their_bound(loops, rng):
    vjp, x = loops.function("whiles").vjp, rng.random(8, np.float32)
    close(vjp(1, x, 3)[0], spin_slope(x, 6))
    with pytest.raises(pm.LimitError, match=r"while \(i < n"):
        vjp(1, x, 4)


def test_nested_loops_with_different_bounds(loops, rng):
    vjp, x = loops.function("nested").vjp, rng.random(8, np.float32)
    close(vjp(1, x, 2, 9)[0], spin_slope(x, 18))
    # The arrays have room for two more rows, since the outer loop's condition stores nothing.
    close(vjp(1, x, 4, 2)[0], spin_slope(x, 8))
    with pytest.raises(pm.LimitError, match="int row"):
        vjp(1, x, 5, 1)
    with pytest.raises(pm.LimitError, match="int column"):
        vjp(1, x, 1, 10)
