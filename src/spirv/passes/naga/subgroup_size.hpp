#pragma once

// WGSL's @subgroup_size. In Vulkan the size is a setting of the pipeline, for which SPIR-V has no
// instruction. So a module carries it as a note in its debug section, which drivers ignore.

#include <cstdint>
#include <span>
#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// If the only entry point of a module from naga has the attribute, adds the note. The size is that
/// of a named constant, which rust/src/wgsl/passes/subgroup_size.rs has declared. Throws
/// CompileError if it is not a power of two, or if the workgroup is not made of whole subgroups.
void note_subgroup_size(Module& module, std::string_view shader);

/// Returns the subgroup size in a module's note, or 0 if it has none.
std::uint32_t noted_subgroup_size(std::span<const std::uint32_t> code);

}  // namespace pumice::spirv
