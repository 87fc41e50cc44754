#version 460
// Adds the matrices that the splits of a product gave, and applies the epilogue.

#extension GL_GOOGLE_include_directive : require

#include "matmul.glsl"
#include "matmul_slices.glsl"

layout(binding = 0) readonly buffer Parts { Sum parts[]; };

void add_split(Item item, uint split) {
    const uint line = ((item.matrix * splits + split) * rows + item.row) * columns;
    [[unroll]] for (uint j = 0; j < PART_N; ++j) {
        sums[0][j] += parts[line + min(item.column + j, columns - 1)];
    }
}

void main() {
    const Item item = own_item(false);
    uint split = item.slice;
    [[dont_unroll]] for (; split + 3 * slices < splits; split += 4 * slices) {
        [[unroll]] for (uint i = 0; i < 4; ++i) add_split(item, split + i * slices);
    }
    [[dont_unroll]] for (; split < splits; split += slices) add_split(item, split);
    store_sums(item, 1, 0);
}
