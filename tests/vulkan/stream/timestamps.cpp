// A CPU driver runs commands in order, so no measured time would show a missing barrier.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/timer.hpp"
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

}  // namespace
}  // namespace pumice
