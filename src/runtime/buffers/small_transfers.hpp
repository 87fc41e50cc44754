#pragma once

// Transfers that have a lower latency than those of vulkan/memory/transfer.hpp, in programs that
// make many small ones. Each falls back on its counterpart there, so a region may have any size.
//
// A GPU runs copy commands on its copy engine, and switching to that engine and back takes longer
// than a small dispatch. So small regions are copied by a compute shader.

#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// Downloads `source` as `vulkan::download` does. The data is for the user: see
/// `vulkan::noting_addresses`.
void read_back(const vulkan::Region& source, const vulkan::Consumer& consumer);
/// Uploads to `target` as `vulkan::upload` does.
void write_region(const vulkan::Region& target, const vulkan::Producer& produce);

}  // namespace pumice::runtime
