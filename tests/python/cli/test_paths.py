"""Names of files and arguments as people write them, above all on Windows, where they trip programs."""

import io
import json
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import processes
import pytest
from image_kernels import noise, storing
from numpy.testing import assert_array_equal
from simple_kernels import in_place

import pumice as pm

pytestmark = pytest.mark.once

SOURCES = {
    "comp": """#version 460
        #include "{name}.h"
        layout(binding = 0) buffer X {{ uint x[]; }};
        void main() {{ x[gl_GlobalInvocationID.x] *= FACTOR; }}""",
    "slang": """#include "{name}.h"
        RWStructuredBuffer<uint> x;
        [numthreads(1, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {{ x[id.x] *= FACTOR; }}""",
}
TURN = storing("textureLoad(src, p, 0).gbar")
# No code page but UTF-8 has all of these, and the last character takes two units of UTF-16.
NAME = "Ünï 計算 данные 🙂"
FOLDERS = {"many scripts": f"{NAME} & 100% (1)", "over 260 characters": "/".join(["deep" * 20] * 4)}


@pytest.fixture(params=FOLDERS)
def folder(request, tmp_path):
    """A folder with an awkward path, as pumice is to be given it."""
    path = tmp_path / FOLDERS[request.param]
    reachable(path).mkdir(parents=True)
    return path


def reachable(path):
    """Python itself can use a long path on Windows only with this prefix, or a system setting."""
    return Path(rf"\\?\{path}") if sys.platform == "win32" else path


def write(path, text):
    reachable(path).write_text(text, "utf-8")
    return path


@pytest.mark.parametrize("extension", SOURCES)
def test_a_shader_and_its_include(rng, folder, extension):
    header = write(folder / f"{NAME}.h", "#define FACTOR 3u\n")
    path = write(folder / f"{NAME}.{extension}", SOURCES[extension].format(name=NAME))
    shader = pm.Shader.load(path)
    assert set(map(Path, shader.dependencies)) == {path, header}
    x = rng.integers(0, 1000, 5, np.uint32)
    expected = x * 3
    pm.Kernel(pickle.loads(pickle.dumps(shader))).run(5, x=x)
    assert_array_equal(x, expected)

    write(header, "\n#define FACTOR 3u\nnonsense here;\n")
    with pytest.raises(pm.CompileError) as caught:
        pm.Kernel(pm.Shader.load(path))
    # Slang writes forward slashes on every system.
    assert f"{header.as_posix()}:3:" in str(caught.value).replace(os.sep, "/")


def test_a_module_of_wgsl(rng, folder):
    write(folder / "factors.wesl", "const three = 3u;")
    path = write(folder / f"{NAME}.wesl", in_place("data[i] *= package::factors::three;", "u32"))
    data = rng.integers(0, 1000, 5, np.uint32)
    expected = data * 3
    pm.Kernel(pm.Shader.load(path)).run(5, data=data)
    assert_array_equal(data, expected)


@pytest.mark.parametrize("extension", ["png", "tif", "npy", "zarr"])
def test_an_image_is_written_replaced_and_read(rng, folder, extension):
    path = folder / f"{NAME}.{extension}"
    for height in 9, 5:
        image = noise(rng, height, 7)
        pm.write_image(path, image)
        assert_array_equal(pm.read_image(str(path)), image)
        assert_array_equal(pickle.loads(pickle.dumps(pm.open_image(path)))[1:3], image[1:3])
    assert os.listdir(reachable(folder)) == [path.name]


def test_an_error_names_the_file(folder, cli):
    path = folder / f"{NAME}.wgsl"
    with pytest.raises(pm.Error) as caught:
        pm.Shader.load(path)
    assert f"'{path}'" in str(caught.value)
    assert f"'{path}'" in cli("inspect", path, status=1).stderr


def test_the_cache(folder, monkeypatch):
    monkeypatch.setenv("PUMICE_CACHE_DIR", str(folder))
    pm.Shader(TURN)
    assert list(reachable(folder).glob("*.entry"))


def test_the_command_reads_and_replaces(rng, folder, cli):
    image, source, target = noise(rng, 5, 7), folder / f"{NAME}.npy", folder / f"{NAME}.tif"
    np.save(reachable(source), image)
    cli("apply", write(folder / f"{NAME}.wgsl", TURN), source, write(target, "old"))
    assert_array_equal(pm.read_image(target), image[..., [1, 2, 3, 0]])
    assert len(os.listdir(reachable(folder))) == 3


