#include "pumice/numpy/products.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "arrays/operands.hpp"
#include "arrays/sequences.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
namespace linalg = numpy::linalg;

/// Returns a binding of a function of two arrays, which takes its other arguments as they are.
template <class... More>
auto of_two(Buffer (*function)(const Buffer&, const Buffer&, More...)) {
    return [function](const ArrayLike& a, const ArrayLike& b, More... more) {
        const auto both = to_buffer_pair(a, b);
        return without_gil([&] { return function(both.first, both.second, more...); });
    };
}

/// Returns a binding of a product of two arrays that also takes `out`.
auto with_out(Buffer (*function)(const Buffer&, const Buffer&)) {
    return [function](const ArrayLike& a, const ArrayLike& b, const ArrayLike& out) {
        const auto both = to_buffer_pair(a, b);
        return deliver(out, [&] { return function(both.first, both.second); });
    };
}

/// Implements `a @ b`, and leaves to the other operand what is not an array.
AnyObject matmul_operator(nb::handle a, nb::handle b) {
    std::optional<std::pair<Buffer, Buffer>> both;
    try {
        both = to_buffer_pair(a, b);
    } catch (const TypeError&) {
        return AnyObject(nb::borrow(Py_NotImplemented));
    }
    return AnyObject(
        to_object(without_gil([&] { return numpy::matmul(both->first, both->second); })));
}

BufferObject matmul_in_place(nb::handle self, const ArrayLike& other) {
    const auto both = to_buffer_pair(self, other);
    return deliver(self, [&] { return numpy::matmul(both.first, both.second); });
}

Buffer tensordot(const ArrayLike& a, const ArrayLike& b, const AnyObject& axes) {
    const auto both = to_buffer_pair(a, b);
    if (std::int64_t count = 0; nb::try_cast(axes, count))
        return without_gil([&] { return numpy::tensordot(both.first, both.second, count); });
    const bool is_pair = nb::len(axes) == 2;
    const auto left = is_pair ? to_axes(axes[0]).listed : std::nullopt;
    const auto right = is_pair ? to_axes(axes[1]).listed : std::nullopt;
    if (!left || !right)
        throw ValueError("tensordot: 'axes' must be a number, or a pair of lists of axes.");
    return without_gil([&] { return numpy::tensordot(both.first, both.second, *left, *right); });
}

BufferObject einsum(std::string_view subscripts, const nb::args& arrays, const ArrayLike& out,
                    const DTypeLike& dtype, const AnyObject& /*optimize*/) {
    std::vector<Buffer> operands = to_buffers(arrays, buffer_in(out));
    const std::optional<Scalar> type = to_optional_scalar(dtype);
    return deliver(out, [&] {
        for (Buffer& x : operands) {
            if (type) x = numpy::astype(x, *type, false);
        }
        return numpy::einsum(subscripts, operands);
    });
}

BufferObject trace(const ArrayLike& a, std::int64_t offset, std::int64_t axis1, std::int64_t axis2,
                   const DTypeLike& dtype, const ArrayLike& out) {
    const Buffer x = to_buffer(a);
    const numpy::TraceOptions options{offset, axis1, axis2, to_optional_scalar(dtype)};
    return deliver(out, [&] { return numpy::trace(x, options); });
}

