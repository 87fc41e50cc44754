#include "vulkan/stream/hazards.hpp"

namespace pumice::vulkan {
namespace {

struct SyncScope {
    VkPipelineStageFlags stages;
    VkAccessFlags reads, writes;
};

constexpr VkAccessFlags shader_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT;

/// The pipeline stages and access types of each StageGroup, in the order of that enum.
constexpr std::array<SyncScope, stage_group_count> scopes{{
    {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, shader_reads, VK_ACCESS_SHADER_WRITE_BIT},
    {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT, VK_ACCESS_TRANSFER_WRITE_BIT},
    {VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT, 0},
    {VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT, shader_reads | VK_ACCESS_COLOR_ATTACHMENT_READ_BIT,
     VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT},
}};

}  // namespace

Barrier HazardTracker::order_before(StageGroupMask targets) {
    ++clock_;
    Barrier barrier;
    StageGroupMask sources = 0;
    for (std::size_t stage_group = 0; stage_group < stage_group_count; ++stage_group) {
        if ((targets >> stage_group & 1U) == 0) continue;
        sources |= pending_sources_[stage_group];
        pending_sources_[stage_group] = 0;
        last_barrier_[stage_group] = clock_;
        barrier.target_stages |= scopes[stage_group].stages;
        barrier.target_access |= scopes[stage_group].reads | scopes[stage_group].writes;
    }
    for (std::size_t stage_group = 0; stage_group < stage_group_count; ++stage_group) {
        if ((sources >> stage_group & 1U) == 0) continue;
        barrier.source_stages |= scopes[stage_group].stages;
        barrier.source_access |= scopes[stage_group].writes;
    }
    return barrier;
}

}  // namespace pumice::vulkan
