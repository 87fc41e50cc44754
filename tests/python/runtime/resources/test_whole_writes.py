"""A write takes effect as a whole, whatever signals and other threads do meanwhile."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import anew, words
from numpy.testing import assert_array_equal
from simple_kernels import SLOW, repeats_of_slow

import pumice as pm


@pytest.mark.once
def test_an_interrupted_write_is_whole_or_not_done(python):
    python(
        f"""
        import systems, time
        import numpy as np, pumice as pm
        slow = pm.Kernel(pm.Shader({SLOW!r}))
        slow.run(64, data=pm.Buffer.zeros(64, "u4"))
        with pm.record() as busy:
            for _ in range({repeats_of_slow(0.5)}):
                slow.dispatch(1)
        data = np.random.default_rng(1).integers(1, 2**32, (4096, 2304, 4), np.uint32)

        def attempt(target, delay):
            try:
                systems.signal_after(delay)
                target.write(data)
                time.sleep(60)
            except KeyboardInterrupt:
                pass
            after = target.numpy()
            assert not after.any() or np.array_equal(after, data)

        for make in (
            lambda: pm.Buffer.zeros(data.shape, "u4"),
            lambda: pm.Texture(size=(2304, 4096), format="rgba32uint"),
        ):
            target = make()
            busy.replay()
            attempt(target, 0.2)
            attempt(target, 0.01)
        assert pm.Device().stats().peak_staging_memory <= 128 << 20
        """,
        env={"PUMICE_STAGING": "1"},
    )


@pytest.mark.parametrize("staging", [False, True])
def test_threads_assign_to_different_columns(rng, staging):
    rounds = words(rng, (20, 300, 4))
    table = pm.Buffer.zeros((300, 4), "u4", device=anew(force_staging=staging))

    def fill(column):
        for values in rounds[:, :, column]:
            table[:, column] = values
            assert_array_equal(table[:, column], values)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(4)))
    assert_array_equal(table.numpy(), rounds[-1])


def test_assigning_a_column_does_not_undo_a_write_to_a_row(rng):
    table = pm.Buffer.zeros((2000, 2), "u4")
    rows = words(rng, 300)

    def write_columns():
        for value in range(100):
            table[:, 1] = value

    with ThreadPoolExecutor(1) as pool:
        columns = pool.submit(write_columns)
        for index, value in enumerate(rows):
            table[index, 0] = value
        columns.result()
    assert_array_equal(table[:300, 0], rows)
    assert_array_equal(table[:, 1], np.full(2000, 99))
