#pragma once

#include <vector>

#include "compile/source.hpp"

namespace pumice::compile::hlsl {

/// In Unity, `#pragma kernel Blur RADIUS=3 FAST` names an entry point and the macros that it is
/// compiled with. If any such line of an HLSL source has macros, this returns a Source for each run
/// of kernels with the same ones. Otherwise it returns nothing.
std::vector<Source> kernel_variants(const Source& source);

}  // namespace pumice::compile::hlsl
