"""Which lines of a file are tests, what they run, and which are malformed."""

from pathlib import Path

import pytest
from sample import CODE, DATA, GOOD, TEST, assert_fails

from pumice import find_tests, summarize_tests

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    "line, text",
    [
        ("//TEST:COMPARE_COMPUT:-vk", "'COMPARE_COMPUT' is not a command"),
        ("//TEST COMPARE_COMPUTE:-vk", "':' must come"),
        ("//TEST(a:COMPARE_COMPUTE:-vk", "')' is missing"),
        ("//TEST:COMPARE_COMPUTE(check=A):-vk", "filecheck-buffer=PREFIX"),
        ("//TEST:COMPARE_COMPUTE:-vk", "checks nothing"),
        ("//TEST:COMPARE_COMPUTE(filecheck-buffer=OTHER):-vk", "no 'OTHER:' rule"),
        (f"{TEST} -output-using-typ", "Did you mean '-output-using-type'"),
        (TEST.replace("=CHECK", "=OTHER, filecheck-buffer=CHECK"), "given twice"),
        (f"{TEST} -cuda", "both -vk and -cuda"),
        (f"{TEST} -entry", "-entry needs a value"),
        (f'{TEST} -entry "a', "closing quote"),
        (f"{TEST} -Xslang... -DA", "no closing -X."),
        (f"{TEST} -profile sm_6_0", "only for Slang"),
        (f"{TEST} -compute-dispatch 2,0,1", "three counts"),
        (f"{TEST} -compute-dispatch 99999,99999,99999", "4294967296"),
        (f"{TEST} -render-feature doubel", "Did you mean 'double'"),
        (f"{TEST} -render-feature ray-query", "pumice has no feature"),
    ],
)
def test_malformed_test_lines(run, line, text):
    assert_fails(run(DATA, line, "// CHECK: 19"), 2, text)


@pytest.mark.parametrize(
    "line, text",
    [
        ("TEST_INPUT: ubufer(data=[1])", "Did you mean 'ubuffer'"),
        ("TEST_INPUT: ubuffer(data=[1 2)", "a number or ']'"),
        ("TEST_INPUT: ubuffer(data=[1x])", "'1x'"),
        ("TEST_INPUT: ubuffer(data=[4294967296])", "32-bit"),
        ("TEST_INPUT: ubuffer(length=4)", "'length' is not an option"),
        ("TEST_INPUT: ubuffer(count=99999999999999999999, stride=4)", "limit of 268435456"),
        ("TEST_INPUT: ubuffer(count=200000000, stride=200000000)", "256 MiB"),
        ("TEST_INPUT: Texture3D(size=16384)", "256 MiB"),
        ("TEST_INPUT: set data[4000000000] = 1", "256 MiB"),
        ("TEST_INPUT: set data = " + "[" * 100000, "64 levels"),
        ("TEST_INPUT: set data = [" + "0," * 70000 + "]", "65536 inputs"),
        ("TEST_INPUT: set data = 1 2", "the end of the line"),
        ("TEST_INPUT: set date = 1", "Did you mean 'data'"),
        ("TEST_INPUT: set data = ubuffer(data=[other])", "nor an earlier buffer"),
        ("TEST_INPUT: ubuffer(data=[1])", "only 1 things"),
        ("TEST_INPUT: set data = Sampler", "cannot take a texture or a sampler"),
        ("TEST_INPUT: begin_array", "no 'end'"),
        ("TEST_INPUT: end", "no begin_array"),
        ("TEST_INPUT set data = 1", "':' must come"),
        ("TEST_INPUT: Sampler(filteringMode=nearest)", "one of point, linear"),
        ("TEST_INPUT: Texture2D(content=ones)", "one of zero, one, chessboard, gradient"),
        ("TELECOM: CHECK: 5", "Nothing matches"),
        ("CHECK-NXET: 5", "not a rule"),
        ("so CHECK_NEXT: 5", "not a rule"),
        ("CHECK-near: 5", "not a rule"),
        ("CHECK-COUNT: 5", "not a rule"),
        ("CHECK-DAG-NOT: 19", "not a rule"),
        ("CHECK : 5", "not a rule"),
        ("CHECK-NEAR 5 6", "not a rule"),
        ("CHECK-NEAR (abs=1): 5", "not a rule"),
        ("CHECK(rel=0.1): 5", "not a rule"),
        ("CHECK-NEAR 5,6", "not a rule"),
        ("CHECK-NEAR nan 6", "not a rule"),
        ("CHECK-NEXT 3F800000", "not a rule"),
        ("CHECK type: float", "not a rule"),
        ("CHECK; 5", "not a rule"),
        ("CHECK-EMPTY", "not a rule"),
        ("CHECK-APPROX: 5", "not a rule"),
        ("CHECKNEXT: 5", "not a rule"),
        ("check: 5", "not a rule"),
        ("CHEKC-NEXT: 5", "not a rule"),
        ("CHCK: 5", "not a rule"),
        ("TEST_INPUT: set data = ubuffer(data=[1])", "'data' already has an input"),
        ("TEST_INPUT: set data[0] = 1", "'data' already has an input"),
        ("TEST_INPUT: ubuffer(data=[1]):otu,name=data", "found 'otu'"),
        ("TEST_INPUT: ubuffer(data=[1]):name=a,name=b", "found 'name'"),
        ("TEST_INPUT: ubuffer(data=[1]),out", "the end of the line"),
        ("TEST_INPUT: ubuffer(data=[1 300], stride=1)", "integer of 8 bits"),
        ("TEST_INPUT: ubuffer(data=[-129], stride=1)", "integer of 8 bits"),
        ("TEST_INPUT: ubuffer(data=[1.5], stride=2)", "half such as 1.5h"),
        ("TEST_INPUT: ubuffer(random(float, 4), stride=2)", "half such as 1.5h"),
        ("TEST_INPUT: ubuffer(random(int, 4, 0, 257), stride=1)", "integer of 8 bits"),
        ("TEST_INPUT: ubuffer(data=[-2147483649])", "32-bit"),
        ("TEST_INPUT: ubuffer(data=[-1e39])", "at most 3.4e38"),
        ("TEST_INPUT: ubuffer(data=[65520.0h])", "at most 65504"),
        ("CHECK-NEAR: ,", "no number"),
        ("CHECK:", "no pattern"),
        ("CHECK-NEXT: 1", "earlier CHECK:"),
        ("CHECK-COUNT-99999999999: 1", "4194304"),
        ("CHECK: {{(}}", "not a regular expression"),
        ("CHECK: {{(1{999}){999}}}", "16384"),
        ("CHECK: {{1", "'}}' is missing"),
        ("CHECK: [[V]]", "variable V"),
        ("CHECK-NEAR: one", "'one' is not a number"),
        ("CHECK-NEAR(1e-3): 1", "abs=NUMBER"),
    ],
    ids=lambda value: value[:40],
)
def test_malformed_inputs_and_rules(run, line, text):
    assert_fails(run(TEST, DATA, f"//{line}", "// CHECK: 19"), 3, text)


