#pragma once

// Finding elements: those that are not zero, and places in sorted arrays. Positions are int64.
//
// The length of the results of `nonzero`, `flatnonzero` and `argwhere` depends on the data, so
// these wait for the device, and cannot be recorded in a graph.

#include <cstdint>
#include <optional>
#include <vector>

#include "pumice/numpy/arguments.hpp"
#include "pumice/numpy/statistics.hpp"

namespace pumice::numpy {

/// Returns an array for each axis, with the indices of the nonzero elements in row-major order.
PUMICE_API std::vector<Buffer> nonzero(const Buffer& x);
/// Returns the positions of the nonzero elements in the flattened array.
PUMICE_API Buffer flatnonzero(const Buffer& x);
/// Returns a row of indices for each nonzero element.
PUMICE_API Buffer argwhere(const Buffer& x);
/// Returns the elements of the flattened `x` at which the flattened `condition` is not zero.
PUMICE_API Buffer extract(const Buffer& condition, const Buffer& x);

/// These two return the indices that `nonzero` gives for a triangle of a matrix: on and below
/// diagonal `k`, or on and above it.
PUMICE_API std::vector<Buffer> tril_indices(std::uint64_t rows, std::uint64_t columns,
                                            std::int64_t k = 0, const Device& device = {});
PUMICE_API std::vector<Buffer> triu_indices(std::uint64_t rows, std::uint64_t columns,
                                            std::int64_t k = 0, const Device& device = {});

/// These two do as `argmin` and `argmax`, without the NaNs. They wait for the device, since a slice
/// that holds nothing else is a ValueError.
PUMICE_API Buffer nanargmin(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer nanargmax(const Buffer& x, const ReduceOptions& options = {});

/// A Side says whether a value goes before or after the elements that equal it.
enum class Side : std::uint8_t { left, right };

struct SearchOptions {
    Side side = Side::left;
    /// The indices that sort the array, if it is not sorted itself.
    std::optional<Buffer> sorter{};
};

/// Returns the index at which each value would be inserted into an ascending array of one axis.
PUMICE_API Buffer searchsorted(const Buffer& sorted, const ArrayLike& values,
                               const SearchOptions& options = {});

/// Returns the index of each element's bin. The edges `bins` ascend or descend, and a bin includes
/// its left edge unless `right` is set. This waits for the device, to check the edges' order.
PUMICE_API Buffer digitize(const Buffer& x, const Buffer& bins, bool right = false);

struct InterpOptions {
    /// The results below the first point and above the last, by default the values there.
    std::optional<ArrayLike> left{}, right{};
    /// The period of the coordinates. With it, the points may be in any order.
    std::optional<double> period{};
};

/// Interpolates linearly at `x` between the values `fp` at the ascending points `xp`. The result is
/// float64 or complex128.
PUMICE_API Buffer interp(const ArrayLike& x, const Buffer& xp, const Buffer& fp,
                         const InterpOptions& options = {});

}  // namespace pumice::numpy
