#pragma once

#include <memory>
#include <string>

#include "compile/unit.hpp"
#include "spirv/reflection.hpp"

namespace pumice::compile {

/// A shader that is one SPIR-V module, which holds all that there is to know of it.
std::shared_ptr<const Unit> unit_of_module(Source source, spirv::Words words,
                                           spirv::BooleanMembers booleans = {},
                                           std::string warnings = {});

}  // namespace pumice::compile
