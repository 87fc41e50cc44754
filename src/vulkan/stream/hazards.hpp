#pragma once

// Decides where barriers go.
//
// A clock ticks at each barrier, and a resource is stamped with the time of its last read and its
// last write. Each engine knows the time before which all work is ordered ahead of it. A command
// needs a barrier only if a stamp that it conflicts with is not older than that. Barriers are
// global: one settles every resource at once, and drivers treat ranges no better.

#include <array>
#include <cstddef>
#include <cstdint>

#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// The parts of a device that run commands.
enum class Engine : std::uint8_t { compute, transfer, indirect, graphics };
constexpr std::size_t engine_count = 4;

/// A bit for each Engine.
using Engines = std::uint32_t;
constexpr Engines bit(Engine engine) { return Engines{1} << static_cast<unsigned>(engine); }

struct Stamps {
    std::uint64_t read = 0, write = 0;
};

struct Barrier {
    VkPipelineStageFlags source_stages = 0, target_stages = 0;
    VkAccessFlags source_access = 0, target_access = 0;
};

class Hazards {
public:
    bool conflicts(const Stamps& stamps, Engine engine, bool writes) const {
        const std::uint64_t ordered = ordered_[static_cast<std::size_t>(engine)];
        return stamps.write >= ordered || (writes && stamps.read >= ordered);
    }

    /// The barrier that orders all work so far ahead of `targets`. The caller records it.
    Barrier order_before(Engines targets);

    void stamp(Stamps& stamps, Engine engine, bool writes) {
        (writes ? stamps.write : stamps.read) = clock_;
        for (Engines& sources : unordered_) sources |= bit(engine);
    }

private:
    std::uint64_t clock_ = 1;
    std::array<std::uint64_t, engine_count> ordered_{1, 1, 1, 1};
    /// For each engine, those that have run something since its last barrier.
    std::array<Engines, engine_count> unordered_{};
};

}  // namespace pumice::vulkan
