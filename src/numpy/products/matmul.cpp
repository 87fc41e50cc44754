// Matrix products: NumPy's rules, and the choice between a fused sum and the tiled kernels.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/products/contraction.hpp"
#include "numpy/statistics/results.hpp"
#include "ops/matmul/views.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "pumice/numpy/products.hpp"
#include "pumice/numpy/statistics.hpp"
#include "runtime/buffers/buffer_state.hpp"

namespace pumice::numpy {
namespace {

/// Returns a view with one more axis, of length 1, in front of the last `behind` axes.
Buffer with_new_axis(const Buffer& x, std::ptrdiff_t behind) {
    layout::Strided view = runtime::description_of(x).view;
    view.shape.insert(view.shape.end() - behind, 1);
    view.strides.insert(view.strides.end() - behind, 0);
    return runtime::strided_view_of(x, std::move(view));
}

/// Returns a view with axes of length 1 in front, so that it has `ndim` axes.
Buffer with_ndim(const Buffer& x, std::size_t ndim) {
    if (x.shape().size() == ndim) return x;
    Shape shape = x.shape();
    shape.insert(shape.begin(), ndim - shape.size(), 1);
    return broadcast_to(x, shape);
}

/// Returns the same bytes as a packed array of another shape and type.
Buffer reinterpreted(const Buffer& x, const Shape& shape, Scalar type) {
    const Buffer packed = array::packed(x);
    array::evaluate(packed);
    return packed.view(shape, scalar_type(type));
}

/// Multiplies complex matrices by one real product, which has as many multiplications. Each row of
/// `a` becomes a row of real parts and one of imaginary parts, and `b` is read as it lies.
Buffer complex_product(const Buffer& a, const Buffer& b, Scalar type) {
    const Scalar part = real_type_of(type);
    Shape pairs = a.shape(), a_shape = a.shape(), b_shape = b.shape();
    pairs.push_back(2);
    a_shape[a_shape.size() - 2] *= 2;
    b_shape.back() *= 2;
    const Buffer rows =
        reinterpreted(matrix_transpose(reinterpreted(a, pairs, part)), a_shape, part);
    const Buffer sums = ops::multiply_views(rows, reinterpreted(b, b_shape, part), part);

    Shape shape = sums.shape();
    shape[shape.size() - 2] /= 2;
    shape.back() /= 2;
    Buffer result = Buffer::empty(shape, scalar_type(type), a.device());
    shape.insert(shape.end() - 1, 2);
    const std::vector<Buffer> times = unstack(reinterpreted(sums, shape, type), -2);
    subtract(real(times[0]), imag(times[1]), {.out = real(result)});
    add(imag(times[0]), real(times[1]), {.out = imag(result)});
    return result;
}

/// Returns the type that the kernels take for a product of this type. The low bits of a product of
/// integers depend neither on their signs nor on their higher bits.
Scalar kernel_type(Scalar type, const Device& device) {
    if (is_float(type)) return size_of(type) == 1 ? Scalar::f32 : type;
    if (size_of(type) == 8) return Scalar::i64;
    return size_of(type) == 1 && is_supported(Scalar::i8, device) ? Scalar::i8 : Scalar::i32;
}

Buffer tiled_product(const Buffer& a, const Buffer& b, Scalar type) {
    const Buffer left = converted(a, type), right = converted(b, type);
    if (is_complex(type)) return complex_product(left, right, type);
    const Scalar input = kernel_type(type, a.device());
    return converted(ops::multiply_views(converted(left, input), converted(right, input),
                                         input == Scalar::i8 ? Scalar::i32 : input),
                     type);
}

/// Returns whether tiles pay. They do not if the whole product takes no longer than a dispatch, if
/// an operand's elements are used only once, or if most of each tile or step would be padding.
bool is_worth_tiling(std::uint64_t count, std::uint64_t rows, std::uint64_t columns,
                     std::uint64_t depth) {
    constexpr double min_work = 1U << 18U;
    return static_cast<double>(count) * static_cast<double>(depth) >= min_work &&
           std::min(rows, columns) > 1 && rows * columns > 256 && depth > 4;
}

/// Multiplies batches of matrices that have the same number of axes.
Buffer matrix_product(const Buffer& a, const Buffer& b, Scalar type) {
    const std::size_t row_axis = a.shape().size() - 2;
    const std::uint64_t rows = a.shape()[row_axis], columns = b.shape().back();
    std::uint64_t count = checked_multiply(rows, columns);
    for (std::size_t axis = 0; axis < row_axis; ++axis)
        count = checked_multiply(count, a.shape()[axis] == 1 ? b.shape()[axis] : a.shape()[axis]);

    const std::uint64_t depth = a.shape().back();
    if (is_worth_tiling(count, ops::stacked_rows(a.shape(), b.shape()), columns, depth))
        return tiled_product(a, b, type);
    if (columns == 1 && row_axis > 0) {
        // The columns of a batch that meet the same matrix can be stacked as rows.
        const Buffer left = matrix_transpose(b), right = matrix_transpose(a);
        if (is_worth_tiling(count, ops::stacked_rows(left.shape(), right.shape()), rows, depth))
            return matrix_transpose(tiled_product(left, right, type));
    }
    if (columns == 1) return with_new_axis(sum_of_products(a, matrix_transpose(b), -1, type), 0);
    return sum_of_products(with_new_axis(a, 0), with_new_axis(b, 2), -2, type);
}

void require_batches_to_broadcast(const Buffer& a, const Buffer& b) {
    const Shape &left = a.shape(), &right = b.shape();
    for (std::size_t back = 3; back <= std::min(left.size(), right.size()); ++back) {
        const std::uint64_t own = left[left.size() - back], other = right[right.size() - back];
        if (own != other && own != 1 && other != 1)
            throw_mismatch("matmul", a, b, "their batches do not broadcast");
    }
}

}  // namespace

Scalar product_type(std::string_view function, const Buffer& a, const Buffer& b) {
    const Scalar left = scalar_of(function, a), right = scalar_of(function, b);
    if (a.state()->context() != b.state()->context()) require_device(function, b, a.device());
    return left == right ? left : promote_types(left, right);
}

void throw_mismatch(std::string_view function, const Buffer& a, const Buffer& b,
                    std::string_view why) {
    throw ValueError(text::cat(function, ": cannot multiply the shapes ", shape_text(a.shape()),
                               " and ", shape_text(b.shape()), ": ", why, "."));
}

void require_same_depth(std::string_view function, const Buffer& a, const Buffer& b,
                        std::uint64_t a_length, std::uint64_t b_length) {
    if (a_length == b_length) return;
    throw_mismatch(function, a, b,
                   text::cat("the axes to sum over have lengths ", a_length, " and ", b_length));
}

Buffer sum_of_products(const Buffer& a, const Buffer& b, Axes axes, Scalar type) {
    const Scalar wide = summed_as(type);
    const Buffer products = multiply(converted(a, wide), converted(b, wide));
    return finished(sum(products, {.axis = std::move(axes), .dtype = wide}), type);
}

Buffer matmul(const Buffer& a, const Buffer& b) {
    const Scalar type = product_type("matmul", a, b);
    const std::size_t a_ndim = a.shape().size(), b_ndim = b.shape().size();
    if (a_ndim == 0 || b_ndim == 0)
        throw_mismatch("matmul", a, b, "each needs at least one dimension");
    require_same_depth("matmul", a, b, a.shape().back(), b.shape()[b_ndim == 1 ? 0 : b_ndim - 2]);
    if (b_ndim == 1) return sum_of_products(a, b, a_ndim == 1 ? Axes{} : Axes(-1), type);
    if (a_ndim == 1) return sum_of_products(with_new_axis(a, 0), b, -2, type);
    require_batches_to_broadcast(a, b);
    const std::size_t ndim = std::max(a_ndim, b_ndim);
    return matrix_product(with_ndim(a, ndim), with_ndim(b, ndim), type);
}

Buffer store_product(const Buffer& product, const Buffer& out) {
    require_shape_of("out", product, out);
    copyto(out, product);
    return out;
}

}  // namespace pumice::numpy
