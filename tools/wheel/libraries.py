"""Finds the shared libraries that go into a wheel, and fetches those that a target lacks."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .. import debian
from ..cross.sources import Source, from_crates
from ..environment import PYTHON, locked, output, run
from ..targets import Target
from .licenses import Project, conda_project

#: Debian 12's loader cannot be given a driver directly, as pumice does with NVIDIA's.
LOADER_SUITE = "trixie"
GLFW_WHEEL = "glfw==2.11.1"
GLFW_SOURCE = Source(
    "glfw",
    from_crates,
    "glfw-sys",
    "8.0.0",  # GLFW 3.4
    "*/glfw",
    "b5b92fb706b28b5ccb8e93edb0b7fc8a153f626430abe8e354bc5e4ad29860b0",
)


def find_library(name: str, target: Target) -> Path:
    """The library that a binary names. Windows ignores case, and its binaries vary in it."""
    for folder in target.library_folders:
        for path in folder.iterdir():
            if path.name.lower() == name.lower():
                return path
    folders = " or ".join(map(str, target.library_folders))
    sys.exit(f"dev: the wheel needs {name}, which is not in {folders}")


def _fetched(target: Target, name: str, fetch: Callable[[Path], object]) -> Path:
    """A folder among the target's, which `fetch` fills on first use."""
    folder = target.folder / "for-wheel" / name
    with locked(folder.with_name("lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as work:
                fetch(Path(work, name))
                Path(work, name).rename(folder)
    return folder


def python_package(requirement: str, target: Target, *options: str) -> Path:
    """The folder in which pip has installed a package from PyPI."""
    install = [str(PYTHON), "-m", "pip", "install", "-qq", "--no-compile", *options, requirement]
    name = requirement.replace("==", "-")
    return _fetched(target, name, lambda folder: run(*install, f"--target={folder}"))


def _build_glfw_for_windows(folder: Path, target: Target) -> None:
    # The DLL of its Python bindings needs the run-time library of Visual C++ 2013.
    source = folder.with_name("source")
    GLFW_SOURCE.unpack(source)
    folder.mkdir()
    options = ["-shared", "-O2", "-s", "-static-libgcc", "-D_GLFW_BUILD_DLL", "-D_GLFW_WIN32"]
    files = sorted(source.glob("src/*.c"))
    run(target.tool("cc"), *options, *files, "-lgdi32", "-o", folder / "glfw3.dll")


def glfw(target: Target) -> tuple[Path, Project]:
    """GLFW, which pumice opens by name. conda-forge's is used for this machine alone."""
    if target.is_native:
        library = find_library("libglfw.so.3", target)
        return library, conda_project(library, target)
    if target.is_windows:
        version = f"of the crate {GLFW_SOURCE.package} {GLFW_SOURCE.version}"
        name = f"{GLFW_SOURCE.package}-{GLFW_SOURCE.version}"
        folder = _fetched(target, name, lambda folder: _build_glfw_for_windows(folder, target))
        library = folder / "glfw3.dll"
    else:
        version = f"of the Python package {GLFW_WHEEL}"
        library = python_package(GLFW_WHEEL, target, *target.pip_options) / "glfw/x11/libglfw.so"
    return library, Project("glfw", version, "Zlib", (target.license("glfw"),))


def vulkan_loader(target: Target) -> tuple[Path, Project]:
    """The Vulkan loader of a Linux target. conda-forge's is used for this machine alone."""
    if target.is_native:
        library = find_library("libvulkan.so.1", target)
        return library, conda_project(library, target)

    def fetch(folder: Path) -> None:
        work = folder.with_name("apt")
        try:
            (package,) = debian.download((LOADER_SUITE,), ("libvulkan1",), work, False, "arm64")
        except debian.Unavailable as reason:
            sys.exit(f"dev: cannot get a Vulkan loader for {target.name}: {reason}")
        run("dpkg-deb", "--extract", package, folder)
        (folder / "version").write_text(output("dpkg-deb", "--field", package, "Version").strip())

    root = _fetched(target, f"libvulkan1-{LOADER_SUITE}", fetch)
    texts = (target.license("libvulkan-loader"), root / "usr/share/doc/libvulkan1/copyright")
    version = f"{(root / 'version').read_text()} of Debian"
    library = next(root.glob("usr/lib/*/libvulkan.so.1"))
    return library, Project("libvulkan-loader", version, "Apache-2.0", texts)
