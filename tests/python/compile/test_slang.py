"""Slang and HLSL, with natural host data."""

import pickle
import struct

import numpy as np
import pytest

import pumice as pm

ONE = "[numthreads(1, 1, 1)]"


def kernel_of(source, entry=None, constants=None, **slang):
    shader = pm.Shader(source, "slang", slang=pm.SlangOptions(**slang))
    return pm.Kernel(shader, entry, constants or {})


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def test_parameter_blocks_mix_data_and_resources(rng):
    kernel = kernel_of(f"""
        struct Layer {{ StructuredBuffer<float3> points; float weight; bool on; }};
        struct Extra {{ int shift; }};
        struct Model {{ float scale; Layer layers[2]; ParameterBlock<Extra> extra; }};
        ParameterBlock<Model> model;
        uniform float3 origin;
        {ONE} void main(uint i: SV_DispatchThreadID, RWStructuredBuffer<float3> result, uniform float bias) {{
            float3 sum = origin + bias + model.extra.shift;
            for (int k = 0; k < 2; k++) {{
                if (model.layers[k].on) sum += model.layers[k].points[i] * model.layers[k].weight;
            }}
            result[i] = sum * model.scale;
        }}""")
    p, q, origin, result = floats(rng, 9, 3), floats(rng, 9, 3), floats(rng, 3), floats(rng, 9, 3)
    layers = [{"points": p, "weight": 2, "on": True}, {"points": q, "weight": -3, "on": True}]
    model = {"scale": 0.5, "layers": layers, "extra": {"shift": -4}}
    kernel.run(9, model=model, origin=origin, result=result, bias=1.5)
    np.testing.assert_allclose(result, (origin - 2.5 + 2 * p - 3 * q) * 0.5, atol=1e-5)

    kernel.run(9, {"model.scale": 2, "model.layers[1].on": False})
    np.testing.assert_allclose(result, (origin - 2.5 + 2 * p) * 2, atol=1e-5)


@pytest.mark.parametrize("order", ["row_major", "column_major"])
@pytest.mark.parametrize("scalar, dtype", [("float", "f4"), ("int", "i4"), ("double", "f8")])
@pytest.mark.parametrize("rows, columns", [(3, 4), (3, 3), (4, 2)])
def test_matrix_times_vector_is_numpys(need, rng, order, scalar, dtype, rows, columns):
    if scalar == "double":
        need("shaderFloat64")
    matrix = f"{order} {scalar}{rows}x{columns}"
    kernel = kernel_of(f"""
        struct Item {{ {matrix} m; }};
        uniform {matrix} global;
        StructuredBuffer<Item> items;
        RWStructuredBuffer<{scalar}{rows}> result;
        uniform {scalar}{columns} v;
        {ONE} void main(uniform Item pushed) {{
            result[0] = mul(global, v); result[1] = mul(items[1].m, v); result[2] = mul(pushed.m, v);
        }}""")
    m = rng.integers(-9, 9, (4, rows, columns)).astype(dtype)
    v = rng.integers(-9, 9, columns).astype(dtype)
    result = np.zeros((3, rows), dtype)
    kernel.run(1, {"global": m[0]}, items={"m": m[[3, 1]]}, pushed={"m": m[2]}, v=v, result=result)
    np.testing.assert_array_equal(result, m[:3] @ v)


@pytest.mark.parametrize("nothing", ["float none[0];", "Empty none;", "Empty none[2];"])
def test_a_matrix_beside_an_empty_member_stays_upright(rng, nothing):
    kernel = kernel_of(f"""
        struct Empty {{}};
        struct Item {{ {nothing} float3x3 m; float3 v; }};
        ConstantBuffer<Item> item; RWStructuredBuffer<float3> result;
        {ONE} void main() {{ result[0] = mul(item.m, item.v); }}""")
    m, v, result = floats(rng, 3, 3), floats(rng, 3), np.zeros((1, 3), np.float32)
    kernel.run(1, item={"m": m, "v": v}, result=result)
    np.testing.assert_allclose(result[0], m @ v, atol=1e-5)


