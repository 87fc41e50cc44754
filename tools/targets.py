"""The systems that ./dev builds for: this machine, and those of the option --target."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .environment import BUILD, CROSS, LICENSES, PREFIX, SLANG, TRIPLE


@dataclass(frozen=True)
class Target:
    """An operating system and a processor, and where the tools and libraries for them are kept."""

    name: str
    system: str  # As CMake names it.
    processor: str
    triple: str  # What the names of GCC's programs start with.
    rust_triple: str
    conda_platform: str
    #: The platform tags that PyPI's wheels for it may have. The first is that of pumice's own.
    wheel_platforms: tuple[str, ...]
    #: The conda-forge packages of the cross-compiler. The native target has none.
    compiler_packages: tuple[str, ...] = ()

    @property
    def is_native(self) -> bool:
        return not self.compiler_packages

    @property
    def is_windows(self) -> bool:
        return self.system == "Windows"

    @property
    def build(self) -> Path:
        """The CMake build tree."""
        return BUILD if self.is_native else BUILD.with_name(f"build-{self.name}")

    @property
    def folder(self) -> Path:
        """What is installed for a cross target, and can be shared between checkouts."""
        return CROSS / self.name

    @property
    def toolchain(self) -> Path:
        """The conda environment of the compilers, which run on this machine."""
        return PREFIX if self.is_native else self.folder / "toolchain"

    @property
    def environment(self) -> Path:
        """The conda environment of the target's own binaries: Python and the C libraries."""
        return PREFIX if self.is_native else self.folder / "libraries"

    @property
    def libraries(self) -> Path:
        """The prefix of the C libraries in that environment."""
        return self.environment / "Library" if self.is_windows else self.environment

    @property
    def from_source(self) -> Path:
        """The prefix of the static libraries that are built here, and of the header-only ones."""
        return PREFIX if self.is_native else self.folder / "from-source"

    @property
    def site_packages(self) -> Path:
        """The packages of the target's Python: NumPy, and what the tests use."""
        library = "Lib" if self.is_windows else "lib/python3.12"
        return self.environment / library / "site-packages"

    @property
    def slang(self) -> Path:
        """Where Slang is unpacked."""
        return SLANG if self.is_native else self.folder / "slang"

    @property
    def library_folders(self) -> list[Path]:
        """Where the shared libraries that pumice links are, with GCC's own first."""
        if self.is_windows:
            return [self.toolchain / self.triple / "lib", self.libraries / "bin"]
        return [self.libraries / "lib"]

    def tool(self, name: str) -> Path:
        """The path of a program of GCC or binutils."""
        return self.toolchain / "bin" / f"{self.triple}-{name}"

    def program(self, name: str) -> str:
        """The file name of a program."""
        return f"{name}.exe" if self.is_windows else name

    def license(self, package: str) -> Path:
        """The folder of the licence of a library or a compiler, by its name on conda-forge."""
        for prefix in (self.from_source, self.environment, self.toolchain, PREFIX):
            if (folder := prefix / LICENSES.relative_to(PREFIX) / package).is_dir():
                return folder
        raise SystemExit(f"dev: the licence of {package} for {self.name} was not kept")

    @property
    def pip_options(self) -> list[str]:
        """The options that make pip, on this machine, choose wheels for the target."""
        platforms = [f"--platform={tag}" for tag in self.wheel_platforms]
        return [*platforms, "--python-version=3.12", "--only-binary=:all:"]


def _manylinux(processor: str) -> tuple[str, ...]:
    # pip does not infer the older tags from a newer one. Slang's wheel claims glibc 2.34.
    return tuple(f"manylinux{glibc}_{processor}" for glibc in ("_2_28", "_2_34", "_2_17", "2014"))


NATIVE = Target(
    "native",
    system="Linux",
    processor=platform.machine(),
    triple=TRIPLE,
    rust_triple=f"{platform.machine()}-unknown-linux-gnu",
    conda_platform="linux-64",
    wheel_platforms=_manylinux(platform.machine()),
)
WINDOWS = Target(
    "windows",
    system="Windows",
    processor="AMD64",
    triple="x86_64-w64-mingw32",
    rust_triple="x86_64-pc-windows-gnu",
    conda_platform="win-64",
    wheel_platforms=("win_amd64",),
    compiler_packages=("gxx_win-64=14",),
)
AARCH64 = Target(
    "aarch64",
    system="Linux",
    processor="aarch64",
    triple="aarch64-conda-linux-gnu",
    rust_triple="aarch64-unknown-linux-gnu",
    conda_platform="linux-aarch64",
    wheel_platforms=_manylinux("aarch64"),
    compiler_packages=("gxx_linux-aarch64=14", "sysroot_linux-aarch64=2.28"),
)
TARGETS = {target.name: target for target in (NATIVE, WINDOWS, AARCH64)}


def split_option(name: str, arguments: Sequence[str]) -> tuple[str | None, Sequence[str]]:
    """Splits off a leading `NAME VALUE` or `NAME=VALUE`, and returns the value and the rest."""
    option, equals, value = (arguments[0] if arguments else "").partition("=")
    if option != name:
        return None, arguments
    return (value, arguments[1:]) if equals else ("".join(arguments[1:2]), arguments[2:])


def take_target(arguments: Sequence[str]) -> tuple[Target, Sequence[str]]:
    """Splits off a leading `--target NAME`."""
    name, rest = split_option("--target", arguments)
    if name is None:
        return NATIVE, rest
    if name not in TARGETS:
        raise SystemExit(f"dev: no target is named '{name}'. There are: {', '.join(TARGETS)}")
    return TARGETS[name], rest
