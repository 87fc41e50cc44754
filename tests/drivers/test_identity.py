"""Each driver of `./dev test --driver` gives the device that its name promises."""

import os

import pytest

import pumice as pm

# A part of the device's name, a part of its driver's, and its subgroup size.
EXPECTED = {
    "swiftshader": ("SwiftShader", "SwiftShader", 4),
    "lavapipe-2": ("llvmpipe", "Mesa", 2),
    "lavapipe-4": ("llvmpipe", "Mesa", 4),
    "lavapipe-16": ("llvmpipe", "Mesa", 16),
    "lavapipe-old": ("llvmpipe", "Mesa 22.3", 8),
    "radv-navi21": ("NAVI21", "radv", 64),
    "radv-navi31": ("NAVI31", "radv", 64),
}


def test_the_only_device_is_the_one_asked_for():
    if "PUMICE_TEST_DRIVER" not in os.environ:
        pytest.skip("no driver was chosen with --driver")
    name, driver, lanes = EXPECTED[os.environ["PUMICE_TEST_DRIVER"]]
    (info,) = pm.devices()
    assert name in info.name
    assert driver in info.driver
    assert info.limits.subgroup_size == lanes
