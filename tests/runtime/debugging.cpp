// printf and checked mode from C++. Their behaviour is tested in depth from Python.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include <chrono>
#include <cstdlib>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "pumice/pumice.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;

Kernel echo(const KernelOptions& options = {}) {
    return Kernel(Shader(R"(#version 460
        layout(binding = 0) buffer Data { int data[]; };
        void main() { printf("saw %d", data[gl_GlobalInvocationID.x]++); })"),
                  options);
}

class Printing : public testing::Test {
protected:
    void SetUp() override {
        set_print_handler([this](std::string_view message) { messages.emplace_back(message); });
    }
    void TearDown() override { set_print_handler({}); }

    std::vector<std::string> messages;
};

TEST_F(Printing, MessagesComeAheadOfTheFault) {
    const Buffer data(std::vector<int>{41});
    echo({.checked = true}).run(2, {{"data", data}});
    EXPECT_THAT([] { sync(); }, testing::ThrowsMessage<BoundsError>(HasSubstr("'data': index 1")));
    EXPECT_THAT(messages, testing::UnorderedElementsAre("saw 41", "saw 0"));
    EXPECT_EQ(data.read().to_vector<int>(), std::vector{42});
}

TEST_F(Printing, ThreadsTakeTurnsInTheHandler) {
    constexpr int threads = 4, steps = 50;
    const Kernel kernel = echo({.checked = true});
    {
        std::vector<std::jthread> workers;
        workers.reserve(threads);
        for (int i = 0; i < threads; ++i) {
            workers.emplace_back([own = kernel.clone()] {
                const Buffer data(std::vector<int>{0});
                for (int step = 0; step < steps; ++step) {
                    own.run(1, {{"data", data}});
                    if (step % 3 == 0) data.read();
                }
            });
        }
    }
    finish_printing();
    EXPECT_EQ(messages.size(), threads * steps);
}

TEST_F(Printing, FinishingWaitsForAnotherThreadInTheHandler) {
    const Kernel kernel = echo();
    std::latch entered(1);
    set_print_handler([&](std::string_view message) {
        if (message == "saw 1") entered.count_down();
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        messages.emplace_back(message);
    });
    const std::jthread other([&] {
        kernel.run(1, {{"data", List{1}}});
        sync();
    });
    entered.wait();
    kernel.run(1, {{"data", List{2}}});
    finish_printing();
    EXPECT_THAT(messages, testing::ElementsAre("saw 1", "saw 2"));
}

TEST_F(Printing, AnAttachmentMayHoldAKernelThatPrints) {
    struct Holder {
        explicit Holder(const Device& device) : kernel(echo({.device = device})) {}
        Kernel kernel;
    };
    {
        const Device device("");
        device.attachment<Holder>().kernel.clone().run(1, {{"data", List{7}}});
    }
    EXPECT_THAT(messages, testing::ElementsAre("saw 7"));
}

TEST(PrintingDeathTest, AProgramThatOnlyDispatchesPrintsAsItExits) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(
        {
            dup2(fileno(stderr), fileno(stdout));
            echo().run(1, {{"data", List{9}}});
            std::exit(0);
        },
        testing::ExitedWithCode(0), "saw 9\n");
}

}  // namespace
}  // namespace pumice
