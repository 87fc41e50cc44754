// What the two kernels of a pass share: see passes.hpp.
//
// A pass transforms columns of `length` points. It sees the source as (any, length, source_stride)
// and the target as (any, length, target_stride), and numbers the columns of both in row-major
// order.

#include "complex.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments {
    ARRAYS;
    R scale;
    Index columns;
    Index source_stride;
    Index target_stride;
    // The stride of the transformed axis. It equals `target_stride` in the axis's first pass.
    Index axis_stride;
    uint inverse;
    // Where the table has the roots that join this pass to the earlier ones.
    uint roots;
    uint root_bits;
#ifndef LENGTH
    uint column_length;
    uint tile;
    // One byte for each stage.
    uvec2 radices;
#endif
} arguments;

// Returns the index of a column's first point.
Index start_of(Index column, uint length, Index stride) {
    return column / stride * stride * length + column % stride;
}

// Returns the frequency that a column stands for in the shorter transforms of the earlier passes.
uint frequency_of(Index column) {
    return uint(column % arguments.target_stride / arguments.axis_stride);
}

C load(Index index) { return swapped_if(arguments.inverse != 0, ITEM(source, index)); }

C twiddled(C value, uint power) {
    return times(value, ROOT(arguments.roots, arguments.root_bits, power));
}

void store(Index index, C value) {
    ITEM(target, index) = swapped_if(arguments.inverse != 0, value * arguments.scale);
}
