#pragma once

#include <array>
#include <cstdint>

#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// Records a dispatch that copies the three workgroup counts at the start of `source`, and returns
/// the copy. If a count exceeds its entry in `limits`, the copy holds zeros, and the next wait for
/// that work throws a LimitError.
vulkan::MemoryPtr validated_counts(const vulkan::Region& source,
                                   const std::array<std::uint32_t, 3>& limits);

}  // namespace pumice::runtime
