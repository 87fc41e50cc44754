"""What a Shader takes and tells in Python. None of it needs a device."""

import pickle

import numpy as np
import pytest
from simple_kernels import ADD, DOUBLE

import pumice as pm

pytestmark = pytest.mark.once

LIGHTS = """#version 450
layout(local_size_x = 8, local_size_y = 2) in;
layout(constant_id = 3) const float gain = 1.5;
struct Light { vec3 color; float range; vec2 spot; };
layout(std430, set = 1, binding = 2) buffer Scene { uint count; Light lights[]; } scene;
void main() { scene.lights[scene.count].range = gain; }
"""


def test_layout():
    scene = pm.Shader(LIGHTS).layout("scene")
    spot = scene["lights[2].spot"]
    assert (spot.offset, spot.size, spot.type, spot.path) == (96, 8, "vec2", "scene.lights[2].spot")
    assert scene["lights"][np.int32(2)]["spot"].offset == 96
    assert (scene["lights"].stride, scene.members) == (32, ["count", "lights"])
    assert "offset 96" in repr(spot)
    with pytest.raises(pm.BindingError, match="color"):
        scene["lights[0].colour"]
    with pytest.raises(TypeError):
        list(scene["lights"])


def test_interface():
    interface = pm.Shader(LIGHTS).interface
    (entry,), (scene,), (gain,) = interface.entry_points, interface.parameters, interface.constants
    assert (entry.name, entry.stage, entry.workgroup_size) == ("main", "compute", (8, 2, 1))
    assert (scene.name, scene.block_name, scene.set, scene.binding) == ("scene", "Scene", 1, 2)
    assert repr(gain) == "Constant(name='gain', id=3, type='float32', default_value=1.5)"


@pytest.mark.parametrize("form", [bytes, bytearray, lambda code: np.frombuffer(code, np.uint32)])
def test_bytes_are_spirv(form):
    shader = pm.Shader(form(pm.Shader.load(ADD).spirv("cells")))
    assert shader.language == "spirv"
    assert [entry.name for entry in shader.interface.entry_points] == ["cells"]


def test_language_and_name_can_be_given():
    shader = pm.Shader(DOUBLE.encode(), "WGSL", name="twice")
    assert repr(shader) == "<pumice.Shader twice, wgsl>"
    with pytest.raises(pm.Error, match="glsl"):
        pm.Shader(DOUBLE, "metal")


def test_defines_take_python_values(tmp_path):
    (tmp_path / "size.glsl").write_text("#define DEPTH 5\n")
    source = """#version 450
        #include "size.glsl"
        #if defined(EMPTY) && WIDE && !NARROW
        layout(local_size_x = WIDTH, local_size_y = HEIGHT, local_size_z = DEPTH) in;
        #endif
        void main() {}"""
    defines = {"WIDTH": 3, "HEIGHT": "2 * 2", "EMPTY": None, "WIDE": True, "NARROW": False}
    shader = pm.Shader(source, defines=defines, include_dirs=[tmp_path])
    assert shader.interface.entry_points[0].workgroup_size == (3, 4, 5)
    shader = pm.Shader(source, defines=defines, includes={"size.glsl": "#define DEPTH 6\n"})
    assert shader.interface.entry_points[0].workgroup_size == (3, 4, 6)
    with pytest.raises(TypeError, match="defines must be a dict"):
        pm.Shader(source, defines=["WIDE"])


def test_a_pickled_shader_needs_no_files(tmp_path):
    main, header = tmp_path / "main.comp", tmp_path / "size.glsl"
    main.write_text('#version 450\n#include "size.glsl"\nvoid main() {}')
    header.write_text("layout(local_size_x = WIDTH) in;\n")
    shader = pm.Shader.load(main, defines={"WIDTH": 7})
    assert shader.dependencies == [main, header]
    saved = pickle.dumps(shader)
    main.unlink()
    header.unlink()
    assert pickle.loads(saved).interface.entry_points[0].workgroup_size == (7, 1, 1)


def test_a_shaders_device_is_the_default_for_what_is_made_from_it(tmp_path, device):
    other, path = pm.Device(""), tmp_path / "one.wgsl"
    path.write_text("""@group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() { n = 1; }""")
    for shader in (pm.Shader(path.read_text(), device=other), pm.Shader.load(path, device=other)):
        assert pm.Kernel(shader).device == shader.buffer("n").device == other != device
        assert pm.Kernel(shader, device=device).device == device
    assert pm.Kernel(pm.Shader.load(path)).device == device
