// Random numbers, whose bits must be the same on every device. So these routines use only integers,
// and `precise` sums and products, which Vulkan rounds correctly: no fma, division or square root.
//
// A draw passes RANDOM_PLACE: the element's index, the position of the draw's first element in its
// generator's sequence, and the generator's seed. See src/numpy/random/sequence.hpp.

//= RANDOM_PLACE
#ifdef HAS_shaderInt64
#define RandomIndex uint64_t
#else
#define RandomIndex uint
#endif
#define RANDOM_PLACE RandomIndex index, uint position0, uint position1, uint seed0, uint seed1, uint seed2

//= random_philox
// This is Philox4x32-10, from "Parallel random numbers: as easy as 1, 2, 3" by Salmon et al.
uvec4 random_philox(uvec4 counter, uvec2 key) {
    [[unroll]] for (int i = 0; i < 10; ++i) {
        uvec2 high, low;
        umulExtended(counter.xz, uvec2(0xD2511F53u, 0xCD9E8D57u), high, low);
        counter = uvec4(high.y ^ counter.y ^ key.x, low.y, high.x ^ counter.w ^ key.y, low.x);
        key += uvec2(0x9E3779B9u, 0xBB67AE85u);
    }
    return counter;
}

//= RANDOM_BLOCK
// Gives an element's 128 bits. If it has to reject them, each further attempt gets others.
#define RANDOM_BLOCK(attempt) random_philox(uvec4(position0 + uint(index), position1 + uint(index >> 16 >> 16) + uint(position0 + uint(index) < position0), attempt, seed2), uvec2(seed0, seed1))

//= random_word_u32
uint random_word_u32(RANDOM_PLACE) { return RANDOM_BLOCK(0u).x; }

//= random_up_to
// This is Lemire's method: the high word of a product, unless its low word shows a bias.
uint random_up_to(RANDOM_PLACE, uint last) {
    const uint count = last + 1u;
    for (uint attempt = 0u;; ++attempt) {
        const uvec4 bits = RANDOM_BLOCK(attempt);
        if (count == 0u) return bits.x;
        [[unroll]] for (int i = 0; i < 4; ++i) {
            uint high, low;
            umulExtended(bits[i], count, high, low);
            if (low >= count || low >= -count % count) return high;
        }
    }
}

//= random_integer_$ i32 u32
T random_integer_$(RANDOM_PLACE, T first, T last) {
    const uint span = uint(last) - uint(first);
    return T(uint(first) + random_up_to(index, position0, position1, seed0, seed1, seed2, span));
}

//= random_integer_$ i64 u64
T random_integer_$(RANDOM_PLACE, T first, T last) {
    const uint64_t span = uint64_t(last) - uint64_t(first);
    const uint top = uint(span >> 32);
    if (top == 0u) {
        return first + T(random_up_to(index, position0, position1, seed0, seed1, seed2, uint(span)));
    }
    const uint mask = ~0u >> (31 - findMSB(top));
    for (uint attempt = 0u;; ++attempt) {
        const uvec4 bits = RANDOM_BLOCK(attempt);
        const uint64_t one = packUint2x32(uvec2(bits.y, bits.x & mask));
        const uint64_t other = packUint2x32(uvec2(bits.w, bits.z & mask));
        if (one <= span || other <= span) return T(uint64_t(first) + (one <= span ? one : other));
    }
}

//= random_fraction_f32
// Returns the leading digits of a binary fraction, whose high word is first.
float random_fraction_f32(uvec2 bits) {
    precise float fraction = float(bits.x >> 8) * TWO_TO_f32(-24);
    return fraction;
}

//= random_fraction_f64
double random_fraction_f64(uvec2 bits) {
    precise double fraction =
        double(bits.x) * TWO_TO_f64(-32) + double(bits.y >> 11) * TWO_TO_f64(-53);
    return fraction;
}

//= random_$ f32 f64
T random_$(RANDOM_PLACE) { return random_fraction_$(RANDOM_BLOCK(0u).xy); }

//= random_inverse_root_$ f32 f64
// Returns 1 / sqrt(x) for a positive x, by Newton's method from a guess that halves the exponent.
T random_inverse_root_$(T x) {
    const uint offset = DIGITS_$ == 24 ? 0x5F3759DFu : 0x5FE6EB50u;
    precise T y = WITH_HIGH_$(T(0), offset - (HIGH_$(x) >> 1));
    [[unroll]] for (int i = 0; i < (DIGITS_$ == 24 ? 3 : 4); ++i) {
        y = y + y * (T(0.5) - T(0.5) * (x * y * y));
    }
    return y;
}

