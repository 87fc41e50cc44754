"""The driver accepts the pipelines of the example shaders, the test shaders and the tuned kernels.

No result is read, so these tests suit a driver that compiles for a GPU but executes nothing. A
refused pipeline is a DeviceError, and a crash in the driver's compiler ends the run.
"""

import faulthandler
import sys
from pathlib import Path

import ml_dtypes
import pytest

import pumice as pm
from pumice import ops

ROOT = Path(__file__).parents[2]
LIBRARIES = ["shapes.slang", "train.slang"]
SHADERS = sorted(
    path
    for folder in ("examples", "tests/shaders")
    for path in (ROOT / folder).iterdir()
    if path.suffix in (".wgsl", ".comp", ".slang", ".hlsl") and path.name not in LIBRARIES
)
OPTIONS = {
    "histogram.comp": {"defines": {"BINS": 4}},
    "dynamic_dispatch.slang": {
        "slang": pm.SlangOptions(conformances=["Circle:IShape", "Box:IShape"])
    },
}
NEEDS = {
    "cooperative_map.slang": ["cooperativeMatrixPerElementOperations"],
    "narrow_types.slang": ["shaderFloat16", "shaderInt64", "shaderFloat64"],
}
ELEMENTS = ["int32", "uint32", "float32"]


@pytest.fixture(autouse=True)
def recording():
    """Records each test into a graph that is never replayed, so that nothing waits for it."""
    before = pm.validation_messages()
    # Under drm-shim nothing executes, so a wait for a result could hang the run.
    faulthandler.dump_traceback_later(600, exit=True, file=sys.__stderr__)
    with pm.record():
        yield
    faulthandler.cancel_dump_traceback_later()
    assert pm.validation_messages() == before


def options_for(path):
    info = pm.Device().info
    if missing := [name for name in NEEDS.get(path.name, []) if not info.has(name)]:
        pytest.skip(f"{info.name} lacks {', '.join(missing)}")
    if path.name != "cooperative_matrix.slang":
        return OPTIONS.get(path.name, {})
    for shape in info.cooperative_matrices:
        if (shape.a, shape.c, shape.scope) == ("float16", "float32", "subgroup"):
            lanes = info.limits.subgroup_size
            return {"defines": {"M": shape.m, "N": shape.n, "K": shape.k, "SUBGROUP": lanes}}
    pytest.skip(f"{info.name} has no float16 cooperative matrices")


@pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.name)
def test_shader_files(path):
    shader = pm.Shader.load(path, **options_for(path))
    assert shader.interface.entry_points
    for entry in shader.interface.entry_points:
        if entry.stage == "fragment":
            pm.draw(shader, pm.Texture(size=(8, 8)))
        elif entry.stage == "compute":
            for checked in (False, True):
                kernel = pm.Kernel(shader, entry.name, checked=checked)
                assert kernel.workgroup_size == entry.workgroup_size


@pytest.mark.parametrize("count", [100, 2**22])
def test_a_function_and_its_gradient(count):
    predict = pm.Shader.load(ROOT / "examples/train.slang").function("predict")
    shapes = {"slopes": (16, 2), "biases": (16,), "weights": (16,), "offset": ()}
    network = {name: pm.Buffer.empty(shape, "f4") for name, shape in shapes.items()}
    points = pm.Buffer.empty((count, 2), "f4")
    assert predict(network, points).shape == (count,)
    double = pm.Shader("fn double(x: vec2f) -> vec2f { return 2 * x; }").function("double")
    assert double(points).shape == points.shape
    assert predict.vjp(1.0, network, points[:100])[0]["slopes"].shape == (16, 2)


@pytest.mark.parametrize("dtype", ["float32", "float16", ml_dtypes.bfloat16, "int8"])
@pytest.mark.parametrize(
    ("side", "depth", "transposed"), [(256, 256, False), (67, 4099, False), (256, 256, True)]
)
def test_every_matmul_method(dtype, side, depth, transposed):
    """Aligned operands, unaligned ones with a split depth, and transposed ones with an epilogue."""
    a, b = pm.Buffer.empty((side, depth), dtype), pm.Buffer.empty((depth, side), dtype)
    options = {
        "transpose_a": True,
        "transpose_b": True,
        "epilogue": "value + bias[column]",
        "bind": {"bias": pm.Buffer.empty(side, "float32")},
        "dtype": "float16",
    }
    methods = ops.matmul_methods(dtype)
    assert methods
    for method in methods:
        product = ops.matmul(a, b, method=method, **(options if transposed else {}))
        assert product.shape == (side, side)


@pytest.mark.parametrize("dtype", ELEMENTS)
@pytest.mark.parametrize("values", [None, "uint32", "float64"])
def test_sort(dtype, values):
    keys = pm.Buffer.empty({None: 3_000_017, "uint32": 1_000_003, "float64": 10_007}[values], dtype)
    result = ops.sort(keys, pm.Buffer.empty(len(keys), values))[1] if values else ops.sort(keys)
    assert (result.shape, result.dtype) == (keys.shape, values or dtype)


@pytest.mark.parametrize("dtype", ELEMENTS)
@pytest.mark.parametrize("method", ["look_back", "no_wait", "passes"])
def test_scan(dtype, method):
    for exclusive in (False, True):
        sums = ops.scan(pm.Buffer.empty(300_007, dtype), exclusive, method=method)
        assert (sums.shape, sums.dtype) == ((300_007,), dtype)


@pytest.mark.parametrize("dtype", ELEMENTS)
@pytest.mark.parametrize("op", ["sum", "min", "max"])
def test_reduce(dtype, op):
    assert ops.reduce(pm.Buffer.empty(300_007, dtype), op).shape == ()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32"])
@pytest.mark.parametrize(("channels", "edge"), [(1, "zero"), (2, "clamp"), (4, "zero")])
def test_blur(dtype, channels, edge):
    """The radii are on each side of those at which bytes are summed in a wider type."""
    image = pm.Buffer.empty((40, 50, channels), dtype)
    for radius in (3, 200, 3000):
        blurred = ops.box_blur(image, radius, edge=edge)
        assert (blurred.shape, blurred.dtype) == (image.shape, dtype)


@pytest.mark.parametrize(
    ("dtype", "sigma"), [("float32", 3), ("float16", 0.5), ("uint8", 1), ("float64", 2)]
)
def test_filters(dtype, sigma):
    """Sums across and along the last axis, and medians by a network and by a search."""
    image = pm.Buffer.empty((40, 50), dtype)
    for result in (
        ops.gaussian_filter(image, sigma),
        ops.convolve(image, [[1, 2, 3], [4, 5, 6]]),
        ops.median_filter(image, 5),
        ops.median_filter(image, 15),
    ):
        assert (result.shape, result.dtype) == (image.shape, dtype)
