#pragma once

// Loose uniforms are those outside a block, which only OpenGL has. Under its relaxed rules, glslang
// gathers them in a nameless uniform block, but drops their initializers. So pumice assigns each
// initializer to a variable of its own, finds the constant in the SPIR-V, and makes it the default
// of the block's member.

#include <string_view>
#include <vector>

#include "compile/glsl/code.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::compile::glsl {

/// Moves initializers to variables of their own, and removes locations, which glslang would warn
/// of. Throws SourceFault for a uniform of a type that Vulkan lacks.
void rewrite_loose_uniforms(Code& code);

/// Returns whether a uniform is a struct of nothing but samplers. glslang accepts that without its
/// relaxed rules, but the module is not valid.
bool has_samplers_in_structs(const spirv::Module& module);

/// Throws CompileError for the resources that glslang generates although Vulkan cannot have them.
void check_uniforms(const spirv::Module& module, std::string_view shader);

/// Returns the loose uniforms that are booleans, or vectors or arrays of booleans.
spirv::BooleanMembers loose_booleans(std::string_view preprocessed);

/// Removes the locations of samplers and images, which glslang accepts and Vulkan does not.
void remove_uniform_locations(spirv::Module& module);

/// Gives the block of loose uniforms its defaults, as presets, and hides the members that glslang
/// has left in place of samplers.
void amend_loose_uniforms(spirv::Module& module, std::vector<spirv::Declaration>& declarations);

}  // namespace pumice::compile::glsl
