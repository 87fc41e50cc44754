"""./dev test and ./dev sanitize: run the tests under validation, with and without staging."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from .build import build, folder, make_wheels
from .cross.emulator import Emulator
from .cross.running import EMULATORS
from .debian import Unavailable
from .drivers import DRIVERS, Driver, Launcher, take_option
from .environment import CORES, PYTHON, ROOT
from .targets import NATIVE, Target, take_target

# The second is the layer's own, for programs that have not asked for it.
VALIDATION_PREFIXES = ("pumice: validation:", "Validation Error:")
# The tests of these layers make no device, so forced staging changes nothing for them.
DEVICELESS = ("platform", "support", "layout", "io", "spirv", "compile", "fuzz")
SANITIZERS = ("address", "thread")
# The default suite runs these few tests on a second driver.
SAMPLE = ("swiftshader", ["tests/shaders"])


@dataclass
class Job:
    """One run of a test program."""

    layer: str | None  # None stands for pytest.
    arguments: list[str]
    staging: bool
    sanitizer: str | None = None
    driver: Driver | None = None
    emulator: Emulator | None = None

    def __str__(self) -> str:
        name = f"{self.layer}_tests" if self.layer else "pytest"
        if host := self.driver or self.emulator:
            return f"{' '.join([name, *self.arguments])} on {host.name}"
        return f"{name} with staging forced" if self.staging else name

    def launcher(self) -> Launcher:
        if self.emulator:
            return self.emulator.launcher
        return self.driver.launcher() if self.driver else Launcher()

    def command(self, report: str) -> list[str]:
        prefix = self.launcher().prefix
        if self.layer:
            target = self.emulator.target if self.emulator else NATIVE
            name = target.program(f"{self.layer}_tests")
            program = folder(self.sanitizer, target) / "programs" / name
            options = ["--gtest_brief=1", f"--gtest_output=xml:{report}"]
            return [*prefix, str(program), *options, *self.arguments]
        python = self.emulator.python if self.emulator else [*prefix, str(PYTHON)]
        again = ["--again", "-p", "no:cacheprovider"] if self.staging else []
        return [*python, "-m", "pytest", "-q", f"--junitxml={report}", *again, *self.arguments]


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
    try:
        launcher = job.launcher()
    except Unavailable as reason:
        print(f"== {job}: skipped, since the driver cannot be had: {reason}", flush=True)
        return Counter(skipped=1)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as work:
        report = Path(work, "report.xml")
        drive = job.emulator.drive if job.emulator else ""
        environment = {**os.environ, "PUMICE_CACHE_DIR": f"{drive}{work}/cache"}
        # The validation layer's locks would hide races, and its handles would look like leaks.
        environment["PUMICE_VALIDATE"] = "0" if job.sanitizer else "1"
        environment |= launcher.variables
        if job.emulator:
            environment["PUMICE_TEST_DRIVER"] = job.emulator.name
        if job.sanitizer:
            # A sanitizer stands in for dlopen, after which Slang no longer finds its own parts.
            environment["LD_LIBRARY_PATH"] = str(folder(job.sanitizer) / "lib/pumice-slang")
        if job.staging:
            environment["PUMICE_STAGING"] = "1"
        result = subprocess.run(
            job.command(f"{drive}{report}"),
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        counts = _outcomes(report)
    nothing_selected = job.layer is None and result.returncode == 5
    # A crash, or a message while the process ends, belongs to no test but fails the run.
    if (result.returncode and not nothing_selected) or any(
        prefix in result.stdout for prefix in VALIDATION_PREFIXES
    ):
        counts["failed"] = max(counts["failed"], 1)
    status = f", exit status {result.returncode}" if counts["failed"] else ""
    details = result.stdout if counts["failed"] or counts["skipped"] else ""
    seconds = time.monotonic() - start
    print(f"{details}== {job}: {_summary(counts)} ({seconds:.1f} s{status})", flush=True)
    return counts


def _select(arguments: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Sorts arguments into the layers to test, options for their programs, and the rest."""
    folders = {
        path: path.name
        for path in sorted(ROOT.glob("tests/*/"))
        if path.name not in ("install", "mocks") and any(path.rglob("*.cpp"))
    }
    layers, for_gtest, rest = [], [], []
    for argument in arguments:
        if layer := folders.get(Path(argument).resolve()):
            layers.append(layer)
        elif argument.startswith("--gtest_"):
            for_gtest.append(argument)
        else:
            rest.append(argument)
    if not layers and (for_gtest or not arguments):
        layers = list(folders.values())
    return layers, for_gtest, rest


