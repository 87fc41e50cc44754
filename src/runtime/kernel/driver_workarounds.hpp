#pragma once

#include "pumice/device.hpp"
#include "spirv/link/program.hpp"

namespace pumice::runtime {

/// Returns the program, rewritten where needed to avoid known bugs in the device's driver.
spirv::Program with_driver_workarounds(const DeviceInfo& device, spirv::Program program);

}  // namespace pumice::runtime
