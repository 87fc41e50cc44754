// Arithmetic on booleans, integers and real floats. library.hpp explains the format.
//
// Floating-point routines are `precise`, so that a driver neither fuses nor reorders operations,
// and a result is the same whichever other operations share its kernel. glslang does not follow
// `precise` from a result through an out parameter or a swizzled call such as HIGH_f64, so a
// variable that takes such a path is `precise` itself.

//= add_bool
bool add_bool(bool a, bool b) { return a || b; }
//= multiply_bool
bool multiply_bool(bool a, bool b) { return a && b; }
//= add_$ i32 u32 i64 u64 f32 f64 c64 c128
precise T add_$(T a, T b) { return a + b; }
//= subtract_$ i32 u32 i64 u64 f32 f64 c64 c128
precise T subtract_$(T a, T b) { return a - b; }
//= multiply_$ i32 u32 i64 u64 f32 f64
precise T multiply_$(T a, T b) { return a * b; }
//= square_$ bool i32 u32 i64 u64 f32 f64 c64 c128
T square_$(T x) { return multiply_$(x, x); }
//= positive_$ bool i32 u32 i64 u64 f32 f64 c64 c128
T positive_$(T x) { return x; }

//= negative_$ i32 u32 i64 u64
T negative_$(T x) { return T(0) - x; }
//= abs_$ i32 i64
T abs_$(T x) { return x < 0 ? T(0) - x : x; }
//= abs_$ bool u32 u64
T abs_$(T x) { return x; }
//= sign_$ i32 u32 i64 u64
T sign_$(T x) { return T(x > T(0)) - T(x < T(0)); }

//= bitwise_and_bool
bool bitwise_and_bool(bool a, bool b) { return a && b; }
//= bitwise_or_bool
bool bitwise_or_bool(bool a, bool b) { return a || b; }
//= bitwise_xor_bool
bool bitwise_xor_bool(bool a, bool b) { return a != b; }
//= bitwise_invert_bool
bool bitwise_invert_bool(bool x) { return !x; }
//= bitwise_and_$ i32 u32 i64 u64
T bitwise_and_$(T a, T b) { return a & b; }
//= bitwise_or_$ i32 u32 i64 u64
T bitwise_or_$(T a, T b) { return a | b; }
//= bitwise_xor_$ i32 u32 i64 u64
T bitwise_xor_$(T a, T b) { return a ^ b; }
//= bitwise_invert_$ i32 u32 i64 u64
T bitwise_invert_$(T x) { return ~x; }

//= bitwise_left_shift_$ i32 u32 i64 u64
// A count that is negative or not less than the width shifts all the bits out.
T bitwise_left_shift_$(T x, T count) {
    return UNSIGNED_$(count) < WIDTH_$ ? x << (uint(count) & WIDTH_$ - 1) : T(0);
}
//= bitwise_right_shift_$ i32 u32 i64 u64
T bitwise_right_shift_$(T x, T count) {
    return UNSIGNED_$(count) < WIDTH_$ ? x >> (uint(count) & WIDTH_$ - 1) : T(0) - T(x < T(0));
}

//= floor_divide_$ u32 u64
// Division by zero gives 0, as in NumPy. The driver never sees that divisor.
T floor_divide_$(T a, T b) { return b == T(0) ? T(0) : a / max(b, T(1)); }
//= remainder_$ u32 u64
T remainder_$(T a, T b) { return a % max(b, T(1)); }
//= fmod_$ u32 u64
T fmod_$(T a, T b) { return remainder_$(a, b); }

