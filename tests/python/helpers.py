"""What several test files need, other than shaders and fixtures."""

import os

import numpy as np
import pytest

import pumice as pm


def words(rng, count=256):
    return rng.integers(2**32, size=count, dtype=np.uint32)


def anew(**options):
    """The default device, opened again."""
    return pm.Device(pm.Device().info.index, **options)


def dispatches(device, work):
    """Returns the number of dispatches that `work` makes, and its result."""
    device.sync()
    before = device.stats().dispatches
    result = work()
    device.sync()
    return device.stats().dispatches - before, result


def message(error, action, *arguments, **options):
    with pytest.raises(error) as caught:
        action(*arguments, **options)
    return str(caught.value)


def skip_for(lack):
    """Skips for a FeatureError, except on the device of CI, which is known to have it all."""
    if pm.Device().name.startswith("llvmpipe") and "PUMICE_TEST_DRIVER" not in os.environ:
        raise lack
    pytest.skip(str(lack))


def need_workgroup(threads):
    """Skips the test on a device whose workgroups cannot have this many threads."""
    info = pm.Device().info
    if info.limits.max_workgroup_threads < threads:
        pytest.skip(f"{info.name} has no workgroups of {threads} threads")


def need_wider_reference(dtype):
    """Skips the test where NumPy has no more precise type in which to compute the reference."""
    if np.finfo(dtype).eps == np.finfo(np.longdouble).eps:
        pytest.skip("the reference needs a long double that is wider than a double")


def library(name):
    if pm.Buffer(size=4).__dlpack_device__()[0] != 2:
        pytest.skip(f"CUDA does not see {pm.Device().name}")
    return pytest.importorskip(name)


def traffic():
    stats = pm.Device().stats()
    return stats.bytes_uploaded, stats.bytes_downloaded


class HostTensor:
    """Offers an array through DLPack alone, as another library would."""

    def __init__(self, data):
        self.data = data

    def __dlpack__(self, **options):
        return self.data.__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0
