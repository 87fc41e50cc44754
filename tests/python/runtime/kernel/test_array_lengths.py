"""An array that each thread indexes by its id, with no guard, must be long enough for them all."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from thread_kernels import LANGUAGES, kernel_in

import pumice as pm


def words(rng, count):
    return rng.integers(1, 1000, count, np.uint32)


def assert_needs(kernel, threads, name, length, **others):
    """Checks that `length` elements are enough for the array `name`, and that one less is not."""
    kernel.run(threads, **{name: np.ones(length, np.uint32)}, **others)
    with pytest.raises(pm.BindingError, match=f"'{name}' has {length - 1} elements"):
        kernel.run(threads, **{name: np.ones(length - 1, np.uint32)}, **others)


@pytest.mark.parametrize("language", [*LANGUAGES, "hlsl"])
def test_a_short_array_is_refused_before_anything_runs(rng, language):
    kernel = kernel_in(language, "b[id.x] = a[id.x] + 1u;")
    a, b = words(rng, 20), pm.Buffer.zeros(20, "u4")
    for name, short in [("a", a[:19]), ("b", b.slice(0, 19)), ("a", a[:0])]:
        with pytest.raises(pm.BindingError) as caught:
            kernel.run(20, {"a": a, "b": b} | {name: short})
        assert re.search(f"'{name}' has {len(short)} elements.* 20 threads", str(caught.value))
        assert "run fewer threads" in str(caught.value)
    assert not b.numpy().any()
    kernel.run(0, a=a[:3], b=b)
    kernel.run(20, a=a)
    assert_array_equal(b.numpy(), a + 1)


def test_dispatch_takes_a_short_array(rng):
    kernel, a, b = kernel_in("wgsl", "b[id.x] = a[id.x];"), words(rng, 5), np.ones(7, np.uint32)
    kernel.set(a=a, b=b)
    kernel.dispatch(1)
    assert b.tolist() == [*a, 0, 0]


@pytest.mark.parametrize(
    ("language", "body", "declarations", "length"),
    [
        ("wgsl", "b[id.y] = 1u;", "", 5),
        ("wgsl", "let p = vec3i(id).zyx; b[p.x] = 1u;", "", 3),
        ("wgsl", "var i = id.x; i += 2u; b[i] = 1u;", "", 12),
        ("wgsl", "b[id.y * W + id.x] = 1u;", "override W = 16u;", 74),
        ("wgsl", "b[(id.x << 1u) - 0u] = 1u;", "", 19),
        ("wgsl", "put(id.xy, 4u);", "fn put(p: vec2u, n: u32) { b[p.x * n] = n; }", 37),
        ("wgsl", "var i = 0u; set_to(&i, id.x); b[i] = 1u;", "fn set_to(p: ptr<function, u32>, n: u32) { *p = n; }", 10),
        ("wgsl", "var n = 0u; for (var k = 0u; k < id.y; k++) { n += k; } b[id.x] = n;", "", 10),
        ("glsl", "int i = int(id.x); if (i > 3) id.y = 0u; b[3 * i + 2] = 1u;", "", 30),
        ("wgsl", "if id.y > 1u { b[id.x] = 1u; } else if id.z > 1u { b[id.x] = 2u; } else { b[id.x] = 3u; }", "", 10),
        ("glsl", "if (id.y > 1u) { b[id.x] = 1u; b[0] = 1u; } else b[id.x] = 2u;", "", 10),
        ("hlsl", "if (id.y > 1) b[id.x] = 1; else b[id.x] += 2;", "", 10),
        ("glsl", "atomicAdd(b[place(id)], 1u);", "uint place(uvec3 p) { return p.z + 1u; }", 4),
        ("slang", "b[id.x] = pick(id.y);", "uint pick(uint n) { if (n > 1) return 3; return n; }", 10),
    ],
)  # fmt: skip
def test_the_index_is_followed_through_the_code(language, body, declarations, length):
    assert_needs(kernel_in(language, body, declarations), (10, 5, 3), "b", length)


@pytest.mark.parametrize(
    ("language", "body", "length"),
    [
        ("wgsl", "b[a[id.x]] = 1u;", 10),
        ("wgsl", "if a[id.x] > 0u { b[id.x] = 1u; }", 10),
        ("wgsl", "let v = a[id.x]; b[id.x] = select(v, 0u, v > 5u);", 10),
        ("wgsl", "b[id.x] = a[id.x + 1u] - a[id.x];", 10),
        ("glsl", "b[id.x] = a[id.x + 1u] - a[id.x];", 11),
    ],
)
def test_a_read_counts_if_its_value_is_used(language, body, length):
    assert_needs(kernel_in(language, body), 10, "a", length, b=pm.Buffer.zeros(10, "u4"))


def test_a_byte_address_buffer_counts_in_words():
    kernel = kernel_in("hlsl", "c.Store(id.x * 8 + 4, 1);", "RWByteAddressBuffer c;")
    assert_needs(kernel, 10, "c", 20)


@pytest.mark.parametrize("robust", [True, False])
def test_members_and_fixed_arrays_have_their_own_lengths(device, robust):
    declarations = """struct S { fixed: array<vec2u, 6>, rest: array<vec4u> }
        @group(0) @binding(2) var<storage, read_write> s: S;"""
    owner = device if robust else pm.Device(device.info.index, disable=["robustBufferAccess2"])
    kernel = kernel_in("wgsl", "s.rest[id.x].y = s.fixed[id.y].x;", declarations, device=owner)
    kernel.run((4, 6), s=kernel.shader.buffer("s", count=4, device=owner))
    with pytest.raises(pm.BindingError, match=r"'s.rest' has 4 elements.*\(5, 6, 1\) threads"):
        kernel.run((5, 6))
    with pytest.raises(pm.BindingError, match=r"(?s)'s.fixed' has 6 elements.*Declare a longer"):
        kernel.run((4, 7))


@pytest.mark.parametrize(
    ("language", "body", "declarations"),
    [
        ("wgsl", "if id.x >= 6u { return; } b[id.x] = a[id.x];", ""),
        ("wgsl", "if id.x < 6u { b[id.x] = a[id.x]; }", ""),
        ("wgsl", "for (var i = id.x; i < 6u; i += 99u) { b[i] = a[i]; }", ""),
        ("wgsl", "let v = a[id.x]; if id.x < 6u { b[id.x] = v; }", ""),
        ("wgsl", "b[id.x] = select(0u, a[id.x], id.x < 6u);", ""),
        ("wgsl", "b[id.x] = a[id.x] * u32(id.x < 6u);", ""),
        ("wgsl", "var v = a[id.x]; if id.x >= 6u { v = 0u; } b[id.x] = v;", ""),
        ("wgsl", "if a[id.x] > 0u && id.x < 6u { b[id.x] = a[id.x]; }", ""),
        ("wgsl", "var i = id.x; if i > 5u { i = 5u; } b[i] = a[i];", ""),
        ("wgsl", "let i = min(id.x, 5u); b[i] = a[i];", ""),
        ("wgsl", "b[id.x] = a[id.x] * u32(clamp(6 - i32(id.x), 0, 1));", ""),
        ("wgsl", "var i = id.x; if i > 5u { i = 5u; b[i] = a[i]; } else { b[i] = a[i]; }", ""),
        ("wgsl", "if id.x < 6u { b[id.x] = a[id.x]; } else { b[id.x] = 0u; }", ""),
        ("glsl", "uint i = id.x; if (i < 6u) b[i] = a[i]; else { if (i > 5u) return; b[i] = a[i]; }", ""),
        ("wgsl", "let i = id.x % 6u; b[i] = a[i];", ""),
        ("wgsl", "i = id.x; lower(); b[i] = a[i];", "var<private> i: u32; fn lower() { while i > 5u { i--; } }"),
        ("wgsl", "copy(id.x);", "fn copy(i: u32) { if i > 5u { return; } b[i] = a[i]; }"),
        ("glsl", "uint i = id.x; lower(i); b[i] = a[i];", "void lower(inout uint i) { if (i < 6u) return; i = 5u; }"),
        ("glsl", "uint i = id.x; while (true) { if (i < 6u) break; --i; } b[i] = a[i];", ""),
        ("glsl", "b[id.x] = id.x < 6u ? a[id.x] : 0u;", ""),
        ("slang", "copy(id.x);", "[ForceInline] void copy(uint i) { if (i > 5) return; b[i] = a[i]; }"),
    ],
)  # fmt: skip
def test_a_guarded_index_is_not_refused(rng, language, body, declarations):
    a, b = words(rng, 6), np.zeros(20, np.uint32)
    kernel_in(language, body, declarations).run(20, a=a, b=b)
    assert b.tolist() == [*a] + [0] * 14


def test_wgsl_may_leave_the_last_group_of_elements_partial(rng):
    body = "b[2u * id.x] = a[2u * id.x]; b[2u * id.x + 1u] = a[2u * id.x + 1u];"
    a, b = words(rng, 7), np.zeros(7, np.uint32)
    kernel_in("wgsl", body).run(4, a=a, b=b)
    assert_array_equal(b, a)
