"""The layouts that most often go wrong by hand, and Buffers that a shader lays out."""

import numpy as np
import pytest

import pumice as pm

EXTENSIONS = "".join(
    f"#extension GL_EXT_{name} : require\n"
    for name in ("scalar_block_layout", "shader_explicit_arithmetic_types")
)


def glsl(declarations, body=""):
    return pm.Shader(
        f"#version 450\n{EXTENSIONS}layout(local_size_x = 1) in;\n{declarations}\n"
        f"void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}"
    )


def wgsl(declarations, body=""):
    return pm.Shader(
        f"{declarations}\n@compute @workgroup_size(1)\n"
        f"fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}"
    )


DATA = "@group(0) @binding(0) var<storage, read_write> data:"
WGSL_OUT = "@group(0) @binding(1) var<storage, read_write> result: array<f32>;"
GLSL_OUT = "layout(std430, binding = 1) buffer Result { float result[]; };"


def results(shader, count, **bindings):
    result = np.zeros(count, np.float32)
    pm.Kernel(shader).run(count, result=result, **bindings)
    return result


@pytest.mark.parametrize("shape", [(4, 3), (5, 7, 3), (20_000, 3)])
def test_vec3_arrays_are_padded_on_the_device_only(rng, shape):
    shader = wgsl(f"{DATA} array<vec3f>;", "data[i] *= 2.0;")
    data = rng.random(shape, np.float32)
    expected = data * 2
    pm.Kernel(shader).run(data.size // 3, data=data)
    assert shader.layout("data").stride == 16
    np.testing.assert_array_equal(data, expected)


def test_the_shader_counts_records_that_are_shorter_on_the_host(rng):
    shader = wgsl(
        f"struct P {{ at: vec3f, mass: f32, id: u32 }} {DATA} array<P>; {WGSL_OUT}",
        "result[i] = data[i].at.z + f32(data[i].id * arrayLength(&data));",
    )
    data = np.zeros(20, [("at", "f4", 3), ("mass", "f4"), ("id", "u4")])
    data["at"], data["id"] = rng.integers(100, size=(20, 3)), rng.permutation(20)
    assert (data.itemsize, shader.layout("data").stride) == (20, 32)
    np.testing.assert_array_equal(
        results(shader, 20, data=data), data["at"][:, 2] + data["id"] * 20
    )


def test_records_come_back_with_no_padding(rng):
    a, b = rng.random((2, 5, 3), np.float32)
    shader = wgsl(f"struct Ray {{ a: vec3f, b: vec3f }} {DATA} array<Ray>;")
    rays = shader.buffer("data", {"a": a, "b": b})
    assert (rays.nbytes, rays.shape, rays.dtype.itemsize) == (160, (5,), 24)
    assert rays.numpy().tobytes() == np.hstack([a, b]).tobytes()


def test_a_mat3_has_padded_columns():
    shader = wgsl(
        f"@group(0) @binding(0) var<uniform> m: mat3x3f; {WGSL_OUT}", "result[i] = m[i % 3][i / 3];"
    )
    m = np.arange(1, 10).reshape(3, 3)
    assert (shader.layout("m").size, shader.layout("m").stride) == (48, 16)
    np.testing.assert_array_equal(results(shader, 9, m=m), m.ravel())
    assert np.frombuffer(bytes(shader.buffer("m", m)), "f4").tolist() == [
        1,
        4,
        7,
        0,
        2,
        5,
        8,
        0,
        3,
        6,
        9,
        0,
    ]


def test_one_value_fits_both_languages_two_row_matrices():
    body = "result[i] = u.m[i % 2][i / 2] + u.f;"
    shaders = {
        8: wgsl(
            f"struct U {{ m: mat2x2f, f: f32 }} @group(0) @binding(0) var<uniform> u: U; {WGSL_OUT}",
            body,
        ),
        16: glsl(
            f"layout(std140, binding = 0) uniform U {{ mat2 m; float f; }} u; {GLSL_OUT}", body
        ),
    }
    for stride, shader in shaders.items():
        assert shader.layout("u")["m"].stride == stride
        assert results(shader, 4, u={"m": [[1, 2], [3, 4]], "f": 0.5}).tolist() == [
            1.5,
            2.5,
            3.5,
            4.5,
        ]


def test_std140_spreads_out_scalar_arrays(rng):
    shader = glsl(
        f"layout(std140, binding = 0) uniform U {{ float a[5]; float next; }} u; {GLSL_OUT}",
        "result[i] = i < 5 ? u.a[i] : u.next;",
    )
    values = rng.random(6, np.float32)
    assert (shader.layout("u")["a"].stride, shader.layout("u")["next"].offset) == (16, 80)
    np.testing.assert_array_equal(
        results(shader, 6, u={"a": values[:5], "next": values[5]}), values
    )


def test_vectors_are_aligned_and_blocks_rounded_up():
    shader = wgsl(
        "struct A { n: u32, v: vec2f } struct B { f: f32, v: vec3f }"
        f"@group(0) @binding(0) var<uniform> a: A; @group(0) @binding(2) var<uniform> b: B; {WGSL_OUT}",
        "result[i] = vec4f(f32(a.n), a.v.y, b.f, b.v.z)[i];",
    )
    assert (shader.layout("a")["v"].offset, shader.layout("a").size) == (8, 16)
    got = results(shader, 4, a={"n": 1, "v": (2, 3)}, b={"f": 4, "v": (5, 6, 7)})
    assert got.tolist() == [1, 3, 4, 7]


def test_glsl_booleans_take_four_bytes(rng):
    shader = glsl(
        "layout(std430, binding = 0) buffer B { bool flags[]; };", "flags[i] = !flags[i];"
    )
    flags = rng.random(37) < 0.5
    buffer, expected = pm.Buffer(flags), ~flags
    pm.Kernel(shader).run(37, flags=flags)
    pm.Kernel(shader).run(37, flags=buffer)
    assert (shader.layout("flags").stride, buffer.nbytes, buffer.dtype) == (4, 148, bool)
    np.testing.assert_array_equal(flags, expected)
    np.testing.assert_array_equal(buffer, expected)


def test_wgsl_has_no_booleans_in_buffers():
    with pytest.raises(pm.CompileError):
        wgsl(f"{DATA} array<bool>;", "data[i] = true;")


@pytest.mark.parametrize("order", ["wgsl", "row_major", "column_major"])
def test_a_matrix_times_a_vector_is_numpys(rng, order):
    body = "result[i] = (u.m * u.v)[i];"
    if order == "wgsl":
        shader = wgsl(
            f"struct U {{ m: mat4x3f, v: vec4f }} @group(0) @binding(0) var<uniform> u: U; {WGSL_OUT}",
            body,
        )
    else:
        shader = glsl(
            f"layout({order}, binding = 0) uniform U {{ mat4x3 m; vec4 v; }} u; {GLSL_OUT}", body
        )
    m, v = rng.permutation(12).reshape(3, 4), rng.permutation(4) + 1
    np.testing.assert_array_equal(results(shader, 3, u={"m": m, "v": v}), m @ v)


def test_small_integers_are_packed_tightly(rng, need):
    need("storageBuffer8BitAccess", "storageBuffer16BitAccess", "shaderInt8", "shaderInt16")
    shader = glsl(
        "layout(std430, binding = 0) buffer A { uint8_t rgb[][3]; };"
        "layout(std430, binding = 1) buffer B { uint16_t depth[]; };",
        "depth[i] += uint16_t(rgb[i][0]) + uint16_t(rgb[i][2]);",
    )
    rgb, depth = (
        rng.integers(256, size=(7, 3), dtype="u1"),
        rng.integers(60_000, size=7, dtype="u2"),
    )
    expected = depth + rgb[:, 0] + rgb[:, 2]
    pm.Kernel(shader).run(7, rgb=rgb, depth=depth)
    assert (shader.layout("rgb")[0].stride, shader.layout("depth").stride) == (1, 2)
    np.testing.assert_array_equal(depth, expected)


def test_push_constants_are_exact_in_their_own_types():
    shader = glsl(
        "layout(push_constant) uniform P { float f; uint u; int s; };"
        "layout(std430, binding = 0) buffer B { float f; uint u; int s; } copy;",
        "copy.f = f; copy.u = u; copy.s = s;",
    )
    copy = shader.buffer("copy")
    pm.Kernel(shader).run(1, f=0.1, u=2**31 + 1, s=-(2**31) + 1, copy=copy)
    assert copy.numpy().item() == (np.float32(0.1), 2**31 + 1, -(2**31) + 1)


def test_block_sizes_count_arrays_of_several_dimensions():
    shader = glsl(
        "struct T { float a, b; }; layout(std140, binding = 0) buffer B { T grid[2][3]; T last; } data;"
        "layout(push_constant) uniform P { int n; } push;",
        "data.last = data.grid[1][push.n];",
    )
    layout = shader.layout("data")
    assert (layout["grid[0]"].stride, layout["last"].offset, layout.size) == (16, 96, 104)
    assert shader.layout("push").size == 4
    data = shader.buffer("data")
    data["grid"] = {"a": np.arange(6).reshape(2, 3), "b": -np.arange(6).reshape(2, 3)}
    pm.Kernel(shader).run(1, data=data, n=2)
    assert data["last"].item() == (5, -5)


@pytest.mark.parametrize(("source", "target"), [("std140", "std430"), ("scalar", "std140")])
def test_an_image_passes_between_layouts(rng, source, target):
    shader = glsl(
        f"layout({source}, binding = 0) buffer A {{ int a[90][160][3]; }};"
        f"layout({target}, binding = 1) buffer B {{ int b[90][160][3]; }};",
        "uvec3 p = gl_GlobalInvocationID; b[p.x][p.y][p.z] = a[p.x][p.y][p.z];",
    )
    a = rng.integers(-(2**31), 2**31, (90, 160, 3))
    b = np.zeros(a.shape, np.int32, order="F")
    pm.Kernel(shader).run(a.shape, a=a, b=b)
    np.testing.assert_array_equal(a, b)


SCENE = f"""
    struct Light {{ color: vec3f, id: u32, frame: mat3x3f }}
    struct Scene {{ count: atomic<u32>, lights: array<Light> }} {DATA} Scene;
"""


@pytest.fixture
def scene(rng):
    """A Buffer with random bytes everywhere, padding included, which are all finite as floats."""
    buffer = wgsl(SCENE).buffer("data", count=4)
    buffer.write(rng.integers(1, 64, buffer.nbytes, dtype="u1").tobytes())
    return buffer


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("count", 7, [0]),
        ("lights[2].color", [1, 2, 3], [36, 37, 38]),
        ("lights[2].color.y", 5, [37]),
        ("lights[0].frame[1]", [1, 2, 3], [9, 13, 17]),
        ("lights[3].frame[0][2]", 4, [64]),
    ],
)
def test_setting_a_member_changes_only_its_bytes(scene, path, value, words):
    before = np.frombuffer(bytes(scene), "u4")
    scene[path] = value
    assert np.flatnonzero(np.frombuffer(bytes(scene), "u4") != before).tolist() == words
    np.testing.assert_array_equal(scene[path], value)


