"""Lays out the files of the two wheels: pumice, and pumice-cpu, which holds a Vulkan driver."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

import tomllib
from scikit_build_core.build import prepare_metadata_for_build_wheel

from ..environment import BUILD, ROOT, output
from ..targets import Target
from . import licenses, manylinux, windows
from .libraries import find_library, glfw, vulkan_loader
from .licenses import Project, conda_project

CPU_METADATA = """\
Metadata-Version: 2.4
Name: pumice-cpu
Version: {version}
Summary: lavapipe, of Mesa {mesa}: the Vulkan driver with which pumice runs on the CPU
License: Those of the libraries that pumice_cpu/licenses/README.txt lists
Classifier: Operating System :: POSIX :: Linux
"""


def _write_tag(info: Path, python: str, target: Target) -> None:
    tag = f"{python}-{target.wheel_platforms[0]}"
    header = f"Wheel-Version: 1.0\nGenerator: pumice\nRoot-Is-Purelib: false\nTag: {tag}\n"
    (info / "WHEEL").write_text(header)


def _projects(sources: dict[Path, Path], target: Target) -> dict[Path, Project]:
    return {copy: conda_project(source, target) for copy, source in sources.items()}


def _add_linux_libraries(package: Path, target: Target) -> dict[Path, Project]:
    folder = package / "lib"
    opened = {
        folder / "libglfw.so.3": glfw(target),
        folder / "pumice-vulkan/libvulkan.so.1": vulkan_loader(target),
    }
    for copy, (source, _) in opened.items():
        manylinux.copy_library(source, copy, target)
    linked = _projects(manylinux.bundle(package, folder, target), target)
    return linked | {copy: project for copy, (_, project) in opened.items()}


def _add_windows_libraries(package: Path, target: Target) -> dict[Path, Project]:
    # Every driver for Windows installs a Vulkan loader.
    folder = package / "bin"
    source, project = glfw(target)
    shutil.copy(source, folder)
    (dll,) = folder.glob("*pumice.dll")
    windows.write_import_library(dll, package / "lib/pumice.lib", target)
    linked = _projects(windows.bundle(package, folder, target), target)
    return linked | {folder / source.name: project}


def stage_pumice(stage: Path, target: Target) -> None:
    """Lays out the package, the command, the C headers and the libraries that they need."""
    output("cmake", "--install", target.build, "--component=wheel", "--strip", f"--prefix={stage}")
    package = stage / "pumice"
    # Making stubs takes importing the module, which only the native build can do here.
    shutil.copytree(BUILD / "python/pumice/_core", package / "_core", dirs_exist_ok=True)
    add_libraries = _add_windows_libraries if target.is_windows else _add_linux_libraries
    licenses.add_libraries(package, add_libraries(package, target))
    licenses.add_compiled_in(package, target)
    with contextlib.redirect_stdout(None):  # It prints a banner.
        info = stage / prepare_metadata_for_build_wheel(str(stage))
    _write_tag(info, "cp312-abi3", target)


def stage_cpu(stage: Path, target: Target) -> None:
    """Lays out lavapipe and its libraries, under the version that the extra `cpu` asks for."""
    package = stage / "pumice_cpu"
    source = find_library("libvulkan_lvp.so", target)
    driver = package / source.name
    manylinux.copy_library(source, driver, target)
    sources = manylinux.bundle(package, package / "lib", target)
    libraries = _projects({driver: source, **sources}, target)
    licenses.add_libraries(package, libraries)
    (package / "__init__.py").write_text(
        '"""The CPU\'s Vulkan driver, which pumice finds here."""\n'
    )

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (requirement,) = project["optional-dependencies"]["cpu"]
    version = requirement.partition("==")[2]
    info = stage / f"pumice_cpu-{version}.dist-info"
    info.mkdir()
    mesa = libraries[driver].version
    (info / "METADATA").write_text(CPU_METADATA.format(version=version, mesa=mesa))
    _write_tag(info, "py3-none", target)
