#pragma once

// GLSL's side of compile/functions.hpp. All text here is preprocessed.

#include <functional>
#include <string>
#include <string_view>

#include "compile/functions.hpp"
#include "compile/glsl/code.hpp"
#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile::glsl {

bool defines_main(const Code& code);
bool has_workgroup_size(const Code& code);

/// Describes the functions of one name. The text gives the names and the directions of their
/// parameters. For the types, `compile` is given a shader with the same declarations, and returns a
/// module that has all of its functions, whose constants `specialize` then fixes.
Overloads find_functions(std::string_view text, std::string_view name,
                         const std::function<spirv::Module(const std::string&)>& compile,
                         const std::function<void(spirv::Module&)>& specialize);

/// Returns a compute shader that has the declarations of `text`, a shader of any stage, and the
/// `main` of `wrapper`.
std::string with_wrapper(std::string_view text, Stage stage, std::string_view wrapper);

}  // namespace pumice::compile::glsl
