// Child processes on a POSIX system.

#include "platform/child_process.hpp"

#include <gtest/gtest.h>

#include <array>
#include <system_error>

namespace pumice::platform {
namespace {

TEST(ChildProcess, KeepsTheEndOfItsOutputAndItsStatus) {
    ChildProcess child({"sh", "-c", "printf first; printf second >&2; exit 7"});
    std::array<std::byte, 1> nothing{};
    EXPECT_FALSE(child.channel().receive(nothing));
    EXPECT_EQ(child.stop(), "exit status 7");
    const ChildProcess::Output output = child.output(8);
    EXPECT_EQ(output.tail, "stsecond");
    EXPECT_EQ(output.omitted, 3U);
}

TEST(ChildProcess, IsKilledIfItIsStillRunning) {
    ChildProcess child({"sleep", "600"});
    const std::array channels{child.channel()};
    EXPECT_FALSE(Channel::wait_for_any(channels, std::chrono::milliseconds(1))[0]);
    EXPECT_TRUE(child.stop().starts_with("signal 9"));
    EXPECT_TRUE(Channel::wait_for_any(channels, std::chrono::minutes(1))[0]);
}

TEST(ChildProcess, ReadsTheChannelAsItsStandardInput) {
    ChildProcess child({"cat"}, ChildProcess::ChannelEnd::standard_input);
    const std::array bytes{std::byte{'h'}, std::byte{'i'}};
    EXPECT_TRUE(child.channel().send(bytes));
    child.channel().finish_sending();
    EXPECT_EQ(child.wait(), std::nullopt);
    EXPECT_EQ(child.output(8).tail, "hi");
    EXPECT_FALSE(child.channel().send(bytes));
}

TEST(ChildProcess, RefusesAProgramThatIsNotThere) {
    EXPECT_THROW(ChildProcess({"pumice-has-no-such-program"}), std::system_error);
}

}  // namespace
}  // namespace pumice::platform
