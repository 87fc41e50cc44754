"""The command drops no result in silence, guesses no length, and leaves no stray file."""

import itertools
import json
import os
import signal
import time

import numpy as np
import processes
import pytest
from image_kernels import COPY, noise, storing, wgsl
from numpy.testing import assert_array_equal
from simple_kernels import DOUBLE, SCALE

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def command(cli, tmp_path, monkeypatch):
    """Enters `tmp_path`, and runs `run` or `apply` on shader text, with options as one string."""
    monkeypatch.chdir(tmp_path)

    def run_source(verb, source, options, **checks):
        name = "shader.comp" if "#version" in source else "shader.wgsl"
        (tmp_path / name).write_text(source)
        return cli(verb, name, *options.split(), **checks)

    return run_source


def shown(text):
    pairs = (line.split(" = ") for line in text.splitlines())
    return {name: json.loads(value) for name, value in pairs}


def test_with_no_out_the_result_is_printed(rng, command):
    data = rng.integers(0, 99, 2000)
    np.save("data.npy", data)
    done = command("run", DOUBLE, "--threads 2000 --in data=data.npy")
    assert shown(done.stdout) == {"data": (2 * data).tolist()}
    assert shown(command("run", DOUBLE, "--threads 2 --set data=3,4").stdout) == {"data": [6, 8]}


def test_an_unbound_result_is_refused_with_the_remedy(command):
    done = command("run", SCALE, "--threads 2 --set source=1,2 --set scale=3", status=1)
    assert "--out result=FILE" in done.stderr


def test_members_that_are_not_saved_are_shown(command):
    source = """#version 450
    layout(binding = 0) buffer Sums { int step; int total; int items[]; };
    void main() { total += step; items[1] = 7; }"""
    options = "--threads 1 --set step=4 --set total=1 --set items=[2,3]"
    assert shown(command("run", source, options).stdout) == {"total": 5, "items": [2, 7]}
    done = command("run", source, f"{options} --out items=-")
    assert (json.loads(done.stdout), shown(done.stderr)) == ([2, 7], {"total": 5})


def test_apply_shows_saves_or_mentions_what_else_is_written(rng, command):
    source = wgsl(
        """let c = textureLoad(src, p, 0);
        atomicAdd(&count, 1u);
        atomicAdd(&bins[u32(round(c.r * 255.0))], 1u);
        textureStore(dst, p, c);
        textureStore(other, p, c.abgr);""",
        """@group(0) @binding(2) var<storage, read_write> count: atomic<u32>;
        @group(0) @binding(3) var<storage, read_write> bins: array<atomic<u32>>;
        @group(0) @binding(4) var other: texture_storage_2d<rgba8unorm, write>;""",
    )
    image = noise(rng, 40, 48)
    np.save("in.npy", image)
    options = "in.npy out.npy --passes 2 --set count=5 --out bins=bins.npy --shape bins=256"
    done = command("apply", source, f"{options} --out other=other.npy")
    assert shown(done.stderr) == {"count": 5 + 2 * 40 * 48}
    assert_array_equal(np.load("bins.npy"), 2 * np.bincount(image[..., 0].ravel(), minlength=256))
    assert_array_equal(np.load("other.npy"), image[..., ::-1])
    assert_array_equal(np.load("out.npy"), image)
    assert "--out other=FILE" in command("apply", source, f"{options} --in other=in.npy").stderr


LOOK_UP = """
@group(0) @binding(0) var<storage> table: array<f32>;
@group(0) @binding(1) var<storage> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> found: array<f32>;
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&keys) { found[id.x] = table[keys[id.x]]; }
}"""


