// Maps the bits of an ELEMENT to an unsigned integer that sorts in the same order, and back. -0
// comes before +0, and NaNs come first or last according to their sign.

#include "types.glsl"

const uint sign_bit = 0x80000000u;

bool is_nan(uint bits) { return ELEMENT == FLOAT32 && (bits & ~sign_bit) > 0x7F800000u; }

uint to_order(uint bits) {
    if (ELEMENT == FLOAT32) return bits ^ (uint(int(bits) >> 31) | sign_bit);
    return ELEMENT == INT32 ? bits ^ sign_bit : bits;
}

uint from_order(uint order) {
    if (ELEMENT == FLOAT32) return order ^ (uint(int(~order) >> 31) | sign_bit);
    return to_order(order);
}
