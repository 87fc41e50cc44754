"""The disk cache changes how long things take, and nothing else."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import anew
from systems import WINDOWS

import pumice as pm

pytestmark = pytest.mark.once

SOURCES = {
    "wgsl": """override K = 1u;
        @group(0) @binding(0) var<storage, read_write> x: array<u32>;
        @compute @workgroup_size(1) fn main() { x[0] = 21 * K; }""",
    "comp": """#version 460
        #include "value.h"
        layout(constant_id = 0) const uint K = 1;
        layout(binding = 0) buffer X { uint x[]; };
        void main() { x[0] = VALUE * K; }""",
    "slang": """#include "value.h"
        [vk::constant_id(0)] const uint K = 1;
        RWStructuredBuffer<uint> x;
        [numthreads(1, 1, 1)] void main() { x[0] = VALUE * K; }""",
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, and the shaders in the current folder."""
    monkeypatch.setenv("PUMICE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PUMICE_CACHE_MB", raising=False)
    monkeypatch.chdir(tmp_path)
    for extension, source in SOURCES.items():
        (tmp_path / f"a.{extension}").write_text(source)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/value.h").write_text("#ifndef VALUE\n#define VALUE 21\n#endif\n")
    return tmp_path / "cache"


def run(extension, k=2, **options):
    x = np.zeros(1, np.uint32)
    shader = pm.Shader.load(f"a.{extension}", include_dirs=["lib"], **options)
    # A device that has had many reads builds a kernel for them, which would be cached too.
    device = anew()
    pm.Kernel(shader, constants={"K": k}, device=device).run(1, x=x)
    return x[0]


def entries(cache):
    """An entry that is stored again is a new file."""
    return {path: path.stat().st_ino for path in cache.glob("*.entry")}


@pytest.mark.parametrize("extension", SOURCES)
def test_cold_warm_and_off_agree(extension, cache, monkeypatch):
    monkeypatch.setenv("PUMICE_CACHE_MB", "0")
    assert run(extension) == 42
    assert not cache.exists()
    monkeypatch.delenv("PUMICE_CACHE_MB")
    assert run(extension) == 42
    stored = entries(cache)
    assert len(stored) >= 2
    assert run(extension) == 42
    assert entries(cache) == stored
    assert run(extension, k=3) == 63


@pytest.mark.parametrize("extension", ["comp", "slang"])
def test_every_input_is_part_of_the_key(extension, cache, tmp_path):
    assert run(extension) == 42
    assert run(extension, defines={"VALUE": 5}) == 10
    (tmp_path / "lib/value.h").write_text("#define VALUE 22\n")
    assert run(extension) == 44
    (tmp_path / "value.h").write_text("#define VALUE 23\n")  # Found before the other.
    assert run(extension) == 46
    (tmp_path / f"a.{extension}").write_text(SOURCES[extension].replace("* K", "+ K"))
    assert run(extension) == 25
    (tmp_path / "value.h").unlink()
    (tmp_path / "lib/value.h").unlink()
    with pytest.raises(pm.CompileError, match=r"value\.h"):
        run(extension)


def test_a_shader_from_the_cache_keeps_the_files_that_it_was_loaded_with(cache, tmp_path):
    run("comp")
    shader = pm.Shader.load("a.comp", include_dirs=["lib"])
    (tmp_path / "lib/value.h").unlink()
    x = np.zeros(1, np.uint32)
    pm.Kernel(shader, constants={"K": 10}).run(1, x=x)
    assert x[0] == 210


def test_a_warm_start_does_not_load_slang(cache, python):
    code = """
        import pumice as pm, systems
        pm.Kernel(pm.Shader.load("a.slang", include_dirs=["lib"]))
        print(systems.is_loaded("slang"))"""
    assert [python(code).stdout for _ in range(2)] == ["True\n", "False\n"]


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "swapped"])
def test_damaged_entries_are_made_again(damage, cache):
    run("comp")
    good = {path: path.read_bytes() for path in entries(cache)}
    for index, (path, data) in enumerate(good.items()):
        damaged = {
            "empty": b"",
            "cut": data[:-1],
            "flipped": data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
            "swapped": list(good.values())[index - 1],
        }
        path.write_bytes(damaged[damage])
    assert run("comp") == 42
    assert sum(path.read_bytes() == data for path, data in good.items()) >= 2


def test_a_folder_that_cannot_be_written_only_costs_time(cache, monkeypatch):
    monkeypatch.setenv("PUMICE_CACHE_DIR", "a.wgsl/inside a file")
    assert run("wgsl") == 42


@pytest.mark.needs("resource limits")
def test_the_next_store_removes_what_a_killed_one_left(cache, python):
    code = """
        import resource, signal
        import pumice as pm
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
        pm.Shader.load("a.wgsl")"""
    python(code, status=-signal.SIGXFSZ)
    assert [path.stat().st_size for path in cache.glob(".*/*.entry")] == [20]
    pm.Shader.load("a.wgsl")
    assert entries(cache)
    assert not list(cache.glob(".*"))


def test_the_default_folder_is_that_of_the_users_caches(cache, tmp_path, monkeypatch):
    monkeypatch.delenv("PUMICE_CACHE_DIR")
    monkeypatch.setenv("LOCALAPPDATA" if WINDOWS else "XDG_CACHE_HOME", str(tmp_path / "caches"))
    pm.Shader.load("a.wgsl")
    assert entries(tmp_path / "caches/pumice")


def test_the_size_is_bounded_and_what_is_in_use_stays(cache, monkeypatch):
    monkeypatch.setenv("PUMICE_CACHE_MB", "1")
    pm.Shader.load("a.wgsl")
    favourite = entries(cache).items()
    (cache / "notes.entry").write_text("not pumice's")
    for n in range(600):
        pm.Shader(f"const n = {n};")
        pm.Shader.load("a.wgsl")
    assert 100 < len(entries(cache)) <= 257  # Each takes a page of 4 KiB.
    assert favourite <= entries(cache).items()
    assert (cache / "notes.entry").exists()


def test_processes_share_a_small_cache(cache, python):
    code = """
        import pumice as pm
        for n in range(1, 400):
            shader = pm.Shader(f"@compute @workgroup_size({n}) fn main() {{}}")
            assert shader.interface.entry_points[0].workgroup_size == (n, 1, 1)"""
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: python(code, env={"PUMICE_CACHE_MB": "1"}), range(3)))
    assert len(entries(cache)) <= 256 + 3


@pytest.mark.parametrize("size", ["lots", "1GB", "-1", "0.5"])
def test_a_size_that_is_no_number_is_an_error(cache, monkeypatch, size):
    monkeypatch.setenv("PUMICE_CACHE_MB", size)
    with pytest.raises(pm.Error, match=f"PUMICE_CACHE_MB is '{size}'"):
        run("wgsl")
