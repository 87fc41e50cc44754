// The functions that give other views of an array's memory.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using layout::Strided;
using runtime::description_of;
using runtime::strided_view_of;

const Strided& view_of(const Buffer& x) { return description_of(x).view; }

bool has_bit(std::uint64_t mask, std::size_t axis) { return (mask >> axis & 1U) != 0; }

void add_axis(Strided& view, std::uint64_t length, std::int64_t stride) {
    view.shape.push_back(length);
    view.strides.push_back(stride);
}

void check_dimensions(std::string_view function, std::size_t ndim) {
    if (ndim <= max_dimensions) return;
    throw ValueError(text::cat(function, ": the result would have ", ndim,
                               " dimensions, but the limit is ", max_dimensions, "."));
}

/// Returns the listed axes counted from the first, or all in order. None may be repeated.
std::vector<std::size_t> resolve_axes(std::string_view function, const Axes& axes,
                                      std::size_t ndim) {
    axis_mask(function, axes, ndim);
    std::vector<std::size_t> result(axes.listed ? axes.listed->size() : ndim);
    for (std::size_t i = 0; i < result.size(); ++i)
        result[i] = axes.listed ? resolve_axis(function, (*axes.listed)[i], ndim) : i;
    return result;
}

Buffer permuted(const Buffer& x, std::span<const std::size_t> order) {
    const Strided& own = view_of(x);
    Strided view = own;
    for (std::size_t i = 0; i < order.size(); ++i) {
        view.shape[i] = own.shape[order[i]];
        view.strides[i] = own.strides[order[i]];
    }
    return strided_view_of(x, std::move(view));
}

/// Returns the shape that `wanted` stands for, in which -1 takes what the other lengths leave.
Shape resolve_shape(const Buffer& x, const std::vector<std::int64_t>& wanted) {
    check_dimensions("reshape", wanted.size());
    Shape shape(wanted.size(), 1);
    std::uint64_t* open = nullptr;
    bool valid = true;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i] >= 0) {
            shape[i] = static_cast<std::uint64_t>(wanted[i]);
        } else {
            valid = valid && wanted[i] == -1 && open == nullptr;
            open = &shape[i];
        }
    }
    if (const std::uint64_t known = product(shape); open != nullptr) {
        valid = valid && known != 0;
        if (valid) *open = x.count() / known;
    }
    if (valid && product(shape) == x.count()) return shape;
    std::vector<std::string> lengths;
    lengths.reserve(wanted.size());
    for (const std::int64_t length : wanted) lengths.push_back(std::to_string(length));
    throw ValueError(text::cat("reshape: the elements of shape ", shape_text(x.shape()),
                               " do not fit the shape (", text::join(lengths), ")."));
}

/// Returns the strides with which `shape` visits the elements of a view that is not empty in the
/// same order, if there are any. Each new axis must lie within a run of evenly spaced elements.
std::optional<Strides> strides_for(const Strided& view, const Shape& shape) {
    Strides strides(shape.size());
    std::size_t next = view.shape.size();
    // The length of the present run that new axes have yet to cover, and its stride.
    std::uint64_t left = 1;
    std::int64_t stride = 0;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        while (left % shape[axis] != 0) {
            if (view.shape[--next] == 1) continue;
            if (left == 1) stride = view.strides[next];
            if (view.strides[next] != stride * static_cast<std::int64_t>(left)) return {};
            left *= view.shape[next];
        }
        strides[axis] = stride;
        stride *= static_cast<std::int64_t>(shape[axis]);
        left /= shape[axis];
    }
    return strides;
}

/// Gives an array whose elements are packed in row-major order another shape.
Buffer repacked(const Buffer& x, Shape shape) {
    Strided view = layout::packed_view(std::move(shape), description_of(x).element->size);
    view.offset = view_of(x).offset;
    return strided_view_of(x, std::move(view));
}

std::vector<Buffer> split_along(std::string_view function, const Buffer& x,
                                const Sections& sections, std::int64_t axis, bool evenly) {
    const std::size_t along = resolve_axis(function, axis, x.shape().size());
    const auto length = static_cast<std::int64_t>(x.shape()[along]);
    std::vector<std::int64_t> ends;
    if (const auto* count = std::get_if<std::int64_t>(&sections)) {
        if (*count <= 0 || (evenly && length % *count != 0)) {
            throw ValueError(text::cat(function, ": a length of ", length, " cannot be split into ",
                                       *count, evenly ? " equal parts." : " parts."));
        }
        for (std::int64_t i = 1; i < *count; ++i)
            ends.push_back((i * (length / *count)) + std::min(i, length % *count));
    } else {
        ends = std::get<std::vector<std::int64_t>>(sections);
    }
    ends.push_back(length);
    std::vector<Buffer> parts;
    Key key(along + 1, Slice{});
    std::int64_t start = 0;
    for (const std::int64_t end : ends) {
        key.back() = Slice{std::exchange(start, end), end};
        parts.push_back(get_item(x, key));
    }
    return parts;
}

}  // namespace

