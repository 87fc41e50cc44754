"""What holds for the whole C API: its exports, its errors, its structs and its handles."""

import ctypes
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import c_api
import numpy as np
import pytest
from c_api import (
    FUNCTIONS,
    SCALE,
    array,
    c,
    constant,
    failure,
    kernel,
    library,
    make,
    named,
    read,
    value,
    whole_floats,
)

import pumice as pm

pytestmark = pytest.mark.once

INVALID = c.ERROR_INVALID_ARGUMENT
WITH_STATUS = [name for name in FUNCTIONS if getattr(library, name).restype is ctypes.c_int32]


def test_headers_declare_what_the_library_exports():
    headers = "".join(path.read_text("utf-8") for path in c_api.INCLUDE.glob("*.h"))
    names = set(re.findall(r"^PUMICE_C_API [^(]*\b(pumice_\w+)\(", headers, re.MULTILINE))
    assert names >= FUNCTIONS.keys()
    assert [name for name in names if not hasattr(library, name)] == []
    if sys.platform != "linux" or not shutil.which("nm"):
        pytest.skip("all are exported, but it takes nm and ELF to show that no other is")
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", c_api.library_path()], text=True
    )
    assert set(re.findall(r" (?!_Z)(\w+)$", listing, re.MULTILINE)) == names


def test_each_function_has_a_test():
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("*.py"))
    called = {f"pumice_{name}" for name in re.findall(r"\bc\.([a-z_]+)\b", tests)}
    assert FUNCTIONS.keys() - called == {f"{handle}_release" for handle in c_api.HANDLES}


def test_version_is_the_packages():
    major, minor, patch = (int(part) for part in pm.__version__.split("."))
    assert c.version() == major * 1000000 + minor * 1000 + patch
    assert c.validation_messages() == pm.validation_messages()


@pytest.mark.parametrize("name", WITH_STATUS)
def test_nulls_give_a_status(name):
    function = getattr(library, name)
    status = function(*(kind() for kind in function.argtypes))
    if name in ("pumice_device_flush", "pumice_device_sync", "pumice_device_trim"):
        assert status == c.OK
    else:
        assert status == INVALID
        assert re.fullmatch(rf"{name}: .* must not be null\.", c.last_error().decode())


def test_releasing_null_does_nothing():
    before = c.last_error()
    for handle in c_api.HANDLES:
        getattr(library, f"{handle}_release")(None)
    assert c.last_error() == before


def test_outputs_are_zero_after_an_error():
    cleared = 0
    for name in WITH_STATUS:
        declaration = re.search(rf"\b{name}\(([^)]*)\)", c_api.HEADER)[1].split(",")
        function, arguments, outputs = getattr(library, name), [], []
        for text, kind in zip(declaration, function.argtypes, strict=True):
            if re.search(r"\*\*|^\s*(?!const|void|struct)\w+\* ", text) and "gradients" not in text:
                outputs.append(kind._type_.from_buffer_copy(b"\xab" * ctypes.sizeof(kind._type_)))
                arguments.append(ctypes.byref(outputs[-1]))
            elif re.search(r"(info|stats)_size", text):
                arguments.append(ctypes.sizeof(outputs[-1]))
            else:
                arguments.append(kind())
        if function(*arguments) != c.OK:
            assert not any(byte for output in outputs for byte in bytes(output)), name
            cleared += len(outputs)
        else:
            for output in outputs:
                c_api.result_of(output)  # This releases a handle.
    assert cleared > 50


def test_struct_that_is_filled_may_be_larger_but_not_smaller():
    info = c_api.TYPES["pumice_device_info"]
    size = ctypes.sizeof(info)
    memory = ctypes.create_string_buffer(b"\xab" * (size + 24))
    pointer = ctypes.cast(memory, ctypes.POINTER(info))
    c.device_get_info(None, pointer, size + 16)
    assert pointer.contents.name.decode() == pm.Device().name
    assert memory.raw[size:-1] == bytes(16) + b"\xab" * 8
    assert "sizeof" in failure(INVALID, c.device_get_info, None, pointer, 8)
    assert "sizeof" in failure(INVALID, c.device_get_info, None, pointer, 2**60)


def test_structs_that_callers_fill_can_grow():
    given = re.findall(r"const (pumice_\w+)\*", c_api.HEADER)
    fixed = {
        name
        for name in set(given) - set(c_api.HANDLES)
        if c_api.TYPES[name]._fields_[0][0] != "next"
    }
    assert fixed == {"pumice_named_text"}
    assert "`next`" in failure(INVALID, c.sampler_create, None, make("sampler_options", next=8))


