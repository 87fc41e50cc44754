// Converts strided pixels to packed ones, with the very results of layout/pixels/pixels.cpp. That
// takes more precision than a float has, and types that a device may lack, so all of it is done in
// 32-bit integers. A 64-bit integer is a uvec2, low word first.
//
// The host defines these, of which the vectors have an entry for each channel of the target:
//   FROM, TO              How a channel is encoded: one of the constants below.
//   FROM_BITS, TO_BITS    The channel's width. The target's channels follow each other.
//   CHANNEL, FROM_SHIFT   The source's element (-1 for none), and the channel's first bit in it.
//   ELEMENT_BYTES         The size of an element of the source.
//   CHANNELS, PIXEL_BITS  The size of a pixel of the target.
//   SAME_BITS             Whether FROM_BITS and TO_BITS are equal.
//   BLANK                 The bits of the channels that have no source.
//   CHECKS, MUST_BE_GREY  Whether values that cannot be stored are reported, and colours too.

#extension GL_EXT_control_flow_attributes : require

// Some drivers take minutes to compile many inlined branches. So the preprocessor removes what a
// conversion does not need, and the small functions select instead of branching.
#define UNORM 0
#define SNORM 1
#define UINT 2
#define SINT 3
#define REAL 4
#define BOOL 5

layout(local_size_x = 128) in;

DECLARE_ARRAY(source, uint, 4, 0, readonly)
DECLARE_ARRAY(target, uint, 4, 1, writeonly)
#if CHECKS
DECLARE_ARRAY(refusal, uint, 4, 2, writeonly)
#endif

layout(push_constant) uniform Arguments {
    uvec2 source, target;
#if CHECKS
    uvec2 refusal;
#endif
    // The offset and the strides are in bytes, and negative ones wrap around.
    uint count, width, height, offset, slice_stride, row_stride, pixel_stride, channel_stride;
} arguments;

bool refused = false;

uvec2 shifted_left(uvec2 v, int n) {
    const int s = n & 31;
    const uvec2 near = uvec2(v.x << s, v.y << s | v.x >> 1 >> (31 - s));
    return mix(mix(near, uvec2(0, near.x), bvec2(n >= 32)), uvec2(0), bvec2(n >= 64));
}

uvec2 shifted_right(uvec2 v, int n) {
    const int s = n & 31;
    const uvec2 near = uvec2(v.x >> s | v.y << 1 << (31 - s), v.y >> s);
    return mix(mix(near, uvec2(near.y, 0), bvec2(n >= 32)), uvec2(0), bvec2(n >= 64));
}

uvec2 low_bits(uvec2 v, int n) { return v & shifted_right(uvec2(~0u), 64 - n); }
bool top_bit(uvec2 v, int bits) { return shifted_right(v, bits - 1).x != 0; }
uvec2 plus_one(uvec2 v) { return v + uvec2(1, v.x == ~0u); }

// Divides by 2^n, for a positive n, and rounds to the nearest integer, ties to even.
uvec2 rounded(uvec2 v, int n) {
    const uvec2 whole = shifted_right(v, n), rest = shifted_left(v, 64 - n);
    const bool tie = rest == uvec2(0, 0x80000000u);
    const bool up = mix(rest.y >= 0x80000000u, (whole.x & 1) != 0, tie);
    return mix(whole, plus_one(whole), bvec2(up && n <= 64));
}

// A finite Number is digits * 2^exponent, where the top bit of the digits is set unless it is zero.
struct Number {
    bool negative, infinite, nan;
    uvec2 digits;
    int exponent;
};

Number finite(bool negative, uvec2 digits, int exponent) {
    const int zeros = mix(63 - findMSB(digits.x), 31 - findMSB(digits.y), digits.y != 0);
    return Number(negative, false, false, shifted_left(digits, zeros), exponent - zeros);
}

// Floats of 10 and 11 bits are like those of 16, with no sign and fewer bits of fraction.
int exponent_bits(int bits) { return 5 + 3 * (bits / 32); }
int fraction_bits(int bits) { return bits - exponent_bits(bits) - int(bits >= 16); }

Number decode(uvec2 v, int bits) {
#if FROM == UNORM
    // In binary, v / (2^bits - 1) repeats the bits of v for ever.
    uvec2 digits = shifted_left(v, 64 - bits);
    [[unroll]] for (int i = 0; i < 5; ++i) digits |= shifted_right(digits, bits << i);
    return finite(false, digits | uvec2(v.x != 0, 0), -64);
#elif FROM != REAL
    const bool negative = FROM == SINT && top_bit(v, bits);
    return finite(negative, mix(v, plus_one(low_bits(~v, bits)), bvec2(negative)), 0);
#else
    const int fraction = fraction_bits(bits), top = (1 << exponent_bits(bits)) - 1;
    const int biased = int(shifted_right(v, fraction).x) & top;
    const uvec2 stored = low_bits(v, fraction);
    Number number = finite(bits >= 16 && top_bit(v, bits),
                           stored | shifted_left(uvec2(biased != 0, 0), fraction),
                           max(biased, 1) - top / 2 - fraction);
    number.nan = biased == top && stored != uvec2(0);
    number.infinite = biased == top && !number.nan;
    return number;
#endif
}

