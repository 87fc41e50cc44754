// A CPU driver runs commands in order, so no measured time would show a missing barrier.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/profile.hpp"
#include "pumice/timer.hpp"
#include "vulkan/device/open_contexts.hpp"
#include "vulkan/spy.hpp"

namespace pumice {
namespace {

TEST(Timestamps, ABarrierSeparatesTheWorkFromTheStop) {
    spy::expect();
    const Device device("");
    const Buffer buffer = Buffer::bytes(256, device);
    const Timer timer(device);
    timer.start();
    buffer.clear();
    spy::expect();
    timer.stop();
    const std::vector<std::string> commands = spy::commands();
    const auto stop = std::ranges::find(commands, "CmdWriteTimestamp");
    ASSERT_NE(stop, commands.end());
    EXPECT_NE(std::find(commands.begin(), stop, "CmdPipelineBarrier"), stop);
}

TEST(Timestamps, AProfileCostsNothingOnceItHasStopped) {
    spy::expect();
    const Device device("");
    const Buffer buffer = Buffer::bytes(256, device);
    const auto timestamps = [] { return std::ranges::count(spy::commands(), "CmdWriteTimestamp"); };
    const Profile measured = profile([&] { buffer.clear(); });
    EXPECT_EQ(timestamps(), 2);
    buffer.clear();
    EXPECT_EQ(timestamps(), 2);
    EXPECT_EQ(measured.transfers().at(0).calls, 1);
}

TEST(Timestamps, AProfileNeedsADeviceThatHasThem) {
    spy::expect();
    vulkan::PhysicalDevice physical = Device("").context()->physical();
    physical.queue.timestampValidBits = 0;
    const Device device(vulkan::open_context(physical, {}));
    const Buffer buffer = Buffer::bytes(256, device);
    EXPECT_THROW(Profile{device}, FeatureError);
    EXPECT_THROW(profile([&] { buffer.clear(); }), FeatureError);
    buffer.clear();
    device.sync();
}

TEST(Timestamps, ALongProfileKeepsCountingWithoutGrowing) {
    spy::expect();
    const Device device("");
    const auto log = vulkan::ProfileLog::start(device.context().get());
    log->stop();
    const std::uint64_t count = vulkan::ProfileLog::max_events + 10;
    for (std::uint64_t i = 0; i < count; ++i) log->add(*device.context(), {"k", true}, i, i + 1);
    log->with_results([&](const vulkan::ProfileLog::Results& results) {
        EXPECT_EQ(results.totals.at(0).calls, count);
        EXPECT_EQ(results.events.size(), vulkan::ProfileLog::max_events);
    });
}

}  // namespace
}  // namespace pumice
