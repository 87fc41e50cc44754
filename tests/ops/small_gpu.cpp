// The tuned kernels as they are compiled for a slow GPU with Vulkan's minimum limits.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "ops/matmul/tuning.hpp"
#include "pumice/ops.hpp"

namespace pumice::ops {
namespace {

/// Opens a device that claims to be such a GPU. A kernel beyond its limits is then a LimitError.
Device small_gpu(const DeviceOptions& options = {}) {
    Device device("", options);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the device has its own copy.
    auto& info = const_cast<DeviceInfo&>(device.info());
    info.kind = DeviceKind::integrated;
    info.limits.max_workgroup_threads = info.limits.max_workgroup_size[0] = 128;
    info.limits.max_shared_memory = 16 << 10;
    return device;
}

TEST(SmallGpu, ReducesScansAndSorts) {
    for (const Device& device :
         {small_gpu(), small_gpu({.disable = {"VK_SUBGROUP_FEATURE_BALLOT_BIT"}})}) {
        // The first takes one dispatch to scan, and is merged; the second takes a radix sort.
        for (const std::size_t count : {7001U, 40'009U}) {
            std::vector<std::uint32_t> numbers(count), sums(count);
            std::mt19937 random(4);
            std::ranges::generate(numbers, [&] { return static_cast<std::uint32_t>(random()); });
            std::inclusive_scan(numbers.begin(), numbers.end(), sums.begin());
            std::vector<std::uint32_t> sorted = numbers;
            std::ranges::sort(sorted);

            const Buffer x(numbers, device);
            EXPECT_EQ(reduce(x, {.op = Reduction::max}).read().to<std::uint32_t>(), sorted.back());
            EXPECT_EQ(scan(x).read().to_vector<std::uint32_t>(), sums);
            EXPECT_EQ(sort(x).read().to_vector<std::uint32_t>(), sorted);
        }
    }
}

TEST(SmallGpu, SortsWithKeysAndCountersInTheSameSharedMemory) {
    const Device device = small_gpu();
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the device has its own copy.
    auto& info = const_cast<DeviceInfo&>(device.info());
    // A discrete GPU's tiling has 16 subgroups, whose counters leave no room for keys.
    info.kind = DeviceKind::discrete;
    info.limits.max_shared_memory = 20 << 10;
    std::vector<std::uint32_t> keys(140'009), indices(keys.size());
    std::mt19937 random(5);
    std::ranges::generate(keys, [&] { return static_cast<std::uint32_t>(random()) & 0xC1C1'C1C1; });
    std::iota(indices.begin(), indices.end(), 0);

    const Buffer order = sort(Buffer(keys, device), Buffer(indices, device)).values;
    std::ranges::stable_sort(indices, {}, [&](std::uint32_t i) { return keys[i]; });
    EXPECT_EQ(order.read().to_vector<std::uint32_t>(), indices);
}

TEST(SmallGpu, IsNotTunedAtFullSize) {
    if (Device().info().kind != DeviceKind::cpu) GTEST_SKIP() << "a real GPU may be fast enough";
    const Device device = small_gpu();
    constexpr std::uint64_t side = 2048;
    const auto matrix = [&] { return Buffer::zeros({side, side}, type_of<float>(), device); };
    const Product product{matrix(), matrix(), matrix(), false, false, side, side, side, {}, {}};
    const Buffer last = product.c.at(side - 1).at(side - 1);
    last.write(7);
    std::vector<Method> methods = methods_for(Scalar::f32, device.info());
    methods.push_back({Method::Family::tiled, {32, 32, 4}, {4, 4}, {}, 64});

    EXPECT_NE(choose_among(product, methods, "small").rate, assumed_rate);
    EXPECT_EQ(last.read().to<float>(), 7);
}

}  // namespace
}  // namespace pumice::ops
