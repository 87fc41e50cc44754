// Prefix sums, one tile for each workgroup. STAGE says where the sum of earlier tiles comes from:
//
//   ALONE      From the source: there are so few tiles that each workgroup adds up all before it.
//   TOTALS     Nowhere: this stage only writes each tile's total to `tiles`.
//   SUMS       From `tiles`: each workgroup adds up the totals before its own.
//   OFFSETS    From `tiles`, once those totals have been scanned.
//   LOOK_BACK  From the workgroups before this one, as they run (Merrill and Garland's decoupled
//              look-back). Vulkan does not promise that they make progress while this one waits, so
//              after MAX_POLLS polls it sums their tiles itself.
//   EXCHANGE   The same for up to MOST_TILES tiles, which a GPU runs all at once. Each workgroup
//              polls the totals of all before it, and `tiles` needs no clearing between scans.

#extension GL_GOOGLE_include_directive : require

#include "subgroups.glsl"
#include "types.glsl"

#define ALONE 1
#define TOTALS 2
#define SUMS 3
#define OFFSETS 4
#define LOOK_BACK 5
#define EXCHANGE 6
#define POLLS (STAGE == LOOK_BACK || STAGE == EXCHANGE)

#if ELEMENT == FLOAT32
#define Number float
#define Quad vec4
#define to_bits floatBitsToUint
#define from_bits uintBitsToFloat
#else
#define Number uint
#define Quad uvec4
#define to_bits uint
#define from_bits uint
#endif

// A dispatch sees one piece of the source and of the target, and `tiles` whole.
DECLARE_ARRAY(source, Number, 4, 0, readonly)
DECLARE_ARRAY(source_quads, Quad, 16, 1, readonly)
#if STAGE == TOTALS
DECLARE_ARRAY(tiles, uint, 4, 2, writeonly)
#define ARRAYS source, source_quads, tiles
#else
DECLARE_ARRAY(target, Number, 4, 2, writeonly)
DECLARE_ARRAY(target_quads, Quad, 16, 3, writeonly)
#if STAGE == ALONE
#define ARRAYS source, source_quads, target, target_quads
#else
#if POLLS
DECLARE_ARRAY(tiles, uint, 4, 4, coherent)
#else
DECLARE_ARRAY(tiles, uint, 4, 4, readonly)
#endif
#define ARRAYS source, source_quads, target, target_quads, tiles
#endif
#endif
layout(push_constant) uniform Arguments {
    uvec2 ARRAYS;
    // The piece's number of elements, and the tile at which it starts.
    uint count, first_tile;
} arguments;

const uint tile_quads = threads * QUADS;

shared Number subgroup_totals[SUBGROUPS];
// Each subgroup's share of the sum of all earlier tiles.
shared Number earlier_totals[SUBGROUPS];

#if POLLS

// `tiles` starts as zeros. It holds the ticket counter, a spare word, and two words for each tile.
// Each of the two has 16 bits of the tile's sum and one of these tags, so a reader that sees equal
// tags has a consistent sum, with no memory ordering needed.
const uint unknown = 0, own_total = 1, running_total = 2;

shared uint ticket;

void publish(uint tile, uint kind, Number number) {
    const uint bits = to_bits(number);
    atomicStore(ITEM(tiles, 2 * tile + 2), bits << 16 | kind, gl_ScopeDevice, 0, 0);
    atomicStore(ITEM(tiles, 2 * tile + 3), (bits & 0xFFFF0000u) | kind, gl_ScopeDevice, 0, 0);
}

uint poll(uint tile, out Number number) {
    const uint low = atomicLoad(ITEM(tiles, 2 * tile + 2), gl_ScopeDevice, 0, 0);
    const uint high = atomicLoad(ITEM(tiles, 2 * tile + 3), gl_ScopeDevice, 0, 0);
    number = from_bits(low >> 16 | (high & 0xFFFF0000u));
    return (low & 3) == (high & 3) ? low & 3 : unknown;
}

uint first_lane_with(bool condition) {
    const uvec4 ballot = lanes_with(condition);
    return ballot == uvec4(0) ? LANES : lowest_lane(ballot);
}

// Sums a tile whose workgroup has not published in time. Earlier dispatches have finished all their
// tiles, so this one is in the piece, and it is not the partial last tile.
Number sum_tile(uint tile) {
    Quad sum = Quad(0);
    for (uint i = lane; i < tile_quads; i += LANES) {
        sum += ITEM(source_quads, (tile - arguments.first_tile) * tile_quads + i);
    }
    return sum_of_lanes((sum.x + sum.y) + (sum.z + sum.w));
}

#endif

#if STAGE == LOOK_BACK

shared Number tile_offset;

// Returns the sum of all tiles before `tile`. One subgroup runs this, and each lane polls one tile.
Number sum_before(uint tile) {
    Number sum = Number(0);
    uint polls = 0;
    for (uint end = tile;;) {
        Number number = Number(0);
        uint kind = running_total;
        if (lane < end) kind = poll(end - 1 - lane, number);
        const uint last = first_lane_with(kind == running_total);
        uint late = first_lane_with(kind == unknown);
        if (late < last && polls++ < MAX_POLLS) continue;
        for (; late < last; late = first_lane_with(kind == unknown && lane > late)) {
            const Number total = sum_tile(end - 1 - late);
            if (lane == late) number = total;
        }
        sum += sum_of_lanes(lane <= last ? number : Number(0));
        if (last < LANES) return sum;
        end -= LANES;
    }
}

#elif STAGE == EXCHANGE

// `tiles` has two sets of words for the tiles. A scan uses one, and clears the other for the next
// scan. This bit of the ticket counter says which, so that a graph's replays take turns as well.
const uint turn_bit = 1u << 16;

