"""`pumice inspect`, `compile` and `devices`, and what all commands share."""

import json
import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import processes
import pytest
from simple_kernels import ADD

import pumice as pm

pytestmark = pytest.mark.once

SCENE = """#version 450
layout(local_size_x = 8, local_size_y = 4) in;
layout(constant_id = 5) const int bounces = 3;
struct Light { float range; vec3 color; };
layout(std140, set = 1, binding = 2) uniform Scene { float weights[2]; mat3 turn; Light sun; } scene;
layout(std430, binding = 0) buffer Lights { uint count; Light lights[]; };
layout(push_constant) uniform Push { int frame; };
void main() { lights[bounces].range = scene.weights[1]; }
"""


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "scene.comp").write_text(SCENE)
    return "scene.comp"


def test_version_and_help(cli):
    assert cli("--version").stdout == f"pumice {pm.__version__}\n"
    assert "inspect" in cli("--help").stdout
    assert "--threads" in cli("run", "--help").stdout


@pytest.mark.parametrize("arguments", [[], ["frobnicate"], ["inspect"], ["devices", "extra"]])
def test_usage_errors(cli, arguments):
    done = cli(*arguments, status=2)
    assert done.stderr.count("pumice:") <= 1
    assert "--help" in done.stderr and not done.stdout


def test_inspect_prints_tables(cli, scene):
    rows = [" ".join(line.split()) for line in cli("inspect", scene).stdout.splitlines()]
    assert "main compute 8 x 4 x 1" in rows
    assert "bounces 5 int32 3" in rows
    start = rows.index("Block scene: 108 bytes")
    assert rows[start + 1 : start + 8] == [
        "member type offset size stride padding",
        "weights float[2] 0 32 16 0",
        "weights[0] float 0 4 - 12",
        "turn mat3 32 48 16 0",
        "sun Light 80 28 - 0",
        "sun.range float 80 4 - 12",
        "sun.color vec3 96 12 - 0",
    ]
    assert "Block Lights: 16 bytes, then a run-time array" in rows
    assert "lights[0] Light 16 28 - 4" in rows


def test_inspect_prints_json(cli, scene):
    report = json.loads(cli("inspect", scene, "--json").stdout)
    assert report["entry_points"] == [
        {"name": "main", "stage": "compute", "workgroup_size": [8, 4, 1]}
    ]
    assert report["constants"] == [{"name": "bounces", "id": 5, "type": "int32", "default": 3}]
    resources = {resource["name"]: resource for resource in report["resources"]}
    assert {name: (r["set"], r["binding"], r["access"]) for name, r in resources.items()} == {
        "scene": (1, 2, "read"),
        "Lights": (0, 0, "write"),
        "Push": (None, None, "unused"),
    }
    assert resources["Lights"]["members"][1] == {
        "member": "lights",
        "type": "Light[]",
        "offset": 16,
        "size": None,
        "stride": 32,
        "padding": 0,
    }


def test_compiled_spirv_runs(cli, tmp_path, rng):
    cli("compile", ADD, "-o", "add.spv")
    a, b, c = rng.integers(0, 1000, (3, 9), np.int32)
    pm.Kernel(pm.Shader.load(tmp_path / "add.spv"), "cells").run(9, a=a, b=b, c=c)
    assert (c == a + b).all()


def test_a_compile_error_leaves_the_output_alone(cli, tmp_path):
    (tmp_path / "bad.wgsl").write_text("fn main() {\n  oops\n}")
    (tmp_path / "old.spv").write_text("precious")
    assert "bad.wgsl:" in cli("compile", "bad.wgsl", "-o", "old.spv", status=1).stderr
    assert (tmp_path / "old.spv").read_text() == "precious"


def test_compile_never_replaces_its_source(cli, scene, tmp_path):
    cli("compile", scene, "-o", f"./{scene}", status=2)
    cli("compile", scene)
    assert [path.read_text() for path in tmp_path.iterdir()] == [SCENE]


def test_an_empty_file_name_is_not_a_missing_option(cli, scene):
    assert "--output: the name" in cli("compile", scene, "-o", "", status=2).stderr
    assert "--junit: the name" in cli("test", scene, "--junit", "", status=2).stderr


@pytest.mark.needs("fifo")
def test_ctrl_c_stops_compile_while_it_writes(scene, tmp_path):
    """The output is a pipe, so the command waits there until it is read."""
    os.mkfifo(tmp_path / "out.spv")
    with processes.start("pumice", "compile", scene, "-o", "out.spv", cwd=tmp_path) as process:
        status, caught = Path(f"/proc/{process.pid}/status"), 0
        while not caught >> (signal.SIGTERM - 1) & 1:
            assert process.poll() is None
            time.sleep(0.02)
            caught = int(re.search(r"SigCgt:\s*(\w+)", status.read_text())[1], 16)
        process.send_signal(signal.SIGINT)
        (tmp_path / "out.spv").read_bytes()
    assert process.returncode == -signal.SIGINT


def test_inspect_and_compile_need_no_driver(cli, scene):
    for command in "inspect", "compile":
        cli(command, scene, env={"VK_DRIVER_FILES": "absent.json"})


def test_devices_agree_with_python(cli):
    text = cli("devices").stdout
    for info, report in zip(pm.devices(), json.loads(cli("devices", "--json").stdout), strict=True):
        assert (report["name"], report["features"]) == (info.name, info.features)
        limits = [name for name in dir(info.limits) if not name.startswith("_")]
        assert report["limits"] == json.loads(
            json.dumps({name: getattr(info.limits, name) for name in limits})
        )
        assert len(report["cooperative_matrices"]) == len(info.cooperative_matrices)
        shapes = [repr(shape).strip("<>") for shape in info.cooperative_matrices]
        assert all(word in text for word in [info.name, *limits, *info.features, *shapes])


def test_features_can_be_turned_off(cli, tmp_path):
    source = "#version 450\nlayout(binding = 0) buffer Data { double x; };\nvoid main() { x += 1; }"
    (tmp_path / "double.comp").write_text(source)
    off = {"PUMICE_DISABLE": "shaderFloat64"}
    done = cli("run", "double.comp", "--groups=1", "--out=x=-", env=off, status=1)
    assert "shaderFloat64" in done.stderr


def test_compile_checks_a_shader_whose_constant_has_no_default(cli, tmp_path):
    (tmp_path / "s.wgsl").write_text("override n: u32; @compute @workgroup_size(n) fn main() {}")
    assert cli("compile", "s.wgsl").stderr == ""
    assert "'n'" in cli("compile", "s.wgsl", "-o", "s.spv", status=1).stderr
