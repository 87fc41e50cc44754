// Finds the order of rows that fit in shared memory, with a bitonic sorting network. A workgroup's
// tile holds several rows, each padded to a power of two. Ties go by index, so the sort is stable.

#extension GL_GOOGLE_include_directive : require

#include "keys.glsl"

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(source, Element, ELEMENT_SIZE, 0, readonly)
DECLARE_ARRAY(order, uint, 4, 1, writeonly)
layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 source, order;
    uint rows, row_length;
    // The base-2 logarithm of a padded row's length.
    uint row_bits;
    // All ones for a descending sort, and otherwise zero.
    uint inversion;
} arguments;

shared uint keys[WORDS][TILE];
shared uint indices[TILE];

uvec4 key_at(uint place) {
    uvec4 key = uvec4(0);
    [[unroll]] for (uint i = 0; i < WORDS; ++i) key[i] = keys[i][place];
    return key;
}

void put(uint place, uvec4 key, uint index) {
    [[unroll]] for (uint i = 0; i < WORDS; ++i) keys[i][place] = key[i];
    indices[place] = index;
}

void main() {
    const uint thread = gl_LocalInvocationIndex, row_length = arguments.row_length;
    const uint row_bits = arguments.row_bits, width = 1u << row_bits, tile_rows = TILE >> row_bits;
    const uint first_row = (arguments.first_group + gl_WorkGroupID.x) * tile_rows;
    const uint used = min(arguments.rows - first_row, tile_rows) << row_bits;

    for (uint place = thread; place < used; place += THREADS) {
        const uint row = first_row + (place >> row_bits), column = place & width - 1;
        if (column >= row_length) continue;
        put(place, key_of(ITEM(source, row * row_length + column)) ^ arguments.inversion, column);
    }
    barrier();

    // Each merge starts by comparing mirrored places, so every exchange moves the greater key up.
    // The padding would then stay where it is, and so is never touched.
    for (uint size = 2; size <= width; size *= 2) {
        for (uint stride = size / 2; stride > 0; stride /= 2) {
            for (uint i = thread; i < used / 2; i += THREADS) {
                const uint low = 2 * i - (i & stride - 1);
                const uint high = low ^ (stride == size / 2 ? size - 1 : stride);
                if ((high & width - 1) >= row_length) continue;
                const uvec4 low_key = key_at(low), high_key = key_at(high);
                const uint low_index = indices[low], high_index = indices[high];
                if (precedes(high_key, low_key, high_index < low_index)) {
                    put(low, high_key, high_index);
                    put(high, low_key, low_index);
                }
            }
            barrier();
        }
    }

    for (uint place = thread; place < used; place += THREADS) {
        const uint row = first_row + (place >> row_bits), column = place & width - 1;
        if (column < row_length) ITEM(order, row * row_length + column) = indices[place];
    }
}
