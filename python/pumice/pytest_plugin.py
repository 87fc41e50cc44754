"""Has pytest collect the //TEST lines of shader files. Installing pumice turns it on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from pumice import Error, TestCase, TestRunner, find_tests
from pumice._core import may_hold_tests

RUNNER = pytest.StashKey[TestRunner]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("pumice", "shader test files")
    group.addoption("--shader-device", default="", help="an index, gpu, cpu, or part of a name")
    group.addoption("--shader-timeout", type=float, default=60, help="seconds for each shader test")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not may_hold_tests(file_path):
        return None
    return ShaderFile.from_parent(parent, path=file_path)


def pytest_unconfigure(config: pytest.Config) -> None:
    if RUNNER in config.stash:
        del config.stash[RUNNER]


class ShaderFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            tests = find_tests([self.path])
        except Error as error:
            raise self.CollectError(str(error)) from error
        for test in tests:
            yield ShaderTest.from_parent(self, name=f"line{test.line}", test=test)


class ShaderTest(pytest.Item):
    def __init__(self, *, test: TestCase, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.test = test
        self.extra_keyword_matches.update(test.categories)

    def runtest(self) -> None:
        config = self.config
        if RUNNER not in config.stash:
            config.stash[RUNNER] = TestRunner(
                timeout=config.getoption("shader_timeout"), device=config.getoption("shader_device")
            )
        (result,) = config.stash[RUNNER].run([self.test])
        if result.outcome == "skipped":
            raise pytest.skip.Exception(result.message, _use_item_location=True)
        if result.outcome == "failed":
            pytest.fail(result.message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.test.line - 1, f"{self.path.name}:{self.test.line}"
