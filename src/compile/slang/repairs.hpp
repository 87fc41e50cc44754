#pragma once

// Mends faults in the SPIR-V of Slang 2026.12 that pass validation, and give wrong results.

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile {

/// A size that is given in GLSL's syntax is left out, unless the function is marked as an entry
/// point. `entry` is as Slang reflects it.
void restore_workgroup_size(spirv::Module& module, const EntryPoint& entry);

/// What a lambda captures goes to a per-element operation of a cooperative matrix as a struct, but
/// the function takes a pointer to one; Mesa then reads zeros. This passes the struct's scalars
/// and vectors one by one.
void pass_captures_by_value(spirv::Module& module);

}  // namespace pumice::compile
