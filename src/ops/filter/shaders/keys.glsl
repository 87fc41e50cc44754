// Maps the bits of an element to an unsigned key that sorts in the same order, and back. It needs
// no 64-bit type, and the element's type is an argument, so that one pipeline serves many.

#if SOURCE_SIZE == 8
#define Key uvec2
#define HIGH_WORD 1
#else
#define Key uint
#define HIGH_WORD 0
#endif

// An Ordering describes the word of an element that has its most significant bits.
struct Ordering {
    // The bits that belong to the element.
    uint mask;
    // The sign bit, or 0 for an unsigned type.
    uint sign_bit;
    // The bits of infinity, or 0 for an integer type.
    uint infinity;
};

// A negative float has all its bits inverted, and any other signed number only its sign.
uvec2 flipped(uvec2 bits, bool negative, Ordering ordering) {
    const bool inverts = negative && ordering.infinity != 0;
    if (HIGH_WORD == 1 && inverts) bits.x = ~bits.x;
    bits[HIGH_WORD] ^= inverts ? ordering.mask : ordering.sign_bit;
    return bits;
}

// A NaN loses its sign, so that it comes after all numbers.
uvec2 to_key(uvec2 bits, Ordering ordering) {
    bits[HIGH_WORD] &= ordering.mask;
    const uint magnitude = bits[HIGH_WORD] & ~ordering.sign_bit;
    const uint low_bits = HIGH_WORD == 1 ? min(bits.x, 1) : 0;
    if (ordering.infinity != 0 && magnitude + low_bits > ordering.infinity)
        bits[HIGH_WORD] = magnitude;
    return flipped(bits, (bits[HIGH_WORD] & ordering.sign_bit) != 0, ordering);
}

uvec2 from_key(uvec2 key, Ordering ordering) {
    return flipped(key, (key[HIGH_WORD] & ordering.sign_bit) == 0, ordering);
}
