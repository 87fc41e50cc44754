"""A folder that stands for a Linux machine: its /sys, /proc and /dev, and its Vulkan drivers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pumice as pm

AMD, INTEL, NVIDIA, MESA = 0x1002, 0x8086, 0x10DE, 0x10005
INTEGRATED, DISCRETE, CPU = 1, 2, 4
# The toolchain's libraries, and the driver of tests/mocks that passes calls on to its lavapipe.
LIBRARIES = Path(sys.base_prefix, "lib")
MOCK = Path(os.environ.get("PUMICE_PROGRAMS", "absent"), "mock_driver.so")
LIBPUMICE = next(Path(pm.__file__).parents[2].glob("lib/libpumice.so.*"), None)


def version(major, minor, patch=0):
    return major << 22 | minor << 12 | patch


def patch(library, *options):
    subprocess.run(["patchelf", *options, library], check=True)


class Machine:
    """It starts with no GPU and no driver. `env` makes a child process see it."""

    def __init__(self, root):
        self.root = root
        self.slots = 0
        self.env = {
            name: value
            for name, value in os.environ.items()
            if name == "VK_ADD_LAYER_PATH"
            or not name.startswith(("VK_", "NVIDIA_", "PUMICE_DEVICE", "PUMICE_CPU_DIR"))
        }
        self.env["PUMICE_SYSTEM_ROOT"] = str(root)
        self.env["LD_LIBRARY_PATH"] = str(root / "usr/lib")
        for name in "XDG_DATA_DIRS", "XDG_DATA_HOME", "XDG_CONFIG_DIRS", "XDG_CONFIG_HOME":
            self.env[name] = str(root / "usr/share")

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def link(self, name, target):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
        return path

    def add_pci(self, vendor, driver, device=0x1234, kind=0x030000, node=True):
        """Adds a PCI device. `node` says whether /dev has its render node."""
        self.slots += 1
        folder = f"sys/bus/pci/devices/0000:{self.slots:02x}:00.0"
        for name, number in ("class", kind), ("vendor", vendor), ("device", device):
            self.write(f"{folder}/{name}", f"{number:#06x}\n")
        if driver:
            self.link(f"{folder}/driver", f"../../drivers/{driver}")
        if driver and driver != "nvidia":
            self.write(f"{folder}/drm/renderD{127 + self.slots}")
            if node:
                self.write(f"dev/dri/renderD{127 + self.slots}")

    def add_nvidia_gpu(self, pci=True, nodes=True):
        if pci:
            self.add_pci(NVIDIA, "nvidia", kind=0x030200)
        banner = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  Release Build"
        self.write("proc/driver/nvidia/version", banner + "\nGCC version: 14.2.0\n")
        for name in ("nvidiactl", "nvidia-uvm", "nvidia3") if nodes else ():
            self.write(f"dev/{name}")

    def add_library(
        self, file, name="", vendor=NVIDIA, kind=DISCRETE, vulkan=(1, 3), mesa=(0, 0), interface=7
    ):
        """Adds a copy of the mock driver, whose device has these properties."""
        numbers = vendor, kind, version(*vulkan), version(*mesa), interface
        settings = [LIBRARIES / "libvulkan_lvp.so", name, *numbers]
        self.write(f"{file}.txt", "\n".join(map(str, settings)))
        return Path(shutil.copy(MOCK, self.root / file))

    def add_manifest(self, library):
        driver = {"library_path": str(library), "api_version": "1.3.0"}
        text = json.dumps({"file_format_version": "1.0.0", "ICD": driver})
        return self.write(f"usr/share/vulkan/icd.d/{Path(library).name}.json", text)

    def add_driver(self, name, **properties):
        """Adds a driver that the loader finds, and returns its manifest."""
        file = f"usr/lib/libvulkan_{name.replace(' ', '_')}.so"
        return self.add_manifest(self.add_library(file, name, **properties))

    def add_system_lavapipe(self, mesa=(22, 3)):
        return self.add_driver("llvmpipe of the system", vendor=MESA, kind=CPU, mesa=mesa)

    def add_cpu_wheel(self, site="site"):
        self.write(f"{site}/pumice_cpu/__init__.py")
        file = f"{site}/pumice_cpu/libvulkan_lvp.so"
        return self.add_library(file, "llvmpipe of the wheel", MESA, CPU, mesa=(26, 2))

    def add_nvidia_libraries(self, folder="usr/lib", release="580.95.05", **properties):
        """Adds NVIDIA's driver with no manifest. Like the real one, it needs a part by name."""
        part = f"libnvidia-glsi.so.{release}"
        patch(self.add_library(f"{folder}/{part}"), "--set-soname", part)
        file = f"libEGL_nvidia.so.{release}"
        library = self.add_library(f"{folder}/{file}", f"NVIDIA {release}", **properties)
        patch(library, "--add-needed", part)
        self.link(f"{folder}/libEGL_nvidia.so.0", file)

    def install_pumice(self):
        """Makes the child load libpumice from where a wheel has it, in the folder `site`."""
        self.preload(self.link(f"site/pumice/lib/{LIBPUMICE.name}", LIBPUMICE))

    def replace_loader(self, vulkan):
        """Puts an old loader in place of the system's. With None, that is no loader at all."""
        file = self.add_library("usr/lib/loader.so", vulkan=vulkan or (0, 0))
        if vulkan is None:
            shutil.copy(LIBRARIES / "libz.so.1", file)
        patch(file, "--set-soname", "libvulkan.so.1")
        self.preload(file)

    def preload(self, library):
        self.env["LD_PRELOAD"] = f"{self.env.get('LD_PRELOAD', '')} {library}".strip()
