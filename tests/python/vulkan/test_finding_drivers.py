"""How pumice finds Vulkan's loader and drivers, and what it says when it cannot, on mock machines."""

import ctypes.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mock_machine import AMD, INTEGRATED, INTEL, LIBPUMICE, LIBRARIES, MOCK, NVIDIA, Machine, patch

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(
        not (LIBPUMICE and MOCK.exists() and (LIBRARIES / "libvulkan_lvp.so").exists()),
        reason="needs the mock driver and the toolchain of a native build on Linux",
    ),
    pytest.mark.skipif(
        "PUMICE_TEST_DRIVER" in os.environ, reason="the mock machines have their own drivers"
    ),
    pytest.mark.skipif(
        any(Path("/etc/vulkan/icd.d").glob("*")) or bool(ctypes.util.find_library("EGL_nvidia")),
        reason="this machine has drivers that a mock machine cannot hide",
    ),
]

# Runs a shader on the default device, twice, and reports what that has done to the process.
WORK = """
import json, subprocess, numpy as np, pumice as pm
before = subprocess.check_output("env")
source = '''@group(0) @binding(0) var<storage, read_write> x: array<u32>;
@compute @workgroup_size(8) fn main(@builtin(global_invocation_id) i: vec3u) { x[i.x] *= 3; }'''
for device in pm.Device(), pm.Device(""):
    x = np.random.default_rng(1).integers(1000, size=64, dtype=np.uint32)
    expected = x * 3
    pm.Kernel(pm.Shader(source), device=device).run(64, x=x)
    assert (x == expected).all()
assert subprocess.check_output("env") == before
maps = open("/proc/self/maps").read()
print(json.dumps({"name": device.name, "index": device.info.index, "maps": maps,
                  "all": [info.name for info in pm.devices()]}))
"""


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path.resolve())


def run(machine, *command, status=0):
    done = subprocess.run(command, env=machine.env, capture_output=True, text=True, timeout=120)
    sys.stderr.write(done.stderr)  # So that validation messages are noticed.
    assert done.returncode == status, done.stdout + done.stderr
    return done


def work(machine):
    done = run(machine, sys.executable, "-c", WORK)
    return json.loads(done.stdout) | {"stderr": done.stderr}


def names(machine):
    return [it["name"] for it in json.loads(run(machine, "pumice", "devices", "--json").stdout)]


def checks(machine, *wrapper):
    done = run(machine, *wrapper, "pumice", "devices", "--drivers", "--json")
    return {it["subject"]: it for it in json.loads(done.stdout)}


def verdict(machine, subject, *wrapper):
    """The cause and the remedy for the one missing thing whose subject starts so."""
    [check] = [it for name, it in checks(machine, *wrapper).items() if name.startswith(subject)]
    assert not check["found"]
    return check["detail"], check["remedy"]


@pytest.mark.parametrize("vulkan", [None, (1, 1, 70), (1, 3, 239)])
def test_the_bundled_loader_replaces_a_missing_or_old_one(machine, vulkan):
    machine.env["PUMICE_VALIDATE"] = "0"  # The loader looks for the layer beside itself.
    machine.install_pumice()
    machine.link("site/pumice/lib/pumice-vulkan/libvulkan.so.1", LIBRARIES / "libvulkan.so.1")
    machine.add_cpu_wheel()
    assert checks(machine)["Vulkan's loader"]["detail"].startswith("The system's")
    machine.replace_loader(vulkan)
    detail = checks(machine)["Vulkan's loader"]["detail"]
    assert detail.startswith("pumice's own") and ("too old" if vulkan else "missing") in detail
    assert names(machine) == ["llvmpipe of the wheel"]


@pytest.mark.parametrize("loader", [None, "Debian 12's"])
def test_nvidia_and_the_cpu_wheel_need_no_help_from_a_loader(machine, loader):
    if loader is None:
        machine.replace_loader(None)
    elif old := next(Path("/usr/lib").glob("*/libvulkan.so.1.3.239"), None):
        machine.preload(old)
    else:
        pytest.skip("the system's loader is not 1.3.239, which cannot be given a driver")
    machine.add_nvidia_gpu()
    machine.add_nvidia_libraries()
    machine.env["PUMICE_CPU_DIR"] = str(machine.add_cpu_wheel().parent)
    machine.env["PUMICE_VALIDATE"] = "1"
    assert "PUMICE_VALIDATE" in verdict(machine, "The pumice-cpu wheel")[1]
    machine.env["PUMICE_VALIDATE"] = "0"
    assert work(machine)["all"] == ["NVIDIA 580.95.05", "llvmpipe of the wheel"]


