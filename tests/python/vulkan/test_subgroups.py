"""A shader runs with the subgroup size that the device reports."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm

SUMS = """#version 450
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 128) in;
    layout(binding = 0) readonly buffer Terms { uint terms[]; };
    layout(binding = 1) writeonly buffer Sums { uint sums[]; };
    layout(binding = 2) writeonly buffer Sizes { uint sizes[]; };
    void main() {
        uint i = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
        sums[i] = subgroupInclusiveAdd(terms[i]);
        sizes[i] = gl_SubgroupSize;
    }"""


@pytest.mark.once
def test_subgroups_have_the_reported_size(rng, device, need):
    need("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT")
    lanes = device.info.limits.subgroup_size
    terms = rng.integers(1, 1000, 128, np.uint32)
    sums, sizes = np.zeros((2, 128), np.uint32)
    pm.Kernel(pm.Shader(SUMS)).run(128, terms=terms, sums=sums, sizes=sizes)
    assert_array_equal(sizes, lanes)
    assert_array_equal(sums, terms.reshape(-1, lanes).cumsum(axis=1).ravel())
