"""pumice/pumice.h for ctypes, read from the header as a generator of bindings would read it.

`c.buffer_at(buffer, 2)` calls pumice_buffer_at, returns its outputs and raises CError for a status.
`c.SCALAR_F32` is an enumerator, and `make("array", ndim=1)` fills a pumice_array.
"""

import contextlib
import ctypes
import os
import re
import types
from pathlib import Path

import numpy as np

import pumice as pm

INCLUDE = Path(__file__).parents[3] / "include/pumice"
HEADER = re.sub(r"//.*|^#.*", "", (INCLUDE / "pumice.h").read_text("utf-8"), flags=re.MULTILINE)


def library_path():
    """The library that the Python module has loaded, in a wheel or in a build tree."""
    package = Path(pm._core.__file__).parent
    build = Path(os.environ.get("PUMICE_PROGRAMS", package)).parent
    name = re.compile(r"(lib)?pumice([.\d]*\.dylib|\.dll|\.so[.\d]*)")
    folders = [root / folder for root in (package, build) for folder in ("lib", "bin")]
    return next(path for it in folders for path in it.glob("*") if name.fullmatch(path.name))


library = ctypes.CDLL(str(library_path()))
RELEASE = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
TYPES = {
    "void": None,
    "char": ctypes.c_char,
    "double": ctypes.c_double,
    "DLManagedTensorVersioned": None,
    "pumice_release_callback": ctypes.c_void_p,
    **{f"{it}_t": getattr(ctypes, f"c_{it}") for it in re.findall(r"\b(u?int\d+)_t", HEADER)},
    **dict.fromkeys(re.findall(r"typedef int32_t (\w+);", HEADER), ctypes.c_int32),
    **{it: type(it, (ctypes.Structure,), {}) for it in re.findall(r"typedef struct (\w+)", HEADER)},
}
HANDLES = re.findall(r"typedef struct (\w+) \1;", HEADER)


def declared(text):
    """Returns the name and the ctypes type of a declaration."""
    text = re.sub(r"\b(const|struct)\b", "", text)
    base, stars, name, length = re.fullmatch(r"\s*(\w+)([* ]+)(\w+)\[?(\d*)]?\s*", text).groups()
    kind = TYPES[base]
    for _ in range(stars.count("*")):
        kind = ctypes.POINTER(kind) if kind else ctypes.c_void_p
        kind = ctypes.c_char_p if kind is ctypes.POINTER(ctypes.c_char) else kind
    return name, kind * int(length) if length else kind


class CError(Exception):
    def __init__(self, status):
        super().__init__(library.pumice_last_error().decode())
        self.status = status


class Handle:
    """Releases a handle when the last reference to it goes."""

    def __init__(self, pointer):
        self.pointer = pointer
        self.kind = pointer._type_.__name__.removeprefix("pumice_")
        self.release = getattr(library, f"pumice_{self.kind}_release")

    def __del__(self):
        self.release(self.pointer)


def converted(thing, kind, kept):
    """Returns a Python object as an argument or a field, and adds what it points to to `kept`."""
    kept.append(thing)
    if isinstance(thing, Handle):
        return thing.pointer
    if isinstance(thing, str | Path):
        return str(thing).encode()
    if isinstance(thing, list | tuple):
        items = [converted(item, kind._type_, kept) for item in thing]
        kept.append((kind._type_ * len(items))(*items))
        return tuple(items) if issubclass(kind, ctypes.Array) else kept[-1]
    if isinstance(thing, ctypes.Structure) and kind is not type(thing):
        return ctypes.pointer(thing)
    return thing


def make(struct, /, **fields):
    made = TYPES[f"pumice_{struct}"]()
    made.kept = []
    for name, thing in fields.items():
        setattr(made, name, converted(thing, dict(made._fields_)[name], made.kept))
    return made


def is_handle(kind):
    return getattr(getattr(kind, "_type_", None), "__name__", "") in HANDLES


def result_of(output):
    if is_handle(type(output)):
        return Handle(output) if output else None
    return output if isinstance(output, ctypes.Structure | ctypes._Pointer) else output.value


def checked(function):
    """Returns the function with the arguments that a call leaves out as its results."""

    def call(*inputs):
        kept, outputs = [], []
        arguments = [
            converted(*pair, kept) for pair in zip(inputs, function.argtypes, strict=False)
        ]
        for kind in function.argtypes[len(inputs) :]:
            if kind is ctypes.c_uint64:
                arguments.append(ctypes.sizeof(outputs[-1]))
            else:
                outputs.append(kind._type_())
                arguments.append(ctypes.byref(outputs[-1]))
        if status := function(*arguments):
            raise CError(status)
        for output in outputs:
            if isinstance(output, ctypes.Structure):
                output.kept = kept  # Its pointers last as long as the handle.
        results = [result_of(output) for output in outputs]
        return results[0] if len(results) == 1 else tuple(results)

    return call


for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", HEADER, re.DOTALL):
    TYPES[name]._fields_ = [declared(field) for field in body.split(";")[:-1]]

