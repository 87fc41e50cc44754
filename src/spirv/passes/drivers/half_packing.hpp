#pragma once

// A workaround for SwiftShader, whose PackHalf2x16 turns an infinity into a NaN, and lets its
// surplus bits run into the other half of the word.

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Makes PackHalf2x16 encode infinities, NaNs and numbers beyond float16 without the driver.
Program with_half_overflow_workaround(Program program);

}  // namespace pumice::spirv
