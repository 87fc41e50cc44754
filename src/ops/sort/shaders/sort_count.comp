// Counts the digits in each run of keys. See sort.glsl.

#extension GL_GOOGLE_include_directive : require

#include "positions.glsl"

#define ARRAYS keys, quads, counts
#include "sort.glsl"

layout(local_size_x = THREADS) in;

DECLARE_ARRAY(keys, uint, 4, 0, readonly)
DECLARE_ARRAY(quads, uvec4, 16, 1, readonly)
DECLARE_ARRAY(counts, Position, POSITION_SIZE, 2, writeonly)

const uint batch = 4;

shared uint histogram[digits];

void tally(uint key) { atomicAdd(histogram[digit_of(key)], 1); }

void main() {
    const uint thread = gl_LocalInvocationIndex;
    for (uint digit = thread; digit < digits; digit += THREADS) histogram[digit] = 0;
    barrier();

    // A row may start inside a quad, and may end inside one.
    const Position start = run_start();
    const uint size = run_size(), head = min(-uint(start) & 3, size);
    const uint quad_count = (size - head) / 4, tail = head + 4 * quad_count;
    const Position first_quad = (start + head) / 4;
    for (uint first = thread; first < quad_count; first += THREADS * batch) {
        uvec4 loaded[batch];
        [[unroll]] for (uint i = 0; i < batch; ++i) {
            loaded[i] = ITEM(quads, first_quad + min(first + i * THREADS, quad_count - 1));
        }
        [[unroll]] for (uint i = 0; i < batch; ++i) {
            if (first + i * THREADS < quad_count) {
                [[unroll]] for (uint j = 0; j < 4; ++j) tally(loaded[i][j]);
            }
        }
    }
    if (thread < head) tally(ITEM(keys, start + thread));
    if (tail + thread < size) tally(ITEM(keys, start + tail + thread));

    barrier();
    for (uint digit = thread; digit < digits; digit += THREADS) {
        ITEM(counts, entry_of(digit, run_in_row())) = histogram[digit];
    }
}
