#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Moves a module from naga to Vulkan's memory model, which cooperative matrices need. There a
/// barrier orders only what is marked as shared, and only if it says so, and naga says neither.
void adopt_vulkan_memory_model(Module& module);

}  // namespace pumice::spirv
