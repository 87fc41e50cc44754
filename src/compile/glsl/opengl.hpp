#pragma once

// Turns GLSL that is written for OpenGL into GLSL for Vulkan.
//
// glslang's relaxed rules gather loose uniforms in a block, take samplers out of structs, and
// ignore the `shared` and `packed` layouts. The rest is done here, on preprocessed text: keywords
// that OpenGL lacks, names that Vulkan lacks, initializers (loose_uniforms.hpp), atomic counters
// (atomic_counters.hpp) and subroutines (subroutines.hpp).

#include <optional>
#include <string>
#include <string_view>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile::glsl {

/// These prefixes make a name of the source legal or unique. Users never see them.
constexpr std::string_view name_prefix = "pumice_name_", block_prefix = "pumice_block_";
/// Removes those prefixes from all the names in a text.
std::string with_original_names(std::string text);

/// Replaces each #extension that glslang lacks with Vulkan's equivalent, or removes it if GLSL 4.60
/// needs none. The text is not preprocessed. Returns nothing if it has no such directive.
std::optional<std::string> with_vulkan_extensions(std::string_view text);

struct VulkanText {
    std::string text;
    /// Whether anything had to change.
    bool is_from_opengl = false;
};
/// Rewrites preprocessed text. Throws SourceFault for what Vulkan cannot do.
VulkanText for_vulkan(std::string text, Stage stage);

/// Restores the names in the module of such a text, and makes all of its arithmetic full-precision,
/// since `mediump` and `lowp` mean nothing to desktop OpenGL.
void finish_opengl_module(spirv::Module& module);

}  // namespace pumice::compile::glsl
