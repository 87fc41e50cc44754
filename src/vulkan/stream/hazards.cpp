#include "vulkan/stream/hazards.hpp"

namespace pumice::vulkan {
namespace {

struct SyncScope {
    VkPipelineStageFlags stages;
    VkAccessFlags reads, writes;
};

constexpr VkAccessFlags shader_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT;

/// The pipeline stages and access types of each StageGroup, in the order of that enum.
constexpr std::array<SyncScope, engine_count> scopes{{
    {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, shader_reads, VK_ACCESS_SHADER_WRITE_BIT},
    {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT, VK_ACCESS_TRANSFER_WRITE_BIT},
    {VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT, 0},
    {VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT, shader_reads | VK_ACCESS_COLOR_ATTACHMENT_READ_BIT,
     VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT},
}};

}  // namespace

Barrier HazardTracker::order_before(EngineMask targets) {
    ++clock_;
    Barrier barrier;
    EngineMask sources = 0;
    for (std::size_t engine = 0; engine < engine_count; ++engine) {
        if ((targets >> engine & 1U) == 0) continue;
        sources |= pending_sources_[engine];
        pending_sources_[engine] = 0;
        last_barrier_[engine] = clock_;
        barrier.target_stages |= scopes[engine].stages;
        barrier.target_access |= scopes[engine].reads | scopes[engine].writes;
    }
    for (std::size_t engine = 0; engine < engine_count; ++engine) {
        if ((sources >> engine & 1U) == 0) continue;
        barrier.source_stages |= scopes[engine].stages;
        barrier.source_access |= scopes[engine].writes;
    }
    return barrier;
}

}  // namespace pumice::vulkan
