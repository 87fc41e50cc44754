#pragma once

// Products of vectors, matrices and tensors, and norms.
//
// Operands may be of any types, which are promoted as for `multiply`. Integers wrap, booleans are
// summed by "or", and 16-bit floats are summed in float32 and rounded once. A product with a vector
// or with tiny matrices is deferred and fused like a sum. Others run at once, on the kernels of
// ops::matmul.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// Returns NumPy's `a @ b`. Axes before the last two are batches, which broadcast.
PUMICE_API Buffer matmul(const Buffer& a, const Buffer& b);
/// Sums over the last axis of `a` and the last but one of `b`. A scalar multiplies the other.
PUMICE_API Buffer dot(const Buffer& a, const Buffer& b);
/// Sums over the last axes of both.
PUMICE_API Buffer inner(const Buffer& a, const Buffer& b);
/// Returns the dot product of all the elements, with those of `a` conjugated.
PUMICE_API Buffer vdot(const Buffer& a, const Buffer& b);
/// Returns dot products along an axis, with `a` conjugated. The other axes broadcast.
PUMICE_API Buffer vecdot(const Buffer& a, const Buffer& b, std::int64_t axis = -1);
/// Multiplies every element of `a` by every element of `b`, which gives a matrix.
PUMICE_API Buffer outer(const Buffer& a, const Buffer& b);
PUMICE_API Buffer kron(const Buffer& a, const Buffer& b);
/// Returns cross products along an axis of length 3. The other axes broadcast.
PUMICE_API Buffer cross(const Buffer& a, const Buffer& b, std::int64_t axis = -1);

/// Sums over the last `axes` axes of `a` and the first `axes` of `b`.
PUMICE_API Buffer tensordot(const Buffer& a, const Buffer& b, std::int64_t axes = 2);
/// Sums over the listed axes, which are paired in order.
PUMICE_API Buffer tensordot(const Buffer& a, const Buffer& b,
                            const std::vector<std::int64_t>& a_axes,
                            const std::vector<std::int64_t>& b_axes);

/// Evaluates a sum in Einstein's notation, such as "bij,bjk->bik". Several operands are multiplied
/// two at a time, those with the smallest product first. If nothing is multiplied or summed, the
/// result is a view.
PUMICE_API Buffer einsum(std::string_view subscripts, const std::vector<Buffer>& operands);

/// Stores a product in `out`, which has its shape and a type of the same kind, and returns `out`.
PUMICE_API Buffer store_product(const Buffer& product, const Buffer& out);

struct TraceOptions {
    std::int64_t offset = 0, axis1 = 0, axis2 = 1;
    std::optional<Scalar> dtype{};
};
PUMICE_API Buffer trace(const Buffer& x, const TraceOptions& options = {});

// These take two vectors, and a mode of "full", "same" or "valid".
PUMICE_API Buffer convolve(const Buffer& a, const Buffer& v, std::string_view mode = "full");
PUMICE_API Buffer correlate(const Buffer& a, const Buffer& v, std::string_view mode = "valid");

/// The functions of NumPy's `linalg` that need no factorization.
namespace linalg {

/// A NormOrder is the `ord` of a norm: a number, which may be infinite, or "fro".
using NormOrder = std::variant<double, std::string>;

/// Returns the norms of vectors, each of which is made of all the elements along `axis`.
PUMICE_API Buffer vector_norm(const Buffer& x, double order = 2, const Axes& axis = {},
                              bool keepdims = false);
/// Returns the norms of the matrices in the last two axes. The orders 2, -2 and "nuc" need singular
/// values, and are a ValueError.
PUMICE_API Buffer matrix_norm(const Buffer& x, const NormOrder& order = "fro",
                              bool keepdims = false);
/// Returns a vector norm along one axis, or a matrix norm along two.
PUMICE_API Buffer norm(const Buffer& x, const std::optional<NormOrder>& order = {},
                       const Axes& axis = {}, bool keepdims = false);
/// Raises square matrices to a power, which must not be negative.
PUMICE_API Buffer matrix_power(const Buffer& x, std::int64_t exponent);

}  // namespace linalg
}  // namespace pumice::numpy
