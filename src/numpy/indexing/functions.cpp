// The named functions that index arrays, or make indices for them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "numpy/indexing/writing.hpp"
#include "numpy/promotion.hpp"
#include "ops/scan/compaction.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using runtime::description_of;

/// Returns integer indices as they are, and booleans as 0 and 1.
Buffer integers_of(std::string_view function, const Buffer& indices) {
    const Scalar type = scalar_of(function, indices);
    if (is_integer(type)) return indices;
    if (type == Scalar::boolean) return astype(indices, Scalar::i32);
    throw TypeError(text::cat(function, ": indices must be integers, not ", name_of(type), "."));
}

/// Converts indices to an item of a key that is an array of integers.
Index index_of(std::string_view function, const ArrayLike& indices) {
    if (const auto* buffer = indices.get_if<Buffer>()) return integers_of(function, *buffer);
    Array given;
    if (const auto* array = indices.get_if<Array>()) {
        given = *array;
    } else if (const auto* number = std::get_if<std::int64_t>(&indices.get_if<Number>()->value)) {
        given = Array::of(std::vector{*number}, {});
    } else if (const auto* large = std::get_if<std::uint64_t>(&indices.get_if<Number>()->value)) {
        given = Array::of(std::vector{*large}, {});
    } else {
        throw TypeError(text::cat(function, ": an index must be an integer."));
    }
    if (given.count() != 0 && given.element->scalar != Scalar::boolean) return given;
    Array integers = Array::empty(scalar_type(Scalar::i32), given.shape);
    if (given.count() != 0) given.copy_to(integers);
    return integers;
}

Buffer gathered(const Buffer& x, const Key& key, IndexMode mode) {
    const Gathering gathering = gathering_of(selection_of(x, key), mode, false);
    return gather_elements(gathering.frame, gathering.subscripts);
}

/// Returns the key that looks up `indices` along an axis, and keeps its place along the others.
Key key_along_axis(std::string_view function, const Buffer& x, const Buffer& indices,
                   std::int64_t axis) {
    const std::size_t ndim = x.shape().size(), along = resolve_axis(function, axis, ndim);
    if (indices.shape().size() != ndim) {
        throw ValueError(text::cat(function, ": indices of shape ", shape_text(indices.shape()),
                                   " need as many dimensions as the array, of shape ",
                                   shape_text(x.shape()), "."));
    }
    if (!is_integer(scalar_of(function, indices)))
        throw IndexError(text::cat(function, ": indices must be integers."));
    Key key;
    for (std::size_t i = 0; i < ndim; ++i) {
        key.emplace_back(
            i == along ? indices
                       : with_trailing_axes(counting(x.shape()[i], x.device()), ndim - 1 - i));
    }
    return key;
}

/// Assigns through a key for the flattened array, by way of a copy if no view of it is flat.
void write_flattened(const Buffer& x, const Index& index, const Source& source, IndexMode mode) {
    const Buffer flat = reshape(x, {-1});
    write_selection(selection_of(flat, {index}), source, mode);
    if (description_of(flat).memory == description_of(x).memory) return;
    assign(x, reshape(flat, {x.shape().begin(), x.shape().end()}));
}

/// Returns a source of `shape` that goes through `values` in row-major order, again and again.
Source cycled(const ArrayLike& values, const Buffer& target, const Shape& shape) {
    if (values.get_if<Number>() != nullptr) return source_of(values);
    Buffer flat = ravel(staged(source_of(values), target));
    if (flat.count() == 1) return source_of(flat);
    if (flat.count() != product(shape))
        flat = take(flat, counting(product(shape), target.device()), 0, IndexMode::wrap);
    return source_of(reshape(flat, {shape.begin(), shape.end()}));
}

