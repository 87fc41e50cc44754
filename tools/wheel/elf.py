"""Reads the dynamic symbols of an ELF file, and makes the edits to them that patchelf cannot.

Only 64-bit little-endian files are handled. Every edit keeps the size of what it changes.
"""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

SHT_DYNAMIC, SHT_DYNSYM = 6, 11
SHT_VERDEF, SHT_VERNEED, SHT_VERSYM = 0x6FFFFFFD, 0x6FFFFFFE, 0x6FFFFFFF
DT_NEEDED, DT_VERNEEDNUM = 1, 0x6FFFFFFF
STB_GLOBAL, STB_WEAK, STT_FUNC = 1, 2, 2
VER_FLG_BASE, VER_NDX_GLOBAL = 1, 1

SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
DYNAMIC = struct.Struct("<qQ")
VERDEF = struct.Struct("<HHHHIII")
VERNEED = struct.Struct("<HHIII")
VERNAUX = struct.Struct("<IHHII")


class Version(NamedTuple):
    """A symbol version that a binary requires of a library, such as GLIBC_2.34 of libc.so.6."""

    library: str
    name: str


class Symbol(NamedTuple):
    """An entry of the dynamic symbol table."""

    name: str
    is_defined: bool
    is_strong: bool  # Neither weak nor unique.
    is_function: bool
    version: Version | None  # What is required of the library that defines it.


class _Section(NamedTuple):
    header: int  # The offsets, in the file, of its header and its contents.
    start: int
    size: int
    link: int
    entries: int


class _Requirement(NamedTuple):
    version: Version
    library_string: int  # The names, as offsets in the string table.
    name_string: int
    flags: int
    number: int  # By which symbols refer to it.


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _hash(name: bytes) -> int:
    """The System V ABI's hash function, which version records use."""
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


