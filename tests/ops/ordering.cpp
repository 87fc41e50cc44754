// The kernels under pumice::numpy's sorts, scans and masks, on a device with few features.

#include "ops/sort/ordering.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include "array/array.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/scan/accumulate.hpp"
#include "ops/scan/compaction.hpp"
#include "pumice/error.hpp"

namespace pumice::ops {
namespace {

using Numbers = std::vector<std::int32_t>;

Numbers random_numbers(std::size_t count) {
    Numbers numbers(count);
    std::mt19937 random(7);
    std::uniform_int_distribution<std::int32_t> distribution(-3, 3);
    std::ranges::generate(numbers, [&] { return distribution(random); });
    return numbers;
}

Device plain_device() {
    return Device("", {.disable = {"bufferDeviceAddress", "shaderInt64", "shaderFloat64",
                                   "VK_SUBGROUP_FEATURE_BALLOT_BIT"}});
}

TEST(Ordering, NeedsNoAddressesWideTypesOrSubgroups) {
    const Device device = plain_device();
    for (const std::uint64_t count : {1000U, 40'000U}) {
        const Numbers all = random_numbers(count + 1), numbers(all.begin() + 1, all.end());
        const Buffer x = packed_part(Buffer(all, device), {count}, 1);

        Numbers expected(count);
        std::inclusive_scan(numbers.begin(), numbers.end(), expected.begin(), std::ranges::max);
        EXPECT_EQ(accumulate(array::Reducer::max, x, 0).read().to_vector<std::int32_t>(), expected);

        std::iota(expected.begin(), expected.end(), 0);
        std::erase_if(expected, [&](std::int32_t i) { return numbers[i] == 0; });
        const Buffer mask = array::convert(x, Scalar::boolean, {count}, device);
        EXPECT_EQ(true_positions(mask).read().to_vector<std::int32_t>(), expected);
    }
    Numbers numbers = random_numbers(100);
    const Buffer sorted = sorted_rows(Buffer(numbers, device), true);
    std::ranges::sort(numbers, std::greater());
    EXPECT_EQ(sorted.read().to_vector<std::int32_t>(), numbers);
}

TEST(Ordering, SortsRowsInBatchesThatFitABinding) {
    const Device device("");
    if (!device.info().has("bufferDeviceAddress"))
        GTEST_SKIP() << "all rows would be bound at once";
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the device has its own copy.
    const_cast<DeviceInfo&>(device.info()).limits.max_storage_binding = 32 << 10;
    constexpr std::uint64_t rows = 5, length = 3000;
    Numbers numbers = random_numbers(rows * length);
    const Buffer x(numbers, device);
    EXPECT_THROW(sorted_rows(x, false), LimitError);

    const Buffer sorted = sorted_rows(packed_part(x, {rows, length}), false);
    for (auto row = numbers.begin(); row != numbers.end(); row += length)
        std::sort(row, row + length);
    EXPECT_EQ(sorted.read().to_vector<std::int32_t>(), numbers);
}

}  // namespace
}  // namespace pumice::ops
