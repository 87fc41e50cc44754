// Exponentials, logarithms, powers and hyperbolic functions of real numbers. Vulkan has none of
// them for float64, and lets those for float32 be far from exact. library.hpp explains the format.

//= nearest_multiple_$ f32 f64
// Returns x * factor rounded to an integer, which must be below 2^22, as a float and as an int.
precise T nearest_multiple_$(T x, T factor, out int count) {
    const T rounder = T(1.5) * TWO_TO_$(DIGITS_$ - 1), sum = MAD(x, factor, rounder);
    count = int(LOW_$(sum) - LOW_$(rounder));
    return sum - rounder;
}

//= is_negligible_$ f32 f64
// Returns whether x is so small that x + x^2 rounds to x.
bool is_negligible_$(T x) { return (HIGH_$(x) & ~SIGN) < WORD_$(-DIGITS_$ - 1); }

//= reduce_by_ln2_$ f32 f64
// Splits x + tail into n ln(2) + the result + a new tail, which is the result's rounding error.
precise T reduce_by_ln2_$(T x, inout T tail, out int n) {
    const T count = nearest_multiple_$(x, log2_e_$.x, n);
    precise const T exact = MAD(count, -ln2_$.x, x), small = MAD(count, -ln2_$.y, tail);
    const T rest = exact + small;
    precise const T lost = exact - rest + small;
    tail = lost;
    return rest;
}

//= bounded_exp_parts_$ f32 f64
// Splits e^x into a factor near 1, which it returns, and 2^n, for |x| up to 1.6 * BIAS.
precise T bounded_exp_parts_$(T x, out int n) {
    const T count = nearest_multiple_$(x, log2_e_$.x, n);
#if ON_NVIDIA && DIGITS_$ == 24
    // The hardware's exp2 is within 2 ulp.
    return exp2(fma(x, log2_e_$.y, fma(x, log2_e_$.x, -count)));
#else
    const T rest = MAD(count, -ln2_$.y, MAD(count, -ln2_$.x, x));
    return MAD(rest * rest, exp_series_$(rest), rest) + T(1);
#endif
}

//= exp_parts_$ f32 f64
// Splits e^x for any x but NaN. Where x is clamped, no factor could bring the result into range.
T exp_parts_$(T x, out int n) {
    return bounded_exp_parts_$(clamp(x, T(-1.6 * BIAS_$), T(1.6 * BIAS_$)), n);
}

//= exp_$ f32 f64
T exp_$(T x) {
    int n;
    const T factor = bounded_exp_parts_$(x, n);
    if (abs(x) < T(0.68 * BIAS_$)) return TIMES_TWO_TO_$(factor, n);
    if (abs(x) < T(BIAS_$)) return scale_$(factor, n, T(0));
    return isnan_$(x) ? x : signbit_$(x) ? T(0) : INF_$;
}

//= exp2_$ f32 f64
precise T exp2_$(T x) {
    int n;
    const T bounded = clamp(x, T(-2 * BIAS_$), T(2 * BIAS_$));
    const T rest = (bounded - nearest_multiple_$(bounded, T(1), n)) * T(LN2);
    const T factor = MAD(rest * rest, exp_series_$(rest), rest) + T(1);
    if (abs(x) < T(BIAS_$ - 2)) return TIMES_TWO_TO_$(factor, n);
    return isnan_$(x) ? x : scale_$(factor, n, T(0));
}

//= expm1_$ f32 f64
// Computes half of the result, since 2^n itself may overflow.
precise T expm1_$(T x) {
    int n;
    T tail = T(0);
    const T rest = reduce_by_ln2_$(clamp(x, T(-40), T((BIAS_$ + 1.25) * LN2)), tail, n);
    const T power = TWO_TO_$(n - 1), curve = MAD(rest * rest, exp_series_$(rest), tail);
    const T result = T(2) * MAD(power, curve, MAD(power, rest, power - T(0.5)));
    return is_negligible_$(x) || isnan_$(x) ? x : result;
}

