#pragma once

// Moves a block between push constants and a buffer.
//
// The host supplies push constants as it records a command, which is quicker than binding a buffer.
// But a program whose constants are computed on the device must read them from a buffer.

#include <cstddef>
#include <cstdint>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Turns the program's push constants into a read-only storage buffer with the same layout, at
/// `slot`, which must be free. The parameters keep their order.
Program with_buffered_push_constants(const Program& program, std::uint32_t slot);

/// Turns the uniform buffer that is parameter `index` into push constants. It must hold only 32-bit
/// and 64-bit scalars, and fit the device's limit. The program stays as it is if it has push
/// constants already, or passes on a pointer into the block.
Program with_pushed_uniforms(Program program, std::size_t index);

}  // namespace pumice::spirv
