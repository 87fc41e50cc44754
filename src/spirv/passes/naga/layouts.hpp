#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Vulkan allows offsets and strides only on the types of buffers, but naga uses one type wherever
/// a struct or an array appears. This gives buffers copies of their types, takes the layouts off
/// the originals, and converts at each load and store. The module is SPIR-V 1.4 or later.
void confine_layouts_to_buffers(Module& module);

}  // namespace pumice::spirv
