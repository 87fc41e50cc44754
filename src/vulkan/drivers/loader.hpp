#pragma once

#include "pumice/drivers.hpp"
#include "vulkan/device/api.hpp"

namespace pumice::vulkan {

/// Returns vkGetInstanceProcAddr, or null if there is no loader. The first call opens the system's
/// loader, or the one in the folder `pumice-vulkan` beside the library if the system's is missing
/// or too old. Tests assign to the result, before there is an instance, to make calls fail.
PFN_vkGetInstanceProcAddr& loader();

/// Says which loader is in use, or why there is none.
const DriverCheck& check_loader();

}  // namespace pumice::vulkan
