#pragma once

#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Gives each parameter that is a storage image the format of its arguments. GLSL cannot declare a
/// format there, but in SPIR-V it is part of the type, and a call's types must match. Throws
/// CompileError if one parameter is given images of several formats.
void give_image_parameters_formats(Module& module, std::string_view shader);

}  // namespace pumice::spirv
