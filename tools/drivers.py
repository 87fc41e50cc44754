"""The Vulkan drivers, other than the default one, that the tests run on."""

from __future__ import annotations

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .debian import Bundle
from .environment import BUILD, PREFIX
from .targets import split_option


@dataclass(frozen=True)
class Launcher:
    """The variables, and the words before its command, that put a program on one driver."""

    variables: Mapping[str, str] = field(default_factory=dict)
    prefix: Sequence[str] = ()


def lavapipe_manifest() -> Path:
    """The file that makes Vulkan's loader use the toolchain's lavapipe."""
    return next(PREFIX.glob("share/vulkan/icd.d/lvp_*.json"))


@dataclass(frozen=True)
class Driver:
    """A Vulkan driver with its settings, and the tests that CI runs on it."""

    name: str
    # Each entry holds the arguments of one `./dev test`. Entries run side by side.
    suite: Sequence[str]
    # Its first library is the driver. None stands for the toolchain's lavapipe.
    bundle: Bundle | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    # A library of the bundle that imitates a GPU's kernel driver, and executes nothing.
    shim: str | None = None

    def launcher(self) -> Launcher:
        """Fetches the driver on first use, or raises `Unavailable`."""
        variables = {**self.variables, "PUMICE_TEST_DRIVER": self.name, "PUMICE_DEVICE": ""}
        if self.bundle is None:
            return Launcher({**variables, "VK_DRIVER_FILES": str(lavapipe_manifest())})

        folder = self.bundle.folder()
        icd = {"library_path": str(folder / self.bundle.libraries[0]), "api_version": "1.3.0"}
        manifest = BUILD / f"{self.name}.icd.json"
        draft = manifest.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": icd}))
        draft.replace(manifest)
        variables["VK_DRIVER_FILES"] = str(manifest)
        if self.shim is None:
            return Launcher(variables)
        # The shim needs a newer C library than Debian 12 has, so the bundle's own dynamic linker
        # starts the program. That program's children get neither.
        linker = str(next(folder.glob("ld-linux*")))
        preload = str(folder / self.shim)
        return Launcher(variables, [linker, "--library-path", str(folder), "--preload", preload])


_AMD_SHIM = "libamdgpu_noop_drm_shim.so"
# The toolchain's programs link to these, which must be of the same version as the C library.
_GLIBC_PARTS = ("libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1")
_SWIFTSHADER = Bundle(
    "swiftshader",
    suites=("bookworm",),
    packages=("chromium-common",),
    libraries=("libvk_swiftshader.so",),
    dependencies=False,
)
_MESA_22 = Bundle(
    "mesa-22",
    suites=("bookworm",),
    packages=("mesa-vulkan-drivers",),
    libraries=("libvulkan_lvp.so",),
)
_RADV = Bundle(
    "radv",
    suites=("trixie", "trixie-backports"),
    packages=("mesa-vulkan-drivers", "mesa-drm-shim"),
    libraries=("libvulkan_radeon.so", _AMD_SHIM, *_GLIBC_PARTS),
)

# At this width, lavapipe's compiler crashes on a cooperative-matrix product.
_SIXTEEN_LANES = {"LP_NATIVE_VECTOR_WIDTH": "512", "PUMICE_DISABLE": "VK_KHR_cooperative_matrix"}

_IDENTITY = "tests/drivers/test_identity.py"
_SUBGROUPS = f"{_IDENTITY} tests/python/ops tests/python/vulkan/test_subgroups.py"
_LOOPS = "tests/python/vulkan/test_loops.py tests/python/vulkan/test_loop_budget.py"
_EVERYTHING = [
    f"{_IDENTITY} tests/python tests/shaders --ignore=tests/python/ops",
    "tests/python/ops",
    "tests/vulkan tests/runtime tests/ops tests/image tests/testfile",
]

DRIVERS = {
    driver.name: driver
    for driver in [
        Driver("swiftshader", _EVERYTHING, _SWIFTSHADER),
        Driver("lavapipe-2", [_SUBGROUPS], variables={"LP_NATIVE_VECTOR_WIDTH": "64"}),
        Driver("lavapipe-4", [_SUBGROUPS], variables={"LP_NATIVE_VECTOR_WIDTH": "128"}),
        Driver("lavapipe-16", [_SUBGROUPS], variables=_SIXTEEN_LANES),
        Driver("lavapipe-old", [f"{_SUBGROUPS} {_LOOPS}"], _MESA_22),
        Driver("radv-navi21", ["tests/drivers"], _RADV, {"AMDGPU_GPU_ID": "navi21"}, _AMD_SHIM),
        Driver("radv-navi31", ["tests/drivers"], _RADV, {"AMDGPU_GPU_ID": "navi31"}, _AMD_SHIM),
    ]
}


def take_option(arguments: Sequence[str]) -> tuple[list[Driver], Sequence[str]]:
    """Splits off a leading `--driver NAMES`: names with commas between them, or `all`."""
    names, rest = split_option("--driver", arguments)
    if names is None:
        return [], rest
    chosen = list(DRIVERS) if names == "all" else names.split(",")
    for name in chosen:
        if name not in DRIVERS:
            raise SystemExit(f"dev: no driver is named '{name}'. There are: {', '.join(DRIVERS)}")
    return [DRIVERS[name] for name in chosen], rest
