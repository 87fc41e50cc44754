#pragma once

#include <memory>
#include <set>
#include <string>

#include "compile/unit.hpp"
#include "spirv/reflection.hpp"

namespace pumice::compile {

/// What a compiler knows, and its module does not say.
struct ModuleNotes {
    spirv::BooleanMembers booleans{};
    /// The blocks whose bindings the source states. An unused one of the others has a made-up one.
    std::set<std::string> placed_blocks{};
    std::string warnings{};
    /// Compiles the source again, with OpLines.
    spirv::Module (*with_lines)(const Source&) = nullptr;
};

/// A shader that is one SPIR-V module.
std::shared_ptr<const Unit> unit_of_module(Source source, spirv::Words words,
                                           ModuleNotes notes = {});

}  // namespace pumice::compile
