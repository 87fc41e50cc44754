#pragma once

#include <string_view>

#include "pumice/device.hpp"
#include "spirv/link/program.hpp"

namespace pumice::runtime {

/// Throws a FeatureError or a LimitError, naming `shader`, if the device cannot run the program.
void check_requirements(const spirv::Program& program, std::string_view shader,
                        const Device& device);

}  // namespace pumice::runtime
