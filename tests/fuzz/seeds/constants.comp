#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int count = 3;
layout(constant_id = 2) const bool wide = true;
layout(constant_id = 3) const float16_t scale = 0.5hf;
layout(constant_id = 4) const uint64_t big = 5ul;
const ivec2 pair = ivec2(count, 2).yx * 2;
const int length = wide && count > 1 ? pair.x % 3 + 1 : -count;

shared vec3 scratch[length * gl_WorkGroupSize.x];
layout(binding = 0) buffer Data { bool on; float values[length]; };

void main() {
    scratch[gl_LocalInvocationIndex] = vec3(gl_NumWorkGroups + gl_WorkGroupID);
    barrier();
    if (on) values[gl_GlobalInvocationID.x] = scratch[int(big) >> 1].y * scale;
}
