"""Image shaders, and NumPy models of them, that several test files use."""

import functools

import numpy as np

import pumice as pm

WGSL_TEXTURES = """
@group(0) @binding(0) var src: texture_2d<f32>;
@group(0) @binding(1) var dst: texture_storage_2d<rgba8unorm, write>;
"""

GLSL_TEXTURES = """#version 450
layout(local_size_x = 8, local_size_y = 4) in;
layout(binding = 0, rgba8) readonly uniform image2D src;
layout(binding = 1, rgba8) writeonly uniform image2D dst;
"""


def wgsl(body, declarations="", textures=WGSL_TEXTURES):
    """A shader whose body has the pixel `p` and the image's `size`."""
    return f"""{textures}{declarations}
@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
        @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {{
    let p = vec2i(id.xy);
    let size = vec2i(textureDimensions(dst));
    {body}
}}"""


def glsl(body, declarations="", textures=GLSL_TEXTURES):
    return f"""{textures}{declarations}
void main() {{
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), size = imageSize(dst);
    {body}
}}"""


def storing(expression, declarations=""):
    return wgsl(f"textureStore(dst, p, {expression});", declarations)


@functools.cache
def kernel(source):
    return pm.Kernel(pm.Shader(source))


COPY = storing("textureLoad(src, p, 0)")
RADIUS = 3

# The blurs count what lies outside the image as transparent black.
BLUR = {
    "wgsl": wgsl("""
    var sum = vec4f();
    for (var y = -3; y <= 3; y++) { for (var x = -3; x <= 3; x++) {
        let q = p + vec2i(x, y);
        if all(q >= vec2i()) && all(q < size) { sum += textureLoad(src, q, 0); }
    } }
    textureStore(dst, p, sum / 49.0);"""),
    "glsl": glsl("""
    if (any(greaterThanEqual(p, size))) return;
    vec4 sum = vec4(0);
    for (int y = -3; y <= 3; y++) for (int x = -3; x <= 3; x++) {
        ivec2 q = p + ivec2(x, y);
        if (all(lessThan(uvec2(q), uvec2(size)))) sum += imageLoad(src, q);
    }
    imageStore(dst, p, sum / 49.0);"""),
}

VIGNETTE = {
    "wgsl": storing(
        "textureLoad(src, p, 0) * (1.0 - distance(vec2f(p) / vec2f(size), vec2f(0.5)))"
    ),
    "glsl": glsl(
        "imageStore(dst, p, imageLoad(src, p) * (1 - distance(vec2(p) / size, vec2(0.5))));"
    ),
}

# Each workgroup loads its pixels and a border of 2, and each thread uses what others loaded.
SHARED = {
    "wgsl": wgsl(
        """
    for (var i = lane; i < 144u; i += 64u) {
        let q = vec2i(group.xy * 8u + vec2u(i % 12u, i / 12u)) - 2;
        cache[i] = textureLoad(src, clamp(q, vec2i(), size - 1), 0);
    }
    workgroupBarrier();
    let at = (lane / 8u) * 12u + lane % 8u;
    textureStore(dst, p, (cache[at] + cache[at + 52u] + cache[143u - at]) / 3.0);""",
        "var<workgroup> cache: array<vec4f, 144>;",
    ),
    "glsl": glsl(
        """
    for (uint i = gl_LocalInvocationIndex; i < 96; i += 32) {
        ivec2 q = ivec2(gl_WorkGroupID.xy * gl_WorkGroupSize.xy + uvec2(i % 12, i / 12)) - 2;
        cache[i] = imageLoad(src, clamp(q, ivec2(0), size - 1));
    }
    barrier();
    uint at = gl_LocalInvocationID.y * 12 + gl_LocalInvocationID.x;
    imageStore(dst, p, (cache[at] + cache[at + 52] + cache[95 - at]) / 3);""",
        "shared vec4 cache[96];",
    ),
}


def blurred(image, passes=1):
    """What BLUR gives. A sum over 49 is never half way between two values."""
    height, width = image.shape[:2]
    side = 2 * RADIUS + 1
    for _ in range(passes):
        padded = np.pad(image.astype(np.uint16), ((RADIUS, RADIUS), (RADIUS, RADIUS), (0, 0)))
        rows = sum(padded[y : y + height] for y in range(side))
        total = sum(rows[:, x : x + width] for x in range(side))
        image = ((total + side**2 // 2) // side**2).astype(np.uint8)
    return image


def noise(rng, *shape):
    """Random bytes. A shape of only (height, width) gets four channels."""
    return rng.integers(0, 256, shape if len(shape) > 2 else (*shape, 4), dtype=np.uint8)


def assert_near(actual, expected, tolerance=1):
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(np.int64) - expected).max() <= tolerance


def assert_matches_model(actual, expected):
    """A GPU may round the other way when it stores 8 bits."""
    assert_near(actual, expected, 0 if pm.Device().info.kind == "cpu" else 1)