BAD_VALUES = {
    "no kind": (make("value"), INVALID, "has the kind 0"),
    "unknown kind": (make("value", kind=99), INVALID, "has the kind 99"),
    "wrong field": (make("value", kind=c.VALUE_FLOAT, integer=2), INVALID, "`integer` set"),
    "no array": (make("value", kind=c.VALUE_ARRAY), INVALID, "`array` of 'value'"),
    "no buffer": (make("value", kind=c.VALUE_BUFFER), INVALID, "`buffer` of 'value'"),
    "no items": (make("value", kind=c.VALUE_LIST, count=2), INVALID, "its count is 2"),
    "no name": (make("value", kind=c.VALUE_RECORD, items=[value(1)], count=1), INVALID, "a name"),
    "negative count": (
        make("value", kind=c.VALUE_LIST, items=[value(1)], count=2**64 - 1),
        INVALID,
        "has a count of",
    ),
    "more than memory holds": (
        make("value", kind=c.VALUE_LIST, items=[value(1)], count=2**41),
        c.ERROR_OUT_OF_MEMORY,
        "pumice_buffer_create: the host is out of memory",
    ),
    "bytes with gaps": (
        make("value", kind=c.VALUE_BYTES, array=array(np.zeros(8)[::2])),
        INVALID,
        "no gaps",
    ),
    **{
        name: (value(array(np.zeros(4, np.float32), **changes)), status, text)
        for name, changes, status, text in [
            ("no scalar", {"scalar": 0}, INVALID, "neither"),
            ("unknown scalar", {"scalar": -3}, INVALID, "scalar is -3"),
            ("no data", {"data": None}, INVALID, "`data` of"),
            ("no shape", {"shape": None}, INVALID, "shape is null"),
            ("too many axes", {"ndim": 2**31}, c.ERROR_LIMIT, "ndim"),
            ("too long", {"shape": [2**63]}, c.ERROR_LIMIT, "limit"),
            ("too far", {"strides": [-(2**63)]}, INVALID, "Strides are in bytes"),
            ("extended", {"next": 8}, INVALID, "`next`"),
        ]
    },
}


@pytest.mark.parametrize("name", BAD_VALUES)
def test_bad_value_is_explained(name):
    bad, status, text = BAD_VALUES[name]
    assert text in failure(status, c.buffer_create, None, bad)


def test_list_that_holds_itself_is_refused():
    ring = make("value", kind=c.VALUE_LIST, count=1)
    ring.items = ctypes.pointer(ring)
    assert "deeper" in failure(c.ERROR_LIMIT, c.buffer_create, None, ring)


def test_kinds_of_error_have_their_statuses_and_messages(tmp_path):
    def same(status, error, in_python, function, *arguments):
        with pytest.raises(error) as caught:
            in_python()
        assert failure(status, function, *arguments) == str(caught.value)

    path = tmp_path / "absent é.wgsl"
    same(c.ERROR, pm.Error, lambda: pm.Shader.load(path), c.shader_load, path, None)
    same(c.ERROR_COMPILE, pm.CompileError, lambda: pm.Shader("fn"), c.shader_create, "fn", None)
    same(c.ERROR_DEVICE, pm.DeviceError, lambda: pm.Device("none such"), c.device_open, "none such")
    same(c.ERROR_LIMIT, pm.LimitError, lambda: pm.Buffer(size=2**47), c.buffer_bytes, None, 2**47)
    text = failure(c.ERROR_BINDING, c.kernel_set, kernel(SCALE), *named(gains=1.0))
    assert "Did you mean 'gain'?" in text
    options = make("sampler_options", wrap=5)
    assert "wrap is 5" in failure(INVALID, c.sampler_create, None, options)
    assert "not UTF-8" in failure(INVALID, c.shader_load, b"caf\xe9.wgsl", None)


def test_long_message_is_cut_between_characters():
    for start in ("", "x", "xx"):
        text = failure(c.ERROR_DEVICE, c.device_open, start + "語" * 9000)
        assert text.endswith("語...") and len(text.encode()) < 16384


def test_each_thread_has_its_own_message():
    all_have_failed = threading.Barrier(4, timeout=100)

    def fail(index):
        before = c.last_error()
        failure(c.ERROR_DEVICE, c.device_open, f"absent {index}")
        all_have_failed.wait()
        c.device_flush(None)
        return before == b"" and f"absent {index}" in c.last_error().decode()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fail, range(4))) == [True] * 4


