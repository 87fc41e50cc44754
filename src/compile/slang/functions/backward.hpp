#pragma once

#include "compile/functions.hpp"
#include "compile/slang/functions/lookup.hpp"

namespace pumice::compile {

/// Returns `FunctionDeclaration::backward` for a differentiable function: a generated function that
/// calls `bwd_diff`.
FunctionDeclaration backward_pass(const SlangScope& scope, const FunctionDeclaration& forward);

}  // namespace pumice::compile
