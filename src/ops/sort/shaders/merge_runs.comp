// Merges each WAYS consecutive runs of a row into one. An invocation moves one element, and finds
// its place by bisecting all those runs at once. That is more work than a radix sort does, but it
// takes far fewer dispatches, and fills a GPU with few keys. See merge.glsl.

#extension GL_GOOGLE_include_directive : require

#include "merge.glsl"

void main() {
    const Position from = own_position();
    const uint row_length = arguments.row_length, bits = arguments.run_bits;
    if (from >= arguments.rows * row_length) return;
    const uint column = uint(from % row_length);
    const Position row_start = from - column;
    const uint own_run = (column >> bits) % WAYS, start = (column >> bits) - own_run << bits;
    const uvec4 key = directed_key(ITEM(keys, from));

    // For each other run, this ends as the column of its first element that goes after this one.
    uint bounds[WAYS - 1];
    [[unroll]] for (uint i = 0; i < WAYS - 1; ++i) {
        bounds[i] = start + (i + uint(i >= own_run) << bits);
    }
    // The steps add up to the length of a run: ..., 4, 2, 1, and 1 again.
    for (uint reach = 1u << bits; reach > 0; reach /= 2) {
        const uint step = (reach + 1) / 2;
        [[unroll]] for (uint i = 0; i < WAYS - 1; ++i) {
            const uint probe = bounds[i] + step - 1;
            const uvec4 other = directed_key(ITEM(keys, row_start + min(probe, row_length - 1)));
            const bool earlier = all(bvec2(probe < row_length, precedes(other, key, i < own_run)));
            bounds[i] += mix(0u, step, earlier);
        }
    }
    uint place = column - (own_run << bits);
    [[unroll]] for (uint i = 0; i < WAYS - 1; ++i) {
        place += bounds[i] - start - (i + uint(i >= own_run) << bits);
    }
    move(from, column, row_start + place);
}
