// Norms and matrix powers.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/statistics/results.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/products.hpp"
#include "pumice/numpy/statistics.hpp"

namespace pumice::numpy::linalg {
namespace {

/// Returns the largest of some magnitudes, which is 0 if there are none, or else the smallest.
Buffer extreme(const Buffer& magnitudes, bool largest, ReduceOptions options) {
    if (!largest) return min(magnitudes, options);
    options.initial = Number{0.0};
    return max(magnitudes, options);
}

/// Returns the norm of the vectors along `options.axis`, in the precision of `x`.
Buffer p_norm(const Buffer& x, double order, const ReduceOptions& options) {
    const Scalar type = x.dtype()->scalar;
    if (order == 2)
        return sqrt(sum(is_complex(type) ? real(multiply(x, conj(x))) : square(x), options));
    if (order == 0) return sum(converted(not_equal(x, 0), real_type_of(type)), options);
    if (order == 1) return sum(abs(x), options);
    if (std::isinf(order)) return extreme(abs(x), order > 0, options);
    return pow(sum(pow(abs(x), order), options), 1 / order);
}

Buffer norm_of_matrices(std::string_view function, const Buffer& x, const NormOrder& order,
                        std::int64_t row_axis, std::int64_t column_axis, bool keepdims) {
    const Axes both{row_axis, column_axis};
    axis_mask(function, both, x.shape().size());
    const auto* name = std::get_if<std::string>(&order);
    if (name != nullptr && *name == "fro") return vector_norm(x, 2, both, keepdims);
    const double number = name != nullptr ? 0 : std::get<double>(order);
    if (std::abs(number) != 1 && !std::isinf(number)) {
        throw ValueError(text::cat(
            function, ": the order of a matrix norm must be 'fro', 1, -1, inf or -inf. The orders ",
            "2, -2 and 'nuc' need singular values, which pumice does not compute."));
    }
    const Buffer sums = vector_norm(x, 1, std::isinf(number) ? column_axis : row_axis, true);
    return extreme(sums, number > 0, {.axis = both, .keepdims = keepdims});
}

}  // namespace

Buffer vector_norm(const Buffer& x, double order, const Axes& axis, bool keepdims) {
    const Scalar type = inexact_type(scalar_of("vector_norm", x));
    axis_mask("vector_norm", axis, x.shape().size());
    const Buffer norms =
        p_norm(converted(x, summed_as(type)), order, {.axis = axis, .keepdims = keepdims});
    return finished(norms, real_type_of(type));
}

Buffer matrix_norm(const Buffer& x, const NormOrder& order, bool keepdims) {
    return norm_of_matrices("matrix_norm", x, order, -2, -1, keepdims);
}

Buffer norm(const Buffer& x, const std::optional<NormOrder>& order, const Axes& axis,
            bool keepdims) {
    const std::size_t count = axis.listed ? axis.listed->size() : x.shape().size();
    if (!order && (!axis.listed || count == 1)) return vector_norm(x, 2, axis, keepdims);
    if (count == 2) {
        const auto axes = axis.listed.value_or(std::vector<std::int64_t>{0, 1});
        return norm_of_matrices("norm", x, order.value_or("fro"), axes[0], axes[1], keepdims);
    }
    if (count != 1 || !order) {
        throw ValueError(text::cat("norm: a norm is taken over one axis or two, not ", count,
                                   ". vector_norm takes any number."));
    }
    if (const auto* name = std::get_if<std::string>(&*order))
        throw ValueError(text::cat("norm: the order of a vector norm cannot be '", *name, "'."));
    return vector_norm(x, std::get<double>(*order), axis, keepdims);
}

Buffer matrix_power(const Buffer& x, std::int64_t exponent) {
    const Scalar type = scalar_of("matrix_power", x);
    const Shape& shape = x.shape();
    if (shape.size() < 2 || shape.back() != shape[shape.size() - 2]) {
        throw ValueError(text::cat("matrix_power: the shape ", shape_text(shape),
                                   " is not that of square matrices."));
    }
    if (exponent < 0) {
        throw ValueError(text::cat("matrix_power: the exponent ", exponent,
                                   " needs an inverse, which pumice does not compute."));
    }
    std::optional<Buffer> result;
    for (Buffer power = x; exponent > 0; exponent /= 2) {
        if (exponent % 2 == 1) result = result ? matmul(*result, power) : copy(power);
        if (exponent > 1) power = matmul(power, power);
    }
    if (result) return *result;
    return copy(broadcast_to(eye(shape.back(), shape.back(), 0, {type, x.device()}), shape));
}

}  // namespace pumice::numpy::linalg
