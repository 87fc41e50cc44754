"""Makes Linux binaries run on any system with glibc 2.28, whatever else the process has loaded.

The binaries keep the system's C library and unwinder, of which a process must have one. They get
private copies of all else, libstdc++ included:

- A copy has a new file name, so that it neither stands in for another build of its library, nor is
  replaced by one.
- Its symbols get new names too, in every binary that uses them. The dynamic linker would otherwise
  bind them to a library that the program loaded globally, and it merges GCC's "unique" symbols even
  between libraries that were loaded locally. Parts of two builds do not work together.
- A function that a binary takes from a newer C library or libgcc, as Slang's do, comes from a small
  library of forwarders, which is linked against glibc 2.28.
"""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from ..environment import run
from ..targets import Target
from .elf import Elf, Version, is_elf
from .libraries import find_library

SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt|util))\.so\.\d")
#: The newest symbol versions of those libraries that manylinux_2_28 allows.
NEWEST_VERSIONS = {"GLIBC": (2, 28), "GCC": (7, 0, 0)}
#: The copies that keep their names, so that a process has only one of each. A window's connection
#: is made by the system's X libraries, and its layout differs between versions of libxcb.
SHARED_LIBRARIES = ("libxcb.so.1",)
#: What is linked but never called. LLVM uses libxml2 only to merge Windows manifests, and it would
#: bring ICU's 30 MB, and libiconv, which is under the LGPL.
UNUSED_LIBRARY = re.compile(r"libxml2\.so\.\d+")


