"""Textures, samplers and texel buffers: transfers, conversions and binding."""

import pickle

import numpy as np
import pytest
from helpers import skip_for
from image_kernels import COPY, assert_near, glsl, kernel, noise
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm

PACKED = {"rgb10a2unorm", "rgb10a2uint", "rg11b10ufloat"}


def texture_or_skip(*arguments, **options):
    try:
        return pm.Texture(*arguments, **options)
    except pm.FeatureError as error:
        skip_for(error)


def evaluate(declarations, expression, count=1, **bindings):
    """The value of a GLSL expression for each `i`."""
    source = f"""#version 450
    #extension GL_EXT_samplerless_texture_functions : require
    layout(binding = 9) buffer Results {{ vec4 results[]; }};
    {declarations}
    void main() {{ int i = int(gl_GlobalInvocationID.x); results[i] = vec4({expression}); }}"""
    results = np.zeros((count, 4), np.float32)
    kernel(source).clone().run(count, results=results, **bindings)
    return results


def fetch_row(texture, count):
    declaration = "layout(binding = 0) uniform texture2D t;"
    return evaluate(declaration, "texelFetch(t, ivec2(i, 0), 0)", count, t=texture)


@pytest.mark.parametrize("name", sorted(set(pm.texture_formats()) - PACKED))
def test_every_format_round_trips(rng, name):
    texture = texture_or_skip(size=(13, 7), format=name)
    assert not texture.numpy().any()
    if texture.dtype.kind == "f":
        data = rng.random(texture.shape).astype(texture.dtype)
    else:
        limits = np.iinfo(texture.dtype)
        data = rng.integers(limits.min, limits.max, texture.shape, texture.dtype, endpoint=True)
    texture.write(data)
    assert_array_equal(texture.numpy(), data, strict=True)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("rgb10a2unorm", 1 / 2046),
        ("rg11b10ufloat", 1 / 120),
        ("bgra8unorm", 1 / 510),
        ("rgba16snorm", 2e-5),
        ("rgba16float", 3e-4),
    ],
)
def test_shader_and_host_agree_on_a_format(rng, name, tolerance):
    colors = rng.random((1, 50, 3))
    texture = texture_or_skip(colors, format=name)
    seen = fetch_row(texture, 50)
    assert_allclose(seen[:, :3], colors[0], atol=tolerance * 1.01)
    assert_array_equal(seen[:, 3], 1)
    assert_allclose(texture.numpy(np.empty((1, 50, 4)))[0], seen, atol=2e-5)


@pytest.mark.parametrize("width", [1, 10, 500])
@pytest.mark.parametrize("channels", [1, 2, 4])
def test_rows_of_any_width_come_back_tight(rng, width, channels):
    data = noise(rng, 9, width, channels)
    back = pm.Texture(data).numpy()
    assert_array_equal(back, data, strict=True)
    assert back.flags.c_contiguous


def test_transfers_of_several_chunks_cross_slices(rng):
    data = rng.integers(0, 2**32, (7, 411, 1001, 1), np.uint32)
    assert_array_equal(pm.Texture(data).numpy(), data)
    assert_array_equal(pm.Texture(data, layers=7).read_async().result(), data)


def test_strided_and_big_endian_data(rng):
    data = rng.integers(0, 65536, (4, 20, 12)).astype(">u2").transpose(2, 1, 0)[::-1, ::2]
    texture = pm.Texture(data)
    assert (texture.format, texture.size) == ("rgba16unorm", (10, 12))
    assert_array_equal(texture.numpy(), data)
    out = np.zeros((4, 10, 12), ">u2").T
    assert_array_equal(texture.numpy(out), data)


