#pragma once

#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// Downloads `source` as `vulkan::download` does, but with lower latency in programs that make many
/// small reads.
void read_back(const vulkan::Region& source, const vulkan::Consumer& consume);

}  // namespace pumice::runtime
