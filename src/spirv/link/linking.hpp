#pragma once

// Linking is the last step of every front end: from a compiler's module to a Program.

#include <cstdint>
#include <string_view>
#include <vector>

#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::spirv {

/// Gives every unsized array of descriptors a length, so that the device does not need the
/// runtimeDescriptorArray feature.
void size_resource_arrays(Module& module, std::uint32_t elements);

/// Turns a specialized module into the Program for its entry point `symbol`: removes unused code,
/// finds what each parameter is used for, assigns slots and validates the result. `version` is the
/// newest SPIR-V that the device accepts. `entry.name` is set to `symbol`, which the front end
/// replaces if the source has another name.
Program make_program(Module module, std::string_view symbol, Stage stage,
                     std::vector<Declaration> declarations, std::uint32_t version,
                     std::string_view shader);

}  // namespace pumice::spirv
