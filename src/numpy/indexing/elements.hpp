#pragma once

// Moves elements of any type on the device. Numbers that the device computes with go through array
// expressions, and so are deferred and fused. Structs, pointers and other numbers move as bytes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "array/array.hpp"
#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy {

/// The most dimensions that an array can have, as in NumPy.
constexpr std::size_t max_dimensions = 64;

/// Returns whether array expressions can hold the elements of `x`.
bool is_computable(const Buffer& x);

/// Makes an array with undefined contents, whose elements are stored as those of `like` are.
Buffer empty_with_elements_of(const Buffer& like, const Shape& shape);
/// Returns a row-major copy. A number that `is_scalar` stands for a NumPy scalar.
Buffer copy_of(const Buffer& x, bool is_scalar = false);
/// Returns `values` with the element type of `target`. Numbers are cast, and the members of structs
/// are matched by name.
Buffer converted_for(const Buffer& target, const Buffer& values);

/// Broadcasts `values` to `target`, whose element type they have, and stores them.
void store(const Buffer& target, const Buffer& values);
/// These are `array::gather` and `array::scatter`, for elements of any type and for empty frames.
Buffer gather_elements(const Buffer& frame, std::span<const array::Subscript> subscripts);
void scatter_elements(const Buffer& frame, std::span<const array::Subscript> subscripts,
                      const array::Term& values, const std::optional<Buffer>& where = {});

/// Returns a view of `x` with `count` more axes of length 1 at the end.
Buffer with_trailing_axes(const Buffer& x, std::size_t count);

/// Returns int32 if it holds every number up to `reach`, so that indices seldom need shaderInt64.
Scalar index_type(std::uint64_t reach);
/// Returns the deferred vector 0, 1, ... of this length, whose type is `index_type(reach)` or
/// wider.
Buffer counting(std::uint64_t length, const Device& device, std::uint64_t reach = 0);
/// Returns a deferred array of zeros.
Buffer zeros_of(Scalar type, const Shape& shape, const Device& device);

}  // namespace pumice::numpy
