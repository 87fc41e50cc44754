// Runs the same small programs on each imitated device.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "pumice/dlpack.hpp"
#include "pumice/ops.hpp"
#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"
#include "support/environment.hpp"
#include "vulkan/imitation.hpp"
#include "vulkan/spy.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr VkMemoryPropertyFlags cached_and_coherent =
    VK_MEMORY_PROPERTY_HOST_CACHED_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

class Imitated : public spy::ImitationTest, public testing::WithParamInterface<spy::Profile (*)()> {
protected:
    static bool has_memory(VkMemoryPropertyFlags flags) {
        return std::ranges::any_of(GetParam()().memory_types,
                                   [&](VkMemoryPropertyFlags it) { return (it & flags) == flags; });
    }
    static bool maps_buffers() {
        return has_memory(cached_and_coherent | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) &&
               !environment_flag("PUMICE_STAGING");
    }
};

INSTANTIATE_TEST_SUITE_P(Devices, Imitated,
                         testing::Values(spy::radeon, spy::radeon_integrated, spy::intel,
                                         spy::intel_without_shared_cache, spy::molten_vk),
                         [](const auto& test) { return test.param().name; });

TEST_P(Imitated, IsListedAsItReportsItself) {
    const spy::Profile profile = GetParam()();
    const DeviceInfo info = imitate(profile).info();
    EXPECT_EQ(devices().at(info.index).name, profile.name);
    EXPECT_EQ(info.vendor_id, profile.vendor);
    EXPECT_EQ(info.limits.subgroup_size, profile.subgroup_size);
    EXPECT_EQ(info.limits.min_subgroup_size, profile.can_require_subgroup_size
                                                 ? profile.min_subgroup_size
                                                 : profile.subgroup_size);
    EXPECT_EQ(info.has("VK_KHR_portability_subset"), profile.is_portability_subset);
}

