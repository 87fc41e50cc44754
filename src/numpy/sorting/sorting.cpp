#include "pumice/numpy/sorting.hpp"

#include <string_view>

#include "array/array.hpp"
#include "numpy/arguments.hpp"
#include "numpy/sorting/common.hpp"
#include "ops/sort/ordering.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

/// Returns a view that has the axis last, or the flattened array if there is no axis.
Buffer as_rows(std::string_view function, const Buffer& x, std::optional<std::int64_t> axis) {
    scalar_of(function, x);
    if (!axis) return ravel(x);
    resolve_axis(function, *axis, x.shape().size());
    return moveaxis(x, *axis, -1);
}

/// Moves the last axis back to where `as_rows` took it from.
Buffer from_rows(const Buffer& rows, std::optional<std::int64_t> axis) {
    return axis ? moveaxis(rows, -1, *axis) : rows;
}

void check_positions(std::string_view function, const Buffer& x,
                     const std::vector<std::int64_t>& kth, std::optional<std::int64_t> axis) {
    const auto length = static_cast<std::int64_t>(
        axis ? x.shape()[resolve_axis(function, *axis, x.shape().size())] : x.count());
    for (const std::int64_t position : kth) {
        if (x.count() == 0 || (position >= -length && position < length)) continue;
        throw ValueError(text::cat(function, ": 'kth' is ", position,
                                   ", which is out of bounds for an axis of length ", length, "."));
    }
}

}  // namespace

Buffer sort(const Buffer& x, const SortOptions& options) {
    const Buffer rows = as_rows("sort", x, options.axis);
    return array::packed(from_rows(ops::sorted_rows(rows, options.descending), options.axis));
}

Buffer argsort(const Buffer& x, const SortOptions& options) {
    array::require_support(Scalar::i64, x.device().info());
    const Buffer rows = as_rows("argsort", atleast_1d(x), options.axis);
    return as_result(from_rows(ops::sorting_order(rows, options.descending), options.axis),
                     Scalar::i64);
}

Buffer lexsort(const std::vector<Buffer>& keys, std::int64_t axis) {
    if (keys.empty()) throw TypeError("lexsort needs at least one key.");
    for (const Buffer& key : keys) {
        require_device("lexsort", key, keys[0].device());
        if (key.shape() == keys[0].shape()) continue;
        throw ValueError(text::cat("lexsort: the keys must have one shape, but have ",
                                   shape_text(keys[0].shape()), " and ", shape_text(key.shape()),
                                   "."));
    }
    std::vector<Buffer> rows = keys;
    for (Buffer& key : rows) key = as_rows("lexsort", key, axis);
    return as_result(from_rows(lexical_order(rows), axis), Scalar::i64);
}

Buffer partition(const Buffer& x, const std::vector<std::int64_t>& kth,
                 std::optional<std::int64_t> axis) {
    check_positions("partition", x, kth, axis);
    return sort(x, {axis});
}

Buffer argpartition(const Buffer& x, const std::vector<std::int64_t>& kth,
                    std::optional<std::int64_t> axis) {
    check_positions("argpartition", atleast_1d(x), kth, axis);
    return argsort(x, {axis});
}

}  // namespace pumice::numpy
