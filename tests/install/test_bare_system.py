"""The two wheels on the oldest system that their tag allows, with no Vulkan package.

The system is a root folder that holds glibc 2.28, GCC 7's libstdc++ and libgcc, and Python. Programs
run in it by chroot, so they can reach nothing else. `./dev wheel` must have been run.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from installed import HERE, ROOT, SHADERS, adding_command, check_sum, plain, wheel_of

pytestmark = pytest.mark.once

TOOLCHAIN = Path(sys.prefix)
PYTHON = f"python3.{sys.version_info.minor}"
SITE = f"/venv/lib/{PYTHON}/site-packages"
NAMESPACE = ["unshare", "--map-root-user", "--mount"]
ENTER = """
    mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev" &&
    exec env -i HOME=/tmp PUMICE_DEVICE=cpu "$(command -v unshare)" --root="$0" --wd=/work "$@"
"""


def inside(root, *command):
    """The command line that runs a program in that root, in /work.

    It gets no variable that leads to a library. It must choose the CPU, or it would be told of any
    GPU in /dev.
    """
    return [*NAMESPACE, "sh", "-c", ENTER, root, *command]


def old_gcc_libraries():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT)
        from tools.environment import STATE, install
    install(STATE / "gcc-7", ["libstdcxx-ng=7", "libgcc-ng=7"])
    return [STATE / "gcc-7/lib" / name for name in ("libstdc++.so.6", "libgcc_s.so.1")]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The system, with a new venv at /venv in which `pumice[cpu]` is installed."""
    probe = subprocess.run([*NAMESPACE, "true"], capture_output=True, text=True)
    if probe.returncode:
        pytest.skip(f"this machine allows no user namespace to chroot in: {probe.stderr.strip()}")
    root = tmp_path_factory.mktemp("root")
    for name in ("dev", "proc", "tmp", "usr/bin", "wheels", "work"):
        (root / name).mkdir(parents=True)
    shutil.copytree(next(TOOLCHAIN.glob("*-conda-linux-gnu/sysroot/lib64")), root / "lib64")
    for_python = [
        TOOLCHAIN / "lib" / name for name in ("libz.so.1", "libffi.so.8", "libexpat.so.1")
    ]
    for library in (*old_gcc_libraries(), *for_python):
        shutil.copy(library, root / "lib64")
    shutil.copy(TOOLCHAIN / "bin" / PYTHON, root / "usr/bin")
    left_out = shutil.ignore_patterns("site-packages", "config-*", "test")
    shutil.copytree(TOOLCHAIN / "lib" / PYTHON, root / "usr/lib" / PYTHON, ignore=left_out)
    for name in SHADERS:
        shutil.copy(HERE / name, root / "work")

    download = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:"]
    tag = wheel_of("pumice").stem.rpartition("-")[2]
    subprocess.run([*download, f"--platform={tag}", f"--dest={root}/wheels", "numpy"], check=True)
    for name in ("pumice", "pumice_cpu"):
        shutil.copy(wheel_of(name), root / "wheels")
    plain(*inside(root, f"/usr/bin/{PYTHON}", "-m", "venv", "/venv"))
    options = ["--no-compile", "--no-index", "--find-links=/wheels"]
    plain(*inside(root, "/venv/bin/pip", "install", *options, "pumice[cpu]"))
    return root


def test_the_readmes_example_runs(root):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    report = """
import os
print(os.confstr("CS_GNU_LIBC_VERSION"))
print(open("/proc/self/maps").read())"""
    printed = plain(*inside(root, "/venv/bin/python", "-c", example + report))
    assert printed.startswith("glibc 2.28\n")
    mapped = set(re.findall(r"/\S+\.so\S*", printed))
    assert {name for name in mapped if "vulkan" in name} == {
        f"{SITE}/pumice/lib/pumice-vulkan/libvulkan.so.1",
        f"{SITE}/pumice_cpu/libvulkan_lvp.so",
    }
    assert "/lib64/libstdc++.so.6" in mapped  # NumPy's.
    assert all((root / name[1:]).is_file() for name in mapped)


# The dynamic linker binds a symbol to whichever library of global scope came first.
LOADING_ORDERS = {
    "NumPy first": "import numpy",
    "pumice first": f"ctypes.CDLL('{SITE}/pumice/_core.abi3.so'); assert 'numpy' not in sys.modules",
    "libstdc++ first, globally": "ctypes.CDLL('libstdc++.so.6', os.RTLD_GLOBAL)",
    "pumice first, globally": f"ctypes.CDLL('{SITE}/pumice/_core.abi3.so', os.RTLD_GLOBAL)",
}


@pytest.mark.parametrize("order", LOADING_ORDERS)
def test_every_compiler_works_beside_an_old_libstdcxx(root, order):
    script = f"""if True:
        import ctypes, os, sys
        os.environ["PUMICE_CACHE_DIR"] = "/tmp/{order}"  # So that each run compiles.
        {LOADING_ORDERS[order]}
        import pumice as pm, numpy as np
        a, b = np.load("a.npy"), np.load("b.npy")
        sums = []
        for name in {SHADERS}:
            sums.append(np.zeros_like(a))
            pm.Kernel(pm.Shader.load(name)).run(a.size, a=a, b=b, c=sums[-1])
            assert np.array_equal(sums[-1], sums[0]), name
            with open("wrong_" + name, "w") as file:
                file.write(open(name).read().replace("+ b[", "+ missing["))
            try:
                pm.Kernel(pm.Shader.load(file.name))
            except pm.CompileError as error:  # Thrown in the library, and caught in the module.
                print(name, "missing" in str(error))
        assert np.array_equal(np.unique(a[0]), sorted(set(a[0])))  # NumPy's own C++.
        np.save("c.npy", sums[0])"""
    printed = check_sum(root / "work", *inside(root, "/venv/bin/python", "-c", script))
    assert printed.splitlines() == [f"{name} True" for name in SHADERS]


@pytest.mark.parametrize("shader", SHADERS)
def test_the_command_adds(root, shader):
    check_sum(root / "work", *inside(root, *adding_command("/venv/bin/pumice", shader)))


def test_a_c_program_uses_the_wheels_library(root):
    package = root / SITE[1:] / "pumice"
    compiler = next(TOOLCHAIN.glob("bin/*-conda-linux-gnu-cc"))  # It builds for glibc 2.28.
    library = [package / "lib/libpumice.so.0.1", f"-Wl,-rpath,{SITE}/pumice/lib"]
    source = ["-std=c99", f"-I{package}/include", ROOT / "examples/add.c"]
    subprocess.run([compiler, *source, *library, "-o", root / "work/add"], check=True)
    shutil.copy(ROOT / "examples/add.wgsl", root / "work/tiles.wgsl")
    assert ": 0 of 150000 sums are wrong" in plain(*inside(root, "./add", "tiles.wgsl"))
