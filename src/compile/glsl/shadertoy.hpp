#pragma once

// A Shadertoy shader is GLSL that defines `mainImage` and no `main`. The site compiles it as a
// WebGL 2 fragment shader, between declarations of its inputs and a `main` of its own, and so does
// pumice. The site's origin at the bottom left needs no code: the shader simply draws its bottom
// row first, and a Player turns the picture over.

#include <string>
#include <string_view>

#include "compile/glsl/code.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile::glsl {

/// The macros that Shadertoy defines.
constexpr std::string_view shadertoy_macros =
    "#ifndef HW_PERFORMANCE\n#define HW_PERFORMANCE 1\n#endif\n";

/// Returns whether preprocessed code is a Shadertoy shader. It may have errors of syntax.
bool is_shadertoy(const Code& code);

/// Turns its preprocessed text into an OpenGL fragment shader. Every line keeps its number.
std::string from_shadertoy(std::string_view text);

/// Adds a remedy to the compiler's errors, if a channel seems to be of another kind than 2D. The
/// site takes that from its settings, which are not in the source.
std::string with_shadertoy_advice(std::string errors);

/// Makes the variables in the module of such a text start as zeros, as WebGL's do, and names the
/// entry point "mainImage".
void finish_shadertoy_module(spirv::Module& module);

}  // namespace pumice::compile::glsl
