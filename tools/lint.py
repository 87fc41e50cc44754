"""./dev lint: runs the formatters and linters, skipping what has passed with the same content."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .build import build
from .environment import BUILD, CACHE, CLANG, CORES, ROOT, STATE, output, run

PASSED = CACHE / "lint"

# clang-tidy cannot read the header that GCC has precompiled, and gets one of its own.
GCC_HEADER_FLAGS = re.compile(r" -Winvalid-pch -include \S+")
# A precompiled header serves only files with the same language options.
TIDY_FLAGS = ["-std=c++20", "-O0", "-pthread", "-fPIC", "-DNDEBUG", "-w"]


@dataclass
class Check:
    """A command, and everything that its verdict depends on. Paths start at the root."""

    command: list[str]
    inputs: Sequence[str]
    flags: str = ""

    def stamp(self) -> Path:
        digests = [(name, _digest(name)) for name in sorted({*self.inputs, "environment.yml"})]
        key = repr((self.command, self.flags, digests)).replace(str(ROOT), "")
        return PASSED / hashlib.sha256(key.encode()).hexdigest()


@functools.cache
def _digest(name: str) -> str:
    return hashlib.sha256(Path(name).read_bytes()).hexdigest()


@functools.cache
def _includes(name: str) -> list[str]:
    """The project's files that a C++ file includes directly."""
    folders = (os.path.dirname(name), "include", "src", "python/src", "tests", f"{BUILD}/generated")
    headers = re.findall(r'^#include ["<](.+?)[">]', Path(name).read_text(), re.MULTILINE)
    paths = (os.path.join(folder, header) for header in headers for folder in folders)
    return [os.path.relpath(path) for path in paths if os.path.isfile(path)]


def _with_includes(name: str) -> list[str]:
    found = [name]
    for path in found:
        found.extend(header for header in _includes(path) if header not in found)
    return found


def _precompile_headers() -> str:
    header = BUILD / "common_headers.hpp"
    names = (ROOT / "cmake/common_headers.txt").read_text().split()
    header.write_text("".join(f"#include {name}\n" for name in names))
    run(*CLANG, *TIDY_FLAGS, "-fpch-instantiate-templates", header, "-o", f"{header}.pch")
    return f"{header}.pch"


def _cpp_checks(files: list[str]) -> Iterator[Check]:
    if sources := [name for name in files if name.endswith((".c", ".cpp", ".h", ".hpp"))]:
        build("pumice_generated")
        yield Check(["clang-format", "--dry-run", "-Werror", *sources], [*sources, ".clang-format"])
        headers = [header for name in sources for header in _with_includes(name)]
        yield Check(["python", "tools/layers.py", *sources], [*headers, "tools/layers.py"])
        # Compiler warnings are left to GCC.
        flags = [*TIDY_FLAGS, "-include-pch", _precompile_headers()]
        commands = GCC_HEADER_FLAGS.sub("", (BUILD / "compile_commands.json").read_text())
        database = BUILD / "tidy"
        database.mkdir(exist_ok=True)
        (database / "compile_commands.json").write_text(commands)
        for entry in json.loads(commands):
            if (name := os.path.relpath(entry["file"])) in sources:
                extra = [f"--extra-arg={it}" for it in (["-w"] if name.endswith(".c") else flags)]
                tidy = ["clang-tidy", "--quiet", f"-p={database}", *extra]
                yield Check([*tidy, name], [*_with_includes(name), ".clang-tidy"], entry["command"])


def _python_checks(files: list[str], tree: list[str]) -> Iterator[Check]:
    def python(names: list[str], *folders: str) -> list[str]:
        return [n for n in names if n.startswith(folders) and n.endswith((".py", ".pyi", "dev"))]

    if sources := python(files, ""):
        inputs = [*sources, "pyproject.toml"]
        yield Check(["ruff", "check", "--quiet", *sources], inputs)
        yield Check(["ruff", "format", "--quiet", "--diff", *sources], inputs)
    if python(files, "cmake/", "src/", "tools/"):
        scripts = python(tree, "cmake/", "src/", "tools/")
        command = ["mypy", f"--cache-dir={STATE}/mypy/scripts", *scripts]
        yield Check(command, [*scripts, "pyproject.toml"])
    # Benchmarks and examples are scripts, so names can repeat from one folder to the next.
    for folder in ("python/", "bench/", "examples/"):
        if python(files, "python/", folder):
            build("pumice_stubs")
            stubs = os.path.relpath(BUILD / "python/pumice/_core/__init__.pyi")
            targets = ["-p", "pumice"] if folder == "python/" else python(tree, folder)
            command = ["mypy", f"--cache-dir={STATE}/mypy/{folder}", *targets]
            yield Check(command, [*python(tree, "python/", folder), stubs, "pyproject.toml"])


def _rust_checks(files: list[str], tree: list[str]) -> Iterator[Check]:
    if any(name.startswith("rust/") for name in files):
        crate = [name for name in tree if name.startswith("rust/")]
        manifest = "--manifest-path=rust/Cargo.toml"
        yield Check(["cargo", "fmt", manifest, "--check"], crate)
        target = f"--target-dir={STATE}/cargo"
        yield Check(
            ["cargo", "clippy", "-q", "--release", manifest, target, "--", "-Dwarnings"], crate
        )


def _passes(check: Check) -> bool:
    stamp = check.stamp()
    if stamp.exists():
        return True
    result = subprocess.run(
        check.command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode:
        print(f"== {check.command[0]}\n{result.stdout}", flush=True)
    else:
        stamp.touch()
    return result.returncode == 0


def _listed(*paths: str) -> list[str]:
    """The files at or under the paths that git tracks or would."""
    names = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *paths)
    return sorted(name for name in set(names.split("\0")) if (ROOT / name).is_file())


def lint(*paths: str) -> int:
    """Checks the files and folders, or else the whole tree, and returns the exit status."""
    for path in paths:
        if not os.path.exists(path):
            raise SystemExit(f"dev: no such file: {path}")
    tree, files = _listed(), _listed(*map(os.path.abspath, paths))
    os.chdir(ROOT)
    # On PYTHONPATH, mypy would take the package for an installed one, and not report its faults.
    del os.environ["PYTHONPATH"]
    os.environ["MYPYPATH"] = str(BUILD / "python")
    PASSED.mkdir(parents=True, exist_ok=True)
    checks = [*_rust_checks(files, tree), *_python_checks(files, tree), *_cpp_checks(files)]
    with ThreadPoolExecutor(CORES) as pool:
        failures = list(pool.map(_passes, checks)).count(False)
    print(f"lint: {failures} of {len(checks)} checks failed" if failures else "lint: clean")
    return 1 if failures else 0
