"""The parts of a small test file that passes."""

TEST = "//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type"
DATA = "//TEST_INPUT: set data = out ubuffer(data=[19 2 2 -7 30])"
CODE = """
@group(0) @binding(0) var<storage, read_write> data: array<i32>;
@compute @workgroup_size(1) fn main() { data[0] = data[0]; }
"""
GOOD = f"{TEST}\n{DATA}\n// CHECK: 19\n{CODE}"


def assert_fails(result, line, text):
    assert result.outcome == "failed"
    assert f"{result.test.file}:{line}: " in result.message
    assert text in result.message
