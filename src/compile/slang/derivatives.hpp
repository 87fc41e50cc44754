#pragma once

// Decides when the passes of spirv/passes/slang/checkpoints.hpp apply, and words their error.

#include "compile/source.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile {

/// Returns whether a source that has been compiled, or a file that it has read, may call bwd_diff.
bool may_call_bwd_diff(const Source& source);

/// Returns whether it may give a loop a [MaxIters]. A bound that Slang infers is never exceeded.
bool may_bound_loops(const Source& source);

/// Makes a loop that outruns its [MaxIters] in a backward pass an error, which names the loop if the
/// module has line information.
void guard_loop_bounds(spirv::Module& module, const Source& source);

}  // namespace pumice::compile
