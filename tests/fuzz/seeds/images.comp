#version 450
#pragma shader_stage(compute)
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, r32ui) uniform uimage2D target;
layout(binding = 2) uniform texture2D other;
layout(binding = 3) uniform sampler filtering;
layout(binding = 4) uniform samplerBuffer table;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (at.x >= imageSize(target).x) return; /* Past the edge. */
    vec2 place = vec2(at) / textureSize(source, 0);
    vec4 sum = textureGradOffset(source, place, place, place, ivec2(1, -1)) +
               textureGather(sampler2D(other, filtering), place, 1) +
               texelFetchOffset(source, at, 0, ivec2(2)) + texelFetch(table, at.x);
    imageStore(target, at, uvec4(sum) + imageLoad(target, at));
    imageAtomicMax(target, at, 3u);
}