def test_users_see_their_own_names_and_types():
    shader = pm.Shader(f"""
        enum Mode {{ Off, On }};
        struct Light {{ float3 color; int2x2 m; float falloff[3]; bool lit; Mode mode; }};
        ConstantBuffer<Light> light;
        RWStructuredBuffer<Light> lights;
        Texture2D<float4> idle;
        {ONE} void main() {{ lights[0] = light; }}""")
    declared = {p.name: (p.type, p.used) for p in shader.interface.parameters}
    assert declared == {
        "light": ("ConstantBuffer<Light>", True),
        "lights": ("RWStructuredBuffer<Light>", True),
        "idle": ("Texture2D<float4>", False),
    }
    light = shader.layout("light")
    types = [light[name].type for name in ["color", "m", "falloff", "lit", "mode"]]
    assert types == ["float3", "int2x2", "float[3]", "bool", "Mode"]
    assert (light["falloff"].stride, shader.layout("lights")["[0].falloff"].stride) == (16, 4)


def test_offsets_are_those_of_the_code_where_reflection_differs():
    # Slang reflects 32 bytes for `unread`, but lays out 16; and it ignores `column_major` for ints.
    kernel = kernel_of(f"""
        interface IThing {{ int get(); }}
        uniform IThing unread;
        uniform column_major int2x3 m;
        uniform int after;
        RWStructuredBuffer<int> result;
        {ONE} void main() {{ result[0] = after; result[1] = m[1][2]; result[2] = m[0][1]; }}""")
    result = np.zeros(3, np.int32)
    kernel.run(1, after=77, m=[[1, 2, 3], [4, 5, 6]], result=result)
    assert result.tolist() == [77, 6, 2]


@pytest.mark.parametrize("make", [np.array, pm.Buffer], ids=["array", "buffer"])
def test_byte_address_buffers_take_any_data_as_it_is(rng, make):
    kernel = kernel_of(f"""
        ByteAddressBuffer source;
        RWByteAddressBuffer target;
        {ONE} void main(uint i: SV_DispatchThreadID) {{
            target.Store<float>(4 * i, source.Load<float>(4 * i) * 2);
            if (i == 0) target.Store(32, source.Load(0) >> 31);
        }}""")
    source = -np.abs(floats(rng, 8))
    target = make(np.zeros(9, np.float32))
    kernel.run(8, source=make(source), target=target)
    np.testing.assert_array_equal(np.asarray(target)[:8], source * 2)
    assert np.asarray(target).view(np.uint32)[8] == 1


def test_append_and_consume_buffers_have_counters(rng):
    kernel = kernel_of("""
        ConsumeStructuredBuffer<int> source;
        AppendStructuredBuffer<int> evens;
        [numthreads(8, 1, 1)] void main() { let v = source.Consume(); if (v % 2 == 0) evens.Append(v); }""")
    source, evens = rng.permutation(64).astype(np.int32), np.full(64, -1, np.int32)
    left, count = np.array([64], np.int32), np.zeros(1, np.int32)
    kernel.run(64, {"source.counter": left, "evens.counter": count}, source=source, evens=evens)
    assert (left[0], count[0]) == (0, 32)
    assert sorted(evens[:32]) == list(range(0, 64, 2))


@pytest.mark.parametrize(
    "declaration, parameter, use",
    [
        ("Items items : register(u0);", "", "items"),
        ("Items items[2];", "", "items[1]"),
        ("struct S { Items items; }; ParameterBlock<S> s;", "", "s.items"),
        ("cbuffer C { float f; Items items; }", "", "items"),
        ("", "Items items", "items"),
    ],
)
def test_an_append_buffer_may_be_anywhere(rng, declaration, parameter, use):
    kernel = kernel_of(f"""typedef AppendStructuredBuffer<float> Items;
        StructuredBuffer<float> given : register(t0); {declaration}
        {ONE} void main({parameter}) {{ {use}.Append(given[0]); }}""")
    given, items, count = floats(rng, 1), np.zeros(2, np.float32), np.ones(1, np.int32)
    name = "C.items" if "cbuffer" in declaration else use
    bind = {name: items, f"{name}.counter": count}
    if "[" in use:
        bind |= {"items[0]": np.zeros(1, np.float32), "items[0].counter": np.zeros(1, np.int32)}
    kernel.run(1, bind, given=given)
    assert (items[1], count[0]) == (given[0], 2)


