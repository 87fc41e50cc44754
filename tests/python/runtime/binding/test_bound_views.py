"""Any view of a Buffer binds to a shader, in place or through copies on the device."""

import functools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm
from pumice import numpy as xp
from pumice import ops


@functools.cache
def shader_of(declarations, body):
    return pm.Shader(f"""#version 450
        #extension GL_EXT_buffer_reference : enable
        layout(local_size_x = 1) in;
        {declarations}
        void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}""")


def kernel(declarations, body):
    return pm.Kernel(shader_of(declarations, body))


def two_arrays(item, body):
    return kernel(
        f"""struct Particle {{ vec3 position; uint id; vec2 spin; }};
        layout(binding = 0) buffer A {{ {item} a[]; }};
        layout(binding = 1) buffer B {{ {item} b[]; }};""",
        body,
    )


def random_key(rng, shape):
    steps = rng.choice([-2, -1, 1, 1, 2, 3], len(shape))
    return tuple(
        slice(int(rng.integers(n)), None, int(s)) for n, s in zip(shape, steps, strict=True)
    )


def test_random_views_are_read_and_written(rng):
    add = two_arrays("int", "a[i] = a[i] * 3 + b[i] + int(i);")
    host = rng.integers(-9, 9, (4, 5, 6), "i4")
    buffer = pm.Buffer(host)
    for turn in range(60):
        key, other = random_key(rng, host.shape), random_key(rng, host.shape)
        views = []
        for it in host, buffer:
            a, b = (it[key].mT, it[other]) if turn % 2 else (it[key], it[other].mT)
            views.append((a, b))
        (a, b), (on_a, on_b) = views
        count = min(a.size, b.size)
        add.run(count, a=on_a, b=on_b)
        a.flat[:count] = a.flat[:count] * 3 + b.flat[:count] + np.arange(count, dtype="i4")
        assert_array_equal(buffer.numpy(), host)


@pytest.mark.parametrize("shift", [1, 64, 4000])
def test_a_view_is_read_as_it_was_while_an_overlapping_one_is_written(rng, shift):
    host = rng.integers(0, 1000, 4100, "i4")
    x, move = pm.Buffer(host), two_arrays("int", "a[i] = b[i];")
    move.run(len(host) - shift, a=x[shift:], b=x)
    host[shift:] = host[:-shift].copy()
    move.run(len(host) - shift, a=x[:-shift], b=x[shift:])
    host[:-shift] = host[shift:].copy()
    assert_array_equal(x.numpy(), host)


def test_written_views_may_interleave_but_not_overlap(rng):
    host = rng.integers(0, 1000, (8, 3), "i4")
    x, swap = pm.Buffer(host), two_arrays("int", "int t = a[i]; a[i] = b[i]; b[i] = t;")
    swap.run(8, a=x[:, 0], b=x[:, 2])
    assert_array_equal(x.numpy(), host[:, ::-1])
    for a, b in (x[:, 0], x[:, 0]), (x, x[:, 1]), (x[1:, 0], x[:-1, 0]):
        with pytest.raises(pm.BindingError, match="both written, and share memory"):
            swap.run(7, a=a, b=b)
    assert_array_equal(x.numpy(), host[:, ::-1])


def test_a_broadcast_view_is_only_read(rng):
    row = rng.integers(0, 1000, 5, "i4")
    rows, out = xp.broadcast_to(pm.Buffer(row), (3, 5)), pm.Buffer.zeros((3, 5), "i4")
    move = two_arrays("int", "a[i] = b[i];")
    move.run(15, a=out, b=rows)
    assert_array_equal(out.numpy(), [row] * 3)
    with pytest.raises(pm.BindingError, match="elements share memory"):
        move.set(a=rows)
    with pytest.raises(pm.BindingError, match="elements share memory"):
        move.set(a=xp.sliding_window_view(out[0], 2))


@pytest.mark.parametrize("key", [np.s_[::2], np.s_[::-1], np.s_[1:], np.s_[4:], np.s_[3:4]])
def test_a_view_gets_the_shaders_padding(rng, key):
    add = two_arrays("vec3", "a[i] += b[i].zyx;")
    host, wide = rng.random((9, 3), "f4"), rng.random((9, 5), "f4")
    positions = add.shader.buffer("a", host)
    add.run(len(host[key]), a=positions[key], b=pm.Buffer(wide)[key, 1:4])
    host[key] += wide[key, 3:0:-1]
    assert_array_equal(positions.numpy(), host)


def test_a_dense_buffer_is_still_never_converted(rng):
    add = two_arrays("vec3", "a[i] += b[i].zyx;")
    with pytest.raises(pm.BindingError, match="stride of 16"):
        add.set(a=pm.Buffer.zeros((9, 3))[2:])
    with pytest.raises(pm.BindingError, match="never converted"):
        add.set(a=pm.Buffer.zeros((9, 3), "i4")[::2])


def test_structs_are_matched_by_name(rng):
    host = np.zeros(7, [("id", "u4"), ("spin", "f4", 2), ("position", "f4", 3)])
    for name in host.dtype.names:
        host[name] = rng.integers(0, 99, host[name].shape)
    buffer = pm.Buffer(host)
    two_arrays("Particle", "a[i].position.xy += a[i].spin * a[i].id;").run(4, a=buffer[::-2])
    part = host[::-2]
    part["position"][:, :2] += part["spin"] * part["id"][:, None]
    assert_array_equal(buffer.numpy(), host)


