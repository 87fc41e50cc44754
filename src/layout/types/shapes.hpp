#pragma once

// What the files of this layer share about types and shapes.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/type.hpp"
#include "support/shapes.hpp"

namespace pumice::layout {

/// A type seen as NumPy would see it: dimensions around a scalar or a struct.
struct Dimensions {
    TypePtr element;
    Shape shape;
    std::vector<std::int64_t> strides;
};
/// A matrix is (rows, columns). A run-time array has length 0.
Dimensions dimensions_of(const TypePtr& type);

/// The scalar or struct inside all the dimensions of `type`.
const Type& innermost(const Type& type);
/// Row-major arrays of `element`, with no gaps.
TypePtr packed_type(std::span<const std::uint64_t> shape, TypePtr element);

/// `type`, without the final padding that lies beyond `room` bytes.
TypePtr cut_to(const TypePtr& type, std::uint64_t room);

/// A BindingError for an Array that was never given an element type, or data with no strides.
void require_element(const Array& array);
/// Whether two values of the array may have a byte in common. Axes that interleave, as no slicing
/// makes them, count as that.
bool overlaps_itself(const Array& array);
/// What is then wrong with storing something there.
constexpr std::string_view shared_elements =
    "cannot be read back into an array whose elements share memory, as those of a broadcast view "
    "do. Give a copy of it.";

const Member* find_member(const Type& type, std::string_view name);
std::vector<std::string> member_names(const Type& type);

}  // namespace pumice::layout
