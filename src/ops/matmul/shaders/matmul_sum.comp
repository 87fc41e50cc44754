#version 460
// Adds the matrices that the splits of a product gave, and applies the epilogue.

#extension GL_GOOGLE_include_directive : require

#include "matmul.glsl"
#include "matmul_store.glsl"

layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Parts { Sum parts[]; };

void main() {
    const uint index = group_id.x * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    const uint matrix = group_id.y, size = rows * columns;
    if (index >= size) return;
    Sum sum = Sum(0);
    for (uint split = 0; split < splits; ++split) {
        sum += parts[(matrix * splits + split) * size + index];
    }
    store(sum, matrix, index / columns, index % columns);
}
