#pragma once

// A driver workaround for OpArrayLength on an array of buffers. When the buffer is chosen by an
// index that varies, lavapipe gives the whole subgroup the length from its first invocation's
// buffer.

#include <cstdint>
#include <span>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Returns whether a valid module queries the length of a runtime array.
bool queries_array_length(std::span<const std::uint32_t> code);

/// Rewrites each length query on a dynamically indexed array of buffers, so that it queries every
/// buffer with a constant index and then selects among the results.
Program with_array_length_workaround(Program program);

}  // namespace pumice::spirv
