// Binds sorting.hpp and the headers that build on the same kernels: cumulative.hpp, searching.hpp,
// sets.hpp and histograms.hpp. Arrays have NumPy's parameter names, since the standard's are
// positional.

#include "pumice/numpy/sorting.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "arrays/operands.hpp"
#include "arrays/sequences.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/cumulative.hpp"
#include "pumice/numpy/histograms.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/searching.hpp"
#include "pumice/numpy/sets.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using Axis = std::optional<std::int64_t>;

std::optional<numpy::ArrayLike> optional_operand(nb::handle object) {
    return object.is_none() ? std::nullopt : std::optional(to_array_like(object));
}

/// Returns `result`, or casts it into the Buffer `out`, whatever is lost, and returns that.
AnyObject delivered(const Buffer& result, const AnyObject& out) {
    const std::optional<Buffer> target = to_out(out);
    if (!target) return AnyObject(to_object(result));
    if (target->shape() != result.shape()) throw ValueError("'out' must have the result's shape.");
    without_gil([&] { numpy::assign(*target, result); });
    return out;
}

/// Binds a function of one array.
void def_unary(nb::module_& xp, const char* name, Buffer (*function)(const Buffer&),
               const char* doc) {
    xp.def(
        name,
        [function](const ArrayLike& a) {
            const Buffer x = to_buffer(a);
            return without_gil([&] { return function(x); });
        },
        "a"_a, doc);
}

void bind_cumulative(nb::module_& xp, BufferClass& buffer) {
    using Function = Buffer (*)(const Buffer&, const numpy::CumulativeOptions&);
    const auto caller = [](Function function) {
        return [function](const ArrayLike& a, Axis axis, const DTypeLike& dtype,
                          const AnyObject& out, bool include_initial) {
            const Buffer x = to_buffer(a);
            const numpy::CumulativeOptions options{axis, to_optional_scalar(dtype),
                                                   include_initial};
            return delivered(without_gil([&] { return function(x, options); }), out);
        };
    };
    const auto def = [&](auto& scope, const char* name, Function function, const char* doc,
                         auto... array) {
        scope.def(name, caller(function), array..., "axis"_a = nb::none(), "dtype"_a = nb::none(),
                  "out"_a = nb::none(), nb::kw_only(), "include_initial"_a = false, doc);
    };
    const char* sums = "Running sums along an axis, or of the flattened array.";
    const char* products = "Running products along an axis, or of the flattened array.";
    def(xp, "cumulative_sum", numpy::cumulative_sum, "Running sums along an axis.", "x"_a);
    def(xp, "cumulative_prod", numpy::cumulative_prod, "Running products along an axis.", "x"_a);
    def(xp, "cumsum", numpy::cumsum, sums, "a"_a);
    def(xp, "cumprod", numpy::cumprod, products, "a"_a);
    def(buffer, "cumsum", numpy::cumsum, sums);
    def(buffer, "cumprod", numpy::cumprod, products);
}

/// Checks NumPy's `kind`, which changes nothing, since every sort is stable.
void check_kind(const std::optional<std::string>& kind) {
    constexpr std::array<std::string_view, 4> kinds{"quicksort", "mergesort", "heapsort", "stable"};
    if (!kind || std::ranges::find(kinds, *kind) != kinds.end()) return;
    throw ValueError(text::cat(
        "'kind' must be 'quicksort', 'mergesort', 'heapsort' or 'stable', not '", *kind, "'."));
}

std::vector<std::int64_t> to_positions(const AnyObject& kth) {
    if (auto listed = to_axes(kth).listed) return *listed;
    throw TypeError("'kth' must be an integer or a sequence of integers.");
}