@pytest.mark.parametrize("form", ["array", "texture", "rgba texture"])
@pytest.mark.parametrize(
    "source", [COPY, glsl("imageStore(dst, p, imageLoad(src, p));")], ids=["sampled", "storage"]
)
@pytest.mark.parametrize("order", [[0, 0, 0], [0, 0, 0, 1], [0, 1, 2]])
def test_grey_and_rgb_meet_an_rgba_shader(rng, form, source, order):
    data = noise(rng, 5, 6, max(order) + 1)
    expected = np.full((5, 6, 4), 255, np.uint8)
    expected[..., : len(order)] = data[..., order]
    given = (
        data
        if form == "array"
        else pm.Texture(data, format="rgba8unorm" if "rgba" in form else None)
    )
    result = np.zeros((5, 6, 4), np.uint8)
    kernel(source).clone().run((6, 5), src=given, dst=result)
    assert_array_equal(result, expected)


def test_one_channel_on_request_is_red(rng):
    grey = noise(rng, 1, 5, 1)[..., 0]
    assert_array_equal(pm.Texture(grey).numpy(), grey, strict=True)
    seen = fetch_row(pm.Texture(grey, format="r8unorm"), 5)
    assert_allclose(seen, [[value / 255, 0, 0, 1] for value in grey[0]], atol=1e-6)


