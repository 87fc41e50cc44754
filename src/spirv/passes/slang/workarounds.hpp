#pragma once

// Workarounds for bugs in Slang 2026.12 whose SPIR-V is invalid or gives wrong results.

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Slang ignores a workgroup size given in GLSL syntax unless the function is marked as an entry
/// point, and emits 1x1x1. This restores the size from `entry`, which is Slang's own reflection.
void restore_workgroup_size(Module& module, const EntryPoint& entry);

/// Slang gives execution modes to a function that has [numthreads] even if it is only called. This
/// removes them.
void remove_stray_execution_modes(Module& module);

/// Vulkan has atomic operations only on images that declare their format, and Slang declares either
/// all or none. This gives each formatless image that needs one the format of its scalar.
void declare_atomic_formats(Module& module);

/// Slang passes a lambda's captures to a cooperative matrix's per-element operation as a struct,
/// although the function takes a pointer to one, and Mesa then reads zeros. This passes the
/// struct's scalars and vectors as separate arguments.
void pass_captures_by_value(Module& module);

}  // namespace pumice::spirv
