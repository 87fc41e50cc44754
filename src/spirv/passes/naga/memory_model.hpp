#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Switches a module from naga to the Vulkan memory model, which cooperative matrices require. In
/// that model a barrier covers only accesses marked NonPrivate, and only if it has MakeAvailable
/// and MakeVisible semantics. naga emits neither, so this adds both.
void adopt_vulkan_memory_model(Module& module);

}  // namespace pumice::spirv
