"""A pointer keeps alive the Buffer that it leads to, wherever the pointer goes."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pumice as pm

SOURCE = """#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Words { uint at[64]; };
layout(binding = 0) buffer Links { Words links[2]; };
layout(binding = 1) uniform Settings { Words source; uvec2 more; } settings;
layout(binding = 2) buffer Result { uint result[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    result[i] = links[1].at[i] + settings.source.at[i] + settings.more.y;
}"""


@pytest.fixture
def shader(need):
    need("bufferDeviceAddress")
    return pm.Shader(SOURCE)


@pytest.fixture
def words(rng):
    return lambda: rng.integers(2**32, size=64, dtype=np.uint32)


def run(kernel, words):
    """New Buffers would take the memory of any that were dropped."""
    usurpers = [pm.Buffer(words()) for _ in range(8)]
    kernel.run(64, result=usurpers[0])
    return usurpers[0].numpy()


def test_bindings_give_the_buffers_and_not_their_addresses(shader, words):
    a, b, more = words(), words(), np.uint32([0, 5])
    first = pm.Kernel(shader)
    first.set(links=[pm.Buffer(a)] * 2, settings={"source": pm.Buffer(b), "more": more})
    more[1] = 9
    second, third = pm.Kernel(shader), pickle.loads(pickle.dumps(first))
    second.set(first.bindings())
    del first
    assert_array_equal(run(second, words), a + b + 5)
    del second
    assert_array_equal(run(third, words), a + b + 5)


def test_a_pointer_that_is_copied_within_a_buffer_keeps_its_target(shader, words):
    a, b = words(), pm.Buffer(words())
    links = shader.buffer("links")
    links[0] = pm.Buffer(a)
    links.at(1).copy_from(links.at(0))
    links[0] = b
    kernel = pm.Kernel(shader)
    kernel.set(links=links, settings={"source": b, "more": [0, 0]})
    assert_array_equal(run(kernel, words), a + b.numpy())
    with pytest.raises(pm.BindingError, match="holds pointers"):
        pickle.dumps(links)


def test_bytes_must_hold_what_the_pointer_leads_to(shader):
    with pytest.raises(pm.BindingError, match="needs 256 bytes, but the Buffer has 252"):
        pm.Kernel(shader).set(source=pm.Buffer(size=252))


@pytest.mark.once
def test_a_long_list_of_buffers_is_freed(shader, python):
    python(f"""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import pumice as pm
        def chain():
            head = 0
            for _ in range(5000):
                head = shader.buffer("links", [head, 0]).as_bytes()
        shader = pm.Shader({SOURCE.replace("at[64]", "at[1]")!r})
        pm.Device()
        threading.stack_size(256 << 10)
        ThreadPoolExecutor().submit(chain).result()
    """)
