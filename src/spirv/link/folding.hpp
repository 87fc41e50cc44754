#pragma once

// Works out expressions of constants.

#include <cstdint>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

std::int64_t sign_extended(std::uint64_t bits, std::uint32_t width);

/// The plain constant of this scalar type that has the low bits of `bits`.
Instruction scalar_constant(const Instruction& type, Id result, std::uint64_t bits);

/// Makes a global a plain constant, if it is a composite or an integer or boolean expression of
/// plain constants. Conversions of floats are left to the driver.
void fold(Module& module, Position global);

}  // namespace pumice::spirv
