#pragma once

// Arrays as sets. The `unique` functions flatten the array and give its values in ascending order.
// They wait for the device to learn how many there are, and so cannot be recorded in a graph.

#include <cstdint>
#include <optional>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// A Unique holds an array's distinct values, and those of the int64 arrays that were asked for.
struct Unique {
    Buffer values;
    /// The position of each value's first occurrence in the flattened array.
    std::optional<Buffer> indices{};
    /// For each element of the array, the index of its value. It has the array's shape.
    std::optional<Buffer> inverse_indices{};
    /// How often each value occurs.
    std::optional<Buffer> counts{};
};

struct UniqueOptions {
    bool return_index = false;
    bool return_inverse = false;
    bool return_counts = false;
    /// Whether all NaNs count as one value.
    bool equal_nan = true;
    /// With an axis, the values are the slices along it, and the other results index that axis.
    std::optional<std::int64_t> axis{};
};

PUMICE_API Unique unique(const Buffer& x, const UniqueOptions& options = {});

/// In these forms of `unique`, from the array API standard, every NaN is distinct.
PUMICE_API Buffer unique_values(const Buffer& x);
PUMICE_API Unique unique_counts(const Buffer& x);
PUMICE_API Unique unique_inverse(const Buffer& x);
PUMICE_API Unique unique_all(const Buffer& x);

/// Returns whether each element equals any of `candidates`, or with `invert`, none of them.
PUMICE_API Buffer isin(const ArrayLike& elements, const ArrayLike& candidates, bool invert = false);

// These three return distinct values in ascending order: those of either array, those of both, and
// those of `a` that `b` lacks.
PUMICE_API Buffer union1d(const Buffer& a, const Buffer& b);
PUMICE_API Buffer intersect1d(const Buffer& a, const Buffer& b);
PUMICE_API Buffer setdiff1d(const Buffer& a, const Buffer& b);

}  // namespace pumice::numpy
