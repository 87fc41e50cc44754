"""Functions with overloads and resources, under the debugging tools, and from the command line."""

import json

import numpy as np
import pytest

import pumice as pm

OVERLOADS = """
    int kind(int x) { return 1; }
    int kind(uint x) { return 2; }
    int kind(float x) { return 3; }
    int kind(VEC3 x) { return 4; }
    int kind(float x, float y) { return 5; }
    int tie(float x, int y) { return 0; }
    int tie(int x, float y) { return 0; }
    float split(float x, out int whole, out bool negative) {
        whole = int(x);
        negative = x < 0.0;
        return x - float(whole);
    }
"""


@pytest.fixture(scope="module", params=["glsl", "slang"])
def overloaded(request):
    if request.param == "glsl":
        return pm.Shader("#version 450\n" + OVERLOADS, defines={"VEC3": "vec3"})
    return pm.Shader(OVERLOADS, "slang", {"VEC3": "float3"})


def test_overloads_follow_the_arguments(overloaded):
    kind = overloaded.function("kind")
    assert len(kind.signatures) == 5
    for arguments, expected in [
        ([7], 1),
        ([np.arange(3)], 1),
        ([pm.Buffer.zeros(4, "u4")], 2),
        ([[1, 2.5]], 3),
        ([np.ones((2, 3))], 4),
        ([1, 2], 5),
        ([np.uint32(1)], 2),
        ([3_000_000_000], 2),
    ]:
        assert (kind(*arguments) == expected).all()
    with pytest.raises(pm.BindingError, match=r"(?s)No overload.*kind\(uint"):
        kind({"x": 1, "y": 2})
    with pytest.raises(pm.BindingError, match="Several overloads"):
        overloaded.function("tie")(1, 2)


def test_out_parameters_are_given_or_made(rng, overloaded):
    split, x = overloaded.function("split"), rng.uniform(-9, 9, 20).astype("f4")
    fraction, whole, negative = split(x)
    assert (fraction == np.modf(x)[0]).all() and (whole == np.trunc(x)).all()
    assert (negative == (x < 0)).all()
    given = pm.Buffer.zeros(20, "i4")
    _, negative = split(x, whole=given)
    assert (given.numpy() == whole).all() and (negative.numpy() == (x < 0)).all()


RESOURCES = {
    "wgsl": """
        @group(0) @binding(0) var<storage> table: array<f32>;
        @group(1) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
        var<immediate> gain: f32;
        fn look_up(i: u32) -> f32 { atomicAdd(&counts[i], 1u); return gain * table[i]; }
        @compute @workgroup_size(2, 3) fn main() { _ = look_up(0u); }""",
    "glsl": """#version 450
        layout(local_size_x = 2, local_size_y = 3) in;
        layout(binding = 0) readonly buffer Table { float table[]; };
        layout(set = 1, binding = 0) buffer Counts { uint counts[]; };
        layout(push_constant) uniform Settings { float gain; };
        float look_up(uint i) { atomicAdd(counts[i], 1u); return gain * table[i]; }
        void main() { look_up(0u); }""",
    "slang": """
        StructuredBuffer<float> table;
        RWStructuredBuffer<uint> counts;
        uniform float gain;
        float look_up(uint i) { InterlockedAdd(counts[i], 1u); return gain * table[i]; }
        [shader("compute")] [numthreads(2, 3, 1)] void main() { look_up(0u); }""",
}


@pytest.mark.parametrize("language", RESOURCES)
def test_resources_come_from_bind(rng, language):
    look_up = pm.Shader(RESOURCES[language], language).function("look_up")
    table, indices, counts = rng.random(9, "f4"), rng.integers(0, 9, (50, 7)), np.zeros(9, "u4")
    result = look_up(indices, bind={"table": table, "counts": counts, "gain": 2})
    assert (result == 2 * table[indices]).all()
    assert (counts == np.bincount(indices.ravel(), minlength=9)).all()
    with pytest.raises(pm.BindingError, match="'table.*not bound"):
        look_up(indices, bind={"counts": counts, "gain": 2})


GATHER = """
@group(0) @binding(0) var<storage> table: array<f32>;
fn gather(i: u32) -> f32 {
    return table[i];
}"""


def test_result_may_replace_a_bound_resource(rng):
    values, order = rng.random(5000, "f4"), rng.permutation(5000)
    table = pm.Buffer(values)
    pm.Shader(GATHER).function("gather")(order, out=table, bind={"table": table})
    assert (table.numpy() == values[order]).all()

    look_up, counts = pm.Shader(RESOURCES["wgsl"]).function("look_up"), pm.Buffer.zeros(2, "u4")
    with pytest.raises(pm.BindingError, match="'out' and 'counts' are both written"):
        look_up([0, 1], out=counts.view("f4"), bind={"table": table, "counts": counts, "gain": 1})


def test_array_whose_length_is_a_constant(rng):
    shader = pm.Shader("""#version 450
        layout(constant_id = 0) const int n = 2;
        float last(float x[n]) { return x[n - 1]; }""")
    x = rng.random((4, 3), "f4")
    assert (shader.function("last", {"n": 3})(x) == x[:, 2]).all()


