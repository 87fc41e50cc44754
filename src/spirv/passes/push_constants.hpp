#pragma once

// The host supplies push constants as it records a command. A program whose constants are computed
// on the device must therefore read them from a buffer.

#include <cstdint>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Turns the program's push constants into a read-only storage buffer with the same layout, at
/// `slot`, which must be free. The parameters keep their order.
Program with_buffered_push_constants(const Program& program, std::uint32_t slot);

}  // namespace pumice::spirv