@pytest.mark.parametrize(
    "line, text",
    [
        ("const a = 1; // CHECK 5", "not a rule"),
        ("/* CHECK-NEXT 5 */", "not a rule"),
        ("  //TEST_INPUT: set data[0] = 1", "first column"),
        ("//TEST_INPUT: set data = ubuffer(data=[1])", "already has an input"),
        ("//TEST_INPUT: set scale = out 1", "cannot be an output"),
        ("//TEST_INPUT: Texture2D(size=2):out,name=picture", "cannot be an output"),
    ],
)
def test_lines_that_cannot_be_honoured(run, line, text):
    code = f"{CODE}override scale = 1; @group(0) @binding(1) var picture: texture_2d<f32>;"
    result = run(TEST, "//TEST_INPUT: set data = out [19]", line, "// CHECK: 19", code=code)
    assert_fails(result, 3, text)


def test_prose_does_not_turn_a_file_off(run):
    assert run("// TEST_IGNORE_FILE would hide this test.", GOOD, code="").outcome == "passed"


def test_a_comment_does_not_choose_the_entry_point(run):
    code = "\nRWStructuredBuffer<int> data; [numthreads(1, 1, 1)] void main() { data[0] = 5; }"
    result = run(TEST, DATA, "// Not computeMain.", "// CHECK-NEAR: 5", name="t.slang", code=code)
    assert result.outcome == "passed", result.message


def test_a_longer_name_does_not_choose_the_entry_point(run):
    code = """
        RWStructuredBuffer<int> data;
        [shader("compute")] [numthreads(1, 1, 1)] void computeMainPass() { data[0] = 5; }"""
    result = run(TEST, DATA, "// CHECK-NEAR: 5", name="t.slang", code=code)
    assert result.outcome == "passed", result.message


def test_which_lines_are_tests(runner, tmp_path):
    other = TEST.replace("-vk", "-cuda -unknown")
    nameless = TEST.replace("-vk", "")
    files = {
        "a.wgsl": f"  /// {TEST[2:]}\n{other}\n{nameless}\n//DISABLED_TEST:x\n// TEST this",
        "b.WGSL": nameless.replace("TEST", "TEST(quick, small)"),
        "c.wgsl": f"{TEST}\n//TEST_IGNORE_FILE",
        "d.wgsl": "//TEST:COMPARE_COMPUTE_EX:-vk\n//TEST:COMPARE_COMPUTE:-vk -mesh",
        "e.txt": TEST,
    }
    for name, head in files.items():
        text = f"{head}\n{DATA}\n// CHECK: 19{CODE}"
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    results = runner.run(find_tests([tmp_path, tmp_path / "a.wgsl"]))
    assert [(Path(r.test.name).name, r.outcome, r.message) for r in results] == [
        ("a.wgsl:1", "passed", ""),
        ("a.wgsl:2", "skipped", "The line is for cuda."),
        ("a.wgsl:3", "skipped", "The line is for d3d11."),
        ("b.WGSL:1", "passed", ""),
    ]
    assert summarize_tests(results) == "2 passed, 0 failed, 2 skipped"
    assert [test.file.name for test in find_tests([tmp_path], "small")] == ["b.WGSL"]
    assert [test.line for test in find_tests([tmp_path], "a.wgsl:3")] == [3]
    assert [test.line for test in find_tests([f"{tmp_path}/a.wgsl:2"])] == [2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/* CHECK-NOT: 30 */", "30"),
        (r"// CHECK-NOT: {{-\d}}", "[0-9]"),
        ("///TEST_INPUT: set other = 1", "two slashes"),
        ("//TEST_INPUTS: set other = 1", "spelled TEST_INPUT"),
        ("const c = 1; //TEST_INPUT: set other = 1", "first column"),
    ],
)
def test_a_line_that_could_never_count_fails(run, line, cause):
    assert_fails(run(TEST, DATA, line, "// CHECK-NOT: 99"), 3, cause)


def test_a_test_line_in_lower_case_fails(run):
    assert_fails(run(TEST.replace("TEST", "test"), DATA, "// CHECK: 19"), 1, "capitals")
