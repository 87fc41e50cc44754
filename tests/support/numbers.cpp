// Arithmetic that must be exact on every compiler.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <random>

#include "support/checked.hpp"
#include "support/numbers/byte_order.hpp"
#include "support/numbers/double_double.hpp"

namespace pumice {
namespace {

constexpr std::uint64_t greatest = std::numeric_limits<std::uint64_t>::max();
constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();

TEST(DoubleDouble, HoldsAndSubtractsIntegersExactly) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 20'000; ++round) {
        const std::uint64_t a = round < 3000 ? greatest - round : random() >> (random() % 16);
        const std::uint64_t b = a - std::min(a, random() >> (random() % 64));
        const auto negative = static_cast<std::int64_t>(a | (std::uint64_t{1} << 63U));
        ASSERT_EQ(DoubleDouble(a).to_integer<std::uint64_t>(), a);
        ASSERT_EQ(DoubleDouble(negative).to_integer<std::int64_t>(), negative);
        ASSERT_EQ((DoubleDouble(a) - b).to_integer<std::uint64_t>(), a - b);
        ASSERT_EQ(abs(DoubleDouble(b) - a).to_integer<std::uint64_t>(), a - b);
        ASSERT_EQ(DoubleDouble(b) < a, b < a);
        ASSERT_EQ(DoubleDouble(a).rounded(), static_cast<double>(a));
    }
}

TEST(DoubleDouble, ComparesIntegersWithDoubles) {
    EXPECT_TRUE(DoubleDouble(greatest) < 0x1p64);
    EXPECT_TRUE(DoubleDouble(greatest) + 1 == 0x1p64);
    EXPECT_TRUE(DoubleDouble(least) == -0x1p63);
    EXPECT_TRUE(DoubleDouble(least) - 1 < least);
    EXPECT_TRUE(trunc(DoubleDouble(-2.5)) == -2);
    EXPECT_TRUE(trunc(DoubleDouble(greatest)) == greatest);
}

TEST(DoubleDouble, FollowsDoublesPastTheFiniteNumbers) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    EXPECT_TRUE(DoubleDouble(1e308) + 1e308 == infinity);
    EXPECT_TRUE(DoubleDouble(greatest) - infinity == -infinity);
    EXPECT_EQ((DoubleDouble(infinity) - infinity) <=> 0, std::partial_ordering::unordered);
}

TEST(Checked, RefusesTheFirstSizeThatOverflows) {
    EXPECT_EQ(checked_add(greatest - 5, 5), greatest);
    EXPECT_THROW(checked_add(greatest - 5, 6), LimitError);
    EXPECT_EQ(checked_multiply(0, greatest), 0U);
    std::mt19937_64 random(2);
    for (int round = 0; round < 200; ++round) {
        const std::uint64_t factor = 2 + (random() >> (1 + (round % 63)));
        EXPECT_EQ(checked_multiply(factor, greatest / factor), greatest - (greatest % factor));
        EXPECT_THROW(checked_multiply(factor, (greatest / factor) + 1), LimitError);
    }
}

template <class T>
void check_byteswap(std::uint64_t bits) {
    auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(static_cast<T>(bits));
    std::ranges::reverse(bytes);
    EXPECT_EQ(byteswap(static_cast<T>(bits)), std::bit_cast<T>(bytes));
}

TEST(Byteswap, ReversesIntegersOfEverySize) {
    std::mt19937_64 random(3);
    for (int round = 0; round < 100; ++round) {
        check_byteswap<std::uint8_t>(random());
        check_byteswap<std::uint16_t>(random());
        check_byteswap<std::uint32_t>(random());
        check_byteswap<std::uint64_t>(random());
    }
}

}  // namespace
}  // namespace pumice
