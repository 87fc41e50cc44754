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

import numpy as np
import pytest

pytestmark = pytest.mark.once

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SHADERS = ("add.wgsl", "add.comp", "add.slang")
SIDE = 3200


def plain(*command, cwd=None, status=0):
    """Runs a command with none of ./dev's variables, and returns all that it prints."""
    kept = ("HOME", "LD_LIBRARY_PATH", "PUMICE_CACHE_DIR", "XDG_DATA_DIRS")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    result = subprocess.run(
        command,
        cwd=cwd,
        env=environment | {"PATH": "/usr/bin:/bin"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/pumice-*.whl")
    return path


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    """The bin/ of a venv that has the wheel, on the newest Python, the toolchain's if need be."""
    pattern = "bin/python3.1[2-9]"
    pythons = [*Path("/usr").glob(pattern), *Path.home().glob(f".pyenv/versions/*/{pattern}")]
    folder = tmp_path_factory.mktemp("plain venv")
    plain(max(pythons, key=lambda path: path.name, default=sys.executable), "-m", "venv", folder)
    install = [folder / "bin/python", "-I", "-m", "pip", "install", "--quiet", wheel]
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


def check_sum(folder, *command):
    """Checks that the command makes c.npy the sum of a.npy and b.npy."""
    a, b = np.random.default_rng(0).integers(-(2**30), 2**30, (2, SIDE, SIDE), np.int32)
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    printed = plain(*command, cwd=folder)
    assert np.array_equal(np.load(folder / "c.npy"), a + b)
    return printed


def check_command(pumice, shader, folder):
    files = ["--in", "a=a.npy", "--in", "b=b.npy", "--out", "c=c.npy"]
    check_sum(folder, pumice, "run", HERE / shader, "--threads", str(SIDE * SIDE), *files)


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
    check_command(venv / "pumice", shader, tmp_path)


def test_wheel_names_a_feature_that_the_driver_lacks(venv):
    script = "import pumice as pm; print(*pm.Device().info.features)"
    if "VK_KHR_cooperative_matrix" in plain(venv / "python", "-c", script):
        pytest.skip("the system's driver has cooperative matrices")
    script = f"import pumice as pm; pm.Kernel(pm.Shader.load({str(HERE / 'matrix.comp')!r}))"
    message = plain(venv / "python", "-c", script, status=1).partition("Error: ")[2]
    assert "cooperativeMatrix" in message or "VK_KHR_cooperative_matrix" in message


def test_wheel_holds_stubs_and_licences(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    stubs = {"pumice/_core/__init__.pyi", "pumice/_core/numpy/__init__.pyi"}
    assert {"pumice/py.typed", *stubs} <= set(names)
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)
    listing = zipfile.ZipFile(wheel).read("pumice/licenses/crates/README.txt").decode()
    crates = [f"crates/{line.partition(':')[0]}/" for line in listing.splitlines()]
    for part in (
        "slang/",
        "miniz/",
        "glslang/",
        "spirv-tools/",
        "glfw/",
        "libtiff/",
        "libjpeg-turbo/",
        "zstd/",
        "crates/naga-",
        "crates/image-",
        *crates,
    ):
        folder = f"pumice/licenses/{part}"
        assert any(name.startswith(folder) and not name.endswith("/") for name in names), part


def test_wheel_types_a_users_script(venv, tmp_path):
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", venv / "python"]
    plain(*mypy, shutil.copy(HERE / "typed.py", tmp_path), cwd=tmp_path)


def test_wheel_keeps_to_its_platform_tag(wheel):
    report = subprocess.check_output(["auditwheel", "show", wheel], text=True)
    glibc = re.search(r'platform\s+tag:\s+"manylinux_2_(\d+)', report)
    assert glibc, report
    assert int(glibc[1]) <= int(re.search(r"manylinux_2_(\d+)", wheel.name)[1])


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
    check_command(prefix / "bin/pumice", shader, tmp_path)
