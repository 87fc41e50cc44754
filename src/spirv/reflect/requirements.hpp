#pragma once

#include <string_view>

#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Validates a module of one entry point, and makes it the program's code and requirements.
void set_code(Program& program, const Module& module, std::string_view shader);

}  // namespace pumice::spirv