/// Confines indices to a length as `mode` says. With `raise`, a negative one is out of range too.
Buffer checked(std::string_view function, const Buffer& indices, std::uint64_t length,
               IndexMode mode) {
    Buffer own = integers_of(function, indices);
    if (own.count() == 0) return own;
    if (length == 0) throw ValueError(text::cat(function, ": no index fits a length of 0."));
    if (mode != IndexMode::raise) return confined(own, length, mode);
    if (size_of(own.dtype()->scalar) < size_of(index_type(length)))
        own = astype(own, index_type(length));
    // A gather checks its indices. This one reads the same zero for each of them.
    const Buffer zero = broadcast_to(zeros_of(own.dtype()->scalar, {}, own.device()), own.shape());
    const std::array subscripts{array::Subscript{where(less(own, 0), length, own), length, 0}};
    return add(own, array::gather(zero, subscripts));
}

}  // namespace

Buffer take(const Buffer& x, const ArrayLike& indices, std::optional<std::int64_t> axis,
            IndexMode mode) {
    const Buffer source = axis ? atleast_1d(x) : reshape(x, {-1});
    Key key(resolve_axis("take", axis.value_or(0), source.shape().size()), Slice{});
    key.push_back(index_of("take", indices));
    return gathered(source, key, mode);
}

void put(const Buffer& x, const ArrayLike& indices, const ArrayLike& values, IndexMode mode) {
    const Index index = index_of("put", indices);
    const auto* buffer = std::get_if<Buffer>(&index);
    const Shape& shape = buffer != nullptr ? buffer->shape() : std::get<Array>(index).shape;
    if (product(shape_of(values)) == 0) return;
    write_flattened(x, index, cycled(values, x, shape), mode);
}

Buffer take_along_axis(const Buffer& x, const Buffer& indices, std::optional<std::int64_t> axis) {
    if (!axis) return take_along_axis(reshape(x, {-1}), indices, 0);
    return gathered(x, key_along_axis("take_along_axis", x, indices, *axis), IndexMode::raise);
}

void put_along_axis(const Buffer& x, const Buffer& indices, const ArrayLike& values,
                    std::optional<std::int64_t> axis) {
    if (axis) return set_item(x, key_along_axis("put_along_axis", x, indices, *axis), values);
    const Key key = key_along_axis("put_along_axis", reshape(x, {-1}), indices, 0);
    write_flattened(x, key[0], source_of(values), IndexMode::raise);
}

Buffer compress(const Buffer& condition, const Buffer& x, std::optional<std::int64_t> axis) {
    if (condition.shape().size() != 1) {
        throw ValueError(
            text::cat("compress: the condition must have one dimension, not the shape ",
                      shape_text(condition.shape()), "."));
    }
    return take(x, ops::true_positions(astype(condition, Scalar::boolean, false)), axis);
}

Buffer choose(const Buffer& indices, std::span<const Buffer> choices, IndexMode mode) {
    std::vector<Buffer> all(choices.begin(), choices.end());
    all.push_back(checked("choose", indices, choices.size(), mode));
    all = broadcast_arrays(all);
    const Buffer table = stack(std::span(all).first(choices.size()));
    return get_item(take_along_axis(table, expand_dims(all.back()), 0), {0});
}

Buffer select(std::span<const Buffer> conditions, std::span<const ArrayLike> choices,
              const ArrayLike& otherwise) {
    if (conditions.empty() || conditions.size() != choices.size()) {
        throw ValueError(
            text::cat("select: needs a choice for each of one or more conditions, but "
                      "got ",
                      choices.size(), " for ", conditions.size(), "."));
    }
    std::vector<ArrayLike> all(choices.begin(), choices.end());
    all.push_back(otherwise);
    Buffer result = where(false, zeros_of(result_type(all), {}, conditions[0].device()), otherwise);
    for (std::size_t i = conditions.size(); i-- > 0;) {
        if (scalar_of("select", conditions[i]) != Scalar::boolean)
            throw TypeError(text::cat("select: condition ", i, " does not hold booleans."));
        result = where(conditions[i], choices[i], result);
    }
    return result;
}

