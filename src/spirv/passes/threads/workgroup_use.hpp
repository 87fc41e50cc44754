#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Returns whether a linked compute shader could tell that some invocations of a workgroup are
/// missing. That is so if it has a control barrier, accesses workgroup memory, has a subgroup,
/// quad, derivative or cooperative operation, or uses any built-in input but GlobalInvocationId. A
/// built-in whose value has no effect, such as an unused parameter, does not count.
bool needs_whole_workgroups(const Module& module);

}  // namespace pumice::spirv
