#pragma once

// Helpers that convert between Types and NumPy-style shapes, and that check Arrays.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/type.hpp"
#include "support/shapes.hpp"

namespace pumice::layout {

/// Dimensions is a type as NumPy would see it: a shape and strides around a scalar or a struct.
struct Dimensions {
    TypePtr element;
    Shape shape;
    std::vector<std::int64_t> strides;
};
/// Turns the outer arrays, vectors and matrices of `type` into dimensions. A matrix becomes (rows,
/// columns), and a run-time array has length 0.
Dimensions dimensions_of(const TypePtr& type);

/// Returns the scalar or struct inside all the dimensions of `type`.
const Type& innermost(const Type& type);
/// Returns the type of a row-major array of `element` with this shape and no gaps.
TypePtr packed_type(std::span<const std::uint64_t> shape, TypePtr element);

/// Returns `type` with its trailing padding trimmed so that it takes `room` bytes. The type is
/// unchanged if it already fits, or if its data would not.
TypePtr trim_padding(const TypePtr& type, std::uint64_t room);

/// Throws a BindingError if `array` has no element type, or has data but not a stride for each
/// dimension.
void require_element(const Array& array);
/// Returns whether two values in the array may have a byte in common. Axes that interleave with
/// each other, which slicing never produces, count as overlapping.
bool overlaps_itself(const Array& array);
/// The error text for a destination array that overlaps itself. It follows the value's path.
constexpr std::string_view overlapping_elements_message =
    "cannot be read back into an array whose elements share memory, as those of a broadcast view "
    "do. Give a copy of it.";

/// Returns the member of `type` with this name, or null.
const Member* find_member(const Type& type, std::string_view name);
std::vector<std::string> member_names(const Type& type);

}  // namespace pumice::layout
