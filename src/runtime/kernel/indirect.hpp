#pragma once

#include <array>
#include <cstdint>

#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// A copy, made on the device, of the three workgroup counts at the start of `source`. If one is
/// beyond `most` the copy holds zeros, and the first wait that outlasts it throws a LimitError.
vulkan::MemoryPtr checked_counts(const vulkan::Region& source,
                                 const std::array<std::uint32_t, 3>& most);

}  // namespace pumice::runtime
