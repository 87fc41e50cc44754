// Arithmetic on complex numbers. library.hpp explains the format.

//= complex_f32
vec2 complex_f32(float re, float im) { return vec2(re, im); }
//= complex_f64
dvec2 complex_f64(double re, double im) { return dvec2(re, im); }
//= real_$ c64 c128
R real_$(T z) { return z.x; }
//= imag_$ c64 c128
R imag_$(T z) { return z.y; }
//= conj_$ c64 c128
T conj_$(T z) { return T(z.x, negative_@(z.y)); }
//= real_$ bool i32 u32 i64 u64 f32 f64
T real_$(T x) { return x; }
//= imag_$ bool i32 u32 i64 u64 f32 f64
T imag_$(T x) { return T(0); }
//= conj_$ bool i32 u32 i64 u64 f32 f64
T conj_$(T x) { return x; }

//= isnan_$ c64 c128
bool isnan_$(T z) { return max(MAGNITUDE_@(z.x), MAGNITUDE_@(z.y)) > INFINITE_@; }
//= isinf_$ c64 c128
bool isinf_$(T z) { return isinf_@(z.x) || isinf_@(z.y); }
//= isfinite_$ c64 c128
bool isfinite_$(T z) { return max(MAGNITUDE_@(z.x), MAGNITUDE_@(z.y)) < INFINITE_@; }

//= negative_$ c64 c128
T negative_$(T z) { return T(negative_@(z.x), negative_@(z.y)); }
//= round_$ c64 c128
T round_$(T z) { return T(round_@(z.x), round_@(z.y)); }
//= abs_$ c64 c128
R abs_$(T z) { return hypot_@(z.x, z.y); }

//= sign_$ c64 c128
precise T sign_$(T z) {
    if (isnan_$(z) || isinf_@(z.x) && isinf_@(z.y)) return T(NAN_@);
    if (isinf_@(z.x)) return T(copysign_@(R(1), z.x), 0);
    if (isinf_@(z.y)) return T(0, copysign_@(R(1), z.y));
    if (!to_bool_$(z)) return T(0);
    int exponent;
    R y = z.y;
    const R x = shrink_together_@(z.x, y, exponent), size = root_@(MAD(x, x, y * y));
    return T(quotient_@(x, size), quotient_@(y, size));
}

//= multiply_$ c64 c128
precise T multiply_$(T a, T b) { return T(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

//= divide_$ c64 c128
// Smith's method, as NumPy has it, which does not square the divisor.
precise T divide_$(T a, T b) {
    if (MAGNITUDE_@(b.x) < MAGNITUDE_@(b.y)) {
        a = T(a.y, negative_@(a.x));
        b = T(b.y, negative_@(b.x));
    }
    const bool by_zero = is_zero_@(b.x);
    const R ratio = by_zero ? R(0) : divide_@(b.y, b.x);
    const R size = by_zero ? R(0) : is_zero_@(b.y) ? b.x : unflushed_@(b.x) + b.y * ratio;
    const T top = by_zero ? a : T(a.x + a.y * ratio, a.y - a.x * ratio);
    return T(divide_@(top.x, size), divide_@(top.y, size));
}
//= reciprocal_$ c64 c128
T reciprocal_$(T z) { return divide_$(T(1, 0), z); }