def test_an_append_buffer_may_have_a_register_beside_a_binding(rng):
    kernel = kernel_of(f"""StructuredBuffer<float> given : register(t0);
        [[vk::binding(1)]] AppendStructuredBuffer<float> items : register(u0);
        {ONE} void main() {{ items.Append(given[0]); }}""")
    given, items, count = floats(rng, 1), np.zeros(2, np.float32), np.ones(1, np.int32)
    kernel.run(1, {"items.counter": count}, given=given, items=items)
    assert (items[1], count[0]) == (given[0], 2)


def test_a_combined_texture_compares_if_the_shader_does(rng):
    kernel = kernel_of(f"""Sampler2D<float> depths; RWStructuredBuffer<float> lit;
        {ONE} void main(uint i: SV_GroupID) {{
            lit[i] = depths.SampleCmpLevelZero(float2((i + 0.5) / 16, 0.5), 0.5);
        }}""")
    values = rng.random((1, 16), np.float32)
    depths = pm.Texture(values, format="depth32float")
    for bound in (depths, depths.with_sampler(pm.Sampler("nearest", compare="less"))):
        lit = np.zeros(16, np.float32)
        kernel.run(16, depths=bound, lit=lit)
        np.testing.assert_array_equal(lit, values[0] > 0.5)


def test_pointers_take_buffers(need, rng):
    need("bufferDeviceAddress")
    kernel = kernel_of(f"""
        struct Pair {{ float3 a; float b; }};
        {ONE} void main(uint i: SV_DispatchThreadID, uniform Pair* pairs, uniform float* sums) {{
            sums[i] = pairs[i].a.z + pairs[i].b;
        }}""")
    pairs = floats(rng, 20, 4)
    sums = pm.Buffer.zeros(20, np.float32)
    kernel.run(20, pairs=pm.Buffer(pairs.view([("a", "f4", 3), ("b", "f4")]).ravel()), sums=sums)
    np.testing.assert_array_equal(sums.numpy(), pairs[:, 2] + pairs[:, 3])


@pytest.mark.parametrize(
    "pointee, value, read",
    [
        ("float", [1, 7], "p[1]"),
        ("bool", [False, False, True], "p[2] ? 7 : 0"),
        ("Turn", {"m": [[0, 7], [1, 2]], "on": True}, "p.on ? p.m[0][1] : 0"),
        (
            "Turn",
            [{"m": np.eye(2) * n, "on": n == 7} for n in (1, 7)],
            "p[1].on ? p[1].m[1][1] : 0",
        ),
        ("Tail", [{"wide": n, "last": n} for n in (1, 2, 7)], "p[2].last"),
    ],
)
def test_a_shader_makes_buffers_for_its_pointers(need, pointee, value, read):
    need("bufferDeviceAddress", "shaderInt64")
    kernel = kernel_of(f"""
        struct Turn {{ column_major float2x2 m; bool on; }};
        struct Tail {{ int64_t wide; float last; }};
        {ONE} void main(uniform {pointee}* p, RWStructuredBuffer<float> got) {{ got[0] = {read}; }}""")
    got = np.zeros(1, np.float32)
    kernel.run(1, p=kernel.shader.buffer("p", value), got=got)
    assert got[0] == 7


def test_a_pointers_buffer_must_have_its_stride(need):
    need("bufferDeviceAddress", "shaderInt64")
    kernel = kernel_of(f"""
        struct Tail {{ int64_t wide; float last; }};
        {ONE} void main(uniform Tail* p, RWStructuredBuffer<float> got) {{ got[0] = p[2].last; }}""")
    fields, got = [("wide", "i8"), ("last", "f4")], np.zeros(1, np.float32)
    packed = np.array([(0, 1), (0, 2), (0, 7)], fields)
    with pytest.raises(pm.BindingError, match="stride of 16"):
        kernel.run(1, p=pm.Buffer(packed), got=got)
    kernel.run(1, p=pm.Buffer(packed.astype(np.dtype(fields, align=True))), got=got)
    assert got[0] == 7


