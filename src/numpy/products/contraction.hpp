#pragma once

// What the products share: sums of element-wise products, and contractions of labelled axes.

#include <cstdint>
#include <string_view>
#include <vector>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// Returns the type of a product. Throws unless both operands hold numbers, on one device.
Scalar product_type(std::string_view function, const Buffer& a, const Buffer& b);

/// Throws a ValueError that gives the operands' shapes, and then `why`.
[[noreturn]] void throw_mismatch(std::string_view function, const Buffer& a, const Buffer& b,
                                 std::string_view why);
/// Throws a ValueError unless two axes that are summed over together have the same length.
void require_same_depth(std::string_view function, const Buffer& a, const Buffer& b,
                        std::uint64_t a_length, std::uint64_t b_length);

/// Multiplies operands that broadcast, and sums along axes. It is all deferred.
Buffer sum_of_products(const Buffer& a, const Buffer& b, Axes axes, Scalar type);

/// A Labels names each axis of an array, as the letters of `einsum` do.
using Labels = std::vector<int>;

/// A Tensor is an array whose axes have distinct labels.
struct Tensor {
    Buffer values;
    Labels labels;
};

/// Multiplies two tensors by one call of `matmul`. Axes of the same label have the same length, and
/// are summed over unless the label is `kept`. The result has those shared axes that are kept, then
/// the other axes of `a`, then those of `b`.
Tensor contract(const Tensor& a, const Tensor& b, const Labels& kept);

}  // namespace pumice::numpy
