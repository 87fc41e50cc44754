"""`pumice test`, its Python API and the pytest plugin: above all, that wrong things fail."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

import pumice as pm
from pumice import TestRunner, find_tests, junit_xml, summarize_tests

pytestmark = pytest.mark.once

TEST = "//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type"
DATA = "//TEST_INPUT: set data = out ubuffer(data=[19 2 2 -7 30])"
CODE = """
@group(0) @binding(0) var<storage, read_write> data: array<i32>;
@compute @workgroup_size(1) fn main() { data[0] = data[0]; }
"""
GOOD = f"{TEST}\n{DATA}\n// CHECK: 19\n{CODE}"


@pytest.fixture(scope="module")
def runner():
    return TestRunner(jobs=1)


@pytest.fixture
def run(runner, tmp_path):
    """The only result of a file of these lines."""

    def run_lines(*lines, name="t.wgsl", code=CODE):
        (tmp_path / name).write_text("\n".join(lines) + code)
        (result,) = runner.run(find_tests([tmp_path / name]))
        return result

    return run_lines


def assert_fails(result, line, text):
    assert result.outcome == "failed"
    assert f"{result.test.file}:{line}: " in result.message
    assert text in result.message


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
    (tmp_path / "t.wgsl.2.expected.txt").write_text(expected, newline="")
    result = run(
        "//DISABLE_TEST:COMPARE_COMPUTE:-vk",
        "//TEST:SIMPLE:-target spirv",
        "//TEST:COMPARE_COMPUTE:-vk -output-using-type",
        "//TEST_INPUT: ubuffer(data=[1.5 0.0 -2e2]):out",
        code=CODE.replace("i32", "f32"),
    )
    assert result.outcome == outcome, result.message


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


def test_prose_does_not_turn_a_file_off(run):
    assert run("// TEST_IGNORE_FILE would hide this test.", GOOD, code="").outcome == "passed"


def test_messages_are_whole_characters_and_no_commands_to_a_terminal(run):
    message = run(TEST, DATA, "// CHECK: \x1b[2J\x9b0m" + 100 * "é").message
    assert "CHECK: ?[2J?0mé" in message and "éé...\n" in message
    assert "éé...\n" in run(TEST, DATA, "// CHECK: " + 100 * "é").message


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


def test_workers_follow_the_working_folder(runner, tmp_path, monkeypatch):
    for outcome, text in [("passed", GOOD), ("failed", GOOD.replace("CHECK: 19", "CHECK: 18"))]:
        (tmp_path / outcome).mkdir()
        monkeypatch.chdir(tmp_path / outcome)
        Path("t.wgsl").write_text(text)
        assert runner.run(find_tests(["t.wgsl"]))[0].outcome == outcome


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


def test_a_warning_fails_unless_a_rule_expects_it(run):
    code = "\nRWStructuredBuffer<int> data; [numthreads(1, 1, 1)] void computeMain() { data[0] = 1.5; }"
    rules = [DATA, "// CHECK-NEAR: 1", "// SAID: warning"]
    assert_fails(run(TEST, *rules, name="t.slang", code=code), 1, "the compiler warns")
    expecting = TEST.replace("CHECK", "CHECK, filecheck=SAID")
    assert run(expecting, *rules, name="t.slang", code=code).outcome == "passed"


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


def test_skips_name_what_the_device_lacks(cli, tmp_path):
    (tmp_path / "asks.wgsl").write_text(GOOD.replace("-vk", "-vk -render-feature int64"))
    (tmp_path / "uses.wgsl").write_text(GOOD.replace("i32", "f64"))
    output = cli("test", ".", env={"PUMICE_DISABLE": "shaderInt64,shaderFloat64"}).stdout
    assert "shaderInt64" in output and "shaderFloat64" in output
    assert output.endswith("0 passed, 0 failed, 2 skipped\n")


def test_the_commands_status_and_last_line(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "good.wgsl").write_text(GOOD)
    (tmp_path / "bad.wgsl").write_text(GOOD.replace("CHECK: 19", "CHECK: 18"))
    assert cli("test", "good.wgsl", "--in-process").stdout == "1 passed, 0 failed, 0 skipped\n"
    assert cli("test", ".", "-j", 2, status=1).stdout.endswith("\n1 passed, 1 failed, 0 skipped\n")
    assert cli("test", ".", "-k", "good", "--list").stdout == "./good.wgsl:1\n"
    assert "No //TEST line" in cli("test", "empty", status=1).stderr
    assert "absent.wgsl" in cli("test", "absent.wgsl", status=1).stderr
    assert "no such" in cli("test", ".", "--device", "no such", status=1).stderr
    assert "would replace" in cli("test", "--junit", "bad.wgsl", "good.wgsl", status=2).stderr
    assert "256" in cli("test", ".", "-j", 10**6, status=2).stderr
    assert "time limit" in cli("test", ".", "--timeout", 0, status=2).stderr


def test_names_and_messages_stay_text_in_the_report(cli, tmp_path):
    name = "a<b>&\"c' é.wgsl"
    rule = b"]]> </failure><x/> \x01 \xff \xef\xbf\xbf &amp;"
    (tmp_path / name).write_bytes(GOOD.encode().replace(b"CHECK: 19", b"CHECK: " + rule))
    (tmp_path / "good.wgsl").write_text(TEST.replace("-vk", "-cpu") + "\n" + GOOD)
    cli("test", name, "good.wgsl", "--junit", "report.xml", status=1)
    root = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert [root.get(key) for key in ["tests", "failures", "skipped"]] == ["3", "1", "1"]
    assert [case.get("name") for case in root.iter("testcase")] == [f"{name}:1", "good.wgsl:1", "good.wgsl:2"]  # fmt: skip
    assert "]]> </failure><x/> ? ? ? &amp;" in root.find(".//failure").text
    assert ElementTree.fromstring(junit_xml([])).get("tests") == "0"


@pytest.fixture
def stuck_suite(tmp_path):
    """Three tests. The second blocks its worker, which opens a pipe that no one writes to."""
    for name in ["a", "c"]:
        (tmp_path / f"{name}.wgsl").write_text(GOOD)
    (tmp_path / "b.wgsl").write_text(GOOD.replace("(filecheck-buffer=CHECK)", ""))
    os.mkfifo(tmp_path / "b.wgsl.expected.txt")
    return tmp_path


def start_until_stuck(folder):
    """Starts the command, and returns once its first test is over."""
    command = subprocess.Popen(["pumice", "test", "-v", "-j", "1", folder], stdout=subprocess.PIPE)
    assert command.stdout.readline().startswith(b"passed")
    return command


def workers_of(command):
    children = Path(f"/proc/{command.pid}/task/{command.pid}/children")
    return [int(word) for word in children.read_text().split()]


def test_a_hang_fails_alone(stuck_suite):
    runner = TestRunner(jobs=1, timeout=6)
    results = runner.run(find_tests([stuck_suite]))
    assert [result.outcome for result in results] == ["passed", "failed", "passed"]
    assert "time limit of 6 s" in results[1].message


def test_a_crash_fails_alone(stuck_suite):
    with start_until_stuck(stuck_suite) as command:
        # The test gets a second try, in a worker that no other test has used.
        crashed = []
        while len(crashed) < 2:
            for worker in set(workers_of(command)) - set(crashed):
                os.kill(worker, signal.SIGSEGV)
                crashed.append(worker)
            time.sleep(0.05)
        output = command.stdout.read().decode()
    assert "b.wgsl:1\n    The compiler or the driver crashed (signal 11" in output
    assert output.endswith("2 passed, 1 failed, 0 skipped\n")


def test_workers_end_with_the_command(stuck_suite):
    with start_until_stuck(stuck_suite) as command:
        (worker,) = workers_of(command)
        command.kill()
    deadline = time.monotonic() + 30
    # A process that has ended has no command line, even before it is reaped.
    while subprocess.run(["grep", "-qs", "test-worker", f"/proc/{worker}/cmdline"]).returncode == 0:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_runner_needs_sane_options():
    with pytest.raises(pm.Error, match="time limit"):
        TestRunner(timeout=float("nan"))


def test_the_pytest_plugin(program, tmp_path):
    (tmp_path / "good.wgsl").write_text(TEST.replace("-vk", "-cpu") + "\n" + GOOD)
    (tmp_path / "bad.wgsl").write_text(GOOD.replace("CHECK: 19", "CHECK: 18"))
    (tmp_path / "plain.wgsl").write_text(CODE)
    options = ["-p", "pumice.pytest_plugin", "-q", "-ra", "--shader-timeout=100"]
    output = program(sys.executable, "-m", "pytest", *options, status=1).stdout
    assert "bad.wgsl:3: CHECK: 18" in output
    assert "good.wgsl:1: The line is for cpu." in output
    assert "1 failed, 1 passed, 1 skipped" in output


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


def test_the_dump_has_all_that_the_shader_declares(run):
    code = CODE.replace("<i32>", "<i32, 7>").replace("data[0] = data[0]", "data[6] = -99")
    assert_fails(run(TEST, DATA, "// CHECK-NOT: -99", code=code), 3, "-99")


def test_workers_start_with_a_path_object_among_the_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    (tmp_path / "t.wgsl").write_text(GOOD)
    (result,) = TestRunner(jobs=1).run(find_tests([tmp_path]))
    assert result.outcome == "passed", result.message
