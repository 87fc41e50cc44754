// Checks sparse buffers, and commands in pieces, on an imitated GPU whose allocations are small.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"
#include "vulkan/imitation.hpp"
#include "vulkan/spy.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::uint64_t allocation_size = 32 << 20;
/// This many words take two allocations and a part of a third.
constexpr std::uint64_t count = (2 * allocation_size / 4) + 100'003;

class SparseBuffers : public spy::ImitationTest {
protected:
    static Device open(const DeviceOptions& options = {}) {
        spy::Profile profile = spy::with_runnable_subgroups(spy::radeon());
        profile.max_allocation_size = allocation_size;
        return imitate(profile, options);
    }
    static Buffer empty(const Device& device) {
        return Buffer::empty({count}, scalar_type(Scalar::u32), device);
    }
    static const Words& random() {
        static const Words words = random_words(count);
        return words;
    }
};

TEST_F(SparseBuffers, TransfersAndShadersSeeOneArray) {
    const Device device = open();
    const Buffer buffer(random(), device);
    EXPECT_EQ(spy::calls()["QueueBindSparse"], 1);
    Words expected = random();
    const std::uint64_t first = (allocation_size / 4) - 512;
    run_step(step(device), buffer.slice(first, 1024), 1024, 5);
    for (std::uint32_t& word : std::span(expected).subspan(first, 1024)) word = (word * 3) + 5;
    const Future snapshot = buffer.read_async();
    EXPECT_TRUE(words_of(buffer) == expected);
    buffer.clear();
    EXPECT_TRUE(snapshot.result().to_vector<std::uint32_t>() == expected);
}

TEST_F(SparseBuffers, FillsAndCopiesGoInPieces) {
    const Device device = open({.disable = {"bufferDeviceAddress"}});  // No shader can copy.
    const Buffer source(random(), device), target = empty(device);
    spy::expect();
    target.write(0x01020304);
    target.slice(1, count - 2).copy_from(source.slice(2, count - 2));
    EXPECT_EQ(std::ranges::count(spy::commands(), "CmdFillBuffer"), 3);
    EXPECT_EQ(std::ranges::count(spy::commands(), "CmdCopyBuffer"), 3);
    Words expected(count, 0x01020304);
    std::copy(random().begin() + 2, random().end(), expected.begin() + 1);

    const Buffer head = target.slice(0, count - 9), tail = target.slice(9, count - 9);
    tail.copy_from(head);
    std::copy_backward(expected.begin(), expected.end() - 9, expected.end());
    EXPECT_TRUE(words_of(target) == expected);
    head.copy_from(tail);
    std::copy(expected.begin() + 9, expected.end(), expected.begin());
    EXPECT_TRUE(words_of(target) == expected);

    target.as_bytes().slice(5, (4 * count) - 11).clear();
    std::ranges::fill(std::as_writable_bytes(std::span(expected)).subspan(5, (4 * count) - 11),
                      std::byte{});
    EXPECT_TRUE(words_of(target) == expected);
}

TEST_F(SparseBuffers, CopiesWithTexturesGoInPieces) {
    const Device device = open();
    const Shape shape{3, 1700, 2001};
    const Buffer texels = Buffer(random(), device).view(shape, scalar_type(Scalar::u32));
    const Texture texture(texels, {.format = "r32uint", .layers = 3, .device = device});
    const Words expected = words_of(texels);
    EXPECT_TRUE(texture.read().to_vector<std::uint32_t>() == expected);
    EXPECT_TRUE(words_of(Buffer(texture, device)) == expected);
}

TEST_F(SparseBuffers, AreRecycledAndFreed) {
    const Device device = open();
    const auto objects = spy::objects();
    for (int step = 0; step < 3; ++step) empty(device);
    EXPECT_EQ(spy::calls()["QueueBindSparse"], 1);
    EXPECT_GE(device.stats().memory, 4 * count);
    device.trim();
    EXPECT_EQ(device.stats().memory, 0);
    EXPECT_EQ(spy::objects(), objects);
}

TEST_F(SparseBuffers, RunningOutOfMemoryAtAnyStepLeaksNothing) {
    const Device device = open();
    const auto objects = spy::objects();
    for (const spy::Fault& fault : {spy::Fault{"CreateBuffer"},
                                    {"AllocateMemory", 1},
                                    {"AllocateMemory", 3},
                                    {"CreateSemaphore"},
                                    {"QueueBindSparse"},
                                    {"WaitSemaphores"}}) {
        SCOPED_TRACE(fault.function);
        spy::expect({fault.function, fault.call, fault.result, true});
        EXPECT_THAT([&] { empty(device); }, ThrowsMessage<DeviceError>(HasSubstr("out of memory")));
        EXPECT_EQ(spy::objects(), objects);
        spy::expect(fault);  // A single failure is overcome by the second attempt.
        empty(device);
        device.trim();
        EXPECT_EQ(spy::objects(), objects);
    }
    const Buffer end = empty(device).slice(count - 64, 64);
    end.write(random_words(64));
    EXPECT_EQ(words_of(end), random_words(64));
}

TEST_F(SparseBuffers, WithoutTheFeatureOneAllocationIsTheLimit) {
    const Device device = open({.disable = {"sparseBinding"}});
    EXPECT_EQ(device.info().limits.max_buffer_size, allocation_size);
    EXPECT_THAT([&] { empty(device); }, ThrowsMessage<LimitError>(HasSubstr("at most 32 MiB")));
}

}  // namespace
}  // namespace pumice
