#pragma once

#include <memory>
#include <string>

#include "compile/unit.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::compile {

/// What a compiler knows, and its module does not say.
struct ModuleNotes {
    spirv::BooleanMembers booleans{};
    /// Whether an unused block is a view of another with its binding. Not so in just any module:
    /// glslang's command leaves at 0 those that it has not numbered.
    bool unused_aliases = false;
    std::string warnings{};
    /// Compiles the source again, with OpLines.
    spirv::Module (*with_lines)(const Source&) = nullptr;
};

/// A shader that is one SPIR-V module.
std::shared_ptr<const Unit> unit_of_module(Source source, spirv::Words words,
                                           ModuleNotes notes = {});

}  // namespace pumice::compile