def test_a_uniform_takes_a_transposed_matrix_and_survives_pickling(rng):
    host, out = rng.random((3, 3), "f4"), pm.Buffer.zeros(3)
    times = kernel(
        "layout(binding = 0) uniform M { mat3 m; }; layout(binding = 1) buffer O { float o[]; };",
        "o[i] = (m * vec3(1, 2, 4))[i];",
    )
    times.run(3, m=pm.Buffer(host).T, o=out)
    assert_allclose(out.numpy(), host.T @ [1, 2, 4], rtol=1e-6)
    out.clear()
    pickle.loads(pickle.dumps(times)).run(3, o=out)
    assert_allclose(out.numpy(), host.T @ [1, 2, 4], rtol=1e-6)


@pytest.mark.parametrize("member", ["vec3 a[]", "mat3 a"])
def test_an_unpickled_kernel_still_writes_its_view(member, rng):
    host = rng.random((3, 3), "f4")
    view = pm.Buffer(host).T
    double = kernel(f"layout(binding = 0) buffer A {{ {member}; }};", "a[i] *= 2;")
    double.set(A=view)
    double, view = pickle.loads(pickle.dumps((double, view)))
    double.run(3)
    assert_array_equal(view.numpy(), host.T * 2)


def test_a_pointer_must_have_the_alignment_that_the_shader_assumes(rng, need):
    need("bufferDeviceAddress")
    host = rng.random(12, "f4")
    x = pm.Buffer(host)
    source = """layout(buffer_reference, buffer_reference_align = {}) buffer F {{ vec4 f[]; }};
        layout(push_constant) uniform P {{ F p; }};"""
    loose, strict = (kernel(source.format(bytes_), "p.f[0] *= 2;") for bytes_ in (4, 16))
    with pytest.raises(pm.BindingError, match=r"aligned to 16 bytes.*starts 4 bytes"):
        strict.set(p=x[1:5])
    with pytest.raises(pm.BindingError, match="copy of one element"):
        loose.set(p=x[1])
    loose.run(1, p=x[1:5])
    strict.run(1, p=x[8:])
    host[np.r_[1:5, 8:12]] *= 2
    assert_array_equal(x.numpy(), host)


def test_a_graph_gathers_and_scatters_at_each_replay(rng, device):
    host = rng.integers(0, 1000, (6, 3), "i4")
    x, add = pm.Buffer(host), two_arrays("int", "a[i] += b[i];")
    with pm.record() as graph:
        add.run(6, a=x[:, 0], b=x[::-1, 1])
        add.run(6, a=x[:, 1], b=x[:, 0])
    before = device.stats()
    for _ in range(3):
        graph.replay()
        host[:, 0] += host[::-1, 1]
        host[:, 1] += host[:, 0]
    add.dispatch(0)
    assert device.stats().bytes_downloaded == before.bytes_downloaded
    assert_array_equal(x.numpy(), host)


def test_texel_buffers_and_indirect_counts_take_views(rng):
    host = rng.random(12, "f4")
    x = pm.Buffer(host)
    square = kernel(
        "layout(binding = 0, r32f) uniform imageBuffer a; layout(binding = 1) uniform samplerBuffer b;",
        "imageStore(a, int(i), imageLoad(a, int(i)) * texelFetch(b, int(i)));",
    )
    square.set(a=x[::-2], b=x[1:7])
    square.dispatch_indirect(pm.Buffer(np.uint32([[1, 9], [1, 9], [5, 9]]))[::-1, 0])
    host[:1:-2] *= host[1:6].copy()
    assert_array_equal(x.numpy(), host)


def test_a_pointer_takes_only_a_view_that_lies_as_its_targets(rng, need):
    need("bufferDeviceAddress")
    double = kernel(
        """layout(buffer_reference) buffer Points { vec3 items[]; };
        layout(push_constant) uniform P { Points points; };
        layout(binding = 0) buffer A { float a[]; };""",
        "points.items[i] *= 2; a[i] = 1;",
    )
    host = rng.random((6, 4), "f4")
    x = pm.Buffer(host)
    double.run(4, points=x[2:, :3], a=pm.Buffer.zeros(4))
    host[2:, :3] *= 2
    assert_array_equal(x.numpy(), host)
    with pytest.raises(pm.BindingError, match="Use a copy"):
        double.set(points=x[::2, :3])
    with pytest.raises(pm.BindingError, match="through a pointer"):
        double.run(4, a=x[:, 0])


def test_ops_take_any_view(rng):
    host = rng.integers(-8, 8, (9, 9)).astype("f4")
    x = pm.Buffer(host)
    ops.matmul(x[:4, ::2].T, x[::-2][:4, 1:4], out=x[4:, 8:2:-2])
    host[4:, 8:2:-2] = host[:4, ::2].T @ host[::-2][:4, 1:4]
    ops.matmul(x.T, x, out=x.T)
    host = host.T @ host
    assert_array_equal(x.numpy(), host)
    assert ops.reduce(x[1::3], "max").numpy() == host[1::3].max()
    assert_array_equal(ops.sort(x[::-1, 3]).numpy(), np.sort(host[:, 3]))
    assert_array_equal(ops.scan(x[2, ::2]).numpy(), ops.scan(host[2, ::2]))
    assert_array_equal(ops.box_blur(x[1:, ::-2], 1).numpy(), ops.box_blur(host[1:, ::-2], 1))


def test_apply_takes_views(rng):
    invert = kernel(
        "layout(binding = 0, r32f) uniform image2D image;",
        "ivec2 p = ivec2(gl_GlobalInvocationID); imageStore(image, p, 1 - imageLoad(image, p));",
    )
    host = rng.random((20, 30), "f4")
    x = pm.Buffer(host)
    pm.apply(invert, x[::-1, :10], out=x[:, 10::2])
    host[:, 10::2] = 1 - host[::-1, :10]
    assert_array_equal(x.numpy(), host)
