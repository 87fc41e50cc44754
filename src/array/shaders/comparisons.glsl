// Comparisons, and the routines that choose between values. library.hpp explains the format.

//= where_$ bool i32 u32 i64 u64 f32 f64 c64 c128
T where_$(bool condition, T a, T b) { return condition ? a : b; }

//= equal_$ bool i32 u32 i64 u64
bool equal_$(T a, T b) { return a == b; }
//= less_$ i32 u32 i64 u64
bool less_$(T a, T b) { return a < b; }
//= less_equal_$ i32 u32 i64 u64
bool less_equal_$(T a, T b) { return a <= b; }
//= less_bool
bool less_bool(bool a, bool b) { return !a && b; }
//= less_equal_bool
bool less_equal_bool(bool a, bool b) { return !a || b; }

//= compare_unsigned_i64
// Returns the sign of a - b, exactly.
int compare_unsigned_i64(int64_t a, uint64_t b) {
    return a < 0 ? -1 : int(uint64_t(a) > b) - int(uint64_t(a) < b);
}

//= rank_f32
// Returns a key that orders numbers which the device takes for equal because it flushes them.
int rank_f32(float x) {
    const int bits = floatBitsToInt(x);
    return bits < 0 ? int(SIGN) - bits : bits;
}
//= rank_f64
double rank_f64(double x) { return fraction_f64(x); }

//= equal_$ f32 f64
precise bool equal_$(T a, T b) {
    const bool ranked = !FLUSHES_$ || rank_$(a) == rank_$(b);
    return a == b && ranked;
}
//= less_$ f32 f64
precise bool less_$(T a, T b) {
    const bool ranked = FLUSHES_$ && rank_$(a) < rank_$(b), tied = a == b && ranked;
    return a < b || tied;
}
//= less_equal_$ f32 f64
precise bool less_equal_$(T a, T b) {
    const bool ranked = !FLUSHES_$ || rank_$(a) <= rank_$(b), tied = a == b && ranked;
    return a < b || tied;
}

//= equal_$ c64 c128
bool equal_$(T a, T b) { return equal_@(a.x, b.x) && equal_@(a.y, b.y); }
//= less_$ c64 c128
// Complex numbers are ordered by their real parts and then by their imaginary parts, as in NumPy.
bool less_$(T a, T b) {
    return equal_@(a.x, b.x) ? less_@(a.y, b.y) : less_@(a.x, b.x) && !isnan_$(T(a.y, b.y));
}
//= less_equal_$ c64 c128
bool less_equal_$(T a, T b) { return less_$(a, b) || equal_$(a, b); }

//= not_equal_$ bool i32 u32 i64 u64 f32 f64 c64 c128
bool not_equal_$(T a, T b) { return !equal_$(a, b); }
//= greater_$ bool i32 u32 i64 u64 f32 f64 c64 c128
bool greater_$(T a, T b) { return less_$(b, a); }
//= greater_equal_$ bool i32 u32 i64 u64 f32 f64 c64 c128
bool greater_equal_$(T a, T b) { return less_equal_$(b, a); }

//= maximum_bool
bool maximum_bool(bool a, bool b) { return a || b; }
//= minimum_bool
bool minimum_bool(bool a, bool b) { return a && b; }
//= maximum_$ i32 u32 i64 u64
T maximum_$(T a, T b) { return max(a, b); }
//= minimum_$ i32 u32 i64 u64
T minimum_$(T a, T b) { return min(a, b); }
//= maximum_f32
// Compares the bits as integers, which are in reverse order for two negative numbers.
float maximum_f32(float a, float b) {
    const int x = floatBitsToInt(a), y = floatBitsToInt(b), high = max(x, y);
    return any(isnan(vec2(a, b))) ? NAN_f32 : intBitsToFloat(high < 0 ? min(x, y) : high);
}
//= minimum_f32
float minimum_f32(float a, float b) {
    const uint x = floatBitsToUint(a), y = floatBitsToUint(b), high = max(x, y);
    return any(isnan(vec2(a, b))) ? NAN_f32 : uintBitsToFloat(high < SIGN ? min(x, y) : high);
}
//= maximum_$ f64 c64 c128
T maximum_$(T a, T b) {
    const bool wins = less_equal_$(b, a), is_nan = isnan_$(a);
    return wins || is_nan ? a : b;
}
//= minimum_$ f64 c64 c128
T minimum_$(T a, T b) {
    const bool wins = less_equal_$(a, b), is_nan = isnan_$(a);
    return wins || is_nan ? a : b;
}
//= fmax_$ bool i32 u32 i64 u64 f32 f64 c64 c128
T fmax_$(T a, T b) {
    const bool wins = less_equal_$(b, a), is_nan = isnan_$(b);
    return wins || is_nan ? a : b;
}
//= fmin_$ bool i32 u32 i64 u64 f32 f64 c64 c128
T fmin_$(T a, T b) {
    const bool wins = less_equal_$(a, b), is_nan = isnan_$(b);
    return wins || is_nan ? a : b;
}
//= clip_$ bool i32 u32 i64 u64 f32 f64 c64 c128
T clip_$(T x, T low, T high) { return minimum_$(maximum_$(x, low), high); }
