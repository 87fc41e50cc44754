"""Small shaders that several test files run."""

from pathlib import Path

import numpy as np

import pumice as pm

ADD = Path(__file__).parents[2] / "examples" / "add.wgsl"

SCALE = """
@group(0) @binding(0) var<storage, read> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;
@group(0) @binding(2) var<uniform> scale: f32;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&result) { result[id.x] = source[id.x] * scale; }
}
"""


def in_place(statement, element="f32", workgroup="64"):
    """WGSL that runs `statement` on the array `data`, with no guard. `i` is the thread's index."""
    return f"""
    @group(0) @binding(0) var<storage, read_write> data: array<{element}>;

    @compute @workgroup_size({workgroup})
    fn main(@builtin(global_invocation_id) id: vec3<u32>,
            @builtin(workgroup_id) group: vec3<u32>,
            @builtin(num_workgroups) groups: vec3<u32>) {{
        let i = id.x;
        {statement}
    }}
    """


DOUBLE = in_place("data[i] *= 2.0;")
SLOW = in_place("for (var n = 0u; n < 60000u; n++) { data[i] = data[i] * 3u + n; }", "u32")


def kernel(source, **options):
    return pm.Kernel(pm.Shader(source), **options)


def repeats_of_slow(seconds, groups=1):
    """How many dispatches of SLOW take that long. A busy machine stretches some of the samples."""
    slow, samples = kernel(SLOW), []
    slow.set(data=pm.Buffer.zeros(64 * groups, "u4"))
    for _ in range(10):
        with pm.Timer() as timer:
            slow.dispatch(groups)
        samples.append(timer.seconds)
    return int(seconds / min(samples)) + 1


def wgsl_kernel(declarations, body, size="1", element="u32", **options):
    """A kernel with the array `out`, and the thread's `id`."""
    source = f"""{declarations}
        @group(0) @binding(0) var<storage, read_write> out: array<{element}>;
        @compute @workgroup_size({size})
        fn main(@builtin(global_invocation_id) id: vec3u) {{ {body} }}"""
    return pm.Kernel(pm.Shader(source), **options)


def result(kernel, count, dtype=np.uint32, threads=1, **bindings):
    out = np.zeros(count, dtype)
    kernel.run(threads, out=out, **bindings)
    return out
