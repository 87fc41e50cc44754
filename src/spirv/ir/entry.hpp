#pragma once

// Queries about a module's entry points: their stage, workgroup size, built-ins and code.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Returns the stage of an OpEntryPoint, or nothing if pumice does not run that stage.
std::optional<Stage> stage_of(const Instruction& entry_point);

/// Returns the workgroup size of the entry point whose function is `function`, whether it comes
/// from LocalSize, LocalSizeId or the WorkgroupSize built-in. Call `specialize_constants` first.
std::array<std::uint32_t, 3> workgroup_size_of(const Module& module, Id function);

/// Returns the workgroup size of every entry point that has one, by its function.
std::map<Id, std::array<std::uint32_t, 3>> workgroup_sizes_of(const Module& module);

/// The built-ins that need the DrawParameters capability.
constexpr std::array draw_parameters{spv::BuiltIn::BaseVertex, spv::BuiltIn::BaseInstance,
                                     spv::BuiltIn::DrawIndex};

/// Returns the ids that are decorated as this built-in.
std::vector<Id> builtin_ids(const Module& module, spv::BuiltIn builtin);

/// Returns whether a global is a variable that the host binds: a descriptor or the push constants.
bool is_resource(const Instruction& global);

/// Returns the instructions of the entry points and of every function that they reach, leaving out
/// debug information.
std::vector<const Instruction*> reachable_code(const Module& module);

}  // namespace pumice::spirv
