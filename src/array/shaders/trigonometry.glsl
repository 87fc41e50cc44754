// Trigonometric functions of real numbers, and their inverses. library.hpp explains the format.

//= multiply_add_words
// Returns the low word of a * b + c + d, and sets `high` to its high word.
uint multiply_add_words(uint a, uint b, uint c, uint d, out uint high) {
    uint low, first, second;
    umulExtended(a, b, high, low);
    low = uaddCarry(uaddCarry(low, c, first), d, second);
    high += first + second;
    return low;
}

//= significand_words_f32
// Returns the significand of a normal number as an integer, with the low word first.
uvec2 significand_words_f32(float x) {
    return uvec2(HIGH_f32(x) & NORMAL_f32 - 1u | NORMAL_f32, 0);
}
//= significand_words_f64
uvec2 significand_words_f64(double x) {
    return uvec2(LOW_f64(x), HIGH_f64(x) & NORMAL_f64 - 1u | NORMAL_f64);
}

//= reduce_large_angle_$ f32 f64
// Does the work of `reduce_angle` for a large positive x, by Payne and Hanek's method: it
// multiplies the significand by just those words of 2 / pi that affect the quadrant and the angle
// within it.
precise T reduce_large_angle_$(T x, out T tail, out int quadrant) {
    const uvec2 significand = significand_words_$(x);
    const int last_place = int(HIGH_$(x) >> SHIFT_$) - BIAS_$ - DIGITS_$ + 1;
    uvec2 carry = uvec2(0);
    precise T turns = T(0), lost = T(0);
    [[dont_unroll]] for (int i = DIGITS_$ / 8;; --i) {
        const int at = (last_place >> 5) + i + 1, shift = last_place & 31;
        const uint word =
            two_over_pi_words_$[at] << shift | two_over_pi_words_$[at + 1] >> 1 >> 31 - shift;
        // Adding half of each word and then taking it off makes the digits signed, so that a
        // product just below an integer does not cancel.
        uint middle;
        const uint low = multiply_add_words(word, significand.x, carry.x, SIGN, middle);
        carry.x = multiply_add_words(word, significand.y, middle, carry.y, carry.y);
        quadrant = int(low ^ SIGN);
        if (i == 0) break;
        const T digit = T(quadrant), sum = digit + turns;
        lost = (digit - sum + turns + lost + T(quadrant - to_i32_$(digit))) * TWO_TO_$(-32);
        turns = sum * TWO_TO_$(-32);
    }
    const T product = turns * half_pi_$.x, error = product_error_$(turns, half_pi_$.x, product);
    precise const T small = MAD(turns, half_pi_$.y, MAD(lost, half_pi_$.x, error));
    tail = small;
    return product;
}

//= reduce_angle_$ f32 f64
// Splits |x| into quadrant * pi / 2 + the result + a tail, which is the result's rounding error.
// The result is within 0.81 of zero, or NaN if x is not finite. Only two bits of `quadrant` count.
precise T reduce_angle_$(T x, out T tail, out int quadrant) {
    const T size = abs(x), count = nearest_multiple_$(size, T(0.63661977236758134LF), quadrant);
    const T first = residual_$(size, count, half_pi_$.x), next = count * half_pi_$.y;
    precise T rest = first - next;
    precise T small = first - rest - next - product_error_$(count, half_pi_$.y, next);
    small = MAD(count, -half_pi_$.z, small);
    if (size > TWO_TO_$(DIGITS_$ / 2 + 4) && isfinite_$(x))
        rest = reduce_large_angle_$(size, small, quadrant);
    precise const T angle = rest + small, lost = rest - angle + small;
    tail = lost;
    return angle;
}

//= sine_in_quadrant_$ f32 f64
// Returns sin(quadrant * pi / 2 + angle).
precise T sine_in_quadrant_$(T angle, int quadrant) {
    const T square = angle * angle, sine = MAD(angle * square, sin_series_$(square), angle);
    const T cosine = MAD(MAD(cos_series_$(square), square, T(-0.5)), square, T(1));
    precise const T chosen = (quadrant & 1) == 0 ? sine : cosine;
    return WITH_HIGH_$(chosen, HIGH_$(chosen) ^ uint(quadrant) << 30 & SIGN);
}