def test_with_no_loader_the_command_still_lists_what_it_looked_for(machine):
    machine.replace_loader(None)
    machine.add_pci(AMD, "amdgpu")
    done = run(machine, "pumice", "devices", status=1)
    assert "missing  Vulkan's loader" in done.stdout and "missing  AMD GPU" in done.stdout
    assert "libvulkan1" in done.stdout and "libvulkan1" in done.stderr


def test_the_error_for_no_device_has_the_remedies_of_the_checks(machine):
    machine.add_pci(INTEL, "i915")
    code = """import pumice as pm
remedies = [str(check) for check in pm.check_drivers() if check.remedy]
for action in pm.devices, pm.Device:
    try:
        action()
    except pm.DeviceError as error:
        assert [line.strip() for line in str(error).splitlines()[1:]] == remedies
        print(error)
"""
    said = run(machine, sys.executable, "-c", code).stdout
    assert (
        said.count("install the pumice-cpu wheel") == said.count("Intel GPU at 0000:01:00.0") == 2
    )


@pytest.mark.parametrize(
    ("folder", "pci", "interface"),
    [("usr/lib", True, 7), ("usr/local/nvidia/lib64", False, 7), ("usr/lib", True, 5)],
)
def test_nvidia_needs_no_manifest(machine, folder, pci, interface):
    machine.add_nvidia_gpu(pci=pci)
    machine.add_nvidia_libraries(folder, interface=interface)
    done = work(machine)
    assert done["all"] == ["NVIDIA 580.95.05"] and done["stderr"] == ""


def test_nvidia_is_found_behind_a_manifest_that_does_not_work(machine):
    machine.add_nvidia_gpu()
    machine.add_nvidia_libraries()
    machine.add_manifest(machine.add_library("usr/lib/libGLX_nvidia.so.0", interface=0))
    machine.add_driver("Intel", vendor=INTEL, kind=INTEGRATED)
    assert names(machine) == ["NVIDIA 580.95.05", "Intel"]
    assert checks(machine)["NVIDIA GPU at 0000:01:00.0"]["found"]


def test_a_complete_system_lists_nvidia_once(machine):
    machine.add_nvidia_gpu()
    machine.add_nvidia_libraries()
    machine.add_driver("NVIDIA by manifest")
    done = work(machine)
    assert done["all"] == ["NVIDIA by manifest"] and "libEGL" not in done["maps"]


def test_the_libraries_that_match_the_kernel_module_are_taken(machine):
    machine.add_nvidia_gpu()
    machine.add_nvidia_libraries(release="550.54.15", interface=0)
    cause, remedy = verdict(machine, "NVIDIA GPU")
    assert "550.54.15" in cause and "580.95.05" in cause and "restart" in remedy
    machine.add_nvidia_libraries("usr/local/nvidia/lib64")
    assert names(machine) == ["NVIDIA 580.95.05"]


