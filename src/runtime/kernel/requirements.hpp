#pragma once

#include <string_view>

#include "compile/unit.hpp"
#include "pumice/device.hpp"
#include "spirv/link/program.hpp"

namespace pumice::runtime {

/// Returns the SPIR-V version and the robustness guarantees that compilers may assume on a device.
compile::Target target_of(const DeviceInfo& device);

/// Throws a FeatureError or a LimitError, naming `shader`, if the device cannot run the program.
void check_requirements(const spirv::Program& program, std::string_view shader,
                        const Device& device);

/// Returns the program, rewritten where needed to avoid known bugs in the device's driver.
spirv::Program with_driver_workarounds(const DeviceInfo& device, spirv::Program program);

}  // namespace pumice::runtime