//= sin_$ f32 f64
T sin_$(T x) {
    T tail;
    int quadrant;
    const T angle = reduce_angle_$(x, tail, quadrant);
    const T sine = times_sign_$(sine_in_quadrant_$(angle, quadrant), x);
    return is_negligible_$(x) ? x : sine;
}
//= cos_$ f32 f64
T cos_$(T x) {
    T tail;
    int quadrant;
    const T angle = reduce_angle_$(x, tail, quadrant);
    return sine_in_quadrant_$(angle, quadrant + 1);
}
//= cis_$ c64 c128
// Returns cos(x) + i sin(x).
T cis_$(R x) {
    R tail;
    int quadrant;
    const R angle = reduce_angle_@(x, tail, quadrant);
    const R sine = times_sign_@(sine_in_quadrant_@(angle, quadrant), x);
    return T(sine_in_quadrant_@(angle, quadrant + 1), is_negligible_@(x) ? x : sine);
}

//= tan_$ f32 f64
precise T tan_$(T x) {
    T tail;
    int quadrant;
    const T angle = reduce_angle_$(x, tail, quadrant), square = angle * angle;
    const T tangent = angle + MAD(angle * square, tan_series_$(square), MAD(tail, square, tail));
    const T result = (quadrant & 1) == 0 ? tangent : quotient_$(T(-1), tangent);
    return is_negligible_$(x) ? x : times_sign_$(result, x);
}

//= right_angles_plus_$ f32 f64
// Returns count * pi / 2 + angle, for a count of 0, 1 or 2.
precise T right_angles_plus_$(T count, T angle) {
    return MAD(count, half_pi_$.x, MAD(count, half_pi_$.y, angle));
}

//= reduced_asin_$ f32 f64
// Returns asin|x| if |x| is at most 1/2, and otherwise acos|x|, as 2 asin(sqrt((1 - |x|) / 2)).
precise T reduced_asin_$(T x) {
    const bool small = abs(x) <= T(0.5);
    const T square = small ? x * x : MAD(abs(x), T(-0.5), T(0.5)), root = root_$(square);
    const T lead = small ? abs(x) : square > T(0) ? root + root : square == T(0) ? T(0) : NAN_$;
    return MAD(lead * square, asin_series_$(square), lead);
}
//= asin_$ f32 f64
precise T asin_$(T x) {
    const T angle = reduced_asin_$(x), complement = right_angles_plus_$(T(1), -angle);
    return is_negligible_$(x) ? x : copysign_$(abs(x) <= T(0.5) ? angle : complement, x);
}
//= acos_$ f32 f64
precise T acos_$(T x) {
    const T angle = times_sign_$(reduced_asin_$(x), x);
    const bool small = abs(x) <= T(0.5);
    return right_angles_plus_$(small ? T(1) : x < T(0) ? T(2) : T(0), small ? -angle : angle);
}

//= reduced_atan_$ f32 f64
// Returns atan(x), for x from 0 to 1.
precise T reduced_atan_$(T x) { return MAD(x * (x * x), atan_series_$(x * x), x); }
//= atan_$ f32 f64
precise T atan_$(T x) {
    const bool steep = abs(x) > T(1);
    const T angle = reduced_atan_$(steep ? quotient_$(T(1), min(abs(x), TWO_TO_$(60))) : abs(x));
    const T complement = right_angles_plus_$(T(1), -angle);
    return is_negligible_$(x) ? x : copysign_$(steep ? complement : angle, x);
}
//= atan2_$ f32 f64
precise T atan2_$(T y, T x) {
    const T rise = abs_$(y), run = abs_$(x);
    const bool steep = less_$(run, rise), left = signbit_$(x);
    T slope = divide_$(steep ? run : rise, steep ? rise : run);
    if (isnan_$(slope) && run == rise) slope = is_zero_$(y) ? T(0) : T(1);
    const T angle = reduced_atan_$(slope), count = steep ? T(1) : left ? T(2) : T(0);
    const T result = right_angles_plus_$(count, steep != left ? -angle : angle);
    return copysign_$(count == T(0) && is_negligible_$(slope) ? slope : result, y);
}
