#pragma once

// Running sums, products and extremes along an axis. Results have the same bits on every run.

#include <cstdint>
#include <optional>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

struct CumulativeOptions {
    /// It may be left out for an array of one axis. `cumsum` and `cumprod` then flatten any array.
    std::optional<std::int64_t> axis{};
    /// The type of the result. By default, booleans and integers are widened to 64 bits.
    std::optional<Scalar> dtype{};
    /// Whether the result starts with the sum or product of no elements, and so is one longer.
    bool include_initial = false;
};

PUMICE_API Buffer cumulative_sum(const Buffer& x, const CumulativeOptions& options = {});
PUMICE_API Buffer cumulative_prod(const Buffer& x, const CumulativeOptions& options = {});
PUMICE_API Buffer cumsum(const Buffer& x, const CumulativeOptions& options = {});
PUMICE_API Buffer cumprod(const Buffer& x, const CumulativeOptions& options = {});

/// These are NumPy's `minimum.accumulate` and `maximum.accumulate`, in which a NaN wins.
PUMICE_API Buffer cumulative_min(const Buffer& x, std::int64_t axis = 0);
PUMICE_API Buffer cumulative_max(const Buffer& x, std::int64_t axis = 0);

}  // namespace pumice::numpy