def _gtest_jobs(layers: list[str], options: list[str], sanitizer: str | None) -> list[Job]:
    jobs = [Job(layer, options, False, sanitizer) for layer in layers]
    return jobs + [
        Job(layer, options, True, sanitizer) for layer in layers if layer not in DEVICELESS
    ]


def _run_all(jobs: list[Job]) -> int:
    with ThreadPoolExecutor(CORES) as pool:
        total = sum(pool.map(_execute, jobs), Counter[str]())
    print(_summary(total))
    return 1 if total["failed"] or not sum(total.values()) else 0


def _single_pass(suite: Sequence[str], arguments: Sequence[str]) -> list[Job]:
    """Makes one pass over the selected tests, or over the suite if none is selected."""
    jobs = []
    for selection in [arguments] if arguments else map(shlex.split, suite):
        layers, for_gtest, for_pytest = _select(selection)
        if for_pytest:
            jobs.append(Job(None, for_pytest, False))
        jobs += [Job(layer, for_gtest, False) for layer in layers]
    return jobs


def _driver_jobs(driver: Driver, arguments: Sequence[str]) -> list[Job]:
    return [replace(job, driver=driver) for job in _single_pass(driver.suite, arguments)]


def _default_jobs(arguments: Sequence[str]) -> list[Job]:
    layers, for_gtest, for_pytest = _select(arguments)
    with_pytest = bool(for_pytest) or not arguments
    jobs = [Job(None, for_pytest, staging) for staging in (False, True) if with_pytest]
    sample = [] if arguments else _driver_jobs(DRIVERS[SAMPLE[0]], SAMPLE[1])
    return jobs + _gtest_jobs(layers, for_gtest, None) + sample


def _targets(job: Job) -> list[str]:
    if job.layer:
        return [f"{job.layer}_tests"]
    docs = any(Path(name).resolve().is_relative_to(ROOT / "tests/docs") for name in job.arguments)
    return ["all", "examples"] if docs else ["all"]


def _test_emulated(target: Target, arguments: Sequence[str]) -> int:
    """Runs the C++ tests of a cross target from its build, and the Python tests on its wheel."""
    suite, start = EMULATORS[target.name]
    jobs = _single_pass(suite, arguments)
    if programs := sorted({f"{job.layer}_tests" for job in jobs if job.layer}):
        build(*programs, target=target)
    wheels = make_wheels(target) if any(job.layer is None for job in jobs) else []
    with start() as emulator:
        if wheels:
            emulator.ensure_installed(wheels[0])
        return _run_all([replace(job, emulator=emulator) for job in jobs])


def test(*arguments: str) -> int:
    """Runs the tests and returns the exit status.

    A leading --target or --driver option chooses another system or other drivers. A folder of C++
    tests selects its program, which gets any --gtest_ options. The other arguments are pytest's.
    With no selection, the default suite runs, or that of the target or of each driver.
    """
    target, rest = take_target(arguments)
    drivers, selection = take_option(rest)
    if not selection:
        os.chdir(ROOT)
    if not target.is_native:
        if drivers:
            sys.exit(
                f"dev: --driver is for this machine's own programs, not those of {target.name}"
            )
        return _test_emulated(target, selection)
    if drivers:
        jobs = [job for driver in drivers for job in _driver_jobs(driver, selection)]
    else:
        jobs = _default_jobs(selection)
    build(*sorted({name for job in jobs for name in _targets(job)}))
    return _run_all(jobs)


def set_sanitizer_options() -> None:
    """Sets up the sanitizers of every child process. The caller's own options take precedence."""
    options = {
        "ASAN_OPTIONS": "detect_leaks=1 check_initialization_order=1 allow_addr2line=1",
        "LSAN_OPTIONS": f"suppressions='{ROOT}/tools/leak.supp' print_suppressions=0",
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "TSAN_OPTIONS": f"suppressions='{ROOT}/tools/thread.supp' allow_addr2line=1",
    }
    for name, value in options.items():
        os.environ[name] = f"{value} {os.environ.get(name, '')}"


def sanitize(sanitizer: str = "", *arguments: str) -> int:
    """Runs the C++ tests, chosen as for `test`, under a sanitizer, and returns the exit status."""
    layers, for_gtest, rest = _select(arguments)
    if sanitizer not in SANITIZERS or rest:
        print(
            "usage: ./dev sanitize address|thread [tests/LAYER...] [--gtest_...]", file=sys.stderr
        )
        return 2
    build(*(f"{layer}_tests" for layer in layers), sanitizer=sanitizer)
    set_sanitizer_options()
    return _run_all(_gtest_jobs(layers, for_gtest, sanitizer))
