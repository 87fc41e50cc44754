"""Installs, in .dev/cross, the compilers of a cross target and the libraries that pumice needs."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from ..environment import CORES, LICENSES, PREFIX, PYTHON, install, locked, run, stamp_of
from ..targets import Target
from .sources import SOURCES

# conda-forge has this Rust's standard library for few targets, so cargo builds it from source.
RUST = ("rust=1.96", "rust-src=1.96")
LIBRARIES = ("python=3.12", "lcms2", "libdeflate", "libtiff", "lz4-c", "zstd")
# The module is compiled with the target's own NumPy headers. The others serve the tests.
PYTHON_PACKAGES = (
    *("numpy", "pytest", "hypothesis", "pillow", "ml_dtypes", "tifffile", "scipy", "scikit-learn"),
    *("dask[array,distributed]", "zarr", "psutil", "pip"),
    *("colorama", "tzdata"),  # pip, running here, would leave out what only Windows needs.
)
# What the native toolchain has of header-only packages, which serve every target.
HEADER_ONLY = (
    *(f"include/{name}" for name in ("CLI", "GLFW", "avif", "dlpack", "nlohmann", "spirv")),
    *(f"include/{name}" for name in ("vk_video", "vma", "vulkan")),
    *(f"share/cmake/{name}" for name in ("CLI11", "SPIRV-Headers", "VulkanHeaders")),
    "share/cmake/nlohmann_json",
    "share/vulkan/registry",
)
PROJECT = Path(__file__).with_name("CMakeLists.txt")


def compiler_settings(target: Target) -> dict[str, object]:
    """The CMake variables that choose the target's compilers."""
    return {
        "CMAKE_SYSTEM_NAME": target.system,
        "CMAKE_SYSTEM_PROCESSOR": target.processor,
        "CMAKE_C_COMPILER": target.tool("cc"),
        "CMAKE_CXX_COMPILER": target.tool("c++"),
        "CMAKE_CXX_COMPILER_LAUNCHER": PREFIX / "bin/ccache",
    }


def install_toolchain(target: Target, with_rust: bool = True) -> None:
    with locked(target.folder / "toolchain.lock"):
        install(target.toolchain, [*target.compiler_packages, *(RUST if with_rust else ())])


def _install_python_packages(target: Target) -> None:
    stamp = stamp_of(target.environment, PYTHON_PACKAGES)
    if not stamp.exists():
        print(f"Installing NumPy and the tests' packages for {target.name}", file=sys.stderr)
        options = [*target.pip_options, "--upgrade", f"--target={target.site_packages}"]
        run(PYTHON, "-m", "pip", "install", "-qq", "--no-compile", *options, *PYTHON_PACKAGES)
        stamp.touch()


def _build_from_source(target: Target) -> None:
    prefix = target.from_source
    stamp = stamp_of(prefix, [PROJECT.read_text(), *(source.sha256 for source in SOURCES)])
    if stamp.exists():
        return
    print(f"Building glslang, SPIRV-Tools, xxHash and GoogleTest in {prefix}", file=sys.stderr)
    work = target.folder / "work"
    for folder in (prefix, work):
        shutil.rmtree(folder, ignore_errors=True)
    sources, tree = work / "sources", work / "build"
    sources.mkdir(parents=True)
    for source in SOURCES:
        source.unpack(sources / source.name)
        licenses = prefix / LICENSES.relative_to(PREFIX) / source.name
        licenses.mkdir(parents=True)
        for path in filter(Path.is_file, (sources / source.name).glob("LICENSE*")):
            shutil.copy(path, licenses)
    settings = compiler_settings(target) | {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_MESSAGE": "NEVER",
        "CMAKE_INSTALL_PREFIX": prefix,
        "Python3_EXECUTABLE": PYTHON,
        "SOURCES": sources,
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", PROJECT.parent, "-B", tree, "-GNinja", "--log-level=WARNING", *options)
    # SPIRV-Tools would describe itself by the commit of pumice's checkout.
    run(
        "env",
        "FORCED_BUILD_VERSION_DESCRIPTION=static",
        "ninja",
        "-C",
        tree,
        f"-j{CORES}",
        "install",
    )
    shutil.rmtree(work)
    stamp.touch()


def prepare_target(target: Target) -> None:
    """Installs or builds whatever is missing."""
    install_toolchain(target)
    with locked(target.folder / "libraries.lock"):
        install(target.environment, LIBRARIES, target.conda_platform)
        _install_python_packages(target)
        _build_from_source(target)
        for name in HEADER_ONLY:
            if not (link := target.from_source / name).is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(PREFIX / name)
