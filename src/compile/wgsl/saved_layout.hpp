#pragma once

// A saved kernel holds its values as bytes, so a saved shader must keep its layout. Some were saved
// with naga's own, in which @align does not raise the alignment of a struct inside another.

#include <span>
#include <string>

#include "pumice/type.hpp"

namespace pumice::compile::wgsl {

/// The argument that marks a Source as having WebGPU's layout. One without it has naga's.
constexpr const char* webgpu_layout_argument = "-webgpu-layout";

/// Rewrites the innermost structs that have @align, to place their members with @size alone. Their
/// own layout stays, but they stop raising the alignment of what holds them. `structs` are the
/// types that `code` declares. Returns false if none is left, and `code` then has naga's layout.
/// Every line keeps its number.
bool replace_innermost_aligns(std::string& code, std::span<const TypePtr> structs);

}  // namespace pumice::compile::wgsl
