// Writes one word of each element's key, for the radix sort. With REORDERED, the elements of each
// row are taken in the order that the sorts by the less significant words have found.

#extension GL_GOOGLE_include_directive : require

#include "keys.glsl"

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(source, Element, ELEMENT_SIZE, 0, readonly)
DECLARE_ARRAY(words, uint, 4, 1, writeonly)
#if REORDERED
DECLARE_ARRAY(order, uint, 4, 2, readonly)
#endif
layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 source, words;
#if REORDERED
    uvec2 order;
#endif
    uint count, row_length, word;
    // All ones for a descending sort, and otherwise zero.
    uint inversion;
    // Adding this puts the order of a narrow signed integer in the lowest bytes of its key.
    uint bias;
} arguments;

void main() {
    const uint i = arguments.first_group * THREADS + gl_GlobalInvocationID.x;
    if (i >= arguments.count) return;
#if REORDERED
    const uint from = i - i % arguments.row_length + ITEM(order, i);
#else
    const uint from = i;
#endif
    const uvec4 key = key_of(ITEM(source, from));
    ITEM(words, i) = (key[arguments.word] ^ arguments.inversion) + arguments.bias;
}
