// What pumice asks of drivers that have several subgroup sizes.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include "pumice/ops.hpp"
#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"
#include "vulkan/imitation.hpp"

namespace pumice {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Subgroups = spy::ImitationTest;

constexpr VkPipelineShaderStageCreateFlags full =
    VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;

/// Returns a kernel in which each thread replaces its word with the sum over its subgroup.
Kernel subgroup_sums(const Device& device, int x, int y = 1, std::uint32_t subgroup_size = 0) {
    const Shader shader(R"(#version 460
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = X, local_size_y = Y) in;
        layout(binding = 0) buffer Data { uint data[]; };
        void main() {
            uint i = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
            data[i] = subgroupAdd(data[i]);
        })",
                        {.defines = {{"X", std::to_string(x)}, {"Y", std::to_string(y)}}});
    return Kernel(shader, {.device = device, .subgroup_size = subgroup_size});
}

TEST_F(Subgroups, AKernelRunsWithTheSizeThatTheDeviceReports) {
    for (const spy::Profile& profile : {spy::intel(), spy::radeon()}) {
        const Device device = imitate(profile);
        for (const auto& [x, y] : {std::pair(64, 1), {1024, 1}, {8, 8}, {100, 1}, {1, 1}}) {
            subgroup_sums(device, x, y);
            const std::uint32_t size = device.info().limits.subgroup_size;
            EXPECT_EQ(pipelines().back().runs_with, size) << x;
            EXPECT_EQ(pipelines().back().flags,
                      static_cast<std::uint32_t>(x) % size == 0 ? full : 0)
                << x;
        }
    }
}

TEST_F(Subgroups, AKernelThatUsesNoneIsLeftToTheDriver) {
    step(imitate(spy::intel()));
    EXPECT_EQ(pipelines().back().required_size, 0U);
    EXPECT_EQ(pipelines().back().flags, 0U);
}

TEST_F(Subgroups, AKernelRunsWithTheSizeThatItAsksFor) {
    const Device device = imitate(spy::intel());
    Words data = random_words(64), expected(64);
    for (std::size_t i = 0; i < 64; ++i) {
        for (std::size_t lane = 0; lane < 8; ++lane) expected[i] += data[(i / 8 * 8) + lane];
    }
    subgroup_sums(device, 64, 1, 8).run(64, {{"data", data}});
    EXPECT_EQ(pipelines().back().runs_with, 8U);
    EXPECT_EQ(data, expected);
    EXPECT_THAT([&] { subgroup_sums(device, 1024, 1, 8); },
                ThrowsMessage<LimitError>(HasSubstr("maxComputeWorkgroupSubgroups")));
}

TEST_F(Subgroups, FullSubgroupsHoldTheSizeWhereNoneCanBeRequired) {
    const auto check = [](const Device& device) {
        subgroup_sums(device, 64);
        EXPECT_EQ(pipelines().back().required_size, 0U);
        EXPECT_EQ(pipelines().back().runs_with, 32U);
        EXPECT_THAT([&] { subgroup_sums(device, 8, 8, 32); },
                    ThrowsMessage<FeatureError>(HasSubstr("a multiple of 32")));
    };
    check(imitate(spy::molten_vk()));
    check(imitate(spy::intel(), {.disable = {"subgroupSizeControl"}}));
}

TEST_F(Subgroups, TheBuiltInFollowsTheDriverWhereNothingHoldsTheSize) {
    subgroup_sums(imitate(spy::molten_vk()), 8, 8);
    EXPECT_EQ(pipelines().back().flags,
              VkFlags{VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT});
    const Device device =
        imitate(spy::intel(), {.disable = {"subgroupSizeControl", "computeFullSubgroups"}});
    EXPECT_THAT([&] { subgroup_sums(device, 64); },
                ThrowsMessage<FeatureError>(HasSubstr("computeFullSubgroups")));
}

TEST_F(Subgroups, TunedKernelsGetThe32LanesThatTheyAreBuiltFor) {
    for (const spy::Profile& profile : {spy::intel(), spy::radeon(), spy::molten_vk()}) {
        const Device device = imitate(profile);
        const Buffer buffer(random_words(500), device);
        // The graph is never replayed, since lavapipe would run it with 8 lanes.
        record([&] { ops::scan(buffer); }, device);
        EXPECT_THAT(pipelines(),
                    testing::Contains(testing::Field(&spy::PipelineRequest::uses_subgroups, true)));
        for (const spy::PipelineRequest& it : pipelines())
            EXPECT_TRUE(!it.uses_subgroups || it.runs_with == 32) << profile.name;
    }
}

}  // namespace
}  // namespace pumice
