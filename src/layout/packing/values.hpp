#pragma once

// Numbers and nested lists.

#include <array>
#include <cstddef>

#include "pumice/value.hpp"

namespace pumice::layout {

/// The shape of nested lists, going by their first elements, and what lies at the bottom.
struct Probe {
    Shape shape;
    /// Not a list, unless it is empty. An array's dimensions are the last of `shape`.
    const Value* leaf;
};
Probe probe(const Value& value);

bool is_number(const Value& value);

/// The bytes of a number as the scalar `type`. A Mismatch if it is no number, or does not fit.
std::array<std::byte, 8> encode(const Type& type, const Value& number);

}  // namespace pumice::layout