class Elf:
    """A shared library or a program, in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._data = bytearray(path.read_bytes())
        (table,) = struct.unpack_from("<Q", self._data, 0x28)
        (count,) = struct.unpack_from("<H", self._data, 0x3C)
        sections = []
        for header in range(table, table + count * SECTION.size, SECTION.size):
            _, kind, _, _, start, size, link, info, _, _ = SECTION.unpack_from(self._data, header)
            sections.append((kind, _Section(header, start, size, link, info)))
        self._sections = dict(sections)
        self._strings = sections[self._sections[SHT_DYNSYM].link][1].start

    def save(self) -> None:
        self._path.write_bytes(self._data)

    def needed(self) -> list[str]:
        """The names of the libraries that it links to."""
        entries = self._table(SHT_DYNAMIC, DYNAMIC)
        return [self._string(value) for _, (tag, value) in entries if tag == DT_NEEDED]

    def versions(self) -> list[Version]:
        """The symbol versions that it requires."""
        return [requirement.version for requirement in self._requirements()]

    def symbols(self) -> list[Symbol]:
        versions = {requirement.number: requirement.version for requirement in self._requirements()}
        numbers = [number for _, (number,) in self._table(SHT_VERSYM, struct.Struct("<H"))]
        symbols = []
        for index, (_, (name, info, _, section, _, _)) in enumerate(self._symbol_table()):
            version = versions.get(numbers[index] & 0x7FFF) if numbers else None
            traits = section != 0, info >> 4 == STB_GLOBAL, info & 0xF == STT_FUNC
            symbols.append(Symbol(self._string(name), *traits, version))
        return [symbol for symbol in symbols if symbol.name]

    def weaken(self, names: Collection[str]) -> None:
        """Lets the binary load although nothing defines these symbols, which it then cannot use."""
        for offset, (name, info, *rest) in self._symbol_table():
            if self._string(name) in names:
                SYMBOL.pack_into(self._data, offset, name, STB_WEAK << 4 | info & 0xF, *rest)

    def drop_versions(self, versions: Collection[Version]) -> None:
        """Stops requiring these versions. The symbols that had them are left with none."""
        kept: dict[int, list[_Requirement]] = {}
        dropped = set()
        for requirement in self._requirements():
            if requirement.version in versions:
                dropped.add(requirement.number)
            else:
                kept.setdefault(requirement.library_string, []).append(requirement)
        if dropped:
            self._write_requirements(kept)
        for offset, (number,) in self._table(SHT_VERSYM, struct.Struct("<H")):
            if number & 0x7FFF in dropped:
                struct.pack_into("<H", self._data, offset, VER_NDX_GLOBAL)

    def lower_required_versions(self, libraries: Collection[str]) -> None:
        """Puts in lower case the names of the versions that it requires of these libraries."""
        groups: dict[int, list[_Requirement]] = {}
        for requirement in list(self._requirements()):
            groups.setdefault(requirement.library_string, []).append(requirement)
            if requirement.version.library in libraries:
                self._lower(requirement.name_string)
        if groups:
            self._write_requirements(groups)

    def lower_defined_versions(self) -> None:
        """Puts in lower case the names of the versions that it defines."""
        section = self._sections.get(SHT_VERDEF)
        offset = section.start if section else 0
        for _ in range(section.entries if section else 0):
            revision, flags, number, count, _, first, step = VERDEF.unpack_from(self._data, offset)
            if not flags & VER_FLG_BASE:  # That record holds the library's own name.
                (name,) = struct.unpack_from("<I", self._data, offset + first)
                self._lower(name)
                fields = revision, flags, number, count, _hash(self._bytes(name)), first, step
                VERDEF.pack_into(self._data, offset, *fields)
            offset += step

    def _bytes(self, string: int) -> bytes:
        start = self._strings + string
        return bytes(self._data[start : self._data.index(0, start)])

    def _string(self, string: int) -> str:
        return self._bytes(string).decode()

    def _lower(self, string: int) -> None:
        start, lowered = self._strings + string, self._bytes(string).lower()
        self._data[start : start + len(lowered)] = lowered

    def _table(self, kind: int, entry: struct.Struct) -> Iterator[tuple[int, tuple[int, ...]]]:
        """The offset and the fields of each entry of a section, if there is such a section."""
        if section := self._sections.get(kind):
            for offset in range(section.start, section.start + section.size, entry.size):
                yield offset, entry.unpack_from(self._data, offset)

    def _symbol_table(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        return self._table(SHT_DYNSYM, SYMBOL)

    def _requirements(self) -> Iterator[_Requirement]:
        section = self._sections.get(SHT_VERNEED)
        offset = section.start if section else 0
        for _ in range(section.entries if section else 0):
            _, count, library, first, step = VERNEED.unpack_from(self._data, offset)
            place = offset + first
            for _ in range(count):
                _, flags, number, name, onward = VERNAUX.unpack_from(self._data, place)
                version = Version(self._string(library), self._string(name))
                yield _Requirement(version, library, name, flags, number)
                place += onward
            offset += step

    def _write_requirements(self, groups: dict[int, list[_Requirement]]) -> None:
        """Writes the linked lists of required versions anew, with one list for each library."""
        section = self._sections[SHT_VERNEED]
        records = bytearray()
        for place, (library, group) in enumerate(groups.items(), 1):
            step = VERNEED.size + len(group) * VERNAUX.size if place < len(groups) else 0
            records += VERNEED.pack(1, len(group), library, VERNEED.size, step)
            for item in group:
                onward = 0 if item is group[-1] else VERNAUX.size
                code = _hash(self._bytes(item.name_string))
                records += VERNAUX.pack(code, item.flags, item.number, item.name_string, onward)
        self._data[section.start : section.start + section.size] = records.ljust(
            section.size, b"\0"
        )
        # Both the section's header and the dynamic section give the number of lists.
        self._sections[SHT_VERNEED] = section._replace(entries=len(groups))
        struct.pack_into("<I", self._data, section.header + 44, len(groups))
        for offset, (tag, _) in self._table(SHT_DYNAMIC, DYNAMIC):
            if tag == DT_VERNEEDNUM:
                DYNAMIC.pack_into(self._data, offset, tag, len(groups))
