#pragma once

// The vector instructions and compiler hints that packing uses, which standard C++ lacks. They are
// SSSE3 and F16C on x86-64, and NEON on 64-bit Arm. Any other processor or compiler gets plain
// loops that give the same results.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "layout/packing/small_floats.hpp"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#ifdef __GNUC__
#define PUMICE_PRAGMA(text) _Pragma(#text)
/// Unrolls the next loop this many times.
#define PUMICE_UNROLL(times) PUMICE_PRAGMA(GCC unroll times)
#else
#define PUMICE_UNROLL(times)
#endif

/// Promises that no iteration of the next loop reads what another writes. Only GCC needs that to
/// vectorize it; other compilers test for overlap at run time.
#if defined(__GNUC__) && !defined(__clang__)
#define PUMICE_INDEPENDENT_ITERATIONS PUMICE_PRAGMA(GCC ivdep)
#else
#define PUMICE_INDEPENDENT_ITERATIONS
#endif

/// Marks a function that calls `shuffle`, so that the instruction can be inlined into it.
#ifdef __x86_64__
#define PUMICE_SHUFFLES [[gnu::target("ssse3")]]
#else
#define PUMICE_SHUFFLES
#endif

namespace pumice::layout::simd {

enum class Prefetch : std::uint8_t { for_reading, for_writing, for_writing_later };

/// Starts to bring a cache line closer to the processor. The address need not be valid.
template <Prefetch Purpose>
void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
    __builtin_prefetch(address, Purpose == Prefetch::for_reading ? 0 : 1,
                       Purpose == Prefetch::for_writing_later ? 2 : 3);
#endif
}

// Each branch below defines the same names:
//
//   Bytes, Floats          Vectors of 16 bytes and of 4 floats.
//   shuffle(bytes, picks)  Byte i of the result is bytes[picks[i]], or 0 if picks[i] is 255.
//   bit_or, minimum        These work byte by byte.
//   four_halves(floats)    Rounds to float16, with the first result in the lowest 16 bits.
//   four_floats(halves)    The opposite conversion.
//   has_shuffle(), has_halves()  Whether the processor has those instructions. On x86-64, the
//                                functions must not be called otherwise.

#if defined(__x86_64__)

// These do not use <immintrin.h>, because GCC and clang-tidy can each read only their own. The two
// share no builtin for F16C's instructions, so those are inline assembly.
using Bytes = std::uint8_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));
using Words = std::uint64_t __attribute__((vector_size(16)));

inline bool has_shuffle() { return __builtin_cpu_supports("ssse3"); }
inline bool has_halves() { return __builtin_cpu_supports("f16c"); }

PUMICE_SHUFFLES inline Bytes shuffle(Bytes bytes, Bytes picks) {
    using Chars = char __attribute__((vector_size(16)));
    return reinterpret_cast<Bytes>(
        __builtin_ia32_pshufb128(reinterpret_cast<Chars>(bytes), reinterpret_cast<Chars>(picks)));
}
inline Bytes bit_or(Bytes a, Bytes b) { return a | b; }
inline Bytes minimum(Bytes a, Bytes b) { return a < b ? a : b; }

inline std::uint64_t four_halves(Floats floats) {
    Words halves;
    asm("vcvtps2ph $0, %1, %0" : "=x"(halves) : "x"(floats));
    return halves[0];
}

inline Floats four_floats(std::uint64_t halves) {
    Floats floats;
    asm("vcvtph2ps %1, %0" : "=x"(floats) : "x"(Words{halves, 0}));
    return floats;
}

#elif defined(__aarch64__)

using Bytes = uint8x16_t;
using Floats = float32x4_t;

inline bool has_shuffle() { return true; }
inline bool has_halves() { return true; }

inline Bytes shuffle(Bytes bytes, Bytes picks) { return vqtbl1q_u8(bytes, picks); }
inline Bytes bit_or(Bytes a, Bytes b) { return vorrq_u8(a, b); }
inline Bytes minimum(Bytes a, Bytes b) { return vminq_u8(a, b); }

inline std::uint64_t four_halves(Floats floats) {
    return vget_lane_u64(vreinterpret_u64_f16(vcvt_f16_f32(floats)), 0);
}

inline Floats four_floats(std::uint64_t halves) { return vcvt_f32_f16(vcreate_f16(halves)); }

#else

using Bytes = std::array<std::uint8_t, 16>;
using Floats = std::array<float, 4>;

inline bool has_shuffle() { return false; }
inline bool has_halves() { return false; }

inline Bytes shuffle(Bytes bytes, Bytes picks) {
    for (std::uint8_t& pick : picks) pick = pick < bytes.size() ? bytes[pick] : 0;
    return picks;
}

inline Bytes bit_or(Bytes a, Bytes b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] |= b[i];
    return a;
}

inline Bytes minimum(Bytes a, Bytes b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = std::min(a[i], b[i]);
    return a;
}

inline std::uint64_t four_halves(Floats floats) {
    std::uint64_t halves = 0;
    for (std::size_t i = 0; i < 4; ++i)
        halves |= std::uint64_t{Half::encode(floats[i])} << (16 * i);
    return halves;
}

inline Floats four_floats(std::uint64_t halves) {
    Floats floats{};
    for (std::size_t i = 0; i < 4; ++i)
        floats[i] = Half::decode(static_cast<std::uint16_t>(halves >> (16 * i)));
    return floats;
}

#endif

}  // namespace pumice::layout::simd
