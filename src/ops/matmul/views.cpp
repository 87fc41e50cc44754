// Turns a product of strided views into Products that the kernels can bind. One that is too large
// for that is cut in halves, again and again.

#include "ops/matmul/views.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "array/array.hpp"
#include "ops/matmul/plan.hpp"
#include "ops/operands.hpp"
#include "ops/packed_arrays.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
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

/// Returns whether the elements of each column of `x` are neighbours, and those of a row are not.
bool is_by_columns(const Buffer& x) {
    const runtime::BufferState& state = runtime::description_of(x);
    const layout::Strided& view = state.view;
    const std::size_t last = view.shape.size() - 1;
    return view.shape[last - 1] > 1 && view.shape[last] > 1 &&
           std::cmp_equal(view.strides[last - 1], state.element->size);
}

/// Returns an operand as a kernel reads it: packed, by columns or by rows.
Buffer stored(const Buffer& x, bool by_columns, const DeviceInfo& device) {
    const layout::Strided& view = runtime::description_of(x).view;
    return array::packed(by_columns ? runtime::strided_view_of(x, with_last_axes_swapped(view)) : x,
                         operand_alignment(device));
}

/// Calls `write` with `c` if a kernel can bind that, and otherwise with an array that is then
/// copied to it.
template <class Write>
void write_packed(const Buffer& c, const Device& device, const Write& write) {
    const runtime::BufferState& state = runtime::description_of(c);
    if (state.is_packed() && state.view.offset % operand_alignment(device.info()) == 0)
        return write(c);
    const Buffer packed = new_array(c.dtype()->scalar, c.shape(), device);
    write(packed);
    runtime::copy_elements(packed, c);
}

/// A Block is a product, or the part of one that `epilogue.position` gives.
struct Block {
    Buffer a, b, c;
    Epilogue epilogue;
    std::string_view method;

    std::size_t row_axis() const { return c.shape().size() - 2; }
    std::size_t column_axis() const { return c.shape().size() - 1; }
};

void multiply_block(const Block& block);

void multiply_at_once(const Block& block, Batch batch, const Device& device) {
    const Buffer &a = block.a, &b = block.b;
    std::uint64_t rows = a.shape()[block.row_axis()];
    const std::uint64_t columns = b.shape().back();
    // An epilogue would see the stacked matrices as one.
    const std::uint64_t stacked =
        block.epilogue.empty() ? stacked_rows(a.shape(), b.shape()) : rows;
    // Transposed matrices cannot be stacked. Copying them pays if their tiles would be mostly
    // empty.
    const bool a_by_columns = is_by_columns(a) && (stacked == rows || rows >= 64);
    if (!a_by_columns && stacked > rows) {
        Shape tall = a.shape();
        for (std::size_t axis = block.row_axis(); rows < stacked;)
            rows *= std::exchange(tall[--axis], 1);
        batch = batch_of(tall, b.shape()).value();
    }
    const bool b_by_columns = is_by_columns(b);
    write_packed(block.c, device, [&](const Buffer& c) {
        multiply({.a = stored(a, a_by_columns, device.info()),
                  .b = stored(b, b_by_columns, device.info()),
                  .c = c,
                  .transpose_a = a_by_columns,
                  .transpose_b = b_by_columns || columns == 1,
                  .rows = rows,
                  .columns = columns,
                  .depth = a.shape().back(),
                  .batch = batch,
                  .epilogue = block.epilogue},
                 block.method);
    });
}

/// Calls `visit(half, first, count)` for the two halves of an axis. If that is long, the second
/// starts at an aligned offset.
template <class Visit>
void for_each_half(std::uint64_t length, const Visit& visit) {
    const std::uint64_t middle = length >= 1024 ? round_up(length / 2, 256) : length / 2;
    visit(0, 0, middle);
    visit(1, middle, length - middle);
}

