#pragma once

// Hazard tracking: decides which commands need a pipeline barrier before them.
//
// Time is counted in barriers: a clock ticks at each one. Every resource carries the times of its
// last read and its last write, and every StageGroup has the time of the last barrier that made it
// wait for all earlier work. A command needs a barrier only if it conflicts (read after write, or
// write after any access) with an access that is not older than its stage group's last barrier.
//
// Barriers are global memory barriers. One of them resolves the hazards of all resources at once,
// and drivers do no better with barriers on single buffers.

#include <array>
#include <cstddef>
#include <cstdint>

#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// A StageGroup is a group of pipeline stages that barriers treat as one. `indirect` is the stage
/// that reads the group counts of an indirect dispatch.
enum class StageGroup : std::uint8_t { compute, transfer, indirect, graphics };
constexpr std::size_t stage_group_count = 4;

/// A StageGroupMask is a set of stage groups, with one bit for each.
using StageGroupMask = std::uint32_t;
constexpr StageGroupMask bit(StageGroup stage_group) {
    return StageGroupMask{1} << static_cast<unsigned>(stage_group);
}
constexpr StageGroupMask all_stage_groups = (StageGroupMask{1} << stage_group_count) - 1;

/// These are the times of a resource's last read and last write, on a HazardTracker's clock.
struct AccessTimes {
    std::uint64_t read = 0, write = 0;
};

/// A Barrier holds the masks of one global memory barrier.
struct Barrier {
    VkPipelineStageFlags source_stages = 0, target_stages = 0;
    VkAccessFlags source_access = 0, target_access = 0;
};

class HazardTracker {
public:
    /// Returns whether this access needs a barrier, on a resource that was last accessed at
    /// `times`.
    bool conflicts(const AccessTimes& times, StageGroup stage_group, bool writes) const {
        const std::uint64_t last_barrier = last_barrier_[static_cast<std::size_t>(stage_group)];
        return times.write >= last_barrier || (writes && times.read >= last_barrier);
    }

    /// Advances the clock, and returns the barrier that makes later commands on `targets` wait for
    /// all the work so far. The caller must record it.
    Barrier order_before(StageGroupMask targets);

    void note_access(AccessTimes& times, StageGroup stage_group, bool writes) {
        (writes ? times.write : times.read) = clock_;
        for (StageGroupMask& sources : pending_sources_) sources |= bit(stage_group);
    }

private:
    std::uint64_t clock_ = 1;
    std::array<std::uint64_t, stage_group_count> last_barrier_{1, 1, 1, 1};
    /// For each stage group, this holds the stage groups that have run a command since its last
    /// barrier. They make up the source scope of its next one.
    std::array<StageGroupMask, stage_group_count> pending_sources_{};
};

}  // namespace pumice::vulkan
