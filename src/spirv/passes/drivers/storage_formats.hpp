#pragma once

// Fills in the formats of storage images and texel buffers that declare none. Some devices read or
// write certain formats only if the shader names them.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Returns whether SPIR-V can declare the format that WGSL calls `name`.
bool is_declarable_format(std::string_view name);

/// Gives each formatless image whose binding is in `formats` that format, which must be declarable.
/// Validate the result: it is invalid if the code chooses between images at run time.
Words with_storage_formats(std::span<const std::uint32_t> code,
                           const std::map<std::uint32_t, std::string>& formats);

/// Does the same for the images in these variables.
Words with_formats_of_variables(std::span<const std::uint32_t> code,
                                const std::map<Id, std::string>& formats);

}  // namespace pumice::spirv
