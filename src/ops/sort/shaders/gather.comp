// target[i] = source[indices[i]], for items of any number of bytes. An invocation makes one word.

#extension GL_GOOGLE_include_directive : require

#include "positions.glsl"

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(indices, Index, INDEX_SIZE, 0, readonly)
DECLARE_ARRAY(source, uint, 4, 1, readonly)
DECLARE_ARRAY(target, uint, 4, 2, writeonly)
layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 indices, source, target;
    Position bytes, item_bytes;
} arguments;

// Returns the source bytes that belong at this byte of the target, up to the end of their word.
uint fetch(Position byte) {
    const Position size = arguments.item_bytes, item = byte / size;
    const Position from = Position(ITEM(indices, item)) * size + (byte - item * size);
    return ITEM(source, from / 4) >> uint(from) % 4 * 8;
}

void main() {
    const Position word = own_position();
    if (word > (arguments.bytes - 1) / 4) return;
    if (arguments.item_bytes % 4 == 0) {
        ITEM(target, word) = fetch(word * 4);
        return;
    }
    const uint count = uint(min(arguments.bytes - word * 4, Position(4)));
    uint bits = 0;
    for (uint i = 0; i < count; ++i) bits |= (fetch(word * 4 + i) & 255) << i * 8;
    ITEM(target, word) = bits;
}
