#include "pumice/numpy/sets.hpp"

#include "array/array.hpp"
#include "numpy/arguments.hpp"
#include "numpy/sorting/common.hpp"
#include "ops/scan/accumulate.hpp"
#include "ops/scan/compaction.hpp"
#include "ops/sort/ordering.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/statistics.hpp"
#include "support/scalars.hpp"

namespace pumice::numpy {
namespace {

/// Returns whether each item along the last axis differs from the one before, as the first does.
Buffer starts_of_runs(const Buffer& sorted, bool equal_nan) {
    const std::uint64_t count = sorted.shape().back();
    Buffer starts = ones({count}, {Scalar::boolean, sorted.device()});
    if (count < 2) return starts;
    const Buffer earlier = last_axis_range(sorted, 0, count - 1);
    const Buffer later = last_axis_range(sorted, 1, count);
    Buffer differs = not_equal(earlier, later);
    if (equal_nan && is_float(real_type_of(sorted.dtype()->scalar)))
        differs = logical_and(differs, logical_not(logical_and(isnan(earlier), isnan(later))));
    if (sorted.shape().size() > 1) differs = any(differs, {.axis = 0});
    assign(last_axis_range(starts, 1, count), differs);
    return starts;
}

/// Returns the elements of a vector at `indices`.
Buffer items_at(const Buffer& vector, const Buffer& indices) {
    return ops::reordered_rows(vector, indices);
}

/// Adds the results that `options` asks for, apart from the values. `order` sorts the items,
/// `starts` marks the first of each run of equal ones, and `firsts` holds the places of those.
Unique with_indices(Unique result, const UniqueOptions& options, const std::optional<Buffer>& order,
                    const Buffer& starts, const Buffer& firsts) {
    const Device device = starts.device();
    const Scalar index = ops::index_type(starts.count(), device.info());
    if (order && options.return_index)
        result.indices = as_result(items_at(*order, firsts), Scalar::i64);
    if (order && options.return_inverse) {
        const Buffer runs = ops::accumulate(array::Reducer::sum, astype(starts, index), 0);
        result.inverse_indices = empty(starts.shape(), {Scalar::i64, device});
        set_item(*result.inverse_indices, {*order}, subtract(runs, 1));
    }
    if (options.return_counts) {
        const Buffer end = full({1}, starts.count(), {index, device});
        result.counts = as_result(diff(firsts, 1, -1, {}, end), Scalar::i64);
    }
    return result;
}

Unique unique_slices(const Buffer& x, std::int64_t axis, const UniqueOptions& options) {
    const std::uint64_t count = x.shape()[resolve_axis("unique", axis, x.shape().size())];
    const auto width = static_cast<std::int64_t>(count == 0 ? 0 : x.count() / count);
    // Each column is one of the slices.
    const Buffer table = reshape(moveaxis(x, axis, -1), {width, static_cast<std::int64_t>(count)});
    const Scalar index = ops::index_type(count, x.device().info());
    const Buffer order = width == 0 ? arange(0, count, 1, {index, x.device()})
                                    : lexical_order(unstack(flip(table, 0)));
    // In NumPy, slices that hold a NaN are all distinct.
    const Buffer starts =
        starts_of_runs(take(table, order, 1), options.equal_nan && x.shape().size() == 1);
    const Buffer firsts = ops::true_positions(starts);
    return with_indices({take(x, items_at(order, firsts), axis)}, options, order, starts, firsts);
}

}  // namespace

Unique unique(const Buffer& x, const UniqueOptions& options) {
    scalar_of("unique", x);
    if (options.axis) return unique_slices(x, *options.axis, options);
    const Buffer flat = ravel(x);
    std::optional<Buffer> order;
    if (options.return_index || options.return_inverse) order = ops::sorting_order(flat, false);
    const Buffer sorted = order ? items_at(flat, *order) : ops::sorted_rows(flat, false);
    array::evaluate(sorted);
    const Buffer starts = starts_of_runs(sorted, options.equal_nan);
    const Buffer firsts = ops::true_positions(starts);
    Unique result = with_indices({items_at(sorted, firsts)}, options, order, starts, firsts);
    if (result.inverse_indices)
        result.inverse_indices =
            reshape(*result.inverse_indices, {x.shape().begin(), x.shape().end()});
    return result;
}

Buffer unique_values(const Buffer& x) { return unique(x, {.equal_nan = false}).values; }

Unique unique_counts(const Buffer& x) {
    return unique(x, {.return_counts = true, .equal_nan = false});
}

Unique unique_inverse(const Buffer& x) {
    return unique(x, {.return_inverse = true, .equal_nan = false});
}

Unique unique_all(const Buffer& x) {
    return unique(
        x,
        {.return_index = true, .return_inverse = true, .return_counts = true, .equal_nan = false});
}

Buffer isin(const ArrayLike& elements, const ArrayLike& candidates, bool invert) {
    // Signed integers and uint64 would be promoted to float64, which rounds them. Those that are
    // not negative can be compared as uint64.
    const auto *own = elements.get_if<Buffer>(), *other = candidates.get_if<Buffer>();
    if (own != nullptr && other != nullptr) {
        const Scalar a = scalar_of("isin", *own), b = scalar_of("isin", *other);
        if (is_integer(a) && is_integer(b) && !is_integer(promote_types(a, b))) {
            const Buffer bits = astype(*own, Scalar::u64, false);
            const Buffer found = logical_and(isin(bits, astype(*other, Scalar::u64, false)),
                                             less_equal(bits, iinfo(Scalar::i64).max));
            return not_equal(found, invert);
        }
    }
    const auto [needles, haystack] = comparable("isin", elements, candidates);
    if (haystack.count() == 0) return full(needles.shape(), invert, {.device = needles.device()});
    const Buffer sorted = ops::sorted_rows(ravel(haystack), false);
    const Buffer places = ops::sorted_places(sorted, needles, false);
    const Buffer nearest = take(sorted, places, 0, IndexMode::clip);
    return invert ? not_equal(nearest, needles) : equal(nearest, needles);
}

Buffer union1d(const Buffer& a, const Buffer& b) { return unique(append(a, b)).values; }

Buffer intersect1d(const Buffer& a, const Buffer& b) {
    const Buffer values = unique(astype(a, result_type(a, b), false)).values;
    return compress(isin(values, b), values);
}

Buffer setdiff1d(const Buffer& a, const Buffer& b) {
    const Buffer values = unique(a).values;
    return compress(isin(values, b, true), values);
}

}  // namespace pumice::numpy
