// Declarations shared by the two kernels of the merge sort: merge_tiles.comp sorts pieces of rows
// in shared memory, and merge_runs.comp joins sorted pieces. Both write the elements if MOVES_KEYS,
// and a word of payload for each unless PAYLOAD is NOTHING.

#include "keys.glsl"
#include "positions.glsl"

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(keys, Element, ELEMENT_SIZE, 0, readonly)
#if MOVES_KEYS
DECLARE_ARRAY(moved_keys, Element, ELEMENT_SIZE, 1, writeonly)
#endif
#if PAYLOAD != NOTHING
DECLARE_ARRAY(moved_values, uint, 4, 1 + MOVES_KEYS, writeonly)
#endif
#if PAYLOAD == VALUES
DECLARE_ARRAY(values, uint, 4, 2 + MOVES_KEYS, readonly)
#endif
layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 keys;
#if MOVES_KEYS
    uvec2 moved_keys;
#endif
#if PAYLOAD != NOTHING
    uvec2 moved_values;
#endif
#if PAYLOAD == VALUES
    uvec2 values;
#endif
    Position rows;
    uint row_length;
    // A run is a sorted piece of a row. This is the base-2 logarithm of the length of the runs that
    // merge_tiles.comp makes, or that merge_runs.comp finds. A row's last run may be shorter.
    uint run_bits;
    // All ones for a descending sort, and otherwise zero.
    uint inversion;
} arguments;

uvec4 directed_key(Element element) { return key_of(element) ^ arguments.inversion; }

// Writes the element at `from`, which is in this column of its row, and its payload to `to`.
void move(Position from, uint column, Position to) {
#if MOVES_KEYS
    ITEM(moved_keys, to) = ITEM(keys, from);
#endif
#if PAYLOAD == VALUES
    ITEM(moved_values, to) = ITEM(values, from);
#elif PAYLOAD == INDICES
    ITEM(moved_values, to) = column;
#endif
}
