// Statistics that are composed of several reductions: averages, covariances and comparisons.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/statistics/results.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/products.hpp"
#include "pumice/numpy/statistics.hpp"

namespace pumice::numpy {
namespace {

/// Returns weights with the shape of `x`, given those for its reduced axes.
Buffer weights_for(const Buffer& x, const Buffer& weights, const Axes& axes) {
    if (weights.shape() == x.shape()) return weights;
    if (!axes.listed) {
        throw TypeError(text::cat("average: weights of the shape ", shape_text(weights.shape()),
                                  " for an array of the shape ", shape_text(x.shape()),
                                  " need an 'axis'."));
    }
    const std::size_t ndim = x.shape().size();
    axis_mask("average", axes, ndim);
    Shape expected;
    std::vector<std::int64_t> sources;
    for (const std::int64_t axis : *axes.listed) {
        sources.push_back(static_cast<std::int64_t>(ndim - axes.listed->size() + expected.size()));
        expected.push_back(x.shape()[resolve_axis("average", axis, ndim)]);
    }
    if (weights.shape() != expected) {
        throw ValueError(text::cat("average: the weights have the shape ",
                                   shape_text(weights.shape()), ", but the reduced axes have ",
                                   shape_text(expected), "."));
    }
    expected.insert(expected.begin(), ndim - expected.size(), 1);
    return broadcast_to(moveaxis(broadcast_to(weights, expected), sources, axes), x.shape());
}

bool is_true_everywhere(const Buffer& x) { return all(x).read().to<bool>(); }

/// Returns a matrix with a row for each variable.
Buffer variables_of(std::string_view function, const Buffer& x, bool rowvar) {
    if (x.shape().size() > 2) {
        throw ValueError(text::cat(function, ": the data has the shape ", shape_text(x.shape()),
                                   ", but may have at most two dimensions."));
    }
    return rowvar || x.shape().size() < 2 ? atleast_2d(x) : matrix_transpose(x);
}

Scalar covariance_type(std::string_view function, const Buffer& x,
                       const CovarianceOptions& options) {
    Scalar type = promote_types(scalar_of(function, x), Scalar::f64);
    if (options.y) type = promote_types(type, scalar_of(function, *options.y));
    return options.dtype.value_or(type);
}

Buffer covariance_matrix(std::string_view function, const Buffer& x,
                         const CovarianceOptions& options) {
    const Scalar type = summed_as(inexact_type(covariance_type(function, x, options)));
    Buffer data = converted(variables_of(function, x, options.rowvar), type);
    if (options.y) {
        const Buffer more = converted(variables_of(function, *options.y, options.rowvar), type);
        data = concat(std::array{data, more});
    }
    const Buffer deviations = subtract(data, mean(data, {.axis = 1, .keepdims = true}));
    const Buffer products =
        matmul(deviations, matrix_transpose(is_complex(type) ? conj(deviations) : deviations));
    const auto observations = static_cast<double>(data.shape()[1]);
    return divide(products, std::max(observations - options.correction, 0.0));
}

}  // namespace

Buffer average(const Buffer& x, const std::optional<Buffer>& weights, const Axes& axis,
               bool keepdims) {
    const ReduceOptions options{.axis = axis, .keepdims = keepdims};
    if (!weights) return mean(x, options);
    const Scalar type =
        promote_types(inexact_type(scalar_of("average", x)), scalar_of("average", *weights));
    const Buffer factors = weights_for(x, converted(*weights, summed_as(type)), axis);
    return finished(divide(sum(multiply(x, factors), options), sum(factors, options)), type);
}

bool allclose(const ArrayLike& a, const ArrayLike& b, const Tolerance& tolerance) {
    return is_true_everywhere(isclose(a, b, tolerance));
}

bool array_equal(const Buffer& a, const Buffer& b, bool equal_nan) {
    if (a.shape() != b.shape()) return false;
    const Buffer same = equal(a, b);
    return is_true_everywhere(equal_nan ? logical_or(same, logical_and(isnan(a), isnan(b))) : same);
}

Buffer cov(const Buffer& x, const CovarianceOptions& options) {
    const Buffer matrix = covariance_matrix("cov", x, options);
    return converted(squeeze(matrix), covariance_type("cov", x, options));
}

Buffer corrcoef(const Buffer& x, const CovarianceOptions& options) {
    const Buffer matrix = covariance_matrix("corrcoef", x, options);
    const Buffer deviations = sqrt(real(diagonal(matrix)));
    Buffer result = divide(divide(matrix, expand_dims(deviations, 1)), deviations);
    // Rounding can take a coefficient just beyond its range.
    if (is_complex(result.dtype()->scalar)) {
        for (const Buffer& part : {real(result), imag(result)}) assign(part, clip(part, -1, 1));
    } else {
        result = clip(result, -1, 1);
    }
    return finished(squeeze(result), covariance_type("corrcoef", x, options));
}

}  // namespace pumice::numpy
