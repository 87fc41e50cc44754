#pragma once

// Helpers for packing the Values that are plain numbers and nested lists.

#include <array>
#include <cstddef>

#include "pumice/value.hpp"

namespace pumice::layout {

/// A ListShape is the shape of nested lists, judged by the first element at each level, and the
/// value that those first elements lead to.
struct ListShape {
    Shape shape;
    /// The first innermost value, which is not a list unless it is an empty one. If it is an Array,
    /// its dimensions are the last ones of `shape`.
    const Value* leaf;
};
ListShape probe(const Value& value);

bool is_number(const Value& value);

/// Returns the bytes of `number` converted to the scalar `type`. Throws a Mismatch if the value is
/// not a number, or does not fit.
std::array<std::byte, 8> encode(const Type& type, const Value& number);
/// Returns the number that `bytes` hold as the scalar `type`, which has the native byte order.
Value decode(const Type& type, const std::byte* bytes);

}  // namespace pumice::layout
