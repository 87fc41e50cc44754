"""A Buffer binds to a member of a block, or to a push constant, and is read at each dispatch."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm

SPACES = {
    "uniform": "layout(binding = 1) uniform",
    "push": "layout(push_constant) uniform",
    "storage": "layout(binding = 1) readonly buffer",
}


def storing(space, members, values, item="float", **options):
    """Returns a kernel that stores `values`, which are expressions of the block `p`."""
    stores = "".join(f"o[{i}] = {item}({value});" for i, value in enumerate(values))
    source = f"""#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : enable
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer O {{ {item} o[]; }};
        {SPACES[space]} P {{ {members} }} p;
        void main() {{ if (gl_GlobalInvocationID.x == 0) {{ {stores} }} }}"""
    return pm.Kernel(pm.Shader(source), **options)


def number(value, dtype):
    return pm.Buffer(np.array(value, dtype))


@pytest.mark.parametrize("space", SPACES)
def test_a_graph_sees_members_change(rng, space):
    kernel = storing(
        space, "float a; uint n; vec3 v; int k;", ["p.a", "p.n", "p.v.x", "p.v.y", "p.k"]
    )
    a, n, out = number(0, "f8"), number(0, "i8"), pm.Buffer.zeros(5)
    table = pm.Buffer.zeros((3, 2))
    kernel.set(p={"a": a, "n": 1, "v": table[::-1, 1], "k": -4}, o=out)
    with pm.record() as graph:
        kernel.run(1, {"p.n": n, "p.v.y": 9})
    for _ in range(3):
        real, whole, column = rng.random(), int(rng.integers(1000)), rng.random((3, 2), "f4")
        a.write(real)
        n.write(whole)
        table.write(column)
        graph.replay()
        assert_array_equal(out.numpy(), np.float32([real, whole, column[2, 1], 9, -4]))
    kernel.run(4, p={"a": 1, "n": 2, "v": [3, number(4, "u1"), 5], "k": 6})
    assert out.numpy().tolist() == [1, 2, 3, 4, 6]
    kernel.run(4, {"p.v": [7, 8, 9]})
    assert out.numpy().tolist() == [1, 2, 7, 8, 6]


@pytest.mark.parametrize(
    ("declared", "dtype", "features"),
    [
        ("float", "f4", []),
        ("double", "f8", ["shaderFloat64"]),
        ("float16_t", "f2", ["shaderFloat16", "storageBuffer16BitAccess"]),
    ],
)
def test_floats_are_rounded_as_on_the_host(rng, need, declared, dtype, features):
    need(*features)
    kernel, out = storing("storage", f"{declared} x;", ["p.x"], declared), pm.Buffer.zeros(1, dtype)
    odd = [0, -0.0, np.inf, -np.inf, np.nan, 1 + 2**-24, 1 + 3 * 2**-24, 2**-150, 65520, 1e300]
    spread = rng.normal(size=40) * 2.0 ** rng.integers(-160, 140, 40)
    small = rng.normal(size=30) * 2.0 ** rng.integers(-27, 17, 30)
    whole = rng.integers(-(2**63), 2**63, 20) >> rng.integers(0, 63, 20)
    with np.errstate(over="ignore"):
        reals = np.concatenate([odd, spread, small])
        sources = [reals, reals.astype("f4"), small.astype("f2"), whole, whole.view("u8")]
        for values in [*sources, whole.astype("i1"), whole > 0]:
            held, results = pm.Buffer(values), pm.Buffer.zeros(len(values), dtype)
            for index in range(len(values)):
                kernel.run(1, {"p.x": held.at(index)}, o=out)
                results.slice(index, 1).copy_from(out)
            expected = values.astype(dtype)
            assert_array_equal(results.numpy(), expected)
            assert_array_equal(np.signbit(results.numpy()), np.signbit(expected))


def test_an_integer_that_does_not_fit_is_an_error():
    kernel = storing("push", "uint u; int s; bool b;", ["p.u", "p.s", "p.b"], "uint")
    out = pm.Buffer.zeros(3, "u4")
    fitting = {"u": number(2**32 - 1, "i8"), "s": number(-(2**31), "i8"), "b": number(True, "?")}
    kernel.run(1, p=fitting, o=out)
    assert out.numpy().tolist() == [2**32 - 1, 2**31, 1]
    for name, value, dtype in ("u", -1, "i4"), ("u", 2**32, "u8"), ("s", 2**31, "u4"):
        with pytest.raises(pm.BindingError, match=f"held {value} for one u?int32"):
            kernel.run(1, p=fitting | {name: number(value, dtype)})
            out.numpy()
    with pytest.raises(pm.BindingError, match="would lose information"):
        kernel.set({"p.u": number(1, "f4")})


def test_only_one_number_is_converted_and_nothing_is_written_back():
    source = """struct State { count: u32, tint: vec2f }
        @group(0) @binding(0) var<storage, read_write> state: State;
        @compute @workgroup_size(1) fn main() { state.count += u32(state.tint.y); }"""
    kernel, tint = pm.Kernel(pm.Shader(source)), pm.Buffer([1.0, 5.0])
    with pytest.raises(pm.BindingError, match="Only a Buffer of one number is converted"):
        kernel.set({"state.tint": pm.Buffer([1, 2])})
    with pytest.raises(pm.BindingError, match="result would be lost"):
        kernel.set(state={"count": number(1, "u4"), "tint": tint})
    count = np.zeros(1, "u4")
    kernel.run(1, {"state.count": count, "state.tint": tint})
    assert count[0] == 5


def test_a_draw_reads_push_constants_from_a_buffer():
    source = """#version 450
        layout(push_constant) uniform P { float red; float green; };
        layout(location = 0) out vec4 color;
        void main() { color = vec4(red, green, 0, 1); }"""
    target, red = pm.Texture(size=(2, 2), format="rgba32float"), number(0.25, "f8")
    pm.draw(pm.Shader(source, name="fill.frag"), target, bind={"red": red, "green": 0.5})
    assert target.numpy()[1, 1].tolist() == [0.25, 0.5, 0, 1]


def test_the_host_reads_what_it_needs(rng):
    source = """override factor: f32;
        @group(0) @binding(0) var<storage, read_write> o: f32;
        @group(0) @binding(1) var<uniform> u: f32;
        @compute @workgroup_size(1) fn main() { o = factor * u; }"""
    out = pm.Buffer.zeros(())
    pm.Kernel(pm.Shader(source), constants={"factor": number(3, "f8")}).run(
        1, o=out, u=number(7, "i8")
    )
    assert out.numpy() == 21

    host = rng.random((2, 3), "f4")
    rows = pm.Buffer(host)
    assert_array_equal(pm.Buffer([rows.at(1), rows.at(0)]).numpy(), host[::-1])
    rows.write([rows.at(1), [out, 1, 2]])
    assert_array_equal(rows.numpy(), [host[1], [21, 1, 2]])
    rows.at(0).write(out)
    rows.at(1).write(number(4, "i2"))
    assert rows.numpy().tolist() == [[21] * 3, [4] * 3]
