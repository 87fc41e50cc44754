#pragma once

// Sorts and searches views of any shape and type, in the order of shaders/keys.glsl. A row is the
// elements along the last axis. The sorts are stable, in either direction.

#include "pumice/buffer.hpp"

namespace pumice::ops {

/// Returns the int32 indices that sort each row.
Buffer sorting_order(const Buffer& x, bool descending);
/// Returns a copy in which each row is sorted.
Buffer sorted_rows(const Buffer& x, bool descending);
/// Returns the elements of each row at the indices in the same row of `order`.
Buffer reordered_rows(const Buffer& x, const Buffer& order);

/// Returns the int32 index at which each value belongs in an ascending vector of the same type.
Buffer sorted_places(const Buffer& sorted, const Buffer& values, bool after_equal);

}  // namespace pumice::ops
