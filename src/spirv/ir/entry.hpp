#pragma once

// What belongs to an entry point.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Of an OpEntryPoint; nothing for a stage that pumice does not run.
std::optional<Stage> stage_of(const Instruction& entry_point);

/// In whichever way the module spells it. Its constants are fixed.
std::array<std::uint32_t, 3> workgroup_size_of(const Module& module, Id function);

/// The ids that are decorated as this built-in.
std::vector<Id> builtin_ids(const Module& module, spv::BuiltIn builtin);

/// Whether a global is a variable that the host must bind.
bool is_resource(const Instruction& global);

/// The instructions of the entry points' functions, and of all the functions that they reach.
std::vector<const Instruction*> reachable_code(const Module& module);

}  // namespace pumice::spirv
