#pragma once

// Reductions along axes: sums, extremes, means and variances.
//
// They are deferred, so each becomes one kernel with the element-wise work around it. Sums of
// floats are compensated, and those of 16-bit floats are formed in float32 and rounded once.

#include <optional>

#include "pumice/numpy/arguments.hpp"
#include "pumice/numpy/elementwise.hpp"

namespace pumice::numpy {

/// A ReduceOptions holds the arguments of a reduction, as in `sum(x, {.axis = -1})`. A function
/// throws a TypeError for a member that NumPy's function of its name does not take.
struct ReduceOptions {
    Axes axis{};
    /// Whether the reduced axes stay in the result, with length 1.
    bool keepdims = false;
    /// The type of a sum, a product, a mean or a variance, to which the elements are converted.
    std::optional<Scalar> dtype{};
    /// What a variance subtracts from the number of elements before dividing: NumPy's `ddof`.
    double correction = 0;
    /// One more element for a sum, a product, a minimum or a maximum.
    std::optional<Number> initial{};
    /// Booleans, broadcast to the array, that say which elements count.
    std::optional<Buffer> where{};
    /// Where to store the result, which is then returned. It has the result's shape.
    std::optional<Buffer> out{};
};

// Booleans and signed integers give int64, and unsigned integers give uint64.
PUMICE_API Buffer sum(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer prod(const Buffer& x, const ReduceOptions& options = {});

// A NaN among the elements is the result. An empty axis is a ValueError, unless there is `initial`.
PUMICE_API Buffer min(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer max(const Buffer& x, const ReduceOptions& options = {});
/// Returns the maximum minus the minimum.
PUMICE_API Buffer ptp(const Buffer& x, const ReduceOptions& options = {});

// These give the first position of the extreme as an int64, along one axis or in the flat array.
PUMICE_API Buffer argmin(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer argmax(const Buffer& x, const ReduceOptions& options = {});

PUMICE_API Buffer all(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer any(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer count_nonzero(const Buffer& x, const ReduceOptions& options = {});

// Booleans and integers give float64, and no elements give NaN.
PUMICE_API Buffer mean(const Buffer& x, const ReduceOptions& options = {});
/// Returns the variance, from the deviations about the mean, so that a large mean costs no digits.
PUMICE_API Buffer var(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer std(const Buffer& x, const ReduceOptions& options = {});

// These leave out the elements that are NaN.
PUMICE_API Buffer nansum(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer nanprod(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer nanmin(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer nanmax(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer nanmean(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer nanvar(const Buffer& x, const ReduceOptions& options = {});
PUMICE_API Buffer nanstd(const Buffer& x, const ReduceOptions& options = {});

/// Returns the weighted mean. `weights` has the shape of `x`, or that of the reduced axes. Weights
/// that sum to zero give NaN or infinity.
PUMICE_API Buffer average(const Buffer& x, const std::optional<Buffer>& weights = {},
                          const Axes& axis = {}, bool keepdims = false);

// These two wait for the device.
PUMICE_API bool allclose(const ArrayLike& a, const ArrayLike& b, const Tolerance& tolerance = {});
PUMICE_API bool array_equal(const Buffer& a, const Buffer& b, bool equal_nan = false);

/// A CovarianceOptions holds the arguments of `cov` and `corrcoef`.
struct CovarianceOptions {
    /// More variables, with the same observations.
    std::optional<Buffer> y{};
    /// Whether each row is a variable. Otherwise each column is.
    bool rowvar = true;
    double correction = 1;
    /// The result's type. The default is float64, or complex128 for complex numbers.
    std::optional<Scalar> dtype{};
};
PUMICE_API Buffer cov(const Buffer& x, const CovarianceOptions& options = {});
PUMICE_API Buffer corrcoef(const Buffer& x, const CovarianceOptions& options = {});

}  // namespace pumice::numpy
