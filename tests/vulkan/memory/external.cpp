// Checks when a device calls its ExternalApi, with a fake in place of CUDA.

#include "vulkan/memory/external.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "pumice/pumice.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/spy.hpp"

namespace pumice::vulkan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

/// The fixture opens a device with a FakeApi, and makes one buffer that is being shared.
class ExternalApiCalls : public testing::Test {
protected:
    class FakeApi final : public ExternalApi {
    public:
        explicit FakeApi(ExternalApiCalls& test) : test_(&test) {}
        ~FakeApi() override { test_->calls.emplace_back("destroy"); }

        void wait_idle() const override {
            test_->calls.emplace_back("wait");
            if (test_->during_wait) test_->during_wait();
        }
        void try_wait_idle() const noexcept override { test_->calls.emplace_back("try to wait"); }
        void release_import(AllocationId allocation) noexcept override {
            if (allocation == test_->imported) test_->calls.emplace_back("release");
        }

    private:
        ExternalApiCalls* test_;
    };

    void SetUp() override {
        spy::expect();
        context = Device("").context();
        context->external_api().get_or_make([this] { return std::make_unique<FakeApi>(*this); });
        memory = make_memory();
        imported = memory->locations().front().allocation;
        memory->begin_sharing();
    }

    MemoryPtr make_memory() const { return Memory::make(context, MemoryKind::device, 256); }
    static void write(Memory& target) { clear({&target, 0, target.size()}); }
    bool is_idle() const { return context->stream().done(memory->usage().last_use); }

    std::vector<std::string> calls;
    std::function<void()> during_wait;
    std::optional<AllocationId> imported;
    std::shared_ptr<Context> context;
    MemoryPtr memory;
};

TEST_F(ExternalApiCalls, ACommandOnSharedMemoryRunsAfterTheOtherApiAndIsWaitedFor) {
    write(*make_memory());
    EXPECT_THAT(calls, IsEmpty());
    during_wait = [&] { EXPECT_EQ(context->stats().submissions, 0); };
    write(*memory);
    EXPECT_THAT(calls, ElementsAre("wait"));
    EXPECT_TRUE(is_idle());
}

TEST_F(ExternalApiCalls, OnlyTheFirstCommandAfterSharingEndsWaits) {
    memory->end_sharing();
    write(*memory);
    EXPECT_THAT(calls, ElementsAre("wait"));
    write(*memory);
    EXPECT_THAT(calls, ElementsAre("wait"));
}

TEST_F(ExternalApiCalls, AGraphWaitsWhenItIsReplayed) {
    const Graph graph = record([&] { write(*memory); }, Device(context));
    EXPECT_THAT(calls, IsEmpty());
    graph.replay();
    EXPECT_THAT(calls, ElementsAre("wait"));
    EXPECT_TRUE(is_idle());
}

TEST_F(ExternalApiCalls, AnotherThreadCanDropAResourceDuringTheWait) {
    MemoryPtr other = make_memory();
    during_wait = [&] { std::jthread([&] { other.reset(); }).join(); };
    write(*memory);
    EXPECT_EQ(other, nullptr);
}

// Otherwise the pool's thread would call the other API, at a moment that the program cannot know.
TEST_F(ExternalApiCalls, ALoopKeepsNoMemoryBeyondThePoolsBudget) {
    const std::uint64_t size =
        (context->info().kind == DeviceKind::discrete ? 4200 : 600) * mebibyte;
    if (size > std::min(context->info().limits.max_buffer_size, context->info().memory / 4))
        GTEST_SKIP() << "The device has no memory to spare beyond the pool's budget";
    const std::uint64_t before = context->stats().memory;
    for (int step = 0; step < 3; ++step) {
        Memory::make(context, MemoryKind::device, size);
        EXPECT_EQ(context->stats().memory, before);
    }
}

TEST_F(ExternalApiCalls, AFailedWaitLosesTheDevice) {
    during_wait = [] { throw DeviceError("The other API failed."); };
    const auto is_loss = ThrowsMessage<DeviceError>(HasSubstr("other API failed. Work was lost"));
    EXPECT_THAT([&] { write(*memory); }, is_loss);
    EXPECT_THAT([&] { context->stream().sync(); }, is_loss);
}

TEST_F(ExternalApiCalls, ClosingWaitsThenReleasesTheImportThenDestroysTheApi) {
    memory->end_sharing();
    memory.reset();
    EXPECT_THAT(calls, IsEmpty());
    context.reset();
    EXPECT_THAT(calls, ElementsAre("try to wait", "release", "destroy"));
}

}  // namespace
}  // namespace pumice::vulkan
