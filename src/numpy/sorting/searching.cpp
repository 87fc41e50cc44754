#include "pumice/numpy/searching.hpp"

#include <array>
#include <cmath>
#include <cstddef>
#include <string_view>

#include "numpy/arguments.hpp"
#include "numpy/sorting/common.hpp"
#include "ops/scan/compaction.hpp"
#include "ops/sort/ordering.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/statistics.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

Buffer nonzero_positions(std::string_view function, const Buffer& x) {
    scalar_of(function, x);
    return ops::true_positions(astype(x, Scalar::boolean, false));
}

/// Returns the int64 indices of the nonzero elements along each axis.
std::vector<Buffer> nonzero_indices(std::string_view function, const Buffer& x) {
    Buffer rest = nonzero_positions(function, x);
    std::vector<Buffer> indices;
    for (std::size_t axis = x.shape().size() - 1; axis > 0; --axis) {
        const std::uint64_t length = x.count() == 0 ? 1 : x.shape()[axis];
        indices.insert(indices.begin(), as_result(remainder(rest, length), Scalar::i64));
        rest = floor_divide(rest, length);
    }
    indices.insert(indices.begin(), as_result(rest, Scalar::i64));
    return indices;
}

/// Replaces the NaNs with `worst`, after checking that each slice along the axes has a number.
Buffer without_nans(std::string_view function, const Buffer& x, const Axes& axes, double worst) {
    if (!is_float(real_type_of(scalar_of(function, x))) || x.count() == 0) return x;
    if (any(all(isnan(x), {.axis = axes})).read().to<bool>())
        throw ValueError(text::cat(function, ": a slice holds only NaNs."));
    return where(isnan(x), worst, x);
}

void require_same_length(std::string_view function, std::string_view name, const Buffer& x,
                         std::string_view other_name, const Buffer& other) {
    require_vector(function, name, x);
    require_device(function, x, other.device());
    if (x.count() == other.count()) return;
    throw ValueError(text::cat(function, ": '", name, "' has ", x.count(), " elements, but '",
                               other_name, "' has ", other.count(), "."));
}

/// Interpolates real values within the points. The special cases for infinities are NumPy's.
Buffer interpolated(const Buffer& x, const Buffer& xp, const Buffer& fp, const Buffer& places) {
    const Buffer before = subtract(places, 1);
    const auto at = [](const Buffer& table, const Buffer& indices) {
        return take(table, indices, 0, IndexMode::clip);
    };
    const Buffer x0 = at(xp, before), x1 = at(xp, places), f0 = at(fp, before), f1 = at(fp, places);
    const Buffer slope = divide(subtract(f1, f0), subtract(x1, x0));
    const Buffer forward = add(multiply(slope, subtract(x, x0)), f0);
    const Buffer backward = add(multiply(slope, subtract(x, x1)), f1);
    const Buffer fallback = where(logical_and(isnan(backward), equal(f0, f1)), f0, backward);
    const Buffer inside = where(equal(x, x0), f0, where(isnan(forward), fallback, forward));
    return xp.count() == 1 ? broadcast_to(last_axis_item(fp, 0), x.shape())
                           : where(isnan(x), x, inside);
}

/// Interpolates float64 `x` at float64 points, between float64 or complex128 values.
Buffer interpolate(const Buffer& x, const Buffer& xp, const Buffer& fp,
                   const InterpOptions& options) {
    const Scalar type = fp.dtype()->scalar;
    const Buffer places = ops::sorted_places(xp, x, true);
    Buffer inside = interpolated(x, xp, real(fp), places);
    if (is_complex(type)) {
        inside = astype(inside, type);
        assign(imag(inside), interpolated(x, xp, imag(fp), places));
    }
    const auto beyond = [&](const std::optional<ArrayLike>& given, std::uint64_t index) {
        return given ? asarray(*given, {type, x.device()}) : last_axis_item(fp, index);
    };
    const std::uint64_t last = xp.count() - 1;
    return where(less(x, last_axis_item(xp, 0)), beyond(options.left, 0),
                 where(greater(x, last_axis_item(xp, last)), beyond(options.right, last), inside));
}

}  // namespace

std::vector<Buffer> nonzero(const Buffer& x) {
    if (x.shape().empty())
        throw ValueError(
            "nonzero: an array of no dimensions has no indices. Use atleast_1d first.");
    return nonzero_indices("nonzero", x);
}