def test_two_resources_of_one_name_say_so():
    kernel = kernel_of(f"""
        namespace A {{ RWStructuredBuffer<float> data; }}
        namespace B {{ StructuredBuffer<float> data; }}
        {ONE} void main() {{ A::data[0] = B::data[0]; }}""")
    with pytest.raises(pm.BindingError, match="declared more than once"):
        kernel.run(1, data=np.zeros(1, np.float32))


@pytest.mark.parametrize("length", ["3", ""])
def test_arrays_of_resources(rng, length):
    kernel = kernel_of(f"""
        StructuredBuffer<float> parts[{length}];
        RWStructuredBuffer<float> result;
        {ONE} void main(uint i: SV_GroupID) {{ result[i] = parts[i][1]; }}""")
    parts, result = floats(rng, 3, 2), np.zeros(3, np.float32)
    kernel.run(3, parts=list(parts), result=result)
    np.testing.assert_array_equal(result, parts[:, 1])


HANDLES = f"""
    struct Inputs {{ float scale; StructuredBuffer<float>.Handle values[2]; StructuredBuffer<int>.Handle spare; }};
    ConstantBuffer<Inputs> inputs;
    uniform Texture2D<float4>.Handle picture;
    {ONE} void main(uint i: SV_GroupID, uniform RWStructuredBuffer<float>.Handle result) {{
        result[i] = inputs.values[i][1] * inputs.scale + picture.Load(int3(i, 0, 0)).g;
    }}"""


def test_descriptor_handles_bind_like_resources(rng):
    values, pixels, result = floats(rng, 2, 3), floats(rng, 1, 2, 4), np.zeros(2, np.float32)
    values.flags.writeable = False
    inputs = {"scale": 3, "values": list(values)}
    kernel_of(HANDLES).run(2, inputs=inputs, picture=pm.Texture(pixels), result=result)
    np.testing.assert_allclose(result, values[:, 1] * 3 + pixels[0, :, 1], rtol=1e-5)


def test_a_missing_handle_is_an_error(rng):
    inputs = {"scale": 3, "values": list(floats(rng, 2, 3))}
    with pytest.raises(pm.BindingError, match="picture"):
        kernel_of(HANDLES).run(2, inputs=inputs, result=floats(rng, 2))


def test_handles_in_data_index_the_heap(rng):
    kernel = kernel_of(f"""
        StructuredBuffer<StructuredBuffer<float>.Handle> table;
        RWStructuredBuffer<float> result;
        {ONE} void main(uint i: SV_GroupID) {{ result[i] = table[i][0]; }}""")
    values, result = floats(rng, 3, 1), np.zeros(2, np.float32)
    kernel.run(2, table=[[2, 0], [0, 0]], heap_storage_buffer=list(values), result=result)
    np.testing.assert_array_equal(result, values[[2, 0], 0])


SHAPES = """
    interface IShape { float area(); }
    struct Square : IShape { float side; float area() { return side * side; } }
    struct Box : IShape { float2 size; float area() { return size.x * size.y; } }
    RWStructuredBuffer<float> result;
"""


@pytest.mark.parametrize(
    "source, options",
    [
        (f"{ONE} void f<T: IShape, let N: int>(uniform T s) {{ result[0] = s.area() * N; }}", {"entry_points": ["f<Box, 2>"]}),
        (f"{ONE} void f<T: IShape, let N: int>(uniform T s) {{ result[0] = s.area() * N; }}", {"entry_points": ["f"], "specialize_entry": ["Box", "2"]}),
        (f"type_param T: IShape; uniform T s; {ONE} void f() {{ result[0] = s.area() * 2; }}", {"specialize": ["Box"]}),
    ],
)  # fmt: skip
def test_generics(source, options):
    result = np.zeros(1, np.float32)
    kernel_of(SHAPES + source, **options).run(1, s={"size": [3, 5]}, result=result)
    assert result[0] == 30