@pytest.mark.parametrize(
    ("entries", "grid", "certain"),
    [
        (3, "--threads 6", True),
        (3, "--groups 2", True),
        (6, "--threads 6", True),
        (6, "--threads 8", True),
        (7, "--threads 8", False),
        (6, "--threads 7", False),
        (9, "--threads 6", False),
        (3, "--threads 3", False),
        (6, "--threads 12", False),
        (6, "--groups 3", False),
    ],
)
def test_a_length_is_certain_or_asked_for(rng, command, entries, grid, certain):
    table, keys = rng.integers(0, 99, entries), rng.integers(0, entries, 6)
    np.save("table.npy", table)
    np.save("keys.npy", keys)
    for inputs in itertools.permutations(["--in table=table.npy", "--in keys=keys.npy"]):
        options = f"{grid} {' '.join(inputs)} --out found=-"
        done = command("run", LOOK_UP, options, status=0 if certain else 1)
        if certain:
            assert json.loads(done.stdout) == table[keys].tolist()
        else:
            assert "--shape found=" in done.stderr


@pytest.mark.parametrize("guard", ["", "if id.x < 16"])
def test_threads_that_only_seem_rounded_up_lose_no_result(rng, command, guard):
    source = f"""@group(0) @binding(0) var<storage> tile: array<i32>;
        @group(0) @binding(1) var<storage, read_write> row: array<i32>;
        @compute @workgroup_size(16) fn main(@builtin(global_invocation_id) id: vec3u) {{
            {guard} {{ row[id.x] = tile[id.x % 4]; }}
        }}"""
    tile = rng.integers(0, 99, 4)
    np.save("tile.npy", tile)
    options = "--threads 16 --in tile=tile.npy --out row=row.npy"
    assert "--shape row=" in command("run", source, options, status=1).stderr
    assert not os.path.exists("row.npy")
    command("run", source, f"{options} --shape row=16")
    assert_array_equal(np.load("row.npy"), np.tile(tile, 4))


def test_many_members_are_set_one_by_one(rng, command):
    source = """@group(0) @binding(0) var<storage, read_write> a: array<i32, 1500>;
        @compute @workgroup_size(1) fn main() { a[0] += 1; }"""
    values = rng.integers(0, 99, 1500)
    options = " ".join(f"--set a[{i}]={values[i]}" for i in rng.permutation(1500))
    values[0] += 1
    assert shown(command("run", source, f"--threads 1 {options}").stdout) == {"a": values.tolist()}


@pytest.mark.parametrize(
    "arguments",
    [
        "compile copy.wgsl -o asked.spv",
        pytest.param(
            "apply copy.wgsl in.npy asked.npy",
            marks=pytest.mark.not_on(
                "swiftshader", "the limit on files kills the driver's compiler with SIGBUS"
            ),
        ),
        "test double.wgsl --junit asked.xml",
    ],
)
@pytest.mark.needs("resource limits")
def test_a_write_error_names_the_file_that_was_asked_for(rng, tmp_path, arguments):
    """These fail before they need device memory, which lavapipe keeps in a file of its own."""
    import resource

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    (tmp_path / "copy.wgsl").write_text(COPY)
    (tmp_path / "double.wgsl").write_text(DOUBLE)
    np.save("in.npy", noise(rng, 8, 8))
    before = sorted(os.listdir())
    done = processes.run("pumice", *arguments.split(), text=True, preexec_fn=limit_files)
    assert done.returncode == 1
    assert "Cannot write 'asked." in done.stderr
    assert sorted(os.listdir()) == before


def test_the_next_write_removes_what_a_killed_apply_left(rng, tmp_path, cli):
    (tmp_path / "turn.wgsl").write_text(storing("textureLoad(src, p, 0).gbar"))
    np.save("in.npy", noise(rng, 256, 256))
    results = tmp_path / "results"
    results.mkdir()

    def filled():
        try:
            return [path for path in results.glob(".*/*.npy") if path.stat().st_size > 256**2]
        except FileNotFoundError:
            return []

    slow = ["pumice", "apply", "turn.wgsl", "in.npy", "results/slow.npy", "--passes", "100000000"]
    with processes.start(*slow) as process:
        try:
            while not filled():
                assert process.poll() is None
                time.sleep(0.05)
            cli("compile", "turn.wgsl", "-o", "results/a.spv")
            assert filled(), "The file of a writer that is alive must stay"
        finally:
            process.kill()
    cli("compile", "turn.wgsl", "-o", "results/a.spv")
    assert os.listdir(results) == ["a.spv"]
