"""Rules and expected files: above all, that wrong results fail."""

import pytest
from sample import CODE, DATA, TEST, assert_fails

pytestmark = pytest.mark.once


# The dump is "type: int32_t", 19, 2, 2, -7, 30. Beside each list is the rule that fails, if any.
RULES = [
    (["CHECK: 9"], None),
    (["CHECK: 1", "CHECK: 9", "CHECK: 30"], None),
    (["CHECK: 30", "CHECK: 19"], 1),
    (["CHECK:   type:    int32_t  ", "CHECK-NEXT: 19"], None),
    (["CHECK: Type"], 0),
    (["CHECK: 19", "CHECK-NEXT: -7"], 1),
    (["CHECK: type", "CHECK-NEXT: 2"], 1),
    (["CHECK: 1", "CHECK-SAME: 9"], None),
    (["CHECK: 19", "CHECK-SAME: 2"], 1),
    (["CHECK: 30", "CHECK-EMPTY:"], None),
    (["CHECK: -7", "CHECK-EMPTY:"], 1),
    (["CHECK: 19", "CHECK-COUNT-2: 2", "CHECK-NEXT: -7"], None),
    (["CHECK: 19", "CHECK-COUNT-3: 2"], 1),
    (["CHECK: 19", "CHECK-NOT: 30", "CHECK: -7"], None),
    (["CHECK: 19", "CHECK-NOT: -7", "CHECK: 30"], 1),
    (["CHECK-NOT: 30"], 0),
    (["CHECK: 19", "CHECK-DAG: 30", "CHECK-DAG: 2", "CHECK-DAG: 2"], None),
    (["CHECK: 19", "CHECK-DAG: 2", "CHECK-DAG: 2", "CHECK-DAG: 2"], 3),
    (["CHECK-DAG: 30", "CHECK-DAG: 19", "CHECK: -7"], 2),
    (["CHECK: 19", "CHECK-LABEL: -7", "CHECK: 30"], None),
    (["CHECK: 30", "CHECK-LABEL: -7"], 0),
    (["CHECK: {{^-[0-9]+$}}", "CHECK-NEXT: 3{{0|1}}"], None),
    (["CHECK: {{^9}}"], 0),
    (["CHECK: 1.{{$}}"], 0),
    (["CHECK: 19", "CHECK-NEXT: [[V:[0-9]+]]", "CHECK-NEXT: [[V]]"], None),
    (["CHECK: [[V:1.]]", "CHECK-NEXT: [[V]]"], 1),
    (["CHECK{LITERAL}: {{19}}"], 0),
    (["MY_CHECK: 5", "RE-CHECK: 5", "COM: CHECK: 5", "text CHECK: 19"], None),
    (["(filecheck=CHECK_CUDA)", "CHECK_CUDA-NEXT: 5", "CHECK-NEXT is a rule", "CHECK: 19"], None),
    (["(filecheck=CHECK2)", "CHECK2: 5", "Chunk: 5", "see CHECK-HLSL: 5", "CHECK: 19"], None),
    (["Check: the first is 19", "CHUNK: 64", "CHECKED: 5", "CHECKSUM: 46", "CHECK: 19"], None),
    (["(filecheck=CHECK-TEXT)", "CHECK-TEXT: 5", "CHECK: 19"], None),
    (["CHECK-NEAR: 19 2, 2", "CHECK-NEAR: -7 30"], None),
    (["CHECK-NEAR: 9"], 0),
    (["CHECK-NEAR: 19.0001"], 0),
    (["CHECK-NEAR: 19 2 -7"], 0),
    (["CHECK: -7", "CHECK-NEAR: 30 0"], 1),
    (["CHECK-NEAR(abs=1): 20 1", "CHECK-NEAR(rel=0.5): 4"], None),
    (["CHECK-NEAR(abs=0.5, rel=0.01): 20"], 0),
]


@pytest.mark.parametrize("rules, failing", RULES)
def test_rules(run, rules, failing):
    result = run(TEST, DATA, *[f"// {rule}" for rule in rules])
    if failing is None:
        assert result.outcome == "passed", result.message
    else:
        assert_fails(result, 3 + failing, rules[failing].strip())