void bind_linalg(nb::module_& xp) {
    nb::module_ module = xp.def_submodule("linalg", "Linear algebra, without factorizations.");
    for (const char* name : {"matmul", "matrix_transpose", "tensordot", "vecdot", "cross"})
        module.attr(name) = xp.attr(name);
    module.def("outer", of_two(+[](const Buffer& a, const Buffer& b) {
                   if (a.shape().size() != 1 || b.shape().size() != 1)
                       throw ValueError("linalg.outer takes two vectors.");
                   return numpy::outer(a, b);
               }),
               "x1"_a, "x2"_a, "Returns the outer product of two vectors.");
    module.def(
        "diagonal",
        [](const ArrayLike& a, std::int64_t offset) {
            return numpy::diagonal(to_buffer(a), offset, -2, -1);
        },
        "x"_a, nb::kw_only(), "offset"_a = 0, "Returns a view of a diagonal of the last two axes.");
    module.def(
        "trace",
        [](const ArrayLike& a, std::int64_t offset, const DTypeLike& dtype) {
            return trace(a, offset, -2, -1, dtype, ArrayLike(nb::none()));
        },
        "x"_a, nb::kw_only(), "offset"_a = 0, "dtype"_a = nb::none(),
        "Sums a diagonal of the last two axes.");
    module.def(
        "vector_norm",
        [](const ArrayLike& a, const AxesLike& axis, bool keepdims, double order) {
            const Buffer x = to_buffer(a);
            const numpy::Axes axes = to_axes(axis);
            return without_gil([&] { return linalg::vector_norm(x, order, axes, keepdims); });
        },
        "x"_a, nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false, "ord"_a = 2,
        "Returns the norms of the vectors along axes.");
    module.def(
        "matrix_norm",
        [](const ArrayLike& a, bool keepdims, const std::optional<linalg::NormOrder>& order) {
            const Buffer x = to_buffer(a);
            const WithoutGil released;
            return linalg::matrix_norm(x, order.value_or("fro"), keepdims);
        },
        "x"_a, nb::kw_only(), "keepdims"_a = false, "ord"_a.none() = "fro",
        "Returns the norms of matrices, of the order 'fro', 1, -1, inf or -inf.");
    module.def(
        "norm",
        [](const ArrayLike& a, const std::optional<linalg::NormOrder>& order, const AxesLike& axis,
           bool keepdims) {
            const Buffer x = to_buffer(a);
            const numpy::Axes axes = to_axes(axis);
            return without_gil([&] { return linalg::norm(x, order, axes, keepdims); });
        },
        "x"_a, "ord"_a = nb::none(), "axis"_a = nb::none(), "keepdims"_a = false,
        "Returns a vector norm along one axis, or a matrix norm along two.");
    module.def(
        "matrix_power",
        [](const ArrayLike& a, std::int64_t exponent) {
            const Buffer x = to_buffer(a);
            return without_gil([&] { return linalg::matrix_power(x, exponent); });
        },
        "x"_a, "n"_a, "Raises square matrices to a power that is not negative.");
}

}  // namespace

void bind_products(nb::module_& xp, BufferClass& buffer) {
    const auto out = "out"_a = nb::none();
    constexpr const char* dot_doc = "Sums over the last axis of `a` and the last but one of `b`.";
    xp.def("dot", with_out(numpy::dot), "a"_a, "b"_a, out, dot_doc);
    buffer.def("dot", with_out(numpy::dot), "b"_a, out, dot_doc);
    xp.def("matmul", with_out(numpy::matmul), "x1"_a, "x2"_a, out, "Returns `x1 @ x2`.");
    xp.def("outer", with_out(numpy::outer), "a"_a, "b"_a, out,
           "Multiplies every element of `a` by every element of `b`.");
    xp.def("inner", of_two(numpy::inner), "a"_a, "b"_a, "Sums over the last axes of both.");
    xp.def("vdot", of_two(numpy::vdot), "a"_a, "b"_a,
           "Returns the dot product of all the elements, with `a` conjugated.");
    xp.def("kron", of_two(numpy::kron), "a"_a, "b"_a, "Returns the Kronecker product.");
    xp.def("vecdot", of_two(numpy::vecdot), "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1,
           "Returns dot products along an axis, with `x1` conjugated.");
    xp.def("cross", of_two(numpy::cross), "a"_a, "b"_a, nb::kw_only(), "axis"_a = -1,
           "Returns cross products along an axis of length 3.");
    xp.def("convolve", of_two(numpy::convolve), "a"_a, "v"_a, "mode"_a = "full",
           "Returns the discrete convolution of two vectors.");
    xp.def("correlate", of_two(numpy::correlate), "a"_a, "v"_a, "mode"_a = "valid",
           "Returns the cross-correlation of two vectors.");
    xp.def("tensordot", tensordot, "a"_a, "b"_a, "axes"_a = 2,
           "Multiplies two arrays, and sums over pairs of their axes.");
    xp.def("einsum", einsum, "subscripts"_a, "operands"_a, out, "dtype"_a = nb::none(),
           "optimize"_a.none() = true,
           "Evaluates a sum in Einstein's notation. `optimize` is ignored, since it always does.");

    constexpr const char* trace_doc = "Sums along a diagonal.";
    xp.def("trace", trace, "a"_a, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1,
           "dtype"_a = nb::none(), out, trace_doc);
    buffer.def("trace", trace, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1, "dtype"_a = nb::none(),
               out, trace_doc);

    buffer.def("__matmul__", matmul_operator, nb::is_operator());
    buffer.def(
        "__rmatmul__",
        [](nb::handle self, nb::handle other) { return matmul_operator(other, self); },
        nb::is_operator());
    buffer.def("__imatmul__", matmul_in_place, nb::is_operator());
    bind_linalg(xp);
}

}  // namespace pumice::python
