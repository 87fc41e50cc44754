"""Blocks that are bound member by member, and calls that fail after changing some of them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from simple_kernels import kernel

import pumice as pm

COPY_TABLE = """#version 450
    layout(std430) readonly buffer Table { int cells[2][3]; } table;
    buffer Result { int result[]; };
    void main() { for (int i = 0; i < 6; ++i) result[i] = table.cells[i / 3][i % 3]; }"""


def test_failed_runs_leave_overlapping_members_as_they_were(rng):
    copy, result = kernel(COPY_TABLE), pm.Buffer.zeros(6, np.int32)
    expected = rng.integers(1000, 2000, (2, 3))
    copy.set({"table.cells": expected.tolist(), "result": result})
    for _ in range(100):
        changed, values = expected.copy(), {}
        for _ in range(rng.integers(1, 4)):
            index = (rng.integers(2), rng.integers(3))[: rng.integers(3)]
            path = "table.cells" + "".join(f"[{it}]" for it in index)
            if path not in values:
                changed[index] = rng.integers(1000, 2000, changed[index].shape)
                values[path] = changed[index].tolist()
        if rng.integers(2):
            copy.run(1, values)
            expected = changed
        else:
            before = list(copy.bindings())
            # The results do not fit the array, so this fails in its last step.
            with pytest.raises(pm.BindingError, match="int8"):
                copy.run(1, values, result=np.zeros(6, np.int8))
            assert list(copy.bindings()) == before
            result.clear()
            copy.run(1)
        assert_array_equal(result.numpy(), expected.ravel())


def test_a_run_time_array_that_is_bound_again_takes_over_the_results(rng):
    increment = kernel("""#version 450
        buffer Data { int head; int tail[]; } data;
        void main() { data.head += 1; for (int i = 0; i < 2; ++i) data.tail[i] += 1; }""")
    start = rng.integers(1000, size=7).astype(np.int32)
    whole, tail = bytearray(start[:5].tobytes()), start[5:].copy()
    increment.run(1, {"data": whole, "data.tail": tail})
    assert_array_equal(np.frombuffer(whole, np.int32), [start[0] + 1, *start[1:5]])
    assert_array_equal(tail, start[5:] + 1)