@pytest.mark.parametrize("conformances", [[], ["Square:IShape=5", "Box : IShape"]])
def test_dynamic_dispatch(conformances):
    source = f"StructuredBuffer<IShape> shapes; {ONE} void f(uint i: SV_GroupID) {{ result[i] = shapes[i].area(); }}"
    kernel = kernel_of(SHAPES + source, conformances=conformances)
    ids = {one.type: one.id for one in kernel.shader.interface.implementations}
    shapes = {
        "type_id": [ids["Box"], ids["Square"]],
        "payload": np.float32([[3, 5], [4, 0]]).view(np.uint32),
    }
    result = np.zeros(2, np.float32)
    kernel.run(2, shapes=shapes, result=result)
    assert result.tolist() == [15, 16]


def test_a_conformance_may_name_namespaces(rng):
    kernel = kernel_of(
        f"""namespace n {{ {SHAPES.replace("RWStructuredBuffer<float> result;", "")} }}
        StructuredBuffer<n::IShape> shapes; RWStructuredBuffer<float> result;
        {ONE} void f() {{ result[0] = shapes[0].area(); }}""",
        conformances=["n::Box:n::IShape=3", "n::Square:n::IShape=4"],
    )
    size, result = floats(rng, 1, 2), np.zeros(1, np.float32)
    kernel.run(1, shapes={"type_id": [3], "payload": size.view(np.uint32)}, result=result)
    assert result[0] == size.prod()


def test_entry_points_have_their_own_parameters_and_constants():
    shader = pm.Shader("""
        [SpecializationConstant] const int extra = 1;
        [SpecializationConstant] const float idle = 2.5;
        RWStructuredBuffer<int> result;
        [numthreads(2, 1, 1)] void whole(uint i: SV_DispatchThreadID, uniform int v) { result[i] = v + extra; }
        [shader("compute")] [numthreads(1, 3, 1)] void real(uniform float2 v) { result[0] = int(v.y * 10); }""")
    sizes = {entry.name: entry.workgroup_size for entry in shader.interface.entry_points}
    assert sizes == {"whole": (2, 1, 1), "real": (1, 3, 1)}
    assert {c.name: c.default_value for c in shader.interface.constants} == {
        "extra": 1,
        "idle": 2.5,
    }
    result = np.zeros(2, np.int32)
    pm.Kernel(shader, "whole", {"extra": 30, "idle": 0}).run(2, v=4, result=result)
    pm.Kernel(shader, "real").run(1, v=[0, 1.5], result=result)
    assert result.tolist() == [15, 34]
    assert [e.name for e in pm.Shader(shader.spirv("real")).interface.entry_points] == ["real"]
    assert {e.name for e in pm.Shader(shader.spirv()).interface.entry_points} == {"whole", "real"}


def test_a_workgroup_size_in_glsl_syntax():
    kernel = kernel_of(
        """
        layout(local_size_x = 8, local_size_y = 4, local_size_z = 2) in;
        layout(binding = 0) buffer Counts { uint counts[]; };
        void main() { counts[gl_LocalInvocationIndex] = gl_LocalInvocationID.z + 1; }""",
        arguments=["-allow-glsl"],
    )
    assert kernel.workgroup_size == (8, 4, 2)
    counts = np.zeros(64, np.uint32)
    kernel.run(1, counts=counts)
    assert counts.tolist() == [1] * 32 + [2] * 32


