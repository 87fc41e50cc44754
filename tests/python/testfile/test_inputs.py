"""What a test file's inputs bind, and what is dumped."""

import pytest
from sample import CODE, DATA, TEST, assert_fails

pytestmark = pytest.mark.once


def test_narrow_numbers_may_have_either_sign(run):
    line = "//TEST_INPUT: ubuffer(data=[255 -128 0xAAAAAAAA 1], stride=1):out"
    result = run(TEST, line, f"// CHECK-NEAR: {0x01AA80FF}")
    assert result.outcome == "passed", result.message


@pytest.mark.parametrize(
    "name, code",
    [
        ("t.wgsl", "\noverride scale = 1;" + CODE.replace("= data[0]", "*= scale")),
        (
            "t.slang",
            """
            [SpecializationConstant] const int scale = 1;
            RWStructuredBuffer<int> data;
            [numthreads(1, 1, 1)] void computeMain() { data[0] *= scale; }""",
        ),
    ],
    ids=["wgsl", "slang"],
)
def test_a_constant_takes_a_position_only_where_it_is_a_parameter(run, name, code):
    lines = ["//TEST_INPUT: set scale = 3", "//TEST_INPUT: ubuffer(data=[7]):out"]
    result = run(TEST, *lines, "// CHECK-NEAR: 21", name=name, code=code)
    assert result.outcome == "passed", result.message


def test_a_test_with_no_output_fails(run):
    assert_fails(run(TEST, DATA.replace("out ", ""), "// CHECK-NOT: 19"), 1, "no output")


@pytest.mark.parametrize("spelling", ["1.5", "1.5h"])
def test_a_half_constant_takes_either_spelling(run, need, spelling):
    need("shaderFloat16")
    code = "\nenable f16; override scale: f16;" + CODE.replace("= data[0]", "= i32(scale * 2)")
    result = run(TEST, DATA, f"//TEST_INPUT: set scale = {spelling}", "// CHECK-NEAR: 3", code=code)
    assert result.outcome == "passed", result.message


@pytest.mark.parametrize(
    "line",
    [
        "ubuffer(data=[3 4]):out,name=values",
        "set values = out [3, 4]",
        "set Block = out ubuffer(data=[3 4])",
    ],
)
@pytest.mark.parametrize("length", ["", "2"])
def test_a_glsl_block_goes_by_its_only_member(run, line, length):
    code = f"""
        #version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Block {{ int values[{length}]; }};
        void main() {{ values[0] *= values[1]; }}"""
    result = run(TEST, f"//TEST_INPUT: {line}", "// CHECK-NEAR: 12 4", name="t.comp", code=code)
    assert result.outcome == "passed", result.message


def test_too_many_outputs_are_refused(run):
    result = run(TEST, "//TEST_INPUT: ubuffer(count=5000000, stride=4):out", "// CHECK: 0")
    assert result.outcome == "failed" and "4194304" in result.message


def test_random_data_keeps_to_its_range(run):
    line = "//TEST_INPUT: ubuffer(random(int, 500, -3, 2)):out"
    rules = [f"// CHECK-DAG: {{{{^{value}$}}}}" for value in range(-3, 2)]
    assert run(TEST, line, *rules).outcome == "passed"
    assert run(TEST, line, "// CHECK-NOT: {{^(-4|2)$}}").outcome == "passed"


def test_random_floats_stay_below_their_maximum(run):
    line = "//TEST_INPUT: ubuffer(random(float, 500, 16777214, 16777216)):out"
    rules = ["// CHECK-NOT: {{^1677721[^45]}}"]
    result = run(TEST, line, *rules, code=CODE.replace("i32", "f32"))
    assert result.outcome == "passed", result.message


def test_older_groups_nest(run):
    lines = ["begin_array:out,name=data", "uniform(data=[4])", "uniform(data=[5])", "end"]
    result = run(TEST, *[f"//TEST_INPUT: {line}" for line in lines], "// CHECK-NEAR: 4 5")
    assert result.outcome == "passed", result.message


ALIASES = """
#version 450
layout(binding = 0) buffer A { int a[]; };
layout(binding = 0) buffer B { int b[]; };
void main() { a[0] = b[1] * 100; }
"""


@pytest.mark.parametrize("name", ["a", "b"])
def test_an_input_serves_every_block_at_its_binding(run, name):
    given = f"//TEST_INPUT: set {name} = out ubuffer(data=[1 2])"
    result = run(TEST, given, "// CHECK-NEAR: 200 2", name="t.comp", code=ALIASES)
    assert result.outcome == "passed", result.message
    other = f"//TEST_INPUT: set {'b' if name == 'a' else 'a'} = ubuffer(data=[3 4])"
    assert_fails(run(TEST, given, other, "// CHECK: 1", name="t.comp", code=ALIASES), 3, "already")


def test_the_dump_has_all_that_an_alias_declares(run):
    code = ALIASES.replace("b[];", "b[4];").replace("a[0] = b[1] * 100", "b[3] = -99")
    given = "//TEST_INPUT: set a = out ubuffer(data=[5])"
    assert_fails(run(TEST, given, "// CHECK-NOT: -99", name="t.comp", code=code), 3, "-99")


@pytest.mark.parametrize("value", ["out ubuffer(data=[1])", "Texture2D(size=4)", "3"])
def test_a_struct_of_resources_takes_no_single_input(run, value):
    code = """
    struct Group { RWStructuredBuffer<int> inner; }; Group group;
    [numthreads(1, 1, 1)] void main() { group.inner[0] = 777; }"""
    result = run(
        TEST, f"//TEST_INPUT: set group = {value}", "// CHECK: 1", name="t.slang", code=code
    )
    assert_fails(result, 2, "such as 'group.inner'")


def test_a_number_is_as_wide_as_its_scalar(run):
    code = """
    #version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(constant_id = 0) const int64_t lone = 0;
    layout(constant_id = 1) const int64_t pair = 0;
    layout(binding = 0) buffer In { float16_t a, b; int64_t whole; double real; } given;
    layout(binding = 1) buffer Out { double data[]; };
    void main() {
        data[0] = given.a; data[1] = given.b; data[2] = given.whole; data[3] = given.real;
        data[4] = lone; data[5] = pair;
    }"""
    lines = [
        "//TEST_INPUT: set data = out ubuffer(stride=8, count=6)",
        "//TEST_INPUT: set lone = 3000000000",
        "//TEST_INPUT: set pair = uniform(data=[0 1])",
        "// CHECK-NEAR(rel=0): 1 2 -5 0.1 3000000000 4294967296",
    ]
    given = "//TEST_INPUT: set given = {b: 2.0h, a: 1.0h, whole: -5, real: 0.1}"
    result = run(TEST, given, *lines, name="t.comp", code=code)
    if result.outcome == "skipped":
        pytest.skip(result.message)
    assert result.outcome == "passed", result.message
    result = run(TEST, "//TEST_INPUT: set given.a = 1.5", *lines, name="t.comp", code=code)
    assert_fails(result, 2, "1.5h")


def test_the_dump_has_all_that_the_shader_declares(run):
    code = CODE.replace("<i32>", "<i32, 7>").replace("data[0] = data[0]", "data[6] = -99")
    assert_fails(run(TEST, DATA, "// CHECK-NOT: -99", code=code), 3, "-99")
