"""HLSL as it is written for Direct3D, where Slang's own language differs."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pumice as pm

pytestmark = pytest.mark.once

ONE = "[numthreads(1, 1, 1)]"
EACH = "void main(uint3 id : SV_DispatchThreadID)"


def hlsl(source, **options):
    return pm.Shader(source, "hlsl", **options)


def floats(rng, *shape):
    return rng.uniform(0.5, 2, shape).astype(np.float32)


def error_of(source, **options):
    with pytest.raises(pm.CompileError) as caught:
        hlsl(source, **options)
    return str(caught.value)


# Truncation.

DECLARATIONS = """
    StructuredBuffer<float4> given;
    RWStructuredBuffer<float4> results;
    row_major float4x4 m;
    Texture2D<float4> picture;
    struct Ray { float3 from; float far; };
    float3 returned(float4 v) { return v; }
    float taken(float2 v, float s) { return v.x - v.y * s; }
    float chosen(float3 v) { return v.z; }
    float chosen(int3 v) { return -1; }
    #define SET(to, from) to = from
"""


def test_truncation(rng):
    given, m, picture = floats(rng, 3, 4), floats(rng, 4, 4), floats(rng, 2, 2, 4)
    a, b, c, n = given[0], given[1, :3], given[2, :2], (given[0] * 9).astype(np.int32)
    t = np.clip((c - a[:2]) / (b[:2] + 3 - a[:2]), 0, 1)
    cases = {
        "float3 v = a; r.xyz = v;": a[:3],
        "float s = a; r.x = s;": a[0],
        "int2 v = a * 9; r.xy = v;": n[:2],
        "r.zy = a;": [0, a[1], a[0]],
        "SET(r.xy, a);": a[:2],
        "Ray ray; ray.from = a; ray.far = b; r = float4(ray.from, ray.far);": [*a[:3], b[0]],
        "r = float4((float2)a, (float)b, (int)(a * 9));": [*a[:2], b[0], n[0]],
        "r.xyz = returned(a);": a[:3],
        "r.x = taken(a, b);": a[0] - a[1] * b[0],
        "r.x = chosen(a);": a[2],
        "r = float4(a + b, 1);": [*(a[:3] + b), 1],
        "r.xy = c / a - b * n;": c / a[:2] - b[:2] * n[:2],
        "r.xyz = (n & n.zyx) + (n % int3(2, 3, 4)) + (n << uint3(1, 2, 3));": (n[:3] & n[2::-1])
        + n[:3] % [2, 3, 4]
        + (n[:3] << [1, 2, 3]),
        "r.xyz = a < b;": a[:3] < b,
        "r.xyz = b; r.xyz *= a; r.w += c;": [*(b * a[:3]), c[0]],
        "r.xyz = c.x > 0 ? a : b;": a[:3],
        "r.xyz = c.x < 0 ? a : b;": b,
        "r.xyz = lerp(a, b, 0.25);": a[:3] * 0.75 + b * 0.25,
        "r.xy = smoothstep(a, b + 3, c);": t * t * (3 - 2 * t),
        "r.xyz = max(a, b) + pow(a, b) + clamp(n, 6, n.zyx + 6);": np.maximum(a[:3], b)
        + a[:3] ** b
        + np.clip(n[:3], 6, n[2::-1] + 6),
        "r = float4(dot(a, b), distance(c, a), mul(b, a), 0);": [
            a[:3] @ b,
            np.linalg.norm(c - a[:2]),
            a[:3] @ b,
        ],
        "r.xyz = cross(a, b);": np.cross(a[:3], b),
        "float3x3 k = m; r.xyz = mul(k, b);": m[:3, :3] @ b,
        "float2x4 k = transpose(m); r = k[1];": m[:, 1],
        "r = mul(m, b);": m[:, :3] @ b,
        "r = mul(b, m);": b @ m[:3],
        "r.xyz = mul((float3x3)m, a);": m[:3, :3] @ a[:3],
        "r.xyz = mul(m, (float3x3)m)[3];": m[3, :3] @ m[:3, :3],
        "r.xyz = (m - (float3x3)transpose(m))[2];": (m - m.T)[2, :3],
        "float3x3 k = m; k *= transpose(m); r.xyz = k[1];": (m * m.T)[1, :3],
        "r.xy = select(b > 1, a, c);": np.where(b[:2] > 1, a[:2], c),
        "r = given[id + 1] + picture[id + uint3(1, 0, 5)];": given[1] + picture[0, 1],
        # What needs no truncation keeps its meaning beside what does.
        "r = a * 2 + mul(m, 2)[1] + mul(a, 3) + min(a, 1) + lerp(0, a, 0.5);": a * 5.5
        + m[1] * 2
        + np.minimum(a, 1),
        "r = n / 2 + float4(b, 1) * c.x;": n // 2 + np.append(b, 1) * c[0],
    }
    body = "\n".join(
        f"{{ float4 r = 0; {code} results[id + {i}] = r; }}" for i, code in enumerate(cases)
    )
    shader = hlsl(
        f"""{DECLARATIONS} {ONE} {EACH} {{
            float4 a = given[0]; float3 b = given[1]; float2 c = given[2]; int4 n = int4(a * 9);
            {body} }}""",
        defines={"T": 1, "N": 2},
    )
    results = np.zeros((len(cases), 4), np.float32)
    pm.Kernel(shader).run(1, given=given, m=m, picture=picture, results=results)
    for (code, expected), found in zip(cases.items(), results, strict=True):
        padded = np.pad(np.ravel(expected), (0, 4 - np.size(expected)))
        assert_allclose(found, padded, rtol=1e-4, atol=1e-5, err_msg=code)


@pytest.mark.parametrize(
    "code, place",
    [
        ("float parts[4] = {v.xy, v.zw};", "an initializer list"),
        ("float parts[4] = PAIR(v.xy, v.zw);", "an initializer list"),
        ("Pair pair = {v.xy};", "an initializer list"),
        ("Pair pair = {abs(v.xy + v)};", "an initializer list"),
        ("float2x2 k = float2x2(v.xyz, 1);", "a constructor"),
        ("Pair pair = (Pair)v.xy;", "a cast"),
    ],
)
def test_a_vector_that_hlsl_spreads_is_not_truncated(code, place):
    message = error_of(f"""#pragma warning(disable: 30081)
        #define PAIR(a, b) {{a, b}}
        struct Pair {{ float a, b; }}; float4 v;
        {ONE} void main() {{ {code} }}""")
    assert f"in {place}. Write the components" in message
    assert message.startswith("<hlsl>:4:")
    assert code in message


def test_no_vector_is_extended_or_taken_for_a_condition():
    message = error_of(f"""float3 v; {ONE} void main() {{ float2 fine = v;
        float4 longer = v;
        longer += v;
        if (v > 0) return; }}""")
    for line in (2, 3, 4):
        assert f"<hlsl>:{line}:" in message
    assert "any(v)" in message
    assert "pumice_" not in message


def test_an_integer_takes_the_result_of_arithmetic_in_floats(rng):
    kernel = pm.Kernel(
        hlsl(f"""RWStructuredBuffer<int4> n; float4 f;
            {ONE} void main() {{ n[0] *= f; n[1] /= f.x; n[2].x += -0.5; n[2].yz -= f.yz; }}""")
    )
    n, f = rng.integers(10, 1000, (3, 4), np.int32), floats(rng, 4)
    exact = n.astype(np.float32)
    expected = np.int32([exact[0] * f, exact[1] / f[0], exact[2] - [0.5, f[1], f[2], 0]])
    kernel.run(1, n=n, f=f)
    assert_array_equal(n, expected)


@pytest.mark.parametrize(
    ("before", "statement"),
    [
        ("", "n[0] *= HALF;"),
        ("#define scale(a, b) a *= b", "scale(n[0], 0.5);"),
        ('#line 50 "other.hlsl"', "n[0] *= 0.5;"),
        ("#pragma warning(disable: 30081)", "n[0] *= 0.5;"),
    ],
)
def test_a_float_factor_that_the_preprocessor_hides(rng, before, statement):
    source = f"{before}\nRWStructuredBuffer<int> n; {ONE} void main() {{ {statement} }}"
    n = rng.integers(10, 1000, 1, np.int32)
    expected = n // 2
    pm.Kernel(hlsl(source, defines={"HALF": 0.5})).run(1, n=n)
    assert_array_equal(n, expected)


def test_a_choice_between_vectors_beside_a_truncation(rng):
    choose = hlsl("""float3 choose(bool first, float3 a, float4 b) {
        float3 cut = b;
        int2 same = first ? int2(1, 2) : int2(3, 4);
        return (first ? a : cut) + (first ? b : a) + same.y;
    }""").function("choose")
    first, a, b = rng.random(9) < 0.5, rng.integers(99, size=(9, 3)), rng.integers(99, size=(9, 4))
    assert_array_equal(choose(first, a, b), a + b[:, :3] + np.where(first, 2, 4)[:, None])


def test_an_int_that_is_divided_by_a_uint_is_unsigned(rng):
    divide = hlsl("""int4 divide(int a, uint b, int c) {
        int quotient = a, plain = a;
        int2 rests = a;
        quotient /= b;
        rests %= b;
        plain /= c;
        return int4(quotient, rests, plain);
    }""").function("divide")
    a, b = rng.integers(-999, 999, 50, np.int32), rng.integers(2, 9, 50, np.uint32)
    quotient, rest = np.divmod(a.view(np.uint32), b)
    assert_array_equal(divide(a, b, b), np.stack([quotient, rest, rest, np.trunc(a / b)], 1))


def test_truncation_in_constants_and_in_the_index_of_a_store(rng):
    kernel = pm.Kernel(
        hlsl(f"""RWStructuredBuffer<float3> x;
            float4 counting(float from) {{ return from + float4(0, 1, 2, 3); }}
            static const float4 wide = counting(2);
            static const float3 literal = float4(1, 2, 3, 4);
            static const float3 gain = wide, bias = wide * literal;
            {ONE} {EACH} {{ x[id] = x[id] * gain + bias; }}""")
    )
    x = floats(rng, 5, 3)
    expected = x * [2, 3, 4] + [2, 6, 12]
    kernel.run(5, x=x)
    assert_allclose(x, expected, rtol=1e-6)


@pytest.mark.parametrize("statement", ["x[9] = dot(v, v.xyz);", "x[x.IncrementCounter() + 9] = 1;"])
def test_checked_mode_names_the_users_line(statement):
    shader = hlsl(f"""RWStructuredBuffer<float> x; {ONE} void main() {{
        float4 v = x[0] + x.IncrementCounter();
        {statement}
    }}""")
    values = {"x": np.ones(2, np.float32), "x.counter": np.zeros(1, np.int32)}
    with pytest.raises(pm.BoundsError, match="<hlsl>:3: "):
        pm.Kernel(shader, checked=True).run(1, values)


@pytest.mark.parametrize(
    "statement",
    [
        "S s = (S)(1);",
        "S s = (S)v.x;",
        "float a[2] = (float[2])3;",
        "S s = (S)(v.x + 1);",
        "S s = (S)max(v.x, v.y);",
        "S s = (S)(v.x > 0 ? 1 : 2);",
    ],
)
def test_a_scalar_is_not_cast_to_the_first_member_alone(statement):
    source = f"struct S {{ float a, b; }}; float2 v; {ONE} void main() {{ {statement} }}"
    assert "casts only 0" in error_of(source)


def test_a_float_indexes_a_buffer(rng):
    kernel = pm.Kernel(
        hlsl(f"""StructuredBuffer<float> x; RWStructuredBuffer<uint> bins; RWStructuredBuffer<int2> seen;
            {ONE} {EACH} {{ InterlockedAdd(bins[x[id.x] * 4], 1); seen[x[id.x] * 4].y = 1; }}""")
    )
    x, bins, seen = floats(rng, 50), np.zeros(8, np.uint32), np.zeros((8, 2), np.int32)
    kernel.run(50, x=x, bins=bins, seen=seen)
    assert_array_equal(bins, np.bincount(np.int32(x * 4), minlength=8))
    assert_array_equal(seen, np.outer(bins > 0, [0, 1]))


def test_intrinsics_that_slang_gets_wrong(rng):
    kernel = pm.Kernel(
        hlsl(f"""RWStructuredBuffer<uint4> n; RWStructuredBuffer<float4> x;
            {ONE} void main() {{ n[0] = msad4(n[0].x, n[0].zw, n[1]); x[0] = dst(x[0], x[1]); }}""")
    )
    n, x = rng.integers(0, 2**31, (2, 4), np.uint32), floats(rng, 2, 4)
    n[0, 0] &= 0xFFFF00FF
    wanted, found = np.split(n[0].view(np.uint8).astype(int), [4, 8])[::2]
    sums = [n[1, i] + abs(wanted - found[i : i + 4])[wanted != 0].sum() for i in range(4)]
    distances = [1, x[0, 1] * x[1, 1], x[0, 2], x[1, 3]]
    kernel.run(1, n=n, x=x)
    assert_array_equal(n[0], sums)
    assert_allclose(x[0], distances, rtol=1e-6)


# Syntax and scopes.


def test_loop_variables_outlive_their_loops(rng, tmp_path):
    (tmp_path / "find.hlsli").write_text(
        """
        uint find(float limit) {  // π
            /* ½ */ [loop] for (unsigned int at = 0, last = 15; at < last; ++at) if (x[at] > limit) break;
            return at;
        }""",
        "utf-8",
    )
    (tmp_path / "main.compute").write_text(f"""
        StructuredBuffer<float> x; RWStructuredBuffer<int> n;
        #include "/find.hlsli"
        {ONE} void main() {{
            for (uint i = 0; i < 2; ++i) n[i] = -1;
            [unroll] for (int i = 0; i < 3; ++i) {{ for (int j = 0; j < i; ++j) {{}} n[0] += j; }}
            n[1] = i;
            for (i = 9; i > 5; --i) {{}}
            n[2] = i;
            #if 0
            for (int i = 0; i < 7; ++i) {{}}
            #endif
            if (x[0] > 0) {{ n[3] = i + find(1.7); }}
        }}""")
    shader = pickle.loads(pickle.dumps(pm.Shader.load(tmp_path / "main.compute")))
    x, n = floats(rng, 16), np.zeros(4, np.int32)
    x[15] = 2
    pm.Kernel(shader).run(1, x=x, n=n)
    assert n.tolist() == [2, 3, 5, 5 + np.argmax(x > 1.7)]


def test_a_loop_does_not_hide_an_outer_variable_once_it_ends():
    source = f"RWStructuredBuffer<int> n; {ONE} void main() {{ int i = n[0]; %s n[0] = i + 1; }}"
    n = np.int32([7])
    pm.Kernel(hlsl(source % "for (int i = 0; i < 3; ++i) {}")).run(1, n=n)
    assert n[0] == 8


@pytest.mark.parametrize(
    "body",
    [
        "n[0] = i; for (int i = 0; i < 3; ++i) {} n[1] = i;",
        "{ for (int i = 0; i < 3; ++i) {} } n[1] = i;",
        "switch (n[0]) { case 1: for (int i = 0; i < 3; ++i) {} n[1] = i; }",
        "for (int i = 0; i < 3; ++i) {} n[0] = i; for (float i = 0; i < 3; ++i) {} n[1] = i;",
        "for (int i = 0; i < 3; ++i) [loop] for (int i = 0; i < 5; ++i) {} n[1] = i;",
        "for (int i = 0; i < 3; ++i) {} if (n[0]) for (int i = 0; i < 5; ++i) {} n[1] = i;",
        "\n#define FIVE for (int i = 0; i < 5; ++i)\nfor (int i = 0; i < 3; ++i) {} FIVE {} n[1] = i;",
    ],
)
def test_a_loop_variable_that_cannot_be_kept(body):
    message = error_of(f"RWStructuredBuffer<int> n; {ONE} void main() {{ {body} }}")
    assert "declare it first: int i; for (i = 0;" in message


def test_errors_quote_the_text_as_it_was_written():
    line = "{ for (unsigned int i = 0; i < 3; ++i) {} n[i] = absent; }"
    message = error_of(f"RWStructuredBuffer<int> n; {ONE} void main()\n{line}")
    column = line.index("absent")
    assert message.startswith(f"<hlsl>:2:{column + 1}: error: undefined identifier 'absent'")
    assert message.endswith(f"\n  {line}\n  {' ' * column}^")


def test_other_spellings(rng):
    shader = hlsl(f"""
        RWStructuredBuffer<unsigned int> n; StructuredBuffer<min16float2> x;
        SamplerState smooth : register(s0) {{ Filter = MIN_MAG_MIP_LINEAR; }};
        class Stream {{
            dword state;
            void step() {{ state = state * 5 + 1; }}
            unsigned next() {{ step(); return state; }}
        }};
        {ONE} void main() {{
            Stream stream; stream.state = n[0];
            n[0] = stream.next(); n[1] = stream.next();
            fixed2 part = x[0]; min16uint whole = min16uint(part.y * 1024); n[2] = whole;
        }}""")
    n, x = rng.integers(0, 1000, 3, np.uint32), floats(rng, 1, 2)
    expected = [n[0] * 5 + 1, n[0] * 25 + 6, int(x[0, 1] * 1024)]
    pm.Kernel(shader).run(1, n=n, x=x.tobytes())
    assert n.tolist() == expected


def test_pack_matrix(rng):
    source = f"""StructuredBuffer<float2x2> m; RWStructuredBuffer<float2> row;
        {ONE} void main() {{ row[0] = m[0][1]; }}"""
    pragma = "\n#pragma pack_matrix(row_major)\n"
    m, row = floats(rng, 2, 2), np.zeros((1, 2), np.float32)
    pm.Kernel(hlsl(pragma + source)).run(1, m=m.tobytes(), row=row)
    assert_array_equal(row[0], m[1])
    assert "row_major float4x4 m;" in error_of(source + pragma)


@pytest.mark.parametrize(
    "declaration, body, advice",
    [
        ("template <typename T> T twice(T v) { return v + v; }", "", "T : IArithmetic"),
        ("void set(out bool b) { b = true; }", "int i; set(i);", "pass a copy"),
        ("struct A { void f() {} }; struct B : A { void g() { A::f(); } };", "", "Basef(...)"),
        ("struct S { int a, b; };", "S none = (S)0, ones = (S)1;", "List the members: S"),
        ("struct S { int a, b; };", "int i = 2; S twos = (S)i;", "List the members: S"),
    ],
)
def test_what_stays_refused_has_advice(declaration, body, advice):
    assert advice in error_of(f"{declaration}\n{ONE} void main() {{ {body} }}")


def test_each_unity_kernel_has_its_own_macros(rng):
    shader = hlsl(f"""
        #pragma kernel Plain NAME=Plain
        #pragma kernel Scaled NAME=Scaled FACTOR=3  // NEGATE
        #pragma kernel Negated NAME=Negated NEGATE
        RWStructuredBuffer<int> n;
        {ONE} void NAME() {{
            n[0] += 1;
            #ifdef FACTOR
            n[0] *= FACTOR;
            #elif NEGATE
            n[0] *= -1;
            #endif
        }}""")
    assert "pragma" not in shader.interface.warnings
    for name, factor in {"Plain": 1, "Scaled": 3, "Negated": -1}.items():
        n = rng.integers(1, 1000, 1, np.int32)
        expected = (n[0] + 1) * factor
        pm.Kernel(shader, name).run(1, n=n)
        assert n[0] == expected
    with pytest.raises(pm.CompileError, match="Choose one with 'entry'"):
        shader.spirv()


# Counters.

QUEUES = f"""
    struct Item {{ float3 place; uint index; }};
    StructuredBuffer<float3> places : register(t0);
    RWStructuredBuffer<Item> near : register(u0), far : register(u1);
    RWStructuredBuffer<uint> order : register(u2);
    void push(RWStructuredBuffer<Item> queue, uint index) {{
        Item item = {{places[index], index}};
        queue[queue.IncrementCounter()] = item;
    }}
    [numthreads(8, 1, 1)] void sort(uint i : SV_DispatchThreadID) {{
        if (places[i].x < 1) push(near, i); else push(far, i);
    }}
    {ONE} void pop(uint i : SV_DispatchThreadID) {{ order[i] = near[near.DecrementCounter()].index; }}