def test_a_member_spares_the_one_that_lies_in_its_padding(need):
    need("shaderFloat64", "scalarBlockLayout")
    shader = glsl(
        "struct T { double d; float f; }; layout(scalar, binding = 0) buffer B { T t[2]; float next; } data;"
    )
    data = shader.buffer("data")
    data["next"] = 9
    data["t"] = {"d": [1, 2], "f": [3, 4]}
    data["t[1]"] = {"d": 5, "f": 6}
    assert (data["t"].tolist(), data["next"]) == ([(1, 3), (5, 6)], 9)


@pytest.mark.parametrize(
    "value",
    [
        {"color": [[1, 2, 3]] * 4, "id": np.array([1, 2, 3, -4]), "frame": np.ones((4, 3, 3))},
        {"color": [[1, 2, 3]] * 4, "id": [1, 2, 3, 4], "frame": np.ones((4, 3, 2))},
        [{"color": [1, 2, 3], "id": 1, "frame": np.eye(3)}] * 3,
    ],
)
def test_a_failed_write_changes_nothing(scene, value):
    before = bytes(scene)
    with pytest.raises(pm.BindingError, match="data.lights"):
        scene["lights"] = value
    assert bytes(scene) == before


def test_a_failed_set_changes_no_binding():
    shader = glsl(
        f"layout(push_constant) uniform P {{ float a; int b; }}; {GLSL_OUT}", "result[i] = a + b;"
    )
    kernel, result = pm.Kernel(shader), np.zeros(1, np.float32)
    kernel.set(a=1, b=2, result=result)
    with pytest.raises(pm.BindingError, match="b' expects int32, but got the float 0.5"):
        kernel.set(a=10, b=0.5)
    kernel.run(1)
    assert result[0] == 3


