#pragma once

// Passes for operations that a source language defines more fully than the SPIR-V instruction that
// its compiler emits. Front ends call them on the compiler's module. Signed remainders are defined
// for every language, in link/remainders.hpp.

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Takes the count of each shift modulo the width of the shifted integer, as WGSL and HLSL do.
void wrap_shift_counts(Module& module);

/// Makes min, max and clamp of floats pass over a NaN operand, and makes round take a tie to the
/// even integer, as HLSL's do.
void define_nans_and_ties(Module& module);

/// Makes `a != b` true if either is NaN. naga emits the ordered comparison, which is false then.
void make_inequality_unordered(Module& module);

/// Makes a conversion to a wider integer extend the sign exactly if its operand is signed. naga
/// goes by the sign of the result, so that `i64(x)` would be negative for a large `u32`.
void widen_by_operand_sign(Module& module);

/// Decorates all floating-point arithmetic as NoContraction, so that the driver neither fuses nor
/// reorders it.
void forbid_contraction(Module& module);

}  // namespace pumice::spirv