"""


@pytest.mark.parametrize("checked", [False, True])
def test_each_buffer_has_its_own_counter(rng, checked):
    shader, places = hlsl(QUEUES), floats(rng, 64, 3)
    places[:2, 0] = 0.5, 2
    bind = {name: shader.buffer(name, count=64) for name in ("near", "far")}
    bind |= {f"{name}.counter": np.zeros(1, np.int32) for name in bind}
    pm.Kernel(shader, "sort", checked=checked).run(64, bind, places=places)
    near = np.flatnonzero(places[:, 0] < 1)
    assert (bind["near.counter"], bind["far.counter"]) == (len(near), 64 - len(near))

    order = np.zeros(len(near), np.uint32)
    pm.Kernel(shader, "pop", checked=checked).run(len(near), bind, order=order)
    assert_array_equal(np.sort(order), near)
    assert bind["near.counter"] == 0
    assert not {"order.counter", "pumice_counters"} & {p.name for p in shader.interface.parameters}
    assert len(pm.Shader(shader.spirv()).interface.entry_points) == 2


def test_append_and_consume_buffers_with_registers(rng):
    shader = hlsl("""
        ConsumeStructuredBuffer<int> todo : register(u0);
        AppendStructuredBuffer<int> done : register(u1);
        [numthreads(8, 1, 1)] void main() { done.Append(todo.Consume() * 2); }""")
    todo, done = rng.integers(1, 99, 20, np.int32), np.zeros(24, np.int32)
    counters = {"todo.counter": np.int32([20]), "done.counter": np.int32([0])}
    pm.Kernel(shader).run(24, counters, todo=todo, done=done)
    assert_array_equal(np.sort(done), [0] * 4 + sorted(todo * 2))
    assert counters == {"todo.counter": -4, "done.counter": 24}


# Formats.


@pytest.mark.parametrize(
    "element, formats",
    [
        ("uint", {"r8uint": "u1", "r16uint": "u2", "r32uint": "u4"}),
        ("int2", {"rg8sint": "i1", "rg16sint": "i2"}),
        ("uint4", {"rgba8uint": "u1", "rgba16uint": "u2", "rgba32uint": "u4"}),
        ("float4", {"rgba16float": "f2", "rgba32float": "f4"}),
        ("half4", {"rgba16float": "f2", "rgba32float": "f4"}),
    ],
)
def test_a_texture_takes_any_format_of_its_kind(need, rng, element, formats):
    if element == "half4":
        need("shaderFloat16")
    kernel = pm.Kernel(
        hlsl(f"""RWTexture2D<{element}> image;
            [numthreads(2, 2, 1)] {EACH} {{ image[id.xy] = image[id.xy] * 2 + 1; }}""")
    )
    for name, dtype in formats.items():
        pixels = rng.integers(0, 60, (4, 6, name.index(name.lstrip("rgba")))).astype(dtype)
        image = pm.Texture(pixels, format=name)
        kernel.run((6, 4), image=image)
        assert_array_equal(image.numpy().reshape(pixels.shape), pixels * 2 + 1)


def test_only_atomics_fix_a_format(rng):
    kernel = pm.Kernel(
        hlsl(f"""RWTexture2D<uint> bins, labels; RWBuffer<uint4> copies;
            uint label(RWTexture2D<uint> image, uint at) {{ return image[uint2(at, 0)]; }}
            {ONE} {EACH} {{
                InterlockedAdd(bins[uint2(label(labels, id.x), 0)], 1);
                copies[id.x] = label(labels, id.x) + uint4(0, 1, 2, 3);
            }}""")
    )
    labels, bins = rng.integers(0, 4, (1, 32), np.uint8), np.zeros((1, 4), np.uint32)
    for dtype in (np.uint16, np.uint32):
        copies = pm.Buffer(np.zeros(32 * 4, dtype))
        kernel.run(32, bins=bins, labels=pm.Texture(labels, format="r8uint"), copies=copies)
        assert_array_equal(copies.numpy().reshape(32, 4), labels.T + np.arange(4))
    assert_array_equal(bins[0], 2 * np.bincount(labels[0], minlength=4))
    with pytest.raises(pm.BindingError, match="Make it with the format r32uint"):
        kernel.run(32, bins=pm.Texture(size=(4, 1), format="r8uint"))
