// Scatters each run of keys to its output positions, keeping the order of equal digits. See
// sort.glsl. Each tile of a run is first sorted in shared memory, so that the writes coalesce.

#extension GL_GOOGLE_include_directive : require

#include "positions.glsl"

#if PAYLOAD == NOTHING
#define ARRAYS keys, counts, moved_keys
#elif PAYLOAD == INDICES
#define ARRAYS keys, counts, moved_keys, moved_values
#else
#define ARRAYS keys, counts, moved_keys, moved_values, values
#endif
#include "sort.glsl"
#include "subgroups.glsl"

DECLARE_ARRAY(keys, uint, 4, 0, readonly)
// With SCANNED, these are the inclusive sums of the counts.
DECLARE_ARRAY(counts, Position, POSITION_SIZE, 1, readonly)
DECLARE_ARRAY(moved_keys, uint, 4, 2, writeonly)
// Each key has VALUE_WORDS words of payload.
#if PAYLOAD != NOTHING
DECLARE_ARRAY(moved_values, uint, 4, 3, writeonly)
#endif
#if PAYLOAD == VALUES
DECLARE_ARRAY(values, uint, 4, 4, readonly)
#endif

const uint tile_keys = threads * KEYS;
const uint own_digits = (digits + threads - 1) / threads;

// With OVERLAID, which saves shared memory, the tile's keys take the place of the cursors once
// those have been used.
const uint cursor_words = SUBGROUPS * digits, sorted_start = OVERLAID != 0 ? 0 : cursor_words;
const uint sorted_end = sorted_start + tile_keys;
shared uint words[sorted_end > cursor_words ? sorted_end : cursor_words];
#define sorted(place) words[sorted_start + (place)]
// For each subgroup and digit: first a count, then the next free place in `sorted`.
#define cursors(subgroup, digit) words[(subgroup) * digits + (digit)]
// What to add to a place in `sorted` to get one in the output.
shared Position displacements[digits];
shared uint subgroup_totals[SUBGROUPS];

// Where in the output the next key with each of this thread's digits goes.
Position next_positions[own_digits];

// Returns the sum of the values of the invocations before this one. Calls need a barrier between
// them.
uint sum_of_lower_threads(uint value) {
    uint sum = sum_of_lower_lanes(value);
    if (lane == LANES - 1) subgroup_totals[subgroup] = sum + value;
    barrier();
    [[unroll]] for (uint s = 0; s < SUBGROUPS; ++s) {
        if (s < subgroup) sum += subgroup_totals[s];
    }
    return sum;
}