def test_function_with_no_effect():
    shader = pm.Shader("#define x lost\nvoid add(float x) { x += 1; }", "hlsl")
    values = np.arange(3, dtype="f4")
    assert shader.function("add")(values) is None and values.tolist() == [0, 1, 2]


def test_checked_mode_names_the_line():
    gather = pm.Shader(GATHER, name="gather.wgsl").function("gather", checked=True)
    with pytest.raises(pm.BoundsError, match=r"(?s)gather.wgsl:4.*table\[i\]"):
        gather([0, 1, 5], bind={"table": [1.0, 2.0]})


def test_printf():
    show = pm.Shader('void show(int x) { printf("x is %d\\n", x); }', "slang").function("show")
    messages = []
    previous = pm.set_print_handler(messages.append)
    try:
        show([4, -2])
    finally:
        pm.set_print_handler(previous)
    assert ["x is 4" in messages[0], "x is -2" in messages[1], len(messages)] == [True, True, 2]


def test_graphs_and_profiles(rng):
    shader = pm.Shader("fn scale(x: f32, by: f32) -> f32 { return x * by; }", name="s.wgsl")
    scale, start = shader.function("scale"), rng.random(100, "f4")
    x = pm.Buffer(start)
    with pm.record() as graph:
        doubled = scale(x, np.float32(2))
        scale(doubled, 2, out=x)
    with pm.profile() as profile:
        graph.replay(3)
    assert (x.numpy() == 64 * start).all() and (doubled.numpy() == 32 * start).all()
    assert [(it.name, it.calls) for it in profile.kernels] == [("s.wgsl:scale", 6)]
    with pytest.raises(pm.Error, match="host array given for 'by'"), pm.record():
        scale(x, start)


@pytest.mark.once
@pytest.mark.parametrize(
    "language, source, adds_index",
    [
        ("wgsl", "fn f(x: u32) -> u32 { var y: u32; y += x + 1; return y; }", False),
        ("glsl", "uint f(uint x) { return x + 1; }", False),
        ("slang", "uint f(uint x) { return x + 1; }", False),
        ("wgsl", "var<private> n: u32; fn f(x: u32) -> u32 { n++; return x + n; }", False),
        ("slang", "static uint n = 0; uint f(uint x) { n++; return x + n; }", False),
        ("glsl", "uint f(uint x) { return x + 1 + gl_GlobalInvocationID.x; }", True),
    ],
)
def test_each_of_millions_of_elements_is_a_call_of_its_own(
    rng, monkeypatch, language, source, adds_index
):
    monkeypatch.setenv("PUMICE_GPU_KERNELS", "1")
    x = rng.integers(0, 2**31, 2**22 + 77, "u4")
    on_device = pm.Buffer(x)
    pm.Shader(source, language).function("f")(on_device, out=on_device)
    assert (on_device.numpy() == x + 1 + adds_index * np.arange(len(x))).all()


def test_what_cannot_be_mapped():
    with pytest.raises(pm.BindingError, match="barrier"):
        pm.Shader("fn f(x: f32) -> f32 { workgroupBarrier(); return x; }").function("f")(1)
    shared = "var<workgroup> s: array<f32, 2>; fn f(x: f32) -> f32 { s[0] = x; return s[1]; }"
    with pytest.raises(pm.BindingError, match="workgroup memory"):
        pm.Shader(shared).function("f")(1)
    with pytest.raises(pm.LimitError, match=r"(?s)8192.*'x'.*bind"):
        pm.Shader("fn f(x: array<vec4f, 20000>) -> f32 { return x[0].x; }").function("f")
    with pytest.raises(pm.BindingError, match="not from SPIR-V"):
        pm.Shader(pm.Shader(RESOURCES["glsl"]).spirv()).function("look_up")


@pytest.mark.once
def test_command_line(rng, cli, tmp_path):
    (tmp_path / "f.glsl").write_text("""#version 450
        struct Range { float low, high; };
        layout(binding = 0) buffer Counts { uint clipped; };
        float limit(inout float x, Range range, out bool changed) {
            float before = x;
            x = clamp(x, range.low, range.high);
            changed = x != before;
            if (changed) atomicAdd(clipped, 1u);
            return before - x;
        }""")
    x = rng.standard_normal((4, 5), "f4")
    np.save(tmp_path / "x.npy", x)
    command = ["run", "f.glsl", "--function", "limit", "--in", "x=x.npy"]
    command += ["--set", "range.low=-1", "--set", "range.high=0.5", "--out", "Counts=n.json"]
    done = cli(*command, "--out", "x=y.npy", "--out", "rest.npy")
    y = x.clip(-1, 0.5)
    assert (np.load(tmp_path / "y.npy") == y).all()
    assert (np.load(tmp_path / "rest.npy") == x - y).all()
    assert json.loads((tmp_path / "n.json").read_text()) == {"clipped": (x != y).sum()}
    assert json.loads(done.stderr.partition("changed = ")[2]) == (x != y).tolist()

    assert "add --out x=FILE" in cli(*command, status=2).stderr
    assert "takes no --threads" in cli(*command, "--threads", "4", status=2).stderr
