#pragma once

// glslang can be newer than the SPIRV-Tools that pumice parses and validates with, and so generate
// extensions that those do not know.

#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Parses glslang's output, after removing SPV_NV_cooperative_matrix_decode_vector from it. That
/// extension gives a load a second decoding function, which is only a faster form of the first.
/// Shaders use it whenever the compiler has it, and leave it to the host to remove it.
///
/// Throws a CompileError that names the module's extensions if it still cannot be parsed.
Module parse_glslang_output(const Words& words, std::string_view shader);

}  // namespace pumice::spirv
