#pragma once

#include "compile/glsl/code.hpp"

namespace pumice::compile::glsl {

/// Turns each `atomic_uint` into the only member of a storage block, so that it binds to a Buffer
/// of its own, and the functions of counters into those of memory. Throws SourceFault.
///
/// GLSL cannot pass memory by reference. So a parameter of type `atomic_uint` becomes a handle, the
/// number of a counter and an index into it, and the function chooses the counter by that number.
void rewrite_atomic_counters(Code& code);

}  // namespace pumice::compile::glsl
