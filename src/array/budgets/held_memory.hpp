#pragma once

// A deferred result keeps its inputs alive after the user has dropped them. In a loop such as
// `total += load(file)` those would pile up, so the results that hold too much are computed early.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "array/expression.hpp"

namespace pumice::array {

/// A HeldMemory watches how much memory one device's deferred work alone keeps alive.
class HeldMemory {
public:
    /// Notes that Nodes may refer to `memory`.
    void note(const vulkan::MemoryPtr& memory) {
        if (memory->size() >= least_size) note_large(memory);
    }
    /// Returns whether enough new memory has been noted to be worth a call of `results_to_compute`.
    bool has_grown() const { return new_bytes_ >= bytes_between_checks; }
    /// Returns those of the pending results that should be computed, to free their inputs.
    std::vector<vulkan::MemoryPtr> results_to_compute(std::span<const vulkan::MemoryPtr> results);

private:
    static constexpr std::uint64_t least_size = vulkan::mebibyte;
    static constexpr std::uint64_t bytes_between_checks = 32 * vulkan::mebibyte;

    void note_large(const vulkan::MemoryPtr& memory);

    /// The buffers that were noted last, so that a loop over the parts of one counts it once.
    std::array<std::weak_ptr<vulkan::Memory>, 32> recent_;
    std::size_t next_ = 0;
    std::uint64_t new_bytes_ = 0;
};

}  // namespace pumice::array