def test_conversions_scale_round_and_refuse():
    assert pm.Texture([[-1.0, 0.5, 0.999, 7.0, np.nan]], format="r8unorm").numpy().tolist() == [
        [0, 128, 255, 255, 0]
    ]
    assert pm.Texture(np.uint8([[0, 51, 255]]), format="r16unorm").numpy().tolist() == [
        [0, 13107, 65535]
    ]
    assert_allclose(pm.Texture(np.uint8([[0, 51, 255]]), format="r32float").numpy(), [[0, 0.2, 1]])
    assert pm.Texture(np.int16([[-300, 9]]), format="r32float").numpy().tolist() == [[-300, 9]]
    assert pm.Texture([[True, False]]).numpy().tolist() == [[255, 0]]
    texture = pm.Texture([[1, 2]], format="r8uint")
    with pytest.raises(pm.BindingError, match="256, which does not fit uint8"):
        texture.write([[3, 256]])
    with pytest.raises(pm.BindingError, match="holds integers"):
        texture.write([[0.5, 1.0]])
    assert texture.numpy().tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("kind", "options", "shape", "place"),
    [
        ("1D", {"dimension": "1d"}, (5,), "i"),
        ("1DArray", {"dimension": "1d", "layers": 3}, (3, 5), "ivec2(i % 5, i / 5)"),
        ("2DArray", {"layers": 3}, (3, 2, 5), "ivec3(i % 5, i / 5 % 2, i / 10)"),
        ("3D", {}, (3, 2, 5), "ivec3(i % 5, i / 5 % 2, i / 10)"),
        ("Cube", {"dimension": "cube"}, (6, 2, 2), "ivec3(i % 2, i / 2 % 2, i / 4)"),
        (
            "CubeArray",
            {"dimension": "cube", "layers": 2},
            (12, 2, 2),
            "ivec3(i % 2, i / 2 % 2, i / 4)",
        ),
    ],
)
def test_every_dimension_is_read_and_written(rng, kind, options, shape, place):
    data = rng.random((*shape, 4), np.float32)
    double = kernel(f"""#version 450
    layout(binding = 0, rgba32f) uniform image{kind} t;
    void main() {{ int i = int(gl_GlobalInvocationID.x); imageStore(t, {place}, 2 * imageLoad(t, {place})); }}""")
    texture = pm.Texture(data, **options)
    double.run(data.size // 4, t=texture)
    assert_array_equal(texture.numpy(), 2 * data)
    on_host = data.astype(np.float64)
    double.run(data.size // 4, t=on_host)
    assert_array_equal(on_host, 2 * data)


def test_cube_faces_lie_in_the_usual_order(rng):
    faces = rng.random((6, 1, 1, 4), np.float32)
    cube = pm.Texture(size=(1, 1), format="rgba32float", dimension="cube")
    for index, face in enumerate(faces):
        cube.layer(index).write(face)
    direction = "vec3(equal(ivec3(i / 2), ivec3(0, 1, 2))) * (1 - i % 2 * 2)"
    declaration = "layout(binding = 0) uniform samplerCube t;"
    seen = evaluate(
        declaration, f"textureLod(t, {direction}, 0)", 6, t=cube.with_sampler(pm.Sampler("nearest"))
    )
    assert_array_equal(seen, faces[:, 0, 0])


def test_mip_levels_are_averages_and_can_be_written(rng):
    data = rng.random((4, 8, 4), np.float32)
    texture = pm.Texture(data, mips=0)
    assert texture.mips == 4
    assert_allclose(texture.mip(1).numpy(), data.reshape(2, 2, 4, 2, 4).mean((1, 3)), atol=1e-3)
    texture.mip(3).write(np.float32([[[1, 2, 3, 4]]]))
    seen = evaluate(
        "layout(binding = 0) uniform sampler2D t;", "textureLod(t, vec2(0.5), 3)", t=texture
    )
    assert seen.tolist() == [[1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("wrap", "padding"),
    [("clamp", "edge"), ("repeat", "wrap"), ("mirror", "symmetric"), ("border", "constant")],
)
@pytest.mark.parametrize("filtering", ["nearest", "linear"])
def test_filters_and_wrap_modes(rng, wrap, padding, filtering):
    row = rng.random((1, 4, 4), np.float32)
    declarations = "layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s;"
    expression = "textureLod(sampler2D(t, s), vec2((i - 6 + 0.75) / 4, 0.5), 0)"
    seen = evaluate(declarations, expression, 16, t=row, s=pm.Sampler(filtering, wrap))
    padded = np.pad(row[0], ((6, 7), (0, 0)), padding)
    weight = 0.25 if filtering == "linear" else 0
    assert_allclose(seen, padded[:-1] * (1 - weight) + padded[1:] * weight, atol=1 / 256)


def test_depth_comparison():
    depth = pm.Texture(np.float32([[0.25, 0.75]]), format="depth32float")
    sampler = pm.Sampler("nearest", compare="less")
    expression = "textureLod(t, vec3(0.25 + 0.5 * i, 0.5, 0.5), 0)"
    seen = evaluate(
        "layout(binding = 0) uniform sampler2DShadow t;",
        expression,
        2,
        t=depth.with_sampler(sampler),
    )
    assert seen[:, 0].tolist() == [0, 1]


def test_multisampled_texture_is_filled():
    texture = texture_or_skip(size=(2, 2), format="rgba16float", samples=4)
    texture.fill([0.25, 0.5, 2])
    seen = evaluate(
        "layout(binding = 0) uniform texture2DMS t;", "texelFetch(t, ivec2(1), i)", 4, t=texture
    )
    assert seen.tolist() == [[0.25, 0.5, 2, 1]] * 4
    with pytest.raises(pm.BindingError, match="multisampled"):
        texture.numpy()


def test_texel_buffers(rng):
    data = noise(rng, 1, 9)[0]
    declaration = "layout(binding = 0) uniform textureBuffer t;"
    for given in (
        data,
        pm.Buffer(data),
        pm.Texture.texel_buffer(pm.Buffer(data.tobytes()), "rgba8unorm"),
    ):
        assert_allclose(
            evaluate(declaration, "texelFetch(t, i)", 9, t=given), data / 255, atol=1e-6
        )
    square = kernel("""#version 450
    layout(binding = 0, r32ui) uniform uimageBuffer t;
    void main() { int i = int(gl_GlobalInvocationID.x); imageStore(t, i, imageLoad(t, i) * imageLoad(t, i)); }""")
    for numbers in (np.arange(9), pm.Buffer(np.arange(9, dtype=np.uint32))):
        square.run(9, t=numbers)
        assert_array_equal(numbers, np.arange(9) ** 2)
    with pytest.raises(pm.BindingError, match="texel_buffer"):
        square.set(t=pm.Buffer([1.5]))


def test_regions_and_copies_may_overlap(rng):
    data = noise(rng, 8, 10)
    texture = pm.Texture(data)
    before = texture.read_async()
    texture.region((2, 1), (6, 5)).copy_from(texture.region((0, 0), (6, 5)))
    assert_array_equal(before.result(), data)
    data[1:6, 2:8] = data[:5, :6].copy()
    assert_array_equal(texture.numpy(), data)
    assert_array_equal(texture.region((3, 2), (4, 1)).numpy(), data[2:3, 3:7])


def test_srgb_is_converted_only_when_sampled():
    texture = pm.Texture(np.full((1, 1, 4), 128, np.uint8), format="rgba8unorm-srgb")
    assert texture.numpy().tolist() == [[[128] * 4]]
    assert_allclose(fetch_row(texture, 1), [[0.2159] * 3 + [128 / 255]], atol=2e-3)
    copy = pm.Texture(size=(1, 1), format="rgba8unorm-srgb")
    kernel(glsl("imageStore(dst, p, imageLoad(src, p));")).clone().run(
        (1, 1), src=texture, dst=copy
    )
    assert copy.numpy().tolist() == [[[128] * 4]]


def test_storage_image_with_no_format_takes_the_textures(need, rng):
    need("shaderStorageImageWriteWithoutFormat")
    header = "#version 450\nlayout(binding = 0) uniform sampler2D src; layout(binding = 1) writeonly uniform image2D dst;"
    copy = kernel(glsl("imageStore(dst, p, texelFetch(src, p, 0));", textures=header))
    data = noise(rng, 3, 5)
    target = pm.Texture(size=(5, 3))
    copy.clone().run((5, 3), src=data, dst=target)
    assert_array_equal(target.numpy(), data)
    assert_array_equal(pm.apply(copy, data), data, strict=True)
    assert_near(pm.apply(copy, data, format="rgba16unorm"), data * np.int64(257))


def test_a_graph_replays_work_on_textures(rng):
    source, target = pm.Texture(size=(6, 5)), pm.Texture(size=(6, 5))
    with pm.record() as graph:
        kernel(COPY).clone().run((6, 5), src=source, dst=target)
    data = noise(rng, 5, 6)
    source.write(data)
    graph.replay()
    assert_array_equal(target.numpy(), data)


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("dst", lambda: pm.Texture(size=(2, 2), format="rgba32float"), "rgba8unorm.*rgba32float"),
        ("src", lambda: pm.Texture(size=(2, 2), format="rgba8uint"), "such as rgba8unorm"),
        ("src", lambda: pm.Texture(size=(2, 2, 2)), "3D.*Bind a 2D"),
        ("src", lambda: pm.Texture(size=(2, 2), layers=2), "array.*Bind a 2D"),
        ("src", lambda: pm.Texture(size=(2, 2)).region((0, 0), (1, 1)), "region"),
        ("src", lambda: pm.Buffer([1.0]), "2 axes of pixels"),
        ("dst", lambda: pm.Buffer.zeros((2, 2, 4), "u1"), "a Buffer"),
        ("src", lambda: pm.Sampler(), "a Sampler"),
        ("src", lambda: np.zeros((2, 2, 5)), "1 to 4 channels"),
        ("dst", lambda: np.broadcast_to(np.uint8(0), (2, 2, 4)), "read-only"),
    ],
)
def test_a_wrong_binding_says_what_is_declared(name, make, message):
    with pytest.raises(pm.BindingError, match=f"'{name}'.*{message}"):
        kernel(COPY).clone().set({name: make()})


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: pm.Texture(size=(2**40, 1)), pm.LimitError, "1099511627776x1.*apply"),
        (lambda: pm.Texture(np.zeros((0, 3))), pm.LimitError, "3x0"),
        (
            lambda: pm.Texture(size=(2, 2), format="rgba8unrom"),
            pm.BindingError,
            "Did you mean 'rgba8unorm'",
        ),
        (lambda: pm.Texture(size=(2, 2), mips=3), pm.LimitError, "at most 2"),
        (lambda: pm.Texture(size=(2, 2), layers=2**31), pm.LimitError, "layers"),
        (lambda: pm.Texture(size=(2, 3), dimension="cube"), pm.BindingError, "square"),
        (lambda: pm.Texture(size=()), pm.BindingError, "size"),
        (lambda: pm.Texture(np.zeros((3, 2, 2, 4)), layers=2), pm.BindingError, "shape"),
        (
            lambda: pm.Texture(size=(2, 2)).write(np.zeros((2, 3, 4))),
            pm.BindingError,
            r"\(2, 2, channels\)",
        ),
        (lambda: pm.Texture(size=(2, 2)).mip(1), pm.BindingError, "no mip level 1"),
        (lambda: pm.Texture(size=(2, 2)).region((1, 1), (2, 1)), pm.BindingError, "does not lie"),
        (lambda: pm.Sampler(wrap="repaet"), pm.BindingError, "Did you mean 'repeat'"),
        (lambda: pm.Texture("photo.png"), TypeError, "Texture.load"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize("grey", [False, True])
def test_a_texture_pickles_with_its_format_and_its_greyness(rng, grey):
    data = rng.integers(1, 128, (1, 5), np.int8)
    copy = pickle.loads(pickle.dumps(pm.Texture(data, format="r8snorm", grey=grey)))
    assert copy.format == "r8snorm"
    assert_allclose(fetch_row(copy, 5)[:, :3], data.T / 127 * [1, grey, grey], atol=1e-6)


def test_textures_and_samplers_have_names():
    texture, sampler, unnamed = (
        pm.Texture(size=(4, 4), mips=2),
        pm.Sampler(),
        pm.Texture(size=(4, 4)),
    )
    texture.name, sampler.name = "été", "taps"
    kernel(COPY).clone().run((4, 4), src=texture, dst=unnamed)
    assert (texture.mip(1).name, sampler.name, unnamed.name) == ("été", "taps", "dst")


@pytest.mark.parametrize(
    ("name", "fits", "misfits"),
    [
        ("rg8uint", [255, 0], [256, -1, 0.5, np.nan]),
        ("rg16sint", [-32768, 32767], [-32769, 32768]),
        ("rgb10a2uint", [1023, 0, 5, 3], [4]),
    ],
)
def test_fill_refuses_what_an_integer_format_cannot_hold(name, fits, misfits):
    texture = pm.Texture(size=(1, 1), format=name)
    texture.fill(fits)
    for number in misfits:
        with pytest.raises(pm.BindingError, match=f"does not fit {name}"):
            texture.fill([number])
    assert texture.numpy().ravel().tolist() == fits


@pytest.mark.parametrize(
    "options", [{"size": (9,)}, {"size": (9,), "layers": 2}, {"size": (3, 4, 5)}]
)
def test_only_a_plain_2d_texture_is_saved_as_a_picture(tmp_path, options):
    texture = pm.Texture(**options)
    with pytest.raises(pm.BindingError, match="plain 2D"):
        texture.save(tmp_path / "a.png")
    texture.save(tmp_path / "a.npy")
    assert np.load(tmp_path / "a.npy").shape == texture.shape


@pytest.mark.parametrize(
    ("declaration", "expression"),
    [
        ("sampler2D t", "textureLod(t, vec2(0), 0)"),
        ("sampler2DShadow t", "textureLod(t, vec3(0), 0)"),
        ("texture2D t; uniform sampler s", "textureLod(sampler2D(t, s), vec2(0), 0)"),
    ],
)
def test_a_sampler_compares_if_and_only_if_the_shader_does(declaration, expression):
    depth = pm.Texture(size=(1, 1), format="depth32float")
    wrong = pm.Sampler("nearest", compare=None if "Shadow" in declaration else "less")
    bound = {"t": depth, "s": wrong} if ";" in declaration else {"t": depth.with_sampler(wrong)}
    with pytest.raises(pm.BindingError, match="`compare`"):
        evaluate(f"uniform {declaration};", expression, **bound)


def test_a_sampler_that_does_not_sample_may_be_of_either_kind():
    depth, less = pm.Texture(size=(3, 1), format="depth32float"), pm.Sampler(compare="less")
    declarations = "uniform texture2D t; uniform samplerShadow s;"
    size = evaluate(declarations, "textureSize(sampler2DShadow(t, s), 0), 0, 0", t=depth, s=less)
    assert size.tolist() == [[3, 1, 0, 0]]
    depth.fill([0.25])
    fetch = "texelFetch(t, ivec2(0), 0)"
    assert evaluate("uniform sampler2D t;", fetch, t=depth.with_sampler(less))[0, 0] == 0.25


def test_samplers_indexed_at_run_time_may_be_of_both_kinds(need, rng):
    need("shaderSampledImageArrayDynamicIndexing")
    depth = rng.random((1, 1), np.float32)
    found = evaluate(
        "uniform texture2D t; uniform sampler s[2]; uniform U { int first; };",
        """textureLod(sampler2DShadow(t, s[first]), vec3(0.5), 0),
           textureLod(sampler2D(t, s[first + 1]), vec2(0.5), 0).r, 0, 0""",
        t=pm.Texture(depth, format="depth32float"),
        s=[pm.Sampler("nearest", compare="less"), pm.Sampler("nearest")],
        first=0,
    )
    assert found[0, :2].tolist() == [depth.item() > 0.5, depth.item()]


def test_grey_is_filled_as_a_shader_sees_it():
    texture = pm.Texture(size=(1, 1), format="rg8unorm", grey=True)
    for color in ([0.2, 0.6], [0.2, 0.2, 0.2, 0.6]):
        texture.fill(color)
        np.testing.assert_allclose(fetch_row(texture, 1), [[0.2, 0.2, 0.2, 0.6]], atol=1e-6)


def test_padding_is_not_taken_for_texels():
    padded = pm.Shader("#version 450\nlayout(std140) uniform U { float x[4]; }; void main() {}")
    with pytest.raises(pm.BindingError, match="padding"):
        evaluate("uniform textureBuffer t;", "texelFetch(t, i)", t=padded.buffer("x"))


def test_two_written_images_cannot_be_one_array():
    both = kernel("""#version 450
    layout(r32f) writeonly uniform image2D a, b;
    void main() { imageStore(a, ivec2(0), vec4(1)); imageStore(b, ivec2(1), vec4(2)); }""").clone()
    pixels = np.zeros((2, 4), np.float32)
    with pytest.raises(pm.BindingError, match="share memory"):
        both.run(1, a=pixels, b=pixels)
    both.run(1, a=pixels[:, :2], b=pixels[:, 2:])
    assert pixels.tolist() == [[1, 0, 0, 0], [0, 0, 0, 2]]


def test_counts_cannot_be_negative():
    texture = pm.Texture(size=(4, 4), layers=2, mips=np.int64(2))
    for mistake in [
        lambda: pm.Texture(size=(4, 4), mips=-1),
        lambda: pm.Texture(size=(4, 4), layers=-1),
        lambda: pm.Texture(size=(4, 4), samples=-1),
        lambda: texture.mip(-1),
        lambda: texture.layer(-1),
        lambda: texture.region((-1, 0), (1, 1)),
    ]:
        with pytest.raises(ValueError, match="cannot be negative"):
            mistake()
    with pytest.raises(TypeError, match="out must be an array"):
        texture.numpy(out=texture)