Buffer diagonal(const Buffer& x, std::int64_t offset, std::int64_t axis1, std::int64_t axis2) {
    if (x.shape().size() < 2) throw ValueError("diagonal: the array needs two dimensions or more.");
    const Buffer matrices = moveaxis(x, {axis1, axis2}, {-2, -1});
    const std::int64_t above = std::max<std::int64_t>(offset, 0);
    const std::int64_t below = -std::clamp<std::int64_t>(offset, -std::int64_t{max_type_size}, 0);
    layout::Strided view =
        description_of(get_item(matrices, {Ellipsis{}, Slice{below}, Slice{above}})).view;
    const std::size_t rows = view.shape.size() - 2;
    view.shape[rows] = std::min(view.shape[rows], view.shape.back());
    view.strides[rows] += view.strides.back();
    view.shape.pop_back();
    view.strides.pop_back();
    return runtime::strided_view_of(x, std::move(view));
}

Buffer diag(const Buffer& x, std::int64_t offset) {
    if (x.shape().size() == 2) return diagonal(x, offset);
    if (x.shape().size() != 1) {
        throw ValueError(
            text::cat("diag: the array must have one or two dimensions, not the shape ",
                      shape_text(x.shape()), "."));
    }
    const auto distance = static_cast<std::uint64_t>(offset);
    const std::uint64_t side = x.shape()[0] + (offset < 0 ? 0 - distance : distance);
    Buffer result = Buffer::zeros({side, side}, description_of(x).element, x.device());
    store(diagonal(result, offset), x);
    return result;
}

void fill_diagonal(const Buffer& x, const ArrayLike& values) {
    const Shape& shape = x.shape();
    if (shape.size() < 2 ||
        (shape.size() > 2 && std::ranges::count(shape, shape[0]) != std::ssize(shape))) {
        throw ValueError(
            text::cat("fill_diagonal: the array must be a matrix, or have more axes of "
                      "one length, but its shape is ",
                      shape_text(shape), "."));
    }
    Buffer line = x;
    while (line.shape().size() > 1) line = diagonal(line);
    if (product(shape_of(values)) == 0) return;
    write_selection(selection_of(line, {}), cycled(values, x, line.shape()));
}

std::vector<Buffer> ix_(std::span<const Buffer> vectors) {
    std::vector<Buffer> result;
    for (const Buffer& vector : vectors) {
        if (vector.shape().size() != 1)
            throw ValueError("ix_: each array must have one dimension.");
        Buffer indices = vector;
        if (scalar_of("ix_", vector) == Scalar::boolean)
            indices = astype(ops::true_positions(vector), Scalar::i64);
        if (indices.count() == 0) indices = zeros_of(Scalar::i32, {0}, vector.device());
        std::vector<std::int64_t> shape(vectors.size(), 1);
        shape[result.size()] = static_cast<std::int64_t>(indices.count());
        result.push_back(reshape(indices, shape));
    }
    return result;
}

Buffer ravel_multi_index(std::span<const Buffer> indices, const Shape& shape, IndexMode mode) {
    if (indices.empty() || indices.size() != shape.size()) {
        throw ValueError(text::cat("ravel_multi_index: the shape ", shape_text(shape),
                                   " needs an array for each axis, but got ", indices.size(), "."));
    }
    if (product(shape) >> 63U != 0) throw ValueError("ravel_multi_index: the shape is too large.");
    Buffer result = zeros_of(Scalar::i64, {}, indices[0].device());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const Buffer own = checked("ravel_multi_index", indices[axis], shape[axis], mode);
        result = add(multiply(result, shape[axis]), astype(own, Scalar::i64, false));
    }
    return result;
}

std::vector<Buffer> unravel_index(const Buffer& positions, const Shape& shape) {
    Buffer rest = astype(checked("unravel_index", positions, product(shape), IndexMode::raise),
                         Scalar::i64, false);
    std::vector<Buffer> result;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        result.insert(result.begin(), remainder(rest, shape[axis]));
        rest = floor_divide(rest, shape[axis]);
    }
    return result;
}

}  // namespace pumice::numpy
