// The parts of a float: its class, sign, exponent and neighbours, and exact products and sums.
// library.hpp explains the format, and prelude.glsl the macros.
//
// Many devices flush subnormal operands and results to zero, even in a negation or a comparison.
// So these routines work on the bits, and the others use them wherever a subnormal can occur.

//= isnan_$ f32 f64
bool isnan_$(T x) { return MAGNITUDE_$(x) > INFINITE_$; }
//= isinf_$ f32 f64
bool isinf_$(T x) { return MAGNITUDE_$(x) == INFINITE_$; }
//= isfinite_$ f32 f64
bool isfinite_$(T x) { return (HIGH_$(x) & ~SIGN) < INFINITE_$; }
//= isnan_$ bool i32 u32 i64 u64
bool isnan_$(T x) { return false; }
//= isinf_$ bool i32 u32 i64 u64
bool isinf_$(T x) { return false; }
//= isfinite_$ bool i32 u32 i64 u64
bool isfinite_$(T x) { return true; }

//= is_zero_$ f32 f64
bool is_zero_$(T x) { return MAGNITUDE_$(x) == 0u; }

//= is_regular_$ f32 f64
// Returns whether x is finite and not zero.
bool is_regular_$(T x) { return MAGNITUDE_$(x) - 1u < INFINITE_$ - 1u; }

//= is_moderate_$ f32 f64
// Returns whether x is so far from overflow and underflow that an exact product of its size, which
// has twice as many bits, is the sum of two normal numbers.
bool is_moderate_$(T x) {
    const int limit = BIAS_$ - 2 * DIGITS_$ - 2;
    // Comparing floats takes fewer instructions, but most GPUs are slow at float64.
    if (DIGITS_$ == 24) return abs(x) >= TWO_TO_$(-limit) && abs(x) < TWO_TO_$(limit);
    return (HIGH_$(x) & ~SIGN) - WORD_$(-limit) < WORD_$(limit) - WORD_$(-limit);
}

//= signbit_$ f32 f64
bool signbit_$(T x) { return HIGH_$(x) >= SIGN; }
//= signbit_$ i32 i64
bool signbit_$(T x) { return x < 0; }
//= signbit_$ bool u32 u64
bool signbit_$(T x) { return false; }

//= abs_$ f32 f64
T abs_$(T x) { return WITH_HIGH_$(x, HIGH_$(x) & ~SIGN); }
//= negative_$ f32 f64
T negative_$(T x) { return WITH_HIGH_$(x, HIGH_$(x) ^ SIGN); }
//= copysign_$ f32 f64
T copysign_$(T x, T y) { return WITH_HIGH_$(x, HIGH_$(x) & ~SIGN | HIGH_$(y) & SIGN); }
//= times_sign_$ f32 f64
// Negates x if the sign bit of y is set.
T times_sign_$(T x, T y) { return WITH_HIGH_$(x, HIGH_$(x) ^ HIGH_$(y) & SIGN); }

//= sign_$ f32 f64
T sign_$(T x) { return isnan_$(x) ? x : is_zero_$(x) ? T(0) : copysign_$(T(1), x); }

//= unflushed_$ f32 f64
// Replaces a subnormal with a tiny normal number of its sign, which no device takes for zero.
T unflushed_$(T x) {
    return WITH_HIGH_$(x, HIGH_$(x) | (MAGNITUDE_$(x) - 1u < NORMAL_$ - 1u ? NORMAL_$ : 0u));
}

//= fraction_$ f32 f64
// Returns the fraction field with x's sign, which for a subnormal is x / the smallest normal.
precise T fraction_$(T x) {
    const uint one = HIGH_$(x) & SIGN | WORD_$(0);
    return WITH_HIGH_$(x, one | HIGH_$(x) & NORMAL_$ - 1u) - WITH_HIGH_$(T(0), one);
}

//= frexp_$ f32 f64
// Splits a finite x that is not zero into a significand in ±[1, 2) and an exponent.
T frexp_$(T x, out int exponent) {
    const bool subnormal = (HIGH_$(x) & INFINITE_$) == 0u;
    const T lifted = fraction_$(x), normal = subnormal ? lifted : x;
    const int bias = subnormal ? 2 * BIAS_$ - 1 : BIAS_$;
    exponent = int((HIGH_$(normal) & INFINITE_$) >> SHIFT_$) - bias;
    return WITH_HIGH_$(normal, HIGH_$(normal) & ~INFINITE_$ | WORD_$(0));
}

//= scale_$ f32 f64
// Returns x * 2^n, correctly rounded, for a normal x. If x is itself rounded, `excess` has the sign
// of the true magnitude less that of x, which settles a tie between two subnormals.
precise T scale_$(T x, int n, T excess) {
    const int field = int((HIGH_$(x) & INFINITE_$) >> SHIFT_$) + n;
    if (field > 2 * BIAS_$) return copysign_$(INF_$, x);
    if (field > 0) return TIMES_TWO_TO_$(x, n);
    // In units of the smallest normal, adding 1 rounds to the spacing of subnormals.
    const T units = WITH_HIGH_$(x, HIGH_$(x) & NORMAL_$ - 1u | WORD_$(max(field, -60) - 1));
    precise T sum = units + T(1);
    precise const T lost = units - (sum - T(1)), pull = lost * excess;
    if (abs(lost) == TWO_TO_$(-DIGITS_$) && pull > T(0)) sum += lost + lost;
    return WITH_HIGH_$(sum, HIGH_$(sum) - WORD_$(0) | HIGH_$(x) & SIGN);
}