def copy_library(source: Path, copy: Path, target: Target) -> None:
    """Copies a library without its debugging information, and without this checkout's path."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    run(target.tool("strip"), "--strip-unneeded", "-o", copy, source)
    # conda writes its prefix into libraries, which would look for their settings there.
    prefix = os.fsencode(target.environment)
    copy.write_bytes(copy.read_bytes().replace(prefix + b"/", b"/" * len(prefix) + b"/"))


def _is_too_new(version: Version) -> bool:
    if not SYSTEM_LIBRARY.fullmatch(version.library):
        return False
    family, _, number = version.name.partition("_")
    if not re.fullmatch(r"[\d.]+", number):  # Such as GLIBC_ABI_DT_RELR, which no symbol has.
        sys.exit(f"dev: a library of the wheel needs {version.name}, which glibc 2.28 lacks")
    return tuple(map(int, number.split("."))) > NEWEST_VERSIONS[family]


def _defined(elf: Elf) -> set[str]:
    return {symbol.name for symbol in elf.symbols() if symbol.is_defined}


class _Bundle:
    """The binaries of one Python package, and the folder of the libraries that they share."""

    def __init__(self, package: Path, libraries: Path, target: Target) -> None:
        self.libraries, self.target = libraries, target
        self.suffix = package.name
        self.binaries = [
            path for path in sorted(package.rglob("*")) if path.is_file() and is_elf(path)
        ]
        self.forwarders = libraries / f"libglibc-{self.suffix}.so"
        self.sources: dict[Path, Path] = {}  # Where each copy came from.
        self.private_names: dict[str, str] = {}  # Of libraries.
        self.private_symbols: set[str] = set()
        self.forwarded_symbols: set[str] = set()

    def copy_dependencies(self) -> None:
        """Copies all that the binaries link to, and collects the symbols that must be private."""
        present = {binary.name for binary in self.binaries}
        for binary in self.binaries:  # The list grows.
            elf = Elf(binary)
            if binary.name in self.private_names.values():
                self.private_symbols |= _defined(elf)
            # A C++ symbol that is imported, or that is an instance of a template, is also private.
            self.private_symbols |= {
                symbol.name
                for symbol in elf.symbols()
                if symbol.name.startswith("_Z") and not (symbol.is_defined and symbol.is_strong)
            }
            for name in elf.needed():
                if name in present or SYSTEM_LIBRARY.fullmatch(name):
                    continue
                if UNUSED_LIBRARY.fullmatch(name):
                    continue
                present.add(name)
                if name not in SHARED_LIBRARIES:
                    self.private_names[name] = name.replace(".so", f"-{self.suffix}.so")
                copy = self.libraries / self.private_names.get(name, name)
                self.sources[copy] = find_library(name, self.target)
                copy_library(self.sources[copy], copy, self.target)
                self.binaries.append(copy)

    def relink(self, binary: Path) -> None:
        """Makes a binary use the copies and the forwarders."""
        elf = Elf(binary)
        is_private = binary.name in self.private_names.values()
        options = ["--set-soname", binary.name] if is_private else []
        for name in elf.needed():
            if name in self.private_names:
                options += ["--replace-needed", name, self.private_names[name]]
            elif UNUSED_LIBRARY.fullmatch(name):
                elf.weaken(_defined(Elf(find_library(name, self.target))) - _defined(elf))
                options += ["--remove-needed", name]

        # A version such as GLIBCXX_3.4.30 would pass for a demand on the system's libstdc++.
        elf.lower_required_versions(self.private_names)
        if is_private:
            elf.lower_defined_versions()

        too_new = set(filter(_is_too_new, elf.versions()))
        renamed = set()
        for symbol in elf.symbols():
            if symbol.version in too_new:
                if not symbol.is_function:
                    sys.exit(f"dev: {binary.name} needs {symbol.name}, which glibc 2.28 lacks")
                self.forwarded_symbols.add(symbol.name)
                renamed.add(symbol.name)
            elif symbol.name in self.private_symbols and not (
                symbol.version and SYSTEM_LIBRARY.fullmatch(symbol.version.library)
            ):
                renamed.add(symbol.name)
        if too_new:
            elf.drop_versions(too_new)
            options += ["--add-needed", self.forwarders.name]
        elf.save()

        route = os.path.relpath(self.libraries, binary.parent)
        search_path = "$ORIGIN" if route == "." else f"$ORIGIN:$ORIGIN/{route}"
        run("patchelf", *options, "--set-rpath", search_path, binary)
        self._rename_symbols(binary, renamed)

    def _rename_symbols(self, binary: Path, names: Collection[str]) -> None:
        if not names:
            return
        # Demanglers take a suffix after a dot for the mark of a clone, so backtraces stay readable.
        with tempfile.NamedTemporaryFile("w") as table:
            table.writelines(f"{name} {name}.{self.suffix}\n" for name in names)
            table.flush()
            run("patchelf", "--rename-dynamic-symbols", table.name, binary)

    def link_forwarders(self) -> None:
        """Links the forwarders. That fails if neither glibc 2.28 nor libgcc.a has a function."""
        if not self.forwarded_symbols:
            return
        with tempfile.NamedTemporaryFile("w", suffix=".s") as source:
            source.writelines(self._forwarder_code(sorted(self.forwarded_symbols)))
            source.flush()
            options = f"-Wl,-soname,{self.forwarders.name},-z,defs,-z,noexecstack,--as-needed"
            inputs = [source.name, "-static-libgcc", "-ldl", "-lm", "-lpthread", "-lrt"]
            run(self.target.tool("cc"), "-shared", "-s", options, *inputs, "-o", self.forwarders)
        run("patchelf", "--remove-rpath", self.forwarders)

    def _forwarder_code(self, names: Iterable[str]) -> Iterable[str]:
        # A jump passes on any arguments, and the caller's address, which dlopen searches by.
        jump = {"x86_64": "jmp {}@PLT", "aarch64": "b {}"}[self.target.processor]
        for name in names:
            label = f"{name}.{self.suffix}"
            # C23's strtol and scanf differ from the older ones only in reading "0b" as a prefix.
            code = jump.format(name.removeprefix("__isoc23_"))
            yield f".globl {label}\n.type {label}, %function\n{label}: {code}\n"


def bundle(package: Path, libraries: Path, target: Target) -> dict[Path, Path]:
    """Makes the binaries under `package` self-contained, with copies that go in `libraries`.

    The binaries that were there keep their names and their C interfaces. Returns the source of each
    copy.
    """
    result = _Bundle(package, libraries, target)
    result.copy_dependencies()
    for binary in result.binaries:
        result.relink(binary)
    result.link_forwarders()
    return result.sources
