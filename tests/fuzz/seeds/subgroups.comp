#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shared_memory_block : require
#extension GL_ARB_shader_clock : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Sums { float real; uint64_t time; i8vec2 small; };
shared Overlay { uint words[4]; };

void main() {
    words[gl_SubgroupInvocationID] = 1;
    atomicAdd(real, words[0]);
    atomicMax(time, clockARB());
    small = subgroupAdd(small);
}
