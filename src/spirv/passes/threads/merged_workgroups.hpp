#pragma once

// Starting a workgroup is a large part of the cost of one that only moves a few bytes for each
// thread. On a GPU, such a program is faster if each workgroup does the work of several.

#include <cstdint>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Makes each workgroup run the entry point `count` times, as consecutive workgroups along x. Each
/// run sees the built-in ids of its workgroup, and private variables at their initial values. The
/// program must use no workgroup memory, and is dispatched with a `count`th of the workgroups.
Program with_merged_workgroups(Program program, std::uint32_t count);

}  // namespace pumice::spirv
