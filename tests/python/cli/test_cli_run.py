"""`pumice run`."""

import json
import os
import subprocess

import numpy as np
import processes
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from simple_kernels import ADD, DOUBLE, SCALE, in_place

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(cli, tmp_path):
    """Runs shader text with options that are given as one string."""

    def run_source(source, options, **checks):
        path = tmp_path / ("shader.comp" if "#version" in source else "shader.wgsl")
        path.write_text(source)
        return cli("run", path, *options.split(), **checks)

    return run_source


@pytest.mark.parametrize(
    "options",
    [
        "--entry tiles --threads 70,50 --set dims.x=70 --set dims.y=50",
        "--entry cells --groups 3500",
    ],
)
def test_the_example_adds(rng, run, options):
    a, b = rng.integers(-(2**30), 2**30, (2, 50, 70))
    np.save("a.npy", np.asfortranarray(a))
    np.save("b.npy", b.astype(">i4"))
    run(ADD.read_text(), f"{options} --in a=a.npy --in b=b.npy --out c=c.npy")
    assert_array_equal(np.load("c.npy"), (a + b).astype(np.int32), strict=True)


LENGTHS = """#version 450
layout(binding = 0) readonly buffer Points { vec3 points[]; };
layout(binding = 1) buffer Sums { float sums[]; };
layout(binding = 2) buffer Pairs { vec2 pairs[]; };
layout(binding = 3) buffer Totals { uint count; int corners[2][3]; };
void main() {
    uint i = gl_WorkGroupID.x;
    sums[i] = points[i].x + points[i].y + points[i].z;
    pairs[i] = points[i].zx;
    atomicAdd(count, 1);
    if (i < 6) corners[i / 3][i % 3] = int(i);
}
"""


def test_shapes_come_from_the_shader_or_the_inputs(rng, run):
    points = rng.integers(0, 99, (4, 5, 3)).astype(np.float32)
    np.save("points.npy", points)
    run(
        LENGTHS,
        "--groups 20 --in points=points.npy --out Sums=sums.npy --out pairs=pairs.npy "
        "--out corners=corners.npy --out count=count.npy",
    )
    assert_array_equal(np.load("sums.npy"), points.sum(-1), strict=True)
    assert_array_equal(np.load("pairs.npy"), points[..., [2, 0]], strict=True)
    assert_array_equal(np.load("corners.npy"), np.int32([[0, 1, 2], [3, 4, 5]]), strict=True)
    assert_array_equal(np.load("count.npy"), np.uint32(20), strict=True)


@pytest.mark.parametrize("shape", ["2,3", "2,3,2", "2x3"])
def test_a_shape_may_include_the_elements_own(run, shape):
    run(
        in_place("data[i] = vec2u(i, 9);", "vec2u"),
        f"--threads 6 --out data=o.npy --shape data={shape}",
    )
    assert np.load("o.npy").tolist() == [[[3 * y + x, 9] for x in range(3)] for y in range(2)]


def test_an_input_can_be_updated_into_an_output(rng, run):
    data = rng.integers(0, 1000, (3, 7))
    np.save("in.npy", data)
    run(DOUBLE, "--threads 21 --in data=in.npy --out data=out.npy")
    assert_array_equal(np.load("in.npy"), data, strict=True)
    assert_array_equal(np.load("out.npy"), np.float32(2 * data), strict=True)
    run(DOUBLE, "--threads 21 --in data=out.npy --out data=out.npy")
    assert_array_equal(np.load("out.npy"), 4 * data)


def test_the_shader_may_write_to_an_input_that_is_not_saved(run):
    np.save("source.npy", [1, 2, 3])
    source = SCALE.replace("read>", "read_write>").replace(
        "scale; }", "scale; source[id.x] = 0.5; }"
    )
    done = run(source, "--threads 3 --in source=source.npy --set scale=2 --out result=-")
    assert json.loads(done.stdout) == [2, 4, 6]


PARTICLES = """
struct Particle { position: vec3<f32>, id: u32, mass: f32 }
struct Cloud { moved: atomic<u32>, particles: array<Particle> }
struct Step { shift: vec3<f32>, gain: f32 }
@group(0) @binding(0) var<storage, read_write> cloud: Cloud;
@group(0) @binding(1) var<uniform> step: Step;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    cloud.particles[id.x].position += step.shift * step.gain;
    atomicAdd(&cloud.moved, 1u);
}
"""


def test_structured_arrays_both_ways(rng, run):
    particles = np.zeros(5, [("id", "i8"), ("mass", "f8"), ("position", "f4", 3)])
    for name in particles.dtype.names:
        particles[name] = rng.integers(0, 99, particles[name].shape)
    np.save("in.npy", particles)
    run(
        PARTICLES,
        '--threads 5 --in cloud.particles=in.npy --set cloud.moved=0 --out cloud.particles=out.npy --set step={"shift":[1,2,3],"gain":2}',
    )
    result = np.load("out.npy")
    assert result.dtype.names == ("position", "id", "mass")
    assert_array_equal(result["position"], particles["position"] + [2, 4, 6])
    assert_array_equal(result["id"], particles["id"])