Shape broadcast_shapes(std::span<const Shape> shapes) {
    Shape result;
    for (const Shape& shape : shapes) broadcast_with("broadcast_shapes", result, shape);
    return result;
}

Buffer broadcast_to(const Buffer& x, const Shape& shape) {
    check_dimensions("broadcast_to", shape.size());
    if (product(shape) > max_type_size)
        throw LimitError(
            text::cat("broadcast_to: the shape ", shape_text(shape), " is too large."));
    const Strided& own = view_of(x);
    Strided view{shape, Strides(shape.size(), 0), own.offset};
    for (std::size_t back = 1; back <= own.shape.size(); ++back) {
        const std::uint64_t length = own.shape[own.shape.size() - back];
        if (back > shape.size() || (length != 1 && length != shape[shape.size() - back])) {
            throw ValueError(text::cat("broadcast_to: the shape ", shape_text(own.shape),
                                       " cannot be broadcast to ", shape_text(shape), "."));
        }
        if (length != 1) view.strides[shape.size() - back] = own.strides[own.shape.size() - back];
    }
    return strided_view_of(x, std::move(view));
}

std::vector<Buffer> broadcast_arrays(std::span<const Buffer> arrays) {
    Shape shape;
    for (const Buffer& x : arrays) broadcast_with("broadcast_arrays", shape, x.shape());
    std::vector<Buffer> result;
    for (const Buffer& x : arrays) result.push_back(broadcast_to(x, shape));
    return result;
}

Buffer expand_dims(const Buffer& x, const Axes& axes) {
    if (!axes.listed) throw TypeError("expand_dims: the axis must be an integer, or several.");
    const Strided& own = view_of(x);
    const std::size_t ndim = own.shape.size() + axes.listed->size();
    check_dimensions("expand_dims", ndim);
    const std::uint64_t added = axis_mask("expand_dims", axes, ndim);
    Strided view{Shape(ndim, 1), Strides(ndim, 0), own.offset};
    for (std::size_t axis = 0, next = 0; axis < ndim; ++axis) {
        if (has_bit(added, axis)) continue;
        view.shape[axis] = own.shape[next];
        view.strides[axis] = own.strides[next++];
    }
    return strided_view_of(x, std::move(view));
}

Buffer squeeze(const Buffer& x, const Axes& axes) {
    const Strided& own = view_of(x);
    const std::uint64_t named = axis_mask("squeeze", axes, own.shape.size());
    Strided view{{}, {}, own.offset};
    for (std::size_t axis = 0; axis < own.shape.size(); ++axis) {
        if (has_bit(named, axis) && own.shape[axis] == 1) continue;
        if (has_bit(named, axis) && axes.listed) {
            throw ValueError(text::cat("squeeze: axis ", axis, " of the shape ",
                                       shape_text(own.shape), " does not have a length of 1."));
        }
        add_axis(view, own.shape[axis], own.strides[axis]);
    }
    return strided_view_of(x, std::move(view));
}

Buffer atleast_1d(const Buffer& x) { return x.shape().empty() ? expand_dims(x) : x; }

Buffer atleast_2d(const Buffer& x) { return x.shape().size() < 2 ? expand_dims(atleast_1d(x)) : x; }

Buffer atleast_3d(const Buffer& x) {
    return x.shape().size() < 3 ? expand_dims(atleast_2d(x), 2) : x;
}

Buffer permute_dims(const Buffer& x, const Axes& axes) {
    if (!axes.listed) {
        Strided view = view_of(x);
        std::ranges::reverse(view.shape);
        std::ranges::reverse(view.strides);
        return strided_view_of(x, std::move(view));
    }
    if (axes.listed->size() != x.shape().size()) {
        throw ValueError(text::cat("permute_dims: an array of shape ", shape_text(x.shape()),
                                   " needs ", x.shape().size(), " axes, but got ",
                                   axes.listed->size(), "."));
    }
    return permuted(x, resolve_axes("permute_dims", axes, x.shape().size()));
}

