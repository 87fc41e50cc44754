#version 460
// Counts the digits in each run of keys. See sort.glsl.

#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require

#include "sort.glsl"

layout(local_size_x = THREADS) in;

layout(binding = 0) readonly buffer Quads { uvec4 quads[]; };
layout(binding = 1) writeonly buffer Counts { uint counts[]; };

const uint batch = 4;

shared uint histogram[digits];

void tally(uint key) { atomicAdd(histogram[digit_of(key)], 1); }

void main() {
    const uint thread = gl_LocalInvocationIndex;
    for (uint digit = thread; digit < digits; digit += THREADS) histogram[digit] = 0;
    barrier();

    uint first = run_start();
    const uint end = run_end();
#if ROWS
    // A row may start inside a quad.
    const uint aligned = min((first + 3) & ~3u, end);
    if (first + thread < aligned) tally(keys[first + thread]);
    first = aligned;
#endif
    for (; first + THREADS * batch * 4 <= end; first += THREADS * batch * 4) {
        uvec4 loaded[batch];
        [[unroll]] for (uint i = 0; i < batch; ++i) {
            loaded[i] = quads[first / 4 + i * THREADS + thread];
        }
        [[unroll]] for (uint i = 0; i < batch * 4; ++i) tally(loaded[i / 4][i % 4]);
    }
    for (uint i = first + thread; i < end; i += THREADS) tally(keys[i]);

    barrier();
    for (uint digit = thread; digit < digits; digit += THREADS) {
        counts[entry_of(digit)] = histogram[digit];
    }
}
