#version 460
// Prefix sums, one tile for each workgroup. STAGE says where the sum of earlier tiles comes from:
//
//   ALONE      There is only one tile.
//   TOTALS     Nowhere: this stage only writes each tile's total to `tiles`.
//   OFFSETS    From `tiles`, once those totals have been scanned.
//   LOOK_BACK  From the workgroups before this one, as they run (Merrill and Garland's decoupled
//              look-back). Vulkan does not promise that they make progress while this one waits, so
//              after MAX_POLLS polls it sums their tiles itself.

#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require

#include "subgroups.glsl"
#include "types.glsl"

#define ALONE 1
#define TOTALS 2
#define OFFSETS 3
#define LOOK_BACK 4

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

layout(binding = 0) readonly buffer Source { Number source[]; };
layout(binding = 0) readonly buffer SourceQuads { Quad source_quads[]; };
layout(binding = 1) writeonly buffer Target { Number target[]; };
layout(binding = 1) writeonly buffer TargetQuads { Quad target_quads[]; };
layout(binding = 2) buffer Tiles { uint tiles[]; };
layout(push_constant) uniform Arguments {
    uint count;
    // The source may be a slice of the whole, and then starts at this tile.
    uint first_tile;
};

const uint tile_quads = threads * QUADS;

shared Number subgroup_totals[SUBGROUPS];

#if STAGE == LOOK_BACK

// `tiles` starts as zeros. It holds the ticket counter, a spare word, and two words for each tile.
// Each of the two has 16 bits of the tile's sum and one of these tags, so a reader that sees equal
// tags has a consistent sum, with no memory ordering needed.
const uint unknown = 0, own_total = 1, running_total = 2;

shared uint ticket;
shared Number tile_offset;

void publish(uint tile, uint kind, Number number) {
    const uint bits = to_bits(number);
    atomicStore(tiles[2 * tile + 2], bits << 16 | kind, gl_ScopeDevice, 0, 0);
    atomicStore(tiles[2 * tile + 3], (bits & 0xFFFF0000u) | kind, gl_ScopeDevice, 0, 0);
}

uint poll(uint tile, out Number number) {
    const uint low = atomicLoad(tiles[2 * tile + 2], gl_ScopeDevice, 0, 0);
    const uint high = atomicLoad(tiles[2 * tile + 3], gl_ScopeDevice, 0, 0);
    number = from_bits(low >> 16 | (high & 0xFFFF0000u));
    return (low & 3) == (high & 3) ? low & 3 : unknown;
}

uint first_lane_with(bool condition) {
    const uvec4 ballot = lanes_with(condition);
    return ballot == uvec4(0) ? LANES : lowest_lane(ballot);
}

// Sums a tile whose workgroup has not published in time. Earlier dispatches have finished all their
// tiles, so this one is in the bound source, and it is not the partial last tile.
Number sum_tile(uint tile) {
    Quad sum = Quad(0);
    for (uint i = lane; i < tile_quads; i += LANES) {
        sum += source_quads[(tile - first_tile) * tile_quads + i];
    }
    return sum_of_lanes((sum.x + sum.y) + (sum.z + sum.w));
}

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

#endif

void main() {
#if STAGE == LOOK_BACK
    // Tiles are handed out in the order in which workgroups start, so every earlier tile has
    // started.
    if (thread == 0) ticket = atomicAdd(tiles[0], 1);
    barrier();
    const uint tile = ticket;
#else
    const uint tile = first_tile + gl_WorkGroupID.x;
#endif
    const uint tile_start = (tile - first_tile) * tile_quads;
    const bool whole = tile_start + tile_quads <= count / 4;
    const uint first = tile_start + subgroup * LANES * QUADS + lane;

    Quad quads[QUADS];
    if (whole) {
        [[unroll]] for (uint i = 0; i < QUADS; ++i) quads[i] = source_quads[first + i * LANES];
    } else {
        [[unroll]] for (uint i = 0; i < QUADS; ++i) {
            [[unroll]] for (uint j = 0; j < 4; ++j) {
                const uint index = (first + i * LANES) * 4 + j;
                quads[i][j] = index < count ? source[index] : Number(0);
            }
        }
    }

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

#if STAGE == TOTALS
    if (thread == 0) tiles[tile] = to_bits(total);
#else
#if STAGE == OFFSETS
    offset += from_bits(tiles[tile]);
#elif STAGE == LOOK_BACK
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
            target_quads[first + i * LANES] = offset + quads[i];
        }
    } else {
        [[unroll]] for (uint i = 0; i < QUADS; ++i) {
            [[unroll]] for (uint j = 0; j < 4; ++j) {
                const uint index = (first + i * LANES) * 4 + j;
                if (index < count) target[index] = offset + quads[i][j];
            }
        }
    }
#endif
}