//= random_minus_log_$ f32 f64
// Returns minus the logarithm of a binary fraction, which is made odd so that it is not zero. All of
// its 64 bits count, so the tail is as long in either type.
T random_minus_log_$(uvec2 bits) {
    bits.y |= 1u;
    int halvings = bits.x == 0u ? 32 : 0;
    if (bits.x == 0u) bits = bits.yx;
    const int zeros = 31 - findMSB(bits.x);
    bits = uvec2(bits.x << zeros | bits.y >> 1 >> (31 - zeros), bits.y << zeros);
    const bool is_small = bits.x < 0xB504F334u;
    halvings += zeros + int(is_small);
    precise T m = random_fraction_$(bits) * T(is_small ? 2 : 1);

    // With m between the roots of 1/2 and 2, log(m) = 2 atanh(s) for s = (m - 1) / (m + 1).
    precise T sum = m + T(1);
    precise T inverse = T(0.985lf) - T(0.239lf) * sum;
    [[unroll]] for (int i = 0; i < (DIGITS_$ == 24 ? 3 : 4); ++i) {
        inverse = inverse + inverse * (T(1) - sum * inverse);
    }
    precise T s = (m - T(1)) * inverse;
    const T terms[] = {T(2.0lf),      T(2.0lf / 3),  T(2.0lf / 5),  T(2.0lf / 7),
                       T(2.0lf / 9),  T(2.0lf / 11), T(2.0lf / 13), T(2.0lf / 15),
                       T(2.0lf / 17), T(2.0lf / 19), T(2.0lf / 21)};
    const int last = DIGITS_$ == 24 ? 4 : 10;
    precise T series = terms[last];
    [[unroll]] for (int i = last - 1; i >= 0; --i) series = series * (s * s) + terms[i];
    precise T result = T(halvings) * T(0.693147180559945309417lf) - s * series;
    return result;
}

//= random_exponential_$ f32 f64
T random_exponential_$(RANDOM_PLACE) { return random_minus_log_$(RANDOM_BLOCK(0u).xy); }

//= random_sine_$ f32 f64
// Returns the sine of a fraction of a right angle, by its Taylor series.
T random_sine_$(T fraction) {
    precise T x = fraction * T(1.57079632679489661923lf);
    const T terms[] = {T(1.0lf),
                       T(-1 / 6.0lf),
                       T(1 / 120.0lf),
                       T(-1 / 5040.0lf),
                       T(1 / 362880.0lf),
                       T(-1 / 39916800.0lf),
                       T(1 / 6227020800.0lf),
                       T(-1 / 1307674368000.0lf),
                       T(1 / 355687428096000.0lf),
                       T(-1 / 121645100408832000.0lf),
                       T(1 / 51090942171709440000.0lf)};
    const int last = DIGITS_$ == 24 ? 6 : 10;
    precise T series = terms[last];
    [[unroll]] for (int i = last - 1; i >= 0; --i) series = series * (x * x) + terms[i];
    precise T result = x * series;
    return result;
}

//= random_normal_$ f32 f64
// This is the Box-Muller transform, with an angle in the first quadrant and a random sign.
T random_normal_$(RANDOM_PLACE) {
    const uvec4 bits = RANDOM_BLOCK(0u);
    precise T square = T(2) * random_minus_log_$(bits.xy);
    precise T size =
        square * random_inverse_root_$(square) * random_sine_$(random_fraction_$(bits.zw));
    return WITH_HIGH_$(size, HIGH_$(size) | bits.w << 31);
}

//= random_scaled_$ f32 f64
T random_scaled_$(T x, T offset, T scale) {
    precise T result = offset + scale * x;
    return scale < T(0) ? NAN_$ : result;
}

//= random_between_$ f32 f64
T random_between_$(T x, T low, T high) {
    precise T width = high - low;
    return random_scaled_$(x, low, width);
}

//= random_priority_$ f32 f64
// Divides a weight by an exponential number. Taking items in descending order of this is the same
// as choosing them one by one without replacement (Efraimidis and Spirakis).
T random_priority_$(T weight, T exponential) {
    const T root = random_inverse_root_$(exponential);
    precise T result = weight * root * root;
    return result;
}
