// What the loops and reductions of generated kernels need. library.hpp explains the format.
// codegen.cpp defines THREADS, and SHUFFLE_WIDTH, which is 0 if subgroups are not used.

//= divide_index
// Divides a number below 2^31 by a length, with the multiplier of `reciprocal_of`.
uint divide_index(uint index, uint divisor, uint multiplier) {
    uint high, low;
    umulExtended(index, multiplier, high, low);
    return (high + index) >> (findMSB(divisor - 1u) + 1);
}

//= divide_wide_index
// Does the same for a number below 2^63, in a fraction of the time of a 64-bit division.
uint64_t divide_wide_index(uint64_t index, uint64_t divisor, uint64_t multiplier) {
    const uvec2 a = unpackUint2x32(index), b = unpackUint2x32(multiplier);
    const uint64_t low = (uint64_t(a.x) * b.x >> 32) + uint64_t(a.y) * b.x;
    const uint64_t middle = uint64_t(a.x) * b.y + uint(low);
    const uint64_t high = uint64_t(a.y) * b.y + (low >> 32) + (middle >> 32);
    const uvec2 below = unpackUint2x32(divisor - 1u);
    return (high + index) >> (below.y != 0u ? findMSB(below.y) + 33 : findMSB(below.x) + 1);
}

//= thread_index
uint thread_index() {
#if SHUFFLE_WIDTH != 0
    return gl_SubgroupID * SHUFFLE_WIDTH + gl_SubgroupInvocationID;
#else
    return gl_LocalInvocationIndex;
#endif
}

//= exchange
shared uvec4 exchanged_words[THREADS];

// Returns the words of the thread whose index differs in `bit`. All threads must call it together.
uvec4 exchange(uvec4 words, uint bit) {
#if SHUFFLE_WIDTH != 0
    if (bit < SHUFFLE_WIDTH) return subgroupShuffleXor(words, bit);
#endif
    exchanged_words[thread_index()] = words;
    barrier();
    words = exchanged_words[thread_index() ^ bit];
    barrier();
    return words;
}

//= to_words_$ bool i32 u32
uvec4 to_words_$(T x) { return uvec4(uint(x), 0, 0, 0); }
//= from_words_$ bool i32 u32
T from_words_$(uvec4 words) { return T(words.x); }
//= to_words_$ i64 u64
uvec4 to_words_$(T x) { return uvec4(unpackUint2x32(uint64_t(x)), 0, 0); }
//= from_words_$ i64 u64
T from_words_$(uvec4 words) { return T(packUint2x32(words.xy)); }
//= to_words_f32
uvec4 to_words_f32(float x) { return uvec4(floatBitsToUint(x), 0, 0, 0); }
//= from_words_f32
float from_words_f32(uvec4 words) { return uintBitsToFloat(words.x); }
//= to_words_f64
uvec4 to_words_f64(double x) { return uvec4(unpackDouble2x32(x), 0, 0); }
//= from_words_f64
double from_words_f64(uvec4 words) { return packDouble2x32(words.xy); }
//= to_words_c64
uvec4 to_words_c64(vec2 x) { return uvec4(floatBitsToUint(x), 0, 0); }
//= from_words_c64
vec2 from_words_c64(uvec4 words) { return uintBitsToFloat(words.xy); }
//= to_words_c128
uvec4 to_words_c128(dvec2 x) { return uvec4(unpackDouble2x32(x.x), unpackDouble2x32(x.y)); }
//= from_words_c128
dvec2 from_words_c128(uvec4 words) {
    return dvec2(packDouble2x32(words.xy), packDouble2x32(words.zw));
}

//= zero_$ bool i32 u32 i64 u64 f32 f64 c64 c128
T zero_$() { return T(0); }
//= one_$ bool i32 u32 i64 u64 f32 f64
T one_$() { return T(1); }
//= one_$ c64 c128
T one_$() { return T(1, 0); }

//= highest_$ bool u32 u64
T highest_$() { return T(-1); }
//= lowest_$ bool u32 u64
T lowest_$() { return T(0); }
//= highest_i32
int highest_i32() { return 0x7FFFFFFF; }
//= highest_i64
int64_t highest_i64() { return 0x7FFFFFFFFFFFFFFFl; }
//= lowest_$ i32 i64
T lowest_$() { return ~highest_$(); }
//= highest_$ f32 f64 c64 c128
T highest_$() { return T(uintBitsToFloat(0x7F800000u)); }
//= lowest_$ f32 f64 c64 c128
T lowest_$() { return T(uintBitsToFloat(0xFF800000u)); }

//= ranks_above_$ bool i32 u32 i64 u64
// Returns whether `a` beats `b` for argmax. `first` says whether it comes before `b`.
bool ranks_above_$(T a, T b, bool first) { return a == b ? first : greater_$(a, b); }
//= ranks_below_$ bool i32 u32 i64 u64
bool ranks_below_$(T a, T b, bool first) { return ranks_above_$(b, a, first); }
//= ranks_above_$ f32 f64 c64 c128
bool ranks_above_$(T a, T b, bool first) {
    if (isnan_$(b)) return first && isnan_$(a);
    return isnan_$(a) || (equal_$(a, b) ? first : greater_$(a, b));
}
//= ranks_below_$ f32 f64 c64 c128
bool ranks_below_$(T a, T b, bool first) { return ranks_above_$(negative_$(a), negative_$(b), first); }

//= summand_f16
// Returns the float16 in one half of a word, but may lose a NaN's sign.
float summand_f16(uint word, uint part) {
    return ON_NVIDIA ? unpackHalf2x16(word)[part] : from_bits_f16(word >> 16u * part);
}

//= accumulate_$ f32 f64
// Kahan's summation: `lost` carries the rounding error of one addition into the next.
void accumulate_$(inout T sum, inout T lost, T x) {
    precise T addend = x - lost;
    precise T total = sum + addend;
    precise T error = (total - sum) - addend;
    lost = isfinite_$(error) ? error : T(0);
    sum = total;
}
//= accumulate_$ c64 c128
void accumulate_$(inout T sum, inout T lost, T x) {
    accumulate_@(sum.x, lost.x, x.x);
    accumulate_@(sum.y, lost.y, x.y);
}

//= zero_pair
uvec2 zero_pair() { return uvec2(0); }
//= to_pair_i32
uvec2 to_pair_i32(int x) { return uvec2(x, x >> 31); }
//= to_pair_u32
uvec2 to_pair_u32(uint x) { return uvec2(x, 0); }
//= add_pair
// This avoids uaddCarry, on which lavapipe's compiler can crash with 512-bit vectors.
uvec2 add_pair(uvec2 a, uvec2 b) { return uvec2(a.x + b.x, a.y + b.y + uint(a.x + b.x < a.x)); }
//= to_words_pair
uvec4 to_words_pair(uvec2 x) { return uvec4(x, 0, 0); }
//= from_words_pair
uvec2 from_words_pair(uvec4 words) { return words.xy; }
