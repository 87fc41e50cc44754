"""Each mistake raises an error that says what to do, and leaves the device usable."""

import pickle

import numpy as np
import pytest
from helpers import anew, message
from simple_kernels import ADD, DOUBLE, SCALE, kernel

import pumice as pm

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def device_stays_usable():
    yield
    data = np.float32([1, 2, 3])
    kernel(DOUBLE).run(3, data=data)
    assert data.tolist() == [2, 4, 6]


@pytest.mark.parametrize(
    "error",
    [
        pm.Error,
        pm.CompileError,
        pm.BindingError,
        pm.LimitError,
        pm.BoundsError,
        pm.DeviceError,
        pm.FeatureError,
    ],
)
def test_errors_cross_processes(error):
    copy = pickle.loads(pickle.dumps(error("why")))
    assert (type(copy), str(copy), error.__module__) == (error, "why", "pumice")
    assert isinstance(copy, pm.Error)


@pytest.mark.parametrize(
    ("name", "source", "place"),
    [
        ("bad.wgsl", "@compute @workgroup_size(1)\nfn main() {\n    let x = missing;\n}", "3:13"),
        ("bad.comp", "#version 450\nvoid main() {\n    int x = missing;\n}", "3:13"),
    ],
)
def test_a_compile_error_shows_its_place(tmp_path, name, source, place):
    (tmp_path / name).write_text(source)
    text = message(pm.CompileError, pm.Shader.load, tmp_path / name)
    assert f"{name}:{place}" in text
    assert "x = missing;" in text


def test_a_message_may_quote_bytes_that_are_not_utf8(tmp_path):
    (tmp_path / "bad.comp").write_bytes(b"#version 450\nvoid main() { missing; } // caf\xe9\n")
    assert "bad.comp" in message(pm.CompileError, pm.Shader.load, tmp_path / "bad.comp")


def test_a_missing_file(tmp_path):
    assert "absent.wgsl" in message(pm.Error, pm.Shader.load, tmp_path / "absent.wgsl")
    assert "Shader.load" in message(TypeError, pm.Shader, tmp_path / "absent.wgsl")


@pytest.mark.parametrize(
    "damage",
    [
        lambda code: b"",
        lambda code: code[:-1],
        lambda code: code[:-8],
        lambda code: code[4:],
        lambda code: code[:20] + code[:19:-1],
    ],
)
def test_damaged_spirv(damage):
    assert "SPIR-V" in message(pm.CompileError, pm.Shader, damage(pm.Shader(DOUBLE).spirv()))


@pytest.mark.parametrize("entry", [None, "tile"])
def test_an_entry_point_must_be_chosen(entry):
    text = message(pm.BindingError, pm.Kernel, pm.Shader.load(ADD), entry)
    assert "tiles" in text and "cells" in text


def test_a_wrong_name_lists_the_right_ones():
    text = message(pm.BindingError, kernel(SCALE).set, sorce=[1.0])
    assert "'sorce'" in text and "Did you mean 'source'?" in text
    assert "result" in text and "scale" in text


def test_a_missing_binding():
    text = message(pm.BindingError, kernel(SCALE).run, 1, source=[1.0], scale=1)
    assert "'result'" in text


def test_a_missing_member():
    add = kernel(ADD.read_text(), entry="tiles")
    assert "dims.y" in message(pm.BindingError, add.run, 1, {"dims.x": 1}, a=[1], b=[2], c=[0])


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (lambda: pm.Buffer.zeros(4, np.float64), "float64"),
        (lambda: pm.Buffer([1, 2]), "int32"),
        (lambda: np.zeros(4, np.int32), "int32"),  # It could not hold the result.
        (lambda: np.zeros(4, np.complex64), "complex"),
        (lambda: np.broadcast_to(np.float32(1), 4), "read-only"),
        (lambda: "1.0", "str"),
        (lambda: None, "None"),
    ],
)
def test_a_wrong_type(value, words):
    text = message(pm.BindingError, kernel(DOUBLE).run, 4, data=value())
    assert "data" in text and words in text


def test_a_failed_call_binds_nothing():
    scale = kernel(SCALE)
    result = np.zeros(1, np.float32)
    scale.set(source=[3.0], result=result, scale=2)
    message(pm.BindingError, scale.run, 1, scale=100, source={"not": 1})
    scale.dispatch(1)
    assert result[0] == 6


@pytest.mark.parametrize("small", [lambda: pm.Buffer(size=36), lambda: pm.Buffer.zeros(9)])
def test_a_buffer_too_small(small):
    fixed = kernel(DOUBLE.replace("array<f32>", "array<f32, 10>"))
    text = message(pm.BindingError, fixed.set, data=small())
    assert "data" in text
    assert ("36" in text and "40" in text) or ("9" in text and "10" in text)


def test_a_missing_feature_is_named(device):
    source = """#version 450
        layout(binding = 0) buffer Data { double x; };
        void main() { x *= x; }"""
    lesser = anew(disable=["shaderFloat64"])
    assert not lesser.info.has("shaderFloat64")
    assert "shaderFloat64" in message(pm.FeatureError, kernel, source, device=lesser)


@pytest.mark.parametrize("selector", ["no such card", 99, -1])
def test_an_unknown_device_lists_those_there_are(device, selector):
    assert device.name in message(pm.DeviceError, pm.Device, selector)
    assert device.name in message(pm.DeviceError, pm.Buffer, size=4, device=selector)


@pytest.mark.needs("driver variables")
def test_no_vulkan_driver(python, cli, tmp_path):
    no_driver = {"VK_DRIVER_FILES": str(tmp_path / "none.json")}
    done = python(
        f"""
        import pumice as pm
        assert pm.Shader({DOUBLE!r}).layout("data").stride == 4
        for action in pm.devices, pm.Device, lambda: pm.Buffer(size=4):
            try:
                action()
            except pm.DeviceError as error:
                print(repr(error))
        """,
        env=no_driver,
    )
    lines = done.stdout.splitlines()
    assert len(lines) == 3
    assert all("driver" in line and "install" in line.lower() for line in lines)
    assert "driver" in cli("devices", env=no_driver, status=1).stderr


def test_a_misspelled_feature_cannot_be_disabled(device):
    with pytest.raises(pm.DeviceError, match="Did you mean 'shaderFloat64'"):
        anew(disable=["shaderFlot64"])


def test_names_that_are_not_text_are_refused_whole():
    class Key:
        def __repr__(self):
            return "\udc80"

    message(UnicodeEncodeError, pm.Buffer, [{Key(): 1}])
    message(UnicodeEncodeError, kernel(DOUBLE).set, {"\udc80": 1})
    message(UnicodeEncodeError, pm.Shader, "#version 450", defines={"A": "\udc80"})
    message(pm.BindingError, kernel(DOUBLE).set, {"data\0more": [1.0]})


def test_too_many_resources_for_an_array_are_counted():
    rows = kernel(
        "#version 450\nbuffer Row { int x; } rows[2]; void main() { rows[1].x = rows[0].x; }"
    )
    text = message(pm.BindingError, rows.set, rows=[pm.Buffer([1])] * 3)
    assert "'rows' takes at most 2 elements, but got 3" in text
