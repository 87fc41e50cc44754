"""Puts in a wheel the licences of the other projects whose code it holds."""

from __future__ import annotations

import functools
import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..environment import PREFIX, ROOT, output
from ..targets import Target

# The packages whose code is compiled into pumice's own binaries, at least for some target.
COMPILED_IN = (
    *("cli11", "dlpack", "glslang", "libavif", "libvulkan-headers", "nanobind", "nlohmann_json"),
    *("numpy", "rust", "spirv-headers", "spirv-tools", "vulkan-memory-allocator", "xxhash"),
)
COMPILED_IN_ON_WINDOWS = ("mingw-w64-ucrt-x86_64-crt-git", "mingw-w64-ucrt-x86_64-headers-git")
# The packages that Slang's library has built in, and comes without the licences of.
COMPILED_INTO_SLANG = ("cmark-gfm", "fast_float", "lz4-c", "miniz", "unordered_dense")

#: The texts of common licences, which Rust's documentation has, for packages that lack their own.
STANDARD_TEXTS = PREFIX / "share/doc/rust/licenses"
#: The one copyleft licence that a wheel may hold: it leaves programs that use the library free.
GCC_RUNTIME = "GPL-3.0-only WITH GCC-exception-3.1"
GCC_SOURCE = """\
These are run-time libraries of GCC {version}, under version 3 of the GNU General Public License
with the GCC Runtime Library Exception, which lets programs under any terms use them.

Their source is at https://ftp.gnu.org/gnu/gcc/gcc-{version}/, and the patches and scripts that they
were built with are at https://github.com/conda-forge/ctng-compilers-feedstock. pumice's
tools/wheel has stripped the binaries, and renamed their files and, on Linux, their symbols.
"""
LISTING = """\
The libraries that this package holds, with the folder of each one's licence, its version and its
terms. They may have been stripped, and their files and symbols renamed. Any other folder here is
for code that is compiled into the package's own binaries, or into Slang's.

"""


@dataclass(frozen=True)
class Project:
    """Where a library comes from, and the files, or folders of files, that give its terms."""

    name: str
    version: str
    terms: str
    texts: tuple[Path, ...]


@functools.cache
def _records(prefix: Path) -> dict[str, dict[str, Any]]:
    """The record of the conda package that each file of an environment belongs to."""
    records = [json.loads(path.read_text()) for path in (prefix / "conda-meta").glob("*.json")]
    return {name: record for record in records for name in record["files"]}


def conda_project(library: Path, target: Target) -> Project:
    """The project of a library in one of the target's conda environments."""
    prefix = target.environment if library.is_relative_to(target.environment) else target.toolchain
    record = _records(prefix)[os.path.relpath(library.resolve(), prefix)]
    name, version, terms = record["name"], record["version"], record["license"]
    if terms == GCC_RUNTIME:
        names = ("GPL-3.0-or-later.txt", "GCC-exception-3.1.txt")
        return Project("gcc", version, terms, tuple(STANDARD_TEXTS / name for name in names))
    if re.search("GPL|MPL|EPL|CDDL", terms):
        sys.exit(f"dev: the wheel would hold {library.name}, which is under the copyleft {terms}")
    # Mesa's own file only names its licence.
    more = [STANDARD_TEXTS / "MIT.txt"] if name == "mesa-lavapipe" else []
    return Project(name, version, terms, (target.license(name), *more))


def _copy_texts(texts: tuple[Path, ...], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for text in texts:
        if text.is_dir():
            shutil.copytree(text, folder, dirs_exist_ok=True)
        else:
            shutil.copy(text, folder)


def add_libraries(package: Path, libraries: Mapping[Path, Project]) -> None:
    """Adds the licences of a package's libraries, and a list that says which is for which."""
    lines = []
    for library, project in sorted(libraries.items()):
        folder = package / "licenses" / project.name
        _copy_texts(project.texts, folder)
        if project.terms == GCC_RUNTIME:
            (folder / "SOURCE.txt").write_text(GCC_SOURCE.format(version=project.version))
        name = library.relative_to(package)
        lines.append(f"{name}: {project.name}/, {project.version}, {project.terms}\n")
    (package / "licenses/README.txt").write_text(LISTING + "".join(lines))


def add_compiled_in(package: Path, target: Target) -> None:
    """Adds the licences of the code that is part of pumice's and Slang's own binaries."""
    more = COMPILED_IN_ON_WINDOWS if target.is_windows else ()
    for name in (*COMPILED_IN, *more, *COMPILED_INTO_SLANG):
        _copy_texts((target.license(name),), package / "licenses" / name)
    _add_crates(package / "licenses/crates", target)


def _add_crates(folder: Path, target: Target) -> None:
    """Copies the licence files of the Rust crates, and lists the terms of each."""
    options = ["--quiet", "--format-version=1", f"--filter-platform={target.rust_triple}"]
    listing = []
    for crate in json.loads(output("cargo", "metadata", *options, cwd=ROOT / "rust"))["packages"]:
        if not crate["source"]:
            continue
        name = f"{crate['name']}-{crate['version']}"
        listing.append(f"{name}: {crate['license']}\n")
        texts = tuple(
            path
            for path in Path(crate["manifest_path"]).parent.iterdir()
            if path.is_file() and re.search("licen[cs]e|copying|notice", path.name.lower())
        )
        if not texts and ("Apache-2.0" not in crate["license"] or " AND " in crate["license"]):
            sys.exit(f"dev: the crate {name} has no licence file to put in the wheel.")
        _copy_texts(texts or (STANDARD_TEXTS / "Apache-2.0.txt",), folder / name)
    (folder / "README.txt").write_text("".join(listing))