// Turns the counts in `cursors` into starting indices by a prefix sum, and fills `displacements`.
void counts_to_cursors() {
    uint totals[own_digits];
    uint sum = 0;
    [[unroll]] for (uint i = 0; i < own_digits; ++i) {
        const uint digit = thread * own_digits + i;
        totals[i] = 0;
        if (digit < digits) {
            [[unroll]] for (uint s = 0; s < SUBGROUPS; ++s) totals[i] += cursors(s, digit);
        }
        sum += totals[i];
    }
    uint place = sum_of_lower_threads(sum);
    [[unroll]] for (uint i = 0; i < own_digits; ++i) {
        const uint digit = thread * own_digits + i;
        if (digit < digits) {
            displacements[digit] = next_positions[i] - place;
            next_positions[i] += totals[i];
            [[unroll]] for (uint s = 0; s < SUBGROUPS; ++s) {
                const uint counted = cursors(s, digit);
                cursors(s, digit) = place;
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
    const uint place = cursors(subgroup, digit) + rank;
    sync_subgroup();
    if (higher_peers == 0) cursors(subgroup, digit) = place + 1;
    sync_subgroup();
    return place;
}

// Returns one word of the payload of the key in this column of the row.
uint payload_word(Position column, uint word) {
#if PAYLOAD == VALUES
    return ITEM(values, (row_start() + column) * VALUE_WORDS + word);
#else
    return uint(column >> 32 * word);
#endif
}

// Moves the `size` keys from this column of the row on.
void move_tile(Position column, uint size) {
    const uint first = subgroup * LANES * KEYS + lane;
    const Position start = row_start() + column;
    uint held[KEYS];
    if (size == tile_keys) {
        [[unroll]] for (uint i = 0; i < KEYS; ++i) held[i] = AFTER(keys, start + first, i * LANES);
    } else {
        // The padding sorts after all real keys, so it is never written.
        [[unroll]] for (uint i = 0; i < KEYS; ++i) {
            const uint key = ITEM(keys, start + min(first + i * LANES, size - 1));
            held[i] = mix(last_key(), key, first + i * LANES < size);
        }
    }

    [[unroll]] for (uint i = 0; i < digits; i += LANES) cursors(subgroup, i + lane) = 0;
    sync_subgroup();
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        atomicAdd(cursors(subgroup, digit_of(held[i])), 1);
    }
    barrier();
    counts_to_cursors();
    barrier();

    uint places[KEYS];
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        places[i] = take_place(digit_of(held[i]));
        if (OVERLAID == 0) sorted(places[i]) = held[i];
    }
    if (OVERLAID != 0) {
        barrier();
        [[unroll]] for (uint i = 0; i < KEYS; ++i) sorted(places[i]) = held[i];
    }
#if PAYLOAD != NOTHING
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        held[i] = payload_word(column + min(first + i * LANES, size - 1), 0);
    }
#endif
    barrier();

    Position targets[KEYS];
    [[unroll]] for (uint i = 0; i < KEYS; ++i) {
        const uint place = i * threads + thread;
        const uint key = sorted(place);
        targets[i] = displacements[digit_of(key)] + place;
        if (place < size) ITEM(moved_keys, targets[i]) = key;
    }

#if PAYLOAD != NOTHING
    [[unroll]] for (uint word = 0; word < VALUE_WORDS; ++word) {
        barrier();
        [[unroll]] for (uint i = 0; i < KEYS; ++i) {
            if (word > 0) held[i] = payload_word(column + min(first + i * LANES, size - 1), word);
            sorted(places[i]) = held[i];
        }
        barrier();
        [[unroll]] for (uint i = 0; i < KEYS; ++i) {
            const uint place = i * threads + thread;
            if (place < size) ITEM(moved_values, targets[i] * VALUE_WORDS + word) = sorted(place);
        }
    }
#endif
}

// Sets `next_positions` for the start of the run.
void find_positions() {
#if SCANNED
    [[unroll]] for (uint i = 0; i < own_digits; ++i) {
        const uint digit = min(thread * own_digits + i, digits - 1);
        const Position entry = entry_of(digit, run_in_row());
        next_positions[i] = entry == 0 ? 0 : ITEM(counts, entry - 1);
    }
#else
    // The row is short, so its sums fit in 32 bits.
    const uint runs = arguments.runs, own_run = run_in_row();
    // Each set of 256 invocations takes a share of the runs.
    const uint batch = ON_CPU != 0 ? 1 : 16, shares = threads < digits ? 1 : threads / digits;
    for (uint i = thread; i < shares * digits; i += threads) {
        uint total = 0, earlier = 0;
        for (uint first = i / digits; first < runs; first += batch * shares) {
            [[unroll]] for (uint j = 0; j < batch; ++j) {
                const uint run = first + j * shares;
                const uint count = uint(ITEM(counts, entry_of(i % digits, min(run, runs - 1))));
                total += mix(0u, count, run < runs);
                earlier += mix(0u, count, run < own_run);
            }
        }
        words[i] = total;
        words[shares * digits + i] = earlier;
    }
    barrier();
    uint sum = 0;
    [[unroll]] for (uint i = 0; i < own_digits; ++i) {
        const uint digit = thread * own_digits + i;
        next_positions[i] = row_start() + sum;
        if (digit < digits) {
            [[unroll]] for (uint share = 0; share < shares; ++share) {
                sum += words[share * digits + digit];
                next_positions[i] += words[(shares + share) * digits + digit];
            }
        }
    }
    const uint lower = sum_of_lower_threads(sum);
    [[unroll]] for (uint i = 0; i < own_digits; ++i) next_positions[i] += lower;
#endif
}

void main() {
    find_positions();
    const uint size = run_size();
    [[dont_unroll]] for (uint done = 0; done < size; done += tile_keys) {
        if (OVERLAID != 0 && done > 0) barrier();
        move_tile(run_column() + done, min(size - done, tile_keys));
    }
}
