#pragma once

// Constant folding for expressions of specialization constants.

#include <cstdint>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Reads the low `width` bits as a two's-complement integer.
std::int64_t sign_extended(std::uint64_t bits, std::uint32_t width);

/// Makes an OpConstant, OpConstantTrue or OpConstantFalse of a scalar type from the low bits of
/// `bits`.
Instruction scalar_constant(const Instruction& type, Id result, std::uint64_t bits);

/// Inserts a constant of a scalar or vector type among the globals, with `bits` in every component.
Id insert_constant(Module& module, Position before, Id type, std::uint64_t bits);

/// Replaces an OpSpecConstantComposite, or an integer or boolean OpSpecConstantOp, with an ordinary
/// constant if its operands are ordinary constants. Anything else, such as a floating-point
/// conversion, is left for the driver.
void fold(Module& module, Position global);

}  // namespace pumice::spirv
