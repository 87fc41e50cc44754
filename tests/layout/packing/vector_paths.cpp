// Each processor's vector instructions, against code that takes one value at a time.

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "layout/helpers.hpp"
#include "layout/packing/simd.hpp"

namespace pumice::test {
namespace {

namespace simd = layout::simd;
using layout::Half;

TEST(Simd, ShufflesBytes) {
    if (!simd::has_shuffle()) GTEST_SKIP() << "This processor has no shuffle that pumice uses.";
    using Plain = std::array<std::uint8_t, 16>;
    std::mt19937 random(1);
    for (int round = 0; round < 1000; ++round) {
        Plain bytes{}, picks{}, others{}, ceiling{}, expected{};
        for (std::size_t i = 0; i < 16; ++i) {
            bytes[i] = random();
            picks[i] = random() % 4 == 0 ? 255 : random() % 16;
            others[i] = random();
            ceiling[i] = random();
        }
        for (std::size_t i = 0; i < 16; ++i)
            expected[i] =
                std::min<int>((picks[i] < 16 ? bytes[picks[i]] : 0) | others[i], ceiling[i]);
        const auto vector = [](const Plain& plain) { return std::bit_cast<simd::Bytes>(plain); };
        const simd::Bytes merged =
            simd::bit_or(simd::shuffle(vector(bytes), vector(picks)), vector(others));
        ASSERT_EQ(std::bit_cast<Plain>(simd::minimum(merged, vector(ceiling))), expected);
    }
}

/// Converts the bits of some floats, by the fastest means that the processor has.
template <class To, class From>
std::vector<To> convert(const std::vector<From>& bits, Scalar from, Scalar to) {
    return packed<To>(array_type(scalar_type(to), {}, sizeof(To)),
                      Array::view(bits.data(), scalar_type(from), {bits.size()}));
}

TEST(Simd, WidensEveryHalfAsSoftwareDoes) {
    // The last three do not fill a vector.
    std::vector<std::uint16_t> halves(65536 + 3);
    std::iota(halves.begin(), halves.end(), std::uint16_t{12345});
    const auto floats = convert<std::uint32_t>(halves, Scalar::f16, Scalar::f32);
    for (std::size_t i = 0; i < halves.size(); ++i)
        ASSERT_EQ(floats[i], std::bit_cast<std::uint32_t>(Half::decode(halves[i]))) << halves[i];
}

#ifdef __x86_64__
TEST(Simd, SmallHalvesSurviveAProcessorThatFlushesSubnormals) {
    std::vector<float> decoded(2048);
    const unsigned before = _mm_getcsr();
    _mm_setcsr(before | _MM_DENORMALS_ZERO_ON | _MM_FLUSH_ZERO_ON);
    for (std::size_t code = 0; code < decoded.size(); ++code)
        decoded[code] = Half::decode(static_cast<std::uint16_t>(code));
    _mm_setcsr(before);
    for (std::size_t code = 0; code < decoded.size(); ++code)
        ASSERT_EQ(decoded[code], std::ldexp(static_cast<float>(code), -24));
}
#endif

TEST(Simd, RoundsToHalvesAsSoftwareDoes) {
    std::mt19937 random(2);
    std::vector<std::uint32_t> floats{0x7F800000, 0xFFC00000, 0x7F800001};
    // This gives every exponent, with ties and their neighbours, and NaNs with all kinds of
    // payload.
    for (std::uint32_t top = 0; top < 65536; ++top) {
        const auto tie = static_cast<std::uint32_t>((top << 16U) | (random() & 0xE000U) | 0x1000U);
        floats.insert(floats.end(), {tie - 1, tie, tie + 1, static_cast<std::uint32_t>(random())});
    }
    const auto halves = convert<std::uint16_t>(floats, Scalar::f32, Scalar::f16);
    for (std::size_t i = 0; i < floats.size(); ++i)
        ASSERT_EQ(halves[i], Half::encode(std::bit_cast<float>(floats[i]))) << floats[i];
}

}  // namespace
}  // namespace pumice::test
