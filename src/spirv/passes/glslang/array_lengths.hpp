#pragma once

#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Gives arrays one length if theirs are the same expression of specialization constants. glslang
/// generates `n * 2` anew wherever it is written, and then copies between arrays that SPIR-V takes
/// to be of different lengths.
void share_array_lengths(Module& module);

/// Throws CompileError if such an array is passed to an `out` or `inout` parameter. glslang takes
/// the two types to need a conversion, passes a temporary, and copies neither to it nor from it.
void check_output_arrays(const Module& module, std::string_view shader);

}  // namespace pumice::spirv