//= ldexp_$ f32 f64
T ldexp_$(T x, int n) {
    int exponent;
    const T significand = frexp_$(x, exponent);
    const T scaled = scale_$(significand, exponent + clamp(n, -9999, 9999), T(0));
    return is_regular_$(x) ? scaled : x;
}

//= lift_$ f32 f64
// Returns x / the smallest normal, also for a subnormal. `lower` undoes it.
precise T lift_$(T x) {
    const T subnormal = copysign_$(fraction_$(x), x);
    return (HIGH_$(x) & INFINITE_$) == 0u ? subnormal : x * TWO_TO_$(BIAS_$ - 1);
}
//= lower_$ f32 f64
T lower_$(T x) { return x == T(0) ? x : scale_$(x, 1 - BIAS_$, T(0)); }
//= are_tiny_$ f32 f64
// Returns whether both numbers are so small that flushing could change their sum.
bool are_tiny_$(T a, T b) {
    return max(HIGH_$(a) & ~SIGN, HIGH_$(b) & ~SIGN) < WORD_$(DIGITS_$ + 4 - BIAS_$);
}
//= gradual_sum_$ f32 f64
// Adds with gradual underflow on any device.
precise T gradual_sum_$(T a, T b) {
    if (FLUSHES_$ && are_tiny_$(a, b)) return lower_$(lift_$(a) + lift_$(b));
    return a + b;
}

//= product_error_$ f32 f64
// Returns a * b - product exactly, where `product` is a * b as rounded. Without a fused
// multiply-add it is Dekker's method, whose operands must be moderate.
precise T product_error_$(T a, T b, T product) {
#if FUSED
    return fma(a, b, -product);
#else
    const T splitter = T((1 << (DIGITS_$ + 1) / 2) + 1);
    const T wide_a = a * splitter, wide_b = b * splitter;
    const T a1 = wide_a - (wide_a - a), a2 = a - a1, b1 = wide_b - (wide_b - b), b2 = b - b1;
    return a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2;
#endif
}

//= residual_$ f32 f64
// Returns c - a * b with one rounding, if a * b is close to c.
precise T residual_$(T c, T a, T b) {
#if FUSED
    return fma(-a, b, c);
#else
    const T product = a * b;
    return c - product - product_error_$(a, b, product);
#endif
}

//= sum_error_$ f32 f64
// Returns a + b - sum exactly, where `sum` is a + b as rounded.
precise T sum_error_$(T a, T b, T sum) {
    const T part = sum - a;
    return (a - (sum - part)) + (b - part);
}

//= floor_$ f32 f64
T floor_$(T x) { return copysign_$(floor(unflushed_$(x)), x); }
//= ceil_$ f32 f64
T ceil_$(T x) { return copysign_$(ceil(unflushed_$(x)), x); }
//= trunc_$ f32 f64
T trunc_$(T x) { return copysign_$(floor(abs(x)), x); }
//= round_$ f32 f64
// Rounds by an addition, since lavapipe at 16 lanes has a wrong roundEven.
precise T round_$(T x) {
    const T whole = TWO_TO_$(DIGITS_$ - 1);
    return copysign_$(abs(x) < whole ? abs(x) + whole - whole : x, x);
}
//= floor_$ bool i32 u32 i64 u64
T floor_$(T x) { return x; }
//= ceil_$ bool i32 u32 i64 u64
T ceil_$(T x) { return x; }
//= trunc_$ bool i32 u32 i64 u64
T trunc_$(T x) { return x; }
//= round_$ bool i32 u32 i64 u64
T round_$(T x) { return x; }

//= step_bits_f32
// Adds 1 or -1 to the bits of x.
float step_bits_f32(float x, int by) { return intBitsToFloat(floatBitsToInt(x) + by); }
//= step_bits_f64
double step_bits_f64(double x, int by) {
    const uvec2 words = unpackDouble2x32(x);
    uint carry;
    const uint low = uaddCarry(words.x, uint(by), carry);
    return packDouble2x32(uvec2(low, words.y + uint(by >> 1) + carry));
}
//= step_bits_$ f16 bf16
float step_bits_$(float x, int by) { return from_bits_$(to_bits_$(x) + uint(by)); }

//= nextafter_f64
double nextafter_f64(double x, double y) {
    if (isnan_f64(x) || isnan_f64(y)) return NAN_f64;
    if (equal_f64(x, y)) return y;
    const double from = is_zero_f64(x) ? copysign_f64(x, y) : x;
    return step_bits_f64(from, less_f64(x, y) != signbit_f64(from) ? 1 : -1);
}
//= nextafter_$ f16 bf16 f32
float nextafter_$(float x, float y) {
    if (isnan_f32(x) || isnan_f32(y)) return NAN_f32;
    if (equal_f32(x, y)) return y;
    const float from = is_zero_f32(x) ? copysign_f32(x, y) : x;
    return step_bits_$(from, less_f32(x, y) != signbit_f32(from) ? 1 : -1);
}
