#pragma once

#include <string_view>

#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Validates a module that has one entry point, stores it as `program.code`, and computes
/// `program.requirements` from it.
void set_code(Program& program, const Module& module, std::string_view shader);

}  // namespace pumice::spirv
