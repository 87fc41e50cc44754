#include "pumice/numpy/histograms.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstddef>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include "array/array.hpp"
#include "array/index_width.hpp"
#include "array/library.hpp"
#include "numpy/arguments.hpp"
#include "numpy/sorting/common.hpp"
#include "ops/histogram/histogram.hpp"
#include "ops/sort/ordering.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/statistics.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

/// Bins are indexed with int32, and one more index stands for the values above them.
constexpr std::int64_t most_bins = std::numeric_limits<std::int32_t>::max() - 1;

void check_bin_count(std::string_view function, double bins) {
    if (bins <= most_bins) return;
    throw LimitError(
        text::cat(function, " would need ", bins, " bins, but the limit is ", most_bins, "."));
}

/// Returns the least and the greatest of some elements, with one wait for the device.
Range extremes_of(const Buffer& x) {
    const Scalar type = is_float(x.dtype()->scalar) ? x.dtype()->scalar : Scalar::i64;
    const Array both = stack(std::array{min(x), max(x)}, 0, type).read();
    if (is_float(type)) {
        const std::vector<double> numbers = both.to_vector<double>();
        return {numbers[0], numbers[1]};
    }
    const std::vector<std::int64_t> numbers = both.to_vector<std::int64_t>();
    return {static_cast<double>(numbers[0]), static_cast<double>(numbers[1])};
}

std::optional<Buffer> checked_weights(std::string_view function, const Buffer& x,
                                      const std::optional<Buffer>& weights) {
    if (!weights) return std::nullopt;
    scalar_of(function, *weights);
    require_device(function, *weights, x.device());
    if (weights->shape() == x.shape()) return ravel(*weights);
    throw ValueError(text::cat(function, ": 'weights' has shape ", shape_text(weights->shape()),
                               ", but the array has shape ", shape_text(x.shape()), "."));
}

std::optional<Buffer> float64_weights(std::string_view function, const Buffer& x,
                                      const std::optional<Buffer>& given) {
    const std::optional<Buffer> weights = checked_weights(function, x, given);
    if (!weights) return std::nullopt;
    real_scalar_of(function, *weights);
    return astype(*weights, Scalar::f64, false);
}

/// Returns the edges of equal bins, with the roundings of NumPy's. They decide the bin of a value
/// that is on an edge.
Buffer equal_edges(std::string_view function, const Buffer& x, std::int64_t bins,
                   const std::optional<Range>& range) {
    if (bins < 1)
        throw ValueError(text::cat(function, ": 'bins' must be positive, not ", bins, "."));
    check_bin_count(function, static_cast<double>(bins));
    const Scalar type = is_float(x.dtype()->scalar) ? x.dtype()->scalar : Scalar::f64;
    auto [first, last] = range            ? *range
                         : x.count() == 0 ? Range{0, 1}
                                          : extremes_of(astype(x, type, false));
    if (!std::isfinite(first) || !std::isfinite(last) || first > last) {
        throw ValueError(text::cat(function, ": the range from ", first, " to ", last,
                                   " must be finite and ascending.",
                                   range ? "" : " Give a 'range' that leaves out the rest."));
    }
    // NumPy computes in the elements' type, unless it is given the range as Python's floats.
    const Scalar computed = !range                                  ? type
                            : is_supported(Scalar::f64, x.device()) ? Scalar::f64
                                                                    : Scalar::f32;
    const auto rounded = [&](double number) -> double {
        if (computed == Scalar::f64) return number;
        const auto constant = array::Constant::of(computed, std::complex(number));
        return std::bit_cast<std::array<float, 4>>(constant.bytes)[0];
    };
    if (first == last) {
        first = rounded(first - 0.5);
        last = rounded(last + 0.5);
    }
    const double step = rounded(rounded(last - first) / rounded(static_cast<double>(bins)));
    const double largest = std::nextafter(std::max(std::abs(first), std::abs(last)), 0.0);
    if (!std::isfinite(step) || step == 0 ||
        step < std::ldexp(finfo(type).eps, std::ilogb(largest))) {
        throw ValueError(text::cat(function, ": ", name_of(type), " cannot divide the range from ",
                                   first, " to ", last, " into ", bins,
                                   " bins. Use fewer bins, or another range."));
    }
    const Buffer index = arange(0, bins + 1, 1, {Scalar::i32, x.device()});
    const Buffer spaced = add(multiply(astype(index, computed), step), first);
    return astype(where(equal(index, bins), last, spaced), type, false);
}

