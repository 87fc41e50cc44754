// Writes the positions at which a mask is true. Each workgroup takes `tiles` consecutive tiles, and
// each invocation turns 32 of a tile's elements into the bits of one word. STAGE says how much of
// the work a dispatch does:
//
//   ALONE  All of it, in one workgroup.
//   COUNT  It stores the words, and the number of true elements of each workgroup.
//   WRITE  It writes the positions from those.
//
// The first two also put their counts in `report`, which is in the host's memory. Index is the type
// of a position, and has INDEX_SIZE bytes.

#extension GL_GOOGLE_include_directive : require

#include "subgroups.glsl"

#define ALONE 1
#define COUNT 2
#define WRITE 3

#if STAGE != WRITE
DECLARE_ARRAY(mask, uint, 4, 0, readonly)
DECLARE_ARRAY(mask_quads, uvec4, 16, 1, readonly)
DECLARE_ARRAY(report, uint, 4, 2, writeonly)
#endif
#if STAGE == ALONE
DECLARE_ARRAY(positions, Index, INDEX_SIZE, 3, writeonly)
#define ARRAYS mask, mask_quads, report, positions
#elif STAGE == COUNT
DECLARE_ARRAY(words, uint, 4, 3, writeonly)
DECLARE_ARRAY(counts, uint, 4, 4, writeonly)
#define ARRAYS mask, mask_quads, report, words, counts
#else
DECLARE_ARRAY(words, uint, 4, 0, readonly)
DECLARE_ARRAY(counts, uint, 4, 1, readonly)
DECLARE_ARRAY(positions, Index, INDEX_SIZE, 2, writeonly)
#define ARRAYS words, counts, positions
#endif

layout(push_constant) uniform Arguments {
    uint first_group;
    uvec2 ARRAYS;
    Index count;
    uint tiles;
} arguments;

shared uint subgroup_totals[SUBGROUPS];

// Returns the sum of the values of the invocations before this one, and that of all in `total`.
uint sum_of_lower_threads(uint value, out uint total) {
    uint sum = sum_of_lower_lanes(value);
    barrier();
    if (lane == LANES - 1) subgroup_totals[subgroup] = sum + value;
    barrier();
    total = 0;
    for (uint i = 0; i < SUBGROUPS; ++i) {
        if (i == subgroup) sum += total;
        total += subgroup_totals[i];
    }
    return sum;
}

uint read_word(Index index) {
#if STAGE == WRITE
    return ITEM(words, index);
#else
    uint word = 0;
    if (index < arguments.count / 32) {
        [[unroll]] for (uint i = 0; i < 8; ++i) {
            const uvec4 bits = min(ITEM(mask_quads, index * 8 + i), 1u) << uvec4(0, 1, 2, 3);
            word |= (bits.x | bits.y | bits.z | bits.w) << 4 * i;
        }
    } else {
        for (Index i = index * 32; i < arguments.count; ++i)
            word |= min(ITEM(mask, i), 1u) << uint(i) % 32;
    }
    return word;
#endif
}

#if STAGE != COUNT

// Each word of the tile, with the number of true elements before it in the tile.
shared uvec2 tile_words[threads];

// Writes a tile's positions from place `next` on, and returns how many there are.
uint write_tile(Index tile, Index next) {
    const uint word = read_word(tile * threads + thread);
    uint total;
    const uint place = sum_of_lower_threads(bitCount(word), total);
    tile_words[thread] = uvec2(word, place);
    barrier();
    // Neighbouring invocations take neighbouring elements, so that the writes coalesce.
    const Index start = tile * threads * 32;
    const uint size = total == 0 ? 0 : uint(min(arguments.count - start, Index(threads * 32)));
    for (uint i = thread; i < size; i += threads) {
        const uvec2 entry = tile_words[i / 32];
        const uint bit = 1u << i % 32;
        if ((entry.x & bit) != 0)
            ITEM(positions, next + (entry.y + bitCount(entry.x & bit - 1))) = start + i;
    }
    return total;
}

#endif

void main() {
    const uint group = arguments.first_group + gl_WorkGroupID.x;
    const Index first = Index(group) * arguments.tiles;
    const Index end = min(first + arguments.tiles, (arguments.count - 1) / (threads * 32) + 1);
    uint own = 0, total = 0;
#if STAGE == COUNT
    for (Index tile = first; tile < end; ++tile) {
        const uint word = read_word(tile * threads + thread);
        ITEM(words, tile * threads + thread) = word;
        own += bitCount(word);
    }
    sum_of_lower_threads(own, total);
    if (thread == 0) ITEM(counts, group) = total;
#else
    Index before = 0;
#if STAGE == WRITE
    for (uint i = thread; i < group; i += threads) before += ITEM(counts, i);
    // A sum that may exceed 32 bits is formed in two halves.
    uint high = 0;
    if (INDEX_SIZE == 8) sum_of_lower_threads(uint(before >> 20), high);
    sum_of_lower_threads(uint(INDEX_SIZE == 8 ? before & 0xFFFFF : before), own);
    before = (Index(high) << 20) + own;
#endif
    for (Index tile = first; tile < end; ++tile) total += write_tile(tile, before + total);
#endif
#if STAGE != WRITE
    if (thread == 0) ITEM(report, group) = total;
#endif
}