@pytest.mark.parametrize(
    "data, rule, outcome",
    [
        ("1e-7", "-NEAR(rel=1e-6): 1e-7", "passed"),
        ("1e-7", "-NEAR(rel=1e-6): 0", "failed"),
        ("100.0005", "-NEAR: 100.0", "passed"),
        ("100.002", "-NEAR: 100.0", "failed"),
        ("0x7FC00000 0xFF800000", "-NEAR: nan -inf", "passed"),
        ("0x7FC00000", "-NEAR(abs=1e30): 1.0", "failed"),
        ("1.0", "-NEAR(rel=1): inf", "failed"),
        ("1.0", "-NEAR: nan", "failed"),
    ],
)
@pytest.mark.parametrize("test", [TEST, TEST.removesuffix(" -output-using-type")])
def test_near_judges_floats_unrounded(run, test, data, rule, outcome):
    line = f"//TEST_INPUT: set data = out ubuffer(data=[{data}])"
    result = run(test, line, f"// CHECK{rule}", code=CODE.replace("i32", "f32"))
    assert result.outcome == outcome, result.message


@pytest.mark.parametrize(
    "scalar, value",
    [("uint64_t", 2**53 + 1), ("uint64_t", 2**64 - 2), ("int64_t", 1 - 2**63)],
)
def test_near_judges_64_bit_integers_exactly(run, need, scalar, value):
    need("shaderInt64")
    code = f"""
    #version 460
    #extension GL_ARB_gpu_shader_int64 : require
    buffer Data {{ {scalar} data[]; }};
    void main() {{ data[0] = data[0]; }}"""
    low, high = value % 2**32, value % 2**64 >> 32
    line = f"//TEST_INPUT: set data = out ubuffer(data=[{low} {high}])"
    for rule, outcome in [
        (f"-NEAR: {value}", "passed"),
        (f"-NEAR: {value - 1}", "failed"),
        (f"-NEAR: {value + 1}", "failed"),
        (f"-NEAR(abs=1): {value + 1}", "passed"),
    ]:
        result = run(TEST, line, f"// CHECK{rule}", name="t.comp", code=code)
        assert result.outcome == outcome, result.message


def test_a_failure_shows_the_values_around_it(run):
    message = run(TEST, DATA, "// CHECK: 19", "// CHECK-NEXT: 30").message
    assert "    data[0]  19\n  > data[1]  2\n    data[2]  2\n" in message


@pytest.mark.parametrize(
    "expected, outcome",
    [
        ("type: float\n1.5\n0\n-200\n\n\n", "passed"),
        ("\ufefftype: float\r\n 1.5001 \r\n", "passed"),
        ("type: float\n1.501", "failed"),
        ("type: float\n1.5\n1e-9", "failed"),
        ("type: half\n1.5", "failed"),
        ("type: float\n1.5\n0\n-200\n0", "failed"),
        ("\n", "failed"),
        ("type: float\n", "failed"),
        ("type: float\nnan", "failed"),
    ],
)
def test_expected_files(run, tmp_path, expected, outcome):
    (tmp_path / "t.wgsl.expected.txt").write_text("wrong")
    (tmp_path / "t.wgsl.2.expected.txt").write_bytes(expected.encode())
    result = run(
        "//DISABLE_TEST:COMPARE_COMPUTE:-vk",
        "//TEST:SIMPLE:-target spirv",
        "//TEST:COMPARE_COMPUTE:-vk -output-using-type",
        "//TEST_INPUT: ubuffer(data=[1.5 0.0 -2e2]):out",
        code=CODE.replace("i32", "f32"),
    )
    assert result.outcome == outcome, result.message


@pytest.mark.parametrize("api", ["-vk", ""])
@pytest.mark.parametrize("number", [0, 1])
def test_a_numbered_expected_file_comes_first(run, tmp_path, api, number):
    (tmp_path / "t.wgsl.expected.txt").write_text("13")
    (tmp_path / f"t.wgsl.{number}.expected.txt").write_text("14")
    result = run(*number * ["//TEST:SIMPLE:"], f"//TEST:COMPARE_COMPUTE:{api}", DATA)
    assert f"t.wgsl.{number}.expected.txt:1: 14" in result.message


def test_an_expected_file_may_hold_nan(run, tmp_path):
    (tmp_path / "t.wgsl.expected.txt").write_text("type: float\nnan\nnan\n-inf")
    line = "//TEST_INPUT: ubuffer(data=[0x7FC00000 0xFFC00000 0xFF800000]):out"
    code = CODE.replace("i32", "f32")
    result = run(TEST.replace("(filecheck-buffer=CHECK)", ""), line, code=code)
    assert result.outcome == "passed", result.message


def test_a_warning_fails_unless_a_rule_expects_it(run):
    code = "\nRWStructuredBuffer<int> data; [numthreads(1, 1, 1)] void computeMain() { data[0] = 1.5; }"
    rules = [DATA, "// CHECK-NEAR: 1", "// SAID: warning"]
    assert_fails(run(TEST, *rules, name="t.slang", code=code), 1, "the compiler warns")
    expecting = TEST.replace("CHECK", "CHECK, filecheck=SAID")
    assert run(expecting, *rules, name="t.slang", code=code).outcome == "passed"
