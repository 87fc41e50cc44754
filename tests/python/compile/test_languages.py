"""WGSL, GLSL and SPIR-V, from source to results."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from simple_kernels import result, wgsl_kernel

import pumice as pm

GLSL = "#version 460\n"


# Names


UNUSED = {
    "wgsl": """
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @group(1) @binding(7) var<storage> spare: array<f32>;
        @compute @workgroup_size(1) fn main() { out[0] = 7; }""",
    "glsl": """#version 460
        layout(binding = 0) buffer Out { uint out_[]; } result;
        layout(set = 1, binding = 7) buffer Spare { float x[]; } spare;
        void main() { result.out_[0] = 7; }""",
}


@pytest.mark.parametrize("language", UNUSED)
def test_an_unused_name_may_be_bound_or_left_out(language):
    shader = pm.Shader(UNUSED[language])
    first, spare = shader.interface.parameters
    assert (spare.name, spare.set, spare.binding, spare.used) == ("spare", 1, 7, False)
    for extra in ({}, {"spare": np.ones(3, np.float32)}):
        out = np.zeros(1, np.uint32)
        pm.Kernel(shader).run(1, **{first.name: out}, **extra)
        assert out[0] == 7
    with pytest.raises(pm.BindingError, match="no resource named 'spares'"):
        pm.Kernel(shader).set(spares=1)


def test_blocks_without_instance_names_bind_by_block_or_member(rng):
    shader = pm.Shader(f"""{GLSL}
        layout(local_size_x = 8) in;
        layout(binding = 0) readonly buffer Source {{ float source[]; }};
        layout(binding = 1) writeonly buffer Target {{ float target[]; }};
        layout(push_constant) uniform Push {{ float scale; }};
        void main() {{ target[gl_GlobalInvocationID.x] = scale * source[gl_GlobalInvocationID.x]; }}
    """)
    x = rng.random(8, np.float32)
    by_member, by_block = np.zeros_like(x), np.zeros_like(x)
    pm.Kernel(shader).run(8, source=x, target=by_member, scale=2.0)
    pm.Kernel(shader).run(8, Source=x, Target=by_block, Push={"scale": 4.0})
    np.testing.assert_array_equal(by_member, 2 * x)
    np.testing.assert_array_equal(by_block, 4 * x)


def test_glsl_needs_no_binding_numbers(rng):
    shader = pm.Shader(f"""{GLSL}
        buffer A {{ int a[]; }}; buffer Spare {{ int spare[]; }}; buffer B {{ int b[]; }};
        void main() {{ b[gl_WorkGroupID.x] = a[gl_WorkGroupID.x] + 1; }}""")
    a, b = rng.integers(-99, 99, 5, np.int32), np.zeros(5, np.int32)
    pm.Kernel(shader).run(5, a=a, b=b)
    np.testing.assert_array_equal(b, a + 1)


@pytest.mark.parametrize("route", ["plain", "checked", "spirv"])
@pytest.mark.parametrize("first", ["", "layout(binding = 0)"])
def test_blocks_that_glslang_takes_for_unused_have_bindings_of_their_own(first, route, rng):
    shader = pm.Shader(f"""{GLSL}
        {first} buffer A {{ int a[]; }};
        buffer B {{ int b[]; }}; buffer C {{ int c[]; }}; buffer D {{ int d[]; }};
        int early() {{ return b[gl_WorkGroupID.x]; }}
        int start = early() + d[gl_WorkGroupID.x];
        void main() {{
            if (false) c[gl_WorkGroupID.x] = 0;
            a[gl_WorkGroupID.x] -= start;
        }}""")
    if route == "spirv":
        shader = pm.Shader(shader.spirv())
    a, b, c, d = rng.integers(-99, 99, (4, 5), np.int32)
    expected = a - b - d
    pm.Kernel(shader, checked=route == "checked").run(5, a=a, b=b, c=c, d=d)
    np.testing.assert_array_equal(a, expected)


def test_free_bindings_are_given_in_the_order_of_declaration():
    shader = pm.Shader(f"""{GLSL}
        #define AT(n) layout(binding = n)
        buffer Same {{ float x; }} a;
        uniform AT(0) Same {{ float x; }} b;
        layout(r32f) uniform image2D c, d[1];
        AT(2) uniform sampler e;
        layout(set = 1) uniform texture2D f;
        layout(set = 1, BINDING = 0) uniform samplerBuffer g;
        void main() {{ if (false) imageStore(d[0], ivec2(0), imageLoad(c, ivec2(0))); }}""")
    places = [(it.name, it.set, it.binding) for it in shader.interface.parameters]
    assert places == [
        *(("b", 0, 0), ("a", 0, 1), ("e", 0, 2), ("c", 0, 3), ("d[0]", 0, 4)),
        *(("g", 1, 0), ("f", 1, 1)),
    ]


def test_aliased_blocks_are_views_of_one_buffer(rng):
    shader = pm.Shader(f"""{GLSL}
        layout(binding = 3) buffer Floats {{ float floats[]; }};
        layout(binding = 3) buffer Words {{ uint words[]; }};
        void main() {{ if (floats[gl_WorkGroupID.x] > 0) words[gl_WorkGroupID.x] |= 1u << 31; }}""")
    x = rng.normal(size=9).astype(np.float32)
    expected = -np.abs(x)
    pm.Kernel(shader).run(9, floats=x)
    np.testing.assert_array_equal(x, expected)


def test_an_unused_alias_binds_its_buffer_and_a_block_with_no_binding_does_not(rng):
    shader = pm.Shader(f"""{GLSL}
        layout(binding = 0) buffer Floats {{ float floats[]; }};
        layout(binding = 0) buffer Pairs {{ vec2 pairs[]; }};
        buffer Other {{ float other[]; }};
        void main() {{ floats[gl_WorkGroupID.x] *= 2; }}""")
    x = rng.random((4, 2), np.float32)
    expected = x * 2
    pm.Kernel(shader).run(8, pairs=x, other=np.zeros(8, np.float32))
    np.testing.assert_array_equal(x, expected)
    with pytest.raises(pm.BindingError, match="'floats'.*not bound"):
        pm.Kernel(shader).run(8, other=x.ravel())


def test_arrays_of_buffers_bind_element_by_element(rng):
    shader = pm.Shader(f"""{GLSL}
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) readonly buffer Part {{ uint x[]; }} parts[];
        layout(binding = 1) buffer Out {{ uint sums[]; }};
        void main() {{ sums[gl_WorkGroupID.x] = parts[gl_WorkGroupID.x].x[1]; }}""")
    parts = rng.integers(0, 1000, (3, 2), np.uint32)
    sums = np.zeros(3, np.uint32)
    pm.Kernel(shader).run(3, sums=sums, **{f"parts[{i}]": parts[i] for i in range(3)})
    np.testing.assert_array_equal(sums, parts[:, 1])


LENGTHS = {
    "glsl": """#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 9) in;
        buffer Row { uint v[]; } rows[3];
        buffer Out { uint lengths[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x;
            lengths[i] = rows[nonuniformEXT(i % 3)].v.length();
        }""",
    "slang": """
        StructuredBuffer<uint> rows[3];
        RWStructuredBuffer<uint> lengths;
        [numthreads(9, 1, 1)] void main(uint i: SV_DispatchThreadID) {
            lengths[i] = rows[NonUniformResourceIndex(i % 3)].getCount();
        }""",
}


@pytest.mark.parametrize("language", LENGTHS)
def test_each_thread_gets_the_length_of_its_own_buffer(language, need, rng):
    need("shaderStorageBufferArrayNonUniformIndexing")
    counts, lengths = rng.permutation(100)[:3] + 1, np.zeros(9, np.uint32)
    rows = [pm.Buffer.zeros(int(count), "u4") for count in counts]
    pm.Kernel(pm.Shader(LENGTHS[language])).run(9, rows=rows, lengths=lengths)
    np.testing.assert_array_equal(lengths, np.tile(counts, 3))


@pytest.mark.parametrize("through_spirv", [False, True])
def test_a_sampler_that_compares_depths_is_known_by_its_use(through_spirv, rng):
    shader = pm.Shader(f"""{GLSL}
        uniform texture2D depths; uniform sampler plain[2]; uniform samplerShadow shadows[2];
        buffer Out {{ vec2 found[]; }};
        float lit(samplerShadow s, vec2 at) {{
            return textureLod(sampler2DShadow(depths, s), vec3(at, 0.5), 0);
        }}
        void main() {{
            vec2 at = vec2((gl_WorkGroupID.x + 0.5) / 16, 0.5);
            float depth = textureLod(sampler2D(depths, plain[1]), at, 0).r;
            found[gl_WorkGroupID.x] = vec2(depth, lit(shadows[1], at));
        }}""")
    kernel = pm.Kernel(pm.Shader(shader.spirv()) if through_spirv else shader)
    plain, less = pm.Sampler("nearest"), pm.Sampler("nearest", compare="less")
    depths, found = rng.random((1, 16), np.float32), np.zeros((16, 2), np.float32)
    with pytest.raises(pm.BindingError, match="shadows.1.*does not compare"):
        kernel.set(shadows=[plain, plain])
    kernel.run(16, depths=depths, plain=[plain, plain], shadows=[plain, less], found=found)
    np.testing.assert_array_equal(found.T, [depths[0], depths[0] > 0.5])


def test_glsl_booleans_stay_booleans_through_macros_and_structs():
    shader = pm.Shader(f"""{GLSL}
        #define FLAG bool
        struct Switches {{ FLAG on, many[2]; uint count; }};
        struct Other {{ uint on; }};
        layout(binding = 0) buffer Data {{ Switches s; Other o; bvec3 mask; uint bool_; }} data;
        void main() {{ bool count = data.s.on; data.bool_ = uint(count); }}""")
    layout = shader.layout("data")
    paths = ["s.on", "s.many", "s.count", "o.on", "mask", "bool_"]
    assert [str(layout[path].type) for path in paths] == [
        *("bool", "bool[2]", "uint", "uint", "bvec3", "uint")
    ]
    assert layout["s.on"].size == 4


def test_entry_points_are_listed_when_the_choice_is_unclear():
    shader = pm.Shader("""
        @compute @workgroup_size(1) fn first() {}
        @compute @workgroup_size(2) fn second() {}""")
    with pytest.raises(pm.BindingError, match=r"(?s)2 compute entry.*first \(compute\), second"):
        pm.Kernel(shader)
    with pytest.raises(pm.BindingError, match="Did you mean 'second'"):
        pm.Kernel(shader, "secnd")


# Constants


SIZED = f"""{GLSL}
    layout(constant_id = 3) const int N = 4;
    layout(binding = 0) buffer Data {{ int total; int items[N]; }} data;
    layout(binding = 1) buffer Out {{ int sum; }};
    void main() {{ sum = 0; for (int i = 0; i < data.items.length(); ++i) sum += data.items[i]; }}
"""


@pytest.mark.parametrize("name", ["N", "3"])
def test_a_constant_sets_the_length_of_an_array(name, rng):
    shader = pm.Shader(SIZED)
    kernel = pm.Kernel(shader, constants={name: 9})
    assert shader.layout("data.items").size == 16
    assert kernel.layout("data.items").size == 36
    items = rng.integers(-99, 99, 9, np.int32)
    out = pm.Buffer.zeros(1, np.int32)
    kernel.run(1, data={"total": 0, "items": items}, Out=out)
    assert out[0] == items.sum()
    with pytest.raises(pm.BindingError, match="9"):
        kernel.set(data={"total": 0, "items": items[:4]})
    with pytest.raises(pm.BindingError, match="40 bytes"):
        kernel.run(1, data=pm.Buffer(size=20))


def test_an_array_may_not_grow_into_the_next_member():
    shader = pm.Shader(SIZED.replace("int total; int items[N];", "int items[N]; int total;"))
    assert pm.Kernel(shader, constants={"N": 2}).layout("data.total").offset == 16
    with pytest.raises(pm.BindingError, match=r"'items' \(int\[5\]\) takes 20 bytes.* after 16"):
        pm.Kernel(shader, constants={"N": 5})


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        ({"N": 0}, "length 0"),
        ({"N": -2}, "length -2"),
        ({"N": 1.5}, "N.*1.5"),
        ({"N": 2**31}, "2147483648"),
        ({"M": 1}, r"(?s)no constant named 'M'.*N \(int32\)"),
        ({"N": 1, "3": 2}, "twice"),
    ],
)
def test_unfit_constants_are_refused(constants, message):
    with pytest.raises(pm.BindingError, match=message):
        pm.Kernel(pm.Shader(SIZED), constants=constants)


def test_constants_of_every_type_are_exact(need):
    need("shaderFloat64", "shaderInt64", "shaderInt16", "shaderFloat16")
    shader = pm.Shader(f"""{GLSL}
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(constant_id = 0) const bool flag = false;
        layout(constant_id = 1) const int16_t small = int16_t(-3);
        layout(constant_id = 2) const int64_t large = 0;
        layout(constant_id = 3) const float16_t rough = 0.25hf;
        layout(constant_id = 4) const double fine = 0;
        layout(binding = 0) buffer Out {{ double x[]; }};
        void main() {{
            x[0] = flag ? 1 : 0; x[1] = small; x[2] = double(large); x[3] = rough; x[4] = fine;
        }}""")
    assert [it.default_value for it in shader.interface.constants] == [False, -3, 0, 0.25, 0]
    values = {"flag": True, "small": -300, "large": -(2**45), "rough": 1.5, "fine": 0.1}
    x = np.zeros(5)
    pm.Kernel(shader, constants=values).run(1, x=x)
    assert x.tolist() == list(values.values())


OVERRIDES = """
    override base: u32 = 3;
    override twice = base * 2;
    @id(12) override offset: i32;
    override negate = false;"""


def test_overrides_take_defaults_and_values():
    body = "out[0] = select(1, -1, negate) * (i32(twice) + offset);"

    def run(**constants):
        kernel = wgsl_kernel(OVERRIDES, body, element="i32", constants=constants)
        return result(kernel, 1, np.int32)[0]

    assert run(offset=-10) == -4
    assert run(base=5, negate=True, **{"12": 1}) == -11
    with pytest.raises(pm.BindingError, match="'offset' .* has no default"):
        run()
    assert [
        (it.name, it.id, it.default_value) for it in pm.Shader(OVERRIDES).interface.constants
    ] == [*(("base", None, 3), ("twice", None, 6), ("offset", 12, None), ("negate", None, False))]


def test_an_override_that_the_entry_point_does_not_use_needs_no_value():
    assert result(wgsl_kernel(OVERRIDES, "out[0] = twice;"), 1)[0] == 6


def test_overrides_that_wgsl_cannot_take_are_refused():
    with pytest.raises(pm.BindingError, match="finite"):
        wgsl_kernel("override x = 1.0;", "out[0] = u32(x);", constants={"x": float("nan")})
    with pytest.raises(pm.BindingError, match="workgroup_size"):
        wgsl_kernel("override n = 1u;", "", size="n", constants={"n": 0})


# Workgroups


COUNT_GLSL = """layout(binding = 0) buffer Out { uint out_[]; } counts;
    void main() { uvec3 id = gl_GlobalInvocationID; atomicAdd(counts.out_[id.x + 8 * id.y + 32 * id.z], 1); }
"""
COUNT_WGSL = """@group(0) @binding(0) var<storage, read_write> counts: array<u32>;
    @compute @workgroup_size(SIZE) fn main(@builtin(global_invocation_id) id: vec3u) {
        counts[id.x + 8 * id.y + 32 * id.z] += 1;
    }"""
SPELLINGS = {
    "glsl": ("layout(local_size_x = 8, local_size_y = 4, local_size_z = 2) in;", {}),
    "glsl apart": (
        "layout(local_size_x = 8, local_size_z = 2) in; layout(local_size_y = 4) in;",
        {},
    ),
    "glsl ids": (
        "layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;",
        {"0": 8, "1": 4, "2": 2},
    ),
    "glsl id and default": (
        "layout(local_size_x = 8, local_size_x_id = 0, local_size_y = 4, local_size_z = 2) in;",
        {},
    ),
    "glsl named id": (
        "layout(constant_id = 0) const uint X = 8; layout(constant_id = 1) const uint Y = 1;"
        "layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z = 2) in;",
        {"Y": 4},
    ),
    "wgsl": ("8, 4, 2", {}),
    "wgsl constants": ("four * 2, four, 2", {}),
    "wgsl overrides": ("side * 2, side, side / 2", {"side": 4}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("through_spirv", [False, True])
def test_workgroup_size_in_every_spelling(spelling, through_spirv):
    size, constants = SPELLINGS[spelling]
    if spelling.startswith("glsl"):
        shader = pm.Shader(GLSL + size + COUNT_GLSL)
    else:
        shader = pm.Shader("const four = 4; override side = 2;" + COUNT_WGSL.replace("SIZE", size))
    if through_spirv:
        shader, constants = pm.Shader(shader.spirv(constants=constants)), {}
    kernel = pm.Kernel(shader, constants=constants)
    assert kernel.workgroup_size == (8, 4, 2)
    counts = np.zeros(70, np.uint32)
    kernel.set(counts=counts)
    kernel.dispatch(1)
    np.testing.assert_array_equal(counts, np.arange(70) < 64)


def test_the_device_and_not_the_compiler_limits_a_workgroup(device):
    limit = device.info.limits.max_workgroup_threads
    shader = pm.Shader(f"{GLSL} layout(local_size_x = {2 * limit}) in; void main() {{}}")
    with pytest.raises(pm.LimitError, match=f"(?s){2 * limit}.*{limit}"):
        pm.Kernel(shader)


def test_a_workgroup_size_with_no_default_is_reported_as_zero():
    shader = pm.Shader(
        "override a = 4; override b: i32; @compute @workgroup_size(a + 1, b) fn f() {}"
    )
    assert shader.interface.entry_points[0].workgroup_size == (5, 0, 1)


@pytest.mark.parametrize("language", ["wgsl", "glsl"])
def test_a_split_grid_has_true_ids_and_counts(language, device):
    groups = device.info.limits.max_workgroup_count[1] + 3
    if groups > 10**6:
        pytest.skip(f"{device.name} takes {groups - 3} groups in y")
    sources = {
        "wgsl": """@group(0) @binding(0) var<storage, read_write> ids: array<vec4u>;
            @compute @workgroup_size(1, 2) fn main(@builtin(global_invocation_id) id: vec3u,
                @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) count: vec3u) {
                ids[id.y] = vec4(id.y, group.y, count.yx);
            }""",
        "glsl": f"""{GLSL} layout(local_size_y = 2) in;
            layout(binding = 0) buffer Ids {{ uvec4 ids[]; }};
            uint y() {{ return gl_GlobalInvocationID.y; }}
            void main() {{ ids[y()] = uvec4(y(), gl_WorkGroupID.y, gl_NumWorkGroups.yx); }}""",
    }
    ids = np.zeros((2 * groups, 4), np.uint32)
    pm.Kernel(pm.Shader(sources[language])).run((1, 2 * groups), ids=ids)
    y = np.arange(2 * groups)
    np.testing.assert_array_equal(ids.T, np.broadcast_arrays(y, y // 2, groups, 1))


# Threads


@pytest.mark.once
def test_threads_compile_at_once():
    def run(n):
        if n % 2:
            return result(wgsl_kernel("", f"out[0] = {n};"), 1)[0]
        source = GLSL + "layout(binding = 0) buffer out_ { uint x[]; }; void main() { x[0] = N; }"
        x = np.zeros(1, np.uint32)
        pm.Kernel(pm.Shader(source, defines={"N": n})).run(1, x=x)
        return x[0]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(run, range(24))) == list(range(24))


def test_a_directive_within_a_declaration_leaves_its_binding():
    shader = pm.Shader(f"""{GLSL}
        buffer A {{ float a[]; }} first;
        layout(binding = 0) buffer B
        #line 40
        {{ float b[]; }} second;
        void main() {{ first.a[0] = second.b[0]; }}""")
    found = {it.name: it.binding for it in pm.Kernel(shader).parameters}
    assert found == {"first": 1, "second": 0}
