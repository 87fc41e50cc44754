// Finds the place of each value in a sorted array, by bisection.

#extension GL_GOOGLE_include_directive : require

#include "keys.glsl"

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(sorted, Element, ELEMENT_SIZE, 0, readonly)
DECLARE_ARRAY(values, Element, ELEMENT_SIZE, 1, readonly)
DECLARE_ARRAY(places, uint, 4, 2, writeonly)
layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 sorted, values, places;
    uint sorted_count, count;
    // Whether a value goes after the elements that equal it.
    uint after_equal;
} arguments;

void main() {
    const uint i = arguments.first_group * THREADS + gl_GlobalInvocationID.x;
    if (i >= arguments.count) return;
    const uvec4 key = key_of(ITEM(values, i));
    uint low = 0, high = arguments.sorted_count;
    while (low < high) {
        const uint middle = (low + high) / 2;
        if (precedes(key_of(ITEM(sorted, middle)), key, arguments.after_equal != 0)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    ITEM(places, i) = low;
}
