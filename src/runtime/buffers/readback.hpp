#pragma once

#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// Downloads `source` as `vulkan::download` does, but with lower latency in programs that make many
/// small reads. The data is for the user: see `vulkan::noting_addresses`.
void read_back(const vulkan::Region& source, const vulkan::Consumer& consumer);

}  // namespace pumice::runtime
