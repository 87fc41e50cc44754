#pragma once

// Maps a backward pass, and sums its gradients over the axes along which they are broadcast.

#include <span>

#include "function/function_state.hpp"
#include "function/operands.hpp"

namespace pumice::function {

/// Does what `map_over` does, but the leading axes of each of `gradients` need only broadcast to
/// `shape`. Each of its elements gets the sum of the values that the function gives for it.
void map_and_sum(FunctionState& function, const Invocation& call, const Operands& inputs,
                 std::span<const Operand> gradients, const Shape& shape, const Record& bind);

}  // namespace pumice::function
