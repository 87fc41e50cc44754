#pragma once

// A workaround for SwiftShader, which keeps pointers apart from other values. It crashes on a
// device address in a struct, an array, a variable or an OpPhi.

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Makes the program hold each device address as two words, and cast them to a pointer only to
/// access memory. Layouts do not change.
Program with_addresses_as_integers(Program program);

}  // namespace pumice::spirv