void bind_sorts(nb::module_& xp, BufferClass& buffer) {
    const auto def = [](auto& scope, const char* name, const auto& function, const char* doc,
                        auto... array) {
        scope.def(name, function, array..., "axis"_a.none() = -1, "kind"_a = nb::none(),
                  nb::kw_only(), "descending"_a = false, "stable"_a.none() = true, doc);
    };
    const auto caller = [](Buffer (*function)(const Buffer&, const numpy::SortOptions&)) {
        return [function](const ArrayLike& a, Axis axis, const std::optional<std::string>& kind,
                          bool descending, std::optional<bool> /*stable*/) {
            check_kind(kind);
            const Buffer x = to_buffer(a);
            return without_gil([&] { return function(x, {axis, descending}); });
        };
    };
    const auto in_place = [](const Buffer& x, Axis axis, const std::optional<std::string>& kind,
                             bool descending, std::optional<bool> /*stable*/) {
        check_kind(kind);
        if (!axis) throw TypeError("sort: an array is sorted in place along an axis, not None.");
        without_gil([&] { numpy::assign(x, numpy::sort(x, {axis, descending})); });
    };
    const char* order = "The indices that sort the array stably, with NaNs as the greatest.";
    def(xp, "sort", caller(numpy::sort), "A stably sorted copy, with NaNs as the greatest.", "a"_a);
    def(xp, "argsort", caller(numpy::argsort), order, "a"_a);
    def(buffer, "argsort", caller(numpy::argsort), order);
    def(buffer, "sort", in_place, "Sorts the array in place, stably.");

    const auto def_partition = [&](const char* name, decltype(&numpy::partition) function,
                                   const char* doc) {
        xp.def(
            name,
            [function](const ArrayLike& a, const AnyObject& kth, Axis axis) {
                const Buffer x = to_buffer(a);
                const std::vector<std::int64_t> positions = to_positions(kth);
                return without_gil([&] { return function(x, positions, axis); });
            },
            "a"_a, "kth"_a, "axis"_a.none() = -1, doc);
    };
    def_partition("partition", numpy::partition,
                  "A copy with the elements at `kth` in sorted place.");
    def_partition("argpartition", numpy::argpartition, "The indices that partition the array.");

    xp.def(
        "lexsort",
        [](const nb::iterable& keys, std::int64_t axis) {
            std::vector<Buffer> arrays;
            for (const nb::handle key : keys)
                arrays.push_back(to_buffer(key, arrays.empty() ? nullptr : arrays.data()));
            return without_gil([&] { return numpy::lexsort(arrays, axis); });
        },
        "keys"_a, "axis"_a = -1, "The indices that sort by the last key, then by those before.");
}

void bind_quantiles(nb::module_& xp) {
    const auto def_median = [&](const char* name, decltype(&numpy::median) function,
                                const char* doc) {
        xp.def(
            name,
            [function](const ArrayLike& a, const AxesLike& axis, const AnyObject& out,
                       bool /*overwrite_input*/, bool keepdims) {
                const Buffer x = to_buffer(a);
                const numpy::QuantileOptions options{to_axes(axis), keepdims};
                return delivered(without_gil([&] { return function(x, options); }), out);
            },
            "a"_a, "axis"_a = nb::none(), "out"_a = nb::none(), "overwrite_input"_a = false,
            "keepdims"_a = false, doc);
    };
    def_median("median", numpy::median, "The middle element along axes, or the mean of the two.");
    def_median("nanmedian", numpy::nanmedian, "Does as `median`, without the NaNs.");
    const auto def = [&](const char* name, decltype(&numpy::quantile) function, const char* doc) {
        xp.def(
            name,
            [function](const ArrayLike& a, const ArrayLike& q, const AxesLike& axis,
                       const AnyObject& out, bool /*overwrite_input*/, std::string_view method,
                       bool keepdims) {
                if (method != "linear")
                    throw ValueError(
                        text::cat("'method' can only be 'linear', not '", method, "'."));
                const Buffer x = to_buffer(a);
                const numpy::ArrayLike levels = to_array_like(q);
                const numpy::QuantileOptions options{to_axes(axis), keepdims};
                return delivered(without_gil([&] { return function(x, levels, options); }), out);
            },
            "a"_a, "q"_a, "axis"_a = nb::none(), "out"_a = nb::none(), "overwrite_input"_a = false,
            "method"_a = "linear", "keepdims"_a = false, doc);
    };
    def("quantile", numpy::quantile, "The quantiles `q`, from 0 to 1, interpolated linearly.");
    def("percentile", numpy::percentile,
        "The percentiles `q`, from 0 to 100, interpolated linearly.");
}

