#pragma once

// The process's list of open devices, which `pumice::sync` and the exit handlers go through.

#include <memory>
#include <vector>

#include "vulkan/device/context.hpp"

namespace pumice::vulkan {

/// Opens a device and adds it to the list. The list does not keep it open.
std::shared_ptr<Context> open_context(PhysicalDevice physical, const MemoryOptions& options,
                                      const AdoptedDevice& adopted = {});

/// Returns the devices that are open, or none if the process has forked or is exiting.
std::vector<std::shared_ptr<Context>> open_contexts();

}  // namespace pumice::vulkan
