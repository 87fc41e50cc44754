#pragma once

// Repairs and guards the arrays in which Slang's backward derivatives keep the state of loops.
//
// To differentiate a loop, Slang runs it forwards, stores each iteration's values in local arrays
// (checkpoints), and then runs it backwards. The arrays get their lengths from [MaxIters], and
// nothing tests the index. They are told from a user's arrays by the type of that length, which is
// unsigned: Slang makes every length in the source an `int`.

#include <functional>
#include <string>
#include <string_view>

#include "spirv/ir/module.hpp"
#include "spirv/ir/source_line.hpp"

namespace pumice::spirv {

/// Returns whether the code indexes any checkpoints with a variable.
bool uses_checkpoints(const Module& module);

/// Reverses the indices of the checkpoints of nested loops. Slang 2026.12 gives such an array the
/// outer loop's length first, but indexes it with the inner loop's counter first, which is out of
/// bounds unless the lengths are equal. Throws CompileError for an access that it cannot repair.
void order_checkpoint_indices(Module& module, std::string_view shader);

/// Keeps each index of a checkpoint within its array, and sets an overrun flag (loop_check.hpp) if
/// a loop has more iterations than the array has room for. `describe` gives the error message for
/// the loop at a line, which is 0 if the module has no lines.
void guard_checkpoints(Module& module,
                       const std::function<std::string(const SourceLine&)>& describe);

}  // namespace pumice::spirv
