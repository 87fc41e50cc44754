#pragma once

#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Adds the conversions that glslang leaves out between booleans and the integers that stand for
/// them in a block. It converts a single value, but copies a whole array or struct with
/// OpCopyLogical, and compares a struct's members as they are, neither of which is valid.
void convert_stored_booleans(Module& module, std::string_view shader);

}  // namespace pumice::spirv
