// Maps an element of any type to a key of WORDS unsigned words, the most significant first, that
// sorts as NumPy sorts the element. It works on the bits, and so needs no 64-bit type.
//
// An element has PARTS parts, which is 2 if it is complex, of PART_WORDS words each. ELEMENT is the
// 32-bit type of the same kind as a part.

#include "order.glsl"

#define WORDS (PARTS * PART_WORDS)
#if WORDS == 1
#define Element uint
#elif WORDS == 2
#define Element uvec2
#else
#define Element uvec4
#endif

// Returns the key of a part, from its high and low words. All NaNs are equal, and so are -0 and +0.
uvec2 part_key(uint high, uint low) {
    if (ELEMENT != FLOAT32) return uvec2(to_order(high), low);
    const uint magnitude = high & ~sign_bit, infinity = PART_WORDS == 2 ? 0x7FF00000 : 0x7F800000;
    high = mix(high, 0u, (magnitude | low) == 0);
    const uvec2 key = uvec2(to_order(high), low ^ uint(int(high) >> 31));
    return mix(key, uvec2(~0u), bvec2(magnitude + min(low, 1u) > infinity));
}

uvec4 key_of(Element bits) {
#if WORDS == 1
    return uvec4(part_key(bits, 0).x, 0, 0, 0);
#elif PARTS == 1
    return uvec4(part_key(bits.y, bits.x), 0, 0);
#else
#if PART_WORDS == 1
    uvec4 key = uvec4(part_key(bits.x, 0), part_key(bits.y, 0));
#else
    uvec4 key = uvec4(part_key(bits.y, bits.x), part_key(bits.w, bits.z));
#endif
    // Numbers come first, then those with a NaN for the imaginary part, in the order of their real
    // parts, and then those with a NaN for the real part.
    key = mix(key, uvec4(~1u, 0, key.xy), bvec4(key.x != ~0u && key.z == ~0u));
    return PART_WORDS == 1 ? uvec4(key.xz, 0, 0) : key;
#endif
}

// Returns whether `a` sorts before `b`, or `tie` if they are equal.
bool precedes(uvec4 a, uvec4 b, bool tie) {
    [[unroll]] for (int i = WORDS - 1; i >= 0; --i) tie = mix(a[i] < b[i], tie, a[i] == b[i]);
    return tie;
}
