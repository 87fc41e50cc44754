"""In checked mode, the report of bounds is a result, so the others may all be initial values."""

import pytest
from simple_kernels import in_place

import pumice as pm


def test_a_checked_kernel_may_write_only_initial_values():
    shift = pm.Kernel(pm.Shader(in_place("data[i + 1] = 1.0;", workgroup="1")), checked=True)
    shift.run(1, data=(1.0, 2.0))
    pm.sync()
    with pytest.raises(pm.Error, match="out-of-bounds write"):
        shift.run(2, data=(1.0, 2.0))
        pm.sync()
