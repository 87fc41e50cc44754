#version 460
// Reduces each tile of THREADS * QUADS * 4 words to one partial result; a quad is four words. With
// PARTIALS, the input holds such results. It uses no subgroup operation, and always adds in the
// same order, so that float sums are reproducible.

#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require

#include "order.glsl"

#define SUM 1
#define MIN 2
#define MAX 3

layout(local_size_x = THREADS) in;

layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 0) readonly buffer Quads { uvec4 quads[]; };
layout(binding = 1) writeonly buffer Results { uint results[]; };
layout(push_constant) uniform Arguments {
    uint count;
    uint first_tile;
};

// A running result is a uvec2. A sum of integers has 64 bits, low word first; all other results use
// only x.
const bool wide = OPERATION == SUM && ELEMENT != FLOAT32;
const uint tile_words = THREADS * QUADS * 4;
const uvec2 identity = uvec2(OPERATION == MIN ? ~0u : 0u, 0);

shared uvec2 tree[THREADS];

uvec2 combine(uvec2 a, uvec2 b) {
    if (OPERATION == MIN) return uvec2(min(a.x, b.x), 0);
    if (OPERATION == MAX) return uvec2(max(a.x, b.x), 0);
    if (!wide) return uvec2(floatBitsToUint(uintBitsToFloat(a.x) + uintBitsToFloat(b.x)), 0);
    // Not uaddCarry, on which lavapipe's compiler can crash with 512-bit vectors.
    const uint low = a.x + b.x;
    return uvec2(low, a.y + b.y + uint(low < a.x));
}

uvec2 from_word(uint word) {
    if (OPERATION == SUM) return uvec2(word, ELEMENT == INT32 ? uint(int(word) >> 31) : 0u);
    // A NaN becomes the value that wins every comparison, which `from_order` turns back into a NaN.
    // `?:` would be a branch, and SwiftShader never finishes compiling an unrolled batch of those.
    return uvec2(mix(to_order(word), ~identity.x, is_nan(word)), 0);
}

uvec2 from_pair(uvec2 pair) {
    return wide && PARTIALS != 0 ? pair : combine(from_word(pair.x), from_word(pair.y));
}

uvec2 from_quad(uvec4 quad) { return combine(from_pair(quad.xy), from_pair(quad.zw)); }

void main() {
    const uint thread = gl_LocalInvocationIndex;
    const uint first = gl_WorkGroupID.x * tile_words;
    const uint size = min(count - first, tile_words);

    uvec2 result = identity;
    if (size == tile_words) {
        for (uint i = 0; i < QUADS; i += BATCH) {
            uvec2 batch = identity;
            [[unroll]] for (uint j = 0; j < BATCH; ++j) {
                batch = combine(batch, from_quad(quads[first / 4 + (i + j) * THREADS + thread]));
            }
            result = combine(result, batch);
        }
    } else {
        for (uint i = thread; i < size / 4; i += THREADS) {
            result = combine(result, from_quad(quads[first / 4 + i]));
        }
        if (thread == 0) {
            const uint rest = first + size / 4 * 4;
            if (size % 4 >= 2) {
                result = combine(result, from_pair(uvec2(words[rest], words[rest + 1])));
            }
            if (size % 2 == 1) result = combine(result, from_word(words[first + size - 1]));
        }
    }

    tree[thread] = result;
    [[unroll]] for (uint reach = THREADS / 2; reach > 0; reach /= 2) {
        barrier();
        if (thread < reach) tree[thread] = result = combine(result, tree[thread + reach]);
    }
    if (thread != 0) return;

    const uint tile = first_tile + gl_WorkGroupID.x;
    if (wide) {
        results[2 * tile] = result.x;
        results[2 * tile + 1] = result.y;
    } else {
        results[tile] = OPERATION == SUM ? result.x : from_order(result.x);
    }
}
