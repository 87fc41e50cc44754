#pragma once

// A stable merge sort of keys of any type, for short rows and for small arrays. See
// shaders/merge.glsl.

#include "ops/sort/keys.hpp"

namespace pumice::ops {

/// Returns whether the merge sort can do this sort, and is quicker at it than the radix sort.
bool suits_merge_sort(const RowSort& sort);

SortedRows merge_sort(const RowSort& sort);

}  // namespace pumice::ops
