#pragma once

// Copies of an array with slices removed or added. No axis stands for the flattened array.

#include <cstdint>
#include <optional>

#include "pumice/numpy/arguments.hpp"
#include "pumice/numpy/indexing.hpp"

namespace pumice::numpy {

/// Returns a copy without the slices that `index` selects along an axis. This is NumPy's `delete`.
/// It waits for the device, to learn the shape.
PUMICE_API Buffer erase(const Buffer& x, const Index& index, std::optional<std::int64_t> axis = {});

/// Returns a copy with `values` inserted along an axis, before one position or before each of a
/// vector of them. It waits for the device.
PUMICE_API Buffer insert(const Buffer& x, const ArrayLike& positions, const ArrayLike& values,
                         std::optional<std::int64_t> axis = {});

}  // namespace pumice::numpy