Buffer moveaxis(const Buffer& x, const Axes& source, const Axes& destination) {
    const std::size_t ndim = x.shape().size();
    const std::vector<std::size_t> from = resolve_axes("moveaxis", source, ndim);
    const std::vector<std::size_t> to = resolve_axes("moveaxis", destination, ndim);
    if (from.size() != to.size())
        throw ValueError("moveaxis: each source axis needs one destination.");
    constexpr std::size_t open = std::numeric_limits<std::size_t>::max();
    std::vector<std::size_t> order(ndim, open);
    for (std::size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
    for (std::size_t axis = 0; axis < ndim; ++axis) {
        if (std::ranges::find(from, axis) == from.end()) *std::ranges::find(order, open) = axis;
    }
    return permuted(x, order);
}

Buffer swapaxes(const Buffer& x, std::int64_t axis1, std::int64_t axis2) {
    Strided view = view_of(x);
    const std::size_t a = resolve_axis("swapaxes", axis1, view.shape.size());
    const std::size_t b = resolve_axis("swapaxes", axis2, view.shape.size());
    std::swap(view.shape[a], view.shape[b]);
    std::swap(view.strides[a], view.strides[b]);
    return strided_view_of(x, std::move(view));
}

Buffer matrix_transpose(const Buffer& x) {
    if (x.shape().size() >= 2) return swapaxes(x, -1, -2);
    throw ValueError(text::cat("matrix_transpose: an array of shape ", shape_text(x.shape()),
                               " has fewer than two dimensions."));
}

Buffer flip(const Buffer& x, const Axes& axes) {
    Strided view = view_of(x);
    const std::uint64_t named = axis_mask("flip", axes, view.shape.size());
    const bool is_empty = x.count() == 0;
    for (std::size_t axis = 0; axis < view.shape.size() && !is_empty; ++axis) {
        if (!has_bit(named, axis)) continue;
        view.offset += static_cast<std::int64_t>(view.shape[axis] - 1) * view.strides[axis];
        view.strides[axis] = -view.strides[axis];
    }
    return strided_view_of(x, std::move(view));
}

Buffer rot90(const Buffer& x, std::int64_t k, const Axes& axes) {
    if (!axes.listed || axes.listed->size() != 2) throw ValueError("rot90: it takes two axes.");
    axis_mask("rot90", axes, x.shape().size());
    const std::int64_t first = (*axes.listed)[0], second = (*axes.listed)[1];
    Buffer result = x;
    for (std::uint64_t turn = 0; turn < static_cast<std::uint64_t>(k) % 4; ++turn)
        result = swapaxes(flip(result, second), first, second);
    return result;
}

std::vector<Buffer> unstack(const Buffer& x, std::int64_t axis) {
    const std::size_t along = resolve_axis("unstack", axis, x.shape().size());
    std::vector<Buffer> parts;
    Key key(along + 1, Slice{});
    for (std::int64_t i = 0; std::cmp_less(i, x.shape()[along]); ++i) {
        key.back() = i;
        parts.push_back(get_item(x, key));
    }
    return parts;
}

std::vector<Buffer> split(const Buffer& x, const Sections& sections, std::int64_t axis) {
    return split_along("split", x, sections, axis, true);
}

std::vector<Buffer> array_split(const Buffer& x, const Sections& sections, std::int64_t axis) {
    return split_along("array_split", x, sections, axis, false);
}

Buffer sliding_window_view(const Buffer& x, const Shape& window, const Axes& axes) {
    Strided view = view_of(x);
    const std::size_t ndim = view.shape.size();
    if (window.size() != (axes.listed ? axes.listed->size() : ndim))
        throw ValueError("sliding_window_view: the window needs one length for each axis.");
    check_dimensions("sliding_window_view", ndim + window.size());
    for (std::size_t i = 0; i < window.size(); ++i) {
        const std::size_t axis =
            axes.listed ? resolve_axis("sliding_window_view", (*axes.listed)[i], ndim) : i;
        if (window[i] > view.shape[axis]) {
            throw ValueError(text::cat("sliding_window_view: a window of ", window[i],
                                       " does not fit a length of ", view.shape[axis], "."));
        }
        view.shape[axis] = view.shape[axis] + 1 - window[i];
        add_axis(view, window[i], view.strides[axis]);
    }
    return strided_view_of(x, std::move(view));
}

bool shares_memory(const Buffer& a, const Buffer& b) { return a.overlaps(b); }

Buffer reshape(const Buffer& x, const std::vector<std::int64_t>& shape, std::optional<bool> copy,
               Order order) {
    if (order == Order::column_major) {
        resolve_shape(x, shape);
        return permute_dims(reshape(permute_dims(x), {shape.rbegin(), shape.rend()}, copy));
    }
    Shape lengths = resolve_shape(x, shape);
    if (copy != true) {
        if (description_of(x).is_packed()) return repacked(x, std::move(lengths));
        if (std::optional<Strides> strides = strides_for(view_of(x), lengths))
            return strided_view_of(x, {std::move(lengths), std::move(*strides), view_of(x).offset});
    }
    if (copy == false) {
        throw ValueError(text::cat("reshape: the strides of this array of shape ",
                                   shape_text(x.shape()), " allow no view of shape ",
                                   shape_text(lengths), ". Allow a copy."));
    }
    return repacked(copy_of(x), std::move(lengths));
}

Buffer ravel(const Buffer& x, Order order) {
    if (order == Order::column_major) return ravel(permute_dims(x));
    return repacked(description_of(x).is_packed() ? x : copy_of(x), {x.count()});
}

Buffer flatten(const Buffer& x, Order order) { return reshape(x, {-1}, true, order); }

}  // namespace pumice::numpy