//= hyperbolic_$ f32 f64
// Returns (e^|x| + sign * e^-|x|) / 2, for a sign of 1 or -1.
precise T hyperbolic_$(T x, T sign) {
    int n;
    T tail = T(0);
    const T rest = reduce_by_ln2_$(min(abs(x), T((BIAS_$ + 2.25) * LN2)), tail, n);
    const T up = TWO_TO_$(n - 3), down = sign * TWO_TO_$(max(-n - 3, -60));
    const T curve = MAD(up, exp_series_$(rest), down * exp_series_$(-rest));
    const T small = MAD(rest * rest, curve, (up - down) * tail);
    return T(4) * (MAD(up - down, rest, up + down) + small);
}
//= sinh_$ f32 f64
T sinh_$(T x) {
    const T size = hyperbolic_$(x, T(-1));
    return is_negligible_$(x) || isnan_$(x) ? x : copysign_$(size, x);
}
//= cosh_$ f32 f64
T cosh_$(T x) {
    const T size = hyperbolic_$(x, T(1));
    return isnan_$(x) ? x : size;
}

//= tanh_$ f32 f64
precise T tanh_$(T x) {
    int n;
    const T factor = bounded_exp_parts_$(T(2) * min(abs(x), T(20)), n), square = x * x;
    const T far = T(1) - rough_quotient_$(T(2), MAD(factor, TWO_TO_$(n), T(1)));
    const T near = MAD(x * square, tanh_series_$(square), x), signed_far = copysign_$(far, x);
    return is_negligible_$(x) ? x : abs(x) > T(0.625) ? signed_far : near;
}

//= log_parts_$ f32 f64
// Splits a positive normal x into 2^n times a factor between sqrt(1/2) and sqrt(2).
T log_parts_$(T x, out int n) {
    n = int(HIGH_$(x) - HIGH_$(T(0.70710678))) >> SHIFT_$;
    return TIMES_TWO_TO_$(x, -n);
}

//= log_of_normal_$ f32 f64
// Returns log(x * 2^shift) + small, for a positive normal x. With f = factor - 1 and
// s = f / (2 + f), log(factor) is 2 atanh(s), arranged so that the error of s hardly matters.
precise T log_of_normal_$(T x, int shift, T small) {
    int n;
    const T f = log_parts_$(x, n) - T(1), s = rough_quotient_$(f, f + T(2)), count = T(n + shift);
    const T half_square = T(0.5) * f * f, odd = MAD(s * s, log_series_$(s * s), half_square);
    return MAD(count, ln2_$.x, f + (MAD(s, odd, MAD(count, ln2_$.y, small)) - half_square));
}

//= log_of_irregular_$ f32 f64
// Returns the logarithm, to any base, of a number that is zero, negative, infinite or NaN.
T log_of_irregular_$(T x) { return is_zero_$(x) ? -INF_$ : signbit_$(x) ? NAN_$ : x; }

//= log_$ f32 f64
T log_$(T x) {
    int shift = 0;
    if (HIGH_$(x) - NORMAL_$ >= INFINITE_$ - NORMAL_$) {
        if (!is_regular_$(x) || signbit_$(x)) return log_of_irregular_$(x);
        x = fraction_$(x);
        shift = 1 - BIAS_$;
    }
    return log_of_normal_$(x, shift, T(0));
}

//= log_of_one_plus_$ f32 f64
// Returns log((1 + x) * 2^shift), for a finite x above -1.
precise T log_of_one_plus_$(T x, int shift) {
    const T sum = T(1) + x, lost = x - (sum - T(1));
    return log_of_normal_$(sum, shift, rough_quotient_$(lost, min(sum, TWO_TO_$(60))));
}
//= log1p_$ f32 f64
precise T log1p_$(T x) {
    const T result = log_of_one_plus_$(x, 0);
    return is_negligible_$(x) || !isfinite_$(x) && !signbit_$(x) ? x
           : x > T(-1)                                           ? result
           : x == T(-1)                                          ? -INF_$
                                                                 : NAN_$;
}

