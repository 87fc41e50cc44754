// What Python cannot reach: the C++ overloads, bfloat16 without ml_dtypes, and a device's lifetime.

#include "pumice/ops.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

#include "pumice/filters.hpp"

namespace pumice {
namespace {

float widened(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

TEST(Ops, ArraysGiveArraysAndBuffersGiveBuffers) {
    std::vector<std::int32_t> keys(5003);
    std::mt19937 random(1);
    std::ranges::generate(keys, [&] { return static_cast<std::int32_t>(random()); });

    const Array total = ops::reduce(Array::of(keys));
    EXPECT_EQ(total.to<std::int64_t>(), std::accumulate(keys.begin(), keys.end(), std::int64_t{0}));
    const Buffer least = ops::reduce(Buffer(keys), {.op = ops::Reduction::min});
    EXPECT_EQ(least.read().to<std::int32_t>(), std::ranges::min(keys));

    const auto [sorted, values] = ops::sort(Array::of(keys), Array::of(keys));
    std::ranges::sort(keys);
    EXPECT_EQ(sorted.to_vector<std::int32_t>(), keys);
    EXPECT_EQ(values.to_vector<std::int32_t>(), keys);
}

TEST(Ops, FiltersTakeOneValueOrOneForEachAxis) {
    const std::vector<float> values{1, 9, 2, 8, 3, 7};
    const Array x = Array::of(values, {2, 3});
    const Array medians = ops::median_filter(x, {.size = {{1, 3}}}, {.mode = ops::Mode::wrap});
    EXPECT_EQ(medians.to_vector<float>(), (std::vector<float>{2, 2, 2, 7, 7, 7}));

    const std::vector<int> weights{1, 10};
    const Buffer sums = ops::convolve(Buffer(x), {Array::of(weights)},
                                      {.mode = ops::Mode::constant, .cval = 5, .axes = {{0}}});
    EXPECT_EQ(sums.read().to_vector<float>(), (std::vector<float>{18, 93, 27, 85, 35, 75}));

    // So wide a Gaussian gives its three taps the same weight.
    const Texture means = ops::gaussian_filter(Texture(x), {.sigma = {0, 1e6}, .radius = 1});
    EXPECT_NEAR(means.read().to_vector<float>()[4], 6, 1e-5);
}

TEST(Ops, MultipliesBfloat16AndRoundsTheResult) {
    constexpr std::uint64_t side = 37;
    std::vector<std::uint16_t> bits(side * side);
    std::mt19937 random(2);
    std::normal_distribution<float> normal;
    std::ranges::generate(bits,
                          [&] { return std::bit_cast<std::uint32_t>(normal(random)) >> 16U; });
    const Array a = Array::view(bits.data(), scalar_type(Scalar::bf16), {side, side});

    const auto sums = ops::matmul(a, a, {.transpose_b = true}).to_vector<float>();
    const Array rounded = ops::matmul(a, a, {.transpose_b = true, .dtype = Scalar::bf16});
    for (std::uint64_t i = 0; i < side * side; ++i) {
        double exact = 0;
        for (std::uint64_t k = 0; k < side; ++k) {
            exact += widened(bits[(i / side * side) + k]) * widened(bits[(i % side * side) + k]);
        }
        ASSERT_NEAR(sums[i], exact, 1e-4);
        ASSERT_NEAR(widened(reinterpret_cast<const std::uint16_t*>(rounded.data)[i]), sums[i],
                    std::abs(sums[i]) / 256);
    }
}

TEST(Ops, KeptKernelsDoNotKeepADeviceOpen) {
    std::weak_ptr<vulkan::Context> context;
    {
        const Device device("");
        context = device.context();
        const Buffer sums = ops::scan(Buffer(std::vector{1, 2, 3}, device));
        EXPECT_EQ(sums.read().to_vector<std::int32_t>(), (std::vector{1, 3, 6}));
    }
    EXPECT_TRUE(context.expired());
}

}  // namespace
}  // namespace pumice
