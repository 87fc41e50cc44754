#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compile/unit.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::compile {

/// What a front end knows about its module that the SPIR-V does not record.
struct FrontEndInfo {
    spirv::BooleanMembers booleans{};
    /// Whether an unused block aliases a used one that has the same binding. That is not safe to
    /// assume of an arbitrary module: glslang's command-line tool leaves unused blocks at binding
    /// 0.
    bool unused_aliases = false;
    /// False if the source has no entry point, and the module's is only a placeholder.
    bool has_entry_point = true;
    std::string warnings{};
    /// Compiles the source again with OpLine instructions, for checked mode. It may be null.
    spirv::Module (*with_lines)(const Source&) = nullptr;
    /// Corrects the declarations of a specialized module. It may be null.
    void (*amend)(spirv::Module&, std::vector<spirv::Declaration>&) = nullptr;
    /// Does the work of `Unit::functions`. It is null if the shader has no source.
    Overloads (*functions)(const Unit&, const FunctionQuery&) = nullptr;
};

/// Makes a Unit for a shader that is a single SPIR-V module, which is validated here.
std::shared_ptr<const Unit> unit_of_module(Source source, spirv::Words words,
                                           FrontEndInfo info = {});

}  // namespace pumice::compile
