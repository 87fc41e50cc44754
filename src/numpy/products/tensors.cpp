// The products other than matmul and einsum, each as a contraction or an element-wise product.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/products/contraction.hpp"
#include "numpy/statistics/results.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/products.hpp"
#include "pumice/numpy/statistics.hpp"

namespace pumice::numpy {
namespace {

using AxisList = std::vector<std::int64_t>;

Buffer conjugated(const Buffer& x) { return is_complex(x.dtype()->scalar) ? conj(x) : x; }

/// Returns `count` consecutive numbers.
template <class T>
std::vector<T> counting(T first, std::size_t count) {
    std::vector<T> numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

/// Multiplies two arrays, and sums over pairs of their axes.
Buffer contract_axes(std::string_view function, const Buffer& a, const Buffer& b,
                     const AxisList& a_axes, const AxisList& b_axes) {
    const Scalar type = product_type(function, a, b);
    const std::size_t a_ndim = a.shape().size(), b_ndim = b.shape().size();
    if (a_axes.size() != b_axes.size())
        throw_mismatch(function, a, b, "each needs the same number of axes to sum over");
    axis_mask(function, a_axes, a_ndim);
    axis_mask(function, b_axes, b_ndim);
    const Tensor left{a, counting(0, a_ndim)};
    Tensor right{b, counting(static_cast<int>(a_ndim), b_ndim)};
    for (std::size_t pair = 0; pair < a_axes.size(); ++pair) {
        const std::size_t own = resolve_axis(function, a_axes[pair], a_ndim);
        const std::size_t other = resolve_axis(function, b_axes[pair], b_ndim);
        require_same_depth(function, a, b, a.shape()[own], b.shape()[other]);
        right.labels[other] = left.labels[own];
    }
    return finished(contract(left, right, {}).values, type);
}

/// Returns a view in which an axis is the last.
Buffer along(std::string_view function, const Buffer& x, std::int64_t axis) {
    const std::size_t ndim = x.shape().size();
    return resolve_axis(function, axis, ndim) == ndim - 1 ? x : moveaxis(x, axis, -1);
}

/// Returns the part of the convolution of `a` and `v` that `mode` selects. Where "same" cannot be
/// centred, it starts at the earlier of two places, unless `starts_late`.
Buffer convolution(std::string_view function, Buffer a, Buffer v, std::string_view mode,
                   bool starts_late) {
    const Scalar type = product_type(function, a, v);
    if (a.shape().size() != 1 || v.shape().size() != 1 || a.count() == 0 || v.count() == 0)
        throw_mismatch(function, a, v, "both must be vectors that are not empty");
    if (a.count() < v.count()) std::swap(a, v);
    const std::uint64_t reach = v.count() - 1;
    std::array<std::uint64_t, 2> widths{};
    if (mode == "full") {
        widths = {reach, reach};
    } else if (mode == "same") {
        widths = {reach - (reach / 2), reach / 2};
        if (starts_late) std::swap(widths[0], widths[1]);
    } else if (mode != "valid") {
        throw ValueError(text::cat(function, ": 'mode' cannot be '", mode,
                                   "'. It is one of: full, same, valid."));
    }
    const Shape window{v.count()};
    if (widths[0] + widths[1] == 0)
        return sum_of_products(sliding_window_view(a, window), flip(v), -1, type);
    const auto windows = [&](const Buffer& x) {
        return sliding_window_view(pad(x, std::span(&widths, 1)), window);
    };
    // An infinite weight times the padding would be NaN.
    const Buffer is_inside = windows(ones_like(a, {.dtype = Scalar::boolean}));
    return sum_of_products(windows(a), where(is_inside, flip(v), false), -1, type);
}

}  // namespace

Buffer dot(const Buffer& a, const Buffer& b) {
    if (a.shape().empty() || b.shape().empty()) return multiply(a, b);
    if (b.shape().size() > 2) return contract_axes("dot", a, b, {-1}, {-2});
    require_same_depth("dot", a, b, a.shape().back(), b.shape().front());
    return matmul(a, b);
}

Buffer inner(const Buffer& a, const Buffer& b) {
    if (a.shape().empty() || b.shape().empty()) return multiply(a, b);
    return contract_axes("inner", a, b, {-1}, {-1});
}

Buffer vdot(const Buffer& a, const Buffer& b) {
    const Scalar type = product_type("vdot", a, b);
    require_same_depth("vdot", a, b, a.count(), b.count());
    if (a.shape() == b.shape()) return sum_of_products(conjugated(a), b, {}, type);
    return sum_of_products(conjugated(reshape(a, {-1})), reshape(b, {-1}), {}, type);
}

Buffer vecdot(const Buffer& a, const Buffer& b, std::int64_t axis) {
    const Scalar type = product_type("vecdot", a, b);
    const Buffer left = along("vecdot", a, axis), right = along("vecdot", b, axis);
    require_same_depth("vecdot", a, b, left.shape().back(), right.shape().back());
    return sum_of_products(conjugated(left), right, -1, type);
}

Buffer outer(const Buffer& a, const Buffer& b) {
    return multiply(reshape(a, {-1, 1}), reshape(b, {-1}));
}

Buffer kron(const Buffer& a, const Buffer& b) {
    const std::size_t ndim = std::max(a.shape().size(), b.shape().size());
    const auto length = [&](const Buffer& x, std::size_t axis) {
        const std::size_t missing = ndim - x.shape().size();
        return static_cast<std::int64_t>(axis < missing ? 1 : x.shape()[axis - missing]);
    };
    if (ndim == 0) return multiply(a, b);
    // Each axis of the result is a pair of axes: the block, and the place within it.
    AxisList blocks, places, shape;
    for (std::size_t axis = 0; axis < ndim; ++axis) {
        blocks.insert(blocks.end(), {length(a, axis), 1});
        places.insert(places.end(), {1, length(b, axis)});
        shape.push_back(length(a, axis) * length(b, axis));
    }
    return reshape(multiply(reshape(a, blocks), reshape(b, places)), shape);
}

Buffer cross(const Buffer& a, const Buffer& b, std::int64_t axis) {
    const Buffer left = along("cross", a, axis), right = along("cross", b, axis);
    if (left.shape().back() != 3 || right.shape().back() != 3)
        throw_mismatch("cross", a, b, "the vectors must have three components");
    const std::vector<Buffer> u = unstack(left, -1), v = unstack(right, -1);
    const auto component = [&](std::size_t i, std::size_t j) {
        return subtract(multiply(u[i], v[j]), multiply(u[j], v[i]));
    };
    return stack(std::array{component(1, 2), component(2, 0), component(0, 1)}, axis);
}

Buffer tensordot(const Buffer& a, const Buffer& b, std::int64_t axes) {
    if (axes < 0 || std::cmp_greater(axes, std::min(a.shape().size(), b.shape().size())))
        throw_mismatch("tensordot", a, b,
                       text::cat("they do not have ", axes, " axes to sum over"));
    const auto count = static_cast<std::size_t>(axes);
    return tensordot(a, b, counting(-axes, count), counting<std::int64_t>(0, count));
}

Buffer tensordot(const Buffer& a, const Buffer& b, const AxisList& a_axes, const AxisList& b_axes) {
    return contract_axes("tensordot", a, b, a_axes, b_axes);
}

Buffer trace(const Buffer& x, const TraceOptions& options) {
    return sum(diagonal(x, options.offset, options.axis1, options.axis2),
               {.axis = -1, .dtype = options.dtype});
}

Buffer convolve(const Buffer& a, const Buffer& v, std::string_view mode) {
    return convolution("convolve", atleast_1d(a), atleast_1d(v), mode, false);
}

Buffer correlate(const Buffer& a, const Buffer& v, std::string_view mode) {
    product_type("correlate", a, v);
    return convolution("correlate", a, flip(conjugated(v)), mode, a.count() < v.count());
}

}  // namespace pumice::numpy
