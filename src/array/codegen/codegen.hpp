#pragma once

#include <cstdint>
#include <string>

#include "array/grid.hpp"

namespace pumice::array {

/// Returns the GLSL of the kernel for a plan. `fault_site` identifies its subscripts to
/// IndexFaults.
std::string generate_kernel(const Plan& plan, const Grid& grid, const Tuning& tuning,
                            const DeviceInfo& device, std::uint32_t fault_site);

/// Returns the name under which profiles and debuggers show that kernel, such as "exp+sum".
std::string kernel_name(const Plan& plan);

}  // namespace pumice::array
