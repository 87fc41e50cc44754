"""Old lavapipes share 65,535 iterations among a subgroup's loops. Running out must be an error."""

import contextlib
import re

import numpy as np
import pytest
from thread_kernels import kernel_in

import pumice as pm

pytestmark = pytest.mark.once

# Each thread counts to a[id.x] in some way, and stores the count.
COUNTERS = {
    "plain": "var n = 0u; while n < a[id.x] { n++; } b[id.x] = n;",
    "returning": "var n = 0u; loop { if n >= a[id.x] { b[id.x] = n; return; } n++; }",
    "two loops": """var n = 0u; while n < a[id.x] / 2u { n++; }
        while n < a[id.x] { n++; } b[id.x] = n;""",
    "barrier": "var n = 0u; while n < a[id.x] { n++; } workgroupBarrier(); b[id.x] = n;",
}


@pytest.fixture
def beyond_the_budget(device):
    """Expects the error on a driver that has the budget, and none on any other."""
    version = re.match(r"llvmpipe Mesa (\d+)", device.info.driver)
    if version and int(version[1]) < 25:
        return pytest.raises(pm.LimitError, match="(?s)65,535 iterations.*Mesa 25.0")
    return contextlib.nullcontext()


@pytest.mark.parametrize("counter", COUNTERS)
def test_one_long_loop_among_many_threads_is_noticed(rng, beyond_the_budget, counter):
    kernel = kernel_in("wgsl", COUNTERS[counter])
    a, b = rng.integers(1, 100, 24, np.uint32), np.zeros(24, np.uint32)
    a[13] = 70_000
    with beyond_the_budget:
        kernel.run(24, a=a, b=b)
        assert b.tolist() == a.tolist()
    a[13] = 65_000
    kernel.run(24, a=a, b=b)
    assert b.tolist() == a.tolist()


def test_a_long_loop_in_a_checked_graph_is_noticed(beyond_the_budget):
    kernel, b = kernel_in("wgsl", COUNTERS["plain"], checked=True), pm.Buffer.zeros(1, "u4")
    kernel.set(a=pm.Buffer(np.array([70_000], np.uint32)), b=b)
    with pm.record() as graph:
        kernel.run(1)
    with beyond_the_budget:
        graph.replay()
        assert b.numpy()[0] == 70_000


@pytest.mark.parametrize("counts", [(70_000, 9), (9, 70_000)], ids=["vertex", "fragment"])
def test_a_long_loop_in_a_draw_is_noticed(beyond_the_budget, counts):
    shader = pm.Shader("""
        @group(0) @binding(0) var<uniform> counts: vec2u;
        struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(flat) count: u32 }
        fn count_to(limit: u32) -> u32 { var n = 0u; while n < limit { n++; } return n; }
        @vertex fn corner(@builtin(vertex_index) i: u32) -> Corner {
            let at = vec2f(vec2(i & 1u, i >> 1u)) * 4 - 1;
            return Corner(vec4(at, 0, 1), count_to(counts.x));
        }
        @fragment fn pixel(in: Corner) -> @location(0) u32 { return in.count + count_to(counts.y); }
    """)
    target = pm.Texture(np.zeros((2, 2), np.uint32), format="r32uint")
    with beyond_the_budget:
        pm.draw(shader, target, bind={"counts": counts})
        assert (target.numpy() == sum(counts)).all()
    pm.draw(shader, target, bind={"counts": [60_000, 50_000]})
    assert (target.numpy() == 110_000).all()
