#pragma once

#include <cstdint>

#include "pumice/buffer.hpp"

namespace pumice::ops {

/// Multiplies batches of matrices that have any strides and any size, and returns a packed result.
///
/// The operands are not empty, have shapes (..., M, K) and (..., K, N) of the same number of axes,
/// and have one type: int8, int32, int64 or a float of 16 bits or more. `output` is the type of
/// their sums, or their own if they are floats.
Buffer multiply_views(const Buffer& a, const Buffer& b, Scalar output);

/// Returns how many rows of `a` meet the same matrix of `b`: those of its own matrix, and of the
/// innermost batch axes along which `b` is broadcast. They can be multiplied as one tall matrix.
std::uint64_t stacked_rows(const Shape& a, const Shape& b);

}  // namespace pumice::ops
