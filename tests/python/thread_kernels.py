"""One kernel in every language, for tests of thread counts and of the lengths of arrays."""

import pumice as pm

LANGUAGES = ["wgsl", "glsl", "slang", "spirv"]


def source_of(language, body, declarations="", size=(8, 1, 1), parameters=""):
    """A shader with the arrays of words `a` and `b`, whose body has the global id `id`."""
    x, y, z = size
    if language == "wgsl":
        return f"""
            @group(0) @binding(0) var<storage, read> a: array<u32>;
            @group(0) @binding(1) var<storage, read_write> b: array<u32>;
            {declarations}
            @compute @workgroup_size({x}, {y}, {z})
            fn main(@builtin(global_invocation_id) id: vec3u {parameters}) {{ {body} }}"""
    if language in ("glsl", "spirv"):
        return f"""#version 460
            #extension GL_KHR_shader_subgroup_basic : enable
            layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
            layout(binding = 0) readonly buffer A {{ uint a[]; }};
            layout(binding = 1) buffer B {{ uint b[]; }};
            {declarations}
            void main() {{ uvec3 id = gl_GlobalInvocationID; {body} }}"""
    return f"""
        StructuredBuffer<uint> a;
        RWStructuredBuffer<uint> b;
        {declarations}
        [numthreads({x}, {y}, {z})]
        void main(uint3 id: SV_DispatchThreadID {parameters}) {{ {body} }}"""


def kernel_in(language, *pieces, checked=False, device=None, **named):
    source = source_of(language, *pieces, **named)
    shader = pm.Shader(source, "glsl" if language == "spirv" else language)
    if language == "spirv":
        shader = pm.Shader(shader.spirv())
    return pm.Kernel(shader, checked=checked, device=device)