def test_hlsl_registers_of_different_kinds_stay_apart(tmp_path, rng):
    path = tmp_path / "Line.HLSL"
    path.write_text("""
        cbuffer Line : register(b0) { float2x2 m; float offset; };
        StructuredBuffer<float2> xs : register(t0);
        RWStructuredBuffer<float2> ys : register(u0);
        [numthreads(4, 1, 1)] void CSMain(uint3 id : SV_DispatchThreadID) { ys[id.x] = mul(m, xs[id.x]) + offset; }""")
    shader = pm.Shader.load(path)
    assert shader.language == "hlsl"
    assert len({(p.set, p.binding) for p in shader.interface.parameters}) == 3
    m, xs, ys = floats(rng, 2, 2), floats(rng, 8, 2), floats(rng, 8, 2)
    kernel = pm.Kernel(shader)
    kernel.run(8, m=m, offset=2, xs=xs, ys=ys)
    np.testing.assert_allclose(ys, xs @ m.T + 2, atol=1e-5)
    # Raw bytes are in HLSL's own order, by columns.
    kernel.run(8, Line=struct.pack("2f8x2ff4x", *m.T.ravel(), 5))
    np.testing.assert_allclose(ys, xs @ m.T + 5, atol=1e-5)


@pytest.mark.parametrize("arguments", [[], ["-emit-spirv-via-glsl"]], ids=["direct", "via glsl"])
@pytest.mark.parametrize("read, written", [("x", "x_0"), ("x_0", "x")])
def test_hlsl_registers_with_like_names_stay_apart(rng, arguments, read, written):
    shader = pm.Shader(
        f"""
        StructuredBuffer<float> {read} : register(t0);
        RWStructuredBuffer<float> {written} : register(u0);
        {ONE} void main(uint i: SV_GroupID) {{ {written}[i] -= {read}[i]; }}""",
        "hlsl",
        slang=pm.SlangOptions(arguments=arguments),
    )
    a, b = floats(rng, 2, 5)
    expected = b - a
    pm.Kernel(shader).run(5, {read: a, written: b})
    np.testing.assert_array_equal(b, expected)


def test_modules_includes_and_defines_as_people_save_them(tmp_path):
    folder, library = tmp_path / "my café", tmp_path / "library"
    files = {
        folder / "main.slang": f'import tools.twice;\nimport far;\nRWStructuredBuffer<int> r;\n{ONE} void f() {{ r[0] = twice(BASE) + far(); }}',
        folder / "tools/twice.slang": '#include "two.h"\nint twice(int v) { return v * TWO; } // 二倍',
        folder / "tools/two.h": "#define TWO 2",
        library / "far.slang": "int far() { return 100; }",
    }  # fmt: skip
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")

    def load():
        return pm.Shader.load(folder / "main.slang", defines={"BASE": 7}, include_dirs=[library])

    def result_of(shader):
        result = np.zeros(1, np.int32)
        pm.Kernel(shader).run(1, r=result)
        return result[0]

    saved = pickle.dumps(load())
    assert result_of(load()) == 114
    (folder / "tools/two.h").write_text("#define TWO 3")
    assert result_of(load()) == 121
    assert result_of(pickle.loads(saved)) == 114

    (library / "far.slang").write_text("\n\nint far() { return oops; }")
    with pytest.raises(pm.CompileError, match=r"(?s)far\.slang:3:20.*return oops;"):
        load()


@pytest.mark.once
@pytest.mark.parametrize(
    "source, options, message",
    [
        (f"{ONE} void f() {{}}", {"entry_points": ["g"]}, "cannot use 'g' as an entry point"),
        (f"{ONE} void f() {{}}", {"arguments": ["-bogus"]}, "-bogus"),
        (f"{ONE} void f() {{}}", {"arguments": ["-target", "hlsl"]}, "always SPIR-V"),
        (f"{ONE} void f() {{}}", {"arguments": ["-profile", "cs_9"]}, "'cs_9' is not a profile"),
        (f"{ONE} void f() {{}}", {"specialize": ["int"]}, "0 specialization arguments are needed"),
        (f"{ONE} void f() {{}}", {"conformances": ["Box"]}, "Type:Interface"),
        (f"{ONE} void f() {{}}", {"conformances": ["Box:IShape"]}, "no type named 'Box'"),
        (f"{ONE} void f<T>(uniform T v) {{}}", {}, "special"),
        (f"type_param T; uniform T v; {ONE} void f() {{}}", {}, "special"),
        (f"import absent; {ONE} void f() {{}}", {}, "absent"),
    ],
)
def test_faults_name_their_cause(source, options, message):
    with pytest.raises(pm.CompileError, match=message):
        pm.Shader(source, "slang", slang=pm.SlangOptions(**options))


