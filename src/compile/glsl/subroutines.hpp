#pragma once

#include "compile/glsl/code.hpp"

namespace pumice::compile::glsl {

/// Turns each subroutine uniform into a loose `uint`, and each call through it into a choice among
/// the subroutines of its type. A subroutine's number is its `index`, or else the lowest free one,
/// in the order of the definitions.
void rewrite_subroutines(Code& code);

}  // namespace pumice::compile::glsl
