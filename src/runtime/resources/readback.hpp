#pragma once

#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// `vulkan::download`, with less delay for programs that keep reading a few bytes.
void read_back(const vulkan::Region& source, const vulkan::Consumer& consume);

}  // namespace pumice::runtime
