#pragma once

// Multiplies batches of matrices that have any strides and any size. The operands have shapes
// (..., M, K) and (..., K, N) of the same number of axes, and one type: int8, int32, int64 or a
// float of 16 bits or more. The result is not empty.

#include <cstdint>
#include <string_view>

#include "ops/matmul/epilogue.hpp"
#include "pumice/buffer.hpp"

namespace pumice::ops {

/// Stores the product in `c`, a view of its shape that overlaps nothing that is read. `method` is
/// as in MatmulOptions.
void multiply_into(const Buffer& c, const Buffer& a, const Buffer& b, const Epilogue& epilogue,
                   std::string_view method);

/// Returns the product as a new packed array. `output` is the type of the sums, or that of the
/// operands if they are floats.
Buffer multiply_views(const Buffer& a, const Buffer& b, Scalar output);

/// Returns how many rows of `a` meet the same matrix of `b`: those of its own matrix, and of the
/// innermost batch axes along which `b` is broadcast. They can be multiplied as one tall matrix.
std::uint64_t stacked_rows(const Shape& a, const Shape& b);

}  // namespace pumice::ops
