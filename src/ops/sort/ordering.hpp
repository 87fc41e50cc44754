#pragma once

// Sorts and searches views of any shape and type, in the order of shaders/keys.glsl. A row is the
// elements along the last axis. The sorts are stable, in either direction.

#include "ops/sort/keys.hpp"
#include "pumice/buffer.hpp"

namespace pumice::ops {

/// Sorts by the method that suits the size. Keys of several words take no Payload::values.
SortedRows sort_rows(const RowSort& sort);

/// Returns the indices that sort each row, of the row's `index_type`.
Buffer sorting_order(const Buffer& x, bool descending);
/// Returns a copy in which each row is sorted.
Buffer sorted_rows(const Buffer& x, bool descending);
/// Returns the elements of each row at the indices in the same row of `order`.
Buffer reordered_rows(const Buffer& x, const Buffer& order);

/// Returns the index at which each value belongs in an ascending vector of the same type. The
/// indices have the vector's `index_type`.
Buffer sorted_places(const Buffer& sorted, const Buffer& values, bool after_equal);

}  // namespace pumice::ops
