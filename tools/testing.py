"""./dev test: runs the C++ test programs and pytest under validation, with and without staging."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from .build import build
from .environment import CORES, PROGRAMS, PYTHON, ROOT

VALIDATION_PREFIX = "pumice: validation:"
# The tests of these layers make no device, so forced staging changes nothing for them.
DEVICELESS = ("support", "layout", "spirv", "compile")


@dataclass
class Job:
    """One run of a test program."""

    layer: str | None  # None stands for pytest.
    arguments: list[str]
    staging: bool

    def __str__(self) -> str:
        name = f"{self.layer}_tests" if self.layer else "pytest"
        return f"{name} with staging forced" if self.staging else name

    def command(self, report: Path) -> list[str]:
        if self.layer:
            program = PROGRAMS / f"{self.layer}_tests"
            return [
                str(program),
                "--gtest_brief=1",
                f"--gtest_output=xml:{report}",
                *self.arguments,
            ]
        again = ["--again", "-p", "no:cacheprovider"] if self.staging else []
        return [str(PYTHON), "-m", "pytest", "-q", f"--junitxml={report}", *again, *self.arguments]


def _summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))


def _outcomes(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            counts["failed"] += 1
        elif "skipped" in tags or case.get("status") == "notrun":
            counts["skipped"] += 1
        else:
            counts["passed"] += 1
    return counts


def _execute(job: Job) -> Counter[str]:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        environment = dict(os.environ, PUMICE_VALIDATE="1", PUMICE_CACHE_DIR=f"{folder}/cache")
        if job.staging:
            environment["PUMICE_STAGING"] = "1"
        result = subprocess.run(
            job.command(report),
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        counts = _outcomes(report)
    nothing_selected = job.layer is None and result.returncode == 5
    # A crash, or a message while the process ends, belongs to no test but fails the run.
    if (result.returncode and not nothing_selected) or VALIDATION_PREFIX in result.stdout:
        counts["failed"] = max(counts["failed"], 1)
    status = f", exit status {result.returncode}" if counts["failed"] else ""
    details = result.stdout if counts["failed"] or counts["skipped"] else ""
    seconds = time.monotonic() - start
    print(f"{details}== {job}: {_summary(counts)} ({seconds:.1f} s{status})", flush=True)
    return counts


def test(*arguments: str) -> int:
    """Runs the tests and returns the exit status.

    A folder of C++ tests selects its program, which gets any --gtest_ options. The other
    arguments are pytest's. With no selection, everything in the default suite runs.
    """
    folders = {path.parent: path.parent.name for path in sorted(ROOT.glob("tests/*/*.cpp"))}
    layers, for_gtest, for_pytest = [], [], []
    for argument in arguments:
        if layer := folders.get(Path(argument).resolve()):
            layers.append(layer)
        elif argument.startswith("--gtest_"):
            for_gtest.append(argument)
        else:
            for_pytest.append(argument)
    with_pytest = bool(for_pytest) or not arguments
    if not layers and (for_gtest or not arguments):
        layers = list(folders.values())
    if not arguments:
        os.chdir(ROOT)

    targets = [f"{layer}_tests" for layer in layers] + (["all"] if with_pytest else [])
    if any(Path(name).resolve().is_relative_to(ROOT / "tests/docs") for name in for_pytest):
        targets.append("examples")
    build(*targets)
    jobs = [Job(None, for_pytest, staging) for staging in (False, True) if with_pytest]
    jobs += [Job(layer, for_gtest, staging=False) for layer in layers]
    jobs += [Job(layer, for_gtest, staging=True) for layer in layers if layer not in DEVICELESS]
    with ThreadPoolExecutor(CORES) as pool:
        total = sum(pool.map(_execute, jobs), Counter[str]())
    print(_summary(total))
    return 1 if total["failed"] or not sum(total.values()) else 0