uint own_set() { return (ticket & turn_bit) != 0 ? MOST_TILES : 0; }

// Leaves `tiles` ready for the next scan. Whoever has the last ticket knows that all are taken.
void prepare_next_scan(uint tile) {
    if (tile + 1 == gl_NumWorkGroups.x && thread == 0) {
        atomicAdd(ITEM(tiles, 0), turn_bit - gl_NumWorkGroups.x);
    }
    if (tile != 0) return;
    const uint other_set = MOST_TILES - own_set();
    for (uint i = thread; i < 2 * MOST_TILES; i += threads) ITEM(tiles, 2 * other_set + 2 + i) = 0;
}

// Returns this invocation's share of the sum of all tiles before `tile`.
Number share_before(uint tile) {
    Number sum = Number(0);
    uint polls = 0;
    for (uint first = subgroup * LANES; first < tile;) {
        Number number = Number(0);
        uint kind = own_total;
        if (first + lane < tile) kind = poll(own_set() + first + lane, number);
        uint late = first_lane_with(kind == unknown);
        if (late < LANES && polls++ < MAX_POLLS) continue;
        for (; late < LANES; late = first_lane_with(kind == unknown && lane > late)) {
            const Number total = sum_tile(first + late);
            if (lane == late) number = total;
        }
        sum += number;
        first += threads;
    }
    return sum;
}

#elif STAGE == ALONE || STAGE == SUMS

// Returns this invocation's share of the sum of all tiles before `tile`.
Number share_before(uint tile) {
#if STAGE == ALONE
    Quad sum = Quad(0);
    for (uint first = thread; first < tile * tile_quads; first += tile_quads) {
        [[unroll]] for (uint i = 0; i < QUADS; ++i) sum += ITEM(source_quads, first + i * threads);
    }
    return (sum.x + sum.y) + (sum.z + sum.w);
#else
    Number sum = Number(0);
    for (uint i = thread; i < tile; i += threads) sum += from_bits(ITEM(tiles, i));
    return sum;
#endif
}

#endif

void main() {
    const uint count = arguments.count, first_tile = arguments.first_tile;
#if POLLS
    // Tiles are handed out in the order in which workgroups start, so every earlier tile has
    // started.
    if (thread == 0) ticket = atomicAdd(ITEM(tiles, 0), 1);
    barrier();
#if STAGE == EXCHANGE
    const uint tile = ticket % turn_bit;
#else
    const uint tile = ticket;
#endif
#else
    const uint tile = first_tile + gl_WorkGroupID.x;
#endif
    const uint tile_start = (tile - first_tile) * tile_quads;
    const bool whole = tile_start + tile_quads <= count / 4;
    const uint first = tile_start + subgroup * LANES * QUADS + lane;

    Quad quads[QUADS];
    if (whole) {
        [[unroll]] for (uint i = 0; i < QUADS; ++i) {
            quads[i] = ITEM(source_quads, first + i * LANES);
        }
    } else {
        [[unroll]] for (uint i = 0; i < QUADS; ++i) {
            [[unroll]] for (uint j = 0; j < 4; ++j) {
                const uint index = (first + i * LANES) * 4 + j;
                quads[i][j] = mix(Number(0), ITEM(source, min(index, count - 1)), index < count);
            }
        }
    }

#if STAGE == ALONE || STAGE == SUMS
    const Number earlier = sum_of_lanes(share_before(tile));
    if (lane == 0) earlier_totals[subgroup] = earlier;
#endif

    // Nothing is ever subtracted, which would turn infinities into NaNs.
    Number running = Number(0);
    [[unroll]] for (uint i = 0; i < QUADS; ++i) {
        Quad sums = quads[i];
        sums.y += sums.x;
        sums.z += sums.y;
        sums.w += sums.z;
        const Number before = running + sum_of_lower_lanes(sums.w);
        quads[i] = before + (EXCLUSIVE != 0 ? Quad(0, sums.xyz) : sums);
        running = from_last_lane(before + sums.w);
    }
    if (lane == 0) subgroup_totals[subgroup] = running;
    barrier();

    Number offset = Number(0), total = Number(0);
    [[unroll]] for (uint i = 0; i < SUBGROUPS; ++i) {
        if (i == subgroup) offset = total;
        total += subgroup_totals[i];
    }

#if STAGE == EXCHANGE
    if (thread == 0) publish(own_set() + tile, own_total, total);
    prepare_next_scan(tile);
    const Number earlier = sum_of_lanes(share_before(tile));
    if (lane == 0) earlier_totals[subgroup] = earlier;
    barrier();
#endif

#if STAGE == TOTALS
    if (thread == 0) ITEM(tiles, tile) = to_bits(total);
#else
#if STAGE == OFFSETS
    offset += from_bits(ITEM(tiles, tile));
#elif STAGE != LOOK_BACK
    Number before = Number(0);
    [[unroll]] for (uint i = 0; i < SUBGROUPS; ++i) before += earlier_totals[i];
    offset += before;
#else
    if (subgroup == 0) {
        if (lane == 0) publish(tile, own_total, total);
        const Number before = sum_before(tile);
        if (lane == 0) {
            publish(tile, running_total, before + total);
            tile_offset = before;
        }
    }
    barrier();
    offset += tile_offset;
#endif

    if (whole) {
        [[unroll]] for (uint i = 0; i < QUADS; ++i) {
            ITEM(target_quads, first + i * LANES) = offset + quads[i];
        }
    } else {
        [[unroll]] for (uint i = 0; i < QUADS; ++i) {
            [[unroll]] for (uint j = 0; j < 4; ++j) {
                const uint index = (first + i * LANES) * 4 + j;
                if (index < count) ITEM(target, index) = offset + quads[i][j];
            }
        }
    }
#endif
}
