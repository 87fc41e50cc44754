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
#include "pumice/ops.hpp"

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

TEST(Ordering, WithoutAddressesOnlyAScanGoesPastABinding) {
    const Device device = plain_device();
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the device has its own copy.
    const_cast<DeviceInfo&>(device.info()).limits.max_storage_binding = 128 << 10;
    const Numbers numbers = random_numbers(100'003);
    Numbers sums(numbers.size());
    std::inclusive_scan(numbers.begin(), numbers.end(), sums.begin());
    const Buffer x(numbers, device);
    for (const char* method : {"look_back", "passes"})
        EXPECT_EQ(scan(x, {.method = method}).read().to_vector<std::int32_t>(), sums);
    EXPECT_THROW(sort(x), LimitError);

    Numbers part(numbers.end() - 3003, numbers.end());
    std::ranges::sort(part);
    EXPECT_EQ(sort(x.slice(97'000, 3003)).read().to_vector<std::int32_t>(), part);
}

}  // namespace
}  // namespace pumice::ops