def test_a_run_time_array_takes_its_length_from_the_value_or_the_count():
    shader = wgsl(SCENE)
    light = {"color": [1, 2, 3], "id": 1, "frame": np.eye(3)}
    assert shader.buffer("data", {"count": 0, "lights": [light] * 3}).nbytes == 16 + 3 * 64
    assert shader.buffer("data", {"count": 0, "lights": []})["lights"].shape == (0,)
    with pytest.raises(pm.BindingError, match=r"shape \(2,\), but got a list of 3"):
        shader.buffer("data", {"count": 0, "lights": [light] * 3}, count=2)
    for count in (2**40, 2**58, 2**64 - 1):
        with pytest.raises((pm.LimitError, pm.DeviceError)):
            shader.buffer("data", count=count)


def test_a_buffer_is_never_converted():
    kernel = pm.Kernel(wgsl(f"{DATA} array<vec3f>;", "data[i] += 1.0;"))
    with pytest.raises(pm.BindingError, match="(?s)stride of 16 bytes.*12 bytes.*shader.buffer"):
        kernel.set(data=pm.Buffer.zeros((4, 3)))
    padded = pm.Buffer.zeros((4, 4))
    kernel.run(4, data=padded)
    assert padded.numpy().tolist() == [[1, 1, 1, 0]] * 4


