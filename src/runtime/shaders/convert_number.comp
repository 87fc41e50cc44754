#version 450
// Converts one number as the host would: to a float by rounding to nearest even, and to an integer
// only if it fits. It computes with pairs of 32-bit words, so it needs no feature for any type.

layout(local_size_x = 1) in;

layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) buffer Target { uint target[]; };
layout(binding = 2) buffer Rejected {
    uvec2 magnitude;
    uint scalar, is_negative;
} rejected;

// `offset` and `size` are in bytes. An integer has no `fraction_bits`, and a boolean has one bit.
struct Number {
    uint offset, size, scalar, bits, is_signed, fraction_bits;
};
layout(push_constant) uniform Arguments { Number from, to; };

const uvec2 zero = uvec2(0), one = uvec2(1, 0);

uvec2 shift_left(uvec2 x, uint n) {
    if (n >= 32) return uvec2(0, n < 64 ? x.x << (n - 32) : 0);
    return n == 0 ? x : uvec2(x.x << n, x.y << n | x.x >> (32 - n));
}

uvec2 shift_right(uvec2 x, uint n) {
    if (n >= 32) return uvec2(n < 64 ? x.y >> (n - 32) : 0, 0);
    return n == 0 ? x : uvec2(x.x >> n | x.y << (32 - n), x.y >> n);
}

uvec2 add(uvec2 a, uvec2 b) {
    const uint low = a.x + b.x;
    return uvec2(low, a.y + b.y + uint(low < a.x));
}

uvec2 low_bits(uint n) { return ~shift_left(~zero, n); }

// Returns the exponent field of a float's infinities. Half of it is the bias.
int top_exponent(uint bits, uint fraction_bits) { return (1 << (bits - fraction_bits - 1)) - 1; }

// Returns the target's bits, without the sign, for magnitude * 2^exponent.
uvec2 rounded(uvec2 magnitude, int exponent) {
    if (magnitude == zero) return zero;
    const int top = top_exponent(to.bits, to.fraction_bits);
    const int leading = magnitude.y != 0 ? 32 + findMSB(magnitude.y) : findMSB(magnitude.x);
    const int field = max(leading + exponent + top / 2, 1);
    if (field >= top) return shift_left(uvec2(top, 0), to.fraction_bits);
    const int dropped = field - top / 2 - int(to.fraction_bits) - exponent;
    uvec2 kept = shift_left(magnitude, uint(max(-dropped, 0)));
    if (dropped > 0) {
        kept = shift_right(magnitude, uint(dropped));
        const bool reaches_half = (shift_right(magnitude, uint(dropped - 1)).x & 1) != 0;
        const bool has_more = (magnitude & low_bits(uint(dropped - 1))) != zero;
        if (reaches_half && (has_more || (kept.x & 1) != 0)) kept = add(kept, one);
    }
    // The leading bit adds the missing 1 to the exponent field, and a carry adds another.
    return add(shift_left(uvec2(field - 1, 0), to.fraction_bits), kept);
}

uvec2 from_float(uvec2 bits) {
    const int top = top_exponent(from.bits, from.fraction_bits);
    const int field = int(shift_right(bits, from.fraction_bits).x) & top;
    const uvec2 fraction = bits & low_bits(from.fraction_bits);
    uvec2 result = rounded(field == 0 ? fraction : fraction | shift_left(one, from.fraction_bits),
                           max(field, 1) - top / 2 - int(from.fraction_bits));
    if (field == top) {
        const int infinity = top_exponent(to.bits, to.fraction_bits);
        result = shift_left(uvec2(2 * infinity + int(fraction != zero), 0), to.fraction_bits - 1);
    }
    return result | shift_left(shift_right(bits, from.bits - 1), to.bits - 1);
}

uvec2 from_integer(uvec2 bits) {
    if (from.bits == 1) bits = uvec2(bits != zero, 0);
    const bool negative = from.is_signed != 0 && shift_right(bits, from.bits - 1) != zero;
    if (negative) bits |= ~low_bits(from.bits);
    const uvec2 magnitude = negative ? add(~bits, one) : bits;
    if (to.fraction_bits != 0)
        return rounded(magnitude, 0) | shift_left(uvec2(negative, 0), to.bits - 1);
    if ((!negative || to.is_signed != 0) &&
        shift_right(negative ? ~bits : bits, to.bits - to.is_signed) == zero) {
        return bits;
    }
    rejected.magnitude = magnitude;
    rejected.is_negative = uint(negative);
    rejected.scalar = to.scalar + 1;
    return zero;
}

void main() {
    uvec2 bits = zero;
    for (uint i = 0, at = from.offset; i < from.size; ++i, ++at)
        bits |= shift_left(uvec2(source[at / 4] >> (at % 4 * 8) & 0xff, 0), 8 * i);
    bits = from.fraction_bits != 0 ? from_float(bits) : from_integer(bits);
    for (uint i = 0, at = to.offset; i < to.size; ++i, ++at)
        target[at / 4] = bitfieldInsert(target[at / 4], shift_right(bits, 8 * i).x, int(at % 4 * 8), 8);
}