/// Computes the two halves of the result along an axis. All the batch axes before it have length 1.
void multiply_by_halves(const Block& block, std::size_t axis) {
    const Shape& shape = block.c.shape();
    for_each_half(shape[axis], [&](int /*half*/, std::uint64_t first, std::uint64_t count) {
        Block part = block;
        if (axis != block.column_axis()) part.a = range_of(block.a, axis, first, count);
        if (axis != block.row_axis()) part.b = range_of(block.b, axis, first, count);
        part.c = range_of(block.c, axis, first, count);
        Epilogue::Position& position = part.epilogue.position;
        for (std::size_t inner = axis + 1; inner < block.row_axis(); ++inner) first *= shape[inner];
        (axis == block.column_axis() ? position.first_column
         : axis == block.row_axis()  ? position.first_row
                                     : position.first_matrix) += static_cast<std::uint32_t>(first);
        multiply_block(part);
    });
}

/// Adds the products of the two halves of the depth, of a batch of one.
void multiply_by_depth(const Block& block, const Device& device) {
    const Scalar input = block.a.dtype()->scalar;
    const Shape& shape = block.c.shape();
    const Buffer sums = new_array(sum_type(input), {2, block.c.count()}, device);
    for_each_half(block.a.shape().back(), [&](int half, std::uint64_t first, std::uint64_t count) {
        multiply_block({range_of(block.a, block.column_axis(), first, count),
                        range_of(block.b, block.row_axis(), first, count),
                        packed_part(sums, shape, half * block.c.count()),
                        {},
                        block.method});
    });
    write_packed(block.c, device, [&](const Buffer& c) {
        const Product adding{sums,         sums, c,  false,         false, shape[block.row_axis()],
                             shape.back(), 0,    {}, block.epilogue};
        run(plan_for_sum(adding, input, 2), adding);
    });
}

void multiply_block(const Block& block) {
    const Device device = block.c.device();
    // The kernels count elements in 32 bits, and add tiles to such counts.
    const std::uint64_t most_bytes = device.info().limits.max_storage_binding - 3;
    const auto fits = [&](const Buffer& x, std::uint64_t element_bytes) {
        return x.count() <= std::min(most_bytes / element_bytes, std::uint64_t{1} << 31U);
    };
    const Scalar input = block.a.dtype()->scalar;
    const bool a_fits = fits(block.a, size_of(input)), b_fits = fits(block.b, size_of(input));
    if (a_fits && b_fits && fits(block.c, size_of(block.c.dtype()->scalar))) {
        if (const std::optional<Batch> batch = batch_of(block.a.shape(), block.b.shape()))
            return multiply_at_once(block, *batch, device);
    }
    const Shape& shape = block.c.shape();
    for (std::size_t axis = 0; axis < block.row_axis(); ++axis) {
        if (shape[axis] > 1) return multiply_by_halves(block, axis);
    }

    // Cutting a matrix between its stored rows needs no copy, and is done while they are many.
    const auto cuts_rows = [&](const Buffer& x) {
        const std::uint64_t rows = x.shape()[block.row_axis()], columns = x.shape().back();
        return std::min(rows, columns) >= 512 ? !is_by_columns(x) : rows >= columns;
    };
    // Cutting the depth takes two matrices of sums, which must fit too.
    const bool cuts_depth =
        (!a_fits || !b_fits) && (a_fits ? cuts_rows(block.b) : !cuts_rows(block.a));
    if (cuts_depth && fits(block.c, 2 * std::uint64_t{size_of(sum_type(input))}))
        return multiply_by_depth(block, device);
    const bool by_rows = cuts_depth || (a_fits && b_fits) ? cuts_rows(block.c) : !a_fits;
    multiply_by_halves(block, by_rows ? block.row_axis() : block.column_axis());
}

}  // namespace

std::uint64_t stacked_rows(const Shape& a, const Shape& b) {
    std::uint64_t rows = a[a.size() - 2];
    for (std::size_t axis = a.size() - 2; axis > 0 && b[axis - 1] == 1; --axis) rows *= a[axis - 1];
    return rows;
}

void multiply_into(const Buffer& c, const Buffer& a, const Buffer& b, const Epilogue& epilogue,
                   std::string_view method) {
    multiply_block({a, b, c, epilogue, method});
}

Buffer multiply_views(const Buffer& a, const Buffer& b, Scalar output) {
    Shape shape = a.shape();
    for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis)
        shape[axis] = std::max(shape[axis], b.shape()[axis]);
    shape.back() = b.shape().back();
    Buffer result = new_array(output, std::move(shape), a.device());
    multiply_into(result, a, b, {}, "");
    return result;
}

}  // namespace pumice::ops