//= wide_log_$ f32 f64
// Returns log|x| and a tail that gives it 10 more bits or so, for a finite x that is not zero. It
// is n ln(2) + 2s + s^3 (2/3 + ...), with the rounding errors of all the leading terms.
precise T wide_log_$(T x, out T tail) {
    int shift = 0, n;
    if ((HIGH_$(x) & INFINITE_$) == 0u) {
        x = fraction_$(x);
        shift = 1 - BIAS_$;
    }
    precise const T f = log_parts_$(abs(x), n) - T(1), bottom = f + T(2), count = T(n + shift);
    precise const T inverse = rough_quotient_$(T(1), bottom), s = f * inverse;
    precise const T s_tail = MAD(s, bottom - T(2) - f, residual_$(f, s, bottom)) * inverse;
    precise const T square = s * s, cube = square * s;
    const T cube_tail = MAD(product_error_$(s, s, square), s, product_error_$(square, s, cube));
    precise const T series = MAD(square, wide_log_series_$(square), two_thirds_$.y);
    precise const T weight = two_thirds_$.x + series, odd = cube * weight;
    const T odd_tail = MAD(cube, two_thirds_$.x - weight + series,
                           MAD(cube_tail, weight, product_error_$(cube, weight, odd)));
    precise const T whole = count * ln2_$.x, first = MAD(s, T(2), whole), second = first + odd;
    const T slope = MAD(square, MAD(square, T(2), T(2)), T(2));
    const T lost = MAD(s, T(2), whole - first) + (first - second + odd);
    precise const T small = MAD(count, ln2_$.y, MAD(s_tail, slope, odd_tail) + lost);
    precise const T sum = second + small, sum_tail = second - sum + small;
    tail = sum_tail;
    return sum;
}

//= scaled_log_$ f32 f64
// Returns log(x) * (factor + factor_tail) so closely that a power of the base gives an integer.
precise T scaled_log_$(T x, T factor, T factor_tail) {
    if (!is_regular_$(x) || signbit_$(x)) return log_of_irregular_$(x);
    T tail;
    const T natural = wide_log_$(x, tail), product = natural * factor;
    const T lost = product_error_$(natural, factor, product);
    return product + MAD(natural, factor_tail, MAD(tail, factor, lost));
}
//= log2_$ f32 f64
T log2_$(T x) { return scaled_log_$(x, log2_e_$.x, log2_e_$.y); }
//= log10_$ f32 f64
T log10_$(T x) { return scaled_log_$(x, log10_e_$.x, log10_e_$.y); }

//= logaddexp_$ f32 f64
precise T logaddexp_$(T a, T b) {
    const T high = maximum_$(a, b), low = a < b ? a : b, gap = a == b ? T(0) : low - high;
    // The exponential would magnify the rounding error of the gap.
    const T ratio = exp_$(gap), corrected = MAD(ratio, sum_error_$(low, -high, gap), ratio);
    return gradual_sum_$(high, log1p_$(corrected > T(0) && a != b ? corrected : ratio));
}

