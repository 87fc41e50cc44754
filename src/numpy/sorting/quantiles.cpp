// The order statistics of pumice/numpy/sorting.hpp.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/sorting/common.hpp"
#include "ops/sort/ordering.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/sorting.hpp"
#include "pumice/numpy/statistics.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

/// Returns the elements sorted along a last axis, into which the reduced axes have been merged.
Buffer sorted_samples(std::string_view function, const Buffer& x, const QuantileOptions& options) {
    const Shape& shape = x.shape();
    const std::uint64_t mask = axis_mask(function, options.axis, shape.size());
    std::vector<std::int64_t> order, reduced, lengths;
    std::int64_t samples = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const bool is_reduced = (mask >> axis & 1U) != 0;
        const auto length = static_cast<std::int64_t>(shape[axis]);
        (is_reduced ? reduced : order).push_back(static_cast<std::int64_t>(axis));
        if (is_reduced) samples *= length;
        if (!is_reduced || options.keepdims) lengths.push_back(is_reduced ? 1 : length);
    }
    order.insert(order.end(), reduced.begin(), reduced.end());
    lengths.push_back(samples);
    return ops::sorted_rows(reshape(permute_dims(x, order), lengths), false);
}

/// Replaces the statistic of each row that holds a NaN, which has been sorted to the end.
Buffer with_nans(const Buffer& statistic, const Buffer& sorted) {
    if (!is_float(real_type_of(sorted.dtype()->scalar)) || sorted.count() == 0) return statistic;
    const Buffer last = last_axis_item(sorted, sorted.shape().back() - 1);
    return where(isnan(last), last, statistic);
}

/// Interpolates from the nearer end, as NumPy does, so that the results rise with the fraction.
Buffer between(const Buffer& low, const Buffer& high, const Buffer& fraction) {
    const Buffer gap = subtract(high, low);
    return where(less(fraction, 0.5), add(low, multiply(gap, fraction)),
                 subtract(high, multiply(gap, subtract(1, fraction))));
}

/// Returns the values of `q` divided by `whole`, and checks that they are from 0 to 1.
std::vector<double> checked_fractions(std::string_view function, const ArrayLike& q, double whole) {
    std::vector<double> fractions;
    if (const auto* number = q.get_if<Number>()) {
        const auto to_double = [&]<class T>(const T& value) -> double {
            if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(value);
            throw TypeError(text::cat(function, ": 'q' must be real."));
        };
        fractions.push_back(std::visit(to_double, number->value));
    } else {
        const auto* buffer = q.get_if<Buffer>();
        fractions = (buffer != nullptr ? buffer->read() : *q.get_if<Array>()).to_vector<double>();
    }
    for (double& fraction : fractions) {
        if (std::isnan(fraction) || fraction < 0 || fraction > whole) {
            throw ValueError(
                text::cat(function, ": 'q' must be from 0 to ", whole, ", not ", fraction, "."));
        }
        fraction /= whole;
    }
    return fractions;
}

Buffer quantiles(std::string_view function, const Buffer& x, const ArrayLike& q, double whole,
                 const QuantileOptions& options) {
    const Scalar own = real_scalar_of(function, x);
    if (own == Scalar::boolean)
        throw TypeError(text::cat(function, " cannot interpolate booleans. Convert them first."));
    std::vector<double> fractions = checked_fractions(function, q, whole);
    const Scalar promoted = result_type(x, q);
    // As in NumPy, the quantiles 0 and 1 of integers, if given as integers, keep the type.
    const Scalar type = is_float(promoted) ? promoted : whole == 1 ? own : Scalar::f64;
    const ArrayOptions like{type, x.device()};

    const Buffer sorted = sorted_samples(function, x, options);
    const std::uint64_t length = sorted.shape().back();
    if (length == 0)
        throw IndexError(text::cat(function, ": there are no elements to choose from."));
    // Each quantile lies after the element at one of these indices, by a fraction of the next gap.
    std::vector<std::int64_t> indices;
    for (double& fraction : fractions) {
        double index = 0;
        fraction = std::modf(fraction * static_cast<double>(length - 1), &index);
        indices.push_back(static_cast<std::int64_t>(index));
    }

    // One quantile needs no upload, and so can be recorded in a graph.
    if (q.get_if<Number>() != nullptr) {
        const auto index = static_cast<std::uint64_t>(indices[0]);
        const auto item = [&](std::uint64_t at) {
            return astype(last_axis_item(sorted, std::min(at, length - 1)), type, false);
        };
        const Buffer value = between(item(index), item(index + 1), full({}, fractions[0], like));
        return as_result(with_nans(value, sorted), type);
    }

    const Shape& q_shape =
        q.get_if<Buffer>() != nullptr ? q.get_if<Buffer>()->shape() : q.get_if<Array>()->shape;
    std::vector<std::int64_t> shape(q_shape.begin(), q_shape.end());
    const ArrayOptions index_like{ops::index_type(length, x.device().info()), x.device()};
    const Buffer below = reshape(asarray(Array::of(indices), index_like), shape);
    shape.resize(shape.size() + sorted.shape().size() - 1, 1);
    const Buffer samples = moveaxis(sorted, -1, 0);
    const auto items = [&](const Buffer& at) {
        return astype(take(samples, at, 0, IndexMode::clip), type, false);
    };
    const Buffer values = between(items(below), items(add(below, 1)),
                                  reshape(asarray(Array::of(fractions), like), shape));
    return as_result(with_nans(values, sorted), type);
}

}  // namespace

Buffer median(const Buffer& x, const QuantileOptions& options) {
    scalar_of("median", x);
    const Buffer sorted = sorted_samples("median", x, options);
    const std::uint64_t length = sorted.shape().back();
    const Buffer middle =
        length == 0 ? sorted : last_axis_range(sorted, (length - 1) / 2, (length / 2) + 1);
    return with_nans(mean(middle, {.axis = -1}), sorted);
}

Buffer nanmedian(const Buffer& x, const QuantileOptions& options) {
    const Scalar type = scalar_of("nanmedian", x);
    if (!is_float(real_type_of(type)) || x.count() == 0) return median(x, options);
    const Buffer sorted = sorted_samples("nanmedian", x, options);
    const Scalar index = ops::index_type(sorted.shape().back(), x.device().info());
    const Buffer count = sum(equal(sorted, sorted), {.axis = -1, .keepdims = true, .dtype = index});
    // The two middle places are the same if the count is odd. If it is 0, they hold NaNs.
    const Buffer middle = floor_divide(add(count, arange(-1, 1, 1, {index, x.device()})), 2);
    return mean(take_along_axis(sorted, middle), {.axis = -1});
}

Buffer quantile(const Buffer& x, const ArrayLike& q, const QuantileOptions& options) {
    return quantiles("quantile", x, q, 1, options);
}

Buffer percentile(const Buffer& x, const ArrayLike& q, const QuantileOptions& options) {
    return quantiles("percentile", x, q, 100, options);
}

}  // namespace pumice::numpy
