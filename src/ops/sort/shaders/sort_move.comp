#version 460
// Scatters each run of keys to its output positions, keeping the order of equal digits. See
// sort.glsl. Each tile of a run is first sorted in shared memory, so that the writes coalesce.

#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require

#include "sort.glsl"
#include "subgroups.glsl"

// The values of PAYLOAD, which says what moves with the keys.
#define NOTHING 0
#define VALUES 1
#define INDICES 2

layout(binding = 1) readonly buffer Positions { uint positions[]; };
layout(binding = 2) writeonly buffer MovedKeys { uint moved_keys[]; };
layout(binding = 3) readonly buffer Values { uint values[]; };
layout(binding = 4) writeonly buffer MovedValues { uint moved_values[]; };

const uint tile_keys = threads * KEYS;
const uint own_digits = (digits + threads - 1) / threads;
// Fills the last tile. It sorts after all real keys, so it is never written.
const uint filler = ELEMENT == INT32 ? ~sign_bit : ~0u;

shared uint sorted[tile_keys];
// For each subgroup and digit: first a count, then the next free place in `sorted`.
shared uint cursors[SUBGROUPS][digits];
// What to add to a place in `sorted` to get one in the output.
shared uint displacements[digits];
shared uint subgroup_totals[SUBGROUPS];

// Where in the output the next key with each of this thread's digits goes.
uint next_positions[own_digits];

// Turns the counts in `cursors` into starting indices by a prefix sum, and fills `displacements`.
void counts_to_cursors() {
    uint totals[own_digits];
    uint sum = 0;
    [[unroll]] for (uint i = 0; i < own_digits; ++i) {
        const uint digit = thread * own_digits + i;
        totals[i] = 0;
        if (digit < digits) {
            [[unroll]] for (uint s = 0; s < SUBGROUPS; ++s) totals[i] += cursors[s][digit];
        }
        sum += totals[i];
    }
    uint place = sum_of_lower_lanes(sum);
    if (lane == LANES - 1) subgroup_totals[subgroup] = place + sum;
    barrier();
    [[unroll]] for (uint s = 0; s < SUBGROUPS; ++s) {
        if (s < subgroup) place += subgroup_totals[s];
    }
    [[unroll]] for (uint i = 0; i < own_digits; ++i) {
        const uint digit = thread * own_digits + i;
        if (digit < digits) {
            displacements[digit] = next_positions[i] - place;
            next_positions[i] += totals[i];
            [[unroll]] for (uint s = 0; s < SUBGROUPS; ++s) {
                const uint counted = cursors[s][digit];
                cursors[s][digit] = place;
                place += counted;
            }
        }
    }
}

// Returns a key's index in `sorted`. Lanes with the same digit get consecutive indices, in lane
// order.
uint take_place(uint digit) {
    uvec4 peers = uvec4(~0u);
    [[unroll]] for (uint bit = 1; bit < digits; bit *= 2) {
        const bool set = (digit & bit) != 0;
        peers &= lanes_with(set) ^ (set ? 0u : ~0u);
    }
    uint rank = 0, higher_peers = 0;
    [[unroll]] for (uint i = 0; i < ballot_words; ++i) {
        rank += bitCount(peers[i] & lower_lanes[i]);
        higher_peers |= peers[i] & higher_lanes[i];
    }
    const uint place = cursors[subgroup][digit] + rank;
    sync_subgroup();
    if (higher_peers == 0) cursors[subgroup][digit] = place + 1;
    sync_subgroup();
    return place;
}

void move_tile(uint tile_start, uint size) {
    const uint first = subgroup * LANES * KEYS + lane;
    uint held[KEYS];
    if (size == tile_keys) {
        [[unroll]] for (uint i = 0; i < KEYS; ++i) held[i] = keys[tile_start + first + i * LANES];
    } else {
        [[unroll]] for (uint i = 0; i < KEYS; ++i) {
            held[i] = first + i * LANES < size ? keys[tile_start + first + i * LANES] : filler;
        }
    }

    [[unroll]] for (uint i = 0; i < digits; i += LANES) cursors[subgroup][i + lane] = 0;
    sync_subgroup();
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        atomicAdd(cursors[subgroup][digit_of(held[i])], 1);
    }
    barrier();
    counts_to_cursors();
    barrier();

    uint places[KEYS];
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        places[i] = take_place(digit_of(held[i]));
        sorted[places[i]] = held[i];
    }
#if PAYLOAD != NOTHING
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        const uint index = tile_start + min(first + i * LANES, size - 1);
        held[i] = PAYLOAD == VALUES ? values[index] : index - row_start();
    }
#endif
    barrier();

    uint targets[KEYS];
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        const uint place = i * threads + thread;
        const uint key = sorted[place];
        targets[i] = displacements[digit_of(key)] + place;
        if (place < size) moved_keys[targets[i]] = key;
    }

#if PAYLOAD != NOTHING
    barrier();
    [[unroll]] for (uint i = 0; i < KEYS; ++i) sorted[places[i]] = held[i];
    barrier();
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        const uint place = i * threads + thread;
        if (place < size) moved_values[targets[i]] = sorted[place];
    }
#endif
}

void main() {
    [[unroll]] for (uint i = 0; i < own_digits; ++i) {
        next_positions[i] = positions[entry_of(min(thread * own_digits + i, digits - 1))];
    }
    const uint first = run_start(), end = run_end();
    [[dont_unroll]] for (uint start = first; start < end; start += tile_keys) {
        move_tile(start, min(end - start, tile_keys));
    }
}