def test_json_both_ways(run, tmp_path):
    particle = {"position": [0.5, 0, -1], "id": 7, "mass": 0.25}
    (tmp_path / "cloud.JSON").write_text(json.dumps({"moved": 10, "particles": [particle]}))
    (tmp_path / "step.json").write_text('{"shift": [1, 2, 3], "gain": 100}')
    run(
        PARTICLES,
        "--threads 1 --in cloud=cloud.JSON --in step=step.json --set step.gain=1 --out cloud=o.json",
    )
    expected = {"moved": 11, "particles": [particle | {"position": [1.5, 2, 2]}]}
    assert json.loads((tmp_path / "o.json").read_text()) == expected


NESTED = """
struct Inner { a: i32, b: i32 }
struct State { inner: Inner, turn: mat2x2<f32>, sum: i32 }
@group(0) @binding(0) var<storage, read_write> state: State;
@group(0) @binding(1) var<uniform> step: Inner;
@compute @workgroup_size(1) fn main() { state.sum = step.a * 10 + step.b; }
"""


@pytest.mark.parametrize("order", [1, -1])
def test_a_part_covers_the_whole_in_any_order(run, order):
    values = ['state.inner={"a":1,"b":2}', "state.inner.a=3", 'step={"a":4,"b":5}', "b=6"]
    options = " ".join(f"--set {value}" for value in values[::order])
    state = json.loads(run(NESTED, f"--threads 1 {options} --out state=-").stdout)
    assert (state["inner"], state["sum"]) == ({"a": 3, "b": 2}, 46)


def test_one_thing_takes_one_value(run):
    options = "--threads 1 --set step.a=1 --set a=2 --set b=3 --out state=-"
    assert "name the same thing" in run(NESTED, options, status=1).stderr


def test_a_shape_is_obeyed_or_refused(run):
    options = "--threads 1 --set a=0 --set b=0 --set state.turn=[[1,2],[3,4]] --out state=o.json"
    done = run(NESTED, f"{options} --out state.turn=- --shape state.turn=4")
    assert json.loads(done.stdout) == [1, 2, 3, 4]
    for name in ["state.turn", "state.sum", "state.inner"]:
        assert (
            "--shape" in run(NESTED, f"{options} --out {name}=- --shape {name}=3", status=1).stderr
        )
    options = "--threads 1 --set shift=1,2,3 --set gain=1 --out cloud=- --shape cloud="
    assert len(json.loads(run(PARTICLES, f"{options}2").stdout)["particles"]) == 2
    assert "--shape" in run(PARTICLES, f"{options}2,3", status=1).stderr


TEXTURES = """
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var total: texture_storage_2d<r32float, read_write>;
@group(0) @binding(2) var swapped: texture_storage_2d<rgba8unorm, write>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
    let color = textureLoad(picture, id.xy, 0);
    textureStore(total, id.xy, textureLoad(total, id.xy) + color.g);
    textureStore(swapped, id.xy, color.abgr);
}
"""


def test_textures_both_ways(rng, run):
    picture, start = rng.integers(0, 256, (5, 7, 4), np.uint8), rng.integers(0, 99, (5, 7))
    np.save("picture.npy", picture)
    np.save("start.npy", start)
    options = "--threads 7,5 --in picture=picture.npy --out swapped=swapped.npy"
    run(TEXTURES, f"{options} --in total=start.npy --out total=total.npy")
    assert_array_equal(np.load("swapped.npy"), picture[..., ::-1], strict=True)
    expected = np.float32(start + picture[..., 1] / 255)
    assert_allclose(np.load("total.npy"), expected, rtol=1e-6, strict=True)
    run(TEXTURES, f"{options} --in total=start.npy --shape swapped=2,3")
    assert_array_equal(np.load("swapped.npy"), picture[:2, :3, ::-1], strict=True)
    for shape in ["35", "5,7,3"]:
        done = run(TEXTURES, f"{options} --in total=start.npy --shape swapped={shape}", status=1)
        assert "--shape" in done.stderr


def test_set_takes_numbers_as_people_type_them(run):
    done = run(
        SCALE,
        "--threads 7 --set source=.5,-2,+3,1e2,0x10,4.,-inf --set scale=2 --out result=- --shape result=7",
    )
    assert json.loads(done.stdout) == [1, -4, 6, 200, 32, 8, "-Infinity"]


def test_defines_includes_constants_and_device(run, tmp_path, device):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers/base.glsl").write_text("const int base = 1000;\n")
    source = """#version 450
        #include "base.glsl"
        layout(constant_id = 0) const int count = 1;
        layout(binding = 0) buffer Data { int data[count]; };
        void main() { data[count - 1] = base + TENS * 10 + ONE; }"""
    options = f"-I headers -DTENS=4 -D ONE --constant count=3 --device {device.info.index}"
    assert json.loads(run(source, f"{options} --groups 1 --out data=-").stdout) == [0, 0, 1041]


