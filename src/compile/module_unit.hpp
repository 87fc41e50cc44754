#pragma once

#include <functional>
#include <memory>
#include <string>

#include "compile/unit.hpp"
#include "spirv/reflection.hpp"

namespace pumice::compile {

/// Compiles the source again, with OpLines.
using WithLines = std::function<spirv::Module(const Source&)>;

/// A shader that is one SPIR-V module, which holds all that there is to know of it.
std::shared_ptr<const Unit> unit_of_module(Source source, spirv::Words words,
                                           spirv::BooleanMembers booleans = {},
                                           std::string warnings = {}, WithLines with_lines = {});

}  // namespace pumice::compile
