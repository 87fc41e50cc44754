// Products that exceed a binding, on a device whose bindings are made small.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "ops/matmul/plan.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"

namespace pumice::ops {
namespace {

struct Case {
    std::uint64_t batches, rows, depth, columns;
    bool transposed = false;
};

class MatmulBlocks : public testing::TestWithParam<Case> {};

TEST_P(MatmulBlocks, KeepTheirSumsAndTheirPositions) {
    static const Device* const device = [] {
        const auto* small = new Device("");
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the device has its own copy.
        const_cast<DeviceInfo&>(small->info()).limits.max_storage_binding = 32 << 10;
        return small;
    }();
    const auto [batches, rows, depth, columns, transposed] = GetParam();
    std::minstd_rand random(5);
    std::vector<float> a(batches * rows * depth), b(depth * columns), bias(columns);
    for (auto* numbers : {&a, &b, &bias})
        std::ranges::generate(*numbers, [&] { return random() % 9; });

    std::vector<float> expected(batches * rows * columns);
    for (std::uint64_t at = 0; at < expected.size(); ++at) {
        const std::uint64_t line = at / columns, column = at % columns;
        const std::uint64_t place = (line % rows) + (1000 * (line / rows)) + rows + (3 * columns);
        expected[at] = bias[column] + static_cast<float>(place);
        for (std::uint64_t k = 0; k < depth; ++k) {
            expected[at] += a[(line * depth) + k] *
                            b[transposed ? (column * depth) + k : (k * columns) + column];
        }
    }

    const auto shaped = [&](const std::vector<float>& numbers, const Shape& shape) {
        return Buffer(numbers, *device).view(shape, type_of<float>());
    };
    const Buffer result =
        matmul(shaped(a, {batches, rows, depth}),
               shaped(b, transposed ? Shape{columns, depth} : Shape{depth, columns}),
               {.epilogue = "value + bias[column] + row + 1000 * batch + rows + 3 * columns",
                .bind = {{"bias", bias}},
                .transpose_b = transposed});
    EXPECT_EQ(result.read().to_vector<float>(), expected);
}

INSTANTIATE_TEST_SUITE_P(Shapes, MatmulBlocks,
                         testing::Values(Case{5, 64, 48, 64}, Case{1, 192, 16, 192},
                                         Case{1, 1, 20'480, 1}, Case{1, 96, 512, 96},
                                         Case{1, 2, 16, 10'240, true}));

TEST(MatmulWithoutAddresses, RefusesWhatNoDescriptorCanHold) {
    const Device device("", {.disable = {"bufferDeviceAddress"}});
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the device has its own copy.
    auto& info = const_cast<DeviceInfo&>(device.info());
    info.limits.max_storage_binding = 32 << 10;
    const Buffer one = Buffer(std::vector{2.0F}, device).view({1, 1}, type_of<float>());
    const auto add_last_of = [&](std::size_t count) {
        std::vector<float> table(count);
        table.back() = 3;
        const MatmulOptions options{
            .epilogue = "value + table[last]",
            .bind = {{"table", Buffer(table, device)}, {"last", static_cast<int>(count - 1)}}};
        return matmul(one, one, options).read().to_vector<float>();
    };
    EXPECT_EQ(add_last_of(8192), std::vector{7.0F});
    EXPECT_THROW(add_last_of(8193), LimitError);

    // A CPU cuts this depth in four. Planning reads no Buffer, so their sizes do not matter.
    info.kind = DeviceKind::cpu;
    const Product deep{one, one, one, false, false, 64, 64, 65'536, {}, {}};
    EXPECT_THROW(plan_for(deep, {methods_for(Scalar::f32, info).front()}), LimitError);
}

}  // namespace
}  // namespace pumice::ops
