#pragma once

#include <string_view>

#include "compile/unit.hpp"
#include "pumice/device.hpp"
#include "spirv/link/program.hpp"

namespace pumice::runtime {

/// What code compiled for this device may count on.
compile::Target target_of(const DeviceInfo& device);

/// Throws a FeatureError or a LimitError, naming `shader`, if the device cannot run the program.
void check_requirements(const spirv::Program& program, std::string_view shader,
                        const Device& device);

/// The program, led around the known faults of the device's driver.
spirv::Program mended_for(const DeviceInfo& device, spirv::Program program);

}  // namespace pumice::runtime
