// Conversions: `to_f32_i64` converts an int64 to a float32. library.hpp explains the format.

//= to_bool_$ bool i32 u32 i64 u64
bool to_bool_$(T x) { return bool(x); }
//= to_bool_$ f32 f64
bool to_bool_$(T x) { return !is_zero_$(x); }
//= to_bool_$ c64 c128
bool to_bool_$(T x) { return !is_zero_@(x.x) || !is_zero_@(x.y); }

//= to_i32_$ bool i32 u32 i64 u64
int to_i32_$(T x) { return int(x); }
//= to_u32_$ bool i32 u32 i64 u64
uint to_u32_$(T x) { return uint(x); }
//= to_i64_$ bool i32 u32 i64 u64
int64_t to_i64_$(T x) { return int64_t(x); }
//= to_u64_$ bool i32 u32 i64 u64
uint64_t to_u64_$(T x) { return uint64_t(x); }
//= to_f32_$ bool i32 i64 u64 f32
float to_f32_$(T x) { return float(x); }
//= to_f32_u32
// SwiftShader rounds twice from 2^31 on, so a CPU converts the halves, which is exact, and adds
// them.
precise float to_f32_u32(uint x) {
    return ON_CPU == 1 ? float(int(x >> 16)) * 65536.0 + float(int(x & 0xFFFFu)) : float(x);
}
//= to_f64_$ bool i32 u32 i64 u64 f64
double to_f64_$(T x) { return double(x); }

//= to_i32_$ c64 c128
int to_i32_$(T x) { return to_i32_@(x.x); }
//= to_u32_$ c64 c128
uint to_u32_$(T x) { return to_u32_@(x.x); }
//= to_i64_$ c64 c128
int64_t to_i64_$(T x) { return to_i64_@(x.x); }
//= to_u64_$ c64 c128
uint64_t to_u64_$(T x) { return to_u64_@(x.x); }
//= to_f32_$ c64 c128
float to_f32_$(T x) { return to_f32_@(x.x); }
//= to_f64_$ c64 c128
double to_f64_$(T x) { return to_f64_@(x.x); }

//= to_c64_$ bool i32 u32 i64 u64 f32 f64
vec2 to_c64_$(T x) { return vec2(to_f32_$(x), 0); }
//= to_c128_$ bool i32 u32 i64 u64 f32 f64
dvec2 to_c128_$(T x) { return dvec2(to_f64_$(x), 0); }
//= to_c64_$ c64 c128
vec2 to_c64_$(T x) { return vec2(to_f32_@(x.x), to_f32_@(x.y)); }
//= to_c128_$ c64 c128
dvec2 to_c128_$(T x) { return dvec2(to_f64_@(x.x), to_f64_@(x.y)); }

//= to_i32_$ f32 f64
// NaN and numbers out of range give the lowest integer, as on x86. For an unsigned type they give
// the same bits, and a negative number within the signed range wraps.
int to_i32_$(T x) { return int(MAGNITUDE_$(x) < WORD_$(31) ? x : -TWO_TO_$(31)); }
//= to_i64_$ f32 f64
int64_t to_i64_$(T x) { return int64_t(MAGNITUDE_$(x) < WORD_$(63) ? x : -TWO_TO_$(63)); }
//= to_u32_$ f32 f64
precise uint to_u32_$(T x) {
    const bool upper = HIGH_$(x) >> SHIFT_$ == BIAS_$ + 31;
    return uint(to_i32_$(upper ? x - TWO_TO_$(31) : x)) | uint(upper) << 31;
}
//= to_u64_$ f32 f64
precise uint64_t to_u64_$(T x) {
    const bool upper = HIGH_$(x) >> SHIFT_$ == BIAS_$ + 63;
    return uint64_t(to_i64_$(upper ? x - TWO_TO_$(63) : x)) | uint64_t(upper) << 63;
}

