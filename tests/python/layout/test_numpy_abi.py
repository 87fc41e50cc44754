"""A NumPy with another binary interface is refused before any of its structs is read."""

import sys

import numpy as np
import pytest

# Copies the table of NumPy's C API, and replaces one of the functions that report its versions.
SCRIPT = """
import ctypes, sys
import numpy as np
from numpy._core import _multiarray_umath as core

get_pointer, new_capsule = ctypes.pythonapi.PyCapsule_GetPointer, ctypes.pythonapi.PyCapsule_New
get_pointer.argtypes, get_pointer.restype = [ctypes.py_object, ctypes.c_char_p], ctypes.c_void_p
new_capsule.argtypes, new_capsule.restype = [ctypes.c_void_p] * 3, ctypes.py_object

pixels = np.random.default_rng(1).integers(0, 256, (3, 5, 4), np.uint8)
slot, version = map(int, sys.argv[1:])
report_version = ctypes.CFUNCTYPE(ctypes.c_uint)(lambda: version)
Table = ctypes.c_void_p * 300
real = core._ARRAY_API
table = Table.from_buffer_copy(Table.from_address(get_pointer(real, None)))
table[slot] = ctypes.cast(report_version, ctypes.c_void_p)
core._ARRAY_API = new_capsule(table, None, None)

import pumice

for attempt in range(2):
    try:
        pumice.write_image("a.png", pixels)
    except ImportError as error:
        print(error, "<-", error.__cause__)

core._ARRAY_API = real
pumice.write_image("a.png", pixels)
assert np.array_equal(pumice.read_image("a.png"), pixels)
"""


@pytest.mark.once
@pytest.mark.parametrize(
    ("slot", "version"),
    [(0, 0x03000000), (211, 0x11)],
    ids=["a newer ABI", "the API of NumPy 1.26"],
)
def test_an_incompatible_numpy_is_an_import_error(program, slot, version):
    errors = program(sys.executable, "-c", SCRIPT, slot, version).stdout.splitlines()
    assert len(errors) == 2
    for error in errors:
        assert f"NumPy {np.__version__} does not have. Install 'numpy>=2,<3'" in error
        assert hex(version) in error.partition("<-")[2]