def test_paths_with_spaces_and_accents(cli, tmp_path):
    (tmp_path / "dé a.txt").write_text(DOUBLE)
    with open("x=1, é.NPY", "wb") as file:
        np.save(file, [1.0, 2.0])
    cli(
        "run",
        "--in",
        "data=x=1, é.NPY",
        "dé a.txt",
        "--language=wgsl",
        "--threads=2",
        "--out",
        "data=[é] 2.npy",
    )
    assert np.load("[é] 2.npy").tolist() == [2, 4]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--threads or --groups"),
        ("--threads 1 --groups 1", "--threads or --groups"),
        ("--threads=-1", "'-1' is not a whole number"),
        ("--threads 1.5", "'1.5'"),
        ("--threads 1,", "''"),
        ("--groups 1,1,1,1", "1 to 3"),
        ("--threads 1 --threads 2", "--threads"),
        ("--threads 1 --in a.npy", "'a.npy'"),
        ("--threads 1 --in data=", "'data='"),
        ("--threads 1 --in data=a.xlsx", ".npy, .npz, .json, .csv"),
        ("--threads 1 --set data=1,two", "'two' is not a number"),
        ("--threads 1 --set data=[1,", "--set data"),
        ("--threads 1 --set data=1 --set data=2", "twice"),
        ("--threads 1 --set data=1 --in data=a.npy", "both"),
        ("--threads 1 --out a=o.npy --out b=./o.npy", "twice"),
        ("--threads 1 --shape data=4", "no --out"),
        ("--threads 1 --language metal", "wgsl"),
        ("--threads 1 --frobnicate", "--frobnicate"),
    ],
)
def test_usage_errors(run, options, words):
    assert words in run(DOUBLE, options, status=2).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--in source=absent.npy --set scale=1", "absent.npy"),
        ("--in source=cut.npy --set scale=1", "cut.npy"),
        ("--in source=text.npy --set scale=1", "text.npy"),
        ("--in sorce=good.npy --set scale=1", "Did you mean 'source'?"),
        ("--in source=good.npy", "scale"),
        ("--in source=good.npy --out scale=new.npy", "never writes"),
        ("--in source=good.npy --set scale=1,2", "scale"),
        ("--set source=1,2 --set scale=1", "--shape result="),
        ("--set source=1,2 --set scale=1 --shape result=99999999,99999999", "limit|at most"),
        ("--in source=good.npy --out scale=absent/o.npy", "absent/o.npy"),
        ("--in source=good.npy --set scale=1 --device absent", "absent"),
    ],
)
def test_a_failed_run_leaves_files_alone(run, tmp_path, options, words):
    np.save("good.npy", np.ones(100))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-1])
    (tmp_path / "text.npy").write_text("1, 2, 3")
    (tmp_path / "old.npy").write_text("precious")
    done = run(SCALE, f"--threads 1 --out result=old.npy {options}", status=1)
    assert any(word in done.stderr for word in words.split("|"))
    assert (tmp_path / "old.npy").read_text() == "precious"
    assert sorted(os.listdir()) == ["cut.npy", "good.npy", "old.npy", "shader.wgsl", "text.npy"]


def test_ctrl_c_leaves_files_alone(tmp_path):
    """The last output is more than a pipe holds, so the first waits under its temporary name."""
    (tmp_path / "scale.wgsl").write_text(SCALE)
    (tmp_path / "old.npy").write_text("precious")
    np.save("source.npy", np.arange(200_000))
    options = "--threads 1 --in source=source.npy --set scale=1 --out result=old.npy --out source=-"
    command = ["pumice", "run", "scale.wgsl", *options.split()]
    with processes.start_interruptible(*command, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        processes.press_ctrl_c(process)
        process.stdout.read()
    assert process.returncode == processes.INTERRUPTED
    assert (tmp_path / "old.npy").read_text() == "precious"
    assert sorted(os.listdir()) == ["old.npy", "scale.wgsl", "source.npy"]


@pytest.mark.parametrize("option", ["--profile", "--profile trace.json", "--profile=trace.json"])
def test_a_profile_goes_to_standard_error_and_a_trace(rng, cli, tmp_path, option):
    data = rng.random(64, np.float32)
    np.save("data.npy", data)
    (tmp_path / "double.wgsl").write_text(DOUBLE)
    options = "double.wgsl --threads 64 --in data=data.npy --out data=-"
    done = cli("run", *option.split(), *options.split())
    assert_array_equal(np.float32(json.loads(done.stdout)), data * 2)
    assert "double.wgsl:main" in done.stderr
    assert os.path.exists("trace.json") == ("trace" in option)
    if "trace" in option:
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        assert [it["name"] for it in events if it.get("cat") == "kernel"] == ["double.wgsl:main"]


def test_a_trace_does_not_replace_an_output(run):
    options = "--threads 64 --out data=a.json --profile a.json"
    assert "named twice" in run(DOUBLE, options, status=2).stderr
