// Finds the place of each value in a sorted array, by bisection.

#extension GL_GOOGLE_include_directive : require

#include "keys.glsl"
#include "positions.glsl"

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(sorted, Element, ELEMENT_SIZE, 0, readonly)
DECLARE_ARRAY(values, Element, ELEMENT_SIZE, 1, readonly)
DECLARE_ARRAY(places, Index, INDEX_SIZE, 2, writeonly)
layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 sorted, values, places;
    Position sorted_count, count;
    // Whether a value goes after the elements that equal it.
    uint after_equal;
} arguments;

void main() {
    const Position i = own_position();
    if (i >= arguments.count) return;
    const uvec4 key = key_of(ITEM(values, i));
    Position low = 0, high = arguments.sorted_count;
    while (low < high) {
        const Position middle = (low + high) / 2;
        if (precedes(key_of(ITEM(sorted, middle)), key, arguments.after_equal != 0)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    ITEM(places, i) = Index(low);
}