BufferTuple nonzero(const ArrayLike& a) {
    const Buffer x = to_buffer(a);
    return to_buffer_tuple(without_gil([&] { return numpy::nonzero(x); }));
}

Buffer searchsorted(const ArrayLike& a, const ArrayLike& v, std::string_view side,
                    const ArrayLike& sorter) {
    if (side != "left" && side != "right")
        throw ValueError(
            text::cat("searchsorted: 'side' must be 'left' or 'right', not '", side, "'."));
    const numpy::ArrayLike values = to_array_like(v);
    const Buffer sorted = to_buffer(a, values.get_if<Buffer>());
    const numpy::SearchOptions options{side == "left" ? numpy::Side::left : numpy::Side::right,
                                       to_optional_buffer(sorter, sorted)};
    return without_gil([&] { return numpy::searchsorted(sorted, values, options); });
}

void bind_searching(nb::module_& xp, BufferClass& buffer) {
    const char* indices = "For each axis, the indices of the elements that are not zero.";
    xp.def("nonzero", nonzero, "a"_a, indices);
    buffer.def("nonzero", nonzero, indices);
    def_unary(xp, "flatnonzero", numpy::flatnonzero, "The flat positions of the nonzero elements.");
    def_unary(xp, "argwhere", numpy::argwhere, "A row of indices for each nonzero element.");
    xp.def(
        "extract",
        [](const ArrayLike& condition, const ArrayLike& arr) {
            const auto arrays = to_buffer_pair(condition, arr);
            return without_gil([&] { return numpy::extract(arrays.first, arrays.second); });
        },
        "condition"_a, "arr"_a, "The elements at which `condition` is not zero.");

    for (const auto& [name, function, doc] :
         {std::tuple{"tril_indices", &numpy::tril_indices, "The indices on and below a diagonal."},
          std::tuple{"triu_indices", &numpy::triu_indices,
                     "The indices on and above a diagonal."}}) {
        xp.def(
            name,
            [find = function](std::uint64_t n, std::int64_t k, std::optional<std::uint64_t> m,
                              const DeviceLike& device) {
                return to_buffer_tuple(
                    without_gil([&] { return find(n, m.value_or(n), k, to_device(device)); }));
            },
            "n"_a, "k"_a = 0, "m"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(), doc);
    }

    const char* places = "The indices at which values would be inserted into a sorted array.";
    xp.def("searchsorted", searchsorted, "a"_a, "v"_a, "side"_a = "left", "sorter"_a = nb::none(),
           places);
    buffer.def("searchsorted", searchsorted, "v"_a, "side"_a = "left", "sorter"_a = nb::none(),
               places);
    xp.def(
        "digitize",
        [](const ArrayLike& x, const ArrayLike& bins, bool right) {
            const auto arrays = to_buffer_pair(x, bins);
            return without_gil([&] { return numpy::digitize(arrays.first, arrays.second, right); });
        },
        "x"_a, "bins"_a, "right"_a = false, "The index of each element's bin.");
    xp.def(
        "interp",
        [](const ArrayLike& x, const ArrayLike& points, const ArrayLike& values,
           const ArrayLike& left, const ArrayLike& right, std::optional<double> period) {
            const numpy::ArrayLike at = to_array_like(x);
            const Buffer fp =
                to_buffer(values, nb::isinstance<Buffer>(points) ? nb::inst_ptr<Buffer>(points)
                                                                 : at.get_if<Buffer>());
            const Buffer coordinates = to_buffer(points, &fp);
            const numpy::InterpOptions options{optional_operand(left), optional_operand(right),
                                               period};
            return without_gil([&] { return numpy::interp(at, coordinates, fp, options); });
        },
        "x"_a, "xp"_a, "fp"_a, "left"_a = nb::none(), "right"_a = nb::none(),
        "period"_a = nb::none(),
        "Interpolates linearly between the values `fp` at the ascending points `xp`.");
}

