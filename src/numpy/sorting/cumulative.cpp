#include "pumice/numpy/cumulative.hpp"

#include <cstddef>
#include <string_view>

#include "numpy/arguments.hpp"
#include "numpy/sorting/common.hpp"
#include "ops/scan/accumulate.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using array::Reducer;

Scalar widened(Scalar type) {
    if (type == Scalar::boolean || is_signed_integer(type)) return Scalar::i64;
    return is_integer(type) ? Scalar::u64 : type;
}

Buffer running(std::string_view function, Reducer reducer, const Buffer& x,
               const CumulativeOptions& options) {
    const Scalar type = options.dtype.value_or(widened(scalar_of(function, x)));
    if (!options.axis && x.shape().size() > 1) {
        throw ValueError(text::cat(function, ": an array of shape ", shape_text(x.shape()),
                                   " needs an 'axis'."));
    }
    const Buffer source = atleast_1d(astype(x, type, false));
    const std::size_t axis =
        resolve_axis(function, options.axis.value_or(0), source.shape().size());
    Buffer result = ops::accumulate(reducer, source, axis);
    if (!options.include_initial) return result;

    Shape shape = result.shape();
    const std::uint64_t length = ++shape[axis];
    Buffer longer = empty(shape, {type, x.device()});
    const Buffer lines = moveaxis(longer, options.axis.value_or(0), -1);
    assign(last_axis_range(lines, 0, 1), reducer == Reducer::product);
    assign(last_axis_range(lines, 1, length), moveaxis(result, options.axis.value_or(0), -1));
    return longer;
}

Buffer running_extreme(std::string_view function, Reducer reducer, const Buffer& x,
                       std::int64_t axis) {
    scalar_of(function, x);
    return ops::accumulate(reducer, x, resolve_axis(function, axis, x.shape().size()));
}

}  // namespace

Buffer cumulative_sum(const Buffer& x, const CumulativeOptions& options) {
    return running("cumulative_sum", Reducer::sum, x, options);
}

Buffer cumulative_prod(const Buffer& x, const CumulativeOptions& options) {
    return running("cumulative_prod", Reducer::product, x, options);
}

Buffer cumsum(const Buffer& x, const CumulativeOptions& options) {
    return running("cumsum", Reducer::sum, options.axis ? x : ravel(x), options);
}

Buffer cumprod(const Buffer& x, const CumulativeOptions& options) {
    return running("cumprod", Reducer::product, options.axis ? x : ravel(x), options);
}

Buffer cumulative_min(const Buffer& x, std::int64_t axis) {
    return running_extreme("minimum.accumulate", Reducer::min, x, axis);
}

Buffer cumulative_max(const Buffer& x, std::int64_t axis) {
    return running_extreme("maximum.accumulate", Reducer::max, x, axis);
}

}  // namespace pumice::numpy
