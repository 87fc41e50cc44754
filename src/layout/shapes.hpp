#pragma once

// What the files of this layer share about types and shapes.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/type.hpp"

namespace pumice::layout {

/// A type seen as NumPy would see it: dimensions around a scalar or a struct.
struct Dimensions {
    TypePtr element;
    Shape shape;
    std::vector<std::int64_t> strides;
};
/// A matrix is (rows, columns). A run-time array has length 0.
Dimensions dimensions_of(const TypePtr& type);

/// `type`, without the final padding that lies beyond `room` bytes.
TypePtr cut_to(const TypePtr& type, std::uint64_t room);

const Member* find_member(const Type& type, std::string_view name);
std::vector<std::string> member_names(const Type& type);

/// The product of the lengths. A LimitError if it does not fit.
std::uint64_t product(std::span<const std::uint64_t> shape);
/// As NumPy prints it: "(4, 3)", "(4,)".
std::string shape_text(std::span<const std::uint64_t> shape);

}  // namespace pumice::layout
