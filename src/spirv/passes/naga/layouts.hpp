#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Vulkan allows Offset and ArrayStride decorations only on the types of buffers, but naga uses the
/// same struct or array type in every storage class. This gives buffers their own copies of those
/// types, removes the layout from the originals, and converts between the two at each load and
/// store. The module must be SPIR-V 1.4 or later.
void confine_layouts_to_buffers(Module& module);

}  // namespace pumice::spirv
