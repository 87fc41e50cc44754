"""What the two wheels hold, and what they ask of a system. `./dev wheel` must have been run."""

import email
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from installed import ROOT, plain, wheel_of
from packaging.requirements import Requirement
from packaging.version import Version

pytestmark = pytest.mark.once

PACKAGES = ("pumice", "pumice_cpu")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which both wheels are unpacked."""
    folder = tmp_path_factory.mktemp("unpacked")
    for name in PACKAGES:
        zipfile.ZipFile(wheel_of(name)).extractall(folder)
    return folder


def binaries(package):
    return [*package.rglob("*.so*"), *package.glob("bin/*")]


def symbols(binary, *options):
    listing = plain("nm", "--dynamic", "--just-symbols", *options, binary)
    return {line.partition("@")[0] for line in listing.splitlines()}


def has_text(folder):
    return any(path.is_file() and path.stat().st_size > 200 for path in folder.rglob("*"))


def test_wheel_holds_stubs_and_the_c_headers(site):
    for name in ("py.typed", "_core/__init__.pyi", "_core/numpy/__init__.pyi"):
        assert (site / "pumice" / name).is_file()
    headers = {path.name for path in site.glob("pumice/include/pumice/*")}
    assert headers == {path.name for path in ROOT.glob("include/pumice/*.h")}


def test_wheel_is_under_40_mb():
    assert wheel_of("pumice").stat().st_size < 40e6


@pytest.mark.parametrize("name", PACKAGES)
def test_every_library_has_its_licence(site, name):
    package = site / name
    listing = (package / "licenses/README.txt").read_text()
    entries = re.findall(r"^(\S+): (\S+)/, [^,]+, (.+)$", listing, re.MULTILINE)
    own = re.compile(r"_core\.abi3\.so|pumice|libpumice\.so.*|libglibc-pumice\.so|libslang-.*")
    others = {path for path in binaries(package) if not own.fullmatch(path.name)}
    assert {package / library for library, _, _ in entries} == others
    for library, project, terms in entries:
        folder = package / "licenses" / project
        assert has_text(folder), library
        if "GPL" in terms:
            assert terms.endswith("WITH GCC-exception-3.1"), library
            texts = " ".join(path.read_text() for path in folder.iterdir())
            assert "GNU GENERAL PUBLIC LICENSE" in texts
            assert "GCC RUNTIME LIBRARY EXCEPTION" in texts
            assert "Their source is at" in texts


def test_code_that_is_compiled_in_has_its_licence(site):
    assert list(site.glob("pumice-*.dist-info/licenses/LICENSE"))
    licenses = site / "pumice/licenses"
    listing = (licenses / "crates/README.txt").read_text()
    crates = dict(line.split(": ") for line in listing.splitlines())
    assert {"naga", "image"} <= {name.rpartition("-")[0] for name in crates}
    assert [name for name, terms in crates.items() if "GPL" in terms and " OR " not in terms] == []
    for name in ("slang", "miniz", "nanobind", "rust", *(f"crates/{name}" for name in crates)):
        assert has_text(licenses / name), name


@pytest.mark.parametrize("name", PACKAGES)
def test_auditwheel_confirms_the_platform_tag(name):
    wheel = wheel_of(name)
    report = subprocess.check_output(["auditwheel", "show", wheel], text=True)
    glibc = re.search(r'platform\s+tag:\s+"manylinux_2_(\d+)', report)
    assert glibc, report
    assert int(glibc[1]) <= 28, report
    assert "manylinux_2_28" in wheel.name


@pytest.mark.parametrize("name", PACKAGES)
def test_no_other_build_of_a_library_can_take_the_place_of_the_wheels(site, name):
    names = ("libstdc++.so.6", "libLLVM.so.*", "libSPIRV-Tools.so", "libglslang.so", "libtiff.so")
    others = [next(Path(sys.prefix, "lib").glob(pattern)) for pattern in (*names, "libzstd.so")]
    # Every library has the linker's own symbols, and those that stand for its versions.
    common = re.compile(r"_init|_fini|_end|_edata|__bss_start|[A-Z]+_[\d.]+")
    taken = set().union(*(symbols(library, "--defined-only") for library in others))
    taken = {symbol for symbol in taken if not common.fullmatch(symbol)}
    assert {"__cxa_throw", "LLVMContextCreate", "TIFFOpen"} <= taken
    for binary in binaries(site / name):
        assert not symbols(binary) & taken, binary


def test_no_package_index_can_supply_the_cpu_extra(site):
    ours, cpu = (
        email.message_from_string(next(site.glob(f"{name}-*/METADATA")).read_text())
        for name in PACKAGES
    )
    requirements = map(Requirement, ours.get_all("Requires-Dist"))
    (extra,) = (requirement for requirement in requirements if requirement.name == cpu["Name"])
    version = Version(cpu["Version"])
    assert extra.marker.evaluate({"extra": "cpu"})
    assert not extra.marker.evaluate({"extra": ""})
    assert version in extra.specifier
    assert version.public not in extra.specifier  # An index holds public versions only.