//= pow_$ f32 f64
// Computes e^(y log|x|) with tails throughout, so that a result which is a float comes out exactly.
precise T pow_$(T x, T y) {
    int n;
    T tail;
    const T natural = wide_log_$(x, tail), bounded = clamp(y, -TWO_TO_$(64), TWO_TO_$(64));
    const T product = natural * bounded, limit = T(BIAS_$);
    precise const T lost = MAD(tail, bounded, product_error_$(natural, bounded, product));
    tail = abs(product) < limit ? lost : T(0);
    const T rest = reduce_by_ln2_$(clamp(product, -limit, limit), tail, n), line = T(1) + rest;
    const T small = MAD(tail, line, T(1) - line + rest);
    precise const T factor = line + MAD(rest * rest, exp_series_$(rest), small);
    const bool is_plain = HIGH_$(x) - NORMAL_$ < INFINITE_$ - NORMAL_$ && isfinite_$(y);
    if (is_plain && abs(product) < T(0.68 * BIAS_$)) return TIMES_TWO_TO_$(factor, n);

    if (is_zero_$(y) || x == T(1)) return T(1);
    if (isnan_$(x) || isnan_$(y)) return NAN_$;
    precise const T half_y = T(0.5) * y;
    const bool is_integer = floor(y) == y && abs(y) >= T(1);
    T size = scale_$(factor, n, T(0));
    if (!is_regular_$(x))
        size = is_zero_$(x) == signbit_$(y) ? INF_$ : T(0);
    else if (signbit_$(x) && !is_integer)
        return NAN_$;
    return is_integer && floor(half_y) != half_y ? copysign_$(size, x) : size;
}

//= cbrt_$ f32 f64
// Refines Vulkan's estimate by Newton's method, with an exact residual.
precise T cbrt_$(T x) {
    int exponent;
    const T significand = abs(frexp_$(x, exponent));
    const int third = int(uint(exponent + 3000) / 3u) - 1000;
    const T cube = significand * TWO_TO_$(exponent - 3 * third);
    precise const float estimate = exp2(log2(float(cube)) * (1.0 / 3.0));
    precise T root = T(estimate);
    [[unroll]] for (int bits = 16; bits < DIGITS_$; bits *= 2) {
        const T square = root * root, lost = product_error_$(root, root, square);
        const T miss = MAD(-root, lost, residual_$(cube, square, root));
        root += rough_quotient_$(miss, T(3) * square);
    }
    return is_regular_$(x) ? copysign_$(root * TWO_TO_$(third), x) : x;
}

//= asinh_$ f32 f64
// From 2^28 on, this and acosh are log(2|x|).
precise T asinh_$(T x) {
    const bool large = abs(x) > TWO_TO_$(28);
    const T square = x * x, more = quotient_$(square, T(1) + root_$(T(1) + square));
    const T size = log_of_one_plus_$(abs(x) + (large ? T(-1) : more), int(large));
    return is_negligible_$(x) || !isfinite_$(x) ? x : copysign_$(size, x);
}
//= acosh_$ f32 f64
precise T acosh_$(T x) {
    const bool large = x > TWO_TO_$(28);
    const T over = x - T(1), root = root_$(MAD(over, over, over + over));
    const T result = log_of_one_plus_$(large ? over : over + root, int(large));
    return x == T(1) ? T(0) : x < T(1) ? NAN_$ : isfinite_$(x) ? result : x;
}
//= atanh_$ f32 f64
precise T atanh_$(T x) {
    const T size = abs(x), ratio = quotient_$(size + size, T(1) - size);
    const T result = T(0.5) * log_of_one_plus_$(ratio, 0);
    const T unsigned_result = size < T(1) ? result : size == T(1) ? INF_$ : NAN_$;
    return is_negligible_$(x) ? x : copysign_$(unsigned_result, x);
}

//= erf_$ f32 f64
precise T erf_$(T x) {
    if (abs(x) >= T(1)) {
        const T size = min(abs(x), T(6)), series = erfc_series_$(quotient_$(T(1), size) - T(0.625));
        int n;
        const T factor = bounded_exp_parts_$(-size * size, n);
        return copysign_$(MAD(-factor * TWO_TO_$(n), series, T(1)), x);
    }
    const bool tiny = are_tiny_$(x, x);
    const T scaled = tiny ? lift_$(x) : x, result = MAD(scaled, erf_series_$(x * x), scaled);
    return tiny ? lower_$(result) : result;
}
