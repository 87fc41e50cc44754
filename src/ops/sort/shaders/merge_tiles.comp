// Sorts runs in shared memory. A workgroup's tile holds one or more runs, each padded to a power of
// two with keys that sort last. Each invocation sorts ITEMS consecutive keys in registers. Sorted
// lists are then merged in pairs, with each invocation making ITEMS consecutive keys of the result
// (Green, McColl and Bader's merge path). See merge.glsl.

#extension GL_GOOGLE_include_directive : require

#include "merge.glsl"

const uint tile = THREADS * ITEMS;

shared uint tile_keys[WORDS][tile];
// The place in the tile at which each key started.
shared uint origins[tile];

// Permutes the places in each 32, so that invocations that are ITEMS apart use different banks.
uint swizzled(uint place) { return place ^ (place >> 5 & ITEMS - 1); }

uvec4 key_at(uint place) {
    uvec4 key = uvec4(0);
    [[unroll]] for (uint i = 0; i < WORDS; ++i) key[i] = tile_keys[i][swizzled(place)];
    return key;
}

void put_key(uint place, uvec4 key) {
    [[unroll]] for (uint i = 0; i < WORDS; ++i) tile_keys[i][swizzled(place)] = key[i];
}

// Finds the row and the column of a place in the tile, and returns false if it is padding.
bool locate(uint place, out Position row, out uint column) {
    const uint bits = arguments.run_bits, runs = (arguments.row_length - 1 >> bits) + 1;
    const uint group = arguments.first_group + gl_WorkGroupID.x;
    // A row of several runs has a tile for each.
    row = Position(group / runs) * (tile >> bits) + (place >> bits);
    column = (group % runs << bits) + (place & (1u << bits) - 1);
    return row < arguments.rows && column < arguments.row_length;
}

uvec4 held[ITEMS];
uint held_origins[ITEMS];

// Sorts the invocation's keys by odd-even transposition, which is stable.
void sort_held(uint run_length) {
    [[unroll]] for (uint step = 0; step < ITEMS; ++step) {
        [[unroll]] for (uint i = step % 2 + 1; i < ITEMS; i += 2) {
            const uvec4 low = held[i - 1], high = held[i];
            const uint low_origin = held_origins[i - 1], high_origin = held_origins[i];
            const bool same_run = (i & run_length - 1) != 0;
            const bool swap = all(bvec2(same_run, precedes(high, low, false)));
            held[i - 1] = mix(low, high, bvec4(swap));
            held[i] = mix(high, low, bvec4(swap));
            held_origins[i - 1] = mix(low_origin, high_origin, swap);
            held_origins[i] = mix(high_origin, low_origin, swap);
        }
    }
}

// Takes the keys that belong from place `first` on, once two lists of `size` keys are merged.
void merge(uint first, uint size) {
    const uint start = first & ~(2 * size - 1), middle = start + size, end = middle + size;
    // Bisection finds how many of the keys before these come from the left list.
    const uint before = first - start;
    uint low = before - min(before, size), high = min(before, size);
    while (low < high) {
        const uint taken = (low + high) / 2;
        const uvec4 rival = key_at(middle + before - 1 - taken);
        const bool more = precedes(key_at(start + taken), rival, true);
        low = mix(low, taken + 1, more);
        high = mix(taken, high, more);
    }
    uint left = start + low, right = middle + before - low;
    uvec4 left_key = key_at(left), right_key = key_at(min(right, tile - 1));
    [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
        const bool smaller = precedes(right_key, left_key, false);
        const bool from_right = mix(mix(smaller, true, left == middle), false, right == end);
        const uint place = mix(left, right, from_right);
        held[i] = mix(left_key, right_key, bvec4(from_right));
        held_origins[i] = origins[swizzled(place)];
        const uvec4 next = key_at(min(place + 1, tile - 1));
        left_key = mix(next, left_key, bvec4(from_right));
        right_key = mix(right_key, next, bvec4(from_right));
        left += uint(!from_right);
        right += uint(from_right);
    }
}

void main() {
    const uint thread = gl_LocalInvocationIndex, first = thread * ITEMS;
    const uint run_length = 1u << arguments.run_bits, row_length = arguments.row_length;
    Position row;
    uint column;
    [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
        const bool real = locate(i * THREADS + thread, row, column);
        const uvec4 key = directed_key(ITEM(keys, (row * row_length + column) * uint(real)));
        put_key(i * THREADS + thread, mix(uvec4(~0u), key, bvec4(real)));
    }
    barrier();

    [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
        held[i] = key_at(first + i);
        held_origins[i] = first + i;
    }
    sort_held(run_length);
    // Padding stays at the end of its run, so an invocation that has nothing else need not merge.
    const bool busy = locate(first, row, column);
    for (uint size = ITEMS;; size *= 2) {
        [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
            put_key(first + i, held[i]);
            origins[swizzled(first + i)] = held_origins[i];
        }
        barrier();
        if (size >= run_length) break;
        if (busy) merge(first, size);
        barrier();
    }

    [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
        const uint place = i * THREADS + thread;
        if (locate(place, row, column)) {
            const uint origin = column - place + origins[swizzled(place)];
            move(row * row_length + origin, origin, row * row_length + column);
        }
    }
}