nb::tuple tuple_of(const numpy::Unique& unique) {
    nb::list arrays;
    arrays.append(unique.values);
    for (const auto* array : {&unique.indices, &unique.inverse_indices, &unique.counts}) {
        if (*array) arrays.append(**array);
    }
    return nb::tuple(arrays);
}

void bind_sets(nb::module_& xp) {
    const auto def = [&](const char* name, numpy::Unique (*function)(const Buffer&),
                         const char* type_name, const char* fields, const char* doc) {
        const nb::object type =
            nb::module_::import_("collections")
                .attr("namedtuple")(type_name, fields, "module"_a = xp.attr("__name__"));
        // The module keeps the type alive.
        xp.attr(type_name) = type;
        xp.def(
            name,
            [function, type = nb::handle(type)](const ArrayLike& a) {
                const Buffer x = to_buffer(a);
                return AnyObject(type(*tuple_of(without_gil([&] { return function(x); }))));
            },
            "x"_a, doc);
    };
    def("unique_all", numpy::unique_all, "UniqueAllResult", "values indices inverse_indices counts",
        "The distinct values, their first positions, each element's index in them, and counts.");
    def("unique_counts", numpy::unique_counts, "UniqueCountsResult", "values counts",
        "The distinct values, and how often each occurs.");
    def("unique_inverse", numpy::unique_inverse, "UniqueInverseResult", "values inverse_indices",
        "The distinct values, and each element's index in them.");
    def_unary(xp, "unique_values", numpy::unique_values,
              "The distinct values, in ascending order.");
    xp.def(
        "unique",
        [](const ArrayLike& ar, bool index, bool inverse, bool counts, Axis axis, bool equal_nan,
           bool /*sorted*/) {
            const Buffer x = to_buffer(ar);
            const nb::tuple arrays = tuple_of(without_gil(
                [&] { return numpy::unique(x, {index, inverse, counts, equal_nan, axis}); }));
            return AnyObject(arrays.size() == 1 ? nb::object(arrays[0]) : nb::object(arrays));
        },
        "ar"_a, "return_index"_a = false, "return_inverse"_a = false, "return_counts"_a = false,
        "axis"_a = nb::none(), nb::kw_only(), "equal_nan"_a = true, "sorted"_a = true,
        "The distinct values in ascending order, and the other arrays that are asked for.");
    xp.def(
        "isin",
        [](const ArrayLike& element, const ArrayLike& test_elements, bool /*assume_unique*/,
           bool invert) {
            const numpy::ArrayLike a = to_array_like(element), b = to_array_like(test_elements);
            return without_gil([&] { return numpy::isin(a, b, invert); });
        },
        "element"_a, "test_elements"_a, "assume_unique"_a = false, "invert"_a = false,
        "Whether each element equals any of `test_elements`.");
    for (const auto& [name, function, doc] :
         {std::tuple{"union1d", &numpy::union1d, "The distinct values of either array."},
          std::tuple{"intersect1d", &numpy::intersect1d, "The distinct values that both have."},
          std::tuple{"setdiff1d", &numpy::setdiff1d, "The distinct values that only `ar1` has."}}) {
        xp.def(
            name,
            [combine = function](const ArrayLike& a, const ArrayLike& b) {
                const auto both = to_buffer_pair(a, b);
                return without_gil([&] { return combine(both.first, both.second); });
            },
            "ar1"_a, "ar2"_a, doc);
    }
}

