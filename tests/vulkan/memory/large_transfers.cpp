// Checks the fills and copies that a GPU leaves to shaders, on an imitated GPU.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"
#include "vulkan/imitation.hpp"
#include "vulkan/spy.hpp"

namespace pumice {
namespace {

using testing::Contains;
using testing::Not;

class LargeTransfers : public spy::ImitationTest {
protected:
    static Device open() { return imitate(spy::with_runnable_subgroups(spy::radeon())); }

    template <class T>
    static bool is_all(const Texture& texture, T value) {
        return std::ranges::all_of(texture.read().to_vector<T>(),
                                   [&](T it) { return it == value; });
    }
};

TEST_F(LargeTransfers, AShaderFillsEveryLevelAndLayer) {
    const Device device = open();
    const std::vector<std::pair<Size, TextureOptions>> kinds{
        {{1101, 1003}, {}},
        {{301, 299}, {.layers = 3}},
        {{211, 211}, {.dimension = Dimension::cube}},
        {{70, 67, 61}, {}}};
    for (auto [size, options] : kinds) {
        options.format = "r32sint";
        options.mips = 3;
        options.device = device;
        const Texture texture = Texture::empty(size, options);
        spy::expect();
        texture.fill({-7});
        EXPECT_THAT(spy::commands(), Contains("CmdDispatch"));
        texture.mip(1).fill({5});
        for (std::uint32_t level = 0; level < 3; ++level)
            EXPECT_TRUE(is_all<std::int32_t>(texture.mip(level), level == 1 ? 5 : -7));
    }
}

TEST_F(LargeTransfers, EachReplayStartsANewTextureAtZero) {
    const Device device = open();
    const TextureOptions options{.format = "rgba8unorm", .device = device};
    const Texture ones = Texture::empty({600, 500}, options), seen = Texture::empty_like(ones);
    ones.fill({1});
    EXPECT_TRUE(is_all<std::uint8_t>(ones, 255));
    const Graph graph = record(
        [&] {
            const Texture fresh = Texture::zeros({600, 500}, options);
            seen.copy_from(fresh);
            fresh.copy_from(ones);
        },
        device);
    graph.replay(2);
    EXPECT_TRUE(is_all<std::uint8_t>(seen, 0));
}

TEST_F(LargeTransfers, AShaderCopiesWordsAtAnyOffset) {
    const Device device = open();
    const std::uint64_t count = 1 << 21;
    const Words words = random_words(count);
    const Buffer source(words, device);
    for (const std::uint64_t first : {0, 2, 3}) {
        const Buffer target = Buffer::zeros({count}, source.dtype(), device);
        spy::expect();
        target.slice(first, count - 8).copy_from(source.slice(4, count - 8));
        EXPECT_THAT(spy::commands(), Not(Contains("CmdCopyBuffer")));
        Words expected(count);
        std::copy_n(words.begin() + 4, count - 8, &expected[first]);
        EXPECT_TRUE(words_of(target) == expected);
    }
}

TEST_F(LargeTransfers, ACopyThatFailsBetweenItsDispatchesLeavesTheTargetUnreadable) {
    const Device device("cpu");  // An imitated device has no Buffer this large.
    // The two elements lie further apart than one dispatch can reach.
    const std::uint64_t step = 1 << 29;
    if (device.info().limits.max_buffer_size < 5 * step) GTEST_SKIP() << "No room for 2 GiB";
    const Words words = random_words(2);
    const Buffer source(words, device);
    const Buffer ends = Buffer::empty({step + 1}, source.dtype(), device).slice(0, 2, step);
    // A pipeline that has not been timed ends its batch, and the next command submits again.
    spy::expect({.function = "QueueSubmit", .lasts = true});
    EXPECT_THROW(ends.copy_from(source), DeviceError);
    spy::expect();
    EXPECT_THAT([&] { words_of(ends); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("failed part of the way")));
}

}  // namespace
}  // namespace pumice
