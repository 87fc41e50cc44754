// Selects the middle key of each window, from what median_keys.comp wrote, and stores its element.
// Each invocation takes one window, so neighbouring invocations read neighbouring keys.
//
// A window of NETWORK_KEYS keys is sorted in registers by the comparisons in NETWORK. If that is 0,
// the window is too large, and is searched where it lies.

#extension GL_GOOGLE_include_directive : require

#include "keys.glsl"
#include "window.glsl"

// The offset of each key of a window from its corner.
DECLARE_ARRAY(offsets, uint, 4, 2, readonly)

layout(push_constant) uniform Arguments {
    WINDOW_ARGUMENTS
    Ordering ordering;
    uvec2 offsets;
    uint key_count;
} arguments;

#if SOURCE_SIZE == 8
bool at_most(Key a, Key b) { return a.y == b.y ? a.x <= b.x : a.y < b.y; }
Key lesser(Key a, Key b) { return at_most(a, b) ? a : b; }
Key greater(Key a, Key b) { return at_most(a, b) ? b : a; }
Key midpoint(Key a, Key b) {
    const uvec2 common_bits = a & b, others = a ^ b;
    uint carry;
    const uint low = uaddCarry(common_bits.x, others.x >> 1 | others.y << 31, carry);
    return uvec2(low, common_bits.y + (others.y >> 1) + carry);
}
#else
bool at_most(Key a, Key b) { return a <= b; }
#define lesser min
#define greater max
Key midpoint(Key a, Key b) { return (a & b) + ((a ^ b) >> 1); }
#endif

Key key_at(uint corner, uint i) { return ITEM(source, corner + ITEM(offsets, i)); }

#if NETWORK_KEYS > 0

#define ORDER(a, b) { \
    const Key least = lesser(keys[a], keys[b]); \
    keys[b] = greater(keys[a], keys[b]); \
    keys[a] = least; \
}

Key middle_key(uint corner) {
    Key keys[NETWORK_KEYS];
    [[unroll]] for (uint i = 0; i < NETWORK_KEYS; ++i) keys[i] = key_at(corner, i);
    NETWORK
    return keys[NETWORK_KEYS / 2];
}

#else

// Bisects the range of keys, counting those in its lower half. So the window is read at most once
// for each bit of an element. Each end of the range moves on to a key that the window has, which
// usually leaves one key after little more than log2 of their number.
Key middle_key(uint corner) {
    Key low = Key(~0u), high = Key(0);
    for (uint i = 0; i < arguments.key_count; ++i) {
        const Key key = key_at(corner, i);
        low = lesser(low, key);
        high = greater(high, key);
    }
    while (low != high) {
        const Key pivot = midpoint(low, high);
        Key below = low, above = high;
        uint lower_keys = 0;
        for (uint i = 0; i < arguments.key_count; ++i) {
            const Key key = key_at(corner, i);
            const bool is_lower = at_most(key, pivot);
            lower_keys += uint(is_lower);
            below = greater(below, is_lower ? key : low);
            above = lesser(above, is_lower ? high : key);
        }
        const bool in_lower_half = lower_keys > arguments.key_count / 2;
        high = in_lower_half ? below : high;
        low = in_lower_half ? low : above;
    }
    return low;
}

#endif

void main() {
    const uint id = (arguments.first_group + gl_WorkGroupID.x) * THREADS + gl_LocalInvocationIndex;
    if (id >= arguments.count) return;

    // Each step adds the padding of one axis to the index, from the innermost outwards.
    uint corner = id;
    [[unroll]] for (int a = 2; a >= 0; --a) {
        if (a < arguments.axis_count) {
            const Axis axis = arguments.axes[a];
            corner += corner / (axis.extent * axis.stride) * (axis.size - 1) * axis.stride;
        }
    }
    const uvec2 bits = from_key(uvec2(middle_key(corner)), arguments.ordering);
    STORE_BITS(id, bits);
}
