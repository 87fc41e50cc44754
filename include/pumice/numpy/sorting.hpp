#pragma once

// Sorting along an axis, and the statistics that need it.
//
// Every sort is stable. NaNs are equal to each other and greater than every number, and -0 equals
// +0. Complex numbers are ordered by their real parts, and then by their imaginary ones.

#include <cstdint>
#include <optional>
#include <vector>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

struct SortOptions {
    /// Without an axis, the array is flattened.
    std::optional<std::int64_t> axis = -1;
    bool descending = false;
};

/// Returns a sorted copy.
PUMICE_API Buffer sort(const Buffer& x, const SortOptions& options = {});
/// Returns the int64 indices that sort the array.
PUMICE_API Buffer argsort(const Buffer& x, const SortOptions& options = {});
/// Returns the indices that sort by the last key, its ties by the key before, and so on.
PUMICE_API Buffer lexsort(const std::vector<Buffer>& keys, std::int64_t axis = -1);

/// These sort the whole axis, which puts the elements at the positions `kth` in their places.
PUMICE_API Buffer partition(const Buffer& x, const std::vector<std::int64_t>& kth,
                            std::optional<std::int64_t> axis = -1);
PUMICE_API Buffer argpartition(const Buffer& x, const std::vector<std::int64_t>& kth,
                               std::optional<std::int64_t> axis = -1);

struct QuantileOptions {
    Axes axis{};
    bool keepdims = false;
};

/// Returns the middle element, or the mean of the two. A NaN among the elements gives NaN.
PUMICE_API Buffer median(const Buffer& x, const QuantileOptions& options = {});
/// Returns the median of the elements that are not NaN.
PUMICE_API Buffer nanmedian(const Buffer& x, const QuantileOptions& options = {});
/// Returns the quantiles `q`, from 0 to 1, interpolated linearly. The axes of `q` come first in the
/// result. If `q` is a Buffer, this waits for the device to read it.
PUMICE_API Buffer quantile(const Buffer& x, const ArrayLike& q,
                           const QuantileOptions& options = {});
/// This is `quantile`, with `q` from 0 to 100.
PUMICE_API Buffer percentile(const Buffer& x, const ArrayLike& q,
                             const QuantileOptions& options = {});

}  // namespace pumice::numpy
