// Mathematical functions of complex numbers, with the branch cuts and special values of C and of
// the array API standard. library.hpp explains the format.

//= times_i_$ c64 c128
T times_i_$(T z) { return T(negative_@(z.y), z.x); }
//= over_i_$ c64 c128
T over_i_$(T z) { return T(z.y, negative_@(z.x)); }

//= is_negligible_$ c64 c128
// Returns whether z is so small that z + z^3 rounds to z.
bool is_negligible_$(T z) { return is_negligible_@(z.x) && is_negligible_@(z.y); }

//= scaled_product_$ f32 f64
// Returns a * b * 2^n with no overflow or underflow on the way. Neither factor is infinite, and a
// zero wins over a NaN.
precise T scaled_product_$(T a, T b, int n) {
    int of_a, of_b;
    const T product = frexp_$(a, of_a) * frexp_$(b, of_b);
    if (isnan_$(a) || isnan_$(b)) return is_zero_$(a) ? a : is_zero_$(b) ? b : NAN_$;
    if (is_zero_$(a) || is_zero_$(b)) return copysign_$(T(0), product);
    return scale_$(product, of_a + of_b + n, T(0));
}

//= sqrt_$ c64 c128
precise T sqrt_$(T z) {
    if (isinf_@(z.y)) return T(INF_@, z.y);
    if (!to_bool_$(z)) return T(0, z.y);
    int n;
    R y = z.y;
    const R x = shrink_together_@(z.x, y, n), sum = abs(x) + root_@(MAD(x, x, y * y));
    R larger = root_@((n & 1) == 0 ? R(0.5) * sum : sum) * TWO_TO_@(n >> 1);
    if (!isfinite_$(z)) larger = isinf_@(z.x) ? INF_@ : NAN_@;
    const R smaller = divide_@(abs_@(z.y), larger + larger);
    return signbit_@(z.x) ? T(smaller, copysign_@(larger, z.y))
                          : T(larger, copysign_@(smaller, z.y));
}

//= exp_$ c64 c128
T exp_$(T z) {
    if (isinf_@(z.x) && !isfinite_@(z.y)) return signbit_@(z.x) ? T(0) : T(z.x, NAN_@);
    int n;
    const R factor = exp_parts_@(z.x, n), size = isnan_@(z.x) ? z.x : factor;
    const T turn = cis_$(z.y);
    return T(scaled_product_@(size, turn.x, n), scaled_product_@(size, turn.y, n));
}
//= exp2_$ c64 c128
precise T exp2_$(T z) { return exp_$(z * R(LN2)); }

//= expm1_$ c64 c128
precise T expm1_$(T z) {
    if (!(abs(z.x) < R(1))) return exp_$(z) - T(1, 0);
    const T turn = cis_$(z.y);
    const R growth = expm1_@(z.x), imaginary = scaled_product_@(growth + R(1), turn.y, 0);
    const R versine = turn.x > R(0) ? quotient_@(turn.y * turn.y, R(1) + turn.x) : R(1) - turn.x;
    if (versine == R(0)) return T(is_zero_@(z.x) ? R(0) : growth, imaginary);
    return T(MAD(growth, turn.x, -versine), imaginary);
}

//= log_abs_$ c64 c128
// Returns log|z|. The rounding errors of the squares keep it accurate near the unit circle.
precise R log_abs_$(T z) {
    if (!isfinite_$(z)) return isinf_$(z) ? INF_@ : NAN_@;
    if (!to_bool_$(z)) return -INF_@;
    int n;
    R y = z.y;
    const R x = shrink_together_@(z.x, y, n), xx = x * x, yy = y * y, sum = xx + yy;
    const R lost = sum_error_@(xx, yy, sum) + product_error_@(x, x, xx) + product_error_@(y, y, yy);
    return R(0.5) * log_of_normal_@(sum, 2 * n, rough_quotient_@(lost, sum));
}
//= log_$ c64 c128
T log_$(T z) { return T(log_abs_$(z), atan2_@(z.y, z.x)); }
//= log2_$ c64 c128
precise T log2_$(T z) { return log_$(z) * log2_e_@.x; }
//= log10_$ c64 c128
precise T log10_$(T z) { return log_$(z) * log10_e_@.x; }
//= log1p_$ c64 c128
precise T log1p_$(T z) {
    if (is_negligible_@(z.x) && are_tiny_@(z.y, z.y)) return z;
    precise const R x = R(1) + z.x, lost = z.x - (x - R(1));
    const T result = log_$(T(x, z.y));
    if (lost == R(0) || !(abs(x) < TWO_TO_@(20) && abs(z.y) < TWO_TO_@(20))) return result;
    precise const R real = result.x + quotient_@(lost * x, MAD(x, x, z.y * z.y));
    return T(real, result.y);
}

//= pow_$ c64 c128
// As NumPy does, this multiplies out a power that is a small integer.
precise T pow_$(T base, T exponent) {
    if (!to_bool_$(exponent)) return T(1, 0);
    if (!to_bool_$(base)) return less_@(R(0), exponent.x) ? T(0) : T(NAN_@);
    const R count = abs(exponent.x);
    if (!is_zero_@(exponent.y) || !(count < R(100)) || floor(count) != count)
        return exp_$(multiply_$(exponent, log_$(base)));
    T power = count == R(0) ? T(1, 0) : base;
    for (int bit = findMSB(int(count)) - 1; bit >= 0; --bit) {
        power = multiply_$(power, power);
        if ((int(count) >> bit & 1) != 0) power = multiply_$(power, base);
    }
    return exponent.x < R(0) ? reciprocal_$(power) : power;
}