@pytest.mark.once
def test_huge_arrays_of_resources_are_refused():
    with pytest.raises(pm.LimitError, match="4096"):
        pm.Shader(f"Texture2D maps[100000][1000]; {ONE} void f() {{}}")


@pytest.mark.once
def test_warnings_are_kept():
    shader = pm.Shader(
        f"RWStructuredBuffer<int> r;\n{ONE} void f() {{ r[0] = 1.5; }}", name="w.slang"
    )
    assert "w.slang:2" in shader.interface.warnings


@pytest.mark.once
def test_the_compiler_is_loaded_only_when_used(python):
    python(
        """
        import pumice as pm, systems
        pm.Shader("@compute @workgroup_size(1) fn main() {}")
        assert not systems.is_loaded("slang")
        pm.Shader("[numthreads(1, 1, 1)] void main() {}")
        assert systems.is_loaded("slang")
        """,
        env={"PUMICE_CACHE_MB": "0"},
    )


@pytest.mark.once
def test_a_missing_compiler_says_where_it_was_sought(cli, tmp_path):
    (tmp_path / "a.slang").write_text(f"{ONE} void main() {{}}")
    done = cli("inspect", "a.slang", status=1, env={"PUMICE_SLANG_DIR": str(tmp_path)})
    assert str(tmp_path) in done.stderr and "PUMICE_SLANG_DIR" in done.stderr


@pytest.mark.once
def test_the_command_takes_slangs_options(cli, tmp_path):
    (tmp_path / "a.slang").write_text(
        SHAPES + f"type_param T: IShape; uniform T s; {ONE} void f<let N: int>() {{ result[0] = s.area() * N * K; }}"
    )  # fmt: skip
    options = ["--specialize", "Square", "--slang-entry", "f<2>", "--slang-arg=-DK=10"]
    data = ["--set", "s.side=3", "--out", "result=r.npy", "--shape", "result=1"]
    cli("run", "a.slang", "--threads", 1, *options, *data)
    assert np.load(tmp_path / "r.npy").tolist() == [180]


@pytest.mark.parametrize(
    "source",
    [
        "RWTexture2D<float4> target; Texture2D<float4> source; uniform float gain;",
        "struct P { Texture2D<float4> source; float gain; }; ParameterBlock<P> p; RWTexture2D<float4> target;\n#define source p.source\n#define gain p.gain",
    ],
)
def test_tiled_equals_untiled(rng, source):
    kernel = kernel_of(f"""{source}
        [numthreads(8, 8, 1)] void main(int2 at: SV_DispatchThreadID) {{
            int2 size;
            source.GetDimensions(size.x, size.y);
            if (any(at >= size)) return;
            target[at] = source[clamp(at + int2(2, -1), 0, size - 1)] * gain + at.x;
        }}""")
    image = floats(rng, 45, 70, 4)
    bind = {"p.gain" if "P {" in source else "gain": 0.5}
    rows, columns = np.clip(np.arange(45) - 1, 0, 44), np.clip(np.arange(70) + 2, 0, 69)
    whole = pm.apply(kernel, image, bind=bind)
    np.testing.assert_allclose(
        whole, image[rows][:, columns] * 0.5 + np.arange(70)[:, None], atol=1e-5
    )
    np.testing.assert_array_equal(pm.apply(kernel, image, tile=24, bind=bind), whole)


def test_the_scalar_layout_flag_packs_vectors(need, rng):
    need("scalarBlockLayout")
    shader = pm.Shader(
        f"RWStructuredBuffer<float3> p; {ONE} void main(uint i: SV_DispatchThreadID) {{ p[i] *= 2; }}",
        slang=pm.SlangOptions(arguments=["-fvk-use-scalar-layout"]),
    )
    assert shader.layout("p").stride == 12
    points = rng.random((5, 3), np.float32)
    buffer = pm.Buffer(points)
    pm.Kernel(shader).run(5, p=buffer)
    np.testing.assert_array_equal(buffer.numpy(), points * 2)
