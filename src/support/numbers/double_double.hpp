#pragma once

// A number with more precision than a double, on every compiler. `long double` cannot serve, since
// it is the same as `double` under MSVC and on Apple's Arm processors.

#include <cmath>
#include <compare>
#include <concepts>
#include <cstdint>

namespace pumice {

/// A DoubleDouble is the unevaluated sum of two doubles. It holds any double and any 64-bit integer
/// exactly. Comparisons are exact, as are sums and differences of integers; other sums have about
/// 106 bits.
class DoubleDouble {
public:
    DoubleDouble() = default;
    // NOLINTBEGIN(google-explicit-constructor)
    DoubleDouble(double value) : high_(value) {}
    template <std::integral Integer>
    DoubleDouble(Integer value) {
        // A double holds each of these two parts exactly.
        const auto wide = value + std::int64_t{0};
        const auto last_bits = wide & 0xFFFF;
        *this = sum(static_cast<double>(wide - last_bits), static_cast<double>(last_bits));
    }
    // NOLINTEND(google-explicit-constructor)

    /// Returns the double that is nearest to the number.
    double rounded() const { return high_; }
    /// Returns the number minus `rounded()`.
    double remainder() const { return low_; }
    /// Returns the number as an integer. It must be one, and must fit the type.
    template <std::integral Integer>
    Integer to_integer() const {
        // `high_` may have been rounded up to 2^64, so it is converted in parts. Their sum
        // wraps around to the right value.
        const double quarter = std::trunc(high_ / 4);
        const auto bits = [](double part) {
            return static_cast<std::uint64_t>(static_cast<std::int64_t>(part));
        };
        return static_cast<Integer>((4 * bits(quarter)) + bits(high_ - (4 * quarter)) + bits(low_));
    }

    DoubleDouble operator-() const { return {-high_, -low_}; }
    friend DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
        const DoubleDouble highs = sum(a.high_, b.high_), lows = sum(a.low_, b.low_);
        const DoubleDouble most = sum(highs.high_, highs.low_ + lows.high_);
        return sum(most.high_, most.low_ + lows.low_);
    }
    friend DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }
    friend DoubleDouble abs(DoubleDouble a) { return a.high_ < 0 ? -a : a; }
    /// Rounds towards zero a number that came from one double or one integer.
    friend DoubleDouble trunc(DoubleDouble a) { return {std::trunc(a.high_), a.low_}; }
    friend std::partial_ordering operator<=>(DoubleDouble, DoubleDouble) = default;

private:
    DoubleDouble(double high, double low) : high_(high), low_(low) {}

    /// Adds two doubles without error, by Knuth's TwoSum.
    static DoubleDouble sum(double a, double b) {
        const double total = a + b;
        if (!std::isfinite(total)) return total;
        const double from_b = total - a;
        return {total, (a - (total - from_b)) + (b - from_b)};
    }

    double high_ = 0, low_ = 0;
};

}  // namespace pumice