//= hyperbolic_$ c64 c128
// Returns sinh(z) if `odd` is set, and otherwise cosh(z).
T hyperbolic_$(T z, bool odd) {
    if (isinf_@(z.x) && !isfinite_@(z.y)) return T(odd ? z.x : INF_@, NAN_@);
    int n = 1;
    T sizes = T(cosh_@(z.x), sinh_@(z.x));
    if (abs(z.x) > R(40)) {
        const R factor = exp_parts_@(abs(z.x), n);
        sizes = T(factor, copysign_@(factor, z.x));
    }
    if (odd) sizes = sizes.yx;
    const T turn = cis_$(z.y);
    return T(scaled_product_@(sizes.x, turn.x, n - 1), scaled_product_@(sizes.y, turn.y, n - 1));
}
//= sinh_$ c64 c128
T sinh_$(T z) { return hyperbolic_$(z, true); }
//= cosh_$ c64 c128
T cosh_$(T z) { return hyperbolic_$(z, false); }
//= sin_$ c64 c128
T sin_$(T z) { return over_i_$(sinh_$(times_i_$(z))); }
//= cos_$ c64 c128
T cos_$(T z) { return cosh_$(times_i_$(z)); }

//= tanh_$ c64 c128
// Kahan's formula, which does not cancel near the poles.
precise T tanh_$(T z) {
    if (isinf_@(z.x)) return T(copysign_@(R(1), z.x), copysign_@(R(0), z.y));
    if (!isfinite_@(z.y)) return T(is_zero_@(z.x) ? z.x : NAN_@, NAN_@);
    const R tangent = tan_@(z.y), secant2 = MAD(tangent, tangent, R(1));
    R x = copysign_@(R(1), z.x), bottom = secant2, top = R(1);
    int n = 0;
    if (abs(z.x) > R(0.4 * DIGITS_@)) {
        top = R(4) * exp_parts_@(R(-2) * abs(z.x), n);
    } else {
        const R sine = sinh_@(z.x);
        bottom = MAD(secant2 * sine, sine, R(1));
        x = scaled_product_@(quotient_@(secant2 * root_@(MAD(sine, sine, R(1))), bottom), sine, 0);
    }
    return T(x, scaled_product_@(abs(quotient_@(top, bottom)), tangent, n));
}
//= tan_$ c64 c128
T tan_$(T z) { return over_i_$(tanh_$(times_i_$(z))); }

//= arcsine_parts_$ c64 c128
// Returns a number `side` such that the real part of asin(z) is atan2(z.x, side), and the magnitude
// of the imaginary part. These are Kahan's formulas, from the roots of 1 - z and 1 + z.
precise T arcsine_parts_$(T z) {
    z = T(abs_@(z.x), abs_@(z.y));
    if (max(MAGNITUDE_@(z.x), MAGNITUDE_@(z.y)) > WORD_@(28))
        return T(is_zero_@(z.x) ? R(1) : z.y, log_abs_$(z) + R(LN2));
    const T a = sqrt_$(T(R(1) - z.x, z.y)), b = sqrt_$(T(R(1) + z.x, z.y));
    return T(MAD(a.x, b.x, a.y * b.y), asinh_@(MAD(a.x, b.y, a.y * b.x)));
}
//= asin_$ c64 c128
T asin_$(T z) {
    if (is_negligible_$(z)) return z;
    const T parts = arcsine_parts_$(z);
    return T(atan2_@(z.x, parts.x), copysign_@(parts.y, z.y));
}
//= acos_$ c64 c128
T acos_$(T z) {
    const T parts = arcsine_parts_$(z);
    return T(atan2_@(parts.x, z.x), copysign_@(parts.y, negative_@(z.y)));
}
//= asinh_$ c64 c128
T asinh_$(T z) { return asin_$(z.yx).yx; }
//= acosh_$ c64 c128
T acosh_$(T z) {
    const T angle = acos_$(z);
    return T(abs_@(angle.y), copysign_@(angle.x, z.y));
}

//= atanh_$ c64 c128
precise T atanh_$(T z) {
    if (is_negligible_$(z)) return z;
    const R x = abs_@(z.x), y = abs_@(z.y), gap = R(1) - x;
    R real, imaginary = isnan_@(y) || isnan_@(x) && !isinf_@(y) ? NAN_@ : half_pi_@.x;
    if (isinf_$(z) || is_zero_@(x) && isnan_@(y)) {
        real = R(0);
    } else if (max(MAGNITUDE_@(x), MAGNITUDE_@(y)) > WORD_@(DIGITS_@ + 4)) {
        // The real part is that of 1 / z.
        int n;
        R small_y = y;
        const R small_x = shrink_together_@(x, small_y, n);
        const R inverse = quotient_@(R(1), MAD(small_x, small_x, small_y * small_y));
        real = isnan_$(z) ? NAN_@ : scaled_product_@(x, inverse, -2 * n);
    } else {
        real = gap == R(0) && is_negligible_@(y)
                   ? R(0.5) * (R(LN2) - log_@(y))
                   : R(0.25) * log1p_@(quotient_@(R(4) * x, MAD(gap, gap, y * y)));
        imaginary = R(0.5) * atan2_@(y, R(0.5) * MAD(gap, R(1) + x, -y * y));
    }
    return T(copysign_@(real, z.x), copysign_@(imaginary, z.y));
}
//= atan_$ c64 c128
T atan_$(T z) { return atanh_$(z.yx).yx; }
