#version 450
// step.wgsl, in GLSL.
layout(local_size_x = 64) in;
layout(binding = 0) buffer State { uint state[]; };

void main() { state[gl_GlobalInvocationID.x] = state[gl_GlobalInvocationID.x] * 3u + 1u; }
