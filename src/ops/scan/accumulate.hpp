#pragma once

// Running sums, products and extremes of any type, along any axis.

#include <cstddef>

#include "array/array.hpp"
#include "pumice/buffer.hpp"

namespace pumice::ops {

/// Returns the inclusive scan of any view along an axis, in the view's own type, and with the same
/// bits on every run. `reducer` is `sum`, `product`, `min` or `max`.
Buffer accumulate(array::Reducer reducer, const Buffer& x, std::size_t axis);

}  // namespace pumice::ops