TEST_P(Imitated, MovesDataThroughItsMemoryTypes) {
    const Device device = imitate(GetParam()());
    const Kernel kernel = step(device);
    // The longer transfer goes in chunks.
    for (const std::size_t count : {100, 700'000}) {
        const Words start = random_words(count);
        const Buffer buffer(start, device);
        run_step(kernel, buffer, count, 1);
        const Future later = buffer.read_async();
        EXPECT_TRUE(words_of(buffer) == stepped(start, 3, 1));
        EXPECT_TRUE(later.result().to_vector<std::uint32_t>() == stepped(start, 3, 1));
    }
    // So many small reads bring in the shader that copies them.
    Words live = random_words(40), expected = live;
    for (std::uint32_t add = 0; add < 40; ++add) {
        run_step(kernel, live, live.size(), add);
        expected = stepped(expected, 3, add);
    }
    EXPECT_EQ(live, expected);

    Words pixels = random_words(64);
    const Array picture = Array::view(pixels.data(), scalar_type(Scalar::u8), {8, 8, 4});
    EXPECT_EQ(Texture(picture, {.device = device}).read().to_vector<std::uint8_t>(),
              picture.to_vector<std::uint8_t>());
}

// A wait for an imitated GPU spins, so these reads may end before their batches do.
TEST_P(Imitated, ReadsSmallResultsAsTheyArrive) {
    constexpr std::uint32_t mark_of_missing_words = 0xFFB5C39D;
    const Device device = imitate(GetParam()(), {.force_staging = true});
    const Kernel kernel = step(device);
    for (unsigned round = 0; round < 60; ++round) {
        Words start = random_words(1 + (round * 9), round);
        start[round] = 0;
        const std::uint32_t add = round % 3 == 0 ? mark_of_missing_words : round;
        const Buffer buffer(start, device);
        run_step(kernel, buffer, start.size(), add);
        ASSERT_EQ(words_of(buffer), stepped(start, 3, add));
    }
}

TEST_P(Imitated, EndsABatchWithAHostBarrierOnlyIfItWritesMappedMemory) {
    const Device device = imitate(GetParam()());
    const Kernel kernel = step(device);
    const Buffer buffer(random_words(64), device);
    const auto ends_with_barrier = [&](const auto& work) {
        device.sync();
        spy::expect();
        work();
        device.sync();
        return spy::commands().back() == "CmdPipelineBarrier";
    };
    EXPECT_EQ(ends_with_barrier([&] { run_step(kernel, buffer, 64, 1); }), maps_buffers());
    EXPECT_TRUE(ends_with_barrier([&] { buffer.read_async().result(); }));
}

TEST_P(Imitated, ReadsFromMemoryThatTheHostCaches) {
    const Device device = imitate(GetParam()());
    const Words start = random_words(5000);
    EXPECT_EQ(words_of(Buffer(start, device)), start);
    if (maps_buffers()) {
        EXPECT_EQ(last_copy_destination(), std::nullopt);
    } else {
        EXPECT_NE(last_copy_destination().value() & VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0U);
    }
}

TEST_P(Imitated, SharesWithTheHostOrSaysWhyNot) {
    const Device device = imitate(GetParam()());
    const Words start = random_words(64);
    const Buffer buffer(start, device);
    const auto values_of = [](const Value& tensor) {
        return tensor.get_if<Array>()->to_vector<std::uint32_t>();
    };
    EXPECT_EQ(values_of(from_dlpack(to_dlpack(buffer, {.on_host = true}))), start);
    if (maps_buffers()) {
        const Value tensor = from_dlpack(to_dlpack(buffer));
        run_step(step(device), buffer, 64, 9);
        EXPECT_EQ(values_of(tensor), stepped(start, 3, 9));
        return;
    }
    const bool integrated = device.info().kind == DeviceKind::integrated;
    EXPECT_THAT([&] { to_dlpack(buffer); },
                ThrowsMessage<BindingError>(testing::AllOf(
                    HasSubstr(integrated ? "the host can cache" : "No other library"),
                    HasSubstr("copy=True"))));
}

TEST_P(Imitated, RunsTunedKernelsAtTheSizeThatTheyWereBuiltFor) {
    const Device device = imitate(spy::with_runnable_subgroups(GetParam()()));
    const Words start = random_words(3000);
    const Buffer buffer(start, device);
    Words sums(start.size()), sorted = start;
    std::partial_sum(start.begin(), start.end(), sums.begin());
    std::ranges::sort(sorted);
    EXPECT_EQ(words_of(ops::scan(buffer)), sums);
    EXPECT_EQ(words_of(ops::sort(buffer)), sorted);
    EXPECT_EQ(ops::reduce(buffer).read().to_vector<std::uint64_t>().at(0),
              std::accumulate(start.begin(), start.end(), std::uint64_t{0}));

    std::vector<std::uint32_t> sizes;
    for (const spy::PipelineRequest& it : pipelines()) {
        if (it.uses_subgroups) sizes.push_back(it.runs_with);
    }
    EXPECT_THAT(sizes, testing::AllOf(testing::Not(testing::IsEmpty()),
                                      testing::Each(device.info().limits.subgroup_size)));
}

using Portability = spy::ImitationTest;

TEST_F(Portability, EnablesTheSubsetAndKeepsWithinIt) {
    const Device device = imitate(spy::molten_vk(), {.disable = {"VK_KHR_portability_subset"}});
    EXPECT_TRUE(device.info().has("VK_KHR_portability_subset"));
    EXPECT_NO_THROW(Sampler({.compare = Compare::less, .device = device}));
    EXPECT_THAT([&] { Texture::empty({8, 8}, {.layers = 2, .samples = 4, .device = device}); },
                ThrowsMessage<FeatureError>(HasSubstr("multisampleArrayImage")));
}

using Framebuffers = spy::ImitationTest;

TEST_F(Framebuffers, ATextureBeyondTheLimitServesAllButDraw) {
    spy::Profile profile = spy::radeon();
    profile.max_framebuffer_size = 64;
    const Device device = imitate(profile);
    const Shader shader("@fragment fn main() -> @location(0) vec4f { return vec4f(1); }");
    const Texture fits = Texture::zeros({64, 1}, {.device = device});
    draw(shader, fits);
    EXPECT_THAT(fits.read().to_vector<std::uint8_t>(), testing::Each(255));
    const Texture wide = Texture::zeros({65, 1}, {.device = device});
    EXPECT_THAT([&] { draw(shader, wide); },
                ThrowsMessage<LimitError>(HasSubstr("maxFramebufferWidth")));
    EXPECT_THAT(wide.read().to_vector<std::uint8_t>(), testing::Each(0));
}

}  // namespace
}  // namespace pumice
