#pragma once

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Computes OpSRem and OpSMod with a division, in code and in specialization constants. Without the
/// maintenance8 feature, Vulkan leaves both undefined if an operand is negative, and NVIDIA's
/// driver gives -7 % 3 as 0. The result has the dividend's sign for OpSRem, and the divisor's for
/// OpSMod.
void define_signed_remainders(Module& module);

}  // namespace pumice::spirv
