#pragma once

#include <cstdint>

#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// Whole words of a buffer, bound from the last place before them at which the device can bind.
struct BoundWords {
    explicit BoundWords(const vulkan::Region& words) {
        const std::uint64_t skipped =
            words.offset % words.memory->context()->info().limits.storage_alignment;
        descriptor = words.memory->descriptor(words.offset - skipped, skipped + words.size);
        first = static_cast<std::uint32_t>(skipped / 4);
    }

    vulkan::Descriptor descriptor{};
    /// The index at which the shader finds them.
    std::uint32_t first = 0;
};

}  // namespace pumice::runtime
