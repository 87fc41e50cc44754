"""Puts beside Windows binaries the DLLs that they import, and makes the C API's import library."""

from __future__ import annotations

import platform
import re
import shutil
import tempfile
from pathlib import Path

from ..environment import PREFIX, PYTHON, output, run
from ..targets import Target
from .libraries import find_library, python_package

DELVEWHEEL = "delvewheel==1.13.2"
#: What Windows 10 has, or Python.
SYSTEM_LIBRARY = re.compile(
    r"(api-ms-win-.*|advapi32|bcrypt|bcryptprimitives|cfgmgr32|dbghelp|gdi32|kernel32|msvcrt|ntdll"
    r"|ole32|oleaut32|psapi|python3|setupapi|shell32|shlwapi|ucrtbase|user32|userenv|version|winmm"
    r"|ws2_32)\.dll"
)
#: The copies that keep their names. Python has its own, and Microsoft's other DLLs, which may be
#: passed on only unchanged, import them.
SHARED_LIBRARY = re.compile(r"vcruntime140(_1)?\.dll")


def _imports(binary: Path, target: Target) -> list[str]:
    listing = output(target.tool("objdump"), "--private-headers", binary)
    names = re.findall(r"^\s*DLL Name: (\S+)$", listing, re.MULTILINE)
    return sorted({name.lower() for name in names})


def bundle(package: Path, libraries: Path, target: Target) -> dict[Path, Path]:
    """Makes the binaries under `package` self-contained, with copies that go in `libraries`.

    A process has one DLL of each name, whichever was loaded first, so the copies get new names.
    Returns the source of each copy.
    """
    binaries = [path for path in package.rglob("*") if path.suffix in (".dll", ".exe", ".pyd")]
    own = {binary.name.lower() for binary in binaries}
    delvewheel = python_package(DELVEWHEEL, target)
    sources: dict[Path, Path] = {}
    for binary in binaries:  # The list grows.
        changes = []
        for name in _imports(binary, target):
            if name in own or SYSTEM_LIBRARY.fullmatch(name):
                continue
            copy = libraries / name
            if not SHARED_LIBRARY.fullmatch(name):
                copy = copy.with_stem(f"{copy.stem}-pumice")
                changes += ["-change", name, copy.name]
            if copy not in sources:
                sources[copy] = find_library(name, target)
                shutil.copy(sources[copy], copy)
                if sources[copy].is_relative_to(target.toolchain):  # GCC's come unstripped.
                    run(target.tool("strip"), copy)
                binaries.append(copy)
        if changes:
            run(PYTHON, "-m", "delvewheel", "replace-needed", *changes, binary, cwd=delvewheel)
    return sources


def write_import_library(dll: Path, library: Path, target: Target) -> None:
    """Writes the import library of a DLL's C functions, which MSVC and MinGW can both link."""
    listing = output(target.tool("objdump"), "--private-headers", dll)
    names = re.findall(r"^\s*\[ *\d+\].* (pumice_\w+)$", listing, re.MULTILINE)
    lld = PREFIX / f"lib/rustlib/{platform.machine()}-unknown-linux-gnu/bin/rust-lld"
    library.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile("w", suffix=".def") as exports:
        exports.write("\n".join([f"LIBRARY {dll.name}", "EXPORTS", *names, ""]))
        exports.flush()
        run(lld, "-flavor", "link", "-machine:x64", f"-def:{exports.name}", f"-out:{library}")
