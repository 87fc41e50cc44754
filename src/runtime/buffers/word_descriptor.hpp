#pragma once

#include <cstdint>

#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// A storage descriptor for a range of 32-bit words that may start at any multiple of 4 bytes. The
/// descriptor itself starts at the preceding multiple of minStorageBufferOffsetAlignment.
struct WordDescriptor {
    explicit WordDescriptor(const vulkan::Region& words) {
        const std::uint64_t skipped =
            words.offset % words.memory->context()->info().limits.storage_alignment;
        descriptor = words.memory->descriptor(words.offset - skipped, skipped + words.size);
        first = static_cast<std::uint32_t>(skipped / 4);
    }

    vulkan::Descriptor descriptor{};
    /// The index of the range's first word in the array that the shader sees.
    std::uint32_t first = 0;
};

}  // namespace pumice::runtime