def test_threads_share_a_kernel(rng):
    shared, inputs = kernel(SCALE), whole_floats(rng, 24, 100)

    def scaled(index):
        y = np.zeros(100, np.float32)
        c.kernel_run(shared, 100, 1, 1, *named(x=inputs[index], y=y, gain=index))
        return y

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(scaled, range(24))), inputs * np.c_[:24])


def test_devices_are_described_as_in_python():
    count, listed = c.devices()
    assert count == len(pm.devices())
    described = [(c.device_list_get_info(listed, it.index), it) for it in pm.devices()]
    default = c.device_shared(None)
    for info, expected in [*described, (c.device_get_info(default), pm.Device().info)]:
        assert info.kind == getattr(c, f"DEVICE_{expected.kind.upper()}")
        for name in dict(info._fields_).keys() - {"kind", "uuid"}:
            wanted, got = (
                getattr(expected.limits if "_size" in name or "max_" in name else expected, name),
                getattr(info, name),
            )
            assert np.array_equal(got.decode() if isinstance(got, bytes) else got, wanted), name
        assert bytes(info.uuid) == expected.uuid
    assert "no device" in failure(c.ERROR_INDEX, c.device_list_get_info, listed, count)
    assert c.device_has(default, pm.Device().info.features[0])
    assert not c.device_has(None, "noSuchFeature")


def test_handles_go_in_any_order_and_give_their_memory_back(rng):
    device = c.device_open(str(pm.Device().info.index))
    x = whole_floats(rng, 1 << 16)

    def work():
        scale = kernel(SCALE, device)
        y = c.buffer_create(device, value(x))
        c.kernel_set(scale, *named(x=c.buffer_create(device, value(x)), y=y, gain=2))
        graph = c.graph_create(device)
        c.graph_begin(graph)
        c.kernel_dispatch(scale, x.size // 4, 1, 1)
        c.graph_end(graph)
        texture = c.texture_zeros(device, [256, 256], 2, None)
        return graph, c.buffer_slice(y, 0, 9, 1), c.texture_mip(texture, 0)

    def memory():
        c.device_sync(device)
        c.device_trim(device)
        return c.device_get_stats(device).memory

    work()
    before = memory()
    graph, view, texture = work()
    assert memory() >= before + 3 * x.nbytes
    c.graph_replay(graph, 1)
    del graph, texture
    assert np.array_equal(read(view), 3 * x[:9])
    assert "device" in failure(c.ERROR_BINDING, c.kernel_set, kernel(SCALE), *named(y=view))
    c.kernel_set(kernel(SCALE, c.buffer_device(view)), *named(y=view))
    del view
    assert memory() == before
    stats = c.device_get_stats(device)
    assert stats.bytes_uploaded >= 4 * x.nbytes > stats.bytes_downloaded >= 36
    assert stats.peak_memory >= 3 * x.nbytes and stats.submissions > 0 and stats.dispatches > 0


def test_handles_and_errors_leak_no_host_memory():
    mallinfo = sys.platform == "linux" and getattr(ctypes.CDLL(None), "mallinfo2", None)
    if not mallinfo:
        pytest.skip("it takes mallinfo2, of glibc 2.33, to count the bytes in use")
    mallinfo.restype = type(
        "Info", (ctypes.Structure,), {"_fields_": [("it", ctypes.c_size_t * 10)]}
    )
    source = SCALE + " fn twice(x: f32) -> f32 { return 2 * x; }"
    shader, scale = c.shader_create(source, None), kernel(SCALE)
    buffer, texture = c.buffer_bytes(None, 64), c.texture_zeros(None, [4, 4], 2, None)
    host = array(constant(np.zeros(4, np.float32)))
    bound = [value(host, "x"), value(1, "absent")]

    def in_use_after(rounds):
        for _ in range(rounds):
            c.device_shared(None), c.buffer_type(buffer), c.buffer_at(buffer, 1)
            c.data_wrap(host, None, None), c.kernel_clone(scale), c.graph_create(None)
            c.texture_region(texture, [0, 0], [2, 2], 2), c.sampler_create(None, None)
            c.function_create(c.shader_create(source, None), None, "twice", None)
            c.shader_serialize(shader), c.shader_layout(shader, "y")
            failure(c.ERROR_BINDING, c.kernel_set, scale, bound, 2)
        c.device_sync(None)
        return mallinfo().it[7]

    # One lost block in each round would be at least 32 bytes.
    counts = [in_use_after(100) for _ in range(5)]
    assert min(np.diff(counts)) < 100 * 16
