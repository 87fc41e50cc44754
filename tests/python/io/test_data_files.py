"""Structured .npy files and JSON through the command line, and its tables of members."""

import io
import json

import numpy as np
import pytest

SCENE = """
struct Light { color: vec3f, id: u32, power: f32 }
struct Scene { gain: f32, frame: mat2x2f, lights: array<Light> }
@group(0) @binding(0) var<storage, read_write> scene: Scene;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) { scene.lights[id.x].power *= scene.gain; }
"""
LIGHTS = """#version 450
layout(local_size_x = 1) in;
struct Light { vec3 color; uint id; float power; };
layout(std140, binding = 0) buffer A { Light source[]; };
layout(std430, binding = 1) buffer B { Light target[]; };
void main() { target[gl_GlobalInvocationID.x] = source[gl_GlobalInvocationID.x]; }
"""
COPY = """
@group(0) @binding(0) var<storage> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> copy: array<f32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) { copy[id.x] = source[id.x]; }
"""

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def shaders(tmp_path):
    for name, source in {"scene.wgsl": SCENE, "lights.comp": LIGHTS, "copy.wgsl": COPY}.items():
        (tmp_path / name).write_text(source)


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(header):
    return b"\x93NUMPY\2\0" + len(header).to_bytes(4, "little") + header.encode() + bytes(64)


def described(descr="'<f4'", shape="(2,)"):
    return with_header(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}")


def test_inspect_shows_each_member_and_the_padding_after_it(cli):
    rows = [line.split() for line in cli("inspect", "scene.wgsl").stdout.splitlines()]
    assert ["member", "type", "offset", "size", "stride", "padding"] in rows
    members = json.loads(cli("inspect", "scene.wgsl", "--json").stdout)["resources"][0]["members"]
    table = {row["member"]: (row["offset"], row["size"], row["padding"]) for row in members}
    assert table["gain"] == (0, 4, 4)
    assert table["frame"] == (8, 16, 8)
    assert table["lights[0].power"] == (48, 4, 12)
    assert set(table) <= {row[0] for row in rows if row}


def test_json_goes_in_and_comes_out(cli, tmp_path):
    lights = [{"color": [0.1, 2, 3], "id": 2**32 - 1 - i, "power": 1.5 + i} for i in range(3)]
    scene = {"gain": 2, "frame": [[1, 2], [3, "Infinity"]], "lights": lights}
    (tmp_path / "scène.JSON").write_text(json.dumps(scene, indent=1), "utf-8-sig", newline="\r\n")
    cli("run", "scene.wgsl", "--threads", 3, "--in", "scene=scène.JSON", "--out", "scene=out.json")
    for light in lights:
        light["power"] *= 2
    assert json.loads((tmp_path / "out.json").read_text()) == scene


@pytest.mark.parametrize(("version", "order"), [((1, 0), "C"), ((2, 0), "F"), ((3, 0), "C")])
def test_structured_arrays_go_in_and_come_out(cli, tmp_path, rng, version, order):
    fields = [("id", ">u2"), (("a title", "power"), "f8"), ("color", "f2", 3)]
    source = np.zeros((2, 3), np.dtype(fields, align=True), order)
    for name in source.dtype.names:
        source[name] = rng.integers(1000, size=source[name].shape)
    (tmp_path / "in.npy").write_bytes(npy(source, version))
    cli("run", "lights.comp", "--threads", 6, "--in", "source=in.npy", "--out", "target=out.npy")
    target = np.load(tmp_path / "out.npy")
    assert target.dtype == [("color", "f4", 3), ("id", "u4"), ("power", "f4")]
    for name in source.dtype.names:
        np.testing.assert_array_equal(target[name], source[name])


def test_a_block_with_a_run_time_array_is_saved_as_one_struct(cli, tmp_path):
    cli("run", "scene.wgsl", "--threads", 0, "--shape", "scene=5", "--out", "scene=a.npy")
    cli("run", "scene.wgsl", "--threads", 5, "--in", "scene=a.npy", "--out", "scene=b.npy")
    assert np.load(tmp_path / "b.npy")["lights"]["color"].shape == (5, 3)