//= to_f64_f32
precise double to_f64_f32(float x) {
    const bool subnormal = FLUSHES_f32 && (HIGH_f32(x) & INFINITE_f32) == 0u;
    const float lifted = copysign_f32(fraction_f32(x), x);
    return double(subnormal ? lifted : x) * TWO_TO_f64(subnormal ? -126 : 0);
}
//= to_f32_f64
precise float to_f32_f64(double x) {
    // The last place of this sum is worth the smallest subnormal float32.
    precise const double sum = abs(x) + TWO_TO_f64(-97);
    const uint subnormal = LOW_f64(sum) | HIGH_f64(x) & SIGN;
    const bool is_subnormal = FLUSHES_f32 && (HIGH_f64(x) & ~SIGN) < WORD_f64(-126);
    return uintBitsToFloat(is_subnormal ? subnormal : floatBitsToUint(float(x)));
}

//= to_$_f64 f16 bf16
// Rounds to 14 bits with the last one set if any are lost, so that the second rounding is right.
float to_$_f64(double x) {
    const uvec2 words = unpackDouble2x32(x);
    const uint sticky = (words.x | words.y & 0x7Fu) != 0u ? 0x80u : 0u;
    return narrow_$(to_f32_f64(packDouble2x32(uvec2(0u, words.y & ~0x7Fu | sticky))));
}

//= narrow_i8
int narrow_i8(int x) { return x << 24 >> 24; }
//= narrow_u8
uint narrow_u8(uint x) { return x & 0xFFu; }
//= narrow_i16
int narrow_i16(int x) { return x << 16 >> 16; }
//= narrow_u16
uint narrow_u16(uint x) { return x & 0xFFFFu; }
//= narrow_bf16
float narrow_bf16(float x) { return from_bits_bf16(to_bits_bf16(x)); }
//= narrow_f16
// Adding a number whose last place is that of the float16 rounds to nearest, with ties to even.
precise float narrow_f16(float x) {
    const uint exponent = clamp(HIGH_f32(x) & INFINITE_f32, WORD_f32(-14), WORD_f32(16));
    const float rounder = uintBitsToFloat(exponent + (13u << 23));
    const float rounded = abs(x) + rounder - rounder;
    return copysign_f32(rounded > 65504.0 ? INF_f32 : rounded, x);
}

//= to_bits_bf16
// Returns the bits of the nearest bfloat16, with ties to even.
uint to_bits_bf16(float x) {
    const uint bits = floatBitsToUint(x);
    return (isnan_f32(x) ? bits | 0x400000u : bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16;
}
//= from_bits_bf16
// Ignores the upper half of the word.
float from_bits_bf16(uint bits) { return uintBitsToFloat(bits << 16); }

//= to_bits_f16
// Returns the bits of the nearest float16, with ties to even. packHalf2x16 may truncate or flush.
precise uint to_bits_f16(float x) {
    const uint size = MAGNITUDE_f32(x);
    const uint normal = min((size - WORD_f32(-15) + 0xFFFu + (size >> 13 & 1u)) >> 13, 0x7C00u);
    const uint subnormal = floatBitsToUint(abs(x) + 0.5) - WORD_f32(-1);
    const uint number = size < WORD_f32(-14) ? subnormal : normal;
    return HIGH_f32(x) >> 16 & 0x8000u | (size > INFINITE_f32 ? 0x7E00u : number);
}
//= from_bits_f16
// Ignores the upper half of the word. unpackHalf2x16 may flush. NVIDIA's only loses a NaN's sign.
precise float from_bits_f16(uint bits) {
    if (ON_NVIDIA) return uintBitsToFloat(MAGNITUDE_f32(unpackHalf2x16(bits).x) | bits << 16 & SIGN);
    const uint size = bits & 0x7FFFu;
    const uint normal = (size << 13) + (size < 0x7C00u ? WORD_f32(-15) : WORD_f32(97));
    const uint subnormal = floatBitsToUint(uintBitsToFloat(WORD_f32(-1) | size) - 0.5);
    return uintBitsToFloat((size < 0x400u ? subnormal : normal) | bits << 16 & SIGN);
}
