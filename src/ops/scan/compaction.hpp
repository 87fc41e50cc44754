#pragma once

// Stream compaction: the positions at which a mask is true.

#include "pumice/buffer.hpp"

namespace pumice::ops {

/// Returns the ascending positions, in row-major order, of the true elements of a view of booleans
/// of any shape. They are int32, which every device has, or int64 for a mask of 2^31 elements or
/// more. This waits for the device once, to learn how many there are.
Buffer true_positions(const Buffer& mask);

}  // namespace pumice::ops