uint encode_float(Number number, int bits) {
    const int fraction = fraction_bits(bits), top = (1 << exponent_bits(bits)) - 1;
    const uint infinity = uint(top) << fraction;
    const bool has_sign = bits >= 16;
    const uint sign = has_sign && number.negative ? 1u << (bits - 1) : 0;
    if (number.nan) return sign | infinity | 1u << (fraction - 1);
    if (number.digits == uvec2(0) || (number.negative && !has_sign)) return sign;
    const int lowest = 1 - top / 2, exponent = max(number.exponent + 63, lowest);
    // The leading one of the digits, and any carry, add to the exponent.
    const uint code = exponent > top / 2
                          ? infinity
                          : (uint(exponent - lowest) << fraction) +
                                rounded(number.digits, exponent - fraction - number.exponent).x;
    return sign | (number.infinite ? infinity : min(code, has_sign ? infinity : infinity - 1));
}

uint encode_normalized(Number number, int bits) {
    if (number.nan || number.digits == uvec2(0) || (number.negative && TO == UNORM)) return 0;
    const int scale_bits = bits - int(TO == SNORM);
    const uint one = (1u << scale_bits) - 1;
    uint magnitude = one + uint(number.negative);
    if (!number.infinite && number.exponent < -62) {
        // The product with `one` is rounded twice, as on the host: to a double, then to an integer.
        uvec2 low, high;
        uint carry;
        umulExtended(number.digits.x, one, low.y, low.x);
        umulExtended(number.digits.y, one, high.y, high.x);
        high.x = uaddCarry(high.x, low.y, carry);
        high.y += carry;
        const bool inexact = low.x << (32 - scale_bits) != 0;
        const uvec2 digits = shifted_left(high, 32 - scale_bits) |
                             uvec2(low.x >> scale_bits | uint(inexact), 0);
        const Number product = finite(false, digits, number.exponent + scale_bits);
        magnitude = min(rounded(rounded(product.digits, 11), -11 - product.exponent).x, magnitude);
    }
    return (number.negative ? -magnitude : magnitude) & ((1u << bits) - 1);
}

uvec2 convert(uvec2 v, int from_bits, int to_bits) {
#if FROM == BOOL
    v = uvec2(v.x != 0, 0);
#endif
#if FROM == TO && SAME_BITS
    return v;
#elif TO == REAL
    return uvec2(encode_float(decode(v, from_bits), to_bits), 0);
#elif TO == UNORM || TO == SNORM
    return uvec2(encode_normalized(decode(v, from_bits), to_bits), 0);
#else
    const bool negative = FROM == SINT && top_bit(v, from_bits);
    const uvec2 digits = negative ? low_bits(~v, from_bits) : v;
    if ((negative && TO == UINT) || shifted_right(digits, to_bits - int(TO == SINT)) != uvec2(0))
        refused = true;
    return low_bits(negative ? ~digits : digits, to_bits);
#endif
}

// Reads an element, which need not be aligned.
uvec2 element(uint pixel, int channel) {
    const uint at = pixel + uint(channel) * arguments.channel_stride, skipped = at % 4;
    uvec2 words = uvec2(ITEM(source, at / 4), 0);
#if ELEMENT_BYTES > 1
    words.y = ITEM(source, (at + min(ELEMENT_BYTES - 1, 4)) / 4);
#endif
    words = shifted_right(words, int(8 * skipped));
#if ELEMENT_BYTES == 8
    words.y |= ITEM(source, (at + 7) / 4) << 1 << (31 - 8 * skipped);
#endif
    return low_bits(words, 8 * ELEMENT_BYTES);
}

uvec4 convert_pixel(uint index) {
    const uint row = index / arguments.width;
    const uint pixel = arguments.offset + row / arguments.height * arguments.slice_stride +
                       row % arguments.height * arguments.row_stride +
                       index % arguments.width * arguments.pixel_stride;
#if MUST_BE_GREY
    const uvec2 red = element(pixel, 0), green = element(pixel, 1), blue = element(pixel, 2);
    if (red != green || red != blue) refused = true;
#endif
    uvec4 words = BLANK;
    int position = 0;
    [[unroll]] for (int c = 0; c < CHANNELS; ++c) {
        if (CHANNEL[c] >= 0) {
            const uvec2 field = shifted_right(element(pixel, CHANNEL[c]), FROM_SHIFT[c]);
            const uvec2 bits = convert(low_bits(field, FROM_BITS[c]), FROM_BITS[c], TO_BITS[c]);
            words[position / 32] |= bits.x << position % 32;
            if (TO_BITS[c] == 64) words[1] = bits.y;
        }
        position += TO_BITS[c];
    }
    return words;
}

// An invocation writes whole words: those of one pixel, or one word of several small pixels.
void main() {
    const uint pixels = max(32 / PIXEL_BITS, 1), size = max(PIXEL_BITS / 32, 1);
    const uint first = gl_GlobalInvocationID.x * pixels;
    if (first >= arguments.count) return;
    uvec4 words = uvec4(0);
    [[unroll]] for (uint i = 0; i < pixels; ++i) {
        words |= convert_pixel(min(first + i, arguments.count - 1)) << i * PIXEL_BITS;
    }
    [[unroll]] for (uint i = 0; i < size; ++i) {
        ITEM(target, gl_GlobalInvocationID.x * size + i) = words[i];
    }
#if CHECKS
    if (refused) ITEM(refusal, 0) = 1;
#endif
}