Buffer edges_for(std::string_view function, const Buffer& x, const Bins& bins,
                 const std::optional<Range>& range) {
    real_scalar_of(function, x);
    const auto* edges = std::get_if<Buffer>(&bins);
    if (edges == nullptr) return equal_edges(function, x, std::get<std::int64_t>(bins), range);
    real_scalar_of(function, *edges);
    require_vector(function, "bins", *edges);
    require_device(function, *edges, x.device());
    const std::uint64_t count = edges->count();
    if (count == 0) throw ValueError(text::cat(function, ": 'bins' has no edges."));
    check_bin_count(function, static_cast<double>(count));
    const Buffer falls =
        greater(last_axis_range(*edges, 0, count - 1), last_axis_range(*edges, 1, count));
    if (any(falls).read().to<bool>())
        throw ValueError(text::cat(function, ": 'bins' must increase monotonically."));
    return *edges;
}

/// Returns the int32 index of each value's bin, which is out of range if it has none.
Buffer bin_indices(const Buffer& x, const Buffer& given_edges) {
    const auto [values, edges] = comparable("histogram", x, given_edges);
    const std::uint64_t bins = edges.count() - 1;
    return where(equal(values, last_axis_item(edges, bins)), static_cast<std::int64_t>(bins) - 1,
                 subtract(ops::sorted_places(edges, values, true), 1));
}

Buffer is_in_bins(const Buffer& indices, std::uint64_t bins) {
    return logical_and(greater_equal(indices, 0), less(indices, bins));
}

/// Sums real weights, or counts, by int32 index. Indices that are out of range are left out.
Buffer sums_by_index(const Buffer& indices, std::uint64_t bins,
                     const std::optional<Buffer>& weights) {
    const Device device = indices.device();
    const Scalar type = weights ? array::computed_as(weights->dtype()->scalar) : Scalar::i32;
    if (bins == 0 || indices.count() == 0) return zeros({bins}, {type, device});
    if (auto sums = ops::shared_histogram(indices, bins, std::nullopt, weights)) return *sums;

    Buffer sums = zeros({bins}, {type, device});
    const Buffer inside = is_in_bins(indices, bins);
    const array::Subscript subscript{where(inside, indices, 0), bins, sums.strides()[0]};
    const Buffer terms = weights ? astype(*weights, type, false) : ones({}, {type, device});
    array::scatter(broadcast_to(last_axis_item(sums, 0), indices.shape()), {&subscript, 1}, terms,
                   array::Combine::add, inside);
    return sums;
}

Buffer sums_by_value(const Buffer& x, const Buffer& edges, const std::optional<Buffer>& weights) {
    const Scalar type = weights ? weights->dtype()->scalar : Scalar::i64;
    if (is_complex(type)) {
        Buffer sums = astype(sums_by_value(x, edges, real(*weights)), type);
        assign(imag(sums), sums_by_value(x, edges, imag(*weights)));
        return sums;
    }
    if (type == Scalar::boolean)
        return astype(sums_by_value(x, edges, astype(*weights, Scalar::i32)), type);
    const std::uint64_t bins = edges.count() - 1;
    const auto [values, limits] = comparable("histogram", x, edges);
    std::optional<Buffer> sums;
    if (bins > 0 && x.count() > 0 && is_float(values.dtype()->scalar))
        sums = ops::shared_histogram(values, bins, limits, weights);
    return astype(sums ? *sums : sums_by_index(bin_indices(values, limits), bins, weights), type,
                  false);
}

/// A Portion is a range of the elements of the vectors that a histogram is made from.
struct Portion {
    Buffer of(const Buffer& vector) const { return last_axis_range(vector, begin, end); }
    std::optional<Buffer> of(const std::optional<Buffer>& vector) const {
        return vector ? std::optional(of(*vector)) : std::nullopt;
    }

    std::uint64_t begin, end;
};