Buffer flatnonzero(const Buffer& x) {
    return as_result(nonzero_positions("flatnonzero", x), Scalar::i64);
}

Buffer argwhere(const Buffer& x) {
    if (!x.shape().empty()) return stack(nonzero_indices("argwhere", x), 1);
    return empty({nonzero_positions("argwhere", x).count(), 0}, {Scalar::i64, x.device()});
}

Buffer extract(const Buffer& condition, const Buffer& x) {
    return compress(ravel(condition), ravel(x));
}

std::vector<Buffer> tril_indices(std::uint64_t rows, std::uint64_t columns, std::int64_t k,
                                 const Device& device) {
    return nonzero(tril(ones({rows, columns}, {Scalar::boolean, device}), k));
}

std::vector<Buffer> triu_indices(std::uint64_t rows, std::uint64_t columns, std::int64_t k,
                                 const Device& device) {
    return nonzero(triu(ones({rows, columns}, {Scalar::boolean, device}), k));
}

Buffer nanargmin(const Buffer& x, const ReduceOptions& options) {
    return argmin(without_nans("nanargmin", x, options.axis, HUGE_VAL), options);
}

Buffer nanargmax(const Buffer& x, const ReduceOptions& options) {
    return argmax(without_nans("nanargmax", x, options.axis, -HUGE_VAL), options);
}

Buffer searchsorted(const Buffer& sorted, const ArrayLike& values, const SearchOptions& options) {
    require_vector("searchsorted", "x1", sorted);
    auto [haystack, needles] = comparable("searchsorted", sorted, values);
    if (const std::optional<Buffer>& sorter = options.sorter) {
        if (!is_integer(scalar_of("searchsorted", *sorter)))
            throw TypeError("searchsorted: 'sorter' must hold integers.");
        require_same_length("searchsorted", "sorter", *sorter, "x1", sorted);
        haystack = ops::reordered_rows(haystack, *sorter);
    }
    return as_result(ops::sorted_places(haystack, needles, options.side == Side::right),
                     Scalar::i64);
}

Buffer digitize(const Buffer& x, const Buffer& bins, bool right) {
    real_scalar_of("digitize", x);
    real_scalar_of("digitize", bins);
    require_vector("digitize", "bins", bins);
    const SearchOptions options{.side = right ? Side::left : Side::right};
    const std::uint64_t count = bins.count();
    if (count < 2) return searchsorted(bins, x, options);

    const Buffer lower = last_axis_range(bins, 0, count - 1),
                 upper = last_axis_range(bins, 1, count);
    if (!any(less(upper, lower)).read().to<bool>()) return searchsorted(bins, x, options);
    if (any(greater(upper, lower)).read().to<bool>())
        throw ValueError("digitize: 'bins' must be monotonically increasing or decreasing.");
    return subtract(count, searchsorted(flip(bins), x, options));
}

Buffer interp(const ArrayLike& x, const Buffer& xp, const Buffer& fp,
              const InterpOptions& options) {
    real_scalar_of("interp", xp);
    require_vector("interp", "xp", xp);
    require_same_length("interp", "fp", fp, "xp", xp);
    if (xp.count() == 0) throw ValueError("interp: there are no points to interpolate between.");
    const Buffer points = astype(xp, Scalar::f64, false);
    const Buffer at = comparable("interp", x, points).first;
    real_scalar_of("interp", at);
    const Buffer values = astype(fp, promote_types(scalar_of("interp", fp), Scalar::f64), false);
    if (!options.period) return interpolate(at, points, values, options);

    const double period = std::abs(*options.period);
    if (period == 0) throw ValueError("interp: 'period' must not be zero.");
    const Buffer phases = remainder(points, period), order = ops::sorting_order(phases, false);
    // The last point of the period before, and the first of the one after, close the gaps.
    const auto extended = [&](const Buffer& table, double shift) {
        const Buffer sorted = ops::reordered_rows(table, order);
        const std::uint64_t count = table.count();
        return concat(std::array{subtract(last_axis_range(sorted, count - 1, count), shift), sorted,
                                 add(last_axis_range(sorted, 0, 1), shift)});
    };
    return interpolate(remainder(at, period), extended(phases, period), extended(values, 0), {});
}

}  // namespace pumice::numpy