//= floor_divide_$ i32 i64
// Divides the magnitudes, since Vulkan leaves the lowest integer divided by -1 undefined.
T floor_divide_$(T a, T b) {
    const UNSIGNED_$ top = UNSIGNED_$(abs_$(a)), bottom = UNSIGNED_$(abs_$(b)), one = 1u;
    const bool below_zero = (a ^ b) < 0 && a != 0;
    const T quotient = T((top - UNSIGNED_$(below_zero)) / max(bottom, one));
    return b == 0 ? T(0) : below_zero ? ~quotient : quotient;
}
//= fmod_$ i32 i64
T fmod_$(T a, T b) {
    const T rest = T(UNSIGNED_$(abs_$(a)) % max(UNSIGNED_$(abs_$(b)), UNSIGNED_$(1)));
    return a < 0 ? -rest : rest;
}
//= remainder_$ i32 i64
T remainder_$(T a, T b) {
    const T rest = fmod_$(a, b);
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

//= reciprocal_$ i32 i64
T reciprocal_$(T x) { return x == 1 || x == -1 ? x : T(0); }
//= reciprocal_$ u32 u64
T reciprocal_$(T x) { return T(x == T(1)); }

//= pow_$ i32 u32 i64 u64
// A negative exponent gives the true value, truncated toward zero.
T pow_$(T base, T exponent) {
    T power = T(1), factor = exponent < T(0) ? reciprocal_$(base) : base;
    for (UNSIGNED_$ rest = UNSIGNED_$(abs_$(exponent)); rest != 0u; rest >>= 1) {
        if ((rest & 1u) != 0u) power *= factor;
        factor *= factor;
    }
    return power;
}

//= quotient_$ f32 f64
// Returns a / b, correctly rounded, for moderate operands or a dividend of zero. Vulkan allows its
// division an error of 2.5 ulp, so on a GPU an exact residual corrects it.
precise T quotient_$(T a, T b) {
#if ON_CPU || DIVIDES_$
    return a / b;
#else
    T inverse = T(1) / b;
    // Vulkan promises no more for float64 than for float32.
    if (DIGITS_$ > 24) inverse = MAD(MAD(-b, inverse, T(1)), inverse, inverse);
    const T estimate = a * inverse, close = MAD(residual_$(a, b, estimate), inverse, estimate);
    // Near a tie, the neighbour on the side of the residual may be closer still.
    const T miss = residual_$(a, b, close), other = MAD(miss, T(1.5) * inverse, close);
    return copysign_$(abs(MAD(close - other, b, miss)) < abs(miss) ? other : close, estimate);
#endif
}

//= rough_quotient_f32
// Returns a / b within a few ulp, for a moderate positive divisor.
precise float rough_quotient_f32(float a, float b) {
#if DIVIDES_f32
    // An exact division takes several times as long.
    const float inverse_root = inversesqrt(b);
    return a * inverse_root * inverse_root;
#else
    return a / b;
#endif
}
//= rough_quotient_f64
double rough_quotient_f64(double a, double b) { return quotient_f64(a, b); }

//= divide_$ f32 f64
precise T divide_$(T a, T b) {
    T ratio = quotient_$(a, b);
#if DIVIDES_$
    return ratio;
#else
    const bool zero = is_zero_$(a), moderate = is_moderate_$(a), in_range = is_moderate_$(ratio);
    const bool safe_divisor = ON_CPU == 1 || is_moderate_$(b);
    if ((zero ? ratio == T(0) : moderate && in_range) && safe_divisor) return ratio;
    int above, below;
    const T top = frexp_$(abs_$(a), above), bottom = frexp_$(abs_$(b), below);
    ratio = quotient_$(top, bottom);
    ratio = scale_$(ratio, above - below, residual_$(top, bottom, ratio));
    const uint size_a = MAGNITUDE_$(a), size_b = MAGNITUDE_$(b);
    const bool vanishes = size_a == 0u || size_b == INFINITE_$;
    const bool overflows = size_b == 0u || size_a == INFINITE_$;
    ratio = vanishes ? T(0) : overflows ? INF_$ : ratio;
    if (vanishes && overflows || max(size_a, size_b) > INFINITE_$) ratio = NAN_$;
    return WITH_HIGH_$(ratio, HIGH_$(ratio) | (HIGH_$(a) ^ HIGH_$(b)) & SIGN);
#endif
}
//= reciprocal_$ f32 f64
T reciprocal_$(T x) { return divide_$(T(1), x); }

//= fmod_$ f32 f64
// The result is exact. This is long division of the significands, nearly a whole one at a step.
precise T fmod_$(T a, T b) {
    if (!isfinite_$(a) || isnan_$(b) || is_zero_$(b)) return NAN_$;
    if (less_$(abs_$(a), abs_$(b))) return a;
    int above, below;
    T rest = frexp_$(abs_$(a), above);
    const T divisor = frexp_$(abs_$(b), below), inverse = T(1) / divisor;
    int remaining = above - below;
    do {
        const int places = min(remaining, DIGITS_$ - 6);
        rest *= TWO_TO_$(places);
        rest = residual_$(rest, floor(MAD(rest, inverse, T(0.5))), divisor);
        remaining -= places;
    } while (remaining > 0);
    if (rest < T(0)) rest += divisor;
    return copysign_$(rest == T(0) ? rest : scale_$(rest, below, T(0)), a);
}

//= remainder_$ f32 f64
T remainder_$(T a, T b) {
    const T rest = fmod_$(a, b);
    if (is_zero_$(rest)) return copysign_$(rest, b);
    return signbit_$(rest) == signbit_$(b) ? rest : gradual_sum_$(rest, b);
}

//= floor_divide_$ f32 f64
// Agrees with `remainder`, as Python's does: 1 // 0.1 is 9, although 1 / 0.1 rounds to 10.
precise T floor_divide_$(T a, T b) {
    if (FLUSHES_$ && are_tiny_$(a, b)) {
        a = lift_$(a);
        b = lift_$(b);
    }
    const T rest = is_zero_$(b) ? T(0) : fmod_$(a, b);
    T ratio = divide_$(is_zero_$(b) ? a : a - rest, b);
    if (!is_zero_$(rest) && signbit_$(rest) != signbit_$(b)) ratio -= T(1);
    const T whole = floor(ratio);
    return copysign_$(ratio - whole > T(0.5) ? whole + T(1) : whole, times_sign_$(a, b));
}

//= root_$ f32 f64
// Returns the square root of a moderate positive number, correctly rounded.
precise T root_$(T x) {
#if ON_CPU || ON_NVIDIA && DIGITS_$ > 24
    return sqrt(x);
#else
    T inverse = inversesqrt(x);
    if (DIGITS_$ > 24) inverse = MAD(MAD(x * inverse, -inverse, T(1)), T(0.5) * inverse, inverse);
    const T estimate = x * inverse;
    return MAD(residual_$(x, estimate, estimate), T(0.5) * inverse, estimate);
#endif
}

//= sqrt_$ f32 f64
precise T sqrt_$(T x) {
#if ON_NVIDIA && DIGITS_$ > 24
    return sqrt(x);
#else
    if (is_moderate_$(x) && x > T(0)) return root_$(x);
    int exponent;
    const T significand = frexp_$(x, exponent);
    const T root = root_$(abs(significand) * T(1 + (exponent & 1))) * TWO_TO_$(exponent >> 1);
    return is_zero_$(x) ? x : signbit_$(x) ? NAN_$ : isfinite_$(x) ? root : x;
#endif
}

//= hypot_$ f32 f64
precise T hypot_$(T a, T b) {
    const T sum = MAD(a, a, b * b), larger = MAGNITUDE_$(a) > MAGNITUDE_$(b) ? a : b;
    if (is_moderate_$(sum)) return root_$(sum);
    if (isinf_$(a) || isinf_$(b)) return INF_$;
    if (!is_regular_$(larger)) return abs_$(larger);
    int exponent;
    a = shrink_together_$(a, b, exponent);
    return scale_$(root_$(MAD(a, a, b * b)), exponent, T(0));
}

//= shrink_together_$ f32 f64
// Divides two finite numbers, which are not both zero, by the 2^exponent that brings the larger
// into ±[1, 2), and returns the first. A result that would be subnormal is 0.
precise T shrink_together_$(T a, inout T b, out int exponent) {
    int of_a, of_b;
    const T first = frexp_$(a, of_a), second = frexp_$(b, of_b);
    if (is_zero_$(a)) of_a = -9999;
    if (is_zero_$(b)) of_b = -9999;
    exponent = max(of_a, of_b);
    precise const T shrunk = second * TWO_TO_$(max(of_b - exponent, -BIAS_$));
    b = copysign_$(shrunk, b);
    return copysign_$(first * TWO_TO_$(max(of_a - exponent, -BIAS_$)), a);
}