def test_workers_find_test_files(folder, cli):
    lines = "//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type\n"
    lines += "//TEST_INPUT: set data = out ubuffer(data=[19])\n// CHECK: 38\n"
    path = write(folder / f"{NAME}.wgsl", lines + in_place("data[i] *= 2;", "i32"))
    assert f"passed {path}:1" in cli("test", "-v", folder).stdout
    (result,) = pm.TestRunner(jobs=1).run(pm.find_tests([folder]))
    assert (result.outcome, result.test.file) == ("passed", path)


@pytest.mark.parametrize("extension", ["npy", "tif"])
def test_a_file_that_pumice_has_open_is_replaced(rng, tmp_path, extension):
    path, image = tmp_path / f"a.{extension}", noise(rng, 300, 300)
    pm.write_image(path, image)
    opened = pm.open_image(path)
    assert_array_equal(opened[:2], image[:2])
    pm.apply(pm.Kernel(pm.Shader(TURN)), path, out=path, tile=128)
    assert_array_equal(pm.read_image(path), image[..., [1, 2, 3, 0]])
    assert_array_equal(opened[:], image)
    del opened
    pm.write_image(path, image)  # Where the old file had to be moved aside, this removes it.
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("word", ['a "b" c', "end\\", 'x\\"y', "%PATH% ^ & $HOME", NAME])
def test_an_argument_arrives_as_it_was_given(cli, tmp_path, word):
    (tmp_path / "a.wgsl").write_text(in_place("data[i] *= 2;"))
    done = cli("run", "a.wgsl", "--groups", 1, "--device", f"no {word}", status=1)
    assert f"'no {word}'" in done.stderr


def test_every_byte_passes_through_standard_input_and_output(rng, tmp_path):
    """In text mode, Windows would change line ends, and take 0x1A for the end of the input."""
    data = np.frombuffer(b"\r\n\x1a\n" + rng.permutation(256).astype("u1").tobytes(), "u4")
    saved = io.BytesIO()
    np.save(saved, data)
    (tmp_path / "a.wgsl").write_text(in_place("data[i] += 0u;", "u32"))
    options = f"--threads {len(data)} --in data=- --out data=-"
    done = processes.run(
        "pumice", "run", "a.wgsl", *options.split(), input=saved.getvalue(), cwd=tmp_path
    )
    assert json.loads(done.stdout) == data.tolist()


@pytest.mark.needs("windows")
def test_every_spelling_of_a_windows_path(rng, tmp_path, cli):
    image, path = noise(rng, 5, 7), tmp_path / "in" / "a.png"
    path.parent.mkdir()
    pm.write_image(path, image)
    (tmp_path / "turn.wgsl").write_text(TURN)
    rooted = str(path).removeprefix(path.drive)
    spellings = [path.as_posix(), str(path).upper(), rf"\\?\{path}", rooted, r".\in\..\in/a.png"]
    for spelling in [*spellings, rf"{path.drive}in\a.png"]:
        cli("apply", tmp_path / "turn.wgsl", spelling, r"in\b.png")
        assert_array_equal(pm.read_image(tmp_path / "in/b.png"), image[..., [1, 2, 3, 0]])
        (tmp_path / "in/b.png").unlink()


@pytest.mark.needs("windows")
def test_names_that_differ_in_case_are_one_file(cli, tmp_path):
    (tmp_path / "a.wgsl").write_text(in_place("data[i] *= 2;"))
    cli("compile", "a.wgsl", "-o", "A.WGSL", status=2)
    options = "--threads 1 --set data=1 --out data=new.json --profile NEW.json"
    assert "named twice" in cli("run", "a.wgsl", *options.split(), status=2).stderr
    assert os.listdir(tmp_path) == ["a.wgsl"]


@pytest.mark.needs("windows")
def test_a_file_that_another_program_has_open_is_kept(rng, tmp_path):
    path = tmp_path / "a.png"
    path.write_text("precious")
    with path.open() as file:
        with pytest.raises(pm.Error, match="Cannot write .*a.png"):
            pm.write_image(path, noise(rng, 5, 7))
        assert file.read() == "precious"
    assert os.listdir(tmp_path) == ["a.png"]
