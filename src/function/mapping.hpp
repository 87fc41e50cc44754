#pragma once

// Runs a function over its operands, as if all inputs were read before any output is written.

#include <cstddef>

#include "function/function_state.hpp"
#include "function/operands.hpp"

namespace pumice::function {

/// Records the dispatches for every element of `shape`, which is the operands' broadcast shape.
/// `bind` has the shader's own resources.
///
/// A view is used in place, whatever its strides. Only one that overlaps an output, or whose
/// scalars are not aligned, goes through a copy. Throws a ValueError if two outputs overlap.
void map_over(FunctionState& function, const Invocation& call, Operands& operands,
              const Shape& shape, const Record& bind);

}  // namespace pumice::function
