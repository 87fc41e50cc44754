"""Runs the shader test files that these tests write."""

import pytest
from sample import CODE

from pumice import TestRunner, find_tests


@pytest.fixture(scope="module")
def runner():
    return TestRunner(jobs=1)


@pytest.fixture
def run(runner, tmp_path):
    """The only result of a file of these lines."""

    def run_lines(*lines, name="t.wgsl", code=CODE):
        (tmp_path / name).write_text("\n".join(lines) + code, "utf-8")
        (result,) = runner.run(find_tests([tmp_path / name]))
        return result

    return run_lines
