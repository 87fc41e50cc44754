#pragma once

#include <span>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Adds WGSL's bounds checks to a module from naga, for shaders on which naga's own checks fail: a
/// write out of bounds is dropped, and a read gives zero. Storage and uniform buffers are checked
/// only if `in_buffers` is set, as robust buffer access otherwise covers them. Indices into arrays
/// of textures or samplers are not checked.
Words with_index_guards(std::span<const std::uint32_t> code, bool in_buffers);

}  // namespace pumice::spirv
