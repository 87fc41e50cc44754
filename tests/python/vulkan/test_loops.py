"""A long loop runs to its end, or is an error: old lavapipes stop one after 65,535 iterations."""

import re

import numpy as np
import pytest

import pumice as pm

SUMS = {
    "wgsl": """
        @group(0) @binding(0) var<storage> terms: array<u32>;
        @group(0) @binding(1) var<storage, read_write> total: array<u32>;
        @compute @workgroup_size(1) fn main() {
            for (var i = 0u; i < arrayLength(&terms); i++) { total[0] += terms[i]; }
        }""",
    "glsl": """#version 450
        layout(binding = 0) readonly buffer Terms { uint terms[]; };
        layout(binding = 1) buffer Total { uint total[]; };
        void main() {
            for (int start = 0; start < terms.length(); start += 250) {
                for (int i = start; i < start + 250; ++i) total[0] += terms[i];
            }
        }""",
}


def cuts_loops_short(info):
    version = re.search(r"Mesa (\d+)", info.driver)
    return info.name.startswith("llvmpipe") and int(version[1]) < 25


@pytest.mark.once
@pytest.mark.parametrize("count", [50_000, 100_000])
@pytest.mark.parametrize("language", SUMS)
def test_a_long_loop_is_never_silently_cut_short(rng, device, language, count):
    terms, total = rng.integers(1, 1000, count, np.uint32), np.zeros(1, np.uint32)
    try:
        pm.Kernel(pm.Shader(SUMS[language])).run(1, terms=terms, total=total)
    except pm.Error as error:
        assert count > 65_535 and cuts_loops_short(device.info)
        assert re.search("65,?535", str(error))
    else:
        assert total[0] == terms.sum()