/// Adds up the histograms that `sums_of` makes from portions of `count` elements. A portion's
/// counts fit int32, and its converted copy takes a bounded amount of memory.
Buffer sum_by_portions(std::uint64_t count, const std::function<Buffer(const Portion&)>& sums_of) {
    const std::uint64_t most = divide_up(array::wide_from(), 4);
    Buffer sums = sums_of({0, std::min(most, count)});
    for (std::uint64_t begin = most; begin < count; begin += most) {
        sums = add(sums, sums_of({begin, std::min(begin + most, count)}));
        array::evaluate(sums);
    }
    return sums;
}

Buffer widths_of(const Buffer& edges) { return astype(diff(edges), Scalar::f64, false); }

}  // namespace

Buffer bincount(const Buffer& x, const BincountOptions& options) {
    const Scalar type = scalar_of("bincount", x);
    require_vector("bincount", "x", x);
    if (x.count() > 0 && !is_integer(type) && type != Scalar::boolean)
        throw TypeError(text::cat("bincount counts integers, not ", name_of(type), "."));
    if (options.minlength < 0) throw ValueError("bincount: 'minlength' must not be negative.");
    const std::optional<Buffer> weights = float64_weights("bincount", x, options.weights);
    const auto [least, greatest] = x.count() == 0 ? Range{0, -1} : extremes_of(x);
    if (least < 0 || (x.count() > 0 && greatest < 0))
        throw ValueError("bincount: the elements must be from 0 to the largest int64.");
    const double bins = std::max(greatest + 1, static_cast<double>(options.minlength));
    check_bin_count("bincount", bins);
    return sum_by_portions(x.count(), [&](const Portion& portion) {
        const Buffer sums = sums_by_index(astype(portion.of(x), Scalar::i32, false),
                                          static_cast<std::uint64_t>(bins), portion.of(weights));
        return astype(sums, weights ? Scalar::f64 : Scalar::i64, false);
    });
}

Buffer histogram_bin_edges(const Buffer& x, const HistogramOptions& options) {
    checked_weights("histogram_bin_edges", x, options.weights);
    return edges_for("histogram_bin_edges", x, options.bins, options.range);
}

Histogram histogram(const Buffer& x, const HistogramOptions& options) {
    const std::optional<Buffer> weights = checked_weights("histogram", x, options.weights);
    const Buffer edges = edges_for("histogram", x, options.bins, options.range);
    const Buffer values = ravel(x);
    const Buffer sums = sum_by_portions(values.count(), [&](const Portion& portion) {
        return sums_by_value(portion.of(values), edges, portion.of(weights));
    });
    return {options.density ? divide(divide(sums, widths_of(edges)), sum(sums)) : sums, edges};
}

Histogram2d histogram2d(const Buffer& x, const Buffer& y, const Histogram2dOptions& options) {
    require_vector("histogram2d", "x", x);
    if (y.shape() != x.shape()) throw ValueError("histogram2d: 'x' and 'y' must have one length.");
    const auto [xs, ys] = comparable("histogram2d", x, y);
    const std::optional<Buffer> weights = float64_weights("histogram2d", x, options.weights);
    // With a range, NumPy's edges are float64 whatever the elements are.
    const auto edges_along = [&](const Buffer& values, std::size_t axis) {
        real_scalar_of("histogram2d", values);
        const std::optional<Range>& range = options.range.at(axis);
        return edges_for("histogram2d", range ? astype(values, Scalar::f64, false) : values,
                         options.bins.at(axis), range);
    };
    const Buffer x_edges = edges_along(xs, 0), y_edges = edges_along(ys, 1);
    const std::uint64_t rows = x_edges.count() - 1, columns = y_edges.count() - 1;
    check_bin_count("histogram2d", static_cast<double>(rows * columns));

    const auto sums_of = [&](const Portion& portion) {
        const Buffer row = bin_indices(portion.of(xs), x_edges);
        const Buffer column = bin_indices(portion.of(ys), y_edges);
        const Buffer cell = where(logical_and(is_in_bins(row, rows), is_in_bins(column, columns)),
                                  add(multiply(row, columns), column), -1);
        return astype(sums_by_index(cell, rows * columns, portion.of(weights)), Scalar::f64, false);
    };
    Buffer sums = reshape(sum_by_portions(x.count(), sums_of),
                          {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns)});
    if (options.density) {
        const Buffer by_row = divide(sums, expand_dims(widths_of(x_edges), 1));
        sums = divide(divide(by_row, widths_of(y_edges)), sum(sums));
    }
    return {sums, x_edges, y_edges};
}

}  // namespace pumice::numpy
