// Turns a product of strided views into Products that the kernels can bind.

#include "ops/matmul/views.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "array/array.hpp"
#include "ops/matmul/product.hpp"
#include "ops/operands.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"

namespace pumice::ops {
namespace {

/// Returns a range of one axis, or all of `x` if it is broadcast along that axis.
Buffer range_of(const Buffer& x, std::size_t axis, std::uint64_t first, std::uint64_t count) {
    if (x.shape()[axis] == 1) return x;
    layout::Strided view = runtime::description_of(x).view;
    view.offset += static_cast<std::int64_t>(first) * view.strides[axis];
    view.shape[axis] = count;
    return runtime::strided_view_of(x, std::move(view));
}

Buffer copy_of(const Buffer& x, const Shape& shape, Scalar type) {
    return array::convert(x, type, shape, x.device());
}

/// A Stored is an operand as a kernel reads it: packed, by rows or by columns.
struct Stored {
    Buffer data;
    bool transposed;
};

Stored stored(const Buffer& x, bool may_transpose) {
    const Scalar type = x.dtype()->scalar;
    layout::Strided view = runtime::description_of(x).view;
    const std::size_t last = view.shape.size() - 1;
    std::swap(view.shape[last - 1], view.shape[last]);
    std::swap(view.strides[last - 1], view.strides[last]);
    const bool transposed = may_transpose && view.shape[last - 1] > 1 && view.shape[last] > 1 &&
                            layout::is_packed(view, size_of(type));
    Buffer data = array::packed(transposed ? runtime::strided_view_of(x, view) : x);
    if (!is_bindable(data)) data = copy_of(data, data.shape(), type);
    array::evaluate(data);
    return {std::move(data), transposed};
}

/// Multiplies operands that each fit in a binding, as does their product of this shape.
Buffer multiply_at_once(const Buffer& a, const Buffer& b, const Shape& shape, Scalar output) {
    const std::size_t batch_axes = shape.size() - 2;
    std::uint64_t rows = shape[batch_axes];
    const std::uint64_t stacked = stacked_rows(a.shape(), b.shape());
    // Transposed matrices cannot be stacked. Copying them pays if their tiles would be mostly
    // empty.
    const Stored left = stored(a, stacked == rows || rows >= 64), right = stored(b, true);
    Shape a_batch(a.shape().begin(), a.shape().end() - 2);
    const Shape b_batch(b.shape().begin(), b.shape().end() - 2);
    for (std::size_t axis = batch_axes; !left.transposed && rows < stacked;)
        rows *= std::exchange(a_batch[--axis], 1);

    const Product work{.a = left.data,
                       .b = right.data,
                       .c = Buffer::empty(shape, scalar_type(output), a.device()),
                       .transpose_a = left.transposed,
                       .transpose_b = right.transposed,
                       .rows = rows,
                       .columns = shape.back(),
                       .depth = a.shape().back(),
                       .batch = batch_of(a_batch, b_batch),
                       .epilogue = {}};
    prepare(work, choose_method(work, ""))();
    return work.c;
}

/// Returns where to cut a long axis in two, so that the second half starts at an aligned offset.
std::uint64_t middle_of(std::uint64_t length) {
    return length >= 1024 ? round_up(length / 2, 256) : length / 2;
}

/// Adds the products of the two halves of the depth.
Buffer multiply_by_depth(const Buffer& a, const Buffer& b, const Shape& shape, Scalar output) {
    const Scalar sum = sum_type(a.dtype()->scalar);
    const std::size_t last = shape.size() - 1;
    const auto half = [&](std::uint64_t first, std::uint64_t count) {
        return multiply_views(range_of(a, last, first, count), range_of(b, last - 1, first, count),
                              sum);
    };
    const std::uint64_t middle = middle_of(a.shape()[last]);
    const std::array<array::Term, 2> halves{half(0, middle),
                                            half(middle, a.shape()[last] - middle)};
    return copy_of(array::map({"add", sum, sum}, halves, shape, a.device()), shape, output);
}

/// Computes the two halves of the result along an axis, one after the other.
Buffer multiply_by_halves(const Buffer& a, const Buffer& b, const Shape& shape, Scalar output,
                          std::size_t axis) {
    Buffer result = Buffer::empty(shape, scalar_type(output), a.device());
    const auto half = [&](std::uint64_t first, std::uint64_t count) {
        const Buffer left = axis == shape.size() - 1 ? a : range_of(a, axis, first, count);
        const Buffer right = axis == shape.size() - 2 ? b : range_of(b, axis, first, count);
        array::assign(range_of(result, axis, first, count), multiply_views(left, right, output));
    };
    const std::uint64_t middle = middle_of(shape[axis]);
    half(0, middle);
    half(middle, shape[axis] - middle);
    return result;
}

}  // namespace

std::uint64_t stacked_rows(const Shape& a, const Shape& b) {
    std::uint64_t rows = a[a.size() - 2];
    for (std::size_t axis = a.size() - 2; axis > 0 && b[axis - 1] == 1; --axis) rows *= a[axis - 1];
    return rows;
}

Buffer multiply_views(const Buffer& a, const Buffer& b, Scalar output) {
    const Scalar input = a.dtype()->scalar;
    const std::size_t row_axis = a.shape().size() - 2, column_axis = row_axis + 1;
    Shape shape = a.shape();
    for (std::size_t axis = 0; axis < row_axis; ++axis)
        shape[axis] = std::max(shape[axis], b.shape()[axis]);
    shape[column_axis] = b.shape()[column_axis];

    const std::uint64_t largest = std::max(std::max(a.count(), b.count()) * size_of(input),
                                           checked_multiply(product(shape), size_of(output)));
    const auto batch_end = shape.begin() + static_cast<std::ptrdiff_t>(row_axis);
    const auto is_long = [](std::uint64_t length) { return length > 1; };
    const auto batch_axes = std::count_if(shape.begin(), batch_end, is_long);
    if (largest <= a.device().info().limits.max_storage_binding &&
        std::cmp_less_equal(batch_axes, Batch::max_axes)) {
        return multiply_at_once(a, b, shape, output);
    }
    if (batch_axes > 0) {
        const auto axis = std::find_if(shape.begin(), batch_end, is_long) - shape.begin();
        return multiply_by_halves(a, b, shape, output, static_cast<std::size_t>(axis));
    }
    // The longest of the three axes belongs to the largest of the three matrices.
    const std::size_t axis = shape[row_axis] >= shape[column_axis] ? row_axis : column_axis;
    return a.shape().back() > shape[axis] ? multiply_by_depth(a, b, shape, output)
                                          : multiply_by_halves(a, b, shape, output, axis);
}

}  // namespace pumice::ops