ENUMERATORS = {name: int(number) for name, number in re.findall(r"PUMICE_(\w+) = (-?\d+)", HEADER)}
c = types.SimpleNamespace(**ENUMERATORS)
# This has the names of each function's parameters.
FUNCTIONS = {}
for head, parameters in re.findall(r"PUMICE_C_API ([^(]+)\(([^)]*)\)", HEADER):
    name, result = declared(head)
    pairs = [declared(it) for it in parameters.split(",") if it != "void"]
    function = getattr(library, name)
    function.restype, function.argtypes = result, [kind for _, kind in pairs]
    FUNCTIONS[name] = [parameter for parameter, _ in pairs]
    has_status = head.startswith("pumice_status")
    setattr(c, name.removeprefix("pumice_"), checked(function) if has_status else function)

SCALARS = {
    np.dtype(dtype): ENUMERATORS[f"SCALAR_{name}"]
    for name, dtype in {
        "BOOL": bool,
        **{f"{kind.upper()}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)},
        **{f"F{8 * size}": f"f{size}" for size in (2, 4, 8)},
        "C64": np.complex64,
        "C128": np.complex128,
    }.items()
}
with contextlib.suppress(ImportError):
    import ml_dtypes

    SCALARS[np.dtype(ml_dtypes.bfloat16)] = c.SCALAR_BF16
    SCALARS[np.dtype(ml_dtypes.float8_e4m3fn)] = c.SCALAR_F8E4M3
    SCALARS[np.dtype(ml_dtypes.float8_e5m2)] = c.SCALAR_F8E5M2


def element(dtype):
    """Returns the fields that describe a NumPy dtype."""
    if not dtype.names:
        return {"scalar": SCALARS[dtype]}
    members = [
        make("member", name=name, offset=at, ndim=it.ndim, shape=it.shape, **element(it.base))
        for name, (it, at) in dtype.fields.items()
    ]
    return {"type": c.type_struct(members, len(members), dtype.itemsize)}


def array(host, **changes):
    fields = {"ndim": host.ndim, "shape": host.shape, "strides": host.strides}
    fields |= {"data": host.ctypes.data, "writable": host.flags.writeable, **element(host.dtype)}
    made = make("array", **fields | changes)
    made.kept.append(host)
    return made


def value(thing, name=None):
    """Returns the pumice_value for a Python object. NumPy's arrays are viewed."""
    match thing:
        case bool():
            kind, fields = "BOOL", {"integer": thing}
        case int() if thing < 2**63:
            kind, fields = "INT", {"integer": thing}
        case int():
            kind, fields = "UINT", {"unsigned_integer": thing}
        case float():
            kind, fields = "FLOAT", {"real": thing}
        case bytes():
            kind, fields = "BYTES", {"array": array(np.frombuffer(thing, np.uint8))}
        case np.ndarray():
            kind, fields = "ARRAY", {"array": array(thing)}
        case ctypes.Structure():
            kind, fields = "ARRAY", {"array": thing}
        case list():
            kind, fields = "LIST", {"items": [value(it) for it in thing], "count": len(thing)}
        case dict():
            kind, fields = "RECORD", dict(zip(("items", "count"), named(**thing), strict=True))
        case Handle():
            kind, fields = thing.kind.upper(), {thing.kind: thing}
    return make("value", name=name, kind=ENUMERATORS[f"VALUE_{kind}"], **fields)


def named(**things):
    """Returns values by name, and their count."""
    return [value(thing, name) for name, thing in things.items()], len(things)


def dtype_of(described):
    info = c.type_get_info(described)
    if info.kind == c.TYPE_SCALAR:
        return next(dtype for dtype, scalar in SCALARS.items() if scalar == info.scalar)
    if info.kind != c.TYPE_STRUCT:
        inner = dtype_of(c.type_element(described))
        return np.dtype((inner.base, (info.count, *inner.shape)))
    names, offsets, members = zip(
        *(c.type_member(described, i) for i in range(info.count)), strict=True
    )
    fields = {"names": [name.decode() for name in names], "formats": list(map(dtype_of, members))}
    return np.dtype(fields | {"offsets": offsets, "itemsize": info.size})


def host(data):
    """Returns a copy of a pumice_data that holds a row-major array."""
    it = c.data_array(data).contents
    dtype = dtype_of(it.type) if it.type else {n: d for d, n in SCALARS.items()}[it.scalar]
    result = np.empty(it.shape[: it.ndim], dtype)
    assert tuple(it.strides[: it.ndim]) == result.strides
    ctypes.memmove(result.ctypes.data, it.data, result.nbytes)
    return result


def read(buffer):
    return host(c.buffer_read(buffer))


def kernel(source, device=None, **options):
    return c.kernel_create(c.shader_create(source, None), device, make("kernel_options", **options))


def failure(status, function, *arguments):
    """Checks that a call gives this status, and returns its message."""
    try:
        function(*arguments)
    except CError as error:
        assert error.status == status, f"status {error.status}: {error}"
        return str(error)
    raise AssertionError("The call succeeded.")


SCALE = """
    override bias = 0.0;
    @group(0) @binding(0) var<storage> x: array<f32>;
    @group(0) @binding(1) var<storage, read_write> y: array<f32>;
    @group(0) @binding(2) var<uniform> gain: f32;
    @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {
        y[id.x] += gain * x[id.x] + bias;
    }"""


def whole_floats(rng, *shape):
    """Random floats whose small sums and products are exact."""
    return rng.integers(-99, 99, shape).astype(np.float32)


def constant(host):
    view = host.view()
    view.flags.writeable = False
    return view
