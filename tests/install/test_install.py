"""The wheel and the CMake package, used as on a machine that never had the toolchain.

They run on the system's own Vulkan loader and driver. `./dev wheel` must have been run.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from installed import HERE, ROOT, SHADERS, adding_command, check_sum, plain, wheel_of

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """The bin/ of a venv that has the wheel, on the newest Python, the toolchain's if need be."""
    pattern = "bin/python3.1[2-9]"
    pythons = [*Path("/usr").glob(pattern), *Path.home().glob(f".pyenv/versions/*/{pattern}")]
    folder = tmp_path_factory.mktemp("plain venv")
    plain(max(pythons, key=lambda path: path.name, default=sys.executable), "-m", "venv", folder)
    install = [folder / "bin/python", "-I", "-m", "pip", "install", "--quiet", wheel_of("pumice")]
    subprocess.run(install, check=True)
    return folder / "bin"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Where `cmake --install` put pumice, after a move: the package must not know its place."""
    folder = tmp_path_factory.mktemp("cmake")
    build = Path(os.environ["PUMICE_PROGRAMS"]).parent
    subprocess.run(["cmake", "--install", build, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "my prefix")


@pytest.fixture(scope="module")
def consumer(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("consumer")
    cmake = shutil.which("cmake")
    plain(cmake, "-S", HERE / "consumer", "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    plain(cmake, "--build", folder)
    return folder / "add"


@pytest.mark.parametrize("shader", SHADERS)
def test_wheel_adds_from_python_with_nothing_of_the_toolchain(venv, shader, tmp_path):
    script = f"""if True:
        import numpy as np, pumice as pm
        a, b = np.load("a.npy"), np.load("b.npy")
        c = np.zeros_like(a)
        pm.Kernel(pm.Shader.load({str(HERE / shader)!r})).run(a.size, a=a, b=b, c=c)
        np.save("c.npy", c)
        print(open("/proc/self/maps").read())"""
    mapped = check_sum(tmp_path, venv / "python", "-c", script)
    assert "libpumice" in mapped
    assert str(ROOT / ".dev/build") not in mapped
    if (venv / "python").resolve().is_relative_to(sys.prefix):
        pytest.skip("the sum is right, but the only Python of 3.12 or later is the toolchain's")
    assert sys.prefix not in mapped
    assert str(ROOT) not in mapped


@pytest.mark.parametrize("shader", SHADERS)
def test_wheel_adds_from_the_command_line(venv, shader, tmp_path):
    check_sum(tmp_path, *adding_command(venv / "pumice", HERE / shader))


def test_wheel_names_a_feature_that_the_driver_lacks(venv):
    script = "import pumice as pm; print(*pm.Device().info.features)"
    if "VK_KHR_cooperative_matrix" in plain(venv / "python", "-c", script):
        pytest.skip("the system's driver has cooperative matrices")
    script = f"import pumice as pm; pm.Kernel(pm.Shader.load({str(HERE / 'matrix.comp')!r}))"
    message = plain(venv / "python", "-c", script, status=1).partition("Error: ")[2]
    assert "cooperativeMatrix" in message or "VK_KHR_cooperative_matrix" in message


def test_cpu_wheel_runs_beside_the_systems_lavapipe_and_llvm(venv, tmp_path):
    zipfile.ZipFile(wheel_of("pumice_cpu")).extractall(tmp_path)  # The script's path has it.
    script = f"""if True:
        import numpy as np, pumice as pm
        a, b = np.load("a.npy"), np.load("b.npy")
        c = np.zeros_like(a)
        device = pm.Device("cpu")
        pm.Kernel(pm.Shader.load({str(HERE / "add.wgsl")!r}), device=device).run(a.size, a=a, b=b, c=c)
        np.save("c.npy", c)
        print("VK_KHR_cooperative_matrix" in device.info.features, open("/proc/self/maps").read())"""
    printed = check_sum(tmp_path, venv / "python", "-c", script)
    assert printed.startswith("True")  # Debian 12's lavapipe lacks it.
    assert "libLLVM-pumice_cpu" in printed
    if not re.search(r" /usr/lib\S*/libLLVM", printed):
        pytest.skip("the sum is right, but the system has no driver that uses LLVM")


def test_wheel_types_a_users_script(venv, tmp_path):
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", venv / "python"]
    plain(*mypy, shutil.copy(HERE / "typed.py", tmp_path), cwd=tmp_path)


def test_library_exports_only_the_public_api(prefix):
    (library,) = prefix.glob("lib*/libpumice.so")
    listing = plain("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library)
    names = [line.rpartition(" for ")[2] for line in listing.splitlines()]
    public = re.compile(r"pumice::(ops::|numpy::(fft::|linalg::|random::)?|detail::)?(?![a-z_]+::)")
    assert any(name.startswith("pumice::Kernel::run(") for name in names)
    assert [name for name in names if not public.match(name) and name[:7] != "pumice_"] == []


@pytest.mark.parametrize("shader", SHADERS)
def test_cmake_consumer_adds(consumer, shader):
    plain(consumer, HERE / shader)


def test_project_in_c_alone_adds(prefix, tmp_path):
    cmake = shutil.which("cmake")
    plain(cmake, "-S", HERE / "c_consumer", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    plain(cmake, "--build", tmp_path)
    assert ": 0 of" in plain(tmp_path / "add", ROOT / "examples/add.wgsl")


@pytest.mark.parametrize("shader", SHADERS)
def test_installed_command_adds(prefix, shader, tmp_path):
    check_sum(tmp_path, *adding_command(prefix / "bin/pumice", HERE / shader))