@pytest.mark.parametrize("variable", ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"])
def test_named_drivers_are_the_only_ones(machine, variable):
    machine.add_nvidia_gpu()
    machine.add_nvidia_libraries()
    machine.env["PUMICE_CPU_DIR"] = str(machine.add_cpu_wheel().parent)
    machine.env[variable] = str(machine.add_system_lavapipe())
    done = work(machine)
    assert done["all"] == ["llvmpipe of the system"] and done["stderr"] == ""
    assert f"Unset {variable}" in verdict(machine, "NVIDIA GPU")[1]
    # With a driver among them that fails, the CPU is no longer what the user chose.
    machine.env[variable] += f":{machine.add_manifest('libGLX_nvidia.so.0')}"
    assert "libGLX_nvidia.so.0" in work(machine)["stderr"]


@pytest.mark.parametrize(("mesa", "winner"), [((22, 3), "wheel"), ((27, 0), "system")])
def test_only_the_newer_lavapipe_is_listed(machine, mesa, winner):
    machine.install_pumice()
    machine.add_cpu_wheel()
    machine.add_system_lavapipe(mesa)
    assert names(machine) == [f"llvmpipe of the {winner}"]


def test_python_and_its_command_find_the_cpu_wheel_in_another_folder(machine):
    machine.add_cpu_wheel("user site")
    machine.env["PYTHONPATH"] += f":{machine.root / 'user site'}"
    done = work(machine)
    assert done["all"] == ["llvmpipe of the wheel"] and done["stderr"] == ""

    machine.link("site/pumice/bin/pumice", shutil.which("pumice"))
    launcher = Path(os.environ["PUMICE_SOURCE_DIR"], "cmake/launcher.py")
    shutil.copy(launcher, machine.root / "site")
    machine.env["PYTHONPATH"] += f":{machine.root / 'site'}"
    done = run(machine, sys.executable, "-c", "import launcher; launcher.main()", "devices")
    assert "llvmpipe of the wheel" in done.stdout


def test_work_on_a_gpu_does_not_load_the_cpu_wheel(machine):
    machine.env["PUMICE_CPU_DIR"] = str(machine.add_cpu_wheel().parent)
    machine.add_driver("Radeon", vendor=AMD)
    done = work(machine)
    assert (done["name"], done["index"]) == ("Radeon", 0) and "pumice_cpu" not in done["maps"]
    assert done["all"] == ["Radeon", "llvmpipe of the wheel"]
    machine.env["PUMICE_DEVICE"] = "1"
    assert work(machine)["name"] == "llvmpipe of the wheel"


@pytest.mark.skipif(shutil.which("xvfb-run") is None, reason="Xvfb is not installed")
def test_a_window_opens_on_a_driver_that_the_loader_did_not_find(machine):
    machine.env["PUMICE_CPU_DIR"] = str(machine.add_cpu_wheel().parent)
    machine.env.pop("WAYLAND_DISPLAY", None)
    code = """import numpy as np, pumice as pm
window = pm.Window()
window.show(np.ones((48, 64, 4), np.float32))
window.close()
print(pm.Device().name)
"""
    done = run(machine, "xvfb-run", "--auto-servernum", sys.executable, "-c", code)
    assert done.stdout == "llvmpipe of the wheel\n"


def test_a_damaged_cpu_wheel_is_reported(machine):
    library = machine.add_cpu_wheel()
    machine.env["PUMICE_CPU_DIR"] = str(library.parent)
    machine.add_system_lavapipe()
    patch(library, "--add-needed", "libLLVM-lost.so")
    assert "libLLVM-lost.so" in verdict(machine, "The pumice-cpu wheel")[0]
    shutil.copy(LIBRARIES / "libz.so.1", library)
    assert "again" in verdict(machine, "The pumice-cpu wheel")[1]
    assert names(machine) == ["llvmpipe of the system"]


def test_the_cpu_is_announced_once_unless_it_was_chosen(machine):
    machine.add_system_lavapipe()
    machine.add_nvidia_gpu()
    machine.env["NVIDIA_DRIVER_CAPABILITIES"] = "compute,utility"
    said = work(machine)["stderr"]
    assert said.count("running on the CPU") == 1
    assert "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics" in said
    assert run(machine, sys.executable, "-c", "import pumice; pumice.Device('cpu')").stderr == ""
    machine.env["PUMICE_DEVICE"] = "cpu"
    assert work(machine)["stderr"] == ""
    machine.env["PUMICE_DEVICE"] = "gpu"
    done = run(machine, sys.executable, "-c", "import pumice; pumice.Device()", status=1)
    assert "No device matches" in done.stderr and "compute,utility,graphics" in done.stderr


def test_a_named_driver_that_cannot_reach_its_gpu_is_noticed(machine):
    machine.add_pci(AMD, "amdgpu", node=False)
    machine.env["VK_DRIVER_FILES"] = lavapipe = str(machine.add_system_lavapipe())
    assert work(machine)["stderr"] == ""
    machine.env["VK_DRIVER_FILES"] += f":{lavapipe}"
    assert "--device /dev/dri" in work(machine)["stderr"]


def test_other_display_adapters_are_no_gpus(machine):
    machine.add_system_lavapipe()
    for vendor, driver in (
        (0x1A03, "ast"),
        (0x102B, "mgag200"),
        (0x1234, "bochs"),
        (0x1AF4, "virtio"),
    ):
        machine.add_pci(vendor, driver)
    machine.add_pci(AMD, "radeon", device=0x515E)
    machine.add_pci(NVIDIA, "snd_hda_intel", kind=0x040300)
    machine.add_pci(NVIDIA, "vfio-pci")
    machine.link("sys/class/drm/renderD128/device/driver", "../vgem")
    assert work(machine)["stderr"] == ""
    assert verdict(machine, "A GPU") == ("The operating system reports none.", "")


def with_broken_driver(machine):
    machine.add_pci(AMD, "amdgpu")
    library = machine.add_library("usr/lib/libvulkan_radeon.so")
    patch(library, "--add-needed", "libLLVM-15-lost.so")
    machine.add_manifest(library)


def with_old_driver(machine):
    machine.add_pci(INTEL, "i915")
    machine.add_driver("Haswell", vendor=INTEL, kind=INTEGRATED, vulkan=(1, 1, 80))


def with_half_of_nvidia(machine):
    machine.add_nvidia_gpu()
    machine.add_nvidia_libraries()
    (machine.root / "usr/lib/libnvidia-glsi.so.580.95.05").unlink()


def with_nvidia_failing(machine):
    machine.add_nvidia_gpu()
    machine.add_nvidia_libraries(interface=0)


def with_arm_gpu(machine):
    machine.link("sys/class/drm/renderD128/device/driver", "../panfrost")
    machine.write("dev/dri/renderD128")


CAUSES = [
    (lambda it: it.add_pci(AMD, "amdgpu"), "AMD", "No installed", "mesa-vulkan-drivers"),
    (lambda it: it.add_pci(AMD, "amdgpu", node=False), "AMD", "renderD128", "--device /dev/dri"),
    (lambda it: it.add_pci(AMD, "radeon"), "AMD", "needs amdgpu", "si_support"),
    (lambda it: it.add_pci(NVIDIA, None), "NVIDIA GPU", "kernel has no driver", "nvidia-driver"),
    (lambda it: it.add_nvidia_gpu(nodes=False), "NVIDIA GPU", "/dev/nvidiactl", "--gpus all"),
    (lambda it: it.add_nvidia_gpu(), "NVIDIA GPU", "/usr/local/nvidia/lib64", "libnvidia-gl-580"),
    (lambda it: it.write("dev/dxg"), "GPU of Windows", "No installed", "WSL"),
    (with_broken_driver, "AMD", "libLLVM-15-lost.so", "mesa-vulkan-drivers"),
    (with_old_driver, "Intel", "Haswell has Vulkan 1.1.80", "update"),
    (with_half_of_nvidia, "NVIDIA GPU", "libnvidia-glsi.so.580.95.05", "again"),
    (with_nvidia_failing, "NVIDIA GPU", "offers no device", "nvidia-smi"),
    (with_arm_gpu, "Built-in GPU (panfrost)", "No installed", "mesa-vulkan-drivers"),
]


@pytest.mark.parametrize(("arrange", "subject", "cause", "remedy"), CAUSES)
def test_each_cause_has_its_remedy(machine, arrange, subject, cause, remedy):
    arrange(machine)
    said = verdict(machine, subject)
    assert cause in said[0] and remedy in said[1]


def test_gpus_with_one_cause_share_a_line(machine):
    for _ in range(8):
        machine.add_pci(NVIDIA, None)
    assert "NVIDIA GPU at 0000:01:00.0 and 7 more" in checks(machine)


def test_a_render_node_that_may_not_be_opened(machine):
    machine.add_pci(AMD, "amdgpu")
    (machine.root / "dev/dri/renderD128").chmod(0)
    # Root obeys permissions only when it lacks the capability to override them.
    wrapper = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    cause, remedy = verdict(machine, "AMD", *wrapper)
    assert "/dev/dri/renderD128 (Permission denied)" in cause and "render or video" in remedy
