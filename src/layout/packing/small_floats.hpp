#pragma once

// Software conversions for floats of 16 and 8 bits, for which C++20 has no types.

#include <algorithm>
#include <bit>
#include <cstdint>

namespace pumice::layout {

/// A SmallFloat encodes and decodes one floating-point format. A format with no infinity uses its
/// top exponent for numbers too, and its only NaN has every exponent and mantissa bit set.
template <class BitsType, unsigned MantissaBits, bool HasInfinity = true>
struct SmallFloat {
    using Bits = BitsType;
    static constexpr unsigned sign_shift = (8 * sizeof(Bits)) - 1;
    static constexpr std::uint32_t nan = (1U << sign_shift) - 1;
    static constexpr std::uint32_t overflow =
        HasInfinity ? nan >> MantissaBits << MantissaBits : nan;
    static constexpr std::uint32_t quiet = 1U << (MantissaBits - 1);
    static constexpr int min_exponent = 2 - (1 << (sign_shift - MantissaBits - 1));

    /// Returns the bits of the nearest value in this format, rounding ties to even. A NaN becomes
    /// quiet and keeps the start of its payload, as it does in a processor's own conversions.
    static Bits encode(double value) {
        const auto bits = std::bit_cast<std::uint64_t>(value);
        const auto sign = static_cast<std::uint32_t>(bits >> 63U) << sign_shift;
        if (value != value)
            return static_cast<Bits>(sign | overflow | quiet |
                                     (bits << 12U >> (64 - MantissaBits)));
        const int exponent = static_cast<int>((bits >> 52U) & 0x7FFU) - 1023;
        const int kept_exponent = std::max(exponent, min_exponent);
        const unsigned shift = std::min(52 - MantissaBits + (kept_exponent - exponent), 63U);
        const std::uint64_t mantissa = (bits << 12U >> 12U) | (std::uint64_t{1} << 52U);
        const std::uint64_t half = std::uint64_t{1} << (shift - 1);
        const std::uint64_t rounded = (mantissa + half - 1 + ((mantissa >> shift) & 1U)) >> shift;
        // The mantissa's leading one, and any carry, add to the exponent.
        const std::uint64_t code =
            (static_cast<std::uint64_t>(kept_exponent - min_exponent) << MantissaBits) + rounded;
        return static_cast<Bits>(sign | std::min<std::uint64_t>(code, overflow));
    }

    static float decode(Bits bits) {
        const std::uint32_t code = bits & nan;
        // Shifted into a float32, the bits have the right mantissa and an exponent that is off by a
        // constant, which `scale` corrects. Infinity and NaN get float32's top exponent instead.
        constexpr auto scale = std::bit_cast<float>(std::uint32_t{127 + 126 + min_exponent} << 23U);
        const std::uint32_t top = code < overflow ? 0 : 0x7F800000U;
        // A subnormal gets a leading one, which is then subtracted. As a subnormal float32 it would
        // count as zero in a program that has set the processor to flush those.
        const bool is_subnormal = code >> MantissaBits == 0;
        const std::uint32_t one = is_subnormal ? 1U << 23U : 0;
        const std::uint32_t excess = is_subnormal ? std::uint32_t{127 + min_exponent} << 23U : 0;
        const float magnitude =
            (std::bit_cast<float>((code << (23 - MantissaBits)) | top | one) * scale) -
            std::bit_cast<float>(excess);
        return code == bits ? magnitude : -magnitude;
    }
};

using Half = SmallFloat<std::uint16_t, 10>;
using BFloat16 = SmallFloat<std::uint16_t, 7>;
using Float8E4M3 = SmallFloat<std::uint8_t, 3, false>;
using Float8E5M2 = SmallFloat<std::uint8_t, 2>;

}  // namespace pumice::layout
