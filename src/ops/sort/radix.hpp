#pragma once

// A stable least-significant-digit radix sort, for long rows. See shaders/sort.glsl.

#include "ops/sort/keys.hpp"

namespace pumice::ops {

/// Sorts keys of one word. Their array must start at a multiple of 16 bytes.
SortedRows radix_sort(const RowSort& sort);

}  // namespace pumice::ops
