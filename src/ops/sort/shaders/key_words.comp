// Writes one word of each element's key, for the radix sort. If INDEX_SIZE is not 0, the elements
// of each row are taken in the order that the sorts by the less significant words have found.

#extension GL_GOOGLE_include_directive : require

#include "keys.glsl"
#include "positions.glsl"

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(source, Element, ELEMENT_SIZE, 0, readonly)
DECLARE_ARRAY(words, uint, 4, 1, writeonly)
#if INDEX_SIZE
DECLARE_ARRAY(order, Index, INDEX_SIZE, 2, readonly)
#endif
layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 source, words;
#if INDEX_SIZE
    uvec2 order;
#endif
    Position count, row_length;
    uint word;
} arguments;

void main() {
    const Position i = own_position();
    if (i >= arguments.count) return;
#if INDEX_SIZE
    const Position from = i - i % arguments.row_length + Position(ITEM(order, i));
#else
    const Position from = i;
#endif
    ITEM(words, i) = key_of(ITEM(source, from))[arguments.word];
}
