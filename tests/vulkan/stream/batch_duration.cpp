// Checks that no batch adds up to more time than a driver's watchdog allows.

#include "vulkan/stream/batch_duration.hpp"

#include <gtest/gtest.h>

#include <thread>

#include "runtime/steps.hpp"
#include "vulkan/spy.hpp"

namespace pumice::vulkan {
namespace {

/// Returns how many dispatches of this cost and size fill a batch.
int batch_of(const std::shared_ptr<DispatchCost>& cost, double threads) {
    BatchDuration batch;
    int count = 0;
    for (; !batch.reaches_limit(); ++count) batch.add(cost, threads);
    return count;
}

TEST(BatchDuration, ABatchHoldsFewerDispatchesTheLongerTheyTook) {
    const auto slow = std::make_shared<DispatchCost>(), quick = std::make_shared<DispatchCost>();
    EXPECT_EQ(batch_of(slow, 64), 1);

    BatchDuration batch;
    for (int i = 0; i < 100000; ++i) batch.add(i % 50000 == 0 ? slow : quick, 64);
    batch.submitted();
    std::this_thread::sleep_for(std::chrono::milliseconds(130));
    batch.finished();
    EXPECT_LE(batch_of(slow, 64), 4);
    EXPECT_LE(batch_of(slow, 1), 4);
    EXPECT_LE(batch_of(slow, 0), 4);
    EXPECT_EQ(batch_of(slow, 256), 1);
    EXPECT_GT(batch_of(quick, 64), 512);
}

TEST(BatchDuration, AKernelRunsAloneUntilItIsKnownToBeQuick) {
    spy::expect();
    const Device device("");
    const Buffer buffer(random_words(64), device);
    const Kernel kernel = step(device);
    const auto submissions = [&](std::uint32_t dispatches) {
        device.sync();
        const std::uint64_t before = device.stats().submissions;
        for (std::uint32_t add = 0; add < dispatches; ++add) run_step(kernel, buffer, 64, add);
        return device.stats().submissions - before;
    };
    EXPECT_EQ(submissions(1), 1);
    EXPECT_LT(submissions(1000), 100);
}

TEST(BatchDuration, ADrawRunsAloneUntilItIsKnownToBeQuick) {
    spy::expect();
    const Device device("");
    const Shader shader("@fragment fn main() -> @location(0) vec4f { return vec4f(1); }");
    const Texture target = Texture::zeros({8, 8}, {.device = device});
    device.sync();
    const std::uint64_t before = device.stats().submissions;
    draw(shader, target);
    EXPECT_EQ(device.stats().submissions - before, 1);
    device.sync();
    for (int i = 0; i < 500; ++i) draw(shader, target);
    EXPECT_LT(device.stats().submissions - before, 100);
}

TEST(BatchDuration, AGraphRunsAloneUntilItIsKnownToBeQuick) {
    spy::expect();
    const Device device("");
    const Buffer buffer(random_words(64), device);
    const Graph inner = record([&] { run_step(step(device), buffer, 64, 1); }, device);
    const Graph outer = record([&] { inner.replay(2); }, device);
    device.sync();
    const std::uint64_t before = device.stats().submissions;
    outer.replay();
    EXPECT_EQ(device.stats().submissions - before, 2);
    device.sync();
    outer.replay(500);
    EXPECT_LT(device.stats().submissions - before, 200);
}

}  // namespace
}  // namespace pumice::vulkan