@pytest.mark.parametrize("name", ["größe", "大きさ", 'it\'s \\ "odd"'])
def test_field_names_are_read_as_numpy_wrote_them(cli, tmp_path, name):
    version = (3, 0) if name == "大きさ" else (1, 0)
    (tmp_path / "in.npy").write_bytes(npy(np.zeros(1, [(name, "f4"), ("id", "u4")]), version))
    done = cli("run", "lights.comp", "--threads", 1, "--in", "source=in.npy", status=1)
    assert f"no member named '{name}'" in done.stderr


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not a .npy file"),
        (b"PK\3\4" + bytes(20), "zip archive"),
        (b"\x93NUMPY\7\0" + bytes(20), "version 7"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "the limit is 4 MiB"),
        (npy(np.ones(9))[:40], "cut short in its header"),
        (npy(np.ones(9))[:-1], "needs 72 bytes"),
        (npy(np.ones(2, "M8[s]")), "'<M8[s]'"),
        (npy(np.array([None])), "'|O'"),
        (with_header("{'descr': '<f4', 'shape': (2,)}"), "fortran_order"),
        (described(shape="(-2,)"), "header is damaged"),
        (described(shape=f"({2**40},)"), "cut short"),
        (described(shape=f"({2**40}, {2**40})"), "256 TiB"),
        (described(descr="[('a', " * 10_000), "64 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named_and_nothing_is_lost(cli, tmp_path, content, reason):
    (tmp_path / "in.npy").write_bytes(content)
    (tmp_path / "out.npy").write_text("old")
    files = ["--in", "source=in.npy", "--out", "copy=out.npy"]
    message = cli("run", "copy.wgsl", "--threads", 1, *files, status=1).stderr
    assert "in.npy" in message and reason in message
    assert (tmp_path / "out.npy").read_text() == "old"


@pytest.mark.parametrize(
    "inputs",
    [
        ["--in", "scene=scene.json"],
        ["--in", "scene.lights=lights.json", "--set", "scene.gain=2"],
        ["--in", "scene=scene.json", "--set", "scene.lights[1].id=8"],
    ],
)
def test_an_output_may_hold_inputs_or_lie_in_one(cli, tmp_path, inputs):
    lights = [{"color": [1, 2, i], "id": 7 + i, "power": 1.5 + i} for i in range(2)]
    scene = {"gain": 2, "frame": [[0, 0], [0, 0]], "lights": lights}
    (tmp_path / "scene.json").write_text(json.dumps(scene))
    (tmp_path / "lights.json").write_text(json.dumps(lights))
    for light in lights:
        light["power"] *= 2
    expected = {"scene.lights.power": [3, 5], "scene": scene, "scene.lights": lights}
    for names in (["scene.lights"], expected):
        outputs = [f"--out={name}=-" for name in names]
        printed = cli("run", "scene.wgsl", "--threads", 2, *inputs, *outputs).stdout
        assert list(map(json.loads, printed.splitlines())) == [expected[name] for name in names]


def test_a_block_and_its_only_array_are_one_thing(cli, tmp_path):
    light = {"color": [1, 2, 3], "id": 7, "power": 1.5}
    other = light | {"id": 8}
    (tmp_path / "a.json").write_text(json.dumps([light, light]))
    (tmp_path / "b.json").write_text(json.dumps({"target": [other, other]}))
    inputs = ["--in", "source=a.json", "--in", "B=b.json"]
    printed = cli("run", "lights.comp", "--threads", 1, *inputs, "--out", "target=-").stdout
    assert json.loads(printed) == [light, other]


def test_bare_words_are_read_as_python_writes_them(cli, tmp_path):
    (tmp_path / "in.json").write_text(json.dumps([1.5, float("nan"), -float("inf")]))
    options = ["--threads", 3, "--in", "source=in.json", "--out", "copy=-"]
    assert json.loads(cli("run", "copy.wgsl", *options).stdout) == [1.5, "NaN", "-Infinity"]


def test_a_record_of_arrays_gives_an_output_its_length(cli, tmp_path):
    columns = {"color": [[1, 2, 3], [4, 5, 6]], "id": [7, 8], "power": [1.5, 2.5]}
    (tmp_path / "a.json").write_text(json.dumps(columns))
    options = ["--threads", 2, "--in", "source=a.json", "--out", "target=-"]
    lights = json.loads(cli("run", "lights.comp", *options).stdout)
    assert {name: [light[name] for light in lights] for name in columns} == columns