def test_a_member_of_every_element_is_an_array(scene):
    before = scene["lights"]
    scene["lights.color"] = colors = np.arange(12).reshape(4, 3)
    scene["lights.id"] = 5
    before["color"], before["id"] = colors, 5
    np.testing.assert_array_equal(scene["lights"], before)
    np.testing.assert_array_equal(scene["lights.frame"], before["frame"])


def test_a_kernel_lays_out_arrays_of_constant_length():
    shader = glsl(
        "layout(constant_id = 0) const int N = 4; layout(std140, binding = 0) buffer B { float a[N]; };",
        "a[i] += N;",
    )
    kernel = pm.Kernel(shader, constants={"N": 9})
    with pytest.raises(pm.BindingError, match=r"\(9,\).*\(4,\)"):
        kernel.set(a=shader.buffer("a"))
    a = pm.Buffer.with_layout(kernel.layout("a"), range(9))
    kernel.run(9, a=a)
    assert a.numpy().tolist() == list(range(9, 18))


@pytest.mark.parametrize("space", ["uniform", "buffer"])
@pytest.mark.parametrize("count", [1, 6])
def test_a_block_may_end_inside_a_word(need, space, count):
    need("uniformAndStorageBuffer8BitAccess", "shaderInt8", "scalarBlockLayout")
    shader = glsl(
        f"layout(scalar, binding = 0) {space} B {{ uint8_t a[{count}]; }}; {GLSL_OUT}",
        "result[i] = float(a[i]);",
    )
    values = list(range(7, 7 + count))
    for a in (values, np.uint8(values), shader.buffer("a", values)):
        assert results(shader, count, a=a).tolist() == values


def test_a_member_moves_only_its_own_bytes(device):
    scene = wgsl(SCENE).buffer("data", count=1000)
    before = device.stats()
    scene["lights[500].color"] = scene["lights[2].color"].numpy() + 1
    after = device.stats()
    assert after.bytes_uploaded - before.bytes_uploaded == 12
    assert after.bytes_downloaded - before.bytes_downloaded == 12


def test_members_that_are_far_apart_are_read_without_what_lies_between(device, rng):
    scene = wgsl(SCENE).buffer("data", count=5000)
    ids = rng.integers(2**32, size=5000)
    scene["lights.id"] = ids
    before = device.stats().bytes_downloaded
    found = scene.member("lights").slice(3, 5, 1000)["id"]
    assert found.tolist() == ids[3::1000].tolist()
    assert device.stats().bytes_downloaded - before == 5 * 4
    np.testing.assert_array_equal(scene["lights", 3::1000], scene["lights"][3::1000])
