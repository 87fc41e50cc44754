// How matmul chooses and runs its methods, with made-up devices, methods and rates.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "ops/matmul/estimates.hpp"
#include "ops/matmul/tuning.hpp"
#include "pumice/error.hpp"
#include "pumice/graph.hpp"

namespace pumice::ops {
namespace {

using Family = Method::Family;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

constexpr Method small_tile{Family::tiled, {32, 32, 4}, {4, 4}, {}, 64};

/// Describes a product whose Buffers only give its type.
Product shape_only(Scalar input, std::uint64_t side) {
    const Buffer none = Buffer::empty({4}, scalar_type(input));
    return {none, none, none, false, false, side, side, side, {}, {}};
}

DeviceInfo gpu(std::uint32_t vendor, std::uint32_t lanes, Method::Extent fragment) {
    DeviceInfo info;
    info.kind = DeviceKind::discrete;
    info.vendor_id = vendor;
    info.memory = info.limits.max_storage_binding = std::uint64_t{1} << 32U;
    info.limits.max_shared_memory = 48 << 10;
    info.limits.max_workgroup_threads = info.limits.max_workgroup_size[0] = 1024;
    info.limits.subgroup_size = info.limits.min_subgroup_size = info.limits.max_subgroup_size =
        lanes;
    info.features = {"VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
                     "VK_SUBGROUP_FEATURE_BALLOT_BIT",
                     "VK_SUBGROUP_FEATURE_BASIC_BIT",
                     "computeFullSubgroups",
                     "cooperativeMatrix",
                     "shaderFloat16",
                     "subgroupSizeControl",
                     "vulkanMemoryModel"};
    info.cooperative_matrices = {
        {fragment.m, fragment.n, fragment.k, Scalar::f16, Scalar::f16, Scalar::f32, Scalar::f32}};
    return info;
}

Method::Extent guessed_tile(Scalar input, const DeviceInfo& device) {
    return contenders(shape_only(input, 4096), methods_for(input, device), device).front().tile;
}

TEST(MatmulMethods, OnlyNvidiaStartsWithLargeTiles) {
    const DeviceInfo nvidia = gpu(0x10DE, 32, {16, 16, 16});
    EXPECT_THAT(guessed_tile(Scalar::f16, nvidia), FieldsAre(128, 256, 32));
    EXPECT_THAT(guessed_tile(Scalar::f32, nvidia), FieldsAre(128, 256, 8));
    EXPECT_THAT(guessed_tile(Scalar::f16, gpu(0x1002, 64, {16, 16, 16})), FieldsAre(64, 128, 32));
    EXPECT_THAT(guessed_tile(Scalar::f16, gpu(0x8086, 16, {8, 8, 16})), FieldsAre(32, 64, 32));
    EXPECT_THAT(guessed_tile(Scalar::f32, gpu(0x8086, 16, {8, 8, 16})), FieldsAre(64, 64, 16));
}

TEST(MatmulMethods, TheShapeChoosesTheKernelAndTheSplits) {
    const DeviceInfo nvidia = gpu(0x10DE, 32, {16, 16, 16});
    const auto choose = [&](std::uint64_t rows, std::uint64_t depth, std::uint64_t columns) {
        Product product = shape_only(Scalar::f16, rows);
        product.depth = depth;
        product.columns = columns;
        const Method method = contenders(product, methods_for(Scalar::f16, nvidia), nvidia).front();
        return std::pair(method, best_splits(product, method, nvidia));
    };
    EXPECT_EQ(choose(4095, 4095, 4095).first.family, Family::packed);
    EXPECT_EQ(choose(16, 4096, 4096).first.tile.m, 16U);
    EXPECT_EQ(choose(4096, 4096, 16).first.tile.n, 16U);
    EXPECT_EQ(choose(512, 512, 512).second, 1U);
    EXPECT_GE(choose(128, 65536, 128).second, 32U);
    EXPECT_THAT(choose(1, 4096, 4096), Pair(Field(&Method::family, Family::direct), 1));
    EXPECT_THAT(choose(1, 1 << 24, 1), Pair(Field(&Method::family, Family::direct), Ge(256U)));
}

TEST(MatmulMethods, SomeFitInVulkansMinimumLimits) {
    for (const std::uint32_t lanes : {4, 8, 16, 32, 64}) {
        DeviceInfo device = gpu(0, lanes, {16, 16, 16});
        device.limits.max_shared_memory = 16 << 10;
        device.limits.max_workgroup_size[0] = 128;
        const std::vector<Method> methods = methods_for(Scalar::f16, device);
        ASSERT_FALSE(methods.empty());
        for (const Method& method : methods) {
            EXPECT_LE(method.threads, 128U);
            EXPECT_LE((method.tile.m + method.tile.n) * method.tile.k * 2, 16U << 10);
        }
    }
}

/// Makes a product of zeros that is large enough to be tuned.
Product large_product(const Device& device) {
    const auto matrix = [&] { return Buffer::zeros({1024, 1024}, type_of<float>(), device); };
    return {matrix(), matrix(), matrix(), false, false, 1024, 1024, 1024, {}, {}};
}

TEST(MatmulMethods, AWrongMethodIsDropped) {
    // Its invocations cover only 32 of each tile's 35 rows, so it is also the quicker.
    Method wrong = small_tile;
    wrong.tile.m = 35;
    const Device device("");
    Product product = large_product(device);
    EXPECT_EQ(choose_among(product, {wrong, small_tile}, "planted").method.tile.m, 32U);

    // From then on it is not even a first guess.
    product.depth = 8;
    EXPECT_EQ(choose_among(product, {wrong, small_tile}, "planted").method.tile.m, 32U);
    EXPECT_THAT([&] { choose_among(product, {wrong}, "planted"); },
                ThrowsMessage<DeviceError>(HasSubstr("'planted' gave a wrong product of float32")));
}

TEST(MatmulMethods, ARecordingMeasuresTheRateWithoutTouchingTheResult) {
    const Device device("");
    Product product = large_product(device);
    product.batch = {.shape = {16, 1, 1, 1}, .count = 16};
    product.c = Buffer::empty({16, 1024, 1024}, type_of<float>(), device);
    const Buffer corner = product.c.at(0).at(0).slice(0, 2);
    corner.write(7);
    Choice choice{};
    const Graph graph =
        record([&] { choice = choose_among(product, {small_tile}, "one"); }, device);
    EXPECT_NE(choice.rate, assumed_rate);
    const std::uint64_t before = device.stats().dispatches;
    graph.replay();
    EXPECT_EQ(device.stats().dispatches, before);
    EXPECT_THAT(corner.read().to_vector<float>(), ElementsAre(7, 7));
}

/// Multiplies two matrices that are stored by rows.
std::vector<float> product_of(const std::vector<float>& a, const std::vector<float>& b,
                              std::uint64_t depth) {
    const std::uint64_t columns = b.size() / depth;
    std::vector<float> sums(a.size() / depth * columns);
    for (std::uint64_t i = 0; i < sums.size() * depth; ++i) {
        const std::uint64_t at = i / depth, k = i % depth;
        sums[at] += a[(at / columns * depth) + k] * b[(k * columns) + (at % columns)];
    }
    return sums;
}

TEST(MatmulMethods, TheStreamedKernelTakesEdgesBatchesAndSplits) {
    const Device device;
    for (const auto& [rows, depth, columns] :
         std::vector<std::array<std::uint64_t, 3>>{{259, 96, 136}, {5, 32, 8}, {40, 8192, 48}}) {
        constexpr std::uint64_t batches = 2;
        std::minstd_rand random(6);
        std::vector<float> a(batches * rows * depth), b(depth * columns);
        for (auto* numbers : {&a, &b})
            std::ranges::generate(*numbers, [&] { return random() % 9; });
        const auto halves = [](const std::vector<float>& numbers) {
            Buffer buffer = Buffer::empty({numbers.size()}, scalar_type(Scalar::f16));
            buffer.write(numbers);
            return buffer;
        };
        const Product product{
            .a = halves(a),
            .b = halves(b),
            .c = Buffer::zeros({batches * rows * columns}, type_of<float>()),
            .transpose_a = false,
            .transpose_b = false,
            .rows = rows,
            .columns = columns,
            .depth = depth,
            .batch = {.shape = {batches, 1, 1, 1}, .a_steps = {1}, .count = batches},
            .epilogue = {}};
        const std::optional<Method> method = streamed_method(product, device.info());
        if (!method) GTEST_SKIP() << "the kernel is for NVIDIA's cooperative matrices";
        run(plan_for(product, {*method}), product);
        EXPECT_EQ(product.c.read().to_vector<float>(), product_of(a, b, depth));
    }
}

TEST(MatmulMethods, ASlowDeviceRunsAProductInPieces) {
    // No device splits so short a depth.
    constexpr std::uint64_t batches = 5, rows = 70, columns = 45, depth = 16;
    std::minstd_rand random(3);
    std::vector<float> a(batches * rows * depth), b(depth * columns);
    for (auto* numbers : {&a, &b}) std::ranges::generate(*numbers, [&] { return random() % 9; });
    const std::vector<float> expected = product_of(a, b, depth);
    const Device device;
    const Product product{
        Buffer(a), Buffer(b), Buffer::empty({expected.size()}, type_of<float>()),
        false,     false,     rows,
        columns,   depth,     {.shape = {batches, 1, 1, 1}, .a_steps = {1}, .count = batches},
        {}};

    // Each matrix has 6 tiles, and a piece is what takes a quarter of a second.
    for (const auto& [tiles, pieces] : {std::pair(4U, 10U), {13, 3}, {30, 1}}) {
        const Plan plan = plan_for(product, {small_tile, 4 * depth * 32 * 32 * tiles});
        product.c.clear();
        device.sync();
        const DeviceStats before = device.stats();
        run(plan, product);
        EXPECT_EQ(device.stats().dispatches - before.dispatches, pieces);
        EXPECT_EQ(device.stats().submissions - before.submissions, pieces);
        EXPECT_EQ(product.c.read().to_vector<float>(), expected);

        product.c.clear();
        record([&] { run(plan, product); }).replay();
        EXPECT_EQ(product.c.read().to_vector<float>(), expected);
    }
}

}  // namespace
}  // namespace pumice::ops
