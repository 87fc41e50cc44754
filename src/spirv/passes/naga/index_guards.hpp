#pragma once

#include <span>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// In a module from naga, makes an access with an index out of bounds do nothing, or read zero, as
/// WGSL promises. Storage and uniform buffers are left to the device unless `in_buffers`. An index
/// into an array of textures or samplers is not guarded.
Words with_index_guards(std::span<const std::uint32_t> code, bool in_buffers);

}  // namespace pumice::spirv
