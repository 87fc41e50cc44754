"""Files past the limits of docs/limits.md. Each is sparse, so reading it all would show."""

import ctypes

import pytest
from systems import WINDOWS

import pumice as pm

pytestmark = pytest.mark.once
MIB = 1 << 20


def resize_sparsely(file, size):
    """On Windows, `truncate` would write every zero."""
    import msvcrt

    kernel32, handle = ctypes.windll.kernel32, ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
    set_sparse, count = 0x900C4, ctypes.c_ulong()  # FSCTL_SET_SPARSE
    if not kernel32.DeviceIoControl(
        handle, set_sparse, None, 0, None, 0, ctypes.byref(count), None
    ):
        pytest.skip("this file system has no sparse files")
    file.seek(size)
    assert kernel32.SetEndOfFile(handle)


def sparse(path, size):
    with open(path, "wb") as file:
        if WINDOWS:
            resize_sparsely(file, size)
        else:
            file.truncate(size)
    return path


@pytest.mark.parametrize("size", [1, 1 << 40])
@pytest.mark.parametrize(
    ("name", "load", "limit", "text"),
    [
        ("a.wgsl", pm.Shader.load, 16 * MIB, "16 MiB"),
        ("a.spv", pm.Shader.load, 64 * MIB, "64 MiB"),
        ("a.png", pm.read_image, 16 << 30, "16 GiB"),
        ("a.slang", lambda path: pm.find_tests([path]), 16 * MIB, "16 MiB"),
    ],
)
def test_a_large_file_is_refused_unread(tmp_path, name, load, limit, text, size):
    with pytest.raises(pm.LimitError, match=f"{name}.*{text}"):
        load(sparse(tmp_path / name, limit + size))


@pytest.mark.parametrize(
    ("name", "code", "error"),
    [
        ("a.comp", '#version 450\n#include "large.h"\nvoid main() {}', pm.CompileError),
        ("a.slang", '#include "large.h"\n[numthreads(1, 1, 1)] void main() {}', pm.LimitError),
    ],
)
def test_a_large_include_is_refused_unread(tmp_path, name, code, error):
    sparse(tmp_path / "large.h", 1 << 40)
    (tmp_path / name).write_text(code)
    with pytest.raises(error, match="large.h.*16 MiB"):
        pm.Shader.load(tmp_path / name)