numpy::Bins to_bins(nb::handle bins, const Buffer& beside) {
    if (nb::isinstance<nb::str>(bins))
        throw ValueError(
            "'bins' must be a number of bins or their edges, not an estimator's name.");
    const bool listed = nb::isinstance<nb::list>(bins) || nb::isinstance<nb::tuple>(bins) ||
                        bins.type().is(nb::handle(&PyRange_Type));
    if (listed || nb::cast<std::size_t>(nb::getattr(bins, "ndim", nb::int_(0))) > 0)
        return to_buffer(bins, &beside);
    return nb::cast<std::int64_t>(nb::module_::import_("operator").attr("index")(bins));
}

using OptionalRange = std::optional<numpy::Range>;

void bind_histograms(nb::module_& xp) {
    xp.def(
        "bincount",
        [](const ArrayLike& a, const ArrayLike& weights, std::int64_t minlength) {
            const Buffer x = to_buffer(a);
            const numpy::BincountOptions options{to_optional_buffer(weights, x), minlength};
            return without_gil([&] { return numpy::bincount(x, options); });
        },
        "x"_a, "weights"_a = nb::none(), "minlength"_a = 0,
        "How often each of 0, 1, 2 and so on occurs, or the sum of its weights.");
    xp.def(
        "histogram",
        [](const ArrayLike& a, const AnyObject& bins, const OptionalRange& range,
           std::optional<bool> density, const ArrayLike& weights) {
            const Buffer x = to_buffer(a);
            const numpy::HistogramOptions options{to_bins(bins, x), range, density.value_or(false),
                                                  to_optional_buffer(weights, x)};
            const numpy::Histogram result =
                without_gil([&] { return numpy::histogram(x, options); });
            return std::pair(result.values, result.edges);
        },
        "a"_a, "bins"_a = 10, "range"_a = nb::none(), "density"_a = nb::none(),
        "weights"_a = nb::none(),
        "The count or the sum of weights in each bin, and the edges of the bins.");
    xp.def(
        "histogram_bin_edges",
        [](const ArrayLike& a, const AnyObject& bins, const OptionalRange& range,
           const ArrayLike& weights) {
            const Buffer x = to_buffer(a);
            const numpy::HistogramOptions options{to_bins(bins, x), range, false,
                                                  to_optional_buffer(weights, x)};
            return without_gil([&] { return numpy::histogram_bin_edges(x, options); });
        },
        "a"_a, "bins"_a = 10, "range"_a = nb::none(), "weights"_a = nb::none(),
        "The edges that `histogram` would use.");
    xp.def(
        "histogram2d",
        [](const ArrayLike& x, const ArrayLike& y, const AnyObject& bins,
           const std::optional<std::pair<OptionalRange, OptionalRange>>& range,
           std::optional<bool> density, const ArrayLike& weights) {
            const auto points = to_buffer_pair(x, y);
            numpy::Histogram2dOptions options{.density = density.value_or(false),
                                              .weights = to_optional_buffer(weights, points.first)};
            // Two items are the bins of x and of y. Anything else serves for both.
            const bool each = nb::len_hint(bins) == 2;
            for (std::size_t axis = 0; axis < 2; ++axis)
                options.bins.at(axis) =
                    to_bins(each ? nb::object(bins[axis]) : nb::object(bins), points.first);
            if (range) options.range = {range->first, range->second};
            const numpy::Histogram2d result = without_gil(
                [&] { return numpy::histogram2d(points.first, points.second, options); });
            return BufferTuple(nb::make_tuple(result.values, result.x_edges, result.y_edges));
        },
        "x"_a, "y"_a, "bins"_a = 10, "range"_a = nb::none(), "density"_a = nb::none(),
        "weights"_a = nb::none(), "The counts of points in a grid, and its edges along x and y.");
}

}  // namespace

void bind_sorting(nb::module_& xp, BufferClass& buffer) {
    bind_cumulative(xp, buffer);
    bind_sorts(xp, buffer);
    bind_quantiles(xp);
    bind_searching(xp, buffer);
    bind_sets(xp);
    bind_histograms(xp);
}

}  // namespace pumice::python
