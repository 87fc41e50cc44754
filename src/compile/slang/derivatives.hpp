#pragma once

// The loops of backward derivatives. This decides when the passes of
// spirv/passes/slang/checkpoints.hpp apply, and words their error.

#include "compile/slang/hlsl/text.hpp"
#include "compile/source.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::compile {

/// Returns whether a source that has been compiled, or a file that it has read, may call bwd_diff.
bool may_call_bwd_diff(const Source& source);

/// Returns whether it may give a loop a [MaxIters]. A bound that Slang infers is never exceeded.
bool may_bound_loops(const Source& source);

/// Turns each `[MaxIters(n)] while (c)` into `[MaxIters(n)] for (; c;)`, and returns whether there
/// was one. Slang crashes when it differentiates a `while` whose condition has `&&`, and leaves no
/// room for a last pass that only reaches a `break`.
bool respell_bounded_loops(hlsl::Text& text);

/// Makes a loop that outruns its [MaxIters] in a backward pass an error, which names the loop if
/// the module has line information.
void guard_loop_bounds(spirv::Module& module, const Source& source);

}  // namespace pumice::compile
